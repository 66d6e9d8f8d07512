"""Finds the files of a load, and reads them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from policycore import limits
from policycore.errors import Refusal

TEST_SUFFIX = ".test.sql"
_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages"}


def walk(folder: Path) -> list[Path]:
    """The files below a folder in natural order of their paths, hidden ones left out."""
    return sorted(_walk(folder, set()), key=lambda path: list(map(_natural, path.parts)))


def _natural(name: str) -> list[str | int]:
    """So that 2_grants comes before 10_cleanup."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def _walk(folder: Path, visited: set[str]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Refusal(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if os.path.realpath(parent) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _TOOL_FOLDERS)
        yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


def is_python_test(path: Path) -> bool:
    patterns = ("test_*.py", "*_test.py", "conftest.py")
    return any(map(path.match, patterns))


def is_test_file(path: Path) -> bool:
    return path.name.lower().endswith(TEST_SUFFIX)


def read_text(path: Path) -> str:
    """The text, with every line ending in a bare line feed."""
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise Refusal(f"a file may hold {limits.FILE_BYTES >> 20:,} MB", kind="unsupported")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"this is not UTF-8 text (see line {line})"
        raise Refusal(message, "Save the file as UTF-8.", "syntax") from None
    if "\0" in text[:64]:  # which is how UTF-16 looks
        raise Refusal("this is not UTF-8 text", "Save the file as UTF-8.", "syntax")
    return text
