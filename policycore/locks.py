"""Locks that `os.fork()` waits for, so that no child inherits a held one or half a change."""

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack

_FIRST_PATIENCE_SECONDS = 0.05

_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_registry = threading.RLock()
_held_over_fork = ExitStack()
while_all_are_held: list[Callable[[], None]] = []  # run just before a fork


def fork_safe_lock() -> "threading.RLock":
    lock = threading.RLock()
    with _registry:
        _locks.add(lock)
    return lock


def _before_fork() -> None:
    """A thread that holds one lock may be waiting for another that we have taken.

    So when one cannot be had, all are given back, and that one is taken first next time.
    """
    order: list[threading.RLock] = []
    patience = _FIRST_PATIENCE_SECONDS
    while True:
        with ExitStack() as held:
            for lock in order:
                if not lock.acquire(timeout=patience):
                    order.insert(0, order.pop(order.index(lock)))
                    patience *= 2
                    break
                held.callback(lock.release)
            else:
                held.enter_context(_registry)  # last, since a thread under a lock may make one
                if not (newer := set(_locks).difference(order)):
                    _held_over_fork.push(held.pop_all())
                    for prepare in while_all_are_held:
                        prepare()
                    return
                order += newer


def _after_fork() -> None:
    _held_over_fork.pop_all().close()  # emptied first, since another thread may fork next


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
