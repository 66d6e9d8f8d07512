"""A statement once its tables, views and functions are expanded, and before it is written out."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from sqlglot import exp

from policycore.rewriting.columns import Names
from policycore.rewriting.results import QueryMistaken, QueryRefused
from policycore.sql.model import UnreadableBody
from policycore.translation.definitions import Definition, StoredTable, ViewQuery
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable

_REASONS = {
    Mistake: "its SQL has a mistake",
    NeedsTypes: "it rests on columns whose types no source gives",
    Untranslatable: "DuckDB cannot work it out as Databricks does",
}


class TableUse(NamedTuple):
    """One place where a table is read. `rivals` are the columns of what it is joined with."""

    node: exp.Table
    rivals: Names


class Expanded(NamedTuple):
    """Each table in the tree is one of its own CTEs, or has the name of a definition.

    A definition comes after those that it reads.
    """

    tree: exp.Expr
    definitions: Mapping[str, Definition]
    places: Mapping[str, TableUse]
    target: StoredTable | None
    positional: int  # how many `?` it had


def inside_definition(definition: Definition) -> AbstractContextManager[None]:
    if isinstance(definition, ViewQuery):
        return inside(f"The view {definition.name}")
    if isinstance(definition, StoredTable) and (definition.masks or definition.row_filter):
        parts = ["a mask"] * bool(definition.masks) + ["the row filter"] * bool(
            definition.row_filter
        )
        return inside(f"{' or '.join(parts).capitalize()} of {definition.name}")
    return nullcontext()


@contextmanager
def inside(subject: str) -> Iterator[None]:
    """Words an error within a view or function. It names only the outermost, as the user did."""
    try:
        yield
    except UnreadableBody as error:
        kind = _MistakenInside if isinstance(error, Mistake) else _RefusedInside
        reason = _REASONS.get(type(error), "it rests on SQL that is not allowed")
        raise kind(subject, reason, f"{subject}: {error}") from None
    except _RefusedInside as error:
        raise type(error)(subject, error.reason, error.detail) from None


class _RefusedInside(QueryRefused):
    def __init__(self, subject: str, reason: str, detail: str) -> None:
        super().__init__(f"{subject} cannot be enforced: {reason}.", detail)
        self.reason = reason


class _MistakenInside(_RefusedInside, QueryMistaken):
    pass
