"""from_json, in its permissive mode: a part that does not fit its type becomes NULL."""

from dataclasses import dataclass

from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import formats, json_text
from policycore.translation.functions.json_text import NODE
from policycore.translation.functions.loops import each, inline, let, within
from policycore.translation.registry import function
from policycore.translation.types import STRING, Type
from policycore.translation.values import Value

_LENIENCY = json_text.Leniency(single_quotes=True, infinities=True, half_characters=True)
_FITS = "_read['is_null'] OR _read['value'] IS NOT NULL"
_VALUES = "list_transform({v}, lambda _read: _read['value'])"
_ALL_FIT = f"len(list_filter({{v}}, lambda _read: {_FITS})) = len({{v}})"
_GOES_ON = "fail('[NOT_ON_DUCKDB] from_json met a fault, past which Spark may read on.')"


@function("from_json(text: string, schema: const string, options = map())")
def from_json(call: CallSite, text: Value, schema: Value, options: Value) -> Value:
    to = formats.schema_of(schema)
    reader = _FieldReader(call, formats.options_of(call, options))
    if to == types.VARIANT:
        return call.spark("parse_json(text)", text=text)
    if not to.parts:
        raise Mistake("from_json gives a struct, an array, a map or a variant")
    return let(text, lambda bound: reader.whole(bound, to))


def _recoverable(to: Type) -> str:
    """A pattern for the malformed texts of which Spark may keep a part.

    After an error within a string or a nested value, Jackson picks up wherever it stands.
    """
    inner = r"[\\\x00-\x1f]" + r"|[\[{]" * (STRING in to.parts)
    rest = rf".*({inner}).*[\]}}]\s*$"
    if any(part.parts for part in to.parts):
        rest += r"|.*[\[{]" if to.name == "struct" else "|"
    return rf"(?s)^\s*[\[{{]({rest})"


@dataclass(frozen=True)
class _FieldReader:
    call: CallSite
    options: formats.Options

    def whole(self, text: Value, to: Type) -> Value:
        template = f"""CASE WHEN {{v}} IS NULL AND regexp_matches({{text}}, '{_recoverable(to)}')
            THEN {_GOES_ON} ELSE {{v}} END"""
        root = within(template, NODE, json_text.document(text, _LENIENCY), text=text)
        root = json_text.tagged(root)
        if to.name == "struct":
            template = r"""CASE WHEN json_type({v}) = 'OBJECT' THEN json({v})
                WHEN regexp_matches({text}, '[^ \t\r\n]') THEN json_object() END"""
        elif to.name == "array" and to.element.name == "struct":
            template = "CASE WHEN json_type({v}) = 'OBJECT' THEN json_array({v}) ELSE json({v}) END"
        else:
            template = "json({v})"
        return self.read(within(template, NODE, root, text=text), to)

    def read(self, node: Value, to: Type) -> Value:
        """A tagged node. It gives NULL if it is null, or does not fit."""
        readers = {"struct": self._struct, "array": self._array, "map": self._map}
        found = let(node, lambda bound: readers.get(to.name, self._scalar)(bound, to))
        return inline(f"CAST({{found}} AS {to.sql})", to, found=found)

    def _attempts(self, nodes: Value, to: Type) -> Value:
        template = "{'is_null': CAST({node} AS VARCHAR) = 'null', 'value': {value}}"
        return each(
            nodes, lambda n: inline(template, types.UNKNOWN, node=n, value=self.read(n, to))
        )

    def _struct(self, node: Value, to: Type) -> Value:
        """Of a repeated key, the last value that fits is kept."""
        fields = []
        for label, part in zip(to.labels, to.parts, strict=True):
            nodes = json_text.members(node, "_key = {key}", key=values.text(f"|{label}"))
            template = f"list_filter({{v}}, lambda _read: {_FITS})[-1]['value']"
            fields.append(inline(template, part, v=self._attempts(nodes, part)))
        row = values.fill("row({fields})", to, fields=fields)
        return inline("CASE WHEN starts_with({node}, '{') THEN {row} END", to, node=node, row=row)

    def _array(self, node: Value, to: Type) -> Value:
        template = f"CASE WHEN starts_with({{node}}, '[') AND {_ALL_FIT} THEN {_VALUES} END"
        return within(template, to, self._attempts(json_text.elements(node), to.element), node=node)

    def _map(self, node: Value, to: Type) -> Value:
        key, value = to.parts
        if key != STRING:
            raise Mistake("the keys of a map in JSON are strings")
        keys = each(json_text.entries(node), lambda entry: fields_of(entry, ["key"]))
        template = f"""CASE WHEN NOT starts_with({{node}}, '{{') THEN NULL
            WHEN NOT {_ALL_FIT} THEN {_GOES_ON if value.parts else "NULL"}
            WHEN list_unique(json_keys({{node}})) < len({{v}})
                THEN fail('[NOT_ON_DUCKDB] A map cannot hold a key twice.')
            ELSE map({{keys}}, {_VALUES}) END"""
        attempts = self._attempts(json_text.members(node, "TRUE"), value)
        return within(template, to, attempts, node=node, keys=keys)

    def _scalar(self, node: Value, to: Type) -> Value:
        string = inline("substr(json_extract_string({node}, '$'), 2)", STRING, node=node)
        number = inline("""trim({node}, '"|')""", STRING, node=node)
        is_string, is_integer = """starts_with({node}, '"|')""", r"""'"-?\d+\|"'"""
        branches: dict[str, Value]
        if to == STRING:
            json = inline("json({text})", NODE, text=json_text.untagged(node))
            has_word = """regexp_matches({node}, '"(NaN|-?Infinity)\\|"')"""
            branches = {
                is_string: string,
                has_word: inline("fail('[NOT_ON_DUCKDB] from_json met NaN or Infinity.')", to),
                "CAST({node} AS VARCHAR) <> 'null'": json_text.copied(json),
            }
        elif to == types.BOOLEAN:
            truth = inline("starts_with({node}, 't')", to, node=node)
            branches = {"json_type({node}) = 'BOOLEAN'": truth}
        elif to.is_integer:
            # Jackson takes a byte up to 255, and wraps it round.
            byte = "CASE WHEN {v} BETWEEN -128 AND 255 THEN ({v} + 128) % 256 - 128 END"
            held = types.SMALLINT if to == types.TINYINT else to
            whole = inline(f"TRY_CAST({{v}} AS {held.sql})", held, v=number)
            found = inline(byte, to, v=whole) if to == types.TINYINT else whole
            branches = {f"regexp_full_match({{node}}, {is_integer})": found}
        elif to in (types.FLOAT, types.DOUBLE):
            words = """regexp_full_match({node}, '"\\|(NaN|[+-]?Infinity|[+-]INF)"')"""
            read = inline(f"TRY_CAST(regexp_replace({{v}}, '^-0$', '0') AS {to.sql})", to, v=number)
            branches = {f"{words} OR NOT {is_string} AND starts_with({{node}}, '\"')": read}
        elif to.name == "decimal":
            either = f"CASE WHEN {is_string} THEN {{string}} ELSE {{number}} END"
            digits = inline(either, STRING, node=node, string=string, number=number)
            branches = {"TRUE": formats.read_decimal(digits, to)}
        elif to.name in types.MOMENTS:
            branches = {is_string: formats.read_moment(self.call, string, to, self.options)}
            if to == types.TIMESTAMP:
                seconds = inline("TRY_CAST({v} AS BIGINT)", types.BIGINT, v=number)
                moment = self.call.spark("timestamp_seconds(v)", v=seconds)
                branches[f"regexp_full_match({{node}}, {is_integer})"] = moment
        else:
            raise Untranslatable(f"from_json into {to.shown}")
        whens = " ".join(f"WHEN {test} THEN {{then{n}}}" for n, test in enumerate(branches))
        results = {f"then{n}": result for n, result in enumerate(branches.values())}
        return inline(f"CASE {whens} END", to, node=node, **results)
