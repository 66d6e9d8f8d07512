"""What the test language cannot show. tests/mutants.py runs these too, so they take no fixture
other than `evaluator`."""

import pytest

import policycore

BASE = """
CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER ana;
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (id INT, Email STRING, region STRING);
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
"""
LAKE = "CREATE EXTERNAL LOCATION raw URL 's3://b/raw' WITH (STORAGE CREDENTIAL role);"


def load(evaluator, sql=""):
    return policycore.loads(BASE + sql, evaluator=evaluator)


def problems(evaluator, sql, **options):
    with pytest.raises(policycore.LoadError) as raised:
        policycore.loads(sql, evaluator=evaluator, **options)
    return [each.message for each in raised.value.problems]


def test_vouched_groups_add_to_stored_ones(evaluator):
    engine = load(
        evaluator,
        """CREATE GROUP staff WITH GROUP team; CREATE SERVICE PRINCIPAL robot;
        GRANT SELECT ON c.s.t TO staff; GRANT SELECT ON c.s.t TO robot;""",
    )
    assert engine.check("ana", "SELECT", "c.s.t", groups=[])
    assert engine.check("bo", "SELECT", "c.s.t", groups=["team"])
    assert engine.check("newcomer", "SELECT", "c.s.t", groups=["team"])
    assert not engine.check("newcomer", "SELECT", "c.s.t", groups=["unheard of"])
    assert not engine.check("bo", "SELECT", "c.s.t", groups=["ana", "robot"])


def test_vouching_does_not_make_a_caller_the_admins_of_a_workspace(evaluator):
    engine = load(evaluator, "GRANT USAGE ON SCHEMA hive_metastore.old TO admins;")
    assert not engine.check("admins", "USAGE", "SCHEMA hive_metastore.old", groups=[])


def test_show_grants_has_the_inherited_rows_that_reach_the_kind(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT, READ VOLUME ON SCHEMA c.s TO team; GRANT MODIFY ON c.s.t TO bo;
        GRANT BROWSE ON CATALOG c TO bo; GRANT SELECT ON c.other.t TO bo; CREATE SHARE sh;
        GRANT READ METADATA, CREATE CATALOG ON METASTORE TO auditors;""",
    )
    assert engine.show_grants("c.s.t") == [
        ("auditors", "READ METADATA", "METASTORE", ""),
        ("bo", "MODIFY", "TABLE", "c.s.t"),
        ("team", "SELECT", "SCHEMA", "c.s"),
    ]
    assert engine.show_grants("SHARE sh") == []


def test_show_grants_gives_others_only_their_own_rows(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT ON c.s.t TO team; GRANT MANAGE ON c.s.t TO bo;
        BIND CATALOG c TO WORKSPACE bi; BIND CATALOG c TO WORKSPACE shut;
        ALTER WORKSPACE shut ADD USER bo;""",
    )

    def grantees(principal, workspace):
        rows = engine.show_grants("c.s.t", principal=principal, workspace=workspace)
        return [row.principal for row in rows]

    assert grantees("bo", "bi") == ["bo", "team"]
    assert grantees("ana", "bi") == ["team"]
    assert grantees("ana", "shut") == grantees("ana", None) == []


def test_listings_show_what_the_asker_may_see(evaluator):
    engine = load(evaluator, "CREATE TABLE c.s.u; CREATE TABLE d.s.t; GRANT SELECT ON c.s.t TO ana")
    assert engine.show_catalogs() == ["c", "d"]
    assert engine.show_catalogs(principal="ana") == ["c"]
    assert engine.show_schemas("c", principal="ana") == ["s"]
    assert engine.show_tables("c.s", principal="ana") == [("s", "t", False)]
    assert engine.show_tables("c.s", principal="bo") == []


def test_managed_data_lands_in_the_nearest_storage(evaluator):
    # The nearer storage sorts later, so that a second answer would show.
    engine = load(evaluator, "CREATE TABLE c.other.t; CREATE TABLE d.s.t;")
    assert engine.storage_location("c.s.t") is None
    engine.execute("ALTER METASTORE SET LOCATION 's3://m'")
    engine.execute("ALTER CATALOG c SET MANAGED LOCATION 's3://n'")
    engine.execute("ALTER SCHEMA c.s SET MANAGED LOCATION 's3://o'")
    engine.execute("CREATE CATALOG e MANAGED LOCATION 's3://a'")
    names = ["d.s.t", "c", "c.other", "c.other.t", "c.s", "c.s.t"]
    assert [engine.storage_location(name)[-1] for name in names] == list("mnnnoo")


def test_no_spelling_of_a_path_gets_round_its_table(evaluator):
    engine = load(
        evaluator,
        LAKE
        + """CREATE TABLE c.s.ext LOCATION 's3://b/raw/ext'; GRANT SELECT ON c.s.ext TO bo;
        GRANT READ FILES ON EXTERNAL LOCATION raw TO ana;""",
    )
    for path in (
        "s3://b/raw/ext",
        "s3://b/raw/x/../ext/0",
        "s3://b//raw/./ext//0",
        "s3://b/raw/%65xt/0",
        "s3://b/raw%2Fext/0",
        "s3://b/raw/%2565xt/0",
        "s3://b/raw\\ext/0",
        "s3a://b/raw/ext/0",
        "S3://B/raw/ext/0",
    ):
        assert not engine.check("ana", "READ FILES", path), path
        assert engine.check("bo", "READ FILES", path), path
    assert engine.check("ana", "READ FILES", "s3://b/raw/EXT/0")  # keys are case-sensitive


def test_a_decision_carries_each_mask_with_its_arguments(evaluator):
    engine = load(
        evaluator,
        """GRANT SELECT ON SCHEMA c.s TO `account users`;
        CREATE FUNCTION c.s.five(v STRING, a STRING, b STRING, c STRING, d STRING, e STRING)
          RETURN NULL;
        CREATE FUNCTION c.s.two(a STRING, b INT) RETURN a = 'EU';
        ALTER TABLE c.s.t ALTER COLUMN email SET TAGS ('pii' = 'email', 'level' = 'x');
        ALTER TABLE c.s.t ALTER COLUMN id SET TAGS ('pii' = 'id');
        ALTER TABLE c.s.t ALTER COLUMN region SET TAGS ('geo' = 'eu', 'pii2' = 'no');
        ALTER SCHEMA c.s SET TAGS ('tier' = 'high', 'pii' = 'some');
        CREATE POLICY hide ON CATALOG c COLUMN MASK c.s.five TO team FOR TABLES
          MATCH COLUMNS has_tag('pii') AS x, has_tag('geo') AS g ON COLUMN x USING COLUMNS (
            g, get_tag_value('tier'), get_column_tag_value(x, 'pii'),
            get_column_tag_value(g, 'pii'), x);
        ALTER TABLE c.s.t SET ROW FILTER c.s.two ON (region, 3);""",
    )
    decision = engine.check("ana", "SELECT", "c.s.t")
    assert decision.allowed
    assert not decision
    assert {column: mask.arguments for column, mask in decision.masks.items()} == {
        "Email": ("region", "'high'", "'email'", "NULL", "email"),
        "id": ("region", "'high'", "'id'", "NULL", "id"),
    }
    assert decision.masks["id"].function == "c.s.five"
    assert decision.row_filter[:2] == ("c.s.two", ("region", "3"))
    assert not engine.check("bo", "SELECT", "c.s.t").masks
    assert engine.check("ana", "DESCRIBE", "c.s.t")


def test_a_repeated_check_still_carries_its_masks(evaluator):
    sql = """GRANT SELECT ON c.s.t TO ana; CREATE FUNCTION c.s.hide(v STRING) RETURN NULL;
        ALTER TABLE c.s.t ALTER COLUMN id SET MASK c.s.hide;"""
    engine = policycore.loads(BASE + sql, evaluator=evaluator, cache_size=0)
    assert [list(engine.check("ana", "SELECT", "c.s.t").masks) for _ in "12"] == [["id"], ["id"]]


def test_a_checked_statement_cannot_escape(evaluator):
    engine = load(evaluator, "GRANT SELECT ON c.s.assumed TO bo; ALTER SCHEMA c.s OWNER TO ana;")
    for statement in (
        "RESET SESSION AUTHORIZATION",
        "SET SESSION AUTHORIZATION bo",
        "GRANT SELECT ON c.s.unknown TO bo",
        "GRANT SELECT ON c.s.t TO stranger",
        "CREATE TABLE c.s.assumed (id INT)",
        "CREATE TABLE c.unknown.t (id INT)",
        "ALTER GROUP team ADD USER bo",
        "CREATE WORKSPACE mine WITH CATALOG",
        "GRANT SELECT ON c.s.t TO bo; GRANT MANAGE ON CATALOG c TO ana",
    ):
        with pytest.raises(policycore.LoadError):
            engine.execute(statement, principal="ana")
    with pytest.raises(policycore.RequestError):
        engine.execute("GRANT SELECT ON c.s.t TO bo", principal=None)
    assert engine.revision == 0
    engine.execute("GRANT SELECT ON c.s.t TO bo", principal="ana")
    assert engine.check("bo", "SELECT", "c.s.t")


def test_a_denial_admits_only_to_what_the_principal_may_know_of(evaluator):
    engine = load(
        evaluator,
        """CREATE VIEW c.s.hidden AS SELECT 1; GRANT SELECT ON c.s.hidden TO bo;
        GRANT MODIFY ON c.s.t TO team; CREATE TABLE c.s.owned; ALTER TABLE c.s.owned OWNER TO ana;
        CREATE VIEW c.seen.v AS SELECT * FROM c.s.t; ALTER VIEW c.seen.v OWNER TO bo;
        GRANT SELECT ON SCHEMA c.seen TO ana; ALTER WORKSPACE shut ADD USER bo;""",
    )

    def message(action, table, **context):
        with pytest.raises(policycore.PermissionDenied) as raised:
            engine.require("ana", action, table, **context)
        return str(raised.value).replace(table, "T")

    assert message("MODIFY", "c.s.hidden") == message("MODIFY", "c.s.absent")
    assert "does not have MODIFY" in message("MODIFY", "c.s.absent")
    assert "does not have SELECT" in message("MODIFY", "c.s.t")
    assert "owner of one of the underlying" in message("SELECT", "c.seen.v")
    assert "does not have" not in message("SELECT", "c.s.owned", workspace="shut")


def test_strict_assumes_nothing(evaluator):
    sql = "GRANT SELECT ON c.s.u TO ana; GRANT SELECT ON c.s.t TO cy; BIND CATALOG c TO WORKSPACE w"
    assert problems(evaluator, BASE + sql, strict=True) == [
        "table c.s.u does not exist",
        "principal cy does not exist",
        "workspace w does not exist",
    ]


def test_two_statements_of_one_sort_do_not_vouch_for_each_other(evaluator):
    twice = "CREATE TABLE c.s.orders;" + "REVOKE SELECT ON c.s.ordres FROM ana;" * 2
    assert problems(evaluator, BASE + twice) == [
        "nothing else names c.s.ordres, and it is one letter from c.s.orders"
    ]
    assert not load(evaluator, twice + "GRANT SELECT ON c.s.ordres TO bo;").problems


def test_a_call_that_could_hide_governance_is_a_problem(evaluator):
    assert problems(evaluator, BASE + "CALL c.s.setup();") == [
        "cannot tell what this CALL does: c.s.setup is in none of the sources"
    ]


def test_a_refusal_names_the_way_out(evaluator):
    sql = """CREATE SERVICE PRINCIPAL `4f1c` DISPLAY_NAME 'deployer';
        GRANT SELECT ON c.s.t TO deployer; GRANT EXECUTE ON c.s.t TO ana;"""
    with pytest.raises(policycore.LoadError) as raised:
        load(evaluator, sql)
    display_name, misfit = (each.advice for each in raised.value.problems)
    assert "`4f1c`" in display_name
    assert "MODIFY, READ METADATA, SELECT" in misfit


def those_of(engine, candidates, predicate, *row):
    """The candidates for which the predicate holds, each in the place of the `...`."""
    with engine.estate() as estate:
        holds = estate.evaluator.holds
        return [c for c in candidates if holds(predicate, *(c if v is ... else v for v in row))]


def test_only_manage_and_read_metadata_flow_from_an_owner(evaluator):
    engine = load(evaluator, "ALTER SCHEMA c.s OWNER TO ana; GRANT SELECT ON c.s.t TO ana;")
    privileges = ["MANAGE", "READ METADATA", "SELECT"]
    assert those_of(engine, privileges, "oversees", "ana", ..., "c.s.t", "") == privileges[:2]


def test_the_quick_tests_spare_ordinary_tables(evaluator):
    engine = load(
        evaluator,
        """CREATE FUNCTION c.s.hide(v STRING) RETURN NULL; CREATE TABLE c.s.plain (id INT);
        CREATE FUNCTION c.s.listed() RETURN EXISTS (SELECT 1 FROM c.s.plain);
        SET TAG ON COLUMN c.s.t.email pii; CREATE TABLE c.other.t (id INT);
        CREATE POLICY mask ON CATALOG c COLUMN MASK c.s.hide TO ana FOR TABLES
          MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;
        CREATE POLICY lock ON CATALOG c TO ana DENY MANAGE ACCESS CONTROL FOR TABLES;
        CREATE POLICY rows ON SCHEMA c.other ROW FILTER c.s.listed TO ana FOR TABLES;""",
    )
    tables = ["c.s.plain", "c.s.t", "c.other.t"]
    assert those_of(engine, tables, "may_be_protected", ...) == ["c.s.t", "c.other.t"]
    assert those_of(engine, tables, "might_fail_closed", ...) == ["c.other.t"]


def test_who_sees_which_records_of_information_schema(evaluator):
    engine = load(
        evaluator,
        """GRANT BROWSE, APPLY TAG ON CATALOG c TO browser; GRANT SELECT ON c.s.t TO team;
        GRANT MANAGE ON c.s.t TO manager; ALTER SCHEMA c.s OWNER TO owner;
        ALTER METASTORE OWNER TO admin; ALTER CATALOG d OWNER TO bo;
        GRANT USAGE ON SCHEMA hive_metastore.old TO ana;""",
    )
    people = ["bo", "browser", "ana", "manager", "owner", "admin"]
    assert those_of(engine, people, "sees_record", ..., "c.s.t", "") == people[1:]
    assert those_of(engine, people, "sees_lineage", ..., "c.s.t", "") == people[1:]
    assert those_of(engine, people, "sees_definition", ..., "c.s.t", "") == people[2:]
    assert those_of(engine, people, "sees_record", ..., "hive_metastore.old", "") == []
    seeing = those_of(engine, people, "sees_privilege_record", ..., "c.s.t", "team", "")
    assert seeing == ["ana", "owner", "admin"]


def test_only_admins_see_groups_and_no_local_one_of_another_workspace(evaluator):
    engine = load(
        evaluator,
        """CREATE WORKSPACE w; CREATE WORKSPACE other; ALTER WORKSPACE w ADD ADMIN bo;
        CREATE GROUP near IN WORKSPACE w; CREATE GROUP far IN WORKSPACE other;""",
    )
    names = ["team", "near", "far", "ana"]
    assert those_of(engine, names, "sees_group", "bo", ..., "w") == ["team", "near"]
    assert those_of(engine, names, "sees_group", "bo", ..., "other") == []
    assert those_of(engine, names, "sees_group", "ana", ..., "w") == []


def test_a_privilege_that_is_only_inherited_is_not_used_where_it_is_granted(evaluator):
    engine = load(evaluator, "GRANT SELECT ON SCHEMA c.s TO ana; CREATE SCHEMA hive_metastore.old;")
    assert not engine.check("ana", "SELECT", "SCHEMA c.s").allowed
    legacy = engine.check("ana", "SELECT", "SCHEMA hive_metastore.old", compute="no_isolation")
    assert not legacy.allowed


def test_vouching_does_not_revive_a_deactivated_user(evaluator):
    engine = load(evaluator, "GRANT SELECT ON c.s.t TO team; ALTER USER ana SET INACTIVE;")
    assert not engine.check("ana", "SELECT", "c.s.t", groups=["team"]).allowed
    assert engine.show_grants("c.s.t", principal="ana") == []


def test_a_body_sees_a_vouched_group_that_no_source_declares(evaluator):
    def seen(tested, vouched):
        engine = load(
            evaluator,
            f"""CREATE FUNCTION c.s.f(v STRING) RETURN IF(is_account_group_member('{tested}'), '*', v);
            ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.f; GRANT SELECT ON c.s.t TO team;""",
        )
        return engine.sees("ana", "c.s.t.email", groups=[vouched])

    assert (seen("temps", "temps"), seen("temps", "others")) == ("masked", "clear")
    assert {seen(each, each) for each in ("bo", "users", "admins")} == {"clear"}
