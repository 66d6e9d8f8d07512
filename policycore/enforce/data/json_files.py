"""JSON lines, or an array of objects, with every value as JSON."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from duckdb import DuckDBPyConnection, InvalidInputException

from policycore import limits
from policycore.delimited import single_quoted
from policycore.enforce.data.model import FILE, ROW, STAGE, FileRows, file_list, name
from policycore.enforce.data.unpacking import plain_files
from policycore.errors import RequestError

_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_STRING_OR_NUMBER = r'("(?:[^"\\]|\\.)*")|(-?\d[\d.eE+-]*)'


def read(
    connection: DuckDBPyConnection,
    paths: Sequence[Path],
    wanted: Collection[str],
    exact: Collection[str],
    scratch: Path,
) -> FileRows:
    """Reads the `wanted` keys, or all if none is named. `exact` columns get numbers as strings."""
    plain = plain_files(paths, scratch)

    def place(file: int, row: int) -> str:
        return f"{paths[file]}:{next(islice(_lines(paths[file], plain[file]), row - 1, None))}"

    connection.execute(f"CREATE OR REPLACE TABLE {STAGE} ({FILE} INT, {ROW} BIGINT, record JSON)")
    for number, path in enumerate(plain):
        try:
            connection.execute(
                f"INSERT INTO {STAGE} SELECT {number}, row_number() OVER (), json"
                f" FROM read_json_objects({file_list([path])}, format = 'auto',"
                " hive_partitioning = false, compression = 'uncompressed')"
            )
        except InvalidInputException:  # its message may quote the record
            max(_lines(paths[number], path), default=0)
            raise RequestError(
                f"{paths[number]} must hold objects of under 16 MB, one a line or in one array"
            ) from None
    others = f"SELECT {FILE}, {ROW} FROM {STAGE} WHERE NOT starts_with(record, '{{') ORDER BY ALL"
    for file, row in connection.sql(f"{others} LIMIT 1").fetchall():
        raise RequestError(f"{place(file, row)}: each row must be a JSON object")
    spellings = _spellings(connection, paths[0], wanted)
    connection.execute(f"CREATE OR REPLACE TABLE {STAGE} AS {_columns(spellings, exact)}")
    return FileRows(f"FROM {STAGE}", place, is_text=True)


def _spellings(
    connection: DuckDBPyConnection, path: Path, wanted: Collection[str]
) -> dict[str, list[str]]:
    """The keys that stand for each column. Spark leaves out a key whose value is NULL."""
    found = connection.sql(f"""
        SELECT key FROM (
            SELECT {FILE}, {ROW}, unnest(keys) AS key, generate_subscripts(keys, 1) AS position
            FROM (SELECT *, json_keys(record) AS keys FROM {STAGE}))
        GROUP BY key ORDER BY min(({FILE}::HUGEINT << 80) + ({ROW}::HUGEINT << 32) + position)
    """).fetchall()
    keys: dict[str, list[str]] = {}
    for (key,) in found:
        keys.setdefault(key.lower(), []).append(key)
    if not wanted and len(keys) > limits.DATA_COLUMNS:
        raise RequestError(f"{path} has over {limits.DATA_COLUMNS:,} keys: declare the columns")
    columns = wanted or [first for first, *_ in keys.values() if first]
    spellings = {column: keys.get(column.lower(), []) for column in columns}
    if keys and not any(spellings.values()):
        raise RequestError(f"{path}: no object has any of the keys {', '.join(wanted)}")
    return spellings


def _columns(spellings: dict[str, list[str]], exact: Collection[str]) -> str:
    """A query that parses each record once, and not once for each column."""
    keys = {key: n for n, key in enumerate((e for each in spellings.values() for e in each), 1)}
    pointers = ", ".join(
        single_quoted("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys
    )
    columns = []
    for column, written in spellings.items():
        values = "__pc_exact" if column in exact else "__pc_values"
        given = "".join(f"nullif({values}[{keys[key]}]::TEXT, 'null'), " for key in written)
        columns.append(f", coalesce({given}NULL)::JSON AS {name(column)}")
    return (
        f"SELECT {FILE}, {ROW}{''.join(columns)} FROM (SELECT {FILE}, {ROW},"
        f" json_extract(record, [{pointers}]::TEXT[]) AS __pc_values,"
        f" json_extract({_numbers_as_strings('record')}, [{pointers}]::TEXT[]) AS __pc_exact"
        f" FROM {STAGE})"
    )


def _numbers_as_strings(record: str) -> str:
    """DuckDB reads a fraction as a double, which loses a decimal's digits after the sixteenth.

    A replacement cannot depend on which of the two matched. So it puts marks, which JSON cannot
    hold, around the number, and those with nothing between them are taken out.
    """
    marked = f"regexp_replace({record}, {single_quoted(_STRING_OR_NUMBER)}, '\\1\x01\\2\x02', 'g')"
    return f"translate(replace({marked}, '\x01\x02', ''), '\x01\x02', '\"\"')"


def _lines(path: Path, plain: Path) -> Iterator[int]:
    """The line on which each record starts. Only an error needs it."""
    text, decoder = plain.read_text(encoding="utf-8"), json.JSONDecoder()
    is_array = text.lstrip().startswith("[")
    line, start, end = 1, 0, text.find("[") + 1 if is_array else 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and text[gap.end() : gap.end() + 1] not in "]":
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        yield line
        try:
            _, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise RequestError(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from None
        except (RecursionError, ValueError):
            raise RequestError(f"{path}:{line}: this value is too deep or too long") from None
    if gap and "," in gap[0]:
        line = text.count("\n", 0, end) + 1
        raise RequestError(f"{path}:{line}: this is not JSON: a comma follows the last object")
