"""A write drops the cached decisions that it could change, and keeps the others."""

import pytest

import policycore
from policycore.datalog.tables import MOST_ENTRIES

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


def test_a_workspace_that_is_no_text_is_refused_though_there_is_a_plan(engine):
    with pytest.raises(policycore.RequestError, match="not Unicode text"):
        engine.check(*READ, workspace="\ud800")
    assert engine.check(*READ, workspace="zürich")


def test_tables_that_are_emptied_in_the_middle_of_a_check_leave_nothing_stale():
    policy = (
        "COLUMN MASK c.f.{0} TO ana FOR TABLES {1} MATCH COLUMNS has_tag('pii') AS x ON COLUMN x"
    )
    engine = policycore.loads(f"""
        CREATE USER ana; GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO ana;
        CREATE FUNCTION c.f.stars(v STRING) RETURN '*'; CREATE FUNCTION c.f.x(v STRING) RETURN 'x';
        ALTER SCHEMA c.f SET TAGS ('other' = 'x');
        CREATE POLICY always ON CATALOG c {policy.format("stars", "")};
        CREATE POLICY if_secret ON CATALOG c {policy.format("x", "WHEN has_tag('secret')")};
        CREATE TABLE c.a.t (e STRING); ALTER TABLE c.a.t ALTER COLUMN e SET TAGS ('pii' = 'e');
        CREATE TABLE c.b.t (e STRING); ALTER TABLE c.b.t ALTER COLUMN e SET TAGS ('pii' = 'e');""")
    for table in ("c.a.t", "c.b.t") * 2:
        assert engine.check("ana", "SELECT", table).allowed
    engine._backend.estate.evaluator.tables.fills = MOST_ENTRIES
    engine.check("ana", "SELECT", "c.b.t", workspace="new")  # which takes one more entry
    engine.execute("ALTER SCHEMA c.a SET TAGS ('secret' = 'yes')")  # so two masks conflict
    assert not engine.check("ana", "SELECT", "c.a.t").allowed


@pytest.mark.parametrize(
    ("context", "says"), [({"workspace": []}, "workspace"), ({"groups": [[]]}, "group")]
)
def test_a_batch_with_a_bad_context_is_told_so(engine, context, says):
    with pytest.raises(policycore.RequestError, match=f"the {says} must be a string"):
        engine.check_many([READ], **context)
