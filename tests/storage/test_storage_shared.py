import gc
import os
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone

import orjson
import pytest
import sqlalchemy as sa
from damage import damaged_json
from hypothesis import given
from hypothesis import strategies as st

import policycore
from policycore import Engine, LoadError, PermissionDenied, RequestError, StaleError, StorageError
from policycore.datalog.store import Change
from policycore.engine.shared import backend as shared
from policycore.errors import Origin
from policycore.persistence.errors import Unreadable
from policycore.persistence.ledger import ledger, revisions

ORDERS = "prod.sales.orders"
QUESTION = "analysts", "SELECT", ORDERS
GRANT = f"GRANT SELECT ON {ORDERS} TO analysts"
REVOKE = f"REVOKE SELECT ON {ORDERS} FROM analysts"
SETUP = f"""
CREATE TABLE {ORDERS} (id INT); CREATE USER bo; CREATE GROUP analysts;
GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO `account users`; GRANT MANAGE ON {ORDERS} TO bo;
"""


@pytest.fixture
def first(url, connect):
    return connect(url, initial=policycore.loads(SETUP))


@pytest.fixture
def unpolled(monkeypatch):
    monkeypatch.setattr("policycore.engine.shared.polling.keep_current", lambda engine: None)


@contextmanager
def database(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def test_a_change_reaches_others_by_itself(first, url, connect, durability):
    other = connect(url)
    first.execute(GRANT)
    durability.eventually(lambda: other.check(*QUESTION))
    assert other.rewrite("analysts", f"SELECT * FROM {ORDERS}")
    first.execute(REVOKE)
    assert other.sync() == 2 and not other.check(*QUESTION).allowed
    with pytest.raises(PermissionDenied):
        other.rewrite("analysts", f"SELECT * FROM {ORDERS}")


def test_initial_facts_never_replace_a_metastore(first, url, connect):
    first.execute(GRANT)
    assert connect(url, initial=policycore.loads(SETUP)).check(*QUESTION)


def test_a_manager_just_revoked_cannot_slip_a_grant_in(unpolled, first, url, connect):
    behind = connect(url)
    first.execute(f"REVOKE MANAGE ON {ORDERS} FROM bo")
    assert behind.check("bo", "GRANT", ORDERS)
    with pytest.raises(PermissionDenied):
        behind.execute(GRANT, principal="bo")
    assert first.sync() == 1


def test_what_is_refused_or_changes_nothing_makes_no_revision(first):
    with pytest.raises(LoadError):
        first.execute(f"{GRANT}; NONSENSE")
    first.execute(f"GRANT MANAGE ON {ORDERS} TO bo")
    assert (first.sync(), first.history(), first.check(*QUESTION).allowed) == (0, [], False)


def test_checks_go_on_during_a_commit_and_see_nothing_of_a_failed_one(first, monkeypatch):
    def fail(*_):
        with ThreadPoolExecutor() as threads:
            assert not threads.submit(first.check, *QUESTION).result(60).allowed
        raise OSError("no space")

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="no space"):
        patch.setattr(ledger.Ledger, "claim_checkpoint", fail)
        first.execute(GRANT)
    assert (first.sync(), first.check(*QUESTION).allowed) == (0, False)


def test_the_history_says_who_what_and_when_but_keeps_no_secret(first):
    before = datetime.now(UTC)
    first.execute(GRANT, principal="bo")
    first.execute(
        "CREATE CONNECTION c TYPE mysql OPTIONS (user :u, password 'hunter1', pin 4711) -- hunter2",
        parameters={"u": "hunter3"},
    )
    grant, connection = first.history()
    assert (grant.number, grant.principal, grant.statements) == (1, "bo", GRANT)
    assert [each[:3] for each in grant.changes] == [
        (True, "granted", (ORDERS, "SELECT", "analysts"))
    ]
    assert before <= grant.time <= connection.time <= datetime.now(UTC)
    assert connection.principal is None and connection.process.endswith(f":{os.getpid()}")
    assert connection.statements.endswith("OPTIONS (user :u, password ?, pin ?)")
    assert "hunter" not in repr(connection)
    assert (first.history(limit=1), first.history(after=0, limit=1)) == ([connection], [grant])


def test_the_past_can_be_asked_and_not_changed(first, url, connect):
    first.execute(GRANT)
    first.execute(REVOKE)
    then = first.history()[0].time.astimezone(timezone(timedelta(hours=-7)))
    for as_of in (1, then):
        past = connect(url, as_of=as_of)
        assert (past.sync(), past.who_can("SELECT", ORDERS)) == (1, ["analysts"])
    with pytest.raises(RequestError, match="read-only"):
        past.execute(REVOKE)
    for as_of in (3, -1, then - timedelta(days=1), datetime.now(), "1"):
        with pytest.raises(RequestError):
            connect(url, as_of=as_of)


def test_start_up_replays_only_what_follows_a_checkpoint(first, url, connect, monkeypatch):
    monkeypatch.setattr(shared, "CHECKPOINT_FROM", 10)
    writer = connect(url, schema="prod.sales")
    for _ in range(15):
        writer.execute(GRANT)
        writer.execute(REVOKE)
    first.sync()
    replayed, replay = [], ledger.replay
    monkeypatch.setattr(ledger, "replay", lambda *given: replayed.append(replay(*given)))
    for revision in range(31):
        replayed.clear()
        past = connect(url, as_of=revision)
        assert past.check(*QUESTION).allowed == (revision % 2 == 1) and len(replayed) < 10
    short = "bo", "GRANT", "orders"  # the writer's default schema is not saved for everyone
    assert writer.check(*short) and not past.check(*short)


def questions(tmp_path):
    """A call of every public method that reads facts."""
    query = "analysts", f"SELECT * FROM {ORDERS}"
    return {
        "check": QUESTION,
        "check_many": ([QUESTION],),
        "require": QUESTION,
        "explain": QUESTION,
        "sees": ("analysts", ORDERS),
        "who_can": QUESTION[1:],
        "who_sees": (ORDERS,),
        "what_can": QUESTION[:2],
        "show_grants": (ORDERS,),
        "show_catalogs": (),
        "show_schemas": ("prod",),
        "show_tables": ("prod.sales",),
        "storage_location": (ORDERS,),
        "rewrite": query,
        "explain_query": query,
        "lineage": (ORDERS,),
        "lint": (),
        "describe": (ORDERS,),
        "search": ("orders",),
        "query": ("member(A, B)",),
        "execute": (GRANT,),
        "fork": (),
        "save": (tmp_path / "estate.snapshot",),
    }


@pytest.mark.parametrize("audit", [None, [].append], ids=["plain", "audited"])
def test_a_stale_engine_refuses_every_question_and_recovers(
    url, connect, durability, tmp_path, audit
):
    engine = connect(url, initial=policycore.loads(SETUP + GRANT), max_staleness=0.3, audit=audit)
    calls = questions(tmp_path)
    reads_no_facts = {"problems", "accepted", "notices", "cache_info", "revision"}
    reads_no_facts |= {"close", "closed", "for_one_thread"}
    asks_the_database = {"sync", "plan", "apply", "history"}
    public = {name for name in vars(Engine) if name[0] != "_"}
    internal = {"estate", "heard_by", "asking", "kind_of_principal", "plan_ahead"}
    assert public - reads_no_facts - asks_the_database == {*calls, *internal}
    durability.eventually(lambda: durability.answer(engine))
    with database(url) as connection:
        connection.exec_driver_sql("ALTER TABLE policycore_head RENAME TO hidden")
    durability.eventually(
        lambda: durability.answer(engine) is None and engine._backend._lease.fault
    )
    for name, arguments in calls.items():
        with pytest.raises(StaleError, match="policycore_head"):
            getattr(engine, name)(*arguments)
    with database(url) as connection:
        connection.exec_driver_sql("ALTER TABLE hidden RENAME TO policycore_head")
    durability.eventually(lambda: durability.answer(engine))


def test_a_poll_that_hangs_ends_in_refusal(unpolled, tmp_path, connect, durability):
    engine = connect(tmp_path / "m.db", initial=policycore.loads(SETUP + GRANT), max_staleness=0.1)
    durability.eventually(lambda: durability.answer(engine) is None)


def test_forked_workers_read_and_write(first, durability):
    def work(pipe):
        durability.eventually(lambda: first.check(*QUESTION))
        first.execute(REVOKE)
        pipe.send(first.revision)

    def keep_busy():
        while not done.is_set():
            first.check("bo", *QUESTION[1:], groups=[])
            first.sync()

    done = threading.Event()
    with ThreadPoolExecutor() as threads:
        busy = threads.submit(keep_busy)
        try:
            for revision in (2, 4, 6):
                with durability.child(work) as (_, pipe):
                    first.execute(GRANT)
                    assert pipe.poll(60) and pipe.recv() == revision == first.sync()
        finally:
            done.set()
    busy.result()


def test_a_restore_from_backup_is_followed_even_to_the_same_number(unpolled, first, url, connect):
    first.execute(GRANT)
    assert first.check(*QUESTION)
    with database(url) as connection:
        connection.exec_driver_sql("DELETE FROM policycore_revisions WHERE revision = 1")
        connection.exec_driver_sql(
            "UPDATE policycore_head"
            " SET revision = 0, token = (SELECT token FROM policycore_revisions)"
        )
    connect(url).execute("CREATE USER cy")
    assert first.sync() == 1 and not first.check(*QUESTION).allowed


def test_a_file_that_is_deleted_and_made_anew_is_followed(unpolled, tmp_path, connect):
    (folder := tmp_path / "data").mkdir()
    engine = connect(folder / "m.db", initial=policycore.loads(SETUP + GRANT))
    engine.sync()
    shutil.rmtree(folder)
    with pytest.raises(StorageError, match="No such file"):
        engine.sync()
    folder.mkdir()
    connect(folder / "m.db", initial=policycore.loads(SETUP))
    assert engine.sync() == 0 and not engine.check(*QUESTION).allowed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("UPDATE policycore_head SET version = 2", "is newer"),
        ("UPDATE policycore_checkpoints SET snapshot = :junk", "checkpoint of revision 0"),
        ("DELETE FROM policycore_checkpoints", "no checkpoint"),
        ("UPDATE policycore_revisions SET changes = :junk", "revision 1: it is damaged"),
        ("DELETE FROM policycore_revisions WHERE revision = 1", "is missing"),
    ],
)
def test_a_damaged_or_newer_database_is_refused(first, url, connect, damage, cause):
    first.execute(GRANT)
    first.execute(REVOKE)
    with database(url) as connection:
        connection.execute(sa.text(damage), {"junk": b"{"})
    with pytest.raises(StorageError, match=cause):
        connect(url)


@given(st.data())
def test_a_damaged_revision_is_refused_or_well_formed(data):
    change = Change(True, "member", ("ana", "analysts"), Origin("<sql>", 1, 1))
    document = data.draw(damaged_json(orjson.loads(revisions.encode_changes([change]))))
    try:
        changes = revisions.decode_changes(orjson.dumps(document))
    except Unreadable:
        return
    assert all(
        each.relation == "member" and list(map(type, each.row)) == [str, str] for each in changes
    )


def test_a_closed_engine_answers_nothing_and_a_forgotten_one_stops(tmp_path, durability):
    with policycore.connect(tmp_path / "m.db") as engine:
        engine.check(*QUESTION)
    with pytest.raises(StaleError, match="closed"):
        engine.check(*QUESTION)
    forgotten = weakref.ref(policycore.connect(tmp_path / "m.db"))
    durability.eventually(lambda: (gc.collect(), forgotten())[1] is None)


@pytest.mark.parametrize("address", ["sqlite://", ":memory:", "", "mysql://h/db", "a b://", None])
def test_what_is_no_durable_database_is_refused(address):
    with pytest.raises(RequestError):
        policycore.connect(address)


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (path := tmp_path / "grants.sql").write_text(SETUP)
    with pytest.raises(StorageError, match="not a database"):
        policycore.connect(path)
    assert path.read_text() == SETUP


def test_an_error_does_not_show_the_password(postgres):
    url = sa.make_url(postgres).set(database="missing", password="hunter2")
    with pytest.raises(StorageError) as raised:
        policycore.connect(url.render_as_string(hide_password=False))
    assert "missing" in str(raised.value) and "hunter2" not in str(raised.value)
