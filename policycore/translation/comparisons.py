"""Comparisons, the order of values, and the logic that joins conditions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from policycore.translation import arithmetic, casts, types, untyped, values
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.types import BOOLEAN, Type
from policycore.translation.values import Risk, Value, fill, made_of, using

_EQUALITIES = ("=", "<>", "IS NOT DISTINCT FROM", "IS DISTINCT FROM")
_JOINING = ("=", "IS NOT DISTINCT FROM")
_ANY_DECIMAL = types.decimal(types.MOST_DIGITS, 18)


def compare(sign: str, left: Value, right: Value) -> Value:
    """Compares two values. `sign` is the operator as DuckDB writes it."""
    if (left.type == types.UNKNOWN) != (right.type == types.UNKNOWN):
        found = _each_way([left, right], lambda sides: compare(sign, *sides))
        return replace(found, equates=sign in _JOINING)
    left, right = comparable([left, right])
    if sign not in _EQUALITIES:
        left, right = sort_key(left), sort_key(right)
    risk = Risk.ANY if types.UNKNOWN in (left.type, right.type) else Risk.NONE
    found = made_of(f"({left.sql} {sign} {right.sql})", BOOLEAN, [left, right], risk)
    return replace(found, equates=True) if sign in _JOINING else found


def is_among(value: Value, candidates: Sequence[Value]) -> Value:
    unknown = [each.type == types.UNKNOWN for each in (value, *candidates)]
    if unknown[0] and not any(unknown[1:]):
        return _each_way([value, *candidates], lambda each: is_among(each[0], each[1:]))
    if any(unknown) and not unknown[0]:
        return using(lambda v: connect("OR", [compare("=", v, c) for c in candidates]), v=value)
    value, *candidates = every = comparable([value, *candidates])
    risk = Risk.ANY if any(each.type == types.UNKNOWN for each in every) else Risk.NONE
    listed = ", ".join(each.sql for each in candidates)
    return made_of(f"({value.sql} IN ({listed}))", BOOLEAN, every, risk)


def comparable(operands: Sequence[Value]) -> list[Value]:
    """The values, as Spark casts them in order to compare them."""
    for each in operands:
        require_comparable(each.type)
    if any(each.type == types.UNKNOWN for each in operands):
        return casts.to_alike(operands, "a comparison")
    if any(each.type.padded_to for each in operands):
        operands = _padded(operands)
    if len(operands) == 2:
        left, right = operands
        operands = [arithmetic.beside_decimal(left, right), arithmetic.beside_decimal(right, left)]
    first = operands[0].type
    if first.name == "struct":  # fields are compared by position, whatever their names
        operands = [_relabelled(each, first) for each in operands]
    return casts.to_common(operands, "a comparison")


def require_comparable(type_: Type) -> None:
    """Raises unless values of this type can be compared, grouped or sorted as in Spark."""
    if type_.holds("collated"):
        raise Untranslatable("a collation other than UTF8_BINARY")
    if type_.holds("map"):  # DuckDB would tell two apart by the order of their entries
        raise Untranslatable("comparing, sorting or grouping by a map")
    if type_.holds("variant", "interval"):
        raise Mistake(f"values of the type {type_.shown} cannot be compared")


def sort_key(value: Value) -> Value:
    """A key that sorts in DuckDB as the value does in Spark, where a nested NULL comes first."""
    type_ = value.type
    require_comparable(type_)
    if not type_.parts:
        return value
    item, places = casts.places_of_parts(type_, "_s")
    keys = ", ".join(
        f"{place} IS NOT NULL, {sort_key(Value(place, part)).sql}"
        for place, part in zip(places, type_.parts, strict=True)
    )
    if type_.name == "array":
        return fill(f"list_transform({{v}}, lambda {item}: row({keys}))", type_, v=value)
    return fill(f"strict row({keys})", type_, v=value)


def condition(value: Value) -> Value:
    if value.type not in (BOOLEAN, types.VOID, types.UNKNOWN, types.STRING):
        raise Mistake(f"a condition must be BOOLEAN, and not {value.type.shown}")
    if value.type == types.UNKNOWN:
        return untyped.insisting(value, BOOLEAN)
    return casts.cast(value, BOOLEAN)


def connect(word: str, operands: Sequence[Value]) -> Value:
    """AND or OR. Spark stops at the operand that decides, so `n <> 0 AND 1 / n > 0` is safe."""
    decisive = word == "OR"
    kept: list[Value] = []
    for each in map(condition, operands):
        if each.constant is decisive:
            return each
        if each.constant is not (not decisive):
            kept.append(each)
    if len(kept) < 2:
        return kept[0] if kept else values.boolean(not decisive)
    sql = f" {word} ".join(each.sql for each in kept)
    last = max((position for position, each in enumerate(kept) if each.risk), default=0)
    result = values.boolean(decisive).sql
    whens = "".join(f"WHEN {each.sql} = {result} THEN {result} " for each in kept[:last])
    if randoms := {f"v{n}": each for n, each in enumerate(kept[:last]) if each.is_random}:
        return using(  # so that none is worked out twice
            lambda **bound: connect(word, [bound.get(f"v{n}", v) for n, v in enumerate(kept)]),
            **randoms,
        )
    return made_of(f"CASE {whens}ELSE {sql} END" if whens else f"({sql})", BOOLEAN, kept)


def _each_way(operands: Sequence[Value], test: Callable[[list[Value]], Value]) -> Value:
    """A test of one operand of unknown type, with a branch for each type that it may have."""
    position = [each.type for each in operands].index(types.UNKNOWN)
    slots = {f"v{number}": each for number, each in enumerate(operands)}
    stand_ins = [
        each if each.is_constant else Value(f"{{{slot}}}", each.type)
        for slot, each in slots.items()
    ]
    slot, other = f"v{position}", operands[position - 1].type
    ways = {each: untyped.has_type(slot, each) for each in (*untyped.RECOGNIZED, other)}
    branches: dict[str, str] = {}
    for type_, is_so in {**ways, _ANY_DECIMAL: untyped.is_decimal(slot)}.items():
        word = "CAST" if type_ == _ANY_DECIMAL else "TRY_CAST"
        stand_ins[position] = Value(f"{word}({{{slot}}} AS {type_.sql})", type_)
        if type_ != types.VOID:
            with suppress(Mistake, Untranslatable):
                branches.setdefault(is_so, test(stand_ins).sql)
    if not branches:
        raise NeedsTypes("a comparison")
    whens = " ".join(f"WHEN {is_so} THEN {sql}" for is_so, sql in branches.items())
    template = untyped.only_if(" OR ".join(branches), f"CASE {whens} END")
    return fill(template, BOOLEAN, Risk.ANY, **slots)


def _padded(operands: Sequence[Value]) -> list[Value]:
    """A CHAR column is compared with constants and other such columns as if all were as long."""
    lengths = [
        len(each.constant) if isinstance(each.constant, str) else each.type.padded_to or None
        for each in operands
    ]
    if None in lengths:
        return list(operands)
    longest = max(filter(None, lengths))
    return [fill("rpad({v}, {n}, ' ')", types.STRING, v=each, n=longest) for each in operands]


def _relabelled(value: Value, like: Type) -> Value:
    is_alike = value.type.name == "struct" and len(value.type.labels) == len(like.labels)
    return casts.cast(value, replace(value.type, labels=like.labels)) if is_alike else value


def negated(truth: Value) -> Value:
    if isinstance(truth.constant, bool):
        return values.boolean(not truth.constant)
    return made_of(f"(NOT {truth.sql})", BOOLEAN, [truth])


def is_null(value: Value) -> Value:
    if value.is_constant:
        return values.boolean(value.constant is None)
    if value.type == types.VOID and value.risk:  # so that raise_error does fail
        return fill("coalesce({v}, TRUE)", BOOLEAN, v=value)
    return made_of(f"({value.sql} IS NULL)", BOOLEAN, [value])


def with_one_zero(value: Value) -> Value:
    """Turns -0.0 into 0.0, by adding zero, so that it does not matter which comes first."""
    is_real = value.type in (types.FLOAT, types.DOUBLE)
    return values.typed("{v} + 0", value.type, v=value) if is_real else value
