"""The evaluator's values. What is known is a plain string, number or container."""

import ast
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from policycore import limits
from policycore.errors import Origin

_UNFIT = re.compile(r"[^\w.\[\]:-]+")
_LONGEST_NAME = 60


class Arguments(NamedTuple):
    positional: list[Any]
    keywords: dict[str, Any]

    def get(self, position: int, keyword: str = "", default: Any = None) -> Any:
        if position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(keyword, default)

    def values(self) -> list[Any]:
        return [*self.positional, *self.keywords.values()]


@dataclass(slots=True, eq=False)
class Unknown:
    """A value that only a run would tell. Whatever lies outside the repository is one."""

    name: str  # what `--var` calls it
    path: str = ""  # how it was reached, as in `spark.read.table().write`
    is_named: bool = False  # otherwise it takes the name of the first variable that holds it
    needs: str = ""  # the input that it was made from
    is_text: bool = False  # an input, which is a string and the same each time that it is read
    shown: str = ""  # its name in answers, if another source has chosen one
    choices: tuple[Any, ...] = ()  # it is one of these
    arguments: Arguments | None = None  # of the call that gave it
    query: Any = None  # the text of the query that gives this DataFrame
    rows_of: Any = None  # the SQL that it is the result of, if that is not known
    made_of: tuple[Any, ...] = field(default=(), repr=False)  # the operation, and its operands

    def __eq__(self, other: object) -> bool:
        return type(other) is Unknown and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)


class RunDoubt(NamedTuple):
    """Why code may not run."""

    reason: str  # ends the sentence "this SQL may bear on access, and ..."
    needs: str = ""  # the variable that would settle it


class Maybe(NamedTuple):
    """In a container, an item that may be missing."""

    item: Any
    doubt: RunDoubt
    repeats: bool = False  # it stands for any number of items


class Bound(NamedTuple):
    """A piece of text that came from `--var`, and so is never read as SQL."""

    text: str


Piece = str | Bound | Unknown


class GivenText(str):
    """A string of which some pieces are `Bound`."""

    pieces: tuple[Piece, ...]


@dataclass(frozen=True, slots=True)
class Text:
    """A string of which some pieces are `Unknown`."""

    pieces: tuple[Piece, ...]


class Bindings(dict[str, Any]):
    """The variables of a scope, or the attributes of an object."""


@dataclass(slots=True, eq=False)
class NameScope:
    names: Bindings
    outer: "NameScope | None" = None
    declared: dict[str, Bindings] = field(default_factory=dict)  # by `global` and `nonlocal`


@dataclass(slots=True, eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: NameScope
    start: Origin  # of its cell or file
    defaults: dict[str, Any]
    binding: str = ""  # staticmethod, classmethod or property
    owner: "Class | None" = None


@dataclass(slots=True, eq=False)
class Class:
    name: str
    lineage: list["Class"]  # itself, and then its bases
    attributes: Bindings
    fields: list[str]  # the annotated names
    traits: set[str]  # the names of its decorators, and of its bases outside the repository


@dataclass(slots=True, eq=False, repr=False)
class Instance:
    """An object of a class in the repository, or a module."""

    of: Class | None
    attributes: Bindings


@dataclass(slots=True, eq=False)
class Partial:
    """A function with its first arguments, such as a method with its object."""

    function: Any
    arguments: Arguments


@dataclass(slots=True, eq=False)
class Method:
    """A method of a string, a container, a path or a file."""

    receiver: Any
    name: str


@dataclass(slots=True, eq=False)
class File:
    """A file of the repository, open for reading."""

    text: str


def is_open(value: Any) -> bool:
    return type(value) is Unknown or type(value) is Text


def is_text(value: Any) -> bool:
    return isinstance(value, str | Text) or (type(value) is Unknown and value.is_text)


def given(text: str) -> Any:
    return joined([Bound(text)])


def pieces_of(text: Any) -> tuple[Piece, ...]:
    if type(text) is GivenText or type(text) is Text:
        return text.pieces
    if type(text) is Unknown and len(text.choices) == 2 and None in text.choices:
        (other,) = (each for each in text.choices if each is not None)
        return pieces_of(other) if is_text(other) else (text,)  # None would name nothing
    return (text,)


def joined(texts: Iterable[Any]) -> Any:
    """Strings, pieces and unknown values, one after another. Too long a text is unknown."""
    pieces: list[Any] = []
    run: list[str] = []
    length = 0
    for text in texts:
        for piece in (text,) if type(text) is str else pieces_of(text):
            if isinstance(piece, str):
                run.append(piece)
                length += len(piece)
            else:
                pieces += ["".join(run), piece]
                run.clear()
                length += len(piece.text if isinstance(piece, Bound) else piece.name) + 1
        if length > limits.TEXT_CHARACTERS:
            return Unknown("long_text")
    if not pieces:
        return "".join(run)
    pieces = [each for each in (*pieces, "".join(run)) if each != ""]
    if any(type(each) is Unknown for each in pieces):
        return pieces[0] if len(pieces) == 1 else Text(tuple(pieces))
    whole = GivenText("".join(each.text if type(each) is Bound else each for each in pieces))
    whole.pieces = tuple(pieces)
    return whole


def sketch(text: Any, gap: str = "x") -> str:
    """The text, with a fixed word in place of each unknown piece."""
    if isinstance(text, str):
        return text
    return "".join(
        gap if type(each) is Unknown else each.text if type(each) is Bound else str(each)
        for each in pieces_of(text)
    )


def opaque(operation: str, *operands: Any, path: str = "") -> Unknown:
    """The unknown result of an operation. Its name differs if the operands do."""
    name = f"{operation}[{':'.join(map(_label, operands))}]" if operands else operation
    return Unknown(fit_name(name), path, needs=needs_of(*operands), made_of=(operation, *operands))


def fit_name(name: str) -> str:
    if len(name) <= _LONGEST_NAME and not _UNFIT.search(name):
        return name
    digest = zlib.crc32(name.encode(errors="replace"))
    return f"{_UNFIT.sub('_', name[: _LONGEST_NAME - 20])}-{digest:08x}"


def _label(value: Any, is_inner: bool = False) -> str:
    if type(value) is Unknown:
        return value.name
    if type(value) is Maybe:
        return _label(value.item, is_inner)
    if type(value) is Text:
        return "".join(_label(each, True) for each in value.pieces[:20])
    if isinstance(value, str):
        return value[:1000]
    if value is None or isinstance(value, int | float):
        return str(value)
    if isinstance(value, list | tuple | dict) and not is_inner:
        items = value.values() if isinstance(value, dict) else value
        return ":".join(_label(each, True) for each in islice(items, 8))
    return type(value).__name__


def needs_of(*values: Any) -> str:
    """The first variable whose missing value makes one of these unknown."""
    for value in values:
        if type(value) is Unknown and (value.needs or value.is_named):
            return value.needs or value.name
        if type(value) is Text and (found := needs_of(*value.pieces)):
            return found
    return ""


def either(values: Iterable[Any], needs: str = "") -> Any:
    """A value that is one of these."""
    found: dict[object, Any] = {}
    for value in values:
        for each in (type(value) is Unknown and value.choices) or (value,):
            is_simple = isinstance(each, str | int | float | Text | Unknown)
            found.setdefault((type(each), each) if is_simple else id(each), each)
        if len(found) > limits.PYTHON_CHOICES:
            break
    choices = list(found.values())
    if len(choices) == 1:
        return choices[0]
    result = opaque("either", *choices[:2], *choices[2:][-2:])
    result.needs, result.made_of = needs or result.needs, tuple(choices)
    # Numbers, and what is unknown anyway, are not worth telling apart.
    is_dull = all(isinstance(each, int | float | Unknown | None) for each in choices)
    if len(choices) > (most := 4 if is_dull else limits.PYTHON_CHOICES):
        choices[most - 1 :] = [Unknown("other")]
    result.choices = tuple(choices)
    return result


def truth(value: Any) -> bool | None:
    """Whether the value is true. None if only a run would tell."""
    if type(value) is Unknown:
        found = {truth(each) for each in value.choices}
        return found.pop() if len(found) == 1 else None
    if type(value) is Text:
        return True if sketch(value, "") else None
    if value and isinstance(value, list | tuple | set | dict):
        items = value.values() if isinstance(value, dict) else value
        return True if any(type(each) is not Maybe for each in items) else None
    return bool(value)
