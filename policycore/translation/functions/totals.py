"""The sums and averages that have to look at a type. aggregates.toml has the rest."""

from dataclasses import replace

from policycore.translation import arithmetic, calls, casts, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Untranslatable
from policycore.translation.registry import function
from policycore.translation.types import MOST_DIGITS
from policycore.translation.values import Risk, Value

_SPARE_DIGITS = 10  # that Spark adds for a sum of decimals
_HALF = "CAST('10000000000000000000' AS HUGEINT)"  # of the digits of a decimal


@function("sum(v: I)", "sum(v: decimal)")
def exact_sum(call: CallSite, v: Value) -> Value:
    """Ten more digits are room for any number of rows that there can be."""
    if v.type == types.BIGINT:
        return casts.cast(call.aggregate("@sum({v})", types.decimal(MOST_DIGITS, 0), v=v), v.type)
    if v.type.is_integer:
        return call.aggregate("@sum({v})", types.BIGINT, v=v)
    to = types.decimal(min(v.type.precision + _SPARE_DIGITS, MOST_DIGITS), v.type.scale)
    if to.precision == v.type.precision + _SPARE_DIGITS:
        return call.aggregate("@sum({v})", to, v=v)
    # With mixed signs, whether a running total overflows would depend on the order of the rows.
    gains, losses = (
        call.aggregate(f"@sum({{v}}) FILTER (WHERE {{v}} {sign} 0)", to, Risk.ON_ROW, v=v)
        for sign in (">=", "<")
    )
    return values.typed("coalesce({a} + {b}, {a}, {b})", to, a=gains, b=losses)


@function("avg mean(v: decimal)")
def exact_average(call: CallSite, v: Value) -> Value:
    to, rows = _type_of_average(v), _rows(call, v)
    fits = to.precision == v.type.precision + 4
    return arithmetic.quotient(exact_sum(call, v), rows, to, fits)


@function("stddev_samp stddev std(v: I)")
def exact_deviation(call: CallSite, v: Value) -> Value:
    """From exact sums, to which the order of the rows means nothing."""
    if call.is_distinct or v.type == types.BIGINT:
        return call.aggregate("@stddev_samp({v})", types.DOUBLE, Risk.ANY, v=v)
    spread = "@count({v}) * @sum(CAST({v} AS BIGINT) * {v}) - @sum({v}) * @sum({v})"
    variance = f"CAST({spread} AS DOUBLE) / @count({{v}}) / nullif(@count({{v}}) - 1, 0)"
    return call.aggregate(f"sqrt({variance})", types.DOUBLE, v=v)


@function("sum(v: unknown)")
def sum_of_unknown_type(call: CallSite, v: Value) -> Value:
    """DuckDB sums integers as a HUGEINT."""
    number = values.fill(untyped.only_if(untyped.is_number("v"), "{v}"), v.type, v=v)
    template = untyped.either("typeof({n}) = 'HUGEINT'", "CAST({n} AS BIGINT)", "{n}")
    total = call.aggregate("@sum({v})", types.UNKNOWN, Risk.ANY, v=number)
    return values.fill(template, types.UNKNOWN, Risk.ANY, n=total)


@function("avg mean(v: unknown)")
def average_of_unknown_type(call: CallSite, v: Value) -> Value:
    """Decimals are refused: their average is a decimal, whose scale we would have to know."""
    test = f"{untyped.is_number('v')} AND typeof({{v}}) NOT LIKE 'DECIMAL%'"
    number = values.fill(untyped.only_if(test, "{v}"), v.type, v=v)
    return call.aggregate("@avg({v})", types.DOUBLE, Risk.ANY, v=number)


@function("try_sum(v: decimal)")
def tried_sum(call: CallSite, v: Value) -> Value:
    """The two halves of the digits are summed apart, so that neither can overflow."""
    if v.type.precision + _SPARE_DIGITS <= MOST_DIGITS:
        return exact_sum(call, v)
    to, digits = types.decimal(MOST_DIGITS, v.type.scale), arithmetic.unscaled(v, "HUGEINT")
    high, low = (
        call.aggregate(f"@sum({{n}} {sign} {_HALF})", types.UNKNOWN, n=digits)
        for sign in ("//", "%")
    )
    total = arithmetic.scaled(f"{{high}} * {_HALF} + {{low}}", to)
    return values.typed(f"TRY({total})", to, high=high, low=low)


@function("try_avg(v: decimal)")
def tried_average(call: CallSite, v: Value) -> Value:
    to = _type_of_average(v)
    mean = arithmetic.quotient(tried_sum(call, v), _rows(call, v), to)
    return values.fill(f"TRY({mean.sql})", to)


@function("regr_avgx regr_avgy(y, x)")
def average_of_pairs(call: CallSite, y: Value, x: Value) -> Value:
    wanted, other = (x, y) if call.name == "regr_avgx" else (y, x)
    other = other if other.type.is_number else casts.cast(other, types.DOUBLE)
    paired = call.spark("if(other IS NULL, NULL, wanted)", wanted=wanted, other=other)
    if call.is_distinct:
        raise Untranslatable(f"{call.name} with DISTINCT")
    return calls.translate(replace(call, name="avg"), [paired])


def _rows(call: CallSite, v: Value) -> Value:
    return call.aggregate("nullif(@count({v}), 0)", types.decimal(19, 0), v=v)


def _type_of_average(v: Value) -> types.Type:
    return types.decimal(*(min(each + 4, MOST_DIGITS) for each in (v.type.precision, v.type.scale)))
