"""Formatting and the methods of strings, which keep unknown and given pieces apart."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import PurePosixPath
from string import Formatter
from typing import Any

from policycore import limits
from policycore.sources.python.branches import Branches
from policycore.sources.python.containers import (
    if_known,
    is_known,
    item_of,
    listed,
    natively,
)
from policycore.sources.python.values import (
    Arguments,
    Bound,
    GivenText,
    Instance,
    Maybe,
    Text,
    Unknown,
    either,
    given,
    is_open,
    is_text,
    joined,
    opaque,
    pieces_of,
    sketch,
)

_PERCENT = re.compile(r"%(?:\((\w*)\))?([-#0 +]*\d*(?:\.\d+)?[a-zA-Z%])")
_FIELD_STEP = re.compile(r"\.(\w+)|\[([^\]]*)\]")
_WIDE = re.compile(r"\d{5}")  # a width that would make a huge string
_FIRST_STAND_IN = 0x100000  # a plane of private use, which no case or space rule touches
_STAND_IN = re.compile("([\U00100000-\U0010fffd])")
_PADS = {"ljust", "rjust", "center", "zfill"}
_TRIMS = {"strip", "lstrip", "rstrip"}
# The same name results wherever an unknown one goes through these.
_KEEP_NAMES = {*_TRIMS, "lower", "upper", "casefold"}
METHODS = {
    *(*_KEEP_NAMES, *_PADS, "format", "format_map", "join", "replace", "split", "rsplit"),
    *("splitlines", "partition", "rpartition", "removeprefix", "removesuffix", "title"),
    *("capitalize", "swapcase", "startswith", "endswith", "find", "rfind", "index", "rindex"),
    *("count", "isalnum", "isalpha", "isdigit", "isnumeric", "isidentifier", "islower"),
    *("isupper", "isspace", "isascii", "isdecimal"),
}

Attribute = Callable[[Any, str], Any]


def formatted(m: Branches, value: Any, conversion: str = "", specification: Any = "") -> Any:
    """The value as a field of an f-string would show it."""
    if type(value) is Instance and value.of:
        methods = (each.attributes.get("__str__") for each in value.of.lineage)
        method = next(filter(None, methods), None)
        value = m.apply(method, value) if method else opaque("str", *value.attributes.values())
    elif isinstance(value, PurePosixPath):
        value = str(value)
    is_plain = conversion in ("", "s") and specification == ""
    if is_plain and (isinstance(value, str) or is_open(value)):
        return value
    if is_open(value) and is_text(value) and specification == "":
        return joined(["'", value, "'"])
    if not isinstance(specification, str) or _WIDE.search(specification) or isinstance(value, set):
        return opaque("format", value, specification)
    convert: Any = {"r": repr, "a": ascii, "s": str}.get(conversion, lambda same: same)
    return joined([if_known(m, "format", lambda v: format(convert(v), specification), value)])


def _through(change: Callable[..., Any], *texts: Any) -> Any:
    """Change the known parts of texts, while one character stands in for each other piece."""
    held: list[Any] = []

    def stand_in(piece: Any) -> str:
        held.append(piece)
        return chr(_FIRST_STAND_IN + len(held) - 1)

    def restored(text: Any) -> Any:
        if isinstance(text, list):
            return [restored(each) for each in text]
        parts = _STAND_IN.split(text)
        return joined(held[ord(p) - _FIRST_STAND_IN] if n % 2 else p for n, p in enumerate(parts))

    pieces = [pieces_of(each) for each in texts]
    if sum(map(len, pieces)) > limits.PYTHON_PIECES or any(
        map(_STAND_IN.search, map(sketch, texts))
    ):
        return opaque("text", *texts)
    coded = ["".join(p if isinstance(p, str) else stand_in(p) for p in each) for each in pieces]
    return restored(change(*coded))


def reshaped(change: Callable[[str], str], text: Any) -> Any:
    """For a change to the layout of lines, such as `dedent`."""
    return _through(change, text) if is_text(text) else text


def percent(m: Branches, template: Any, values: Any) -> Any:
    if type(values) is Unknown and len(_PERCENT.findall(sketch(template))) > 1:
        ordered: Iterator[Any] = (item_of(m, values, each) for each in count())
    else:
        ordered = iter(values if isinstance(values, tuple) else [values])

    def field(key: str | None, form: str) -> Any:
        if form == "%":
            return "%"
        value = item_of(m, values, key) if key else next(ordered, opaque("missing"))
        if form in ("s", "r") or (is_open(value) and form == "d"):
            return formatted(m, value, "r" if form == "r" else "s")
        if _WIDE.search(form):
            return opaque("format", value, form)
        return if_known(m, "format", lambda each: f"%{form}" % (each,), value)

    def pieces() -> Iterator[Any]:
        for piece in pieces_of(template):
            parts = _PERCENT.split(piece) if isinstance(piece, str) else [piece]
            m.spend(len(parts))
            for start in range(0, len(parts) - 1, 3):
                yield from (parts[start], field(parts[start + 1], parts[start + 2]))  # type: ignore[arg-type]
            yield parts[-1]

    return joined(pieces())


def fill(
    m: Branches, template: Any, positional: list[Any], named: Any, attribute: Attribute
) -> Any:
    """`str.format`, which is not called itself since a field may name any attribute."""
    numbers = count()

    def value_of(field: str) -> Any:
        head = re.split(r"[.\[]", field)[0] or str(next(numbers))
        value = item_of(m, positional, int(head)) if head.isdecimal() else item_of(m, named, head)
        for name, key in _FIELD_STEP.findall(field):
            key = int(key) if key.isdecimal() else key
            value = attribute(value, name) if name else item_of(m, value, key)
        return value

    def pieces(text: Any) -> Iterator[Any]:
        for piece in pieces_of(text):
            if not isinstance(piece, str):
                yield piece
                continue
            for literal, field, specification, conversion in Formatter().parse(piece):
                m.spend()
                yield literal
                if field is not None:
                    value = value_of(field)
                    yield formatted(m, value, conversion or "", joined(pieces(specification or "")))

    return natively(m, "format", lambda text: joined(pieces(text)), template)


def _join(m: Branches, separator: Any, value: Any) -> Any:
    items = listed(m, value)
    texts = [each.item if type(each) is Maybe else each for each in items]
    if not all(isinstance(each, str) or is_open(each) for each in texts):
        return opaque("join", value)

    def together(parts: list[Any]) -> Any:
        return joined([piece for each in parts for piece in (separator, each)][1:])

    doubted = [each for each in items if type(each) is Maybe]
    if not doubted:
        return together(texts)
    # It is the fullest text or the barest, or else one between them.
    choices = [together(texts), together([each for each in items if type(each) is not Maybe])]
    if doubted[1:] or doubted[0].repeats:
        choices[1] = Unknown(opaque("join", *texts).name, needs=doubted[0].doubt.needs)
    return either(choices, doubted[0].doubt.needs)


def call_method(
    m: Branches, text: Any, name: str, arguments: Arguments, attribute: Attribute
) -> Any:
    positional, keywords = arguments
    m.spend_on(len(sketch(text)) // 8)
    if name == "format":
        return fill(m, text, positional, keywords, attribute)
    if name == "format_map":
        return fill(m, text, [], arguments.get(0), attribute)
    if name == "join":
        return _join(m, text, arguments.get(0))
    if _is_too_long(sketch(text), name, arguments):
        return opaque(name, text)
    if name == "replace" and len(positional) == 2 and all(map(_may_be_text, positional)):
        old, new = positional
        if type(old) is str and type(text) is not Unknown and not _holds(text, old):
            return _through(lambda whole, put: whole.replace(old, put), text, new)
    if not is_known(m, arguments.values()):
        return opaque(name, text, *positional)
    change = partial(_native, name, arguments)
    if type(text) is str:
        return natively(m, name, change, text)
    if name in _KEEP_NAMES and not any(map(str.isalnum, str(arguments.get(0) or ""))):
        return _kept(text, name, change)
    cuts_statements = name == "splitlines" or (name == "split" and positional in ([";"], ["\n"]))
    if cuts_statements and len(pieces_of(text)) > 1:
        return natively(m, name, partial(_through, change), text)
    if isinstance(text, str):
        result = natively(m, name, change, text)
        return _as_given(result) if len(pieces_of(text)) == 1 else result
    return _ends(text, name, arguments.get(0))


def _native(name: str, arguments: Arguments, text: str) -> Any:
    return getattr(str, name)(text, *arguments.positional, **arguments.keywords)


def _may_be_text(value: Any) -> bool:
    return isinstance(value, str) or is_open(value)


def _holds(text: Any, old: str) -> bool:
    """Whether the sought text may lie in an unknown or given piece. A placeholder cannot."""
    is_placeholder = len(old) > 2 and not old[0].isalnum()
    return any(
        old in each.text if type(each) is Bound else type(each) is Unknown and not is_placeholder
        for each in pieces_of(text)
    )


def _is_too_long(text: str, name: str, arguments: Arguments) -> bool:
    first, second = arguments.get(0), arguments.get(1)
    if name == "replace" and isinstance(first, str) and is_text(second):
        return len(text) + text.count(first) * len(sketch(second)) > limits.TEXT_CHARACTERS
    return name in _PADS and isinstance(first, int) and first > limits.TEXT_CHARACTERS


def _kept(text: Any, name: str, change: Callable[[str], str]) -> Any:
    def recased(piece: Any) -> Any:
        if type(piece) is Text:
            return joined(map(recased, piece.pieces))
        if type(piece) is Unknown and piece.choices:
            return either(map(recased, piece.choices), piece.needs)
        if type(piece) is Bound:
            return Bound(change(piece.text))
        return change(piece) if isinstance(piece, str) else piece

    try:
        if type(text) is GivenText and len(text.pieces) == 1:
            return given(change(text))
        return _through(change, text) if name in _TRIMS else joined(map(recased, pieces_of(text)))
    except TypeError:
        return opaque(name, text)


def _as_given(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return type(result)(map(_as_given, result))
    return given(result) if isinstance(result, str) else result


def _ends(text: Any, name: str, wanted: Any) -> Any:
    """A text's known start or end may answer `startswith` or `endswith`."""
    if type(text) is Text and name in ("startswith", "endswith") and isinstance(wanted, str):
        end = text.pieces[0 if name == "startswith" else -1]
        if isinstance(end, str) and len(end) >= len(wanted):
            return getattr(end, name)(wanted)
    return opaque(name, text, wanted)
