"""The least and the greatest, of some arguments or of a column."""

from collections.abc import Sequence

from policycore.translation import casts, comparisons, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.comparisons import with_one_zero
from policycore.translation.errors import Mistake
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value

_MOST_KEPT = 100_000  # Spark's limit on the k of max_by


def order_of(value: Value) -> Value:
    """As `comparisons.sort_key`. A value of unknown type must turn out to have no parts."""
    if value.type != types.UNKNOWN:
        return comparisons.sort_key(value)
    is_flat = r"NOT regexp_matches(typeof({v}), '\]$|^(STRUCT|MAP|JSON|VARIANT)')"
    return values.fill(untyped.only_if(is_flat, "{v}"), value.type, v=value)


def risk_of_zeros(value: Value) -> Risk:
    """Nested floats are risky: the result shows whether 0.0 or -0.0 came first."""
    type_ = value.type
    has_zeros = type_.holds("unknown") or (type_.parts and type_.holds("float", "double"))
    return Risk.ANY if has_zeros else Risk.NONE


@function("greatest least(first, second, *others)")
def among_arguments(call: CallSite, first: Value, second: Value, others: Sequence[Value]) -> Value:
    given = [first, second, *others]
    if any(each.type == types.UNKNOWN for each in given):
        keys = list(map(order_of, casts.to_alike(given, call.name)))
        return values.fill(f"{call.name}({{keys}})", types.UNKNOWN, keys=keys)
    alike = casts.to_common(given, call.name, strings_too=False)
    type_ = alike[0].type
    if not type_.parts:
        return values.typed(f"{call.name}({{keys}})", type_, keys=list(map(order_of, alike)))
    pairs = [
        values.fill("strict {'key': {key}, 'value': {v}}", type_, key=order_of(each), v=each)
        for each in alike
    ]
    return values.typed(f"{call.name}({{pairs}})['value']", type_, pairs=pairs)


@function("min max(v)")
def of_column(call: CallSite, v: Value) -> Value:
    call.is_distinct = False  # it changes nothing
    template = f"@arg_{call.name}({{v}}, {{key}})" if v.type.parts else f"@{call.name}({{key}})"
    return call.aggregate(template, v.type, risk_of_zeros(v), v=v, key=order_of(with_one_zero(v)))


@function("min_by max_by(v, by)")
def by_other_column(call: CallSite, v: Value, by: Value) -> Value:
    """Of rows that tie, Spark keeps the last and DuckDB the first. Neither promises which."""
    call.is_distinct = False
    template = f"@arg_{call.name.removesuffix('_by')}_null({{v}}, {{key}})"
    return call.aggregate(template, v.type, Risk.ANY, v=v, key=order_of(by))


@function("min_by max_by(v, by, k: const int)")
def several_by_other_column(call: CallSite, v: Value, by: Value, k: Value) -> Value:
    if not 1 <= (k.constant or 0) <= _MOST_KEPT:
        raise Mistake(f"{call.name} keeps from 1 to {_MOST_KEPT:,} values")
    # In a list of its own, a NULL is not passed over.
    kept = f"@arg_{call.name.removesuffix('_by')}([{{v}}], {{key}}, {{k}})"
    return call.aggregate(
        f"flatten({kept})", types.array(v.type), Risk.ANY, v=v, key=order_of(by), k=k
    )
