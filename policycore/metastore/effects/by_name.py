"""Removes or rewrites every fact that names a principal, a workspace, a protection or a column.

rules/columns.dl says which facts those are. A column's facts have its table in their first column.
"""

from collections.abc import Iterator
from functools import cache

from policycore.datalog.program import Program, Row
from policycore.metastore.session import Session

_columns_holding = cache(Program.columns_holding)


def forget(session: Session, sort: str, name: str, table: str | None = None) -> None:
    for relation, position, row in _facts(session, sort, name, table):
        if position not in session.store.program.predicates[relation].on_removal:
            session.store.remove(relation, row)


def rename(session: Session, sort: str, old: str, new: str, table: str | None = None) -> None:
    for relation, position, row in _facts(session, sort, old, table):
        session.store.replace(relation, row, position, new)


def _facts(
    session: Session, sort: str, name: str, table: str | None
) -> Iterator[tuple[str, int, Row]]:
    program = session.store.program
    for relation, position in _columns_holding(program, sort):
        pattern = [table] + [None] * (len(program.predicates[relation].columns) - 1)
        pattern[position] = name
        yield from ((relation, position, row) for row in session.store.match(relation, *pattern))
