"""Rows under a header, from CSV, TSV or JSON, as Databricks or a spreadsheet saves them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from policycore import limits
from policycore.errors import Origin, Problem, Refusal
from policycore.sources.records import Record

SEPARATORS = ",\t;|"
_HEAD_CHARACTERS = 1 << 16
_RULE = "-+=: "  # a line of these alone is drawn between rows

Row = tuple[Origin, list[str]]


class Sheet(NamedTuple):
    """`titles` are in lower case with letters and digits only. Each row has a cell for each."""

    titles: list[str]
    origin: Origin
    rows: Iterable[Row | Problem]


def title(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.lower())


def from_text(text: str, file: str, is_header: Callable[[list[str]], object]) -> Sheet | None:
    """The table below the first line that `is_header` accepts. What is above it is its title."""
    head = _lines(text[:_HEAD_CHARACTERS])
    for number, line in enumerate(islice(head, limits.TITLE_LINES + 1), 1):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                titles = [title(cell) for cell in cells]
                if is_header(titles):
                    rows = delimited(text, file, separator, titles, number)
                    return Sheet(titles, Origin(file, number), rows)
    return None


def delimited(
    text: str, file: str, separator: str, titles: list[str], skipped: int
) -> Iterator[Row | Problem]:
    lines = islice(_lines(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width, line = len(titles), skipped + 1
    named = max(n for n, each in enumerate(titles) if each) + 1
    last_title = titles[named - 1][-1]
    try:
        for cells in reader:
            origin, line = Origin(file, line), skipped + reader.line_num + 1
            if not (cells and (cells[0].strip(_RULE) or "".join(cells).strip().strip(_RULE))):
                continue
            if len(cells) < named or (len(cells) > named and "".join(cells[named:]).strip()):
                message = f"this row has {len(cells)} cell(s), and the header has {width}"
                yield Problem(origin, "syntax", message, "Quote a cell that holds the separator.")
            # Files that were joined repeat the header. Its last letter rules out most rows cheaply.
            elif (
                cells[named - 1][-1:].lower() != last_title
                or title(cells[0]) != titles[0]
                or [*map(title, cells[:named])] != titles[:named]
            ):
                yield origin, cells
    except csv.Error as error:
        advice = 'A quote inside a quoted cell is written twice: "".'
        yield Problem(Origin(file, line), "syntax", f"cannot read this row: {error}", advice)


def _lines(text: str) -> Iterator[str]:
    """The lines one at a time, since a list or a StringIO would multiply the file's memory."""
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def from_json(document: Any, file: str) -> Sheet | None:
    """A list of objects, or a reply of the SQL statement API."""
    if isinstance(document, dict) and "manifest" in document and "statement_id" in document:
        return _statement_result(Record(document, Origin(file)))
    objects = document if isinstance(document, list) else [document]
    if not all(isinstance(each, dict) for each in objects):
        return None
    # Spark leaves out the fields that are null, so no one row need have them all.
    titles = {key: title(key) for key in {key: None for each in objects for key in each}}
    columns = list(dict.fromkeys(titles.values()))
    rows = ({titles[key]: value for key, value in each.items()} for each in objects)
    return Sheet(columns, Origin(file), _numbered(([*map(r.get, columns)] for r in rows), file))


def _statement_result(reply: Record) -> Sheet:
    manifest, result = reply.record("manifest"), reply.record("result")
    titles = [title(each.text("name")) for each in manifest.record("schema").records("columns")]
    rows = result.items("data_array")
    total = manifest.value("total_row_count")
    if manifest.value("truncated") or total not in (None, len(rows)):
        raise Refusal("this reply holds only some of the rows", "Download the whole result as CSV.")
    if not all(isinstance(row, list) and len(row) == len(titles) for row in rows):
        raise Refusal("each row of data_array must have a value for each column", kind="syntax")
    return Sheet(titles, reply.origin, _numbered(rows, reply.origin.file))


def _numbered(rows: Iterable[list[Any]], file: str) -> Iterator[Row]:
    for number, values in enumerate(rows, 1):
        yield Origin(file, address=f"row {number}"), [_cell(value) for value in values]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)
