"""Where the values of a column may be read, and what a reader gets of them there."""

import pytest

import policycore
from policycore.cli.main import main
from policycore.decision.reader import EstateReader
from policycore.lineage.forms.building import Forms
from policycore.lineage.graph import Graph, Place
from policycore.lineage.visibility import exposure_of
from policycore.sql.model import Attached
from policycore.testing import assert_holds

ESTATE = """
CREATE GROUP interns WITH USER ivy; CREATE GROUP hr WITH USER hal;
CREATE CATALOG c; CREATE SCHEMA c.s; USE c.s;
CREATE TABLE t (region STRING, ssn STRING); CREATE TABLE feed (a STRING, b STRING);
ALTER TABLE t ALTER COLUMN ssn SET TAGS ('pii' = 'ssn');
CREATE FUNCTION hide(v STRING) RETURN IF(is_account_group_member('hr'), v, '*');
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
"""
SSN = Place("c.s.t", "ssn")
PROMISE = "ASSERT NOBODY SEES COLUMNS TAGGED 'pii' CLEAR"


def carriers(engine, source=SSN):
    with engine.estate() as estate:
        first, *rest = Graph(estate).carriers(*source)
    assert first == source
    return " ".join(sorted(".".join(each).split("c.s.")[-1] for each in rest))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE VIEW v AS SELECT region, lower(ssn) x FROM t", "v.x"),
        ("CREATE VIEW v (a, b) AS SELECT * FROM t; CREATE TABLE k AS SELECT * FROM v", "k.b v.b"),
        ("CREATE MATERIALIZED VIEW v AS SELECT max(ssn) x FROM t", "v.x"),
        ("CREATE TABLE k DEEP CLONE t; CREATE TABLE l LIKE t", "k.ssn"),
        ("CREATE FLOW f AS INSERT INTO k BY NAME SELECT * FROM STREAM(t)", "k.ssn"),
        ("APPLY CHANGES INTO k FROM STREAM(t) KEYS (region) SEQUENCE BY region", "k.ssn"),
        ("CREATE VIEW v WITH METRICS LANGUAGE YAML AS $$\nsource: c.s.t\ndimensions:\n- {name: d, expr: ssn}$$", "v.d"),
        ("CREATE FUNCTION f() RETURN (SELECT max(ssn) FROM t); CREATE VIEW v AS SELECT f() x, 1 y", "f.* v.x"),
        ("CREATE FUNCTION f() RETURNS TABLE RETURN SELECT ssn FROM t; CREATE VIEW v AS SELECT * FROM f()", "f.* v.*"),
        ("CREATE FUNCTION f() RETURNS TABLE RETURN SELECT region FROM t", ""),
        ("CREATE FUNCTION f(x STRING) RETURN EXISTS (SELECT 1 FROM t WHERE ssn = x)", "f.*"),
        ("CREATE PROCEDURE p() SQL SECURITY DEFINER AS BEGIN INSERT INTO feed SELECT * FROM t; END", "feed.*"),
        ("ALTER TABLE t SET LOCATION 's3://b/t'; CREATE VIEW v AS SELECT x FROM delta.`s3://b/t`", "v.x"),
        ("ALTER TABLE t SET LOCATION 's3://b/t'; CREATE TABLE k AS SELECT * FROM delta.`s3://b/t`", "k.*"),
        # Writes
        ("INSERT INTO feed SELECT * FROM t", "feed.b"),
        ("INSERT OVERWRITE TABLE feed (b, a) SELECT * FROM t", "feed.a"),
        ("INSERT INTO feed VALUES ('x', (SELECT max(ssn) FROM t))", "feed.b"),
        ("CREATE FUNCTION f() RETURN (SELECT max(ssn) FROM t); INSERT INTO feed VALUES (f(), 'x')", "f.* feed.a"),
        ("WITH k AS (SELECT ssn a FROM t) INSERT INTO feed BY NAME SELECT * FROM k", "feed.a"),
        ("UPDATE t SET region = ssn", "t.region"),
        ("UPDATE feed f SET f.a.b = (SELECT max(ssn) FROM t)", "feed.a"),
        ("INSERT INTO feed (SELECT * FROM t)", "feed.b"),
        ("INSERT INTO feed TABLE t", "feed.*"),
        ("INSERT INTO feed REPLACE WHERE a = 'US' SELECT * FROM t", "feed.b"),
        ("INSERT INTO feed PARTITION (a = 'US') SELECT ssn FROM t", "feed.*"),
        ("INSERT INTO IDENTIFIER('c.s.' || 'feed') SELECT * FROM t", "feed.b"),
        ("INSERT OVERWRITE DIRECTORY '/x' USING json SELECT * FROM t", ""),
        ("MERGE WITH SCHEMA EVOLUTION INTO feed USING t ON a = region WHEN NOT MATCHED THEN INSERT *", "feed.*"),
        ("MERGE INTO feed f USING (SELECT region a, ssn b FROM t) s ON f.a = s.a WHEN NOT MATCHED THEN INSERT *", "feed.b"),
        ("FROM t INSERT INTO feed SELECT * INSERT INTO k SELECT ssn; CREATE TABLE k (x STRING)", "feed.* k.*"),
        ("INSERT INTO feed SELECT ?? FROM t", "feed.*"),
        ("INSERT INTO feed SELECT ${columns} FROM t", "feed.*"),
        ("BEGIN IF rand() > 0.5 THEN INSERT INTO feed SELECT * FROM t; END IF; END", "feed.b"),
        ("EXECUTE IMMEDIATE 'INSERT INTO feed SELECT * FROM t'", "feed.b"),
        ("INSERT INTO k SELECT * FROM t; CREATE OR REPLACE TABLE k (x STRING, y STRING)", "k.y"),
        ("INSERT INTO unnamed BY NAME SELECT * FROM t; INSERT INTO feed SELECT 1, ssn FROM unnamed", "feed.b"),
        ("SET SESSION AUTHORIZATION ivy; INSERT INTO feed SELECT * FROM t", ""),
        # What lay between is gone
        ("CREATE TEMP VIEW k AS SELECT * FROM t; INSERT INTO feed SELECT * FROM k", "feed.b"),
        ("CREATE TEMP TABLE k (x STRING); INSERT INTO k SELECT ssn FROM t; INSERT INTO feed SELECT x, 1 FROM k", "feed.a"),
        ("CREATE TABLE k AS SELECT * FROM t; INSERT INTO feed SELECT * FROM k; DROP TABLE k", "feed.b"),
        ("CREATE VIEW k AS SELECT * FROM t; INSERT INTO feed SELECT * FROM k; DROP VIEW k", "feed.*"),
        ("CREATE TABLE k AS SELECT * FROM t; INSERT INTO feed SELECT * FROM k; ALTER TABLE k RENAME TO l", "feed.b l.ssn"),
        ("CREATE TABLE k AS SELECT * FROM t; CREATE OR REPLACE TABLE k AS SELECT ssn FROM k", "k.ssn"),
        ("CREATE TABLE k AS SELECT * FROM t; CREATE OR REPLACE TABLE k AS SELECT 1 ssn", ""),
        ("CREATE TABLE k AS SELECT region, ssn FROM t; ALTER TABLE k ADD COLUMN x INT", "k.ssn"),
        ("CREATE TABLE k AS SELECT region, ssn FROM t; ALTER TABLE k RENAME COLUMN ssn TO x", "k.x"),
        # Columns that choose rows
        ("CREATE VIEW v AS SELECT region FROM t WHERE ssn > '1' GROUP BY region, ssn", ""),
        ("CREATE VIEW v AS SELECT a, b FROM feed JOIN t ON a = ssn", "v.a"),
        ("CREATE VIEW v AS SELECT * FROM feed SEMI JOIN (SELECT ssn a FROM t) USING (a)", "v.a"),
        ("CREATE VIEW v AS SELECT a, b FROM feed WHERE b IN (SELECT ssn FROM t)", "v.b"),
        ("CREATE VIEW v AS SELECT * FROM t PIVOT (max(ssn) FOR region IN ('US'))", "v.*"),
        # Masks
        ("CREATE FUNCTION m(v STRING, w STRING) RETURN w; ALTER TABLE t ALTER COLUMN region SET MASK m USING COLUMNS (ssn)", "t.region"),
        ("CREATE FUNCTION m(v STRING, w STRING) RETURN IF(w > '1', v, ''); ALTER TABLE t ALTER COLUMN region SET MASK m USING COLUMNS (ssn)", ""),
        ("CREATE FUNCTION m(v STRING) RETURN (SELECT max(ssn) FROM t); ALTER TABLE feed ALTER COLUMN a SET MASK m", "feed.a m.*"),
    ],
)  # fmt: skip
def test_carriers(sql, expected, tmp_path):
    engine = policycore.loads(ESTATE + sql)
    assert carriers(engine) == expected
    engine.save(tmp_path / "snapshot")
    assert carriers(policycore.load(tmp_path / "snapshot")) == expected


def test_a_copy_follows_its_source_through_a_rename():
    engine = policycore.loads(
        ESTATE + "CREATE TABLE k AS SELECT * FROM t; ALTER TABLE t RENAME TO u"
    )
    assert carriers(engine, Place("c.s.u", "ssn")) == "k.ssn"


def test_a_copy_is_found_in_facts_that_do_not_list_its_sources():
    engine = policycore.loads(ESTATE + "CREATE TABLE k AS SELECT ssn FROM t")
    with engine.for_one_thread().estate() as estate:
        estate.store.remove_all("copies", None, None, None)
    assert carriers(engine) == "k.ssn"


def test_chains_may_be_long():
    chain = "".join(f"CREATE TABLE k{n + 1} AS SELECT * FROM k{n};" for n in range(600))
    engine = policycore.loads(ESTATE + "CREATE TABLE k0 AS SELECT * FROM t;" + chain)
    assert len(carriers(engine).split()) == 601


MASKED = "ALTER TABLE t ALTER COLUMN ssn SET MASK hide;"


@pytest.mark.parametrize(
    ("sql", "column", "for_ivy", "for_hal"),
    [
        (MASKED + "CREATE VIEW v AS SELECT * FROM t", "ssn", "masked", "clear"),
        (MASKED + "CREATE VIEW v AS SELECT lower(ssn) x FROM t", "x", "masked", "depends"),
        ("CREATE VIEW v AS SELECT hide(ssn) x FROM t", "x", "masked", "clear"),
        (MASKED + "CREATE VIEW v AS SELECT * FROM t PIVOT (max(ssn) FOR region IN ('US'))", "*", "masked", "depends"),
        (MASKED + "CREATE TABLE v AS SELECT * FROM t", "ssn", "clear", "clear"),
        ("CREATE TABLE v AS SELECT hide(ssn) x FROM t", "x", "depends", "depends"),
        ("CREATE TABLE v AS SELECT ssn FROM t; ALTER TABLE v ALTER COLUMN ssn SET MASK hide", "ssn", "masked", "clear"),
        (MASKED + "CREATE TABLE k AS SELECT * FROM t; CREATE VIEW v AS SELECT ssn FROM k", "ssn", "clear", "clear"),
    ],
)  # fmt: skip
def test_what_a_reader_gets(sql, column, for_ivy, for_hal):
    with policycore.loads(ESTATE + sql).estate() as estate:
        graph, through = Graph(estate), Place("c.s.v", column)
        found = [
            exposure_of(EstateReader(estate, p, ""), graph, SSN, through) for p in ("ivy", "hal")
        ]
    assert found == [for_ivy, for_hal]


@pytest.mark.parametrize(
    "copy",
    [
        "CREATE STREAMING TABLE k; CREATE FLOW f AS INSERT INTO k BY NAME SELECT * FROM STREAM(t)",
        "CREATE TABLE k (region STRING, ssn STRING); INSERT INTO k SELECT * FROM t",
        "CREATE TABLE k AS SELECT * FROM t",
    ],
)
def test_a_granted_copy_breaks_the_promise_and_shows_in_lineage_and_lint(copy):
    engine = policycore.loads(ESTATE + copy)
    assert_holds(engine, PROMISE)
    engine.execute("GRANT SELECT ON c.s.k TO interns")
    with pytest.raises(AssertionError, match=r"c\.s\.k\.ssn"):
        assert_holds(engine, PROMISE)
    assert [each.target.name for each in engine.lineage("c.s.t.ssn").downstream] == ["c.s.k.ssn"]
    assert any(each.code == "PC404" for each in engine.lint())


def test_a_view_whose_query_is_withheld_may_show_anything(tmp_path):
    (tmp_path / "a.sql").write_text(ESTATE)
    (tmp_path / "tables.json").write_text(
        '{"tables": [{"full_name": "c.s.v", "catalog_name": "c", "schema_name": "s", "name": "v",'
        ' "table_type": "VIEW", "view_definition": null,'
        ' "columns": [{"name": "x", "type_text": "string", "position": 0}]}]}'
    )
    engine = policycore.load(tmp_path / "a.sql", tmp_path / "tables.json")
    engine.execute("CREATE VIEW c.s.w AS SELECT x FROM c.s.v")
    assert_holds(engine, PROMISE)
    for view in ("c.s.w", "c.s.v"):
        engine.execute(f"GRANT SELECT ON {view} TO interns")
        decision = engine.check("ivy", "SELECT", view)
        assert (decision.allowed, bool(decision), decision.unknown_views) == (
            True,
            False,
            ("c.s.v",),
        )
        assert engine.sees("ivy", f"{view}.x") == "depends"
        with pytest.raises(AssertionError, match=view):
            assert_holds(engine, PROMISE)
    assert "no source gives the query of c.s.v" in str(engine.explain("ivy", "SELECT", "c.s.w"))


def test_a_protection_has_one_form_however_it_is_written():
    def form(inner, argument="region"):
        sql = f"""CREATE FUNCTION g(r STRING) RETURN {inner}; CREATE FUNCTION f(r STRING) RETURN g(r)"""
        with policycore.loads(ESTATE + sql).estate() as estate:
            call = Attached("c.s.f", (f"`{argument}`",))
            return Forms(Graph(estate)).protection("c.s.t", call, None)

    usual = "r = 'US' OR is_member('hr')"
    assert form(usual) == form("IS_MEMBER('hr') or ('US' = R)")
    assert len({form(usual), form(usual, "ssn"), form(usual.replace("hr", "interns"))}) == 3


def test_a_write_in_python_is_followed(tmp_path):
    (tmp_path / "a.sql").write_text(ESTATE)
    code = 'if is_monday():\n    spark.sql(f"INSERT INTO c.s.feed SELECT * FROM c.s.t LIMIT {n()}")'
    (tmp_path / "job.py").write_text(code)
    assert carriers(policycore.load(tmp_path)) == "feed.b"


def test_writes_survive_an_export_as_sql(tmp_path, capsys):
    renamed = (
        "INSERT INTO feed SELECT * FROM t; ALTER TABLE feed RENAME TO k; CREATE TABLE l CLONE k"
    )
    (tmp_path / "a.sql").write_text(ESTATE + renamed)
    assert main(["import", "-f", str(tmp_path / "a.sql")]) == 0
    assert carriers(policycore.loads(capsys.readouterr().out)) == "k.b l.b"


def test_lint_reports_a_copy_that_cannot_be_followed_until_its_table_is_tagged():
    engine = policycore.loads(ESTATE + "INSERT INTO feed SELECT ?? FROM t")
    (finding,) = (each for each in engine.lint() if each.code == "PC404")
    assert "c.s.t.ssn is tagged pii, and may flow into c.s.feed," in finding.message
    engine.execute(finding.fix)
    assert all(each.code != "PC404" for each in engine.lint())
