"""Writes a timestamp or a time by a pattern."""

from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions import moments, time_patterns
from policycore.translation.functions.moments import DAY, SECOND
from policycore.translation.functions.time_patterns import Letters
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, STRING, TIMESTAMP
from policycore.translation.values import Value, typed, using

# These templates get the date, the time of day, and the seconds that the zone is ahead of UTC.
_NUMBERS = {
    "D": "dayofyear({day})",
    "M": "month({day})",
    "L": "month({day})",
    "d": "day({day})",
    "Q": "quarter({day})",
    "q": "quarter({day})",
    "F": "(day({day}) - 1) % 7 + 1",
    "H": "hour({time})",
    "k": "(hour({time}) + 23) % 24 + 1",
    "K": "hour({time}) % 12",
    "h": "(hour({time}) + 11) % 12 + 1",
    "m": "minute({time})",
    "s": "second({time})",
}
_WORDS = {
    "MMM LLL": "left(monthname({day}), 3)",
    "MMMM LLLL": "monthname({day})",
    "QQQ qqq": "'Q' || quarter({day})",
    "QQQQ qqqq": "['1st', '2nd', '3rd', '4th'][quarter({day})] || ' quarter'",
    "E EE EEE": "left(dayname({day}), 3)",
    "EEEE": "dayname({day})",
    "G GG GGG": "CASE WHEN year({day}) > 0 THEN 'AD' ELSE 'BC' END",
    "GGGG": "CASE WHEN year({day}) > 0 THEN 'Anno Domini' ELSE 'Before Christ' END",
    "a": "CASE WHEN hour({time}) < 12 THEN 'AM' ELSE 'PM' END",
    "VV": "current_setting('TimeZone')",
}
_SYNONYMS = {"Z": "xx", "ZZ": "xx", "ZZZ": "xx", "ZZZZ": "OOOO", "ZZZZZ": "XXXXX"}
_OF_TIME = "HkKhmsSa"


@function(
    "date_format(v: timestamp, pattern: const string)",
    "date_format to_char to_varchar(v: time, pattern: const string)",
)
def date_format(_call: CallSite, v: Value, pattern: Value) -> Value:
    if pattern.constant is None:
        return values.null(STRING)
    items = time_patterns.flattened(time_patterns.read(pattern.constant))
    letters = {each.letter for each in items if isinstance(each, Letters)}
    if v.type != TIMESTAMP and letters - set(_OF_TIME):
        raise Mistake(f"a TIME has not all the fields of {cited(pattern.constant)}")
    layout, arguments = "%s", ["''"]  # printf would not read a layout with no argument
    for each in items:
        if isinstance(each, str):
            layout += each.replace("%", "%%")
        else:
            slot, argument = _field(each, has_era="G" in letters)
            layout, arguments = layout + slot, [*arguments, argument]
    template = f"strict printf({{layout}}, {', '.join(arguments)})"

    def written(v: Value) -> Value:
        used = {name: each for name, each in _sources(v).items() if f"{{{name}}}" in template}
        return typed(template, STRING, layout=values.text(layout).sql, **(used or {"v": v}))

    return using(written, v=v)


@function(
    "date_format(v: unknown, pattern: const string)",
    "to_char to_varchar(v: timestamp, pattern: const string)",
    "to_char to_varchar(v: date, pattern: const string)",
    "to_char to_varchar(v: timestamp_ntz, pattern: const string)",
)
def as_timestamp(call: CallSite, v: Value, pattern: Value) -> Value:
    return date_format(call, casts.cast(v, TIMESTAMP), pattern)


@function(f"from_unixtime(seconds: bigint, pattern: const string = {time_patterns.DEFAULT})")
def from_unixtime(call: CallSite, seconds: Value, pattern: Value) -> Value:
    return date_format(call, casts.cast(seconds, TIMESTAMP), pattern)


def _sources(v: Value) -> dict[str, Value]:
    """None of these can fail, as the cast to a wall time can at the ends of time."""
    if v.type != TIMESTAMP:
        return {"time": v}
    micros = f"(epoch_us({{v}}) % {DAY} + timezone({{v}}) * {SECOND} + {2 * DAY}) % {DAY}"
    return {
        "day": casts.cast(v, types.DATE),
        "time": moments.time_at(typed(micros, BIGINT, v=v)),
        "ahead": typed("timezone({v})", BIGINT, v=v),
    }


def _field(letters: Letters, has_era: bool) -> tuple[str, str]:
    """A slot of printf, and the template of what fills it."""
    letter, width = letters
    spelled = _SYNONYMS.get(str(letters), str(letters))
    if word := next((sql for key, sql in _WORDS.items() if spelled in key.split()), None):
        return "%s", word
    if letter in _NUMBERS:
        return f"%0{width}d", _NUMBERS[letter]
    if letter == "y":
        return "%s", _year(width, has_era)
    if letter == "S":
        return "%s", f"left(printf('%06d000', microsecond({{time}}) % {SECOND}), {width})"
    if letter == "z":
        raise letters.refusal()  # DuckDB does not know the names that Java gives to zones
    return "%s", _offset(spelled[0], len(spelled))


def _year(width: int, has_era: bool) -> str:
    year = "greatest(year({day}), 1 - year({day}))" if has_era else "year({day})"
    if width == 2:
        return f"printf('%02d', abs({year}) % 100)"
    plus = f" WHEN {year} >= {10**width} THEN '+%d'" if width >= 4 else ""
    return f"printf(CASE WHEN {year} < 0 THEN '%0{width + 1}d'{plus} ELSE '%0{width}d' END, {year})"


def _offset(letter: str, width: int) -> str:
    colon = ":" if letter == "O" or width in (3, 5) else ""
    has_seconds = letter == "O" or width > 3
    shown = "abs({ahead})" if has_seconds else "abs({ahead}) // 60 * 60"
    hours = f"printf('{'%d' if (letter, width) == ('O', 1) else '%02d'}', {shown} // 3600)"
    minutes = f"printf('{colon}%02d', {shown} // 60 % 60)"
    if width == 1:
        minutes = f"CASE WHEN {shown} % 3600 = 0 THEN '' ELSE {minutes} END"
    seconds = f"CASE WHEN {shown} % 60 = 0 THEN '' ELSE printf('{colon}%02d', {shown} % 60) END"
    sign = f"CASE WHEN {{ahead}} < 0 AND {shown} > 0 THEN '-' ELSE '+' END"
    whole = " || ".join([*["'GMT'"] * (letter == "O"), sign, hours, minutes, seconds])
    zero = {"X": "Z", "O": "GMT"}.get(letter)
    return f"CASE WHEN {shown} = 0 THEN '{zero}' ELSE {whole} END" if zero else whole
