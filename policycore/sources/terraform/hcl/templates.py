"""Puts the pieces of a string together: text, `${...}`, and the `%{if}` and `%{for}` round them."""

import re
from typing import Any, NamedTuple

from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl.values import Fault

_TURNS = re.compile(r'\$\$\{|%%\{|[$%]\{|\\"|\\\\|[{}"\\]')
_AS_TEXT = {"$${": r"\u0024{", "%%{": r"\u0025{"}
_LINE = re.compile(r".*\n|.+")
_CLOSES = {"endif": ("if", "else"), "endfor": ("for",), "else": ("if",)}


class Tag(NamedTuple):
    word: str  # "if", "for", "else", "endif", "endfor", or "" for `${...}`
    nodes: tuple[Any, ...]
    strips_before: bool  # `~` takes the blanks from the text on that side
    strips_after: bool
    line: int


def assemble(pieces: list[str | Tag]) -> x.Expression:
    if all(isinstance(each, str) for each in pieces):
        return x.Scalar("".join(map(str, pieces)))
    parts: list[x.Expression] = []
    opened: list[tuple[Tag, list[x.Expression]]] = []  # each with the parts that came before it
    for position, piece in enumerate(pieces):
        if isinstance(piece, str):
            parts.append(x.Scalar(_stripped(piece, pieces, position)))
        elif not piece.word:
            parts.append(piece.nodes[0])
        elif piece.word in _CLOSES and not (opened and opened[-1][0].word in _CLOSES[piece.word]):
            raise Fault(f"%{{{piece.word}}} closes nothing", piece.line)
        elif piece.word.startswith("end"):
            parts = _closed(opened, _text(parts))
        else:
            opened.append((piece, parts))
            parts = []
    if opened:
        raise Fault(f"%{{{opened[-1][0].word}}} is never closed", opened[-1][0].line)
    return x.Template(tuple(parts))


def _closed(opened: list[tuple[Tag, list[x.Expression]]], body: x.Expression) -> list[x.Expression]:
    tag, before = opened.pop()
    if tag.word == "for":
        *names, collection = tag.nodes
        key_name, value_name = ["", *(each.name for each in names)][-2:]
        loop = x.For(key_name, value_name, collection, None, body)
        return [*before, x.FunctionCall("join", (x.Scalar(""), loop))]
    otherwise: x.Expression = x.Scalar("")
    if tag.word == "else":
        body, otherwise = _text(before), body
        tag, before = opened.pop()
    return [*before, x.Conditional(tag.nodes[0], body, otherwise)]


def _text(parts: list[x.Expression]) -> x.Template:
    """A template of one `${...}` alone would keep the type of its value."""
    return x.Template((x.Scalar(""), *parts))


def _stripped(text: str, pieces: list[str | Tag], position: int) -> str:
    """`~` reaches no further than one line, so the YAML of a template keeps its indents."""
    lines = _LINE.findall(text) or [""]
    if position and isinstance(before := pieces[position - 1], Tag) and before.strips_after:
        lines[0] = lines[0].lstrip()
    for after in pieces[position + 1 : position + 2]:
        if isinstance(after, Tag) and after.strips_before:
            lines[-1] = lines[-1].rstrip()
    return "".join(lines)


def dedented(lines: list[str]) -> list[str]:
    """The parts of a `<<-` heredoc, unindented. A line that `~}` joins on counts as no new line."""
    starts = [
        number
        for number, line in enumerate(lines)
        if line.strip() and not (number and lines[number - 1].rstrip().endswith("~}"))
    ]
    margin = min((_indent(lines[each]) for each in starts), default=0)
    cut = {number: lines[number][margin:] for number in starts}
    return [cut.get(number, line) for number, line in enumerate(lines)]


def _indent(line: str) -> int:
    text = line.lstrip()
    return 0 if text.startswith(("%{~", "${~")) else len(line) - len(text)


def as_string(template: str) -> str:
    """A heredoc's or a file's text as a quoted string, the one kind that the grammar looks into."""
    inside: list[str] = []  # the braces and quotes that are open

    def turn(found: re.Match[str]) -> str:
        text = found[0]
        if text in ("${", "%{"):
            inside.append("{")
        elif not inside:
            return _AS_TEXT.get(text) or text.replace("\\", "\\\\").replace('"', '\\"')
        elif text == {"{": "}", '"': '"'}[inside[-1]]:
            inside.pop()
        elif inside[-1] == "{" and text in ("{", '"'):
            inside.append(text)
        return text

    return f'"{_TURNS.sub(turn, template)}"'
