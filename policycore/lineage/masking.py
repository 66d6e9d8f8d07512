"""Finds the other columns that a mask may return: its arguments, or those that it looks up."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from policycore.decision.masks_and_filters import describe_all
from policycore.delimited import backticked
from policycore.lineage.dependencies import is_routine
from policycore.lineage.places import ColumnLink, Place
from policycore.lineage.steps import LineageStep
from policycore.sql.model import Attached, Reader

if TYPE_CHECKING:
    from policycore.lineage.forms.building import Forms
    from policycore.lineage.graph import Graph


class Masking:
    """Covers the masks of one reader, or with no reader all masks."""

    def __init__(self, graph: "Graph", reader: Reader | None = None) -> None:
        self._graph = graph
        self._reader = reader
        self._steps: dict[str, LineageStep] = {}

    def step(self, table: str) -> LineageStep:
        if table not in self._steps:
            step = self._steps[table] = LineageStep()
            for column, mask in self._masks(table):
                if self._may_return_more(mask):
                    returned = self._forms.protection(table, mask, column).results()
                    sources = {each for term in returned for each in term.columns}
                    step.add(column, map(ColumnLink, sources - {Place(table, column)}))
        return self._steps[table]

    def tables_that_may_return(self, source: Place) -> Iterator[str]:
        """The tables whose masks may return a column: its own, and those whose masks read it."""
        facts = self._graph.estate.facts
        yield source.securable
        functions = filter(is_routine, self._graph.readers_of(source.securable))
        callers = (each for one in functions for each in sorted(facts.protections_calling(one)))
        pending = [each.securable for each in map(facts.protection, callers) if each.is_mask]
        while pending:
            yield (scope := pending.pop())
            pending += sorted(facts.children(scope))

    def _masks(self, table: str) -> list[tuple[str, Attached]]:
        estate = self._graph.estate
        if not estate.evaluator.holds("is_a", table, "stored"):
            return []
        if self._reader:
            return list(self._reader.masks(table).items())
        return [
            (str(mask.column).lower(), Attached(mask.function, mask.arguments))
            for each in estate.evaluator.answers("protects", table, None)
            for mask in describe_all(estate, [(table, each)], backticked)[0]
        ]

    def _may_return_more(self, mask: Attached) -> bool:
        read = self._graph.dependencies.sources(f"FUNCTION {mask.function}")
        return any(each[0] == "`" for each in mask.arguments) or not all(map(is_routine, read))

    @cached_property
    def _forms(self) -> "Forms":
        from policycore.lineage.forms.building import Forms  # sqlglot is slow to import

        return Forms(self._graph, self._reader)
