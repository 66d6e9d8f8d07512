"""Each quick way to an answer gives what the rules give when they are asked afresh."""

import random
from contextlib import suppress
from itertools import product

import pytest
from generators import (
    COMPUTE,
    PRINCIPALS,
    QUESTIONS,
    TABLES,
    VIEWS,
    WORKSPACES,
    WORLD,
    engine_after,
    scripts,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import policycore
from policycore.decision import requests, sight
from policycore.decision.decider import Decider
from policycore.decision.requests import Context
from policycore.metastore.model import kinds_by_action

pytestmark = pytest.mark.usefixtures("plans_at_once")

PROTECTED = """
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;
ALTER TABLE c.s.t ALTER COLUMN email SET TAGS ('pii' = 'email');
ALTER TABLE c.s.u ALTER COLUMN email SET TAGS ('pii' = 'email');
ALTER TABLE c.r.t ALTER COLUMN email SET TAGS ('pii' = 'email');
CREATE POLICY p ON CATALOG c COLUMN MASK c.s.guard TO `account users` EXCEPT team
  FOR TABLES MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
"""
ASKERS = [
    *((each, None) for each in [*PRINCIPALS, "ANA", "stranger"]),
    *(("login", ["team"]), ("login", ["hr", "staff"]), ("cy", ["staff"]), ("ana", [])),
]
worlds = st.sampled_from([WORLD, WORLD + PROTECTED])


def answer(ask, *arguments, **context):
    try:
        return ask(*arguments, **context)
    except policycore.RequestError as error:
        return str(error)


def afresh(engine):
    """A check and a `sees` that use no plan, no cache and nothing that an engine remembers."""
    with engine.fork().estate() as estate:
        estate = estate.fork()
    decider = Decider(estate)

    def check(who, action, name, **context):
        return decider.decide(requests.resolve(estate, who, action, name, Context(**context)))

    def sees(who, name, **context):
        table, column = sight.resolve_column(estate, name)
        request = requests.resolve(estate, who, "SELECT", table, Context(**context))
        return sight.sight(estate, decider, request, column)

    return check, sees


def some_requests(rng, count):
    for _ in range(count):
        (who, groups), (action, name) = rng.choice(ASKERS), rng.choice(QUESTIONS)
        name = name.upper() if rng.random() < 0.1 and "/" not in name else name
        place = {"workspace": rng.choice(WORKSPACES), "compute": rng.choice(COMPUTE)}
        yield (who, action, name), {"groups": groups, **place}


def assert_checks_stay_right(engine, script, seed):
    asked = list(some_requests(random.Random(seed), 150))
    for statement in ["", *script]:
        with suppress(policycore.LoadError):
            engine.execute(statement)
        check, _ = afresh(engine)
        for question, context in asked:
            expected = answer(check, *question, **context)
            assert answer(engine.check, *question, **context) == expected, (statement, question)


@settings(max_examples=8)
@given(worlds, scripts, st.integers(), st.sampled_from([0, 40, 65_536, 65_536]))
def test_a_check_is_never_stale(world, script, seed, cache_size):
    assert_checks_stay_right(policycore.loads(world, cache_size=cache_size), script, seed)


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("datalog.tables.MOST_ENTRIES", 300),
        ("datalog.staging.bits.MOST_BITS", 2),
        ("datalog.staging.formulas._MOST_MERGED", 1),
        ("datalog.staging.steps._MOST_ROWS", 0),
        ("decision.checker._LARGE", 0),
    ],
)
@settings(max_examples=3)
@given(script=scripts, seed=st.integers())
def test_nor_is_it_past_the_limits_that_only_a_large_estate_reaches(limit, value, script, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"policycore.{limit}", value)
        assert_checks_stay_right(policycore.loads(WORLD + PROTECTED), script, seed)


@settings(max_examples=2)
@given(scripts)
def test_every_action_on_every_securable(script):
    engine = engine_after(script, policycore.loads(WORLD + PROTECTED))
    check, _ = afresh(engine)
    for row in engine.query("kind(Name, Kind)"):
        actions = [each for each, kinds in kinds_by_action().items() if row["Kind"] in kinds]
        for question in product(["ana", "bo", "cy"], actions, [row["Name"]]):
            expected = answer(check, *question, workspace="bi")
            assert answer(engine.check, *question, workspace="bi") == expected, question


@settings(max_examples=8)
@given(scripts, st.sampled_from(["", "GRANT SELECT ON c.s.u TO group_that_no_source_makes;"]))
def test_a_remembered_sight_is_the_one_that_analysis_gives(script, unknown_members):
    engine = policycore.loads(WORLD + PROTECTED + unknown_members)
    names = [f"{table}{column}" for table in TABLES + VIEWS for column in ("", ".email", ".id")]
    for statement in script[:8]:
        with suppress(policycore.LoadError):
            engine.execute(statement)
        _, sees = afresh(engine)
        for (who, groups), name in product(ASKERS[:3] + ASKERS[-4:-1], names):
            with suppress(policycore.RequestError):  # it names what a statement has dropped
                seen = engine.sees(who, name, groups=groups)
                assert seen == sees(who, name, groups=groups), (statement, who, name)


PARTS = [
    "c",
    "C",
    "s",
    "`s`",
    "t",
    "`T`",
    "`c.s`",
    "raw",
    "metastore",
    "",
    " ",
    "`",
    "``",
    "TABLE c",
]


@pytest.mark.parametrize("defaults", [{}, {"catalog": "c"}, {"catalog": "c", "schema": "s"}])
def test_a_name_resolves_the_quick_way_as_it_does_the_long_way(defaults):
    sql = f"{WORLD} CREATE CATALOG s; CREATE SCHEMA s.t; CREATE TABLE c.s.s (a INT);"
    with policycore.loads(sql, **defaults).estate() as estate:
        quick = requests.PlainNames(estate).resolve
        names = [".".join(parts) for size in (1, 2, 3) for parts in product(PARTS, repeat=size)]
        for action, name in product(["SELECT", "DESCRIBE", "USE SCHEMA", "EXECUTE"], names):
            expected = answer(requests.resolve_resource, estate, action, name)
            assert answer(quick, action, name) == expected, (action, name)
