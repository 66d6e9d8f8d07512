"""SHA-224, SHA-384 and SHA-512 in SQL, after FIPS 180-4. They are exact, but slow.

The state is a struct of the eight working words and the next sixteen of the message schedule.
"""

from functools import cache

_PRIMES = [n for n in range(2, 410) if all(n % each for each in range(2, n))]
# By the size of a word: how far each of the four sigma functions rotates or shifts.
_TURNS = {
    32: ((2, 13, 22), (6, 11, 25), (7, 18, 3), (17, 19, 10)),
    64: ((28, 34, 39), (14, 18, 41), (1, 8, 7), (19, 61, 6)),
}
_WORKING = "abcdefgh"


@cache
def template(bits: int) -> str:
    """For the digest of `{data}`, in hexadecimal."""
    word, rounds = (32, 64) if bits == 224 else (64, 80)
    digits, ones = word // 4, (1 << word) - 1
    firsts = [_fraction(p, 2) & ones for p in (_PRIMES[:8] if bits == 512 else _PRIMES[8:16])]
    constants = [_fraction(prime, 3) >> (64 - word) for prime in _PRIMES[:rounds]]
    start = [f"'{name}': _sum[{n}]" for n, name in enumerate(_WORKING, 1)] + [
        f"'w{n}': CAST('0x' || substring(_block, {n * digits + 1}, {digits}) AS UBIGINT)"
        for n in range(16)
    ]
    worked = f"""list_reduce(CAST({constants} AS UBIGINT[]),
        lambda _s, _k: {_round(word)}, {{{", ".join(start)}}})"""
    sums = ", ".join(_sum(word, f"_sum[{n}]", f"_s['{w}']") for n, w in enumerate(_WORKING, 1))
    padded = f"""_hex || '8' || repeat('0', -(length(_hex) + {1 + 2 * digits}) & {16 * digits - 1})
        || lpad(hex(4 * length(_hex)), {2 * digits}, '0')"""
    total = f"""list_reduce(regexp_extract_all({padded}, '.{{{16 * digits}}}'),
        lambda _sum, _block: list_transform([{worked}], lambda _s: [{sums}])[1],
        CAST({firsts} AS UBIGINT[]))"""
    shown = f"list_transform({total}, lambda _w: lpad(lower(hex(_w)), {digits}, '0'))"
    text = f"left(array_to_string({shown}, ''), {bits // 4})"
    return f"list_transform([hex({{data}})], lambda _hex: {text})[1]"


def _round(word: int) -> str:
    def sigma(which: int, name: str) -> str:
        *turns, last = _TURNS[word][which]
        first, second, third = (_rotated(word, f"_s['{name}']", by) for by in (*turns, last))
        return f"xor(xor({first}, {second}), {third if which < 2 else f'_s[{name!r}] >> {last}'})"

    a, b, c, d, e, f, g, h = (f"_s['{name}']" for name in _WORKING)
    shared = [h, sigma(1, "e"), f"xor({g}, {e} & xor({f}, {g}))", "_k", "_s['w0']"]
    majority = f"(({a} & {b}) | ({c} & ({a} | {b})))"
    new_a, new_e = _sum(word, *shared, sigma(0, "a"), majority), _sum(word, d, *shared)
    working = [new_a, a, b, c, new_e, e, f, g]
    schedule = [f"_s['w{n}']" for n in range(1, 16)]
    schedule.append(_sum(word, "_s['w0']", sigma(2, "w1"), "_s['w9']", sigma(3, "w14")))
    names = [*_WORKING, *(f"w{n}" for n in range(16))]
    fields = (f"'{name}': {sql}" for name, sql in zip(names, working + schedule, strict=True))
    return f"{{{', '.join(fields)}}}"


def _rotated(word: int, sql: str, by: int) -> str:
    return f"(({sql} >> {by}) | (({sql} & {(1 << by) - 1}) * CAST({1 << (word - by)} AS UBIGINT)))"


def _sum(word: int, *terms: str) -> str:
    total = " + ".join(f"CAST({each} AS UHUGEINT)" for each in terms)
    return f"CAST(({total}) & CAST({(1 << word) - 1} AS UHUGEINT) AS UBIGINT)"


def _fraction(prime: int, degree: int) -> int:
    """The first 64 bits after the point, of its square or cube root."""
    root = 0
    for bit in reversed(range(70)):
        if (root | 1 << bit) ** degree <= prime << (64 * degree):
            root |= 1 << bit
    return root & ((1 << 64) - 1)
