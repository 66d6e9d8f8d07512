"""DuckDB's types under their names in Databricks SQL."""

from itertools import compress
from typing import TYPE_CHECKING, Any

from policycore.delimited import backticked

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation
    from duckdb.sqltypes import DuckDBPyType

# Unsigned numbers, ENUM, JSON and the like are absent: they compute, sort or compare otherwise.
_SIMPLE = {
    "BOOLEAN": "BOOLEAN",
    "TINYINT": "TINYINT",
    "SMALLINT": "SMALLINT",
    "INTEGER": "INT",
    "BIGINT": "BIGINT",
    "FLOAT": "FLOAT",
    "DOUBLE": "DOUBLE",
    "VARCHAR": "STRING",
    "BLOB": "BINARY",
    "DATE": "DATE",
    "TIMESTAMP": "TIMESTAMP",
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMP",
    "VARIANT": "VARIANT",
}

# Under any of DuckDB's collations, an accented e sorts before z or equals another spelling of it.
_IS_COLLATED = "'\u00e9' || {0} < 'z' OR '\u00e9' || {0} IN ('\u00c9', 'e\u0301')"


def databricks_columns(rows: "DuckDBPyRelation") -> list[tuple[str, str]]:
    """The name and type of each column. No row is read."""
    found = list(map(databricks_type, rows.types))
    # DuckDB's types do not show a collation, but an aggregate over no rows still has it.
    if strings := [number for number, each in enumerate(found) if each == "STRING"]:
        tests = (_IS_COLLATED.format(f"coalesce(any_value(#{n + 1}), '')") for n in strings)
        (answers,) = rows.limit(0).aggregate(", ".join(tests)).fetchall()
        for number in compress(strings, answers):
            found[number] = "STRING COLLATE DUCKDB"
    return list(zip(rows.columns, found, strict=True))


def databricks_type(duckdb_type: "DuckDBPyType") -> str:
    """The type as SQL text, or "" if it, or a part of it, has no counterpart."""
    kind = duckdb_type.id
    if kind not in ("decimal", "list", "map", "struct"):
        return _SIMPLE.get(str(duckdb_type), "")
    children: dict[str, Any] = dict(duckdb_type.children)
    if kind == "decimal":
        return f"DECIMAL({children['precision']},{children['scale']})"
    parts = {name: databricks_type(child) for name, child in children.items()}
    if not all(parts.values()) or not all(parts):
        return ""
    if kind == "struct":
        return f"STRUCT<{', '.join(f'{backticked(name)}: {part}' for name, part in parts.items())}>"
    return f"{'ARRAY' if kind == 'list' else 'MAP'}<{', '.join(parts.values())}>"
