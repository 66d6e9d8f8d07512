"""What must be known or done about a statement's columns before its tables are replaced."""

from itertools import product

from sqlglot import exp

from policycore.rewriting.statements import full_name
from policycore.sql import names
from policycore.sql.model import Reader, UnreadableBody
from policycore.sql.syntax import cited

Names = set[str] | None  # lower-case names of columns. None stands for any.


def shorten_columns(tree: exp.Expr, tables: list[exp.Table]) -> None:
    """schema.table.column as table.column, since the table is about to lose its schema."""
    for column in list(tree.find_all(exp.Column)):
        if column.db:
            path = [part.name.lower() for part in column.parts]
            for table, length in product(tables, (3, 2)):
                name = [table.catalog, table.db, table.name]
                if table.catalog and path[:length] == name[-length:]:
                    _shorten(column, table, column.parts[length - 1 :], tables)
                    break


def _shorten(
    column: exp.Column, table: exp.Table, parts: list[exp.Expr], tables: list[exp.Table]
) -> None:
    namesakes = (each for each in tables if each.alias_or_name.lower() == table.name)
    if len(parts) < 2 or {full_name(each) for each in namesakes} != {full_name(table)}:
        raise UnreadableBody(
            f"give {cited(full_name(table))} an alias, and name its columns by that"
        )
    short = exp.Column(table=parts[0], this=parts[1])
    column.replace(exp.Dot.build([short, *parts[2:]]) if parts[2:] else short)


def names_used(tree: exp.Expr) -> set[str]:
    """Every name in the tree."""
    return {each.name.lower() for each in tree.find_all(exp.Identifier)}


def read_whole(tree: exp.Expr, tables: list[exp.Table]) -> set[int]:
    """The ids of the tables of which the tree may read a column without naming it."""
    selects, aliases = set(), set()
    for node in tree.find_all(exp.Star, exp.Column, exp.Join, exp.Pivot):
        if isinstance(node, exp.Column):  # `t.*`, or `t` for the whole row
            aliases.add((node.table if node.is_star else node.name).lower())
        elif isinstance(node, exp.Star):
            is_tested = isinstance(node.parent and node.parent.parent, exp.Exists)
            if not (isinstance(node.parent, exp.Column) or is_counted(node) or is_tested):
                selects.add(id(node.parent_select))
        elif isinstance(node, exp.Pivot) or node.text("method"):
            selects.add(id(node.parent_select))
    return {
        id(table)
        for table in tables
        if id(table.parent_select) in selects
        or table.alias_or_name.lower() in aliases
        or table.alias_column_names
        or (isinstance(table.parent, exp.Subquery) and table.parent.alias)
    }


def is_counted(star: exp.Expr) -> bool:
    return isinstance(star.parent, exp.AggFunc) and star.parent.name == "count"


def rival_names(reader: Reader, table: exp.Table) -> Names:
    """The columns of the tables that this one is joined with. None if they are not all known."""
    select, found = table.parent_select, set[str]()
    if select is None or select.args.get("laterals"):
        return None
    for place in (select.args.get("from_"), *(select.args.get("joins") or ())):
        if place and (other := place.this) is not table:
            is_plain = isinstance(other, exp.Table) and not (
                other.alias_column_names or other.args.get("pivots")
            )
            if not (is_plain and (columns := reader.columns(full_name(other)))):
                return None
            found.update(column.name.lower() for column in columns)
    return found


def refuse_bare_user(reader: Reader, tree: exp.Expr, tables: list[exp.Table]) -> None:
    """A bare `user` that is no column means the caller in Databricks, but not in the engines."""
    for column in tree.find_all(exp.Column):
        if not column.table and (name := column.name.lower()) in names.USER_FUNCTIONS:
            declared = (reader.columns(full_name(table)) or () for table in tables)
            known = [each.name for columns in declared for each in columns]
            known += [each.alias for each in tree.find_all(exp.Alias)]
            if name not in map(str.lower, known):
                raise UnreadableBody(f"write {name}() for the caller, or t.{name} for a column")
