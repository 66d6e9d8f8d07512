"""Makes timestamps and times from their fields, or from a count of seconds, and counts back."""

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.functions import moments, time_zones
from policycore.translation.functions.moments import MICROS, SECOND, risky
from policycore.translation.functions.time_operators import within_day
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, TIMESTAMP
from policycore.translation.values import Value, typed, using

_CLOCK = "hour: int, minute: int, second: decimal(16, 6)"
_FIELDS = f"year: int, month: int, day: int, {_CLOCK}"
_ZONED = "make_timestamp make_timestamp_ltz try_make_timestamp try_make_timestamp_ltz"
_ALL = f"{_ZONED} make_timestamp_ntz try_make_timestamp_ntz"
_OUT_OF_BOUNDS = "[DATETIME_FIELD_OUT_OF_BOUNDS] There is no such date or time."
_COUNTED_IN = {"seconds": SECOND, "millis": MICROS["millisecond"], "micros": 1}


@function(f"{_ALL}({_FIELDS})", f"{_ZONED}({_FIELDS}, timezone: string)")
def from_fields(call: CallSite, **arguments: Value) -> Value:
    def made(**given: Value) -> Value:
        micros = moments.in_micros(given["second"])
        # The second 60 is the start of the next minute.
        leap = typed("CASE WHEN {n} = 60000000 THEN {n} ELSE 0 END", BIGINT, n=micros)
        within = typed("{n} - {leap}", BIGINT, n=micros, leap=leap)
        clock = moments.clock(given["hour"], given["minute"], within)
        day = moments.day_of(given["year"], given["month"], given["day"])
        wall = moments.wall_at(day, typed("{n} + {leap}", BIGINT, n=clock, leap=leap))
        if not call.name.startswith("try_"):
            wall = moments.or_fail(wall, _OUT_OF_BOUNDS, *given.values())
        return _placed(call, wall, given)

    return using(made, **arguments)


@function(
    "make_timestamp try_make_timestamp(date: date)",
    f"{_ALL}(date: date, time: time)",
    f"{_ZONED}(date: date, time: time, timezone: string)",
)
def from_date_and_time(call: CallSite, **arguments: Value) -> Value:
    def made(**given: Value) -> Value:
        micros = moments.micros_of(given["time"]) if "time" in given else moments.whole(0)
        return _placed(call, moments.wall_at(given["date"], micros), given)

    return using(made, **arguments)


def _placed(call: CallSite, wall: Value, given: dict[str, Value]) -> Value:
    if call.name.endswith("_ntz"):
        return wall
    if "timezone" not in given:
        return time_zones.instant_of(wall)
    name = values.fill("strict {timezone}", types.STRING, **given)
    return time_zones.instant_of(wall, time_zones.zone(name))


@function(f"make_time({_CLOCK})")
def make_time(_call: CallSite, **arguments: Value) -> Value:
    def made(hour: Value, minute: Value, second: Value) -> Value:
        found = moments.time_at(moments.clock(hour, minute, moments.in_micros(second)))
        return moments.or_fail(found, _OUT_OF_BOUNDS, hour, minute, second)

    return using(made, **arguments)


def _unit(call: CallSite) -> int:
    return _COUNTED_IN[call.name.rpartition("_")[2]]


@function("timestamp_millis timestamp_micros(count: I)")
def timestamp_from_count(call: CallSite, count: Value) -> Value:
    template = f"""
        CASE WHEN {{n}} NOT BETWEEN -9.2e18 AND 9.2e18 THEN {moments.TOO_FAR}
        ELSE make_timestamptz({{n}}) END"""
    if count.type == BIGINT:
        return risky(template, TIMESTAMP, n=moments.times(count, _unit(call)))
    return typed(f"make_timestamptz(CAST({{n}} AS BIGINT) * {_unit(call)})", TIMESTAMP, n=count)


@function("timestamp_seconds(count: N)")
def timestamp_seconds(_call: CallSite, count: Value) -> Value:
    if count.type.name in ("double", "float"):
        count = typed("CASE WHEN isfinite({n}) THEN {n} END", count.type, n=count)
    elif count.type.scale > 6:
        template = """
            CASE WHEN {n} <> trunc({n}, 6)
            THEN fail('[ROUNDING_NECESSARY] A timestamp holds only microseconds.') ELSE {n} END"""
        count = risky(template, count.type, n=count)
    return casts.cast(count, TIMESTAMP)


@function("time_from_millis time_from_micros(count: I)", "time_from_seconds(count: N)")
def time_from_count(call: CallSite, count: Value) -> Value:
    if count.type.is_integer:
        return within_day(moments.times(count, _unit(call)))
    if count.type.name == "decimal":
        inexact, micros = "{n} <> trunc({n}, 6)", "CAST({n} AS DECIMAL(12, 6)) * 1000000::HUGEINT"
    else:
        nanos = "CAST(trunc(CAST({n} AS DOUBLE) * 1e9) AS BIGINT)"
        inexact, micros = f"{nanos} % 1000 <> 0", f"{nanos} // 1000"
    # Spark would keep the nanoseconds.
    template = f"""
        CASE WHEN {inexact} THEN fail('[NOT_ON_DUCKDB] A time holds only microseconds.')
        ELSE {micros} END"""
    return within_day(risky(template, BIGINT, n=count))


@function(
    "unix_seconds unix_millis unix_micros(v: timestamp)",
    "unix_seconds unix_millis unix_micros(v: timestamp_ntz)",
    "time_to_millis time_to_micros(v: time)",
)
def count_from_start(call: CallSite, v: Value) -> Value:
    micros = moments.micros_of(v)
    return micros if _unit(call) == 1 else moments.floor_div(micros, _unit(call))


@function("time_to_seconds(v: time)")
def time_to_seconds(_call: CallSite, v: Value) -> Value:
    return typed("{s}", types.decimal(14, 6), s=moments.as_seconds(moments.micros_of(v)))
