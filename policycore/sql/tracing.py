"""Follows columns and rows down through views to tables, visiting each once."""

from functools import cache

from sqlglot import exp

from . import names
from .identity import resolve_identity
from .inlining import Inliner
from .model import Body, Exposure, Reader, UnreadableBody
from .qualifying import qualified
from .queries import QueryTracer
from .relations import OPAQUE, Relation, Trace, Traced
from .scopes import TraceScope
from .syntax import guarded
from .verdicts import ProtectionJudge

_NOT_UNDERSTOOD: Traced = (OPAQUE, True)


class Tracer:
    """Traces for one reader. It caches what it finds, so make a new one when the facts change.

    With `every_branch`, tests of the caller are left open, and sources are the same for everyone.
    """

    def __init__(self, reader: Reader, *, every_branch: bool = False) -> None:
        self._reader = reader
        self._every_branch = every_branch
        self._inliner = Inliner(reader.function)
        self.protections = ProtectionJudge(reader, self._inliner)
        self.met_arranging = False  # see `QueryTracer.arranges`
        self._relations: dict[str, Traced] = {}
        self._table_functions: dict[str, Traced] = {}

    def relation(self, name: str) -> Traced:
        """A table or a view."""
        # Sources first and without recursion, so that views may be stacked to any depth.
        pending = [(name, False)]
        while pending:
            current, has_sources_traced = pending.pop()
            if current in self._relations and not has_sources_traced:
                continue
            body = self._reader.view(current)
            if body is None:
                self._relations[current] = self._table(current)
            elif has_sources_traced:
                relation, filtered = self._query(body)
                declared = [column.name for column in self._reader.columns(current) or ()]
                self._relations[current] = (relation.renamed(declared), filtered)
            else:
                self._relations[current] = _NOT_UNDERSTOOD  # what a cycle finds
                pending.append((current, True))
                pending += [(source, False) for source in tables_read(body)]
        return self._relations[name]

    def exposure(self, view: str, column: str) -> Exposure | None:
        """What the reader gets of a view's column, or None if it has no such column."""
        relation, _ = self.relation(view)
        try:
            with guarded():
                value = relation.get(column)
        except UnreadableBody:
            return "depends"
        return value.exposure if value else None

    def table_function(self, name: str) -> Traced:
        """The result of a table-valued function, whose RETURNS TABLE renames the columns."""
        if name not in self._table_functions:
            self._table_functions[name] = _NOT_UNDERSTOOD  # what a cycle finds
            if body := self._reader.function(name):
                relation, filtered = self._query(body)
                self._table_functions[name] = (relation.blurred(), filtered)
        return self._table_functions[name]

    def function(self, name: str) -> Body | None:
        """A function's body."""
        return self._reader.function(name)

    def inline(self, tree: exp.Expr) -> exp.Expr:
        """A copy of an expression with its SQL functions inlined."""
        return self._inliner.inline(tree)

    def resolve(self, tree: exp.Expr) -> exp.Expr:
        """An expression with its tests of the caller answered."""
        return tree if self._every_branch else resolve_identity(tree, self._reader)

    def _query(self, body: Body) -> Traced:
        tracer = QueryTracer(self)
        try:
            with guarded():
                relation = tracer.query(qualified(body), TraceScope())
        except UnreadableBody:
            return _NOT_UNDERSTOOD
        self.met_arranging |= tracer.arranges
        return relation, tracer.filtered

    def _table(self, table: str) -> Traced:
        masks = self._reader.masks(table)

        @cache
        def value(column: str) -> Trace:
            exposure = self.protections.exposure(column, masks.get(column))
            # A view that chooses rows by a masked value loses some that others get.
            return Trace(exposure, frozenset({(table, column)}), personal=exposure != "clear")

        declared = self._reader.columns(table) or ()
        columns = tuple((column.name, value(column.name.lower())) for column in declared)
        filtered = self.protections.withholds_rows(self._reader.row_filter(table))
        return Relation(columns, None if columns else value), filtered


def tables_read(body: Body) -> list[str]:
    try:
        with guarded():
            return [
                ".".join(names.table_parts(table))
                for table in qualified(body).find_all(exp.Table)
                if table.catalog and not names.table_function(table)
            ]
    except UnreadableBody:
        return []
