from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

import policycore
from policycore.testing.coverage import Coverage
from policycore.testing.runner import Suite

FIXED = """CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER ana; CREATE WORKSPACE bi; \
CREATE WORKSPACE dev; CREATE GOVERNED TAG pii; CREATE TABLE c.s.t (id INT, email STRING); \
CREATE TABLE c.s.u (id INT); CREATE VIEW c.s.v AS SELECT * FROM c.s.t; \
ALTER VIEW c.s.v OWNER TO bo; CREATE FUNCTION c.s.hide(v STRING) RETURN '*'; \
ALTER TABLE c.s.t ALTER COLUMN email SET TAGS ('pii');"""
LINES = [
    "GRANT USE CATALOG ON CATALOG c TO `account users`;",
    "GRANT USE SCHEMA ON CATALOG c TO `account users`;",
    "GRANT USE SCHEMA ON SCHEMA c.s TO team;",
    "GRANT SELECT ON SCHEMA c.s TO team;",
    "GRANT SELECT ON c.s.t TO ana;",
    "GRANT SELECT ON c.s.t TO bo;",
    "GRANT MANAGE ON c.s.u TO bo;",
    "BIND CATALOG c TO WORKSPACE bi;",
    "BIND CATALOG c TO WORKSPACE dev READ ONLY;",
    "ALTER TABLE c.s.t ALTER COLUMN email SET MASK c.s.hide;",
    "CREATE POLICY p ON CATALOG c COLUMN MASK c.s.hide TO `account users` FOR TABLES"
    " MATCH COLUMNS has_tag('pii') AS x ON COLUMN x;",
]
TESTS = [
    "ASSERT ana CAN SELECT ON c.s.v IN WORKSPACE bi",
    "ASSERT ana CANNOT SELECT ON c.s.t",
    "ASSERT bo CANNOT SELECT ON c.s.u IN WORKSPACE bi MISSING SELECT ON c.s.u",
    "ASSERT EVERYBODY IN team CAN SELECT ON TABLES IN c IN WORKSPACE bi",
    "ASSERT EVERYBODY IN team SEES COLUMNS TAGGED pii MASKED IN WORKSPACE bi",
    "REVOKE SELECT ON c.s.t FROM ana; ASSERT ana CAN SELECT ON TABLES IN c IN WORKSPACE dev",
    "ASSERT NOBODY SEES COLUMNS TAGGED pii CLEAR",
    "ASSERT NOBODY CAN GRANT ON TABLES IN WORKSPACE dev",
    "ASSERT bo CAN OBTAIN SELECT ON c.s.u",
    "ASSERT ana CANNOT OBTAIN SELECT ON c.s.t",
    "GRANT SELECT ON c.s.t TO bo; ASSERT bo CAN SELECT ON c.s.t IN WORKSPACE bi",
    "ALTER TABLE c.s.t RENAME TO c.s.w; ASSERT bo SEES c.s.w.email MASKED IN WORKSPACE bi",
    "DROP POLICY p ON CATALOG c; ASSERT bo CANNOT MODIFY ON c.s.u",
    "SET SESSION AUTHORIZATION bo IN WORKSPACE bi; DROP TABLE c.s.u; ASSERT FAILS DROP TABLE c.s.t",
]


def suite_for(lines, tests):
    tests = tests or ["ASSERT FAILS CREATE USER ana"]  # a file must assert something
    with policycore.loads("\n".join([FIXED, *lines])).estate() as estate:
        return estate, Suite(Path("t"), estate, "".join(f"TEST 't'; {each};" for each in tests))


def check_against_deleting_each_line(lines, tests):
    estate, suite = suite_for(lines, tests)
    coverage, passing = Coverage(estate), []
    for test, case in zip(tests, suite.cases, strict=True):
        if not suite.run(case).failures:
            coverage.add(suite, case)
            passing.append(test)

    def is_spare(line):
        _, without = suite_for([each for each in lines if each != line], passing)
        return not any(result.failures for result in without.run_all())

    untested = [lines[each.origin.line - 2] for each in coverage.untested()]
    assert untested == list(filter(is_spare, lines))
    return untested


@settings(max_examples=25)
@given(
    st.sets(st.sampled_from(LINES), max_size=3),
    st.sets(st.sampled_from(TESTS), min_size=1, max_size=3),
)
@example({LINES[-1]}, set(TESTS))
def test_coverage_equals_deleting_each_line(left_out, tests):
    check_against_deleting_each_line(
        [each for each in LINES if each not in left_out], sorted(tests)
    )


def test_each_of_two_routes_is_spare_and_what_both_need_is_not():
    test = "ASSERT ana CAN SELECT ON c.s.t"
    assert check_against_deleting_each_line(LINES[:5], [test]) == LINES[1:5]


def test_grants_that_are_each_spare_but_not_together():
    spare = [
        "GRANT USE SCHEMA ON CATALOG c TO `account users`;",
        "GRANT USE SCHEMA ON SCHEMA c.s TO team;",
        "GRANT SELECT ON c.s.u TO `account users`;",
        "GRANT SELECT ON c.s.u TO team;",
        "GRANT SELECT ON c.s.t TO ana;",
    ]
    needed = [
        "GRANT USE CATALOG ON CATALOG c TO team;",
        "GRANT SELECT ON c.s.t TO team;",
        "GRANT SELECT ON c.s.v TO team;",
    ]
    test = "ALTER GROUP team ADD USER bo; ASSERT EVERYBODY IN team CAN SELECT ON TABLES IN c"
    assert check_against_deleting_each_line(spare + needed, [test]) == spare
