"""Which securables are made differently in two estates, as the facts tell it."""

from collections.abc import Sequence

from policycore.lineage.graph import Graph
from policycore.metastore.facts import Facts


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
        readers: dict[str, list[str]] = {securable: []}
        pending, remade = [securable], []
        while pending:
            current = pending.pop()
            if self._known.get(current) or (current not in self._known and self._differs(current)):
                remade.append(current)
            if current in self._known:
                continue
            for source in set[str]().union(
                *(g.dependencies.sources(current) for g in self._graphs)
            ):
                pending += [] if source in readers else [source]
                readers.setdefault(source, []).append(current)
        self._known |= {each: False for each in readers if each not in self._known}
        while remade:
            self._known[current := remade.pop()] = True
            remade += readers.pop(current, ())

    def _differs(self, securable: str) -> bool:
        before, after = (_making(each.estate.facts, securable) for each in self._graphs)
        return before != after


def _making(facts: Facts, securable: str) -> tuple[object, ...]:
    """All that the sources say of how it is made."""
    layout = facts.layout(securable)
    shape = facts.kind(securable), layout and [*layout.values()]
    bodies = facts.body(securable), facts.flows(securable), facts.writes(securable)
    return shape, bodies, {*facts.copied_from(securable)}, {*facts.writers_of(securable)}
