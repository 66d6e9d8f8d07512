"""Listings, invariants and diffs tell apart tables that differ only in where they lie."""

import pytest

import policycore
from policycore.testing import assert_holds

ESTATE = """
CREATE EXTERNAL LOCATION raw URL 's3://b' WITH (STORAGE CREDENTIAL k);
CREATE TABLE c.s.a (id INT) LOCATION 's3://b/a'; CREATE TABLE c.s.b (id INT);
CREATE SCHEMA c.kept MANAGED LOCATION 's3://b/kept'; CREATE TABLE c.kept.t (id INT);
GRANT ALL PRIVILEGES ON CATALOG c TO ana;
"""
LIMIT = "ALTER STORAGE CREDENTIAL k SET READ ONLY;"


def test_a_read_only_table_does_not_answer_for_a_writable_one():
    with pytest.raises(AssertionError, match=r"on c\.s\.b\n"):
        assert_holds(policycore.loads(ESTATE + LIMIT), "ASSERT NOBODY CAN MODIFY ON TABLES IN c;")


def test_a_diff_shows_the_tables_behind_a_read_only_credential():
    report = str(policycore.diff(policycore.loads(ESTATE), policycore.loads(ESTATE + LIMIT)))
    assert "ana loses DELETE, INSERT, MODIFY, UPDATE on 2 tables in c" in report
