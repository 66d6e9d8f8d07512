"""The functions that the language itself rests on."""

from collections.abc import Sequence

from policycore.delimited import double_quoted
from policycore.sql.names import EVALUATED
from policycore.translation import casts, choices, comparisons, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value, made_of


@function("coalesce(first, *others)", "nvl ifnull(first, *others)")
def coalesce(_call: CallSite, first: Value, others: Sequence[Value]) -> Value:
    return choices.first_not_null([first, *others])


@function("isnull(value)")
def isnull(_call: CallSite, value: Value) -> Value:
    return comparisons.is_null(value)


@function("raise_error(message: string)")
def raise_error(_call: CallSite, message: Value) -> Value:
    """As `values.failure`, but as a BOOLEAN: DuckDB skips what it knows can only be NULL."""
    sql = "CAST('[USER_RAISED_EXCEPTION] ' || coalesce({message}, 'null') AS BOOLEAN)"
    return values.fill(sql, types.VOID, Risk.ANY, message=message)


@function(f"{EVALUATED}(*arguments)")
def evaluated(_call: CallSite, arguments: Sequence[Value]) -> Value:
    """No optimizer sees through a digest, so each argument is worked out."""
    if risky := [each for each in arguments if each.risk]:
        return values.fill(
            "(md5(CAST(hash({risky}) AS VARCHAR)) <> '')", types.BOOLEAN, risky=risky
        )
    return values.boolean(True)


@function("typeof(value)")
def typeof(_call: CallSite, value: Value) -> Value:
    if value.type.holds("unknown"):
        raise NeedsTypes("typeof")
    return values.text(str(value.type))


@function("array(*elements)")
def array(_call: CallSite, elements: Sequence[Value]) -> Value:
    alike = casts.to_common(elements, "array")
    sql = f"list_value({', '.join(each.sql for each in alike)})"
    return _of_parts(sql, types.array(alike[0].type if alike else types.VOID), alike)


@function("struct(*fields)")
def struct(call: CallSite, fields: Sequence[Value]) -> Value:
    labels = [label or f"col{number}" for number, label in enumerate(call.labels, start=1)]
    return _struct(labels, fields)


@function("named_struct(*pairs)")
def named_struct(_call: CallSite, pairs: Sequence[Value]) -> Value:
    if len(pairs) % 2 or not all(isinstance(each.constant, str) for each in pairs[::2]):
        raise Mistake("named_struct takes constant names and values, by turns")
    return _struct([each.constant for each in pairs[::2]], pairs[1::2])


def _struct(labels: Sequence[str], fields: Sequence[Value]) -> Value:
    pairs = list(zip(labels, fields, strict=True))
    listed = ", ".join(f"{double_quoted(label)} := {each.sql}" for label, each in pairs)
    type_ = types.struct((label, each.type) for label, each in pairs)
    return _of_parts(f"struct_pack({listed})", type_, fields)


def _of_parts(sql: str, type_: types.Type, parts: Sequence[Value]) -> Value:
    """An array or a struct, which is a constant if all its parts are."""
    found = made_of(sql, type_, parts)
    is_constant = all(each.is_constant for each in parts)
    return (
        Value(sql, type_, constant=tuple(each.constant for each in parts)) if is_constant else found
    )


@function("count(first, *others)")
def count(call: CallSite, first: Value, others: Sequence[Value]) -> Value:
    if not others and first.is_constant and first.constant is not None and not call.is_distinct:
        return call.aggregate("@count(*)", types.BIGINT)
    if call.is_distinct:
        for each in (first, *others):
            comparisons.require_comparable(each.type)
    if others:  # a row counts if none of its values is NULL
        missing = comparisons.connect("OR", list(map(comparisons.is_null, (first, *others))))
        template = "CASE WHEN NOT {missing} THEN row({all}) END"
        first = values.fill(template, types.UNKNOWN, missing=missing, all=[first, *others])
    return call.aggregate("@count({v})", types.BIGINT, v=first)
