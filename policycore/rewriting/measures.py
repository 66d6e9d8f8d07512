"""Expands MEASURE(...) for the grouping of the query that asks for it.

The metric view becomes a relation of its dimensions and of its measures' inputs, which have
reserved names. Each MEASURE becomes an aggregate of those. The user has no other way to them.
"""

from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from policycore.rewriting.allowed import MEASURE
from policycore.rewriting.columns import is_counted
from policycore.rewriting.dimensions import Dimensions
from policycore.rewriting.results import QueryRefused
from policycore.rewriting.window_ranges import read_windows
from policycore.rewriting.windowed_measures import WindowedMeasures
from policycore.sql import names
from policycore.sql.metrics import SOURCE, extras, is_measure, windows_of
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited
from policycore.sql.trees import enclosed

_MOST_INPUTS = 4096  # measures that each use the next twice grow exponentially


class MetricView:
    """One use of a metric view. `query` is its relation, once `expand` has been called."""

    def __init__(self, definition: exp.Expr) -> None:
        self.query = definition.copy()
        self._extras = extras(definition)
        outputs = self.query.expressions
        named = (each for each in outputs if each.alias)  # a table has no measures for a wildcard
        self._measures = {each.alias.lower(): each for each in named if is_measure(each)}
        self.query.set("expressions", [each for each in outputs if not is_measure(each)])
        self._dimensions = Dimensions(self.query)
        self._windowed = WindowedMeasures(self._dimensions, self._extras.fragment)
        self._numbers = count(1)
        self._inputs: dict[exp.Expr, str] = {}

    def expand(self, table: exp.Table) -> None:
        """Replace each MEASURE in the SELECT that reads `table`."""
        select = _only_reader(table)
        _order_by_position(select)
        calls, mentioned = [], set()
        for node in select.walk(prune=lambda each: each is select.args.get("with_")):
            if isinstance(node, exp.Star) and not is_counted(node):
                raise QueryRefused("A query of a metric view names its columns, and has no *.")
            if isinstance(node, exp.Column) and _is_whole_row(node, table, self._dimensions):
                raise QueryRefused("A whole row of a metric view cannot be read.")
            if isinstance(node, exp.Identifier):
                mentioned.add(node.name.lower())
            if _is_measure_call(node) and node.parent_select is select:
                calls.append(node)
        aggregates = [self._asked(call) for call in calls]
        self._windowed.join(select, table, calls)
        for call, aggregate in zip(calls, aggregates, strict=True):
            call.replace(aggregate)
        self._keep_only(mentioned | self._windowed.orders)

    def _asked(self, call: exp.Expr) -> exp.Expr:
        name = _measure_name(call)
        if name not in self._measures:
            raise QueryRefused(f"The metric view has no measure {cited(name)}.")
        if call.arg_key == "this" and isinstance(call.parent, exp.Window | exp.Filter):
            raise QueryRefused("MEASURE takes no OVER and no FILTER.")
        return self._aggregate(name, ())

    def _aggregate(self, name: str, within: tuple[str, ...]) -> exp.Expr:
        measure = self._measures.get(name)
        if measure is None or name in within or next(self._numbers) > _MOST_INPUTS:
            raise UnreadableBody(
                f"the measure {cited(name)} is circular, too large, or not in the view itself"
            )
        if measure.find(exp.Query):
            raise QueryRefused("A measure with a subquery cannot be expanded.")
        windows = read_windows(windows_of(measure))
        if windows and any(windows_of(self._measures[outer]) for outer in within):
            raise QueryRefused("A measure with a window cannot rest on another that has one.")
        holder = exp.Paren(this=measure.this.copy())
        for node in list(holder.walk(prune=_is_measure_call)):
            if _is_measure_call(node):
                node.replace(self._aggregate(_measure_name(node), (*within, name)))
            elif isinstance(node, exp.Column):
                if node.name.lower() in self._measures and not _is_aggregated(node):
                    node.replace(self._aggregate(node.name.lower(), (*within, name)))
                else:
                    node.replace(self._input(node))
        aggregate = enclosed(holder.this.pop())
        return self._windowed.add(aggregate, windows) if windows else aggregate

    def _input(self, column: exp.Column) -> exp.Expr:
        if column not in self._inputs:
            name = self._inputs[column.copy()] = f"{names.RESERVED}m{next(self._numbers)}"
            self.query.append("expressions", exp.alias_(column, name))
        return exp.column(self._inputs[column])

    def _keep_only(self, wanted: set[str]) -> None:
        """As Databricks does, compute no dimension and join no table that the query can spare."""
        wanted = {*wanted, *self._inputs.values()}
        kept = []
        for output in reversed(self.query.expressions):
            if not output.alias or output.alias.lower() in wanted:
                kept.append(output)
                wanted.update(_first_names(output))
        unused = exp.alias_(exp.Literal.number(1), f"{names.RESERVED}m0")
        self.query.set("expressions", kept[::-1] or [unused])
        self._keep_needed_joins()
        if self._extras.parameters & {each.name.lower() for each in self._open_columns()}:
            raise QueryRefused("A metric view's parameters cannot be given values here.")

    def _keep_needed_joins(self) -> None:
        joins = self.query.args.pop("joins", None) or []
        wanted = set(_first_names(self.query))
        # Such a name may be a column of any of the tables.
        is_unclear = any(
            not column.table and column.name.lower() not in self._dimensions.names
            for column in self.query.find_all(exp.Column)
            if column.parent_select is self.query
        )
        kept = []
        for join in reversed(joins):
            alias = join.this.alias
            if alias in self._extras.one_to_many:
                if alias in wanted:
                    raise QueryRefused("A metric view's one_to_many join cannot be expanded.")
            elif is_unclear or alias in wanted:
                kept.append(join)
                wanted.update(_first_names(join), [alias.rpartition(".")[0]])
        self.query.set("joins", kept[::-1])

    def _open_columns(self) -> Iterator[exp.Column]:
        """The columns that may have been written with no table before them."""
        columns = self.query.find_all(exp.Column)
        return (each for each in columns if each.table.lower() in ("", SOURCE))


def _first_names(node: exp.Expr) -> Iterator[str]:
    """The first part of each column's name, which may be a table or an earlier dimension."""
    return (column.parts[0].name.lower() for column in node.find_all(exp.Column))


def _only_reader(table: exp.Table) -> exp.Select:
    select = table.parent.parent if isinstance(table.parent, exp.From) else None
    if not isinstance(select, exp.Select) or any(map(select.args.get, ("joins", "laterals"))):
        raise QueryRefused("A metric view is read alone. Put its query in a CTE, and join that.")
    if table.alias_column_names or table.args.get("joins"):
        raise QueryRefused("The columns of a metric view cannot be renamed by position.")
    return select


def _order_by_position(select: exp.Select) -> None:
    """After HAVING, Spark cannot resolve an aggregate in ORDER BY, even one that is selected."""
    positions = {each.unalias(): number for number, each in enumerate(select.expressions, start=1)}
    for ordered in select.args["order"].expressions if select.args.get("order") else ():
        if ordered.this in positions and any(map(_is_measure_call, ordered.walk())):
            ordered.set("this", exp.Literal.number(positions[ordered.this]))


def _is_whole_row(column: exp.Column, table: exp.Table, dimensions: Dimensions) -> bool:
    name = column.name.lower()
    is_dimension = name in dimensions.names and column.parent_select is table.parent_select
    return name == table.alias_or_name.lower() and not is_dimension


def _is_aggregated(column: exp.Column) -> bool:
    """In an aggregate a name means a column. Elsewhere in a measure it means another measure."""
    return column.find_ancestor(exp.AggFunc, exp.Filter, exp.WithinGroup) is not None


def _is_measure_call(node: exp.Expr) -> bool:
    if isinstance(node, exp.AnonymousAggFunc):
        return node.name.lower() == MEASURE
    return names.builtin_name(node) == MEASURE


def _measure_name(call: exp.Expr) -> str:
    if len(call.expressions) != 1 or not isinstance(call.expressions[0], exp.Column):
        raise QueryRefused("MEASURE takes the name of one measure.")
    return str(call.expressions[0].name.lower())
