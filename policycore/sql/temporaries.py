"""Writes temporary views into the query that reads them, since the query outlives them."""

import re
from collections.abc import Callable

from sqlglot import exp

from policycore.delimited import backticked
from policycore.unknowns import split_dots

from . import names
from .model import Body
from .parsing import parse
from .syntax import guarded

_SCHEMAS = ("", "live", "global_temp", "session")  # what may stand before a temporary name
_OWN_CTES = re.compile(r"(?i)WITH\b(\s+RECURSIVE\b)?")


def self_contained(query: Body, temporary: Callable[[str], Body | None]) -> Body:
    """The query with a CTE for each temporary view that it reads, to any depth."""
    ctes: dict[str, str] = {}
    seen: set[str] = set()

    def text_of(body: Body) -> str:
        edits = {}
        tables = parse(body.language, body.text).find_all(exp.Table)
        for table in filter(names.is_in_catalog, tables):
            parts = names.table_parts(table)
            span = table.parts[0].meta["start"], table.parts[-1].meta["end"] + 1
            if ".".join(parts[:-1]) in _SCHEMAS and (view := temporary(name := parts[-1])):
                if name not in seen:
                    seen.add(name)
                    ctes[name] = text_of(view)
                if name in ctes:  # or it is the table that the view is named after
                    edits[span] = backticked(name)
                    continue
            if body.catalog and (body.catalog, body.schema) != (query.catalog, query.schema):
                full = split_dots(names.full_table_name(parts, body))
                edits[span] = ".".join(map(backticked, full))
        return _edited(body.text, edits)

    with guarded():
        text = text_of(query)
    if not ctes:
        return query
    listed = ",\n".join(f"{backticked(name)} AS (\n{sql}\n)" for name, sql in ctes.items())
    if query.language == "write":
        own = _OWN_CTES.match(text)
        rest = f",{text[own.end() :]}" if own else f"\n{text}"
        return query._replace(text=f"{own[0] if own else 'WITH'} {listed}{rest}")
    return query._replace(text=f"WITH {listed}\nSELECT * FROM (\n{text}\n)")


def _edited(text: str, edits: dict[tuple[int, int], str]) -> str:
    pieces, position = [], 0
    for (start, end), replacement in sorted(edits.items()):
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]
