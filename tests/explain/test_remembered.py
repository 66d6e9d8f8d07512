"""What explanations remember between requests is never stale."""

import policycore
from policycore.explain.groups import count_members
from policycore.metastore.apply import try_sql

SQL = """
CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE GROUP readers WITH USER bo;
CREATE GROUP small WITH USER ana; CREATE GROUP large WITH USER ana, bo;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (id INT); CREATE TABLE c.s.u (id INT);
ALTER TABLE c.s.t OWNER TO cy; GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
GRANT SELECT ON c.s.t TO readers;
"""
CHANGES = [
    "ALTER GROUP small ADD USER bo; ALTER GROUP small ADD USER cy",
    "GRANT MODIFY ON c.s.u TO readers",
    "ALTER SCHEMA c.s OWNER TO readers",
    "ALTER GROUP large ADD GROUP readers; GRANT SELECT ON c.s.u TO large",
    "ALTER TABLE c.s.t OWNER TO bo",
    "REVOKE MODIFY ON c.s.u FROM readers",
]


def test_an_explanation_after_a_write_is_that_of_a_new_engine():
    engine = policycore.loads(SQL)
    earlier = engine.explain("ana", "SELECT", "c.s.t")
    for change in CHANGES:
        engine.execute(change)
        why = engine.explain("ana", "SELECT", "c.s.t")
        assert why == engine.fork().explain("ana", "SELECT", "c.s.t") != earlier, change
        earlier = why


def test_a_trial_sees_its_own_changes_and_leaves_none():
    with policycore.loads(SQL).estate() as estate:
        assert count_members(estate, "small") == 1
        with estate.trial():
            assert try_sql(estate.session(), "ALTER GROUP small ADD USER bo")
            assert (count_members(estate, "small"), count_members(estate, "large")) == (2, 2)
            with estate.trial():
                assert try_sql(estate.session(), "ALTER GROUP large ADD USER cy")
                assert count_members(estate, "large") == 3
            assert count_members(estate, "large") == 2
        assert count_members(estate, "small") == 1
