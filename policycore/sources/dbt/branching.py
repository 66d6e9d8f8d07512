"""Branches on values that are unknown offline. A template is rendered once for each way through."""

from collections import deque
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from policycore import limits
from policycore.unknowns import could_be, how_to_give, is_unknown, unknown, unknowns_in

RUN_TIME = unknown("dbt.run_time")  # what only the warehouse or the clock would tell
NOT_RENDERED = unknown("dbt.macro")  # what a macro gives whose source is not here

_Question = tuple[int, str]  # a place in a template, and the unknown value that it asks about
_Result = TypeVar("_Result")


class Ways(NamedTuple, Generic[_Result]):
    results: list[_Result]  # the likeliest first
    unknowns: list[str]  # those that were branched on
    is_complete: bool


def is_blank(value: object) -> bool:
    """Whether nothing is known of the value, not even its type."""
    return type(value) is str and value[:1] == "<" and is_unknown(value)


def is_opaque(text: str) -> bool:
    """Whether the text holds a piece that no option can give."""
    return RUN_TIME in text or NOT_RENDERED in text


def advice_for(unknowns: list[str]) -> str:
    if options := [how_to_give(name) for name in unknowns if not is_opaque(name)]:
        return f"Give {' and '.join(options[:3])}."
    return "Write it so that it does not depend on what the warehouse holds."


class Branching:
    def __init__(self) -> None:
        self._forced: dict[_Question, bool] = {}
        self._answers: dict[_Question, bool] = {}

    def explore(self, render: Callable[[], _Result]) -> Ways[_Result]:
        results: list[_Result] = []
        unknowns: dict[str, None] = {}
        pending = deque[dict[_Question, bool]]([{}])
        while pending and len(results) < limits.DBT_PATHS:
            self._forced, self._answers = pending.popleft(), {}
            results.append(render())
            before: dict[_Question, bool] = {}
            for question, answer in self._answers.items():
                if question not in self._forced and len(pending) < limits.DBT_PATHS:
                    pending.append({**before, question: not answer})
                before[question], unknowns[question[1]] = answer, None
        return Ways(results, list(unknowns), not pending)

    def truth(self, value: Any, site: int) -> Any:
        return self._answer(site, value, True) if is_blank(value) else value

    def compare(self, left: Any, operator: str, right: Any, site: int) -> bool | None:
        """The answer that is taken this time, or None if the values settle it."""
        name = next(iter(_unknowns(left) or _unknowns(right)), None)
        if name is None:
            return None
        if operator in ("eq", "ne"):
            is_open = left != right and _could_equal(left, right)
        elif operator in ("in", "notin") and isinstance(right, str):
            is_open = is_blank(right) or str(left) not in right
        elif operator in ("in", "notin"):
            is_open = left not in right and any(_could_equal(left, each) for each in right)
        else:
            is_open = is_blank(left) or is_blank(right)
        return self._answer(site, name, operator in ("ne", "notin", "gt")) if is_open else None

    def _answer(self, site: int, name: str, likeliest: bool) -> bool:
        question = site, name
        return self._answers.setdefault(question, self._forced.get(question, likeliest))


def _unknowns(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [name for each in value if isinstance(each, str) for name in unknowns_in(each)]
    return unknowns_in(value) if isinstance(value, str) else []


def _could_equal(one: object, other: object) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return could_be(one, other) or could_be(other, one)
    return is_blank(one) or is_blank(other)
