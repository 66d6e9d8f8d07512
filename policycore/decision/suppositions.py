"""Forks that suppose the worst of what the sources leave open. See rules/topics/unknowns.dl."""

from collections.abc import Iterable
from typing import Literal

from policycore.metastore.estate import Estate
from policycore.metastore.what_if import fork_supposing

Supposition = Literal[
    "nothing",
    "gates",
    "catalog gates",
    "all gates",
    "members",
    "readers",
    "audiences",
    "held gates",
    "held reading",
]

SOMEONE = "<someone whom no source names>"  # a real name cannot look like a placeholder

_MOST_KEPT = 8


def supposing(estate: Estate, *what: Supposition, excused: Iterable[str] = ()) -> Estate:
    """A fork that supposes `what`. It is reused, with its caches, until the estate changes."""
    key = estate.version, what, frozenset(excused)
    if key not in estate.supposed:
        if len(estate.supposed) >= _MOST_KEPT or any(k[0] != key[0] for k in estate.supposed):
            estate.supposed.clear()
        strangers = [SOMEONE] if "members" in what else []
        estate.supposed[key] = fork_supposing(estate, what, key[2], strangers)
    estate.supposed[key].settings = estate.settings
    return estate.supposed[key]


def ever_wider(estate: Estate, excused: Iterable[str] = ()) -> list[Estate]:
    """The estate as stated, then supposing that unknown gates are open, then unknown members too.

    Each allows all that the one before it does. Those that would add nothing are left out.
    """
    worlds, excused = [estate], frozenset(excused)
    if leaves_anything_open(estate):
        worlds.append(supposing(estate, "gates", excused=excused))
    if has_unknown_members(estate):
        worlds.append(supposing(estate, "gates", "members", excused=excused))
    return worlds


def has_unknown_members(estate: Estate) -> bool:
    return estate.evaluator.holds("leaves_open", "members")


def leaves_anything_open(estate: Estate) -> bool:
    return has_unknown_members(estate) or estate.evaluator.holds("leaves_open", "containers")
