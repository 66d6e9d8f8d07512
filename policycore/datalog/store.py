"""Facts, indexed as their declarations ask, with their origins, undo and cheap forks."""

from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from policycore.datalog.maps import SCAN, Map, MapSet
from policycore.datalog.program import Pattern, Predicate, Program, Row, matches


class Index(NamedTuple):
    """One map of a relation. Keys and values of one column are strings, and wider ones tuples."""

    number: int
    key: tuple[int, ...]
    rest: tuple[int, ...]
    unique: bool
    key_of: Callable[[Any], Any]
    rest_of: Callable[[Any], Any]


class Change(NamedTuple):
    added: bool
    relation: str
    row: Row
    origin: Any


@cache
def layout(program: Program) -> dict[str, list[Index]]:
    """The indexes of each stored relation. The first maps whole rows to their origins."""
    found: dict[str, list[Index]] = {}
    count = 0
    for name, predicate in program.predicates.items():
        if predicate.role == "fact":
            found[name] = list(_indexes(predicate, count))
            count += len(found[name])
    return found


def _indexes(predicate: Predicate, first_number: int) -> Iterable[Index]:
    columns = tuple(range(len(predicate.columns)))
    unique = [columns, *([predicate.unique_key] if predicate.unique_key else [])]
    for number, key in enumerate([*unique, *predicate.indexes], first_number):
        rest = tuple(column for column in columns if column not in key)
        yield Index(number, key, rest, key in unique, itemgetter(*key), itemgetter(*rest or key))


@cache
def _column_indexes(program: Program) -> dict[tuple[str, int], int]:
    return {
        (relation, index.key[0]): index.number
        for relation, indexes in layout(program).items()
        for index in indexes
        if len(index.key) == 1 and not index.unique
    }


def best_index(indexes: list[Index], bound: set[int]) -> Index | None:
    """The index that narrows the search most, when these columns are known."""
    usable = (index for index in indexes[1:] + indexes[:1] if bound.issuperset(index.key))
    return max(usable, key=lambda index: (index.unique, len(index.key)), default=None)


def _nothing_to_forget(entries: Collection[Any]) -> None:
    """Until an evaluator tables an answer, no key has readers."""


class Store:
    def __init__(self, program: Program, map_set: MapSet | None = None) -> None:
        self.program = program
        self.layout = layout(program)
        self._map_set = map_set or MapSet.empty(sum(map(len, self.layout.values())))
        self.maps = self._map_set.maps
        self._by_column = _column_indexes(program)
        self.writes = 0  # goes up with each change, and with each undoing of one
        self.journal: list[Change] = []  # since the last commit
        self.forget: Callable[[Collection[Any]], None] = _nothing_to_forget
        self.on_write: Callable[[Row], None] | None = None  # hears of each change and undoing

    def fork(self) -> "Store":
        return Store(self.program, self._map_set.fork())

    def has(self, relation: str, *row: str) -> bool:
        return self.origin(relation, *row) is not None

    def origin(self, relation: str, *row: str) -> Any:
        """What was given when the fact was added, or None if there is no such fact."""
        rows = self.layout[relation][0]
        return self.maps[rows.number].get(rows.key_of(row))

    def getter(self, relation: str) -> Callable[[Any], Any]:
        """The look-up of a `one per` relation: from its key to its other columns, or None."""
        return self.maps[self.layout[relation][1].number].get

    def value(self, relation: str, key: Hashable) -> Any:
        return self.maps[self.layout[relation][1].number].get(key)

    def origins(self, relation: str) -> dict[Row, Any]:
        """Every fact of a relation, with its origin."""
        rows = self.layout[relation][0]
        entries = self.maps[rows.number].snapshot()
        return entries.copy() if len(rows.key) > 1 else {(k,): v for k, v in entries.items()}

    def differences(self, other: "Store", relation: str) -> tuple[list[Row], list[Row]]:
        """The facts that only this store has, and those that only the other has."""
        rows = self.layout[relation][0]
        mine, theirs = self.maps[rows.number], other.maps[rows.number]
        keys: Collection[Any] = mine.differing_keys(theirs)
        here, there = (
            [key for key in keys if side.get(key) is not None] for side in (mine, theirs)
        )
        return (here, there) if len(rows.key) > 1 else (list(zip(here)), list(zip(there)))

    def match(self, relation: str, *pattern: str | None) -> list[Row]:
        """The facts that fit a pattern, in no particular order."""
        bound = {column for column, value in enumerate(pattern) if value is not None}
        index = best_index(self.layout[relation], bound)
        if index is None:
            return [row for row in self.origins(relation) if not bound or matches(pattern, row)]
        found = self.maps[index.number].get(index.key_of(pattern))
        if found is None:
            return []
        rows = [_complete(pattern, index, rest) for rest in ([found] if index.unique else found)]
        return rows if len(bound) == len(index.key) else [r for r in rows if matches(pattern, r)]

    def with_value(self, relation: str, column: int, value: str) -> list[Row]:
        """The facts that have this value in one column."""
        pattern: list[str | None] = [None] * len(self.layout[relation][0].key)
        pattern[column] = value
        return self.match(relation, *pattern)

    def with_values(self, relation: str, column: int, values: Iterable[str]) -> list[Row]:
        """The same for many values, most of which may be in no fact."""
        index = self.keyed_by(relation, column)
        present = values if index is None else [v for v in values if index.get(v) is not None]
        return [row for value in present for row in self.with_value(relation, column, value)]

    def keyed_by(self, relation: str, column: int) -> Map | None:
        """The index on this column alone, if there is one."""
        return next(
            (self.maps[i.number] for i in self.layout[relation] if i.key == (column,)), None
        )

    def keyed_by_first(self, relation: str) -> Map:
        return self.maps[next(each.number for each in self.layout[relation] if each.key == (0,))]

    def bucket(self, relation: str, column: int, value: str) -> Collection[Any]:
        """The other columns of those facts, straight from the index on that column."""
        return self.maps[self._by_column[relation, column]].get(value) or ()

    def add(self, relation: str, row: Row, origin: object) -> None:
        """Add a fact. In a `one per` relation it replaces the fact that has the same key."""
        indexes = self.layout[relation]
        rows = indexes[0]
        if self.maps[rows.number].get(rows.key_of(row)) is not None:
            return
        if len(indexes) > 1 and (unique := indexes[1]).unique:
            replaced = self.maps[unique.number].get(unique.key_of(row))
            if replaced is not None:
                self.remove(relation, _complete(row, unique, replaced))
        self.apply(Change(True, relation, row, origin))

    def fill(self, relation: str, columns: list[list[str]], origins: list[Any]) -> None:
        """Add a whole relation, given by columns, to a new store. Nothing is journalled.

        Raises `ValueError` unless the rows are complete, distinct and `one per` where declared.
        """
        indexes = self.layout[relation]
        if [len(each) for each in columns] != [len(origins)] * len(indexes[0].key):
            raise ValueError(f"the rows of {relation} are incomplete")
        if self.count(relation):
            raise ValueError(f"{relation} is given twice")

        @cache
        def project(positions: tuple[int, ...]) -> list[Any]:
            if len(positions) == 1:
                return columns[positions[0]]
            return list(zip(*[columns[each] for each in positions], strict=True))

        for number, key, rest, unique, _, _ in indexes:
            target, values = self.maps[number], project(rest) if rest else origins
            if not unique:
                target.include_all(project(key), values)
                continue
            target.own.update(zip(project(key), values, strict=True))
            if len(target.own) != len(origins):
                raise ValueError(f"{relation} has rows with the same key")

    def count(self, relation: str) -> int:
        return len(self.maps[self.layout[relation][0].number].snapshot())

    def remove(self, relation: str, row: Row) -> bool:
        """Remove a fact, and say whether it was there."""
        origin = self.origin(relation, *row)
        if origin is not None:
            self.apply(Change(False, relation, row, origin))
        return origin is not None

    def remove_all(self, relation: str, *pattern: str | None) -> list[Row]:
        rows = self.match(relation, *pattern)
        for row in rows:
            self.remove(relation, row)
        return rows

    def replace(self, relation: str, row: Row, column: int, value: str) -> None:
        """Change one column of a fact, which keeps its origin."""
        origin = self.origin(relation, *row)
        self.remove(relation, row)
        self.add(relation, (*row[:column], value, *row[column + 1 :]), origin)

    def move(self, relation: str, row: Row, origin: object) -> None:
        """Give a fact another origin. No rule reads it, so nothing is journalled or forgotten."""
        rows = self.layout[relation][0]
        if self.has(relation, *row):
            self.maps[rows.number].put(rows.key_of(row), origin)

    def apply(self, change: Change) -> None:
        """Make one change exactly as a journal recorded it."""
        self.journal.append(change)
        self._write(*change)

    def undo_to(self, mark: int) -> None:
        """Undo changes until the journal has this length."""
        while len(self.journal) > mark:
            added, relation, row, origin = self.journal.pop()
            self._write(not added, relation, row, origin)

    def commit(self) -> list[Change]:
        changes, self.journal = self.journal, []
        return changes

    def revert(self, changes: list[Change]) -> None:
        """Undo the changes that the last `commit` returned."""
        self.journal = changes.copy()
        self.undo_to(0)

    def _write(self, add: bool, relation: str, row: Row, origin: object) -> None:
        self.writes += 1
        if self.on_write:
            self.on_write(row)
        for number, _, rest, unique, key_of, rest_of in self.layout[relation]:
            target, key = self.maps[number], key_of(row)
            if target.readers:
                self._notify(target, key)
            if unique:
                target.put(key, (rest_of(row) if rest else origin) if add else None)
            elif add:
                target.include(key, rest_of(row))
            else:
                target.exclude(key, rest_of(row))

    def _notify(self, changed: Map, key: Hashable) -> None:
        for read in (key, SCAN):
            if entries := changed.readers.pop(read, None):
                self.forget(entries)


def _complete(pattern: Pattern, index: Index, rest: Any) -> Row:
    row: list[Any] = list(pattern)
    if len(index.rest) == 1:
        row[index.rest[0]] = rest
    elif index.rest:
        for column, value in zip(index.rest, rest, strict=True):
            row[column] = value
    return tuple(row)
