"""The typed reader gives back what the statements said."""

import pytest

import policycore
from policycore.language.conditions import ALWAYS, has_tag
from policycore.language.statements import Argument
from policycore.metastore.objects import Assignment, Column

SQL = """CREATE USER ana; CREATE GROUP sellers WITH USER ana; CREATE WORKSPACE main;
CREATE CATALOG c; CREATE SCHEMA c.s;
CREATE TABLE c.s.t (Id INT COMMENT 'key', mail STRING) COMMENT 'People';
ALTER TABLE c.s.t OWNER TO sellers; ALTER TABLE c.s.t SET TAGS ('tier' = 'gold');
ALTER TABLE c.s.t ALTER COLUMN mail SET TAGS ('pii');
CREATE VIEW c.s.v AS SELECT id FROM c.s.t WHERE current_user() = mail;
CREATE FUNCTION c.s.f(a STRING, b INT) RETURN '*';
ALTER TABLE c.s.t ALTER COLUMN mail SET MASK c.s.f USING COLUMNS (id);
CREATE POLICY hide ON SCHEMA c.s COLUMN MASK c.s.f TO sellers EXCEPT ana FOR TABLES
  MATCH COLUMNS has_tag('pii') AS m, has_tag('other') ON COLUMN m USING COLUMNS (1);
GRANT SELECT, MODIFY ON TABLE c.s.t TO sellers; GRANT SELECT ON TABLE c.s.elsewhere TO guests;
REVOKE MODIFY ON TABLE c.s.t FROM sellers;
BIND CATALOG c TO WORKSPACE main READ ONLY; ALTER WORKSPACE main ADD GROUP sellers;
"""


@pytest.fixture
def engine():
    return policycore.loads(SQL)


@pytest.fixture
def facts(engine):
    with engine.estate() as estate:
        return estate.facts


def test_a_securable(facts):
    table = facts.securable("c.s.t")
    assert table[:6] == ("c.s.t", "TABLE", "c.s", "sellers", "People", {"tier": "gold"})
    assert table.columns == (
        Column("Id", "INT", "key", {}),
        Column("mail", "STRING", None, {"pii": ""}),
    )
    assert (table.definition, table.is_assumed, table.origin.line) == (None, False, 3)
    assumed = facts.securable("c.s.elsewhere")
    assert (assumed.is_assumed, assumed.columns) == (True, None)
    assert facts.securable("c.s.missing") is None


def test_listings_of_securables(facts):
    assert facts.securable_names(["VIEW", "SCHEMA"]) == ["c.s", "c.s.v"]
    assert set(facts.children("c")) == {"c.s"}
    assert "c" in facts.children(None)


def test_a_body(facts):
    assert facts.body("c.s.v").text.startswith("SELECT id")
    assert (facts.read_by("c.s.v"), facts.readers_of("c.s.t")) == (["c.s.t"], ["c.s.v"])
    assert facts.tests_caller("c.s.v")
    assert not facts.tests_caller("FUNCTION c.s.f")


def test_principals_and_workspaces(facts):
    assert facts.principal("ana")[:6] == ("ana", "USER", None, None, True, False)
    assert facts.principal("guests").is_assumed
    assert facts.principal("nobody") is None
    assert set(facts.members_of("sellers")) == {"ana"}
    assert facts.assignments() == [Assignment("sellers", "user", "main")]
    assert [each[:3] for each in facts.bindings("c")] == [("c", "main", True)]


def test_grants(facts):
    (grant,) = facts.grants_on("c.s.t")
    assert (*grant[:3], grant.origin.line) == ("c.s.t", "SELECT", "sellers", 11)
    assert [*facts.grants_to("sellers")] == [grant] == [facts.grant(*grant[:3])]
    assert grant in facts.grants()
    (lost,) = facts.lost_grants()
    assert (lost.grant.privilege, lost.how) == ("MODIFY", "revoked")
    assert (lost.grant.origin.line, lost.origin.line) == (11, 12)


def test_masks_and_policies(facts):
    (mask,) = facts.direct_protections("c.s.t")
    assert mask[1:5] == ("c.s.t", "mail", "FUNCTION c.s.f", (Argument("column", "id"),))
    (policy,) = facts.policies("c.s")
    assert policy[1:8] == ("c.s", "hide", "mask", "TABLE", ("sellers",), ("ana",), ALWAYS)
    assert set(policy.matches) == {(has_tag("pii"), "m"), (has_tag("other"), "")}
    assert policy.arguments == (Argument("constant", "1"),)
    assert [facts.protection(each.id) for each in (mask, policy)] == [mask, policy]


def test_it_follows_its_own_estate_and_no_other(engine):
    fork = engine.fork()
    engine.execute("ALTER TABLE c.s.t OWNER TO ana")
    with engine.estate() as changed, fork.estate() as forked:
        assert (changed.facts.owner("c.s.t"), forked.facts.owner("c.s.t")) == ("ana", "sellers")
