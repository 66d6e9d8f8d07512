"""The columns of a table or view, as far as they can be told without running anything."""

from collections.abc import Mapping

from policycore.decision.reader import EstateReader
from policycore.metastore.estate import Estate
from policycore.rewriting import system_tables
from policycore.rewriting.results import QueryRefused
from policycore.sql.model import Attached, Body, TypedName
from policycore.sql.relations import Trace
from policycore.sql.tracing import Tracer


def known(estate: Estate, reader: EstateReader, table: str) -> tuple[TypedName, ...]:
    """Empty if they cannot be told. A view's column has a type if it is a table's, unchanged."""
    declared = system_tables.columns_of(table) or reader.columns(table) or ()
    shapes = Shapes(estate, reader)
    if shapes.view(table) is None or (declared and all(column.type for column in declared)):
        return declared
    relation, _ = Tracer(shapes, every_branch=True).relation(table)
    if relation.unlisted:
        return declared
    return tuple(TypedName(name, _type(shapes, value)) for name, value in relation.columns)


def required(estate: Estate, reader: EstateReader, table: str) -> tuple[TypedName, ...]:
    """As `known`, for an answer that would mislead if it had no rows."""
    if columns := known(estate, reader, table):
        return columns
    raise QueryRefused(f"The sources do not tell the columns of {table}.")


def _type(reader: EstateReader, value: Trace) -> str:
    if value.exposure != "clear" or not value.is_certain:
        return ""
    types = {
        next((each.type for each in reader.columns(table) or () if each.name.lower() == name), "")
        for table, name in value.sources or ()
    }
    return types.pop() if len(types) == 1 else ""


class Shapes(EstateReader):
    """The estate without its masks and functions, so that "clear" means "of the same type"."""

    def __init__(self, estate: Estate, reader: EstateReader) -> None:
        super().__init__(estate, "", "")
        self._reader = reader

    def columns(self, name: str) -> tuple[TypedName, ...] | None:
        return self._reader.columns(name)

    def function(self, name: str) -> Body | None:
        return None

    def masks(self, table: str) -> Mapping[str, Attached]:
        return {}

    def row_filter(self, table: str) -> Attached | None:
        return None
