"""The query that a DataFrame stands for, so that lineage can follow copies of a table.

Steps whose columns are certain become SQL. After any other step, each column may hold anything that
went into the frame.
"""

import ast
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from policycore.sources.python.branches import Branches
from policycore.sources.python.values import (
    Arguments,
    Function,
    Maybe,
    Partial,
    Text,
    Unknown,
    is_text,
    joined,
    pieces_of,
    sketch,
)

_READS = re.compile(r"(?!.*\.write)(?:.*\.table|(?:dlt|dp)\.read(?:_stream|Stream)?)")
_CHOOSE_ROWS = {"filter", "where", "limit", "dropna", "sample", "dropDuplicates", "drop_duplicates"}
_KEEP_ALL = {
    *("distinct", "orderBy", "sort", "repartition"),
    *("coalesce", "cache", "persist", "alias", "hint", "mode", "format", "option", "options"),
    *("partitionBy", "clusterBy", "outputMode", "trigger", "withWatermark", "queryName"),
}
# These describe a frame and hold none of its values. A grouped count does hold the groups' keys.
_NO_VALUES = re.compile(
    r"(?!.*(?i:group_?by|rollup|cube)).*\.count\(\)|.*\.(?:columns|schema|dtypes|isEmpty\(\))"
)


def query_after(m: Branches, method: Unknown, arguments: Arguments) -> Any:
    """The query of the frame that a call returns. None if its columns are not certain."""
    step, first = method.path.rpartition(".")[2], arguments.get(0)
    if is_text(first) and _READS.fullmatch(method.path):
        return joined(["SELECT * FROM ", first])
    if method.query is None:
        return None
    if step in _KEEP_ALL:
        return method.query
    if step in _CHOOSE_ROWS:
        if not (step in ("filter", "where") and type(first) is str):
            first = f"hash('{_traced(m, [step, *arguments])[1]}') = 0"  # so `diff` sees a change
        return joined(["SELECT * FROM (", method.query, f"\n) WHERE ({first}\n)"])
    columns = first if isinstance(first, list) else arguments.positional
    if step not in ("select", "selectExpr", "drop") or not all(
        isinstance(each, str) for each in columns
    ):
        return None
    listed = ", ".join(columns)
    listed = f"* EXCEPT ({listed})" if step == "drop" else listed
    return joined([f"SELECT {listed} FROM (", method.query, "\n)"])


def query_of(m: Branches, frame: Any) -> Any:
    """The frame's query. If that is not known, one in which any input may reach any column.

    None if it reads no known table.
    """
    if type(frame) is Unknown and frame.query is not None:
        return frame.query
    queries, digest = _traced(m, frame)
    if not queries:
        return None
    inputs = [part for each in queries for part in (", (", each, "\n)")]
    start = f"SELECT python.* FROM (SELECT struct('{digest}', *) AS python FROM ("
    return joined([start, *inputs[1:], ")"])


def receivers(value: Unknown) -> Iterator[Unknown]:
    """For `a.b().c`: `a.b()`, `a.b`, and then `a`."""
    while found := [each for each in value.made_of[:2] if type(each) is Unknown]:
        yield (value := found[0])


def _traced(m: Branches, start: Any) -> tuple[list[Any], str]:
    """The queries that a value is made from, and a digest of all that was done to them."""
    queries: dict[Any, None] = {}
    digest, pending, seen = sha256(), [start], set()
    while pending:
        value = pending.pop()
        m.spend_on(1)
        if isinstance(value, str | int | float | None):
            digest.update(repr(value).encode(errors="replace"))
        elif id(value) in seen or (type(value) is Unknown and _NO_VALUES.fullmatch(value.path)):
            continue
        elif type(value) is Unknown and value.query is not None:
            queries[value.query] = None
            digest.update(value.path.rpartition(".")[2].encode(errors="replace"))
        else:
            seen.add(id(value))
            pending += _parts(value)
    return list(queries), digest.hexdigest()[:12]


def _parts(value: Any) -> list[Any]:
    """What a value is made from. Variable names are left out, so a rename changes no digest."""
    match value:
        case Unknown():
            return list(value.made_of) or [value.path or value.name]
        case Text():
            return [sketch(value), *(each for each in pieces_of(value) if type(each) is Unknown)]
        case Maybe():
            return [value.item]
        case Function():
            return [ast.dump(value.node)]
        case Partial():
            return [value.function, value.arguments]
        case dict():
            return [*value, *value.values()]
        case set():
            return sorted(value, key=repr)
        case list() | tuple():
            return list(value)
    return []
