"""Runs a file of the test language. Each test starts from the file's set-up."""

import copy
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from policycore.decision.estate import Estate
from policycore.errors import LoadError, Origin, Problem, Refusal, RequestError
from policycore.execution import Run
from policycore.language.assertions import (
    AssertAccess,
    AssertFails,
    Assertion,
    AssertSees,
    BeginTest,
)
from policycore.language.statements import Statement
from policycore.language.variables import Variables
from policycore.metastore.session import Session
from policycore.sources import files
from policycore.sources.loader import Loader
from policycore.testing.claims import judge_access, judge_sight


class Case(NamedTuple):
    """A TEST and what follows it."""

    name: str
    origin: Origin
    statements: list[Statement]


class Failure(NamedTuple):
    origin: Origin
    statement: str  # its first line, as written
    message: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.statement}\n{self.message}"


@dataclass
class Result:
    name: str
    origin: Origin
    assertions: int = 0
    failures: list[Failure] = field(default_factory=list)
    seconds: float = 0


class Suite:
    """One test file. Raises `LoadError` if it cannot be read."""

    def __init__(self, path: Path, estate: Estate) -> None:
        self._base = estate
        self._loader = Loader(Variables(estate.settings.variables, estate.settings.defaults))
        try:
            text = files.read_text(path)
        except Refusal as refusal:
            raise LoadError([refusal.at(Origin(str(path)))]) from None
        items = list(self._loader.read_sql(text, str(path), path))
        self._raise([each for each in items if isinstance(each, Problem)])
        self.set_up = Case("set-up", Origin(str(path), 1), [])
        self.cases: list[Case] = []
        for item in items:
            if isinstance(item, BeginTest):
                self.cases.append(Case(item.name, item.origin, []))
            elif isinstance(item, Statement):
                (self.cases or [self.set_up])[-1].statements.append(item)
        empty = [each.origin for each in self.cases if not _has_assertion(each)]
        self._raise([Problem(origin, "refused", "this test asserts nothing") for origin in empty])
        self._prepared: tuple[Estate, Session, Result] | None = None

    def run_all(self) -> Iterator[Result]:
        if _has_assertion(self.set_up):
            yield self.run(self.set_up)
        yield from map(self.run, self.cases)

    def run(self, case: Case) -> Result:
        """Raises `LoadError` for a broken test, or a set-up that cannot be applied."""
        if self._prepared is None:
            estate = self._base.fork()
            run = Run(estate, estate.settings)
            self._prepared = estate, run.session, self._play(estate, run, self.set_up)
        prepared, session, set_up_result = self._prepared
        if case is self.set_up:
            return set_up_result
        estate = prepared.fork()
        run = Run(estate, self._base.settings)
        run.session.continue_from(session)
        return self._play(estate, run, case)

    def _play(self, estate: Estate, run: Run, case: Case) -> Result:
        result, started = Result(case.name, case.origin), time.perf_counter()
        for is_assertion, group in groupby(case.statements, lambda s: isinstance(s, Assertion)):
            if is_assertion:
                for assertion in group:
                    result.assertions += 1
                    if fault := self._judge(estate, run, assertion):
                        result.failures.append(self._failure(assertion.origin, fault))
            elif problems := run.apply(group, undoable=False):
                self._raise([p for p in problems if p.kind != "refused" or case is self.set_up])
                for each in problems:
                    message = f"refused: {each.message}\n{each.advice}".strip()
                    result.failures.append(self._failure(each.origin, message))
                break
        result.seconds = time.perf_counter() - started
        return result

    def _judge(self, estate: Estate, run: Run, assertion: Statement) -> str | None:
        session = run.session
        estate.settings = estate.settings._replace(catalog=session.catalog, schema=session.schema)
        try:
            if isinstance(assertion, AssertAccess):
                return judge_access(estate, assertion)
            if isinstance(assertion, AssertSees):
                return judge_sight(estate, assertion)
        except RequestError as error:
            self._raise([Problem(assertion.origin, "syntax", str(error))])
        assert isinstance(assertion, AssertFails)
        before = copy.copy(session)
        with estate.trial():
            problems = run.apply([assertion.statement])
        session.continue_from(before)
        self._raise([each for each in problems if each.kind != "refused"])
        return None if problems else "expected it to be refused, and it was accepted"

    def _failure(self, origin: Origin, message: str) -> Failure:
        (located,) = self._loader.with_excerpts([Problem(origin, "refused", message)])
        return Failure(origin, located.excerpt[origin.column - 1 :].strip(), message)

    def _raise(self, problems: list[Problem]) -> None:
        if problems:
            raise LoadError(self._loader.with_excerpts(problems))


def _has_assertion(case: Case) -> bool:
    return any(isinstance(each, Assertion) for each in case.statements)
