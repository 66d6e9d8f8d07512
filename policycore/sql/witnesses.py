"""Looks for a witness: a value that a mask returns whole."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice

from sqlglot import exp

from .constants import Constant, constant
from .guards import INPUT
from .interpreter import converted, results
from .lossy import LONGEST_EXCERPT, is_filler
from .model import Witness

# The most lifelike first.
_TEXTS = ("123-45-6789", "ana@example.com", "Ana Lopez", "4111111111111111", "12345678", "1234")
_SHORT_TEXTS = ("Ana", "ana", "ANA", "12", "7")
_ODD_TEXTS = ("@example.com", "李明", "Ana\nLopez")  # the second is in a script without capitals
_NUMBERS = tuple(map(Decimal, (52300, 1000000, 120, 37)))
_MOMENTS = ("2024-03-15 10:30:00", "1987-11-05 08:00:00")
_MOST_CONSTANTS = 20  # of the mask's own
_MOST_NODES = 1000  # a larger mask is not run, since that takes a hundred passes


def witness(mask: exp.Expr) -> Witness | None:
    """The first sample value that comes back when the mask is run on it, if any does."""
    if sum(1 for _ in mask.walk()) > _MOST_NODES:
        return None
    casts = (cast.to for cast in mask.find_all(exp.Cast) if cast.this == INPUT)
    declared = next(casts, None)
    for value in _candidates(mask, declared):
        for result in results(mask, value):
            if _is_whole(value, result, declared):
                return Witness(value, result)
    return None


def _candidates(mask: exp.Expr, declared: exp.DataType | None) -> Iterator[Constant]:
    literals = list(mask.find_all(exp.Literal))
    tested = (constant(each) for each in literals if isinstance(each.parent, exp.Predicate))
    own = [each for each in islice(tested, _MOST_CONSTANTS) if isinstance(each, str | Decimal)]
    is_dated = declared and declared.is_type(*exp.DataType.TEMPORAL_TYPES)
    is_moment = is_dated or mask.find(exp.DateTrunc, exp.TimestampTrunc, exp.Year)
    given = [] if is_moment else [*_TEXTS, *_SHORT_TEXTS, *_NUMBERS, *own]
    usual = list(_of_type([*given, *_MOMENTS, True], declared))
    yield from usual
    # What rounding or cutting has made of a value, it will leave alone.
    made = dict.fromkeys(result for value in usual for result in results(mask, value))
    constants = set(map(constant, literals))
    varying = [each for each in made if each not in constants and each is not None]
    yield from _of_type(varying if len(varying) > 1 else [], declared)
    yield from _of_type(_ODD_TEXTS, declared)


def _of_type(values: Iterable[Constant], declared: exp.DataType | None) -> Iterator[Constant]:
    """The values that fit the type, and have something to hide."""
    for value in values:
        with suppress(ValueError, ArithmeticError):
            typed = converted(value, declared) if declared else value
            if typed and any(map(str.isalnum, str(typed))) and not is_filler(str(typed)):
                yield typed


def _is_whole(value: Constant, result: Constant, declared: exp.DataType | None) -> bool:
    with suppress(ValueError, ArithmeticError):
        result = converted(result, declared) if declared else result
    if isinstance(value, str) and isinstance(result, str) and len(value) > LONGEST_EXCERPT:
        return value in result
    return type(value) is type(result) and value == result
