"""What the finding, the reading and the typing of data files hand to one another."""

import glob
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from policycore.delimited import single_quoted
from policycore.rewriting.results import quoted_for

# The columns that a reader adds to its rows. No query can name them.
FILE = "__pc_file"  # the position of the row's file among the table's parts
ROW = "__pc_row"  # the row's position in its file, from 1, where the format has lines to point at

STAGE = "__pc_stage"  # the table in which rows that were copied wait for their types


class Part(NamedTuple):
    """One file of a table, and the values that all its rows have in the partition columns."""

    path: Path
    partition: dict[str, str | None]


class FileRows(NamedTuple):
    """A table's rows as its files hold them, before they are given the table's types."""

    sql: str  # a query, which also has the columns FILE and ROW
    place: Callable[[int, int], str]  # from FILE and ROW to words that lead a user there
    is_text: bool = False  # the files name no types


def name(text: str) -> str:
    return quoted_for(text, "duckdb")


def file_list(paths: Iterable[Path]) -> str:
    """For DuckDB's readers, which would take a `*` in a file's name for a pattern."""
    return f"[{', '.join(single_quoted(glob.escape(os.path.realpath(each))) for each in paths)}]"
