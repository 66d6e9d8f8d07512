"""Draws trees, and lays an explanation out as one, in styled lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from policycore.decision.decisions import Decision
from policycore.errors import printable

if TYPE_CHECKING:
    from policycore.explain.explanation import Edit, Explanation, Ground, Reason

T = TypeVar("T")
Line = list[tuple[str, str]]  # pieces of text, each with a style that `rich` knows

_SQL = "cyan"


class _Branch(NamedTuple):
    label: Line
    children: tuple["_Branch", ...] = ()
    code: tuple[str, ...] = ()  # lines with no branches before them, so that they can be copied


def verdict_lines(why: "Explanation") -> Iterator[Line]:
    return _draw(_Branch(_headline(why), (*_verdict(why), *_protections(why.decision))))


def lines(why: "Explanation") -> Iterator[Line]:
    yield from verdict_lines(why)
    doubts = _note("Not surely hidden", [f"{name}: {text}" for name, text in why.doubts.items()])
    sections = [doubts, _edits(why), _fix(why), _groups(why), _note("Assumed", why.assumptions)]
    for section in sections:
        if section.children:
            yield from _draw(section)
    if not why.allowed and not why.remedies and not why.unknown:
        is_nowhere = not why.workspace and any(each.rule == "reachable" for each in why.reasons)
        text = (
            "Name a workspace to ask from."
            if is_nowhere
            else "No grant or binding would change this."
        )
        yield from _draw(_Branch([(text, "dim")]))


def _headline(why: "Explanation") -> Line:
    verb = "can" if why.allowed else "cannot"
    text = f"  {why.principal} {verb} {why.action} on {why.resource}"
    text += f" in workspace {why.workspace}" if why.workspace else ""
    text += f" using {why.compute} compute" if why.compute != "serverless" else ""
    if why.allowed and not why.decision:
        return [("ALLOWED, PROTECTED", "bold yellow"), (text, "")]
    return [("ALLOWED", "bold green") if why.allowed else ("DENIED", "bold red"), (text, "")]


def _protections(decision: Decision) -> Iterator[_Branch]:
    labelled = [(f"{column} is masked by ", mask) for column, mask in decision.masks.items()]
    for label, each in [
        *labelled,
        *((f"{f.table} is filtered by ", f) for f in decision.row_filters),
    ]:
        arguments = ", ".join([*filter(None, [each.column]), *each.arguments])
        yield _Branch(
            [(f"{label}{each.function}({arguments})", "yellow"), (f"  {each.source}", "dim")]
        )
    for view in decision.unknown_views:
        yield _Branch(
            [(f"no source gives the query of {view}, so what it shows is not known", "yellow")]
        )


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


def _draw(root: _Branch) -> Iterator[Line]:
    for node, first, rest in with_branches(root, lambda each: each.children):
        yield [(first, "dim"), *((printable(text), style) for text, style in node.label)]
        yield from ([(" " * (len(rest) + 2), "dim"), (printable(each), _SQL)] for each in node.code)


def wrapped(line: Line, width: int) -> Iterator[Line]:
    """A drawn line, broken between words. SQL stays whole, so that it can be copied."""
    (branches, _), *pieces = line
    trunks = branches.replace("├─", "│ ").replace("└─", "  ") + "  "
    part, used = line[:1], len(branches)
    for text, style in pieces:
        is_whole = style == _SQL or text.startswith("  -- ")
        for word in [text] if is_whole else re.findall(r" *[^ ]+| +", text):
            if used + len(word) > width and len(part) > 1:
                yield part
                part, used, word = [(trunks, "dim")], len(trunks), word.lstrip()
            part.append((word, style))
            used += len(word)
    yield part


def _verdict(why: "Explanation") -> Iterator[_Branch]:
    yield from _routes(tuple(why.routes))
    groups: dict[tuple[str, ...], list[_Branch]] = {}
    for reason in why.reasons:
        groups.setdefault(reason.because, []).append(_reason(reason))
    for because, nodes in groups.items():
        yield from [_Branch([("; ".join(because), "")], tuple(nodes))] if because else nodes


def _reason(reason: "Reason") -> _Branch:
    label = [("✗ ", "red"), (reason.text, "")]
    if reason.error.startswith("[") and not reason.missing:
        label.append((f"  {reason.error.split()[0]}", "dim"))
    return _Branch(label, tuple(_Branch([(hint, "dim")]) for hint in reason.hints))


def _routes(routes: tuple[tuple["Ground", ...], ...]) -> tuple[_Branch, ...]:
    if len(routes) == 1:
        return tuple(map(_ground, routes[0]))
    return tuple(
        _Branch([(f"route {number} of {len(routes)}", "blue")], tuple(map(_ground, route)))
        for number, route in enumerate(routes, 1)
    )


def _ground(ground: "Ground") -> _Branch:
    if ground.origin:
        return _Branch([(ground.text, ""), (f"  {ground.origin}", "dim")])
    return _Branch([("✓ ", "green"), (ground.text, "")], _routes(ground.routes))


def _fix(why: "Explanation") -> _Branch:
    statements = []
    for statement, runners in why.remedies:
        who = (
            f"run by {' or '.join(runners)}"
            if runners
            else "these sources name no one who may run it"
        )
        statements.append(_Branch([(statement, _SQL), (f"  -- {who}", "dim")]))
    title = "Or fix it for this user alone" if why.grantee_members else "The same fix in SQL"
    return _Branch([(title if why.edits else "Fix", "bold")], tuple(statements))


def _edits(why: "Explanation") -> _Branch:
    whom = f", for the group {why.grantee} and its {why.grantee_members:,} member(s)"
    title = [("Fix", "bold"), (whom if why.grantee_members else "", "")]
    return _Branch(title, tuple(map(_edit, why.edits)))


def _edit(edit: "Edit") -> _Branch:
    if not edit.heading:
        return _Branch([(edit.text, _SQL)])
    return _Branch([(edit.heading, "")], code=tuple(edit.text.split("\n") if edit.text else ()))


def _groups(why: "Explanation") -> _Branch:
    offers = []
    for group, statement, gives, count in why.groups:
        more = f", and {count - len(gives):,} more" if count > len(gives) else ""
        text = f"also gives {', '.join(gives)}{more}" if count else "gives nothing else"
        edits = [_edit(why.group_edits[group])] if group in why.group_edits else []
        offers.append(_Branch([(statement, _SQL)], (_Branch([(text, "dim")]), *edits)))
    return _Branch([("Or join a group", "bold")], tuple(offers))


def _note(title: str, texts: list[str]) -> _Branch:
    return _Branch([(title, "bold")], tuple(_Branch([(text, "dim")]) for text in texts))
