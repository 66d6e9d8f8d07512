"""rules/topics/serving.dl. tests/server/ has the same through HTTP."""

import policycore

BASE = """
CREATE USER ana; CREATE USER bo; CREATE USER boss; CREATE USER root;
CREATE GROUP team WITH USER ana; CREATE GROUP others WITH USER bo; CREATE WORKSPACE bi;
ALTER METASTORE OWNER TO boss; ALTER METASTORE SET EXTERNAL ACCESS ON; ALTER ACCOUNT ADD ADMIN root;
CREATE STORAGE CREDENTIAL role; CREATE STORAGE CREDENTIAL spare;
CREATE EXTERNAL LOCATION lake URL 's3://lake' WITH (STORAGE CREDENTIAL role);
CREATE EXTERNAL LOCATION pond URL 's3://pond' WITH (STORAGE CREDENTIAL spare);
CREATE CATALOG c MANAGED LOCATION 's3://lake/managed'; CREATE SCHEMA c.s;
CREATE TABLE c.s.t (id INT) LOCATION 's3://lake/tables/t'; CREATE TABLE c.s.u (id INT);
CREATE VIEW c.s.v AS SELECT 1 AS id; CREATE VOLUME c.s.files;
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
"""
SHARED = """
CREATE RECIPIENT r; CREATE RECIPIENT stranger; CREATE SHARE one; CREATE SHARE two;
ALTER SHARE one OWNER TO ana; ALTER SHARE two OWNER TO bo; GRANT SELECT ON SCHEMA c.s TO ana;
ALTER SHARE one ADD TABLE c.s.t; ALTER SHARE one ADD VOLUME c.s.files; ALTER SHARE two ADD TABLE c.s.t;
GRANT SELECT ON SHARE one TO RECIPIENT r; GRANT SELECT ON SHARE two TO RECIPIENT r;
"""


def rules(evaluator, sql=""):
    with policycore.loads(BASE + sql, evaluator=evaluator).estate() as estate:
        return estate.evaluator


def test_no_credential_reaches_past_what_was_asked_for(evaluator):
    more = "CREATE TABLE c.s.logs LOCATION 's3://lake/logs/2027-*'; DROP STORAGE CREDENTIAL spare FORCE;"
    asked = rules(evaluator, more)

    def reasons(path):
        return [each.split()[1] for each in asked.answers("no_credential_for", path, None)]

    assert reasons("s3://lake/tables/t") == reasons("s3://lake/free") == []
    assert reasons("s3://lake/tables") == reasons("s3://lake/managed/x") == ["table,"]
    assert reasons("s3://lake/logs") == ["location"]
    assert reasons("s3://pond/x") == ["storage"]


def test_each_operation_takes_its_actions(evaluator):
    taken = sorted(rules(evaluator).ask("credential_takes", None, None))
    assert [f"{operation}:{action}" for operation, action in taken] == [
        *("PATH_READ:READ FILES", "PATH_READ_WRITE:READ FILES", "PATH_READ_WRITE:WRITE FILES"),
        *("READ:SELECT", "READ_VOLUME:READ VOLUME", "READ_WRITE:MODIFY", "READ_WRITE:SELECT"),
        *("WRITE_VOLUME:READ VOLUME", "WRITE_VOLUME:WRITE VOLUME"),
    ]


def test_staging_a_table_takes_a_free_path_and_both_privileges(evaluator):
    asked = rules(
        evaluator,
        """GRANT CREATE EXTERNAL TABLE, EXTERNAL USE LOCATION ON EXTERNAL LOCATION lake TO ana;
        GRANT CREATE EXTERNAL TABLE ON EXTERNAL LOCATION lake TO bo;
        GRANT EXTERNAL USE LOCATION ON EXTERNAL LOCATION lake TO root;""",
    )
    assert [
        who
        for who in ("ana", "bo", "root")
        if asked.holds("may_stage_table", who, "s3://lake/new", "")
    ] == ["ana"]
    for taken in ("s3://lake/tables/t/x", "s3://lake/managed/x", "s3://pond/x"):
        assert not asked.holds("may_stage_table", "ana", taken, "")


def test_a_share_lists_its_tables_to_its_recipients(evaluator):
    asked = rules(evaluator, SHARED)
    assert list(asked.answers("share_lists", "RECIPIENT r", "SHARE one", None)) == ["c.s.t"]
    metrics = "CREATE VIEW c.s.m WITH METRICS LANGUAGE YAML AS $$\nversion: 1.1\nsource: c.s.t\nmeasures: [{name: n, expr: count(1)}]\n$$;"
    whole = rules(evaluator, f"{SHARED} {metrics} ALTER SHARE two ADD SCHEMA c.s;")
    assert sorted(whole.answers("share_lists", "RECIPIENT r", "SHARE two", None)) == [
        "c.s.t",
        "c.s.u",
        "c.s.v",
    ]
    assert not asked.answers("share_lists", "RECIPIENT stranger", "SHARE one", None)


def test_one_share_does_not_deliver_for_another(evaluator):
    unowned = "CREATE SHARE three; ALTER SHARE three ADD TABLE c.s.t; GRANT SELECT ON SHARE three TO RECIPIENT r;"
    not_granted = (
        "CREATE SHARE four; ALTER SHARE four ADD TABLE c.s.t; ALTER SHARE four OWNER TO ana;"
    )
    asked = rules(evaluator, SHARED + unowned + not_granted)
    shares = "one", "two", "three", "four"
    assert [
        s for s in shares if asked.holds("share_delivers", "RECIPIENT r", f"SHARE {s}", "c.s.t")
    ] == ["one"]


def test_files_are_handed_out_only_for_a_whole_table(evaluator):
    asked = rules(evaluator, SHARED + "ALTER SHARE one ADD TABLE c.s.u PARTITION (id = 1);")
    tables = "c.s.t", "c.s.u", "c.s.v"
    counts = [len(asked.answers("files_are_not_shared", "SHARE one", t, None)) for t in tables]
    assert counts == [0, 1, 1]
    assert not asked.answers(
        "files_are_not_shared", "SHARE two", "c.s.u", None
    )  # as through its schema


def test_only_active_admins_see_the_directory(evaluator):
    def admins(sql):
        asked = rules(evaluator, sql)
        return [who for who in ("ana", "boss", "root") if asked.holds("sees_directory", who)]

    assert admins("") == ["boss", "root"]
    assert admins("ALTER USER boss SET INACTIVE; ALTER USER root SET INACTIVE;") == []


def test_bindings_and_policies_are_for_those_who_oversee(evaluator):
    asked = rules(
        evaluator, "GRANT READ METADATA ON CATALOG c TO ana; BIND CATALOG c TO WORKSPACE bi;"
    )

    def seen_by(rule, securable, workspace):
        return [
            who for who in ("ana", "bo", "boss") if asked.holds(rule, who, securable, workspace)
        ]

    assert (
        seen_by("sees_bindings", "c", "bi")
        == seen_by("sees_policies", "c.s", "bi")
        == ["ana", "boss"]
    )
    assert seen_by("sees_bindings", "c", "") == ["boss"]
    assert seen_by("sees_bindings", "c.s", "bi") == []


def test_the_summary_is_for_whoever_can_sign_in(evaluator):
    asked = rules(evaluator, "ALTER USER bo SET INACTIVE; ALTER WORKSPACE bi ADD USER ana, bo;")
    people = "ana", "bo", "boss", "nobody"
    assert [who for who in people if asked.holds("may_enter_metastore", who, "bi")] == ["ana"]
    assert not asked.holds("may_enter_metastore", "ana", "typo")


def test_effective_grants_show_groups_only_to_their_members_and_to_overseers(evaluator):
    asked = rules(evaluator)

    def told(grantee, other):
        people = "ana", "bo", "boss"
        return [
            who for who in people if asked.holds("sees_grant_reach", who, "c", grantee, other, "")
        ]

    assert told("ana", "ana") == ["ana", "bo", "boss"]
    assert told("team", "ana") == ["ana", "boss"]
    assert told("others", "ana") == []
