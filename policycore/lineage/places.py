"""The nodes and edges of the graph. Cheap to import: no sqlglot."""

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
