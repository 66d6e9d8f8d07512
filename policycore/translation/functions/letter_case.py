"""Upper and lower case. Spark follows Unicode's full mappings, and DuckDB only the one-to-one."""

import unicodedata
from collections.abc import Callable
from functools import cache

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Value, typed, using

_IS_ASCII = "strlen({s}) = length({s})"
# A sigma has another form where it ends a word. These are the classes by which Unicode decides.
_CASED = r"\p{Lu}\p{Ll}\p{Lt}ªºⅠ-ⅿⒶ-ⓩ🄰-🅉🅐-🅩🅰-🆉"
_IGNORED = (
    r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}''.:"
    "\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027\ufe13\ufe52\ufe55\uff07\uff0e\uff1a"
)
_FINAL_SIGMA = f"([{_CASED}][{_IGNORED}]*)Σ([{_IGNORED}]*(?:[^{_CASED}{_IGNORED}]|$))"


@function("upper ucase(s: string)")
def upper(_call: CallSite, s: Value) -> Value:
    if isinstance(s.constant, str) and s.constant.isascii():
        return values.text(s.constant.upper())
    letters, mapped = _exceptions(str.upper)
    template = f"""CASE WHEN {_IS_ASCII} OR NOT regexp_matches({{s}}, '[{_ranges(letters)}]')
        THEN upper({{s}}) ELSE array_to_string(list_transform(string_split({{s}}, ''),
        lambda _c: coalesce({mapped}[instr('{letters}', _c)], upper(_c))), '') END"""
    return typed(template, STRING, s=s)


@function("lower lcase(s: string)")
def lower(_call: CallSite, s: Value) -> Value:
    if isinstance(s.constant, str) and "Cn" not in map(unicodedata.category, s.constant):
        return values.text(s.constant.lower())
    ended = rf"regexp_replace({{s}}, '{_FINAL_SIGMA}', '\1ς\2', 'g')"
    template = f"CASE WHEN {_IS_ASCII} THEN lower({{s}}) ELSE {lower_but_for_sigma(ended)} END"
    return typed(template, STRING, s=s)


def lower_but_for_sigma(sql: str) -> str:
    return f"lower(replace({sql}, 'İ', 'i\u0307'))"


@function("initcap(s: string)")
def initcap(call: CallSite, s: Value) -> Value:
    """Only a space ends a word."""
    letters, mapped = _exceptions(str.title)
    template = f"""array_to_string(list_transform(
        list_zip(string_split({{s}}, ' '), string_split({{small}}, ' ')), lambda _w:
        CASE WHEN _w[1] = '' THEN ''
        ELSE coalesce({mapped}[instr('{letters}', _w[1][1])], upper(_w[1][1]))
            || _w[2][CASE WHEN _w[1][1] = 'İ' THEN 3 ELSE 2 END:] END), ' ')"""
    return using(lambda s: typed(f"strict {template}", STRING, small=lower(call, s), s=s), s=s)


@cache
def _exceptions(mapping: Callable[[str], str]) -> tuple[str, str]:
    """The letters for which DuckDB's `upper` will not do, and SQL for a list of their results."""
    found = {
        letter: result
        for letter in map(chr, range(0x10000))
        if len(result := mapping(letter)) > 1 or result != letter.upper()
    }
    return "".join(found), f"string_split('{' '.join(found.values())}', ' ')"


def _ranges(letters: str) -> str:
    """A short class that holds them all, and a few more."""
    return "".join(each for each in letters if each < "\u1e00") + "ẖ-ẚὐ-ῼﬀ-ﬗ"
