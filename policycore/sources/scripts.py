"""SQL scripts and notebooks: their cells in order, with `%run` followed."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from policycore import limits
from policycore.errors import Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.governance import mentions_governance
from policycore.language.parser import Item, parse
from policycore.language.variables import Variables
from policycore.sources import disk, files, notebooks
from policycore.sources.directives import suppressions, trusts
from policycore.sources.notebooks import Callers, NotebookCell, placed
from policycore.sources.short_names import ShortNames
from policycore.unknowns import unknown

if TYPE_CHECKING:
    from policycore.sources.python.all_runs import Python
    from policycore.sources.python.script import Script

_PROSE = {"md", "md-sandbox", "fs", "environment", "markdown", "html", "skip"}
_PYTHON = {"python", "py", "pyspark", "time", "capture"}
_RUN = re.compile(r"""\s*(?:"([^"]+)"|'([^']+)'|(\S+))""")
_RUN_ARGUMENT = re.compile(r"""\$(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*))""")
_RUN_SUFFIXES = (".sql", ".py", ".ipynb", ".scala", "")
_PYTHON_WIDGET = re.compile(
    r"""^[^#\n]*dbutils\.widgets\.(?!get)\w+\(\s*(?:name\s*=\s*)?["'](\w+)["']\s*,"""
    r"""\s*(?:defaultValue\s*=\s*)?["']([^"'\n]*)["']\s*[,)]""",
    re.MULTILINE,
)


class _Session:
    """One notebook or script, with those that it brings in with `%run`."""

    def __init__(self, file: str, path: Path | None) -> None:
        self.file, self.path = file, path
        self.short_names = ShortNames()
        self.python: Script | None = None


class Scripts:
    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.texts: dict[str, str] = {}  # by file, for quoting the line of a problem
        self.already_run: set[Path] = set()
        self.repository: Path | None = None  # resolved; otherwise that of each file
        self.callers = Callers()  # among the files of the folder that is being read
        self._held: dict[Path, list[Item]] = {}  # of notebooks that wait for a caller
        self._running: list[Path] = []
        self._runs = 0
        self._ran_apart: dict[object, list[Item]] = {}  # by notebook and values
        self._session: _Session | None = None

    def read(
        self, text: str, file: str, path: Path | None, language: str = "sql"
    ) -> Iterator[Item]:
        """A script in `language`, or a notebook in source form. `%run` starts from `path`."""
        self.texts[file] = text = text.replace("\r\n", "\n").replace("\r", "\n")
        default = notebooks.notebook_language(text)
        cells = (
            list(notebooks.cells(text, default))
            if default
            else [notebooks.whole_script(text, language)]
        )
        yield from suppressions(text, file)
        yield from self.read_cells(cells, file, path)

    def read_file(self, path: Path) -> Iterator[Item]:
        """A script or notebook in any form, which its folder then passes over. Raises `Refusal`."""
        self.already_run.add(disk.resolved(path))
        return self._open(path)

    def finish(self) -> Iterator[Item]:
        """What can be judged only when all sources are read."""
        for path in [each for each in self._held if each not in self.already_run]:
            yield from (*self._held[path], s.EndOfFile())
        if "python" in vars(self):
            yield from self.python.finish()

    def is_worth_reading(self, python: str, path: Path) -> bool:
        return self.python.is_worth_reading(python, path, self.repository_of(path))

    @cached_property
    def python(self) -> "Python":
        from policycore.sources.python.all_runs import Python  # plain SQL needs none of it

        return Python(self.variables, self.texts, self._run_apart)

    def read_cells(self, cells: list[NotebookCell], file: str, path: Path | None) -> Iterator[Item]:
        if self._session:
            yield from self._read_in(self._session, cells, file, path)
            return
        session = _Session(file, path)
        items = self._read_alone(session, cells)
        if path and _is_notebook(cells) and disk.resolved(path) not in self.already_run:
            listed = list(items)
            if session.short_names.lacks_names and self.callers.run(path):
                self._held[disk.resolved(path)], listed = listed, []
            items = iter(listed)
        yield from items

    def _read_alone(self, session: _Session, cells: list[NotebookCell]) -> Iterator[Item]:
        self._session = session
        try:
            yield from self._read_in(session, cells, session.file, session.path)
        finally:
            self._session = None
        if session.python:
            yield from session.python.unfollowed()
            self.already_run |= session.python.sql_files()

    def _read_in(
        self, session: _Session, cells: list[NotebookCell], file: str, path: Path | None
    ) -> Iterator[Item]:
        self._read_defaults(cells)
        for cell in cells:
            if cell.language in _PYTHON:
                yield from self._read_python(session, cell, file)
                continue
            if cell.language == "run":
                items = self._run(session, cell, file, path)
            elif cell.language == "sql":
                items = parse(cell.text, file, self.variables, cell.first_line)
                if session.python:
                    items = session.python.sql_cell(items)
                elif _is_notebook(cells) or self._running:
                    items = map(session.short_names.see, items)
            else:
                items = iter(()) if cell.language in _PROSE else _hidden_governance(cell, file)
            yield from _addressed(items, file, cell.address) if cell.address else items
            if cell.language == "run":
                self._read_defaults(cells)
        yield from trusts(cells, file, self.variables)

    def _read_python(self, session: _Session, cell: NotebookCell, file: str) -> list[Item]:
        if cell.text.isspace():
            return []
        if session.python is None:
            session.python = self.python.script(
                session.file, session.path, self.repository_of(session.path)
            )
            session.python.short_names = session.short_names
        return session.python.read(cell.text, Origin(file, cell.first_line, 1, cell.address))

    def _read_defaults(self, cells: list[NotebookCell]) -> None:
        for cell in cells:
            if cell.language == "sql":
                self.variables.read_widgets(cell.text)
            elif cell.language == "python" and "widgets" in cell.text:
                # A blank one keeps out another file's default, but not that of the caller.
                found = _PYTHON_WIDGET.findall(cell.text)
                self.variables.defaults.update(
                    each for each in found if each[1] or not self._running
                )

    def repository_of(self, path: Path | None) -> Path | None:
        return path and (self.repository or files.repository_of(path))

    def _run(
        self, session: _Session, cell: NotebookCell, file: str, path: Path | None
    ) -> Iterator[Item]:
        """The other notebook runs in this one's session, with any `$name=value` given."""
        target = _RUN.match(cell.text)
        line = cell.first_line + cell.text.count("\n", 0, target.end() if target else 0)
        try:
            other = self._find_notebook("".join(target.groups("")) if target else "", path)
            items = self._open(other)
        except Refusal as refusal:
            yield refusal.at(Origin(file, line, 1))
            return
        had_exited = session.python and session.python.has_exited
        arguments = {name: "".join(value) for name, *value in _RUN_ARGUMENT.findall(cell.text)}
        with self._running_with(other, {k: self._passed(v) for k, v in arguments.items()}):
            yield from items
        if session.python and not had_exited:
            session.python.doubt_exit()

    def _passed(self, value: str) -> str:
        """`$x=$y` passes on the caller's widget."""
        if not (widget := re.fullmatch(r"\$(\w+)", value)):
            return value
        known = {**self.variables.defaults, **self.variables.given}
        return known.get(widget[1]) or unknown(f"var.{widget[1]}")

    def _run_apart(self, name: str, caller: Path, arguments: Mapping[str, str]) -> list[Item]:
        """The other notebook runs in a session of its own. Raises `Refusal`."""
        other = self._find_notebook(name, caller)
        session, defaults = self._session, self.variables.defaults
        known = {**defaults, **self.variables.given, **arguments}
        if (key := (other, frozenset(known.items()))) in self._ran_apart:
            return self._ran_apart[key]
        self._session, self.variables.defaults = None, dict(defaults)
        # The caller has made its arguments from what was given, so they come first.
        given, self.variables.given = self.variables.given, {**self.variables.given, **arguments}
        try:
            with self._running_with(other, {}):
                return self._ran_apart.setdefault(key, list(self._open(other)))
        finally:
            self._session, self.variables.defaults, self.variables.given = session, defaults, given

    @contextmanager
    def _running_with(self, path: Path, arguments: Mapping[str, str]) -> Iterator[None]:
        given = self.variables.given
        self.variables.given = {**arguments, **given}
        self._running.append(disk.resolved(path))
        self.already_run.add(disk.resolved(path))
        try:
            yield
        finally:
            self._running.pop()
            self.variables.given = given

    def _open(self, path: Path) -> Iterator[Item]:
        from policycore.sources.records import is_json, parse_json

        text, file = files.read_text(path), str(path)
        if is_json(text) and path.suffix != ".py":
            return self.read_cells(notebooks.jupyter_cells(parse_json(text), file), file, path)
        return self.read(text, file, path, "python" if path.suffix == ".py" else "sql")

    def _find_notebook(self, name: str, caller: Path | None) -> Path:
        self._runs += 1
        if len(self._running) >= limits.RUN_DEPTH or self._runs > limits.RUNS:
            message = f"%run may nest {limits.RUN_DEPTH} deep, and be used {limits.RUNS:,} times"
            raise Refusal(message, kind="unsupported")
        repository = self.repository_of(caller)
        for suffix in _RUN_SUFFIXES if caller and not name.startswith("/") else ():
            assert caller is not None and repository is not None
            other = Path(os.path.normpath(caller.parent / f"{name}{suffix}"))
            if not disk.is_file(other):
                continue
            if not files.lies_in(other, repository):
                advice = "Nothing is read outside the nearest folder with .git or pyproject.toml."
                raise Refusal(f"%run {name} leads out of the repository", advice, "unsupported")
            if disk.resolved(other) in (*self._running, disk.resolved(caller)):
                raise Refusal(f"%run {name} leads back to a notebook that is still running")
            return other
        raise Refusal(f"cannot find the notebook that %run names: {name}", kind="unsupported")


def _is_notebook(cells: list[NotebookCell]) -> bool:
    """False for a plain SQL script, which may be huge and so is never held whole."""
    return (
        len(cells) != 1
        or cells[0].language != "sql"
        or bool(notebooks.notebook_language(cells[0].text))
    )


def _addressed(items: Iterator[Item], file: str, address: str) -> Iterator[Item]:
    for item in items:
        is_own = item.origin.file == file and not item.origin.address
        yield placed(item, item.origin._replace(address=address)) if is_own else item


def _hidden_governance(cell: NotebookCell, file: str) -> Iterator[Problem]:
    from policycore.sources.python.hints import runs_the_cli

    def governs(code: str) -> bool:
        return mentions_governance(code) or runs_the_cli(code)

    lines = cell.text.split("\n")
    code = [("" if line.lstrip().startswith(("#", "//")) else line) for line in lines]
    if governs("\n".join(code)):
        # The last line from which the text still mentions it.
        after = bisect_left(
            range(len(code)), True, key=lambda n: not governs("\n".join(code[n + 1 :]))
        )
        message = f"this {cell.language} cell holds SQL that bears on access"
        origin = Origin(file, cell.first_line + after, 1)
        yield Problem(origin, "unsupported", message, "Move the statement to a SQL cell.")
