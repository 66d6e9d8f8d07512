"""`hash` (Murmur3), `xxhash64` and `crc32`, worked out in integers twice as wide as their words.

The bytes of a value are held as hexadecimal digits, last byte first, so that a word can be read
as it stands. No step can overflow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32 as crc_of_bytes

from policycore.translation import casts, types
from policycore.translation.calls import CallSite
from policycore.translation.errors import NeedsTypes, Untranslatable
from policycore.translation.registry import function
from policycore.translation.values import Value, fill, typed

_SEED = 42
_DIGITS = types.array(types.STRING)
_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
_SIZE = "(length(_bytes) // 2)"


@dataclass(frozen=True)
class _Words:
    """Arithmetic that wraps round. Each operand stands once in the SQL."""

    bits: int
    held_as: str

    def of(self, sql: str | int) -> str:
        return f"CAST({sql} AS {self.held_as})"

    def cut(self, sql: str) -> str:
        return f"(({sql}) & {self.of((1 << self.bits) - 1)})"

    def times(self, sql: str, factor: int, plus: int = 0) -> str:
        return self.cut(f"{sql} * {self.of(factor)} + {self.of(plus)}")

    def rotated(self, sql: str, by: int) -> str:
        """The product is the word written twice."""
        return self.cut(f"({sql} * {self.of((1 << self.bits) + 1)}) >> {self.bits - by}")

    def read(self, offset: str, size: int) -> str:
        digits = f"substring(_bytes, length(_bytes) - 2 * ({offset} + {size}) + 1, {2 * size})"
        return self.of(f"CAST('0x' || {digits} AS UBIGINT)")

    def scrambled(self, sql: str, *steps: tuple[int, int]) -> str:
        for shift, factor in steps:
            mixed = self.times(f"xor(_z, _z >> {shift})", factor)
            sql = f"list_transform([{sql}], lambda _z: {mixed})[1]"
        return sql

    def signed(self, sql: str) -> str:
        half = 1 << (self.bits - 1)
        return f"CAST(xor({sql}, {self.of(half)}) AS HUGEINT) - {half}"


_32, _64 = _Words(32, "UBIGINT"), _Words(64, "UHUGEINT")


def _folded(start: str, first: str, end: str, stride: int, step: str) -> str:
    """`step` gives the next `_h`, for each offset `_at`."""
    return f"list_reduce(range({first}, {end}, {stride}), lambda _h, _at: {step}, {start})"


def _murmur3() -> str:
    """Unlike the standard one, Spark's takes each byte of the tail as a signed word."""

    def step(word: str) -> str:
        mixed = _32.times(_32.rotated(_32.times(word, 0xCC9E2D51), 15), 0x1B873593)
        return _32.times(_32.rotated(f"xor(_h, {mixed})", 13), 5, 0xE6546B64)

    tail, byte = f"{_SIZE} // 4 * 4", _32.cut(f"xor({_32.read('_at', 1)}, 128) + 4294967168")
    state = _folded("_seed", "0", tail, 4, step(_32.read("_at", 4)))
    state = _folded(state, tail, _SIZE, 1, step(byte))
    state = f"xor({state}, {_32.of(_SIZE)})"
    return _32.scrambled(state, (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1))


def _xxh64() -> str:
    def round_(state: str, word: str) -> str:
        return _64.times(_64.rotated(_64.cut(f"{state} + {_64.times(word, _P2)}"), 31), _P1)

    def step(word: str, by: int, factor: int, plus: int = 0) -> str:
        return _64.times(_64.rotated(f"xor(_h, {word})", by), factor, plus)

    stripes, longs, ints = (f"{_SIZE} // {size} * {size}" for size in (32, 8, 4))
    starts = ", ".join(_64.of(each % (1 << 64)) for each in (_P1 + _P2, _P2, 0, -_P1))
    lane = _folded(
        _64.cut("_seed + _start"), "8 * _n - 8", stripes, 32, round_("_h", _64.read("_at", 8))
    )
    lanes = f"list_transform([{starts}], lambda _start, _n: {lane})"
    total = " + ".join(_64.rotated(f"_lanes[{n}]", by) for n, by in enumerate((1, 7, 12, 18), 1))
    merge = _64.times(f"xor(_h, {round_('0', '_lane')})", _P1, _P4)
    merged = f"list_reduce(_lanes, lambda _h, _lane: {merge}, {_64.cut(total)})"
    state = f"""CASE WHEN {_SIZE} < 32 THEN _seed + {_64.of(_P5)}
        ELSE list_transform([{lanes}], lambda _lanes: {merged})[1] END"""
    state = _64.cut(f"{state} + {_64.of(_SIZE)}")
    state = _folded(state, stripes, longs, 8, step(round_("0", _64.read("_at", 8)), 27, _P1, _P4))
    state = _folded(state, longs, ints, 4, step(_64.times(_64.read("_at", 4), _P1), 23, _P2, _P3))
    state = _folded(state, ints, _SIZE, 1, step(_64.times(_64.read("_at", 1), _P5), 11, _P1))
    return _64.scrambled(state, (33, _P2), (29, _P3), (32, 1))


@function("hash xxhash64(first, *others)")
def hashed(call: CallSite, first: Value, others: Sequence[Value]) -> Value:
    """The hash of each value is the seed of the next. NULLs are passed over."""
    is_murmur = call.name == "hash"
    words, step = (_32, _murmur3()) if is_murmur else (_64, _xxh64())
    pieces = "list_filter(flatten({listed}), lambda _bytes: _bytes IS NOT NULL)"
    state = f"list_reduce({pieces}, lambda _seed, _bytes: {step}, {words.of(_SEED)})"
    listed = fill("[{all}]", types.UNKNOWN, all=[_pieces(each) for each in (first, *others)])
    return typed(words.signed(state), types.INT if is_murmur else types.BIGINT, listed=listed)


def _pieces(value: Value) -> Value:
    """A list of the bytes of each simple value in it."""
    type_ = value.type
    if type_.name not in ("array", "struct"):
        return typed(f"[{_bytes_of(type_)}]", _DIGITS, v=value)
    item, places = casts.places_of_parts(type_, "_e")
    inner = ", ".join(_pieces(each).sql for each in map(Value, places, type_.parts))
    if type_.name == "array":
        return fill(f"flatten(list_transform({{v}}, lambda {item}: {inner}))", _DIGITS, v=value)
    return fill(f"flatten([{inner}])", _DIGITS, v=value)


def _bytes_of(type_: types.Type) -> str:
    match type_.name:
        case "string" | "binary":
            return r"reverse(regexp_replace(hex({v}), '(.)(.)', '\2\1', 'g'))"
        case "void" | "boolean" | "tinyint" | "smallint" | "int":
            number = "CAST({v} AS INTEGER)"
        case "date":
            number = "TRY_CAST({v} - DATE '1970-01-01' AS INTEGER)"
        case "bigint":
            number = "{v}"
        case "timestamp" | "timestamp_ntz":
            number = "epoch_us({v})"
        case "decimal" if type_.precision <= 18:
            number = "CAST(replace(CAST({v} AS VARCHAR), '.', '') AS BIGINT)"
        case "float" | "double":  # there is only one NaN and one zero
            number = f"""CASE WHEN isnan({{v}}) THEN CAST('nan' AS {type_.sql})
                WHEN {{v}} = 0 THEN abs({{v}}) ELSE {{v}} END"""
        case "unknown":
            raise NeedsTypes("a hash")
        case _:
            raise Untranslatable(f"Spark's hash of the type {type_.shown}")
    return f"hex(CAST(CAST({number} AS BIT) AS BLOB))"


@function("crc32(data: binary)")
def crc32(_call: CallSite, data: Value) -> Value:
    """Four bits at a time, the lower half of each byte first."""
    ones = 0xFFFFFFFF
    table = [crc_of_bytes(bytes([half << 4]), ones) ^ ones for half in range(16)]
    template = rf"""xor({ones}, list_reduce(
        string_split(regexp_replace(hex({{data}}), '(.)(.)', '\2\1', 'g'), ''),
        lambda _sum, _half:
            xor(_sum >> 4, {table}[1 + xor(_sum & 15, instr('123456789ABCDEF', _half))]),
        CAST({ones} AS BIGINT)))"""
    return typed(template, types.BIGINT, data=data)
