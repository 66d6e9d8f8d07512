"""Assurances that must not be given. tests/mutants.py runs these too, so they take no fixture other
than `evaluator`."""

import pytest

import policycore
from policycore.analysis.listings import holdings
from policycore.decision.suppositions import leaves_anything_open, supposing
from policycore.testing import assert_denied, assert_holds

BASE = """
CREATE USER ana; CREATE USER bo; CREATE SERVICE PRINCIPAL robot; CREATE GROUP team WITH USER ana;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (id INT, ssn STRING);
CREATE GOVERNED TAG pii; ALTER TABLE c.s.t ALTER COLUMN ssn SET TAGS ('pii');
CREATE FUNCTION c.s.hide(v STRING) RETURN '*';
"""
OPEN = "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO `account users`;"
MASK = (
    "CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO {} FOR TABLES"
    " MATCH COLUMNS has_tag('pii') AS col ON COLUMN col;"
)


def load(evaluator, sql):
    return policycore.loads(BASE + sql, evaluator=evaluator)


def failure(evaluator, sql, assertion):
    with pytest.raises(AssertionError) as raised:
        assert_holds(load(evaluator, sql), f"ASSERT {assertion}")
    return str(raised.value)


def test_a_container_that_no_source_creates_has_an_open_gate(evaluator):
    for sql, table, wanted in (
        ("GRANT USE SCHEMA ON SCHEMA d.s TO team;", "d.s.t", "CREATE CATALOG d"),
        ("GRANT USE CATALOG ON CATALOG c TO team;", "c.x.t", "declare: CREATE SCHEMA c.x."),
        ("CREATE SCHEMA d.s; GRANT USE CATALOG ON CATALOG d TO ana;", "d.s.t", "CREATE CATALOG d"),
    ):
        sql += f"GRANT SELECT ON {table} TO team;"
        assert not load(evaluator, sql).check("ana", "SELECT", table)
        for assertion in ("ana CANNOT", "team CANNOT", "NOBODY CAN", "ONLY bo CAN"):
            assert wanted in failure(evaluator, sql, f"{assertion} SELECT ON {table}")


def test_a_gate_that_a_group_in_doubt_passes_is_open(evaluator):
    sql = "CREATE GROUP staff WITH USER bo GROUP temps; GRANT USE SCHEMA, SELECT ON SCHEMA c.s TO team;"
    sql += "GRANT USE CATALOG ON CATALOG c TO staff; CREATE GROUP other;"
    text = failure(evaluator, sql, "team CANNOT SELECT ON c.s.t")
    assert "USE CATALOG on catalog c is held by temps" in text
    assert "declare: the members of temps." in text


def test_a_person_may_be_in_a_group_whose_members_are_unknown(evaluator):
    sql = "CREATE GROUP hr; GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;"
    sql += "GRANT SELECT ON c.s.t TO hr;"
    for who in ("ana", "robot"):
        assert f"{who} may be in hr" in failure(evaluator, sql, f"{who} CANNOT SELECT ON c.s.t")
    assert "ana may be in hr" in failure(evaluator, sql, "NOBODY IN team CAN SELECT ON c.s.t")
    engine = load(evaluator, sql)
    with pytest.raises(AssertionError, match="do not prove"):
        assert_denied(engine, "ana", "SELECT", "c.s.t")
    assert_denied(engine, "ana", "SELECT", "c.s.t", groups=["team"])
    assert_denied(engine, "ana", "SELECT", "c.s.t", as_stated=True)
    assert not engine.check("ana", "SELECT", "c.s.t")


def test_two_unknown_groups_may_share_a_member(evaluator):
    sql = "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG d TO readers; GRANT MODIFY ON d.s.t TO writers;"
    with pytest.raises(AssertionError, match="someone whom no source names"):
        assert_holds(
            policycore.loads(sql, evaluator=evaluator), "ASSERT NOBODY CAN MODIFY ON d.s.t"
        )


def test_a_prohibition_speaks_of_every_workspace(evaluator):
    sql = f"{OPEN} BIND CATALOG c TO WORKSPACE bi;"
    assert "in workspace bi" in failure(evaluator, sql, "team CANNOT SELECT ON c.s.t")
    engine = load(evaluator, sql)
    with pytest.raises(AssertionError, match="in workspace bi"):
        assert_denied(engine, "team", "SELECT", "c.s.t")
    assert_denied(engine, "team", "SELECT", "c.s.t", workspace="")
    assert_holds(engine, "ASSERT NOBODY CAN SELECT ON TABLES IN c IN NO WORKSPACE")
    assert "team" in engine.who_can("SELECT", "c.s.t")
    assert engine.who_can("SELECT", "c.s.t", workspace="") == []


def test_a_mask_on_a_group_in_doubt_binds_each_person(evaluator):
    sql = f"{OPEN} CREATE GROUP outside WITH GROUP contractors; {MASK.format('outside EXCEPT bo')}"
    engine = load(evaluator, sql)
    masked = {
        who for who in ("ana", "bo", "robot", "team") if engine.check(who, "SELECT", "c.s.t").masks
    }
    assert masked == {"ana", "robot"}
    assert engine.check("ana", "SELECT", "c.s.t", groups=[])
    assumed = engine.explain("ana", "SELECT", "c.s.t").assumptions
    assert [each for each in assumed if "is taken to bind ana" in each] == [assumed[-1]]
    # To an assurance that is no proof of a mask.
    assert engine.sees("ana", "c.s.t.ssn") == "depends"
    assert "members of contractors" in failure(evaluator, sql, "ana SEES c.s.t.ssn MASKED")
    engine.execute("ALTER GROUP contractors ADD SERVICE PRINCIPAL robot")
    assert engine.check("ana", "SELECT", "c.s.t")


def test_only_a_mask_that_binds_in_doubt_is_said_to(evaluator):
    elsewhere = "CREATE CATALOG d;" + MASK.format("temps").replace("CATALOG c", "CATALOG d")
    for sql in (
        MASK.format("team, temps EXCEPT ana"),
        MASK.format("staff") + "CREATE GROUP staff WITH USER ana GROUP temps;",
        MASK.format("team, bo") + "CREATE GROUP temps;" + elsewhere,
    ):
        why = load(evaluator, OPEN + sql).explain("ana", "SELECT", "c.s.t")
        assert not [each for each in why.assumptions if "taken to bind" in each]


def test_a_denial_of_a_group_in_doubt_binds_each_person_and_proves_nothing(evaluator):
    sql = """GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO `account users`;
    DENY SELECT ON hive_metastore.old.t TO staff;
    CREATE GROUP staff WITH GROUP team, temps;"""
    assert not load(evaluator, sql).check("bo", "SELECT", "hive_metastore.old.t")
    assert "do not prove" in failure(evaluator, sql, "bo CANNOT SELECT ON hive_metastore.old.t")
    assert_holds(load(evaluator, sql), "ASSERT ana CANNOT SELECT ON hive_metastore.old.t")


def test_an_exemption_or_a_test_of_a_group_in_doubt_is_no_proof_of_a_mask(evaluator):
    tested = """CREATE FUNCTION c.s.f(v STRING) RETURN IF(is_account_group_member('hr'), v, '*');
    ALTER TABLE c.s.t ALTER COLUMN ssn SET MASK c.s.f; CREATE GROUP hr;"""
    for protection in (MASK.format("`account users` EXCEPT hr"), tested):
        sql = "CREATE GROUP other; GRANT ALL PRIVILEGES ON CATALOG c TO team;" + protection
        for assertion in ("ana SEES c.s.t.ssn MASKED", "EVERYBODY IN team SEES c.s.t.ssn MASKED"):
            assert "declare: the members of hr." in failure(evaluator, sql, assertion)
        engine = load(evaluator, sql)
        assert (engine.sees("team", "c.s.t.ssn"), engine.sees("ana", "c.s.t.ssn")) == (
            "masked",
            "depends",
        )
        assert engine.sees("ana", "c.s.t.ssn", groups=[]) == "masked"
        assert_holds(engine, "ASSERT ONLY hr SEES c.s.t.ssn CLEAR")
        assert "hr" in failure(evaluator, sql, "NOBODY IN team SEES COLUMNS TAGGED 'pii' CLEAR")


def test_what_each_supposition_adds(evaluator):
    sql = f"GRANT SELECT ON c.s.t TO team; GRANT EXECUTE ON FUNCTION c.s.hide TO temps; {MASK.format('temps')}"
    with load(evaluator, sql + "GRANT BROWSE ON CATALOG c TO temps;").estate() as estate:

        def holds(what, *fact):
            return supposing(estate, what).evaluator.holds(*fact)

        read = "may", "ana", "SELECT", "c.s.t", "", "serverless"
        assert (holds("all gates", *read), holds("gates", *read)) == (True, False)
        assert not holds("all gates", "has_privilege", "ana", "USE SCHEMA", "c", "")
        (policy,) = estate.evaluator.answers("protects", "c.s.t", None)
        bound = [
            holds(what, "protection_applies", policy, "team") for what in ("audiences", "nothing")
        ]
        assert bound == [True, False]
        assert not holds("audiences", "counts_against", "bo", "team")
        assert not holds("audiences", "counts_against", "unheard of", "temps")


def test_what_everyone_is_supposed_to_hold(evaluator):
    sql = """CREATE CATALOG shut; CREATE SCHEMA d.s; GRANT USE CATALOG ON CATALOG c TO bo;
    GRANT SELECT, MODIFY ON c.s.t TO team; GRANT EXECUTE, MANAGE ON FUNCTION c.s.hide TO temps;"""
    with load(evaluator, sql).estate() as estate:

        def held(what):
            rows = supposing(estate, what).evaluator.ask("supposed_given", None, None)
            return {row for row in rows if not row[0].startswith(("system", "samples", "hive"))}

        assert held("nothing") == set()
        assert held("gates") == {("d", "USE CATALOG"), ("d.s", "USE SCHEMA")}
        assert held("catalog gates") == {("d", "USE CATALOG")}
        assert held("held gates") == {("c", "USE CATALOG")}
        assert held("readers") == {("FUNCTION c.s.hide", "EXECUTE")}
        assert held("held reading") == {("FUNCTION c.s.hide", "EXECUTE"), ("c.s.t", "SELECT")}


def test_a_grant_reaches_what_a_container_holds_and_no_source_names(evaluator):
    sql = """CREATE SCHEMA c.empty; CREATE TABLE c.assumed.t (id INT); CREATE CATALOG bare;
    CREATE WORKSPACE shut; ALTER WORKSPACE shut ADD USER bo; CREATE WORKSPACE bi; CREATE WORKSPACE far;
    BIND CATALOG bare TO WORKSPACE bi;
    GRANT USE CATALOG, USE SCHEMA, SELECT, READ VOLUME, BROWSE ON CATALOG c TO team;
    GRANT USE CATALOG, SELECT ON CATALOG bare TO team; GRANT SELECT ON CATALOG c TO bo;
    GRANT USE CATALOG, USE SCHEMA, MODIFY ON CATALOG c TO robot;
    GRANT USE CATALOG, USE SCHEMA, SELECT, MODIFY ON CATALOG c TO cy; GRANT SELECT ON c.assumed.t TO team;"""
    with load(evaluator, sql).estate() as estate:

        def reaches(who, privilege, container, workspace="bi"):
            return estate.evaluator.holds("reaches_unlisted", who, privilege, container, workspace)

        everything = ("c", "c.s", "c.empty", "c.assumed", "c.assumed.t", "bare")
        assert [e for e in everything if reaches("ana", "SELECT", e)] == [
            "c.empty",
            "c.assumed",
            "bare",
        ]
        assert reaches("ana", "READ VOLUME", "c.s")
        assert (reaches("cy", "MODIFY", "c.empty"), reaches("robot", "MODIFY", "c.empty")) == (
            True,
            False,
        )
        assert not any(reaches(who, "SELECT", "c.empty") for who in ("bo", "robot"))
        assert not (reaches("ana", "MODIFY", "c.empty") or reaches("ana", "BROWSE", "c.empty"))
        assert not (
            reaches("ana", "SELECT", "c.empty", "shut") or reaches("ana", "SELECT", "bare", "far")
        )


def test_all_that_someone_holds(evaluator):
    def for_(who):
        return f"""GRANT SELECT ON c.s.t TO {who}; ALTER ACCOUNT ADD ADMIN {who};
        ALTER WORKSPACE w_{who} ADD ADMIN {who}; CREATE SCHEMA c.{who}; ALTER SCHEMA c.{who} OWNER TO {who};
        CREATE POLICY p_{who} ON SCHEMA c.s TO {who} GRANT EXECUTE FOR MODELS;"""

    sql = f"""{for_("team")} {for_("bo")} ALTER WORKSPACE plain ADD USER ana;
    CREATE POLICY x ON CATALOG c TO team EXCEPT ana GRANT EXECUTE FOR MODELS;
    CREATE POLICY y ON CATALOG c TO team DENY MANAGE ACCESS CONTROL FOR TABLES;
    CREATE SHARE sh; CREATE RECIPIENT r; GRANT SELECT ON SHARE sh TO RECIPIENT r;"""
    with load(evaluator, sql).estate() as estate:
        held = {each[:3] for each in holdings(estate, "ana") if each.through != "account users"}
        assert [each[:2] for each in holdings(estate, "RECIPIENT r")] == [("SHARE sh", "SELECT")]
    assert held == {
        ("TABLE c.s.t", "SELECT", "team"),
        ("METASTORE", "ACCOUNT ADMIN", "team"),
        ("w_team", "WORKSPACE ADMIN", "team"),
        ("SCHEMA c.team", "OWNER", "team"),
        ("SCHEMA c.s", "EXECUTE", "team"),
    }


def test_only_an_assurance_about_a_person_supposes_a_membership(evaluator):
    with load(evaluator, "CREATE GROUP staff WITH GROUP team, temps;").estate() as estate:
        supposed = supposing(estate, "members").evaluator
        found = [e for e in ("ana", "bo", "temps") if supposed.holds("only_supposed", e, "staff")]
        assert found == ["bo"]
        assert not estate.evaluator.holds("only_supposed", "bo", "staff")


def test_a_complete_estate_leaves_nothing_open(evaluator):
    for sql, is_open in (("GRANT SELECT ON c.s.other TO team", False), ("CREATE SCHEMA d.s", True)):
        with load(evaluator, sql).estate() as estate:
            assert leaves_anything_open(estate) == is_open


def test_a_denial_binds_its_group_and_not_those_who_are_only_supposed_in_it(evaluator):
    sql = """CREATE GROUP temps; CREATE GROUP readers; CREATE TABLE hive_metastore.old.t (id INT);
    GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO readers;
    GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO temps;
    DENY SELECT ON hive_metastore.old.t TO temps;"""
    assert "do not prove" in failure(evaluator, sql, "bo CANNOT SELECT ON hive_metastore.old.t")
    assert_holds(load(evaluator, sql), "ASSERT temps CANNOT SELECT ON hive_metastore.old.t")


def test_the_groups_within_one_are_found_at_any_depth_and_hold_no_person(evaluator):
    sql = """CREATE GROUP inner_; CREATE GROUP middle WITH GROUP inner_; CREATE WORKSPACE w WITH CATALOG;
    CREATE GROUP outer_ WITH GROUP middle; ALTER GROUP middle ADD USER bo;
    ALTER GROUP middle ADD SERVICE PRINCIPAL robot; ALTER GROUP team ADD USER bo;
    CREATE GROUP apart; ALTER GROUP team ADD GROUP apart;"""
    with load(evaluator, sql).estate() as estate:
        assert estate.evaluator.answers("subgroup", "outer_", None) == {
            "outer_",
            "middle",
            "inner_",
        }
        for _, _, group in estate.store.origins("role_group"):
            assert not estate.evaluator.holds("may_be_group", group)
