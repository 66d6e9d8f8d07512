"""Arithmetic on numbers, with Spark's types, rounding and errors."""

import operator
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from policycore.translation import casts, long_arithmetic, types, untyped, values
from policycore.translation.errors import Mistake
from policycore.translation.types import MOST_DIGITS, Type
from policycore.translation.values import Risk, Value, fill, typed

BY_ZERO = "fail('[DIVIDE_BY_ZERO] Division by zero. Use try_divide to get NULL instead.')"

_LEAST_SCALE = 6  # what Spark keeps of the fraction when a result would have too many digits
_NARROW_DIGITS = 18  # DuckDB multiplies decimals of up to this many in 64 bits, and may overflow
_EXACT: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def takes(left: Value, right: Value) -> bool:
    """Whether these are operands for arithmetic on numbers, rather than on dates or intervals."""
    others = (types.STRING, types.VOID, types.UNKNOWN)
    return all(each.type.is_number or each.type in others for each in (left, right))


def compute(sign: str, left: Value, right: Value) -> Value:
    """`sign` is one of + - * / % div."""
    if types.UNKNOWN in (left.type, right.type):
        return _of_unknown_types(sign, left, right)
    left, right = beside_decimal(left, right), beside_decimal(right, left)
    if left.type.name == right.type.name == "decimal":
        return _of_decimals(sign, left, right)
    is_of_null = sign == "/" and left.type == types.VOID and right.type.name == "decimal"
    to = types.DOUBLE if is_of_null else types.common([left.type, right.type])
    if to == types.VOID or (sign == "/" and to and to.is_number and to.name != "decimal"):
        left, right = (casts.cast(each, to) for each in (left, right))  # '1.5' / 2 fails
        to = types.BIGINT if sign == "div" else types.DOUBLE
    if to is None or not to.is_number or (sign == "div" and to.name in ("float", "double")):
        raise Mistake(f"{sign} does not take {left.type.shown} and {right.type.shown}")
    if to.name == "decimal":  # beside NULL
        return _of_decimals(sign, casts.cast(left, to), casts.cast(right, to))
    to = types.BIGINT if sign == "div" else to
    can_overflow = to.is_integer and not _has_room(sign, left, right, to)
    left, right = casts.cast(left, to), casts.cast(right, to)
    if to.is_integer and sign in _EXACT and {type(left.constant), type(right.constant)} == {int}:
        exact = _EXACT[sign](left.constant, right.constant)
        if exact.bit_length() < types.BITS[to.name]:
            return values.integer(exact, to)
    if sign not in _EXACT and not _is_safe_divisor(right):
        return typed(_unless_by_zero(_operation(sign)), to, Risk.ANY, a=left, b=right)
    return fill(f"({_operation(sign)})", to, _risk(can_overflow, left, right), a=left, b=right)


def beside_decimal(value: Value, other: Value) -> Value:
    """An integer as Spark takes it beside a decimal: a constant has just the digits it shows."""
    if not value.type.is_integer or other.type.name != "decimal":
        return value
    is_shown = value.is_literal and value.type != types.TINYINT
    to = types.decimal(len(str(abs(value.constant))), 0) if is_shown else value.type
    return casts.cast(value, types.as_decimal(to))


def quotient(dividend: Value, divisor: Value, to: Type, fits: bool = False) -> Value:
    """The exact quotient of two decimals, with a half rounded up. DuckDB's `/` uses DOUBLE.

    The divisor must not be zero. `fits` says that the result is known to fit its type.
    """
    shift = to.scale + divisor.type.scale - dividend.type.scale
    digits = max(dividend.type.precision + shift, divisor.type.precision - shift) + 1
    holder = "BIGINT" if digits < _NARROW_DIGITS else "HUGEINT"
    above, below = unscaled(dividend, holder), unscaled(divisor, holder, -shift)
    whole = f"({_padded('{a}', shift, holder)} + sign({{a}}) * (abs({{b}}) >> 1)) // {{b}}"
    whole = _if_room(dividend, shift, whole, long_arithmetic.quotient(shift, is_rounded=True))
    may_fail = divisor.type.precision - shift > MOST_DIGITS or not (
        fits or dividend.type.precision + shift <= to.precision
    )
    template, risk = scaled(whole, to), _risk(may_fail, dividend, divisor)
    if holder == "HUGEINT" and shift >= 0 and dividend.type.precision + shift < MOST_DIGITS:
        # This is several times as fast, but rounds a half to even. Only a divisor with more
        # factors of two than there are zeros can leave a half.
        quick = f"CAST(decimal_division({{x}}, {{y}}, {to.scale}) AS {to.sql})"
        has_no_half = f"{{b}} & {long_arithmetic.number((2 << shift) - 1)} <> 0"
        template = f"CASE WHEN {has_no_half} THEN {quick} ELSE CAST({template} AS {to.sql}) END"
        return typed(template, to, risk, a=above, b=below, x=dividend, y=divisor)
    return typed(template, to, risk, a=above, b=below)


def scaled(whole: str, to: Type) -> str:
    """SQL for the decimal whose digits are those of an integer."""
    unit = f"CAST('{Decimal(1).scaleb(-to.scale):f}' AS DECIMAL({to.scale}, {to.scale}))"
    return f"CAST({whole} AS DECIMAL({to.precision}, 0))" + (f" * {unit}" if to.scale else "")


def unscaled(value: Value, holder: str = "HUGEINT", zeros: int = 0) -> Value:
    """A decimal's digits as an integer, with some zeros after them."""
    precision, scale = value.type.precision, value.type.scale
    if value.constant not in (None, values.VARIES):
        sql = long_arithmetic.number(int(f"{value.constant:.{scale}f}".replace(".", "")), holder)
    elif not scale:
        sql = f"CAST({value.sql} AS {holder})"
    elif precision + scale + 1 <= MOST_DIGITS:
        wide = f"CAST({value.sql} AS DECIMAL({precision + scale + 1}, {scale}))"
        sql = f"CAST({wide} * CAST({10**scale} AS DECIMAL({scale + 1}, 0)) AS {holder})"
    else:
        sql = f"CAST(replace(CAST({value.sql} AS VARCHAR), '.', '') AS {holder})"
    return values.made_of(_padded(sql, zeros, holder), types.UNKNOWN, [value], _risk(False, value))


def _padded(whole: str, zeros: int, holder: str = "HUGEINT") -> str:
    return f"({whole} * {long_arithmetic.number(10**zeros, holder)})" if zeros > 0 else whole


def _if_room(dividend: Value, zeros: int, quick: str, slow: str) -> str:
    """The `quick` SQL for rows in which `{a}` has room for the zeros after it, else the `slow`."""
    if dividend.type.precision + zeros <= MOST_DIGITS:
        return quick
    if zeros >= MOST_DIGITS:
        return slow
    limit = long_arithmetic.number(10 ** (MOST_DIGITS - zeros))
    return f"CASE WHEN abs({{a}}) < {limit} THEN {quick} ELSE {slow} END"


def _of_decimals(sign: str, left: Value, right: Value) -> Value:
    if sign == "*":
        return _product(left, right)
    if sign in _EXACT:
        return _total(sign, left, right)
    if _is_safe_divisor(right):
        return _divided(sign, left, right)
    result = _divided(sign, Value("{a}", left.type), Value("{b}", right.type))
    by_zero = f"WHEN {{b}} = 0 AND {{a}} IS NOT NULL THEN {BY_ZERO}"
    template = f"CASE WHEN {{b}} <> 0 THEN {result.sql} {by_zero} END"
    return fill(template, result.type, Risk.ANY, a=left, b=right)


def _divided(sign: str, left: Value, right: Value) -> Value:
    """`/`, `%` or `div` of two decimals, where the divisor is not zero."""
    a, b = left.type, right.type
    if sign != "/":
        return _remainder(left, right) if sign == "%" else _whole_quotient(left, right)
    scale = max(_LEAST_SCALE, a.scale + b.precision + 1)
    to = _capped(a.precision - a.scale + b.scale, scale)
    if right.constant not in (None, values.VARIES) and abs(right.constant) >= 1:
        inverse = 1 / Fraction(right.constant) * 10 ** (to.scale - a.scale)
        if (
            inverse.denominator == 1
            and a.scale < to.scale < MOST_DIGITS - a.precision + a.scale - 1
        ):
            # To halve, or to divide by 100, is to multiply by a short decimal.
            factor = values.number(f"{Decimal(inverse.numerator).scaleb(a.scale - to.scale):f}")
            product = _product(left, factor)
            return typed("{v}", to, _risk(False, product), v=product)  # it is no larger than `left`
    return quotient(left, right, to)


def _total(sign: str, left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    whole, scale = max(a.precision - a.scale, b.precision - b.scale) + 1, max(a.scale, b.scale)
    to, room = _capped(whole, scale), types.decimal(min(whole + scale, MOST_DIGITS), scale)
    can_overflow = whole > to.precision - to.scale
    if whole - 1 + scale <= MOST_DIGITS and to.scale == scale:
        if room.precision > _NARROW_DIGITS:
            left, right = casts.cast(left, room), casts.cast(right, room)
        return typed(f"{{a}} {sign} {{b}}", to, _risk(can_overflow, left, right), a=left, b=right)
    return _quickly_if(
        f"abs({{x}}) + abs({{y}}) < 9e{MOST_DIGITS - scale - 1}",
        f"CAST({{a}} AS {room.sql}) {sign} CAST({{b}} AS {room.sql})",
        long_arithmetic.total(sign, to.scale - a.scale, to.scale - b.scale),
        (left, right, to, can_overflow),
    )


def _product(left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    digits, scale = a.precision + b.precision, a.scale + b.scale
    to = _capped(digits - scale + 1, scale)
    if max(a.precision, b.precision) <= _NARROW_DIGITS < digits:
        left = casts.cast(left, types.decimal(_NARROW_DIGITS + 1, a.scale))
    can_overflow = digits - scale > to.precision - to.scale
    if to.scale == scale or (digits <= MOST_DIGITS and scale < MOST_DIGITS):
        return typed("{a} * {b}", to, _risk(can_overflow, left, right), a=left, b=right)
    return _quickly_if(
        f"abs({{x}} * {{y}}) < 9e{MOST_DIGITS - scale - 1}" if scale < MOST_DIGITS else None,
        "{a} * {b}",
        long_arithmetic.product(scale - to.scale),
        (left, right, to, can_overflow),
    )


def _quickly_if(
    test: str | None, quick: str, slow: str, operation: tuple[Value, Value, Type, bool]
) -> Value:
    """DuckDB's own operator on rows where it has room for every decimal place, else `slow`.

    The test is on `{x}` and `{y}`, which are the operands as doubles.
    """
    left, right, to, can_overflow = operation
    digits = {
        name: unscaled(each if each.is_constant else Value(f"{{{name}}}", each.type))
        for name, each in (("a", left), ("b", right))
    }
    # A list of its own makes DuckDB work out the digits once.
    packed = f"[{{'a': {digits['a'].sql}, 'b': {digits['b'].sql}}}]"
    body = values.substituted(slow, {"a": "_digits.a", "b": "_digits.b"})
    template = scaled(f"list_transform({packed}, lambda _digits: {body})[1]", to)
    if test:
        test = values.substituted(test, {"x": "CAST({a} AS DOUBLE)", "y": "CAST({b} AS DOUBLE)"})
        template = (
            f"CASE WHEN {test} THEN CAST({quick} AS {to.sql}) ELSE CAST({template} AS {to.sql}) END"
        )
    return typed(template, to, _risk(can_overflow, left, right), a=left, b=right)


def _remainder(left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    wholes, scale = (a.precision - a.scale, b.precision - b.scale), max(a.scale, b.scale)
    to, risk = types.decimal(min(wholes) + scale, scale), _risk(False, left, right)
    if max(wholes) + scale < MOST_DIGITS:  # with more, DuckDB would go through DOUBLE
        room = types.decimal(max(wholes) + scale, scale)
        return typed("{a} % {b}", to, risk, a=casts.cast(left, room), b=casts.cast(right, room))
    if (zeros := b.scale - a.scale) < 0:
        unit = long_arithmetic.number(10**-zeros)
        rest = f"{{a}} // {unit} % {{b}} * {unit} + {{a}} % {unit}"
    else:
        quick = f"{_padded('{a}', zeros)} % {{b}}"
        rest = _if_room(left, zeros, quick, long_arithmetic.remainder(zeros))
    return typed(scaled(rest, to), to, risk, a=unscaled(left), b=unscaled(right))


def _whole_quotient(left: Value, right: Value) -> Value:
    if (zeros := right.type.scale - left.type.scale) < 0:
        whole = f"{{a}} // {long_arithmetic.number(10**-zeros)} // {{b}}"
    else:
        quick = f"{_padded('{a}', zeros)} // {{b}}"
        whole = _if_room(left, zeros, quick, long_arithmetic.quotient(zeros, is_rounded=False))
    can_overflow = left.type.precision + zeros > _NARROW_DIGITS
    risk = _risk(can_overflow, left, right)
    return typed(whole, types.BIGINT, risk, a=unscaled(left), b=unscaled(right))


def _operation(sign: str) -> str:
    return f"{{a}} {'//' if sign == 'div' else sign} {{b}}"


def _unless_by_zero(division: str) -> str:
    return f"CASE WHEN {{b}} = 0 AND {{a}} IS NOT NULL THEN {BY_ZERO} ELSE {division} END"


def _risk(may_fail: bool, *operands: Value) -> Risk:
    return Risk.ON_ROW if may_fail or any(each.risk for each in operands) else Risk.NONE


def _is_safe_divisor(value: Value) -> bool:
    return value.is_constant and value.constant != 0


def _has_room(sign: str, left: Value, right: Value, to: Type) -> bool:
    """Whether an operation on integers cannot overflow."""
    if sign not in _EXACT:
        return sign == "%" or right.constant not in (-1, values.VARIES)
    a, b = (
        abs(each.constant).bit_length() + 1
        if isinstance(each.constant, int)
        else types.BITS.get(each.type.name, types.BITS["bigint"])
        for each in (left, right)
    )
    return (a + b if sign == "*" else max(a, b) + 1) <= types.BITS[to.name]


def _capped(whole: int, scale: int) -> Type:
    """Past 38 digits, Spark gives up decimal places before it gives up whole digits."""
    if whole + scale <= MOST_DIGITS:
        return types.decimal(whole + scale, scale)
    return types.decimal(MOST_DIGITS, max(MOST_DIGITS - whole, min(scale, _LEAST_SCALE)))


def _of_unknown_types(sign: str, left: Value, right: Value) -> Value:
    """DuckDB's own operator, if the types turn out to be ones on which it agrees with Spark."""
    agrees = f"{untyped.is_number('a')} AND {untyped.is_number('b')}"
    if sign == "/":
        agrees += " AND typeof({a} + {b}) NOT LIKE 'DECIMAL%'"
    elif sign == "div":
        agrees += " AND typeof({a} + {b}) LIKE '%INT%'"
    elif sign in "+-":
        agrees += " OR typeof({a}) = 'DATE' AND typeof({b}) = 'INTEGER'"
    result = _operation(sign) if sign in _EXACT else _unless_by_zero(_operation(sign))
    # DuckDB fits a bare constant to the type beside it, so TINYINT + 100 would overflow.
    a, b = (typed("{v}", each.type, v=each) for each in (left, right))
    return fill(untyped.only_if(agrees, result), types.UNKNOWN, Risk.ANY, a=a, b=b)
