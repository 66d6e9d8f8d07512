"""The functions that look into JSON text, and the operator `:` on a string."""

import re
from collections.abc import Sequence

from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Untranslatable
from policycore.translation.functions import json_text
from policycore.translation.functions.json_text import NODE, NODES, STRINGS, PathStep
from policycore.translation.functions.loops import (
    each,
    inline,
    joined,
    let,
    let_both,
    listed,
    within,
)
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Value

_AS_IN_HIVE = json_text.Leniency(single_quotes=True, control_characters=True, half_characters=True)
# Spark skips a space before a name or within brackets. We take no path that has one there.
_STEP = r"\.([^.\[\s*][^.\[]*)|\['([^'\s*][^']*)'\]|\[(\d{1,18})\]"
_PLAIN_PATH = rf"\$(?:{_STEP})*"
_UNCERTAIN = r"(?s)^\s*\$.*([\s*]|\d{19})"
_AMBIGUOUS = "[AMBIGUOUS_REFERENCE] A name in a JSON path fits several fields. Put it in brackets."


def _document(text: Value) -> Value:
    return json_text.document(text, _AS_IN_HIVE)


@function("json_array_length(text: string)")
def json_array_length(_call: CallSite, text: Value) -> Value:
    template = "CASE WHEN json_type({v}) = 'ARRAY' THEN CAST(json_array_length({v}) AS INT) END"
    return within(template, types.INT, _document(text))


@function("json_object_keys(text: string)")
def json_object_keys(_call: CallSite, text: Value) -> Value:
    template = "CASE WHEN json_type({v}) = 'OBJECT' THEN json_keys({v}) END"
    return within(template, STRINGS, _document(text))


@function("json_tuple(text: string, first: string, *others: string)")
def json_tuple(_call: CallSite, text: Value, first: Value, others: Sequence[Value]) -> Value:
    row = types.struct((f"c{number}", STRING) for number in range(len(others) + 1))

    def field(whole: Value, name: Value) -> Value:
        found = _without_nulls(json_text.members(whole, "_key = {name}", name=name))
        return json_text.unquoted(inline("{found}[-1]", NODE, found=found))

    names = listed([first, *others], STRING)
    texts = let_both(
        _document(text), names, lambda v, all_: each(all_, lambda name: field(v, name))
    )
    cells = ", ".join(f"{{v}}[{number + 1}]" for number in range(len(row.parts)))
    return within(f"[CAST(row({cells}) AS {row.sql})]", types.array(row), texts)


def _without_nulls(nodes: Value) -> Value:
    template = "list_filter({nodes}, lambda _node: CAST(_node AS VARCHAR) <> 'null')"
    return inline(template, NODES, nodes=nodes)


@function("get_json_object(text: string, path: string)")
def get_json_object(_call: CallSite, text: Value, path: Value) -> Value:
    if not path.is_constant:
        return json_text.unquoted(let_both(_document(text), path, _by_computed_path))
    written = path.constant or ""
    if parts := re.fullmatch(rf"({_PLAIN_PATH})(?:\[\*\](?P<rest>(?:{_STEP})*))?", written):
        before, after = _steps(parts[1]), _steps(parts["rest"] or "")
        if parts["rest"] is None:
            return json_text.unquoted(let(_document(text), lambda whole: _first(whole, before)))
        return let(_document(text), lambda whole: _from_each(whole, before, after))
    if re.search(_UNCERTAIN, written):
        raise Untranslatable("get_json_object with this path")
    return values.null(STRING)


def _steps(path: str) -> list[PathStep]:
    return [name or key or int(index) for name, key, index in re.findall(_STEP, path)]


def _first(node: Value, steps: list[PathStep]) -> Value:
    """DuckDB looks under a repeated key only the first time, and Spark goes on until it finds."""
    found = inline("json_extract({node}, {path})", NODE, node=node, path=json_text.path(steps))
    if not (keys := [values.text(step) for step in steps if isinstance(step, str)]):
        return found
    if isinstance(steps[-1], str):
        found = inline("nullif(CAST({found} AS VARCHAR), 'null')", NODE, found=found)
    repeats = " OR ".join(f"len(string_split({{node}}, {key.sql})) > 2" for key in keys)
    template = f"""coalesce({{found}}, CASE WHEN contains({{node}}, '\\') OR {repeats}
        THEN CAST({{all}}[1] AS VARCHAR) END)"""
    return inline(template, NODE, found=found, node=node, all=_all(node, _spelled(steps)))


def _spelled(steps: list[PathStep]) -> Value:
    written = [values.text(f".{s}" if isinstance(s, str) else f"[{s}]") for s in steps]
    return values.typed("[{written}]", STRINGS, written=written)


def _all(node: Value, steps: Value) -> Value:
    """Every node at a path. Each step is written as `.key` or `[index]`."""
    members = _without_nulls(json_text.members(Value("_at", NODE), "'.' || _key = _step"))
    template = """list_reduce({steps}, lambda _nodes, _step: flatten(list_transform(_nodes,
        lambda _at: CASE WHEN starts_with(_step, '.') THEN {members}
        ELSE list_filter([json_extract(_at, '$' || _step)], lambda _node: _node IS NOT NULL) END
    )), [json({node})])"""
    return inline(template, NODES, steps=steps, members=members, node=node)


def _from_each(whole: Value, before: list[PathStep], after: list[PathStep]) -> Value:
    """One match alone loses its brackets, unless an index stands right before the `[*]`."""
    keeps_brackets = bool(before) and isinstance(before[-1], int)

    def matches(array: Value) -> Value:
        found = each(json_text.elements(array), lambda element: _first(element, after))
        template = """CASE WHEN list_count({v}) > {most} THEN '[' || {text} || ']'
            WHEN list_count({v}) = 1 THEN {text} END"""
        most = int(not keeps_brackets)
        return let(found, lambda v: inline(template, NODE, v=v, most=most, text=joined(v, ",")))

    found = each(_all(whole, _spelled(before)), matches)
    return json_text.copied(inline("list_any_value({v})", NODE, v=found), keeps_brackets)


def _by_computed_path(whole: Value, path: Value) -> Value:
    steps = inline(
        r"""list_transform(regexp_extract_all({path}, {step}),
            lambda _s: regexp_replace(_s, '(?s)^\[''(.*)''\]$', '.\1'))""",
        STRINGS,
        path=path,
        step=values.text(_STEP),
    )
    template = """CASE WHEN regexp_full_match({path}, {plain}) THEN {all}[1]
        WHEN regexp_matches({path}, {uncertain})
        THEN fail('[NOT_ON_DUCKDB] A JSON path with a * or a space must be a constant.') END"""
    patterns = {"plain": values.text(_PLAIN_PATH), "uncertain": values.text(_UNCERTAIN)}
    return inline(template, NODE, path=path, all=_all(whole, steps), **patterns)


@function(":(text: string, path)")
def colon(_call: CallSite, text: Value, path: Value) -> Value:
    """As Databricks documents it. Spark has this operator only for a VARIANT."""
    found = _followed(_document(text), path.constant)
    return json_text.unquoted(inline("nullif(CAST({v} AS VARCHAR), 'null')", NODE, v=found))


def _followed(node: Value, steps: Sequence[tuple[str, str]]) -> Value:
    if not steps:
        return node
    (kind, written), *rest = steps
    if kind == "all":
        is_flattened = bool(rest) and rest[0][0] == "all"
        return let(node, lambda array: _over_all(array, rest[is_flattened:], is_flattened))
    if kind == "index":
        index = json_text.path([min(int(written), 1 << 62)])
        return _followed(inline("json_extract({v}, {i})", NODE, v=node, i=index), rest)
    test = "_key = {name}" if kind == "key" else "lower(_key) = lower({name})"
    found = let(node, lambda v: json_text.members(v, test, name=values.text(written)))
    if kind == "key":
        return _followed(inline("{found}[1]", NODE, found=found), rest)
    only = f"CASE WHEN len({{v}}) > 1 THEN fail('{_AMBIGUOUS}') ELSE {{v}}[1] END"
    return _followed(within(only, NODE, found), rest)


def _over_all(array: Value, rest: Sequence[tuple[str, str]], is_flattened: bool) -> Value:
    """An element in which nothing is found gives a null."""
    items = json_text.elements(array)
    if is_flattened:
        template = """flatten(list_transform({items}, lambda _item:
            CASE WHEN starts_with(_item, '[') THEN json_extract(_item, '$[*]') ELSE [_item] END))"""
        items = inline(template, NODES, items=items)
    found = each(items, lambda item: inline("json({v})", NODE, v=_followed(item, rest)))
    template = "CASE WHEN json_type({array}) = 'ARRAY' THEN to_json({found}) END"
    return inline(template, NODE, array=array, found=found)
