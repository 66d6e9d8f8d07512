"""format_number and format_string, for the usual parts of Java's formats."""

import re
from collections.abc import Sequence
from itertools import count

from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_SURE_DIGITS = 15  # of a double. Past them, Java writes zeros and C goes on.
_MOST_PLACES = 20
_TOO_PRECISE = "fail('[NOT_ON_DUCKDB] The number has too many digits to be formatted here.')"
_NUMBER_PATTERN = re.compile(r"(\$?)((?:#[#,]*)?[0,]*)(?:\.(?=[0#])(0*)(#*))?")
_SPECIFIER = re.compile(
    r"%(?:([1-9][0-9]?)\$)?([-+0,]*)([1-9][0-9]{0,3})?(?:\.([0-9]{1,2}))?(.?)|[^%]+", re.S
)
# For each conversion, the flags that it takes.
_FLAGS = {"s": "-", "b": "-", "d": "-+0,", "f": "-+0,", "x": "-0", "X": "-0"}


@function("format_number(n: N, places: const int)", "format_number(n: N, places: const string)")
def format_number(call: CallSite, n: Value, places: Value) -> Value:
    written = places.constant
    if written is None or (isinstance(written, int) and written < 0):
        return values.null(STRING)
    if isinstance(written, int):
        written = f"#,##0.{'0' * min(written, _MOST_PLACES + 1)}".removesuffix(".")
    found = _NUMBER_PATTERN.fullmatch(written or "#,##0")
    prefix, whole, zeros, hashes = found.groups("") if found else ("",) * 4
    most = len(zeros + hashes)
    if not whole or whole.endswith(",") or most > _MOST_PLACES:
        raise Untranslatable(f"format_number with the pattern {cited(written)}")
    least = whole.count("0") or int(not zeros)
    group = len(whole.rpartition(",")[2]) if "," in whole else 0

    def formatted(n: Value) -> Value:
        before = "ltrim(split_part({digits}, '.', 1), '0')"
        before = _grouped(f"repeat('0', {least} - length({before})) || {before}", group)
        after = "rtrim(split_part({digits}, '.', 2), '0')"
        after = f"rtrim('.' || {after} || repeat('0', {len(zeros)} - length({after})), '.')"
        template = f"""CASE WHEN {{digits}} = 'NaN' THEN 'NaN'
            ELSE CASE WHEN {_is_negative(n)} THEN '-' ELSE '' END || '{prefix}'
            || CASE WHEN {{digits}} = '∞' THEN '∞' ELSE {before} || {after} END END"""
        return typed(template, STRING, digits=_to_even(call, n, most), n=n)

    return using(formatted, n=n)


def _to_even(call: CallSite, n: Value, places: int) -> Value:
    """The digits of its size, with a point."""
    if n.type in (types.FLOAT, types.DOUBLE):
        tie = f"5e-{places + 1}" if places >= 3 else 0  # Java rounds this one down, whatever it is
        template = f"""strict CASE WHEN isnan({{n}}) THEN 'NaN' WHEN isinf({{n}}) THEN '∞'
            WHEN abs({{n}}) = {tie} THEN '0'
            WHEN abs({{n}}) < 1e{_SURE_DIGITS - places} THEN printf('%.{places}f', abs({{n}}))
            ELSE {_TOO_PRECISE} END"""
        return fill(template, STRING, Risk.ANY, n=casts.cast(n, types.DOUBLE))
    rounded = call.spark(f"bround(n, {places})", n=n) if n.type.scale > places else n
    return fill("ltrim(CAST({n} AS VARCHAR), '-')", STRING, n=rounded)


def _is_negative(n: Value) -> str:
    return "signbit({n})" if n.type in (types.FLOAT, types.DOUBLE) else "{n} < 0"


def _grouped(digits: str, size: int) -> str:
    spaced = rf"regexp_replace(reverse({digits}), '\d{{{size}}}\B', '\0,', 'g')"
    return f"reverse({spaced})" if size else digits


@function("format_string printf(format: const string, *arguments)")
def format_string(call: CallSite, format: Value, arguments: Sequence[Value]) -> Value:
    if format.constant is None:
        return values.null(STRING)
    if any(each.type.holds("unknown") for each in arguments):
        raise NeedsTypes(call.name)

    def formatted(**bound: Value) -> Value:
        parts, turns = [values.text("")], count(1)
        for found in _SPECIFIER.finditer(format.constant):
            if found[5] is None or found[0] in ("%%", "%n"):
                parts.append(values.text({"%%": "%", "%n": "\n"}.get(found[0], found[0])))
            elif argument := bound.get(f"a{found[1] or next(turns)}"):
                parts.append(_converted(found, argument))
            else:
                raise Mistake(f"{call.name} has no argument for {cited(found[0])}")
        return typed("concat({parts})", STRING, parts=parts)

    return using(formatted, **{f"a{n}": each for n, each in enumerate(arguments, 1)})


def _converted(specifier: re.Match[str], v: Value) -> Value:
    _, flags, width, precision, letter = specifier.groups("")
    aligning = len(set(flags) & set("-0"))
    is_valid = letter in _FLAGS and len(set(flags) & set(_FLAGS[letter])) == len(flags)
    is_valid &= aligning <= bool(width) and (letter == "f" or not precision)
    if not (is_valid and (text := _text(letter, flags, int(width or 0), int(precision or 6), v))):
        raise Untranslatable(f"the format {cited(specifier[0])} for {v.type.shown}")
    missing = "false" if letter == "b" else "NULL" if letter == "X" else "null"
    missing = missing[: int(precision)] if precision else missing
    text = fill(f"coalesce({{text}}, '{missing}')", STRING, text=text)
    if not width:
        return text
    # Java counts a character past U+FFFF twice.
    size = r"length(regexp_replace({text}, '[\x{10000}-\x{10ffff}]', '..', 'g'))"
    parts = ["{text}", f"repeat(' ', {width} - {size})"]
    return fill(f"({' || '.join(parts if '-' in flags else parts[::-1])})", STRING, text=text)


def _text(letter: str, flags: str, width: int, places: int, v: Value) -> Value | None:
    """None if Java would fail, or would show how Spark holds the value, as with a date."""
    type_ = v.type
    if type_ == types.VOID:
        return values.null(STRING)
    if letter == "b":
        return casts.cast(v, STRING) if type_ == types.BOOLEAN else None
    if letter == "s":
        is_plain = type_ in (STRING, types.BOOLEAN) or (type_.is_number and type_.scale <= 6)
        return casts.cast(v, STRING) if is_plain else None
    if letter in "xX" and type_.is_integer:
        digits = f"ltrim(right(hex({{n}}), {types.BITS[type_.name] // 4}), '0')"
        zeros = f"repeat('0', {width if '0' in flags else 1} - length({digits}))"
        return fill(f"{'lower' * (letter == 'x')}({zeros} || {digits})", STRING, n=v)
    if letter == "d" and type_.is_integer:
        digits = "CAST(abs(CAST({n} AS HUGEINT)) AS VARCHAR)"
        return fill(f"({_signed(digits, flags, width, v)})", STRING, n=v)
    if letter == "f" and type_ in (types.FLOAT, types.DOUBLE) and places <= _MOST_PLACES:
        # Java rounds the shortest digits that stand for the number, and a half goes up.
        rounded = f"CAST(CAST(CAST(abs({{n}}) AS VARCHAR) AS DECIMAL(38, {places})) AS VARCHAR)"
        template = f"""strict CASE WHEN isnan({{n}}) THEN 'NaN'
            WHEN isinf({{n}}) THEN {_sign(flags, v)} || 'Infinity'
            WHEN abs({{n}}) < 1e{_SURE_DIGITS} THEN {_signed(rounded, flags, width, v)}
            ELSE {_TOO_PRECISE} END"""
        return fill(template, STRING, Risk.ANY, n=casts.cast(v, types.DOUBLE))
    return None


def _sign(flags: str, n: Value) -> str:
    return f"CASE WHEN {_is_negative(n)} THEN '-' ELSE '{'+' * ('+' in flags)}' END"


def _signed(digits: str, flags: str, width: int, n: Value) -> str:
    if "," in flags:
        whole = _grouped(f"split_part({digits}, '.', 1)", 3)
        digits = rf"{whole} || regexp_extract({digits}, '\..*')"
    if "0" in flags:
        digits = f"repeat('0', {width} - length({_sign(flags, n)} || {digits})) || {digits}"
    return f"{_sign(flags, n)} || {digits}"
