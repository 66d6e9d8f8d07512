"""The types in which DuckDB keeps a table's columns."""

from functools import lru_cache
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from policycore.enforce.data.model import name
from policycore.enforce.duckdb_types import databricks_type
from policycore.sql.inlining import data_type

JSON = duckdb.sqltype("JSON")

_Type = exp.DataType.Type
_STORED = {
    **{_Type[each]: each for each in ("BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT")},
    **{_Type[each]: each for each in ("DOUBLE", "DATE", "TIMESTAMPTZ", "INTERVAL")},
    **dict.fromkeys((*exp.DataType.TEXT_TYPES, _Type.NULL), "TEXT"),
    _Type.TIMESTAMPLTZ: "TIMESTAMPTZ",
    _Type.TIMESTAMPNTZ: "TIMESTAMP",
    _Type.BINARY: "BLOB",
    _Type.VARIANT: "JSON",
}
# For the types of Parquet that Databricks lacks. Any other, such as UUID or TIME, becomes text.
_WIDER = {
    "utinyint": "SMALLINT",
    "usmallint": "INT",
    "uinteger": "BIGINT",
    "ubigint": "DECIMAL(20,0)",
    "hugeint": "DECIMAL(38,0)",
    **dict.fromkeys(("timestamp_s", "timestamp_ms", "timestamp_ns"), "TIMESTAMP"),
}


@lru_cache(maxsize=256)
def stored_type(declared: str) -> DuckDBPyType | None:
    """For a type of Databricks SQL. None if it is unknown, or incomplete like a bare ARRAY."""
    try:
        return duckdb.sqltype(_spelt(parsed)) if (parsed := data_type(declared)) else None
    except (duckdb.Error, LookupError):
        return None


def _spelt(kind: exp.DataType) -> str:
    inner = kind.expressions
    if kind.this == _Type.ARRAY:
        return f"{_spelt(inner[0])}[]"
    if kind.this == _Type.MAP:
        return f"MAP({', '.join(map(_spelt, inner))})"
    if kind.this == _Type.STRUCT:
        return f"STRUCT({', '.join(f'{name(each.name)} {_spelt(each.kind)}' for each in inner)})"
    if kind.this == _Type.DECIMAL:
        return kind.sql("duckdb") if inner else "DECIMAL(10, 0)"
    if isinstance(kind.this, exp.Interval):
        return "INTERVAL"
    return _STORED[kind.this]


def nearest_type(found: DuckDBPyType) -> str:
    """The type of Databricks SQL for a column that only its file gives a type."""
    return databricks_type(_widened(found))


def _widened(found: DuckDBPyType) -> DuckDBPyType:
    if str(found) == "JSON" or is_encoded_variant(found):
        return duckdb.sqltype("VARIANT")
    if found.id in ("list", "array"):
        return duckdb.list_type(_widened(children(found)["child"]))
    if found.id == "map":
        return duckdb.map_type(*map(_widened, children(found).values()))
    if found.id == "struct":
        return duckdb.struct_type({field: _widened(e) for field, e in children(found).items()})
    return found if databricks_type(found) else duckdb.sqltype(_WIDER.get(found.id, "TEXT"))


def is_encoded_variant(kind: DuckDBPyType) -> bool:
    """Delta keeps a variant as two binary fields."""
    fields = children(kind) if kind.id == "struct" else {}
    return {field: each.id for field, each in fields.items()} == {
        "metadata": "blob",
        "value": "blob",
    }


def children(kind: DuckDBPyType) -> dict[str, Any]:
    """An array's `child`, a map's `key` and `value`, a struct's fields or a decimal's `scale`."""
    return dict(kind.children)
