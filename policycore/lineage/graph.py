"""The one graph of where data goes. sqlglot is imported only once a body has to be read."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from policycore.lineage.dependencies import Dependencies, is_routine
from policycore.lineage.masking import Masking
from policycore.lineage.places import ANY, ColumnLink, Place
from policycore.lineage.steps import LineageStep
from policycore.metastore.estate import Estate
from policycore.sql.model import Body, Reader

__all__ = ["ANY", "Flow", "Graph", "Place"]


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
        self._tagged: dict[str, set[str]] = {}
        self._into: dict[str, list[Flow]] = {}
        self._readers: dict[str, list[str]] = {}

    # Where values may be read

    def carriers(self, table: str, column: str) -> list[Place]:
        """The column itself, and then every place from which its values may be read."""
        start = Place(table, column.lower())
        found = dict.fromkeys([*self.reached_from([start]), *self._beyond_any_body])
        return [start, *(each for each in found if each != start and self.exists(each))]

    def reached_from(self, starts: Iterable[Place], is_certain: bool = False) -> list[Place]:
        """These places and all that they may feed, or certainly do, nearest first."""
        found = dict.fromkeys(starts)
        pending = deque(found)
        while pending:
            place = pending.popleft()
            steps = [(each, self.step(each)) for each in self.readers_of(place.securable)]
            for table in () if is_certain else self.masking.tables_that_may_return(place):
                steps.append((table, self.masking.step(table)))
            for target, step in steps:
                for column in sorted(step.columns_from(place)):
                    if is_certain and not step.certainly_takes(column, place):
                        continue
                    if (reached := Place(target, column)) not in found:
                        found[reached] = None
                        pending.append(reached)
        return list(found)

    @cached_property
    def _beyond_any_body(self) -> list[Place]:
        """A view or routine whose body no source gives may show anything."""
        return self.reached_from(Place(each, ANY) for each in self.dependencies.without_body)

    def exists(self, place: Place) -> bool:
        return self.estate.kind_of(place.securable) not in (None, "DROPPED TABLE")

    def readers_of(self, source: str) -> list[str]:
        if source not in self._readers:
            observed = self._observed_readers.get(source, ())
            self._readers[source] = sorted(self.dependencies.readers(source).union(observed))
        return self._readers[source]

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

    def tagged(self, table: str) -> set[str]:
        """The columns that carry a tag."""
        if table not in self._tagged:
            self._tagged[table] = set(self.estate.facts.column_tags(table))
        return self._tagged[table]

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

    def into(self, target: str) -> list[Flow]:
        if target not in self._into:
            flows = self.flows(target, self.dependencies.sources(target), self.step(target))
            self._into[target] = sorted(flows.union(self._observed_into.get(target, ())))
        return self._into[target]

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
