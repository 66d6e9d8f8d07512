"""Every allowed function runs, and keeps a hostile string or name as text."""

import re

import pytest
import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from policycore.bodies.syntax import Fragment
from policycore.enforce import allowed
from policycore.enforce.dialects import REPEATING
from policycore.enforce.results import QueryRefused

# s is a string, n a number, d a date and a an array. Each string constant is tried as hostile too.
CALLS = """
abs(n); acos(n); asin(n); atan(n); atan2(n, n); cbrt(n); ceil(n); cos(n); degrees(n); exp(n)
floor(n); greatest(n, n); least(n, n); ln(n); log(2, n); pi(); pow(n, n); radians(n); rand()
round(n, 1); sign(n); sin(n); sqrt(n); tan(n); isnan(n); try_divide(n, n); ascii(s); chr(n)
concat(s, s); concat_ws(s, s, s); contains(s, s); endswith(s, s); startswith(s, s); instr(s, s)
locate(s, s, n); left(s, n); right(s, n); length(s); lower(s); upper(s); lpad(s, n, s); trim(s)
trim(BOTH s FROM s); md5(s); sha1(s); sha2(s, 256); regexp_extract(s, s, 0); s RLIKE s
regexp_replace(s, s, s); split(s, s); repeat(s, n); replace(s, s, s); reverse(s); hex(n); uuid()
split_part(s, s, n); substring(s, n, n); translate(s, s, s); levenshtein(s, s); btrim(s); mask(s)
CASE s WHEN s THEN s END; if(TRUE, s, s); coalesce(s, s); nvl2(s, s, s); nullif(s, s); isnull(s)
isnotnull(s); try_cast(s AS INT); cast(n AS DECIMAL(9, 2)); current_date(); year(now()); year(d)
quarter(d); month(d); day(d); hour(d); minute(d); second(d); dayofweek(d); dayofmonth(d)
dayofyear(d); weekofyear(d); to_date('2020', 'yyyy'); date_add(d, n); date(dateadd(DAY, n, d))
datediff(d, d); timestampdiff(DAY, d, d); add_months(d, n); months_between(d, d); last_day(d)
date(date_trunc('month', d)); trunc(d, 'year'); date_format(d, 'yyyy')
to_timestamp('2020', 'yyyy') > d
extract(YEAR FROM d); make_date(n, n, n); date_part('year', d); date(d + INTERVAL '1' DAY)
date(d + INTERVAL '1 day'); count(DISTINCT s, n); sum(n); avg(n); min(s); max(s); count_if(n > 0)
any_value(s); first(s); last(s); max_by(s, n); min_by(s, n); median(n); stddev(n); stddev_pop(n)
stddev_samp(n); variance(n); var_pop(n); corr(n, n); covar_pop(n, n); covar_samp(n, n)
bool_and(n > 0); bool_or(n > 0); collect_list(s); collect_set(s); approx_count_distinct(s)
percentile_approx(n, 0.5); percentile_cont(0.5) WITHIN GROUP (ORDER BY n); string_agg(s, ',')
row_number() OVER w; rank() OVER w; dense_rank() OVER w; percent_rank() OVER w; cume_dist() OVER w
ntile(2) OVER w; lag(s) OVER w; lead(s) OVER w; first_value(s) OVER w; last_value(s) OVER w
nth_value(s, 1) OVER w; array(s); array_contains(a, s); size(a); array_join(a, ','); a[0]
element_at(a, n); array_distinct(a); sort_array(a); filter(a, x -> x = s); transform(a, x -> s)
explode(a); struct(s, n); named_struct('k', s); named_struct('k', s)['k']; map('k', s)['k']
to_json(a); get_json_object('{}', '$.k'); s LIKE s ESCAPE '!'; s ILIKE ANY (s, s); s || s
datediff(MONTH, date_add(d, 30), add_months(d, 1)); datediff(date_add(d, n), d)
'a_b' LIKE 'a\\\\_b'; 'a_b' NOT ILIKE concat('A\\\\_', 'b'); split(s, 'x')[0]
'a_b' LIKE ANY ('a\\\\_b', 'c'); 'a_b' NOT LIKE ALL ('a\\\\_b', 'c')
current_user(); session_user(); user(); is_account_group_member(s); is_member('north')
"""
NOT_ON_DUCKDB = "initcap(s); substring_index(s, s, n); hash(s); xxhash64(s); crc32(s); pmod(n, n)"
NOT_RUN_HERE = "raise_error(s); measure(s); grouping(s)"

SOURCE = (
    "FROM (SELECT 'a' AS s, 1 AS n, DATE '2020-01-01' AS d, array('a') AS a) AS t"
    " WINDOW w AS (ORDER BY n)"
)
_HOSTILE = [
    r"'\' canary \" canary ` canary \\'",
    r"'\\\' canary'",
    "'1) canary ('",
    "'1 canary'",
    r"'$.\' canary'",
    "`\" canary ' canary `` canary`",
]
_OPERAND = re.compile(r"\b[snda]\b|'[^']*'|\b\d+\b")


def split(calls):
    return [call.strip() for call in re.split(r"[;\n]", calls) if call.strip()]


EVERY_CALL = split(f"{CALLS}; {NOT_ON_DUCKDB}; {NOT_RUN_HERE}")


def test_every_allowed_function_has_a_case():
    nodes = [node for call in EVERY_CALL for node in Fragment.of(call).expression().walk()]
    assert allowed.FUNCTIONS - set(map(type, nodes)) == set()
    assert all(f"{name}(" in " ".join(EVERY_CALL) for name in allowed.NAMED_FUNCTIONS)


@pytest.mark.parametrize("call", split(CALLS))
def test_an_allowed_function_runs_on_duckdb(company, raw, call):
    sql = company.rewrite("ana", f"SELECT {call} {SOURCE}", workspace="any").sql
    assert len(raw.execute(sql).fetchall()) == 1


@pytest.mark.parametrize("call", split(NOT_ON_DUCKDB))
def test_what_duckdb_would_compute_otherwise_is_for_spark_alone(company, call):
    assert company.rewrite("ana", f"SELECT {call} {SOURCE}", "spark").sql
    with pytest.raises(QueryRefused, match="DuckDB has nothing like"):
        company.rewrite("ana", f"SELECT {call} {SOURCE}")


def rewritten(engine, expression, dialect):
    try:
        return engine.rewrite("ana", f"SELECT {expression} AS c", dialect).sql
    except QueryRefused:
        return ""


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_a_hostile_operand_stays_text(company, dialect):
    quoting, written = (TokenType.STRING, TokenType.IDENTIFIER), 0
    for call in EVERY_CALL:
        for operand in _OPERAND.finditer(call):
            for hostile in _HOSTILE:
                sql = rewritten(
                    company, call[: operand.start()] + hostile + call[operand.end() :], dialect
                )
                tokens = sqlglot.tokenize(sql, dialect)
                bare = " ".join(each.text for each in tokens if each.token_type not in quoting)
                assert "canary" not in bare.lower(), sql
                assert not sql or tokens[-1].text == "c", sql
                written += bool(sql)
    assert written > 1000


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_each_function_that_repeats_an_operand_is_counted(company, dialect):
    """Nested, these grow exponentially, so their depth is limited."""
    missed = set()
    for call in EVERY_CALL:
        for operand in _OPERAND.finditer(call):
            marked = call[: operand.start()] + "canary" + call[operand.end() :]
            sql = rewritten(company, marked, dialect)
            if len(re.findall(r"(?<!AS )[`\"]canary", sql)) > 1:
                column = next(
                    each
                    for each in Fragment.of(marked).expression().find_all(exp.Column)
                    if each.name == "canary"
                )
                if not column.find_ancestor(*REPEATING):
                    missed.add((marked, type(column.parent).__name__))
    assert not missed
