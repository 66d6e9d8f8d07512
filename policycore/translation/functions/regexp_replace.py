"""Replacing what a regular expression matches."""

import re

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.regex import patterns
from policycore.translation.regex.characters import Characters
from policycore.translation.regex.patterns import Pattern
from policycore.translation.regex.searches import TWO_UNITS, null_after, searching, unless
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_OPEN, _MIDDLE, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"  # Unicode keeps these for private marks
_IF_PLAIN = r"""CASE WHEN regexp_matches({rep}, '[$\\]')
    THEN fail('[NOT_ON_DUCKDB] A replacement with $ or a backslash must be a constant.')
    ELSE {rep} END"""


@function("regexp_replace(s: string, regexp: const string, rep: string, position: const int = 1)")
def regexp_replace(_call: CallSite, s: Value, regexp: Value, rep: Value, position: Value) -> Value:
    if None in (regexp.constant, rep.constant, position.constant):
        return null_after(s, STRING)
    if position.constant < 1:
        raise Mistake("the position of regexp_replace must be positive")
    pattern = patterns.read(regexp.constant)
    if position.constant == 1:
        return _replaced(pattern, s, rep)
    if pattern.can_be_empty and pattern.anchors:  # Java's $ looks back past the position
        raise Untranslatable("a position, with this regular expression")

    def from_position(s: Value, rep: Value) -> Value:
        rest = _replaced(pattern, fill("substring({s}, {n})", STRING, n=position, s=s), rep)
        template = """strict CASE WHEN length({s}) < {n} THEN {s}
            ELSE left({s}, {n} - 1) || {rest} END"""
        return typed(template, STRING, n=position, rest=rest, s=s, rep=rep)

    return using(from_position, s=s, rep=rep)


def _replaced(pattern: Pattern, s: Value, rep: Value) -> Value:
    captured = list[int]()
    if rep.is_constant:
        parts = _parts_of_replacement(rep.constant, pattern)
        captured = sorted({each for each in parts if isinstance(each, int) and each})
        if len(captured) > 9:
            raise Untranslatable("a replacement with more than 9 groups")
        numbers = [0, *captured]
        spelled = [
            p.replace("\\", "\\\\") if isinstance(p, str) else f"\\{numbers.index(p)}"
            for p in parts
        ]
        rep = values.text("".join(spelled))
        of_nothing = "".join(s for s, p in zip(spelled, parts, strict=True) if isinstance(p, str))
    else:
        rep, of_nothing = fill(_IF_PLAIN, STRING, Risk.ANY, rep=rep), None
    sought = f"'{pattern.for_re2(captured)}'"
    doubts = []

    def template(text: str, ending: str) -> str:
        return f"regexp_replace({text}, {sought}, {{rep}}, 'g')" + (ending and f" || {ending}")

    if pattern.can_be_empty and not pattern.is_anchored:
        if of_nothing != "" or any(map(_splits_pairs, pattern.classes)):
            doubts.append(TWO_UNITS)
        if of_nothing != "" and pattern.classes:
            return _replaced_with_empty_matches(pattern, sought, s, rep, of_nothing)
    return searching(pattern, s, template, STRING, doubts, rep=rep)


def _splits_pairs(characters: Characters) -> bool:
    """Whether it may hold half of a character, but not the whole."""
    return bool(characters.categories) or any(
        0xD800 <= last < 0x10FFFF for _, last in characters.ranges
    )


def _replaced_with_empty_matches(
    pattern: Pattern, sought: str, s: Value, rep: Value, of_nothing: str | None
) -> Value:
    """RE2 skips an empty match just after another match. Marks show where to add what it owes."""
    if pattern.anchors or of_nothing is None or {_OPEN, _MIDDLE, _CLOSE} & set(rep.constant):
        raise Untranslatable("this replacement of a regular expression that can match nothing")
    marked = f"regexp_replace({{s}}, {sought}, '{_OPEN}\\0{_MIDDLE}' || {{rep}} || '{_CLOSE}', 'g')"
    owing = f"'({_OPEN}[^{_MIDDLE}]+{_MIDDLE}[^{_CLOSE}]*{_CLOSE})([^{_OPEN}]|$)'"
    paid = f"regexp_replace({marked}, {owing}, '\\1' || {{owed}} || '\\2', 'g')"
    template = f"regexp_replace({paid}, '{_OPEN}[^{_MIDDLE}]*{_MIDDLE}|{_CLOSE}', '', 'g')"
    doubts = [TWO_UNITS, f"[{_OPEN}-{_CLOSE}]"]
    return unless(doubts, pattern, template, STRING, s=s, rep=rep, owed=values.text(of_nothing))


def _parts_of_replacement(written: str, pattern: Pattern) -> list[str | int]:
    """Plain texts, and the numbers of groups."""
    parts: list[str | int] = []
    for found in re.finditer(r"\\(.)|([^\\$]+)|\$([0-9]+)|\$\{(\w+)\}|.", written, re.S):
        if text := found[1] or found[2]:
            parts.append(text)
        elif (digits := found[3]) and int(digits[0]) <= pattern.groups:
            size = 1  # Java reads as many digits as still name a group
            while size < min(len(digits), 100) and int(digits[: size + 1]) <= pattern.groups:
                size += 1
            parts += [int(digits[:size]), digits[size:]]
        elif found[4] in pattern.names:
            parts.append(pattern.names[found[4]])
        else:
            raise Mistake("in a replacement, $ must name a group, and \\ must escape something")
    return parts
