"""Adding, dropping and renaming columns, and what becomes of their masks and tags."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language import types
from policycore.metastore.collations import default_of
from policycore.metastore.effects import by_name, collations, comments, masks
from policycore.metastore.effects.column_lists import find_column, known_columns, set_columns
from policycore.metastore.session import Session


def add_columns(session: Session, statement: s.AddColumns) -> None:
    table = _table(session, statement)
    if (columns := known_columns(session, table)) is not None:
        added = collations.new_columns(session, table, statement.columns)
        set_columns(session, table, [*columns.values(), *added])
    if any(each.mask for each in statement.columns):
        session.require("SET MASK", table)
    apply_options(session, table, statement.columns)


def apply_options(session: Session, table: str, columns: tuple[s.ColumnDefinition, ...]) -> None:
    """Applies the comments, generation expressions and masks in a list of columns."""
    comments.comment_columns(session, table, columns)
    for column in columns:
        for name in column.generated_from:
            if name.lower() in (known_columns(session, table) or ()):
                if session.store.match("attached", table, name.lower(), None):
                    raise Refusal(f"{name} is masked, and so cannot feed a generated column")
                session.add("feeds_generated", table, name.lower())
    for column in columns:
        if column.mask:
            masks.attach(session, table, column.name.lower(), column.mask)


def drop_columns(session: Session, statement: s.DropColumns) -> None:
    table = _table(session, statement)
    for name in statement.columns:
        columns = known_columns(session, table)
        if statement.if_exists and columns is not None and name.lower() not in columns:
            continue
        column = find_column(session, table, name)
        forget_column(session, table, column)
        if _passed_as_input(session, table, column):
            raise Refusal(f"a mask or row filter reads {name}", "Drop that first.")
        if columns is not None:
            set_columns(session, table, [each for key, each in columns.items() if key != column])


def replace_columns(session: Session, statement: s.ReplaceColumns) -> None:
    """The columns that are listed again keep their masks and tags."""
    table = _table(session, statement)
    gone = masked_or_tagged(session, table).union(known_columns(session, table) or ())
    gone -= {each.name.lower() for each in statement.columns}
    drop_columns(session, s.DropColumns(statement.target, tuple(sorted(gone))))
    set_columns(session, table, [])
    add_columns(session, s.AddColumns(statement.target, statement.columns))


def masked_or_tagged(session: Session, table: str) -> set[str]:
    store = session.store
    rows = store.with_value("attached", 0, table) + store.with_value("column_tag", 0, table)
    return {row[1] for row in rows} - {masks.ROW_FILTER}


def set_column_type(session: Session, statement: s.SetColumnType) -> None:
    table = session.target(statement.target, "ALTER COLUMN")
    column = find_column(session, table, statement.column)
    if (columns := known_columns(session, table)) is not None:
        default = default_of(session.facts, table)
        type_ = types.retyped(columns[column].type, statement.field, statement.type, default)
        retyped = columns | {column: columns[column]._replace(type=type_)}
        set_columns(session, table, retyped.values())


def forget_column(session: Session, table: str, column: str) -> None:
    for _, _, key, _ in sorted(session.store.match("column_tag", table, column, None, None)):
        if session.kind_of(f"GOVERNED TAG {key}"):
            raise Refusal(f"{column} carries the governed tag {key}", "Unset the tag first.")
    masks.detach(session, table, column)
    by_name.forget(session, "column", column, table)


def rename_column(session: Session, statement: s.RenameColumn) -> None:
    table, store = _table(session, statement), session.store
    old, new = find_column(session, table, statement.column), statement.new_name.lower()
    if (columns := known_columns(session, table)) is not None:
        renamed = columns | {old: columns[old]._replace(name=statement.new_name)}
        set_columns(session, table, renamed.values())
    for row in _passed_as_input(session, table, old):
        store.replace("passes", row, 3, new)
    by_name.rename(session, "column", old, new, table)


def other_change(session: Session, statement: s.OtherChange) -> None:
    if session.is_beside_the_point(statement.target):
        return
    securable = session.target(statement.target, statement.action)
    if statement.column is not None:
        find_column(session, securable, statement.column)


def _table(session: Session, statement: s.Targeted) -> str:
    table = session.target(statement.target, "ALTER COLUMN")
    if not session.kind_of(table).endswith("TABLE"):
        raise Refusal(f"the columns of {session.describe(table)} cannot be altered")
    return table


def _passed_as_input(session: Session, table: str, column: str) -> list[tuple[str, ...]]:
    return [
        row
        for _, _, protection in session.store.match("attached", table, None, None)
        for row in session.store.match("passes", protection, None, "column", column, None)
    ]
