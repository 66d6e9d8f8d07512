"""from_csv and to_csv, on one record. A quote within quotes has a backslash before it."""

from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.context import fields_of
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions import formats
from policycore.translation.functions.json_text import STRINGS
from policycore.translation.functions.loops import inline, joined, let, listed, within
from policycore.translation.registry import function
from policycore.translation.types import STRING, Type
from policycore.translation.values import Value

SEPARATORS = ("sep", "delimiter")


def separator_of(options: formats.Options) -> str:
    separator = options.get("sep", options.get("delimiter", ","))
    if separator not in (",", ";", "|", ":", "\t"):
        raise Untranslatable("a CSV separator other than , ; | : or a tab")
    return separator


@function("from_csv(text: string, schema: const string, options = map())")
def from_csv(call: CallSite, text: Value, schema: Value, options: Value) -> Value:
    given, to = formats.options_of(call, options, *SEPARATORS), formats.schema_of(schema)
    if to.name != "struct":
        raise Mistake("from_csv takes a list of columns")

    def row(cells: Value) -> Value:
        texts = (
            inline(f"nullif({{v}}[{n + 1}], '')", STRING, v=cells) for n in range(len(to.parts))
        )
        fields = [
            _read(call, each, part, given) for each, part in zip(texts, to.parts, strict=True)
        ]
        found = values.typed("row({fields})", to, fields=fields)
        return inline("CASE WHEN {v} IS NOT NULL THEN {found} END", to, v=cells, found=found)

    return let(_cells(text, separator_of(given)), row)


def _cells(text: Value, separator: str) -> Value:
    """Spark's parser has ways of its own with a stray quote or backslash."""
    cell = rf'[{separator}]("(?:[^"\\\r]|\\["\\])*"|[^"{separator}][^{separator}]*|)'
    template = r"""CASE WHEN regexp_full_match({v}, {record})
        THEN list_transform(regexp_extract_all({v}, {cell}, 1), lambda _cell: CASE
            WHEN starts_with(_cell, '"') THEN regexp_replace(_cell[2:-2], '\\(.)', '\1', 'g')
            ELSE _cell END)
        WHEN {v} IS NOT NULL THEN fail('[NOT_ON_DUCKDB] A CSV field is badly quoted.') END"""
    marked = inline("{mark} || {text}", STRING, mark=values.text(separator), text=text)
    patterns = {"cell": values.text(cell), "record": values.text(f"(?:{cell})*")}
    return within(template, STRINGS, marked, **patterns)


def _read(call: CallSite, text: Value, to: Type, options: formats.Options) -> Value:
    """As Java reads it. NULL if it does not fit."""
    if to == STRING:
        return text
    if to.name == "decimal":
        return formats.read_decimal(text, to)
    if to.name in types.MOMENTS:
        return formats.read_moment(call, text, to, options)
    if to == types.BOOLEAN:
        template = "CASE lower({v}) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
    elif to.is_integer:
        template = rf"""CASE WHEN regexp_full_match({{v}}, '[+-]?\d+')
            THEN TRY_CAST({{v}} AS {to.sql})
            WHEN regexp_full_match({{v}}, '[+-]?\p{{Nd}}+')
            THEN fail('[NOT_ON_DUCKDB] A number has digits of another script.') END"""
    elif to.is_number:
        number = r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[dDfF]?|([+-]?(?:NaN|Infinity))"
        pattern = rf"^(?:[\x00- ]*(?:{number})[\x00- ]*|(-?Inf))$"
        template = rf"""CASE WHEN regexp_matches({{v}}, '{pattern}')
            THEN TRY_CAST(regexp_replace({{v}}, '{pattern}', '\1\2\3') AS {to.sql})
            WHEN regexp_matches({{v}}, '0[xX].*[pP]')
            THEN fail('[NOT_ON_DUCKDB] A number is hexadecimal.') END"""
    else:
        raise Untranslatable(f"from_csv into {to.shown}")
    return inline(template, to, v=text)


@function("to_csv(v: struct, options = map())")
def to_csv(call: CallSite, v: Value, options: Value) -> Value:
    given = formats.options_of(call, options, *SEPARATORS)
    separator = separator_of(given)

    def record(row: Value) -> Value:
        texts = [_written(call, fields_of(row, [label]), given) for label in row.type.labels]
        cells = [_cell(text, separator, is_first=not n) for n, text in enumerate(texts)]
        template = "CASE WHEN {row} IS NOT NULL THEN nullif({text}, '') END"
        return inline(template, STRING, row=row, text=joined(listed(cells, STRING), separator))

    return let(v, record)


def _written(call: CallSite, value: Value, options: formats.Options) -> Value:
    if value.type.parts or value.type.holds("binary", "variant", "time", "unknown"):
        raise Untranslatable(f"to_csv of {value.type.shown}")
    if value.type.name in types.MOMENTS:
        return formats.written_moment(call, value, options)
    if value.type.name == "decimal":
        return formats.written_decimal(value)
    return casts.cast(value, STRING)


def _cell(text: Value, separator: str, is_first: bool) -> Value:
    """Spark trims its end only after choosing to quote it. A first # would begin a comment."""
    special = rf'^[\x00- ]*$|[^\x00- ].*[\r\n{separator}]|["{separator.strip()}]' + "|^#" * is_first
    trimmed = r"regexp_replace({v}, '^[\x00- ]+|[\x00- ]+$', '', 'g')"
    template = rf"""CASE WHEN regexp_matches({{v}}, {{special}})
        THEN '"' || regexp_replace({trimmed}, '["\\]', '\\\0', 'g') || '"'
        ELSE coalesce({trimmed}, '') END"""
    return within(template, STRING, text, special=values.text(special))
