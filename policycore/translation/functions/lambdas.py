"""The functions that take a lambda."""

from dataclasses import replace

from policycore.translation import casts, comparisons, types, values
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.functions import maps
from policycore.translation.registry import function
from policycore.translation.signatures import Lambda
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value, made_of, typed


def looped(template: str, type_: Type, body: Value, /, **operands: values.Operand) -> Value:
    """As `typed`. The `{body}` names the lambda's variables, so it has to stay where it is."""
    found = typed(template, type_, Risk.NONE, body=body.sql, **operands)
    return made_of(found.sql, type_, [found, body])


@function("transform(a: array<T>, f: lambda)")
def transform(call: CallSite, a: Value, f: Lambda) -> Value:
    variables, body = _on_element(call, a, f)
    template = f"list_transform({{a}}, lambda {variables}: {{body}})"
    return looped(template, types.array(body.type), body, a=a)


@function("filter(a: array<T>, f: lambda)")
def filter_(call: CallSite, a: Value, f: Lambda) -> Value:
    variables, body = _on_element(call, a, f)
    template = f"list_filter({{a}}, lambda {variables}: {{body}})"
    return looped(template, a.type, comparisons.condition(body), a=a)


def _on_element(call: CallSite, a: Value, f: Lambda) -> tuple[str, Value]:
    element, place = call.variable(a.type.element), call.variable(types.BIGINT)
    index = Value(f"CAST({place.sql} - 1 AS INT)", types.INT)
    variables = element.sql if f.arity == 1 else f"{element.sql}, {place.sql}"
    return variables, call.body(f, element, index)


@function("exists forall(a: array<T>, f: lambda)")
def exists(call: CallSite, a: Value, f: Lambda) -> Value:
    """It stops at the element that decides, so that those after it cannot make it fail."""
    so_far, element = call.variable(types.BOOLEAN), call.variable(a.type.element)
    word, start = ("OR", False) if call.name == "exists" else ("AND", True)
    body = comparisons.connect(word, [so_far, call.body(f, element)])
    return _folded(a, values.boolean(start), so_far, element, body)


@function("aggregate reduce(a: array<T>, start, merge: lambda)")
def aggregate(call: CallSite, a: Value, start: Value, merge: Lambda) -> Value:
    if start.type.holds("unknown"):
        raise NeedsTypes(call.name)
    so_far, element = call.variable(start.type), call.variable(a.type.element)
    body = _on_all(call, merge, so_far, element)
    if _shape(body.type) != _shape(start.type):
        raise Mistake(f"the lambda of {call.name} must give {start.type.shown}, as its start")
    return _folded(a, start, so_far, element, casts.cast(body, start.type))


@function("aggregate reduce(a: array<T>, start, merge: lambda, finish: lambda)")
def aggregate_and_finish(
    call: CallSite, a: Value, start: Value, merge: Lambda, finish: Lambda
) -> Value:
    result = call.variable(start.type)
    body = call.body(finish, result)
    template = """CASE WHEN {a} IS NOT NULL
        THEN list_transform(list_value({all}), lambda {x}: {body})[1] END"""
    total = aggregate(call, a, start, merge)
    return looped(template, body.type, body, a=[a], all=[total], x=result.sql)


def _folded(a: Value, start: Value, so_far: Value, element: Value, body: Value) -> Value:
    template = f"list_reduce({{a}}, lambda {so_far.sql}, {element.sql}: {{body}}, {{start}})"
    return looped(template, start.type, body, a=a, start=typed("{v}", start.type, v=start))


def _shape(type_: Type) -> Type:
    """A type without the names of its fields."""
    return replace(type_, parts=tuple(map(_shape, type_.parts)), labels=())


def _on_all(call: CallSite, f: Lambda, *arguments: Value) -> Value:
    if f.arity != len(arguments):
        raise Mistake(f"the lambda of {call.name} must have {len(arguments)} variables")
    return call.body(f, *arguments)


def _on_fields(call: CallSite, f: Lambda, row: Type) -> tuple[str, Value]:
    """A variable that is a struct, and the lambda on its fields."""
    whole = call.variable(row)
    return whole.sql, _on_all(call, f, *(fields_of(whole, [label]) for label in row.labels))


@function("zip_with(a: array<K>, b: array<V>, f: lambda)")
def zip_with(call: CallSite, a: Value, b: Value, f: Lambda) -> Value:
    row = types.struct([("a", a.type.element), ("b", b.type.element)])
    pairs = typed("strict list_zip({a}, {b})", types.array(row), a=a, b=b)
    pair, body = _on_fields(call, f, row)
    template = f"list_transform({{pairs}}, lambda {pair}: {{body}})"
    return looped(template, types.array(body.type), body, pairs=pairs)


@function("array_sort(a: array<T>, compare: lambda)")
def array_sort(call: CallSite, a: Value, compare: Lambda) -> Value:
    """An element's rank is how many it follows.

    If the ranks bear out every comparison, all stable sorts agree. If not, the result would rest
    on which pairs Java happens to compare.
    """
    left, right = call.variable(a.type.element), call.variable(a.type.element)
    row, column = call.variable(types.BIGINT).sql, call.variable(types.BIGINT).sql
    body = _on_all(call, compare, left, right)
    if body.type != types.INT:
        raise Mistake("the lambda of array_sort must give INT")
    signs = f"""list_transform({{a}}, lambda {left.sql}, {row}:
        list_transform({{a}}, lambda {right.sql}, {column}:
            CASE WHEN {row} = {column} THEN 0 ELSE sign({{body}}) END))"""
    ranks = "list_transform(_signs, lambda _row: len(list_filter(_row, lambda _s: _s > 0)))"
    template = f"""list_transform(list_value({signs}), lambda _signs:
        list_transform([{ranks}], lambda _ranks:
        CASE WHEN _signs IS NOT DISTINCT FROM
            list_transform(_ranks, lambda _r: list_transform(_ranks, lambda _q: sign(_r - _q)))
        THEN list_select({{a}}, list_grade_up(_ranks))
        ELSE fail('[NOT_ON_DUCKDB] The lambda of array_sort gives NULL, or contradicts itself.') END
    )[1])[1]"""
    return replace(looped(template, a.type, body, a=a), risk=Risk.ANY)


@function("map_filter(m: map<K, V>, f: lambda)")
def map_filter(call: CallSite, m: Value, f: Lambda) -> Value:
    entry, body = _on_fields(call, f, maps.entries(m).type.element)
    template = f"map_from_entries(list_filter(map_entries({{m}}), lambda {entry}: {{body}}))"
    return looped(template, m.type, comparisons.condition(body), m=m)


@function("transform_values(m: map<K, V>, f: lambda)")
def transform_values(call: CallSite, m: Value, f: Lambda) -> Value:
    return _with_values(call, maps.entries(m), f)


@function("transform_keys(m: map<K, V>, f: lambda)")
def transform_keys(call: CallSite, m: Value, f: Lambda) -> Value:
    entry, body = _on_fields(call, f, maps.entries(m).type.element)
    row = types.struct([("key", body.type), ("value", m.type.parts[1])])
    template = (
        f"list_transform(map_entries({{m}}), lambda {entry}: row({{body}}, {entry}['value']))"
    )
    return maps.from_entries(call, looped(template, types.array(row), body, m=m))


@function("map_zip_with(a: map<K, T>, b: map<K, V>, f: lambda)")
def map_zip_with(call: CallSite, a: Value, b: Value, f: Lambda) -> Value:
    row = types.struct([("key", a.type.parts[0]), ("a", a.type.parts[1]), ("b", b.type.parts[1])])
    template = """list_transform(
        map_keys({a}) || list_filter(map_keys({b}), lambda _k: NOT map_contains({a}, _k)),
        lambda _k: row(_k, map_extract_value({a}, _k), map_extract_value({b}, _k)))"""
    return _with_values(call, typed(template, types.array(row), a=a, b=b), f)


def _with_values(call: CallSite, rows: Value, f: Lambda) -> Value:
    """A map from the `key` of each row to what the lambda makes of the row."""
    row, body = _on_fields(call, f, rows.type.element)
    entries = f"list_transform({{rows}}, lambda {row}: row({row}['key'], {{body}}))"
    to = types.map_of(rows.type.element.parts[0], body.type)
    return looped(f"map_from_entries({entries})", to, body, rows=rows)
