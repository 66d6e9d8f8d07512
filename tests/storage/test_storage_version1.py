"""What version 1 wrote must open for good. A change to stored facts needs a migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import policycore
from policycore import Recipient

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


def test_its_history_is_still_there(database, connect):
    statements = [each.statements for each in connect(database).history(limit=2)]
    assert [each.split()[0] for each in statements] == ["GRANT", "REVOKE"]
    readers = [
        "bo" in connect(database, as_of=n).who_can("SELECT", "prod.sales.events", workspace="bi")
        for n in (1, 2, 3)
    ]
    assert readers == [False, True, False]
