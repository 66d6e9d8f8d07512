"""What both evaluators offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from enum import IntEnum
from typing import Any, NamedTuple

from policycore.datalog.dependence import Goal
from policycore.datalog.program import Row

# A sort of name, and a test of whether facts about such a name can bear on what the caller asks.
Matters = tuple[str, Callable[[str], bool]]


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
        self._by_pattern: dict[object, Callable[..., Any]] = {}

    @abstractmethod
    def prepare(self, query: Query) -> Callable[..., Any]:
        """A function of the GIVEN slots.

        With no OPEN slot, its result is truthy if the fact holds. Otherwise it returns the set
        of answers: strings for one OPEN slot, and tuples for more.
        """

    def stand_in(self) -> Callable[[str], str]:
        """Maps a value to one that gets the same answers from the rules with the note `shared`."""
        return str

    def signature(
        self, goals: frozenset[Goal] | None = None, matters: Matters | None = None
    ) -> Callable[[str], Hashable]:
        """Equal for subjects that get the same answers from the goals, or from those rules."""
        return str

    def answers(self, predicate: str, *pattern: str | None) -> Any:
        """As `prepare` gives them, with None for each OPEN slot."""
        key, given = [predicate], []
        for value in pattern:
            key.append("open" if value is None else "given")
            if value is not None:
                given.append(value)
        if (function := self._by_pattern.get(frozen := tuple(key))) is None:
            slots = tuple(Slot.OPEN if value is None else Slot.GIVEN for value in pattern)
            function = self._by_pattern[frozen] = self.prepare(Query(predicate, slots, (), False))
        return function(*given)

    def holds(self, predicate: str, *row: str) -> bool:
        if (function := self._by_pattern.get(predicate)) is None:
            query = Query(predicate, (Slot.GIVEN,) * len(row), (), False)
            function = self._by_pattern[predicate] = self.prepare(query)
        return bool(function(*row))

    def ask(self, predicate: str, *pattern: str | None) -> list[Row]:
        """The whole rows that fit a pattern, sorted."""
        return sorted(self.rows(predicate, *pattern))

    def rows(self, predicate: str, *pattern: str | None) -> list[Row]:
        """The same, in no particular order."""
        if not (answers := self.answers(predicate, *pattern)):
            return []
        row: list[Any] = list(pattern)
        opened = [position for position, value in enumerate(pattern) if value is None]
        rows = []
        for answer in answers if opened else [()]:
            for position, value in zip(
                opened, [answer] if len(opened) == 1 else answer, strict=True
            ):
                row[position] = value
            rows.append(tuple(row))
        return rows
