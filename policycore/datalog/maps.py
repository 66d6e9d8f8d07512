"""Dictionaries that fork in constant time, while the original keeps a plain dict's speed.

A fork holds only its differences, and reads the rest from the original. Before the original
changes a key, it hands the old value to each live fork. None means "absent" throughout.
"""

import weakref
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import filterfalse
from typing import Any

from policycore.locks import fork_safe_lock

SCAN = object()  # the key under which a reader of every key is registered
_LARGEST_TUPLE = 8  # a bucket is a tuple while small, which saves memory, and then a set


class Family:
    """The live forks of one original set of maps."""

    def __init__(self) -> None:
        self.lock = fork_safe_lock()
        self.forks: weakref.WeakSet[MapSet] = weakref.WeakSet()
        self.ever_forked = False


class Map:
    __slots__ = ("base", "family", "get", "number", "own", "private", "readers")

    def __init__(
        self, family: Family, number: int, own: dict[Any, Any], base: dict[Any, Any] | None
    ) -> None:
        self.family = family
        self.number = number
        self.own = own
        self.base = base
        self.private: set[Hashable] = set()  # keys whose values no fork shares
        self.readers: dict[Hashable, Collection[Any]] = {}  # the tabled answers that read each key
        self.get: Callable[[Any], Any] = own.get if base is None else _layered(own, base)

    @property
    def is_unused(self) -> bool:
        """True only if it is empty. A fork may be empty and not say so."""
        return not (self.own or self.base)

    def snapshot(self) -> dict[Any, Any]:
        """Every entry. Do not change it, or keep it across a write."""
        if self.base is None:
            return self.own
        merged = self.base.copy()
        for key, value in self.own.copy().items():
            if value is None:
                merged.pop(key, None)
            else:
                merged[key] = value
        return merged

    def differing_keys(self, other: "Map") -> Collection[Hashable]:
        """The keys that only one of the two has. Forks compare only their own changes."""
        if self.family is not other.family:
            mine, theirs = self.snapshot(), other.snapshot()
            only_mine = list(filterfalse(theirs.__contains__, mine))
            has_more = len(theirs) > len(mine) - len(only_mine)
            return only_mine + list(filterfalse(mine.__contains__, theirs) if has_more else ())
        changed = {
            key for each in (self, other) if each.base is not None for key in each.own.copy()
        }
        return [key for key in changed if (self.get(key) is None) != (other.get(key) is None)]

    def include_all(self, keys: Iterable[Hashable], items: Iterable[Hashable]) -> None:
        """`include` each pair, in a map that is still empty and has no forks."""
        own = self.own
        get = own.get
        for key, item in zip(keys, items, strict=True):
            if (bucket := get(key)) is None:
                own[key] = (item,)
            elif type(bucket) is set:
                bucket.add(item)
            else:
                own[key] = (*bucket, item) if len(bucket) < _LARGEST_TUPLE else {*bucket, item}

    def put(self, key: Hashable, value: object) -> None:
        if self.family.ever_forked:
            self._make_private(key)
        if value is None and self.base is None:
            del self.own[key]
        else:
            self.own[key] = value

    def include(self, key: Hashable, item: Hashable) -> None:
        if self.family.ever_forked:
            self._make_private(key)
        bucket = self.get(key)
        if bucket is None:
            self.own[key] = (item,)
        elif type(bucket) is set:
            bucket.add(item)
        else:
            self.own[key] = (*bucket, item) if len(bucket) < _LARGEST_TUPLE else {*bucket, item}

    def exclude(self, key: Hashable, item: Hashable) -> None:
        if self.family.ever_forked:
            self._make_private(key)
        bucket = self.get(key)
        if len(bucket) == 1:
            self.put(key, None)
        elif type(bucket) is set:
            bucket.remove(item)
        else:
            self.own[key] = tuple([each for each in bucket if each != item])

    def _make_private(self, key: Hashable) -> None:
        if key in self.private or not self.family.forks:
            return
        value = self.get(key)
        if self.base is None:
            with self.family.lock:
                for fork in self.family.forks:
                    fork.maps[self.number].own.setdefault(key, value)
        if type(value) is set:
            self.own[key] = value.copy()
        self.private.add(key)


class MapSet:
    """Maps that fork together. Only one thread at a time may use each set."""

    def __init__(self, family: Family, maps: list[Map]) -> None:
        self.family = family
        self.maps = maps

    @classmethod
    def empty(cls, count: int) -> "MapSet":
        family = Family()
        return cls(family, [Map(family, number, {}, None) for number in range(count)])

    def fork(self) -> "MapSet":
        family = self.family
        with family.lock:
            family.ever_forked = True
            maps = []
            for each in self.maps:
                each.private.clear()
                own, base = ({}, each.own) if each.base is None else (each.own.copy(), each.base)
                maps.append(Map(family, each.number, own, base))
            fork = MapSet(family, maps)
            family.forks.add(fork)
        return fork


def _layered(own: dict[Any, Any], base: dict[Any, Any]) -> Callable[[Any], Any]:
    # INVARIANT: the base is read first. If the original changes the key in between, from
    # another thread, it has already put the old value in `own`.
    return lambda key: own.get(key, base.get(key))
