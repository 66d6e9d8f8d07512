"""Finds the files of a load, and reads them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from policycore.errors import Refusal, RequestError
from policycore.sources import disk
from policycore.sources.decoding import decode

TEST_SUFFIX = ".test.sql"
_MARKS = (".git", "pyproject.toml")  # of the top of a repository


class Exclusions:
    """Patterns as in `.gitignore`, and the folders that they start from."""

    def __init__(self, patterns: Iterable[str] = (), start: Path = Path()) -> None:
        self._starts: set[str] = set()
        self._patterns = None
        if patterns := list(patterns):
            from pathspec import GitIgnoreSpec

            self._starts = {os.path.abspath(start)}
            try:
                self._patterns = GitIgnoreSpec.from_lines(p.removeprefix("./") for p in patterns)
            except ValueError as error:
                raise RequestError(f"bad pattern to exclude: {error}") from None

    def start_from(self, source: Path) -> None:
        """A pattern is a path from here, from the source, or from the settings above the source.

        So one pattern fits both sides of a diff, wherever each is checked out.
        """
        folder = Path(os.path.abspath(source if disk.is_folder(source) else source.parent))
        marked = (
            next((e for e in (folder, *folder.parents) if disk.exists(e / mark)), folder)
            for mark in _MARKS
        )
        self._starts = {os.getcwd(), str(folder), *map(str, marked)}

    def covers(self, path: Path) -> bool:
        if self._patterns is None:
            return False
        below = (os.path.relpath(path, start) for start in self._starts)
        return any(self._patterns.match_file(each) for each in below if each[:3] != "../")


def repository_of(source: Path) -> Path:
    """The checkout or project that holds a source, or else the source's own folder. Resolved."""
    folder = disk.resolved(source if disk.is_folder(source) else source.parent)
    for mark in _MARKS:
        for each in (folder, *folder.parents):
            if disk.exists(each / mark):
                return each
    return folder


def lies_in(path: Path, repository: Path) -> bool:
    """Whether the path stays inside a resolved folder, once links are followed."""
    return disk.resolved(path).is_relative_to(repository)


def walk(folder: Path) -> list[Path]:
    """The files below a folder in natural order of their paths, hidden ones left out."""
    paths = (Path(parent, name) for parent, names in disk.files_below(folder) for name in names)
    return sorted(paths, key=lambda path: list(map(_natural, path.parts)))


def _natural(name: str) -> list[str | int]:
    """A sort key by which 2_grants comes before 10_cleanup."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def is_python_test(path: Path) -> bool:
    patterns = ("test_*.py", "*_test.py", "conftest.py")
    return any(map(path.match, patterns))


def is_test_file(path: Path) -> bool:
    return path.name.lower().endswith(TEST_SUFFIX)


def read_text(path: Path) -> str:
    """The text, with every line ending in a bare line feed."""
    try:
        data = disk.read_bytes(path)
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from None
    return decode(data).replace("\r\n", "\n").replace("\r", "\n")
