"""CAST, as Spark does it with ANSI mode on. functions/casts.toml has the scalar conversions."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from policycore.translation import registry, types, untyped, values
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.types import BITS, Type
from policycore.translation.values import Risk, Value, typed


def cast(value: Value, to: Type, lenient: bool = False) -> Value:
    """`lenient` is for TRY_CAST."""
    source = value.type
    if source == types.TIMESTAMP and value.sql.isidentifier():  # it may be stored without a zone
        value = replace(value, sql=f"CAST({value.sql} AS {source.sql})")
    if source == to or to == types.UNKNOWN:
        return replace(value, type=types.STRING) if source.padded_to else value
    if source.holds("collated") or to.holds("collated"):
        raise Untranslatable("a collation other than UTF8_BINARY")
    if source == types.VOID:
        return _failing_as(value, to) if value.risk else values.null(to)
    if value.constant is None:
        return values.null(to)
    if folded := _folded(value, to):
        return folded
    if source.parts and source.name == to.name:
        return _cast_parts(value, to, lenient)
    if not lenient:
        return _converted(value, to)
    if source == types.VARIANT and to.parts:  # Spark makes NULL only of the parts that do not fit
        raise Untranslatable(f"TRY_CAST of a VARIANT to {to.shown}; use try_variant_get")
    if value.is_constant and not (known := _converted(value, to)).risk:
        return known  # such as 'today', which is a date only as a constant
    attempt = _converted(Value("{v}", source), to)
    return values.or_null(attempt, v=value) if attempt.risk else _converted(value, to)


def is_wide_enough(source: Type, to: Type) -> bool:
    """Whether every value of one integer or decimal type fits in another."""
    if source.is_integer and to.is_integer:
        return BITS[source.name] <= BITS[to.name]
    whole = 19 if source == types.BIGINT else types.as_decimal(source).precision - source.scale
    if to.is_integer:
        return whole < len(str(1 << (BITS[to.name] - 1)))
    return whole + (source.scale > to.scale) <= to.precision - to.scale  # 9.99 rounds to 10.0


def to_common(operands: Sequence[Value], subject: str, strings_too: bool = True) -> list[Value]:
    """The values, all of the type that they have in common."""
    if any(each.type.holds("unknown") for each in operands):
        raise NeedsTypes(subject)
    if (to := types.common((each.type for each in operands), strings_too)) is None:
        listed = " and ".join(dict.fromkeys(each.type.shown for each in operands))
        raise Mistake(f"{subject} cannot mix {listed}")
    return [cast(each, to) for each in operands]


def to_alike(operands: Sequence[Value], subject: str) -> list[Value]:
    """As `to_common`, but it takes values of unknown types, which must turn out to be alike."""
    unknown = [each for each in operands if each.type == types.UNKNOWN]
    if not unknown:
        return to_common(operands, subject)
    known = to_common([each for each in operands if each.type != types.UNKNOWN], subject)
    has_model = known and known[0].type != types.VOID
    model, rest = values.null(known[0].type) if has_model else unknown[0], iter(known)
    return [
        untyped.like(each, model) if each.type == types.UNKNOWN else next(rest) for each in operands
    ]


def type_of(alike: Sequence[Value]) -> Type:
    """The type of some results of `to_alike`: the one that they all have, or else unknown."""
    return alike[0].type if len({each.type for each in alike}) == 1 else types.UNKNOWN


def _failing_as(value: Value, to: Type) -> Value:
    """A call of raise_error. DuckDB would skip it, if it could see that it gives only NULL."""
    return typed(values.opaque(f"CASE WHEN {{v}} THEN {values.null(to).sql} END"), to, v=value)


def _folded(value: Value, to: Type) -> Value | None:
    """A cast of a number that plainly changes nothing."""
    number = value.constant
    if not value.type.is_number or not isinstance(number, int | Decimal):
        return None
    if to.is_integer and number == int(number) and to.fits(int(number)):
        return values.integer(int(number), to)
    if to.name == "decimal" and value.type.scale <= to.scale:
        fits = len(str(abs(int(number))).lstrip("0")) <= to.precision - to.scale
        sql = f"CAST('{Decimal(number):f}' AS {to.sql})"
        return Value(sql, to, constant=Decimal(number)) if fits else None
    if to == types.DOUBLE:
        return Value(f"CAST('{number}' AS DOUBLE)", to, constant=float(number))
    return None


def _converted(value: Value, to: Type) -> Value:
    source = value.type
    if source == types.UNKNOWN:
        return _from_unknown(value, to)
    if source.holds("unknown"):
        raise NeedsTypes(f"a cast to {to.shown}")
    is_exact = all(each.is_integer or each.name == "decimal" for each in (source, to))
    if is_exact:
        whole = "trunc({v})" if to.is_integer and source.scale else "{v}"  # DuckDB would round
        if is_wide_enough(source, to) and not value.risk:
            return typed(whole, to, v=value)
        return typed(whole, to, Risk.ON_ROW, v=value)
    if (convert := registry.conversion(source, to)) is None:
        raise Untranslatable(f"a cast from {source.shown} to {to.shown}")
    return convert(value, to)


def places_of_parts(nested: Type, prefix: str) -> tuple[str, list[str]]:
    """A lambda variable for an element or entry, and SQL for each part of it, or of struct {v}."""
    item = f"{prefix}{str(nested).count('<')}"  # another name at each depth
    if nested.name == "struct":
        return item, [f"struct_extract_at({{v}}, {n + 1})" for n in range(len(nested.parts))]
    return item, [item] if nested.name == "array" else [f"{item}.key", f"{item}.value"]


def _cast_parts(value: Value, to: Type, lenient: bool) -> Value:
    source = value.type
    if len(source.parts) != len(to.parts):
        raise Mistake(f"{source.shown} cannot be cast to {to.shown}")
    item, places = places_of_parts(source, "_c")
    parts = [
        cast(Value(place, had), wanted, lenient)
        for place, had, wanted in zip(places, source.parts, to.parts, strict=True)
    ]
    risk = Risk.ANY if any(each.risk for each in parts) else Risk.NONE
    if source.name == "array":
        return typed(f"list_transform({{v}}, lambda {item}: {parts[0].sql})", to, risk, v=value)
    if source.name == "map":
        entry = f"{{'key': {parts[0].sql}, 'value': {parts[1].sql}}}"
        risk = risk if source.parts[0] == to.parts[0] else Risk.ANY  # two keys may become one
        entries = f"list_transform(map_entries({{v}}), lambda {item}: {entry})"
        return typed(f"map_from_entries({entries})", to, risk, v=value)
    # A row is cast by position, as Spark casts a struct.
    return typed(f"strict row({', '.join(each.sql for each in parts)})", to, risk, v=value)


def _from_unknown(value: Value, to: Type) -> Value:
    """A CASE with a branch for each type that the value may have. DuckDB keeps the right one."""
    branches = {}
    for source in untyped.RECOGNIZED:
        if source == to or (source.is_integer and to.is_number) or registry.conversion(source, to):
            converted = cast(Value(f"TRY_CAST({{v}} AS {source.sql})", source), to)
            branches[untyped.has_type("v", source)] = converted.sql
    if to == types.STRING or to.is_number:
        digits = "regexp_replace(CAST({v} AS VARCHAR), '^(-?)\\.', '\\10.')"
        digits = f"split_part({digits}, '.', 1)" if to.is_integer else digits
        branches[untyped.is_decimal("v")] = f"CAST({digits} AS {to.sql})"
    branches.setdefault(untyped.has_type("v", to), f"TRY_CAST({{v}} AS {to.sql})")
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches.items())
    return typed(untyped.only_if(" OR ".join(branches), f"CASE {whens} END"), to, Risk.ANY, v=value)
