"""Keeps what a statement does from depending on data that its reader may not see.

DuckDB plans by statistics of whole tables, hidden rows included. The plan decides which rows meet
an expression that can fail, and in what order rows come. Either can give a hidden value away.

A query is *exposed* if its plan may rest on hidden data. It is *steady* if nothing in it can fail
or notice the order of rows, so that every plan gives the same result. An exposed query must be
steady. Where something risky follows, the exposed part is *sealed*: its rows are put in order,
gathered into one list and unpacked again. No statistic, row count or predicate passes a seal, so
whatever lies above one is planned and run from the visible rows alone.

Whether a subquery needs a seal depends on what is written round it later. Until then its SQL
stands between marks, which are either dropped or turned into a seal.
"""

from typing import NamedTuple

from policycore.translation.types import Type

MARK = "\0"  # no user's text holds it, once it is written as SQL

_START, _END, _END_SHUFFLED = (f"{MARK}{sign}{MARK}" for sign in ("(", ")", ")!"))
_SEAL = {
    _START: "SELECT unnest(list(sealed), max_depth := 2) FROM (SELECT * FROM (",
    _END: ") OFFSET 0) AS sealed",
    _END_SHUFFLED: ") ORDER BY ALL OFFSET 0) AS sealed",
}


class Output(NamedTuple):
    """A column of a query. A deferred one holds a struct: the value, and whether it failed."""

    name: str
    type: Type
    is_deferred: bool = False
    grows_to: int = 0  # as for a Value


class SqlQuery(NamedTuple):
    """A translated query. Its columns are taken by position, unless they are not known."""

    sql: str
    columns: tuple[Output, ...] | None
    is_exposed: bool = False
    is_risky: bool = False
    is_shuffled: bool = False  # the order of its rows rests on the plan
    is_correlated: bool = False  # if so, it cannot be sealed as a whole, and its parts keep marks
    is_single: bool = False  # it has at most one row
    unread: tuple[str, ...] = ()  # a table's other columns, to suggest for a misspelt name

    @property
    def marked(self) -> str:
        return marked(self.sql, self.is_shuffled) if self.is_exposed else self.sql


def marked(query: str, is_shuffled: bool) -> str:
    """A query that is sealed as a whole, if at all."""
    return _START + opened(query) + (_END_SHUFFLED if is_shuffled else _END)


def has_marks(sql: str) -> bool:
    return _START in sql


def opened(sql: str) -> str:
    for mark in _SEAL if has_marks(sql) else ():
        sql = sql.replace(mark, "")
    return sql


def closed(sql: str) -> str:
    for mark, seal in _SEAL.items() if has_marks(sql) else ():
        sql = sql.replace(mark, seal)
    return sql


def private(relation: SqlQuery) -> SqlQuery:
    """Hides how a view's or function's result was made.

    If it is risky, it is sealed, so that no predicate of the reader's moves inside. A seal within
    it may have sorted the rows by columns that the reader may not see, so they are sorted again.
    """
    if not relation.is_risky:
        return relation if relation.is_correlated else relation._replace(is_exposed=True)
    is_shuffled = relation.is_shuffled or _SEAL[_END_SHUFFLED] in relation.sql
    return relation._replace(sql=closed(marked(relation.sql, is_shuffled)))


def settled(relation: SqlQuery) -> SqlQuery:
    """Turns a risky query's marks into seals. A steady one loses them, unless correlated."""
    if relation.is_risky:
        assert not relation.is_exposed, "what is exposed must be sealed before anything risky"
        return relation._replace(sql=closed(relation.sql))
    if relation.is_correlated or not has_marks(relation.sql):
        return relation
    return relation._replace(sql=opened(relation.sql), is_exposed=True)
