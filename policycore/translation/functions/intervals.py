"""Intervals: how they are held, made, negated, scaled and summed.

The *amount* of an interval is its months if it is of years and months, and else its microseconds.
The `constant` of the first kind is its months, and that of the second a timedelta.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from policycore.translation import arithmetic, casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.functions import moments
from policycore.translation.functions.moments import DAY, MICROS, MONTHS, risky, whole
from policycore.translation.registry import converts, function
from policycore.translation.types import BIGINT, DAY_TIME, DOUBLE, INTERVAL, YEAR_MONTH, Type
from policycore.translation.values import Risk, Value, typed, using

UNITS = MICROS | MONTHS

_MICRO = timedelta(microseconds=1)
_HUGE = types.UNKNOWN  # a HUGEINT, for which Spark has no type


def fits(number: int, to: Type) -> bool:
    return (types.INT if to.name == "year_month" else BIGINT).fits(number)


def units_of(type_: Type) -> tuple[str, ...]:
    every = types.INTERVAL_UNITS[type_.name]
    return every[every.index(type_.labels[0]) : every.index(type_.labels[1]) + 1]


def widest(type_: Type) -> Type:
    """The interval type of the same kind that has all its units, as a product or a mean needs."""
    return YEAR_MONTH if type_.name == "year_month" else DAY_TIME


def amount(v: Value) -> Value:
    if isinstance(v.constant, timedelta | int):
        return whole(v.constant // _MICRO if isinstance(v.constant, timedelta) else v.constant)
    if v.type.name == "day_time":
        return risky("epoch_us({v})", BIGINT, v=v)
    return typed("year({v}) * 12 + month({v})", BIGINT, v=v)


def of_amount(number: Value, to: Type) -> Value:
    is_months, known = to.name == "year_month", number.constant
    if not isinstance(known, int) or not fits(known, to):
        made = (
            "to_months(CAST({n} AS INT))" if is_months else "to_microseconds(CAST({n} AS BIGINT))"
        )
        return risky(made, to, n=number)
    if is_months:
        return Value(f"to_months(CAST({known} AS INT))", to, constant=known)
    days, micros = split(number)
    sql = f"(to_days(CAST({days.sql} AS INT)) + to_microseconds({micros.sql}))"
    return Value(sql, to, constant=known * _MICRO)


def split(micros: Value) -> tuple[Value, Value]:
    """The whole days and the rest, both with the sign of the whole."""
    if isinstance(known := micros.constant, int):
        days = abs(known) // DAY * (-1 if known < 0 else 1)
        return whole(days), whole(known - days * DAY)
    return typed(f"{{n}} // {DAY}", BIGINT, n=micros), typed(f"{{n}} % {DAY}", BIGINT, n=micros)


def calendar_parts(v: Value) -> tuple[Value, Value, Value]:
    """The months, days and microseconds of an interval that has all three."""
    micros = "(hour({v}) * 60 + minute({v})) * 60000000 + microsecond({v})"
    return amount(v), typed("day({v})", BIGINT, v=v), typed(micros, BIGINT, v=v)


def of_calendar_parts(months: Value, days: Value, micros: Value) -> Value:
    template = """
        to_months(CAST({m} AS INT)) + to_days(CAST({d} AS INT))
        + to_microseconds(CAST({us} AS BIGINT))"""
    return risky(template, INTERVAL, m=months, d=days, us=micros)


@function("negative(v: day_time)", "negative(v: year_month)", "negative(v: interval)")
def negative(_call: CallSite, v: Value) -> Value:
    if v.type == INTERVAL:
        return risky("-{v}", v.type, v=v)
    return of_amount(moments.times(amount(v), -1), v.type)


@function("positive(v: day_time)", "positive(v: year_month)", "positive(v: interval)")
def positive(_call: CallSite, v: Value) -> Value:
    return values.worked_out(v)


@function("abs(v: day_time)", "abs(v: year_month)")
def absolute(_call: CallSite, v: Value) -> Value:
    return of_amount(risky("abs({n})", BIGINT, n=amount(v)), v.type)


def combined(sign: str, left: Value, right: Value) -> Value:
    """The sum or difference of two intervals of one kind."""
    to = types.common([left.type, right.type])
    assert to
    if to == INTERVAL:
        return risky(f"{{a}} {sign} {{b}}", to, a=left, b=right)
    return of_amount(arithmetic.compute(sign, amount(left), amount(right)), to)


def scaled(sign: str, v: Value, by: Value) -> Value:
    """An interval times a number, or divided by one. A half is rounded away from zero."""
    is_exact = v.type != INTERVAL and (by.type.is_integer or by.type.name == "decimal")
    by = by if is_exact else casts.cast(by, DOUBLE)
    if sign == "/":
        message = "[INTERVAL_DIVIDED_BY_ZERO] Division by zero. Use try_divide to get NULL instead."
        template = f"strict CASE WHEN {{n}} = 0 THEN fail('{message}') ELSE {{n}} END"
        by = risky(template, by.type, n=by, v=v)
    if v.type == INTERVAL:
        return using(lambda v, by: _scaled_calendar(sign, v, by), v=v, by=by)
    to = widest(v.type)
    if not is_exact:
        template = f"round(CAST({{a}} AS DOUBLE) {sign} {{n}})"
        return of_amount(risky(template, BIGINT, a=amount(v), n=by), to)
    digits = typed(moments.digits_template(by), _HUGE, n=by)
    unit = Value(f"CAST('{10**by.type.scale}' AS HUGEINT)", _HUGE)
    above, below = (digits, unit) if sign == "*" else (unit, digits)
    template = """
        CASE WHEN abs(CAST({a} AS DOUBLE) * {b}) > 1e38
        THEN fail('[NOT_ON_DUCKDB] An interval is scaled by too many digits.') ELSE {a} * {b} END"""
    return of_amount(_rounded(risky(template, _HUGE, a=amount(v), b=above), below), to)


def _rounded(above: Value, below: Value) -> Value:
    return risky("({a} + sign({a}) * (abs({b}) // 2)) // {b}", BIGINT, a=above, b=below)


def _scaled_calendar(sign: str, v: Value, by: Value) -> Value:
    """A fraction of a month is dropped, and one of a day becomes hours."""
    months, days, micros = (
        typed(f"CAST({{a}} AS DOUBLE) {sign} {{n}}", DOUBLE, a=each, n=by)
        for each in calendar_parts(v)
    )
    rest = typed(f"floor({{us}} + {DAY} * ({{d}} - trunc({{d}})) + 0.5)", DOUBLE, us=micros, d=days)
    months, days = (typed("trunc({n})", DOUBLE, n=each) for each in (months, days))
    return of_calendar_parts(months, days, rest)


@converts("year_month -> year_month", "day_time -> day_time")
def to_other_units(v: Value, to: Type) -> Value:
    unit = UNITS[to.labels[1]]
    if unit <= UNITS[v.type.labels[1]]:
        return replace(v, type=to)
    return of_amount(typed("{n} // {unit} * {unit}", BIGINT, n=amount(v), unit=unit), to)


@converts("year_month day_time -> integer decimal")
def to_number(v: Value, to: Type) -> Value:
    """It counts the last unit of the type."""
    last = v.type.labels[1]
    if last == "second" and to.name == "decimal":
        return casts.cast(moments.as_seconds(amount(v)), to)
    return casts.cast(typed("{n} // {unit}", BIGINT, n=amount(v), unit=UNITS[last]), to)


@converts("integer decimal -> year_month day_time")
def from_number(v: Value, to: Type) -> Value:
    total = scaled("*", of_amount(whole(UNITS[to.labels[1]]), to), v)
    return typed("{v}", to, v=total)


def _total(parts: Sequence[tuple[Value, int]]) -> Value:
    """Of some counts, each with its unit. It is NULL if any is, and only otherwise overflows."""
    if all(isinstance(number.constant, int) for number, _ in parts):
        total = sum(number.constant * unit for number, unit in parts)
        if fits(total, DAY_TIME):
            return whole(total)
    terms = " + ".join(f"CAST({{n{unit}}} AS HUGEINT) * {unit}" for _, unit in parts)
    return risky(terms, BIGINT, **{f"n{unit}": number for number, unit in parts})


@function("make_ym_interval(years: int = 0, months: int = 0)")
def make_ym_interval(_call: CallSite, years: Value, months: Value) -> Value:
    return of_amount(_total([(years, 12), (months, 1)]), YEAR_MONTH)


_CLOCK = "hours: int = 0, mins: int = 0, secs: decimal(18, 6) = 0"


@function(f"make_dt_interval(days: int = 0, {_CLOCK})")
def make_dt_interval(_call: CallSite, days: Value, hours: Value, mins: Value, secs: Value) -> Value:
    clock = [(hours, MICROS["hour"]), (mins, MICROS["minute"])]
    return of_amount(_total([(moments.in_micros(secs), 1), (days, DAY), *clock]), DAY_TIME)


@function(
    "make_interval try_make_interval"
    f"(years: int = 0, months: int = 0, weeks: int = 0, days: int = 0, {_CLOCK})"
)
def make_interval(call: CallSite, **arguments: Value) -> Value:
    slot = {name: Value(f"{{{name}}}", each.type) for name, each in arguments.items()}
    months, days = (
        risky("{many} * {unit} + {few}", BIGINT, many=slot[many], unit=unit, few=slot[few])
        for many, unit, few in (("years", 12, "months"), ("weeks", 7, "days"))
    )
    clock = [(slot["hours"], MICROS["hour"]), (slot["mins"], MICROS["minute"])]
    made = of_calendar_parts(
        months, days, _total([(moments.in_micros(slot["secs"]), 1), *clock])
    ).sql
    if call.name == "try_make_interval":
        return typed(f"TRY({made})", INTERVAL, **arguments)
    return risky(f"strict {made}", INTERVAL, **arguments)


@function(
    "sum try_sum avg mean try_avg(v: day_time)", "sum try_sum avg mean try_avg(v: year_month)"
)
def summed(call: CallSite, v: Value) -> Value:
    is_sum, number = call.name.endswith("sum"), amount(v)
    to = v.type if is_sum else widest(v.type)
    total = call.aggregate("@sum({n})", types.decimal(types.MOST_DIGITS, 0), Risk.NONE, n=number)
    held = types.INT if to.name == "year_month" else BIGINT
    total = casts.cast(casts.cast(total, held, lenient=call.name.startswith("try_")), BIGINT)
    if not is_sum:
        rows = call.aggregate("nullif(@count({n}), 0)", BIGINT, n=number)
        total = _rounded(typed("CAST({n} AS HUGEINT)", _HUGE, n=total), rows)
    return of_amount(total, to)


@function("sign signum(v: year_month)", "sign signum(v: day_time)")
def sign_of(_call: CallSite, v: Value) -> Value:
    return typed("sign({n})", DOUBLE, n=amount(v))


@function(
    "width_bucket(v: year_month, start: year_month, finish: year_month, buckets: bigint)",
    "width_bucket(v: day_time, start: day_time, finish: day_time, buckets: bigint)",
)
def width_bucket(call: CallSite, buckets: Value, **spans: Value) -> Value:
    amounts = {name: amount(each) for name, each in spans.items()}
    return call.spark("width_bucket(v, start, finish, buckets)", buckets=buckets, **amounts)
