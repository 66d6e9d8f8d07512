"""The one graph of where data goes. sqlglot is imported only once a body has to be read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from policycore.decision.masks_and_filters import describe_all
from policycore.delimited import backticked
from policycore.lineage.dependencies import Dependencies, is_routine
from policycore.lineage.places import ANY, ColumnLink, LineageStep, Place
from policycore.metastore.estate import Estate
from policycore.sql.model import Attached, Body, Reader
from policycore.walks import reachable

__all__ = ["ANY", "Flow", "Graph", "Place"]

if TYPE_CHECKING:
    from policycore.lineage.forms.building import Forms


class Flow(NamedTuple):
    """Data certainly goes from one table to another. Both columns are "" for the whole tables."""

    source: str
    source_column: str
    target: str
    target_column: str


class Graph:
    """It is built as it is asked, and remembers its answers, so make a new one after a change.

    `observed` are flows that the sources do not show, such as those of governed writes.
    """

    def __init__(self, estate: Estate, observed: Iterable[Flow] = ()) -> None:
        self.estate = estate
        self.dependencies = Dependencies(estate)
        self.masking = Masking(self)
        self._steps: dict[str, LineageStep] = {}
        self._observed_into: dict[str, list[Flow]] = defaultdict(list)
        self._observed_readers: dict[str, set[str]] = defaultdict(set)
        for flow in observed:
            self._observed_into[flow.target].append(flow)
            self._observed_readers[flow.source].add(flow.target)
        self.tagged = cache(lambda table: set(estate.facts.column_tags(table)))  # its columns
        self.into = cache(self._find_flows_into)
        self.readers_of = cache(self._find_readers)

    # Where values may be read

    def carriers(self, table: str, column: str) -> list[Place]:
        """The column itself, and then every place from which its values may be read."""
        start = Place(table, column.lower())
        found = dict.fromkeys([*self.reached_from([start]), *self._beyond_any_body])
        return [start, *(each for each in found if each != start and self.exists(each))]

    def reached_from(self, starts: Iterable[Place], is_certain: bool = False) -> list[Place]:
        """These places and all that they may feed, or certainly do, nearest first."""
        return reachable(starts, partial(self._fed_by, is_certain=is_certain))

    def _fed_by(self, place: Place, is_certain: bool) -> Iterator[Place]:
        steps = [(each, self.step(each)) for each in self.readers_of(place.securable)]
        for table in () if is_certain else self.masking.tables_that_may_return(place):
            steps.append((table, self.masking.step(table)))
        for target, step in steps:
            for column in sorted(step.columns_from(place)):
                if not is_certain or step.certainly_takes(column, place):
                    yield Place(target, column)

    @cached_property
    def _beyond_any_body(self) -> list[Place]:
        """A view or routine whose body no source gives may show anything."""
        return self.reached_from(Place(each, ANY) for each in self.dependencies.without_body)

    def exists(self, place: Place) -> bool:
        return self.estate.kind_of(place.securable) not in (None, "DROPPED TABLE")

    def _find_readers(self, source: str) -> list[str]:
        observed = self._observed_readers.get(source, ())
        return sorted(self.dependencies.readers(source).union(observed))

    # One step

    def step(self, target: str, reader: Reader | None = None) -> LineageStep:
        """Where a securable's columns come from: for one reader, or with None for anyone."""
        if reader is not None and self.tests_caller(target):
            return self._trace(target, reader)
        # Sources are traced first and without recursion, so that a chain may be of any length.
        pending = [(target, False)]
        while pending:
            current, is_ready = pending.pop()
            if is_ready:
                self._steps[current] = self._trace(current, None)
            elif current not in self._steps:
                self._steps[current] = LineageStep()  # so that a cycle ends here
                pending.append((current, True))
                sources = self.dependencies.sources(current)
                pending += [(each, False) for each in sorted(sources) if self._is_implied(each)]
        return self._steps[target]

    def tests_caller(self, target: str) -> bool:
        """Whether its own body, or that of a routine which it calls, asks who is calling."""
        routines = filter(is_routine, self.dependencies.sources(target))
        return any(map(self.estate.facts.tests_caller, (target, *routines)))

    def declared(self, name: str) -> list[str]:
        return list(self.estate.facts.layout(name) or ())

    def columns(self, name: str) -> list[str] | None:
        """The columns of a table or view, if they are all known. Its query may imply them."""
        if not self._is_implied(name):
            return self.declared(name) or None
        step = self.step(name)
        return None if step.lookups or step.loose else list(step.listed) or None

    def function(self, name: str) -> Body | None:
        return self.estate.facts.body(f"FUNCTION {name}")

    def _is_implied(self, name: str) -> bool:
        """Whether only its query tells its columns."""
        facts = self.estate.facts
        return not is_routine(name) and facts.has_body(name) and facts.layout(name) is None

    def _trace(self, target: str, reader: Reader | None) -> LineageStep:
        step = LineageStep()
        if self.dependencies.bodies(target) or self.dependencies.unnamed_sources(target):
            from policycore.lineage.step_tracer import StepTracer

            step = StepTracer(self, target, reader).of_bodies()
        for source, source_column, _, column in self._observed_into.get(target, ()):
            if column:
                step.add(column, [ColumnLink(Place(source, source_column), "depends", True)])
        return step

    # What lineage shows

    def targets(self) -> list[str]:
        """Every table and view that is made from something."""
        return sorted({*self.dependencies.targets(), *self._observed_into})

    def _find_flows_into(self, target: str) -> list[Flow]:
        flows = self.flows(target, self.dependencies.sources(target), self.step(target))
        return sorted(flows.union(self._observed_into.get(target, ())))

    def out_of(self, source: str) -> list[Flow]:
        readers = (each for each in self.readers_of(source) if self._is_relation(each))
        return [flow for target in readers for flow in self.into(target) if flow.source == source]

    def flows(self, target: str, sources: Iterable[str], step: LineageStep) -> set[Flow]:
        """The edges from these tables, and those that the step is certain of."""
        found = {Flow(each, "", target, "") for each in sources}
        for column in {*step.listed, *self._passed_through(target, step)}:
            links = step.links(column)
            found.update(Flow(*link.source, target, column) for link in links if link.is_certain)
        return {flow for flow in found if flow[:2] != flow[2:] and self._is_relation(flow.source)}

    def _passed_through(self, target: str, step: LineageStep) -> Iterator[str]:
        """The columns that SELECT * passes on from unlisted tables. A tag shows that one exists."""
        if declared := self.declared(target) if step.lookups else ():
            yield from declared
        pending, seen = [] if declared else [step], {target}
        while pending:
            links = (link for lookup in pending.pop().lookups for link in lookup(ANY))
            for table in {link.source.securable for link in links} - seen:
                seen.add(table)
                pending.append(self.step(table))
                yield from self.step(table).listed
                yield from self.tagged(table)

    def _is_relation(self, name: str) -> bool:
        return " " not in name and self.estate.kind_of(name) is not None


class Masking:
    """Finds the other columns that a mask may return: its arguments, or those that it looks up.

    It covers the masks of one reader, or with no reader all masks.
    """

    def __init__(self, graph: Graph, reader: Reader | None = None) -> None:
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
