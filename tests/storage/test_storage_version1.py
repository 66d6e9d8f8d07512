"""What version 1 wrote must open for good. A change to stored facts needs a migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import policycore
from policycore import Recipient
from policycore.metastore.model import program
from policycore.persistence.audit.reading import AuditLog
from policycore.persistence.ledger import revisions

FOLDER = Path(__file__).parent / "version1"
ORDERS = "prod.sales.orders"


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "metastore.db")) as connection:
        connection.executescript((FOLDER / "metastore.dump").read_text())
    return path


@pytest.fixture(params=["snapshot", "database"])
def engine(request, database, connect):
    if request.param == "snapshot":
        return policycore.load(FOLDER / "estate.snapshot")
    return connect(database)


def test_it_decides_as_it_did(engine):
    def allowed(*question, workspace="bi"):
        return engine.check(*question, workspace=workspace).allowed

    assert engine.who_can("SELECT", ORDERS, workspace="bi") == ["ana", "analysts", "auditors", "cy"]
    assert not allowed("ana", "SELECT", ORDERS, workspace="lab")
    assert not allowed("ana", "MODIFY", "prod.sales.events")
    assert allowed("cy", "SELECT", ORDERS, workspace="ops")
    assert not allowed("ana", "SELECT", ORDERS, workspace="ops")
    assert allowed("cy", "EXECUTE", "prod.sales.churn")
    assert allowed("visitors", "READ FILES", "s3://lake/raw/part")
    assert not allowed("visitors", "READ FILES", "s3://lake/events/part")
    assert allowed("analysts", "SELECT", "hive_metastore.old.secret")
    assert not allowed("ana", "SELECT", "hive_metastore.old.secret")
    assert engine.check(Recipient("globex"), "SELECT", "prod.sales.events").allowed


def test_it_protects_as_it_did(engine):
    decision = engine.check("ana", "SELECT", ORDERS, workspace="bi")
    assert decision.masks["email"].function == "prod.sales.redact"
    assert (decision.row_filter.arguments, decision.row_filter.origin.line) == (("region",), 51)
    assert engine.sees("cy", f"{ORDERS}.email", workspace="bi") == "clear"
    sql = engine.rewrite("ana", "SELECT email FROM prod.sales.mine", workspace="bi").sql
    assert "'***'" in sql and "'EU'" in sql and "'ana'" in sql


def test_it_takes_further_statements(engine):
    engine.execute("UNDROP TABLE prod.sales.old")
    assert engine.storage_location("prod.sales.old").startswith("s3://lake/old")


@pytest.mark.parametrize("audit", [None, [].append], ids=["plain", "audited"])
def test_sources_are_applied_onto_it(database, connect, audit):
    shared, sources = connect(database, audit=audit), policycore.load(FOLDER / "estate.sql")
    sources.execute(
        f"REVOKE SELECT ON SCHEMA prod.sales FROM analysts; COMMENT ON TABLE {ORDERS} IS 'x'"
    )
    shared.apply(sources)
    later = connect(database, initial=sources)
    assert later.revision == 4 and not later.plan(sources)
    assert "ana" not in later.who_can("SELECT", ORDERS, workspace="bi")
    assert "ana" in connect(database, as_of=3).who_can("SELECT", ORDERS, workspace="bi")


def test_sources_in_which_an_upgrade_finds_comments_still_start_it(tmp_path, connect):
    sql = f"CREATE TABLE {ORDERS} (id INT)"
    connect(tmp_path / "m.db", initial=policycore.loads(sql))
    assert connect(tmp_path / "m.db", initial=policycore.loads(f"{sql} COMMENT 'x'")).revision == 0


def test_sources_in_which_an_upgrade_finds_whole_return_types_still_start_it(tmp_path, connect):
    def sources(returns):
        return policycore.loads(f"CREATE FUNCTION a.b.f() RETURNS {returns} RETURN SELECT 1")

    connect(tmp_path / "m.db", initial=sources("TABLE"))
    assert connect(tmp_path / "m.db", initial=sources("TABLE (a INT)")).revision == 0
    with pytest.raises(policycore.RequestError, match="other sources"):
        connect(tmp_path / "m.db", initial=sources("INT"))


def test_its_audit_log_is_read_whole():
    log = AuditLog(FOLDER / "audit.jsonl")
    assert [each.record["response"]["result"] for each in log] == ["protected", "denied", "changed"]
    assert [each[:3] for each in log.uses()] == [("ana", "SELECT", ORDERS)] and not log.notices


@pytest.mark.parametrize("unknown", ["comment", "settings"])
def test_a_reader_refuses_a_revision_with_what_it_does_not_know(
    database, connect, monkeypatch, unknown
):
    with connect(database) as writer:
        sources = policycore.loads(f"CREATE TABLE {ORDERS} (id INT) COMMENT 'x'", catalog="prod")
        writer.apply(sources)
    if unknown == "settings":
        monkeypatch.setattr(revisions, "_SETTINGS", {})
    else:
        monkeypatch.delitem(program().predicates, unknown)
    with pytest.raises(
        policycore.StorageError, match=rf"not know: {unknown}\(.*Upgrade policycore"
    ):
        connect(database)


def test_its_history_is_still_there(database, connect):
    statements = [each.statements for each in connect(database).history(limit=2)]
    assert [each.split()[0] for each in statements] == ["GRANT", "REVOKE"]
    readers = [
        "bo" in connect(database, as_of=n).who_can("SELECT", "prod.sales.events", workspace="bi")
        for n in (1, 2, 3)
    ]
    assert readers == [False, True, False]


def test_sources_that_now_give_more_comments_are_still_the_same_sources(connect, tmp_path):
    sql = "CREATE TABLE c.s.t (a INT) COMMENT 'kept before';"
    connect(tmp_path / "m.db", initial=policycore.loads(sql))
    more = policycore.loads(f"{sql} COMMENT ON COLUMN c.s.t.a IS 'kept only now'")
    assert connect(tmp_path / "m.db", initial=more).revision == 0
    with pytest.raises(policycore.RequestError, match="other sources"):
        connect(tmp_path / "m.db", initial=policycore.loads(sql.replace("before", "edited")))
