"""Databricks and Jupyter notebooks: their cells, and which of them run others."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from policycore.errors import Origin, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.sources import files

_HEADER = re.compile(r"\s*(--|#|//)\s?Databricks\snotebook\ssource", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*(?:--|#|//)\s*COMMAND\s+-{3,}\s*")
_MAGIC = re.compile(r"\s*(?:--|#|//)\s*MAGIC(?:\s|$)")  # any blank, or a line would be lost
_COMMAND = re.compile(r"\s*(%%?([\w-]+))")
_SQL_NOTEBOOK_MARK = re.compile(r"^\s*-- (COMMAND -{3,}|MAGIC %)", re.MULTILINE)
# IPython's, after whose line the cell goes on in Python.
_LINE_MAGICS = {"pip", "uv", "load_ext", "reload_ext", "autoreload", "matplotlib", "config", "env"}
_LANGUAGES = {"--": "sql", "#": "python", "//": "scala"}
_SUFFIXES = (".py", ".sql", ".ipynb")
_CALL = re.compile(r"""(?:%run\s|notebook\.run\()\s*(?:\\?["']([^"'\\\n]+)|([^\s"\\]+))""")


class NotebookCell(NamedTuple):
    """Markers are blanked out of `text`, so that lines and columns stay as in the file."""

    language: str  # "sql", "python", "run", "md" and so on
    text: str
    first_line: int
    address: str = ""  # in a Jupyter notebook, where lines count from the start of the cell


def placed(item: Item, origin: Origin) -> Item:
    if isinstance(item, s.Perhaps):
        item.statement.origin = origin
    if isinstance(item, s.Statement):
        item.origin = origin
        return item
    return item._replace(origin=origin)


def notebook_language(text: str) -> str | None:
    """The default language, or None if the text is no notebook."""
    if header := _HEADER.match(text):
        return _LANGUAGES[header[1]]
    # Cells that were pasted without the header still hold live SQL that looks like comments.
    is_pasted = ("-- COMMAND" in text or "-- MAGIC" in text) and _SQL_NOTEBOOK_MARK.search(text)
    return "sql" if is_pasted else None


def cells(text: str, default_language: str) -> Iterator[NotebookCell]:
    lines = text.split("\n")
    ends = [number for number, line in enumerate(lines) if _SEPARATOR.fullmatch(line)]
    for start, end in zip([0, *(n + 1 for n in ends)], [*ends, len(lines)], strict=True):
        cell = lines[start:end]
        magic = [_MAGIC.match(line) for line in cell]
        if not any(magic):
            yield NotebookCell(default_language, "\n".join(cell), start + 1)
            continue
        # Each line is of one sort, and is blank in the text of the other.
        pairs = list(zip(cell, magic, strict=True))
        plain = "\n".join("" if mark else line for line, mark in pairs)
        marked = "\n".join(" " * m.end() + line[m.end() :] if m else "" for line, m in pairs)
        yield _commanded(NotebookCell(default_language, marked, start + 1))
        yield NotebookCell(default_language, plain, start + 1)


def whole_script(text: str, language: str) -> NotebookCell:
    """A file that is no notebook. It may be one cell that was pasted with its `%sql`."""
    cell = NotebookCell(language, text, 1)
    return _commanded(cell) if re.match(r"\s*%(sql|python)\s", text) else cell


def _commanded(cell: NotebookCell) -> NotebookCell:
    """The cell in the language of the `%command` that it starts with, if any."""
    if not (command := _COMMAND.match(cell.text)):
        return cell
    if command[2] in _LINE_MAGICS and cell.language == "python":
        return cell
    text = cell.text.replace(command[1], " " * len(command[1]), 1)
    return cell._replace(language=command[2].lower(), text=text)


def is_jupyter(document: Any) -> bool:
    return isinstance(document, dict) and "nbformat" in document


def jupyter_cells(document: Any, file: str) -> list[NotebookCell]:
    from policycore.sources.records import Record  # plain SQL needs none of it

    notebook = Record(document, Origin(file))
    if "cells" not in notebook.fields:
        raise Refusal("this notebook has no list of cells", "Save it in nbformat 4.", "syntax")
    metadata = notebook.record("metadata")
    language = (
        metadata.record("application/vnd.databricks.v1+notebook").optional("language")
        or metadata.record("language_info").optional("name")
        or metadata.record("kernelspec").optional("language")
    )
    found = []
    for number, cell in enumerate(notebook.records("cells"), 1):
        if cell.optional("cell_type") == "code":
            source = cell.value("source")
            text = source if isinstance(source, str) else "".join(cell.texts("source"))
            plain = NotebookCell(
                language.lower() or "python", text.replace("\r\n", "\n"), 1, f"cell {number}"
            )
            found.append(_commanded(plain))
    return found


class Callers:
    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._paths = paths

    def run(self, path: Path) -> bool:
        """Whether the text of another file seems to run this one."""
        return _stem(path) in self._called

    @cached_property
    def _called(self) -> set[str]:
        found: set[str] = set()
        for path in (each for each in self._paths if each.suffix.lower() in _SUFFIXES):
            with suppress(Refusal):  # it is reported when its turn comes
                names = map("".join, _CALL.findall(files.read_text(path)))
                found.update(_stem(path.parent / each) for each in names)
        return found


def _stem(path: Path) -> str:
    whole = os.path.abspath(path)
    return whole.removesuffix(path.suffix) if path.suffix.lower() in _SUFFIXES else whole
