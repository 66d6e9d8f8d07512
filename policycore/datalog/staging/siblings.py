"""Sorts subjects into siblings: those of one kind and container, with rows in the same relations.

They may differ in what those rows say, and in the relations that have the note `varies`.
"""

from collections.abc import Collection, Hashable, Iterable
from functools import cache
from typing import Any, NamedTuple

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.compiler import Compiler
from policycore.datalog.dependence import Cell, Dependence, Goal


class Kinship(NamedTuple):
    """The relations by which subjects are sorted."""

    kind: str  # gives each subject one kind
    link: str  # gives it at most one container
    cells: frozenset[Cell]  # siblings all have rows in such a cell, or none does
    relations: frozenset[str]  # all the stored ones that the questions read


@cache
def kinship(compiler: Compiler, kind: str, link: str, goals: frozenset[Goal]) -> Kinship:
    """Any cells would be right. Those that the goals never read would only part siblings."""

    def tells_siblings_apart(cell: Cell) -> bool:
        predicate = compiler.written[cell.relation]
        if predicate.compute:
            return {cell.position, *predicate.inputs} == {0}
        keys = [index.key for index in compiler.layout[cell.relation]]
        is_sorted_by = cell in (Cell(kind, 0), Cell(link, 0))
        return (cell.position,) in keys and not predicate.varies and not is_sorted_by

    cells = Dependence(compiler.written, goals).subject_cells
    read = compiler.program.needed_by(name for name, _ in goals)
    stored = frozenset(each.name for each in read if each.role == "fact")
    return Kinship(kind, link, frozenset(filter(tells_siblings_apart, cells)), stored)


class Siblings(dict[Hashable, Any]):
    """Holds what has been worked out for them, under keys that its user chooses."""

    __slots__ = ("container", "has_rows_in", "keys_of_answers", "kind", "weight")

    def __init__(self, kind: str, container: str | None, has_rows_in: frozenset[Cell]) -> None:
        self.kind, self.container, self.has_rows_in = kind, container, has_rows_in
        self.keys_of_answers: list[Any] = []  # the cached answers that rest on what it holds
        self.weight = 0  # its members, and the times that they were asked about


class Sorter:
    def __init__(self, evaluator: CompiledEvaluator, kinship: Kinship) -> None:
        self.siblings_of: dict[str, Siblings] = {}  # pop a subject whose facts change
        self.distinct: dict[Hashable, Siblings] = {}
        self._evaluator, self._store, self._kinship = evaluator, evaluator.store, kinship
        self._kind_of, self._container_of = map(self._store.getter, kinship[:2])
        self._sorted_containers: set[str] = set()

    def clear(self) -> None:
        self.siblings_of.clear()
        self.distinct.clear()
        self._sorted_containers.clear()

    def find(self, subject: str) -> Siblings | None:
        """None if it does not exist. All in its container are sorted at once, which is cheaper."""
        if subject not in self.siblings_of and self._kind_of(subject) is not None:
            container = self._container_of(subject)
            if container is None or container in self._sorted_containers:
                self._sort([subject], container)
            else:
                self._sorted_containers.add(container)
                self._sort(self._contents(container), container)
        return self.siblings_of.get(subject)

    def members(self, siblings: Siblings) -> list[str]:
        """Of those that have a container."""
        contents = self._contents(siblings.container) if siblings.container else ()
        return [each for each in contents if self.siblings_of.get(each) is siblings]

    def _contents(self, container: str) -> Collection[str]:
        return self._store.bucket(self._kinship.link, 1, container)

    def _sort(self, subjects: Collection[str], container: str | None) -> None:
        none: frozenset[Cell] = frozenset()
        cells: dict[str, frozenset[Cell]] = {}
        for cell in self._kinship.cells:
            for subject in self._with_rows_in(cell, subjects):
                cells[subject] = cells.get(subject, none) | {cell}
        for subject in subjects:
            if (kind := self._kind_of(subject)) is not None:
                self._assign(subject, (kind, container, cells.get(subject, none)))

    def _with_rows_in(self, cell: Cell, subjects: Collection[str]) -> Iterable[str]:
        predicate = self._store.program.predicates[cell.relation]
        if compute := predicate.compute:
            others = [None] * (len(predicate.columns) - 1)
            return [each for each in subjects if any(compute(each, *others))]
        index = self._store.keyed_by(*cell)
        assert index is not None
        return [] if index.is_unused else [each for each in subjects if index.get(each) is not None]

    def _assign(self, subject: str, key: tuple[Any, ...]) -> None:
        if (siblings := self.distinct.get(key)) is None:
            siblings = self.distinct[key] = Siblings(*key)
            self._evaluator.tables.fills += 1  # so that they count toward the bound on all tables
        siblings.weight += 1
        self.siblings_of[subject] = siblings
