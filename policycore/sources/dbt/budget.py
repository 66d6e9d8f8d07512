"""Counts the work of templates, and stops those that do too much."""

import re
from typing import Any

from policycore import limits
from policycore.errors import Refusal

_CHARACTERS_A_STEP = 32
# By exact type: a node of the graph is a subclass, and is as large as the project made it.
_COLLECTIONS = frozenset({list, tuple, set, type({}.keys()), type({}.values()), type({}.items())})
# Filters, methods and operators whose result can be the product of their arguments' sizes.
_WIDENING = frozenset(
    "center ljust rjust zfill expandtabs indent batch slice wordwrap round tojson toyaml"  # noqa: SIM905
    " to_bytes * join replace translate sub format format_map %".split()
)
_FORMATTING = ("format", "format_map", "%")
_WIDTH = re.compile(r"[%:][^\w\s]{0,3}\w?[<>^=]?[-+ #]*(\d+)|\.(\d+)")


class TooMuch(Exception):
    """One rendering went past a limit."""


class JinjaBudget:
    def __init__(self) -> None:
        self.nodes = 0  # of the project, which the limits grow with
        self._allowed = self._left = self._spent = 0

    def start(self) -> None:
        self._spent += self._allowed - self._left
        if self._spent > limits.DBT_PROJECT_STEPS + self.nodes * limits.DBT_PROJECT_STEPS_PER_NODE:
            message = (
                f"a dbt project's Jinja may take {limits.DBT_PROJECT_STEPS:,} steps,"
                f" and {limits.DBT_PROJECT_STEPS_PER_NODE:,} more for each node"
            )
            raise Refusal(message, kind="unsupported")
        self._allowed = self._left = limits.DBT_STEPS + self.nodes * limits.DBT_STEPS_PER_NODE

    def step(self, count: int = 1) -> None:
        self._left -= count
        if self._left < 0:
            raise TooMuch(f"a template may take about {limits.DBT_STEPS:,} steps")

    def text(self, length: int) -> None:
        _admit(length, limits.DBT_CHARACTERS)
        self.step(1 + length // _CHARACTERS_A_STEP)

    def weigh(self, *values: Any) -> int:
        """Spend the steps of reading the values whole, as printing them does. Gives their size."""
        size, pending = 0, list(values)
        while pending:
            value = pending.pop()
            if isinstance(value, str | bytes):
                size += len(value)
            elif type(value) is int:
                size += value.bit_length()
            elif type(value) in _COLLECTIONS or type(value) is dict:
                self.step(len(value))
                size += len(value)
                pending += value.items() if type(value) is dict else value
            elif isinstance(value, range | dict):
                self.step(len(value))
                size += len(value)
        self.text(size)
        return size

    def made(self, result: Any) -> Any:
        """Spend the steps of an operation's result. Its members were counted before."""
        if isinstance(result, str | bytes):
            self.text(len(result))
        elif isinstance(result, list | tuple):
            self.step(len(result) // _CHARACTERS_A_STEP)
        return result

    def before(self, operation: str, subject: Any, arguments: tuple[Any, ...]) -> None:
        """Pay for an operation's input, and refuse one whose result may not fit in memory."""
        size, added = self.weigh(subject), self.weigh(*arguments)
        if operation not in _WIDENING:
            return
        numbers = [abs(each) for each in arguments if type(each) is int]
        if operation in _FORMATTING and isinstance(subject, str):
            size = subject.count("%") + subject.count("{")
            numbers += [int("".join(each)[:12]) for each in _WIDTH.findall(subject)]
            if "*" not in subject and not re.search(r":[^{}]*\{", subject):  # no width is passed
                numbers = numbers[sum(type(each) is int for each in arguments) :]
        elif operation == "replace" and arguments and isinstance(arguments[0], str):
            size = str(subject).count(arguments[0])
        _admit((size + 1) * max(added, *numbers, 1), 8 * limits.DBT_CHARACTERS)


def _admit(size: int, most: int) -> None:
    if size > most:
        raise TooMuch(f"a template may build {limits.DBT_CHARACTERS:,} characters of text")
