"""Computes the measures that have a window, and joins them to the rows of the query's groups.

Each group is anchored on its first or last row. The measure is the aggregate of the rows that lie
in the window round the anchor, and agree with the group in all that does not follow from the
window's order. Likewise a condition on the order chooses the anchor, and does not cut the window.

    FROM metric_view AS m WHERE ...    becomes    FROM (WITH rows AS (... FROM metric_view AS m)
                                                        SELECT ... FROM rows LEFT JOIN ...) AS m

All of this stands in the user's statement, and so reads only what the view's relation yields.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlglot import exp

from policycore.rewriting.dimensions import Dimensions
from policycore.rewriting.results import QueryRefused
from policycore.rewriting.window_ranges import Window
from policycore.sql.names import RESERVED
from policycore.sql.syntax import Fragment
from policycore.sql.trees import conjuncts, table_alias

MOST_KINDS = 64  # of window in one query. Each reads the view twice more.

_Windows = tuple[Window, ...]
_Spared = frozenset[_Windows]  # the windows whose rows a key or a condition does not restrict

_ROWS, _ROW, _ANCHOR, _RANK = (f"{RESERVED}{name}" for name in ("rows", "r", "a", "rank"))


class WindowedMeasures:
    """The measures with a window in one SELECT. `add` each, and then `join` them."""

    def __init__(self, dimensions: Dimensions, fragment: type[Fragment]) -> None:
        self._dimensions, self._fragment = dimensions, fragment
        self._aggregates: dict[_Windows, dict[exp.Expr, str]] = defaultdict(dict)
        self._following: dict[_Windows, set[str]] = {}
        self.orders: set[str] = set()

    def add(self, aggregate: exp.Expr, windows: _Windows) -> exp.Expr:
        """What stands for the measure in the SELECT."""
        if aggregate.find(exp.Window):
            raise QueryRefused("A measure with a window cannot also use OVER.")
        if windows not in self._following:
            if len(self._following) == MOST_KINDS:
                raise QueryRefused(f"A query's measures may have {MOST_KINDS} kinds of window.")
            orders = {window.order for window in windows}
            self._following[windows] = self._dimensions.following(orders)
            self.orders |= orders
        fresh = f"{RESERVED}v{sum(map(len, self._aggregates.values()))}"
        name = self._aggregates[windows].setdefault(aggregate, fresh)
        return self._fragment.of(f"any_value({name})").expression()

    def join(self, select: exp.Select, table: exp.Table, calls: list[exp.Expr]) -> None:
        """Give the SELECT's rows the values that `add` promised. `calls` are its MEASUREs."""
        if not self._aggregates:
            return
        alias = table.alias_or_name
        rows = exp.Select(expressions=[exp.Column(this=exp.Star(), table=exp.to_identifier(alias))])
        orders = {name: f"{RESERVED}o{n}" for n, name in enumerate(sorted(self.orders))}
        rows.select(*(exp.column(name).as_(to) for name, to in orders.items()), copy=False)
        keys = self._add_keys(rows, _grouping(select, calls, self._dimensions))
        conditions = self._move_conditions(rows, select)
        values = [name for aggregates in self._aggregates.values() for name in aggregates.values()]
        joins = (
            f"LEFT JOIN ({self._values(windows, orders, keys, conditions)}) AS {RESERVED}w{number}"
            f" ON {_agree(_ROW, f'{RESERVED}w{number}', keys)}"
            for number, windows in enumerate(self._aggregates)
        )
        joined = self._fragment.of(
            f"WITH {_ROWS} AS (SELECT 1) SELECT {_ROW}.*, {', '.join(values)}"
            f" FROM {_ROWS} AS {_ROW} {' '.join(joins)} WHERE {_all(conditions)}"
        ).query()
        # What the user and the view's author wrote goes in as trees, and never as text.
        for join, aggregates in zip(joined.args["joins"], self._aggregates.values(), strict=True):
            join.this.this.select(*(each.as_(to) for each, to in aggregates.items()), copy=False)
        joined.args["with_"].expressions[0].set("this", rows)
        table.replace(exp.Subquery(this=joined, alias=table_alias(alias)))
        rows.set("from_", exp.From(this=table))

    def _add_keys(self, rows: exp.Select, grouping: Iterable[exp.Expr]) -> dict[str, _Spared]:
        keys = {}
        for number, key in enumerate(grouping):
            if key.find(exp.Query):
                raise QueryRefused("A measure with a window cannot be grouped by a subquery.")
            keys[name := f"{RESERVED}k{number}"] = self._spared(key)
            rows.select(key.as_(name), copy=False)
        return keys

    def _move_conditions(self, rows: exp.Select, select: exp.Select) -> dict[str, _Spared]:
        """Conditions that hold in every window go to WHERE. The others become columns."""
        where = select.args.get("where")
        parts: dict[_Spared, list[exp.Expr]] = defaultdict(list)
        for condition in list(conjuncts(where.this)) if where else ():
            parts[self._spared(condition)].append(exp.Paren(this=condition))
        select.set("where", None)
        conditions = {}
        for number, (spared, listed) in enumerate(parts.items()):
            if spared:
                conditions[name := f"{RESERVED}c{number}"] = spared
                rows.select(exp.and_(*listed, copy=False).as_(name, copy=False), copy=False)
            else:
                rows.where(*listed, copy=False)
        return conditions

    def _spared(self, node: exp.Expr) -> _Spared:
        own = node.walk(prune=lambda each: isinstance(each, exp.Query))
        used = {self._dimension(each) for each in own if isinstance(each, exp.Column)}
        spared = frozenset(each for each, follows in self._following.items() if used & follows)
        if any(used - self._following[windows] for windows in spared):
            raise QueryRefused(
                "One key or condition cannot mix the order of a measure's window with other"
                " dimensions. Write them apart."
            )
        return spared

    def _dimension(self, column: exp.Column) -> str:
        """The dimension that a column such as m.name or name.field refers to."""
        parts = [part.name.lower() for part in column.parts]
        return next((part for part in parts if part in self._dimensions.names), parts[-1])

    def _values(
        self,
        windows: _Windows,
        orders: dict[str, str],
        keys: dict[str, _Spared],
        conditions: dict[str, _Spared],
    ) -> str:
        """A query with a row for each group whose window has rows. `join` adds its aggregates."""
        partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
        ranking = ", ".join(
            f"{orders[each.order]} {'DESC' if each.takes_last else 'ASC'} NULLS LAST"
            for each in windows
        )
        anchors = (
            f"SELECT {', '.join([*keys, *orders.values()])},"
            f" row_number() OVER ({partition} ORDER BY {ranking}) AS {_RANK}"
            f" FROM {_ROWS} WHERE {_all(conditions)}"
        )
        tests = [
            _agree(_ROW, _ANCHOR, (key for key, spared in keys.items() if windows not in spared)),
            *(f"{_ROW}.{name}" for name, spared in conditions.items() if windows not in spared),
            *(w.test(f"{_ROW}.{orders[w.order]}", f"{_ANCHOR}.{orders[w.order]}") for w in windows),
        ]
        group = ", ".join(f"{_ANCHOR}.{name}" for name in (*keys, _RANK))
        return (
            f"SELECT {group} FROM (SELECT * FROM ({anchors}) AS {_ANCHOR} WHERE {_RANK} = 1)"
            f" AS {_ANCHOR} JOIN {_ROWS} AS {_ROW} ON {_all(tests)} GROUP BY {group}"
        )


def _grouping(
    select: exp.Select, calls: list[exp.Expr], dimensions: Dimensions
) -> Iterator[exp.Expr]:
    """The expressions by which a SELECT groups, with positions and aliases looked up."""
    if (group := select.args.get("group")) is None:
        return
    if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        raise QueryRefused("A measure with a window takes no ROLLUP, CUBE or GROUPING SETS.")
    outputs, measures = select.expressions, set(map(id, calls))
    aliases = {each.alias.lower(): each.this for each in outputs if isinstance(each, exp.Alias)}

    def looked_up(node: exp.Expr) -> exp.Expr:
        name = node.name.lower() if isinstance(node, exp.Column) and not node.table else None
        is_alias = name in aliases and name not in dimensions.names
        return exp.Paren(this=aliases[name or ""].copy()) if is_alias else node

    def is_aggregate(node: exp.Expr) -> bool:
        return id(node) in measures or isinstance(node, exp.AggFunc | exp.Window)

    keys = group.expressions
    if group.args.get("all"):
        keys = [each.unalias() for each in outputs if not any(map(is_aggregate, each.walk()))]
    for key in keys:
        is_position = key.parent is group and key.is_int and 0 < int(key.name) <= len(outputs)
        found = outputs[int(key.name) - 1].unalias() if is_position else key
        if found.find(exp.Column):
            yield found.transform(looked_up)


def _agree(left: str, right: str, keys: Iterable[str]) -> str:
    return _all(f"{left}.{key} <=> {right}.{key}" for key in keys)


def _all(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "TRUE"
