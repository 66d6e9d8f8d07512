"""Reads files and folders in order, and hands each file to the reader of its format."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from policycore import limits
from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.governance import mentions_governance
from policycore.language.parser import Item, parse
from policycore.language.statements import EndOfFile
from policycore.language.variables import Variables
from policycore.sources import files, memberships, notebooks
from policycore.sources.comments import suppressions

Progress = Callable[[str, int, int], None]  # a file, the line reached, and its number of lines

_PROSE = {"md", "md-sandbox", "fs", "pip", "environment"}
_RUN = re.compile(r"""\s*(?:"([^"]+)"|'([^']+)'|(\S+))""")
_RUN_ARGUMENT = re.compile(r"""\$(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*))""")
_PYTHON_WIDGET = re.compile(
    r"""^[^#\n]*dbutils\.widgets\.\w+\(\s*["'](\w+)["']\s*,\s*["']([^"'\n]+)["']""", re.MULTILINE
)
_SUFFIXES = (".sql", ".csv", ".tsv")
_PROGRESS_EVERY = 2000  # statements


class Loader:
    def __init__(self, variables: Variables, progress: Progress | None = None) -> None:
        self.variables = variables
        self.texts: dict[str, str] = {}  # by file, for quoting the line of a problem
        self._progress = progress
        self._running: list[Path] = []
        self._already_run: set[Path] = set()
        self._runs = 0

    def read_path(self, path: Path) -> Iterator[Item]:
        try:
            found = files.walk(path) if path.is_dir() else None
        except Refusal as refusal:
            yield refusal.at(Origin(str(path)))
            return
        if found is None:
            yield from self._read_file(path)
            return
        sources = [f for f in found if f.suffix.lower() in _SUFFIXES and not files.is_test_file(f)]
        if not sources:
            yield Problem(Origin(str(path)), "refused", "this folder holds no source")
        for file in sources:
            if file.resolve() not in self._already_run:
                yield from self._read_file(file, in_folder=True)

    def read_sql(self, text: str, file: str, path: Path | None = None) -> Iterator[Item]:
        """A script or a notebook. `path` is where `%run` starts from."""
        self.texts[file] = text = text.replace("\r\n", "\n").replace("\r", "\n")
        language = notebooks.notebook_language(text)
        cells = (
            list(notebooks.cells(text, language)) if language else [notebooks.Cell("sql", text, 1)]
        )
        self._read_defaults(cells)
        yield from suppressions(text, file)
        for cell in cells:
            if cell.language == "sql":
                yield from self._report(
                    parse(cell.text, file, self.variables, cell.first_line), file
                )
            elif cell.language == "run":
                yield from self._run(cell, file, path)
                self._read_defaults(cells)
            elif cell.language not in _PROSE:
                yield from _hidden_governance(cell, file)

    def with_excerpts(self, problems: list[Problem]) -> list[Problem]:
        lines = {
            f: self.texts[f].split("\n") for f in {p.file for p in problems} & self.texts.keys()
        }
        return [
            each._replace(excerpt=lines[each.file][each.line - 1])
            if each.line and each.file in lines
            else each
            for each in dict.fromkeys(problems)
        ]

    def _read_file(self, path: Path, in_folder: bool = False) -> Iterator[Item]:
        file = str(path)
        try:
            text = files.read_text(path)
        except Refusal as refusal:
            yield refusal.at(Origin(file))
            return
        if path.suffix.lower() not in (".csv", ".tsv"):
            yield from self.read_sql(text, file, path)
        elif memberships.is_memberships(text):
            yield from memberships.read_memberships(text, file)
        elif in_folder:
            yield Notice(Origin(file), "passed over: it holds no governance", verbose=True)
        else:
            advice = "Start a table of memberships with the line: group,member"
            yield Problem(Origin(file, 1), "syntax", "cannot tell what this table holds", advice)
        yield EndOfFile()

    def _read_defaults(self, cells: list[notebooks.Cell]) -> None:
        for cell in cells:
            if cell.language == "sql":
                self.variables.read_widgets(cell.text)
            elif cell.language == "python":
                self.variables.defaults.update(_PYTHON_WIDGET.findall(cell.text))

    def _run(self, cell: notebooks.Cell, file: str, path: Path | None) -> Iterator[Item]:
        """The other notebook runs in this one's session, with any `$name=value` given."""
        target = _RUN.match(cell.text)
        line = cell.first_line + cell.text.count("\n", 0, target.end() if target else 0)
        given: Mapping[str, str] = self.variables.given
        try:
            other = self._find_notebook("".join(target.groups("")) if target else "", path)
            text = files.read_text(other)
        except Refusal as refusal:
            yield refusal.at(Origin(file, line, 1))
            return
        arguments = {name: "".join(value) for name, *value in _RUN_ARGUMENT.findall(cell.text)}
        self.variables.given = {**arguments, **given}
        self._running.append(other.resolve())
        self._already_run.add(other.resolve())
        yield from self.read_sql(text, str(other), other)
        self._running.pop()
        self.variables.given = given

    def _find_notebook(self, name: str, caller: Path | None) -> Path:
        self._runs += 1
        if len(self._running) >= limits.RUN_DEPTH or self._runs > limits.RUNS:
            message = f"%run may nest {limits.RUN_DEPTH} deep, and be used {limits.RUNS:,} times"
            raise Refusal(message, kind="unsupported")
        if caller is None or name.startswith("/"):
            raise Refusal(f"cannot find the notebook that %run names: {name}", kind="unsupported")
        for suffix in (".sql", ".py", ".scala", ""):
            other = Path(os.path.normpath(caller.parent / f"{name}{suffix}"))
            if other.resolve() in self._running or other.resolve() == caller.resolve():
                raise Refusal(f"%run {name} leads back to a notebook that is still running")
            if other.is_file():
                return other
        raise Refusal(f"cannot find the notebook that %run names: {name}", kind="unsupported")

    def _report(self, items: Iterator[Item], file: str) -> Iterator[Item]:
        if self._progress is None:
            return items
        return self._reporting(items, file, self._progress)

    def _reporting(self, items: Iterator[Item], file: str, progress: Progress) -> Iterator[Item]:
        total = self.texts[file].count("\n") + 1
        for count, item in enumerate(items):
            if count % _PROGRESS_EVERY == 0:
                progress(file, item.origin.line, total)
            yield item


def _hidden_governance(cell: notebooks.Cell, file: str) -> Iterator[Problem]:
    lines = cell.text.split("\n")
    code = [("" if line.lstrip().startswith(("#", "//")) else line) for line in lines]
    if mentions_governance("\n".join(code)):
        found = (n for n in range(len(code)) if not mentions_governance("\n".join(code[n + 1 :])))
        message = f"this {cell.language} cell holds SQL that bears on access"
        origin = Origin(file, cell.first_line + next(found), 1)
        yield Problem(origin, "unsupported", message, "Move the statement to a SQL cell.")
