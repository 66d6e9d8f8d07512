"""Comments are kept, follow what they describe, and are printed back."""

import pytest

import policycore
from policycore.export.script import sections

TABLE = "CREATE TABLE c.s.t (id INT COMMENT 'key', mail STRING) COMMENT 'People' ' we know';"


def comments(sql, **options):
    with policycore.loads(sql, **options).estate() as estate:
        return set(estate.store.origins("comment"))


def test_clauses_and_statements_set_comments():
    assert comments(f"""{TABLE}
        CREATE SCHEMA c.s COMMENT "Sales"; CREATE GOVERNED TAG pii DESCRIPTION 'Personal';
        CREATE FUNCTION c.s.f(a INT COMMENT 'not a column') COMMENT 'Twice' RETURN 2 * a;
        ALTER TABLE c.s.t ALTER COLUMN Mail COMMENT 'contact';
        ALTER TABLE c.s.t ADD COLUMN born DATE COMMENT 'birthday';
        COMMENT ON COLUMN c.s.t.id IS NULL; COMMENT ON CATALOG c IS 'For ${{nobody_knows}}';
    """) == {
        ("c", "", "For ${nobody_knows}"),
        ("c.s", "", "Sales"),
        ("c.s.t", "", "People we know"),
        ("c.s.t", "mail", "contact"),
        ("c.s.t", "born", "birthday"),
        ("FUNCTION c.s.f", "", "Twice"),
        ("GOVERNED TAG pii", "", "Personal"),
    }


@pytest.mark.parametrize(
    ("change", "table", "column"),
    [
        ("ALTER TABLE c.s.t RENAME TO u", "c.s.u", "id"),
        ("ALTER TABLE c.s.t RENAME COLUMN id TO n", "c.s.t", "n"),
        ("DROP TABLE c.s.t; UNDROP TABLE c.s.t", "c.s.t", "id"),
        ("COMMENT ON COLUMN c.s.t.unlisted IS 'x'", "c.s.t", "id"),
    ],
)
def test_comments_follow(change, table, column):
    assert comments(TABLE + change) == {(table, "", "People we know"), (table, column, "key")}


@pytest.mark.parametrize(
    "change",
    [
        "DROP SCHEMA c.s CASCADE",
        "CREATE OR REPLACE TABLE c.s.t (id INT)",
        "ALTER TABLE c.s.t DROP COLUMN id; COMMENT ON TABLE c.s.t IS ''",
    ],
)
def test_comments_go(change):
    assert comments(TABLE + change) == set()


def test_a_strict_load_refuses_a_comment_on_an_unknown_column():
    sql = f"CREATE CATALOG c; CREATE SCHEMA c.s; {TABLE} COMMENT ON COLUMN c.s.t.male IS 'x'"
    with pytest.raises(policycore.LoadError, match="has no column male"):
        comments(sql, strict=True)


def test_printed_comments_stay_text():
    sql = r"""CREATE TABLE c.s.t (`a.b` INT, n INT COMMENT 'it\'s; DROP TABLE t --\n$\{x}');
        COMMENT ON COLUMN c.s.t.`a.b` IS 'dotted'; COMMENT ON VOLUME c.s.v IS '\\'; DROP TABLE c.s.t"""
    with policycore.loads(sql).estate() as estate:
        printed = "\n".join(line for _, lines in sections(estate.facts) for line in lines)
    assert comments(printed, variables={"x": "filled"}) == comments(sql)
    assert len(comments(sql)) == 3
