"""Text, colour, tables, CSV and JSON on standard output."""

import csv
import json
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from policycore.cli import escaping
from policycore.errors import printable
from policycore.explain import tree

_DIFF_STYLES = {"+": "green", "-": "red", "~": "yellow", " ": "dim"}


def write(text: str) -> None:
    print(escaping.as_text(text))


def write_sql(sql: str, dialect: str = "databricks") -> None:
    print(escaping.as_sql(sql, dialect))


def write_json(value: Any) -> None:
    try:
        text = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    except orjson.JSONEncodeError:  # a file's name need not be Unicode, and only json escapes that
        text = json.dumps(value, indent=2).encode()
    sys.stdout.flush()
    sys.stdout.buffer.write(escaping.as_text(text.decode()).encode() + b"\n")


def write_styled(lines: Iterable[Sequence[tuple[str, str]]]) -> None:
    """Pieces of text with their styles: in colour on a terminal, and plain in a pipe."""
    if not sys.stdout.isatty():
        for line in lines:
            write("".join(text for text, _ in line))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for line in lines:
        console.print(Text.assemble(*((escaping.as_text(text), style) for text, style in line)))


def write_diff(text: str) -> None:
    write_styled([(line, _DIFF_STYLES.get(line[:1], ""))] for line in text.split("\n"))


def write_tree(lines: Iterable[tree.Line]) -> None:
    """On a terminal, long lines break between words and keep clear of the branches."""
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        lines = (part for line in lines for part in tree.wrapped(line, width))
    write_styled(lines)


def cells(titles: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    return [[_cell(row.get(title)) for title in titles] for row in rows]


def write_csv(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([titles, *([inert(cell) for cell in row] for row in rows)])


def write_table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The cells must be printable."""
    table = [[title.upper() for title in titles], *rows]
    widths = [max(map(_width, column)) for column in zip(*table, strict=True)]
    padded = ["  ".join(map(_padded, row, widths)).rstrip() for row in table]
    write_styled([[(padded[0], "bold")]])
    if rows:
        print("\n".join(padded[1:]))


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two places."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _cell(value: object) -> str:
    text = "; ".join(value) if isinstance(value, list) else value
    return "" if text is None else printable(str(text))


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip("\t\n")[:1] in ("=", "+", "-", "@") else cell
