"""to_char and to_number with a format such as 'S999,990.00', and to_char of binary values."""

import re
from typing import NamedTuple

from policycore.sql.syntax import cited
from policycore.translation import casts, types, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.functions.number_casts import with_ascii_digits
from policycore.translation.functions.rounding import to_any_decimal
from policycore.translation.registry import function
from policycore.translation.values import Risk, Value

_FORMAT = re.compile(r"(S|MI|)(\$?)((?:[09]+(?:,[09]+)*)?)(\.?)([09]*)(S|MI|PR|)")
# What Java takes for white space. It may stand anywhere among the digits.
_BLANK = r"\t-\r\x1c-\x20\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}"
_SIGNS_READ = {"": "", "S": "[+-]?", "MI": "-?", "PR": ">?"}
_SIGNS_WRITTEN = {"S": ("-", "+"), "MI": ("-", " "), "PR": (">", "  ")}  # if negative, and if not


class _Format(NamedTuple):
    leading_sign: str
    currency: str
    whole: str  # a group of digits that begins with 0 is filled with zeros
    point: str
    fraction: str
    trailing_sign: str

    @classmethod
    def of(cls, written: str) -> "_Format":
        parts = _FORMAT.fullmatch(written.upper().replace("G", ",").replace("D", "."))
        found = parts and cls(*parts.groups())
        if not found or not found.digits or found.leading_sign == found.trailing_sign != "":
            raise Mistake(f"{cited(written)} is no format of a number")
        return found

    @property
    def groups(self) -> list[str]:
        return self.whole.split(",") if self.whole else []

    @property
    def digits(self) -> int:
        return sum(map(len, self.groups)) + len(self.fraction)


@function("to_char to_varchar(v: N, format: const string)")
def written_number(_call: CallSite, v: Value, format: Value) -> Value:
    """A number that has too many digits on either side is written with # for each."""
    if format.constant is None:
        return values.null(types.STRING)
    shape = _Format.of(format.constant)
    width, places = shape.digits - len(shape.fraction), len(shape.fraction)
    parts = r"""regexp_extract(CAST({v} AS VARCHAR), '^(-?)0*(\d*)\.?(\d*?)0*$',
        ['minus', 'whole', 'fraction'])"""
    digits = f"""CASE WHEN len(_n.whole) > {width} OR len(_n.fraction) > {places}
        THEN repeat('#', {shape.digits})
        ELSE lpad(_n.whole, {width}, ' ') || rpad(_n.fraction, {places}, '0') END"""
    split = f"list_transform([{parts}], lambda _n: {{'minus': _n.minus = '-', 'digits': {digits}}})"
    template = f"strict list_transform({split}, lambda _n: {_laid_out(shape, width)})[1]"
    return values.fill(template, types.STRING, v=to_any_decimal(v))


def _laid_out(shape: _Format, width: int) -> str:
    """SQL that puts separators and signs round `_n.digits`."""

    def by_sign(negative: str, otherwise: str) -> str:
        return f"CASE WHEN _n.minus THEN '{negative}' ELSE '{otherwise}' END"

    groups, start = [], 1
    for group in shape.groups:
        digits = f"substr(_n.digits, {start}, {len(group)})"
        groups.append(f"replace({digits}, ' ', '0')" if group[0] == "0" else digits)
        start += len(group)
    sql = " || ',' || ".join(groups) or "''"
    sql = rf"'{shape.currency}' || regexp_replace({sql}, '([ #]),', '\1 ', 'g')"
    if shape.leading_sign:
        sql = f"{by_sign(*_SIGNS_WRITTEN[shape.leading_sign])} || {sql}"
    if shape.trailing_sign == "PR":
        sql = f"{by_sign('<', '')} || {sql}"
    sql = rf"regexp_replace({sql}, '^([<+-]+)( +)', '\2\1')"  # a sign stands next to the digits
    if shape.point:
        fraction = f"'.' || substr(_n.digits, {width + 1})" if shape.fraction else "' '"
        sql = f"regexp_replace({sql}, ' $', '0') || {fraction}"
    if shape.trailing_sign:
        sign = by_sign(*_SIGNS_WRITTEN[shape.trailing_sign])
        sql = rf"regexp_replace({sql} || {sign}, '( +)([>+-])$', '\2\1')"
    return sql


@function("to_number try_to_number(v: string, format: const string)")
def read_number(call: CallSite, v: Value, format: Value) -> Value:
    if format.constant is None:
        raise Untranslatable(f"{call.name} with a format that is NULL")
    shape = _Format.of(format.constant)
    if shape.digits > types.MOST_DIGITS:
        raise Mistake(f"a number has at most {types.MOST_DIGITS} digits")
    to = types.decimal(shape.digits, len(shape.fraction))
    outline = (
        "<?" * (shape.trailing_sign == "PR")
        + _SIGNS_READ[shape.leading_sign]
        + re.escape(shape.currency)
        + rf"[\d,{_BLANK}]*" * bool(shape.whole)
        + (rf"(\.[\d{_BLANK}]*)?" if shape.fraction else r"\.?" * len(shape.point))
        + _SIGNS_READ[shape.trailing_sign]
    )
    bare = rf"{_pattern_of_groups(shape)}(\.\d{{0,{to.scale}}})?"
    matches = rf"""regexp_full_match(_text, '{outline}') AND regexp_matches(_text, '\d')
        AND regexp_full_match(regexp_replace(_text, '[^\d,.]', '', 'g'), '{bare}')
        AND contains(_text, '<') = contains(_text, '>')"""
    sign = "repeat('-', len(regexp_extract_all(_text, '[>-]')) % 2)"
    number = rf"TRY_CAST({sign} || regexp_replace(_text, '[^\d.]', '', 'g') AS {to.sql})"
    is_lenient = call.name == "try_to_number"
    mismatch = (
        "NULL" if is_lenient else "fail('[INVALID_FORMAT] A string does not fit the format.')"
    )
    read = f"lambda _text: CASE WHEN {matches} THEN {number} ELSE {mismatch} END"
    template = f"strict list_transform([{with_ascii_digits('{v}')}], {read})[1]"
    return values.fill(template, to, Risk.NONE if is_lenient else Risk.ANY, v=v)


def _pattern_of_groups(shape: _Format) -> str:
    """Groups on the left may be missing, unless one of them has to be filled."""
    pattern, is_needed = "", False
    for group in shape.groups:
        before = pattern and f"({pattern},){'' if is_needed else '?'}"
        is_filled = group[0] == "0"
        pattern = rf"{before}\d{{{len(group) * is_filled},{len(group)}}}"
        is_needed |= is_filled
    return pattern


@function("to_char to_varchar(v: binary, format: const string)")
def written_bytes(call: CallSite, v: Value, format: Value) -> Value:
    encoding = str(format.constant).lower().strip()
    if encoding not in ("base64", "hex", "utf-8"):
        raise Mistake("a binary value is written as 'base64', 'hex' or 'utf-8'")
    return casts.cast(v, types.STRING) if encoding == "utf-8" else call.spark(f"{encoding}(v)", v=v)
