"""Which securables are made differently in two estates, as the facts tell it."""

from collections import defaultdict
from collections.abc import Sequence

from policycore.lineage.graph import Graph
from policycore.metastore.facts import Facts
from policycore.walks import reachable


class Remade:
    """The securables whose bodies or columns differ, or that are made from one that does."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self._graphs = graphs
        self._known: dict[str, bool] = {}

    def __contains__(self, securable: object) -> bool:
        if (name := str(securable)) not in self._known:
            self._settle(name)
        return self._known[name]

    def _settle(self, securable: str) -> None:
        """Walk up through the sources that are not yet judged, then carry each difference down."""
        known, readers = self._known, defaultdict(list)

        def sources(reader: str) -> set[str]:
            graphs = () if reader in known else self._graphs
            found = {each for graph in graphs for each in graph.dependencies.sources(reader)}
            for source in found:
                readers[source].append(reader)
            return found

        above = reachable([securable], sources)
        differing = [e for e in above if (known[e] if e in known else self._differs(e))]
        known |= dict.fromkeys(above, False)
        known |= dict.fromkeys(reachable(differing, readers.__getitem__), True)

    def _differs(self, securable: str) -> bool:
        before, after = (_making(each.estate.facts, securable) for each in self._graphs)
        return before != after


def _making(facts: Facts, securable: str) -> tuple[object, ...]:
    """All that the sources say of how it is made."""
    layout = facts.layout(securable)
    shape = facts.kind(securable), layout and [*layout.values()]
    bodies = facts.body(securable), facts.flows(securable), facts.writes(securable)
    return shape, bodies, {*facts.copied_from(securable)}, {*facts.writers_of(securable)}
