"""What explanations remember between requests is never stale."""

from itertools import product

import policycore
from policycore.decision.reader import EstateReader
from policycore.decision.unproven_masks import doubts_by_column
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


MASKS = {
    "constant": "'***'",
    "short": "left(v, 4)",
    "by_group": "IF(is_account_group_member('small'), left(v, 4), '***')",
    "by_name": "IF(current_user() = 'bo', left(v, 4), '***')",
    "by_table": "IF(EXISTS (SELECT 1 FROM c.s.u), left(v, 4), '***')",
}


def test_a_verdict_on_a_mask_serves_only_those_who_would_get_it():
    engine = policycore.loads(f"{SQL} GRANT SELECT ON CATALOG c TO `account users`; USE c.s;")
    for name, body in MASKS.items():
        engine.execute(
            f"CREATE FUNCTION c.s.{name}(v STRING) RETURN {body};"
            f" CREATE TABLE c.s.{name} (One STRING MASK c.s.{name}, two STRING MASK c.s.{name})"
        )
    engine.execute(
        "CREATE FUNCTION c.s.other(v STRING, w STRING) RETURN left(w, 4);"
        " CREATE TABLE c.s.other (one STRING MASK c.s.other USING COLUMNS (one),"
        " two STRING MASK c.s.other USING COLUMNS (one))"
    )
    doubted = []
    for change in (
        "USE c.s",
        "CREATE OR REPLACE FUNCTION c.s.constant(v STRING) RETURN left(v, 4)",
    ):
        engine.execute(change)
        for table, who in product([*MASKS, "other"], ["ana", "bo", "cy", "small"]):
            why = engine.explain(who, "SELECT", f"c.s.{table}")
            with engine.estate() as estate:
                reader = EstateReader(estate, who, "")
                assert why.doubts == doubts_by_column(reader, f"c.s.{table}", why.decision.masks)
            doubted += [(table, who)] * bool(why.doubts)
    assert {who for table, who in doubted if table == "by_name"} == {"bo", "small"}
    assert {who for table, who in doubted if table == "by_group"} == {"ana", "small"}
    assert doubted.count(("constant", "ana")) == 1
