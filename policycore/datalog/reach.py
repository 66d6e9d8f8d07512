"""Follows the facts that some goals depend on: out from a subject, or back from a change.

The way to go is worked out from the rules (see `dependence.py`). A result may hold too much, and
never too little.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from policycore.datalog.dependence import Cell, Dependence, Goal, Mark, Provenance
from policycore.datalog.program import Program, Row
from policycore.datalog.store import Store


@cache
def _dependence(program: Program, goals: tuple[Goal, ...]) -> Dependence:
    return Dependence(program.predicates, goals, everything=True)


class Backwards:
    """From facts to the subjects whose answers may rest on them, in any of the stores."""

    def __init__(
        self, stores: Sequence[Store], goals: tuple[Goal, ...], subjects: Callable[[], set[str]]
    ) -> None:
        self._stores, self._subjects = stores, cache(subjects)
        self._predicates = stores[0].program.predicates
        self._depends = _dependence(stores[0].program, goals)
        self._all_rows = cache(self._find_all_rows)
        self._seen: dict[str, set[Row]] = defaultdict(set)

    def subjects_of(self, facts: dict[str, set[Row]]) -> set[str]:
        """`facts` has rows by relation. A later call leaves out what an earlier one followed."""
        found, pending = set[str](), {name: set(rows) for name, rows in facts.items()}
        while pending:
            relation = next(iter(pending))
            rows = pending.pop(relation) - self._seen[relation]
            self._seen[relation] |= rows
            if rows and relation in self._depends.scanned:
                return self._subjects()
            for position in range(len(self._predicates[relation].columns)) if rows else ():
                keys = self._depends.keys.get(Cell(relation, position), ())
                values = {row[position] for row in rows} if keys else set()
                if not values.isdisjoint(keys):  # every question looks these rows up
                    return self._subjects()
                found.update(values if Mark.SUBJECT in keys else ())
                for key in keys:
                    if isinstance(key, Cell) and (leading := self._rows_with(key, values)):
                        pending.setdefault(key.relation, set()).update(leading)
        return found

    def _rows_with(self, cell: Cell, values: set[str]) -> list[Row]:
        if self._predicates[cell.relation].compute or not self._stores[0].keyed_by(*cell):
            return [row for row in self._all_rows(cell.relation) if row[cell.position] in values]
        return [row for store in self._stores for row in store.with_values(*cell, values)]

    def _find_all_rows(self, relation: str) -> Collection[Row]:
        """A computed relation cannot be asked backwards, so it is asked of all that it may get."""
        predicate = self._predicates[relation]
        if predicate.compute is None:
            return set[Row]().union(*(store.origins(relation) for store in self._stores))
        values: set[str] = set()
        for key in self._depends.keys[Cell(relation, 0)]:
            if isinstance(key, Cell):
                values.update(row[key.position] for row in self._all_rows(key.relation))
            else:
                values |= {key} if isinstance(key, str) else self._subjects()
        others = [None] * (len(predicate.columns) - 1)
        return [row for value in values for row in predicate.compute(value, *others)]


def reached_from(store: Store, goals: tuple[Goal, ...], subject: str, sort: str) -> list[str]:
    """The subject, and each value of this sort that the goals may look at. Nearest first."""
    program = store.program
    steps, scanned = _steps_toward(program, goals, sort)
    pending: list[tuple[Provenance, str]] = [(Mark.SUBJECT, subject)]
    found, seen = {subject: None}, set(pending)

    def take(relation: str, rows: Iterable[Row], key: int | None = None) -> None:
        sorts = program.predicates[relation].sorts
        for row in sorted(rows):
            for position, value in enumerate(row):
                if position != key and (reached := (Cell(relation, position), value)) not in seen:
                    seen.add(reached)
                    pending.append(reached)
                    found.update({value: None} if sorts.get(position) == sort else ())

    def follow() -> None:
        for provenance, value in pending:  # which grows on the way
            for relation, position in steps.get(provenance, ()):
                predicate = program.predicates[relation]
                if predicate.compute:
                    others = [None] * (len(predicate.columns) - 1)
                    take(relation, predicate.compute(value, *others), position)
                elif rows := store.with_values(relation, position, [value]):
                    take(relation, rows, position)
        pending.clear()

    follow()
    # What every question looks at comes last.
    constants = sorted(each for each in steps if isinstance(each, str))
    pending += zip(constants, constants, strict=True)
    for relation in scanned:
        take(relation, store.origins(relation))
    follow()
    return [*found, *(each for each in constants if each not in found)]


@cache
def _steps_toward(
    program: Program, goals: tuple[Goal, ...], sort: str
) -> tuple[dict[Provenance, list[Cell]], list[str]]:
    """The look-ups that can lead to a value of the sort, by their keys, and the scans that can."""
    depends, predicates = _dependence(program, goals), program.predicates
    named = {Cell(name, n) for name, p in predicates.items() for n in p.sorts if p.sorts[n] == sort}
    useful: set[Provenance] = set(named)

    def leads_on(relation: str, key: int | None) -> bool:
        positions = range(len(predicates[relation].columns))
        return any(Cell(relation, each) in useful for each in positions if each != key)

    def keys_of(cells: Iterable[Cell]) -> set[Provenance]:
        return {key for cell in cells for key in depends.keys[cell]}

    while not useful >= (keys := keys_of(each for each in depends.keys if leads_on(*each))):
        useful |= keys
    steps: dict[Provenance, list[Cell]] = {
        key: [] for key in keys_of(named.intersection(depends.keys)) if isinstance(key, str)
    }
    for cell in sorted(each for each in depends.keys if leads_on(*each)):
        for key in depends.keys[cell]:
            steps.setdefault(key, []).append(cell)
    return steps, sorted(each for each in depends.scanned if leads_on(each, None))
