"""Values that stand in the same facts get the same answers, so one can stand in for the others.

Which facts must be the same is worked out from the rules, so a new rule cannot be overlooked.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from policycore.datalog.dependence import Cell, Dependence, Goal, Mark
from policycore.datalog.evaluator import Matters
from policycore.datalog.program import Predicate
from policycore.datalog.store import Store
from policycore.datalog.tables import Tables

_Read = Callable[[Any], Any]


class Likeness(NamedTuple):
    """What two values must have in common to get the same answers."""

    cells: tuple[Cell, ...]  # they have the same rows here
    links: tuple[Cell, ...]  # these lead to values that are alike in turn, such as containers
    singled_out_by: tuple[Cell, ...]  # neither has a row here
    named: frozenset[str]  # neither is one of these, which the rules mention


def likeness(predicates: Mapping[str, Predicate], goals: Iterable[Goal]) -> Likeness | None:
    """For the goals' subject. An answer that is the subject itself is then the same but for that.

    None if the rules can tell any two values apart.
    """
    return _from(predicates, Dependence(predicates, goals), [])


def shared_likeness(predicates: Mapping[str, Predicate]) -> Likeness | None:
    """For the first column of all the predicates that have the note `shared`."""
    goals = [_goal(each) for each in predicates.values() if each.is_shared]
    for links in ([name for name, each in predicates.items() if each.is_link], []):
        found = Dependence(predicates, goals, links=links)
        if not (found.answers_with_subject or (links and Mark.SUBJECT in found.compared_with)):
            return _from(predicates, found, links)
    return None


def _goal(predicate: Predicate) -> Goal:
    given = predicate.table_key or predicate.inputs
    others = [Mark.ANY if n in given else Mark.ANSWER for n in range(1, len(predicate.columns))]
    return predicate.name, (Mark.SUBJECT, *others)


def _from(
    predicates: Mapping[str, Predicate], found: Dependence, links: list[str]
) -> Likeness | None:
    computed = {each for each in found.subject_cells if predicates[each.relation].compute}
    compared = {each for each in found.compared_with if isinstance(each, Cell)}
    # A computed relation can be asked only from its first column.
    if Mark.ANY in found.compared_with or any(
        predicates[relation].compute and {position, *predicates[relation].inputs} != {0}
        for relation, position in computed | compared
    ):
        return None
    linked = found.subject_cells & {Cell(each, 0) for each in links}
    return Likeness(
        tuple(sorted(found.subject_cells - computed - linked)),
        tuple(sorted(linked)),
        tuple(sorted(computed | compared)),
        frozenset(each for each in found.compared_with if isinstance(each, str)),
    )


class StandIns:
    def __init__(self, store: Store, tables: Tables, alike: Likeness) -> None:
        self._store, self._alike = store, alike
        self._by_facts = tables.table(f"facts of {alike}", iter)
        self._by_value = tables.table(f"stand-ins of {alike}", self._find_watched)
        self._reads = self._readers(lambda _, read: read)
        self._watched_reads = self._readers(tables.watched)
        cells, links = len(alike.cells), len(alike.links)
        self._own_reads = self._reads[:cells] + self._reads[cells + links :]
        self._watched_stand_in = tables.watched(self._by_value, self._by_value.__getitem__)
        self._note_use = tables.watched(self._by_facts, id)
        self._last = "", -1, ""

    def signer(self, matters: Matters | None) -> Callable[[str], Hashable]:
        """Gives the facts that a value stands in, until they change. It remembers nothing."""
        reads = self._reads[len(self._alike.cells) :]
        for read, cell in zip(self._reads, self._alike.cells, strict=False):
            index = self._store.keyed_by(*cell)
            if index is None or not index.is_unused:  # many relations are empty
                reads.append(self._mattering(read, cell, matters) if matters else read)

        def signature(value: str) -> Hashable:
            facts = tuple([read(value) for read in reads])
            return value if set in map(type, facts) else facts

        return signature

    def _mattering(self, read: _Read, cell: Cell, matters: Matters) -> _Read:
        """Without the rows that end in a name which does not matter."""
        sort, test = matters
        predicate = self._store.program.predicates[cell.relation]
        if cell.position or predicate.sorts.get(len(predicate.columns) - 1) != sort:
            return read

        def mattering(value: str) -> Hashable:
            if (rows := read(value)) is None or isinstance(rows, str):
                return rows if rows and test(rows) else None
            kept = [row for row in rows if test(row if isinstance(row, str) else row[-1])]
            return frozenset(kept) or None

        return mattering

    def find(self, value: str) -> str:
        """The first value that was asked about and is like this one."""
        last, writes = self._last, self._store.writes
        if value is not last[0] or writes != last[1]:  # one request asks several times
            facts = tuple([read(value) for read in self._reads])
            last = self._last = value, writes, self._first_with(facts, value)
        return last[2]

    def find_in_fill(self, value: str) -> str:
        """As `find`. The entry that is being filled is forgotten if the two cease to be alike."""
        (first,) = self._watched_stand_in(value)
        return str(first)

    def own_facts(self, value: str) -> Hashable:
        """Equal for values that are alike, if the links of both lead to the very same values."""
        facts = [read(value) for read in self._own_reads]
        return value if set in map(type, facts) else tuple(facts)

    def _readers(self, watched: Callable[[Any, _Read], _Read]) -> list[_Read]:
        """Functions of a value, whose results are all equal for values that are alike."""

        def rows_at(cell: Cell) -> _Read:
            predicate = self._store.program.predicates[cell.relation]
            if compute := predicate.compute:
                others = [None] * (len(predicate.columns) - 1)
                return lambda value: next(iter(compute(value, *others)), None)
            if (index := self._store.keyed_by(*cell)) is None:
                return str  # with no index to tell, each value is taken to be like no other
            read = watched(index, index.get)
            # With one column, the index holds only where each fact was stated.
            return read if len(predicate.columns) > 1 else lambda v: read(v) is not None or None

        def linked(read: _Read, stand_in: _Read) -> _Read:
            return lambda value: None if (other := read(value)) is None else stand_in(other)

        def own_name(value: str) -> str | None:
            is_singled_out = any(read(value) is not None for read in singling_out)
            return value if is_singled_out or value in named else None

        cells, links, singled_out_by, named = self._alike
        stand_in = watched(self._by_value, self._by_value.__getitem__)
        singling_out = list(map(rows_at, singled_out_by))
        reads = [*map(rows_at, cells), *(linked(rows_at(each), stand_in) for each in links)]
        return [*reads, own_name] if singling_out or named else reads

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
