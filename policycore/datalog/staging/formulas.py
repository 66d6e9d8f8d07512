"""What is left of a question once a subject's siblings are known, and its Python text.

The text reads the asker's record as `asker`, and each value from the facts as `values[n]`. So no
name from the facts is ever written into code, and formulas of one shape share a function.
"""

from collections.abc import Iterable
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

    slot: int
    values: frozenset[str]


class All(NamedTuple):
    parts: tuple[Code | Meets, ...]


Formula = bool | Code | Meets | All


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts: list[Code | Meets] = []
    for each in formulas:
        if each is False:
            return False
        if each is not True:
            parts += [p for p in (each.parts if type(each) is All else (each,)) if p not in parts]  # type: ignore[misc]
    return All(tuple(parts)) if len(parts) > 1 else parts[0] if parts else True


def any_of(formulas: Iterable[Formula]) -> Formula:
    parts: list[Formula] = []
    for each in formulas:
        if each is True:
            return True
        if each is not False and not _merged_into(parts, each):
            parts.append(each)
    if len(parts) < 2:
        return parts[0] if parts else False
    return _joined(" or ", map(as_code, parts))


def negation(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    cost, text, values = as_code(formula)
    return Code(cost, f"not {text}", values)


def as_code(formula: Formula) -> Code:
    if isinstance(formula, Code):
        return formula
    if isinstance(formula, Meets):
        text = f"not asker[{formula.slot}].isdisjoint({{}})"
        return Code(Cost.SETS, text, (_shared(formula.values),))
    if isinstance(formula, All):
        return _joined(" and ", map(as_code, sorted(formula.parts, key=_size)))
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


def _size(part: Code | Meets) -> int:
    """The smaller a set, the fewer askers meet it."""
    return len(part.values) if isinstance(part, Meets) else 2**31


def _joined(operator: str, codes: Iterable[Code]) -> Code:
    costs, texts, values = zip(*sorted(codes, key=lambda code: code.cost), strict=True)
    return Code(costs[-1], f"({operator.join(texts)})", sum(values, ()))


@lru_cache(maxsize=4096)
def _shared(values: frozenset[str]) -> frozenset[str]:
    """One object for equal sets, which keeps them in the processor's cache."""
    return values
