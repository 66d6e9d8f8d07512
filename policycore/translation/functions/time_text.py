"""Casts between strings and dates, timestamps and times. DuckDB's own read other forms."""

import re
from contextlib import suppress
from datetime import date, datetime, time

from policycore.translation import casts, types, values
from policycore.translation.errors import Untranslatable
from policycore.translation.functions import moments, time_zones
from policycore.translation.functions.moments import or_fail
from policycore.translation.registry import converts
from policycore.translation.types import BIGINT, DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ, Type
from policycore.translation.values import Value, typed, using

BLANKS = r"[\x00-\x20\x7f]*"

_DATE = rf"(?s)^{BLANKS}([+-]?\d{{4,7}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?{BLANKS}$"
_TIME = r"(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?(?:[\x00-\x20]*(\D.*?))??)?)?"
_TIMESTAMP = rf"(?s)^{BLANKS}([+-]?\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_TIME})?)?)?{BLANKS}$"
_TIME_ALONE = rf"^(?:T|{BLANKS}(\d\d?:))"
# Constants of these forms mean the same to Python.
_PLAIN_TIME = r"([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6})?)?"
_PLAIN = rf"\d{{4}}-\d\d-\d\d([ T]{_PLAIN_TIME})?(?P<zone>(?<=:\d\d:\d\d)(Z|[+-]0\d:[0-5]\d))?"
# As constants, these words are dates too. Each has its distance from today.
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "now": 0, "tomorrow": 1}


def _malformed(to: Type) -> str:
    return f"[CAST_INVALID_INPUT] A string is no {to.name.upper()}. Use try_cast to get NULL."


@converts("string -> date")
def string_to_date(v: Value, to: Type) -> Value:
    if isinstance(v.constant, str) and (parts := re.fullmatch(_DATE, v.constant, re.ASCII)):
        with suppress(ValueError):
            return moments.constant_date(date(*map(int, parts.groups("1"))))

    def read(v: Value) -> Value:
        template = r"""
            CASE WHEN regexp_full_match({v}, '[1-9]\d{3}-\d\d-\d\d') THEN TRY_CAST({v} AS DATE)
            ELSE {other} END"""
        other = using(_day, p=groups(v, _DATE, "y m d"))
        return or_fail(typed(template, to, v=v, other=other), _malformed(to), v)

    return _named_moment(v, to) or using(read, v=v)


@converts("string -> timestamp timestamp_ntz")
def string_to_timestamp(v: Value, to: Type) -> Value:
    def read(v: Value) -> Value:
        found = using(lambda p: _timestamp(v, p, to), p=_timestamp_parts(v))
        return or_fail(found, _malformed(to), v)

    return _plain_timestamp(v, to) or _named_moment(v, to) or using(read, v=v)


@converts("string -> time")
def string_to_time(v: Value, to: Type) -> Value:
    if isinstance(v.constant, str) and re.fullmatch(_PLAIN_TIME, v.constant, re.ASCII):
        with suppress(ValueError):
            found = time.fromisoformat(v.constant)
            return casts.cast(Value(f"CAST('{found}' AS TIME)", types.TIME, constant=found), to)

    def read(v: Value) -> Value:
        template = r"regexp_replace({v}, '[AaPp][Mm] *$', '')"
        parts = _timestamp_parts(typed(template, STRING, v=v))
        micros = using(lambda p: _time(v, p), p=parts)
        return or_fail(moments.time_at(micros, to), _malformed(to), v)

    return using(read, v=v)


def groups(text: Value, form: str, names: str) -> Value:
    """A struct of what the groups of a regular expression match. Each is '' where it does not."""
    template = "regexp_extract({v}, {form}, {names})"
    sql = values.text(form).sql
    return values.fill(template, types.UNKNOWN, v=text, form=sql, names=str(names.split()))


def number(parts: Value, name: str, otherwise: int | str = "NULL") -> Value:
    template = f"coalesce(TRY_CAST({{p}}['{name}'] AS BIGINT), {otherwise})"
    return typed(template, BIGINT, p=parts)


def fraction(parts: Value, name: str) -> Value:
    """The digits after a point, as microseconds."""
    return typed(f"rpad({{p}}['{name}'], 6, '0')", BIGINT, p=parts)


def _plain_timestamp(v: Value, to: Type) -> Value | None:
    if isinstance(v.constant, str) and re.fullmatch(_PLAIN, v.constant, re.ASCII):
        with suppress(ValueError, OverflowError):
            found = datetime.fromisoformat(v.constant)
            if found.tzinfo and to == TIMESTAMP:
                return time_zones.constant_instant(found)
            return casts.cast(moments.constant_wall(found.replace(tzinfo=None)), to)
    return None


def _named_moment(v: Value, to: Type) -> Value | None:
    """The value of a constant such as 'today' or 'epoch'. None for any other string."""
    word = v.constant.strip().lower() if isinstance(v.constant, str) else ""
    if word == "epoch":
        return casts.cast(values.text("1970-01-01 00:00:00Z"), to)
    if re.match("(epoch|yesterday|today|tomorrow)[^a-z]", word):
        raise Untranslatable("a word such as 'today' with a time zone")
    if word not in _DAYS_AHEAD:
        return None
    day = moments.add_days(casts.cast(moments.NOW, DATE), moments.whole(_DAYS_AHEAD[word]))
    return casts.cast(moments.NOW if word == "now" else day, to)


def _timestamp_parts(v: Value) -> Value:
    dated = typed(rf"regexp_replace({{v}}, '{_TIME_ALONE}', '1970-1-1 \1')", STRING, v=v)
    return groups(dated, _TIMESTAMP, "y m d h mi s f z")


def _is_time_alone(v: Value) -> Value:
    return typed(f"regexp_matches({{v}}, '{_TIME_ALONE}')", types.BOOLEAN, v=v)


def _day(p: Value) -> Value:
    return moments.day_of(number(p, "y"), number(p, "m", 1), number(p, "d", 1))


def _clock(p: Value, hour: Value) -> Value:
    micros = typed("{s} * 1000000 + {f}", BIGINT, s=number(p, "s", 0), f=fraction(p, "f"))
    return moments.clock(hour, number(p, "mi", 0), micros)


def _timestamp(v: Value, p: Value, to: Type) -> Value:
    """NULL if it is malformed. A time alone is of today, and TIMESTAMP_NTZ drops the zone."""
    name = typed("{p}['z']", STRING, p=p)

    def in_zone(day: Value, micros: Value, zone: Value | None = None) -> Value:
        if to == TIMESTAMP_NTZ:
            today = values.null(DATE)
        else:
            today = casts.cast(time_zones.wall_of(moments.NOW, zone), DATE)
        template = "CASE WHEN NOT {alone} THEN {day} WHEN {day} IS NOT NULL THEN {today} END"
        day = typed(template, DATE, alone=_is_time_alone(v), today=today, day=day)
        wall = moments.wall_at(day, micros)
        return wall if to == TIMESTAMP_NTZ else time_zones.instant_of(wall, zone)

    def chosen(day: Value, micros: Value) -> Value:
        template = "CASE WHEN {z} IS NOT NULL THEN {found} END"
        zoned = using(
            lambda z: typed(template, to, z=z, found=in_zone(day, micros, z)),
            z=time_zones.zone_or_null(name),
        )
        template = "CASE WHEN {name} = '' THEN {plain} ELSE {zoned} END"
        return typed(template, to, name=name, plain=in_zone(day, micros), zoned=zoned)

    return using(chosen, day=_day(p), micros=_clock(p, number(p, "h", 0)))


def _time(v: Value, p: Value) -> Value:
    template = """
        CASE WHEN NOT {alone} OR {p}['y'] = '' OR {p}['z'] <> '' THEN NULL
        WHEN NOT regexp_matches({v}, '[AaPp][Mm] *$') THEN {h}
        WHEN {h} BETWEEN 1 AND 12
        THEN {h} % 12 + 12 * CAST(regexp_matches({v}, '[Pp][Mm] *$') AS INT) END"""
    return _clock(p, typed(template, BIGINT, alone=_is_time_alone(v), p=p, v=v, h=number(p, "h")))


@converts("date -> string")
def date_to_string(v: Value, to: Type) -> Value:
    template = """
        CASE WHEN year({v}) NOT BETWEEN 1 AND 9999
        THEN printf(CASE WHEN year({v}) = 0 THEN '%04d' ELSE '%+05d' END, year({v}))
          || strftime({v}, '-%m-%d')
        ELSE CAST({v} AS VARCHAR) END"""
    return typed(template, to, v=v)


@converts("timestamp timestamp_ntz -> string")
def timestamp_to_string(v: Value, to: Type) -> Value:
    template = "{day} || rtrim(rtrim(strftime({v}, ' %H:%M:%S.%f'), '0'), '.')"
    return using(
        lambda v: typed(template, to, day=date_to_string(casts.cast(v, DATE), to), v=v), v=v
    )
