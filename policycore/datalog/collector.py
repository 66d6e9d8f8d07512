"""Keeps Python's garbage collector out of the way while a store is filled."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_COLLECT_FROM = 100_000  # new objects


@contextmanager
def collector_paused() -> Iterator[None]:
    """A load makes millions of objects and no cycles, so collecting during it only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_count()[0] > _COLLECT_FROM:
                gc.collect()  # once, now, and not three times during someone's first checks
            gc.enable()
