"""The functions of arrays, and the generators, that have to look at a constant or a type."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from policycore.translation import casts, comparisons, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value, fill, typed

IS_ARRAY = "typeof({a}) LIKE '%[]'"
_TALLEST = 10_000


@function("try_element_at(a: array<T>, i: int)")
def try_element_at(_call: CallSite, a: Value, i: Value) -> Value:
    if i.is_constant and i.constant != 0:
        return typed("list_extract({a}, {i})", a.type.element, a=a, i=i)
    template = """strict CASE WHEN {i} <> 0 THEN list_extract({a}, {i})
        ELSE fail('[INVALID_INDEX_OF_ZERO] The first element has the index 1.') END"""
    return typed(template, a.type.element, Risk.ANY, a=a, i=i)


@function("slice(a: array<T>, start: int, length: int)")
def slice_(_call: CallSite, a: Value, start: Value, length: Value) -> Value:
    first = "CASE WHEN {start} > 0 THEN {start} ELSE len({a}) + {start} + 1 END"
    part = f"""CASE WHEN {{start}} < -len({{a}}) THEN []
        ELSE list_slice({{a}}, {first}, {first} + {{length}} - 1) END"""
    is_known = isinstance(start.constant, int) and isinstance(length.constant, int)
    is_steady = is_known and start.constant != 0 and length.constant >= 0
    if not is_steady:
        part = f"""CASE WHEN {{start}} <> 0 AND {{length}} >= 0 THEN {part} ELSE
            fail('[INVALID_PARAMETER_VALUE] A slice has the start 0, or a length below 0.') END"""
    risk = Risk.NONE if is_steady else Risk.ANY
    return typed(f"strict {part}", a.type, risk, a=a, start=start, length=length)


@function("array_distinct(a: array<T>)", "array_intersect array_except(a: array<T>, b: array<T>)")
def as_set(call: CallSite, a: Value, **other: Value) -> Value:
    """DuckDB's own functions for sets lose the order of the elements, and the NULL among them."""
    test = "list_position({a}, _x) = _i"
    if other:
        test += f" AND list_position({{b}}, _x) IS {'NOT ' * (call.name == 'array_intersect')}NULL"
    template = f"strict list_filter({{a}}, lambda _x, _i: {test})"
    return without_negative_zero(typed(template, a.type, a=a, **other))


def without_negative_zero(a: Value) -> Value:
    """Spark makes 0.0 of -0.0 in a set, and in the keys of a map."""
    if a.type.element not in (types.FLOAT, types.DOUBLE):
        return a
    return typed("list_transform({a}, lambda _x: _x + 0)", a.type, a=a)


@function("sort_array(a: array<T>, is_ascending: const boolean = TRUE)")
def sort_array(_call: CallSite, a: Value, is_ascending: Value) -> Value:
    if is_ascending.constant is None:
        return values.null(a.type)
    return _sorted(a, "ASC", "FIRST") if is_ascending.constant else _sorted(a, "DESC", "LAST")


@function("array_sort(a: array<T>)")
def array_sort(_call: CallSite, a: Value) -> Value:
    return _sorted(a, "ASC", "LAST")


@function("array_min array_max(a: array<T>)")
def extreme(call: CallSite, a: Value) -> Value:
    ordered = _sorted(a, "ASC" if call.name == "array_min" else "DESC", "LAST")
    return typed("list_extract({a}, 1)", a.type.element, a=ordered)


def _sorted(a: Value, direction: str, nulls: str) -> Value:
    order = f"'{direction}', 'NULLS {nulls}'"
    key = comparisons.sort_key(Value("_x", a.type.element))
    if not key.type.parts:
        return typed(f"list_sort({{a}}, {order})", a.type, a=a)
    places = f"list_grade_up(list_transform({{a}}, lambda _x: {key.sql}), {order})"
    return typed(f"list_select({{a}}, {places})", a.type, a=a)


@function("shuffle(a: array<T>)")
def shuffle(_call: CallSite, a: Value) -> Value:
    template = "list_select({a}, list_grade_up(list_transform({a}, lambda _x: random())))"
    return replace(typed(template, a.type, Risk.ANY, a=a), is_random=True)


@function("arrays_zip(*arrays: array)")
def arrays_zip(call: CallSite, arrays: Sequence[Value]) -> Value:
    labels = [label or str(number) for number, label in enumerate(call.labels)]
    row = types.struct(zip(labels, (each.type.element for each in arrays), strict=True))
    named = {f"a{number}": each for number, each in enumerate(arrays)}
    slots = ", ".join(f"{{{name}}}" for name in named)
    return typed(f"strict list_zip({slots})", types.array(row), **named)


@function("[](a: unknown, key: const any)")
def subscript_of_unknown(_call: CallSite, a: Value, key: Value) -> Value:
    """A number is taken as an index of an array, and a string as a key or a field."""
    if key.type == types.STRING:
        test = f"regexp_matches(typeof({{a}}), '^(MAP.VARCHAR,|STRUCT)') AND NOT {IS_ARRAY}"
        template = untyped.only_if(test, "({a})[{key}]")
        return fill(template, types.UNKNOWN, Risk.ANY, a=a, key=key.sql)
    if not key.type.is_integer or key.constant is None:
        raise NeedsTypes("a subscript")
    if not 0 <= key.constant < 1 << 31:
        raise Mistake("an index of an array is out of bounds")
    element = """CASE WHEN len({a}) <= {i}
        THEN fail('[INVALID_ARRAY_INDEX] An index is out of bounds. get() gives NULL instead.')
        ELSE list_extract({a}, {i} + 1) END"""
    return fill(untyped.only_if(IS_ARRAY, element), types.UNKNOWN, Risk.ANY, a=a, i=key)


@function("size cardinality array_size(a: unknown)")
def size_of_unknown(_call: CallSite, a: Value) -> Value:
    return typed(untyped.only_if(IS_ARRAY, "len({a})"), types.INT, Risk.ANY, a=a)


@function("array_contains(a: unknown, v: string)", "array_contains(a: unknown, v: bigint)")
def unknown_contains(call: CallSite, a: Value, v: Value) -> Value:
    to = types.array(v.type)
    test = f"regexp_full_match(typeof({{a}}), '({untyped.RECOGNIZED[v.type]})\\[\\]')"
    checked = typed(untyped.only_if(test, "{a}"), to, Risk.ANY, a=a)
    return call.spark("array_contains(a, v)", a=checked, v=v)


@function("array_contains(a: array<T>, v: unknown)")
def contains_unknown(call: CallSite, a: Value, v: Value) -> Value:
    element = types.BIGINT if a.type.element.is_integer else a.type.element
    return call.spark("array_contains(a, v)", a=a, v=untyped.insisting(v, element))


@function("explode(collection: unknown)")
def explode_unknown(_call: CallSite, collection: Value) -> Value:
    template = untyped.only_if(IS_ARRAY, "list_transform({a}, lambda _x: {'col': _x})")
    rows = types.array(types.struct([("col", types.UNKNOWN)]))
    return fill(template, rows, Risk.ANY, a=collection)


@function("stack(height: const int, first, *others)")
def stack(_call: CallSite, height: Value, first: Value, others: Sequence[Value]) -> Value:
    if height.constant is None or not 1 <= height.constant <= _TALLEST:
        raise Mistake(f"stack takes a number of rows from 1 to {_TALLEST:,}")
    cells = [first, *others]
    width = -(-len(cells) // height.constant)
    columns = [casts.to_common(cells[n::width], "stack", strings_too=False) for n in range(width)]
    row = types.struct((f"col{n}", column[0].type) for n, column in enumerate(columns))
    rows = [
        typed("row({cells})", row, cells=each)
        for each in zip_longest(*columns, fillvalue=values.NULL)
    ]
    return typed("list_resize([{rows}], {height})", types.array(row), rows=rows, height=height)
