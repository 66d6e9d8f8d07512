"""What is left of a question once a subject's siblings are known, and its Python text.

The text reads the asker's record as `asker`, and each value from the facts as `values[n]`. So no
name from the facts is ever written into code, and formulas of one shape share a function.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

_MOST_MERGED = 256  # a larger set stays by itself, so that it is not copied for all who use it


class Cost(IntEnum):
    """The order of the tests in a conjunction. Sets come first, as they rule out the most."""

    SETS = 0
    LOOK_UP = 1
    OWN_FACTS = 2
    RULES = 3
    ANSWER = 4  # it notes an answer, so every test must come before it


class Code(NamedTuple):
    cost: Cost
    text: str  # with {} for each of the values
    values: tuple[object, ...] = ()


class Meets(NamedTuple):
    """A set in the asker's record, such as their groups, holds one of these values."""

    slot: int  # the next slot has the same set as bits
    values: frozenset[str]


class EachOf(NamedTuple):
    parts: "tuple[Formula, ...]"
    operator: str = " and "


class OneOf(NamedTuple):
    parts: "tuple[Formula, ...]"
    operator: str = " or "


class Not(NamedTuple):
    formula: "Formula"


Formula = bool | Code | Meets | EachOf | OneOf | Not


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts: list[Formula] = []
    for each in formulas:
        if each is False:
            return False
        for part in each.parts if isinstance(each, EachOf) else (each,):
            if part is not True and part not in parts:
                parts.append(part)
    return EachOf(tuple(parts)) if len(parts) > 1 else parts[0] if parts else True


def any_of(formulas: Iterable[Formula]) -> Formula:
    parts: list[Formula] = []
    for each in formulas:
        if each is True:
            return True
        for part in each.parts if isinstance(each, OneOf) else (each,):
            if part is not False and not _merged_into(parts, part):
                parts.append(part)
    return OneOf(tuple(parts)) if len(parts) > 1 else parts[0] if parts else False


def negation(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    return formula.formula if isinstance(formula, Not) else Not(formula)


def as_code(formula: Formula, bits_of: Callable[[frozenset[str]], int | None]) -> Code:
    if isinstance(formula, Code):
        return formula
    if isinstance(formula, Meets):
        if (bits := bits_of(formula.values)) is not None:
            return Code(Cost.SETS, f"asker[{formula.slot + 1}] & {{}}", (_shared(bits),))
        text = f"not asker[{formula.slot}].isdisjoint({{}})"
        return Code(Cost.SETS, text, (_shared(formula.values),))
    if isinstance(formula, Not):
        cost, text, values = as_code(formula.formula, bits_of)
        return Code(cost, f"not {text}", values)
    if isinstance(formula, EachOf | OneOf):
        parts = sorted(formula.parts, key=_size)
        return _joined(formula.operator, [as_code(part, bits_of) for part in parts])
    return Code(Cost.SETS, str(formula))


def _merged_into(parts: list[Formula], formula: Formula) -> bool:
    """To meet one set or another is to meet their union."""
    for position, part in enumerate(parts):
        if part == formula:
            return True
        if (
            isinstance(part, Meets)
            and isinstance(formula, Meets)
            and part.slot == formula.slot
            and len(part.values) + len(formula.values) <= _MOST_MERGED
        ):
            parts[position] = Meets(part.slot, part.values | formula.values)
            return True
    return False


def _size(part: Formula) -> int:
    """The smaller a set, the fewer askers meet it."""
    return len(part.values) if isinstance(part, Meets) else 2**31


def _joined(operator: str, codes: Iterable[Code]) -> Code:
    costs, texts, values = zip(*sorted(codes, key=lambda code: code.cost), strict=True)
    return Code(costs[-1], f"({operator.join(texts)})", sum(values, ()))


@lru_cache(maxsize=4096)
def _shared(values: Hashable) -> Hashable:
    """One object for equal sets, which keeps them in the processor's cache."""
    return values
