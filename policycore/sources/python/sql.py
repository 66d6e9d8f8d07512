"""Turns the SQL that code runs into statements and problems."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from policycore import limits
from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.sources.notebooks import placed
from policycore.sources.python import hints, inputs, sql_text
from policycore.sources.python.branches import CONDITION
from policycore.sources.python.expressions import CallFrame
from policycore.sources.python.functions import PythonEvaluator
from policycore.sources.python.statements import Followed
from policycore.sources.python.values import (
    RunDoubt,
    Text,
    Unknown,
    is_open,
    is_text,
    needs_of,
    opaque,
    pieces_of,
    sketch,
)
from policycore.sources.short_names import ShortNames

_SHORT_FUNCTION = 4  # statements


@dataclass(slots=True)
class UnknownSql:
    """SQL that starts with an unknown value, and so may be any statement."""

    origin: Origin
    is_query: bool  # nothing suggests otherwise, so it is taken for a query


class SqlRunner(PythonEvaluator):
    def __init__(self, coverage: Followed, variables: Variables) -> None:
        super().__init__(coverage)
        self.variables = variables
        self.items: list[Item] = []
        self.short_names = ShortNames()
        self.unread: list[UnknownSql] = []
        self.api_comments: list[Item] = []  # applied last, once the run has named their objects
        self.said: set[str] = set()  # the text of each statement
        self.is_probing = False  # it follows a function that nothing calls, to see what it holds

    def given_for(self, unknown: Unknown) -> Any:
        return inputs.given_for(self.variables, unknown)

    def report(self, message: str, advice: str) -> None:
        self.items.append(Problem(self.frames[-1].origin, "unsupported", message, advice))

    def emit(self, items: Iterable[Item], origin: Origin, doubt: RunDoubt | None = None) -> None:
        for item in items:
            self.statements += 1
            if self.statements > limits.PYTHON_STATEMENTS:
                message = f"Python may run {limits.PYTHON_STATEMENTS:,} statements in one file"
                raise Refusal(message, kind="unsupported")
            doubted = in_doubt(placed(item, origin), doubt or self.doubt)
            self.items.append(self.short_names.see(doubted))

    def note_progress(self, statement: str) -> None:
        if statement not in self.said:
            self.said.add(statement)
            self.progress = self.steps

    def run_sql(self, text: Any, parameters: Any = None, is_query: bool = False) -> Unknown:
        """Run SQL, and give its result. With `is_query`, wholly unknown SQL counts as a query."""
        statements, origin = self.statements, self.origin_of(text)
        if not (isinstance(text, str) or is_open(text)):
            text = opaque("sql", text)
        rows = opaque("sql", text, path="spark.sql()")
        rows.query = text if sql_text.is_query(text) else None
        readings = sql_text.readings(text)
        doubt = RunDoubt(CONDITION, needs_of(text)) if len(readings) > 1 else None
        for each in readings:
            self.spend_on(len(known := sketch(each)))
            if self.is_probing and hints.sql_changes_access(known):
                self.items.append(Problem(origin, "unsupported", ""))
            elif sql_text.may_be_anything(each):
                tells_siblings_apart = _speaks_of_access(
                    each
                )  # then it is none, whatever its rows are for
                self.unread.append(UnknownSql(origin, is_query and not tells_siblings_apart))
                rows.rows_of = None if tells_siblings_apart else self.unread[-1]
            elif not self.is_probing and (
                items := sql_text.parsed(each, self.variables, parameters)
            ):
                self.note_progress(repr(items) if parameters else known)
                self.emit(items, origin, doubt)
        self.risks += self.statements == statements  # a query is often run to see if it fails
        return rows

    def origin_of(self, text: Any) -> Origin:
        """The line to report for SQL: its entry in a list, or the call of a helper that ran it."""
        if isinstance(text, str | Text) and (listed := self.listed_at.pop(text, None)):
            return CallFrame(self.frames[-1].scope, *listed).origin
        return next(each for each in reversed(self.frames) if not _is_helper(each, text)).origin

    def unread_sql(self) -> Iterator[Item]:
        for origin, is_query in dict.fromkeys((e.origin, e.is_query) for e in self.unread):
            if is_query:
                message = "this SQL is only known at run time, and is taken for a query"
                yield Notice(origin, message, verbose=True)
            else:
                message = "this SQL may bear on access, and is only known at run time"
                yield Problem(origin, "unsupported", message, sql_text.WRITE_IT_OUT)


def in_doubt(item: Item, doubt: RunDoubt | None) -> Item:
    if doubt is None or not isinstance(item, s.Statement) or isinstance(item, s.Perhaps):
        return item
    return s.Perhaps(item, doubt.reason, sql_text.advice_for(doubt.needs), origin=item.origin)


def _speaks_of_access(text: Any) -> bool:
    names = (f"{each.name} {each.path}" for each in pieces_of(text) if type(each) is Unknown)
    return hints.speaks_of_access(" ".join([*names, sketch(text)]))


def _is_helper(frame: CallFrame, sql: Any) -> bool:
    """Whether the function is handed the SQL, or is short and is handed several of its names."""
    if frame.function is None:
        return False
    if any(each is sql for each in frame.arguments):
        return True
    known, body = sketch(sql), frame.function.node.body
    handed = sum(is_text(each) and sketch(each) in known for each in frame.arguments)
    return handed > 1 and (not isinstance(body, list) or len(body) <= _SHORT_FUNCTION)
