"""Columns, parameters and their types, as the API writes them."""

from itertools import accumulate
from typing import Any

import orjson

from policycore.translation import types

_DEEPEST = 30
# Spark's names in JSON, and the API's own, where they are not those of SQL.
_IN_JSON = {"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long"}
_IN_JSON |= {"collated": "string", "unknown": "void"}
_IN_API = {"integer": "int", "void": "null", "year_month": "interval", "day_time": "interval"}


def type_name(declared: str) -> str:
    name = _read(declared).name
    if declared and name == "unknown":
        return "USER_DEFINED_TYPE"
    return _IN_API.get(in_json := _IN_JSON.get(name, name), in_json).upper()


def typed(name: str, declared: str, position: int) -> dict[str, Any]:
    """Where no source gives the type, it reads as NULL, with no text."""
    type_ = _read(declared)
    return {
        "name": name,
        "position": position,
        "type_text": declared,
        "type_name": type_name(declared),
        "type_json": orjson.dumps(_field(name, type_)).decode(),
        "type_precision": type_.precision,
        "type_scale": type_.scale,
    }


def _read(declared: str) -> types.Type:
    """One that is nested too deeply for its JSON counts as unknown."""
    depth = accumulate((each == "<") - (each == ">") for each in declared if each in "<>")
    is_readable = declared and max(depth, default=0) <= _DEEPEST
    return types.declared(declared) if is_readable else types.UNKNOWN


def _field(name: str, type_: types.Type) -> dict[str, Any]:
    return {"name": name, "type": _as_json(type_), "nullable": True, "metadata": {}}


def _as_json(type_: types.Type) -> object:
    match type_.name, [_as_json(part) for part in type_.parts if type_.name != "struct"]:
        case "array", [element]:
            return {"type": "array", "elementType": element, "containsNull": True}
        case "map", [key, value]:
            return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
        case "struct", _:
            return {"type": "struct", "fields": list(map(_field, type_.labels, type_.parts))}
    return _IN_JSON.get(type_.name) or str(type_)
