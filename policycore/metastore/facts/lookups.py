"""The shapes of look-up that most stored relations need, so that each takes one line to declare.

Each is bound to the store's index on first use, and so is cheap enough for a loop over every table.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any

from policycore.datalog.store import Store
from policycore.errors import Origin


class Topic:
    """Reads the facts on one topic."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def _stated(self, relation: str, first: str | None) -> list[tuple[Any, ...]]:
        """The facts that start with a name, or all: sorted, and each ending in its origin."""
        store = self._store
        if first is None:
            return sorted((*row, origin) for row, origin in store.origins(relation).items())
        if not (rests := store.bucket(relation, 0, first)):
            return []
        rows = (
            (first, rest) if isinstance(rest, str) else (first, *rest) for rest in sorted(rests)
        )
        return [(*row, store.origin(relation, *row)) for row in rows]


def value(relation: str) -> "cached_property[Callable[[str], str | None]]":
    """From a name to the one value that it has, or None."""
    return cached_property(lambda topic: topic._store.getter(relation))


def flag(relation: str) -> "cached_property[Callable[[str], bool]]":
    """Whether the relation lists a name."""
    return cached_property(lambda topic: partial(topic._store.has, relation))


def related(relation: str, column: int = 0) -> "cached_property[Callable[[str], Collection[str]]]":
    """From a name in one column to the names in the other, in no particular order."""
    return cached_property(lambda topic: partial(topic._store.bucket, relation, column))


def listing(relation: str) -> "cached_property[Callable[[], Mapping[str, Origin]]]":
    """Every name in the first column, with the origin of its fact."""

    def read(store: Store) -> dict[str, Origin]:
        return {row[0]: origin for row, origin in store.origins(relation).items()}

    return cached_property(lambda topic: partial(read, topic._store))
