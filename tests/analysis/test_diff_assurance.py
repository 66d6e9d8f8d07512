"""`diff` reassures only when the sources prove it, and stays quiet when they do."""

import pytest

import policycore

COMPLETE = """
CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (region STRING, ssn STRING);
CREATE GROUP interns WITH USER ian; CREATE GROUP analysts WITH USER ana;
CREATE GOVERNED TAG pii VALUES ('ssn'); ALTER TABLE c.s.t ALTER COLUMN ssn SET TAGS ('pii' = 'ssn');
CREATE FUNCTION c.s.hide(v STRING) RETURN '*';
"""
GATES = "GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;"
MASK = (
    "CREATE OR REPLACE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO {} FOR TABLES"
    " MATCH COLUMNS has_tag('pii') AS col ON COLUMN col;"
)


def diff(before, change):
    return policycore.diff(policycore.loads(before), policycore.loads(before + change))


def test_a_grant_behind_an_open_gate_is_a_gain():
    fragment = "GRANT SELECT ON c.s.t TO analysts;"
    result = diff(fragment, "GRANT ALL PRIVILEGES ON SCHEMA c.s TO `account users`;")
    gain = next(
        each for each in result.gains if each.securables == ["c.s.t"] and "SELECT" in each.access
    )
    assert (gain.principals, "leave open" in gain.condition) == (["account users"], True)
    assert "+ account users may gain" in str(result)
    assert "leave open" in result.to_markdown()
    assert not (result.losses or result.dormant)
    (loss, *_) = diff(fragment, "REVOKE SELECT ON c.s.t FROM analysts;").changes
    assert (loss.direction, loss.principals) == ("loss", ["analysts"])


def test_a_grant_behind_a_closed_gate_is_dormant():
    result = diff(
        COMPLETE + "GRANT USE CATALOG ON CATALOG c TO analysts;",
        "GRANT SELECT ON c.s.t TO interns;",
    )
    assert not result
    (dormant,) = result.dormant
    assert "interns was granted SELECT on table c.s.t" in str(dormant)
    assert str(result).endswith("No one's access changes today. 1 dormant change(s).")
    assert result.to_dict()["dormant"][0]["origin"]["line"] == 6


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ("ALTER TABLE c.s.t ALTER COLUMN ssn UNSET TAGS ('pii');", "no longer: c.s.t.ssn is tagged pii=ssn"),
        ("ALTER GROUP analysts ADD USER ian;", "ian is a member of analysts"),
        (MASK.format("interns"), "policy p is set on catalog c"),
        ("ALTER TABLE c.s.t ALTER COLUMN ssn SET MASK c.s.hide;", "the mask on ssn is set"),
    ],
)  # fmt: skip
def test_other_changes_with_no_effect_today_are_listed(change, text):
    result = diff(COMPLETE + GATES, change)
    assert (result.changes, [text in str(each) for each in result.dormant]) == ([], [True])


def test_a_removed_tag_is_listed_beside_another_change_to_its_table():
    change = (
        "ALTER TABLE c.s.t ALTER COLUMN ssn UNSET TAGS ('pii'); GRANT SELECT ON c.s.t TO interns;"
    )
    result = diff(COMPLETE + GATES, change)
    assert (len(result.gains), len(result.dormant)) == (1, 1)


@pytest.mark.parametrize(
    "change",
    [
        "CREATE CATALOG c; CREATE SCHEMA c.s;",  # declaring what was open is no loss
        "CREATE TABLE d.s.unrelated (x INT);",
        "COMMENT ON TABLE c.s.t IS 'x';",
        "GRANT SELECT ON c.s.t TO analysts;",
    ],
)
def test_it_stays_quiet_on_a_fragment(change):
    result = diff("GRANT SELECT ON c.s.t TO analysts; GRANT SELECT ON c.s.t TO hr;", change)
    assert str(result) == "No one's access changes."


def test_a_grant_on_a_schema_whose_tables_no_source_names():
    before = COMPLETE + GATES + "CREATE SCHEMA c.raw;"
    (gain,) = diff(before, "GRANT SELECT ON SCHEMA c.raw TO interns;").changes
    assert str(gain).startswith("+ interns and ian gain SELECT on whatever is in schema c.raw that")
    assert diff(
        before + "GRANT SELECT ON SCHEMA c.raw TO interns;", "ALTER GROUP interns ADD USER ana;"
    ).gains
    (gain,) = diff(COMPLETE + GATES, "GRANT SELECT ON CATALOG c TO interns;").changes
    assert gain.securables == ["c.s.t"]


@pytest.mark.parametrize(
    ("before", "change"),
    [
        (GATES + "GRANT SELECT ON c.s.t TO g1;", "GRANT MODIFY ON c.s.t TO g2;"),
        (GATES + "GRANT SELECT ON c.s.t TO g1; GRANT SELECT, MODIFY ON c.s.t TO g3;", "GRANT MODIFY ON c.s.t TO g2;"),
        (GATES + "GRANT SELECT ON c.s.t TO analysts;", "GRANT MODIFY ON c.s.t TO g2;"),
        ("GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO analysts; GRANT SELECT ON c.s.t TO g3;", "GRANT SELECT ON c.s.t TO g1;"),
        (GATES + "GRANT SELECT ON c.s.t TO g1;" + MASK.format("g1"), MASK.format("g1 EXCEPT g2")),
        (GATES + "GRANT SELECT ON c.s.t TO g1;" + MASK.format("g2, g3"), MASK.format("g3")),
        (GATES + "GRANT SELECT ON c.s.t TO ana;" + MASK.format("`account users`"), MASK.format("g1")),
    ],
)  # fmt: skip
def test_a_gain_that_takes_an_unknown_membership(before, change):
    groups = "CREATE GROUP g1; CREATE GROUP g2; CREATE GROUP g3;"
    gains = diff(COMPLETE + groups + before, change).gains
    assert gains and all(each.condition for each in gains)


def test_a_schemas_gate_behind_an_open_one():
    assert diff("GRANT SELECT ON c.s.t TO hr;", "GRANT USE SCHEMA ON SCHEMA c.s TO hr;").gains


def test_people_are_named_before_they_are_counted():
    crowd = "ALTER GROUP interns ADD USER " + ", ".join(f"u{n}" for n in range(9)) + ";"
    (gain,) = diff(COMPLETE + GATES + crowd, "GRANT SELECT ON c.s.t TO interns;").changes
    assert gain.whom() == "interns, ian, u0, u1, u2, u3 and 5 more"


@pytest.mark.parametrize(
    ("url", "directions"),
    [("s3://b", ["gain"]), ("s3://b/public/old", ["loss"]), ("s3://b/hr", ["gain", "loss"])],
)
def test_a_location_that_moves_reaches_other_files(url, directions):
    before = """CREATE EXTERNAL LOCATION raw URL 's3://b/public' WITH (STORAGE CREDENTIAL role);
    GRANT READ FILES ON EXTERNAL LOCATION raw TO interns;"""
    changes = diff(before, f"ALTER EXTERNAL LOCATION raw SET URL '{url}'").changes
    assert [each.direction for each in changes] == directions
    assert changes[0].access[0].startswith("READ FILES at s3://b")


CALLER_TESTS = [
    "is_member(concat('adm', 'ins'))",
    "current_user() LIKE 'b%o'",
    "lower(current_user()) LIKE '_o'",
    "current_user() > 'b' AND current_user() < 'c'",
    "split_part(current_user(), 'o', 1) = 'b'",
    "current_user() = '\\u0062o'",
    "is_account_group_member('\\u0068r')",
    "c.s.fits(current_user(), 'b%')",
]


@pytest.mark.parametrize("condition", CALLER_TESTS)
def test_a_caller_is_told_from_the_others_however_a_body_tests_for_them(condition):
    before = policycore.loads("""
        CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE GROUP hr WITH USER bo;
        CREATE WORKSPACE bi; ALTER WORKSPACE bi ADD ADMIN bo;
        CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t (email STRING);
        CREATE FUNCTION c.s.fits(who STRING, pattern STRING) RETURN who LIKE pattern;
        CREATE VIEW c.s.v AS SELECT '*' AS email FROM c.s.t;
        GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO `account users`;
        GRANT SELECT ON c.s.v TO `account users`""")
    after = before.fork()
    after.execute(f"ALTER VIEW c.s.v AS SELECT IF({condition}, email, '*') AS email FROM c.s.t")
    users = ["ana", "bo", "cy"]
    assert [after.sees(each, "c.s.v.email", workspace="bi") for each in users] == [
        "masked",
        "clear",
        "masked",
    ]
    assert set(after.who_sees("c.s.t.email", workspace="bi")).intersection(users) == {"bo"}
    in_bi = [
        each for each in policycore.diff(before, after).gains if "bi" in (each.workspaces or ["bi"])
    ]
    assert {who for each in in_bi for who in each.principals}.intersection(users) == {"bo"}
