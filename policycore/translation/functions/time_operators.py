"""+ - * and / for dates, timestamps, times and intervals."""

from policycore.translation import casts, types
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.functions import intervals, moments, time_zones
from policycore.translation.functions.moments import micros_of, near, risky, size, times
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, DATE, TIMESTAMP, TIMESTAMP_NTZ, VOID
from policycore.translation.values import Value, typed, using

_INTERVALS = ("year_month", "day_time", "interval")
_POINTS = (*types.MOMENTS, "time")
_NONE = moments.whole(0)


@function("+(left, right)")
def plus(call: CallSite, left: Value, right: Value) -> Value:
    if VOID in (left.type, right.type):
        other = right if left.type == VOID else left
        as_type = types.DAY_TIME if other.type.name in _POINTS else other.type
        left, right = (casts.cast(v, as_type) if v.type == VOID else v for v in (left, right))
    is_reversed = right.type.name in (*_POINTS, "string") and left.type.name not in _POINTS
    found = _offset(right, left, 1) if is_reversed else _offset(left, right, 1)
    return found or _mismatch(call, left, right)


@function("-(left, right)")
def minus(call: CallSite, left: Value, right: Value) -> Value:
    for one, other in ((left, right), (right, left)):
        if one.type == VOID or (one.type == types.STRING and other.type.name in _POINTS):
            left, right = (casts.cast(each, other.type) for each in (left, right))
    return _difference(left, right) or _offset(left, right, -1) or _mismatch(call, left, right)


@function("* /(left, right)")
def scaled(call: CallSite, left: Value, right: Value) -> Value:
    is_reversed = call.name == "*" and right.type.name in _INTERVALS
    interval, number = (right, left) if is_reversed else (left, right)
    is_number = number.type.is_number or number.type in (types.STRING, VOID)
    if interval.type.name in _INTERVALS and is_number:
        return intervals.scaled(call.name, interval, number)
    return _mismatch(call, left, right)


@function("div(left: day_time, right: day_time)", "div(left: year_month, right: year_month)")
def divided(call: CallSite, left: Value, right: Value) -> Value:
    return call.spark("a div b", a=intervals.amount(left), b=intervals.amount(right))


def _mismatch(call: CallSite, left: Value, right: Value) -> Value:
    if types.UNKNOWN in (left.type, right.type):
        raise NeedsTypes(call.name)
    raise Mistake(f"{call.name} does not take {left.type.shown} and {right.type.shown}")


def _difference(left: Value, right: Value) -> Value | None:
    """Spark subtracts what the wall clock shows, so that a day has 24 hours in every zone."""
    if left.type.name == right.type.name == "time":
        to = types.interval("hour", "second")
    elif left.type == right.type == DATE:
        days = typed("{a} - {b}", BIGINT, a=left, b=right)
        return intervals.of_amount(times(days, moments.DAY), types.interval("day", "day"))
    elif {left.type.name, right.type.name} <= set(types.MOMENTS):
        to, alike = types.DAY_TIME, [left, right]
        if DATE in (left.type, right.type):
            alike = casts.to_common(alike, "-")
        left, right = (casts.cast(each, TIMESTAMP_NTZ) for each in alike)
    else:
        return None
    return intervals.of_amount(
        risky("{a} - {b}", BIGINT, a=micros_of(left), b=micros_of(right)), to
    )


def _offset(start: Value, by: Value, sign: int) -> Value | None:
    """`start` with an interval or some days added, or taken away if the sign is -1."""
    match start.type.name, by.type.name:
        case "date", "tinyint" | "smallint" | "int":
            return moments.add_days(start, _signed(by, sign))
        case "date", "year_month":
            return moments.add_months(start, _signed(intervals.amount(by), sign))
        case "date", "day_time" if by.type.labels[1] == "day":
            return moments.add_days(start, _signed(intervals.split(intervals.amount(by))[0], sign))
        case "date", "day_time":
            return _offset(casts.cast(start, TIMESTAMP), by, sign)
        case "date", "interval":
            return using(lambda by: _date_by_calendar(start, by, sign), by=by)
        case "timestamp" | "timestamp_ntz", kind if kind in _INTERVALS:
            start = casts.cast(start, start.type)
            found = using(lambda by: shifted(start, *_parts(by, sign)), by=by)
            return near(found, start, _days_in(by)) if by.is_constant else found
        case "string", "day_time" | "interval":
            later = _offset(casts.cast(start, TIMESTAMP), by, sign)
            return later and casts.cast(later, types.STRING)
        case "time", "day_time":
            return _time_by(start, by, sign)
        case one, other if one == other and one in _INTERVALS:
            return intervals.combined("+" if sign > 0 else "-", start, by)
    return None


def _signed(number: Value, sign: int) -> Value:
    """Of a number that is too small to overflow."""
    if sign > 0 or isinstance(number.constant, int):
        return number if sign > 0 else times(number, sign)
    return typed("-CAST({n} AS BIGINT)", BIGINT, n=number)


def _parts(by: Value, sign: int) -> list[Value]:
    """The months, days and microseconds."""
    if by.type == types.INTERVAL:
        parts = intervals.calendar_parts(by)
    elif by.type.name == "year_month":
        parts = intervals.amount(by), _NONE, _NONE
    else:
        parts = _NONE, *intervals.split(intervals.amount(by))
    return [times(each, sign) for each in parts]


def _days_in(by: Value) -> float:
    months, days, _ = _parts(by, 1)
    return 31 * size(months) + size(days) + 2


def shifted(
    start: Value, months: Value = _NONE, days: Value = _NONE, micros: Value = _NONE
) -> Value:
    """A timestamp some months and days later by the wall clock, and then some time later."""
    for unit, number in (("months", months), ("days", days)):
        if number.constant != 0:
            start = _by_wall_clock(
                start, risky(f"to_{unit}(CAST({{n}} AS INT))", types.INTERVAL, n=number)
            )
    if micros.constant == 0:
        return start
    return risky("{v} + to_microseconds({n})", start.type, v=start, n=micros)


def _by_wall_clock(start: Value, step: Value) -> Value:
    def later(wall: Value) -> Value:
        return risky("{w} + {step}", TIMESTAMP_NTZ, w=wall, step=step)

    def in_zone(v: Value) -> Value:
        wall = time_zones.wall_of(v)
        return time_zones.moved(v, wall, later(wall))

    return using(in_zone, v=start) if start.type == TIMESTAMP else later(start)


def _date_by_calendar(day: Value, by: Value, sign: int) -> Value:
    months, days, micros = _parts(by, sign)
    template = """
        strict CASE WHEN {micros} = 0 THEN {d} + CAST({days} AS INT)
        ELSE fail('[INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION] A date takes whole days.') END"""
    return risky(template, DATE, d=moments.add_months(day, months), days=days, micros=micros)


def _time_by(start: Value, by: Value, sign: int) -> Value:
    step = times(intervals.amount(by), sign)
    total = risky("{a} + {b}", BIGINT, a=micros_of(start), b=step)
    return within_day(total, types.TIME if by.type.labels[1] == "second" else start.type)


def within_day(micros: Value, to: types.Type = types.TIME) -> Value:
    template = """
        CASE WHEN {n} NOT BETWEEN 0 AND 86399999999
        THEN fail('[DATETIME_OVERFLOW] A time lies outside the day.') ELSE {n} END"""
    return moments.time_at(risky(template, BIGINT, n=micros), to)
