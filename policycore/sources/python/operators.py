"""Arithmetic and comparisons."""

import ast
import operator
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from policycore import limits
from policycore.sources.python import containers, methods, texts
from policycore.sources.python.branches import Branches
from policycore.sources.python.containers import if_known, is_known, listed
from policycore.sources.python.values import (
    Arguments,
    Maybe,
    Text,
    Unknown,
    is_open,
    is_text,
    joined,
    opaque,
    sketch,
    truth,
)

_NATIVE: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.MatMult: operator.matmul,
}
_OF_SETS = {ast.BitOr: "union", ast.BitAnd: "intersection", ast.Sub: "difference"}


def negated(value: Any) -> Any:
    return opaque("not", value) if (known := truth(value)) is None else not known


def unary(m: Branches, kind: type, value: Any) -> Any:
    return negated(value) if kind is ast.Not else if_known(m, kind.__name__, _NATIVE[kind], value)


def binary(m: Branches, kind: type, left: Any, right: Any) -> Any:
    if kind is ast.Add:
        if all(isinstance(each, str) or is_open(each) for each in (left, right)):
            result = joined([left, right])
            m.spend_on(
                32 * len(result.pieces) if type(result) is Text else len(sketch(result)) // 64
            )
            return result
        for sequence in (list, tuple):
            if sequence in (type(left), type(right)):
                items = listed(m, [*listed(m, left), *listed(m, right)])
                return items if sequence is list else tuple(items)
    if kind is ast.Mod and isinstance(left, str | Text):
        return texts.percent(m, left, right)
    if kind is ast.BitOr and isinstance(left, dict):
        merged = m.made(dict(left))
        containers.update(m, merged, right)
        return merged
    if isinstance(left, set) and kind in _OF_SETS:
        return methods.call_method(m, left, _OF_SETS[kind], Arguments([right], {}))
    if kind is ast.Div and isinstance(left, PurePosixPath) and is_open(right):
        return joined([f"{left}/", right])
    if _is_too_large(m, kind, left, right) or _is_too_large(m, kind, right, left):
        return opaque(kind.__name__, left, right)
    return if_known(m, kind.__name__, _NATIVE[kind], left, right)


def _is_too_large(m: Branches, kind: type, one: Any, other: Any) -> bool:
    if not isinstance(other, int):
        return False
    if kind is ast.Mult and isinstance(one, str | list | tuple):
        size = len(one) * max(other, 0)
        if size > (limits.TEXT_CHARACTERS if isinstance(one, str) else limits.PYTHON_ITEMS):
            return True
        m.spend_on(size)
    return kind in (ast.Pow, ast.LShift) and abs(other) > limits.PYTHON_NUMBER_BITS


def compare(m: Branches, kind: type, left: Any, right: Any) -> Any:
    if kind in _NATIVE:
        return if_known(m, kind.__name__, _NATIVE[kind], left, right)
    if kind in (ast.In, ast.NotIn):
        found = _contains(m, right, left)
    else:
        found = equal(m, left, right) if kind in (ast.Eq, ast.NotEq) else _identical(m, left, right)
    if found is None:
        return opaque(kind.__name__, left, right)
    return found == (kind in (ast.In, ast.Eq, ast.Is))


def _identical(m: Branches, left: Any, right: Any) -> bool | None:
    return equal(m, left, right) if is_open(left) or is_open(right) else left is right


def equal(m: Branches, left: Any, right: Any) -> bool | None:
    if is_open(right) and not is_open(left):
        left, right = right, left
    if type(left) is Unknown and left.choices:
        found = {equal(m, each, right) for each in left.choices}
        return found.pop() if len(found) == 1 else None
    if is_text(left) and is_open(left) and not is_open(right):
        return None if isinstance(right, str) and _could_be(left, right) else False
    if is_open(left):
        return True if type(left) is Unknown and left.is_text and left == right else None
    if left is None or right is None:
        return left is right
    return bool(left == right) if is_known(m, (left, right)) else None


def _could_be(text: Any, known: str) -> bool:
    first, *_, last = sketch(text, "\0").split("\0")
    return known.startswith(first) and known.endswith(last)


def _contains(m: Branches, container: Any, item: Any) -> bool | None:
    if isinstance(container, str | Text):
        if not isinstance(item, str):
            return None
        m.spend_on(len(known := sketch(container, "\0")) // 8)
        return item in known or (None if type(container) is Text else False)
    if isinstance(container, range):
        return item in container if isinstance(item, int) else None
    if isinstance(container, list | tuple | set | dict) and isinstance(item, str | int):
        m.spend_on(len(container))
        if set(map(type, container)) <= {str, int} and containers.is_definite(container):
            return item in container
    answer: bool | None = False
    for each in containers.iterate(m, container):
        m.spend()
        found = equal(m, each.item if type(each) is Maybe else each, item)
        if found and type(each) is not Maybe:
            return True
        answer = answer if found is False else None
    return answer
