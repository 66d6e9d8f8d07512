"""A SQLite file that is put back while engines use it."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from policycore import StaleError, StorageError, loads
from policycore.persistence.ledger.swaps import Watch

QUESTION = "ana", "CREATE SCHEMA", "prod"
GRANT = "GRANT ALL PRIVILEGES ON CATALOG prod TO ana"


def copy_through_sqlite(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.fixture
def live(tmp_path):
    return tmp_path / "live.db"


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


@pytest.fixture
def engines(live, backup, connect):
    """A writer and a reader that allow what the backup does not."""
    writer = connect(live, initial=loads("CREATE CATALOG prod; CREATE USER ana"))
    copy_through_sqlite(live, backup)
    reader = connect(live)
    writer.execute("".join(f"CREATE GROUP g{n};" for n in range(200)) + GRANT)
    for engine in (writer, reader):
        assert engine.sync() == engine.sync() == 1 and engine.check(*QUESTION)
    return writer, reader


def refuses(engine):
    try:
        engine.check(*QUESTION)
    except StaleError as error:
        return ".restore" in str(error)
    return False


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile, shutil.copy2])
def test_a_backup_put_over_the_file_is_refused_and_stays_sound(
    engines, live, backup, connect, durability, put
):
    put(backup, live)
    # Once one engine has refused a moved file and deleted the log, the other can find a new
    # database there with nothing amiss, and follow it.
    may_follow = put is os.replace
    durability.eventually(
        lambda: all(refuses(e) or (may_follow and not e.revision) for e in engines)
    )
    refusing = list(filter(refuses, engines))
    assert refusing
    for engine in refusing:
        with pytest.raises(StorageError, match="moved or copied over"):
            engine.execute("CREATE USER bo")
    restarted = connect(live)
    assert restarted.revision == 0 and not restarted.check(*QUESTION).allowed
    restarted.execute("CREATE USER bo")
    with closing(sqlite3.connect(live)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert all(map(refuses, refusing))


def test_a_backup_that_arrives_between_a_look_at_the_file_and_a_read_is_refused(
    live, backup, connect, monkeypatch
):
    monkeypatch.setattr("policycore.engine.shared.polling.keep_current", lambda _: None)
    engine = connect(live, initial=loads("CREATE CATALOG prod; CREATE USER ana"))
    copy_through_sqlite(live, backup)
    engine.execute(GRANT)
    engine.sync()
    look, pending = Watch.look, [backup]

    def look_and_then_copy(watch):
        found = look(watch)
        if pending:
            shutil.copyfile(pending.pop(), live)
        return found

    monkeypatch.setattr(Watch, "look", look_and_then_copy)
    with pytest.raises(StorageError, match="moved or copied over"):
        engine.sync()


def test_a_restore_through_sqlite_is_followed(engines, live, backup):
    copy_through_sqlite(backup, live)
    for engine in engines:
        assert engine.sync() == 0 and not engine.check(*QUESTION).allowed


def test_touching_the_file_is_no_swap(engines, live):
    os.utime(live, (0, 0))
    writer, reader = engines
    assert reader.sync() == 1
    writer.execute("CREATE USER bo")
    assert reader.sync() == 2


def test_the_file_alone_holds_what_was_committed(engines, live, backup, connect):
    shutil.copyfile(live, backup)
    assert connect(backup).check(*QUESTION)
