"""Declared types are kept whole, with their collations, from every source and through `import`."""

import json

import pytest

import policycore
from policycore.enforce.results import QueryRefused
from policycore.export.script import sections
from policycore.language.printing import to_sql
from policycore.language.statements import ColumnDefinition, Create, Ref
from policycore.metastore import values

LCASE = "STRING COLLATE UTF8_LCASE"
DEFAULT = "DEFAULT COLLATION utf8_lcase"
TABLE = "CREATE TABLE c.s.t (a STRING)"


def facts(engine):
    with engine.estate() as estate:
        return {name: set(estate.store.origins(name)) for name in ("columns", "default_collation")}


def imported(engine):
    with engine.estate() as estate:
        again = policycore.loads("\n".join(s for _, lines in sections(estate.facts) for s in lines))
    assert facts(again) == facts(engine)
    return again


def column_types(engine, table="c.s.t"):
    with engine.estate() as estate:
        columns = values.decode_columns(estate.store.value("columns", table))
    return [each.type for each in columns.values()]


def body(engine, securable="FUNCTION c.s.f"):
    with engine.estate() as estate:
        return values.decode_body(estate.store.value("definition", securable))


def from_files(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_dot_", ".")).write_text(text)
    return policycore.load(folder)


@pytest.mark.parametrize(
    "type_",
    [
        "DECIMAL(5, 2)",
        "INTERVAL DAY TO SECOND",
        "TIMESTAMP WITH LOCAL TIME ZONE",
        "TIMESTAMP WITHOUT TIME ZONE",
        LCASE,
        "STRING COLLATE system.builtin.de",
        "MAP<STRING, ARRAY<INT>>",
        "STRUCT<key INT, default : DATE,\n  mask STRING>",
        r"STRUCT<a: INT NOT NULL COMMENT 'it\'s; > 1', `b c`: ARRAY<STRING COLLATE de>>",
    ],
)
def test_a_type_is_kept_whole(type_):
    engine = policycore.loads(
        f"CREATE TABLE c.s.t (a {type_} NOT NULL COMMENT 'x');"
        f"CREATE FUNCTION c.s.f(p {type_} DEFAULT NULL) RETURNS {type_} COMMENT 'x' RETURN p"
    )
    for each in (engine, imported(engine)):
        assert [*column_types(each), body(each).parameters[0].type] == [type_] * 2
        assert body(each).returns == type_


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("TABLE", "TABLE"),
        ("table(a INT COMMENT 'x, y', -- z\n b STRING NOT NULL)", "TABLE (a INT, b STRING)"),
        ("TABLE (comment DECIMAL(3,1), `a b` MAP<INT, INT>)", None),
        (f"TABLE (a {LCASE}, s STRUCT<x: INT NOT NULL>)", None),
    ],
)
def test_a_table_function_keeps_its_columns(written, kept):
    engine = policycore.loads(f"CREATE FUNCTION c.s.f() RETURNS {written} RETURN SELECT 1, 2")
    assert body(engine).returns == body(imported(engine)).returns == (kept or written)


@pytest.mark.parametrize(
    "said",
    [
        {"full_data_type": "(a INT COMMENT 'x', b STRING)"},
        {"full_data_type": "TABLE(a INT, b STRING)"},
        {
            "full_data_type": "TABLE_TYPE",
            "return_params": {
                "parameters": [
                    {"name": "b", "type_text": "STRING", "position": 1},
                    {"name": "a", "type_text": "INT", "position": 0},
                ]
            },
        },
    ],
)
def test_a_reply_gives_the_columns_of_a_table_function(tmp_path, said):
    function = {"catalog_name": "c", "schema_name": "s", "name": "f", "data_type": "TABLE_TYPE"}
    function |= {"routine_body": "SQL", "routine_definition": "SELECT 1, 'x'"}
    engine = from_files(tmp_path, f_dot_json=json.dumps({"functions": [function | said]}))
    assert body(engine).returns == "TABLE (a INT, b STRING)"


def test_an_export_gives_the_columns_of_a_table_function(tmp_path):
    name = "specific_catalog,specific_schema,specific_name"
    engine = from_files(
        tmp_path,
        routines_dot_csv=f"{name},routine_definition,data_type\nc,s,f,SELECT n,TABLE\n",
        parameters_dot_csv=f"{name},ordinal_position,parameter_name,data_type\nc,s,f,0,n,INT\n",
        results_dot_csv=f"{name},ordinal_position,column_name,full_data_type\nc,s,f,0,a,int\n",
    )
    assert (body(engine).parameters, body(engine).returns) == ((("n", "INT"),), "TABLE (a int)")


@pytest.mark.parametrize("type_", ["INT MASK f", "INT, b INT", "INT) --", "INT; DROP TABLE t"])
def test_a_type_that_holds_more_is_written_as_its_name(type_):
    create = Create(Ref("TABLE", ("t",)), columns=(ColumnDefinition("a", type_),))
    assert to_sql(create) == "CREATE TABLE t (a INT);"


@pytest.mark.parametrize(
    ("sql", "types"),
    [
        ("CREATE TABLE c.s.t (a STRING NOT NULL COMMENT 'x' COLLATE UTF8_LCASE)", [LCASE]),
        (f"{TABLE} {DEFAULT}", [LCASE]),
        (f"{TABLE} PARTITIONED BY (p STRING) {DEFAULT}", [LCASE, LCASE]),
        (f"CREATE SCHEMA c.s {DEFAULT}; {TABLE}", [LCASE]),
        (f"CREATE CATALOG c {DEFAULT}; CREATE SCHEMA c.s; {TABLE}", [LCASE]),
        (f"CREATE CATALOG c {DEFAULT}; {TABLE}", [LCASE]),
        (f"{TABLE}; CREATE SCHEMA c.s; CREATE CATALOG c {DEFAULT}", [LCASE]),
        (f"{TABLE} DEFAULT COLLATION UTF8_BINARY; CREATE SCHEMA c.s {DEFAULT}", ["STRING"]),
        (f"CREATE SCHEMA c.s {DEFAULT}; {TABLE} DEFAULT COLLATION UTF8_BINARY", ["STRING"]),
        (f"CREATE SCHEMA c.s; ALTER CATALOG c {DEFAULT}; {TABLE}", ["STRING"]),
        (f"CREATE SCHEMA c.s; ALTER SCHEMA c.s {DEFAULT}; {TABLE}", [LCASE]),
        (
            f"{TABLE}; ALTER SCHEMA c.s {DEFAULT}; ALTER TABLE c.s.t ADD COLUMN b STRING",
            ["STRING"] * 2,
        ),
        (
            f"{TABLE}; ALTER TABLE c.s.t {DEFAULT}; ALTER TABLE c.s.t ADD COLUMN b STRING",
            ["STRING", LCASE],
        ),
        (f"{TABLE} {DEFAULT}; CREATE OR REPLACE TABLE c.s.t (a STRING)", ["STRING"]),
        (f"{TABLE} {DEFAULT}; DROP TABLE c.s.t; {TABLE}", ["STRING"]),
        (f"{TABLE} {DEFAULT}; ALTER TABLE c.s.t REPLACE COLUMNS (b STRING)", [LCASE]),
        (
            f"CREATE TABLE c.s.o (a STRING) {DEFAULT}; CREATE TABLE c.s.t LIKE c.s.o;"
            "ALTER TABLE c.s.t ADD COLUMN b STRING",
            [LCASE, LCASE],
        ),
        (f"{TABLE}; ALTER TABLE c.s.t ALTER COLUMN a TYPE {LCASE}", [LCASE]),
        (f"CREATE TABLE c.s.t (a {LCASE}); ALTER TABLE c.s.t ALTER COLUMN a TYPE STRING", [LCASE]),
        (f"CREATE TABLE c.s.t (a INT) {DEFAULT}; ALTER TABLE c.s.t ALTER a TYPE STRING", [LCASE]),
        (
            "CREATE TABLE c.s.t (a ARRAY<STRUCT<x: MAP<STRING, STRING>, y: STRING>>);"
            f"ALTER TABLE c.s.t ALTER COLUMN a.element.X.value TYPE {LCASE}",
            [f"ARRAY<STRUCT<x: MAP<STRING, {LCASE}>, y: STRING>>"],
        ),
        (
            "CREATE TABLE c.s.t (a STRUCT<string DECIMAL(3,1), l: ARRAY<STRING> COMMENT 'STRING',"
            f" v: VARCHAR(3) NOT NULL, b STRING COLLATE UTF8_BINARY>) {DEFAULT}",
            [
                f"STRUCT<string DECIMAL(3,1), l: ARRAY<{LCASE}> COMMENT 'STRING',"
                " v: VARCHAR(3) COLLATE UTF8_LCASE NOT NULL, b STRING COLLATE UTF8_BINARY>"
            ],
        ),
    ],
)
def test_a_string_has_its_collation_in_its_type(sql, types):
    engine = policycore.loads(sql)
    assert column_types(engine) == column_types(imported(engine)) == types


@pytest.mark.parametrize(("key", "type_"), [("type", LCASE), ("type_text", "STRING")])
def test_a_type_that_databricks_reports_takes_no_default(tmp_path, key, type_):
    table = {"catalog_name": "c", "schema_name": "s", "name": "t", "table_type": "MANAGED"}
    table |= {"columns": [{"name": "a", key: "STRING"}], "properties": {"collation": "UTF8_LCASE"}}
    engine = from_files(tmp_path, t_dot_json=json.dumps({"tables": [table]}))
    engine.execute("ALTER TABLE c.s.t ADD COLUMN b STRING")
    assert column_types(engine) == [type_, LCASE]


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
@pytest.mark.parametrize(
    "sql",
    [
        f"CREATE VIEW c.s.v {DEFAULT} AS SELECT 'a' = 'A' AS a",
        f"CREATE VIEW c.x.secret {DEFAULT} AS SELECT 1 a; CREATE VIEW c.s.v AS SELECT * FROM c.x.secret",
        f"CREATE SCHEMA c.s {DEFAULT}; CREATE VIEW c.s.v AS SELECT 1 AS a",
        f"CREATE FUNCTION c.x.secret(v STRING) RETURNS BOOLEAN {DEFAULT} RETURN v <> 'x';"
        "CREATE TABLE c.s.v (a STRING) WITH ROW FILTER c.x.secret ON (a)",
        f"CREATE SCHEMA c.x {DEFAULT}; CREATE FUNCTION c.x.secret(v STRING) RETURN v;"
        "CREATE TABLE c.s.v (a STRING MASK c.x.secret)",
    ],
)
def test_a_body_with_a_default_collation_is_refused(sql, dialect):
    engine = imported(policycore.loads(f"{sql}; GRANT ALL PRIVILEGES ON CATALOG c TO ana"))
    with pytest.raises(QueryRefused, match="default collation") as raised:
        engine.rewrite("ana", "SELECT a FROM c.s.v", dialect)
    assert "secret" not in str(raised.value) and "UTF8_LCASE" in raised.value.detail


@pytest.mark.parametrize(
    ("sql", "is_collated"),
    [
        ("CREATE TABLE c.s.t AS SELECT 'x' AS a", False),
        (f"CREATE TABLE c.s.t {DEFAULT} AS SELECT 'x' AS a", True),
        ("CREATE TABLE c.s.t AS SELECT 'x' COLLATE UTF8_LCASE AS a", True),
        (f"CREATE SCHEMA c.s {DEFAULT}; GRANT SELECT ON c.s.t TO ana", True),
        (
            f"CREATE TABLE c.s.o (b {LCASE}); CREATE VIEW c.s.v AS SELECT b FROM c.s.o;"
            "CREATE TABLE c.s.t AS SELECT b AS a FROM c.s.v",
            True,
        ),
    ],
)
def test_the_engines_types_do_not_lose_a_collation(sql, is_collated):
    engine = policycore.loads(f"{sql}; GRANT ALL PRIVILEGES ON CATALOG c TO ana")
    described = engine.rewrite("ana", "DESC c.s.t", columns_of=lambda _: [("a", "STRING")])
    assert ("string collate utf8_lcase" in described.sql) == is_collated


def test_a_collation_of_duckdbs_own_is_seen():
    duckdb = pytest.importorskip("duckdb")
    from policycore.enforce.duckdb_types import databricks_columns

    names = ("nocase", "noaccent", "nfc", "de")
    listed = ", ".join(f"c_{name} TEXT COLLATE {name}" for name in names)
    connection = duckdb.connect().execute(f"CREATE TABLE t (n INT, plain TEXT, {listed})")
    found = [type_ for _, type_ in databricks_columns(connection.sql("FROM t"))]
    assert found == ["INT", "STRING", *["STRING COLLATE DUCKDB"] * len(names)]


@pytest.mark.parametrize("text", ["${x}", r"$\{x}", "{{x}}", "${a.b} $x"])
def test_import_keeps_text_that_looks_like_a_variable(tmp_path, text):
    yaml = f"version: 1.1\nsource: c.s.t\ncomment: a {text}\nmeasures: [{{name: n, expr: sum(a)}}]"
    views = {"m": ("METRIC_VIEW", yaml), "v": ("VIEW", f"SELECT 1 AS `{text}`")}
    tables = [
        {"catalog_name": "c", "schema_name": "s", "name": n, "table_type": t, "view_definition": d}
        for n, (t, d) in views.items()
    ]
    again = imported(from_files(tmp_path, v_dot_json=json.dumps({"tables": tables})))
    assert {name: body(again, f"c.s.{name}").text for name in views} == {
        name: definition for name, (_, definition) in views.items()
    }


def test_a_return_type_that_an_old_snapshot_cut_short_is_no_change():
    def estate(*returns):
        return policycore.loads(
            """CREATE TABLE c.s.t (n INT, a STRING); GRANT ALL PRIVILEGES ON CATALOG c TO ana;
            CREATE FUNCTION c.s.f(k INT) RETURNS {} RETURN FROM c.s.t PIVOT (sum(n) FOR a IN ('x'));
            CREATE FUNCTION c.s.g(k INT) RETURNS {} RETURN make_dt_interval(k);
            CREATE FUNCTION c.s.h(v STRING) RETURNS {} RETURN left(v, 1);
            ALTER TABLE c.s.t ALTER COLUMN a SET MASK c.s.h;
            CREATE VIEW c.s.v AS SELECT c.s.g(n) AS d FROM c.s.f(1);""".format(*returns)
        )

    old = estate("TABLE", "INTERVAL", "STRING")
    assert not policycore.diff(old, estate("TABLE (n INT)", "INTERVAL DAY", LCASE))
    assert old.rewrite("ana", "SELECT c.s.g(n), a FROM c.s.t", "spark").tables


@pytest.mark.parametrize("table", [f"(a {LCASE})", f"(a STRING) {DEFAULT}"])
def test_duckdb_does_not_compare_a_collated_column(table):
    engine = policycore.loads(f"CREATE TABLE c.s.t {table}; GRANT ALL PRIVILEGES ON CATALOG c TO a")
    assert engine.rewrite("a", "SELECT a FROM c.s.t").tables
    with pytest.raises(QueryRefused, match="collation"):
        engine.rewrite("a", "SELECT 1 FROM c.s.t WHERE a = 'x'")
