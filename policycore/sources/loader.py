"""The way in for `load`, `loads`, `execute` and tests. The formats are listed in formats.py."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from policycore.errors import Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.metastore.facts import Facts
from policycore.sources import disk, files
from policycore.sources.notebooks import Callers
from policycore.sources.scripts import Scripts

if TYPE_CHECKING:
    from policycore.sources.reading import Reading

Progress = Callable[[str, int, int], None]  # a file, the line reached, and its number of lines

_PROGRESS_EVERY = 2000  # statements


class Loader:
    def __init__(
        self,
        variables: Variables,
        progress: Progress | None = None,
        exclusions: files.Exclusions | None = None,
        short_names: tuple[str | None, str | None] = (None, None),  # their catalog and schema
    ) -> None:
        self.variables = variables
        self._exclusions = exclusions or files.Exclusions()
        self._short_names = short_names
        self._progress = progress
        self._scripts = Scripts(variables)
        self._reading: Reading | None = None
        self._line_counts: dict[str, int] = {}

    def read_path(self, path: Path) -> Iterator[Item]:
        """A file in any format, or a folder of them."""
        from policycore.sources.folders import read_files  # `execute` needs no reader but SQL's
        from policycore.sources.reading import Reading

        self._reading = self._reading or Reading(
            self._scripts, self._exclusions, *self._short_names
        )
        self._reading.repository = self._scripts.repository = files.repository_of(path)
        self._exclusions.start_from(path)
        folder = path if disk.is_folder(path) else None
        try:
            paths = files.walk(folder) if folder else [path]
        except Refusal as refusal:
            return iter([refusal.at(Origin(str(path)))])
        self._scripts.callers = Callers(paths)
        return self._reported(read_files(self._reading, paths, folder, self._line_counts))

    def read_sql(self, text: str, file: str, path: Path | None = None) -> Iterator[Item]:
        """A script or a notebook. `path` is where `%run` starts from."""
        self._line_counts[file] = text.count("\n") + 1
        return self._reported(self._scripts.read(text, file, path))

    def finish(self, facts: Facts) -> Iterator[Item]:
        """What can be judged only after the last source."""
        yield from self._scripts.finish()
        yield from self._reading.completeness.problems(facts) if self._reading else ()

    def with_excerpts(self, problems: list[Problem]) -> list[Problem]:
        """Only scripts are quoted: a line of any other format may hold a secret."""
        lines_of = cache(self._lines_of)
        return [
            each._replace(excerpt=lines_of(each.file)[each.line - 1])
            if 0 < each.line <= len(lines_of(each.file))
            else each
            for each in dict.fromkeys(problems)
        ]

    def with_ids(self, problems: list[Problem]) -> list[Problem]:
        from policycore.sources.acceptance import identified

        return list(identified(self.with_excerpts(problems), cache(self._lines_of)))

    @property
    def formats(self) -> dict[str, list[str]]:
        """The files, or the projects, that were read in each format."""
        return {k: v for k, v in self._reading.formats.items() if k} if self._reading else {}

    def _lines_of(self, file: str) -> list[str]:
        return self._scripts.texts[file].split("\n") if file in self._scripts.texts else []

    def _reported(self, items: Iterator[Item]) -> Iterator[Item]:
        return items if self._progress is None else self._reporting(items, self._progress)

    def _reporting(self, items: Iterator[Item], progress: Progress) -> Iterator[Item]:
        for count, item in enumerate(items):
            file, line, *_ = item.origin
            if count % _PROGRESS_EVERY == 0 and file in self._line_counts:
                progress(file, line, self._line_counts[file])
            yield item
