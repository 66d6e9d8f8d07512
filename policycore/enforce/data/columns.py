"""Gives rows from files the table's columns and types, or says where they do not fit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from policycore.enforce.data import inference
from policycore.enforce.data.conversions import Conversion, conversion
from policycore.enforce.data.model import FILE, ROW, FileRows, name
from policycore.enforce.data.types import nearest_type, stored_type
from policycore.errors import RequestError
from policycore.sql.model import TypedName

_ADVICE = {
    "date": " Write it as 2026-01-31.",
    "timestamp": " Write it as 2026-01-31 23:59:59.",
    "timestamp with time zone": " Write it as 2026-01-31 23:59:59.",
    **dict.fromkeys(
        ("decimal", "double", "float"), " Write it as 1234.5, with no more digits than fit."
    ),
}


class _Found(NamedTuple):
    """A column as the files have it."""

    name: str
    type: DuckDBPyType
    source: int


def with_types(
    connection: DuckDBPyConnection,
    data: Path,
    declared: Sequence[TypedName],
    sources: Sequence[FileRows],
) -> tuple[list[TypedName], str]:
    """The columns, and a query that gives them. A second source holds each file's partitions."""
    found = {}
    for number, rows in enumerate(sources):
        relation = connection.sql(rows.sql)
        for column, kind in zip(relation.columns, relation.types, strict=True):
            if column not in (FILE, ROW):
                found[column.lower()] = _Found(column, kind, number)
    if lacking := [each.name for each in declared if each.name.lower() not in found]:
        raise RequestError(f"{data} has no column {', '.join(lacking)}")
    if not found:
        raise RequestError(f"{data} names no columns: declare those of the table")

    wanted = declared or [TypedName(each.name, "") for each in found.values()]
    untyped = [found[each.name.lower()] for each in wanted if stored_type(each.type) is None]
    guessed = _guessed_types(connection, sources, untyped)
    columns = [TypedName(each.name, guessed.get(each.name.lower(), each.type)) for each in wanted]
    conversions: list[dict[TypedName, Conversion]] = [{} for _ in sources]
    for each in columns:
        held, to = found[each.name.lower()], stored_type(each.type)
        assert to is not None
        conversions[held.source][each] = conversion(name(held.name), held.type, to)

    queries = []
    for rows, converted in zip(sources, conversions, strict=True):
        _refuse_misfits(connection, rows, converted)
        listed = "".join(f", {each.value} AS {name(c.name)}" for c, each in converted.items())
        queries.append(f"(SELECT {FILE}{listed} FROM ({rows.sql}))")
    joined = queries[0] + "".join(f" JOIN {each} USING ({FILE})" for each in queries[1:])
    return columns, f"SELECT {', '.join(name(each.name) for each in columns)} FROM {joined}"


def _guessed_types(
    connection: DuckDBPyConnection, sources: Sequence[FileRows], columns: list[_Found]
) -> dict[str, str]:
    """Types of Databricks SQL, by the columns' names in lower case."""
    guessed: dict[str, str] = {}
    for number, rows in enumerate(sources):
        types = {each.name: each.type for each in columns if each.source == number}
        types = inference.types_of(connection, rows.sql, types) if rows.is_text else types
        guessed |= {column.lower(): nearest_type(kind) for column, kind in types.items()}
    return guessed


def _refuse_misfits(
    connection: DuckDBPyConnection, rows: FileRows, conversions: dict[TypedName, Conversion]
) -> None:
    """The value is not shown, since its row may be hidden from the asker."""
    doubted = [column for column, each in conversions.items() if each.misfit != "false"]
    if not doubted:
        return
    cases = " ".join(f"WHEN {conversions[each].misfit} THEN {n}" for n, each in enumerate(doubted))
    first = connection.sql(
        f"FROM (SELECT {FILE}, {ROW}, CASE {cases} END AS __pc_column FROM ({rows.sql}))"
        " WHERE __pc_column IS NOT NULL ORDER BY ALL LIMIT 1"
    )
    for file, row, number in first.fetchall():
        column, written = doubted[number]
        advice = _ADVICE.get(getattr(stored_type(written), "id", ""), "") * rows.is_text
        raise RequestError(
            f"{rows.place(file, row)}: a value in column {column} does not fit its type,"
            f" {written.upper()}.{advice}"
        )
