"""A write drops the cached decisions that it could change, and keeps the others."""

import pytest

import policycore

pytestmark = pytest.mark.usefixtures("plans_at_once")

SQL = """
CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER ana; CREATE GROUP other;
CREATE TABLE c.s.t (id INT); CREATE TABLE c.s.u (id INT); CREATE TABLE c.far.t (id INT);
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO team;
GRANT MODIFY ON c.s.u TO team;
"""
READ = "ana", "SELECT", "c.s.t"


def is_cached(engine, *question, **context):
    before = engine.cache_info().hits
    engine.check(*question, **context)
    return engine.cache_info().hits > before


@pytest.fixture
def engine():
    engine = policycore.loads(SQL)
    for _ in range(2):  # the first check may prepare more than it asks for
        engine.check(*READ)
    assert is_cached(engine, *READ)
    return engine


@pytest.mark.parametrize(
    "change",
    [
        "GRANT SELECT ON c.s.u TO bo",
        "GRANT SELECT ON SCHEMA c.far TO bo",
        "ALTER GROUP other ADD USER bo",
        "CREATE TABLE c.s.new (id INT)",
    ],
)
def test_a_change_elsewhere_keeps_a_decision(engine, change):
    engine.execute(change)
    assert is_cached(engine, *READ)


@pytest.mark.parametrize(
    "change",
    [
        "REVOKE SELECT ON CATALOG c FROM team",
        "ALTER GROUP team DROP USER ana",
        "DROP TABLE c.s.t",
        "ALTER USER ana SET INACTIVE",
        "CREATE WORKSPACE bi; BIND CATALOG c TO WORKSPACE bi",
    ],
)
def test_a_change_that_bears_on_it_does_not(engine, change):
    engine.execute(change)
    assert not engine.check(*READ)


def test_a_check_with_groups_is_cached_under_those_groups(engine):
    question, groups = ("login", *READ[1:]), ["team"]
    assert engine.check(*question, groups=groups)
    assert is_cached(engine, *question, groups=iter(groups))
    groups[0] = "other"
    assert not engine.check(*question, groups=groups)
    assert not engine.check(*question)


def test_a_short_name_is_resolved_again_once_it_could_mean_something_else():
    engine = policycore.loads(SQL, catalog="c")
    assert engine.check("ana", "DESCRIBE", "s.t")
    engine.execute("CREATE CATALOG s; CREATE SCHEMA s.t")
    assert not engine.check("ana", "DESCRIBE", "s.t")
