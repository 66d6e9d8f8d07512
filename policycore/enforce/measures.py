"""Expands MEASURE(...) for the grouping of the query that asks for it.

The metric view becomes a relation of its dimensions and of its measures' inputs, which have
reserved names. Each MEASURE becomes an aggregate of those. The user has no other way to them.
"""

from itertools import count

from sqlglot import exp

from policycore.bodies import names
from policycore.bodies.metrics import is_measure, is_windowed
from policycore.bodies.model import UnreadableBody
from policycore.bodies.syntax import quote
from policycore.bodies.trees import enclosed
from policycore.enforce.allowed import MEASURE
from policycore.enforce.results import QueryRefused

_MOST_INPUTS = 4096  # measures that each use the next twice grow exponentially


class MetricView:
    """One use of a metric view. `query` is its relation, once `expand` has been called."""

    def __init__(self, definition: exp.Expr) -> None:
        self.query = definition.copy()
        outputs = self.query.expressions
        self._measures = {each.alias.lower(): each for each in outputs if is_measure(each)}
        self.query.set("expressions", [each for each in outputs if not is_measure(each)])
        self._numbers = count(1)

    def expand(self, table: exp.Table) -> None:
        """Replace each MEASURE in the SELECT that reads `table`."""
        select = _only_reader(table)
        dimensions = {each.alias.lower() for each in self.query.expressions}
        for node in list(select.walk(prune=lambda each: each is select.args.get("with_"))):
            if isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count):
                raise QueryRefused("A query of a metric view names its columns, and has no *.")
            if isinstance(node, exp.Column) and _is_whole_row(node, table, dimensions):
                raise QueryRefused("A whole row of a metric view cannot be read.")
            if names.builtin_name(node) == MEASURE and node.parent_select is select:
                node.replace(self._asked(node))
        if not self.query.expressions:
            self.query.append("expressions", exp.alias_(exp.Null(), f"{names.RESERVED}m0"))

    def _asked(self, call: exp.Expr) -> exp.Expr:
        name = _measure_name(call)
        if name not in self._measures:
            raise QueryRefused(f"The metric view has no measure {quote(name)}.")
        if call.arg_key == "this" and isinstance(call.parent, exp.Window | exp.Filter):
            raise QueryRefused("MEASURE takes no OVER and no FILTER.")
        return self._aggregate(name, ())

    def _aggregate(self, name: str, within: tuple[str, ...]) -> exp.Expr:
        measure = self._measures.get(name)
        if measure is None or name in within or next(self._numbers) > _MOST_INPUTS:
            raise UnreadableBody(f"the measure {quote(name)} is missing, circular or too large")
        if is_windowed(measure) or measure.find(exp.Query):
            raise QueryRefused("A measure with a window or a subquery cannot be expanded.")
        holder = exp.Paren(this=measure.this.copy())
        for node in list(holder.walk(prune=lambda each: names.builtin_name(each) == MEASURE)):
            if names.builtin_name(node) == MEASURE:
                node.replace(self._aggregate(_measure_name(node), (*within, name)))
            elif isinstance(node, exp.Column):
                if node.name.lower() in self._measures and not node.find_ancestor(
                    exp.AggFunc, exp.Filter
                ):
                    node.replace(self._aggregate(node.name.lower(), (*within, name)))
                else:
                    node.replace(self._input(node))
        return enclosed(holder.this.pop())

    def _input(self, column: exp.Column) -> exp.Expr:
        name = f"{names.RESERVED}m{next(self._numbers)}"
        self.query.append("expressions", exp.alias_(column, name))
        return exp.column(name)


def _only_reader(table: exp.Table) -> exp.Select:
    select = table.parent.parent if isinstance(table.parent, exp.From) else None
    if not isinstance(select, exp.Select) or any(map(select.args.get, ("joins", "laterals"))):
        raise QueryRefused("A metric view is read alone. Put its query in a CTE, and join that.")
    if table.alias_column_names or table.args.get("joins"):
        raise QueryRefused("The columns of a metric view cannot be renamed by position.")
    return select


def _is_whole_row(column: exp.Column, table: exp.Table, dimensions: set[str]) -> bool:
    name = column.name.lower()
    is_dimension = name in dimensions and column.parent_select is table.parent_select
    return name == table.alias_or_name.lower() and not is_dimension


def _measure_name(call: exp.Expr) -> str:
    if len(call.expressions) != 1 or not isinstance(call.expressions[0], exp.Column):
        raise QueryRefused("MEASURE takes the name of one measure.")
    return str(call.expressions[0].name.lower())
