"""Casts among dates, timestamps and times, and between those and numbers."""

from datetime import date, datetime, time

from policycore.translation import casts, types
from policycore.translation.calls import CallSite
from policycore.translation.functions import moments, time_zones
from policycore.translation.functions.moments import SECOND, micros_of, near, risky
from policycore.translation.registry import converts, function
from policycore.translation.types import BIGINT, DATE, TIMESTAMP, TIMESTAMP_NTZ, Type
from policycore.translation.values import Value, typed


@function("date(v)", "timestamp(v)", "time(v)")
def cast_to_own_name(call: CallSite, v: Value) -> Value:
    return casts.cast(v, types.TIME if call.name == "time" else Type(call.name))


@converts("timestamp timestamp_ntz -> date")
def to_date(v: Value, to: Type) -> Value:
    if v.type == TIMESTAMP_NTZ and isinstance(v.constant, datetime):
        return moments.constant_date(v.constant.date())
    return near(typed("{v}", to, v=v), v, 2)


@converts("date -> timestamp timestamp_ntz")
def from_date(v: Value, to: Type) -> Value:
    if isinstance(v.constant, date):
        return casts.cast(moments.constant_wall(datetime.combine(v.constant, time())), to)
    return casts.cast(near(risky("{v}", TIMESTAMP_NTZ, v=v), v), to)


@converts("timestamp_ntz -> timestamp")
def to_instant(v: Value, _to: Type) -> Value:
    return time_zones.instant_of(v)


@converts("timestamp -> timestamp_ntz")
def to_wall(v: Value, _to: Type) -> Value:
    return time_zones.wall_of(v)


@converts("time timestamp timestamp_ntz -> time")
def to_time(v: Value, to: Type) -> Value:
    wall = time_zones.wall_of(v) if v.type == TIMESTAMP else v
    return moments.time_at(moments.floor_mod(micros_of(wall), moments.DAY), to)


@converts("time -> timestamp timestamp_ntz")
def from_time(v: Value, to: Type) -> Value:
    today = casts.cast(moments.NOW, DATE)
    return casts.cast(moments.wall_at(today, micros_of(v)), to)


@converts("timestamp time -> integer")
def to_integer(v: Value, to: Type) -> Value:
    return casts.cast(moments.floor_div(micros_of(v), SECOND), to)


@converts("time -> decimal")
def time_to_decimal(v: Value, to: Type) -> Value:
    return casts.cast(moments.as_seconds(micros_of(v)), to)


@converts("timestamp -> decimal double float")
def to_fraction(v: Value, to: Type) -> Value:
    """Spark goes through a DOUBLE, even to a decimal."""
    seconds = typed("CAST(epoch_us({v}) AS DOUBLE) / 1e6", types.DOUBLE, v=v)
    if to.name == "decimal":
        return risky("CAST({s} AS VARCHAR)", to, s=seconds)
    return typed("{s}", to, s=seconds)


@converts("integer decimal double float -> timestamp")
def from_seconds(v: Value, _to: Type) -> Value:
    if v.type.is_integer and v.type != BIGINT:
        return typed(f"make_timestamptz(CAST({{n}} AS BIGINT) * {SECOND})", TIMESTAMP, n=v)
    is_real = v.type.name in ("double", "float")
    if is_real:
        micros = risky("trunc(CAST({n} AS DOUBLE) * 1e6)", BIGINT, n=v)
    else:
        spare = v.type.scale - 6
        scaling = f"// {10**spare}" if spare > 0 else f"* {10**-spare}"
        micros = risky(f"{moments.digits_template(v)} {scaling}", BIGINT, n=v)
    # Spark wraps a decimal round, and stops any other number at an instant that DuckDB lacks.
    template = f"""
        CASE WHEN abs(CAST({{n}} AS DOUBLE)) > 9.2e12 {"AND isfinite({n})" * is_real}
        THEN {moments.TOO_FAR} ELSE make_timestamptz({{micros}}) END"""
    return risky(template, TIMESTAMP, n=v, micros=micros)
