"""Making maps, and looking in them. As in Spark, a key that is NULL or repeated is an error."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from policycore.translation import casts, comparisons, types
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.functions.arrays import without_negative_zero
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value, fill, typed, using


def entries(m: Value) -> Value:
    entry = types.struct(zip(("key", "value"), m.type.parts, strict=True))
    return fill("map_entries({m})", types.array(entry), m=m)


@function("[](m: map, key)")
def subscript(_call: CallSite, m: Value, key: Value) -> Value:
    """Unlike element_at, it casts the key to the type of the map's own."""
    key_type, value_type = m.type.parts
    return typed("map_extract_value({m}, {key})", value_type, m=m, key=casts.cast(key, key_type))


@function("map(*pairs)")
def map_(call: CallSite, pairs: Sequence[Value]) -> Value:
    if len(pairs) % 2:
        raise Mistake("map takes keys and values, by turns")
    keys, items = (casts.to_common(pairs[start::2], "map") for start in (0, 1))
    found = from_arrays(call, _listed(keys), _listed(items))
    if len({each.constant for each in keys if _is_plain(each.constant)}) < len(keys):
        return found
    found = typed("map([{keys}], [{items}])", found.type, keys=keys, items=items)
    if not all(each.is_constant for each in items):
        return found
    return replace(
        found, constant={k.constant: v.constant for k, v in zip(keys, items, strict=True)}
    )


def _is_plain(constant: object) -> bool:
    """Whether it is a key that Python tells from others as Spark does."""
    if isinstance(constant, tuple):
        return all(map(_is_plain, constant))
    return isinstance(constant, str | int | Decimal)


def _listed(alike: Sequence[Value]) -> Value:
    return fill("[{each}]", types.array(alike[0].type if alike else types.VOID), each=alike)


@function("map_from_arrays(keys: array<K>, items: array<V>)")
def from_arrays(_call: CallSite, keys: Value, items: Value) -> Value:
    key_type = keys.type.element
    comparisons.sort_key(Value("", key_type))  # it turns down what cannot be a key
    keys = without_negative_zero(keys)
    to = types.map_of(key_type, items.type.element)
    return typed("map({keys}, {items})", to, Risk.ANY, keys=keys, items=items)


@function("map_from_entries(pairs: array<struct>)")
def from_entries(call: CallSite, pairs: Value) -> Value:
    if len(pairs.type.element.parts) != 2:
        raise Mistake("map_from_entries takes an array of structs with two fields")

    def made(entries: Value) -> Value:
        template = "list_transform({entries}, lambda _e: struct_extract_at(_e, {n}))"
        keys, items = (
            fill(template, types.array(part), entries=entries, n=n)
            for n, part in enumerate(pairs.type.element.parts, start=1)
        )
        return from_arrays(call, keys, items)

    whole = fill("CASE WHEN list_count({a}) = len({a}) THEN {a} END", pairs.type, a=pairs)
    return using(made, entries=whole)


@function("map_concat(*maps: map)")
def map_concat(_call: CallSite, maps: Sequence[Value]) -> Value:
    if not maps:
        return typed("map()", types.map_of(types.STRING, types.STRING))
    alike = casts.to_common(maps, "map_concat")
    joined = " || ".join(f"map_entries({{m{number}}})" for number in range(len(alike)))
    named = {f"m{number}": each for number, each in enumerate(alike)}
    return typed(f"map_from_entries({joined})", alike[0].type, Risk.ANY, **named)
