import logging
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policycore.sql.model import Body, References, TypedName, UnreadableBody
from policycore.sql.references import references
from policycore.sql.temporaries import self_contained


def read(text, language="query"):
    return references(Body(language, text, "c", "s"))


def short(names):
    return " ".join(name.removeprefix("c.s.") for name in names)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("SELECT 1", ""),
        ("(SELECT * FROM T, x.U, `A`.`b-b`.V);", "a.b-b.v t c.x.u"),
        ("WITH T AS (SELECT * FROM u) SELECT * FROM t", "u"),
        ("WITH t AS (SELECT * FROM t) SELECT * FROM t", "t"),
        ("WITH t AS (SELECT 1) SELECT * FROM s.t", "t"),
        ("WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM b", "b"),
        ("WITH RECURSIVE t AS (SELECT 1 FROM u UNION ALL SELECT 1 FROM t) SELECT * FROM t", "u"),
        ("SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) x, t", "t"),
        ("(WITH t AS (SELECT 1) SELECT * FROM t) UNION SELECT * FROM t", "t"),
        ("WITH t AS (SELECT 1) SELECT * FROM u UNION SELECT (SELECT 1 FROM t)", "u"),
        ("SELECT * FROM u AS t, t", "t u"),
        ("SELECT (SELECT 1 FROM a) FROM b WHERE EXISTS (FROM d) ORDER BY (TABLE e)", "a b d e"),
        ("SELECT * FROM t, LATERAL (SELECT * FROM u) LATERAL VIEW explode(x) e AS y", "t u"),
        ("SELECT * FROM (t JOIN u USING (k)) PIVOT (sum(a) FOR b IN (1))", "t u"),
        ("SELECT * FROM STREAM(t) x, STREAM u, STREAM(LIVE.v)", "t u v"),
        ("SELECT * FROM STREAM t WATERMARK at DELAY OF INTERVAL 1 MINUTE x", "t"),
        ("SELECT * FROM f(TABLE(t), TABLE s.u, x => TABLE(SELECT * FROM v))", "t u v"),
        ("TABLE t UNION ALL TABLE u", "t u"),
        ("SELECT a, table FROM t", "t"),
        ("SELECT * FROM t VERSION AS OF 1, u TIMESTAMP AS OF '2020', v@v1 x", "t u v"),
        ("SELECT * FROM table_changes('s.T', 1)", "t"),
        ("SELECT 'FROM x' FROM t -- FROM y", "t"),
        ("VALUES (1), ((SELECT 1 FROM t))", "t"),
    ],
)
def test_reads(text, reads):
    assert short(read(text).reads) == reads


@pytest.mark.parametrize(
    ("text", "calls", "maybe_calls"),
    [
        ("upper(x) || s.Upper(x) || a.b.f(x)", "a.b.f upper", ""),
        ("replace(G(x), 'a', `h`(x))", "", "g h"),
        ("a.b.f(x).field", "a.b.f", ""),
        ("a.b.f(x) OVER (ORDER BY y)", "a.b.f", ""),
        ("SELECT * FROM a.b.date(1), s.f(2), LATERAL s.g(3), h()", "a.b.date f g", "h"),
        ("is_member('x') OR user() = 'y'", "", ""),
    ],
)
def test_calls(text, calls, maybe_calls):
    found = read(text, "function")
    assert (short(found.calls), short(found.maybe_calls), found.reads) == (calls, maybe_calls, ())


def test_a_one_part_call_needs_no_defaults():
    assert references(Body("function", "f(1)", None, None)).maybe_calls == ()


def test_defaults_of_parameters_count():
    body = Body("function", "p", "c", "s", (TypedName("p", "STRING"),), ("s.f(current_user())",))
    assert references(body) == References((), (), ("c.s.f",), (), (), True, None)


def test_python_has_no_dependencies():
    assert read("import os", "python") == References((), (), (), (), (), False, None)


@pytest.mark.parametrize(
    ("source", "path"),
    [
        ("delta.`s3://Acme/a.b`", "s3://Acme/a.b"),
        ("read_files('/Volumes/a/b/c', format => 'csv')", "/Volumes/a/b/c"),
        ("STREAM read_files(format => 'csv', path => 's3://a')", "s3://a"),
        ('cloud_files("s3://a", "json")', "s3://a"),
    ],
)
def test_paths(source, path):
    assert read(f"SELECT * FROM {source}") == References((), (), (), (), (path,), False, None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IS_ACCOUNT_GROUP_MEMBER('a')", True),
        ("is_member(g)", True),
        ("x = current_user", True),
        ("session_user()", True),
        ("user()", True),
        ("SELECT user, 'current_user()' FROM t", False),
        ("s.is_member('a')", False),
    ],
)
def test_tests_caller(text, expected):
    assert read(text, "function").tests_caller is expected


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("SELECT Id, t.b, 1 AS `A b`, count(*) FROM t", ("Id", "b", "A b", "COUNT(*)")),
        ("((SELECT a FROM t) UNION SELECT b FROM t)", ("a",)),
        ("SELECT explode(m) AS (k, v) FROM t", ("k", "v")),
        ("SELECT a, t.* FROM t", None),
        ("SELECT * EXCEPT (a) FROM t", None),
    ],
)
def test_columns(text, columns):
    assert read(text).columns == columns


def test_a_temporary_view_stands_for_what_it_reads():
    views = {
        "tmp": Body("query", "SELECT s.f(user()) FROM base, csv.`/Volumes/a`", "c", "s"),
        "far": Body("query", "SELECT * FROM LIVE.tmp, x.near -- note", "d", "e"),
        "loop": Body("query", "TABLE loop", "c", "s"),
    }

    def whole(sql):
        return references(self_contained(Body("query", sql, "c", "s"), views.get))

    assert whole("SELECT a FROM Tmp") == References(
        ("c.s.base",), (), ("c.s.f",), (), ("/Volumes/a",), True, None
    )
    assert whole("SELECT a FROM s.tmp").reads == ("c.s.tmp",)
    assert whole("WITH tmp AS (SELECT 1) TABLE tmp").reads == ()
    assert whole("SELECT * FROM STREAM(LIVE.far)").reads == ("c.s.base", "d.x.near")
    assert whole("TABLE global_temp.loop").reads == ("c.s.loop",)


@pytest.mark.parametrize(
    ("statements", "reads", "writes", "calls"),
    [
        ("", "", "", ""),
        ("DECLARE a, b INT DEFAULT (SELECT 1 FROM t); DECLARE m MAP<INT, INT>;", "t", "", ""),
        ("DECLARE oops CONDITION FOR SQLSTATE '45000'; SIGNAL oops;", "", "", ""),
        ("SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = s.f();", "", "", "f"),
        ("DECLARE k CURSOR FOR SELECT a, b FROM t; OPEN k; FETCH k INTO x;", "t", "", ""),
        ("SET a = 1, b = s.f(1, 2); SET VAR (a, b) = (SELECT 1, 2 FROM t);", "t", "", "f"),
        (
            "IF CASE WHEN s.f() THEN true END THEN DELETE FROM t;"
            " ELSEIF (SELECT x FROM u) THEN CALL p(); ELSE TRUNCATE TABLE v; END IF;",
            "u",
            "t v",
            "f p",
        ),
        ("CASE s.f() WHEN 1 THEN TABLE t; WHEN 2 THEN TABLE u; END CASE;", "t u", "", "f"),
        ("CASE WHEN s.f() THEN SELECT 1; ELSE SELECT 1 FROM t; END CASE;", "t", "", "f"),
        ("l: FOR r AS SELECT a FROM t DO UPDATE u SET a = r.a; END FOR l;", "t", "u", ""),
        ("WHILE s.f() DO l: LOOP LEAVE l; END LOOP l; END WHILE;", "", "", "f"),
        ("REPEAT CALL s.left(x => s.g(), 2); UNTIL s.f() END REPEAT;", "", "", "f g left"),
        (
            "DECLARE EXIT HANDLER FOR SQLSTATE '1', NOT FOUND, A.B BEGIN"
            " GET DIAGNOSTICS CONDITION 1 m = MESSAGE_TEXT; INSERT INTO log (m) VALUES (m); END;",
            "",
            "log",
            "",
        ),
        ("MERGE INTO t USING u ON t.k = u.k WHEN MATCHED THEN UPDATE SET *;", "u", "t", ""),
        ("WITH t AS (SELECT 1) INSERT INTO t SELECT * FROM t;", "", "t", ""),
        ("INSERT OVERWRITE TABLE t SELECT * FROM t; OPTIMIZE u;", "t", "t u", ""),
        ("CREATE TABLE n (a INT) USING delta AS SELECT * FROM t; DELETE FROM s.n;", "t", "", ""),
        ("CREATE OR REPLACE TABLE t AS SELECT * FROM t;", "t", "", ""),
        ("CREATE TABLE IF NOT EXISTS n DEEP CLONE t; CREATE TABLE m LIKE u;", "t u", "", ""),
        ("CREATE TABLE n WITH q AS (SELECT * FROM t) SELECT * FROM q;", "t", "", ""),
        ("CREATE TEMP VIEW n AS SELECT * FROM t; SELECT * FROM n, s.n;", "n t", "", ""),
        ("CREATE FUNCTION s.f() RETURN (SELECT 1 FROM t); SELECT s.f();", "t", "", ""),
        ("IF a THEN CREATE TABLE n (a INT); END IF; TABLE n;", "n", "", ""),
        ("CREATE TABLE IF NOT EXISTS n (a INT); DELETE FROM n;", "", "n", ""),
        ("IF a THEN CREATE TEMP VIEW n AS TABLE t; END IF; DELETE FROM n;", "t", "n t", ""),
        (
            "DECLARE CONTINUE HANDLER FOR A.B SET a = 1; CREATE TABLE n (a INT); TABLE n;",
            "n",
            "",
            "",
        ),
        ("CREATE TEMP VIEW n AS SELECT 1; DROP VIEW IF EXISTS n; TABLE n;", "n", "", ""),
        ("CREATE TEMP VIEW n AS TABLE t; CREATE VIEW m AS TABLE n; DELETE FROM m;", "t", "t", ""),
        ("CREATE TEMP VIEW n AS TABLE t; INSERT INTO n VALUES (1);", "t", "t", ""),
        ("ALTER VIEW v AS SELECT * FROM t; ALTER TABLE u OWNER TO `a;b`;", "t", "", ""),
        ("GRANT SELECT ON TABLE t TO g; DROP TABLE u; CREATE SCHEMA x;", "", "", ""),
        ("SET TAG ON TABLE t k = v; COMMENT ON TABLE t IS 'x';", "", "", ""),
    ],
)
def test_procedures(statements, reads, writes, calls):
    found = read(f"main: BEGIN {statements} END main", "procedure")
    assert (short(found.reads), short(found.writes), short(found.calls)) == (reads, writes, calls)


@pytest.mark.parametrize("source", ["'s3://a'", "(SELECT a, b FROM 's3://a')"])
def test_copy_into(source):
    found = read(f"BEGIN COPY INTO t FROM {source} FILEFORMAT = CSV; END", "procedure")
    assert (found.reads, found.writes, found.paths) == ((), ("c.s.t",), ("s3://a",))


def test_metric_view():
    text = """
version: 1.1
source: SELECT * FROM orders
filter: is_member('sales')
joins:
  - name: customer
    source: a.b.customers
    on: source.k = customer.k
    joins:
      - {name: nation, source: nations, using: [n]}
dimensions:
  - {name: Home Nation, expr: &nation s.f(customer.nation.name)}
  - {name: again, expr: *nation}
measures:
  - {name: Total, expr: SUM(price)}
"""
    reads = ("a.b.customers", "c.s.nations", "c.s.orders")
    columns = ("Home Nation", "again", "Total")
    assert read(text, "metrics") == References(reads, (), ("c.s.f",), (), (), True, columns)


ALIAS_BOMB = "a0: &a0 {k: v}\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
UNREADABLE = [
    ("query", "", "missing"),
    ("query", "SELECT", "cannot read"),
    ("query", "SELECT a\nFROM t WHERE (", "cannot read 'SELECT a FROM t WHERE \\('"),
    ("query", "SELECT 'a\x1b[4m", "not closed"),
    ("query", "SELECT 1; SELECT * FROM t", "cannot read"),
    ("query", "SELECT * FROM t LATERAL VIEW explode(x). AS y", "cannot read"),
    ("query", "SHOW TABLES", "cannot read"),
    ("query", "CREATE WIDGET w", "cannot read"),
    ("query", "DELETE FROM t", "expected a query"),
    ("query", "SELECT * FROM a.b.c.d", "not a name"),
    ("query", "SELECT * FROM `a.b`.c", "not a name"),
    ("query", "SELECT * FROM ${env}.b.c", "which table"),
    ("query", "SELECT * FROM IDENTIFIER('a.' || x)", "not known until"),
    ("query", "SELECT * FROM read_files(p)", "not known until"),
    ("query", "SELECT " + "(" * 2000 + "1" + ")" * 2000, "nested too deeply"),
    ("function", "a b", "cannot read"),
    ("scala", "1", "cannot be analysed"),
    ("procedure", "", "empty"),
    ("procedure", "SELECT 1", "outside BEGIN"),
    ("procedure", "BEGIN SELECT 1;", "no END"),
    ("procedure", "BEGIN IF a THEN SELECT 1; END; END", "END IF"),
    ("procedure", "BEGIN IF a SELECT 1; END IF; END", "no THEN"),
    ("procedure", "BEGIN EXECUTE IMMEDIATE 'SELECT 1'; END", "EXECUTE IMMEDIATE"),
    ("procedure", "BEGIN CALL IDENTIFIER(p)(); END", "not known until"),
    ("procedure", "BEGIN USE CATALOG x; END", "in full"),
    ("procedure", "BEGIN FROB t; END", "cannot read 'FROB t'"),
    ("metrics", "source: [", "not valid"),
    ("metrics", "source: !!python/name:os.getcwd", "no dimensions"),
    ("metrics", "- a", "mapping"),
    ("metrics", "measures: [{name: n, expr: 1}]", "needs 'source'"),
    ("metrics", "source: t\nmeasures: [{name: n}]", "'n' needs 'expr'"),
    ("metrics", "source: t\njoins: &j [{joins: *j}]", "not valid at its line 2"),
    ("metrics", ALIAS_BOMB, "100,000 values"),
    ("metrics", "- " * 2000, "may nest 100 deep"),
]


@pytest.mark.parametrize(("language", "text", "message"), UNREADABLE, ids=lambda text: text[:30])
def test_unreadable(language, text, message, caplog):
    with pytest.raises(UnreadableBody, match=message) as raised:
        read(text, language)
    assert str(raised.value).isprintable()
    assert not caplog.records


def test_a_short_name_needs_defaults():
    with pytest.raises(UnreadableBody, match="add USE SCHEMA"):
        references(Body("query", "SELECT * FROM t", "c", None))


def test_only_our_use_of_sqlglot_is_muted(caplog):
    read("SELECT get_json_object(a, '$[') FROM t")
    logging.getLogger("sqlglot").warning("theirs")
    assert caplog.messages == ["theirs"]


def test_the_model_imports_no_parser():
    script = "import sys, policycore.sql.model; assert not {'sqlglot', 'yaml'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)


WORDS = (
    "SELECT FROM TABLE WITH AS ( ) , . ; * @ = t f( 'x' 1 IF THEN END CASE WHEN CALL SET DECLARE"
    " CREATE COPY INTO INSERT FOR DO JOIN STREAM LATERAL read_files( table_changes( : =>"
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=10).map(" ".join))
def test_junk_is_read_or_refused(junk):
    bodies = {"query": f"SELECT * FROM {junk}", "function": junk, "procedure": f"BEGIN {junk}; END"}
    for language, text in bodies.items():
        try:
            read(text, language)
        except UnreadableBody as error:
            assert str(error).isprintable()
