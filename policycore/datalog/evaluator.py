"""What both evaluators offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from policycore.datalog.program import Pattern, Row


class Slot(IntEnum):
    GIVEN = 0  # an argument of the prepared function
    OPEN = 1  # a column of its result


class Query(NamedTuple):
    """A predicate with a binding pattern. A string in `slots` is a constant, fixed ahead."""

    predicate: str
    slots: tuple[Slot | str, ...]
    # What the caller vouches for: (a `one per` relation, the slot that holds its key, its value).
    known: tuple[tuple[str, int, str], ...] = ()
    optimize: bool = True  # worth a longer compilation, because it will run often
    fills: bool = False  # it works out a table's entry, and so must not read that entry


class Evaluator(ABC):
    def __init__(self) -> None:
        self._by_pattern: dict[tuple[object, ...], Callable[..., Any]] = {}

    @abstractmethod
    def prepare(self, query: Query) -> Callable[..., Any]:
        """A function of the GIVEN slots.

        With no OPEN slot, its result is truthy if the fact holds. Otherwise it returns the set
        of answers: strings for one OPEN slot, and tuples for more.
        """

    def answers(self, predicate: str, *pattern: str | None) -> Any:
        """As `prepare` gives them, with None for each OPEN slot."""
        key = predicate, *[value is None for value in pattern]
        if (function := self._by_pattern.get(key)) is None:
            slots = tuple(Slot.OPEN if value is None else Slot.GIVEN for value in pattern)
            function = self._by_pattern[key] = self.prepare(Query(predicate, slots, (), False))
        return function(*[value for value in pattern if value is not None])

    def holds(self, predicate: str, *row: str) -> bool:
        if (function := self._by_pattern.get((predicate,))) is None:
            query = Query(predicate, (Slot.GIVEN,) * len(row), (), False)
            function = self._by_pattern[predicate,] = self.prepare(query)
        return bool(function(*row))

    def ask(self, predicate: str, *pattern: str | None) -> list[Row]:
        """The whole rows that fit a pattern, sorted."""
        answers, opened = self.answers(predicate, *pattern), pattern.count(None)
        if not answers:
            return []
        answers = [()] if opened == 0 else zip(answers) if opened == 1 else answers
        return sorted([_fill(pattern, answer) for answer in answers])


def _fill(pattern: Pattern, answer: Row) -> Row:
    values = iter(answer)
    return tuple([next(values) if value is None else value for value in pattern])
