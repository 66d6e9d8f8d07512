"""Encodes compound values as strings, since a fact holds only strings.

The functions that end in `_rows` are computed relations, which take them apart for the rules.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache

import orjson

from policycore.datalog.program import Row
from policycore.language.conditions import Condition, TagTest
from policycore.sql.model import Body, TypedName

ANY_VALUE = "*"  # no governed tag may allow it
_SEPARATOR = "\0"  # no principal's name may hold it


def _encode(value: object) -> str:
    return orjson.dumps(value, default=list).decode()


def encode_columns(columns: Iterable[TypedName]) -> str:
    return sys.intern(_encode(list(columns)))


@lru_cache(maxsize=256)
def decode_columns(layout: str) -> dict[str, TypedName]:
    """By lower-case name, in order. Do not change the result."""
    return {name.lower(): TypedName(name, type_) for name, type_ in orjson.loads(layout)}


def listed_rows(layout: str, column: str | None) -> list[Row]:
    # Each entry is `["name","type"]`, so a plain name can be found without decoding them all.
    if column and column.isidentifier() and column.islower() and f'["{column}",' in layout:
        return [(layout, column)]
    columns = decode_columns(layout)
    return [(layout, each) for each in (columns if column is None else columns.keys() & {column})]


def encode_body(body: Body) -> str:
    return _encode(body[:-1])  # trust is a fact of its own


@lru_cache(maxsize=4096)
def decode_body(text: str) -> Body:
    language, code, catalog, schema, parameters, defaults, returns = orjson.loads(text)
    columns = tuple(TypedName(*each) for each in parameters)
    return Body(language, code, catalog, schema, columns, tuple(defaults), returns)


def encode_condition(condition: Condition) -> str:
    def encoded(test: TagTest) -> Row:
        value = ANY_VALUE if test.value is None else test.value
        return "yes" if test.wanted else "no", test.key, value

    return _encode(sorted(sorted(map(encoded, term)) for term in condition))


@lru_cache(maxsize=4096)
def decode_condition(text: str) -> Condition:
    return frozenset(
        frozenset(
            TagTest(key, None if value == ANY_VALUE else value, wanted == "yes")
            for wanted, key, value in term
        )
        for term in orjson.loads(text)
    )


@lru_cache(maxsize=32_768)
def term_rows(condition: str, _term: str | None) -> list[Row]:
    return [(condition, _encode(term)) for term in orjson.loads(condition)]


@lru_cache(maxsize=32_768)
def tag_test_rows(term: str, *_test: str | None) -> list[Row]:
    return [(term, *test) for test in orjson.loads(term)]


def vouch(name: str, groups: Iterable[str]) -> str:
    """A principal together with the groups that a caller vouches for."""
    return _SEPARATOR.join([name, "", *sorted(set(groups))])


def caller_name(principal: str) -> str:
    return principal.partition(_SEPARATOR)[0]


def vouched_name_rows(principal: str | None, _name: str | None) -> tuple[Row, ...]:
    if principal is None or _SEPARATOR not in principal:
        return ()
    return ((principal, caller_name(principal)),)


def vouched_group_rows(principal: str | None, _group: str | None) -> Iterator[Row]:
    return ((principal or "", group) for group in (principal or "").split(_SEPARATOR)[2:])
