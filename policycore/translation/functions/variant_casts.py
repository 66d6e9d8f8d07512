"""Casts to and from VARIANT, and variant_get, which ends in one."""

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.functions import formats, json_text, maps, to_json, variants
from policycore.translation.functions.loops import each, fail_if_null, inline, let, listed, within
from policycore.translation.registry import converts, function
from policycore.translation.types import BOOLEAN, STRING, VARIANT, Type
from policycore.translation.values import Value

_INVALID = "[INVALID_VARIANT_CAST] A variant cannot be cast to that type."


@function(
    "variant_get try_variant_get(v: variant, path: const string, to: const string = 'variant')"
)
def variant_get(call: CallSite, v: Value, path: Value, to: Value) -> Value:
    type_ = formats.schema_of(to)
    if path.constant is None:
        raise Mistake(f"the path of {call.name} is NULL")
    node = variants.at(variants.as_node(v), variants.steps_of(path))
    return _read(node, type_, lenient=call.name.startswith("try_"))


@converts("variant -> any string")
def from_variant(value: Value, to: Type) -> Value:
    return _read(variants.as_node(value), to, lenient=False)


def _read(node: Value, to: Type, lenient: bool) -> Value:
    if to == VARIANT:
        return variants.from_node(node)

    def read(v: Value) -> Value:
        found = _nested(v, to, lenient) if to.parts else _scalar(v, to)
        template = (
            f"CASE WHEN CAST({{v}} AS VARCHAR) <> 'null' THEN CAST({{found}} AS {to.sql}) END"
        )
        if not lenient and to != STRING:
            found = fail_if_null(inline(f"CAST({{v}} AS {to.sql})", to, v=found), _INVALID)
        return inline(template, to, v=v, found=found)

    return let(node, read)


def _nested(node: Value, to: Type, lenient: bool) -> Value:
    """NULL if the node is of another kind."""
    if to.name == "array":
        found = each(json_text.elements(node), lambda item: _read(item, to.element, lenient))
    elif to.name == "struct":
        fields = [
            _read(variants.at(node, [label]), part, lenient)
            for label, part in zip(to.labels, to.parts, strict=True)
        ]
        found = values.fill("row({fields})", to, fields=fields)
    elif to.parts[0] == STRING:

        def entry(of: Value) -> Value:
            value = _read(fields_of(of, ["value"]), to.parts[1], lenient)
            return inline("row({of}['key'], {value})", types.UNKNOWN, of=of, value=value)

        template = "TRY(map_from_entries({v}))"  # a stored text might repeat a key
        entries = let(json_text.with_sorted_keys(node), json_text.entries)
        found = within(template, to, each(entries, entry))
    else:
        raise Mistake("a variant can be cast only to a map whose keys are strings")
    template = "CASE WHEN json_type({node}) = {kind} THEN {found} END"
    kind = values.text("ARRAY" if to.name == "array" else "OBJECT")
    return inline(template, to, node=node, kind=kind, found=found)


def _scalar(node: Value, to: Type) -> Value:
    """NULL if it cannot be cast."""
    if not (to.is_number or to.name in ("string", "boolean", "binary", *types.MOMENTS)):
        raise Untranslatable(f"a cast from VARIANT to {to.shown}")
    string = inline("substr(json_extract_string({node}, '$'), 2)", STRING, node=node)
    truth = inline("starts_with({node}, 't')", BOOLEAN, node=node)
    digits = inline("""trim({node}, '"|')""", STRING, node=node)
    template = """CASE WHEN starts_with({node}, '"|') THEN {string}
        WHEN starts_with({node}, '"') THEN {number}
        WHEN json_type({node}) = 'BOOLEAN' THEN {truth} ELSE {nested} END"""
    takes_truth = to.is_number or to in (STRING, BOOLEAN)
    return inline(
        template,
        to,
        node=node,
        string=_tried(string, to),
        number=let(digits, lambda bound: _number(bound, to)),
        truth=_tried(truth, to) if takes_truth else values.NULL,
        nested=variants.node_as_json(node) if to == STRING else values.NULL,
    )


def _tried(value: Value, to: Type) -> Value:
    return let(value, lambda bound: casts.cast(bound, to, lenient=True))


def _number(digits: Value, to: Type) -> Value:
    if to == STRING:
        exact = variants.plain_decimal(digits)
    elif to.is_integer:
        exact = inline(f"TRY_CAST(split_part({{v}}, '.', 1) AS {to.sql})", to, v=digits)
    elif to.is_number:
        exact = _tried(variants.plain_decimal(digits), to)
    elif to == BOOLEAN:
        exact = inline("regexp_matches({v}, '[1-9]')", to, v=digits)
    elif to == types.TIMESTAMP:
        template = r"TRY_CAST(regexp_extract({v}, '-?\d+(\.\d{1,6})?') AS DECIMAL(18, 6))"
        exact = _tried(inline(template, types.decimal(18, 6), v=digits), to)
    else:
        return values.NULL
    template = f"CASE WHEN {variants.IS_DECIMAL} THEN {{exact}} ELSE {{double}} END"
    double = _tried(json_text.as_double(digits), to)
    return inline(template, to, digits=digits, exact=exact, double=double)


@converts("string boolean integer decimal double array -> variant")
def to_variant(value: Value, _to: Type) -> Value:
    if value.type.holds("struct", "map"):
        raise Mistake("a struct or a map becomes a VARIANT only by to_variant_object")
    return _variant(value)


@function("to_variant_object(v)")
def to_variant_object(_call: CallSite, v: Value) -> Value:
    if v.type.holds("unknown"):
        raise NeedsTypes("to_variant_object")
    if not v.type.parts:
        raise Mistake("to_variant_object takes a struct, an array or a map")
    return _variant(v)


def _variant(value: Value) -> Value:
    return variants.from_node(json_text.tagged(_json(value)))


def _json(value: Value) -> Value:
    type_ = value.type
    if type_.parts:
        return let(value, _json_of_nested)
    if type_ == VARIANT:
        return inline("CAST(TRY_CAST({v} AS JSON) AS VARCHAR)", STRING, v=value)
    if type_ == STRING:
        return to_json.json_string(value)
    if type_.is_integer or type_ in (BOOLEAN, types.VOID):
        return casts.cast(value, STRING)
    if type_.name == "decimal":  # a point keeps it from being read as a BIGINT
        template = r"regexp_replace({v}, '^(-?\d{1,19})$', '\1.0')"
    elif type_ == types.DOUBLE:
        template = """CASE WHEN {v} = 'NaN' THEN fail('[NOT_ON_DUCKDB] A VARIANT cannot hold NaN.')
            WHEN contains({v}, 'I') THEN replace({v}, 'Infinity', '1E999')
            WHEN contains({v}, 'E') THEN {v} ELSE {v} || 'E0' END"""
    else:  # JSON would lose its type
        raise Untranslatable(f"a VARIANT that holds a {type_.shown}")
    return within(template, STRING, casts.cast(value, STRING))


def _json_of_nested(value: Value) -> Value:
    def part(of: Value, *labels: str) -> Value:
        return to_json.or_json_null(_json(fields_of(of, labels)))

    type_ = value.type
    if type_.name == "array":
        return to_json.bracketed(value, "[]", each(value, part))
    if type_.name == "struct":
        fields = [to_json.member(values.text(label), part(value, label)) for label in type_.labels]
        return to_json.bracketed(value, "{}", listed(fields, STRING))
    if type_.parts[0] != STRING:
        raise Mistake("a map in a VARIANT must have strings as its keys")
    members = each(
        maps.entries(value), lambda e: to_json.member(fields_of(e, ["key"]), part(e, "value"))
    )
    return to_json.bracketed(value, "{}", members)
