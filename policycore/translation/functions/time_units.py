"""The functions that take a unit of time or a length of it: to cut, add, count and bucket by."""

from datetime import datetime

from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import interval_text, intervals, moments, time_zones
from policycore.translation.functions.moments import (
    MICROS,
    MONTHS,
    floor_div,
    micros_of,
    near,
    risky,
    size,
    times,
)
from policycore.translation.functions.time_operators import shifted
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, DATE, DOUBLE, TIMESTAMP, TIMESTAMP_NTZ
from policycore.translation.values import Value, typed, using

_TRUNCATED_TO = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day"}
_DAYS_SINCE = {
    "week": "isodow({d}) - 1",
    "month": "day({d}) - 1",
    "year": "dayofyear({d}) - 1",
    "quarter": "{d} - make_date(year({d}), quarter({d}) * 3 - 2, 1)",
}


def _lower(unit: Value) -> str:
    return str(unit.constant).lower()


@function("trunc(day: date, unit: const string)")
def trunc(_call: CallSite, day: Value, unit: Value) -> Value:
    name = _TRUNCATED_TO.get(_lower(unit), _lower(unit))
    if name not in _DAYS_SINCE:
        return values.null(DATE)
    build = risky if name == "quarter" else typed  # both engines fail on their first quarter
    back = f"-({_DAYS_SINCE[name]})"
    return near(using(lambda d: moments.add_days(d, build(back, BIGINT, d=d)), d=day), day, 366)


@function("date_trunc(unit: const string, v: timestamp)")
def date_trunc(_call: CallSite, unit: Value, v: Value) -> Value:
    name = _TRUNCATED_TO.get(_lower(unit), _lower(unit))
    if name not in intervals.UNITS:
        return values.null(TIMESTAMP)

    def cut(v: Value) -> Value:
        wall = time_zones.wall_of(v)
        start = risky(f"date_trunc('{name}', {{w}})", TIMESTAMP_NTZ, w=wall)
        return time_zones.moved(v, wall, start)

    return near(using(cut, v=v), v, 368)


def _clock_unit(call: CallSite, unit: Value) -> int:
    if MICROS.get(_lower(unit), moments.DAY) >= moments.DAY:
        raise Mistake(f"{call.name} has no unit {cited(str(unit.constant))}")
    return MICROS[_lower(unit)]


@function("time_trunc(unit: const string, v: time)")
def time_trunc(call: CallSite, unit: Value, v: Value) -> Value:
    if unit.constant is None:
        return values.null(v.type)
    micros = typed("epoch_us({v}) // {n} * {n}", BIGINT, v=v, n=_clock_unit(call, unit))
    return moments.time_at(micros, v.type)


@function("time_diff(unit: const string, start: time, end: time)")
def time_diff(call: CallSite, unit: Value, start: Value, end: Value) -> Value:
    if unit.constant is None:
        return values.null(BIGINT)
    template = "(epoch_us({b}) - epoch_us({a})) // {n}"
    return typed(template, BIGINT, a=start, b=end, n=_clock_unit(call, unit))


def _unit(call: CallSite, name: str) -> str:
    if name not in intervals.UNITS:
        raise Mistake(f"{call.name} has no unit {cited(name)}")
    return name


@function(
    "timestampadd(unit: const string, count: bigint, v: timestamp)",
    "timestampadd(unit: const string, count: bigint, v: timestamp_ntz)",
)
def timestampadd(call: CallSite, unit: Value, count: Value, v: Value) -> Value:
    name = _unit(call, _lower(unit).replace("dayofyear", "day"))
    if name in MONTHS:
        found, days = shifted(v, months=times(count, MONTHS[name])), 31 * MONTHS[name]
    elif days := MICROS[name] // moments.DAY:
        found = shifted(v, days=times(count, days))
    else:
        found = shifted(v, micros=times(count, MICROS[name]))
    return near(found, v, size(count) * max(days, 1) + 2)


@function("timestampdiff(unit: const string, start: timestamp, end: timestamp)")
def timestampdiff(call: CallSite, unit: Value, start: Value, end: Value) -> Value:
    """It counts whole units by the wall clock."""
    name, start, end = _unit(call, _lower(unit)), *map(time_zones.wall_of, (start, end))
    if name in MICROS:
        template = f"(CAST(epoch_us({{b}}) AS HUGEINT) - epoch_us({{a}})) // {MICROS[name]}"
        return risky(template, BIGINT, a=start, b=end)
    # The last day does not count until its time has come.
    template = """
        CAST({b} AS DATE) + CASE
          WHEN {b} > {a} AND CAST({b} AS TIME) < CAST({a} AS TIME) THEN -1
          WHEN {b} < {a} AND CAST({b} AS TIME) > CAST({a} AS TIME) THEN 1 ELSE 0 END"""

    def months(a: Value, b: Value) -> Value:
        last = typed(template, DATE, a=a, b=b)
        counted = f"(({_month('b')} - {_month('a')}) * 32 + day({{b}}) - day({{a}})) // 32"
        return typed(f"{counted} // {MONTHS[name]}", BIGINT, a=a, b=last)

    return using(months, a=start, b=end)


def _month(slot: str) -> str:
    return f"(year({{{slot}}}) * 12 + month({{{slot}}}))"


@function("months_between(end: timestamp, start: timestamp, round_off: boolean = TRUE)")
def months_between(_call: CallSite, end: Value, start: Value, round_off: Value) -> Value:
    """Each month has 31 days, and the time of day is ignored on like days of the month."""
    template = f"""
        {_month("b")} - {_month("a")} + CASE
          WHEN day({{a}}) = day({{b}}) OR {{a}} = last_day({{a}}) AND {{b}} = last_day({{b}}) THEN 0
          ELSE CAST((day({{b}}) - day({{a}})) * 86400 + {{seconds}} AS DOUBLE) / 2678400 END"""

    def seconds(v: Value) -> Value:
        midnight = casts.cast(casts.cast(v, DATE), TIMESTAMP)
        return typed("(epoch_us({v}) - epoch_us({m})) // 1000000", BIGINT, v=v, m=midnight)

    def between(s: Value, e: Value) -> Value:
        gap = typed("{b} - {a}", BIGINT, a=seconds(s), b=seconds(e))
        return risky(template, DOUBLE, a=casts.cast(s, DATE), b=casts.cast(e, DATE), seconds=gap)

    rounded = "CASE WHEN {r} THEN floor({n} * 1e8 + 0.5) / 1e8 WHEN NOT {r} THEN {n} END"
    return typed(rounded, DOUBLE, n=using(between, s=start, e=end), r=round_off)


@function(
    *(
        f"time_bucket(width: const {kind}, v: {moment}{origin})"
        for kind in types.INTERVAL_UNITS
        for moment in ("timestamp", "timestamp_ntz")
        for origin in ("", f", origin: {moment}")
    )
)
def time_bucket(call: CallSite, width: Value, v: Value, origin: Value | None = None) -> Value:
    if width.constant is None:
        return values.null(v.type)
    if (amount := intervals.amount(width).constant) <= 0:
        raise Mistake("time_bucket takes a width above zero")
    origin = origin or casts.cast(moments.constant_wall(datetime(1970, 1, 1)), v.type)
    is_months = width.type.name == "year_month"
    if not is_months and (amount < moments.DAY or v.type == TIMESTAMP_NTZ):
        return using(lambda v: _bucket(v, amount, micros_of(origin)), v=v)

    def latest_start(v: Value, o: Value) -> Value:
        """The wall clock gives the bucket's number, or else that of a neighbour."""
        walls = {"a": casts.cast(o, TIMESTAMP_NTZ), "b": casts.cast(v, TIMESTAMP_NTZ)}
        gap = f"{_month('b')} - {_month('a')}" if is_months else "epoch_us({b}) - epoch_us({a})"
        guess, number = floor_div(risky(gap, BIGINT, **walls), amount), call.variable(BIGINT)
        span = intervals.of_amount(times(number, amount), width.type)
        start = call.spark("o + span", o=o, span=span)
        template = f"""
            list_max(list_filter(
              list_transform([{{n}} - 1, {{n}}, {{n}} + 1], lambda {number.sql}: {{start}}),
              lambda _start: _start <= {{v}}))"""
        return risky(template, v.type, n=guess, start=start.sql, v=v)

    return using(latest_start, v=v, o=origin)


def _bucket(v: Value, width: int, origin: Value) -> Value:
    past = moments.floor_mod(risky("{n} - {o}", BIGINT, n=micros_of(v), o=origin), width)
    return risky("{v} - to_microseconds({past})", v.type, v=v, past=past)


@function(
    *(
        f"window(v: {moment}, duration: const string{more})"
        for moment in ("timestamp", "timestamp_ntz")
        for more in ("", ", slide: const string, start_time: const string = '0 seconds'")
    )
)
def window(_call: CallSite, v: Value, **lengths: Value) -> Value:
    micros = {name: _length(each) for name, each in lengths.items()}
    width, offset = micros["duration"], micros.get("start_time", 0)
    if micros.get("slide", width) != width:
        raise Untranslatable("a window that slides")
    if abs(offset) >= width:
        raise Mistake("a window must be longer than zero, and than its start time")
    # Spark drops a row that has no time, which an expression cannot do.
    template = """
        CASE WHEN {start} IS NULL THEN fail('[NOT_ON_DUCKDB] A window has a NULL time.')
        ELSE row({start}, {start} + to_microseconds({width})) END"""
    start = using(lambda v: _bucket(v, width, moments.whole(offset)), v=v)
    return risky(
        template, types.struct([("start", v.type), ("end", v.type)]), start=start, width=width
    )


def _length(text: Value) -> int:
    counted = interval_text.counts(str(text.constant))
    total = sum(counted.values())
    if not counted or counted.keys() & MONTHS or not BIGINT.fits(total):
        raise Mistake(f"{cited(str(text.constant))} is no length of a window")
    return total


@function("window_time(window: struct)")
def window_time(call: CallSite, window: Value) -> Value:
    if window.type.labels != ("start", "end") or window.type.parts[1].name not in types.MOMENTS:
        raise Mistake("window_time takes what window gives")
    return call.spark("w.end - INTERVAL 1 MICROSECOND", w=window)
