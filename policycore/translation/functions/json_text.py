r"""Reads and writes JSON text as Spark's library, Jackson, does.

DuckDB's library rounds each number with a fraction to a double. Where the digits matter, a text is
first *tagged*: the number 1.50 becomes the string "1.50|", and the string "a" becomes "|a".
"""

from typing import NamedTuple

from policycore.translation import casts, types, values
from policycore.translation.functions.loops import Body, each, inline, joined, let, within
from policycore.translation.types import STRING
from policycore.translation.values import Value

NODE = types.VARIANT  # a part of a document, which DuckDB holds as JSON
NODES, STRINGS = types.array(NODE), types.array(STRING)
PathStep = str | int  # of a path: a key or an index

_IN_QUOTES = r'(?:[^"\\]|\\.)*'
_NUMBER = r"-?\d[\d.eE+-]*"
_ASTRAL = r"[\x{10000}-\x{10FFFF}]"
_LATE_IN_UTF_16 = r"([\x{E000}-\x{FFFF}])"
# DuckDB takes these, and Jackson does not: a comma before a bracket, NaN and infinity.
_DOUBTFUL = r",\s*[\]}]|(^|[:,\[])\s*-?(?i:nan|inf)"
_TOKEN = (
    rf'(?s)^[ \t\r\n]*-?\d[^ \t\r\n]*|"{_IN_QUOTES}"|\x27(?:[^\x27\\]|\\.)*\x27'
    r"|,\s*[\]}]|[\w.+-]+|[^ \t\r\n]"
)
_PART_OF_STRING = r'(?s)\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^\\"\x00-\x1f]+|.'


class Leniency(NamedTuple):
    """What one of Spark's readers takes, beyond the standard."""

    single_quotes: bool = False
    control_characters: bool = False
    infinities: bool = False
    half_characters: bool = False  # such as \ud800 alone, which is then read as a question mark


def document(text: Value, leniency: Leniency) -> Value:
    """The first value in a text, as JSON that DuckDB reads. It is NULL if that is malformed."""
    template = f"""CASE WHEN json_valid({{t}}) AND NOT regexp_matches({{t}}, '{_DOUBTFUL}')
        THEN {{t}} ELSE {{mended}} END"""
    return let(text, lambda t: inline(template, STRING, t=t, mended=_mended(t, leniency)))


def _mended(text: Value, leniency: Leniency) -> Value:
    # The running number is the depth, until the first value ends. Then it is minus that place.
    first_value = """list_slice({v}, 1, greatest(0, -list_reduce({v}, lambda _depth, _token, _i:
        CASE WHEN _depth < 0 THEN _depth WHEN _token IN ('[', '{') THEN _depth + 1
        WHEN _token NOT IN (']', '}') AND _depth > 0 THEN _depth
        WHEN _depth > 1 THEN _depth - 1 ELSE -_i END, CAST(0 AS BIGINT))))"""
    tokens = within(first_value, STRINGS, _matches(text, _TOKEN))
    mended = joined(each(tokens, lambda token: _mended_token(token, leniency)), " ")
    return within("CASE WHEN json_valid({v}) THEN {v} END", STRING, mended)


def _mended_token(token: Value, leniency: Leniency) -> Value:
    """A `?` makes the document malformed."""
    part = r"""CASE WHEN {p} = '"' THEN '\"'"""
    if leniency.single_quotes:
        part += r" WHEN {p} = '\''' THEN ''''"
    if leniency.control_characters:
        part += r" WHEN {p} < ' ' THEN printf('\u%04x', unicode({p}))"
    if leniency.half_characters:
        part += r" WHEN regexp_full_match({p}, '(?i)\\ud[89a-f][\da-f]{2}') THEN '?'"
    part += " ELSE {p} END"
    parts = _matches(inline("{t}[2:-2]", STRING, t=token), _PART_OF_STRING)
    quotes = r'"\x27' if leniency.single_quotes else '"'
    template = (
        f"""CASE WHEN regexp_matches({{t}}, '(?s)^[{quotes}].') THEN '"' || {{inner}} || '"'"""
    )
    if leniency.infinities:
        template += """ WHEN {t} IN ('NaN', 'Infinity', '-Infinity') THEN {t}
            WHEN {t} IN ('+INF', '+Infinity') THEN 'Infinity' WHEN {t} = '-INF' THEN '-Infinity'"""
    template += " WHEN regexp_matches({t}, '(?is)^(,.|-?nan|-?inf)') THEN '?' ELSE {t} END"
    inner = joined(each(parts, lambda p: inline(part, STRING, p=p)))
    return inline(template, STRING, t=token, inner=inner)


def _matches(text: Value, pattern: str) -> Value:
    return inline(f"regexp_extract_all({{text}}, '{pattern}')", STRINGS, text=text)


def tagged(json: Value) -> Value:
    pattern = f'"({_IN_QUOTES})"|({_NUMBER}|NaN|-?Infinity)'
    template = rf"""TRY_CAST(regexp_replace({{json}}, '{pattern}', '"\2|\1"', 'g') AS JSON)"""
    return inline(template, NODE, json=json)


def untagged(node: Value) -> Value:
    pattern = rf'(")\|({_IN_QUOTES}")|"([^"|]*)\|"'
    return inline(rf"regexp_replace({{node}}, '{pattern}', '\1\2\3', 'g')", STRING, node=node)


def with_sorted_keys(node: Value) -> Value:
    """Java sorts by UTF-16, where a few characters follow all others. So they get a prefix here."""
    last = "chr(1114111)"
    template = rf"""regexp_replace(
        json_normalize(regexp_replace(json({{node}}), '{_LATE_IN_UTF_16}', {last} || '\1', 'g')),
        {last} || '{_LATE_IN_UTF_16}', '\1', 'g')"""
    return inline(template, NODE, node=node)


def path(steps: list[PathStep], tag: str = "") -> Value:
    """DuckDB's spelling of a path. Without the tag, it misreads the keys `*` and ``."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"'})
    spelled = (
        f"[{step}]" if isinstance(step, int) else f'."{tag}{step.translate(escapes)}"'
        for step in steps
    )
    return values.text("$" + "".join(spelled))


def elements(node: Value) -> Value:
    """Those of an array. Anything else has none."""
    return inline("json_extract({node}, '$[*]')", NODES, node=node)


def members(node: Value, test: str, /, **operands: Value) -> Value:
    """The values of an object whose `_key` passes a test. A key may come more than once."""
    template = f"""list_where(json_extract({{node}}, '$.*'),
        list_transform(json_keys({{node}}), lambda _key: coalesce({test}, FALSE)))"""
    return inline(template, NODES, node=node, **operands)


def entries(node: Value) -> Value:
    """The `key` and `value` of each member of a tagged object."""
    template = """list_transform(list_zip(json_keys({node}), json_extract({node}, '$.*')),
        lambda _pair: {'key': substr(_pair[1], 2), 'value': _pair[2]})"""
    entry = types.struct([("key", STRING), ("value", NODE)])
    return inline(template, types.array(entry), node=node)


def with_numbers(json: Value, number: Body) -> Value:
    """A text in which `number` has rewritten each number."""
    tokens = _matches(json, rf'"{_IN_QUOTES}"|{_NUMBER}|[^"\d-]+|-')
    template = r"CASE WHEN regexp_matches({t}, '^-?\d') THEN {number} ELSE {t} END"
    return joined(each(tokens, lambda t: inline(template, STRING, t=t, number=number(t))))


def floating(number: Value) -> Value:
    """A FLOAT or DOUBLE. JSON has no NaN or infinity, so those are strings."""
    template = r"""regexp_replace({text}, '^(NaN|-?Infinity)$', '"\1"')"""
    return inline(template, STRING, text=casts.cast(number, STRING))


def as_double(digits: Value) -> Value:
    return inline("TRY_CAST({digits} AS DOUBLE)", types.DOUBLE, digits=digits)


def copied(node: Value, escapes_astral: bool = True) -> Value:
    """What Jackson writes for a node that DuckDB wrote. Only rare ones need any work."""

    def number(digits: Value) -> Value:
        template = "CASE WHEN regexp_matches({v}, '[.eE]') THEN {double} ELSE {v} END"
        return inline(template, STRING, v=digits, double=let(as_double(digits), floating))

    def rewritten(json: Value) -> Value:
        found = with_numbers(json, number)
        if escapes_astral:  # as it does when it writes bytes
            pair = r"""CASE WHEN unicode({c}) < 65536 THEN {c} ELSE printf('\u%04X\u%04X',
                55232 + unicode({c}) // 1024, 56320 + unicode({c}) % 1024) END"""
            runs = _matches(found, rf"{_ASTRAL}|[^{_ASTRAL[1:]}+")
            found = joined(each(runs, lambda c: inline(pair, STRING, c=c)))
        template = rf"""CASE WHEN regexp_matches({{json}}, '\d{{8}}\.|0\.000|\d[eE]|{_ASTRAL}')
            THEN {{found}} ELSE CAST({{json}} AS VARCHAR) END"""
        return inline(template, STRING, json=json, found=found)

    return let(node, rewritten)


def unquoted(node: Value) -> Value:
    """A string's own characters, or the JSON of anything else."""
    template = """CASE WHEN starts_with({v}, '"') THEN json_extract_string({v}, '$')
        ELSE {copied} END"""
    return let(node, lambda v: inline(template, STRING, v=v, copied=copied(v)))
