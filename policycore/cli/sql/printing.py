"""Fetches a query's rows, and prints them as a table, as CSV or as JSON."""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from duckdb import DuckDBPyRelation
from duckdb.sqltypes import DuckDBPyType

from policycore.cli import escaping, output
from policycore.cli.answers import Answer
from policycore.cli.sql import spelling
from policycore.delimited import double_quoted
from policycore.errors import INCOMPLETE, printable

_NEEDS_QUOTES = re.compile(r'[",\n]|\A\Z')


class FetchedRows(NamedTuple):
    titles: list[str]
    types: list[DuckDBPyType]
    rows: list[tuple[Any, ...]]


def fetch(query: DuckDBPyRelation) -> FetchedRows:
    casts = (f"CAST(#{n} AS {spelling.fetched_as(kind)})" for n, kind in enumerate(query.types, 1))
    return FetchedRows(query.columns, query.types, query.project(", ".join(casts)).fetchall())


def write(result: FetchedRows, form: str, answer: Answer) -> None:
    if form == "json":
        titles, converters = _distinct(result.titles), list(map(spelling.to_json, result.types))
        rows = (zip(titles, converters, row, strict=True) for row in result.rows)
        answer.write_json([{title: to(each) for title, to, each in row} for row in rows])
    elif form == "csv":
        sys.stdout.writelines(f"{escaping.as_text(line)}\n" for line in _csv(result, answer))
    else:
        answer.start_text()
        cells = [["NULL" if e is None else printable(e) for e in row] for row in _texts(result)]
        output.write_table(list(map(printable, result.titles)), cells)


def _texts(result: FetchedRows) -> Iterator[list[str | None]]:
    spellers = list(map(spelling.to_text, result.types))
    for row in result.rows:
        yield [None if e is None else spell(e) for spell, e in zip(spellers, row, strict=True)]


def _csv(result: FetchedRows, answer: Answer) -> Iterator[str]:
    """NULL is an empty cell and the empty string is "". The `csv` module writes both alike."""
    is_string = [str(kind) == "VARCHAR" for kind in result.types]  # -5 is a number, and no formula
    is_marked = bool(answer.problems)
    titles = _distinct(result.titles + ["answer"] * is_marked)
    yield ",".join(_quoted(output.inert(each)) for each in titles)
    rows: Iterator[Sequence[str | None]] = _texts(result)
    for row in rows if result.rows else [[None] * len(is_string)] * is_marked:
        cells = [
            "" if cell is None else _quoted(output.inert(cell) if guarded else cell)
            for cell, guarded in zip(row, is_string, strict=True)
        ]
        yield ",".join(cells + [INCOMPLETE] * is_marked)


def _quoted(cell: str) -> str:
    return double_quoted(cell) if _NEEDS_QUOTES.search(cell) else cell


def _distinct(names: list[str]) -> list[str]:
    titles: dict[str, None] = {}
    for name in names:
        while name in titles:
            name += "_"
        titles[name] = None
    return list(titles)
