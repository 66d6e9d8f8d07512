"""Splitting a string: at a delimiter, at a regular expression, or into sentences."""

from policycore.translation import types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Untranslatable
from policycore.translation.regex import patterns
from policycore.translation.regex.searches import null_after, searching
from policycore.translation.registry import function
from policycore.translation.types import INT, STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_PARTS = types.array(STRING)
# The last part is all that follows the other parts and their separators.
_LIMITED = """CASE WHEN {limit} <= 0 OR len({parts}) <= {limit} THEN {parts} WHEN {limit} > 0
    THEN {parts}[:{limit} - 1] || [substring({s}, 1 + length(concat(
        array_to_string({parts}[:{limit} - 1], ''), array_to_string({gaps}[:{limit} - 1], ''))))]
    END"""
# Every place at which the part begins. Two occurrences may overlap.
_PLACES = """list_filter(range(1, length({s}) + 1),
    lambda _at: substring({s}, _at, length({part})) = {part})"""
_REST_OF_SENTENCE = "[A-Za-z]*(?:,? [A-Za-z]+)*"
_PLAIN_PROSE = f"(?:[A-Za-z]{_REST_OF_SENTENCE}(?:[.!?] [A-Z]{_REST_OF_SENTENCE})*[.!?]?)?"


@function("split(str: string, regex: const string, limit: int = -1)")
def split(_call: CallSite, **arguments: Value) -> Value:
    s, regex, limit = arguments.values()
    if regex.constant is None:
        return null_after(s, _PARTS)
    if isinstance(limit.constant, int) and limit.constant <= 0:
        return _parts(s, regex.constant)

    def limited(s: Value, limit: Value) -> Value:
        pattern = patterns.read(regex.constant)
        sought = f"'{pattern.for_re2()}'"
        gaps = searching(
            pattern, s, lambda text, _: f"regexp_extract_all({text}, {sought})", _PARTS
        )
        return typed(_LIMITED, _PARTS, parts=_parts(s, regex.constant), gaps=gaps, s=s, limit=limit)

    return using(limited, s=s, limit=limit)


def _parts(s: Value, regex: str) -> Value:
    if not regex:
        return typed("CASE WHEN {s} = '' THEN [''] ELSE string_split({s}, '') END", _PARTS, s=s)
    pattern = patterns.read(regex)
    if pattern.can_be_empty:
        raise Untranslatable("a split by a regular expression that can match nothing")
    if pattern.literal:
        return typed("string_split({s}, {by})", _PARTS, s=s, by=values.text(pattern.literal))

    def template(text: str, ending: str) -> str:
        parts = f"string_split_regex({text}, '{pattern.for_re2()}')"
        return f"{parts}[:-2] || [{parts}[-1] || {ending}]" if ending else parts

    return searching(pattern, s, template, _PARTS)


@function(
    "str_to_map(text: string, pair_delim: const string = ',', key_value_delim: const string = ':')"
)
def str_to_map(call: CallSite, text: Value, pair_delim: Value, key_value_delim: Value) -> Value:
    to = types.map_of(STRING, STRING)
    if None in (pair_delim.constant, key_value_delim.constant):
        return null_after(text, to)
    pair = call.variable(STRING)
    halves = split(call, s=pair, regex=key_value_delim, limit=values.integer(2))
    pairs = _parts(text, pair_delim.constant)
    listed = fill(
        f"list_transform({{pairs}}, lambda {pair.sql}: {halves.sql})",
        types.array(_PARTS),
        pairs=pairs,
    )
    template = """strict CASE
        WHEN list_unique(list_transform({listed}, lambda _h: _h[1])) < len({listed})
        THEN fail('[DUPLICATED_MAP_KEY] A map cannot have one key twice.')
        ELSE map_from_entries(list_transform({listed}, lambda _h: row(_h[1], _h[2]))) END"""
    return typed(template, to, Risk.ANY, listed=listed)


@function("split_part(s: string, delimiter: string, n: int)")
def split_part(_call: CallSite, s: Value, delimiter: Value, n: Value) -> Value:
    parts, risk = "string_split({s}, {delimiter})", Risk.NONE
    if not (delimiter.is_constant and delimiter.constant):
        parts = f"(CASE WHEN {{delimiter}} = '' THEN [{{s}}] ELSE {parts} END)"
    template = f"coalesce({parts}[{{n}}], '')"
    if not n.is_constant or n.constant == 0:
        failure = "fail('[INVALID_INDEX_OF_ZERO] The parts of a string are counted from 1.')"
        template, risk = f"CASE WHEN {{n}} = 0 THEN {failure} ELSE {template} END", Risk.ANY
    return typed(f"strict {template}", STRING, risk, s=s, delimiter=delimiter, n=n)


@function("substring_index(s: string, part: string, n: int)")
def substring_index(_call: CallSite, s: Value, part: Value, n: Value) -> Value:
    sought = part.constant if isinstance(part.constant, str) else ""
    can_overlap = any(sought.startswith(sought[at:]) for at in range(1, len(sought)))
    if sought and not can_overlap:
        template = """array_to_string(CASE WHEN {n} < 0 THEN string_split({s}, {part})[{n}:]
            WHEN {n} >= 0 THEN string_split({s}, {part})[:{n}] END, {part})"""
    else:
        template = f"""strict CASE WHEN {{n}} = 0 OR {{part}} = '' THEN '' ELSE coalesce(
            CASE WHEN {{n}} > 0 THEN left({{s}}, {_PLACES}[{{n}}] - 1)
            ELSE substring({{s}}, {_PLACES}[{{n}}] + length({{part}})) END, {{s}}) END"""
    return typed(template, STRING, s=s, part=part, n=n)


@function("instr(s: string, part: string, start: int, occurrence: int = 1)")
def instr(_call: CallSite, **arguments: Value) -> Value:
    """With a negative start, it searches backwards."""
    template = f"""strict CASE
        WHEN {{occurrence}} < 1 THEN fail('[INVALID_PARAMETER_VALUE] Occurrences count from 1.')
        WHEN {{part}} = '' THEN 1 WHEN {{start}} = 0 THEN 0
        ELSE coalesce(list_filter({_PLACES}, lambda _at:
            CASE WHEN {{start}} > 0 THEN _at >= {{start}}
            ELSE _at <= length({{s}}) + {{start}} + 1 END
        )[sign({{start}}) * {{occurrence}}], 0) END"""
    return typed(template, INT, Risk.ANY, **arguments)


@function("sentences(s: string, language: const string = '', country: const string = '')")
def sentences(_call: CallSite, s: Value, language: Value, country: Value) -> Value:
    """Only for plain English prose, which needs none of a language's rules."""
    if language.constant not in (None, "", "en") or country.constant not in (None, "", "US"):
        raise Untranslatable("sentences in another language than American English")
    template = f"""strict CASE WHEN regexp_full_match({{s}}, '{_PLAIN_PROSE}')
        THEN list_transform(regexp_extract_all({{s}}, '[^.!?]+'),
            lambda _sentence: regexp_extract_all(_sentence, '[A-Za-z]+'))
        ELSE fail('[NOT_ON_DUCKDB] sentences takes only plain words, commas and full stops.') END"""
    return typed(template, types.array(types.array(types.STRING)), Risk.ANY, s=s)
