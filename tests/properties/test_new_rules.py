"""A rule that is added to rules/ reaches every answer, with no change to any Python."""

from itertools import product
from pathlib import Path

import pytest

import policycore
from policycore.datalog.loader import load_program
from policycore.datalog.program import RuleError
from policycore.datalog.store import Store
from policycore.engine.backend import Backend
from policycore.metastore.estate import Estate
from policycore.metastore.influence import grants_only_allow, surroundings
from policycore.metastore.model import program
from policycore.metastore.session import Settings
from policycore.testing import assert_holds
from policycore.testing.coverage import Coverage
from policycore.testing.runner import Suite

ESTATE = """
CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE USER di;
CREATE GROUP auditors WITH USER cy; CREATE GROUP team WITH USER ana; CREATE GROUP spare WITH USER di;
CREATE WORKSPACE bi; CREATE WORKSPACE dev;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE SCHEMA c.other;
CREATE TABLE c.s.t (ssn STRING); CREATE TABLE c.s.u (ssn STRING); CREATE TABLE c.s.w (ssn STRING);
CREATE TABLE c.other.t (ssn STRING);
"""
TABLES = ["c.other.t", "c.s.t", "c.s.u", "c.s.w"]
PRINCIPALS = ["account users", "ana", "auditors", "bo", "cy", "di", "spare", "team"]
READS = "entitled(Principal, 'SELECT', Table, Workspace) <= (kind(Table, 'TABLE') & {})"
AUDITORS = READS.format("acts_as(Principal, 'auditors')")


def with_rule(rule, sql):
    base = program()
    store = Store(load_program({**base.texts, "new.dl": rule}, base.constants, base.computations))
    store.add("kind", ("METASTORE", "METASTORE"), policycore.Origin("built in"))
    store.add("principal", ("account users", "GROUP"), policycore.Origin("built in"))
    store.commit()
    engine = policycore.Engine(Backend(Estate(store, Settings({}))))
    engine.execute(sql)
    return engine


def after(engine, change):
    fork = engine.fork()
    fork.execute(change)
    return fork


def readers(engine):
    asked = product(PRINCIPALS, TABLES, [None, "bi", "dev"])
    return {(who, t) for who, t, at in asked if engine.check(who, "SELECT", t, workspace=at)}


def test_a_rule_that_lets_a_group_read_every_table():
    engine = with_rule(AUDITORS, ESTATE)
    assert engine.check("cy", "SELECT", "c.s.t")
    assert engine.who_sees("c.s.t.ssn") == ["auditors", "cy"]
    assert engine.who_can("SELECT", "TABLES IN c") == ["auditors", "cy"]
    (gain,) = policycore.diff(engine, after(engine, "ALTER GROUP auditors ADD USER bo")).gains
    assert (gain.principals, gain.securables) == (["bo"], TABLES)
    with pytest.raises(AssertionError, match="cy"):
        assert_holds(engine, "ASSERT NOBODY CAN SELECT ON TABLES IN c")


# Each is a condition under which a table can be read, and a change that makes it hold for someone.
WAYS = {
    "a direct member": ("member(Principal, 'auditors')", "ALTER GROUP auditors ADD USER bo"),
    "one person by name": (
        "known(Principal) & (Principal == 'di') & tag(Table, 'open', Value)",
        "ALTER TABLE c.s.u SET TAGS ('open')",
    ),
    "one table by name": (
        "acts_as(Principal, 'team') & (Table == 'c.s.u')",
        "ALTER GROUP team ADD USER bo",
    ),
    "a fact that no rule read before": (
        "known(Principal) & comment(Table, '', 'public')",
        "COMMENT ON TABLE c.s.w IS 'public'",
    ),
    "a tag that names a group": (
        "tag(Table, 'readers', Group) & acts_as(Principal, Group)",
        "ALTER TABLE c.s.u SET TAGS ('readers' = 'spare')",
    ),
    "the owner of a table beside it": (
        "parent(Table, Schema) & parent(Other, Schema) & (Other != Table) & owner(Other, Principal)",
        "ALTER TABLE c.s.u OWNER TO bo",
    ),
    "the owner of any table at all": (
        "kind(Other, 'TABLE') & is_owner(Principal, Other, Workspace)",
        "ALTER TABLE c.other.t OWNER TO team",
    ),
    "whoever may read a copy of it": (
        "copies(Copy, Table, Name) & granted(Copy, 'SELECT', Principal)",
        "CREATE TABLE c.s.k AS SELECT * FROM c.s.t; GRANT SELECT ON c.s.k TO bo",
    ),
    "one workspace by name": (
        "acts_as(Principal, 'team') & (Workspace == 'dev')",
        "ALTER GROUP team ADD USER di",
    ),
    "those who are not in a group": (
        "principal(Principal, 'USER') & ~acts_as(Principal, 'team')",
        "ALTER GROUP team ADD USER bo; ALTER GROUP team DROP USER ana",
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_listings_and_diff_follow_a_new_rule(way):
    condition, change = WAYS[way]
    before = with_rule(READS.format(condition), ESTATE)
    now = after(before, change)
    old, new = readers(before), readers(now)
    assert new - old
    for table in TABLES:
        expected = sorted(who for who, each in new if each == table)
        assert now.who_sees(f"{table}.ssn") == expected
    assert now.who_can("SELECT", "TABLES IN c") == sorted({who for who, _ in new})
    found = policycore.diff(before, now)
    for changes, expected in ((found.gains, new - old), (found.losses, old - new)):
        pairs = {pair for each in changes if "SELECT" in each.access for pair in each.pairs()}
        assert {(who, table) for who, table in pairs if table in TABLES} == expected
        assert all(each.causes for each in changes)


@pytest.mark.parametrize("way", WAYS)
def test_plans_follow_a_new_rule_and_the_cache_forgets_what_it_reads(way, request):
    condition, change = WAYS[way]
    engine = with_rule(READS.format(condition), ESTATE)
    expected = readers(engine.fork()), readers(after(engine, change))
    request.getfixturevalue("plans_at_once")
    old = readers(engine)
    engine.execute(change)
    assert (old, readers(engine)) == expected


def test_the_search_for_an_escalation_follows_a_new_rule():
    sql = f"{ESTATE} ALTER TABLE c.other.t OWNER TO bo; GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO bo"
    claim = "ASSERT bo CANNOT OBTAIN SELECT ON c.s.t"
    assert_holds(policycore.loads(sql), claim)
    engine = with_rule(READS.format("granted('c.other.t', 'SELECT', Principal)"), sql)
    with engine.estate() as estate:
        assert "c.other.t" in surroundings(estate, "c.s.t")
    with pytest.raises(AssertionError, match=r"GRANT SELECT ON TABLE c\.other\.t TO bo"):
        assert_holds(engine, claim)


FILTERED = f"""{ESTATE}
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO team;
CREATE FUNCTION c.s.none() RETURN FALSE;
CREATE POLICY p ON CATALOG c ROW FILTER c.s.none TO team FOR TABLES WHEN has_tag('secret');
"""


def filtered(engine):
    return [each for each in TABLES if engine.check("ana", "SELECT", each).row_filter]


def test_tables_that_differ_only_in_a_tag_do_not_share_a_row_filter():
    engine = policycore.loads(FILTERED + "ALTER TABLE c.s.u SET TAGS ('secret')")
    assert filtered(engine) == ["c.s.u"]


def test_the_facts_in_which_tables_must_be_alike_cannot_be_listed_by_hand():
    with pytest.raises(RuleError, match="unknown note 'alike by'"):
        with_rule("#: tune protects\n#:   alike by: kind, parent*, columns", "")


@pytest.mark.parametrize(
    "rule",
    [
        "protects(Table, Policy) <= owner(Table, 'bo') & policy_effect(Policy, 'filter')",
        "protects(Table, Policy) <= (Table == 'c.s.u') & policy_effect(Policy, 'filter')",
        "carries(Table, 'secret', '*') <= owner(Table, 'bo')",
        "protection(Who, 'SELECT', Table, Table, Policy) <= owner(Table, 'bo') & policy_to(Policy, 'team')",
    ],
)
@pytest.mark.parametrize("is_planned", [False, True])
def test_a_new_rule_that_protects_one_of_several_like_tables(rule, is_planned, request):
    if is_planned:
        request.getfixturevalue("plans_at_once")
    assert filtered(with_rule(rule, FILTERED + "ALTER TABLE c.s.u OWNER TO bo")) == ["c.s.u"]


def test_coverage_follows_a_rule_by_which_a_grant_can_deny():
    assert grants_only_allow(program())
    rule = (
        "obstructed(Principal, 'SELECT', Table, Workspace, Compute) <= ("
        " granted(Table, 'MODIFY', 'team') & ~granted(Table, 'APPLY TAG', 'team'))"
    )
    grants = (
        "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO team;"
        " GRANT MODIFY, APPLY TAG ON c.s.t TO team"  # both can go, but APPLY TAG alone cannot
    )
    with with_rule(rule, ESTATE + grants).estate() as estate:
        suite = Suite(Path("t"), estate, "ASSERT EVERYBODY IN team CAN SELECT ON TABLES IN c")
        assert not suite.run(suite.set_up).failures
        coverage = Coverage(estate)
        coverage.add(suite, suite.set_up)
        assert [each.text for each in coverage.untested()] == ["MODIFY on table c.s.t to team"]
