"""Subqueries that stand for a value."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from policycore.translation import casts, comparisons, projections, types, untyped, values
from policycore.translation.context import SqlContext
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.seals import SqlQuery
from policycore.translation.values import Risk, Value

_ONE_ROW = (
    "CASE WHEN {rows} > 1 THEN fail('[SCALAR_SUBQUERY_TOO_MANY_ROWS] A subquery that stands for a"
    " value gave more than one row.') ELSE FALSE END"
)


def scalar(context: SqlContext, query: exp.Expr) -> Value:
    relation = context.subquery(query, context.as_outer())
    if relation.columns is not None and len(relation.columns) != 1:
        raise Mistake("a subquery that stands for a value must have one column")
    type_ = relation.columns[0].type if relation.columns else types.UNKNOWN
    if relation.is_single:
        return _enclosed(relation, type_)
    if relation.is_risky or relation.is_correlated or not relation.columns:
        return replace(_enclosed(relation, type_), risk=Risk.ANY)  # two rows would fail
    # Spark works it out before all else. So do we, and then what follows can still be steady.
    rows = _enclosed(relation._replace(sql=f"SELECT count(*) FROM ({relation.sql})"))
    context.check(values.fill(_ONE_ROW, types.BOOLEAN, Risk.ANY, rows=rows))
    sql = f"SELECT min(only_column) FROM ({relation.sql}) AS only_row(only_column)"
    return _enclosed(relation._replace(sql=sql, is_shuffled=False), type_)


def exists(context: SqlContext, query: exp.Expr) -> Value:
    relation = context.subquery(query, context.as_outer())
    return values.fill("(EXISTS {rows})", types.BOOLEAN, rows=_enclosed(relation))


def contains(context: SqlContext, query: exp.Expr, sought: Sequence[Value]) -> Value:
    """`sought IN (query)`."""
    relation = context.subquery(query, context.as_outer())
    if relation.columns is None:
        raise NeedsTypes("IN (SELECT *)")
    if len(relation.columns) != len(sought):
        raise Mistake("the two sides of IN must have as many columns")
    sides, wanted = [], []
    for position, (value, column) in enumerate(zip(sought, relation.columns, strict=True)):
        comparisons.require_comparable(column.type)
        if types.UNKNOWN in (value.type, column.type):
            model = _model(relation, position)
            sides.append(untyped.like(value, model))
            wanted.append(column.type)
        else:
            sides.append(casts.to_common([value, values.null(column.type)], "IN")[0])
            wanted.append(sides[-1].type)
    rows = _enclosed(projections.converted(relation, wanted, context.namer))
    left = ", ".join(each.sql for each in sides)
    if relation.is_correlated and len(sides) > 1:  # DuckDB has no such IN
        listed = ", ".join(f"_in{n}" for n in range(len(sides)))
        equal = " AND ".join(f"{each.sql} = _in{n}" for n, each in enumerate(sides))
        best = f"max(CASE ({equal}) WHEN TRUE THEN 2 WHEN FALSE THEN 0 ELSE 1 END)"
        truth = f"CASE {best} WHEN 2 THEN TRUE WHEN 1 THEN NULL ELSE FALSE END"
        sql = f"(SELECT {truth} FROM {rows.sql} AS candidates({listed}))"
        return values.made_of(sql, types.BOOLEAN, [*sides, rows])
    return values.made_of(f"(({left}) IN {rows.sql})", types.BOOLEAN, [*sides, rows])


def _model(relation: SqlQuery, position: int) -> Value:
    """An expression with the type of one column. It is only for `typeof`, which does not run it."""
    assert relation.columns
    if (type_ := relation.columns[position].type) != types.UNKNOWN:
        return values.null(type_)
    return _enclosed(relation._replace(sql=f"SELECT #{position + 1} FROM ({relation.sql})"))


def _enclosed(relation: SqlQuery, type_: types.Type = types.UNKNOWN) -> Value:
    risk = Risk.ANY if relation.is_risky else Risk.NONE
    return replace(values.made_of(f"({relation.marked})", type_, (), risk), has_query=True)
