"""Joining, cutting and padding strings. Binary values are worked on as hexadecimal text."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_letters, digits

from policycore.translation import casts, types, untyped, values
from policycore.translation.calls import CallSite
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.registry import function
from policycore.translation.types import BINARY, STRING
from policycore.translation.values import Risk, Value, fill, typed, using

_TO_THE_END = 2147483647
_MOST_STEADY = 10_000  # characters or copies. With more, memory may run out.


@function("concat(*parts)")
def concat(_call: CallSite, parts: Sequence[Value]) -> Value:
    known = [each for each in parts if each.type != types.UNKNOWN]
    if any(each.type.name == "array" for each in known):
        return _joined(casts.to_common(parts, "concat"))
    if any(each.type.parts for each in known):
        raise Mistake("concat takes strings, binary values or arrays")
    if known and all(each.type == BINARY for each in known):
        return _joined([p if p.type == BINARY else untyped.insisting(p, BINARY) for p in parts])
    texts = [casts.cast(each, STRING) for each in parts]
    if all(isinstance(each.constant, str) for each in texts):
        return values.text("".join(each.constant for each in texts))
    if known:
        return _joined(texts)
    # If all turn out to be binary, Spark's result is no string.
    named = {f"part{number}": each for number, each in enumerate(parts)}
    test = " OR ".join(f"typeof({{{name}}}) <> 'BLOB'" for name in named)
    return typed(untyped.only_if(test, "{joined}"), STRING, joined=_joined(texts), **named)


def _joined(alike: Sequence[Value]) -> Value:
    if any(each.constant is None for each in alike) and not any(each.risk for each in alike):
        return values.null(alike[0].type)
    sql = f"CAST({' || '.join(each.sql for each in alike)} AS {alike[0].type.sql})"
    return values.made_of(sql, alike[0].type, alike)


@function("concat_ws(separator: string, *parts)")
def concat_ws(_call: CallSite, separator: Value, parts: Sequence[Value]) -> Value:
    if any(each.type.parts and each.type.holds("unknown") for each in parts):
        raise NeedsTypes("concat_ws")
    if parts and all(each.type.name != "array" for each in parts):
        texts = [casts.cast(each, STRING) for each in parts]
        return typed("concat_ws({separator}, {texts})", STRING, separator=separator, texts=texts)
    lists = [
        casts.cast(each, types.array(STRING))
        if each.type.name == "array"
        else fill("[{v}]", types.array(STRING), v=casts.cast(each, STRING))
        for each in parts
    ]
    listed = typed("flatten([{lists}])" if lists else "[]", types.array(STRING), lists=lists)
    template = """strict coalesce(list_reduce(list_filter({listed}, lambda _s: _s IS NOT NULL),
        lambda _a, _s: _a || {separator} || _s, '')[length({separator}) + 1:], '')"""
    if isinstance(separator.constant, str):
        template = "coalesce(list_aggregate({listed}, 'string_agg', {separator}), '')"
    return typed(template, STRING, listed=listed, separator=separator)


@function("elt(n: int, first, *others)")
def elt(_call: CallSite, n: Value, first: Value, others: Sequence[Value]) -> Value:
    options = [first, *others]
    to = BINARY if all(each.type == BINARY for each in options) else STRING
    named = {f"option{number}": casts.cast(each, to) for number, each in enumerate(options, 1)}
    whens = " ".join(f"WHEN {number} THEN {{{name}}}" for number, name in enumerate(named, 1))
    template = f"""CASE WHEN {{n}} IS NOT NULL THEN CASE {{n}} {whens}
        ELSE fail('[INVALID_ARRAY_INDEX] elt has no input at that position.') END END"""
    return using(lambda n: typed(template, to, Risk.ANY, n=n, **named), n=n)


@function(
    f"substr substring(s: string, pos: int, len: int = {_TO_THE_END})",
    f"substr substring(s: binary, pos: int, len: int = {_TO_THE_END})",
    f"substr substring(s: unknown, pos: int, len: int = {_TO_THE_END})",
)
def substring(_call: CallSite, s: Value, pos: Value, len: Value) -> Value:
    """To Spark, position 0 is the first too, and a negative length gives nothing."""
    start = "{pos}" if pos.is_constant and pos.constant else "{pos} + CAST({pos} = 0 AS INT)"
    if (s := _settled(s)).type == STRING:
        return typed(f"substring({{s}}, {start}, {{n}})", STRING, s=s, pos=pos, n=_count(len))
    digit = f"2 * CAST({start} AS BIGINT) - CAST({{pos}} >= 0 AS INT)"
    template = f"unhex(substring(hex({{s}}), {digit}, 2 * CAST({{n}} AS BIGINT)))"
    return typed(template, BINARY, s=s, pos=pos, n=_count(len))


@function("left(s: string, n: int)", "left(s: binary, n: int)", "left(s: unknown, n: int)")
def left(call: CallSite, s: Value, n: Value) -> Value:
    return substring(call, s, values.integer(1), n)


@function("right(s: string, n: int)")
def right(_call: CallSite, s: Value, n: Value) -> Value:
    return typed("right({s}, {n})", STRING, s=s, n=_count(n))


@function(
    "overlay(s: string, new: string, pos: int, len: int = -1)",
    "overlay(s: binary, new: binary, pos: int, len: int = -1)",
)
def overlay(call: CallSite, **arguments: Value) -> Value:
    def place(sum_: str, bound: Mapping[str, Value]) -> Value:
        kept = f"least(greatest(CAST({{pos}} AS BIGINT) {sum_}, -{_TO_THE_END}), {_TO_THE_END})"
        return typed(f"strict {kept}", types.INT, **bound)

    def overlaid(**bound: Value) -> Value:
        size = f"{'octet_' * (bound['new'].type == BINARY)}length({{new}})"
        rest = place(f"+ CASE WHEN {{len}} < 0 THEN {size} ELSE {{len}} END", bound)
        after = substring(call, bound["s"], rest, values.integer(_TO_THE_END))
        return _joined([left(call, bound["s"], place("- 1", bound)), bound["new"], after])

    return using(overlaid, **arguments)


@function(
    "lpad rpad(s: string, n: int, pad: string = ' ')",
    "lpad rpad(s: string, n: int, pad: binary)",
    "lpad rpad(s: binary, n: int, pad: string)",
    "lpad rpad(s: binary, n: int, pad: binary = X'00')",
    "lpad rpad(s: unknown, n: int, pad: string = ' ')",
)
def padded(call: CallSite, s: Value, n: Value, pad: Value) -> Value:
    """With nothing to pad with, Spark only cuts."""
    to = BINARY if s.type == pad.type == BINARY else STRING
    s, pad, risk = casts.cast(_settled(s), to), casts.cast(pad, to), _risk_of_size(n)
    text, size, filler = "{s}", "{n}", "{pad}"
    if to == BINARY:
        text, size, filler = "hex({s})", "2 * {n}", "hex({pad})"
    template = f"{call.name}({text}, {size}, {filler})"
    if not (pad.is_constant and pad.constant):
        template = f"CASE WHEN {filler} = '' THEN left({text}, {size}) ELSE {template} END"
    template = f"unhex({template})" if to == BINARY else template
    return typed(template, to, risk, s=s, n=_count(n), pad=pad)


@function("repeat(s: string, n: int)")
def repeat(_call: CallSite, s: Value, n: Value) -> Value:
    return typed("repeat({s}, {n})", STRING, _risk_of_size(n), s=s, n=n)


@function("space(n: int)")
def space(call: CallSite, n: Value) -> Value:
    return repeat(call, values.text(" "), n)


@function("uuid()")
def uuid(_call: CallSite) -> Value:
    return replace(typed("uuid()", STRING, Risk.ANY), is_random=True)


@function("randstr(length: const int)")
def randstr(_call: CallSite, length: Value) -> Value:
    if length.constant is None or length.constant < 0:
        raise Mistake("the length of randstr cannot be negative or NULL")
    template = f"""array_to_string(list_transform(range({{length}}), lambda _n:
        '{digits}{ascii_letters}'[1 + CAST(floor(random() * 62) AS INT)]), '')"""
    return replace(typed(template, STRING, Risk.ANY, length=length), is_random=True)


def _settled(s: Value) -> Value:
    """A value of unknown type is taken as text, and must not turn out to be binary."""
    if s.type != types.UNKNOWN:
        return s
    template = untyped.only_if("typeof({s}) <> 'BLOB'", "{text}")
    return typed(template, STRING, s=s, text=casts.cast(s, STRING))


def _count(n: Value) -> Value:
    """No less than 0. DuckDB would count from the other end."""
    if isinstance(n.constant, int):
        return values.integer(max(n.constant, 0))
    return fill("CASE WHEN {n} < 0 THEN 0 ELSE {n} END", types.INT, n=n)


def _risk_of_size(n: Value) -> Risk:
    return Risk.NONE if n.is_constant and (n.constant or 0) <= _MOST_STEADY else Risk.ANY


@function("collate(s: string, name: const string)")
def collate(_call: CallSite, s: Value, name: Value) -> Value:
    if (name.constant or "").upper() != "UTF8_BINARY":
        raise Untranslatable("a collation other than UTF8_BINARY")
    return s


@function("collation(s: string)")
def collation(_call: CallSite, s: Value) -> Value:
    return values.text("SYSTEM.BUILTIN.UTF8_BINARY")
