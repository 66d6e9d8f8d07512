"""Kills, a full disk, a crash of the database, threads and racing writers.

python benchmarks/durability.py [--postgres] [--tmpfs]

docs/production.md gives the methods. tests/storage runs the same trials at small sizes. Each
raises AssertionError at the first thing that is wrong.
"""

import argparse
import itertools
import logging
import multiprocessing
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import sqlalchemy as sa

import policycore
from policycore import Engine, StaleError, StorageError

FORK = multiprocessing.get_context("fork")
SETUP = """
CREATE TABLE prod.sales.orders (id BIGINT);
GRANT USE CATALOG, USE SCHEMA ON CATALOG prod TO `account users`;
CREATE GROUP analysts;
"""
QUESTION = "analysts", "SELECT", "prod.sales.orders"
GRANT = "GRANT SELECT ON TABLE prod.sales.orders TO analysts"
REVOKE = "REVOKE SELECT ON TABLE prod.sales.orders FROM analysts"
PATIENCE = 120  # seconds, after which something that should happen is taken never to


def batch(number: int) -> str:
    """A change in three parts, so that a partial one shows."""
    table = f"prod.batches.t{number}"
    return f"CREATE GROUP b{number}; CREATE TABLE {table}; GRANT SELECT ON {table} TO b{number}"


def whole_batches(engine: Engine) -> int:
    """How many batches there are. Each must be whole, and none missing before the last."""
    with engine.estate() as estate:
        groups = {name for name, _ in estate.store.origins("principal") if name[0] == "b"}
        tables = set(estate.store.bucket("parent", 1, "prod.batches"))
        grants = {(row[0], row[2]) for row in estate.store.match("granted", None, "SELECT", None)}
    expected = {f"prod.batches.t{n}": f"b{n}" for n in range(len(groups))}
    assert (groups, tables, grants) == ({*expected.values()}, {*expected}, {*expected.items()})
    return len(groups)


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def answer(engine: Engine) -> bool | None:
    """None if the engine refuses to say."""
    with suppress(StaleError):
        return engine.check(*QUESTION).allowed
    return None


@contextmanager
def child(work: Callable[[Connection], None]) -> Iterator[tuple[Callable[[], None], Connection]]:
    """Run `work` in a forked process. Gives a function that kills it, and a pipe to it."""
    ours, theirs = FORK.Pipe()
    process = FORK.Process(target=work, args=[theirs])
    process.start()
    theirs.close()
    try:
        yield process.kill, ours
    finally:
        process.kill()
        process.join()
        ours.close()


def _kill_repeatedly(
    kills: int, reopen: Callable[[], AbstractContextManager[Engine]], keep: Callable[[Engine], None]
) -> int:
    def write(pipe: Connection) -> None:
        with reopen() as engine:
            for number in itertools.count(whole_batches(engine)):
                engine.execute(batch(number))
                keep(engine)
                pipe.send(number + 1)

    rng, acknowledged = random.Random(1), 0
    for _ in range(kills):
        with child(write) as (kill, pipe):
            acknowledged = pipe.recv()
            time.sleep(rng.uniform(0, 0.02))
            kill()
            with suppress(EOFError):
                while True:
                    acknowledged = pipe.recv()
        with reopen() as engine:
            assert whole_batches(engine) in (acknowledged, acknowledged + 1)
    return acknowledged


def kill_during_execute(url: str, kills: int) -> int:
    return _kill_repeatedly(kills, partial(policycore.connect, url), lambda _: None)


def kill_during_save(path: Path, kills: int) -> int:
    @contextmanager
    def reopen() -> Iterator[Engine]:
        yield policycore.load(path)

    policycore.loads("").save(path)
    return _kill_repeatedly(kills, reopen, lambda engine: engine.save(path))


@contextmanager
def size_limit(_folder: Path) -> Iterator[None]:
    """No file of this process can grow past 256 KB."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (256 << 10, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def filled(folder: Path) -> Iterator[None]:
    """The small file system at `folder` has 256 KB left."""
    with (folder / "filler").open("wb", buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(1 << 16))
        filler.truncate(filler.tell() - (256 << 10))
    yield
    (folder / "filler").unlink()


def full_disk(folder: Path, shortage: Callable[[Path], AbstractContextManager[None]]) -> int:
    """Returns the number of changes that were acknowledged before the disk was full."""

    def write(pipe: Connection) -> None:
        path, done = folder / "estate.snapshot", 0
        large = policycore.loads(";".join(map(batch, range(3000))))
        with policycore.connect(folder / "full.db") as engine:
            engine.save(path)
            with shortage(folder):
                with suppress(StorageError):
                    while True:
                        engine.execute(batch(done))
                        done += 1
                assert whole_batches(engine) == engine.sync() == done
                with suppress(StorageError):
                    large.save(path)
                assert whole_batches(policycore.load(path)) == 0
                assert not list(folder.glob(".*.tmp"))
            engine.execute(batch(done))
        pipe.send(done)

    with child(write) as (_, pipe):
        done = pipe.recv()
    with policycore.connect(folder / "full.db") as engine:
        assert whole_batches(engine) == done + 1
    return done


class Postgres:
    """A server of our own, from .ci/postgres."""

    def __init__(self) -> None:
        script = Path(__file__).parents[1] / ".ci" / "postgres"
        command = ["bash", "-s", script]
        self._shell = subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1)
        self.url = self.run('trap stop_postgres EXIT; source "$1" >&2')

    def run(self, command: str) -> str:
        print(
            f'{command} </dev/null || exit; echo "$POLICYCORE_TEST_POSTGRES"',
            file=self._shell.stdin,
        )
        url = self._shell.stdout.readline().strip()
        assert url, f"{command} failed"
        return url

    def close(self) -> None:
        self._shell.communicate("exit\n")


def new_schema(url: str) -> str:
    """The URL of an empty place on a PostgreSQL server."""
    name, parsed = f"t{uuid.uuid4().hex}", sa.make_url(url).set(drivername="postgresql+psycopg")
    with sa.create_engine(parsed, poolclass=sa.NullPool).begin() as connection:
        connection.execute(sa.schema.CreateSchema(name))
    return parsed.update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(False)


def database_crash(server: Postgres, crashes: int) -> int:
    url, done = new_schema(server.url), 0
    connect = partial(policycore.connect, url, initial=policycore.loads(SETUP), max_staleness=0.5)
    with connect() as writer, connect() as reader, ThreadPoolExecutor() as threads:
        for _ in range(crashes):
            eventually(lambda: answer(writer) is not None)
            with suppress(StorageError):
                for made in itertools.count():
                    if made == 20:
                        crash = threads.submit(server.run, "crash_postgres")
                    writer.execute(batch(done))
                    done += 1
            crash.result()
            eventually(lambda: answer(reader) is None)
            server.run("run_postgres")
            eventually(lambda: answer(reader) is not None)
            assert writer.sync() == whole_batches(writer) in (done, done + 1)
            writer.execute(batch(done := writer.revision))
            done += 1
            eventually(lambda done=done: reader.revision == done)
            assert whole_batches(reader) == done
    return done


def threads_checking(engine: Engine, checks: int, changes: int) -> tuple[int, int]:
    """Go on until both counts are reached, and return them.

    A check counts only if no `execute` was running, so that there is one right answer.
    """
    state: tuple[int, bool | None] = 0, False
    counts, finished = [0] * 8, threading.Event()

    def check(thread: int) -> None:
        while not finished.is_set():
            before = state
            principal, groups = ("ana", ["analysts"]) if thread % 2 else ("analysts", None)
            # Half of the threads keep naming new workspaces, and so miss the decision cache.
            context = {"workspace": f"w{counts[thread] % 1000}"} if thread < 4 else {}
            allowed = engine.check(principal, *QUESTION[1:], groups=groups, **context).allowed
            if before is state and before[1] is not None:
                assert allowed == before[1], f"a stale answer, after change {before[0]}"
                counts[thread] += 1

    interval, made = sys.getswitchinterval(), 0
    sys.setswitchinterval(0.0001)
    with ThreadPoolExecutor(8) as threads:
        checkers = [threads.submit(check, each) for each in range(8)]
        try:
            while (sum(counts) < checks or made < changes) and not any(c.done() for c in checkers):
                made += 1
                state = made, None
                engine.execute(GRANT if made % 2 else REVOKE)
                state = made, made % 2 == 1
                time.sleep(0.01)
        finally:
            finished.set()
            sys.setswitchinterval(interval)
    for each in checkers:
        each.result()
    return sum(counts), made


def racing_writers(url: str, folder: Path, each: int) -> int:
    """Four processes make the metastore at once, and then contend for the same facts."""

    def write(writer: int, pipe: Connection) -> None:
        pipe.recv()
        with policycore.connect(url, initial=policycore.loads(SETUP)) as engine:
            for number in range(each):
                toggle = GRANT if (writer + number) % 2 else REVOKE
                engine.execute(f"{toggle}; CREATE GROUP w{writer}_{number}")
            pipe.send("written")
            pipe.recv()
            engine.sync()
            engine.save(folder / f"{writer}.snapshot")
            pipe.send("saved")

    with ExitStack() as stack:
        pipes = [stack.enter_context(child(partial(write, n)))[1] for n in range(4)]
        for reply in ("written", "saved"):
            for pipe in pipes:
                pipe.send("go")
            assert [pipe.recv() for pipe in pipes] == [reply] * 4
    with policycore.connect(url) as engine:
        engine.save(folder / "4.snapshot")
        with engine.estate() as estate:
            assert estate.store.count("principal") == 4 * each + 2
        assert engine.revision == 4 * each
    assert len({(folder / f"{n}.snapshot").read_bytes() for n in range(5)}) == 1
    return 4 * each


def report(measure: str, result: str, target: str) -> None:
    print(f"| {measure} | {result} | {target} |", flush=True)


def _shared_trials(name: str, new_url: Callable[[], str], folder: Path) -> None:
    intact = "none lost, none partial"
    done = kill_during_execute(new_url(), 200)
    report(f"200 kills during `execute`, {name}", f"{done:,} changes, {intact}", intact)
    done = racing_writers(new_url(), folder, 250)
    report(f"4 processes writing, {name}", f"{done:,} changes, the same facts", "the same facts")
    with policycore.connect(new_url(), initial=policycore.loads(SETUP)) as engine:
        _thread_trial(name, engine)


def _thread_trial(name: str, engine: Engine) -> None:
    checks, changes = threads_checking(engine, 1_000_000, 100)
    result = f"{checks:,} checks across {changes:,} changes, none stale, no exception"
    report(f"8 threads checking, {name}", result, "1,000,000, none stale, no exception")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--postgres", action="store_true", help="run the trials on PostgreSQL")
    parser.add_argument("--tmpfs", action="store_true", help="mount a real disk to fill (as root)")
    arguments = parser.parse_args()
    logging.getLogger("policycore").setLevel(logging.ERROR)
    report("Measure", "Result", "Target")
    report("---", "---", "---")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if arguments.postgres:
            stack.callback((server := Postgres()).close)
            _shared_trials("PostgreSQL", partial(new_schema, server.url), folder)
            done = database_crash(server, 5)
            report("5 crashes of PostgreSQL", f"{done:,} changes, none lost, recovered", "survived")
            return
        _shared_trials("SQLite", lambda: str(folder / f"{uuid.uuid4().hex}.db"), folder)
        _thread_trial("in memory", policycore.loads(SETUP))
        done, intact = kill_during_save(folder / "kills.snapshot", 200), "none lost, none partial"
        report("200 kills during `save`", f"{done:,} saves, {intact}", intact)
        (disk := folder / "disk").mkdir()
        if arguments.tmpfs:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
            stack.callback(subprocess.run, ["umount", disk], check=True)
        done = full_disk(disk, filled if arguments.tmpfs else size_limit)
        measure = "A full tmpfs" if arguments.tmpfs else "A limit on the size of files"
        report(measure, f"{done:,} changes before it, none lost, recovered", "survived")


if __name__ == "__main__":
    main()
