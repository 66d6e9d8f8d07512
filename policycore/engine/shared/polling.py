"""A thread for each shared engine that keeps it current, in forked children as well."""

import os
import threading
import time
import weakref
from typing import Protocol

from policycore.locks import fork_safe_lock, while_all_are_held

INTERVAL_SECONDS = 0.025
_RETRY_SECONDS = 0.25  # so that many workers do not besiege a database that is starting


class Polled(Protocol):
    closed: bool

    def poll(self) -> bool:
        """Catch up, and say whether that worked."""

    def disconnect(self) -> None:
        """Close the idle connections. The next use opens a new one."""


_engines: weakref.WeakSet[Polled] = weakref.WeakSet()
_registry = fork_safe_lock()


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


def _disconnect_all() -> None:
    """A child cannot share a socket, and SQLite loses track of its file locks in a child."""
    for engine in list(_engines):
        engine.disconnect()


def _start_all() -> None:
    for engine in list(_engines):
        _start(engine)


while_all_are_held.append(_disconnect_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_all)
