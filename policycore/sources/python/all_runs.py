"""The Python of one load."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from policycore.errors import Refusal
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.sources import files
from policycore.sources.python import hints, uncalled
from policycore.sources.python.codebase import Codebase
from policycore.sources.python.repository import Repository
from policycore.sources.python.script import RunNotebook, Script, SharedByRuns

_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]{0,2000}|[^\n#]{0,2000})"
)
_Script = TypeVar("_Script", bound=Script)


class Python:
    def __init__(self, variables: Variables, texts: dict[str, str], run: RunNotebook) -> None:
        self._around = SharedByRuns(Codebase(), variables, texts, run)
        self._repositories: dict[Path | None, Repository] = {}
        self._started: set[str] = set()  # the files that were not only imported or run by another
        self._barren: set[Path] = set()  # the modules that are not worth reading

    def script_of(self, sort: type[_Script], path: Path | None, root: Path | None) -> _Script:
        return sort(self._around, self._repository(root), path)

    def script(self, file: str, path: Path | None, root: Path | None) -> Script:
        self._started.add(file)
        return self.script_of(Script, path, root)

    def finish(self) -> Iterator[Item]:
        repository = self._repository(next(reversed(self._repositories), None))
        return uncalled.findings(Script(self._around, repository, None), self._started)

    def is_worth_reading(self, text: str, path: Path, root: Path | None) -> bool:
        """Whether a file may bear on access, itself or through the modules that it imports."""
        pending, seen = [(text, path)], {path}
        for code, file in pending:
            if hints.may_hold_governance(code):
                return True
            for module in (
                _imported(self._repository(root), code, file.parent) - self._barren - seen
            ):
                seen.add(module)
                try:
                    pending.append((files.read_text(module), module))
                except Refusal:
                    return True
        self._barren |= seen
        return False

    def _repository(self, root: Path | None) -> Repository:
        return self._repositories.setdefault(root, Repository(root))


def _imported(repository: Repository, code: str, folder: Path) -> set[Path]:
    anywhere = repository.import_folders(folder)
    found = set()
    for dots, package, names in _IMPORT.findall(code):
        folders = repository.upward(folder)[len(dots) - 1 : len(dots)] if dots else anywhere
        for name in ("", *re.findall(r"[\w.]+", names)):
            found.add(repository.module(f"{package}.{name}".strip("."), folders))
    return {each for each in found if each and each.suffix == ".py"}
