"""How much of a source column shows through a view, a copy or a function, for one reader."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary, proxy

from policycore.decision.reader import EstateReader
from policycore.decision.sight import Sight, sight_of_reader
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import Graph, Masking
from policycore.lineage.places import ANY, Place
from policycore.metastore.estate import Estate
from policycore.sql.model import Exposure, Reader
from policycore.walks import reachable

if TYPE_CHECKING:
    from policycore.sql.tracing import Tracer

RANK: dict[Exposure, int] = {"masked": 0, "depends": 1, "clear": 2}

_SIGHTS: WeakKeyDictionary[Reader, "Sights"] = WeakKeyDictionary()


def reading_action(estate: Estate, securable: str) -> str:
    """The action by which someone gets what a securable holds or returns."""
    return "EXECUTE" if is_routine(securable) else "SELECT"


def exposure_of(reader: Reader, graph: Graph, source: Place, through: Place) -> Exposure:
    """What a reader who may use `through` gets of `source` there."""
    if (sights := _SIGHTS.get(reader)) is None or sights.graph is not graph:
        sights = _SIGHTS[reader] = Sights(proxy(reader), graph)
    return sights.exposure(source, through)


class _Way(NamedTuple):
    """A place that feeds another, and the most of its value that gets there."""

    place: Place
    exposure: Exposure
    is_raw: bool  # a copy or a mask reads it, so the reader's masks do not apply


class Sights:
    """What one reader sees. It remembers its answers, so make a new one after a change."""

    def __init__(self, reader: Reader, graph: Graph) -> None:
        self._reader = reader
        self.graph = graph
        self._masking = Masking(graph, reader)
        self._masks = cache(lambda table: reader.masks(table))  # a lambda keeps the reference weak
        self._under_mask: dict[Place, Exposure] = {}
        self._step = cache(lambda securable: graph.step(securable, reader))
        self._ways: dict[Place, dict[str, dict[str, list[_Way]]]] = {}

    def exposure(self, source: Place, through: Place) -> Exposure:
        ways = self._ways_to(through)
        found: list[Exposure] = ["masked"]
        by_column = ways.get(source.securable, {})
        for column in by_column if source.column == ANY else (source.column, ANY):
            for _, exposure, is_raw in by_column.get(column, ()):
                is_told = ANY not in (column, source.column)
                own = "clear" if is_raw else self.own(source)
                found.append(_least(exposure, own, "clear" if is_told else "depends"))
        for opaque in filter(self.graph.dependencies.lacks_body, ways):
            reaching = (way for each in ways[opaque].values() for way in each)
            found += (_least(way.exposure, self.own(way.place), "depends") for way in reaching)
        return max(found, key=RANK.__getitem__)

    def shown_at(self, through: Place) -> Iterator[tuple[Place, Exposure]]:
        """Each column that is not masked there. ANY stands for those that are not known by name."""
        for table, by_column in self._ways_to(through).items():
            columns = set(by_column)
            if ANY in columns:
                listed = self.graph.columns(table)
                unnamed = {*listed} if listed else {ANY, *self.graph.tagged(table)}
                columns = columns - {ANY} | unnamed
            for source in (Place(table, each) for each in columns):
                if (exposure := self.exposure(source, through)) != "masked":
                    yield source, exposure

    def own(self, place: Place, otherwise: Exposure = "masked") -> Exposure:
        """What the reader would get by selecting a column. `otherwise` if there is none such."""
        table, column = place
        if column == ANY:
            return "depends"
        if self._reader.view(table):
            return self._tracer.exposure(table, column) or otherwise
        if (mask := self._masks(table).get(column)) and place not in self._under_mask:
            self._under_mask[place] = self._tracer.protections.exposure(column, mask)
        return self._under_mask.get(place, "clear")

    def withholds_rows(self, table: str) -> bool:
        return self._tracer.relation(table)[1]

    def _ways_to(self, through: Place) -> dict[str, dict[str, list[_Way]]]:
        """Every place that feeds `through`, by securable and then by column."""
        if through not in self._ways:
            found = self._ways[through] = defaultdict(lambda: defaultdict(list))
            for way in reachable([_Way(through, "clear", False)], self._before):
                found[way.place.securable][way.place.column].append(way)
        return self._ways[through]

    def _before(self, way: _Way) -> Iterator[_Way]:
        (securable, column), exposure, is_raw = way
        for link in (self.graph.masking if is_raw else self._masking).step(securable).links(column):
            yield _Way(link.source, _least(exposure, link.exposure), True)
        if not (is_raw or is_routine(securable) or self._reader.view(securable)):
            # A copy has its own masks, and those of its sources no longer apply.
            exposure, is_raw = _least(exposure, self.own(way.place)), True
        step = self.graph.step(securable) if is_raw else self._step(securable)
        for link in step.links(column):
            yield _Way(link.source, _least(exposure, link.exposure), is_raw)

    @cached_property
    def _tracer(self) -> "Tracer":
        from policycore.sql.tracing import Tracer  # sqlglot is slow to import

        return Tracer(self._reader)


def _least(*exposures: Exposure) -> Exposure:
    return min(exposures, key=RANK.__getitem__)


class Carried:
    """Follows chosen columns or rows to every place where they can be read.

    `selected` maps tables to columns. A table with no columns stands for its rows.
    """

    def __init__(self, graph: Graph, selected: Mapping[str, tuple[str, ...]]) -> None:
        self._graph = graph
        self.sources: dict[Place, list[Place]] = {}  # of each place; its column is "" for rows
        for table, columns in selected.items():
            for source in (Place(table, column) for column in columns or ("",)):
                for place in graph.carriers(*source) if source.column else self._of_rows(table):
                    self.sources.setdefault(place, []).append(source)
        self.targets: dict[str, tuple[str, ...]] = {}
        for securable, column in sorted(self.sources, key=lambda e: (e[0] not in selected, e)):
            self.targets[securable] = (*self.targets.get(securable, ()), *filter(None, [column]))

    def sight(self, place: Place, reader: EstateReader) -> Sight:
        """How much of the selected data a reader who may use this place sees there."""
        if not place.column:
            return sight_of_reader(reader, place.securable, None)
        found = (exposure_of(reader, self._graph, each, place) for each in self.sources[place])
        return max(found, key=RANK.__getitem__)

    def _of_rows(self, table: str) -> list[Place]:
        """The tables and views that may hold its rows. A copy escapes its source's row filter."""
        columns = self._graph.columns(table) or [ANY]
        holding = (
            place.securable for each in columns for place in self._graph.carriers(table, each)
        )
        return [Place(each, "") for each in dict.fromkeys(holding) if not is_routine(each)]
