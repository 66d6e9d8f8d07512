"""Reads a string by a date pattern, which becomes one regular expression."""

import re
from typing import NamedTuple

from policycore.sql.syntax import cited
from policycore.translation import casts, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import moments, time_patterns, time_text, time_zones
from policycore.translation.functions.time_patterns import Letters, PatternPart
from policycore.translation.functions.time_text import number
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, DATE, STRING, TIME, TIMESTAMP, TIMESTAMP_NTZ, Type
from policycore.translation.values import Value, typed, using

_RESULTS = {
    "to_date": DATE,
    "to_time": TIME,
    "to_timestamp": TIMESTAMP,
    "to_timestamp_ltz": TIMESTAMP,
    "to_timestamp_ntz": TIMESTAMP_NTZ,
}
_NAMES = f"{' '.join(_RESULTS)} try_to_date try_to_time try_to_timestamp"
_FIELDS = {
    letter: name
    for name, letters in {
        "year": "y",
        "month": "ML",
        "day": "d",
        "doy": "D",
        "hour": "HhKk",
        "minute": "m",
        "second": "s",
        "fraction": "S",
        "half": "a",
        "zone": "XxZ",
    }.items()
    for letter in letters
}
_MONTHS = "JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"
_OFFSETS = {
    "X": r"Z|[+-]\d\d(?:\d\d)?",
    "XX": r"Z|[+-]\d{4}",
    "XXX": r"Z|[+-]\d\d:\d\d",
    "XXXX": r"Z|[+-]\d{4}(?:\d\d)?",
    "xxx": r"[+-]\d\d:\d\d",
    **dict.fromkeys(("XXXXX", "ZZZZZ"), r"Z|[+-]\d\d:\d\d(?::\d\d)?"),
    **dict.fromkeys(("xx", "Z", "ZZ", "ZZZ"), r"[+-]\d{4}"),
}
_HOURS = {"H": (0, 24), "k": (1, 24), "K": (0, 12), "h": (1, 12)}  # the first, and how many
_DIGITS = frozenset("0123456789")


class _Form(NamedTuple):
    regex: str
    starts: frozenset[str]  # the characters with which it can begin, in upper case
    may_take: frozenset[str] = frozenset()  # those with which it can go on, once it could end
    is_fixed: bool = False  # a number of so many digits


@function(f"{_NAMES}(v)")
def convert(call: CallSite, v: Value) -> Value:
    to = _RESULTS[call.name.removeprefix("try_")]
    is_cast = v.type.name in (*types.MOMENTS, "unknown") and to != TIME
    if not (is_cast or (v.type.is_number and to == TIMESTAMP)):
        v = _as_string(call, v)
    return casts.cast(v, to, lenient=call.name.startswith("try_"))


@function(f"{_NAMES}(v, pattern: const string)")
def convert_by_pattern(call: CallSite, v: Value, pattern: Value) -> Value:
    to = _RESULTS[call.name.removeprefix("try_")]
    if v.type.is_number and to == TIMESTAMP:
        raise Mistake(f"{call.name} takes no pattern with a number")
    if v.type.name not in types.MOMENTS or to == TIME:
        return _parsed(call, v, pattern, to)
    # Spark ignores the pattern, and would take a wall time for an instant or the other way round.
    if (v.type == TIMESTAMP_NTZ) != (to == TIMESTAMP_NTZ):
        raise Untranslatable(f"{call.name} of a {v.type.shown} and a pattern")
    return casts.cast(v if to == TIMESTAMP_NTZ else casts.cast(v, TIMESTAMP), to)


@function(
    "unix_timestamp()",
    f"unix_timestamp to_unix_timestamp(v, pattern: const string = {time_patterns.DEFAULT})",
)
def unix_timestamp(call: CallSite, v: Value = moments.NOW, pattern: Value = values.NULL) -> Value:
    if v.type.name not in types.MOMENTS:
        v = _parsed(call, v, pattern, TIMESTAMP)
    v = v if v.type == TIMESTAMP_NTZ else casts.cast(v, TIMESTAMP)
    return typed(f"epoch_us({{v}}) // {moments.SECOND}", BIGINT, v=v)


def _as_string(call: CallSite, v: Value) -> Value:
    if v.type.parts:
        raise Mistake(f"{call.name} does not take {v.type.shown}")
    return untyped.insisting(v, STRING) if v.type == types.UNKNOWN else casts.cast(v, STRING)


def _parsed(call: CallSite, v: Value, pattern: Value, to: Type) -> Value:
    if pattern.constant is None:
        return values.null(to)
    items = time_patterns.read(pattern.constant)
    fields = _fields(pattern.constant, items)
    regex = f"(?i)^(!){_sequence(items, frozenset()).regex}$"

    def read(v: Value) -> Value:
        # The mark tells a match from none, where all else may be empty.
        marked = typed("'!' || {v}", STRING, v=v)
        parts = time_text.groups(marked, regex, " ".join(["mark", *fields]))
        found = using(lambda p: _resolved(p, fields, to), p=parts)
        if call.name.startswith("try_"):
            return found
        return moments.or_fail(
            found, "[CANNOT_PARSE_TIMESTAMP] A string does not fit its pattern.", v
        )

    return using(read, v=_as_string(call, v))


def _fields(pattern: str, items: list[PatternPart]) -> dict[str, Letters]:
    """What each group of the regular expression holds."""
    fields: dict[str, Letters] = {}
    for each in time_patterns.flattened(items):
        if isinstance(each, Letters):
            if each.letter not in _FIELDS or _FIELDS[each.letter] in fields:
                raise each.refusal()
            fields[_FIELDS[each.letter]] = each
    # Java checks fields that overlap in ways of its own, and Spark misreads '' beside a fraction.
    has_two_days = "doy" in fields and ("month" in fields or "day" in fields)
    if has_two_days or ("fraction" in fields and "''" in pattern):
        raise Untranslatable(f"the date pattern {cited(pattern)}")
    return fields


def _sequence(items: list[PatternPart], next_starts: frozenset[str]) -> _Form:
    """Java's parser never backtracks, so a pattern is refused if its regex might.

    Java does leave room for the numbers of fixed width that directly follow one of any width.
    """
    regex, after_numbers = "", next_starts
    for item in reversed(items):
        if isinstance(item, list):
            inner = _sequence(item, next_starts)
            if inner.starts & next_starts:
                raise Untranslatable("an optional section that begins like what follows it")
            form = _Form(f"(?:{inner.regex})?", inner.starts | next_starts)
        elif isinstance(item, str):
            escaped = re.sub(r"[^-:/ ]", lambda found: rf"\x{{{ord(found[0]):x}}}", item)
            form = _Form(escaped, frozenset(item[0].upper()))
        else:
            form = _form(item)
            if form.may_take & (next_starts if item.letter in "SXZ" else after_numbers):
                raise item.refusal()
            form = form._replace(regex=f"({form.regex})")
        regex, next_starts = form.regex + regex, form.starts
        after_numbers = after_numbers if form.is_fixed else next_starts
    return _Form(regex, next_starts)


def _form(letters: Letters) -> _Form:
    letter, width = letters
    if letter in "ML" and width > 2:
        names = _months(width)
        return _Form("|".join(names), frozenset(each[0] for each in names))
    if letter == "a":
        return _Form("AM|PM", frozenset("AP"))
    if letter in "XxZ":
        if str(letters) not in _OFFSETS:
            raise letters.refusal()
        may_take = {1: _DIGITS, 4: _DIGITS, 5: frozenset(":")}.get(width, frozenset())
        return _Form(_OFFSETS[str(letters)], frozenset("Z+-"), may_take)
    if letter == "y" and width != 2:
        signed = rf"\d{{{width}}}|\+\d{{{width + 1},18}}|-" if width > 3 else "-?"
        return _Form(rf"{signed}\d{{{width},18}}", _DIGITS | set("+-"), _DIGITS)
    least, most = {"S": (1, width), "D": (width, 3)}.get(letter, (width, width))
    most = 18 if width == 1 and letter != "S" else most
    if least == most:
        return _Form(rf"\d{{{most}}}", _DIGITS, is_fixed=True)
    return _Form(rf"\d{{{least},{most}}}", _DIGITS, _DIGITS)


def _months(width: int) -> list[str]:
    return [each[:3] if width == 3 else each for each in _MONTHS.split()]


def _resolved(p: Value, fields: dict[str, Letters], to: Type) -> Value:
    """NULL unless the string matched, and its fields make a date and a time."""
    day, micros = _day(p, fields), _clock(p, fields)
    day = typed("CASE WHEN {p}['mark'] <> '' THEN {day} END", DATE, p=p, day=day)
    wall = moments.wall_at(day, micros)

    def in_zone(w: Value, z: Value | None = None) -> Value:
        if to in (DATE, TIMESTAMP):
            return casts.cast(time_zones.instant_of(w, z), to)
        found = casts.cast(w, to)
        return typed("strict {found}", to, found=found, z=z) if z else found

    if "zone" not in fields:
        return in_zone(wall)
    zone = time_zones.zone_or_null(typed("upper({p}['zone'])", STRING, p=p))
    template = "CASE WHEN {p}['zone'] = '' THEN {plain} ELSE {zoned} END"
    return using(
        lambda w: typed(template, to, p=p, plain=in_zone(w), zoned=in_zone(w, zone)), w=wall
    )


def _number(p: Value, fields: dict[str, Letters], name: str, otherwise: int) -> Value:
    return number(p, name, otherwise) if name in fields else moments.whole(otherwise)


def _day(p: Value, fields: dict[str, Letters]) -> Value:
    year, month = _number(p, fields, "year", 1970), _number(p, fields, "month", 1)
    if str(fields.get("year")) == "yy":
        year = typed("2000 + {n}", BIGINT, n=number(p, "year", -30))
    elif "year" in fields:  # Java has no year -0
        template = "CASE WHEN {n} <> 0 OR {p}['year'][1] <> '-' THEN {n} END"
        year = typed(template, BIGINT, n=year, p=p)
    if "month" in fields and (width := fields["month"].width) > 2:
        template = f"coalesce(list_position({_months(width)}, upper({{p}}['month'])), 1)"
        month = typed(template, BIGINT, p=p)
    if "doy" not in fields:
        return moments.day_of(year, month, _number(p, fields, "day", 1))
    template = """
        CASE WHEN {n} BETWEEN 1 AND dayofyear({last})
        THEN {last} + CAST({n} - dayofyear({last}) AS INT) END"""
    return typed(template, DATE, n=number(p, "doy", 1), last=moments.day_of(year, 12, 31))


def _clock(p: Value, fields: dict[str, Letters]) -> Value:
    first, count = _HOURS[fields["hour"].letter if "hour" in fields else "K"]
    template = f"CASE WHEN {{n}} BETWEEN {first} AND {first + count - 1} THEN {{n}} % {count} END"
    hour = typed(template, BIGINT, n=_number(p, fields, "hour", first * count))
    if "half" in fields:
        if count == 24 and "minute" not in fields:
            raise fields["half"].refusal()
        checked = "CASE WHEN {half} <> CASE WHEN {h} < 12 THEN 'PM' ELSE 'AM' END THEN {h} END"
        template = checked if count == 24 else "{h} + 12 * CAST({half} = 'PM' AS INT)"
        hour = typed(template, BIGINT, h=hour, half=typed("upper({p}['half'])", STRING, p=p))
    fraction = time_text.fraction(p, "fraction") if "fraction" in fields else 0
    second = _number(p, fields, "second", 0)
    micros = typed("least({s}, 60) * 1000000 + {f}", BIGINT, s=second, f=fraction)
    return moments.clock(hour, _number(p, fields, "minute", 0), micros)
