"""A user's string or name stays text, wherever in a call it is put."""

import re
from pathlib import Path

import pytest
import sqlglot
from agreement import read_cases
from sqlglot.tokenizer_core import TokenType

from policycore.enforce.results import QueryRefused
from policycore.sql import builtins
from policycore.translation import registry

_ODD = [
    r"'\' canary \" canary ` canary \\'",
    "'1) canary ('",
    r"'$.\' canary'",
    "'{v} {s} {a} @sum(canary) fail(\\'canary\\')'",
    "`\" canary ' canary `` canary`",
]
_STRING = re.compile(r"(?<![\w'])'(?:[^'\\]|\\.)*'")
_FIELD = "CAST(NULL AS STRUCT<`{v} \" canary ' canary`: INT>)"


def rewritten(engine, sql, dialect):
    try:
        return engine.rewrite("ana", sql, dialect).sql
    except QueryRefused:
        return ""


def has_bare_canary(sql, dialect):
    quoting = (TokenType.STRING, TokenType.IDENTIFIER)
    tokens = sqlglot.tokenize(sql, dialect) if "canary" in sql else []
    return any("canary" in each.text.lower() for each in tokens if each.token_type not in quoting)


def calls_with(argument):
    """Each overload, with this for one argument and NULL for the others."""
    for name in sorted(registry.translated_names() & builtins.ALLOWED):
        for count in {len(each.parameters) for each in registry.overloads(name)}:
            for position in range(count):
                listed = ", ".join(argument if n == position else "NULL" for n in range(count))
                yield f"SELECT {name}({listed})" + " OVER (ORDER BY 1)" * (name in builtins.WINDOW)


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
@pytest.mark.parametrize("argument", [_ODD[0], _ODD[3], _FIELD, f"array({_FIELD})"])
def test_an_odd_argument_of_any_function_stays_text(company, dialect, argument):
    written = list(
        filter(None, (rewritten(company, each, dialect) for each in calls_with(argument)))
    )
    assert len(written) > 30
    assert [each for each in written if has_bare_canary(each, dialect)] == []


@pytest.mark.parametrize("dialect", ["duckdb", "spark"])
def test_an_odd_string_in_place_of_a_pattern_or_path_stays_text(company, dialect):
    files = sorted((Path(__file__).parent / "cases").glob("*.sql"))
    calls = {
        call[0]
        for path in files
        for sql, _ in read_cases(path)
        for call in re.finditer(r"\b\w+\((?:[^()']|'(?:[^'\\]|\\.)*')*\)", sql)
    }
    shapes = {_STRING.sub("''", each): each for each in sorted(calls) if len(each) < 80}
    written = 0
    for number, call in enumerate(shapes.values()):
        source = ", ".join(
            f"'1' AS {name}" for name in {"x", *re.findall(r"(?<=[( ])[a-z]\w?(?=[,)])", call)}
        )
        for string in _STRING.finditer(call):
            odd = call[: string.start()] + _ODD[number % len(_ODD)] + call[string.end() :]
            sql = rewritten(company, f"SELECT {odd} FROM (SELECT {source})", dialect)
            assert not has_bare_canary(sql, dialect), sql
            written += bool(sql)
    assert written > 30
