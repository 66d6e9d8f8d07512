"""The ways to ask a check, each as a pass over requests that also verifies every answer."""

import random
import time
from collections.abc import Callable
from itertools import accumulate

from estate import Estate, Request, lineage
from report import verify

import policycore

Batch = list[tuple[Request, bool]]
clock = time.process_time


def _fresh(text: str) -> str:
    """A string of its own, as one that comes over a network is. Its hash is not yet known."""
    return "".join([text[:1], text[1:]])


def _timed(batch: Batch, ask: Callable[[], list], is_allowed: Callable = lambda d: d.allowed):
    start = clock()
    answers = ask()
    elapsed = clock() - start
    verify([is_allowed(each) for each in answers] == [right for _, right in batch], "a check")
    return elapsed / len(batch)


def peer(check: Callable, batch: Batch) -> float:
    return _timed(batch, lambda: [check(u, name, w) for (u, name, w), _ in batch], bool)


def peer_batch(check_many: Callable, batch: Batch) -> float:
    requests = [request for request, _ in batch]
    return _timed(batch, lambda: check_many(requests), bool)


def check(engine, batch: Batch, action: str = "SELECT") -> float:
    return _timed(
        batch, lambda: [engine.check(u, action, name, workspace=w) for (u, name, w), _ in batch]
    )


def check_many(engine, batch: Batch) -> float:
    batch = sorted(batch, key=lambda each: each[0][2])
    by_workspace: dict[str, list] = {}
    for (user, table, workspace), _ in batch:
        by_workspace.setdefault(workspace, []).append((user, "SELECT", table))

    def ask():
        each = (engine.check_many(asked, workspace=w) for w, asked in by_workspace.items())
        return [decision for decisions in each for decision in decisions]

    return _timed(batch, ask)


def spelled(engine, batch: Batch, spell: Callable[[str], str]) -> float:
    return check(engine, [((u, spell(name), w), right) for (u, name, w), right in batch])


def backticked(name: str) -> str:
    return ".".join(f"`{part}`" for part in name.split("."))


def without_catalog(name: str) -> str:
    """Short, if it lies in the default catalog. Any other is in upper case, to be no easier."""
    return name.removeprefix("c0.") if lineage(name)[0] == "c0" else name.upper()


def with_groups(engine, batch: Batch, estate: Estate) -> float:
    """For logins that no source names, each with a list that was just decoded from a token."""
    asked = [
        (f"sso-{user}", name, w, [*map(_fresh, estate.groups_of[user])])
        for (user, name, w), _ in batch
    ]
    # A grant to the user is none to the login.
    teams = (set().union(*map(estate.identities, groups)) for *_, groups in asked)
    right = [
        (request, estate.can(request[0], "SELECT", *request[1:], me))
        for (request, _), me in zip(batch, teams, strict=True)
    ]
    return _timed(
        right,
        lambda: [engine.check(u, "SELECT", name, workspace=w, groups=g) for u, name, w, g in asked],
    )


def with_columns(engine, batch: Batch) -> float:
    return _timed(
        batch,
        lambda: [
            engine.check(u, "SELECT", name, workspace=w, columns=["id"])
            for (u, name, w), _ in batch
        ],
    )


def require(engine, batch: Batch, reads_message: bool = False) -> float:
    def ask():
        answers = []
        for (user, name, w), _ in batch:
            try:
                engine.require(user, "SELECT", name, workspace=w, applies_masks=True)
                answers.append(True)
            except policycore.PermissionDenied as denial:
                answers.append(reads_message and not str(denial))
        return answers

    return _timed(batch, ask, bool)


def sees(engine, batch: Batch) -> float:
    asked = [(user, f"{name}.email", w) for (user, name, w), _ in batch]
    return _timed(
        batch,
        lambda: [engine.sees(u, column, workspace=w) for u, column, w in asked],
        lambda seen: seen != "hidden",
    )


def writes(estate: Estate, rng: random.Random):
    """Endless changes in pairs, of which the second undoes the first, with a request near each."""
    while True:
        group, user = rng.choice(estate.groups), rng.choice(estate.users)
        table = rng.choice(estate.tables)
        if group in estate.identities(user) or group in estate.grantees.get(("SELECT", table), ()):
            continue
        yield f"GRANT SELECT ON TABLE {table} TO {group}", (user, table)
        yield f"REVOKE SELECT ON TABLE {table} FROM {group}", (user, table)
        yield f"ALTER GROUP {group} ADD USER `{user}`", (user, table)
        yield f"ALTER GROUP {group} DROP USER `{user}`", (user, table)


def skewed_share(engine, estate: Estate, pool: Batch) -> float:
    """The speed of skewed reads with a write after each 1,000, as a share of that with none."""
    rng = random.Random(4)
    weights = list(accumulate(1 / rank for rank in range(1, len(pool) + 1)))
    changes, times = writes(estate, rng), {False: 0.0, True: 0.0}

    def read() -> float:
        batch = rng.choices(pool, cum_weights=weights, k=1000)
        start = clock()
        for (user, name, w), _ in batch:
            engine.check(user, "SELECT", name, workspace=w)
        return clock() - start

    for _ in range(100):  # these fill the cache
        read()
    for with_writes in (False, True) * 5:
        for _ in range(40):
            times[with_writes] += read()
            if with_writes:
                statement, start = next(changes)[0], clock()
                engine.execute(statement)
                times[True] += clock() - start
    check(engine, pool[:10_000])  # every change is undone by now
    return times[False] / times[True]
