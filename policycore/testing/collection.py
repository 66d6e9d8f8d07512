"""A file of the test language as pytest items, one for each TEST."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from policycore.errors import PolicyError, printable
from policycore.testing.project import configured_engine
from policycore.testing.runner import Case, Suite


class SqlFile(pytest.File):
    def collect(self) -> Iterator["SqlTest"]:
        try:
            with configured_engine(self.path.parent, required=False).estate() as estate:
                suite = Suite(self.path, estate)
        except PolicyError as error:
            raise self.CollectError(str(error)) from None
        taken = set()
        for case in suite.tests:
            name = printable(case.name)
            name += f" (line {case.origin.line})" * (name in taken)
            taken.add(name)
            yield SqlTest.from_parent(self, name=name, suite=suite, case=case)


class SqlTest(pytest.Item):
    def __init__(self, *, suite: Suite, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self._suite = suite
        self._case = case

    def runtest(self) -> None:
        try:
            report = self._suite.run(self._case).report()
        except PolicyError as error:
            report = str(error)
        if report:
            pytest.fail(report, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._case.origin.line - 1, self.name
