"""A thread for each shared engine that keeps it current, in forked children as well."""

import os
import threading
import time
import weakref
from contextlib import AbstractContextManager, ExitStack
from typing import Protocol

INTERVAL_SECONDS = 0.025
_RETRY_SECONDS = 0.25  # so that many workers do not besiege a database that is starting


class Polled(Protocol):
    closed: bool

    def poll(self) -> bool:
        """Catch up, and say whether that worked."""

    def at_rest(self) -> AbstractContextManager[None]:
        """While in it, the engine has no connection and no other thread is using it."""


_engines: weakref.WeakSet[Polled] = weakref.WeakSet()
_registry = threading.Lock()
_held_over_fork = ExitStack()


def keep_current(engine: Polled) -> None:
    """Poll until the engine is closed, or nothing else refers to it."""
    with _registry:
        _engines.add(engine)
    _start(engine)


def _start(engine: Polled) -> None:
    reference = weakref.ref(engine)
    threading.Thread(target=_run, args=[reference], name="policycore-sync", daemon=True).start()


def _run(reference: "weakref.ref[Polled]") -> None:
    while (engine := reference()) is not None and not engine.closed:
        worked = engine.poll()
        del engine
        time.sleep(INTERVAL_SECONDS if worked else _RETRY_SECONDS)


def _before_fork() -> None:
    """A child must inherit no held lock, no half-made change, and no connection.

    A socket cannot be shared, and SQLite loses track of its file locks in a child.
    """
    _registry.acquire()
    _held_over_fork.callback(_registry.release)
    for engine in list(_engines):
        _held_over_fork.enter_context(engine.at_rest())


def _after_fork() -> None:
    _held_over_fork.pop_all().close()  # emptied first, since another thread may fork next


def _in_child() -> None:
    _after_fork()
    for engine in list(_engines):
        _start(engine)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
