"""Remembered answers of tabled predicates. Each is forgotten when a key that it read changes."""

from collections.abc import Callable, Collection, Hashable, Iterable
from operator import itemgetter
from typing import Any

from policycore.datalog.maps import Map
from policycore.datalog.store import Store

MOST_ENTRIES = 250_000  # past this many, every table is emptied

Entry = tuple[str, Hashable]  # a predicate and a key
Compute = Callable[[Any], Iterable[Any]]  # from a key to its answers
Keep = Callable[[Iterable[Any]], Any]  # from those to the form in which they are kept


class Groups(dict[Hashable, set[Any]]):
    """Rows by some of their columns, each without those columns."""

    __slots__ = ()

    def __init__(self, columns: tuple[int, ...], rows: Iterable[Any]) -> None:
        if rows := list(rows):
            group_of = itemgetter(*columns)
            rest_of = itemgetter(*(n for n in range(len(rows[0])) if n not in columns))
            for row in rows:
                self.setdefault(group_of(row), set()).add(rest_of(row))

    def __missing__(self, _group: Hashable) -> frozenset[Any]:
        return frozenset()


class Table(dict[Hashable, Any]):
    """A predicate's answers by key, worked out on first use."""

    __slots__ = ("compute", "keep", "name", "on_forget", "readers", "tables")

    def __init__(self, tables: "Tables", name: str, compute: Compute, keep: Keep) -> None:
        self.tables = tables
        self.name = name
        self.compute = compute
        self.keep = keep
        self.readers: dict[Hashable, Collection[Entry]] = {}
        self.on_forget: Callable[[Any], None] | None = None  # gets what an entry held

    def __missing__(self, key: Hashable) -> Any:
        self.tables.make_room()
        return self.fill(key, self.compute)

    def fill(self, key: Hashable, compute: Compute) -> Any:
        tables = self.tables
        outer = tables.filling
        tables.fills += 1
        tables.filling = self.name, key
        try:
            answers = self[key] = self.keep(compute(key))
        finally:
            tables.filling = outer
        return answers


class Tables:
    def __init__(self, store: Store) -> None:
        self.by_name: dict[str, Table] = {}
        self.filling: Any = None  # the entry that is being worked out
        self.fills = 0
        self.on_clear: Callable[[], None] | None = None
        self._maps = store.maps
        store.forget = self.forget

    def table(self, name: str, compute: Compute, keep: Keep = frozenset) -> Table:
        self.by_name[name] = Table(self, name, compute, keep)
        return self.by_name[name]

    def watched(self, source: Map | Table, read: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """`read`, for use in a fill: it notes that the entry being filled rests on the key."""
        readers = source.readers

        def noting(key: Hashable) -> Any:
            if (entries := readers.get(key)) is None:
                readers[key] = (self.filling,)  # most keys have one reader, and a set is large
            elif type(entries) is set:
                entries.add(self.filling)
            elif self.filling not in entries:
                readers[key] = {*entries, self.filling}
            return read(key)

        return noting

    def make_room(self) -> None:
        # INVARIANT: never empty the tables in the middle of a fill, which would lose its reads.
        if self.filling is None and self.fills >= MOST_ENTRIES:
            self.clear()

    def clear(self) -> None:
        if self.on_clear:
            self.on_clear()
        self.fills = 0
        for each in self._maps:
            each.readers.clear()
        for table in self.by_name.values():
            table.clear()
            table.readers.clear()

    def forget(self, entries: Collection[Entry]) -> None:
        for name, key in entries:
            table = self.by_name[name]
            if (held := table.pop(key, None)) is not None and table.on_forget:
                table.on_forget(held)
            if dependents := table.readers.pop(key, None):
                self.forget(dependents)
