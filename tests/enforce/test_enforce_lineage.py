"""Lineage, the lint that rests on it, and the system tables."""

import subprocess
import sys

import pytest

import policycore
from policycore import PermissionDenied, RequestError
from policycore.enforce.running import GovernedDuckDB
from policycore.lineage import governed
from policycore.rewriting.system_tables import VIEWS

ESTATE = """
CREATE USER ana; CREATE USER bo; CREATE USER boss; CREATE USER manager;
CREATE WORKSPACE here; CREATE WORKSPACE there;
CREATE CATALOG a; CREATE CATALOG b; CREATE SCHEMA a.s; CREATE SCHEMA b.s;
CREATE TABLE a.s.people (id INT, email STRING, score DECIMAL(4, 1));
CREATE TABLE a.s.log (id INT, text STRING);
CREATE VIEW a.s.everything AS SELECT * FROM a.s.people;
CREATE VIEW b.s.secret AS SELECT id, lower(email) AS contact FROM a.s.everything;
CREATE TABLE a.s.copy AS SELECT contact AS address, id FROM b.s.secret;
CREATE FUNCTION a.s.hide(v STRING, n INT) RETURN '***';
CREATE FUNCTION a.s.keep(n INT) RETURN n > 0;
CREATE VOLUME a.s.files;
ALTER TABLE a.s.people ALTER COLUMN email SET MASK a.s.hide USING COLUMNS (id);
ALTER TABLE a.s.people SET ROW FILTER a.s.keep ON (id);
ALTER TABLE a.s.people ALTER COLUMN email SET TAGS ('pii' = 'it\\'s');
ALTER CATALOG a OWNER TO boss;
GRANT USE CATALOG, USE SCHEMA, SELECT, MODIFY ON CATALOG a TO ana;
GRANT USE CATALOG, USE SCHEMA, MANAGE ON CATALOG a TO manager;
GRANT BROWSE ON CATALOG a TO bo;
"""


@pytest.fixture
def estate():
    return policycore.loads(ESTATE)


def names(edges):
    return [(source.name, target.name) for source, target in edges]


def test_tables_are_traced_both_ways(estate):
    lineage = estate.lineage("b.s.secret")
    assert names(lineage.upstream) == [
        ("a.s.everything", "b.s.secret"),
        ("a.s.people", "a.s.everything"),
    ]
    assert names(lineage.downstream) == [("b.s.secret", "a.s.copy")]


def test_columns_are_traced_through_stars_and_expressions(estate):
    assert str(estate.lineage("A.s.`people`.EMAIL")).splitlines()[1:] == [
        "downstream",
        "└── a.s.everything.email (view)",
        "    └── b.s.secret.contact (view)",
        "        └── a.s.copy.address (table)",
    ]
    assert estate.lineage("a.s.people.score").to_dict()["upstream"] == []


def test_what_the_asker_cannot_browse_is_masked(estate):
    for name in ("a.s.people", "a.s.people.email", "a.s.copy"):
        lineage = estate.lineage(name, principal="bo")
        for text in (str(lineage), lineage.to_json(), lineage.to_mermaid()):
            assert "(masked 1)" in text
            assert "secret" not in text and "contact" not in text
    estate.execute("GRANT BROWSE ON CATALOG b TO bo; BIND CATALOG b TO WORKSPACE here")
    assert "secret" in str(estate.lineage("a.s.copy", principal="bo", workspace="here"))
    assert "secret" not in str(estate.lineage("a.s.copy", principal="bo", workspace="there"))


def test_a_hidden_root_is_denied_as_a_missing_one_is(estate):
    said = set()
    for name in ("b.s.secret", "b.s.absent", "b.s.secret.contact", "b.s.secret.absent"):
        with pytest.raises(PermissionDenied) as raised:
            estate.lineage(name, principal="bo")
        said.add(str(raised.value).replace("absent", "secret"))
    assert len(said) == 1
    for name in ("a.s.absent", "a.s.people.absent"):
        with pytest.raises(RequestError, match="no"):
            estate.lineage(name)


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO a.s.log SELECT id, email FROM a.s.people",
        "INSERT INTO a.s.log (text) WITH c AS (SELECT email FROM a.s.people) SELECT * FROM c",
        "WITH c AS (SELECT email AS text FROM a.s.people)"
        " INSERT INTO a.s.log BY NAME SELECT * FROM c",
        "UPDATE a.s.log SET text = (SELECT max(email) FROM a.s.people)",
        "MERGE INTO a.s.log l USING a.s.people p ON l.id = p.id"
        " WHEN MATCHED THEN UPDATE SET text = p.email",
        "MERGE INTO a.s.log l USING (SELECT id, email AS text FROM a.s.people) p ON l.id = p.id"
        " WHEN NOT MATCHED THEN INSERT *",
    ],
)
def test_a_governed_write_leaves_lineage(estate, sql):
    with pytest.raises(PermissionDenied):
        estate.rewrite("bo", sql)
    assert estate.explain_query("ana", sql)
    assert not estate.lineage("a.s.log").upstream
    estate.rewrite("ana", sql)
    assert names(estate.lineage("a.s.log").upstream) == [("a.s.people", "a.s.log")]
    assert names(estate.lineage("a.s.log.text").upstream) == [("a.s.people.email", "a.s.log.text")]
    assert any("a.s.log.text" in each.message for each in estate.lint())


def test_a_cycle_of_writes_is_drawn_once(estate):
    estate.rewrite("ana", "INSERT INTO a.s.people (email) SELECT address FROM a.s.copy")
    assert str(estate.lineage("a.s.copy")).count("a.s.copy (table) ...") == 2


def test_mermaid_keeps_names_as_text(estate):
    estate.execute('CREATE VIEW a.s.`x"]-->y` AS SELECT id FROM a.s.log')
    assert estate.lineage("a.s.log").to_mermaid().splitlines() == [
        "flowchart LR",
        '    n0["a.s.log"]',
        '    n1["a.s.x#34;#93;--#62;y"]',
        "    n0 --> n1",
    ]


def flowing(engine):
    return [each for each in engine.lint() if each.code == "PC404"]


def test_lint_finds_a_tag_lost_in_a_copy_and_its_fix_works(estate):
    (finding,) = flowing(estate)
    assert "a.s.people.email is tagged pii, and flows into a.s.copy.address" in finding.message
    estate.execute(finding.fix)
    assert not flowing(estate)


def test_lint_follows_a_star_over_unknown_columns():
    engine = policycore.loads(
        "ALTER TABLE a.s.t ALTER COLUMN ssn SET TAGS ('pii' = 'ssn');"
        "CREATE VIEW a.s.v AS SELECT * FROM a.s.t; CREATE TABLE a.s.c AS SELECT * FROM a.s.v"
    )
    assert ["a.s.c.ssn" in each.message for each in flowing(engine)] == [True]


def test_lint_does_not_import_sqlglot_where_there_are_no_bodies():
    script = (
        "import sys, policycore\n"
        "policycore.loads(\"ALTER TABLE a.s.t ALTER COLUMN c SET TAGS ('pii' = 'x')\").lint()\n"
        "sys.exit('sqlglot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.fixture
def ask(estate, raw):
    return lambda principal, sql, **context: sorted(
        GovernedDuckDB(estate, raw).sql(principal, sql, **context)[1], key=str
    )


def test_information_schema_lists_what_the_asker_may_describe(estate, ask):
    tables = "SELECT table_name FROM system.information_schema.tables WHERE table_type = 'VIEW'"
    assert ask("ana", tables) == ask("bo", tables) == [("everything",)]
    estate.execute("GRANT BROWSE ON CATALOG b TO ana; BIND CATALOG b TO WORKSPACE here")
    assert ask("ana", tables, workspace="here") == [("everything",), ("secret",)]
    assert ask("ana", tables, workspace="there") == [("everything",)]
    assert ask("ana", tables.replace("system", "a"), workspace="here") == [("everything",)]
    estate.execute("GRANT ALL PRIVILEGES ON CATALOG hive_metastore TO ana")
    assert ask(
        "ana", "SELECT catalog_name, catalog_owner FROM system.information_schema.catalogs"
    ) == [("a", "boss")]


def test_information_schema_has_databricks_columns(ask):
    sql = "SELECT column_name, ordinal_position, full_data_type, data_type"
    assert ask("ana", f"{sql} FROM a.information_schema.columns WHERE column_name = 'score'") == [
        ("score", 2, "decimal(4, 1)", "DECIMAL")
    ]
    assert ask("ana", "SELECT * FROM a.information_schema.column_tags") == [
        ("a", "s", "people", "email", "pii", "it's")
    ]
    assert ask("ana", "SELECT * FROM a.information_schema.column_masks") == [
        ("a", "s", "people", "email", "a", "s", "hide", "id")
    ]
    assert ask("ana", "SELECT * FROM a.information_schema.row_filters") == [
        ("a", "s", "people", "a", "s", "keep", "id")
    ]


def test_browsing_shows_no_mask_and_no_body(ask):
    assert ask("bo", "SELECT * FROM system.information_schema.column_masks") == []
    views = "SELECT view_definition FROM system.information_schema.views"
    assert ask("bo", views) == [(None,)]
    assert ask("ana", views) == [("SELECT * FROM a.s.people",)]


def test_only_an_owner_sees_the_grants_of_others(ask):
    sql = "SELECT DISTINCT grantee FROM system.information_schema.catalog_privileges"
    assert ask("boss", sql) == [("ana",), ("bo",), ("manager",)]
    assert ask("manager", sql) == [("manager",)]
    sql = "SELECT privilege_type, inherited_from FROM a.information_schema.table_privileges"
    assert ask("ana", f"{sql} WHERE table_name = 'log'") == [("MODIFY", "a"), ("SELECT", "a")]


@pytest.mark.parametrize("view", VIEWS)
def test_no_system_table_names_what_is_hidden(estate, ask, view):
    estate.execute(
        "CREATE VOLUME b.s.secret; CREATE FUNCTION b.s.secret() RETURN 1; CREATE SCHEMA b.secret;"
        "CREATE CATALOG secret; CREATE STORAGE CREDENTIAL c;"
        "CREATE EXTERNAL LOCATION secret URL 's3://x/y' WITH (STORAGE CREDENTIAL c);"
        "ALTER VIEW b.s.secret SET TAGS ('k' = 'v'); ALTER CATALOG secret SET TAGS ('k' = 'v');"
        "GRANT SELECT ON CATALOG b TO boss"
    )
    assert "secret" not in str(ask("ana", f"SELECT * FROM system.information_schema.{view}"))


def test_lineage_tables_mask_hidden_ends_and_show_new_writes(estate, ask):
    sql = "SELECT source_table_full_name, target_table_full_name, created_by"
    sql += " FROM system.access.table_lineage"
    before = [
        ("a.s.everything", None, None),
        ("a.s.people", "a.s.everything", None),
        (None, "a.s.copy", None),
    ]
    assert ask("ana", sql) == before
    estate.rewrite("ana", "INSERT INTO a.s.log SELECT id, email FROM a.s.people")
    assert set(ask("ana", sql)) == {*before, ("a.s.people", "a.s.log", "ana")}
    assert ask(
        "ana",
        "SELECT source_column_name, target_column_name FROM system.access.column_lineage"
        " WHERE event_date <= event_time",
    ) == [("email", "text"), ("id", "id")]


def test_made_up_columns_do_not_make_the_lineage_grow(monkeypatch):
    monkeypatch.setattr(governed, "_MOST_WRITES", 5)
    engine = policycore.loads(ESTATE + "GRANT SELECT ON a.s.unlisted TO bo")
    for table, most in [("log", 1), ("unlisted", 5)]:
        for number in range(10):
            engine.rewrite("ana", f"INSERT INTO a.s.{table} (c{number}) SELECT id FROM a.s.people")
        with engine.estate() as estate:
            assert len(governed.writes(estate)) == most
