"""Python, notebooks and EXECUTE IMMEDIATE."""

import pytest

import policycore

GRANTED = {("a.b.c", "SELECT", "x")}
GRANT = "GRANT SELECT ON a.b.c TO x"
NOTEBOOK = "# Databricks notebook source\n"
CELL = "\n# COMMAND ----------\n"


@pytest.fixture
def repository(folder):
    """Loads a folder of these files."""

    def load(files, **options):
        for name, content in files.items():
            folder.write(f"repo/{name}", content)
        return policycore.load("repo", **{"keep_going": True} | options)

    return load


def problems_of(engine):
    return [(str(each.origin), each.message) for each in engine.problems]


@pytest.mark.parametrize(
    "code",
    [
        f'spark.sql("{GRANT}")',
        f'q = "{GRANT}"\nprint(q)\nlog.info(q)\ndisplay(spark.sql(q))',
        'T = "a.b" + ".c"\nspark.sql(f"GRANT SELECT ON {T} TO `{who}`")',
        'spark.sql("GRANT SELECT ON {} TO {p}".format("a.b.c", p=who))',
        'spark.sql("GRANT SELECT ON %s TO %s" % ("a.b.c", who))',
        'dbutils.widgets.text("c", "a")\nc = dbutils.widgets.get("c")\nspark.sql(f"GRANT SELECT ON {c}.b.c TO x")',
        'spark.sql("GRANT SELECT ON IDENTIFIER(:t) TO x", args={"t": "a.b.c"})',
        'spark.sql("GRANT SELECT ON IDENTIFIER({t}) TO x", t="a.b.c")',
        'spark.catalog.setCurrentCatalog("a")\nspark.sql("GRANT SELECT ON b.c TO x")',
        'spark.sql("USE CATALOG a")\nspark.sql(f"GRANT SELECT ON {spark.catalog.currentCatalog()}.b.c TO x")',
        f'if __name__ == "__main__":\n    spark.sql("{GRANT}")',
        f'"""GRANT MODIFY ON a.b.c TO x"""\nraise SystemError\nspark.sql("{GRANT}")',
        'w = "x"\ndef f():\n    global w\n    w = "y"\nspark.sql(f"GRANT SELECT ON a.b.c TO {w}")',
        # Inputs
        f'if dbutils.widgets.get("who") == "x":\n    spark.sql("{GRANT}")',
        "import os\nspark.sql(f\"GRANT SELECT ON {os.getenv('T', 'a.b.c')} TO {os.environ['who']}\")",
        'spark.conf.set("t", "a.b.c")\nspark.sql(f"GRANT SELECT ON {spark.conf.get(\'t\')} TO x")',
        'import argparse\np = argparse.ArgumentParser()\np.add_argument("--who")\np.add_argument("--a-table", default="a.b.c")\n'
        'p.add_argument("--dry-run", action="store_true")\na = p.parse_args()\n'
        'if not a.dry_run:\n    spark.sql(f"GRANT SELECT ON {a.a_table} TO {a.who}")',
        "p = dbutils.widgets.getAll()\nspark.sql(f\"GRANT SELECT ON {p.get('t', 'a.b.c')} TO {p['who']}\")",
        'for g in who:\n    spark.sql(f"GRANT SELECT ON a.b.c TO {g}")',
        # What may fail is taken to succeed
        f'try:\n    spark.sql("{GRANT}")\nexcept Exception as e:\n    print(e)',
        f'if not check():\n    raise ValueError("no")\nspark.sql("{GRANT}")',
        f'import sys\nif broken():\n    sys.exit(1)\nspark.sql("{GRANT}")',
        f'try:\n    spark.sql("CREATE CATALOG a")\n    ok = True\nexcept Exception:\n    ok = False\nif ok:\n    spark.sql("{GRANT}")',
        f'def retry(q):\n    for _ in range(3):\n        try:\n            return spark.sql(q).collect()\n        except Exception:\n            pass\nretry("{GRANT}")',
        # Libraries
        f'from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor(4) as pool:\n    list(pool.map(spark.sql, ["{GRANT}"]))',
        f'@retry(3)\ndef go():\n    SparkSession.builder.getOrCreate().sql("{GRANT}")\ngo()',
        f'from databricks import sql\nwith sql.connect() as c, c.cursor() as k:\n    k.execute("{GRANT}")',
        'w.statement_execution.execute_statement(statement="GRANT SELECT ON c TO x", catalog="a", schema="b")',
        'w.grants.update(SecurableType.TABLE, "a.b.c", changes=[c.PermissionsChange(add=[c.Privilege.SELECT, Privilege["MODIFY"]], principal=who)])\n'
        'w.grants.update("table", "a.b.c", changes=[c.PermissionsChange(remove=[c.Privilege.MODIFY], principal="x")])',
        'from string import Template\nspark.sql(Template("GRANT SELECT ON $t TO ${p}").substitute({"t": "a.b.c"}, p=who))',
    ],
)
def test_sql_that_is_known_is_taken(folder, facts, code):
    assert facts(folder.load({"n.py": code}, variables={"who": "x"})) == GRANTED


@pytest.mark.parametrize(
    "code",
    [
        'for t in tables:\n    spark.sql(f"SELECT * FROM {t}")\n    spark.sql(f"OPTIMIZE {t} {how}")',
        "spark.sql(query).write.parquet(path)",
        "df = spark.sql(query)\ndisplay(df)",
        "for row in spark.sql(query).collect():\n    print(row)",
        f'spark.createDataFrame([("{GRANT}", "planned")])',
        'def ask(w):\n    return w.statement_execution.execute_statement("SELECT 1", catalog="c")',
        'import sys\nsys.path.append("\\ud800")',
        "def run(q):\n    spark.sql(q)",
        'q = "SELECT 1" if p else "DESCRIBE t"\nfor c in cs:\n    if c:\n        q += f" AND {c}"\nspark.sql(q)',
        'for t in ts:\n    spark.sql(f"ALTER TABLE a.b.{t} SET TBLPROPERTIES {properties}")',
        'for t in ts:\n    spark.sql(f"COMMENT ON {kind} {t} IS {text}")',
        'spark.sql(f"CREATE TABLE a.b.t {layout}")',
        'if missing:\n    spark.sql("CREATE SCHEMA a.b")\n    spark.sql("USE a.b")\nspark.sql("CREATE SCHEMA a.b")',
        'if reset:\n    spark.sql("DROP TABLE IF EXISTS a.b.old")',
        'if "dev" == "prod":\n    spark.sql("GRANT MODIFY ON a.b.c TO x")',
        'import psycopg\nconnection.execute("GRANT USAGE ON SCHEMA s TO PUBLIC")',
        'ask("Grant access on the table to me, and then CREATE TABLE t")',
        'requests.get(f"{host}/api/2.1/unity-catalog/permissions/table/a.b.c")\nw.catalogs.update("a", comment="c")',
        "import random\nrows = [random.random() for _ in range(10**9)]\nwhile True:\n    if send(rows):\n        break",
        "def walk(n):\n    for each in n.children:\n        walk(each)\n        walk(each.twin)\nwalk(root)",
    ],
)
def test_what_cannot_bear_on_access_is_no_problem(folder, facts, code):
    assert facts(folder.load({"n.py": f'{code}\nspark.sql("{GRANT}")'})) == GRANTED


@pytest.mark.parametrize(
    ("code", "line", "cause"),
    [
        ('for t in ts:\n    spark.sql(f"REVOKE SELECT ON a.b.{t} FROM x")', 2, "in a loop"),
        (f'if prod:\n    spark.sql("{GRANT}")', 2, "condition"),
        (f'prod and spark.sql("{GRANT}")', 1, "condition"),
        (
            f'def go():\n    if done():\n        return\n    spark.sql("{GRANT}")\ngo()',
            4,
            "condition",
        ),
        (
            f'for n in [1]:\n    if skip(n):\n        continue\n    spark.sql("{GRANT}")',
            4,
            "condition",
        ),
        (
            f'qs = []\nif p:\n    qs.append("{GRANT}")\nfor q in qs:\n    spark.sql(q)',
            3,
            "condition",
        ),
        (
            f'first = True\nfor t in ts:\n    if not first:\n        spark.sql("{GRANT}")\n    first = False',
            4,
            "in a loop",
        ),
        (
            f'new = True\ntry:\n    spark.table("t")\n    new = False\nexcept Exception:\n    pass\nif new:\n    spark.sql("{GRANT}")',
            8,
            "condition",
        ),
        (
            f'try:\n    spark.sql("CREATE CATALOG a")\nexcept Exception:\n    spark.sql("{GRANT}")',
            4,
            "fails",
        ),
        (f'def go():\n    spark.sql("{GRANT}")', 2, "nothing calls"),
        (
            'class A:\n    def go(self, p):\n        self.spark.sql(f"GRANT {p}")',
            3,
            "nothing calls",
        ),
        (f'def go(q="{GRANT}"):\n    cursor.execute(q)', 1, "nothing calls"),
        (f'def go():\n    return ["{GRANT}"]', 1, "nothing calls"),
        (f'Thread(target=lambda: spark.sql("{GRANT}")).start()', 1, "handed to a library"),
        ('w = "x"\nif p:\n    w = "y"\nspark.sql(f"GRANT SELECT ON a.b.c TO {w}")', 4, "condition"),
        (
            'G = {"dev": "x", "prod": "y"}\nspark.sql(f"GRANT SELECT ON a.b.c TO {G[env]}")',
            2,
            "condition",
        ),
        ('spark.sql(f"GRANT {privileges} ON a.b.c TO x")', 1, "privileges has no value"),
        ("spark.sql(statement)", 1, "run time"),
        ("result = spark.sql(statement).collect()", 1, "run time"),
        ("spark.sql(open('grants.sql').read()).show()", 1, "run time"),
        ("def main():\n    spark.sql(statement())", 2, "nothing calls"),
        ("list(map(spark.sql, queries))", 1, "run time"),
        ("pool.starmap(spark.sql, queries)", 1, "run time"),
        (
            'spark.sql("USE CATALOG b")\nif p:\n    spark.sql("USE CATALOG a")\nspark.sql("GRANT SELECT ON b.c TO x")',
            4,
            "USE",
        ),
        (f'if p:\n    dbutils.notebook.exit(1)\nspark.sql("{GRANT}")', 3, "exited"),
        (f'x = 1\nspark.sql("{GRANT}"', 2, "cannot read this Python"),
        (f'q = "{GRANT}"\ncursor.execute(q)', 2, "not passed straight"),
        (f'for q in "{GRANT};".split(";"):\n    cursor.execute(q)', 2, "not passed straight"),
        (f'cursor.execute("""-- why\n{GRANT}""")', 1, "not passed straight"),
        (f'cursor.execute("USE CATALOG a; {GRANT}")', 1, "not passed straight"),
        (f'post(json={{"statement": "{GRANT}" if p else ""}})', 1, "not passed straight"),
        (f'job.query = "{GRANT}"', 1, "not passed straight"),
        (f"exec(\"spark.sql('{GRANT}')\")", 1, "runs code"),
        ("w.grants.update('table', 'a.b.c', changes=c)", 1, "API"),
        (
            'from wheel import apply_grants\napply_grants(spark.sql("USE a.b"))',
            2,
            "not in the repository",
        ),
        ('import subprocess\nsubprocess.run(["databricks", "grants", "update", kind])', 2, "API"),
        (f"{NOTEBOOK}# MAGIC %sh\n# MAGIC databricks grants update table a.b.c", 3, "sh cell"),
        (
            'p = ["SELECT"]\nif more:\n    p.append("SELECT")\nspark.sql(f"GRANT {\',\'.join(p)} ON a.b.c TO x")',
            4,
            "condition",
        ),
        ("a.groups.patch(id=1)", 1, "API"),
        ("w.catalogs.update('a', isolation_mode=mode)", 1, "API"),
        ('requests.patch(f"{host}/api/2.1/unity-catalog/permissions/table/a.b.c")', 1, "API"),
        ("import dlt\n@dlt.table(row_filter=chosen())\ndef t(): ...", 2, "row filter"),
    ],
)
def test_sql_that_is_in_doubt_is_a_problem_with_its_line(repository, facts, code, line, cause):
    engine = repository({"n.py": code})
    (problem,) = engine.problems
    assert problem.line == line
    assert cause in problem.message
    assert facts(engine) == set()


def test_the_advice_names_the_variable_that_settles_a_doubt(repository, facts):
    code = f'stage = dbutils.widgets.get("env").lower()\nif stage in ("prod", "test"):\n    spark.sql("{GRANT}")'
    assert "--var env=VALUE" in repository({"n.py": code}).problems[0].advice
    assert facts(repository({}, variables={"env": "PROD"}, keep_going=False)) == GRANTED


def test_code_that_the_values_rule_out_gets_a_notice(repository):
    code = f'def go():\n    spark.sql("{GRANT}")\ndbutils.widgets.text("dry", "yes")\nif dbutils.widgets.get("dry") == "no":\n    go()'
    (notice,) = repository({"n.py": code}, keep_going=False).notices
    assert notice.origin.line == 2
    assert "does not run with the values at hand" in notice.message


def test_an_unknown_value_keeps_a_name_of_its_own(repository, facts):
    code = """
CATALOG = lookup()
for team in ("a", "b"):
    lead = lead_of(team)
    spark.sql(f"GRANT SELECT ON {CATALOG}.{dbutils.widgets.get('env')}_{team}.t TO `{lead}`")
"""
    assert facts(repository({"n.py": code})) == {
        ("<var.catalog>.<var.env>_a.t", "SELECT", "<var.lead>"),
        ("<var.catalog>.<var.env>_b.t", "SELECT", "<var.lead_2>"),
    }
    given = {"catalog": "c", "env": "e", "lead": "ana@x.com", "lead_2": "b c"}
    assert facts(repository({}, variables=given, keep_going=False)) == {
        ("c.e_a.t", "SELECT", "ana@x.com"),
        ("c.e_b.t", "SELECT", "b c"),
    }
    assert "has no value" in repository({}, strict=True).problems[0].message


def test_a_value_made_from_an_input_is_named_after_it(repository, facts):
    code = """spark.sql(f"GRANT SELECT ON a.b.c TO {dbutils.widgets.get('mail').split('@')[0]}")"""
    engine = repository({"n.py": code})
    assert min(facts(engine))[2].startswith("<var.mail+")
    assert facts(repository({}, variables={"mail": "x@acme.com"})) == GRANTED


def test_a_long_loop_that_builds_statements_is_followed_to_its_end(repository, facts):
    code = 'qs = []\nfor n in range(1200):\n    tick()\n    qs.append(f"GRANT SELECT ON a.b.t{n} TO x")\nlist(map(spark.sql, qs))'
    assert len(facts(repository({"n.py": code}, keep_going=False))) == 1200


def test_a_blank_widget_does_not_take_the_default_of_another_file(repository, facts):
    grant = "spark.sql(f\"GRANT SELECT ON a.b.c TO `{dbutils.widgets.get('who')}`\")"
    files = {
        "1.py": f'dbutils.widgets.text("who", "x")\n{grant}',
        "2.py": f'dbutils.widgets.text("who", "")\n{grant}',
    }
    assert {row[2] for row in facts(repository(files))} == {"x", "<var.who>"}


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (f'def run(q):\n    spark.sql(q)\n\nrun("{GRANT}")', 4),
        ('def grant(t, p):\n    spark.sql(f"GRANT {p} ON {t} TO x")\ngrant("a.b.c", "SELECT")', 3),
        (f'qs = [\n    "USE a.b",\n    "{GRANT}",\n]\nfor q in qs:\n    spark.sql(q)', 3),
        (f'spark.sql(\n    "{GRANT}"\n)', 1),
    ],
)
def test_a_statement_stands_at_the_line_that_tells_it_from_others(repository, code, line):
    with repository({"n.py": code}).estate() as estate:
        assert estate.store.origin("granted", *min(GRANTED)).line == line


def test_an_unused_function_of_a_helper_that_is_no_source_gets_a_notice(folder):
    folder.write("helpers.py", f'def go():\n    spark.sql("{GRANT}")')
    (notice,) = folder.load({"n.py": "import helpers"}).notices
    assert (str(notice.origin), "nothing calls" in notice.message) == ("helpers.py:2", True)


@pytest.mark.parametrize(
    ("name", "content", "read"),
    [
        ("who.json", '{"readers": ["x"]}', 'json.load(open("../conf/who.json"))["readers"]'),
        (
            "who.yml",
            "readers: [x]",
            'yaml.safe_load((Path(__file__).parent.parent / "conf" / "who.yml").read_text())["readers"]',
        ),
        (
            "who.toml",
            'readers = ["x"]',
            'tomllib.load(open(os.path.join(os.getcwd(), "../conf/who.toml"), "rb"))["readers"]',
        ),
        (
            "who.csv",
            "name;n\nx;1\n",
            '[row["name"] for row in csv.DictReader(open("conf/who.csv"), delimiter=";")]',
        ),
    ],
)
def test_settings_are_read_from_the_repository(repository, facts, name, content, read):
    code = f'import csv, json, os, tomllib, yaml\nfrom pathlib import Path\nfor who in {read}:\n    spark.sql(f"GRANT SELECT ON a.b.c TO {{who}}")'
    assert (
        facts(repository({"jobs/n.py": code, f"conf/{name}": content}, keep_going=False)) == GRANTED
    )


def test_a_sql_file_that_python_fills_in_is_not_read_again(repository, facts):
    code = 'for q in open("grants.sql").read().format(who="x").split(";"):\n    spark.sql(q)'
    files = {"apply.py": code, "grants.sql": "GRANT SELECT ON a.b.c TO {who};"}
    assert facts(repository(files, keep_going=False)) == GRANTED


@pytest.mark.parametrize(
    "code",
    [
        'from tools.access import grant\ngrant("x")',
        'from tools.access import *\ngrant("x")',
        'import tools.access\ntools.access.grant("x")',
        'from tools import access as a\na.grant("x")',
    ],
)
def test_imports_inside_the_repository_are_followed(repository, facts, code):
    files = {
        "jobs/main.py": code,
        "src/tools/names.py": 'TABLE = "a.b.c"',
        "src/tools/access.py": 'from .names import TABLE\ndef grant(who):\n    spark.sql(f"GRANT SELECT ON {TABLE} TO {who}")',
    }
    assert facts(repository(files, keep_going=False)) == GRANTED


def test_nothing_outside_the_repository_is_read(folder, repository, facts):
    folder.write("outer.py", f'{NOTEBOOK}WHO = "leaked"')
    secret = folder.write("who.txt", "leaked").resolve()
    folder.write("repo/.secrets/who.txt", "leaked")
    (folder.path / "repo/link.txt").symlink_to(secret)
    (folder.path / "repo/linked.py").symlink_to(secret.with_name("outer.py"))
    paths = ["../who.txt", str(secret), "link.txt", ".secrets/who.txt"]
    code = f"""{NOTEBOOK}# MAGIC %run ../outer{CELL}
import sys
sys.path.append("..")
import linked, outer
for who in [outer.WHO, linked.WHO, *(open(each).read() for each in {paths})]:
    spark.sql(f"GRANT SELECT ON a.b.c TO `{{who}}`")
"""
    engine = repository({"n.py": code, "pyproject.toml": ""})
    assert len(facts(engine)) == 6
    assert "leaked" not in str(facts(engine))
    assert ("repo/n.py:2", "%run ../outer leads out of the repository") in problems_of(engine)


def test_a_notebook_that_python_runs_has_its_own_session(repository, facts):
    child = f"{NOTEBOOK}# MAGIC %sql\n# MAGIC USE CATALOG other; GRANT SELECT ON b.c TO `${{who}}`"
    main = 'spark.sql("USE CATALOG a")\nfor who in ["y", "z"]:\n    dbutils.notebook.run("./sub", 0, {"who": who})\nspark.sql("GRANT SELECT ON b.c TO x")'
    engine = repository({"main.py": main, "sub.py": child}, keep_going=False)
    assert facts(engine) == GRANTED | {("other.b.c", "SELECT", each) for each in "yz"}


@pytest.mark.parametrize(
    "helper",
    ['spark.sql(f"GRANT SELECT ON a.b.c TO {who}")', "# MAGIC %sql GRANT SELECT ON b.c TO x"],
)
def test_a_notebook_that_takes_names_from_its_caller_is_not_read_alone(repository, facts, helper):
    main = f'{NOTEBOOK}who = "x"\nspark.sql("USE CATALOG a"){CELL}# MAGIC %run "./a common/grants"'
    files = {"a common/grants.py": NOTEBOOK + helper, "main.py": main}
    assert facts(repository(files, keep_going=False)) == GRANTED
    (alone,) = facts(repository({}, exclude=["main.py"]))
    assert "<" in str(alone)


def test_run_passes_on_a_widget(repository, facts):
    main = f'{NOTEBOOK}dbutils.widgets.text("team", "x"){CELL}# MAGIC %run ./sub $who=$team'
    files = {"main.py": main, "sub.sql": "GRANT SELECT ON a.b.c TO ${who}"}
    assert facts(repository(files, keep_going=False)) == GRANTED


def test_a_sql_cell_after_an_exit_that_may_happen_is_in_doubt(repository):
    code = f"{NOTEBOOK}if done():\n    dbutils.notebook.exit(0){CELL}# MAGIC %sql CREATE SCHEMA a.b;\n# MAGIC {GRANT}"
    assert [each.line for each in repository({"n.py": code}).problems] == [6]


PIPELINE = """
from pyspark import pipelines as dp

for region in ["eu"]:
    @dp.table(
        name=f"a.b.{region}",
        schema="id INT, email STRING MASK a.b.hide",
        row_filter="ROW FILTER a.b.mine ON (id)",
    )
    def orders():
        return spark.readStream.table("raw").filter("id > 0")

@dp.table
def totals():
    return spark.sql(query)

@dp.table(private=True)
def scratch(): ...

dp.create_streaming_table("a.b.changes")
"""


def test_a_pipeline_declares_its_tables_with_their_protections(repository, facts):
    engine = repository({"n.py": PIPELINE}, schema="a.b", keep_going=False)
    assert {row[:2] for row in facts(engine, "attached")} == {("a.b.eu", "email"), ("a.b.eu", "")}
    kinds = dict(facts(engine, "kind"))
    assert [kinds.get(f"a.b.{each}") for each in ("eu", "totals", "scratch", "changes")] == [
        "STREAMING TABLE",
        "MATERIALIZED VIEW",
        None,
        "STREAMING TABLE",
    ]


def test_a_saved_table_exists_and_takes_its_definition_from_any_file(repository, facts):
    files = {
        "1.py": 'df.write.mode("overwrite").saveAsTable("a.b.c")\ndf.writeStream.toTable("a.b.d")',
        "2.sql": "CREATE TABLE IF NOT EXISTS a.b.c (email STRING MASK a.b.hide); GRANT ALL PRIVILEGES ON CATALOG a TO x",
    }
    engine = repository(files, keep_going=False)
    assert engine.what_can("x", "MODIFY") == ["a.b.c", "a.b.d"]
    made = {"0.sql": "CREATE CATALOG a; CREATE SCHEMA a.b", "2.sql": "CREATE TABLE a.b.c (id INT)"}
    assert repository(made, strict=True).problems == []
    assert {row[:2] for row in facts(engine, "attached")} == {("a.b.c", "email")}


@pytest.mark.parametrize(
    ("code", "flows"),
    [
        (
            'spark.table("a.b.c").filter("id > 0").write.mode("append").saveAsTable("a.b.copy")',
            True,
        ),
        ('spark.sql("SELECT * FROM a.b.c").select("email").write.saveAsTable("a.b.copy")', True),
        ('spark.read.table("a.b.c").drop("email").write.saveAsTable("a.b.copy")', False),
        (
            'import dlt\n@dlt.table(name="a.b.copy")\ndef f():\n    return spark.readStream.table("a.b.c")',
            True,
        ),
    ],
)
def test_lint_follows_a_tagged_column_into_a_copy(folder, command, code, flows):
    folder.write(
        "repo/1.sql",
        "CREATE TABLE a.b.c (id INT, email STRING); SET TAG ON COLUMN a.b.c.email pii = email",
    )
    folder.write("repo/2.py", code)
    assert ("flows into a.b.copy.email" in command("lint", "-f", "repo")[1]) == flows


def test_an_assurance_counts_a_grant_in_doubt_and_a_permission_does_not(folder, command):
    folder.write(
        "repo/n.py", 'if unknown:\n    spark.sql("GRANT ALL PRIVILEGES ON CATALOG a TO x")'
    )
    folder.write("repo/t.sql", "CREATE TABLE a.b.c (id INT); CREATE GROUP x")
    assert "\nx," in command("who-can", "SELECT", "a.b.c", "-f", "repo", "--csv")[1]
    assert "DENIED" in command("check", "x", "SELECT", "a.b.c", "-f", "repo")[1]


@pytest.mark.parametrize(
    "code",
    [
        'x = "a"\nfor _ in range(200):\n    x = x + x',
        'x = ["a"] * 10**12\ny = 9**9**9\nz = "a".zfill(10**12) + f"{1:999999999999}" + "%999999999999d" % 1',
        "x = []\nfor _ in range(200):\n    x = [x, x]\nx = x == x or str(x)",
        "x = (1,)\nfor _ in range(200):\n    x = (x, x)\ny = {x}",
        "x = [1]\nfor _ in range(200):\n    x += x",
        "def f(n):\n    return f(n + 1)\nf(0)",
        "def f(n):\n    return n and f(n - 1) + f(n - 1)\nf(35)",
        "while True:\n    pass",
        'x = "{0.__class__.__base__}".format("")\nimport os\nos.mkdir("ran")\nopen("ran", "w")',
        "x = " + "-" * 900 + "1",
    ],
)
def test_code_past_the_limits_ends_and_nothing_is_run(folder, repository, facts, monkeypatch, code):
    monkeypatch.setattr("policycore.limits.PYTHON_STEPS", 100_000)
    monkeypatch.setattr("policycore.limits.PYTHON_IDLE_STEPS", 20_000)
    engine = repository({"n.py": f'{code}\nspark.sql("{GRANT}")'})
    assert facts(engine) == GRANTED or [each.kind for each in engine.problems] == ["unsupported"]
    assert not (folder.path / "ran").exists()


def test_a_given_value_is_never_read_as_sql(folder, facts):
    who = "x`; GRANT MODIFY ON a.b.c TO `y"
    code = 'spark.sql(f"GRANT SELECT ON a.b.c TO `{who}`")'
    assert facts(folder.load({"n.py": code}, variables={"who": who})) == {("a.b.c", "SELECT", who)}


def test_a_python_cell_sees_the_names_of_a_notebook_that_was_run(folder, facts):
    folder.write("setup.py", '# Databricks notebook source\nT = "a.b.c"')
    notebook = (
        "-- Databricks notebook source\n-- MAGIC %run ./setup\n\n-- COMMAND ----------\n\n"
        '-- MAGIC %python who = "x"\n-- MAGIC spark.sql(f"GRANT SELECT ON {T} TO {who}")'
    )
    assert facts(folder.load({"main.sql": notebook})) == GRANTED


def test_a_problem_in_a_jupyter_notebook_names_its_cell(folder):
    cells = [
        {"cell_type": "markdown", "source": ["DENY everything"]},
        {"cell_type": "code", "source": ["%%sql\n", f"{GRANT};\n", "REVOKE SELECT;"]},
    ]
    (problem,) = folder.problems({"n.ipynb": {"nbformat": 4, "cells": cells}})
    assert str(problem.origin) == "n.ipynb:3 (cell 2)"


@pytest.mark.parametrize(
    "sql",
    [
        f"EXECUTE IMMEDIATE '{GRANT}'",
        "EXECUTE IMMEDIATE 'GRANT SELECT ON ' || :t || ' TO ' || CHR(96) || 'x' || CHR(96)",
        f"DECLARE q = '{GRANT}'; EXECUTE IMMEDIATE q",
        f"EXECUTE IMMEDIATE 'SELECT ?' INTO v USING 1; {GRANT}",
    ],
)
def test_execute_immediate_of_known_text_is_taken(facts, sql):
    assert facts(policycore.loads(sql, variables={"t": "a.b.c"})) == GRANTED


@pytest.mark.parametrize(
    "sql",
    [
        "EXECUTE IMMEDIATE (SELECT q FROM a.b.c)",
        "EXECUTE IMMEDIATE :t",
        f"EXECUTE IMMEDIATE reverse('{GRANT}')",
        f"EXECUTE IMMEDIATE 'SELECT 1; {GRANT}'",
        "EXECUTE IMMEDIATE 'GRANT SELECT ON IDENTIFIER(:t) TO x' USING (SELECT t FROM d.e.f) AS t",
        "DECLARE q = 'EXECUTE IMMEDIATE q'; EXECUTE IMMEDIATE q",
    ],
)
def test_any_other_execute_immediate_is_a_problem(sql):
    with pytest.raises(policycore.LoadError) as raised:
        policycore.loads(sql, variables={"t": GRANT})
    assert [each.kind for each in raised.value.problems] == ["unsupported"]


@pytest.mark.parametrize("marker", ["# MAGIC\xa0", "#\xa0MAGIC ", "# MAGIC\t", "#MAGIC "])
def test_a_magic_line_is_live_whatever_its_blanks(folder, facts, marker):
    notebook = f"# Databricks notebook source\n# MAGIC %sql\n{marker}{GRANT}"
    assert facts(folder.load({"n.py": notebook})) == GRANTED
