"""The functions that pick a row by its position: the first, the last, or one some rows away."""

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value

_NULLS = "ignore_nulls: const boolean = FALSE"


@function(f"first first_value any_value last last_value(v, {_NULLS})")
def at_one_end(call: CallSite, v: Value, ignore_nulls: Value) -> Value:
    end = "last" if call.name.startswith("last") else "first"
    if call.over and (call.condition or call.is_distinct):
        raise Untranslatable(f"{call.name} with both OVER and FILTER or DISTINCT")
    if call.over:
        template = f"@{end}_value({{v}}{_skipping(ignore_nulls)})"
    else:
        template = f"@{end}({{v}})" + " FILTER (WHERE {v} IS NOT NULL)" * bool(
            ignore_nulls.constant
        )
    return call.aggregate(template, v.type, Risk.ANY, v=v)


@function(f"nth_value(v, offset: const int, {_NULLS})")
def nth_value(call: CallSite, v: Value, offset: Value, ignore_nulls: Value) -> Value:
    if (offset.constant or 0) < 1:
        raise Mistake("the offset of nth_value must be positive")
    template = f"@nth_value({{v}}, {{n}}{_skipping(ignore_nulls)})"
    return call.aggregate(template, v.type, Risk.ANY, v=v, n=offset)


@function(f"lag lead(v, offset: const int = 1, default = NULL, {_NULLS})")
def some_rows_away(
    call: CallSite, v: Value, offset: Value, default: Value, ignore_nulls: Value
) -> Value:
    if offset.constant is None:
        raise Mistake(f"the offset of {call.name} cannot be NULL")
    if v.type != types.UNKNOWN:
        default = casts.cast(default, v.type)
    elif default.type != types.VOID:
        v, default = casts.to_alike([v, default], call.name)
    template = f"@{call.name}({{v}}, {{n}}, {{default}}{_skipping(ignore_nulls)})"
    return call.aggregate(template, v.type, Risk.ANY, v=v, n=offset, default=default)


@function("ntile(buckets: const int = 1)")
def ntile(call: CallSite, buckets: Value) -> Value:
    if (buckets.constant or 0) < 1:
        raise Mistake("the number of buckets of ntile must be positive")
    return call.aggregate("@ntile({n})", types.INT, Risk.ANY, n=buckets)


@function("counter_diff(value: N, start_time: timestamp = NULL)")
def counter_diff(call: CallSite, value: Value, start_time: Value) -> Value:
    """A row with no value is passed over. A counter that was reset gives NULL."""
    reading = "CASE WHEN {v} IS NOT NULL THEN {'value': {v}, 'start': {start}} END"
    before = call.aggregate(
        f"@lag({reading} IGNORE NULLS)", types.UNKNOWN, Risk.ANY, v=value, start=start_time
    )
    template = """CASE WHEN {v} IS NULL THEN NULL
        WHEN {v} < 0 THEN fail('[COUNTER_DIFF_NEGATIVE_COUNTER_VALUE] A counter is negative.')
        WHEN {start} < {before}['start']
        THEN fail('[COUNTER_DIFF_START_TIME_DECREASED] The start time of a counter went back.')
        WHEN {v} < {before}['value'] OR {start} > {before}['start'] THEN NULL
        ELSE {v} - {before}['value'] END"""
    return values.typed(template, value.type, Risk.ANY, v=value, start=start_time, before=before)


def _skipping(ignore_nulls: Value) -> str:
    return " IGNORE NULLS" if ignore_nulls.constant else ""
