"""Runs a query on Spark, and its translation on DuckDB, and says whether the two agree."""

import math
import re
from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import duckdb

from policycore.rewriting import allowed
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import guarded
from policycore.sql.verbatim import Verbatim
from policycore.translation.queries import QueryTranslator
from policycore.translation.types import VOID

SAME, REFUSED, BOTH_FAIL, INVALID = "same", "refused", "both fail", "invalid on Spark"
# Python has no faithful value for these, so they are compared as text.
_AS_TEXT = re.compile("interval|variant")
# Java and C may round the last digit of a logarithm, say, differently.
_DIGITS = 13
# In cases/queries.sql, @t stands for these rows.
_TABLES = {
    "t": "VALUES (1, 'a', 10), (2, 'a', NULL), (3, 'b', 30), (NULL, NULL, 40), (3, 'b', 30) AS t(id, k, v)",
    "u": "VALUES (1L, 'x'), (3L, 'y'), (4L, NULL), (NULL, 'z') AS u(id, w)",
    "n": "VALUES (1, named_struct('x', 1, 'y', 'p'), array(1, 2)), (2, NULL, array()), (3, named_struct('x', NULL, 'y', 'q'), NULL) AS n(id, s, a)",
}


class Outcome(NamedTuple):
    types: list | None = None
    rows: list | None = None
    error: str | None = None
    is_invalid: bool = False  # Spark would not even plan it


def on_spark(session):
    """A function from SQL to its `Outcome`."""

    def run(sql):
        from pyspark.errors import AnalysisException

        try:
            frame = session.sql(sql)
            types = [field.dataType().catalogString() for field in frame._jdf.schema().fields()]
            if _AS_TEXT.search(str(types)):
                frame = session.sql(as_text(sql, types))
            return Outcome(types, [tuple(row) for row in frame.collect()])
        except Exception as error:
            return Outcome(error=str(error)[:200], is_invalid=isinstance(error, AnalysisException))

    return run


def as_text(sql, types):
    names = [f"c{number}" for number in range(len(types))]
    outputs = [
        f"CAST({name} AS STRING)" if _AS_TEXT.search(kind) else name
        for name, kind in zip(names, types, strict=True)
    ]
    return f"SELECT {', '.join(outputs)} FROM ({sql}) AS shown({', '.join(names)})"


@cache
def connection():
    opened = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    opened.execute("SET TimeZone = 'UTC'")
    return opened


def translated(sql):
    with guarded():
        tree = Verbatim.of(sql).query()
        allowed.check(tree)
        return QueryTranslator({}, lambda _: nullcontext()).query(tree)


def verdict(sql, spark):
    """One of the four constants above, or else what is wrong. A REFUSED one has its reason added."""
    try:
        relation = translated(sql)
    except UnreadableBody as refusal:
        return f"{REFUSED}: {refusal}"
    types = [str(each.type) for each in relation.columns]
    theirs = spark(sql)
    try:
        result = connection().execute(relation.sql)
        held = [column[1] for column in result.description]
        if _AS_TEXT.search(str(types)):
            result = connection().execute(translated(as_text(sql, types)).sql)
        rows = result.fetchall()
    except (duckdb.BinderException, duckdb.ParserException, duckdb.CatalogException) as error:
        return f"the translation is no valid SQL: {error}"
    except (duckdb.Error, UnreadableBody) as error:
        if not relation.is_risky:
            return f"called steady, but fails: {error}"
        if "[NOT_ON_DUCKDB]" in str(error):
            return f"{REFUSED}: {error}"
        return BOTH_FAIL if theirs.error else f"fails where Spark gives {theirs.rows}: {error}"
    if theirs.error:
        return INVALID if theirs.is_invalid else f"gives {rows} where Spark fails: {theirs.error}"
    if types != theirs.types:
        return f"has the types {types}, and not {theirs.types}"
    # A VOID that may fail, as that of assert_true does, is held as a BOOLEAN.
    pairs = [(a, b.type) for a, b in zip(held, relation.columns, strict=True) if b.type != VOID]
    if any(had != connection().dtype(wanted.sql) for had, wanted in pairs):
        return f"DuckDB holds {types} as {held}"
    gather = list if re.search(r"ORDER BY[^()]*$", sql, re.I) else Counter
    if gather(map(plain, rows)) != gather(map(plain, theirs.rows)):
        return f"gives {rows}, and not {theirs.rows}"
    return SAME


def is_fault(said):
    return said not in (SAME, BOTH_FAIL, INVALID) and not said.startswith(REFUSED)


def plain(value):
    """A value of either engine, in one form that can be hashed."""
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else f"{value + 0.0:.{_DIGITS - 1}e}"
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    if (
        isinstance(value, dict)
        and list(value) == ["key", "value"]
        and isinstance(value["key"], list)
    ):
        value = dict(zip(map(plain, value["key"]), value["value"], strict=True))
    if hasattr(value, "__fields__"):  # a struct of Spark's. DuckDB gives a dict.
        value = dict(zip(value.__fields__, value, strict=True))
    if isinstance(value, dict):
        return frozenset((plain(key), plain(each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    return bytes(value) if isinstance(value, bytearray) else value


def read_cases(path):
    """Each line is a query, perhaps without its SELECT. It may end in `-- refused` or `-- fails`."""
    for line in path.read_text("utf-8").split("\n"):
        if line.strip() and not line.startswith("--"):
            sql, expected = re.fullmatch(r"(.*?)(?: -- (refused|fails))?", line.strip()).groups()
            sql = (
                re.sub(r"@(\w+)", lambda name: _TABLES[name[1]], sql)
                if path.stem == "queries"
                else sql
            )
            is_whole = re.match(r"\(*(SELECT|WITH|VALUES)\b", sql, re.I)
            yield (
                (sql if is_whole else f"SELECT {sql}"),
                {"fails": BOTH_FAIL}.get(expected, expected or SAME),
            )


def documented_examples(description):
    """The queries in what DESCRIBE FUNCTION EXTENDED says, but for those that need a setting."""
    examples = re.findall(r"^\s*> (.*?;)\s*$", description, re.M | re.S)
    needs_setting = next(
        (n for n, each in enumerate(examples) if each.startswith("SET")), len(examples)
    )
    return [each.removesuffix(";") for each in examples[:needs_setting]]
