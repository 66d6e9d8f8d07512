"""Arithmetic that is written as a call: pmod, abs, signs, and the `try_` operators."""

from dataclasses import replace

from policycore.translation import arithmetic, casts, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import NeedsTypes
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value, using

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%"}
_TEMPLATES = {"negative": "-({v})", "positive": "{v}", "abs": "abs({v})"}
_SAFE_DIGITS = 34


@function("div(a: N, b: N)")
def whole_quotient(_call: CallSite, a: Value, b: Value) -> Value:
    return arithmetic.compute("div", a, b)


@function("pmod(a, b)")
def positive_remainder(call: CallSite, a: Value, b: Value) -> Value:
    """Spark adds the divisor to a negative remainder, and takes the remainder again."""
    rest = call.spark("a % b", a=a, b=b)
    to = rest.type
    if to == types.UNKNOWN:
        raise NeedsTypes("pmod")
    if to.name == "decimal":  # the divisor may have more digits than the result has room for
        b = arithmetic.beside_decimal(b, a)
        return using(_positive_decimal, rest=rest, b=b)
    total = "{rest} + {b}"
    if to in (types.INT, types.BIGINT) and not (b.is_constant and str(b.constant).isdecimal()):
        span = f"CAST('{1 << types.BITS[to.name]}' AS HUGEINT)"  # Java lets the sum wrap round
        total = "CAST({rest} AS HUGEINT) + {b}"
        total += f" + CASE WHEN {total} < -{span} // 2 THEN {span} ELSE 0 END"
    elif to in (types.TINYINT, types.SMALLINT):
        total = "CAST({rest} AS INTEGER) + {b}"
    template = f"CASE WHEN {{rest}} < 0 THEN ({total}) % {{b}} ELSE {{rest}} END"
    return values.typed(template, to, rest=rest, b=casts.cast(b, to))


def _positive_decimal(rest: Value, b: Value) -> Value:
    template = "CASE WHEN {rest} < 0 AND {b} > 0 THEN {rest} + {room} ELSE {rest} END"
    room = casts.cast(b, types.decimal(types.MOST_DIGITS, rest.type.scale))
    return values.typed(template, rest.type, Risk.ANY, room=room, rest=rest, b=b)


@function("try_add try_subtract try_multiply try_divide try_mod(a, b)")
def attempted(call: CallSite, a: Value, b: Value) -> Value:
    """Only the operator is tried. What fails within an operand still fails."""
    sign = _SIGNS[call.name.removeprefix("try_")]
    slots = {
        name: each if each.is_constant else Value(f"{{{name}}}", each.type)
        for name, each in (("a", a), ("b", b))
    }
    if sign in "/%" and b.type.is_number and not b.is_constant:  # TRY is slow where it catches
        slots["b"] = replace(slots["b"], sql="nullif({b}, 0)")
    attempt = call.spark(f"a {sign} b", **slots)
    found = values.or_null(attempt, a=a, b=b)
    return replace(found, risk=Risk.ANY) if attempt.type == types.UNKNOWN else found


@function("negative positive abs(v: N)")
def with_sign(call: CallSite, v: Value) -> Value:
    """The least integer of each type has no opposite. Spark can fail on the widest decimals too."""
    is_safe = call.name == "positive" or not (v.type.is_integer or v.type.precision > _SAFE_DIGITS)
    if v.type.is_integer and isinstance(v.constant, int) and v.constant >= 0:
        return values.integer(-v.constant if call.name == "negative" else v.constant, v.type)
    return values.typed(_TEMPLATES[call.name], v.type, Risk.NONE if is_safe else Risk.ANY, v=v)


@function("negative positive abs(v: string)")
def of_string(call: CallSite, v: Value) -> Value:
    return with_sign(call, casts.cast(v, types.DOUBLE))


@function("negative positive abs(v: unknown)")
def of_unknown_type(call: CallSite, v: Value) -> Value:
    template = untyped.only_if(untyped.is_number("v"), _TEMPLATES[call.name])
    return values.fill(template, types.UNKNOWN, Risk.ANY, v=v)
