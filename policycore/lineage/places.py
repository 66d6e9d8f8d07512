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
    """One step up from a place. `exposure` is "clear" if the value passes as it is.

    Unless `is_certain`, the source's values may be read there, but lineage does not claim it.
    """

    source: Place
    exposure: Exposure = "depends"
    is_certain: bool = False
