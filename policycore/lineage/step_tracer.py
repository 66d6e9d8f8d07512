"""Reads one `LineageStep` from the bodies that make a table, a view or a routine."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from sqlglot import exp

from policycore.lineage.dependencies import Dependencies, is_routine
from policycore.lineage.places import ANY, ColumnLink, LineageStep, Place
from policycore.sql.identity import resolve_identity
from policycore.sql.inlining import Inliner
from policycore.sql.model import Body, Exposure, Reader, UnreadableBody
from policycore.sql.parsing import steps
from policycore.sql.qualifying import qualified
from policycore.sql.queries import QueryTracer
from policycore.sql.relations import COMPUTED, OPAQUE, Relation, Trace, Traced
from policycore.sql.scopes import Sources, TraceScope
from policycore.sql.syntax import guarded
from policycore.sql.writes import Stored, stored_by
from policycore.unknowns import split_dots
from policycore.walks import reachable

# For each column, those that a condition holds equal to it. None stands for an argument.
_Equated = dict[tuple[str, str] | None, set[tuple[str, str]]]


class TracedGraph(Protocol):
    """What the tracing of one step asks of the graph."""

    dependencies: Dependencies

    def declared(self, name: str) -> list[str]: ...
    def columns(self, name: str) -> list[str] | None: ...
    def function(self, name: str) -> Body | None: ...
    def step(self, target: str, reader: Reader | None = None) -> LineageStep: ...


def queries_of(body: Body) -> list[Stored]:
    """The queries whose outputs a view shows or a table stores. Raises `UnreadableBody`."""
    tree = qualified(body)
    return list(stored_by(tree)) if body.language == "write" else [Stored(tree, ())]


class StepTracer:
    """Traces one securable. It treats views as tables, so that each is a step of its own.

    With no reader, tests of the caller stay undecided and every branch counts.
    """

    def __init__(self, graph: TracedGraph, target: str, reader: Reader | None = None) -> None:
        self._graph = graph
        self._target = target
        self._reader = reader
        self._inliner = Inliner(graph.function)
        self._meant = graph.dependencies.meant_by(target)
        self._step = LineageStep()

    def of_bodies(self) -> LineageStep:
        dependencies = self._graph.dependencies
        sources = dependencies.sources(self._target)
        for body in dependencies.bodies(self._target):
            try:
                with guarded():
                    self._add_body(body, sources)
            except UnreadableBody:
                self._step.add(ANY, self._anything_of(sources))
        self._step.add(ANY, self._anything_of(dependencies.unnamed_sources(self._target)))
        return self._step

    def of_statement(self, statement: exp.Expr, sources: Collection[str]) -> LineageStep:
        with suppress(UnreadableBody):
            for stored in stored_by(statement):
                self._add_query(stored, sources)
        return self._step

    def _add_body(self, body: Body, sources: Collection[str]) -> None:
        if body.language == "python":  # it sees only its arguments
            return
        if body.language == "procedure":  # its results, and what it sets, are not followed
            if not all(isinstance(each, exp.DML) for each in steps(body)):
                self._step.add(ANY, self._anything_of(sources))
        elif body.language == "function":
            self._add_function(body, sources)
        else:
            for stored in queries_of(body):
                self._add_query(stored, sources, is_definition=body.language != "write")

    def _add_function(self, body: Body, sources: Collection[str]) -> None:
        name = split_dots(self._target)[-1]
        arguments = Relation(tuple((each.name, COMPUTED) for each in body.parameters))
        scope = TraceScope(sources=Sources(arguments, (((name,), arguments),)))
        tree = qualified(body)
        if not isinstance(tree, exp.Query | exp.Values):
            tree = exp.Select(expressions=[tree.copy()])
        relation, equated = self._traced(tree, scope)
        for value in _all_values(relation):
            self._step.add(ANY, self._links(value, equated, sources))
        # Whoever may call it can try one argument after another against a column.
        tried = equated.get(None, ())
        self._step.add(ANY, [ColumnLink(Place(*each)) for each in tried])

    def _add_query(
        self, stored: Stored, sources: Collection[str], is_definition: bool = False
    ) -> None:
        relation, equated = self._traced(stored.query, TraceScope())
        declared = self._graph.declared(self._target)
        columns = stored.columns if stored.columns is None else stored.columns or declared
        is_by_name = columns is None or (is_definition and not columns)
        if relation.unlisted and not is_by_name:
            for value in _all_values(relation):
                links = self._links(value, equated, sources)
                self._step.add(ANY, [ColumnLink(each.source) for each in links])
            return
        outputs = [name.lower() for name, _ in relation.columns]
        filled = outputs if is_by_name else placed(outputs, columns or (), is_definition)
        for name, (_, value) in zip(filled, relation.columns, strict=True):
            is_known = name != ANY and (not declared or name in declared)
            links = self._links(value, equated, sources)
            self._step.add(name if is_known else ANY, links)
        if lookup := relation.unlisted:

            def passed(column: str) -> list[ColumnLink]:
                value = None if column in relation.listed else lookup(column)
                return self._links(value, equated, sources) if value else []

            self._step.lookups.append(passed)

    def _traced(self, query: exp.Expr, scope: TraceScope) -> tuple[Relation, _Equated]:
        tracer = QueryTracer(self)
        relation = tracer.query(query, scope)
        equated: _Equated = {}
        for pair in tracer.equated:
            for one, other in (pair, pair[::-1]):
                is_argument = one is COMPUTED or (not one.sources and one.exposure == "depends")
                for key in [None] if is_argument else one.sources or ():
                    equated.setdefault(key, set()).update(other.sources or ())
        return relation, equated

    def _links(self, value: Trace, equated: _Equated, sources: Collection[str]) -> list[ColumnLink]:
        if value.sources is None:
            return self._anything_of(sources)
        exposure: Exposure = "clear" if value.exposure == "clear" else "depends"
        links = [
            ColumnLink(Place(table, column), exposure, value.is_certain)
            for table, column in value.sources
        ]
        # In every row that is kept, its sources hold the values of the columns equated with them.
        matched = reachable(value.sources, lambda each: equated.get(each, ()))
        links += [ColumnLink(Place(*each)) for each in matched if each not in value.sources]
        return links + [
            link._replace(source=Place(table, link.source.column))
            for link in links
            for table in self._meant.get(link.source.securable, ())
        ]

    def _anything_of(self, sources: Collection[str]) -> list[ColumnLink]:
        is_opaque = self._graph.dependencies.lacks_body
        return [
            ColumnLink(Place(each, ANY))
            for each in sources
            if not is_routine(each) or is_opaque(each)
        ]

    # What a `QueryTracer` asks

    def relation(self, name: str) -> Traced:
        def value(column: str) -> Trace:
            return Trace("clear", frozenset({(name, column)}))

        meant = self._meant.get(name, [name])[0]
        columns = self._graph.columns(meant) or self._graph.columns(name) or ()
        listed = tuple((column, value(column)) for column in columns)
        return Relation(listed, None if listed else value), False

    def table_function(self, name: str) -> Traced:
        if not self._graph.function(name):
            return OPAQUE, False
        links = self._graph.step(f"FUNCTION {name}", self._reader).links(ANY)
        value = Trace("depends", frozenset(link.source for link in links), is_certain=False)
        return Relation((), lambda _name: value), False

    def function(self, name: str) -> Body | None:
        return self._graph.function(name)

    def inline(self, tree: exp.Expr) -> exp.Expr:
        return self._inliner.inline(tree)

    def resolve(self, tree: exp.Expr) -> exp.Expr:
        return resolve_identity(tree, self._reader) if self._reader else tree


def _all_values(relation: Relation) -> Iterator[Trace]:
    rest = relation.unlisted and relation.unlisted(ANY)
    return filter(None, [*(value for _, value in relation.columns), rest])


def placed(outputs: list[str], columns: Sequence[str], is_definition: bool) -> Iterator[str]:
    """The column that each output fills. The table may have gained or lost columns since."""
    names = [each.lower() for each in columns]
    if len(outputs) == len(names) or (len(outputs) < len(names) and not is_definition):
        yield from names[: len(outputs)]
    else:
        yield from (each if is_definition and each in names else ANY for each in outputs)
