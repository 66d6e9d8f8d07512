"""What is translated for DuckDB gives what real Spark gives."""

import re
from functools import cache
from pathlib import Path

import pytest
from agreement import BOTH_FAIL, SAME, documented_examples, is_fault, on_spark, read_cases, verdict
from sampled_calls import sampled_calls

from policycore.enforce.results import QueryRefused
from policycore.sql import builtins

CASES = sorted((Path(__file__).parent / "cases").glob("*.sql"))
# These have no one value: it is random, rests on the clock, or comes in no set order.
VARYING = re.compile(
    r"\b(rand\w*|uniform|uuid|shuffle|now|cur(rent_)?(date|time|timestamp)|localtime\w*"
    r"|aes_encrypt|collect_set|collect_union)\b|unix_timestamp\(\)",
    re.I,
)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_each_case_comes_out_as_on_spark(spark, path):
    run = on_spark(spark)
    verdicts = [(sql, expected, verdict(sql, run)) for sql, expected in read_cases(path)]
    assert verdicts
    assert {sql: said for sql, expected, said in verdicts if not said.startswith(expected)} == {}


def test_each_entry_agrees_with_spark_on_awkward_values(spark, pytestconfig):
    run, each = on_spark(spark), 2 if pytestconfig.getoption("thorough") else 1
    verdicts = {sql: verdict(sql, run) for sql in sampled_calls(seed=1, each=each)}
    assert {sql: said for sql, said in verdicts.items() if is_fault(said)} == {}
    assert list(verdicts.values()).count(SAME) > len(verdicts) / 2


@pytest.fixture(scope="module")
def examples(spark):
    """Spark's own, by function."""
    names = [name for (name,) in spark.sql("SHOW SYSTEM FUNCTIONS").collect()]
    descriptions = (spark.sql(f"DESCRIBE FUNCTION EXTENDED `{name}`").collect() for name in names)
    return {
        name: documented_examples("\n".join(line for (line,) in lines))
        for name, lines in zip(names, descriptions, strict=True)
    }


@pytest.fixture(scope="module")
def tried(examples, pytestconfig):
    step = 1 if pytestconfig.getoption("thorough") else 3
    return {name: examples[name] for name in sorted(examples)[::step]}


@pytest.fixture(scope="module")
def remembering(spark):
    return cache(on_spark(spark))


def test_each_of_sparks_functions_is_allowed_or_withheld(examples):
    keywords = {"and", "or", "not", "in", "between", "case", "when", "cast"}
    named = {name for name in examples if name.isidentifier()} - keywords
    listed = builtins.ALLOWED | builtins.ANSWERED | builtins.WITHHELD
    assert named ^ listed == {"timestampadd", "timestampdiff"}  # these are syntax in Spark


def test_sparks_examples_give_its_values_on_duckdb(examples, tried, remembering):
    verdicts = {
        name: {sql: verdict(sql, remembering) for sql in queries if not VARYING.search(sql)}
        for name, queries in tried.items()
    }
    every = {sql: said for each in verdicts.values() for sql, said in each.items()}
    assert {sql: said for sql, said in every.items() if is_fault(said)} == {}
    whole = [
        name for name, each in verdicts.items() if each and set(each.values()) <= {SAME, BOTH_FAIL}
    ]
    assert len([name for name in whole if name.isidentifier()]) >= 400 * len(tried) / len(examples)


def test_sparks_examples_give_its_values_once_rewritten_for_it(company, tried, remembering):
    differing = {}
    for name, queries in tried.items():
        for sql in queries if name not in builtins.WITHHELD | builtins.ANSWERED else ():
            try:
                rewritten = company.rewrite("ana", sql, "spark").sql
            except QueryRefused as refusal:
                differing[sql] = str(refusal)
                continue
            ours, theirs = remembering(rewritten), remembering(sql)
            is_same = VARYING.search(sql) or repr(ours.rows) == repr(theirs.rows)
            if ours.types != theirs.types or not is_same:
                differing[sql] = ours
    assert differing == {}
