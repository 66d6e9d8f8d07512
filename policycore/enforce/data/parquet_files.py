"""Parquet, which stays in its files: a query reads only the columns that it needs."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from policycore.enforce.data.model import FILE, ROW, FileRows, file_list
from policycore.errors import RequestError


def read(connection: DuckDBPyConnection, paths: Sequence[Path]) -> FileRows:
    try:
        columns = connection.sql(f"FROM {_scan(paths)}").columns
    except duckdb.Error:
        raise RequestError(f"{_damaged(connection, paths)}: cannot read it as Parquet") from None
    if reserved := {FILE, ROW}.intersection(map(str.lower, columns)):
        raise RequestError(f"{paths[0]}: the name of the column {min(reserved)} is reserved")
    number = "file_index"
    if number in map(str.lower, columns):  # the table's own column hides DuckDB's
        scans = (f"SELECT *, {n} AS {FILE} FROM {_scan([path])}" for n, path in enumerate(paths))
        sql = f"SELECT *, 0 AS {ROW} FROM ({' UNION ALL BY NAME '.join(scans)})"
    else:
        sql = f"SELECT *, {number} AS {FILE}, 0 AS {ROW} FROM {_scan(paths)}"
    return FileRows(sql, lambda file, _: str(paths[file]))


def _scan(paths: Sequence[Path]) -> str:
    """DuckDB's own partitions would take in the folders above the table's, too."""
    return f"read_parquet({file_list(paths)}, union_by_name = true, hive_partitioning = false)"


def _damaged(connection: DuckDBPyConnection, paths: Sequence[Path]) -> Path:
    for path in paths:
        try:
            connection.sql(f"FROM {_scan([path])}")
        except duckdb.Error:
            return path
    return paths[0].parent  # each can be read, but their types do not agree
