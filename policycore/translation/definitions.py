"""What the tables of a statement stand for, once the rewriter has worked out the reader's view."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from policycore.sql.model import TypedName
from policycore.sql.names import RESERVED

ROW = f"{RESERVED}row"  # the alias of a stored table, where its raw rows are in scope


class StoredTable(NamedTuple):
    """A stored table. Its masks, by lower-case column, and its filter are expressions over `ROW`.

    `shown` are the columns that the statement may read, of all those `declared`.
    """

    name: str
    declared: tuple[TypedName, ...] | None
    shown: tuple[TypedName, ...]
    masks: Mapping[str, exp.Expr]
    row_filter: exp.Expr | None
    is_private: bool = False  # read through a view or function, whose reader may lack access
    is_target: bool = False


class ViewQuery(NamedTuple):
    """`columns` rename the query's outputs, if there are any."""

    name: str
    query: exp.Expr
    columns: tuple[str, ...]


class GivenRows(NamedTuple):
    """Rows that are written out as SQL."""

    sql: str
    columns: tuple[TypedName, ...]


Definition = StoredTable | ViewQuery | GivenRows
