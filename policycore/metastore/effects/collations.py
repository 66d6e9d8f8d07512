"""DEFAULT COLLATION. An object takes it when it is created, and a column when it is added."""

from collections.abc import Iterable

from policycore.language import statements as s
from policycore.language import types
from policycore.metastore import names
from policycore.metastore.collations import default_of, inherited_by
from policycore.metastore.effects.column_lists import known_columns, set_columns
from policycore.metastore.session import Session
from policycore.sql.model import TypedName

_WITH_A_DEFAULT = ("CATALOG", "SCHEMA", "TABLE", "FUNCTION")  # namespaces


def set_default(session: Session, statement: s.SetDefaultCollation) -> None:
    """The objects and columns that the securable already holds keep their collations."""
    if not session.is_beside_the_point(statement.target):
        securable = session.target(statement.target, "ALTER")
        session.add("default_collation", securable, statement.collation)


def begin(session: Session, securable: str, stated: str) -> None:
    """Give a securable the default with which it is created."""
    store = session.store
    store.remove_all("default_collation", securable, None)
    collation = stated or inherited_by(session.facts, securable)
    is_worth_keeping = stated or not types.is_binary(collation)
    if not is_worth_keeping or names.split(securable)[0] not in _WITH_A_DEFAULT:
        return
    session.add("default_collation", securable, collation)
    # Earlier sources may have put objects in it. They were really created later, and so inherit.
    for child, _ in sorted(store.match("parent", None, securable)):
        if not store.value("default_collation", child):
            begin(session, child, "")
            if columns := known_columns(session, child):
                set_columns(session, child, new_columns(session, child, columns.values()))


def new_columns(
    session: Session, table: str, listed: Iterable[s.ColumnDefinition | TypedName]
) -> list[TypedName]:
    """The columns as they are stored: each string with its collation, unless that is binary."""
    collation = default_of(session.facts, table)
    return [TypedName(each.name, types.collated(each.type, collation)) for each in listed]
