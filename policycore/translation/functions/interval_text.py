"""Intervals as they are written: constants, and casts from and to strings."""

import re
from decimal import Decimal

from policycore.sql.syntax import cited
from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import intervals, moments, time_text
from policycore.translation.functions.intervals import UNITS, amount, of_amount, units_of
from policycore.translation.functions.moments import MONTHS, risky, whole
from policycore.translation.registry import converts, function
from policycore.translation.types import BIGINT, STRING, Type
from policycore.translation.values import Value, typed, using

_COUNT = re.compile(
    r"\s*([+-]?)\s*(\d{1,19}|\d{0,19}\.\d{0,9}(?<!\s\.)(?=\s+second))"
    r"\s+(year|month|week|day|hour|minute|(?:milli|micro)?second)s?(?:\s+|$)",
    re.ASCII,
)
_TYPED_AS = {"week": "day", "millisecond": "second", "microsecond": "second"}
# Of a unit that comes first, the most digits. Of a later one, what precedes it and how many fit.
_DIGITS = {"year": 10, "month": 10, "day": 9, "hour": 10, "minute": 12, "second": 13}
_LATER = {"month": ("-", 12), "hour": (" ", 24), "minute": (":", 60), "second": (":", 60)}
_BELOW = {12: r"0*(?:\d|1[01])", 24: r"[01]?\d|2[0-3]", 60: r"[0-5]?\d"}


@function("interval(text: const string, units: const string)")
def literal(_call: CallSite, text: Value, units: Value) -> Value:
    if " to " in units.constant:
        to = types.interval(*units.constant.split(" to "))
        total = _constant_amount(text.constant, to)
    else:
        counted = counts(f"{text.constant} {units.constant}")
        named = [_TYPED_AS.get(unit, unit) for unit in counted]
        if len({unit in MONTHS for unit in named}) != 1:
            raise Mistake(f"{cited(text.constant)} is no interval of months, nor one of days")
        to = types.interval(max(named, key=UNITS.__getitem__), min(named, key=UNITS.__getitem__))
        total = sum(counted.values())
    if total is None or not intervals.fits(total, to):
        raise Mistake(f"{cited(text.constant)} is no {to.shown}")
    return of_amount(whole(total), to)


def counts(text: str) -> dict[str, int]:
    """What each unit of '1 day 2 hours' comes to, in months or microseconds. Empty if malformed."""
    text, position = " " + text.lower().strip().removeprefix("interval "), 0
    found: dict[str, int] = {}
    while position < len(text):
        if not (count := _COUNT.match(text, position)):
            return {}
        sign, digits, unit = count.groups()
        found[unit] = found.get(unit, 0) + int(Decimal(f"{sign}0{digits}") * UNITS[unit])
        position = count.end()
    return found


def _forms(to: Type) -> tuple[str, str]:
    """Patterns for the `INTERVAL -'...' DAY` that may stand round the numbers, and for those."""
    first, *later = units_of(to)
    numbers = rf"([+-]?)(\d{{1,{_DIGITS[first]}}})"
    numbers += "".join(f"{_LATER[unit][0]}({_BELOW[_LATER[unit][1]]})" for unit in later)
    numbers += r"(?:\.(\d{1,9}))?" if to.labels[1] == "second" else "()"
    named, blanks = r"\s+TO\s+".join(dict.fromkeys(to.labels)), time_text.BLANKS
    return (
        rf"(?i)^{blanks}INTERVAL\s+([+-]?)'([^\s'](?:[^']*\d)?)'\s+{named}{blanks}$",
        f"^{blanks}{numbers}{blanks}$",
    )


def _constant_amount(text: str, to: Type) -> int | None:
    if not (parts := re.fullmatch(_forms(to)[1], text, re.ASCII)):
        return None
    sign, *numbers, fraction = parts.groups("")
    total = sum(int(each) * UNITS[unit] for each, unit in zip(numbers, units_of(to), strict=True))
    return (total + int(fraction[:6].ljust(6, "0"))) * int(f"{sign}1")


@converts("string -> year_month day_time")
def from_string(v: Value, to: Type) -> Value:
    if isinstance(v.constant, str) and (known := _constant_amount(v.constant, to)) is not None:
        return of_amount(whole(known), to)
    wrapping, numbers = _forms(to)

    def total(p: Value, outer: Value) -> Value:
        counted = {unit: time_text.number(p, unit) for unit in units_of(to)}
        terms = " + ".join(f"CAST({{{unit}}} AS HUGEINT) * {UNITS[unit]}" for unit in counted)
        signs = "CAST({p}['sign'] || '1' AS INT) * CAST({outer}['sign'] || '1' AS INT)"
        template = f"({terms} + {{f}}) * {signs}"
        return risky(template, BIGINT, p=p, outer=outer, f=time_text.fraction(p, "f"), **counted)

    def read(v: Value, outer: Value) -> Value:
        bare = typed("coalesce(nullif({outer}['bare'], ''), {v})", STRING, outer=outer, v=v)
        parts = time_text.groups(bare, numbers, f"sign {' '.join(units_of(to))} f")
        message = f"[INVALID_INTERVAL_FORMAT] A string is no {to.shown}."
        return moments.or_fail(using(total, p=parts, outer=outer), message, v)

    found = using(lambda v: using(read, v=v, outer=time_text.groups(v, wrapping, "sign bare")), v=v)
    return of_amount(found, to)


@converts("string -> interval")
def calendar_from_string(v: Value, _to: Type) -> Value:
    if not isinstance(v.constant, str) or not (counted := counts(v.constant)):
        raise Untranslatable("a cast to INTERVAL of any string but a well-formed constant")
    months = sum(counted.pop(unit, 0) for unit in MONTHS)
    days = sum(counted.pop(unit, 0) for unit in ("week", "day")) // moments.DAY
    return intervals.of_calendar_parts(whole(months), whole(days), whole(sum(counted.values())))


_FRACTION = "rtrim(rtrim(printf('.%06d', abs({n} % 1000000)), '0'), '.')"


@converts("year_month day_time -> string")
def to_string(v: Value, to: Type) -> Value:
    first, *later = units_of(v.type)
    padded = "%d" if v.type.name == "year_month" else "%02d"
    layout = "%d" if first == "day" else padded
    layout += "".join(_LATER[unit][0] + padded for unit in later)
    numbers = [f"abs({{n}} // {UNITS[first]})"]
    numbers += [f"abs({{n}} // {UNITS[unit]} % {_LATER[unit][1]})" for unit in later]
    pieces = [
        "'INTERVAL '''",
        "CASE WHEN {n} < 0 THEN '-' ELSE '' END",
        f"printf('{layout}', {', '.join(numbers)})",
        *[_FRACTION] * (v.type.labels[1] == "second"),
        values.text("' " + v.type.shown.removeprefix("INTERVAL ")).sql,
    ]
    return typed(" || ".join(pieces), to, n=amount(v))


@converts("interval -> string")
def calendar_to_string(v: Value, to: Type) -> Value:
    named = ", ".join(
        f"nullif({unit}({{v}}), 0) || ' {unit}s'"
        for unit in ("year", "month", "day", "hour", "minute")
    )
    seconds = f"""
        CASE WHEN {{n}} < 0 THEN '-' WHEN {{n}} > 0 THEN '' END
        || abs({{n}} // 1000000) || {_FRACTION} || ' seconds'"""
    template = f"strict coalesce(nullif(concat_ws(' ', {named}, {seconds}), ''), '0 seconds')"
    return using(lambda v: typed(template, to, v=v, n=typed("microsecond({v})", BIGINT, v=v)), v=v)
