"""schema_of_json and schema_of_csv. Their text is a constant, so Python works them out."""

import json
import re
from datetime import date
from functools import reduce
from typing import Any

from policycore.delimited import backticked
from policycore.sql.syntax import cited
from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import csv_text, formats
from policycore.translation.registry import function
from policycore.translation.types import Type
from policycore.translation.values import Value

_ZEROS = "allownumericleadingzeros"


def _options(call: CallSite, text: Value, options: Value, *known: str) -> formats.Options:
    given = formats.options_of(call, options, *known)
    if text.constant is None:
        raise Mistake(f"{call.name} takes no NULL")
    if set(given) - set(known):
        raise Untranslatable(f"{call.name} with these options")
    return given


@function("schema_of_json(text: const string, options = map())")
def schema_of_json(call: CallSite, text: Value, options: Value) -> Value:
    written = text.constant
    if formats.flag(_options(call, text, options, _ZEROS), _ZEROS):
        written = re.sub(r'("(?:[^"\\]|\\.)*")|(?<![\d.])0+(?=\d)', r"\1", written)
    try:
        found = _inferred(json.loads(written, object_pairs_hook=_object))
    except (ValueError, RecursionError):
        raise Untranslatable("schema_of_json of a text that is not standard JSON") from None
    nothing = Type("struct")
    is_rows = found.name == "array" and found.element.name == "struct"
    fallback = types.array(nothing) if is_rows else nothing if found.name == "struct" else None
    return values.text(_spelled(_pruned(found) or fallback or types.STRING))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise Untranslatable("schema_of_json of an object that repeats a key")
    return found


def _inferred(value: object) -> Type:
    match value:
        case None | "":
            return types.VOID
        case bool():
            return types.BOOLEAN
        case int():
            return _of_integer(value)
        case float():
            return types.DOUBLE
        case list():
            return types.array(reduce(_merged, map(_inferred, value), types.VOID))
        case dict():
            return _struct({key: _inferred(each) for key, each in value.items()})
    return types.STRING


def _of_integer(number: int) -> Type:
    if types.BIGINT.fits(number):
        return types.BIGINT
    digits = len(str(abs(number)))
    return types.decimal(digits, 0) if digits <= types.MOST_DIGITS else types.DOUBLE


def _struct(fields: dict[str, Type]) -> Type:
    labels = sorted(fields, key=lambda label: label.encode("utf-16-be", "surrogatepass"))
    return Type("struct", parts=tuple(fields[label] for label in labels), labels=tuple(labels))


def _merged(left: Type, right: Type) -> Type:
    if left.name == right.name == "array":
        return types.array(_merged(left.element, right.element))
    if left.name == right.name == "struct":
        fields = dict(zip(left.labels, left.parts, strict=True))
        for label, part in zip(right.labels, right.parts, strict=True):
            fields[label] = _merged(fields.get(label, types.VOID), part)
        return _struct(fields)
    return types.common([left, right], strings_too=False) or types.STRING


def _pruned(type_: Type) -> Type | None:
    """Without empty structs, and with STRING where nothing was seen."""
    if type_.name == "array":
        element = _pruned(type_.element)
        return element and types.array(element)
    if type_.name == "struct":
        fields = zip(type_.labels, map(_pruned, type_.parts), strict=True)
        kept = {label: part for label, part in fields if label and part}
        return _struct(kept) if kept else None
    return types.STRING if type_ == types.VOID else type_


def _spelled(type_: Type) -> str:
    if type_.name == "array":
        return f"ARRAY<{_spelled(type_.element)}>"
    if type_.name != "struct":
        return type_.shown
    names = (
        label if re.fullmatch(r"[A-Za-z_]\w*", label, re.A) else backticked(label)
        for label in type_.labels
    )
    fields = (f"{name}: {_spelled(part)}" for name, part in zip(names, type_.parts, strict=True))
    return f"STRUCT<{', '.join(fields)}>"


@function("schema_of_csv(text: const string, options = map())")
def schema_of_csv(call: CallSite, text: Value, options: Value) -> Value:
    separator = csv_text.separator_of(_options(call, text, options, *csv_text.SEPARATORS))
    if re.search(r'^$|^#|["\x00-\x08\n-\x1f]', text.constant):
        raise Untranslatable("schema_of_csv of a text that is empty, quoted or of several lines")
    parts = tuple(map(_of_cell, text.constant.split(separator)))
    labels = tuple(f"_c{number}" for number in range(len(parts)))
    return values.text(_spelled(Type("struct", parts=parts, labels=labels)))


def _of_cell(cell: str) -> Type:
    if re.fullmatch(r"[+-]?[0-9]{1,38}", cell):
        return types.INT if types.INT.fits(int(cell)) else _of_integer(int(cell))
    if re.fullmatch(r" *([+-]?[0-9]*\.[0-9]+|[+-]?[0-9]+|NaN|[+-]?Infinity) *|-?Inf", cell):
        return types.DOUBLE
    if cell.lower() in ("true", "false"):
        return types.BOOLEAN
    moment = re.fullmatch(r"(\d{4}-\d\d-\d\d)([ T]([01]\d|2[0-3])(:[0-5]\d){2})?", cell, re.A)
    if moment and _is_date(moment[1]):
        return types.TIMESTAMP if moment[2] else types.DATE
    if re.match(r"\s*[T+.-]*(\d|NaN)", cell):  # Spark has many more ways to read a number or a time
        raise Untranslatable(f"schema_of_csv of the field {cited(cell)}")
    return types.STRING


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
