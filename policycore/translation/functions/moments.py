"""What the translations of dates, times and intervals share: constants, and counting by days."""

from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import inf

from policycore.translation import types, values
from policycore.translation.types import BIGINT, DATE, Type
from policycore.translation.values import Operand, Risk, Value, typed, using

MICROS = {
    "microsecond": 1,
    "millisecond": 1000,
    "second": 1_000_000,
    "minute": 60_000_000,
    "hour": 3_600_000_000,
    "day": 86_400_000_000,
    "week": 604_800_000_000,
}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
SECOND, DAY = MICROS["second"], MICROS["day"]
TOO_FAR = "fail('[NOT_ON_DUCKDB] A timestamp is too far from 1970.')"

_SAFE_DAYS = 365 * 100_000  # both engines hold timestamps almost three times as far from 1970


@dataclass(frozen=True, slots=True)
class _Near(Value):
    """A date or timestamp that lies at most `days` from 1970 on every row, as today does."""

    days: float = inf


def near(found: Value, start: Value | None = None, days: float = 0) -> Value:
    """Notes that `found` is at most `days` from `start`, or from today if there is no `start`.

    `found` must fail only by overflowing. It becomes steady if it is then known not to overflow.
    """
    if isinstance(start, _Near):
        days += start.days
    else:
        days += (date.max - date.min).days if not start or isinstance(start.constant, date) else inf
    if days > _SAFE_DAYS:
        return found
    return _Near(found.sql, found.type, constant=found.constant, days=days)


NOW = near(Value("now()", types.TIMESTAMP))


def size(number: Value) -> float:
    """An upper bound on the absolute value of an integer."""
    return abs(number.constant) if isinstance(number.constant, int) else inf


def risky(template: str, type_: Type, /, **operands: Operand) -> Value:
    return typed(template, type_, Risk.ANY, **operands)


def or_fail(found: Value, message: str, *arguments: Value) -> Value:
    """Fails where `found` is NULL, though none of the arguments is."""
    slots = {f"a{number}": each for number, each in enumerate(arguments)}
    given = " AND ".join(f"{{{name}}} IS NOT NULL" for name in slots)
    # Not coalesce, from which DuckDB may drop an operand that it knows to give only NULL.
    template = f"CASE WHEN {{found}} IS NULL AND {given} THEN fail('{message}') ELSE {{found}} END"
    return risky(template, found.type, found=found, **slots)


def whole(number: int) -> Value:
    return values.integer(number, BIGINT)


def floor_div(number: Value, by: int) -> Value:
    return typed("{n} // {by} - CAST({n} % {by} < 0 AS INT)", BIGINT, n=number, by=by)


def floor_mod(number: Value, by: int) -> Value:
    return typed("({n} % {by} + {by}) % {by}", BIGINT, n=number, by=by)


def times(number: Value, factor: int) -> Value:
    if isinstance(number.constant, int) and (number.constant * factor).bit_length() < 64:
        return whole(number.constant * factor)
    return risky("CAST({n} AS BIGINT) * {factor}", BIGINT, n=number, factor=factor)


def wrapped(number: Value) -> Value:
    """Spark counts days in an INT that overflows in silence."""
    return typed("(({n} + 2147483648) & 4294967295) - 2147483648", types.INT, n=number)


def digits_template(number: Value) -> str:
    """A template for the digits of the integer or decimal `{n}`, as one integer."""
    digits = "replace(CAST({n} AS VARCHAR), '.', '')" if number.type.scale else "{n}"
    return f"CAST({digits} AS HUGEINT)"


def in_micros(seconds: Value) -> Value:
    """The microseconds in a decimal of seconds, which has six digits after its point."""
    if isinstance(seconds.constant, Decimal):
        return whole(int(seconds.constant * SECOND))
    return typed(digits_template(seconds), BIGINT, n=seconds)


def as_seconds(micros: Value) -> Value:
    template = "CAST({n} AS DECIMAL(19, 0)) * CAST(0.000001 AS DECIMAL(7, 6))"
    return typed(template, types.decimal(19, 6), n=micros)


def constant_date(day: date) -> Value:
    return Value(f"CAST('{day}' AS DATE)", DATE, constant=day)


def constant_wall(wall: datetime) -> Value:
    return Value(f"CAST('{wall}' AS TIMESTAMP)", types.TIMESTAMP_NTZ, constant=wall)


def add_days(day: Value, days: Value) -> Value:
    """`days` must fit in an INT."""
    if isinstance(day.constant, date) and isinstance(days.constant, int):
        with suppress(OverflowError):
            return constant_date(day.constant + timedelta(days.constant))
    total = wrapped(typed("{d} - DATE '1970-01-01' + {n}", BIGINT, d=day, n=days))
    return near(typed("make_date({n})", DATE, n=total), day, size(days))


def add_months(day: Value, months: Value) -> Value:
    """DuckDB's own sum is a timestamp, which cannot hold every date."""
    if isinstance(day.constant, date) and isinstance(months.constant, int):
        year, month = divmod(day.constant.year * 12 + day.constant.month - 1 + months.constant, 12)
        if date.min.year <= year <= date.max.year:
            last = monthrange(year, month + 1)[1]
            return constant_date(date(year, month + 1, min(day.constant.day, last)))

    def added(d: Value, total: Value) -> Value:
        year, month = floor_div(total, 12), floor_mod(total, 12)
        first = risky("make_date({y}, {m} + 1, 1)", DATE, y=year, m=month)
        template = "least({first} + CAST(day({d}) - 1 AS INT), last_day({first}))"
        return risky(template, DATE, first=first, d=d)

    def from_day(d: Value) -> Value:
        total = typed("year({d}) * 12 + month({d}) - 1 + {n}", BIGINT, d=d, n=months)
        return using(added, d=d, total=total)

    return near(using(from_day, d=day), day, 31 * size(months))


def day_of(year: Operand, month: Operand, day: Operand) -> Value:
    """NULL if there is no such date."""
    template = "TRY(make_date(CAST({y} AS INT), CAST({m} AS INT), CAST({d} AS INT)))"
    return typed(template, DATE, y=year, m=month, d=day)


def clock(hour: Operand, minute: Operand, micros: Operand) -> Value:
    """The microseconds since midnight, or NULL if there is no such time."""
    template = """
        CASE WHEN {h} BETWEEN 0 AND 23 AND {m} BETWEEN 0 AND 59 AND {us} BETWEEN 0 AND 59999999
        THEN (CAST({h} AS BIGINT) * 60 + {m}) * 60000000 + {us} END"""
    return typed(template, BIGINT, h=hour, m=minute, us=micros)


def time_at(micros: Value, to: Type = types.TIME) -> Value:
    """The time that many microseconds after midnight, cut to the precision of its type."""
    step = 10 ** (types.TIME.precision - to.precision)
    kept = "{n}" if step == 1 else "{n} // {step} * {step}"
    return typed(f"TIME '00:00:00' + to_microseconds({kept})", to, n=micros, step=step)


def wall_at(day: Value, micros: Value) -> Value:
    template = "CAST({d} AS TIMESTAMP) + to_microseconds({n})"
    return risky(template, types.TIMESTAMP_NTZ, d=day, n=micros)


def micros_of(moment: Value) -> Value:
    """Since 1970 for a timestamp, and since midnight for a time."""
    return typed("epoch_us({v})", BIGINT, v=moment)
