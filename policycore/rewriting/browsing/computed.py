"""The types of the columns that a view computes. The translation for DuckDB works them out."""

from contextlib import nullcontext

from policycore.decision.reader import EstateReader
from policycore.delimited import backticked
from policycore.rewriting import statements
from policycore.rewriting.browsing.columns import Shapes
from policycore.rewriting.dialects import DIALECTS
from policycore.rewriting.expansion import Expander
from policycore.rewriting.protection_cache import ProtectionCache
from policycore.rewriting.results import Namespace, QueryRefused
from policycore.rewriting.system_tables import SystemTables, Visible
from policycore.sql.model import Body, TypedName, UnreadableBody
from policycore.sql.syntax import guarded
from policycore.translation.queries import QueryTranslator
from policycore.translation.types import Type
from policycore.unknowns import split_dots


def with_types(
    visible: Visible, reader: EstateReader, table: str, columns: tuple[TypedName, ...]
) -> tuple[TypedName, ...]:
    """The same columns. If the view cannot be translated, those with no type stay so."""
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


class _Anyone(Shapes):
    """A reader with no masks, filters or memberships, so that every asker gets the same types."""

    def view(self, name: str) -> Body | None:
        return self._reader.view(name)

    def function(self, name: str) -> Body | None:
        return self._reader.function(name)

    def in_workspace_group(self, group: str) -> bool:
        return False
