"""SQL that gives a value from a file its column's type, and tells whether that would change it.

DuckDB's own casts round 2.7 to 3, read 01-02-03 as a day in the year 1, and drop a time zone.
"""

from typing import NamedTuple

import duckdb
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from policycore.delimited import single_quoted
from policycore.enforce.data.model import name
from policycore.enforce.data.types import JSON, children, is_encoded_variant

_WHOLE = r"[+-]?(\d+|\d{1,15}\.0*)"  # pandas writes 3.0 in a column that has gaps
_FLOAT = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:nan|inf|infinity))"
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_TIME = r"[ T]\d\d?:\d\d(:\d\d(\.\d*)?)?"
_SPELLINGS = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), _WHOLE),
    **dict.fromkeys(("float", "double"), _FLOAT),
    "date": rf"{_DAY}([ T]00:00(:00(\.0*)?)?Z?)?",
    "timestamp": rf"{_DAY}({_TIME}Z?)?",
    "timestamp with time zone": rf"{_DAY}({_TIME}(Z|[+-][\d:]+| [A-Za-z][\w/+-]*)?)?",
    "interval": r".*[A-Za-z:].*",  # a bare number would be taken for seconds
}
_APPROXIMATE = ("float", "double")
_NESTED = ("list", "array", "map", "struct")


class Conversion(NamedTuple):
    value: str  # it never fails, so a row that is hidden cannot make a query fail
    misfit: str  # true if the value is wrong; false or NULL otherwise


def conversion(sql: str, source: DuckDBPyType, to: DuckDBPyType, depth: int = 0) -> Conversion:
    if str(source) == str(to):
        return Conversion(sql, "false")
    if source.id == "variant":
        return conversion(f"CAST({sql} AS JSON)", JSON, to, depth)
    if is_encoded_variant(source) and str(to) == "JSON":
        value = f"TRY(variant_bytes_to_variant(({sql}).metadata || ({sql}).value)::JSON)"
        return Conversion(value, f"(({sql}).value IS NOT NULL AND {value} IS NULL)")
    if source.id == "null":
        return Conversion(f"NULL::{to}", "false")
    if str(source) == "JSON":
        return _from_json(sql, to, depth)
    if source.id == "varchar" and (to.id in _NESTED or str(to) == "JSON"):
        parsed = f"TRY_CAST({sql} AS JSON)"
        value, misfit = conversion(parsed, JSON, to, depth)
        return Conversion(value, f"({sql} IS NOT NULL AND {parsed} IS NULL OR {misfit})")
    if str(to) == "JSON":
        return Conversion(f"to_json({sql})", "false")
    if source.id in _NESTED or to.id in _NESTED:
        return _nested(sql, source, to, depth)
    value, is_same = _from_text(sql, to) if source.id == "varchar" else _from_value(sql, source, to)
    return Conversion(
        value, f"({sql} IS NOT NULL AND ({value} IS NULL OR ({is_same}) IS NOT TRUE))"
    )


def _from_text(sql: str, to: DuckDBPyType) -> tuple[str, str]:
    """The value, and whether it is what the text says."""
    if to.id == "blob":
        return f"encode({sql})", "true"
    if to.id == "boolean":
        return f"TRY_CAST(trim({sql}) AS {to})", "true"
    value = f"TRY_CAST({sql} AS {to})"
    if to.id == "decimal":
        digits = rf"[+-]?\d*(\.\d{{0,{children(to)['scale']}}}0*)?"
        by_exponent = (
            f"{_spelt(sql, '.*[eE].*')} AND {value}::TEXT::DOUBLE = TRY_CAST({sql} AS DOUBLE)"
        )
        return value, f"CASE WHEN {_spelt(sql, digits)} THEN true ELSE {by_exponent} END"
    is_same = _spelt(sql, _SPELLINGS[to.id]) if to.id in _SPELLINGS else "true"
    if to.id in _APPROXIMATE:
        is_same += f" AND (NOT isinf({value}) OR {sql} ILIKE '%inf%')"
    return value, is_same


def _spelt(sql: str, pattern: str) -> str:
    spaced = rf"\s*(?:{pattern})\s*"
    return f"regexp_full_match({sql}, {single_quoted(spaced)})"


def _from_value(sql: str, source: DuckDBPyType, to: DuckDBPyType) -> tuple[str, str]:
    if (source.id, to.id) == ("blob", "varchar"):  # old writers did not mark their strings
        return f"TRY(decode({sql}))", "true"
    value = f"TRY_CAST({sql} AS {to})"
    if source.id.startswith("timestamp") and to.id.startswith("timestamp"):
        return value, "true"  # nanoseconds are cut, as they are from text
    if to.id in (*_APPROXIMATE, "varchar"):
        return value, "true"
    return value, f"TRY_CAST({value} AS {source}) = {sql}"


def _from_json(sql: str, to: DuckDBPyType, depth: int) -> Conversion:
    if to.id not in _NESTED:
        return conversion(f"({sql} ->> '$')", VARCHAR, to, depth)
    if to.id == "struct":
        fields = ", ".join(f"{name(each)} := {_member(f'j{depth}', each)}" for each in children(to))
        opened = f"list_transform([{sql}], lambda j{depth}: struct_pack({fields}))[1]"
        shape = duckdb.struct_type(dict.fromkeys(children(to), JSON))
    else:
        shape = duckdb.list_type(JSON) if to.id == "list" else duckdb.map_type(VARCHAR, JSON)
        opened = f"TRY_CAST({sql} AS {shape})"
    expected = "ARRAY" if to.id == "list" else "OBJECT"
    opened = f"CASE WHEN json_type({sql}) = '{expected}' THEN {opened} END"
    value, misfit = conversion(opened, shape, to, depth + 1)
    return Conversion(value, f"(json_type({sql}) <> 'NULL' AND {opened} IS NULL OR {misfit})")


def _member(document: str, field: str) -> str:
    """An object's value for a field, whatever the letter case of its key."""
    wanted = single_quoted(field.lower())
    key = f"list_filter(json_keys({document}), lambda k: lower(k) = {wanted})[1]"
    return f"json_extract({document}, '/' || replace(replace({key}, '~', '~0'), '/', '~1'))"


def _nested(sql: str, source: DuckDBPyType, to: DuckDBPyType, depth: int) -> Conversion:
    item = f"x{depth}"

    def over(items: str, each: Conversion) -> Conversion:
        misfits = f"list_transform({items}, lambda {item}: {each.misfit})"
        return Conversion(
            f"list_transform({items}, lambda {item}: {each.value})",
            f"list_contains({misfits}, true)",
        )

    if source.id in ("list", "array") and to.id == "list":
        inner = children(source)["child"], children(to)["child"]
        return over(sql, conversion(item, *inner, depth + 1))
    if source.id == to.id == "map":
        value, misfit = over(f"map_entries({sql})", _fields(item, source, to, depth + 1))
        value = f"TRY(map_from_entries({value}))"  # two keys may have become one
        return Conversion(value, f"({sql} IS NOT NULL AND {value} IS NULL OR {misfit})")
    if source.id == to.id == "struct":
        value, misfit = over(f"[{sql}]", _fields(item, source, to, depth + 1))
        return Conversion(f"{value}[1]", misfit)
    return Conversion(f"NULL::{to}", f"{sql} IS NOT NULL")


def _fields(sql: str, source: DuckDBPyType, to: DuckDBPyType, depth: int) -> Conversion:
    """They go by name. One that the file lacks is NULL, as it is in files older than the field."""
    held = {
        field.lower(): (f"struct_extract({sql}, {single_quoted(field)})", kind)
        for field, kind in children(source).items()
    }
    fields = {
        field: conversion(*held.get(field.lower(), (f"NULL::{kind}", kind)), kind, depth)
        for field, kind in children(to).items()
    }
    packed = ", ".join(f"{name(field)} := {each.value}" for field, each in fields.items())
    return Conversion(
        f"CASE WHEN {sql} IS NOT NULL THEN struct_pack({packed}) END",
        f"({' OR '.join(each.misfit for each in fields.values())})",
    )
