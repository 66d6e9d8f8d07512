"""Draws trees, in styled lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from policycore.errors import printable

T = TypeVar("T")
Line = list[tuple[str, str]]  # pieces of text, each with a style that `rich` knows

SQL_STYLE = "cyan"


class Branch(NamedTuple):
    label: Line
    children: tuple["Branch", ...] = ()
    code: tuple[str, ...] = ()  # lines with no branches before them, so that they can be copied


def with_branches(
    root: T, children_of: Callable[[T], Sequence[T]], arm: str = "─"
) -> Iterator[tuple[T, str, str]]:
    """Each node of a tree, depth first, with the branches before its first line and its others.

    A node's children are asked for only after the caller has taken the node.
    """
    pending, gap = [(root, "", "")], " " * len(arm)
    while pending:
        node, _, rest = entry = pending.pop()
        yield entry
        for from_end, child in enumerate(reversed(children_of(node))):
            corner, trunk = ("├", "│") if from_end else ("└", " ")
            pending.append((child, f"{rest}{corner}{arm} ", f"{rest}{trunk}{gap} "))


def draw(root: Branch) -> Iterator[Line]:
    for node, first, rest in with_branches(root, lambda each: each.children):
        yield [(first, "dim"), *((printable(text), style) for text, style in node.label)]
        yield from (
            [(" " * (len(rest) + 2), "dim"), (printable(each), SQL_STYLE)] for each in node.code
        )


def wrapped(line: Line, width: int) -> Iterator[Line]:
    """A drawn line, broken between words. SQL stays whole, so that it can be copied."""
    (branches, _), *pieces = line
    trunks = branches.replace("├─", "│ ").replace("└─", "  ") + "  "
    part, used = line[:1], len(branches)
    for text, style in pieces:
        is_whole = style == SQL_STYLE or text.startswith("  -- ")
        for word in [text] if is_whole else re.findall(r" *[^ ]+| +", text):
            if used + len(word) > width and len(part) > 1:
                yield part
                part, used, word = [(trunks, "dim")], len(trunks), word.lstrip()
            part.append((word, style))
            used += len(word)
    yield part


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join("".join(text for text, _ in line) for line in lines)
