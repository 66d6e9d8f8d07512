"""LIKE and ILIKE. In Spark, a backslash escapes unless another character is named."""

import re

from policycore.translation import values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import letter_case
from policycore.translation.registry import function
from policycore.translation.types import BOOLEAN, STRING
from policycore.translation.values import Risk, Value, fill, typed

_MISPLACED = "The escape character of LIKE must come before %, _ or itself."


@function(r"like ilike(s: string, pattern: string, escape: const string = '\\')")
def like(call: CallSite, s: Value, pattern: Value, escape: Value) -> Value:
    if len(escape.constant or "") != 1:
        raise Mistake("the escape of LIKE must be one character")
    if call.name == "ilike":
        pattern = letter_case.lower(call, pattern)
        if isinstance(pattern.constant, str) and pattern.constant.isascii():
            s = fill(letter_case.lower_but_for_sigma("{s}"), STRING, s=s)
        else:
            s = letter_case.lower(call, s)
    if isinstance(pattern.constant, str):
        written = _with_backslashes(pattern.constant, escape.constant)
        clause = r" ESCAPE '\'" if "\\" in written else ""
        return fill(f"({{s}} LIKE {{pattern}}{clause})", BOOLEAN, s=s, pattern=values.text(written))
    return _like_varying(s, pattern, escape)


def _with_backslashes(pattern: str, escape: str) -> str:
    def respelled(found: re.Match[str]) -> str:
        if found[1] not in (None, "%", "_", escape):
            raise Mistake(_MISPLACED)
        character = found[0][-1]
        return f"\\{character}" if character in "%_\\" else character

    return re.sub(rf"{re.escape(escape)}(.?)|\\", respelled, pattern, flags=re.S)


def _like_varying(s: Value, pattern: Value, escape: Value) -> Value:
    if not escape.constant.isascii() or escape.constant in "%_\0":
        raise Untranslatable("this escape character, with a pattern that is not a constant")
    sign = rf"\x{ord(escape.constant):02x}"
    template = f"""strict CASE
        WHEN regexp_full_match({{pattern}}, '(?:[^{sign}]|{sign}[{sign}%_])*')
        THEN {{s}} LIKE {{pattern}} ESCAPE {{escape}}
        ELSE fail('[INVALID_FORMAT] {_MISPLACED}') END"""
    return typed(template, BOOLEAN, Risk.ANY, s=s, pattern=pattern, escape=escape)
