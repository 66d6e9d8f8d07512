"""The columns of a table or view, as far as they can be told without running anything."""

from collections.abc import Mapping
from contextlib import nullcontext

from policycore.decision.reader import EstateReader
from policycore.delimited import backticked
from policycore.metastore.estate import Estate
from policycore.rewriting import statements, system_tables
from policycore.rewriting.dialects import DIALECTS
from policycore.rewriting.expansion import Expander
from policycore.rewriting.protection_cache import ProtectionCache
from policycore.rewriting.results import Namespace, QueryRefused
from policycore.rewriting.system_tables import SystemTables, Visible
from policycore.sql.model import Attached, Body, TypedName, UnreadableBody
from policycore.sql.relations import Trace
from policycore.sql.syntax import guarded
from policycore.sql.tracing import Tracer
from policycore.translation.queries import QueryTranslator
from policycore.translation.types import Type
from policycore.unknowns import split_dots


def known(estate: Estate, reader: EstateReader, table: str) -> tuple[TypedName, ...]:
    """Empty if they cannot be told. A view's column has a type if it is a table's, unchanged."""
    declared = system_tables.columns_of(table) or reader.columns(table) or ()
    shapes = _Shapes(estate, reader)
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


class _Shapes(EstateReader):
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


def with_types(
    visible: Visible, reader: EstateReader, table: str, columns: tuple[TypedName, ...]
) -> tuple[TypedName, ...]:
    """The same columns, with the types that the translation for DuckDB finds for computed ones.

    If the view cannot be translated, those with no type stay so.
    """
    untyped = [each.name for each in columns if not each.type]
    if not untyped or reader.is_stored(table):
        return columns
    try:
        with guarded():
            found = _types(visible, reader, _query(visible, table, untyped))
    except (UnreadableBody, QueryRefused):
        return columns
    written = {
        name: str(type_)
        for name, type_ in zip(untyped, found, strict=False)
        if not type_.holds("unknown", "collated")
    }
    return tuple(TypedName(name, type_ or written.get(name, "")) for name, type_ in columns)


def _query(visible: Visible, view: str, names: list[str]) -> str:
    def output(name: str) -> str:
        metric = visible.metric_column(view, name)
        return f"MEASURE({backticked(name)})" if metric and metric.is_measure else backticked(name)

    source = ".".join(map(backticked, split_dots(view)))
    grouping = " GROUP BY ALL" if visible.metrics(view) else ""
    return f"SELECT {', '.join(map(output, names))} FROM {source}{grouping}"


def _types(visible: Visible, reader: EstateReader, sql: str) -> list[Type]:
    namespace, dialect = Namespace("", ""), DIALECTS["duckdb"]
    system = SystemTables(visible.estate, visible.asker, dialect)
    expander = Expander(
        _Anyone(visible.estate, reader), dialect, system, ProtectionCache(), namespace
    )
    tree = statements.read_statement(sql, statements.one_statement(sql), namespace)
    expanded = expander.statement(tree)
    relation = QueryTranslator(expanded.definitions, lambda _: nullcontext()).query(expanded.tree)
    return [each.type for each in relation.columns or ()]


class _Anyone(_Shapes):
    """A reader with no masks, filters or memberships, so that every asker gets the same types."""

    def view(self, name: str) -> Body | None:
        return self._reader.view(name)

    def function(self, name: str) -> Body | None:
        return self._reader.function(name)

    def in_workspace_group(self, group: str) -> bool:
        return False
