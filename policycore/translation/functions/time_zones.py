"""Goes between instants and what a wall clock shows, by Java's rules.

A wall time is a TIMESTAMP_NTZ. Where no zone is given, it is the session's.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime

from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.functions import moments
from policycore.translation.functions.moments import near, risky
from policycore.translation.registry import function
from policycore.translation.types import TIMESTAMP, TIMESTAMP_NTZ
from policycore.translation.values import Value, typed, using

# A region by the name that DuckDB knows it by, or else UTC and the seconds ahead of it.
ZONE = types.struct([("region", types.STRING), ("ahead", types.BIGINT)])

_UTC = "Z|UTC?|GMT"
_OFFSET = (
    r"(?:UTC?|GMT)?([+-])(?:(\d\d?)(?::(\d\d?)|:(\d\d):(\d\d))?|(\d\d)(\d\d)(\d\d)?)"  # or compact
)
# DuckDB takes a region's name in any letter case, and Java only as it is spelt.
_WORD = "[A-Z][a-z]+|es|au|of|IN|US|ACT|LHI|NSW|UTC|UCT|GMT[+-]?[0-9]*"
# It is also slow to turn a name down. Many strings end in "PM" or the like, so these are listed.
_SHORT = (
    "ACT|AET|AGT|ART|AST|BET|BST|CAT|CET|CNT|CST|CTT|EAT|ECT|EET|EST|GB|HST|IET|IST|JST|MET|MIT|MST"
    "|NET|NST|NZ|PLT|PNT|PRC|PRT|PST|ROK|SST|UCT|VST|WET|GMT0|GB-Eire|NZ-CHAT|W-SU"
)
_REGION = (
    f"{_SHORT}|(?:SystemV/)?[A-Z]ST[0-9]+(?:[A-Z]DT)?|[A-Z][a-z]{{3,}}"
    f"|(?:US|[A-Z][a-z]{{2,}})(?:[/_-](?:{_WORD})|[A-Z]{{1,2}}[a-z]+)+"
)


def zone_or_null(name: Value) -> Value:
    """The zone that Java's ZoneId makes of a string."""
    if isinstance(name.constant, str) and re.fullmatch(_UTC, name.constant):
        return typed("row('UTC', 0)", ZONE)

    def from_name(z: Value) -> Value:
        parts = values.fill(
            "regexp_extract({z}, {form}, ['sign', 'h', 'm', 'm2', 's2', 'h3', 'm3', 's3'])",
            types.UNKNOWN,
            z=z,
            form=values.text(f"^{_OFFSET}$").sql,
        )
        template = """
            CASE WHEN regexp_full_match({z}, '%s') THEN row('UTC', 0)
            WHEN regexp_full_match({z}, '%s') AND TRY_CAST('2000-01-01 00:00:00 ' || {z} AS
              TIMESTAMPTZ) IS NOT NULL THEN row({z}, 0)
            ELSE {offset} END"""
        return typed(template % (_UTC, _REGION), ZONE, z=z, offset=using(_offset, p=parts))

    return using(from_name, z=name)


def _offset(p: Value) -> Value:
    hour, minute, second = (
        typed(f"TRY_CAST({digits} AS INT)", types.INT, p=p)
        for digits in (
            "{p}['h'] || {p}['h3']",
            "'0' || {p}['m'] || {p}['m2'] || {p}['m3']",
            "'0' || {p}['s2'] || {p}['s3']",
        )
    )
    micros = moments.clock(hour, minute, typed("{s} * 1000000", types.BIGINT, s=second))
    template = """
        CASE WHEN {n} <= 64800000000
        THEN row('UTC', {n} // 1000000 * CAST({p}['sign'] || '1' AS INT)) END"""
    return typed(template, ZONE, n=micros, p=p)


def zone(name: Value) -> Value:
    message = "[INVALID_TIMEZONE] A time zone is neither a region nor an offset."
    return using(lambda z: moments.or_fail(zone_or_null(z), message, z), z=name)


def wall_of(instant: Value, zone: Value | None = None) -> Value:
    if zone is None:
        return near(risky("{v}", TIMESTAMP_NTZ, v=instant), instant, 1)
    template = "timezone({z}['region'], {v}) + to_microseconds({z}['ahead'] * 1000000)"
    return risky(template, TIMESTAMP_NTZ, v=instant, z=zone)


def instant_of(wall: Value, zone: Value | None = None) -> Value:
    """Of a time that comes twice, Java takes the first and DuckDB the second.

    So this tries the offset that held the day before.
    """

    def resolved(w: Value, z: Value | None = None) -> Value:
        before = _last_instant(risky("{w} - INTERVAL 1 DAY", TIMESTAMP_NTZ, w=w), z)
        guess = risky("{t} + INTERVAL 24 HOUR", TIMESTAMP, t=before)
        return _first_that_shows(w, z, guess, _last_instant(w, z))

    found = using(resolved, w=wall, z=zone) if zone else using(resolved, w=wall)
    if zone is None and isinstance(wall.constant, datetime):
        found = replace(found, constant=wall.constant)
    return found if zone else near(found, wall, 1)


def moved(instant: Value, wall: Value, to: Value) -> Value:
    """The instant when the clock shows `to` in place of `wall`, at the same offset if it can."""
    template = "{v} + to_microseconds(epoch_us({to}) - epoch_us({wall}))"

    def resolved(to: Value) -> Value:
        guess = risky(template, TIMESTAMP, v=instant, to=to, wall=wall)
        return _first_that_shows(to, None, guess, instant_of(to))

    return using(resolved, to=to)


def _first_that_shows(wall: Value, zone: Value | None, guess: Value, otherwise: Value) -> Value:
    template = "CASE WHEN {shown} = {wall} THEN {guess} ELSE {otherwise} END"
    return using(
        lambda g: risky(
            template, TIMESTAMP, shown=wall_of(g, zone), wall=wall, guess=g, otherwise=otherwise
        ),
        g=guess,
    )


def _last_instant(wall: Value, zone: Value | None) -> Value:
    if zone is None:
        return risky("{w}", TIMESTAMP, w=wall)
    template = "timezone({z}['region'], {w} - to_microseconds({z}['ahead'] * 1000000))"
    return risky(template, TIMESTAMP, w=wall, z=zone)


def constant_instant(instant: datetime) -> Value:
    return Value(f"CAST('{instant.astimezone(UTC)}' AS TIMESTAMPTZ)", TIMESTAMP, constant=instant)


def _in_zone(name: Value, moment: Value) -> Value:
    """Spark does not look at the zone of a NULL."""
    return zone(typed("CASE WHEN {v} IS NOT NULL THEN {z} END", types.STRING, v=moment, z=name))


@function("from_utc_timestamp(v: timestamp, timezone: string)")
def from_utc_timestamp(_call: CallSite, v: Value, timezone: Value) -> Value:
    wall = using(lambda v: wall_of(v, _in_zone(timezone, v)), v=v)
    return risky("make_timestamptz(epoch_us({w}))", TIMESTAMP, w=wall)


@function("to_utc_timestamp(v: timestamp, timezone: string)")
def to_utc_timestamp(_call: CallSite, v: Value, timezone: Value) -> Value:
    wall = risky("make_timestamp(epoch_us({v}))", TIMESTAMP_NTZ, v=v)
    return using(lambda w: instant_of(w, _in_zone(timezone, w)), w=wall)


@function(
    "convert_timezone(target: string, v: timestamp_ntz)",
    "convert_timezone(source: string, target: string, v: timestamp_ntz)",
)
def convert_timezone(
    _call: CallSite, target: Value, v: Value, source: Value | None = None
) -> Value:
    def converted(w: Value, to: Value) -> Value:
        w = typed("strict {w}", TIMESTAMP_NTZ, w=w, to=to)
        instant = instant_of(w, source and _in_zone(source, w))
        return using(lambda t: wall_of(t, _in_zone(to, t)), t=instant)

    return using(converted, w=v, to=target)
