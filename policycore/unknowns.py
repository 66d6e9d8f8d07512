"""Placeholder names for values that cannot be known offline, such as `<var.catalog>`.

A placeholder may stand for a name, or for a piece of one. It contains a period, so a dotted name
must be split with `split_dots`.
"""

import re
from urllib.parse import quote

# It does not match what a user forgot to fill in, such as `<my-group>` or `<first.last@x.com>`.
PATTERN = r"<[A-Za-z_][\w-]*+\.[^<>\s/@`]++>"
DEFAULT_CATALOG = "<default.catalog>"  # of a short name with no USE CATALOG before it
OWN_WORKSPACE = "<terraform.workspace_id>"  # the one through which Terraform's provider works

_UNKNOWN = re.compile(PATTERN)
_PART = re.compile(rf"\.((?:{PATTERN}|[^.])*+)")
_UNFIT = re.compile(r"[^\w.\[\]()*:-]+")
_LOOK_UP = re.compile(r"\([\w-]*\)")
_WRAPPING = re.compile(r'["<>]')


def unknown(address: str) -> str:
    """The placeholder for the value at an address, such as `var.env`. It must have a period."""
    return f"<{_fitted(address)}>"


def part_of(name: str, key: str) -> str:
    """`<var.team.owner>`, from `<var.team>`."""
    return f"{name[:-1]}.{_fitted(key)}>"


def each_of(name: str) -> str:
    """`<var.teams[*]>`, which stands for every element of `<var.teams>`."""
    return f"{name[:-1]}[*]>"


def made_from(name: str, how: str) -> str:
    """`<var.env+lower>`, for a value that is worked out from `<var.env>`."""
    return f"{name[:-1].partition('+')[0]}+{_fitted(how)}>"


def looked_up_by(name: str, question: str) -> str:
    """`<data.azuread_group.team(sales)>`, for the answer of a data source."""
    return f"{name[:-1]}({_fitted(question)})>"


def address_of(name: str) -> str:
    """A placeholder's address, as the source writes it."""
    return _LOOK_UP.sub("", name[1:-1])


def apart_in(project: str) -> str:
    """The suffix that tells one project's object from another project's of the same name."""
    return unknown(f"in.{project.replace('/', ':')}")


def is_apart_mark(name: str) -> bool:
    return name.startswith("<in.")


def _fitted(text: str) -> str:
    bare = _WRAPPING.sub("", text)
    return _UNFIT.sub(lambda unfit: quote(unfit[0], safe="", errors="replace"), bare)


def unknowns_in(text: str) -> list[str]:
    return _UNKNOWN.findall(text) if "<" in text else []


def is_unknown(text: str) -> bool:
    """Whether the whole text is one placeholder."""
    return _UNKNOWN.fullmatch(text) is not None


def known_pieces(text: str) -> list[str]:
    """The text before, between and after the placeholders."""
    return _UNKNOWN.split(text)


def could_be(text: str, known: str) -> bool:
    """Whether some values would turn the text into the known one."""
    first, *middle = known_pieces(text)
    if not middle:
        return text == known
    last, position = middle.pop(), len(first)
    for piece in middle:
        if (position := known.find(piece, position)) < 0:
            return False
        position += len(piece)
    return known.startswith(first) and known.endswith(last, position)


def could_match(one: str, other: str) -> bool:
    """Whether some values would make two texts equal. Either may hold unknown ones."""
    ours, theirs = known_pieces(one), known_pieces(other)
    if len(ours) == 1 or len(theirs) == 1:
        return could_be(one, other) if len(theirs) == 1 else could_be(other, one)
    starts, ends = (sorted((ours[at], theirs[at]), key=len) for at in (0, -1))
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])


def how_to_give(name: str) -> str:
    """The option that gives an unknown value."""
    if name == DEFAULT_CATALOG:
        return "--catalog NAME"
    return f"--var {variable_of(name)}=VALUE"


def variable_of(name: str) -> str:
    """The variable that gives the value, or the one that it is made from."""
    address = address_of(name).partition("+")[0]
    collection = address.partition("[*]")[0]
    is_in_a_key = collection.count("[") > collection.count("]")
    return (address if is_in_a_key else collection).removeprefix("var.")


def split_dots(name: str) -> list[str]:
    """As `name.split(".")`, but an unknown value stays whole."""
    return _PART.findall(f".{name}") if "<" in name else name.split(".")
