"""Runs a file of the test language. Each test starts from the file's set-up."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from policycore.engine.execution import Run
from policycore.errors import LoadError, Origin, Problem, Refusal, printable
from policycore.language.assertions import Assertion, BeginTest
from policycore.language.statements import Statement
from policycore.language.variables import Variables
from policycore.metastore.estate import Estate
from policycore.metastore.session import Session
from policycore.sources import files
from policycore.sources.loader import Loader
from policycore.testing.judging import group_in_doubt, judge


class Case(NamedTuple):
    """A TEST and what follows it."""

    name: str
    origin: Origin
    statements: list[Statement]


class FailedAssertion(NamedTuple):
    origin: Origin
    statement: str  # its first line, as written
    message: str

    def __str__(self) -> str:
        return f"{self.origin}: {self.statement}\n{self.message}"


@dataclass
class CaseResult:
    name: str
    origin: Origin
    assertions: int = 0
    failures: list[FailedAssertion] = field(default_factory=list)
    seconds: float = 0
    groups_by_holdings: list[str] = field(default_factory=list)  # see `group_in_doubt`

    def report(self) -> str:
        """Every failure, safe to show on a terminal."""
        lines = (line for each in self.failures for line in str(each).split("\n"))
        return "\n".join(map(printable, lines))


class Suite:
    """One test file, or `text` under its name. Raises `LoadError` if it cannot be read."""

    def __init__(self, path: Path, estate: Estate, text: str | None = None) -> None:
        self._base = estate
        self._loader = Loader(Variables(estate.settings.variables, estate.settings.defaults))
        try:
            text = files.read_text(path) if text is None else text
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
        if not self.tests:
            self._raise([Problem(self.set_up.origin, "refused", "this file asserts nothing")])
        self._prepared: tuple[Estate, Session, CaseResult] | None = None

    @property
    def tests(self) -> list[Case]:
        """The cases, after the set-up if that asserts something too."""
        return [self.set_up] * _has_assertion(self.set_up) + self.cases

    def with_set_up(self, case: Case) -> list[Statement]:
        """Its statements, after those of the set-up that are no assertions."""
        before = [] if case is self.set_up else self.set_up.statements
        return [each for each in before if not isinstance(each, Assertion)] + case.statements

    def run_all(self) -> Iterator[CaseResult]:
        return map(self.run, self.tests)

    def run(self, case: Case) -> CaseResult:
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

    def _play(self, estate: Estate, run: Run, case: Case) -> CaseResult:
        result, started = CaseResult(case.name, case.origin), time.perf_counter()
        for is_assertion, group in groupby(case.statements, lambda s: isinstance(s, Assertion)):
            if is_assertion:
                for assertion in group:
                    result.assertions += 1
                    if fault := self._judge(estate, run, assertion):
                        result.failures.append(self.failure(assertion.origin, fault))
                    elif in_doubt := group_in_doubt(estate, assertion):
                        result.groups_by_holdings.append(in_doubt)
            elif problems := run.apply(group, undoable=False):
                self._raise([p for p in problems if p.kind != "refused" or case is self.set_up])
                for each in problems:
                    message = f"refused: {each.message}\n{each.advice}".strip()
                    result.failures.append(self.failure(each.origin, message))
                break
        result.seconds = time.perf_counter() - started
        return result

    def _judge(self, estate: Estate, run: Run, assertion: Statement) -> str | None:
        try:
            return judge(estate, run, assertion)
        except LoadError as error:
            raise LoadError(self._loader.with_excerpts(error.problems)) from None

    def failure(self, origin: Origin, message: str) -> FailedAssertion:
        (located,) = self._loader.with_excerpts([Problem(origin, "refused", message)])
        return FailedAssertion(origin, located.excerpt[origin.column - 1 :].strip(), message)

    def _raise(self, problems: list[Problem]) -> None:
        if problems:
            raise LoadError(self._loader.with_excerpts(problems))


def _has_assertion(case: Case) -> bool:
    return any(isinstance(each, Assertion) for each in case.statements)
