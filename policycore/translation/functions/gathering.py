"""Aggregates that gather the values of a column: into an array, a set or a string."""

from policycore.translation import casts, comparisons, types, values
from policycore.translation.calls import CallSite
from policycore.translation.comparisons import with_one_zero
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions.extremes import order_of, risk_of_zeros
from policycore.translation.registry import function
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value

_NULLS = "ignore_nulls: const boolean = TRUE"


@function(f"collect_list array_agg(v, {_NULLS})")
def collect_list(call: CallSite, v: Value, ignore_nulls: Value) -> Value:
    if call.is_distinct:
        return collect_set(call, v, ignore_nulls)
    return call.aggregate(_listed(ignore_nulls), _array_of(v.type), Risk.ANY, v=v)


@function(f"collect_set(v, {_NULLS})")
def collect_set(call: CallSite, v: Value, ignore_nulls: Value) -> Value:
    """Spark promises no order. A sorted one does not rest on that of the rows."""
    call.is_distinct, v = True, _to_be_told_apart(v)
    return call.aggregate(
        f"list_sort({_listed(ignore_nulls)})", _array_of(v.type), risk_of_zeros(v), v=v
    )


@function("collect_union(v: array)")
def collect_union(call: CallSite, v: Value) -> Value:
    call.is_distinct, v = True, _to_be_told_apart(v)
    template = "coalesce(list_sort(list_distinct(flatten(@list({v})))), [])"
    return call.aggregate(template, v.type, risk_of_zeros(v), v=v)


@function("listagg string_agg(v, delimiter: const any = NULL)")
def listagg(call: CallSite, v: Value, delimiter: Value) -> Value:
    to = types.BINARY if v.type == types.BINARY else types.STRING
    if v.type.parts or delimiter.type not in (to, types.VOID):
        raise Mistake(f"{call.name} takes strings, or binary values")
    if call.is_distinct and not call.order and not v.is_constant:
        call.order = [v]
    # The values are cast once they are gathered, so that DISTINCT and the order can go by them.
    gathered = call.aggregate(_listed(values.boolean(True)), _array_of(v.type), Risk.ANY, v=v)
    item = call.variable(v.type)
    text, between = casts.cast(item, to), casts.cast(delimiter, to)
    joined = "list_aggregate(list_transform({all}, lambda {item}: {text}), 'string_agg', {between})"
    if to == types.BINARY:
        joined = f"unhex({joined})"
        text, between = (values.fill("hex({v})", types.STRING, v=each) for each in (text, between))
    slots = {"item": item.sql, "text": text.sql, "between": f"coalesce({between.sql}, '')"}
    return values.fill(joined, to, text.risk, all=gathered, **slots)


@function("approx_count_distinct(v, relative_sd: const double = 0.05)")
def count_distinct(call: CallSite, v: Value, relative_sd: Value) -> Value:
    """The exact count is within any bound."""
    comparisons.require_comparable(v.type)
    if not 0 < (relative_sd.constant or 0) <= 0.39:
        raise Mistake("the relative error of approx_count_distinct is from 0 to 0.39")
    call.is_distinct = True
    return call.aggregate("@count({v})", types.BIGINT, v=v)


@function("mode(v, deterministic: const boolean = TRUE)")
def mode(call: CallSite, v: Value, deterministic: Value) -> Value:
    """Unless told otherwise, Spark may give any of the values that tie. We give the least."""
    if not deterministic.constant:
        raise Untranslatable("the choice that mode(..., FALSE) makes among values that tie")
    return ordered_mode(call, v, values.boolean(False))


@function("mode(by, is_descending: const boolean)")
def ordered_mode(call: CallSite, by: Value, is_descending: Value) -> Value:
    """Of values that tie, DuckDB gives the one that it meets first."""
    if call.is_distinct:
        raise Untranslatable("mode with DISTINCT")
    by = _to_be_told_apart(by)
    order = f" ORDER BY {{key}} {'DESC' if is_descending.constant else 'ASC'}"
    template = f"@mode({{v}}{'' if by.is_constant else order})"
    return call.aggregate(template, by.type, risk_of_zeros(by), v=by, key=order_of(by))


def _listed(ignore_nulls: Value) -> str:
    condition = " FILTER (WHERE {v} IS NOT NULL)" if ignore_nulls.constant else ""
    return f"coalesce(@list({{v}}){condition}, [])"


def _array_of(element: Type) -> Type:
    return types.UNKNOWN if element == types.UNKNOWN else types.array(element)


def _to_be_told_apart(value: Value) -> Value:
    comparisons.require_comparable(value.type)
    if value.type.holds("map"):
        raise Mistake("maps cannot be told apart")
    return with_one_zero(value)
