"""round, bround, floor and ceil."""

from policycore.translation import arithmetic, casts, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.registry import function
from policycore.translation.types import MOST_DIGITS, Type
from policycore.translation.values import Risk, Value, typed

_EXACT_POWER = 22  # a double holds ten to this power
_MOST_PLACES = 400  # no double has a digit further from its point
_IN_DUCKDB = {"floor": "floor", "ceil": "ceil", "ceiling": "ceil"}
# What Spark takes a float for, where it needs a decimal.
_AS_DECIMAL = {types.FLOAT: types.decimal(14, 7), types.DOUBLE: types.decimal(30, 15)}


def to_any_decimal(number: Value) -> Value:
    """As Spark casts a number for a parameter that takes any decimal."""
    return casts.cast(number, _AS_DECIMAL.get(number.type) or types.as_decimal(number.type))


@function("round bround(expr: N, scale: const int = 0)")
def rounded(call: CallSite, expr: Value, scale: Value) -> Value:
    places = scale.constant or 0
    if expr.type.name == "decimal":
        found = _of_decimal(call.name, expr, places)
    elif not expr.type.is_integer:
        found = casts.cast(_of_double(call.name, casts.cast(expr, types.DOUBLE), places), expr.type)
    elif places < 0:
        widest = types.INTEGER_DIGITS["bigint"]
        found = _of_decimal(call.name, to_any_decimal(expr), max(places, -widest - 1))
        found = casts.cast(found, expr.type)
    else:
        found = values.worked_out(expr)
    return values.null(found.type) if scale.constant is None else found


@function("floor ceil ceiling(expr: N)")
def to_whole(call: CallSite, expr: Value) -> Value:
    if expr.type.is_integer:
        return values.worked_out(casts.cast(expr, types.BIGINT))
    template, type_ = f"{_IN_DUCKDB[call.name]}({{v}})", expr.type
    if type_.name != "decimal":
        template = f"CASE WHEN isnan({{v}}) THEN 0 ELSE {template} END"
        return casts.cast(typed(template, types.DOUBLE, v=expr), types.BIGINT)
    if not type_.scale:
        return values.worked_out(expr)
    return typed(template, types.decimal(type_.precision - type_.scale + 1, 0), v=expr)


@function("floor ceil ceiling(expr: N, scale: const int)")
def to_places(call: CallSite, expr: Value, scale: Value) -> Value:
    if scale.constant is None:
        raise Mistake(f"the scale of {call.name} cannot be NULL")
    return _of_decimal(call.name, to_any_decimal(expr), scale.constant)


@function("round(expr: unknown, scale: const int = 0)")
def rounded_of_unknown_type(call: CallSite, expr: Value, scale: Value) -> Value:
    """DuckDB rounds integers and decimals as Spark does."""
    of_double = rounded(call, Value("CAST({v} AS DOUBLE)", types.DOUBLE), scale).sql
    result = untyped.either("typeof({v}) = 'DOUBLE'", of_double, "round({v}, {places})")
    template = untyped.only_if(f"{untyped.is_number('v')} AND typeof({{v}}) <> 'FLOAT'", result)
    return values.fill(template, types.UNKNOWN, Risk.ANY, v=expr, places=scale)


@function("floor ceil ceiling(expr: unknown)")
def whole_of_unknown_type(call: CallSite, expr: Value) -> Value:
    of_double = to_whole(call, Value("CAST({v} AS DOUBLE)", types.DOUBLE)).sql
    is_integer = untyped.has_type("v", types.BIGINT)
    whole = f"CASE WHEN {is_integer} THEN CAST({{v}} AS BIGINT) ELSE {of_double} END"
    result = untyped.either(untyped.is_decimal("v"), f"{_IN_DUCKDB[call.name]}({{v}})", whole)
    template = untyped.only_if(untyped.is_number("v"), result)
    return values.fill(template, types.UNKNOWN, Risk.ANY, v=expr)


def _of_decimal(name: str, value: Value, places: int) -> Value:
    had = value.type
    whole, scale = had.precision - had.scale + 1, min(had.scale, max(places, 0))
    digits = max(whole, 1 - places) + scale
    to = types.decimal(min(digits, MOST_DIGITS), scale)
    if places >= had.scale:
        return values.worked_out(casts.cast(value, to))
    if name == "round" and places >= 0:
        return typed("round({v}, {places})", to, v=value, places=places)
    if places <= -MOST_DIGITS:
        raise Untranslatable(f"{name} to {places} places")
    return _by_steps(name, value, places, to, Risk.ANY if digits > MOST_DIGITS else Risk.NONE)


def _by_steps(name: str, value: Value, places: int, to: Type, risk: Risk) -> Value:
    """Counts the whole steps in a decimal, and lets what is left decide on one more."""
    dropped = value.type.scale - places
    if dropped > MOST_DIGITS:
        raise Untranslatable(f"{name} to {places} places")
    step, half = (f"CAST('{each}' AS HUGEINT)" for each in (10**dropped, 10**dropped // 2))
    steps, rest = f"{{n}} // {step}", f"{{n}} % {step}"
    goes_further = {
        "round": f"abs({rest}) >= {half}",
        "bround": f"abs({rest}) + abs({steps} % 2) > {half}",
        "floor": f"{rest} < 0",
    }.get(name, f"{rest} > 0")
    whole = f"({steps} + CASE WHEN {goes_further} THEN sign({{n}}) ELSE 0 END)"
    whole += f" * CAST('{10**-places}' AS HUGEINT)" if places < 0 else ""
    return typed(arithmetic.scaled(whole, to), to, risk, n=arithmetic.unscaled(value, "HUGEINT"))


def _of_double(name: str, value: Value, places: int) -> Value:
    """Spark rounds the digits that a double is written with, so 2.675 becomes 2.68."""
    places = max(-_MOST_PLACES, min(places, _MOST_PLACES))
    shown = "CAST(abs({v}) AS VARCHAR)"
    power = f"coalesce(TRY_CAST(split_part({shown}, 'e', 2) AS INTEGER), 0) + {places}"
    moved = f"TRY_CAST(split_part({shown}, 'e', 1) || 'e' || ({power}) AS DECIMAL(38, 20))"
    # Half a step counts for nothing beside an even number, if `bround` is to choose.
    whole = "round(_m)" if name == "round" else "round(_m) - CAST(_m % 2 = 0.5 AS INTEGER)"
    by_text = f"list_transform([{moved}], lambda _m: TRY_CAST({whole} || 'e{-places}' AS DOUBLE))"
    size = f"coalesce({by_text}[1], abs({{v}}))"  # too large to have a digit to drop
    if abs(places) <= _EXACT_POWER:
        # While the halfway point has at most 15 digits, its double stands for it.
        up, down = (f"{sign} 1e{abs(places)}" for sign in ("*/" if places >= 0 else "/*"))
        steps = f"floor(abs({{v}}) {up})"
        halfway = f"({steps} + 0.5e0) {down}"
        on_tie = "" if name == "round" else f" AND {steps} % 2 = 1 OR abs({{v}}) > {halfway}"
        quick = f"({steps} + CAST(abs({{v}}) >= {halfway}{on_tie} AS DOUBLE)) {down}"
        size = f"CASE WHEN abs({{v}}) < 1e{14 - places} THEN {quick} ELSE {size} END"
    # Adding zero turns -0.0 into 0.0.
    return typed(f"CASE WHEN {{v}} < 0 THEN -1 ELSE 1 END * {size} + 0e0", types.DOUBLE, v=value)
