"""Random numbers. A seed is refused, since DuckDB cannot repeat Spark's sequence."""

from dataclasses import replace

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Untranslatable
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value

_FRACTION = Value("random()", types.DOUBLE, Risk.ANY, is_random=True)


@function("rand random()")
def fraction(_call: CallSite) -> Value:
    return _FRACTION


@function("randn()")
def normal(_call: CallSite) -> Value:
    """By the method of Box and Muller."""
    return replace(_FRACTION, sql="(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()))")


@function("uniform(low, high)")
def uniform(_call: CallSite, low: Value, high: Value) -> Value:
    """The result has the wider of the two types, in which a decimal stays as it is."""
    given = {low.type, high.type}
    if not all(each.is_number for each in given) or sum(t.name == "decimal" for t in given) > 1:
        raise Untranslatable(f"uniform of {low.type.shown} and {high.type.shown}")
    low, high = (casts.cast(each, types.DOUBLE) for each in (low, high))
    drawn = values.fill("({a} + {r} * ({b} - {a}))", types.DOUBLE, a=low, b=high, r=_FRACTION)
    return casts.cast(drawn, max(given, key=lambda each: types.NUMBERS.index(each.name)))


@function("rand random randn(seed)", "uniform(low, high, seed)")
def seeded(call: CallSite, **_arguments: Value) -> Value:
    raise Untranslatable(f"{call.name} with a seed")
