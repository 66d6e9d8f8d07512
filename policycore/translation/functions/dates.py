"""Today and now, and the functions that count in whole days."""

from contextlib import suppress
from datetime import date

from policycore.translation import casts, types
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions import moments
from policycore.translation.functions.moments import near
from policycore.translation.registry import function
from policycore.translation.types import BIGINT, DATE, INT
from policycore.translation.values import Value, typed, using

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@function("now current_timestamp()")
def now(_call: CallSite) -> Value:
    return moments.NOW


@function("current_date curdate()")
def current_date(_call: CallSite) -> Value:
    return casts.cast(moments.NOW, DATE)


@function("localtimestamp()")
def localtimestamp(_call: CallSite) -> Value:
    return casts.cast(moments.NOW, types.TIMESTAMP_NTZ)


@function("current_time localtime(precision: const int = 6)")
def current_time(call: CallSite, precision: Value) -> Value:
    if precision.constant not in range(types.TIME.precision + 1):
        raise Mistake(f"{call.name} takes a precision from 0 to {types.TIME.precision}")
    return casts.cast(moments.NOW, types.Type("time", precision.constant))


@function("date_add dateadd date_sub(start: date, days)")
def date_add(call: CallSite, start: Value, days: Value) -> Value:
    if days.type.name not in ("tinyint", "smallint", "int", "string", "void", "unknown"):
        raise Mistake(f"{call.name} takes an INT of days, and not {days.type.shown}")
    sign = "-" if call.name == "date_sub" else "+"
    days = casts.cast(days, INT)
    # Spark does not work out the days for a date that is NULL.
    counted = "if(start IS NULL, NULL, days)" if days.risk else "days"
    return call.spark(f"start {sign} {counted}", start=start, days=days)


@function("add_months(start: date, months: int)")
def add_months(_call: CallSite, start: Value, months: Value) -> Value:
    return moments.add_months(start, months)


@function("datediff date_diff(end: date, start: date)")
def datediff(_call: CallSite, end: Value, start: Value) -> Value:
    return moments.wrapped(typed("{a} - {b}", BIGINT, a=end, b=start))


@function("last_day(day: date)")
def last_day(_call: CallSite, day: Value) -> Value:
    """The calendar repeats every 400 years, and DuckDB's own fails on the last date that it has."""
    left = "day(last_day(make_date(2000 + year({d}) % 400, month({d}), 1))) - day({d})"
    return near(using(lambda d: moments.add_days(d, typed(left, BIGINT, d=d)), d=day), day, 31)


@function("next_day(start: date, weekday: string)")
def next_day(_call: CallSite, start: Value, weekday: Value) -> Value:
    numbers = {
        name[:length]: number
        for number, name in enumerate(_WEEKDAYS, start=1)
        for length in (2, 3, None)
    }

    def after(d: Value, name: Value) -> Value:
        if known := isinstance(name.constant, str) and numbers.get(name.constant.lower()):
            wanted = moments.whole(known)
        else:
            whens = " ".join(f"WHEN '{key.upper()}' THEN {n}" for key, n in numbers.items())
            wanted = typed(f"CASE upper({{name}}) {whens} END", BIGINT, name=name)
            wanted = moments.or_fail(wanted, "[ILLEGAL_DAY_OF_WEEK] No such weekday.", d, name)
        return moments.add_days(d, typed("({n} + 6 - isodow({d})) % 7 + 1", BIGINT, n=wanted, d=d))

    return using(after, d=start, name=weekday)


@function("make_date(year: int, month: int, day: int)")
def make_date(_call: CallSite, year: Value, month: Value, day: Value) -> Value:
    with suppress(TypeError, ValueError):  # unless they are constants, and make a date
        return moments.constant_date(date(year.constant, month.constant, day.constant))
    message = "[DATETIME_FIELD_OUT_OF_BOUNDS] There is no such date."
    return using(
        lambda y, m, d: moments.or_fail(moments.day_of(y, m, d), message, y, m, d),
        y=year,
        m=month,
        d=day,
    )
