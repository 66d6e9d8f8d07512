from dataclasses import dataclass, field

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policycore.sql.exposure import column_exposure, column_sources, rows_filtered
from policycore.sql.identity import resolve_identity
from policycore.sql.inlining import Inliner
from policycore.sql.model import Attached, Body, TypedName, UnreadableBody
from policycore.sql.qualifying import qualified
from policycore.sql.simplifying import truths

HR = "is_account_group_member('hr')"  # the reader is in hr
OPS = "is_account_group_member('ops')"  # and not in ops


def columns(names):
    return tuple(TypedName(name, "STRING") for name in names.split())


def function(text, parameters="v", defaults=(), returns=""):
    return Body("function", text, "c", "s", columns(parameters), defaults, returns)


@dataclass
class Estate:
    """Everything is in c.s. `people` and `loose` mask ssn; the columns of `loose` are unknown."""

    name: str | None = "ana@acme.com"
    groups: tuple = ("account users", "hr", "wing_east", "o'brien")
    perhaps: tuple | None = ()  # the groups that the reader may be in; None for any
    views: dict = field(default_factory=dict)

    def __post_init__(self):
        self.functions = {
            "redact": function("'***'"),
            "same": function("v"),
            "guard": function("IF(is_account_group_member(g), v, '-')", "v g", (None, "'ops'")),
            "live": function("true", ""),
            "mine": function("v = current_user()"),
            "forever": function("forever(v)"),
            "broken": function("v +"),
            "py": Body("python", "return v", "c", "s", columns("v")),
            "on_rota": function("EXISTS (SELECT 1 FROM rota WHERE w = v AND who = user())"),
            "lookup": function("SELECT max(v) FROM people"),
            "all_rows": function("SELECT * FROM people WHERE id = v"),
            "own_rows": function("SELECT * FROM rota WHERE who = user()", ""),
        }
        self.declared = {
            "people": columns("id Name ssn region"),
            "rota": columns("id who w"),
            "secret": columns("id"),
        }
        self.masked = {table: {"ssn": Attached("c.s.redact", ())} for table in ("people", "loose")}
        self.filters = {"secret": Attached("c.s.mine", ("`id`",))}

    def in_account_group(self, group):
        is_open = self.perhaps is None or group in self.perhaps
        return group in self.groups or (None if is_open else False)

    def in_workspace_group(self, group):
        return {"local": True, "other": False}.get(group)

    def account_groups(self):
        return None if self.perhaps is None else self.groups + self.perhaps

    def function(self, name):
        return self.functions.get(name.removeprefix("c.s."))

    def view(self, name):
        text = self.views.get(name.removeprefix("c.s."))
        return text and Body("metrics" if text.startswith("source:") else "query", text, "c", "s")

    def columns(self, name):
        return self.declared.get(name.removeprefix("c.s."))

    def masks(self, table):
        return self.masked.get(table.removeprefix("c.s."), {})

    def row_filter(self, table):
        return self.filters.get(table.removeprefix("c.s."))


def under_mask(text, argument="`region`", returns="", **options):
    estate = Estate(**options)
    estate.functions["m"] = function(text, "v wing", returns=returns)
    estate.masked["people"] = {"ssn": Attached("c.s.m", (argument,))}
    return column_exposure(estate, "c.s.people", "SSN")


def cases(**by_answer):
    return [(text, answer) for answer, texts in by_answer.items() for text in texts]


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        clear=[
            "(m.V)",
            "CAST(v AS STRING)",
            f"IF({HR}, v, '---')",
            f"CASE WHEN {OPS} THEN 'a' WHEN {HR} THEN v ELSE 'b' END",
            f"CASE WHEN v IS NULL THEN NULL WHEN {HR} THEN v ELSE 'b' END",
            f"SELECT IF({HR} OR wing LIKE 'e%', v, '-')",
            "CASE current_user() WHEN 'bo' THEN '-' WHEN 'ana@acme.com' THEN v END",
            "IF(upper(session_user()) LIKE '%@ACME.COM' AND is_member('local'), v, '-')",
            "IF(user() IN ('bo', 'ana@acme.com'), v, '-')",
            "IF(is_account_group_member('h' || 'r'), v, '-')",
            "IF(split_part(user(), '@', -1) = 'acme.com', v, '-')",
            "IF(NULL, '-', v)",
            "coalesce(NULL, v)",
            "s.same(guard(g => 'hr', v => v))",
        ],
        masked=[
            "'***'",
            "NULL",
            "sha2(v, 256)",
            "concat('***', right(v, 4))",
            "concat('***@', split(v, '@')[1])",
            "repeat('*', length(v))",
            r"regexp_extract(v, '@(.*)')",
            "overlay(v PLACING '***' FROM 1)",
            "overlay(v PLACING '*' FROM 1 FOR 5)",
            "concat(left(v, 2), '***', substr(v, -4))",
            "concat(left(v, 1), '***@', split_part(v, '@', 2))",
            "guard(v)",
            "CAST('***' || right(v, 4) AS VARCHAR(20))",
            "IF(v IS NULL OR v = '', v, 'ID-' || left(sha2(v, 256), 12))",
            "IF(instr(v, '@') = 0, '*', left(v, 1) || '***' || substr(v, instr(v, '@')))",
            "IF(length(v) <= 4, '****', repeat('*', length(v) - 4) || right(v, 4))",
            "crc32(v) || right(v, 4)",
            "CASE WHEN v = 'n/a' THEN NULL ELSE '***' END",
            f"CASE WHEN {OPS} THEN v END",
            f"IF({OPS} AND wing = 'e', v, md5(v))",
            f"IF(NOT ({OPS} OR NULL), v, '-')",
            "IF(wing = NULL, v, '-')",
            "IF(v > 5, 'high', 'low')",
            "IF(is_member('other'), v, '-')",
            "IF(is_account_group_member(concat('team_', wing)), v, '-')",
            "IF(user() NOT IN ('bo', NULL), v, '-')",
            "coalesce('-', v)",
        ],
        depends=[
            "concat(left(v, 1), '***', substr(v, instr(v, '@')))",
            "regexp_replace(v, '[0-9]', '*')",
            "mask(v)",
            "mask(v, 'Q', 'q', 'o', NULL)",
            "mask(v, digitChar => '#')",
            r"regexp_replace(v, r'\d(?=.*\d{4})', '*')",
            r"regexp_replace(v, '^(.)[^@]*(@.*)$', '$1***$2')",
            r"regexp_extract(v, r'(\d{4})$', 1)",
            "substring_index(v, '@', -1)",
            "floor(v / 1000) * 1000",
            "date_trunc('YEAR', v)",
            "trim(v)",
            "'***' || overlay(v PLACING 'a' FROM 3 FOR 1)",
            "IF(length(v) < 4, '****', repeat('*', length(v) - 4) || right(v, 4))",
            "IF(v LIKE '%@%' OR wing = 'e', substring_index(v, '@', -1), '*')",
            "'ID_' || right(v, 4)",
            "split_part(v, '@', 1) || '***'",
            "substr('x' || v, 2)",
            "left(v, 1) || '*' || substr(v, 2)",
            "md5(left(v, 5)) || md5(substr(v, 6, 5))",
            "'*' || array_join(transform(sequence(1, 20), i -> substr(v, i, 1)), '')",
            "length(repeat('*', v))",
            "aes_encrypt(v, 'abcdefghijklmnop')",
            "CASE v WHEN 'F' THEN 'female' ELSE 'other' END",
            "IF(v, 'yes', 'no')",
            "extract(DAY FROM v) || '*' || month(v) || year(v)",
            "left(v, 3) || substr(v, 4)",
            "concat(left(v, 5), right(v, 6))",
            "concat(split_part(v, '@', 1), '@', split_part(v, '@', 2))",
            "concat(left(v, 8), substr(v, instr(v, '@')))",
            "lower(v)",
            "concat(v, '')",
            "coalesce(v, '-')",
            "nvl(v, '-')",
            "nullif(v, '')",
            "base64(v)",
            "substr(v, 1)",
            "left(v, 100)",
            "left(v, length(v))",
            "round(v, 2)",
            "regexp_replace(v, '(.*)', '$1')",
            "regexp_replace('x', 'x', v)",
            "regexp_extract(v, '^(.*)$')",
            r"regexp_replace(v, r'(\d{3})(\d{2})(\d{4})', '$1-$2-$3')",
            r"regexp_replace(v, '.+', '[$0]')",
            r"regexp_replace(v, '-', ' ')",
            r"regexp_replace(v, '[^0-9]', '-')",
            r"regexp_replace(v, '^(?=.)', 'x')",
            r"regexp_replace(v, wing, '*')",
            r"regexp_extract(v, '([0-9-]+)')",
            r"regexp_extract(v, r'(?s)\s*(.*)')",
            r"regexp_extract(v, '(.*)|x')",
            r"regexp_extract(v, '(.*)@.*', 0)",
            "substring_index(v, '@', 9)",
            "overlay(v PLACING '*' FROM 1 FOR 0)",
            "mask(v, NULL, NULL, NULL)",
            "mask(v, digitChar => NULL)",
            "concat(sha2(v, 256), v)",
            f"IF({OPS} OR wing = 'e', v, '-')",
            "IF(wing = wing, v, '-')",
            "IF(is_member('unheard of'), v, '-')",
            "IF(is_account_group_member(concat('wing_', wing)), v, '-')",
            "IF(NOT is_account_group_member(concat('team_', wing)), '-', v)",
            "IF(on_rota(wing), v, '-')",
            "IF(1 = '01', v, '-')",
            "(SELECT max(who) FROM rota WHERE w = wing)",
            "py(v)",
            "missing(v)",
            "s.sha2(v, 256)",
            "forever(v)",
            "broken(v)",
            "same(v, v)",
            "stray",
            "CASE wing WHEN v IS NULL THEN v ELSE '-' END",
        ],
    ),
)
def test_masks(text, expected):
    assert under_mask(text) == under_mask(text, returns="STRING") == expected


def test_further_arguments_of_a_mask():
    assert under_mask("guard(v, wing)", "'hr'") == "clear"
    assert under_mask("guard(v, wing)", "'ops'") == "masked"
    assert under_mask("wing", "`SSN`") == "clear"


def test_an_unnamed_member_has_no_current_user():
    assert under_mask("IF(current_user() = 'bo', v, '-')", name=None) == "depends"


@pytest.mark.parametrize("perhaps", [("ops", "team_a"), None])
@pytest.mark.parametrize("test", [OPS, "is_account_group_member('team_' || wing)"])
def test_a_membership_that_is_not_known_stays_open(test, perhaps):
    assert under_mask(f"IF({test}, v, '-')", perhaps=perhaps) == "depends"
    assert under_mask(f"IF({test} OR {HR}, v, '-')", perhaps=perhaps) == "clear"
    assert under_mask(f"IF({test}, v, '-')", perhaps=("other",)) == "masked"
    estate = Estate(perhaps=perhaps)
    estate.functions["f"] = function(f"NOT coalesce({test}, false)", "wing")
    estate.filters["people"] = Attached("c.s.f", ("`region`",))
    assert rows_filtered(estate, "c.s.people")


def test_functions_that_double_are_given_up_on():
    estate = Estate()
    estate.functions |= {f"f{n}": function(f"f{n + 1}(v) || f{n + 1}(v)") for n in range(40)}
    estate.masked["people"] = {"ssn": Attached("c.s.f0", ())}
    assert column_exposure(estate, "c.s.people", "ssn") == "depends"


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        open=[
            f"{HR} OR wing LIKE 'e%'",
            f"NOT s.live() OR {HR}",
            f"{HR} OR on_rota(wing) OR py(wing)",
            f"IF(wing = 'e', {HR}, true)",
            f"coalesce({HR}, false) = true",
            "NOT coalesce(is_account_group_member('team_' || wing), false)",
        ],
        filtered=[
            f"{OPS} OR wing LIKE 'e%'",
            f"NOT s.live() OR {OPS}",
            f"{HR} AND NULL",
            "is_account_group_member(concat('wing_', wing))",
            "NOT is_account_group_member(concat('team_', wing))",
            "wing IN (SELECT w FROM s.rota WHERE who = current_user())",
            "wing = 'e' OR NOT wing = 'e'",
            "py(wing)",
            "broken(wing)",
        ],
    ),
)
def test_row_filters(text, expected):
    estate = Estate()
    estate.filters["people"] = Attached("c.s.f", ("`region`",))
    for returns in ("", "BOOLEAN"):
        estate.functions["f"] = function(text, "wing", returns=returns)
        assert rows_filtered(estate, "c.s.people") is (expected == "filtered")


METRICS = """source: {}
joins:
  - name: r
    source: rota
    on: source.id = r.id
    joins: [{{name: p, source: people, on: r.id = p.id}}]
dimensions: [{{name: x, expr: "{}"}}]
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        clear=[
            "SELECT (NAME) AS x FROM people",
            "SELECT c.s.people.name x FROM people",
            "SELECT same(name) x FROM people",
            f"SELECT CASE WHEN {HR} THEN name ELSE '-' END x FROM people",
            "SELECT name AS ssn, ssn AS y, id AS z, z AS x FROM people",
            "WITH people AS (SELECT name ssn FROM people) SELECT ssn x FROM people",
            "SELECT x FROM (SELECT * EXCEPT (id, region) FROM people) t(x, y)",
            "SELECT name x FROM people UNION SELECT who FROM rota",
            "SELECT name x FROM people EXCEPT SELECT ssn FROM people",
            "SELECT id x FROM people JOIN rota USING (id)",
            "SELECT who x FROM people, loose, rota",
            "SELECT * FROM loose",
            "SELECT l.x FROM people p, LATERAL (SELECT p.name x) l",
            "SELECT p.name x FROM (people p JOIN rota r ON p.id = r.id)",
            METRICS.format("people", "r.p.name"),
            METRICS.format("elsewhere", "ssn"),
        ],
        masked=[
            "SELECT 'a' x",
            "SELECT * FROM VALUES (1), (2) t(x)",
            "SELECT ssn x FROM STREAM(LIVE.people)",
            "SELECT upper(ssn) || '!' x FROM people",
            "SELECT max(ssn) x FROM loose GROUP BY id",
            "SELECT guard(name) x FROM people",
            "SELECT '-' AS name, ssn AS x FROM people",
            "SELECT p.ssn x FROM (SELECT * FROM loose) p, rota",
            "WITH a(x) AS (SELECT ssn FROM people), b AS (TABLE a) SELECT b.* FROM b",
            "(SELECT ssn x FROM people) UNION ALL (SELECT NULL)",
            "SELECT (SELECT max(ssn) FROM people p WHERE p.id = r.id) x FROM rota r",
            "SELECT x FROM people LATERAL VIEW explode(split(ssn, '-')) e AS x",
            "SELECT ssn x FROM people LEFT JOIN (SELECT who ssn FROM rota) USING (ssn)",
            "SELECT * FROM (SELECT ssn x FROM people) SEMI JOIN rota ON true",
            METRICS.format("people", "upper(ssn)"),
        ],
        depends=[
            "SELECT trim(name) x FROM people",
            "SELECT sha2(name, 256) x FROM people",
            "SELECT name.first x FROM people",
            "SELECT ssn || name x FROM people",
            "SELECT IF(name = 'a', 1, 0) x FROM people",
            "SELECT count(*) x FROM people",
            "SELECT to_json(struct(*)) x FROM people",
            "SELECT max(ssn) OVER w x FROM people WINDOW w AS (ORDER BY name)",
            "SELECT py(ssn) x FROM people",
            "SELECT lookup(name) x FROM rota, (SELECT who name FROM rota)",
            "SELECT (SELECT 1 FROM people WHERE name = 'a') x",
            "SELECT ssn x FROM people UNION SELECT name FROM people",
            "SELECT ssn x FROM people UNION SELECT * FROM loose",
            "SELECT ssn x FROM people FULL JOIN (SELECT who ssn FROM rota) USING (ssn)",
            "SELECT ssn x FROM loose, elsewhere",
            "SELECT x FROM loose t(x)",
            "SELECT ssn x FROM people UNPIVOT (ssn FOR k IN (name))",
            "SELECT ssn x FROM all_rows(1)",
            "SELECT x FROM delta.`s3://a/b`",
            "WITH RECURSIVE r(x, y, z) AS (SELECT ssn, ssn, name FROM people"
            " UNION ALL SELECT y, z, z FROM r) SELECT x FROM r",
            "SELECT x FROM v",
            "SELECT FROM",
        ],
    ),
)
def test_columns_of_views(text, expected):
    assert column_exposure(Estate(views={"v": text}), "c.s.v", "X") == expected


def test_a_declared_list_renames_by_position():
    estate = Estate(views={"v": "SELECT name, ssn FROM people"})
    estate.declared["v"] = columns("ssn name")
    assert [column_exposure(estate, "c.s.v", c) for c in ("ssn", "name")] == ["clear", "masked"]


@pytest.mark.parametrize("table", ["rota", "narrow", "trimmed"])
def test_a_column_known_not_to_exist(table):
    views = {"narrow": "SELECT id FROM loose", "trimmed": "SELECT * EXCEPT (SSN) FROM loose"}
    with pytest.raises(KeyError):
        column_exposure(Estate(views=views), f"c.s.{table}", "ssn")


@pytest.mark.parametrize(
    ("base", "layer", "depth"),
    [
        ("people", "SELECT * FROM {0} UNION ALL SELECT * FROM {0}", 40),
        ("loose", "SELECT a.*, b.* FROM {0} a, {0} b", 40),
        ("people", "SELECT ssn FROM {0}", 1200),
    ],
)
def test_deep_views(base, layer, depth):
    views = {f"v{n}": layer.format(f"v{n - 1}" if n else base) for n in range(depth + 1)}
    assert column_exposure(Estate(views=views), f"c.s.v{depth}", "ssn") == "masked"


@pytest.mark.parametrize(
    ("text", "expected"),
    cases(
        open=[
            "SELECT * FROM people WHERE region = 'EU' AND false",
            f"SELECT * FROM people WHERE region = 'EU' AND ({HR} OR mine(name))",
            f"SELECT * FROM people WHERE {HR} OR on_rota(region)",
            f"SELECT IF({OPS}, name, '-') FROM people JOIN rota USING (id)",
            "SELECT * FROM people WHERE same(id) IN (SELECT id FROM rota)",
            "SELECT * FROM (SELECT * FROM people WHERE is_member('local')) WHERE id > 1",
            "SELECT mine(name), id FROM people ORDER BY id LIMIT 1",
            f"SELECT name FROM people LEFT JOIN rota ON {HR} WHERE name IS NULL",
            "SELECT * FROM all_rows(1), range(3), read_files('s3://a')",
            "SELECT ssn FROM people WHERE id > 1 LIMIT 5",
            "SELECT id FROM people INTERSECT SELECT id FROM rota",
        ],
        filtered=[
            "SELECT * FROM secret",
            "SELECT * FROM table_changes('secret', 1)",
            "SELECT * FROM people WHERE id IN (SELECT id FROM secret)",
            "SELECT id FROM people UNION SELECT id FROM secret",
            f"SELECT * FROM people WHERE {OPS}",
            "SELECT * FROM people WHERE mine(name)",
            "SELECT * FROM people WHERE on_rota(region)",
            "SELECT * FROM people WHERE py(name)",
            "SELECT * FROM people WHERE broken(name)",
            "SELECT * FROM people JOIN rota ON who = current_user()",
            "SELECT * FROM rota JOIN (SELECT current_user() who) USING (who)",
            "SELECT name FROM people GROUP BY name HAVING is_member(name)",
            f"SELECT * FROM people QUALIFY {OPS} OR rank() OVER (ORDER BY id) = 1",
            f"SELECT * FROM (SELECT *, {OPS} AS ok FROM people) WHERE ok",
            f"SELECT id FROM people EXCEPT SELECT id FROM rota WHERE {HR}",
            f"SELECT id FROM people ANTI JOIN rota ON {HR}",
            f"WITH b AS (SELECT 1 WHERE {HR}) SELECT 1 FROM people WHERE NOT EXISTS (FROM b)",
            "SELECT * FROM own_rows()",
            "SELECT * FROM people WHERE ssn LIKE '1%'",
            "SELECT 1 FROM people JOIN rota ON ssn = who",
            f"SELECT * FROM people LIMIT IF({OPS}, 100, 1)",
            f"SELECT id FROM people INTERSECT SELECT IF({OPS}, id, NULL) FROM rota",
            f"SELECT id FROM people EXCEPT SELECT IF({OPS}, NULL, id) FROM rota",
            "SELECT * FROM people ORDER BY name = current_user() DESC LIMIT 1",
            "SELECT name = current_user() AS me, id FROM people ORDER BY 1 LIMIT 1",
            "SELECT mine(name) AS me FROM people UNION SELECT true ORDER BY me LIMIT 1",
            "(SELECT * FROM people) ORDER BY mine(name) LIMIT 1",
            f"SELECT name FROM people LEFT JOIN rota ON {HR} WHERE who IS NULL",
            f"SELECT 1 FROM (FROM rota WHERE {HR}) r RIGHT JOIN people USING (id) WHERE w IS NULL",
            "SELECT * FROM all_rows(current_user())",
            "SELECT FROM",
            METRICS.format("people", "id") + f"filter: {OPS}",
        ],
    ),
)
def test_rows_of_views(text, expected):
    estate = Estate(views={"v": text, "above": "SELECT 1 FROM v"})
    assert rows_filtered(estate, "c.s.above") is (expected == "filtered")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * EXCEPT (id, region) FROM people", {"Name": "people.name", "ssn": "people.ssn"}),
        (f"SELECT IF({OPS}, ssn, '-') X, 1 y FROM people", {"X": "people.ssn", "y": ""}),
        ("SELECT a || who AS x FROM below, rota", {"x": "loose.k rota.who"}),
        ("SELECT py(k) x FROM loose UNION SELECT w FROM rota", {"x": "loose.k rota.w"}),
        ("SELECT count(*) n, sum(id) s FROM rota WHERE w = 1", {"n": "", "s": "rota.id"}),
        # The function's subquery reads a table that has a column named like the argument.
        ("SELECT lookup(id) x FROM rota", {"x": "rota.id"}),
    ],
)
def test_column_sources(text, expected):
    found = column_sources(Estate(views={"v": text, "below": "SELECT K a FROM loose"}), "c.s.v")
    assert {
        name: " ".join(sorted(f"{table[4:]}.{column}" for table, column in sources))
        for name, sources in found.items()
    } == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT * FROM loose", "which columns"),
        ("SELECT k FROM loose, elsewhere", "where 'k'"),
        ("SELECT s.missing(id) k FROM people", "where 'k'"),
        ("SELECT FROM", "cannot read"),
    ],
)
def test_sources_that_cannot_be_told(text, message):
    with pytest.raises(UnreadableBody, match=message):
        column_sources(Estate(views={"v": text}), "c.s.v")


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as connection:
        connection.execute("CREATE MACRO is_account_group_member(g) AS g = 'hr'")
        connection.execute("CREATE MACRO negated(v) AS NOT v")
        connection.execute("CREATE TABLE b AS FROM (VALUES (true), (false), (NULL)) t(x)")
        yield connection


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v * 2", 8),
        ("(SELECT max(n) + v FROM (SELECT 100 AS n))", 104),  # the argument's n is not captured
        ("(SELECT v + f.v FROM (SELECT 100 AS v))", 104),  # a column wins over a parameter
        ("v IN (SELECT 4 AS n)", True),
        ("transform(array(100), n -> n + v)", [104]),  # nor by a lambda's variable
        ("transform(array(1), n -> transform(array(10), N -> n + v))", [[14]]),
        ("EXISTS (SELECT 1 FROM (SELECT 4 AS n) WHERE n = v)", True),
    ],
)
def test_inlining_keeps_the_meaning_of_names(database, text, expected):
    body = Body("function", text, "c", "s", (TypedName("v", "INT"),))
    query = qualified(Body("query", "SELECT f(n + 1) FROM (SELECT 3 AS n)", "c", "s"))
    inlined = Inliner({"c.s.f": body}.get).inline(query)
    assert database.execute(inlined.sql("duckdb")).fetchall() == [(expected,)]


FORMS = [
    "({0} AND {1})",
    "({0} OR {1})",
    "(NOT {0})",
    "negated({0})",
    "({0} = {1})",
    "({0} IS NULL)",
    "({0} IS NOT TRUE)",
    "({0} IS DISTINCT FROM {1})",
    "({0} IN ({1}, {2}))",
    "coalesce({0}, {1}, {2})",
    "IF({0}, {1} OR {2}, {2})",
    "CASE WHEN {0} THEN {1} WHEN {1} THEN {2} END",
    "CASE {0} WHEN {1} THEN {2} ELSE {0} END",
]
CONDITIONS = st.recursive(
    st.sampled_from(["p", "q", "true", "false", "CAST(NULL AS BOOLEAN)", HR, OPS]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(text=CONDITIONS)
def test_simplifying_keeps_the_meaning(database, text):
    negated = Body("function", "NOT v", "c", "s", (TypedName("v", ""),))
    inlined = Inliner({"c.s.negated": negated}.get).inline(qualified(function(text)))
    simplified = resolve_identity(inlined, Estate())
    query = f"SELECT {text}, {simplified.sql('duckdb')} FROM b one(p), b two(q)"
    for original, folded in database.execute(query).fetchall():
        assert original == folded
        assert original in truths(simplified)
