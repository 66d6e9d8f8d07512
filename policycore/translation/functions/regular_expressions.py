"""Matching and extracting by a regular expression."""

from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.regex import patterns
from policycore.translation.regex.characters import LINE_ENDS
from policycore.translation.regex.patterns import Pattern
from policycore.translation.regex.searches import (
    ANY_LINE_END,
    TWO_UNITS,
    WITHOUT_LAST_BREAK,
    null_after,
    searching,
    unless,
)
from policycore.translation.registry import function
from policycore.translation.types import BOOLEAN, INT, STRING
from policycore.translation.values import Risk, Value, typed

# A pattern of these parts means the same to both, on a text of one line.
_PLAIN_ATOM = r"[^\\\[\](){}*+?|^$]|\\[dwDW[:punct:]]|\[\^?(?:a-z|A-Z|0-9|\\[dw.]|[\w .,@])+-?\]|\)"
_PLAIN = rf"(?:(?:{_PLAIN_ATOM})(?:[*+?]|\{{\d\d?(?:,\d?\d?)?\}})?|[(|^$])*"


@function("rlike regexp regexp_like(s: string, regexp: string)")
def rlike(_call: CallSite, s: Value, regexp: Value) -> Value:
    if not isinstance(regexp.constant, str):
        # An empty slice keeps DuckDB from compiling the pattern early, where TRY cannot reach.
        template = f"""strict coalesce(
            CASE WHEN regexp_full_match({{regexp}}, '{_PLAIN}')
                AND NOT regexp_matches({{s}}, '{ANY_LINE_END}')
                AND TRY(regexp_extract('', {{regexp}} || {{s}}[:0])) IS NOT NULL
            THEN TRY(regexp_matches({{s}}, '(' || {{regexp}} || ')' || {{s}}[:0])) END,
            fail('[NOT_ON_DUCKDB] A regular expression that is not a constant must be plain.'))"""
        return typed(template, BOOLEAN, Risk.ANY, s=s, regexp=regexp)
    pattern = patterns.read(regexp.constant)
    if pattern.literal:
        return typed("contains({s}, {part})", BOOLEAN, s=s, part=values.text(pattern.literal))

    def matches(text: str, _ending: str = "") -> str:
        return _matches(text, pattern)

    is_exact = pattern.ends_with_its_dollars and not pattern.looks_past_line_break
    if pattern.troubling_line_ends and is_exact:
        ends = ", ".join(f"chr({ord(each)})" for each in LINE_ENDS)
        template = f"""CASE WHEN right({{s}}, 1) IN ({ends})
            THEN {matches("{s}")} OR {matches(WITHOUT_LAST_BREAK)} ELSE {matches("{s}")} END"""
        return unless(pattern.doubts, pattern, template, BOOLEAN, s=s)
    return searching(pattern, s, matches, BOOLEAN)


def _matches(text: str, pattern: Pattern) -> str:
    """Without the group, DuckDB turns some patterns into a LIKE, and not always the right one."""
    return f"regexp_matches({text}, '({pattern.for_re2()})')"


@function("regexp_extract(s: string, regexp: const string, idx: const int = 1)")
def regexp_extract(_call: CallSite, s: Value, regexp: Value, idx: Value) -> Value:
    if None in (regexp.constant, idx.constant):
        return null_after(s, STRING)
    pattern = patterns.read(regexp.constant)
    sought = _capturing(pattern, idx.constant)
    return searching(pattern, s, lambda text, _: f"regexp_extract({text}, {sought})", STRING)


@function("regexp_extract_all(s: string, regexp: const string, idx: const int = 1)")
def regexp_extract_all(_call: CallSite, s: Value, regexp: Value, idx: Value) -> Value:
    if None in (regexp.constant, idx.constant):
        return null_after(s, types.array(STRING))
    pattern = patterns.read(regexp.constant)
    sought = _capturing(pattern, idx.constant)

    def template(text: str, _ending: str) -> str:
        found = f"regexp_extract_all({text}, {sought})"
        return f"list_transform({found}, lambda _m: coalesce(_m, ''))" if idx.constant else found

    doubts = [TWO_UNITS] if pattern.can_be_empty and not pattern.is_anchored else []
    return searching(pattern, s, template, types.array(STRING), doubts)


def _capturing(pattern: Pattern, group: int) -> str:
    if not 0 <= group <= pattern.groups:
        raise Mistake(f"the regular expression has no group {group}; 0 is the whole match")
    return f"'{pattern.for_re2([group])}', {min(group, 1)}"


@function("regexp_count(s: string, regexp: const string)")
def regexp_count(call: CallSite, s: Value, regexp: Value) -> Value:
    return typed("len({all})", INT, all=regexp_extract_all(call, s, regexp, values.integer(0)))


@function("regexp_substr(s: string, regexp: const string)")
def regexp_substr(call: CallSite, s: Value, regexp: Value) -> Value:
    first = regexp_extract(call, s, regexp, values.integer(0))
    return typed("CASE WHEN {first} <> '' THEN {first} END", STRING, first=first)


@function("regexp_instr(s: string, regexp: const string, idx: const int = 0)")
def regexp_instr(_call: CallSite, s: Value, regexp: Value, idx: Value) -> Value:
    """Spark takes a group's number, and then makes no use of it."""
    if None in (regexp.constant, idx.constant):
        return null_after(s, INT)
    pattern = patterns.read(regexp.constant)

    def template(text: str, _ending: str) -> str:
        before = f"regexp_replace({text}, '(?:{pattern.for_re2()})(?s:.*)', '')"
        return f"CAST({_matches(text, pattern)} AS INT) * (length({before}) + 1)"

    return searching(pattern, s, template, INT)
