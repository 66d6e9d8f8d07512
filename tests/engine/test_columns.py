"""`columns=` keeps only the masks that bear on the columns that a caller will read."""

import pytest

import policycore
from policycore import PermissionDenied, RequestError

SQL = """
CREATE USER ana; CREATE USER bo; CREATE USER maker;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO ana;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO maker;
CREATE TABLE c.s.t (id INT, Email STRING, `home town` STRING, card STRUCT<pin: STRING>);
CREATE TABLE c.s.few (id INT, name STRING);
CREATE FUNCTION c.s.hide(v STRING) RETURN '***';
CREATE FUNCTION c.s.nothing(v STRUCT<pin: STRING>) RETURN NULL;
CREATE FUNCTION c.s.small(v INT) RETURN v < 10;
ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;
ALTER TABLE c.s.t ALTER COLUMN `home town` SET MASK c.s.hide;
ALTER TABLE c.s.t ALTER COLUMN card SET MASK c.s.nothing;
ALTER TABLE c.s.few SET ROW FILTER c.s.small ON (id);
ALTER TABLE c.s.unlisted ALTER COLUMN card SET MASK c.s.nothing;
ALTER TABLE c.s.unlisted ALTER COLUMN Email SET MASK c.s.hide;
CREATE VIEW c.s.v AS SELECT id, lower(email) AS address FROM c.s.t;
CREATE VIEW c.s.outer AS SELECT * FROM c.s.v;
ALTER VIEW c.s.v OWNER TO maker; ALTER VIEW c.s.outer OWNER TO maker;
"""
SHAPED_BY_EMAIL = [
    "SELECT id FROM c.s.t WHERE email LIKE 'a%'",
    "SELECT count(*) AS id FROM c.s.t GROUP BY email",
    "SELECT id FROM (SELECT DISTINCT id, email FROM c.s.t)",
    "SELECT id FROM c.s.v ORDER BY address",
    "SELECT id, email FROM c.s.t UNION SELECT 1, 'a' UNION ALL SELECT 2, 'b'",
    "SELECT id, email FROM c.s.t EXCEPT SELECT 1, 'a'",
    "SELECT rank() OVER (ORDER BY email) AS id FROM c.s.t",
    "SELECT a.id FROM c.s.t a JOIN c.s.t b USING (email)",
    "SELECT id, explode(split(email, '@')) AS part FROM c.s.t",
    "SELECT (SELECT count(*) FROM c.s.t WHERE email > 'm') AS id",
    "SELECT count(*) AS id FROM c.s.t PIVOT (max(id) FOR id IN (1, 2))",
    "SELECT id, inline_outer(array(struct(email))) AS part FROM c.s.t",
    "SELECT count(t.*) AS id FROM c.s.t",
    "SELECT id, (explode(split(email, '@'))) AS part FROM c.s.t",
    "SELECT id FROM c.s.t TABLESAMPLE (BUCKET 1 OUT OF 4 ON email)",
    "SELECT id FROM c.s.unlisted NATURAL JOIN c.s.t",
    "SELECT a.id FROM c.s.unlisted a NATURAL JOIN c.s.unlisted b",
    "SELECT id FROM (SELECT * FROM c.s.unlisted EXCEPT ALL SELECT 1, 'a')",
    "SELECT id FROM c.s.unlisted WHERE to_json(struct(*)) LIKE '%a%'",
    "SELECT 1 AS id WHERE 'a' IN (SELECT * FROM c.s.unlisted)",
]


@pytest.fixture(scope="class", params=["unplanned", "planned", "pydatalog"])
def engine(request):
    if request.param == "planned":
        request.getfixturevalue("plans_at_once")
    evaluator = "pydatalog" if request.param == "pydatalog" else "compiled"
    return policycore.loads(SQL, evaluator=evaluator)


class TestColumns:
    @pytest.mark.parametrize(
        ("table", "columns", "masked"),
        [
            ("t", ["id"], []),
            ("t", [], []),
            ("t", ["ID", "EMAIL"], ["Email"]),
            ("T", ["`home town`"], ["home town"]),
            ("t", ["home town", "card"], ["card", "home town"]),
            ("unlisted", ["anything"], []),
            ("unlisted", ["card.pin"], ["card", "email"]),
            ("v", ["id"], []),
            ("v", ["Address"], ["address"]),
            ("outer", ["id"], []),
            ("outer", ["address"], ["address"]),
        ],
    )
    def test_masks_of_other_columns_are_left_out(self, engine, table, columns, masked):
        for _ in range(2):
            decision = engine.check("ana", "SELECT", f"c.s.{table}", columns=iter(columns))
            assert decision.allowed and sorted(decision.masks) == masked
            assert bool(decision) == (not masked)
        assert not engine.check("ana", "SELECT", f"c.s.{table}")

    @pytest.mark.parametrize("query", SHAPED_BY_EMAIL)
    def test_a_mask_that_has_a_say_in_the_rows_of_a_view_stays(self, engine, query):
        engine = engine.fork()
        engine.execute(f"CREATE VIEW c.s.x AS {query}; CREATE VIEW c.s.y AS SELECT id FROM c.s.x")
        for view in ("c.s.x", "c.s.y"):
            engine.execute(f"ALTER VIEW {view} OWNER TO maker")
            decision = engine.check("ana", "SELECT", view, columns=["id"])
            assert "email" in [mask.column.lower() for mask in decision.masks.values()]

    def test_every_mask_below_a_metric_view_stays(self, engine):
        engine = engine.fork()
        engine.execute("""
            CREATE VIEW c.s.m WITH METRICS LANGUAGE YAML AS $$
            version: 1.1
            source: c.s.t
            dimensions: [{name: address, expr: email}]
            measures:
              - name: top
                expr: sum(id)
                window: [{order: address, range: current, semiadditive: last}]
            $$; ALTER VIEW c.s.m OWNER TO maker""")
        decision = engine.check("ana", "SELECT", "c.s.m", columns=["top"])
        assert decision.allowed and "address" in decision.masks

    def test_a_row_filter_stays(self, engine):
        decision = engine.check("ana", "SELECT", "c.s.few", columns=["name"])
        assert not decision and decision.row_filter.function == "c.s.small"

    @pytest.mark.parametrize("column", ["emial", "card.pin", "t.email", " email", ""])
    def test_a_column_that_the_table_lacks_denies(self, engine, column):
        assert not engine.check("ana", "SELECT", "c.s.t", columns=["id", column]).allowed

    def test_only_someone_who_may_read_the_table_learns_that_it_lacks_a_column(self, engine):
        with pytest.raises(PermissionDenied, match="has no column 'emial'") as caught:
            engine.require("ana", "SELECT", "c.s.t", columns=["emial"])
        assert "emial" in str(caught.value.explanation)
        with pytest.raises(PermissionDenied) as caught:
            engine.require("bo", "SELECT", "c.s.t", columns=["emial"])
        assert "emial" not in str(caught.value)

    def test_require_passes_for_columns_that_have_no_mask(self, engine):
        assert engine.require("ana", "SELECT", "c.s.t", columns=["id"])
        with pytest.raises(PermissionDenied, match="column mask"):
            engine.require("ana", "SELECT", "c.s.t", columns=["email"])

    @pytest.mark.parametrize(
        ("columns", "says"),
        [("id", "list of names"), (["*"], "leave it out"), ([1], "string"), ([["id"]], "string")],
    )
    def test_what_is_no_list_of_names_is_an_error(self, engine, columns, says):
        with pytest.raises(RequestError, match=says):
            engine.check("ana", "SELECT", "c.s.t", columns=columns)

    def test_a_new_mask_reaches_a_cached_decision(self, engine):
        engine = engine.fork()
        for table in ("c.s.t", "c.s.v"):
            assert engine.check("ana", "SELECT", table, columns=["id"])
        engine.execute("ALTER TABLE c.s.t ALTER COLUMN id SET MASK c.s.small")
        for table in ("c.s.t", "c.s.v"):
            assert list(engine.check("ana", "SELECT", table, columns=["id"]).masks) == ["id"]
