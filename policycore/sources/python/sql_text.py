"""Parses SQL of which some pieces may be unknown, or given with `--var`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from policycore import limits
from policycore.errors import Origin, Problem
from policycore.language import statements as s
from policycore.language.parser import Item, parse
from policycore.language.variables import Variables
from policycore.metastore.privileges import PRIVILEGES
from policycore.sources.python import hints, inputs
from policycore.sources.python.values import (
    Bound,
    Text,
    Unknown,
    is_open,
    joined,
    needs_of,
    opaque,
    pieces_of,
    sketch,
)
from policycore.sources.records import spelled
from policycore.unknowns import unknowns_in

WRITE_IT_OUT = "Build it from constants, widgets and files of the repository."

_LEAD = re.compile(r"(?s)(?:\s++|--[^\n]*+|/\*.*?\*/)*+")
_DOTTED = re.compile(r"[\w.]*")
# An unknown piece of these statements gives no one access. Nor does one that follows `_HEAD`.
_DESCRIBES = re.compile(
    r"(?is)COMMENT\s+ON\s|CREATE\s+(?:OR\s+REPLACE\s+)?(?:GLOBAL\s+)?TEMP"
    r"|ALTER\s.{1,600}?\s(?:(?:UN)?SET\s+(?:TBL|DB)PROPERTIES|COMMENT|CLUSTER\s+BY"
    r"|(?:ADD|DROP)\s+(?:CONSTRAINT|COLUMNS?))\b"
)
_HEAD = re.compile(
    r"(?i)\s*CREATE\s+(?:OR\s+REPLACE\s+)?(?:TABLE|SCHEMA|DATABASE|CATALOG|VOLUME)\s+"
    r"(?:IF\s+NOT\s+EXISTS\s+)?(?:`[^`]*`|[^\s(`])++"
)
_MAY_COPY = re.compile(r"(?i)\b(?:INSERT|UPDATE|MERGE)\b")
_PROTECTS = re.compile(r"(?i)\b(?:MASK|ROW\s+FILTER|LOCATION|SHARE|CONNECTION)\b")


def advice_for(variable: str) -> str:
    return f"Give {variable} a value, with --var {variable}=VALUE." if variable else WRITE_IT_OUT


def may_be_anything(text: Any) -> bool:
    """Whether its first word is unknown, or is a given value that must not be read as SQL."""
    first = next((p for p in pieces_of(text) if not isinstance(p, str) or _start(p)), None)
    if type(first) is Bound and not _is_inert(first.text):
        return True
    return _start(sketch(text, "\0")).startswith("\0")


def is_query(text: Any) -> bool:
    """Whether it is one statement, with a first word that the parser passes over."""
    sql = _start(sketch(text, "\0"))
    first = re.match(r"\w{1,20}\b|\(", sql)
    return first is not None and ";" not in sql.rstrip("; \n") and _is_passed_over(first[0].upper())


@lru_cache(maxsize=256)
def _is_passed_over(word: str) -> bool:
    return word not in ("SET", "RESET") and not list(parse(word, "", Variables({})))


def _start(sql: str) -> str:
    lead = _LEAD.match(sql)
    return sql[lead.end() if lead else 0 :]


def readings(text: Any) -> list[Any]:
    """Every text that the SQL may be, since a change to any of them must show in a diff."""
    found = list(islice(_readings(text), limits.PYTHON_CHOICES + 1))
    if len(found) > limits.PYTHON_CHOICES:
        found[-1] = joined(
            replace(p, choices=()) if type(p) is Unknown else p for p in pieces_of(text)
        )
    return found


def _readings(text: Any) -> Iterator[Any]:
    pieces = pieces_of(text)
    options = (each.choices for each in pieces if type(each) is Unknown)
    choices = next((one for one in options if any(isinstance(c, str | Text) for c in one)), None)
    if choices is None or is_query(text):
        yield text
        return
    for choice in (_as_text(each) for each in choices if each is not None):
        chosen = (choice if getattr(each, "choices", None) is choices else each for each in pieces)
        yield from _readings(joined(chosen))


def _as_text(value: Any) -> Any:
    if isinstance(value, str) or is_open(value):
        return value
    return str(value) if isinstance(value, int) else opaque("value", value)


def parsed(text: Any, variables: Variables, parameters: Any = None) -> list[Item]:
    """The statements and problems in the SQL. The caller gives them their origin."""
    known = _start(sketch(text))
    is_dml = is_query(text) and not hints.sql_changes_access(known)
    if is_dml and not _MAY_COPY.search(known):
        return []
    sql, variables = _written(text, variables, parameters)
    items = list(parse(sql, "", variables))
    if is_dml:
        return [each for each in items if isinstance(each, s.Write)]
    if not any(isinstance(each, Problem) for each in items):
        return [each for each in map(_without_unknown_columns, items) if _says_something(each)]
    if is_open(text) and not hints.sql_changes_access(known):
        if _DESCRIBES.match(known) and "MASK" not in known.upper():
            return []
        if (head := _HEAD.match(sql)) and not _PROTECTS.search(known):
            return list(parse(head[0], "", variables))
    if is_open(text) and any(getattr(each, "kind", "") == "syntax" for each in items):
        message = "this SQL may bear on access, and part of it is only known at run time"
        return [Problem(Origin(""), "unsupported", message, advice_for(needs_of(text)))]
    return items


def _written(text: Any, variables: Variables, parameters: Any) -> tuple[str, Variables]:
    """The SQL with `${name}` for each given or unknown piece, and the values of those."""
    values: dict[str, str | None] = {
        str(name): inputs.as_variable(variables, _as_text(value))
        for name, value in (parameters.items() if isinstance(parameters, dict) else ())
    }
    pieces = []
    for piece in inputs.filled_pieces(variables, text):
        if type(piece) is Unknown:
            values[piece.name] = inputs.shown(piece) if variables.keeps_unknowns else None
            piece = f"${{{piece.name}}}"
        elif type(piece) is Bound and _is_inert(piece.text):
            piece = piece.text
        elif type(piece) is Bound:
            values[name := f"given {len(values)}"] = piece.text
            piece = f"${{{name}}}"
        pieces.append(piece)
    sql = "".join(pieces).replace("\r\n", "\n")
    if not values and parameters is None:
        return sql, variables
    # Where `args` is unknown, no widget may pass for one of its parameters.
    given, defaults = (
        {
            name: value
            for name, value in each.items()
            if name not in values and not is_open(parameters)
        }
        for each in (variables.given, variables.defaults)
    )
    given |= {name: value for name, value in values.items() if value is not None}
    return sql, Variables(given, defaults, variables.keeps_unknowns, variables.fallbacks)


def _is_inert(given: str) -> bool:
    """Whether it is only a name, or only privileges, and so cannot add to a statement."""
    return bool(_DOTTED.fullmatch(given)) or all(
        spelled(each) in PRIVILEGES and "--" not in each for each in given.split(",")
    )


def _without_unknown_columns(item: Item) -> Item:
    """Drop a list of columns such as `({columns})`, which may stand for any number of them."""
    if isinstance(item, s.Create) and any(unknowns_in(each.name) for each in item.columns or ()):
        masked = any(each.mask for each in item.columns or ())
        return item if masked or item.target.kind == "FUNCTION" else replace(item, columns=None)
    return item


def _says_something(item: Item) -> bool:
    """False for a comment or property whose table or column has no known name."""
    if not isinstance(item, s.OtherChange | s.SetComment | s.SetDefaultCollation | s.SetColumnType):
        return True
    return not unknowns_in(f"{getattr(item, 'column', '')} {item.target.parts[-1:]}")
