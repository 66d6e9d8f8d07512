"""JSON, and a checked view of its objects.

INVARIANT: no message here quotes a value, because Terraform keeps secrets beside what we read.
"""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from policycore.errors import Origin, Refusal
from policycore.language.kinds import KINDS
from policycore.language.quoting import split_name
from policycore.language.statements import Ref
from policycore.metastore import names, privileges
from policycore.unknowns import is_unknown

# JSON Lines, or replies appended to one file. Inside one value a comma would stand here.
_BETWEEN_VALUES = re.compile(r"(?<=[}\]])[ \t]*+\n\s*+(?=[{\[])")


class Withheld(NamedTuple):
    """Stands in place of a value that cannot be had. It is a problem only if it is read."""

    why: str
    advice: str = ""


class Record:
    """An object of JSON or YAML. A field of the wrong type is refused by its name."""

    __slots__ = ("fields", "origin")

    def __init__(self, fields: object, origin: Origin) -> None:
        if not isinstance(fields, dict):
            raise Refusal("expected an object with named fields here", kind="syntax")
        self.fields: dict[str, Any] = fields
        self.origin = origin

    def value(self, key: str) -> Any:
        return _available(key, self.fields.get(key))

    def optional(self, *keys: str) -> str:
        """The first of these fields that is set, or ""."""
        for key in keys:
            if (value := self.value(key)) not in (None, ""):
                return _text(key, value)
        return ""

    def text(self, *keys: str) -> str:
        if value := self.optional(*keys):
            return value
        lack = "empty" if self.fields.get(keys[0]) == "" else "missing"
        raise Refusal(f"{keys[0]} is {lack}", kind="syntax")

    def comment(self) -> str:
        """Its comment or description. One that is secret, unknown or no text is left out."""
        value = self.fields.get("comment") or self.fields.get("description")
        return str(value).strip() if type(value) in (str, int, float) else ""

    def word(self, key: str, default: str = "") -> str:
        """An enumerated value as SQL spells it: in upper case, with spaces."""
        return spelled((self.optional(key) or default) if default else self.text(key))

    def flag(self, key: str) -> bool | None:
        """None if it is not set. YAML and exports give it as text."""
        if (value := self.value(key)) in (None, ""):
            return None
        if (word := str(value).upper()) not in ("TRUE", "YES", "FALSE", "NO"):
            raise Refusal(f"{key} must be true or false", kind="syntax")
        return word in ("TRUE", "YES")

    def items(self, key: str) -> list[Any]:
        """A list. One object counts as a list of one, as Terraform writes blocks both ways."""
        value = self.value(key)
        if not isinstance(value, list | dict | None):
            raise Refusal(f"{key} must be a list", kind="syntax")
        listed = [value] if isinstance(value, dict) else value or []
        return [_available(key, each) for each in listed]

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple([_text(key, each) for each in self.items(key)])

    def records(self, key: str) -> list["Record"]:
        if not all(isinstance(each, dict) for each in self.items(key)):
            raise Refusal(f"{key} must hold objects with named fields", kind="syntax")
        return [Record(each, self.origin) for each in self.items(key)]

    def record(self, key: str) -> "Record":
        """The object in a field, which is empty if the field is not set."""
        return next(iter(self.records(key)), Record({}, self.origin))

    def at(self, address: str) -> "Record":
        return Record(self.fields, self.origin._replace(address=address))


def _available(key: str, value: Any) -> Any:
    if isinstance(value, Withheld):
        raise Refusal(f"{key} {value.why}", value.advice, "unsupported")
    return value


def _text(key: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # as pandas writes a column of numbers that has a gap
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise Refusal(f"{key} must be text", kind="syntax")
    return str(value)


def spelled(word: str) -> str:
    return " ".join(word.replace("_", " ").replace("-", " ").upper().split())


def kind_of(written: str) -> str:
    if kind := KINDS.get(spelled(written)):
        return kind
    raise Refusal(f"{written[:60]} is no known kind of securable", kind="unsupported")


def named(kind: str, full_name: str) -> Ref:
    """These formats always give full names, so USE and --catalog must not complete one."""
    if kind == names.METASTORE:
        return Ref(kind)
    stored = privileges.KINDS[names.default_kind(kind)]
    depth = names.depth(stored.name)
    parts = (full_name,) if kind == "GOVERNED TAG" else split_name(full_name)
    if parts and len(parts) < depth and is_unknown(parts[0]):  # it stands for several parts
        containers = ("catalog", "schema")[: depth - len(parts)]
        parts = (*(f"{parts[0][:-1]}.{each}>" for each in containers), *parts)
    if not parts or len(parts) not in (depth, names.depth(stored.in_schema)):
        noun = stored.name.lower()
        raise Refusal(f"{full_name[:80]} is not the full name of a {noun}", kind="syntax")
    return Ref(kind, parts)


def is_json(text: str) -> bool:
    return re.match(r'\s*(\[|\{\s*["}])', text) is not None


def parse_json(text: str) -> Any:
    """One value, or the list of the values of a file that has one after another."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
    with suppress(orjson.JSONDecodeError):
        values = [orjson.loads(each) for each in _BETWEEN_VALUES.split(text)]
        return [
            each for value in values for each in (value if isinstance(value, list) else [value])
        ]
    advice = f"See {place}. The file must be whole, with nothing before or after the JSON."
    raise Refusal("this is not valid JSON", advice, "syntax")
