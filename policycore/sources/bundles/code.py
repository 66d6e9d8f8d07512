"""Finds the files of a run in the repository, and reads them with the run's values."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore.names import LEGACY_CATALOG
from policycore.sources import disk, files
from policycore.sources.bundles.configuration import matching, require_inside
from policycore.sources.bundles.references import CHARACTERS_PER_VALUE
from policycore.sources.bundles.runs import CodePath, TaskRun
from policycore.sources.bundles.subjects import is_temporary
from policycore.sources.bundles.targets import Target
from policycore.sources.bundles.wheels import entry_point
from policycore.sources.notebooks import NotebookCell, notebook_language
from policycore.sources.reading import Reading

_SUFFIXES = (".sql", ".py", ".ipynb", ".scala")
_ELSEWHERE = re.compile(r"/|\w+:/|<")  # in the workspace, in cloud storage, or unknown
_NEVER_IN_DOUBT = (
    Problem,
    Notice,
    s.Use,
    s.EndOfFile,
    s.IgnoreFindings,
    s.TrustFunction,
    s.Perhaps,
)


class CodeReader:
    def __init__(self, reading: Reading, folder: Path, target: Target) -> None:
        self._reading, self._target = reading, target
        depth = len(disk.resolved(folder).parts) - len(reading.repository.parts)
        # The bundle's folder, and each above it in the repository.
        self._upward = [folder.joinpath(*[".."] * steps) for steps in range(max(depth, 0) + 1)]
        self._found: dict[CodePath, list[Path]] = {}
        self._calls: dict[CodePath, str] = {}  # the Python that starts each entry point
        self.opened: set[Path] = set()
        self._done: set[object] = set()
        self._upload = target.settings("workspace").fields["file_path"]
        self._variables = {
            f"{prefix}{name}": value
            for name, value in target.settings("var").fields.items()
            if isinstance(value, str)
            for prefix in ("", "var.")
        }

    def read(self, run: TaskRun) -> Iterator[Item]:
        key = run.origin, run.is_sure, frozenset(run.values.items())
        if run.is_pipeline and key in self._done:  # several jobs may refresh one pipeline
            return
        self._done.add(key)
        paths: dict[Path, CodePath] = {}
        for code in run.code:
            found = self.files(code)
            paths |= dict.fromkeys(found, code)
            if not found:
                message = f"{code.path} is run from here, and is not in the repository to be read"
                yield Notice(code.origin, message)
        self.opened.update(paths)
        covers = self._reading.exclusions.covers
        scripts = [self._script(run, code, p) for p, code in paths.items() if not covers(p)]
        parts = (run.catalog, run.schema) if run.schema else (run.catalog,)
        use = s.Use(s.Ref("SCHEMA" if run.schema else "CATALOG", parts), origin=run.origin)
        # A pipeline's files have no order, and each sees the temporary views of the others.
        for script in sorted(scripts, key=lambda items: not any(map(is_temporary, items))):
            yield from [use] if run.catalog else ()
            for item in script:
                yield item
                # A notebook that another starts has a session of its own.
                if run.catalog and isinstance(item, s.EndOfFile):
                    yield use
        yield s.EndOfFile()

    def files(self, code: CodePath) -> list[Path]:
        if code.is_entry_point and code not in self._found:
            entry = entry_point(self._reading, self._upward[0], code.path)
            self._found[code], self._calls[code] = ([entry[0]], entry[1]) if entry else ([], "")
        elif code not in self._found:
            written, folders = self._starts(code)
            found = (self._matches(folder, written) for folder in folders)
            self._found[code] = next(filter(None, found), [])
        return self._found[code]

    def _starts(self, code: CodePath) -> tuple[str, list[Path]]:
        """A relative path, and the folders that it may start from."""
        if isinstance(self._upload, str) and self._upload:
            before, found, after = code.path.partition(f"{self._upload}/")
            if found and before in ("", "/Workspace", "/Workspace/"):
                return after, self._upward  # `sync.paths` can move what is uploaded up
        if _ELSEWHERE.match(code.path):
            return "", []
        # Python's resources and older bundles start from the bundle, and Git's from the repository.
        return code.path, [Path(code.origin.file).parent, self._upward[0], self._upward[-1]]

    def _matches(self, folder: Path, written: str) -> list[Path]:
        for suffix in ("", *_SUFFIXES):  # an uploaded notebook is named without its suffix
            if disk.is_file(path := os.path.normpath(folder / f"{written}{suffix}")):
                return [Path(path)]
        found = []
        for match in matching(folder, written):
            if disk.is_folder(match) and not files.lies_in(match, self._reading.repository):
                found.append(match)  # it is refused, and not walked
            else:
                found += filter(_is_code, files.walk(match) if disk.is_folder(match) else [match])
        self._target.budget.spend(len(found))
        return found

    def _script(self, run: TaskRun, code: CodePath, path: Path) -> list[Item]:
        try:
            require_inside(self._reading, path)
            with self._only_the_values_of(run):
                items = list(self._open(code, path))
        except Refusal as refusal:
            return [refusal.at(Origin(str(path)))]
        self._target.budget.spend(len(items) + disk.size_of(path) // CHARACTERS_PER_VALUE)
        if run.is_pipeline and run.catalog == LEGACY_CATALOG:
            items = list(map(_as_plain_table, items))
        return items if run.is_sure else list(map(_in_doubt, items))

    def _open(self, code: CodePath, path: Path) -> Iterator[Item]:
        scripts = self._reading.scripts
        if path.suffix == ".py" and not notebook_language(text := files.read_text(path)):
            if not scripts.is_worth_reading(text, path):
                return iter(())
            if code.is_entry_point:
                call = NotebookCell("python", self._calls[code], code.origin.line)
                return scripts.read_cells([call], code.origin.file, path)
        return scripts.read_file(path)

    @contextmanager
    def _only_the_values_of(self, run: TaskRun) -> Iterator[None]:
        """Give a file its run's variables alone, and discard those that it sets."""
        variables = self._reading.scripts.variables
        given, defaults, fallbacks = variables.given, variables.defaults, variables.fallbacks
        # What is given for a bundle's variable reaches the run through that variable.
        direct = {k: v for k, v in given.items() if k not in self._variables}
        variables.given = {**given, **run.values, **direct}
        variables.defaults, variables.fallbacks = {}, self._variables
        try:
            yield
        finally:
            variables.given, variables.defaults, variables.fallbacks = given, defaults, fallbacks


def _is_code(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not files.is_test_file(path)


def _as_plain_table(item: Item) -> Item:
    """In the Hive metastore, a pipeline's streaming tables and materialized views are tables."""
    if isinstance(item, s.Create) and item.target.kind in ("STREAMING TABLE", "MATERIALIZED VIEW"):
        return replace(item, target=item.target._replace(kind="TABLE"), on_existing="replace")
    return item


def _in_doubt(item: Item) -> Item:
    if isinstance(item, _NEVER_IN_DOUBT):
        return item
    return s.Perhaps(item, "its task runs only on a condition", origin=item.origin)
