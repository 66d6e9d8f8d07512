"""What the rules make `explain` and `lint` say. tests/mutants.py runs these too, so they take no
fixture other than `evaluator`."""

import re

import pytest

import policycore

BASE = """
CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER ana; CREATE GROUP hr WITH USER bo;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (id INT, email STRING);
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
"""


def load(evaluator, sql=""):
    return policycore.loads(BASE + sql, evaluator=evaluator)


def unplaced(texts):
    return [re.sub(r"<sql>[:\d]*", "HERE", text) for text in texts]


def reasons(engine, *request, **context):
    return unplaced(each.text for each in engine.explain(*request, **context).reasons)


def assumptions(engine, *request):
    return unplaced(engine.explain(*request).assumptions)


def hints(engine, *request):
    return unplaced(engine.explain(*request).reasons[-1].hints)


def findings(engine, code):
    return sorted(unplaced(each.message for each in engine.lint() if each.code == code))


def test_an_unknown_name_is_the_only_reason(evaluator):
    engine = load(evaluator, "CREATE WORKSPACE bi; CREATE TABLE hive_metastore.old.t;")
    for table in ("c.s.t", "hive_metastore.old.t"):
        assert reasons(engine, "anna", "SELECT", table) == ["there is no principal anna"]
        assert reasons(engine, "ana", "SELECT", f"{table}x") == [f"there is no table {table}x"]
        assert "there is no workspace b1" in reasons(engine, "ana", "SELECT", table, workspace="b1")
    assert reasons(engine, "anna", "ALTER", "c.s.t") == ["there is no principal anna"]
    assert reasons(engine, "anna", "READ FILES", "s3://b/a") == ["there is no principal anna"]


def test_an_action_that_does_not_apply_says_so(evaluator):
    engine = load(
        evaluator,
        """CREATE VIEW c.s.v AS SELECT 1; GRANT ALL PRIVILEGES ON CATALOG c TO ana;
        CREATE SCHEMA hive_metastore.old;""",
    )
    for action, resource, named in (
        ("MODIFY", "c.s.v", "view c.s.v"),
        ("TRUNCATE", "c.s.v", "view c.s.v"),
        ("USAGE", "CATALOG c", "catalog c"),
        ("RENAME", "CATALOG c", "catalog c"),
        ("SELECT", "SCHEMA hive_metastore.old", "schema hive_metastore.old"),
    ):
        assert reasons(engine, "ana", action, resource) == [f"{action} does not apply to {named}"]
    assert len(reasons(engine, "bo", "MODIFY", "c.s.v", compute="dedicated")) == 1


def test_a_dropped_source_is_the_only_reason(evaluator):
    engine = load(
        evaluator,
        """CREATE VIEW c.s.v AS SELECT * FROM c.s.t; ALTER VIEW c.s.v OWNER TO ana;
        CREATE VIEW hive_metastore.old.v AS SELECT * FROM c.s.t;
        GRANT USAGE, SELECT ON SCHEMA hive_metastore.old TO ana; DROP TABLE c.s.t;""",
    )
    for view, compute in (
        ("c.s.v", "serverless"),
        ("hive_metastore.old.v", "serverless"),
        ("hive_metastore.old.v", "no_isolation"),
    ):
        assert reasons(engine, "ana", "SELECT", view, compute=compute) == [
            f"view {view} uses table c.s.t, which was dropped or renamed"
        ]
    with engine.estate() as estate:  # or lint would blame the owner as well
        assert not estate.evaluator.holds("owner_cannot_run", "c.s.v", "")


def test_a_missing_privilege_is_one_that_can_be_granted(evaluator):
    engine = load(
        evaluator,
        """CREATE SHARE sh; GRANT SELECT ON c.s.t TO ana; ALTER METASTORE SET EXTERNAL ACCESS ON;
        GRANT READ FILES ON STORAGE CREDENTIAL role TO ana;""",
    )
    assert engine.explain("ana", "SELECT", "c.s.t", compute="external").missing == [
        ("ana", "EXTERNAL USE SCHEMA", "c.s")
    ]
    missing = engine.explain("ana", "GRANT", "SHARE sh").missing
    assert [each.privilege for each in missing] == ["USE SHARE", "SET SHARE PERMISSION"]
    assert reasons(engine, "ana", "READ FILES", "STORAGE CREDENTIAL role", compute="external") == [
        "external compute cannot serve storage credential role"
    ]
    assert reasons(engine, "ana", "READ FILES", "/Volumes/c/s/absent/a") == [
        "no external location or volume governs /Volumes/c/s/absent/a"
    ]


def test_an_allow_shows_only_what_it_rests_on(evaluator):
    engine = load(
        evaluator,
        """GRANT BROWSE ON CATALOG c TO ana;
        BIND CATALOG c TO WORKSPACE bi; ALTER CATALOG c SET ISOLATION OPEN;""",
    )
    routes = engine.explain("ana", "BROWSE", "c", workspace="bi").routes
    assert [[each.text for each in route] for route in routes] == [["ana has BROWSE on catalog c"]]


def test_why_a_recipient_is_denied(evaluator):
    engine = load(
        evaluator,
        """CREATE SHARE sh; CREATE RECIPIENT globex; ALTER SHARE sh ADD TABLE c.s.t;
        CREATE TABLE c.s.u;""",
    )
    globex, typo = policycore.Recipient("globex"), policycore.Recipient("glbex")
    for action, table in (("SELECT", "c.s.u"), ("EXECUTE", "TABLE c.s.t")):
        offered = f"no share offers {action} on table {table.split()[-1]}"
        assert offered in reasons(engine, globex, action, table)
    assert reasons(engine, globex, "SELECT", "SHARE sh") == [
        "recipient globex lacks SELECT on share sh"
    ]
    assert reasons(engine, globex, "SELECT", "c.s.t") == [
        "recipient globex lacks SELECT on share sh",
        "share sh has no known owner, whose rights it would read with",
    ]
    assert reasons(engine, globex, "SELECT", "c.s.absent") == ["there is no table c.s.absent"]
    for resource in ("c.s.t", "SHARE sh"):
        assert reasons(engine, typo, "SELECT", resource) == ["there is no recipient glbex"]


def test_what_is_assumed_is_named(evaluator):
    engine = load(
        evaluator,
        """CREATE VIEW c.s.v AS SELECT * FROM d.s.t; CREATE VIEW c.s.above AS SELECT * FROM c.s.v;
        CREATE VIEW c.s.constant AS SELECT 1; ALTER VIEW c.s.above OWNER TO hr;
        CREATE VIEW hive_metastore.old.v AS SELECT * FROM c.s.t;
        ALTER VIEW hive_metastore.old.v OWNER TO hr;
        CREATE VIEW c.s.old AS SELECT * FROM hive_metastore.old.w; ALTER VIEW c.s.old OWNER TO hr;
        CREATE VIEW hive_metastore.old.w AS SELECT * FROM c.s.t;
        CREATE PROCEDURE c.s.p() LANGUAGE SQL SQL SECURITY INVOKER
          AS BEGIN SELECT * FROM c.s.t; END;
        ALTER TABLE c.s.t OWNER TO gone; DROP GROUP gone;""",
    )
    created_nowhere = "is named at HERE, and created in none of these sources"
    assert assumptions(engine, "ana", "SELECT", "c.s.above") == [
        f"table d.s.t {created_nowhere}",
        "view c.s.v has no known owner, and is taken to hold the privileges that it needs",
    ]
    assert assumptions(engine, "ana", "DROP", "c.s.above") == [f"table d.s.t {created_nowhere}"]
    assert assumptions(engine, "ana", "USE SCHEMA", "d.s") == [
        f"catalog d {created_nowhere}",
        f"schema d.s {created_nowhere}",
        "the owner of schema d.s is not known",
    ]
    assert assumptions(engine, "ana", "SELECT", "c.s.constant") == [
        "the owner of view c.s.constant is not known"
    ]
    assert assumptions(engine, "ana", "CALL", "c.s.p") == [
        "the owner of procedure c.s.p is not known"
    ]
    assert assumptions(engine, "ana", "SELECT", "c.s.old") == []
    assert assumptions(engine, "ana", "SELECT", "c.s.t") == []
    assert assumptions(engine, "ana", "SELECT", "c.s.absent") == []
    engine.execute("DROP TABLE c.s.t")
    assert assumptions(engine, "ana", "SELECT", "c.s.t") == [
        "table c.s.t was dropped or renamed at HERE"
    ]


def test_a_group_with_no_listed_members_is_pointed_out(evaluator):
    engine = load(
        evaluator,
        """ALTER TABLE c.s.t OWNER TO hr; CREATE SERVICE PRINCIPAL robot;
        CREATE WORKSPACE lab WITH CATALOG; GRANT SELECT ON c.s.other TO elsewhere;
        GRANT SELECT ON SCHEMA c.s TO unlisted; GRANT SELECT ON c.s.t TO hr;
        GRANT SELECT ON c.s.t TO bo; GRANT SELECT ON c.s.t TO robot;""",
    )
    assert assumptions(engine, "ana", "SELECT", "c.s.t") == [
        "no source lists the members of unlisted"
    ]
    assert assumptions(engine, "unlisted", "SELECT", "c.s.t") == []
    assert assumptions(engine, "ana", "USE CATALOG", "lab") == []


def test_the_default_on_main_is_pointed_out_until_it_is_granted(evaluator):
    engine = load(evaluator, "CREATE CATALOG main; ALTER CATALOG main OWNER TO hr;")
    assert assumptions(engine, "ana", "USE CATALOG", "main") == [
        "the default USE CATALOG on main for all users is not taken for granted"
    ]
    engine.execute("GRANT USE CATALOG ON CATALOG main TO `account users`")
    assert assumptions(engine, "ana", "USE CATALOG", "main") == []


def test_near_misses(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT, MODIFY ON SCHEMA c.s TO team;
        REVOKE SELECT, MODIFY ON SCHEMA c.s FROM team;
        GRANT SELECT ON c.s.t TO bo; REVOKE SELECT ON c.s.t FROM bo;
        GRANT SELECT ON c.s.u TO ana; REVOKE SELECT ON c.s.u FROM ana;
        GRANT SELECT ON c.s.t TO hr; GRANT MODIFY ON c.s.t TO writers;
        GRANT SELECT ON c.s.u TO others; GRANT SELECT ON c.s.t TO `cy@acme.com`;
        ALTER GROUP hr ADD GROUP team; ALTER GROUP hr DROP GROUP team;
        ALTER GROUP hr DROP USER bo; ALTER GROUP writers ADD USER ana;
        ALTER GROUP writers DROP USER ana;
        ALTER SCHEMA c.s OWNER TO ana; ALTER SCHEMA c.beside OWNER TO ana;""",
    )
    assert hints(engine, "ana", "SELECT", "c.s.t") == [
        "SELECT on c.s to team: granted at HERE, revoked at HERE",
        "hr has this, and team was removed from it at HERE",
        "group hr has this (HERE), and ana is not in it",
        "ana owns schema c.s, which lets them grant this but not use it",
    ]


def test_groups_that_would_do_are_offered(evaluator):
    engine = load(
        evaluator,
        """CREATE GROUP readers WITH USER bo GROUP hr; CREATE GROUP other WITH GROUP team;
        GRANT SELECT ON c.s.t TO readers; GRANT SELECT ON c.s.t TO bo;""",
    )
    with engine.estate() as estate:
        holding = estate.evaluator.answers("group_with_privilege", "SELECT", "c.s.t", None)
    assert holding == {"readers", "hr"}
    offers = engine.explain("ana", "SELECT", "c.s.t").groups
    assert {each.group for each in offers} == {"readers", "hr"}


def test_a_fix_names_those_who_may_run_it(evaluator):
    engine = load(
        evaluator,
        """ALTER SCHEMA c.s OWNER TO owners; GRANT MANAGE ON c.s.t TO managers;
        ALTER METASTORE OWNER TO platform; ALTER ACCOUNT ADD ADMIN it;
        ALTER WORKSPACE bi ADD ADMIN bo; ALTER WORKSPACE bi ADD GROUP hr;
        ALTER CATALOG d OWNER TO hr; ALTER GROUP managers ADD GROUP hr;""",
    )

    def runners(**context):
        remedies = engine.explain("ana", "SELECT", "c.s.t", **context).remedies
        return {each.statement: each.runners for each in remedies}

    assert runners() == {"GRANT SELECT ON TABLE c.s.t TO ana;": ("managers", "owners", "platform")}
    assert runners(workspace="bi")["ALTER WORKSPACE bi ADD USER ana;"] == ("bo", "it")


def test_lint_finds_grants_that_add_nothing(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT ON SCHEMA c.s TO team; GRANT SELECT, MODIFY ON c.s.t TO ana;
        GRANT SELECT, INSERT ON c.s.t TO bo; GRANT MODIFY ON c.s.t TO bo;
        GRANT SELECT, MODIFY ON c.other.t TO team; GRANT MODIFY, APPLY TAG ON c.other.t TO ana;
        GRANT SELECT ON c.other.t TO bo;""",
    )
    assert findings(engine, "PC104") == [
        "INSERT on c.s.t to bo adds nothing to MODIFY on c.s.t to bo (HERE)",
        "MODIFY on c.other.t to ana adds nothing to MODIFY on c.other.t to team (HERE)",
        "SELECT on c.s.t to ana adds nothing to SELECT on c.s to team (HERE)",
    ]


def test_lint_finds_grants_that_no_binding_lets_through(evaluator):
    engine = load(
        evaluator,
        """BIND CATALOG c TO WORKSPACE bi READ ONLY; GRANT SELECT, MODIFY ON c.s.t TO team;
        CREATE FOREIGN CATALOG far USING CONNECTION pg; GRANT SELECT ON far.s.t TO team;""",
    )
    assert findings(engine, "PC102") == [
        "MODIFY on c.s.t is useless: catalog c is read-only from every workspace"
    ]


def test_protections_that_fail_have_their_error_class(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT ON SCHEMA c.s TO ana; CREATE GOVERNED TAG pii;
        CREATE FUNCTION c.s.one(v STRING) RETURN NULL;
        CREATE FUNCTION c.s.two(v STRING) RETURN NULL;
        SET TAG ON COLUMN c.s.t.email pii;""",
    )
    mask = """CREATE POLICY p ON CATALOG c COLUMN MASK c.s.one TO ana FOR TABLES
        MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;"""
    rows = "CREATE POLICY p ON CATALOG c ROW FILTER c.s.one TO ana FOR TABLES USING COLUMNS (1);"
    for sql, wanted in (
        (mask + "ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.two", "MULTIPLE_MASKS"),
        (rows + "ALTER TABLE c.s.t SET ROW FILTER c.s.two ON (id)", "UC_ABAC_MULTIPLE_ROW_FILTERS"),
        (mask + "DROP FUNCTION c.s.one", "UC_DEPENDENCY_DOES_NOT_EXIST"),
        (mask + "DROP GOVERNED TAG pii", "UC_ABAC_UNKNOWN_TAG_POLICY"),
    ):
        fork = engine.fork()
        fork.execute(sql)
        errors = [each.error for each in fork.explain("ana", "SELECT", "c.s.t").reasons]
        assert [re.findall(r"(\w+)]", error) for error in errors] == [[wanted]]


def test_a_refused_change_to_a_principal_names_the_admin_that_it_takes(evaluator):
    sql = "CREATE USER ana; CREATE WORKSPACE bi; CREATE GROUP locals IN WORKSPACE bi"
    engine = policycore.loads(sql, evaluator=evaluator)
    of_account = "ana is not an account admin"
    of_workspace = "ana is not an admin of workspace bi, or of the account"
    for statement, reason in [
        ("CREATE GROUP team", of_account),
        ("DROP USER ana", of_account),
        ("CREATE GROUP team IN WORKSPACE bi", of_workspace),
        ("DROP GROUP locals", of_workspace),
    ]:
        with pytest.raises(policycore.LoadError, match=f"PERMISSION_DENIED: {reason}\n"):
            engine.execute(statement, principal="ana")
