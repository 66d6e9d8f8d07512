"""Masks and row filters as expressions over a table's raw row."""

from collections.abc import Hashable

from cachetools import LRUCache
from sqlglot import exp

from policycore.bodies import names
from policycore.bodies.identity import answers_for, resolve_identity
from policycore.bodies.inlining import Inliner, data_type
from policycore.bodies.model import Attached, Column, Reader
from policycore.bodies.parsing import parse
from policycore.bodies.qualifying import call_of
from policycore.bodies.trees import bare, branches, enclosed, implicit_cast, is_implicit_cast
from policycore.enforce import allowed
from policycore.enforce.dialects import DISCREET

ROW = f"{names.RESERVED}row"  # the alias of a stored table, where its raw rows are in scope

_CACHED_TREES = 4096


class Protections:
    """Keeps what it works out from one statement to the next, so it must not outlive a change."""

    def __init__(self) -> None:
        self._trees: LRUCache[Hashable, exp.Expr] = LRUCache(_CACHED_TREES)

    def resolved(
        self,
        reader: Reader,
        inliner: Inliner,
        table: str,
        attached: Attached,
        masked: Column | None,
    ) -> exp.Expr:
        """A mask or filter, inlined and simplified for the reader, in parentheses."""
        key = table, attached, masked
        if (inlined := self._trees.get(key)) is None:
            inlined = self._trees[key] = _inlined(inliner, attached, masked)
        # Readers of whom the function learns the same get the same expression.
        answers = tuple(answers_for(inlined, reader))
        if (resolved := self._trees.get((key, answers))) is None:
            resolved = exp.Paren(this=resolve_identity(inlined, reader))
            _tidy_casts(resolved, reader.columns(table) or ())
            allowed.check_inlined(resolved)
            self._trees[key, answers] = resolved
        return resolved.copy()


def _inlined(inliner: Inliner, attached: Attached, masked: Column | None) -> exp.Expr:
    """A mask or filter as an expression over `ROW`, for any reader."""
    first = [exp.column(masked.name, ROW)] if masked else []
    arguments = [parse("function", text).copy() for text in attached.arguments]
    for argument in arguments:
        allowed.check(argument)
        for column in argument.find_all(exp.Column):
            column.set("table", exp.to_identifier(ROW))
    value = inliner.inline(call_of(attached.function, [*first, *arguments]))
    to = data_type(masked.type) if masked else None
    return implicit_cast(value, to.copy()) if to else value


def _tidy_casts(protection: exp.Expr, columns: tuple[Column, ...]) -> None:
    """Drop the casts that change nothing, and keep the others from showing a value as they fail."""
    declared = {column.name.lower(): column.type for column in columns}
    for cast in reversed(list(protection.find_all(exp.Cast))):
        value = cast.this
        while isinstance(value, exp.Paren):
            value = value.this
        is_raw = isinstance(value, exp.Column) and value.table == ROW
        had = data_type(declared.get(value.name.lower(), "")) if is_raw else value.args.get("to")
        if is_implicit_cast(cast) and had == cast.to:
            cast.replace(value)
        elif is_implicit_cast(cast) and cast.to.is_type("boolean") and _is_condition(value):
            cast.replace(enclosed(value.copy()))  # so that the engine can join and prune by it
        elif type(cast) is exp.Cast and not cast.to.is_type("text") and bare(cast).find(exp.Column):
            cast.meta[DISCREET] = True


def _is_condition(value: exp.Expr) -> bool:
    """Whether the type of an expression is plainly BOOLEAN."""
    while isinstance(value, exp.Paren):
        value = value.this
    if choices := branches(value):
        return all(isinstance(each, exp.Null) or _is_condition(each) for _, each in choices)
    return isinstance(value, exp.Predicate | exp.Connector | exp.Not | exp.Boolean)
