"""An INSERT, UPDATE or MERGE as the queries whose outputs it stores."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from .model import UnreadableBody
from .trees import select_all, table_alias


class Stored(NamedTuple):
    """A query, and the columns that take its outputs. None means by name, and () all, in order."""

    query: exp.Expr
    columns: tuple[str, ...] | None


def stored_by(statement: exp.Expr) -> Iterator[Stored]:
    for query, columns in _stored(statement):
        if clause := statement.args.get("with_"):
            query = select_all(exp.Subquery(this=query), with_=clause.copy())
        yield Stored(query, columns)


def _stored(statement: exp.Expr) -> Iterator[Stored]:
    if isinstance(statement, exp.Insert) and statement.expression:
        is_listed = isinstance(statement.this, exp.Schema)
        if statement.this.find(exp.Partition) or statement.args.get("partition"):
            raise UnreadableBody("the columns of a partition take no place among the outputs")
        listed = (
            tuple(each.name.lower() for each in statement.this.expressions) if is_listed else ()
        )
        yield Stored(statement.expression.copy(), None if statement.args.get("by_name") else listed)
    elif isinstance(statement, exp.Update) and not statement.args.get("from_"):
        where = statement.args.get("where")
        yield _assigned(statement, statement.this, _rows(statement.this, where and where.this))
    elif isinstance(statement, exp.Merge):
        for clause in statement.args["whens"].expressions:
            yield from _merged(statement, clause)
    elif not isinstance(statement, exp.Delete):
        raise UnreadableBody("cannot tell what the statement stores")


def _merged(merge: exp.Merge, clause: exp.When) -> Iterator[Stored]:
    action, source, target = clause.args["then"], merge.args["using"], merge.this
    if not isinstance(action, exp.Insert | exp.Update):
        return
    first, second = (target, source) if clause.args.get("source") else (source, target)
    rows = _rows(first, clause.args.get("condition"))
    join = exp.Join(this=second.copy(), kind=None if clause.args["matched"] else "ANTI")
    join.set("on", merge.args["on"].copy() if merge.args.get("on") else None)
    rows.set("joins", [join])
    starred = [action.this, *action.expressions]
    if any(isinstance(each, exp.Expr) and each.is_star for each in starred):
        if not (name := source.alias_or_name):
            rows.args["from_"].this.set("alias", table_alias("source"))
        everything = exp.Column(this=exp.Star(), table=exp.to_identifier(name or "source"))
        rows.set("expressions", [everything])
        yield Stored(rows, None)
    elif isinstance(action, exp.Update):
        yield _assigned(action, target, rows)
    elif action.expression:
        rows.set("expressions", [each.copy() for each in action.expression.expressions])
        listed = action.this.expressions if action.this else ()
        yield Stored(rows, tuple(each.name.lower() for each in listed))


def _rows(table: exp.Expr, condition: exp.Expr | None) -> exp.Select:
    where = condition and exp.Where(this=condition.copy())
    return exp.Select(from_=exp.From(this=table.copy()), where=where)


def _assigned(update: exp.Update, target: exp.Expr, rows: exp.Select) -> Stored:
    pairs = update.expressions
    if not pairs or not all(
        isinstance(each, exp.EQ) and isinstance(each.this, exp.Column) for each in pairs
    ):
        raise UnreadableBody("cannot tell which columns the statement sets")
    rows.set("expressions", [each.expression.copy() for each in pairs])
    return Stored(rows, tuple(_column_set(each.this, target) for each in pairs))


def _column_set(written: exp.Column, target: exp.Expr) -> str:
    """The table's name may stand before it, and a struct's field after it."""
    parts = [each.name.lower() for each in written.parts]
    table = target.alias_or_name.lower()
    return parts[parts.index(table) + 1 if table in parts[:-1] else 0]
