"""Turns masks and row filters into expressions over a table's stored row, and caches them."""

from collections.abc import Hashable

from cachetools import LRUCache
from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.rewriting import allowed, doubtful_groups
from policycore.rewriting.statements import is_replaced
from policycore.sql import trees
from policycore.sql.identity import answers_for, resolve_identity
from policycore.sql.inlining import Inliner, data_type
from policycore.sql.model import Attached, Reader, TypedName, UnreadableBody
from policycore.sql.parsing import parse
from policycore.sql.qualifying import call_of
from policycore.sql.simplifying import is_always_true
from policycore.sql.syntax import cited
from policycore.translation import types
from policycore.translation.definitions import ROW

_CACHED_TREES = 4096


class ProtectionCache:
    """It serves many statements, so make a new one when the facts change."""

    def __init__(self) -> None:
        self._trees: LRUCache[Hashable, exp.Expr | None] = LRUCache(_CACHED_TREES)

    def resolved(
        self,
        reader: EstateReader,
        inliner: Inliner,
        table: str,
        attached: Attached,
        masked: TypedName | None,
    ) -> exp.Expr | None:
        """A mask or filter for the reader, inlined and in parentheses. None if it hides nothing."""
        key = table, attached, masked
        if (inlined := self._trees.get(key)) is None:
            inlined = self._trees[key] = _inlined(inliner, attached, masked)
        if doubtful_groups.in_doubt(inlined, reader):
            return _resolved(doubtful_groups.settle(inlined.copy(), reader), reader, table, masked)
        # Readers who give the function the same answers share one expression.
        answers = tuple(answers_for(inlined, reader))
        if (key, answers) not in self._trees:
            self._trees[key, answers] = _resolved(inlined, reader, table, masked)
        resolved = self._trees[key, answers]
        return resolved and resolved.copy()


def _resolved(
    inlined: exp.Expr, reader: Reader, table: str, masked: TypedName | None
) -> exp.Expr | None:
    columns = reader.columns(table) or ()
    simplest = _tidied(resolve_identity(inlined, reader), columns)
    if simplest.this == exp.column(masked.name, ROW) if masked else is_always_true(simplest):
        return None
    # A branch that is not taken still affects the result's type, so it is kept if it can be.
    whole = _tidied(resolve_identity(inlined, reader, keeps_branches=True), columns)
    resolved = simplest if any(map(is_replaced, whole.walk())) else whole
    allowed.check_inlined(resolved)
    if not masked:
        _refuse_lost_collation(resolved, columns)
    return resolved


def _refuse_lost_collation(row_filter: exp.Expr, columns: tuple[TypedName, ...]) -> None:
    """A STRING parameter drops a column's collation, so a filter could let 'SECRET' through."""
    collated = {
        each.name.lower() for each in columns if types.declared(each.type) == types.COLLATED
    }
    for column in row_filter.find_all(exp.Column):
        is_raw = column.table == ROW and column.name.lower() in collated
        if is_raw and column.parent and trees.is_implicit_cast(column.parent):
            raise UnreadableBody(f"{cited(column.name)} has a collation that its parameter lacks")


def _inlined(inliner: Inliner, attached: Attached, masked: TypedName | None) -> exp.Expr:
    """A mask or filter as an expression over `ROW`, for any reader."""
    first = [exp.column(masked.name, ROW)] if masked else []
    arguments = [parse("function", text, verbatim=True).copy() for text in attached.arguments]
    for argument in arguments:
        allowed.check(argument)
        for column in argument.find_all(exp.Column):
            column.set("table", exp.to_identifier(ROW))
    value = inliner.inline(call_of(attached.function, [*first, *arguments]))
    to = data_type(masked.type) if masked else None
    return trees.implicit_cast(value, to.copy()) if to else value


def _tidied(tree: exp.Expr, columns: tuple[TypedName, ...]) -> exp.Expr:
    """In parentheses, and without the casts that plainly change nothing."""
    protection = exp.Paren(this=tree)
    declared = {column.name.lower(): column.type for column in columns}
    for cast in reversed(list(protection.find_all(exp.Cast))):
        value = trees.unparenthesized(cast.this)
        is_raw = isinstance(value, exp.Column) and value.table == ROW
        had = data_type(declared.get(value.name.lower(), "")) if is_raw else value.args.get("to")
        if trees.is_implicit_cast(cast) and had == cast.to:
            cast.replace(value)
        elif trees.is_implicit_cast(cast) and cast.to.is_type("boolean") and _is_condition(value):
            cast.replace(
                trees.enclosed(value.copy())
            )  # so that the engine can join and prune by it
    return protection


def _is_condition(value: exp.Expr) -> bool:
    """Whether the type of an expression is plainly BOOLEAN."""
    if choices := trees.branches(value := trees.unparenthesized(value)):
        return all(isinstance(each, exp.Null) or _is_condition(each) for _, each in choices)
    return isinstance(value, exp.Predicate | exp.Connector | exp.Not | exp.Boolean)
