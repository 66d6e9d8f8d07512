"""What JSON and CSV share: options, schemas, and how a single value is written and read."""

from collections.abc import Mapping

from policycore.sql.inlining import data_type
from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions.loops import inline, let
from policycore.translation.types import STRING, Type
from policycore.translation.values import Value

Options = Mapping[str, str]

_PATTERN_OPTIONS = {
    types.DATE: "dateformat",
    types.TIMESTAMP: "timestampformat",
    types.TIMESTAMP_NTZ: "timestampntzformat",
}
_PATTERNS = {
    types.DATE: "yyyy-MM-dd",
    types.TIMESTAMP: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    types.TIMESTAMP_NTZ: "yyyy-MM-dd'T'HH:mm:ss.SSS",
}
_ISO = r"\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?%s)?"


def options_of(call: CallSite, given: Value, *known: str) -> Options:
    """By their names in lower case. The patterns of dates and timestamps are always known."""
    if not isinstance(given.constant, dict):
        raise Untranslatable(f"{call.name} with options that are not a map of constants")
    if not all(isinstance(each, str) for pair in given.constant.items() for each in pair):
        raise Mistake(f"the options of {call.name} must be strings")
    for name, value in given.constant.items():
        is_default = (name.lower(), value.upper()) == ("mode", "PERMISSIVE")
        if not is_default and name.lower() not in (*known, *_PATTERN_OPTIONS.values()):
            raise Untranslatable(f"the option {cited(name)} of {call.name}")
    return {name.lower(): value for name, value in given.constant.items()}


def flag(options: Options, name: str, default: bool = False) -> bool:
    written = options.get(name, str(default)).lower()
    if written not in ("true", "false"):
        raise Mistake(f"the option {name} must be true or false")
    return written == "true"


def schema_of(written: Value) -> Type:
    """A type, or a list of columns, which stands for a struct."""
    text = written.constant or ""
    node = data_type(f"STRUCT<{text}>")
    if not (node and node.expressions and all(each.args.get("kind") for each in node.expressions)):
        node = data_type(text)
    if node is None:
        raise Mistake(f"{cited(text)} is neither a type nor a list of columns")
    found = types.of_node(node)
    if "_corrupt_record" in found.labels:
        raise Untranslatable("the column _corrupt_record")
    return found


def written_moment(call: CallSite, moment: Value, options: Options) -> Value:
    pattern = options.get(_PATTERN_OPTIONS[moment.type], _PATTERNS[moment.type])
    return call.spark("date_format(v, pattern)", v=moment, pattern=values.text(pattern))


def written_decimal(number: Value) -> Value:
    """As Java's BigDecimal prints it: with an exponent, if it is below a millionth."""
    scale, text = number.type.scale, casts.cast(number, STRING)
    if scale <= 6:
        return text
    template = rf"""CASE WHEN regexp_full_match({{v}}, '0\.0*') THEN '0E-{scale}'
        WHEN regexp_matches({{v}}, '^-?0\.000000') THEN
            regexp_replace(regexp_replace({{v}}, '0\.0*(\d)', '\1.'), '\.$', '')
            || 'E-' || len(regexp_extract({{v}}, '\.0*'))
        ELSE {{v}} END"""
    return let(text, lambda v: inline(template, STRING, v=v))


def read_moment(call: CallSite, text: Value, to: Type, options: Options) -> Value:
    """NULL if it is none. With no pattern, Spark tries several old ways, and we only ISO 8601."""
    if pattern := options.get(_PATTERN_OPTIONS[to]):
        if to == types.TIMESTAMP_NTZ:
            raise Untranslatable(f"the option timestampNTZFormat of {call.name}")
        reader = "try_to_date" if to == types.DATE else "try_to_timestamp"
        return call.spark(f"{reader}(v, pattern)", v=text, pattern=values.text(pattern))
    iso = _ISO % ("" if to == types.TIMESTAMP_NTZ else r"(Z|[+-]\d\d:\d\d)?")
    template = rf"""CASE WHEN regexp_full_match({{v}}, '{iso}') THEN {{read}}
        WHEN regexp_matches({{v}}, '\d') THEN
        fail('[NOT_ON_DUCKDB] A date or timestamp is not in ISO 8601. Give its pattern.') END"""
    return let(text, lambda v: inline(template, to, v=v, read=casts.cast(v, to, lenient=True)))


def read_decimal(text: Value, to: Type) -> Value:
    """As Java's BigDecimal reads it, once the commas are gone. NULL if it is none."""
    template = r"""CASE WHEN regexp_full_match({v}, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?')
        THEN {read} END"""
    digits = inline("replace({text}, ',', '')", STRING, text=text)
    return let(digits, lambda v: inline(template, to, v=v, read=casts.cast(v, to, lenient=True)))
