"""Calls of what the repository does not define, and the SQL and functions that they are given."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from policycore.errors import Notice, Origin, Problem
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.sources.python import (
    containers,
    frames,
    hints,
    library,
    sdk,
    spark,
    tables,
)
from policycore.sources.python.branches import CALLBACK
from policycore.sources.python.process import Process
from policycore.sources.python.repository import Repository
from policycore.sources.python.sql_text import WRITE_IT_OUT
from policycore.sources.python.statements import Followed
from policycore.sources.python.values import (
    Arguments,
    File,
    Function,
    Maybe,
    Method,
    Partial,
    RunDoubt,
    Text,
    Unknown,
    is_open,
    opaque,
    sketch,
)

_ONLY_SHOWS = re.compile(
    r"(?i)(?:^|\.)(?:p?print|display\w*|debug|info|warn\w*|critical|log|echo|sleep|\w*(?:error|exception))$"
)


class Outside(Process):
    def __init__(
        self, coverage: Followed, variables: Variables, repository: Repository, folder: Path
    ) -> None:
        super().__init__(coverage, variables, repository, folder)
        # The SQL that went to a library, and whether that seems to be another database's.
        self.handed_over: dict[tuple[str, Origin], bool] = {}

    def text_of_file(self, file: str) -> str:
        raise NotImplementedError

    def decorate(self, decorator: Unknown, function: Function) -> None:
        tables.decorated(self, decorator, function)

    def call_outside(self, function: Any, arguments: Arguments) -> Any:
        if type(function) is Method:
            return self.call_on_file(function.receiver, function.name, arguments)
        if type(function) is not Unknown:
            function = opaque("call", function)
        path = function.path
        model = library.LIBRARY.get(path)
        if model and (result := model(self, arguments)) is not NotImplemented:
            self.risks += is_open(result)
            return result
        route = spark.route(path)
        if route and (result := route(self, function, arguments)) is not NotImplemented:
            return result
        if (result := self.call_of_process(path, arguments)) is not NotImplemented:
            return result
        for each in arguments.values():
            containers.use_rows(each)
        if _ONLY_SHOWS.search(path):
            return opaque("shown", path=f"{path}()")
        self.risks += 1
        sdk.keep_comment(self, path, arguments)
        if sdk.changes_access(path, arguments):
            sdk.follow(self, path, arguments)
        elif hints.names_a_change(path):
            message = "this call may change access, and its code is not in the repository"
            self.report(message, "Load an export of the result.")
        elif path in ("exec", "eval"):
            self._refuse_code(arguments.get(0))
        else:
            self.hand_over(arguments.values(), path)
        result = opaque(function.name, *arguments.values(), path=f"{path}()")
        result.needs, result.arguments, result.rows_of = function.needs, arguments, function.rows_of
        result.query = frames.query_after(self, function, arguments)
        result.made_of = function, arguments
        return result

    def _refuse_code(self, code: Any) -> None:
        text = sketch(code) if isinstance(code, str | Text) else ""
        if hints.may_hold_governance(text):
            self.report("this call runs code that bears on access", WRITE_IT_OUT)

    def hand_over(self, value: Any, receiver: str) -> None:
        pending, seen = [value], set()
        while pending:
            each = pending.pop()
            if isinstance(each, int | float | None) or id(each) in seen:
                continue
            seen.add(id(each))
            self.spend()
            if isinstance(each, str | Text):
                self._hand_over_text(sketch(each), receiver)
                pending += [p for p in getattr(each, "pieces", ()) if type(p) is Unknown]
            elif type(each) is Maybe:
                pending.append(each.item)
            elif isinstance(each, list | tuple | set | dict):
                pending += each.values() if isinstance(each, dict) else each
            elif type(each) is File:
                pending.append(each.text)
            elif isinstance(each, Function | Partial):
                self._call_back(each)
            elif type(each) is Unknown:
                pending += each.choices
                if each.path.endswith("spark.sql"):
                    self.run_sql(opaque("statement"))

    def _hand_over_text(self, text: str, receiver: str) -> None:
        self.spend_on(len(text) // 8)
        if len(text) > 12 and hints.changes_access(text):
            code = self.text_of_file(self.frames[-1].start.file)
            is_foreign = hints.uses_another_database(f"{receiver} {code}")
            self.handed_over[text, self.frames[-1].origin] = is_foreign

    def unfollowed(self) -> Iterator[Item]:
        """The comments and problems that wait for the end of the run.

        SQL that was passed to a library is a problem, unless it was also run: then it was only
        logged.
        """
        yield from self.api_comments
        yield from self.unread_sql()
        run = {each.strip() for each in self.said} if self.handed_over else set()
        for (text, origin), is_foreign in self.handed_over.items():
            if is_foreign:
                yield Notice(origin, "this SQL is taken to be for another database", verbose=True)
            elif text.strip() not in run:
                message = "this SQL bears on access, and is not passed straight to spark.sql"
                advice = "Pass it to spark.sql, or move it to a SQL file."
                yield Problem(origin, "unsupported", message, advice)

    def _call_back(self, function: Function | Partial) -> None:
        if not any(each.function is function for each in self.frames):
            self.repeatedly(RunDoubt(CALLBACK), lambda: self.apply(function))
