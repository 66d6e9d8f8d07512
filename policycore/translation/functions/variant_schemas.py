"""schema_of_variant and its aggregate. Both merge the types of a list of nodes.

SQL cannot call itself, so the schema grows as a list of pieces. A piece is some `text`, and perhaps
`nodes` whose merged type is still to follow it. Each round opens these by one level.
"""

from policycore.translation import types
from policycore.translation.calls import CallSite
from policycore.translation.functions import json_text, variants
from policycore.translation.functions.json_text import NODE, NODES
from policycore.translation.functions.loops import each, inline, let, listed, within
from policycore.translation.registry import function
from policycore.translation.types import STRING
from policycore.translation.values import Value

_PIECES = types.array(types.struct([("text", STRING), ("nodes", NODES)]))
_PRESENT = "list_filter(_piece['nodes'], lambda _n: CAST(_n AS VARCHAR) <> 'null')"
_KINDS = """list_distinct(list_transform({nodes}, lambda _n: CASE
    WHEN starts_with(_n, '"|') THEN 'STRING' WHEN starts_with(_n, '"') THEN 'NUMBER'
    ELSE json_type(_n) END))"""
_KIND = """CASE WHEN len({v}) = 0 THEN 'VOID' WHEN len({v}) > 1 THEN 'VARIANT'
    WHEN {v}[1] = 'NUMBER' THEN {number} ELSE {v}[1] END"""
_OPENED = r"""CASE {v}
WHEN 'ARRAY' THEN [
    {'text': _piece['text'] || 'ARRAY<',
     'nodes': flatten(list_transform({nodes}, lambda _n: json_extract(_n, '$[*]')))},
    {'text': '>', 'nodes': NULL}]
WHEN 'OBJECT' THEN [{'text': _piece['text'] || 'OBJECT<', 'nodes': NULL}] || list_transform(
    json_keys({keys}),
    lambda _key, _i: {
        'text': CASE WHEN _i > 1 THEN ', ' ELSE '' END || CASE
            WHEN regexp_full_match(_key, '\|[A-Za-z_]\w*') THEN substr(_key, 2)
            ELSE '`' || replace(substr(_key, 2), '`', '``') || '`' END || ': ',
        'nodes': list_transform({nodes}, lambda _n:
            json_extract(_n, '/' || replace(replace(_key, '~', '~0'), '/', '~1')))}
    ) || [{'text': '>', 'nodes': NULL}]
ELSE [{'text': _piece['text'] || coalesce({v}, ''), 'nodes': NULL}] END"""
_ALL_KEYS = """to_json(map_from_entries(list_transform(
    list_distinct(flatten(list_transform({nodes}, lambda _n: json_keys(_n)))),
    lambda _key: row(_key, 0))))"""
# No text is deeper than it has brackets.
_ROUNDS = r"""range(least(64, 1 + coalesce(list_max(list_transform({v}, lambda _n:
    len(regexp_replace(_n, '[^\[{]+', '', 'g')))), 0)))"""
_TEXT = """list_aggregate(list_transform({pieces}, lambda _piece:
    CASE WHEN _piece['nodes'] IS NULL THEN _piece['text']
    ELSE fail('[NOT_ON_DUCKDB] A variant is too deep for its schema.') END), 'string_agg', '')"""


@function("schema_of_variant(v: variant)")
def schema_of_variant(_call: CallSite, v: Value) -> Value:
    template = "CASE WHEN {v}[1] IS NOT NULL THEN {v} END"
    nodes = within(template, NODES, listed([variants.as_node(v)], NODE))
    return inline("nullif({text}, '')", STRING, text=_merged(nodes))


@function("schema_of_variant_agg(v: variant)")
def schema_of_variant_agg(call: CallSite, v: Value) -> Value:
    return _merged(each(call.aggregate("coalesce(@list({v}), [])", NODES, v=v), variants.as_node))


def _merged(nodes: Value) -> Value:
    def opened(present: Value) -> Value:
        kinds = inline(_KINDS, json_text.STRINGS, nodes=present)
        kind = within(_KIND, STRING, kinds, number=_number(present))
        keys = json_text.with_sorted_keys(inline(_ALL_KEYS, NODE, nodes=present))
        return within(_OPENED, _PIECES, kind, nodes=present, keys=keys)

    template = f"""list_reduce({_ROUNDS}, lambda _pieces, _round:
        flatten(list_transform(_pieces, lambda _piece: {{opened}})),
        [{{'text': '', 'nodes': {{v}}}}])"""
    pieces = within(template, _PIECES, nodes, opened=let(inline(_PRESENT, NODES), opened))
    return inline(_TEXT, STRING, pieces=pieces)


def _number(nodes: Value) -> Value:
    """A BIGINT counts as a DECIMAL(20,0), and a DOUBLE as too wide for any DECIMAL."""

    def size(node: Value) -> Value:
        digits = inline("""trim({node}, '"|')""", STRING, node=node)
        template = rf"""CASE WHEN {variants.IS_BIGINT} THEN [20, 0, 0]
            WHEN {variants.IS_DECIMAL} THEN [
                len(regexp_replace({{plain}}, '^-?0\..*|-|\..*', '', 'g')),
                len(split_part({{plain}}, '.', 2)), 1]
            ELSE [39, 0, 1] END"""
        return inline(template, types.UNKNOWN, digits=digits, plain=variants.plain_decimal(digits))

    widest = (
        "list_transform([1, 2, 3], lambda _i: list_max(list_transform({v}, lambda _s: _s[_i])))"
    )
    template = """CASE WHEN {v}[3] = 0 THEN 'BIGINT' WHEN {v}[1] + {v}[2] > 38 THEN 'DOUBLE'
        ELSE 'DECIMAL(' || ({v}[1] + {v}[2]) || ',' || {v}[2] || ')' END"""
    return within(template, STRING, within(widest, types.UNKNOWN, each(nodes, size)))
