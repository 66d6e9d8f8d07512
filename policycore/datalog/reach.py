"""Follows the facts that some goals depend on: out from a subject, or back from a change.

The way to go is worked out from the rules (see `dependence.py`). A result may hold too much, and
never too little.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property

from policycore.datalog.dependence import Cell, Dependence, Goal, Mark, Provenance
from policycore.datalog.program import EQUAL, Program, Row
from policycore.datalog.store import Store
from policycore.walks import reachable

_Held = tuple[Provenance, str]  # a value, and where it came from
_Reached = tuple[_Held, bool]  # with whether it is of the sort that is wanted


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


class Forwards:
    """From a subject to the values of one sort that the goals may look at, until a change."""

    def __init__(self, store: Store, goals: tuple[Goal, ...], sort: str) -> None:
        self._store, self._sort = store, sort
        self._steps, self._scanned = _steps_toward(store.program, goals, sort)
        self._constants = sorted(each for each in self._steps if isinstance(each, str))
        self._look_ups: dict[Provenance, list[tuple[Cell, Callable[[str], object]]]] = {}
        self._after: dict[_Held, list[_Reached]] = {}  # many subjects lead to the same values

    def reached_from(self, subject: str) -> list[str]:
        """The subject, and then the others, nearest first."""
        found, seen, pending = {subject: None}, set[_Held](), list[_Held]()

        def take(reached: list[_Reached]) -> None:
            for held, is_of_sort in reached:
                if held not in seen:
                    seen.add(held)
                    pending.append(held)
                    if is_of_sort:
                        found[held[1]] = None

        def follow() -> None:
            for held in pending:  # which grows on the way
                if (reached := self._after.get(held)) is None:
                    reached = self._after[held] = self._one_step(*held)
                take(reached)
            pending.clear()

        take(self._one_step(Mark.SUBJECT, subject))
        follow()
        # What every question looks at comes last.
        pending += zip(self._constants, self._constants, strict=True)
        take(self._in_scans)
        follow()
        return [*found, *(each for each in self._constants if each not in found)]

    @cached_property
    def _in_scans(self) -> list[_Reached]:
        origins = self._store.origins
        return [each for name in self._scanned for each in self._in_rows(name, origins(name))]

    def _one_step(self, provenance: Provenance, value: str) -> list[_Reached]:
        if provenance not in self._look_ups:
            cells = self._steps.get(provenance, ())
            self._look_ups[provenance] = [(each, self._may_have_rows(each)) for each in cells]
        reached, predicates = list[_Reached](), self._store.program.predicates
        for (relation, position), may_have_rows in self._look_ups[provenance]:
            if may_have_rows(value) is None:
                continue
            if compute := predicates[relation].compute:
                rows = compute(value, *[None] * (len(predicates[relation].columns) - 1))
            else:
                rows = self._store.with_value(relation, position, value)
            reached += self._in_rows(relation, rows, position)
        return reached

    def _may_have_rows(self, cell: Cell) -> Callable[[str], object]:
        """A quick test, which gives None for a value that surely has none."""
        is_stored = cell.relation in self._store.layout
        return index.get if is_stored and (index := self._store.keyed_by(*cell)) else str

    def _in_rows(self, relation: str, rows: Iterable[Row], key: int = -1) -> list[_Reached]:
        sorts = self._store.program.predicates[relation].sorts
        return [
            ((Cell(relation, position), value), sorts.get(position) == self._sort)
            for row in sorted(rows)
            for position, value in enumerate(row)
            if position != key
        ]


def only_adds_to(program: Program, relation: str, goals: Iterable[str]) -> bool:
    """Whether one more row can take no answer from the goals: negations of it cancel out."""

    def called_by(call: tuple[str, bool]) -> list[tuple[str, bool]]:
        name, is_negated = call
        body = (each for rule in program.predicates[name].rules for each in rule.body)
        return [(e.predicate, is_negated != e.negated) for e in body if e.predicate != EQUAL]

    return (relation, True) not in reachable([(each, False) for each in goals], called_by)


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
