from pathlib import Path

import pytest

import policycore


def test_kills_during_execute_lose_nothing_acknowledged(durability, url):
    assert durability.kill_during_execute(url, 5) >= 5


def test_kills_during_save_leave_a_whole_snapshot(durability, tmp_path):
    assert durability.kill_during_save(tmp_path / "estate.snapshot", 8) >= 8


def test_a_full_disk_is_survived(durability, tmp_path):
    assert durability.full_disk(tmp_path, durability.size_limit) > 0


@pytest.mark.usefixtures("postgres")
def test_a_crash_of_the_database_is_survived(durability):
    if not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        pytest.skip("it starts a server of its own, from Debian's postgresql package")
    server = durability.Postgres()
    try:
        assert durability.database_crash(server, 1) >= 1
    finally:
        server.close()


def test_threads_get_no_stale_answer_from_a_plain_engine(durability):
    checks, changes = durability.threads_checking(policycore.loads(durability.SETUP), 20_000, 20)
    assert checks >= 20_000 and changes >= 20


def test_threads_get_no_stale_answer_from_a_shared_engine(durability, url, connect):
    engine = connect(url, initial=policycore.loads(durability.SETUP), max_staleness=60)
    checks, changes = durability.threads_checking(engine, 10_000, 6)
    assert checks >= 10_000 and changes >= 6


def test_racing_writers_end_with_the_same_facts(durability, url, tmp_path):
    assert durability.racing_writers(url, tmp_path, 15) == 60


def test_the_trials_notice_a_partial_change(durability):
    engine = policycore.loads(durability.batch(0) + "; CREATE GROUP b1")
    with pytest.raises(AssertionError):
        durability.whole_batches(engine)
