"""Medians and percentiles. All are exact, so none rests on the order of the rows."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.functions import intervals, moments
from policycore.translation.registry import function
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value

_MEASURES = ("year_month", "day_time", "time")
_LITTLE = 1e-13  # more than a rounding error, and less than one row of any table
_PERCENTAGE = "percentage: const any"


@function("median(v)")
def median(call: CallSite, v: Value) -> Value:
    return _as_measured(_between(call, _number(v), 0.5), v.type)


@function(f"percentile(v, {_PERCENTAGE}, frequency: bigint = 1)")
def percentile(call: CallSite, v: Value, percentage: Value, frequency: Value) -> Value:
    def at(share: float) -> Value:
        if frequency.constant == 1:
            return _as_measured(_between(call, _number(v), share), v.type)
        return _as_measured(_weighted(call, _number(v), share, frequency), v.type)

    return _for_each(percentage, at)


@function(f"percentile_cont percentile_disc({_PERCENTAGE}, by, is_descending: const boolean)")
def ordered_percentile(call: CallSite, percentage: Value, by: Value, is_descending: Value) -> Value:
    find = _between if call.name == "percentile_cont" else _reaching
    return _for_each(
        percentage,
        lambda share: _as_measured(find(call, _number(by), share, is_descending.constant), by.type),
    )


@function(f"percentile_approx approx_percentile(v, {_PERCENTAGE}, accuracy: const bigint = 10000)")
def approximate_percentile(call: CallSite, v: Value, percentage: Value, accuracy: Value) -> Value:
    """Spark promises only a bound on the rank, and the exact answer is within it."""
    if not 0 < (accuracy.constant or 0) < 1 << 31:
        raise Mistake(f"the accuracy of {call.name} must be a positive INT")
    is_kept = v.type.is_integer or v.type.name in ("decimal", *_MEASURES, *types.MOMENTS)
    kept = v if is_kept else _number(v)
    if v.type == types.UNKNOWN:
        raise NeedsTypes(call.name)
    to = v.type if v.type == types.FLOAT else kept.type
    return _for_each(percentage, lambda share: casts.cast(_reaching(call, kept, share), to))


def _for_each(percentage: Value, at: Callable[[float], Value]) -> Value:
    """For an array of percentages, an array. With no rows it is NULL as a whole."""
    is_array = isinstance(percentage.constant, tuple)
    shares = percentage.constant if is_array else [percentage.constant]
    if not all(isinstance(each, int | float | Decimal) and 0 <= each <= 1 for each in shares):
        raise Mistake("a percentage must be a number from 0 to 1")
    found = [at(float(each)) for each in shares or [0]]
    first = found[0]
    if not is_array:
        return first
    if not shares:
        return values.fill("CASE WHEN FALSE THEN [{v}] END", types.array(first.type), v=first)
    return values.fill("strict [{all}]", types.array(first.type), first=first, all=found)


def _number(value: Value) -> Value:
    """The value as a double. Adding zero turns -0.0 into 0.0, so their order does not matter."""
    if value.type.name in _MEASURES:
        value = moments.micros_of(value) if value.type.name == "time" else intervals.amount(value)
    elif not value.type.is_number and value.type not in (types.STRING, types.VOID, types.UNKNOWN):
        raise Mistake(f"values of the type {value.type.shown} have no percentile")
    return values.fill("({v} + 0e0)", types.DOUBLE, v=casts.cast(value, types.DOUBLE))


def _as_measured(number: Value, type_: Type) -> Value:
    if type_.name not in _MEASURES:
        return number
    whole = casts.cast(number, types.BIGINT)
    if type_.name == "time":
        return values.fill("(TIME '00:00' + to_microseconds({n}))", type_, n=whole)
    whole = casts.cast(whole, types.INT) if type_.name == "year_month" else whole
    return intervals.of_amount(whole, intervals.widest(type_))


def _between(call: CallSite, number: Value, share: float, is_descending: bool = False) -> Value:
    """DuckDB's own differs in the last digit, but spares a window a list for each of its rows."""
    if call.over:
        template = f"@quantile_cont({{n}}, {_double(1 - share if is_descending else share)})"
        return call.aggregate(template, types.DOUBLE, n=number)
    direction = "DESC" if is_descending else "ASC"
    ordered, position = (
        call.aggregate(template, types.UNKNOWN, n=number)
        for template in (
            f"list_sort(@list({{n}}), '{direction}', 'NULLS LAST')",
            f"(@count({{n}}) - 1) * {_double(share)}",
        )
    )
    return _interpolated("{all}[CAST({end}({at}) AS BIGINT) + 1]", ordered, position)


def _interpolated(value_at: str, every: Value, position: Value) -> Value:
    """`value_at` finds the value at one `{end}` of the position `{at}`, among `{all}`."""
    lower, upper = (values.substituted(value_at, {"end": end}) for end in ("floor", "ceil"))
    template = f"""list_transform([[{lower}, {upper}]], lambda _ends: CASE
        WHEN _ends[1] = _ends[2] THEN _ends[1]
        ELSE _ends[1] + ({{at}} - floor({{at}})) * (_ends[2] - _ends[1]) END)[1]"""
    return values.fill(template, types.DOUBLE, all=every, at=position)


def _reaching(call: CallSite, value: Value, share: float, is_descending: bool = False) -> Value:
    """The first value at which this share of the rows is reached.

    100 * 0.07 is a little over 7 in doubles, so Spark takes row 8. DuckDB rounds in another way,
    and is asked for a share a little to one side. It counts a negative share from the top.
    """
    below, above = max(share - _LITTLE, _LITTLE), min(share + _LITTLE, 1)
    sign, rows = -1 if is_descending else 1, "@count({v})"
    template = f"""CASE WHEN ceil({rows} * {_double(below)}) = ceil({rows} * {_double(share)})
        THEN @quantile_disc({{v}}, {_double(sign * below)})
        ELSE @quantile_disc({{v}}, {_double(sign * above)}) END"""
    return call.aggregate(template, value.type, v=value)


def _weighted(call: CallSite, number: Value, share: float, frequency: Value) -> Value:
    """Walks along the sorted values, and counts off their frequencies up to a position."""
    if call.is_distinct:
        raise Untranslatable("percentile with both DISTINCT and a frequency")
    checked = """CASE WHEN {f} < 0 AND {n} IS NOT NULL
        THEN fail('[NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION] A frequency is negative.')
        ELSE {f} END"""
    frequency = values.fill(checked, types.BIGINT, Risk.ANY, f=frequency, n=number)
    counted = "FILTER (WHERE {n} IS NOT NULL AND {f} > 0)"
    pairs, position = (
        call.aggregate(template, types.UNKNOWN, n=number, f=frequency)
        for template in (
            f"list_sort(@list({{'value': {{n}}, 'rows': {{f}}}}) {counted})",
            f"(@sum({{f}}) {counted} - 1) * {_double(share)}",
        )
    )
    walk = """list_reduce({all}, lambda _seen, _next: CASE WHEN _seen.rows > {end}({at}) THEN _seen
        ELSE {'value': _next.value, 'rows': _seen.rows + _next.rows} END)['value']"""
    return replace(_interpolated(walk, pairs, position), risk=Risk.ANY)


def _double(number: float) -> str:
    return f"CAST('{number}' AS DOUBLE)"
