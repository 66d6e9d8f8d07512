"""Writes each definition as a CTE, and fences off those that withhold rows.

Spark is free to test the user's predicate before the row filter. If `CAST(ssn AS INT) = 1` fails
there, the error reveals a hidden row. So if anything in the statement can fail, each CTE that
withholds rows gets a fence (see `text.fenced`), and only predicates that cannot fail go inside.
"""

from sqlglot import exp

from policycore.decision.requests import Request
from policycore.rewriting.definitions import Expanded, TableUse, inside_definition
from policycore.rewriting.dialects import SPARK
from policycore.rewriting.results import QueryRefused, Rewritten, quoted_for
from policycore.rewriting.spark import predicates, writes
from policycore.rewriting.spark.risks import Risks, discreet, false_if_failing
from policycore.rewriting.spark.text import FENCED, fenced, write
from policycore.sql import builtins
from policycore.sql.names import FUNCTION_ROWS
from policycore.sql.verbatim import calls_one_of
from policycore.translation.definitions import ROW, Definition, GivenRows, StoredTable, ViewQuery
from policycore.translation.seals import MARK

_KEEPS_EVERY_ROW = frozenset({"expressions", "from_", "order"})
_MAY_JOIN = (exp.Join, exp.Merge, exp.SetOperation, exp.Subquery, exp.Exists, exp.Lateral)
# Spark picks a kind of join by the size of files, hidden rows included, and some kinds skip the
# rows on which the statement would fail.
_JOINS_THAT_IGNORE_SIZES = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.cbo.enabled": "false",
    "spark.sql.join.preferSortMergeJoin": "true",
    "spark.sql.optimizer.dynamicPartitionPruning.enabled": "false",
    "spark.sql.optimizer.runtime.bloomFilter.enabled": "false",
}


def rewritten(expanded: Expanded, asked: tuple[Request, ...]) -> Rewritten:
    tree, definitions, risks = expanded.tree, expanded.definitions, Risks(expanded)
    tables = {name: each for name, each in definitions.items() if isinstance(each, StoredTable)}
    for each in tables.values():
        if each.masks and each.declared is None:
            raise QueryRefused("A table has a mask, and no source lists its columns.", each.name)
    withholds = len(tables) < len(definitions) or any(
        t.row_filter or t.is_private for t in tables.values()
    )
    is_risky = withholds and risks.of_statement()
    failing = {name for name, each in tables.items() if each.row_filter and risks.of_filter(each)}
    if expanded.target and expanded.target.row_filter and is_risky:
        writes.refuse_risky_subqueries(tree, risks.of_part)
    queries = [tree, *(each.query for each in definitions.values() if isinstance(each, ViewQuery))]
    bodies = [b for t in tables.values() for b in (t.row_filter, *t.masks.values()) if b]
    may_join = any(each.find(*_MAY_JOIN) for each in queries + bodies)
    for query in queries:
        for rows in [each for each in query.find_all(exp.Select) if each.meta_get(FUNCTION_ROWS)]:
            rows.meta[FENCED] = is_risky
    ctes = []
    for name, definition in definitions.items():
        if isinstance(definition, StoredTable):
            definition = _discreet(definition, name in failing)
            if definition.is_target:
                writes.protect(tree, definition, is_risky)
                continue
        # A filter that can still fail must meet every row, or it would tell which ones it fails on.
        may_fail = name in failing and _has_subquery(tables[name])
        with inside_definition(definition):
            ctes.append(
                _cte(name, definition, None if may_fail else expanded.places.get(name), is_risky)
            )
    opening = "WITH "
    if own := tree.args.get("with_"):
        opening += "RECURSIVE " * bool(own.pop().recursive)
        ctes += [write(cte.pop()) for cte in list(own.expressions)]
    sql = opening + ",\n".join(ctes) + "\n" + write(tree) if ctes else write(tree)
    settings = dict(_JOINS_THAT_IGNORE_SIZES) if is_risky and may_join else {}
    pieces = tuple(SPARK.finish(sql, expanded.positional))
    return Rewritten(SPARK.name, asked, pieces, settings=settings)


def _cte(name: str, definition: Definition, place: TableUse | None, is_risky: bool) -> str:
    match definition:
        case GivenRows():
            sql, withholds = definition.sql, False
        case StoredTable():
            sql, withholds = _table(definition, place), definition.row_filter is not None
        case ViewQuery(_, query, columns):
            withholds, sql = _may_withhold_rows(query), write(query)
            name += f"({', '.join(quoted_for(each, SPARK.name) for each in columns)})" * bool(
                columns
            )
    return f"{name} AS ({fenced(sql) if withholds and is_risky else sql})"


def _has_subquery(table: StoredTable) -> bool:
    return bool(table.row_filter and table.row_filter.find(exp.Query))


def _discreet(table: StoredTable, filter_may_fail: bool) -> StoredTable:
    row_filter = table.row_filter
    if row_filter and filter_may_fail:
        if _has_subquery(table):
            discreet(row_filter)
        else:
            row_filter = false_if_failing(row_filter)
    masks = {name: discreet(each) for name, each in table.masks.items()}
    return table._replace(masks=masks, row_filter=row_filter)


def _table(table: StoredTable, place: TableUse | None) -> str:
    outputs, families = [], {}
    for column in table.shown:
        name, mask = quoted_for(column.name, SPARK.name), table.masks.get(column.name.lower())
        outputs.append(f"{write(mask) if mask else f'{ROW}.{name}'} AS {name}")
        families[column.name.lower()] = None if mask else predicates.family(column.type)
    conditions = [table.row_filter] if table.row_filter else []
    for test in predicates.take(place.node, families, place.rivals) if place and conditions else ():
        for operand in test.find_all(exp.Column):
            operand.set("table", exp.to_identifier(ROW))
        conditions.append(test)
    listed = "*" if table.declared is None else ", ".join(outputs) or "1"
    where = " AND ".join(f"({write(each)})" for each in conditions)
    return f"SELECT {listed} FROM {MARK}{table.name}{MARK} AS {ROW}{where and ' WHERE '}{where}"


def _may_withhold_rows(view: exp.Expr) -> bool:
    """False only for a view that gives one row for each row of one table."""
    is_plain = isinstance(view, exp.Select) and not any(
        isinstance(node, exp.AggFunc | exp.Subquery | exp.Pivot)
        or calls_one_of(node, builtins.GENERATOR)
        for node in view.walk()
    )
    return not is_plain or any(
        part and key not in _KEEPS_EVERY_ROW for key, part in view.args.items()
    )
