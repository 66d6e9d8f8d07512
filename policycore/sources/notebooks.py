"""Databricks notebooks in source form, cut into cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = re.compile(r"\s*(--|#|//) ?Databricks notebook source", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*(?:--|#|//) COMMAND -{3,}\s*")
_MAGIC = re.compile(r"\s*(?:--|#|//) MAGIC(?: |$)")
_COMMAND = re.compile(r"\s*%([\w-]+)")
_SQL_NOTEBOOK_MARK = re.compile(r"^\s*-- (COMMAND -{3,}|MAGIC %)", re.MULTILINE)
_LANGUAGES = {"--": "sql", "#": "python", "//": "scala"}


class Cell(NamedTuple):
    """Markers are blanked out of `text`, so that lines and columns stay as in the file."""

    language: str  # "sql", "python", "run", "md" and so on
    text: str
    first_line: int


def notebook_language(text: str) -> str | None:
    """The default language, or None if the text is no notebook."""
    if header := _HEADER.match(text):
        return _LANGUAGES[header[1]]
    # Cells that were pasted without the header still hold live SQL that looks like comments.
    is_pasted = ("-- COMMAND" in text or "-- MAGIC" in text) and _SQL_NOTEBOOK_MARK.search(text)
    return "sql" if is_pasted else None


def cells(text: str, default_language: str) -> Iterator[Cell]:
    lines = text.split("\n")
    ends = [number for number, line in enumerate(lines) if _SEPARATOR.fullmatch(line)]
    for start, end in zip([0, *(n + 1 for n in ends)], [*ends, len(lines)], strict=True):
        cell = lines[start:end]
        magic = [_MAGIC.match(line) for line in cell]
        if not any(magic):
            yield Cell(default_language, "\n".join(cell), start + 1)
            continue
        # Each line is of one sort, and is blank in the text of the other.
        pairs = list(zip(cell, magic, strict=True))
        plain = "\n".join("" if mark else line for line, mark in pairs)
        marked = "\n".join(" " * m.end() + line[m.end() :] if m else "" for line, m in pairs)
        if command := _COMMAND.match(marked):
            blank = " " * (len(command[1]) + 1)
            marked = marked.replace(f"%{command[1]}", blank, 1)
        yield Cell(command[1].lower() if command else default_language, marked, start + 1)
        yield Cell(default_language, plain, start + 1)
