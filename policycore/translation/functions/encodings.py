"""Conversions between text and bytes, in a format or character set that a constant names."""

from collections.abc import Mapping, Sequence

from policycore.translation import choices, comparisons, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake
from policycore.translation.registry import function
from policycore.translation.types import BINARY, STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_SPACE = r"\t-\r\x1c- \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}"
_DIGIT = f"(?:[A-Za-z0-9+/][{_SPACE}]*)"
_BASE64 = f"[{_SPACE}]*(?:{_DIGIT}{{4}})*(?:{_DIGIT}{{2}}(?:==)?|{_DIGIT}{{3}}=?)?"
_MALFORMED = "fail('[MALFORMED_CHARACTER_CODING] The value does not fit the character set.')"

# Hexadecimal digits for the code point `_n`, or NULL if the character set lacks it.
_UTF_16 = """CASE WHEN _n < 65536 THEN printf('%04X', _n)
    ELSE printf('%04X%04X', 55232 + (_n >> 10), 56320 + (_n & 1023)) END"""
_SWAPPED = r"regexp_replace({}, '(..)(..)', '\2\1', 'g')"
_WRITTEN = {
    "us-ascii": "CASE WHEN _n < 128 THEN printf('%02X', _n) END",
    "iso-8859-1": "CASE WHEN _n < 256 THEN printf('%02X', _n) END",
    "utf-16": f"CASE WHEN _at = 1 THEN 'FEFF' ELSE '' END || {_UTF_16}",
    "utf-16be": _UTF_16,
    "utf-16le": _SWAPPED.format(_UTF_16),
    "utf-32": "printf('%08X', _n)",
}
# The digits with the highest byte first and no byte order mark, and a pattern for one character.
_UNIT = "D[89AB]..D[C-F]..|.{1,4}"
_READ = {
    "us-ascii": ("hex({v})", "..", "[0-7]."),
    "iso-8859-1": ("hex({v})", "..", ".."),
    "utf-16": (
        f"""regexp_replace(CASE WHEN hex({{v}}) LIKE 'FFFE%' THEN {_SWAPPED.format("hex({v})")}
        ELSE hex({{v}}) END, '^FEFF', '')""",
        _UNIT,
        "[^D]...|D[0-7]..|.{8}",
    ),
    "utf-16be": ("hex({v})", _UNIT, "[^D]...|D[0-7]..|.{8}"),
    "utf-16le": (_SWAPPED.format("hex({v})"), _UNIT, "[^D]...|D[0-7]..|.{8}"),
}


@function("to_binary try_to_binary(s: string, format: const string = 'hex')")
def to_binary(call: CallSite, s: Value, format: Value) -> Value:
    def converted(s: Value) -> Value:
        if name == "hex":
            found = call.spark("unhex(s)", s=s)
        else:
            valid = f"CASE WHEN regexp_full_match({{s}}, '{_BASE64}') THEN {{s}} END"
            found = call.spark("unbase64(s)", s=fill(valid, STRING, s=s))
        if call.name == "try_to_binary":
            return found
        failure = f"fail('[CONVERSION_INVALID_INPUT] A string is not valid {name}.')"
        template = f"CASE WHEN {{s}} IS NOT NULL THEN coalesce({{found}}, {failure}) END"
        return typed(template, BINARY, Risk.ANY, found=found, s=s)

    name = (format.constant or "").lower()
    if name in ("utf-8", "utf8"):
        return typed("encode({s})", BINARY, s=s)
    if name in ("hex", "base64"):
        return using(converted, s=s)
    if format.constant is None or call.name == "try_to_binary":
        return values.null(BINARY)
    raise Mistake("the format of to_binary must be 'hex', 'base64' or 'utf-8'")


@function("encode(s: string, charset: const string)")
def encode(_call: CallSite, s: Value, charset: Value) -> Value:
    if (name := _named(charset, _WRITTEN)) is None:
        return values.null(BINARY)
    if name == "utf-8":
        return typed("encode({s})", BINARY, s=s)
    template = f"""unhex(array_to_string(list_transform(
        list_transform(string_split({{s}}, ''), lambda _c: unicode(_c)),
        lambda _n, _at: coalesce({_WRITTEN[name]}, {_MALFORMED})), ''))"""
    return typed(template, BINARY, Risk.ANY, s=s)


@function("decode(v: binary, charset: const string)")
def decode(_call: CallSite, v: Value, charset: Value) -> Value:
    if (name := _named(charset, _READ)) is None:
        return values.null(STRING)
    if name == "utf-8":
        return typed(f"strict coalesce(TRY(decode({{v}})), {_MALFORMED})", STRING, Risk.ANY, v=v)
    digits, unit, valid = _READ[name]
    template = f"""array_to_string(list_transform(regexp_extract_all({digits}, '{unit}'), lambda _u:
        CASE WHEN NOT regexp_full_match(_u, '{valid}') THEN {_MALFORMED}
        WHEN length(_u) < 8 THEN chr(CAST('0x' || _u AS INT))
        ELSE chr((CAST('0x' || _u[:4] AS INT) - 55232) * 1024 + CAST('0x' || _u[5:] AS INT) - 56320)
        END), '')"""
    return typed(template, STRING, Risk.ANY, v=v)


def _named(charset: Value, others: Mapping[str, object]) -> str | None:
    name: str | None = charset.constant and charset.constant.lower()
    if name not in (None, "utf-8", *others):
        raise Mistake(f"on DuckDB, the character set must be one of utf-8, {', '.join(others)}")
    return name


@function("decode(v, search, result, *others)")
def look_up(
    _call: CallSite, v: Value, search: Value, result: Value, others: Sequence[Value]
) -> Value:
    """The other `decode`, which is a CASE in which NULL equals NULL."""
    rest = [search, result, *others]
    default = rest.pop() if len(rest) % 2 else values.null(STRING)

    def chosen(v: Value) -> Value:
        tests = [comparisons.compare("IS NOT DISTINCT FROM", v, s) for s in rest[::2]]
        return choices.first_that_holds(tests, [*rest[1::2], default])

    return using(chosen, v=v)
