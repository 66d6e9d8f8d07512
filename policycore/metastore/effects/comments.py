"""The descriptions of securables and their columns. They decide no access."""

from contextlib import suppress

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore.effects.column_lists import find_column, known_columns
from policycore.metastore.session import Session


def set_comment(session: Session, statement: s.SetComment) -> None:
    if statement.if_exists and session.principal is None:
        with suppress(Refusal):
            _comment_if_there(session, statement)
        return
    if session.is_beside_the_point(statement.target):
        return
    securable = session.target(statement.target, "COMMENT")
    if statement.column is None:
        _put_comment(session, securable, "", statement.text)
        return
    # An unknown column is passed over: a job may have added it, and a comment gives no access.
    columns = known_columns(session, securable)
    if not session.may_assume or columns is None or statement.column.lower() in columns:
        column = find_column(session, securable, statement.column)
        _put_comment(session, securable, column, statement.text)


def _comment_if_there(session: Session, statement: s.SetComment) -> None:
    securable = session.identify(statement.target)
    if session.kind_of(securable) and not session.is_temporary(statement.target):
        column = (statement.column or "").lower()
        if not column or column in (known_columns(session, securable) or [column]):
            _put_comment(session, securable, column, statement.text)


def comment_columns(session: Session, table: str, columns: tuple[s.ColumnDefinition, ...]) -> None:
    for column in columns:
        if column.comment:
            _put_comment(session, table, column.name.lower(), column.comment)


def _put_comment(session: Session, securable: str, column: str, text: str) -> None:
    if text:
        # Python and Jinja can make a lone surrogate, which could not be saved.
        session.add("comment", securable, column, text.encode(errors="replace").decode())
    else:
        session.store.remove_all("comment", securable, column, None)
