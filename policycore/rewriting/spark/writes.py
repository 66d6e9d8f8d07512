"""Restricts a write on Spark to what its principal sees of the target.

The target has to be the stored table itself. So it gets a reserved alias, each use of one of its
columns is replaced by the masked value, and the row filter is added to the condition.
"""

from collections.abc import Callable

from sqlglot import exp

from policycore.rewriting.spark.target_columns import OF_TARGET, expressions_of
from policycore.rewriting.spark.text import stored_table
from policycore.sql.model import UnreadableBody
from policycore.sql.trees import select_all, table_alias
from policycore.translation.definitions import ROW, StoredTable


def refuse_risky_subqueries(tree: exp.Expr, may_fail: Callable[[exp.Expr], bool]) -> None:
    """Spark joins a subquery to every stored row, whatever condition stands before it."""
    for part, *_ in expressions_of(tree):
        for each in part.flatten() if isinstance(part, exp.And) else [part]:
            if each.find(exp.Query) and _names_target(each) and may_fail(each):
                raise UnreadableBody(
                    "on Spark, an expression with a subquery may fail for a row that the filter"
                    " hides; use MERGE, with the subquery as its source"
                )


def protect(tree: exp.Expr, table: StoredTable, is_risky: bool) -> None:
    """`is_risky` says that something in the statement may fail."""
    target = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    target.set("this", stored_table(table.name))
    if isinstance(tree, exp.Insert):
        target.set("alias", None)
        return
    if (source := tree.args.get("using")) and source.alias_column_names:  # MERGE takes no such list
        renamed = select_all(source.pop())
        tree.set("using", exp.Subquery(this=renamed, alias=table_alias(source.alias)))
    if table.masks or table.row_filter:
        target.set("alias", table_alias(ROW))
        if table.row_filter:
            _filter(tree, table.row_filter, is_risky)
        for column in [each for each in tree.find_all(exp.Column) if each.meta_get(OF_TARGET)]:
            mask = table.masks.get(column.name.lower())
            column.replace(exp.Paren(this=mask.copy()) if mask else exp.column(column.name, ROW))


def _filter(tree: exp.Expr, row_filter: exp.Expr, is_risky: bool) -> None:
    if not isinstance(tree, exp.Merge):
        where = tree.args.get("where")
        tree.set("where", exp.Where(this=_guarded(row_filter, where and where.this, is_risky)))
        return
    tree.set("on", _guarded(row_filter, tree.args["on"], is_risky))
    for when in tree.args["whens"].expressions:
        if when.args.get("source"):
            when.set("condition", _guarded(row_filter, when.args.get("condition"), is_risky))


def _guarded(row_filter: exp.Expr, condition: exp.Expr | None, is_risky: bool) -> exp.Expr:
    """The filter AND the condition, such that no part that may fail runs on a hidden row."""
    if condition is None or not is_risky:
        return exp.and_(row_filter.copy(), condition, copy=False)
    condition = condition.unnest()
    tests = list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
    # An equality stays one, so that MERGE can still join by it.
    keys = [each for each in tests if _is_key(each)]
    others = [each for each in tests if not _is_key(each)]
    for key in keys:
        side = next(filter(_names_target, (key.this, key.expression)))
        side.replace(_only_if(row_filter, side.copy()))
    rest = [_only_if(row_filter, exp.and_(*others))] if others else []
    return exp.and_(row_filter.copy(), *keys, *rest)


def _is_key(test: exp.Expr) -> bool:
    sides = (test.this, test.expression) if isinstance(test, exp.EQ) else ()
    owners = [
        {bool(each.meta_get(OF_TARGET)) for each in side.find_all(exp.Column)} for side in sides
    ]
    return {True} in owners and {False} in owners and not test.find(exp.Query)


def _only_if(row_filter: exp.Expr, value: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=row_filter.copy(), true=value)])


def _names_target(node: exp.Expr) -> bool:
    return any(each.meta_get(OF_TARGET) for each in node.find_all(exp.Column))
