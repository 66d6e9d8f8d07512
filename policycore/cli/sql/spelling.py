"""A result's values, spelt as Databricks shows them.

DuckDB hands over each number, day and interval as text. Python's own types would give a FLOAT
false digits, count a month as 30 days, and end with the year 9999.
"""

import re
from base64 import b64encode
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import duckdb
import orjson
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from policycore.enforce.data.types import children

Convert = Callable[[Any], Any]

_SIGNED = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_WHOLE = (*_SIGNED, *(f"u{each}" for each in _SIGNED))
_NOT_FINITE = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_VARIANT_PIECE = re.compile(r'("(?:[^"\\]|\\.)*+")|((?i:-?nan|-?inf(?:inity)?))|\s+|,(?=\s*[]}])')
_INTERVAL = re.compile(
    r"(?:(-?\d+) years? ?)?(?:(-?\d+) months? ?)?(?:(-?\d+) days? ?)?(?:(-?)(\d+):(\d+):([\d.]+))?"
)


def fetched_as(kind: DuckDBPyType) -> DuckDBPyType:
    """The type to which a column is cast before it comes to Python."""
    if kind.id in ("list", "array"):
        return duckdb.list_type(fetched_as(children(kind)["child"]))
    if kind.id == "map":
        return duckdb.map_type(*map(fetched_as, children(kind).values()))
    if kind.id in ("struct", "tuple"):
        return duckdb.struct_type(
            {field: fetched_as(each) for field, each in _fields(kind).items()}
        )
    if kind.id == "variant":
        return duckdb.sqltype("JSON")
    return kind if kind.id in (*_WHOLE, "boolean", "blob", "varchar") else VARCHAR


def to_text(kind: DuckDBPyType) -> Convert:
    """For a value that is not NULL. Arrays, maps, structs and variants are written as JSON."""
    if kind.id in ("list", "array", "map", "struct", "tuple", "variant") or str(kind) == "JSON":
        as_json = to_json(kind, decimal=orjson.Fragment)
        return lambda value: orjson.dumps(as_json(value)).decode()
    return _SPELLERS.get(kind.id, _timestamp if kind.id.startswith("timestamp") else str)


def to_json(kind: DuckDBPyType, decimal: Convert = str) -> Convert:
    """What a JSON number cannot hold exactly becomes a string."""
    convert = _to_json(kind, decimal)
    return lambda value: None if value is None else convert(value)


def _to_json(kind: DuckDBPyType, decimal: Convert) -> Convert:
    if kind.id in ("list", "array"):
        item = to_json(children(kind)["child"], decimal)
        return lambda items: [item(each) for each in items]
    if kind.id == "map":
        key, item = to_text(children(kind)["key"]), to_json(children(kind)["value"], decimal)
        if fetched_as(children(kind)["key"]).id in ("list", "map", "struct"):  # no key of a dict
            return lambda pairs: dict(
                zip(map(key, pairs["key"]), map(item, pairs["value"]), strict=True)
            )
        return lambda pairs: {key(k): item(v) for k, v in pairs.items()}
    if kind.id in ("struct", "tuple"):
        fields = {field: to_json(each, decimal) for field, each in _fields(kind).items()}
        return lambda struct: {field: each(struct[field]) for field, each in fields.items()}
    if kind.id == "variant" or str(kind) == "JSON":
        return _variant
    if kind.id == "decimal":
        return lambda text: decimal(_decimal(text))
    if kind.id in ("float", "double"):
        return lambda text: _NOT_FINITE.get(text) or float(text)
    if kind.id in _WHOLE:
        return lambda number: number if -(1 << 63) <= number < 1 << 63 else str(number)
    return bool if kind.id == "boolean" else to_text(kind)


def _fields(kind: DuckDBPyType) -> dict[str, Any]:
    return {field or f"col{n}": each for n, (field, each) in enumerate(kind.children, 1)}


def _variant(text: str) -> orjson.Fragment:
    """On one line, with its numbers as they are. DuckDB allows a bare NaN, which JSON does not."""
    return orjson.Fragment(_VARIANT_PIECE.sub(lambda m: m[1] or (m[2] and f'"{m[2]}"') or "", text))


def _decimal(text: str) -> str:
    return text.replace(".", "0.") if text.startswith((".", "-.")) else text


def _floating(text: str) -> str:
    """As Java prints it: 1.0E7, and 1.0E-4."""
    if text in _NOT_FINITE:
        return _NOT_FINITE[text]
    if 1e-3 <= abs(number := float(text)) < 1e7 or not number:
        return text
    digits, _, exponent = f"{Decimal(text).normalize():E}".partition("E")
    return f"{digits}{'.0' * ('.' not in digits)}E{int(exponent)}"


def _day(text: str) -> str:
    """The year before 1 is 0, and one after 9999 has a sign."""
    year, dash, rest = text.partition("-")
    if " (BC)" in rest:
        return f"{'-' * (int(year) > 1)}{int(year) - 1:04}{dash}{rest.replace(' (BC)', '')}"
    return f"+{text}" if len(year) > 4 and dash else text


def _timestamp(text: str) -> str:
    return _day(text.removesuffix("+00"))


def _interval(text: str) -> str:
    """Years and months as 1-2, and days and time as 1 02:03:04.000000000."""
    found = _INTERVAL.fullmatch(text)
    assert found
    years, months, days, sign, hours, minutes, seconds = found.groups("0")
    total = 12 * int(years) + int(months)
    time = 3600 * int(hours) + 60 * int(minutes) + Decimal(seconds)
    time = 86400 * int(days) + (-time if sign == "-" else time)
    pieces = [f"{'-' * (total < 0)}{abs(total) // 12}-{abs(total) % 12}"] if total else []
    if time or not total:
        whole, rest = divmod(abs(time), 86400)
        clock = f"{int(rest // 3600):02}:{int(rest // 60 % 60):02}:{rest % 60:012.9f}"
        pieces.append(f"{'-' * (time < 0)}{whole} {clock}")
    return " ".join(pieces)


_SPELLERS: dict[str, Convert] = {
    "boolean": lambda value: "true" if value else "false",
    "blob": lambda value: b64encode(value).decode(),
    "decimal": _decimal,
    "float": _floating,
    "double": _floating,
    "date": _day,
    "interval": _interval,
}
