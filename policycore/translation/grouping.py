"""The keys and aggregates of one SELECT, and the window functions that come after them."""

from collections.abc import Sequence
from itertools import chain, combinations, product

from sqlglot import exp

from policycore.sql.model import UnreadableBody
from policycore.translation import comparisons
from policycore.translation.names import Namer
from policycore.translation.rows import Rows
from policycore.translation.values import Value

MOST_SETS = 4096


class Precomputed:
    """Values that an inner SELECT computes, so that later clauses can use them by name."""

    def __init__(self, namer: Namer) -> None:
        self._namer = namer
        self._names: dict[str, str] = {}
        self.values: dict[str, Value] = {}

    def set_aside(self, value: Value) -> Value:
        name = None if value.is_random else self._names.get(value.sql)
        if name is None:
            name = self._names[value.sql] = self._namer.column()
            self.values[name] = value
        return Value(name, value.type, grows_to=value.grows_to)


class Grouping:
    def __init__(self, namer: Namer) -> None:
        self._computed, self.aggregates = Precomputed(namer), Precomputed(namer)
        self.keys: list[Value] = []
        self.sets: list[list[Value]] | None = None  # None for a plain GROUP BY
        self.by_sql: dict[str, Value] = {}
        self.by_node: dict[exp.Expr, Value] = {}
        self.shapes: set[type[exp.Expr]] = set()  # of the keys, to spare trying every node

    def add_key(self, value: Value, node: exp.Expr | None = None) -> Value:
        comparisons.require_comparable(value.type)
        if isinstance(node, exp.Add | exp.Mul):  # to Spark, a + b and b + a are one key
            swapped = type(node)(this=node.expression.copy(), expression=node.this.copy())
            known = self.by_node.get(node) or self.add_key(value, exp.Paren(this=swapped))
            self.by_sql[value.sql] = known
        if (key := self.by_sql.get(value.sql)) is None:
            held = comparisons.with_one_zero(value)
            is_column = held.sql.isidentifier() and not held.is_constant
            key = held if is_column else self._computed.set_aside(held)
            self.by_sql[value.sql] = key
            self.keys.append(key)
        if node is not None and not isinstance(node := node.unnest(), exp.Column | exp.Literal):
            self.by_node[node] = key
            self.shapes.add(type(node))
        return key

    @property
    def inputs(self) -> list[Value]:
        return [*self.keys, *self._computed.values.values(), *self.aggregates.values.values()]

    def apply(self, rows: Rows, later: Sequence[Value]) -> None:
        rows.extend(self._computed.values, [*self.keys, *self.aggregates.values.values()])
        clause = ", ".join(key.sql for key in self.keys)
        if self.sets is not None and self.keys:
            clause = self._sets_clause(self.sets)
        rows.group([key.sql for key in self.keys], clause, self.aggregates.values, later)

    def _sets_clause(self, sets: list[list[Value]]) -> str:
        having = "count(*) > 0"  # no total of no rows in Spark
        if unused := [key for key in self.keys if not any(key in each for each in sets)]:
            # DuckDB wants each key in some set. So we add a set, and drop its rows again.
            sets, having = [*sets, self.keys], f"{having} AND GROUPING({unused[0].sql}) = 1"
        listed = ", ".join(f"({', '.join(key.sql for key in each)})" for each in sets)
        return f"GROUPING SETS ({listed}) HAVING {having}"


def grouping_sets(group: exp.Group) -> list[list[exp.Expr]] | None:
    """Each set of keys that a GROUP BY names. None if it is a plain one."""
    trailing = [
        each for key in ("rollup", "cube", "grouping_sets") for each in group.args.get(key) or ()
    ]
    if trailing and not trailing[0].expressions:  # WITH ROLLUP
        return _sets(type(trailing[0])(), group.expressions)
    elements = trailing or group.expressions
    if not any(isinstance(each, exp.Rollup | exp.Cube | exp.GroupingSets) for each in elements):
        return None
    found: list[list[exp.Expr]] = [[]]
    for element in elements:
        choices = _sets(element, element.expressions)
        _limit(len(found) * len(choices))
        found = [[*first, *second] for first, second in product(found, choices)]
    return found


def _sets(kind: exp.Expr, elements: Sequence[exp.Expr]) -> list[list[exp.Expr]]:
    units = [each.expressions if isinstance(each, exp.Tuple) else [each] for each in elements]
    sizes = range(len(units), -1, -1)
    if isinstance(kind, exp.Rollup):
        return [list(chain(*units[:size])) for size in sizes]
    if isinstance(kind, exp.Cube):
        _limit(1 << len(units))
        return [list(chain(*chosen)) for size in sizes for chosen in combinations(units, size)]
    if isinstance(kind, exp.GroupingSets):
        return [each for element in elements for each in _sets(element, element.expressions)]
    return [kind.expressions if isinstance(kind, exp.Tuple) else [kind]]


def _limit(sets: int) -> None:
    if sets > MOST_SETS:
        raise UnreadableBody(f"a GROUP BY may make {MOST_SETS:,} grouping sets")
