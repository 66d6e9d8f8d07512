"""Values that come from outside the code: `--var`, widgets and settings."""

import re
import zlib
from typing import Any

from policycore.language.variables import Variables
from policycore.sources.python.values import Bound, Unknown, given, joined, opaque, pieces_of
from policycore.unknowns import PATTERN, made_from, unknown, unknowns_in, variable_of

_UNKNOWN = re.compile(f"({PATTERN})")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


def given_text(variables: Variables, name: str) -> str | None:
    """The value from `--var`. Answers show names in lower case, so that spelling counts too."""
    values = variables.given
    return values.get(name, values.get(name.lower())) if values else None


def given_for(variables: Variables, value: Unknown) -> Any:
    """What `--var` gives for a variable of the code, which need not hold a string."""
    if value.is_text or (text := given_text(variables, value.name)) is None:
        return value
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if _NUMBER.fullmatch(text) else from_variable(text, is_given=True)


def read(variables: Variables, name: Any, default: Any = None, is_shared: bool = False) -> Any:
    """The value of a widget, setting or option. `is_shared` means that SQL sees it too."""
    if not isinstance(name, str):
        return opaque("input", name)
    if (text := given_text(variables, name)) is not None:
        return from_variable(text, is_given=True)
    if is_shared and variables.defaults.get(name):
        return from_variable(variables.defaults[name])
    if default is not None:
        return default
    if is_shared and name in variables.fallbacks:
        return from_variable(variables.fallbacks[name], is_given=True)
    return Unknown(opaque(name).name, is_named=True, is_text=is_shared)


def from_variable(text: str, is_given: bool = False) -> Any:
    """A variable's value, in which another source may have left names of unknown values."""
    if not unknowns_in(text):
        return given(text) if is_given else text
    pieces: list[Any] = _UNKNOWN.split(text)
    pieces[::2] = [Bound(each) if is_given and each else each for each in pieces[::2]]
    pieces[1::2] = map(_known_as, pieces[1::2])
    return joined(pieces)


def _known_as(name: str) -> Unknown:
    own = opaque(name[1:-1]).name
    return Unknown(own, is_named=True, needs=variable_of(name), is_text=True, shown=name)


def as_variable(variables: Variables, text: Any) -> str:
    """The text as `Variables` holds it."""
    return "".join(
        shown(each) if type(each) is Unknown else each.text if type(each) is Bound else each
        for each in filled_pieces(variables, text)
    )


def filled_pieces(variables: Variables, text: Any) -> list[Any]:
    """The pieces, with the value of each unknown one that `--var` gives."""

    def filled(piece: Any) -> Any:
        value = type(piece) is Unknown and not piece.shown and given_text(variables, piece.name)
        return Bound(value) if value else piece

    return list(map(filled, pieces_of(text)))


def shown(value: Unknown) -> str:
    """The name of an unknown value in answers: its variable's, or that of its input."""
    if value.shown or value.is_named or not value.needs:
        return value.shown or unknown(f"var.{value.name}")
    digest = zlib.crc32(value.name.encode(errors="replace"))
    return made_from(unknown(f"var.{value.needs}"), f"{digest:08x}")
