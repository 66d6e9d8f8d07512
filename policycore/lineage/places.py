"""The nodes and edges of the graph. Cheap to import: no sqlglot."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from policycore.sql.model import Exposure

ANY = "*"  # in place of a column that cannot be told, and of a function's result


class Place(NamedTuple):
    """A column of a table or view, by its lower-case name, or the result of a function."""

    securable: str
    column: str

    def overlaps(self, other: "Place") -> bool:
        return self.securable == other.securable and (
            self.column == other.column or ANY in (self.column, other.column)
        )


class ColumnLink(NamedTuple):
    """An edge to a column that feeds this one. `exposure` is "clear" if the value is unchanged.

    Unless `is_certain`, the source's values may show through, but lineage reports no edge.
    """

    source: Place
    exposure: Exposure = "depends"
    is_certain: bool = False


class LineageStep:
    """The links into each column of one securable.

    `listed` holds those of the columns that are known by name, and `lookups` give those of any
    other column. `loose` links may feed any column.
    """

    def __init__(self) -> None:
        self.listed: dict[str, list[ColumnLink]] = {}
        self.lookups: list[Callable[[str], list[ColumnLink]]] = []
        self.loose: list[ColumnLink] = []

    def add(self, column: str, links: Iterable[ColumnLink]) -> None:
        if column == ANY:
            self.loose += (link._replace(is_certain=False) for link in links)
        else:
            self.listed.setdefault(column, []).extend(links)

    def links(self, column: str) -> list[ColumnLink]:
        """Those into one column, or with ANY into all of them."""
        listed = self.listed.values() if column == ANY else [self.listed.get(column, [])]
        passed = (lookup(column) for lookup in self.lookups)
        return [link for links in (*listed, *passed, self.loose) for link in links]

    def columns_from(self, source: Place) -> set[str]:
        """The columns that a place feeds. ANY stands for those that cannot be told."""
        by_column = self._by_source.get(source.securable, {})
        meant = by_column if source.column == ANY else (source.column, ANY)
        found = {column for each in meant for column in by_column.get(each, ())}
        for lookup in self.lookups:
            # No column has this name, so a link that is found for it holds for every name.
            if any(link.source.overlaps(source) for link in lookup("\0")):
                found.add(ANY)
            elif any(link.source == source for link in lookup(source.column)):
                found.add(source.column)
        return found

    def certainly_takes(self, column: str, source: Place) -> bool:
        links = self.links(column) if column != ANY else ()
        return any(link.is_certain and link.source == source for link in links)

    @cached_property
    def _by_source(self) -> dict[str, dict[str, set[str]]]:
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for column, links in (*self.listed.items(), (ANY, self.loose)):
            for link in links:
                found[link.source.securable][link.source.column].add(column)
        return found
