"""Evaluates expressions over constants, where Databricks' answer is beyond doubt.

Values of different types are never compared, because the answer would depend on implicit casts.
"""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from fnmatch import fnmatchcase
from typing import Any

from sqlglot import exp

from policycore.unknowns import unknowns_in


class NotConstant(Enum):
    """Stands for a value that is not constant, since None stands for NULL."""

    UNKNOWN = "unknown"


UNKNOWN = NotConstant.UNKNOWN
Constant = str | Decimal | bool | None

_PLAIN_NUMBER = re.compile(r"\d{1,9}(\.\d{1,6})?")
_LIKE_TO_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})

_COMPARISONS: dict[type[exp.Expr], Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
# Each takes strings, and gives NULL if any is NULL.
_STRING_FUNCTIONS: dict[type[exp.Expr], Callable[..., str | bool]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
    exp.Concat: lambda *parts: "".join(parts),
    exp.DPipe: operator.add,
    exp.StartsWith: str.startswith,
    exp.EndsWith: str.endswith,
    exp.Contains: operator.contains,
}


def constant(node: exp.Expr) -> Constant | NotConstant:
    """The value of a literal, perhaps in parentheses or under a cast that changes nothing."""
    if isinstance(node, exp.Paren):
        return constant(node.this)
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean):
        return bool(node.this)
    if isinstance(node, exp.RawString) or (isinstance(node, exp.Literal) and node.is_string):
        return UNKNOWN if unknowns_in(node.name) else node.name
    if isinstance(node, exp.Literal):
        return Decimal(node.name) if _PLAIN_NUMBER.fullmatch(node.name) else UNKNOWN
    if isinstance(node, exp.Neg) and isinstance(number := constant(node.this), Decimal):
        return -number
    if isinstance(node, exp.Cast) and _already_is(value := constant(node.this), node.to):
        return value
    return UNKNOWN


def evaluate(node: exp.Expr) -> str | bool | NotConstant | None:
    """The value of an operator or function whose operands have been evaluated."""
    if type(node) in _COMPARISONS:
        return compare(constant(node.this), constant(node.expression), _COMPARISONS[type(node)])
    if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
        left, right = constant(node.this), constant(node.expression)
        same = compare(left, right)
        if same is UNKNOWN or UNKNOWN in (left, right):
            return UNKNOWN
        return (left is right if same is None else same) == isinstance(node, exp.NullSafeEQ)
    if isinstance(node, exp.In) and node.expressions:
        return _is_among(node.this, node.expressions)
    if isinstance(node, exp.ArrayContains) and isinstance(array := node.this.unnest(), exp.Array):
        return _is_among(node.expression, array.expressions) if array.expressions else UNKNOWN
    if isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
        return _like(node)
    if isinstance(node, exp.SplitPart):
        return _split_part(node)
    if function := _STRING_FUNCTIONS.get(type(node)):
        operands = [constant(operand) for operand in node.iter_expressions()]
        if all(isinstance(operand, str | None) for operand in operands):
            return None if None in operands else function(*operands)
    return UNKNOWN


def compare(
    left: Constant | NotConstant,
    right: Constant | NotConstant,
    comparison: Callable[[Any, Any], bool] = operator.eq,
) -> bool | NotConstant | None:
    """SQL's comparison of two values."""
    if left is None or right is None:
        return None
    return UNKNOWN if left is UNKNOWN or type(left) is not type(right) else comparison(left, right)


def _already_is(value: Constant | NotConstant, to: exp.DataType) -> bool:
    if isinstance(value, Decimal):
        return value == int(value) and to.is_type("int", "bigint")
    if isinstance(value, str):
        return to.is_type("text") and not to.args.get("collate")
    return value is None or (isinstance(value, bool) and to.is_type("boolean"))


def _is_among(needle: exp.Expr, candidates: list[exp.Expr]) -> bool | NotConstant | None:
    answers = {compare(constant(needle), constant(candidate)) for candidate in candidates}
    by_precedence: tuple[bool | NotConstant | None, ...] = (True, UNKNOWN, None, False)
    return next(answer for answer in by_precedence if answer in answers)


def _split_part(node: exp.SplitPart) -> str | NotConstant:
    """Policies often take the name or the domain out of current_user() this way."""
    match [constant(operand) for operand in node.iter_expressions()]:
        case [str(text), str(delimiter), Decimal() as number] if delimiter and int(number):
            parts, position = text.split(delimiter), int(number)
            return parts[position - (position > 0)] if abs(position) <= len(parts) else ""
    return UNKNOWN


def _like(node: exp.Like | exp.ILike) -> bool | NotConstant | None:
    text, pattern = constant(node.this), constant(node.expression)
    if not isinstance(text, str) or not isinstance(pattern, str) or "\\" in pattern:
        return None if text is None and pattern is not UNKNOWN else UNKNOWN
    if isinstance(node, exp.ILike):
        text, pattern = text.lower(), pattern.lower()
    return fnmatchcase(text, pattern.translate(_LIKE_TO_GLOB)) != bool(node.args.get("negate"))
