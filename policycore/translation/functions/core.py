"""The functions that the language itself rests on."""

from collections.abc import Sequence

from policycore.sql.names import EVALUATED
from policycore.translation import arithmetic, casts, choices, comparisons, types, values
from policycore.translation.calls import Call
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value, made_of


@function("coalesce(first, *others)", "nvl ifnull(first, *others)")
def coalesce(_call: Call, first: Value, others: Sequence[Value]) -> Value:
    return choices.first_not_null([first, *others])


@function("isnull(value)")
def isnull(_call: Call, value: Value) -> Value:
    return comparisons.is_null(value)


@function("raise_error(message: string)")
def raise_error(_call: Call, message: Value) -> Value:
    """As `values.failure`, but as a BOOLEAN: DuckDB skips what it knows can only be NULL."""
    sql = "CAST('[USER_RAISED_EXCEPTION] ' || coalesce({message}, 'null') AS BOOLEAN)"
    return values.fill(sql, types.VOID, Risk.ANY, message=message)


@function(f"{EVALUATED}(*arguments)")
def evaluated(_call: Call, arguments: Sequence[Value]) -> Value:
    """No optimizer sees through a digest, so each argument is worked out."""
    if risky := [each for each in arguments if each.risk]:
        return values.fill(
            "(md5(CAST(hash({risky}) AS VARCHAR)) <> '')", types.BOOLEAN, risky=risky
        )
    return values.boolean(True)


@function("typeof(value)")
def typeof(_call: Call, value: Value) -> Value:
    if value.type.holds("unknown"):
        raise NeedsTypes("typeof")
    return values.text(str(value.type))


@function("array(*elements)")
def array(_call: Call, elements: Sequence[Value]) -> Value:
    alike = casts.to_common(elements, "array")
    found = made_of(
        f"list_value({', '.join(each.sql for each in alike)})",
        types.array(alike[0].type if alike else types.VOID),
        alike,
    )
    is_constant = all(each.is_constant for each in alike)
    return (
        Value(found.sql, found.type, constant=tuple(each.constant for each in alike))
        if is_constant
        else found
    )


@function("struct(*fields)")
def struct(call: Call, fields: Sequence[Value]) -> Value:
    labels = [label or f"col{number}" for number, label in enumerate(call.labels, start=1)]
    return _struct(labels, fields)


@function("named_struct(*pairs)")
def named_struct(_call: Call, pairs: Sequence[Value]) -> Value:
    if len(pairs) % 2 or not all(isinstance(each.constant, str) for each in pairs[::2]):
        raise Mistake("named_struct takes constant names and values, by turns")
    return _struct([each.constant for each in pairs[::2]], pairs[1::2])


def _struct(labels: Sequence[str], fields: Sequence[Value]) -> Value:
    pairs = list(zip(labels, fields, strict=True))
    listed = ", ".join(f"{types.quoted(label)} := {each.sql}" for label, each in pairs)
    found = made_of(
        f"struct_pack({listed})", types.struct((label, each.type) for label, each in pairs), fields
    )
    if all(each.is_constant for each in fields):
        return Value(found.sql, found.type, constant=tuple(each.constant for each in fields))
    return found


@function("count(first, *others)")
def count(call: Call, first: Value, others: Sequence[Value]) -> Value:
    if not others and first.is_constant and first.constant is not None and not call.is_distinct:
        return call.aggregate("@count(*)", types.BIGINT)
    if call.is_distinct:
        for each in (first, *others):
            comparisons.require_comparable(each.type)
    if others:  # a row counts if none of its values is NULL
        missing = comparisons.connect(
            "OR", [comparisons.is_null(each) for each in (first, *others)]
        )
        first = values.fill(
            "CASE WHEN NOT {missing} THEN row({all}) END",
            types.UNKNOWN,
            missing=missing,
            all=[first, *others],
        )
    return call.aggregate("@count({v})", types.BIGINT, v=first)


@function("sum(v: I)", "sum(v: decimal)")
def exact_sum(call: Call, v: Value) -> Value:
    """Ten more digits are room for any number of rows that there can be."""
    if v.type.is_integer:
        total = (
            call.aggregate("@sum({v})", types.decimal(types.MOST_DIGITS, 0), v=v)
            if v.type == types.BIGINT
            else None
        )
        return (
            casts.cast(total, types.BIGINT)
            if total
            else call.aggregate("@sum({v})", types.BIGINT, v=v)
        )
    to = types.decimal(min(v.type.precision + 10, types.MOST_DIGITS), v.type.scale)
    if to.precision == v.type.precision + 10:
        return call.aggregate("@sum({v})", to, v=v)
    # Whether a running total overflows would rest on the order of the rows. One of a kind does not.
    gains, losses = (
        call.aggregate(f"@sum({{v}}) FILTER (WHERE {{v}} {sign} 0)", to, Risk.ON_ROW, v=v)
        for sign in (">=", "<")
    )
    return values.typed(
        "coalesce({gains} + {losses}, {gains}, {losses})", to, gains=gains, losses=losses
    )


@function("avg mean(v: decimal)")
def exact_average(call: Call, v: Value) -> Value:
    to = types.decimal(
        min(v.type.precision + 4, types.MOST_DIGITS), min(v.type.scale + 4, types.MOST_DIGITS)
    )
    rows = call.aggregate("nullif(@count({v}), 0)", types.decimal(19, 0), v=v)
    return arithmetic.quotient(
        exact_sum(call, v), rows, to, fits=to.precision == v.type.precision + 4
    )


@function("stddev_samp stddev std(v: I)")
def exact_deviation(call: Call, v: Value) -> Value:
    """From exact sums, to which the order of the rows means nothing."""
    if call.is_distinct or v.type == types.BIGINT:
        return call.aggregate("@stddev_samp({v})", types.DOUBLE, Risk.ANY, v=v)
    spread = "@count({v}) * @sum(CAST({v} AS BIGINT) * {v}) - @sum({v}) * @sum({v})"
    variance = f"CAST({spread} AS DOUBLE) / @count({{v}}) / nullif(@count({{v}}) - 1, 0)"
    return call.aggregate(f"sqrt({variance})", types.DOUBLE, v=v)
