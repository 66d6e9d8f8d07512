"""Reading and writing a table's list of columns."""

from collections import Counter
from collections.abc import Collection

from policycore.errors import Refusal
from policycore.metastore import values
from policycore.metastore.names import refuse_twin
from policycore.metastore.session import Session
from policycore.sql.model import TypedName
from policycore.suggestions import did_you_mean


def known_columns(session: Session, table: str) -> dict[str, TypedName] | None:
    layout = session.store.value("columns", table)
    return None if layout is None else values.decode_columns(layout)


def set_columns(session: Session, table: str, columns: Collection[TypedName]) -> None:
    lowered = [column.name.lower() for column in columns]
    if len(set(lowered)) < len(lowered):
        raise Refusal(f"the column {Counter(lowered).most_common(1)[0][0]} is listed twice")
    session.add("columns", table, values.encode_columns(columns))


def find_column(session: Session, table: str, name: str) -> str:
    """The column's stored name. Where the table's columns are not known, any name will do."""
    columns = known_columns(session, table)
    if not name:
        raise Refusal("a column's name cannot be empty")
    if columns is not None and name.lower() not in columns:
        refuse_twin(name.lower(), columns.get, f"the column {name}")
        message = f"{session.describe(table)} has no column {name}"
        raise Refusal(message, did_you_mean(name, columns))
    return name.lower()
