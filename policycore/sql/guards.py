"""What the conditions that lead to a branch of IF or CASE imply about the masked value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from math import inf
from typing import NamedTuple

from sqlglot import exp

from .constants import constant
from .trees import bare, branches

# Stands for the masked column, so that one verdict serves every column under the same mask.
INPUT = exp.Placeholder(this="masked column")

_MIRRORED = {exp.LT: exp.GT, exp.LTE: exp.GTE, exp.GT: exp.LT, exp.GTE: exp.LTE}
_NEGATED = {exp.LT: exp.GTE, exp.LTE: exp.GT, exp.EQ: exp.NEQ}
_NEGATED |= {negated: test for test, negated in _NEGATED.items()}


class Known(NamedTuple):
    """What is known of the masked value in one branch, unless the value is NULL."""

    shortest: float = 1  # the empty string has nothing to hide, so it is left out
    is_blank: bool = False
    holds: frozenset[str] = frozenset()  # pieces of text that the value contains

    def both(self, other: "Known") -> "Known":
        return Known(
            max(self.shortest, other.shortest),
            self.is_blank or other.is_blank,
            self.holds | other.holds,
        )

    def either(self, other: "Known") -> "Known":
        return Known(
            min(self.shortest, other.shortest),
            self.is_blank and other.is_blank,
            self.holds & other.holds,
        )


ANY_VALUE = Known()


def is_input(node: exp.Expr) -> bool:
    """Whether the node is the masked value, perhaps cast to text."""
    while is_cast_to_text(node := bare(node)):
        node = node.this
    return node == INPUT


def is_cast_to_text(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES)


def reads_input(node: exp.Expr) -> bool:
    return any(each == INPUT for each in node.find_all(exp.Placeholder))


def whole_number(node: exp.Expr | None) -> int | None:
    value = constant(bare(node)) if node else None
    return int(value) if isinstance(value, Decimal) and value == int(value) else None


def text_of(node: exp.Expr | None) -> str | None:
    value = constant(bare(node)) if node else None
    return value if isinstance(value, str) else None


def sought(node: exp.Expr) -> str | None:
    """The x of instr(value, x)."""
    node = bare(node)
    if isinstance(node, exp.StrPosition) and is_input(node.this) and not node.args.get("position"):
        return text_of(node.args["substr"])
    return None


def is_length(node: exp.Expr) -> bool:
    return isinstance(node := bare(node), exp.Length) and is_input(node.this)


def conditions(choice: exp.Expr) -> list[exp.Expr]:
    """The conditions of IF or CASE, with CASE x WHEN y written out as x = y."""
    operand = choice.this if isinstance(choice, exp.Case) else None
    return [
        exp.EQ(this=operand.copy(), expression=condition.copy()) if operand else condition
        for condition, _ in branches(choice)
        if condition
    ]


def guarded_branches(choice: exp.Expr, known: Known) -> Iterator[tuple[exp.Expr, Known]]:
    """Each result of IF or CASE, with what is known where it is chosen."""
    *results, otherwise = (result for _, result in branches(choice))
    for condition, result in zip(conditions(choice), results, strict=True):
        yield result, known.both(learned(condition, True))
        known = known.both(learned(condition, False))
    yield otherwise, known


def learned(condition: exp.Expr, outcome: bool) -> Known:
    """What is known of the masked value if the condition has this outcome, or is NULL."""
    test = bare(condition)
    outcome ^= bool(test.args.get("negate"))
    if isinstance(test, exp.Not):
        return learned(test.this, not outcome)
    if isinstance(test, exp.And | exp.Or):
        left, right = learned(test.left, outcome), learned(test.right, outcome)
        return left.both(right) if isinstance(test, exp.And) == outcome else left.either(right)
    if isinstance(test, exp.Is) and isinstance(test.expression, exp.Null):
        return Known(is_blank=outcome and is_input(test.this))
    if isinstance(test, exp.Like | exp.Contains) and outcome and is_input(test.this):
        text = text_of(test.expression) or ""
        pieces = [text] if isinstance(test, exp.Contains) else re.split(r"[%_]|\\.", text)
        return Known(holds=frozenset(filter(None, pieces)))
    if (kind := type(test)) not in _NEGATED:
        return ANY_VALUE
    kind = kind if outcome else _NEGATED[kind]
    mirrored = _compared(test.expression, _MIRRORED.get(kind, kind), test.this)
    return _compared(test.this, kind, test.expression).both(mirrored)


def _compared(left: exp.Expr, kind: type[exp.Binary], right: exp.Expr) -> Known:
    if kind is exp.EQ and text_of(right) == "":
        is_trimmed = isinstance(left := bare(left), exp.Trim) and not left.expression
        return Known(is_blank=is_input(left.this if is_trimmed else left))
    if (bound := whole_number(right)) is None:
        return ANY_VALUE
    least, most = {
        exp.EQ: (bound, bound),
        exp.NEQ: (int(bound == 0), inf),
        exp.LT: (0, bound - 1),
        exp.LTE: (0, bound),
        exp.GT: (bound + 1, inf),
        exp.GTE: (bound, inf),
    }[kind]
    if is_length(left):
        return Known(max(least, 1), most < 1)
    text = sought(left)
    return Known(holds=frozenset({text})) if text and least >= 1 else ANY_VALUE
