"""Finds the columns of the target among those that an UPDATE, DELETE or MERGE names.

Spark needs the target to be the stored table itself, so any name that it cannot find elsewhere it
looks up in the raw row. Every name therefore has to be traced to its table here.
"""

from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify

from policycore.delimited import backticked
from policycore.rewriting.columns import is_counted
from policycore.rewriting.statements import full_name
from policycore.sql.model import Reader, UnreadableBody
from policycore.sql.syntax import DIALECT, cited, to_sql
from policycore.translation.definitions import ROW

OF_TARGET = "of the target"  # in the meta of a column


class WriteExpression(NamedTuple):
    """An expression in a write, and whether it can name the target's and the source's columns."""

    node: exp.Expr
    sees_target: bool
    sees_source: bool


def expressions_of(tree: exp.Expr) -> list[WriteExpression]:
    if not isinstance(tree, exp.Merge):
        values = [each.expression for each in tree.expressions]
        where = tree.args.get("where")
        return [
            WriteExpression(each, True, False)
            for each in [*values, *([where.this] if where else [])]
        ]
    if not tree.args.get("on"):
        raise UnreadableBody("MERGE needs ON")
    found = [WriteExpression(tree.args["on"], True, True)]
    for when in tree.args["whens"].expressions:
        action, by_source = when.args["then"], bool(when.args.get("source"))
        if isinstance(action, exp.Insert):
            values = action.expression.expressions if action.expression else []
        else:
            values = [each.expression for each in action.expressions]
        sees = bool(when.args.get("matched")) or by_source, not by_source
        found += [
            WriteExpression(each, *sees) for each in (when.args.get("condition"), *values) if each
        ]
    return found


def mark(tree: exp.Expr, target: exp.Table, reader: Reader, is_protected: bool) -> None:
    """Puts its table's alias before every column, and marks those of the target."""
    schema: dict[str, Any] = {}
    for table in tree.find_all(exp.Table):
        if table.catalog and (columns := reader.columns(full_name(table))):
            place = schema.setdefault(table.catalog, {}).setdefault(table.db, {})
            place[table.name] = {backticked(each.name): "UNKNOWN" for each in columns}
    declared = {each.name.lower() for each in reader.columns(full_name(target)) or ()}
    alias, ctes = target.alias_or_name.lower(), tree.args.get("with_")

    def qualified(expression: exp.Expr, sources: list[exp.Expr]) -> exp.Select:
        select = exp.Select(
            expressions=[exp.Alias(this=expression.copy(), alias=exp.to_identifier(ROW))],
            from_=exp.From(this=sources[0].copy()),
            joins=[exp.Join(this=each.copy()) for each in sources[1:]],
            with_=ctes and ctes.copy(),
        )
        try:
            qualify(
                select,
                dialect=DIALECT,
                schema=schema,
                quote_identifiers=False,
                validate_qualify_columns=False,
            )
        except SqlglotError as error:
            raise UnreadableBody(f"cannot tell what a column means: {cited(str(error))}") from None
        return select

    for expression, sees_target, sees_source in expressions_of(tree):
        sources: list[exp.Expr] = [target] if sees_target else []
        select = qualified(expression, sources + ([tree.args["using"]] if sees_source else []))
        _mark_in(resolved := select.expressions[0].this, select, alias, declared, is_protected)
        expression.replace(resolved)
    if ctes:  # Spark puts a CTE where it is read, and there the raw row is in scope
        resolved = qualified(exp.Null(), [target]).args["with_"].pop()
        _mark_in(resolved, None, alias, declared, is_protected)
        tree.set("with_", resolved)


def _mark_in(
    expression: exp.Expr, top: exp.Select | None, alias: str, declared: set[str], is_protected: bool
) -> None:
    """Refuses whatever Spark might look up in the raw row."""
    for node in list(expression.find_all(exp.Column, exp.TableColumn, exp.Star, exp.Lambda)):
        if isinstance(node, exp.Star):
            if is_counted(node) or (
                isinstance(node.parent, exp.Select) and node.parent.args.get("from_")
            ):
                continue
        elif isinstance(node, exp.Lambda):
            if not is_protected:
                continue
        elif isinstance(node, exp.Column) and node.table and not node.db:
            select = _select_with(node.table, node)
            if top and select is top and node.table.lower() == alias:
                if node.name.lower() in declared:
                    node.meta[OF_TARGET] = True
                    continue
            elif select and node.table.lower() not in declared:
                continue
        raise UnreadableBody(
            f"cannot tell what {cited(to_sql(node))} means in a write; name a column that is"
            " declared, with its table's alias"
        )


def _select_with(alias: str, node: exp.Expr) -> exp.Expr | None:
    """The nearest SELECT round a node that has a source under this alias."""
    while select := node.parent_select:
        sources = (
            each
            for each in select.find_all(exp.Table, exp.Subquery, exp.Lateral, exp.Values)
            if each.parent_select is select
        )
        if any(each.alias_or_name.lower() == alias.lower() for each in sources):
            return select
        node = select
    return None
