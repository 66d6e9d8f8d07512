"""Masks and values for the properties of `masked`, and how an engine is asked about them."""

import random
import re
from decimal import Decimal

from policycore.sql.exposure import column_exposure
from policycore.sql.lossy import LONGEST_EXCERPT
from policycore.sql.model import Attached, Body, TypedName
from policycore.sql.unproved import DoubtFinder

WORDS = ["'***'", "'***'", "'XX-'", "'***@'", "'@'", "'-'", "''", "'00'", "'a'", "NULL"]
DELIMITERS = ["'@'", "'@'", "'-'", "'a'"]
PATTERNS = [
    *("'.'", "'.+'", "'[0-9]'", "'[a-z]'", "'[^@]'", "'[^0-9]'", "'^.*$'", "'(?s)^.*$'", "'^.'"),
    *("'^[^@]+'", "'\\\\S'", "'\\\\w'", "'(.+)'"),
]
GROUPS = [
    *(
        "'@(.*)'",
        "'(.*)@'",
        "'@?(.*)'",
        "'(?:a@)?(.+)'",
        "'a{{0,2}}(.*)'",
        "'(.*)|-'",
        "'(a|-)(.*)'",
    ),
    *("'([0-9]{{2}})$'", "'(.{{1,3}})'", "'^.*@(.*)$'", "'((.*)@?)'", "'(.*)(?:@|)'", "'(.)'"),
]
# In a template each letter in braces is drawn afresh. `t` is a text, made in the same way.
TEXTS = [
    *("left({t}, {n})", "right({t}, {n})", "substr({t}, {i})", "substr({t}, {i}, {n})"),
    *("split_part({t}, {d}, {k})", "substring_index({t}, {d}, {k})", "upper({t})", "trim({t})"),
    *("concat({w}, {t})", "concat({t}, {w})", "concat({t}, {w}, {t})", "({t} || {t})"),
    *("concat({w}, right(v, {s}))", "concat(left(v, {s}), {w}, {t})", "concat_ws({w}, {t}, {t})"),
    *("regexp_replace({t}, {p}, {w})", "regexp_extract({t}, {g}, {z})", "coalesce({t}, {t})"),
    *("concat(repeat('*', {n}), {t})", "lpad({t}, {n}, '*')", "rpad({t}, {n}, '0')", "md5({t})"),
    *("overlay({t} PLACING {w} FROM {s} FOR {s})", "replace({t}, {d}, {w})", "reverse({t})"),
    *("mask({t})", "mask({t}, '*', '*', '*', {o})", "try_element_at(split({t}, {d}), {k})"),
    *("IF({c}, {t}, {t})", "IF({c}, {w}, {t})", "CASE WHEN {c} THEN {w} WHEN {c} THEN {t} END"),
    *("concat('***', {t})", "concat(left(v, 1), '***', {t})", "IF({c}, concat('***', {t}), '***')"),
    *("IF({c}, {t}, {w})", "CASE v WHEN {w} THEN {t} ELSE {w} END"),
]
CONDITIONS = [
    *("length(v) {r} {s}", "{s} {r} length(v)", "instr(v, {d}) {r} {z}", "v IS NULL", "v = {w}"),
    *("v LIKE '%@%'", "v NOT LIKE '%@%'", "contains(v, {d})", "NOT ({c})", "({c} OR {c})"),
    *("({c} AND {c})", "v > 'a'", "v IS NOT NULL", "trim(v) = ''"),
]
CHOICES = {
    "t": TEXTS,
    "c": CONDITIONS,
    "w": WORDS,
    "d": DELIMITERS,
    "p": PATTERNS,
    "g": GROUPS,
    "s": list("112348"),
    "z": list("011"),
    "k": ["1", "2", "-1", "-2"],
    "o": ["'*'", "NULL"],
    "r": ["<", "<=", "=", "<>", ">", ">="],
    "n": ["{s}", "{s}", "20", "length(v)", "length(v) - {s}", "instr(v, {d}) - {z}"],
    "i": ["{s}", "-{s}", "instr(v, {d})", "instr(v, {d}) + {s}", "length(v) - {s}"],
}
OTHER_TYPES = {
    "INT": ["round(v, -{s})", "floor(v / {s}0) * 10", "v div {s}0", "v % {s}", "IF(v > 5, 7, 9)"],
    "DATE": ["trunc(v, 'YEAR')", "date_trunc('MONTH', v)", "make_date(year(v), {s}, 1)"],
    "BOOLEAN": ["v = true", "NOT v", "IF(v, true, NULL)", "v IS NULL", "v > false", "v IS TRUE"],
}
_VALUES = {"INT": ["1", "20", "1000", "-1"], "DATE": ["2024-01-01"], "BOOLEAN": ["true", "false"]}


class _Drawn(dict):
    def __init__(self, rng, depth):
        self.rng, self.depth = rng, depth

    def __missing__(self, letter):
        if letter == "t" and (self.depth <= 0 or self.rng.random() < 0.3):
            return "v"
        deeper = _Drawn(self.rng, self.depth - (letter == "t"))
        return self.rng.choice(CHOICES[letter]).format_map(deeper)


def masks(seed, count):
    """Pairs of a type and a mask's body."""
    rng = random.Random(seed)
    for _ in range(count):
        kind = "STRING" if rng.random() < 0.95 else rng.choice(list(OTHER_TYPES))
        template = rng.choice(OTHER_TYPES.get(kind, TEXTS))
        yield kind, template.format_map(_Drawn(rng, rng.choice([0, 1, 1, 2])))


def values(kind, seed):
    rng = random.Random(seed)
    if kind != "STRING":
        return _VALUES[kind]
    lengths = [*range(1, 13)] * 6
    drawn = ["".join(rng.choices("aab07Q@@- é李\n", k=length)) for length in lengths]
    return [*drawn, "a", "0", "00", "@a", "a@", "123-45-6789", "bcdefghijk", "bob@example.com"]


class OneMask:
    """A reader of an estate that holds only the table c.s.t, whose column v has this mask."""

    name = None

    def __init__(self, kind, body):
        self.body = Body("function", body, "c", "s", (TypedName("v", kind),), (), kind)

    def function(self, name):
        return self.body if name == "c.s.m" else None

    def view(self, _name):
        return None

    columns = view

    def masks(self, _table):
        return {"v": Attached("c.s.m", ())}


def check(kind, body, run, seed):
    """`run(kind, body, texts)` gives the results as text. Returns what was put to the test."""
    reader = OneMask(kind, body)
    exposure = column_exposure(reader, "c.s.t", "v")
    if exposure == "masked":
        given = values(kind, seed)
        results = run(kind, body, given)
        # A result is the likeliest value to come back unchanged.
        again = sorted(set(results) - {None})
        results += run(kind, body, again) if again else []
        for value, result in zip(given + again, results, strict=True):
            assert not _is_whole(value, result, body), (body, value, result)
        return "masked"
    doubt = DoubtFinder(reader).of_column("c.s.t", "v")
    if doubt and doubt.witness:
        value, result = (str(each) for each in doubt.witness)
        [got] = run(kind, body, [value])
        if isinstance(doubt.witness.value, bool | Decimal):
            result = result.lower()
        assert got == result and value.lower() in got.lower(), (body, value, result, got)
        return "witness"
    return exposure


def _is_whole(value, result, body):
    """As docs/api.md defines it. The values hold letters that no mask's constant does."""
    own = set("".join(re.findall(r"'([^']*)'", body)))
    telling = set(filter(str.isalnum, value)) - own
    is_coincidence = (
        value in re.findall(r"\w+", body)
        or ("md5" in body and re.fullmatch("[0-9a-f]+", value))
        or body == "v IS NULL"
    )
    if result is None or not telling or is_coincidence or re.search("[*X]", value):
        return False
    is_long = len(value) > LONGEST_EXCERPT and not own & {value[0], value[-1]}
    return value in result if is_long else value == result


def select(kind, body):
    """A query over the texts in the parameter `given`."""
    rows = f"SELECT CAST(each AS {kind}) AS v FROM (SELECT explode(:given) AS each) AS t"
    return f"SELECT CAST(CAST({body} AS {kind}) AS STRING) FROM ({rows}) AS t"
