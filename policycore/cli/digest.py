"""A load's problems and notices in a screenful: grouped by cause, the most useful first."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from policycore.errors import Notice, Origin, Problem, printable

_MOST_IN_FULL = 3
_MOST_CAUSES = 6
_MOST_NOTICES = 3
_MOST_ADVICE = 2  # lines
_LONGEST_MESSAGE = 200
_MOST_COMPARED = 50  # causes that one message is compared with

# Quoted text, and whatever has the look of a name, a path or a number.
_NAME = re.compile(r"`[^`]*`|(?<!\w)'[^']*'|\S*[<_/@\d]\S*|\S+[.:-]\w\S*")
_ONE_STEP = re.compile(r"pip install|terraform get|dbt deps|--var|--catalog")
_GOVERNS = re.compile(r"(?i)grant|revoke|privilege|mask|row.filter|policy|owner|\btags?\b|bind")

Remark = TypeVar("Remark", Problem, Notice)


def problem_lines(problems: Sequence[Problem], verbose: bool) -> Iterator[str]:
    if verbose:
        yield from (f"{each}\n  ID: {each.id}" if each.id else str(each) for each in problems)
        return
    if len(problems) <= _MOST_IN_FULL:
        yield from map(str, problems)
        return
    causes = sorted(by_cause(problems), key=_usefulness)
    for group in causes[:_MOST_CAUSES]:
        first = max(group, key=_governs)
        yield printable(f"{len(group):>4} x {first.kind}: {_shortened(first.message)}")
        yield printable(f"       {_place(first)}{_others(group)}")
        advice = first.advice.splitlines()[:_MOST_ADVICE]
        yield from (printable(f"       {line}") for line in advice)
    if rest := causes[_MOST_CAUSES:]:
        yield f"{sum(map(len, rest)):>4} more, of {len(rest):,} other cause(s)"
    yield "--verbose lists them all, each with the ID by which the settings can accept it."


def notice_lines(notices: Sequence[Notice], verbose: bool) -> Iterator[str]:
    shown = [each for each in notices if verbose or not each.verbose]
    if verbose:
        yield from map(str, shown)
        return
    causes = by_cause(shown) if len(shown) > _MOST_NOTICES else [[each] for each in shown]
    for group in causes[:_MOST_NOTICES]:
        first = group[0]._replace(origin=_place(group[0]))
        yield f"{first}" + f" (and {len(group) - 1:,} like it)" * (len(group) > 1)
    if rest := sum(map(len, causes[_MOST_NOTICES:])):
        yield f"note: --verbose shows {rest:,} more"


def by_cause(remarks: Sequence[Remark]) -> list[list[Remark]]:
    """Groups them. Two have the same cause if their messages differ in little but names."""
    groups: dict[tuple[str, ...], list[Remark]] = {}
    alike: dict[tuple[str, int], list[tuple[str, ...]]] = {}
    for remark in remarks:
        words = _skeleton(remark)
        earlier = alike.setdefault((words[0], len(words)), [])
        cause = next((other for other in earlier if _are_alike(words, other)), words)
        if cause not in groups and len(earlier) < _MOST_COMPARED:
            earlier.append(cause)
        groups.setdefault(cause, []).append(remark)
    return list(groups.values())


def _skeleton(remark: Problem | Notice) -> tuple[str, ...]:
    kind = remark.kind if isinstance(remark, Problem) else ""
    return kind, *_NAME.sub("_", remark.message).split()


def _are_alike(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """A few words may differ, since a name can look like a plain word."""
    return sum(a != b for a, b in zip(one, other, strict=True)) <= max(1, len(one) // 4)


def _usefulness(group: list[Problem]) -> tuple[bool, bool, int]:
    """Causes that one command or option cures come first, and then those that concern access."""
    return not _ONE_STEP.search(group[0].advice), not any(map(_governs, group)), -len(group)


def _governs(problem: Problem) -> bool:
    return bool(_GOVERNS.search(f"{problem.message} {problem.excerpt} {problem.origin.address}"))


def _place(remark: Problem | Notice) -> Origin:
    """Its origin, without a long address inside Terraform modules if there is a line number."""
    origin = remark.origin
    return origin._replace(address="") if origin.line and "module." in origin.address else origin


def _others(group: list[Problem]) -> str:
    files = len({each.file for each in group})
    where = f", in {files:,} files" if files > 1 else ""
    return f", and {len(group) - 1:,} more{where}" if len(group) > 1 else ""


def _shortened(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
