"""VARIANT, which DuckDB holds as JSON text.

How a number is written gives its type, as in parse_json: 1 is a BIGINT, 1.0 a DECIMAL and 1E0 a
DOUBLE. What we make has sorted keys and no spaces. What we read may be any JSON.
"""

import re

from policycore.sql.syntax import cited
from policycore.translation import types
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake
from policycore.translation.functions import json_text
from policycore.translation.functions.json_text import NODE, PathStep
from policycore.translation.functions.loops import each, fail_if_null, inline, let, within
from policycore.translation.registry import function
from policycore.translation.types import BOOLEAN, STRING, VARIANT
from policycore.translation.values import Value

# Tests of a number's `{digits}`. Any other number is a DOUBLE.
IS_BIGINT = r"regexp_full_match({digits}, '-?\d+') AND TRY_CAST({digits} AS BIGINT) IS NOT NULL"
IS_DECIMAL = r"""regexp_full_match({digits}, '-?[\d.]+')
    AND len(regexp_replace({digits}, '^-?0?|\.', '', 'g')) <= 38"""

_STEP = r"""\.\s*([^.\[\s][^.\[]*)|\['\s*([^']*)'\]|\["\s*([^"]*)"\]|\[\s*(\d{1,9})\]"""
# It stays where it is, once it is past 1000.
_DEPTH = r"""list_reduce(
    string_split(regexp_replace({v}, '"(?:[^"\\]|\\.)*"|[^][{}"]+', '', 'g'), ''),
    lambda _depth, _bracket: CASE WHEN _depth > 1000 THEN _depth
    WHEN _bracket IN ('[', '{') THEN _depth + 1 ELSE _depth - 1 END, 0)"""
_MALFORMED = "[MALFORMED_RECORD_IN_PARSING] A text is not JSON, or repeats a key."
_LEAST_DIGITS = r"""(^|[^\\])("-?\d{1,12}\.\d{1,12}?)0{1,12}\|\""""


def as_node(variant: Value) -> Value:
    """A VARIANT as a tagged node: see json_text.py."""
    return json_text.tagged(inline("TRY_CAST({v} AS JSON)", NODE, v=variant))


def from_node(node: Value) -> Value:
    """The VARIANT that a tagged node stands for."""
    template = rf"""regexp_replace({{v}}, '{_LEAST_DIGITS}', '\1\2|"', 'g')"""
    text = json_text.untagged(inline(template, NODE, v=json_text.with_sorted_keys(node)))
    return inline("TRY_CAST({text} AS JSON)", VARIANT, text=text)


def plain_decimal(digits: Value) -> Value:
    template = r"regexp_replace(regexp_replace({v}, '\.0*$|(\.\d*?)0+$', '\1'), '^-0$', '0')"
    return inline(template, STRING, v=digits)


def as_json(variant: Value) -> Value:
    return node_as_json(as_node(variant))


def node_as_json(node: Value) -> Value:
    """The text that Spark prints."""

    def number(digits: Value) -> Value:
        double = let(json_text.as_double(digits), json_text.floating)
        template = f"CASE WHEN {IS_DECIMAL} THEN {{plain}} ELSE {{double}} END"
        return inline(template, STRING, digits=digits, plain=plain_decimal(digits), double=double)

    text = json_text.with_numbers(json_text.untagged(json_text.with_sorted_keys(node)), number)
    return inline("nullif({text}, '')", STRING, text=text)


def steps_of(path: Value) -> list[PathStep]:
    if not re.fullmatch(rf"\$(?:{_STEP})*\s*", path.constant):
        raise Mistake(f"{cited(path.constant)} is not a path into a variant")
    found = re.findall(_STEP, path.constant)
    return [int(index) if index else "".join(keys) for *keys, index in found]


def at(node: Value, steps: list[PathStep]) -> Value:
    return inline("json_extract({v}, {path})", NODE, v=node, path=json_text.path(steps, "|"))


@function("try_parse_json(text: string)")
def try_parse_json(_call: CallSite, text: Value) -> Value:
    node = json_text.tagged(json_text.document(text, json_text.Leniency()))
    # A key may not be repeated, and DuckDB's own VARIANT keeps only one of them. The depth is
    # checked first, since that cast would exhaust the stack. Jackson has the same limit.
    template = f"""CASE WHEN strlen({{v}}) > 2000 AND {_DEPTH} > 1000 THEN NULL
        WHEN strlen(CAST(CAST({{v}} AS VARIANT) AS JSON)) = strlen(json({{v}}))
        OR json_type({{v}}) = 'NULL' THEN {{v}} END"""
    return from_node(within(template, NODE, node))


@function("parse_json(text: string)")
def parse_json(call: CallSite, text: Value) -> Value:
    def parsed(v: Value) -> Value:
        found = fail_if_null(try_parse_json(call, v), _MALFORMED)
        return inline("CASE WHEN {v} IS NOT NULL THEN {found} END", VARIANT, v=v, found=found)

    return let(text, parsed)


@function(":(v: variant, path)")
def colon(_call: CallSite, v: Value, path: Value) -> Value:
    if any(kind == "all" for kind, _ in path.constant):
        raise Mistake("a path into a VARIANT takes no [*]")
    steps = [min(int(text), 1 << 62) if kind == "index" else text for kind, text in path.constant]
    return from_node(at(as_node(v), steps))


@function("is_variant_null(v: variant)")
def is_variant_null(_call: CallSite, v: Value) -> Value:
    template = r"coalesce(regexp_full_match(TRY_CAST({v} AS JSON), '\s*null\s*'), FALSE)"
    return inline(template, BOOLEAN, v=v)


@function("is_valid_variant(v: variant)")
def is_valid_variant(_call: CallSite, v: Value) -> Value:
    return inline("json_valid({v})", BOOLEAN, v=v)


@function("variant_explode(input: variant)")
def variant_explode(_call: CallSite, input: Value) -> Value:
    def rows(node: Value) -> Value:
        template = """{members}
            || list_transform({elements}, lambda _x: {'key': CAST(NULL AS VARCHAR), 'value': _x})"""
        members = json_text.entries(node)
        both = inline(template, members.type, members=members, elements=json_text.elements(node))
        pair = "{'key': {e}['key'], 'value': {v}}"
        return each(both, lambda e: inline(pair, e.type, e=e, v=from_node(fields_of(e, ["value"]))))

    row = types.struct([("pos", types.INT), ("key", STRING), ("value", VARIANT)])
    template = """list_transform({rows}, lambda _row, _i:
        {'pos': CAST(_i - 1 AS INT), 'key': _row['key'], 'value': _row['value']})"""
    found = let(json_text.with_sorted_keys(as_node(input)), rows)
    return inline(template, types.array(row), rows=found)


@function("variant_strip_nulls(v: variant, in_arrays: const boolean = TRUE)")
def variant_strip_nulls(_call: CallSite, v: Value, in_arrays: Value) -> Value:
    if in_arrays.constant is None:
        return inline("CAST(NULL AS JSON)", VARIANT)
    node = inline("json_strip_nulls({v})", NODE, v=as_node(v))
    if in_arrays.constant:  # each pattern first passes over a string
        for nulls in (r",null", r"(\[)null,?"):
            kept = r"\1\2" if "(" in nulls else r"\1"
            template = rf"""regexp_replace({{v}}, '("(?:[^"\\]|\\.)*")|{nulls}', '{kept}', 'g')"""
            node = inline(template, NODE, v=node)
    return from_node(node)
