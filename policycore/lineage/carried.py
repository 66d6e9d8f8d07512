"""Follows chosen columns or rows to every place where they can be read."""

from collections.abc import Mapping

from policycore.decision.reader import EstateReader
from policycore.decision.sight import Sight, sight_of_reader
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import ANY, Graph, Place
from policycore.lineage.visibility import RANK, exposure_of


class Carried:
    """`selected` maps tables to columns. A table with no columns stands for its rows."""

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
