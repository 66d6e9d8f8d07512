"""Twins are subjects that get the same answers from the rules that have the note `shared`.

Tables with the same tags under the same policies are twins, even in different schemas. What is
worked out for one is kept for all.
"""

from collections.abc import Callable, Hashable
from typing import Any

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.staging import AskAgain

Work = Callable[[str, Any], Any]  # from a subject and a label to something that is not None
Find = Callable[[str, Hashable, Work], Any]


class Twins:
    def __init__(self, evaluator: CompiledEvaluator, kind_of: Callable[[str], str]) -> None:
        self.number_of: dict[str, int] = {}  # of a subject's own facts; pop it when they change
        self.worked_out = evaluator.tables.table("twins", iter, lambda value: value)
        self._numbers: dict[Hashable, int] = {}
        self._stand_ins, self._kind_of = evaluator.shared_stand_ins(), kind_of
        self._tables = evaluator.tables
        self._clearings = 0

    def clear(self) -> None:
        self._clearings += 1
        self.number_of.clear()
        self._numbers.clear()

    def stand_in(self, value: str) -> str:
        """Call this in a fill."""
        return self._stand_ins.find_in_fill(value) if self._stand_ins else value

    def number(self, subject: str) -> int:
        facts = self._stand_ins.own_facts(subject) if self._stand_ins else subject
        if (key := (self._kind_of(subject), facts)) not in self._numbers:
            self._numbers[key] = len(self._numbers) + 1
            self._tables.fills += 1  # so that they count toward the bound on all tables
        self.number_of[subject] = self._numbers[key]
        return self._numbers[key]

    def finder(self, container: str | None) -> Find:
        """For the subjects in a container. Call this in a fill, and keep the result no longer.

        It gives what was worked out under a label for a subject's twins, or else does the work.
        """
        surroundings = container and self.stand_in(container)
        number_of, worked_out = self.number_of.get, self.worked_out.get
        clearings = self._clearings

        def find(subject: str, label: Hashable, work: Work) -> Any:
            key = surroundings, number_of(subject) or self.number(subject), label
            if (found := worked_out(key)) is None:
                if clearings != self._clearings:  # in this very check; `surroundings` is now void
                    raise AskAgain
                return self._fill(key, subject, label, work)
            return found

        return find

    def _fill(self, key: Hashable, subject: str, label: Hashable, work: Work) -> Any:
        def fill(_key: Hashable) -> Any:
            self.stand_in(subject)  # so that it is forgotten if the subject ceases to be a twin
            return work(subject, label)

        return self.worked_out.fill(key, fill)
