"""The cache keeps no secret, stays small, and never gets in a command's way."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import pytest

import policycore
from policycore.engine import cached_loading
from policycore.persistence.loads import folder
from policycore.persistence.loads.sealing import Mismatch, Seal

GRANT = "GRANT USE CATALOG ON CATALOG c TO ana;"
ASK = "check", "ana", "USE CATALOG", "c"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def source(project):
    project.write({"a.sql": GRANT})


def test_the_suite_has_a_cache_folder_of_its_own():
    assert "policycore-cache-" in platformdirs.user_cache_dir("policycore")


def test_no_secret_can_be_read_in_an_entry(project):
    terraform = 'variable "key" { sensitive = true }\nresource "databricks_group" "g" {\ndisplay_name = fileexists(var.key) ? "a" : "b"\n}'
    project.write({"b.sql": "SET key = hunter2;\nGRANT 'hunter2' nonsense;", "main.tf": terraform})
    project.write({"terraform.tfvars": 'key = "hunter2"'})
    assert "hunter2" in project.run_twice(*ASK, "--var", "token=hunter2")[2]
    (entry,) = project.entries
    assert b"hunter2" not in entry.read_bytes() and b"USE CATALOG" in entry.read_bytes()


def test_a_seal_opens_only_with_the_same_inputs():
    def seal(*inputs):
        made = Seal(inputs[0])
        for each in inputs[1:]:
            made.take_in(each)
        return made

    sealed = seal(b"a", b"b").close(b"\0\0text")
    assert seal(b"a", b"b").open(sealed) == b"\0\0text"
    for inputs in ([b"a"], [b"a", b"c"], [b"b", b"a"], [b"ab"]):
        with pytest.raises(Mismatch):
            seal(*inputs).open(sealed)


@posix_only
def test_entries_are_private_whatever_the_umask(project):
    umask = os.umask(0)
    try:
        project.run(*ASK)
    finally:
        os.umask(umask)
    modes = [each.stat().st_mode & 0o777 for each in (folder.path(), *project.entries)]
    assert modes == [0o700, 0o600]


@posix_only
def test_an_entry_that_another_could_have_written_is_not_used(project, monkeypatch):
    project.run(*ASK)
    project.entries[0].chmod(0o660)
    project.run(*ASK)
    assert project.loads == 1
    monkeypatch.setattr(os, "geteuid", lambda: project.entries[0].stat().st_uid + 1)
    project.run(*ASK)
    assert project.loads == 1


def test_a_damaged_entry_is_replaced(project):
    expected, rng = project.run_twice(*ASK), random.Random(1)
    (entry,) = project.entries
    whole = entry.read_bytes()
    places = [0, 3, 4, len(whole) - 1, *rng.sample(range(len(whole)), 12)]
    cut = [whole[:at] for at in places]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in places]
    for damaged in (*cut, *flipped, bytes(len(whole)), b"\xff" * 100):
        entry.write_bytes(damaged)
        assert (project.run(*ASK), project.loads) == (expected, 1)
    assert entry.read_bytes() == whole


def test_an_entry_under_another_name_is_not_used(project):
    project.write({"b.sql": GRANT.replace("ana", "bob")})
    answers = [project.run(*ASK, "-f", name) for name in ("a.sql", "b.sql")]
    one, other = project.entries
    contents = one.read_bytes(), other.read_bytes()
    other.write_bytes(contents[0])
    one.write_bytes(contents[1])
    assert [project.run(*ASK, "-f", name) for name in ("a.sql", "b.sql")] == answers


def test_a_folder_that_cannot_be_made(project, tmp_path):
    (tmp_path / "cache").touch()
    assert project.run(*ASK) == project.run(*ASK, "--no-cache")


def test_a_full_disk_leaves_no_draft(project, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    assert project.run(*ASK) == project.run(*ASK, "--no-cache")
    assert project.entries == []


@posix_only
def test_a_file_whose_name_is_not_unicode(project):
    project.write({os.fsdecode(b"\xff.md"): ""})
    assert "passed over" in project.run_twice(*ASK, "-v")[2]
    project.write({os.fsdecode(b"\xff.sql"): GRANT.replace("ana", "bob")})
    assert project.run(*ASK, "-v") == project.run(*ASK, "-v", "--no-cache")


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ENTRIES"])
def test_what_has_gone_unused_for_longest_makes_room(project, monkeypatch, limit):
    def loads_for(number):
        project.run(*ASK, f"--var=n={number}")
        for each in project.entries:  # a minute passes
            os.utime(each, (0, each.stat().st_mtime - 60))
        return project.loads

    loads_for(0)
    room = {"MOST_BYTES": project.entries[0].stat().st_size * 5 // 2, "MOST_ENTRIES": 2}
    monkeypatch.setattr(folder, limit, room[limit])
    assert [loads_for(number) for number in (1, 0, 2, 0, 1)] == [1, 0, 1, 0, 1]
    assert len(project.entries) == 2


def test_runs_at_once(project, monkeypatch):
    monkeypatch.setattr(folder, "MOST_ENTRIES", 2)

    def ask(number):
        engine = cached_loading.load_cached("b.sql", variables={"who": f"u{number % 3}"})
        return engine.check(f"u{number % 3}", "USE CATALOG", "c").allowed

    project.write({"b.sql": GRANT.replace("ana", "${who}")})
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(ask, range(24)))


def test_what_is_not_kept(project, monkeypatch):
    policycore.load("a.sql").save("../estate.snapshot")
    assert project.run(*ASK, "-f", "../estate.snapshot", "-f", "a.sql")[0] == 0
    assert project.run(*ASK, "--no-cache")[0] == 0
    monkeypatch.setenv("POLICYCORE_NO_CACHE", "1")
    assert project.run(*ASK)[0] == 0
    monkeypatch.delenv("POLICYCORE_NO_CACHE")
    monkeypatch.setattr(cached_loading, "WORTH_KEEPING", 60)
    assert project.run(*ASK)[0] == 0
    assert not folder.path().exists()


def test_an_entry_is_not_used_when_the_cache_is_off(project, monkeypatch):
    project.run_twice(*ASK)
    monkeypatch.setenv("POLICYCORE_NO_CACHE", "1")
    project.run(*ASK)
    assert project.loads == 1


def test_a_cache_among_the_sources_is_no_source(project, monkeypatch):
    monkeypatch.setattr(folder, "path", lambda: Path("cache", ".loads"))
    assert project.run_twice(*ASK, "-v")[0] == 0
