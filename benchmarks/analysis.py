"""Times explain, the listings, diff, lint and the command's start-up, on the 100k estate."""

import random
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, median, quantiles

import peers
from estate import SHAPES, Shape, generate
from report import duration, print_table, seconds, verify

import policycore

EXAMPLE = Path(__file__).parent.parent / "examples" / "acme"


def explanations(engine, estate, shape):
    """Each request is new. The first 100 compile the rules and import sqlglot, and do not count."""
    times = defaultdict(list)
    requests = estate.requests(2100, seed=random.randrange(1 << 32))
    for number, ((user, table, workspace), answer) in enumerate(requests.items()):
        started = time.thread_time()
        why = engine.explain(user, "SELECT", table, workspace=workspace)
        elapsed = time.thread_time() - started
        verify(why.allowed == answer and bool(why.fix) != answer, "explain")
        outcome = "allowed, with a mask" if why.decision.masks else "allowed"
        if number >= 100:
            times[outcome if answer else "denied, with its fix"].append(elapsed)
    for outcome, each in sorted(times.items()):
        figures = map(duration, (median(each), mean(each), quantiles(each, n=100)[-1]))
        yield f"`explain`, {outcome}, {shape}", "{} (mean {}, p99 {})".format(*figures), "1 ms"


def explanations_on_another_shape():
    estate = generate(Shape(15, 65, 100, 8000, 1400), seed=random.randrange(1 << 32))
    engine = policycore.loads("\n".join(estate.statements(masks=True)))
    yield from explanations(engine, estate, "1,400 groups")


def listings(engine, estate):
    cedar, rng = peers.cedar(estate), random.Random(3)
    principals = estate.users + estate.groups

    def who(table):
        ours = lambda: engine.who_can("SELECT", table, workspace="ws0")  # noqa: E731
        return ours, lambda: [each for each in principals if cedar(each, table, "ws0")]

    def what(user):
        ours = lambda: engine.what_can(user, "SELECT", workspace="ws0")  # noqa: E731
        return ours, lambda: [each for each in estate.tables if cedar(user, each, "ws0")]

    for name, pairs in (
        ("who_can", map(who, rng.sample(estate.tables, 20))),
        ("what_can", map(what, rng.sample(estate.users, 5))),
    ):
        our_time = their_time = count = 0
        for count, (ours, theirs) in enumerate(pairs):
            if count == 0:
                ours()  # compiles the query
            found = []
            our_time += seconds(lambda: found.append(ours()))  # noqa: B023
            their_time += seconds(lambda: found.append(sorted(theirs())))  # noqa: B023
            verify(found[0] == found[1], name)
        result = f"{duration(our_time / (count + 1))}, {their_time / our_time:.0f}x asking Cedar"
        yield f"`{name}`", result, "50x"


def diff_of_fork(engine, label, statement):
    fork = engine.fork()
    fork.execute(statement)
    elapsed = seconds(lambda: verify(bool(policycore.diff(engine, fork).gains), "diff"))
    return f"`diff` against a fork, {label}", duration(elapsed), "1 s"


def diffs(engine, sql):
    for label, statement in (
        ("one grant to everyone on a table", "GRANT SELECT ON TABLE c0.s0.t0 TO `account users`"),
        (
            "one grant to everyone on a catalog",
            "GRANT ALL PRIVILEGES ON CATALOG c0 TO `account users`",
        ),
        ("one new member of a division", "ALTER GROUP g1 ADD USER `u14@example.com`"),
    ):
        yield diff_of_fork(engine, label, statement)
    viewed = engine.fork()
    viewed.execute(
        "CREATE TABLE c0.s0.people (region STRING, ssn STRING);"
        " CREATE VIEW c0.s0.regions AS SELECT region FROM c0.s0.people;"
        " GRANT SELECT ON c0.s0.regions TO `account users`"
    )
    for label, statement in (
        ("one more column in a view", "ALTER VIEW c0.s0.regions AS SELECT * FROM c0.s0.people"),
        ("one INSERT", "INSERT INTO c0.s0.t0 BY NAME SELECT * FROM c0.s0.t1"),
    ):
        yield diff_of_fork(viewed, label, statement)
    other = policycore.loads(f"{sql}\nGRANT SELECT ON CATALOG c0 TO g0;")
    elapsed = seconds(lambda: verify(bool(policycore.diff(engine, other).gains), "diff"))
    yield "`diff` of two loads, one grant to a division on a catalog", duration(elapsed), "1 s"


def commands():
    question = ["ana@acme.com", "SELECT", "prod.sales.orders", "-w", "bi"]
    for name, arguments, target in (
        ("check", question, "0.3 s"),
        ("explain", question, ""),
        ("who-can", question[1:], ""),
        ("lint", [], ""),
        ("test", ["tests"], ""),
    ):
        command = [sys.executable, "-m", "policycore", name, *arguments]
        elapsed = seconds(lambda c=command: subprocess.check_output(c, cwd=EXAMPLE), repeats=7)
        yield f"`policycore {name}` on the example", duration(elapsed), target
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-c",
        "pyproject.toml",
    ]
    for label, arguments in (
        ("its tests", []),
        ("pytest's own start-up", ["--collect-only", "--noconftest", "-p", "no:policycore"]),
    ):
        command = [*pytest, *arguments]
        run = partial(
            subprocess.run, command, cwd=EXAMPLE, capture_output=True, check=not arguments
        )
        yield f"`pytest` on the example: {label}", duration(seconds(run, repeats=5)), ""


def rows():
    yield from commands()
    estate = generate(SHAPES["100k"], seed=1)
    sql = "\n".join(estate.statements(masks=True))
    engine = policycore.loads(sql)
    yield from explanations(engine, estate, "1,000 groups")
    yield from explanations_on_another_shape()
    yield from diffs(engine, sql)
    findings = []
    elapsed = seconds(lambda: findings.extend(engine.lint()))
    yield f"`lint`, with {len(findings):,} findings", duration(elapsed), "10 s"
    yield from listings(engine, estate)


if __name__ == "__main__":
    print_table(["Measure", "Result", "Target"], rows())
