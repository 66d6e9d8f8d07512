"""A denial is put into words when it is read, and still tells of the revision that denied."""

import copy
import gc
import pickle
import weakref

import pytest

import policycore
from policycore import PermissionDenied
from policycore.engine import backend

SQL = """
CREATE USER ana; CREATE TABLE c.s.t (id INT);
GRANT USE CATALOG, USE SCHEMA ON CATALOG c TO ana;
"""
READ = "ana", "SELECT", "c.s.t"
GRANT = "GRANT SELECT ON c.s.t TO ana"


def denial_from(engine):
    with pytest.raises(PermissionDenied) as caught:
        engine.require(*READ)
    return caught.value


def in_words(denial):
    return str(denial), denial.args, repr(denial), str(denial.explanation)


@pytest.fixture
def expected():
    words = in_words(denial_from(policycore.loads(SQL)))
    assert "SELECT" in words[0] and "GRANT SELECT ON TABLE c.s.t TO ana" in words[-1]
    return words


@pytest.mark.parametrize("most_writes", [1, 10_000])
@pytest.mark.parametrize(
    "changes", [[GRANT], ["DROP TABLE c.s.t", "DROP USER ana"], [GRANT, "DROP CATALOG c CASCADE"]]
)
def test_later_changes_do_not_show(expected, changes, most_writes, monkeypatch):
    monkeypatch.setattr(backend, "_MOST_WRITES_OF_A_COPY", most_writes)
    engine = policycore.loads(SQL)
    denial = denial_from(engine)
    for each in changes:
        engine.execute(each)
    now = engine.check(*READ)
    assert in_words(denial) == expected
    assert engine.check(*READ) == engine.fork().check(*READ) == now


def test_nor_do_those_of_another_process_or_a_closed_metastore(expected, tmp_path):
    with policycore.connect(tmp_path / "m.db", initial=policycore.loads(SQL)) as engine:
        denial = denial_from(engine)
        with policycore.connect(tmp_path / "m.db") as other:
            other.execute(GRANT)
        engine.sync()
        assert engine.check(*READ)
    assert in_words(denial) == expected


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_copy_has_the_words_and_not_the_engine(expected, duplicate):
    copied = duplicate(denial_from(policycore.loads(SQL)))
    copied = pickle.loads(copied) if isinstance(copied, bytes) else copied
    assert copied.grounds is None and in_words(copied) == expected


def test_changes_are_held_only_while_a_denial_could_need_them():
    class Tracked(list):
        pass

    engine = policycore.loads(SQL)
    denial, moment = denial_from(engine), engine._backend.moment
    engine.execute(GRANT)
    moment.changes = Tracked(moment.changes)
    changes = weakref.ref(moment.changes)
    del moment
    gc.collect()
    assert changes() is not None
    del denial
    gc.collect()
    assert changes() is None
