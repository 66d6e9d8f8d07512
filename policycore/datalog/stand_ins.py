"""Values that stand in the same facts give the same answers, so one can stand in for all.

A predicate's `alike by` note lists the relations through which its rules read their first
argument. One marked `*` leads to another value, such as a container, which need only be alike.
"""

from collections.abc import Callable
from typing import Any

from policycore.datalog.store import Store
from policycore.datalog.tables import Tables

_Read = Callable[[Any], Any]


class StandIns:
    def __init__(self, store: Store, tables: Tables, relations: tuple[str, ...]) -> None:
        self._store = store
        self._by_facts = tables.table(f"alike by {relations}", iter)
        self._by_value = tables.table(f"stand-ins by {relations}", self._find_watched)
        own = [store.keyed_by_first(each) for each in relations if not each.endswith("*")]
        links = [store.keyed_by_first(each[:-1]) for each in relations if each.endswith("*")]
        self._reads = [m.get for m in own] + [
            _linked(m.get, self._by_value.__getitem__) for m in links
        ]
        remembered = tables.watched(self._by_value, self._by_value.__getitem__)
        self._watched_reads = [tables.watched(m, m.get) for m in own]
        self._watched_reads += [_linked(tables.watched(m, m.get), remembered) for m in links]
        self._note_use = tables.watched(self._by_facts, id)
        self._last = "", -1, ""

    def find(self, value: str) -> str:
        """The first value that was asked about and has the same facts."""
        last, writes = self._last, self._store.writes
        if value is not last[0] or writes != last[1]:  # one request asks several times
            facts = tuple([read(value) for read in self._reads])
            last = self._last = value, writes, self._first_with(facts, value)
        return last[2]

    def _find_watched(self, value: str) -> list[str]:
        facts = tuple([read(value) for read in self._watched_reads])
        if (first := self._first_with(facts, value)) != value:
            self._note_use(facts)
        return [first]

    def _first_with(self, facts: tuple[Any, ...], value: str) -> str:
        try:
            found = self._by_facts.get(facts)
        except TypeError:  # a large bucket is a set, and what has one is unlikely to have a twin
            return value
        (first,) = found or self._by_facts.fill(facts, lambda _: self._choose(value))
        return str(first)

    def _choose(self, value: str) -> list[str]:
        for read in self._watched_reads:  # so that the entry goes when the stand-in's facts change
            read(value)
        return [value]


def _linked(read: _Read, stand_in: _Read) -> _Read:
    return lambda value: None if (other := read(value)) is None else stand_in(other)
