"""Wraps one relation in a SELECT that casts, sorts or limits its rows."""

from collections.abc import Sequence
from dataclasses import replace

from policycore.delimited import double_quoted
from policycore.translation import casts, seals, types
from policycore.translation.names import Namer
from policycore.translation.rows import Item, Rows
from policycore.translation.scopes import Field, FromItem, WholeRow
from policycore.translation.seals import SqlQuery
from policycore.translation.types import Type
from policycore.translation.values import Value


def rows_of(source: FromItem, namer: Namer) -> Rows:
    """Call it once every expression that names the source's columns has been translated."""
    relation = source.relation
    sql = source.sql(set(source.names), (), with_marks=False).removeprefix("LATERAL ")
    flags = relation.is_exposed, relation.is_risky, relation.is_shuffled, relation.is_correlated
    return Rows(namer, sql, source.names, *flags, relation.is_single)


def items(columns: Sequence[Field | WholeRow]) -> list[Item]:
    return [
        Item(each.name, each.value)
        if isinstance(each, Field)
        else Item(None, each.value, each.without)
        for each in columns
    ]


def converted(relation: SqlQuery, wanted: Sequence[Type], namer: Namer) -> SqlQuery:
    if [each.type for each in relation.columns or ()] == list(wanted):
        return relation
    source = FromItem(relation, "", (), namer)
    pairs = zip(source.fields, wanted, strict=True)
    return rows_of(source, namer).finish([Item(f.name, casts.cast(f.value, to)) for f, to in pairs])


def after_checks(relation: SqlQuery, checks: Sequence[Value]) -> SqlQuery:
    """The same rows, unless one of the checks fails. No plan can skip them, even for no rows."""
    if not checks:
        return relation
    test = f"WHERE {' OR '.join(each.sql for each in checks)}"
    if relation.columns is None:
        shape = f"(SELECT * FROM ({seals.opened(relation.sql)}) LIMIT 0) AS shape"
        nothing = f"SELECT shape.* FROM (SELECT TRUE {test}) LEFT JOIN {shape} ON TRUE"
    else:
        nulls = (f"NULL AS {double_quoted(each.name or ' ')}" for each in relation.columns)
        nothing = f"SELECT {', '.join(nulls)} {test}"
    sql = f"({nothing}) UNION ALL ({relation.marked})"
    return seals.settled(relation._replace(sql=sql, is_exposed=False, is_risky=True))


def for_a_client(relation: SqlQuery, namer: Namer) -> SqlQuery:
    """The result with intervals of months as text, since Python takes a month for 30 days."""
    return converted(relation, [_readable(each.type) for each in relation.columns or ()], namer)


def _readable(type_: Type) -> Type:
    if type_.name in ("year_month", "interval"):
        return types.STRING
    return replace(type_, parts=tuple(map(_readable, type_.parts)))
