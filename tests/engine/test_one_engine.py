"""What holds for every method of the one Engine, on either backend."""

import inspect
import os
import re
import subprocess
import sys
import threading
import typing
from concurrent.futures import ThreadPoolExecutor

import pytest

import policycore
from policycore import Engine
from policycore.engine import backend

SQL = """
CREATE TABLE c.s.t (id INT); CREATE USER ana; CREATE USER bo;
GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG c TO ana;
"""
QUESTION = ("ana", "SELECT", "c.s.t")
CALLS = {
    "check": QUESTION,
    "check_many": ([QUESTION],),
    "require": QUESTION,
    "explain": QUESTION,
    "sees": ("ana", "c.s.t"),
    "what_can": ("ana", "SELECT"),
    "who_can": ("SELECT", "c.s.t"),
    "who_sees": ("c.s.t",),
    "lint": (),
    "query": ("granted(Securable, 'SELECT', Who)",),
    "describe": ("c.s.t",),
    "search": ("t",),
    "show_grants": ("c",),
    "show_catalogs": (),
    "show_schemas": ("c",),
    "show_tables": ("c.s",),
    "lineage": ("c.s.t",),
    "storage_location": ("c.s.t",),
    "rewrite": ("ana", "SELECT id FROM c.s.t"),
    "explain_query": ("ana", "SELECT id FROM c.s.t"),
    "execute": ("GRANT SELECT ON c.s.t TO bo",),
    "save": ("saved.snapshot",),
    "plan": (policycore.loads(SQL),),
    "apply": (policycore.loads(SQL),),
    "history": (),
}
# These tell nothing of the facts and change none, or are not public.
UNRECORDED = {"cache_info", "sync", "close", "fork", "estate", "heard_by", "for_one_thread"}
UNRECORDED |= {"asking", "kind_of_principal", "plan_ahead"}
METHODS = dict(inspect.getmembers(Engine, inspect.isfunction))
PUBLIC = {name for name in METHODS if not name.startswith("_")}


@pytest.fixture(params=["memory", "shared"])
def engine(request, tmp_path):
    loaded = policycore.loads(SQL)
    is_shared = request.param == "shared"
    with policycore.connect(tmp_path / "db", initial=loaded) if is_shared else loaded as opened:
        yield opened


def test_every_way_to_get_an_engine_gives_the_one_class(engine, tmp_path):
    audited = policycore.loads(SQL, audit=tmp_path / "log")
    assert {type(each) for each in (engine, engine.fork(), audited)} == {Engine}
    assert not Engine.__subclasses__()


@pytest.mark.parametrize("method", sorted(PUBLIC - UNRECORDED))
def test_every_method_leaves_a_record(method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = []
    with policycore.connect("db", initial=policycore.loads(SQL), audit=records.append) as engine:
        getattr(engine, method)(*CALLS[method])
    is_check = method in ("check_many", "require")
    assert records[-1]["action_name"] == ("check" if is_check else method)


def test_a_diff_is_recorded_by_each_audited_side():
    records = []
    policycore.diff(policycore.loads(SQL, audit=records.append), policycore.loads(SQL))
    assert [each["action_name"] for each in records] == ["diff"]


def test_no_answer_is_given_that_could_not_be_recorded():
    def full(_record):
        raise OSError("the disk is full")

    with pytest.raises(policycore.AuditError):
        policycore.loads(SQL, audit=full).lint()


@pytest.mark.parametrize("method", ["plan", "apply", "history"])
def test_an_engine_in_memory_names_what_takes_a_shared_metastore(method):
    with pytest.raises(policycore.RequestError, match=r"connect\(\)"):
        getattr(policycore.loads(SQL), method)(*CALLS[method])


@pytest.mark.parametrize("method", sorted(PUBLIC - {"estate", "asking"}))
def test_the_types_that_a_method_returns_are_exported(method):
    returned = inspect.signature(METHODS[method]).return_annotation
    if typing.get_origin(returned) is typing.Literal:
        assert returned == policycore.Sight
    else:
        named = set(re.findall(r"\b[A-Z]\w+", str(returned))) - {"None", "Self"}
        assert named <= set(policycore.__all__)


def while_paused(monkeypatch, slow, meanwhile):
    """Runs `meanwhile` while another thread stands in the middle of a slow question."""
    reached, resume = threading.Event(), threading.Event()
    reading = backend.Backend.reading

    def pausing(self):
        with reading(self) as each:
            if not reached.is_set():
                reached.set()
                assert resume.wait(30)
            yield each

    monkeypatch.setattr(backend.Backend, "reading", backend.contextmanager(pausing))
    with ThreadPoolExecutor(2) as pool:
        answer = pool.submit(slow)
        try:
            assert reached.wait(30)
            pool.submit(meanwhile).result(20)
        finally:
            resume.set()
        return answer.result()


@pytest.mark.parametrize(
    "method", ["lint", "explain", "rewrite", "who_can", "what_can", "search", "query", "diff"]
)
def test_a_slow_question_holds_up_nothing_and_keeps_its_revision(engine, method, monkeypatch):
    def slow():
        if method == "diff":
            return str(policycore.diff(engine, empty))
        return str(getattr(engine, method)(*CALLS[method]))

    def meanwhile():
        assert engine.check(*QUESTION)
        engine.execute("REVOKE SELECT ON CATALOG c FROM ana; ALTER TABLE c.s.t RENAME TO c.s.u")
        assert not engine.check(*QUESTION)
        assert engine.who_can("SELECT", "c.s.u") == []

    empty = policycore.loads("")
    before = slow()
    assert while_paused(monkeypatch, slow, meanwhile) == before


@pytest.mark.parametrize("most_writes", [3, 10_000])
def test_a_slow_question_sees_every_write_before_it(engine, monkeypatch, most_writes):
    monkeypatch.setattr(backend, "_MOST_WRITES_OF_A_COPY", most_writes)
    for number in range(12):
        is_granted = number % 2 == 0
        engine.execute(
            "GRANT SELECT ON CATALOG c TO ana"
            if is_granted
            else "REVOKE SELECT ON CATALOG c FROM ana"
        )
        with pytest.raises(policycore.LoadError):  # which is undone, and must not show
            engine.execute("GRANT ALL PRIVILEGES ON CATALOG c TO bo; GRANT NONSENSE ON c.s.t TO bo")
        assert engine.who_can("SELECT", "c.s.t") == ["ana"] * is_granted
        assert engine.explain(*QUESTION).allowed == is_granted
        assert engine.explain_query("ana", "SELECT id FROM c.s.t").allowed == is_granted


def test_the_record_of_a_listing_has_its_context():
    records = []
    policycore.loads(SQL, audit=records.append).who_sees(
        "c.s.t", workspace="bi", compute="external"
    )
    stated = {"resource": "c.s.t", "workspace": "bi", "compute": "external", "revision": "0"}
    assert records[0]["request_params"] == stated


FORKING = """
import os, sys, threading, policycore
sources = policycore.loads(sys.argv[2])
engine = policycore.connect(sys.argv[1], initial=sources)
def ask():
    while True:
        engine.plan(sources), policycore.diff(sources, engine)
threading.Thread(target=ask, daemon=True).start()
for _ in range(40):
    if not (child := os.fork()):
        os._exit(0 if engine.check("ana", "SELECT", "c.s.t") else 1)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no os.fork")
def test_a_process_can_fork_while_a_question_needs_two_of_the_locks(tmp_path):
    command = [sys.executable, "-c", FORKING, tmp_path / "db", SQL]
    assert subprocess.run(command, timeout=100).returncode == 0
