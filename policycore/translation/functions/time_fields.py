"""extract and date_part, and the functions that give one field."""

from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions import intervals, moments
from policycore.translation.registry import function
from policycore.translation.types import DATE, INT, TIMESTAMP, TINYINT
from policycore.translation.values import Value, typed

_FIELDS = {
    spelling: spellings.split()[0]
    for spellings in (
        "year y years yr yrs",
        "yearofweek",
        "quarter qtr",
        "month mon mons months",
        "week w weeks",
        "day d days",
        "dayofweek dow",
        "dayofweek_iso dow_iso",
        "doy",
        "hour h hours hr hrs",
        "minute m min mins minutes",
        "second s sec seconds secs",
    )
    for spelling in spellings.split()
}
_OF_DATE = {
    "year": "year({v})",
    "yearofweek": "isoyear({v})",
    "quarter": "quarter({v})",
    "month": "month({v})",
    "week": "week({v})",
    "weekofyear": "week({v})",
    "day": "day({v})",
    "dayofmonth": "day({v})",
    "dayofweek": "dayofweek({v}) + 1",
    "dayofweek_iso": "isodow({v})",
    "weekday": "isodow({v}) - 1",
    "doy": "dayofyear({v})",
    "dayofyear": "dayofyear({v})",
}
_OF_CLOCK = ("hour", "minute", "second")
_IN_NEXT_UNIT = {"month": 12, "hour": 24, "minute": 60}
_SECONDS = types.decimal(8, 6)


@function("year quarter month weekofyear day dayofmonth dayofweek weekday dayofyear(v: date)")
def of_date(call: CallSite, v: Value) -> Value:
    return typed(_OF_DATE[call.name], INT, v=v)


@function("hour minute second(v)")
def of_clock(call: CallSite, v: Value) -> Value:
    return typed(f"{call.name}({{v}})", INT, v=_with_clock(call, v))


def _with_clock(call: CallSite, v: Value) -> Value:
    if v.type.name in ("time", "timestamp_ntz"):
        return v
    return casts.cast(_moment(call, v), TIMESTAMP)


def _moment(call: CallSite, v: Value) -> Value:
    if v.type.name not in (*types.MOMENTS, "string", "void", "unknown"):
        raise Mistake(f"{call.name} does not take {v.type.shown} here")
    return v


@function("extract date_part datepart(field: const string, source)")
def extract(call: CallSite, field: Value, source: Value) -> Value:
    if field.constant is None:
        return values.null(types.DOUBLE)
    name, found = _FIELDS.get(field.constant.lower(), ""), None
    if source.type.name in (*types.INTERVAL_UNITS, "interval"):
        found = _of_interval(name, source)
    elif name in _OF_DATE:
        found = typed(_OF_DATE[name], INT, v=casts.cast(_moment(call, source), DATE))
    elif name == "second":
        digits = source.type.precision if source.type.name == "time" else _SECONDS.scale
        found = _seconds("microsecond({v})", _with_clock(call, source), digits)
    elif name in _OF_CLOCK:
        found = typed(f"{name}({{v}})", INT, v=_with_clock(call, source))
    if found is None:
        raise Mistake(f"{source.type.shown} has no field {cited(field.constant)}")
    return found


def _seconds(template: str, v: Value, digits: int = _SECONDS.scale) -> Value:
    step = 10 ** (_SECONDS.scale - digits)
    seconds = moments.as_seconds(typed(f"{template} // {step} * {step}", types.BIGINT, v=v))
    return typed("{s}", types.decimal(2 + digits, digits), s=seconds)


def _of_interval(name: str, v: Value) -> Value | None:
    if v.type == types.INTERVAL:
        months, days, micros = intervals.calendar_parts(v)
        if name == "day":
            return typed(f"{{d}} + {{n}} // {moments.DAY}", INT, d=days, n=micros)
        units: tuple[str, ...] = ("year", "month", *_OF_CLOCK)
        total = months if name in moments.MONTHS else micros
    else:
        units, total = intervals.units_of(v.type), intervals.amount(v)
    if name not in units:
        return None
    if name == "second":
        return _seconds("{v} % 60000000", total)
    count = f"{{n}} // {intervals.UNITS[name]}"
    if name in _IN_NEXT_UNIT:
        return typed(f"{count} % {_IN_NEXT_UNIT[name]}", TINYINT, n=total)
    return typed(count, INT, n=total)
