"""A walk over a graph. It does not recurse, so a chain may be of any length."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    """The starts and all that any number of steps lead to, each once and the nearest first."""
    found = list(seen := dict.fromkeys(starts))
    for node in found:  # which grows on the way
        for each in step(node):
            if each not in seen:
                seen[each] = None
                found.append(each)
    return found
