"""What is done to INSERT, UPDATE, DELETE and MERGE before they are expanded, for either engine."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from policycore.metastore.estate import Estate
from policycore.rewriting import overwrites
from policycore.rewriting.dialects import SPARK
from policycore.rewriting.expansion import Expander
from policycore.rewriting.spark import target_columns
from policycore.rewriting.statements import full_name
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import quote, to_sql
from policycore.translation.errors import Mistake


def prepare(estate: Estate, tree: exp.Expr, target: exp.Table, expander: Expander) -> None:
    table, reader = expander.stored(full_name(target)), expander.reader
    columns = {each.name.lower(): each for each in reader.columns(table) or ()}
    if target.alias_column_names:
        raise UnreadableBody("the columns of a write's target cannot be renamed")
    is_protected = bool(reader.masks(table) or reader.row_filter(table))
    if isinstance(tree, exp.Insert):
        written = []
    elif is_protected and not columns:
        raise UnreadableBody(f"{quote(table)} is protected, and no source lists its columns")
    else:
        actions = list(tree.find_all(exp.Update, exp.Insert))
        written = [name for each in actions for name in _spelled_out(tree, each, target, columns)]
    for name in written:
        if columns and name.name.lower() not in columns:
            raise Mistake(f"there is no column {quote(name.name)} to write")
    overwrites.refuse_stored_masks(estate, reader, tree, table, expander.hides)
    if columns and expander.dialect is SPARK and not isinstance(tree, exp.Insert):
        expander.inline(tree)  # a function's body must not reach the raw row either
        target_columns.mark(tree, target, reader, is_protected)


def _spelled_out(
    tree: exp.Expr, action: exp.Expr, target: exp.Table, columns: Mapping[str, TypedName]
) -> Iterator[exp.Expr]:
    """The columns that an action sets, once * is replaced by names and each is left bare."""
    if isinstance(action, exp.Insert):
        if isinstance(action.this, exp.Star):
            names, values = zip(*_from_source(tree, columns), strict=True)
            action.set("this", exp.Tuple(expressions=list(names)))
            action.set("expression", exp.Tuple(expressions=list(values)))
        written = action.this.expressions if action.this else []
    else:
        if any(isinstance(each, exp.Star) for each in action.expressions):
            pairs = _from_source(tree, columns)
            action.set("expressions", [exp.EQ(this=n, expression=v) for n, v in pairs])
        has_own_where = action is not tree and action.args.get("where")
        if has_own_where or not all(type(each) is exp.EQ for each in action.expressions):
            raise UnreadableBody("SET takes column = value")
        written = [each.this for each in action.expressions]
    for column in list(written):
        is_column = isinstance(column, exp.Column) and not column.db and not column.is_star
        if not is_column or column.table.lower() not in ("", target.alias_or_name.lower()):
            raise UnreadableBody(f"only a whole column can be set, not {quote(to_sql(column))}")
        column.set("table", None)
        yield column


def _from_source(
    tree: exp.Expr, columns: Mapping[str, TypedName]
) -> list[tuple[exp.Expr, exp.Expr]]:
    """SET * and INSERT * go by name in Databricks."""
    source = tree.args.get("using")
    excepts = any(each.args.get("except_") for each in tree.find_all(exp.Star))
    if excepts or not (columns and source and source.alias_or_name):
        raise UnreadableBody("this * cannot be expanded; list the columns")
    return [
        (exp.column(each.name), exp.column(each.name, source.alias_or_name))
        for each in columns.values()
    ]
