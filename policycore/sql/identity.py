"""Answers the questions that SQL asks about its caller, for one reader."""

from collections.abc import Iterator

from sqlglot import exp

from policycore.unknowns import known_pieces

from . import names
from .constants import constant
from .model import Reader
from .simplifying import fold
from .syntax import to_sql
from .trees import bare, enclosed, transformed


def resolve_identity(tree: exp.Expr, reader: Reader, keeps_branches: bool = False) -> exp.Expr:
    """A simplified copy of a tree, as this reader runs it. What is not known is left as a call."""

    def resolved(node: exp.Expr) -> exp.Expr:
        is_kept = keeps_branches and isinstance(node, exp.Case | exp.If | exp.Coalesce)
        return node if is_kept else fold(_answer(node, reader))

    # One pass, because a group's name may be computed from constants and from current_user().
    return transformed(tree, resolved)


def answers_for(tree: exp.Expr, reader: Reader) -> Iterator[object]:
    """The reader's answers to the tree's tests of the caller. Equal answers give equal trees."""
    for node in tree.find_all(exp.Anonymous, exp.CurrentUser, exp.SessionUser):
        if names.is_user(node):
            yield reader.name
        elif (function := names.builtin_name(node)) in names.IDENTITY_FUNCTIONS:
            group = constant(node.expressions[0]) if node.expressions else None
            if not isinstance(group, str):
                yield to_sql(resolve_identity(node, reader))
            elif function == names.ACCOUNT_MEMBERSHIP:
                yield reader.in_account_group(group)
            else:
                yield reader.in_workspace_group(group)


def _answer(node: exp.Expr, reader: Reader) -> exp.Expr:
    if names.is_user(node):
        return node if reader.name is None else exp.Literal.string(reader.name)
    function = names.builtin_name(node)
    at_account = function == names.ACCOUNT_MEMBERSHIP
    if not (at_account or function == names.WORKSPACE_MEMBERSHIP) or len(node.expressions) != 1:
        return node
    group = constant(node.expressions[0])
    if isinstance(group, str):
        member = reader.in_account_group(group) if at_account else reader.in_workspace_group(group)
        return node if member is None else exp.Boolean(this=member)
    if at_account and not isinstance(node.expressions[0], exp.Kwarg):
        return _in_computed_group(node.expressions[0], reader) or node
    return node


def _in_computed_group(group: exp.Expr, reader: Reader) -> exp.Expr | None:
    """Turns a test of a group that each row names into `name IN (the reader's groups)`.

    None if it is not known whether the reader is in one of the groups that could be named.
    """
    if (groups := reader.account_groups()) is None:
        return None
    prefix, suffix = _fixed_end(group, 0), _fixed_end(group, -1)
    candidates = [
        name
        for name in sorted(groups)
        if name.lower().startswith(prefix) and name.lower().endswith(suffix)
    ]
    if any(reader.in_account_group(name) is None for name in candidates):
        return None
    if candidates:
        literals = [exp.Literal.string(name) for name in candidates]
        return exp.Paren(this=exp.In(this=enclosed(group), expressions=literals))
    unnamed = exp.Is(this=enclosed(group), expression=exp.Null())
    return exp.If(this=unnamed, true=exp.Null(), false=exp.false())


def _fixed_end(text: exp.Expr, end: int) -> str:
    """The constant with which a concatenation begins (0) or ends (-1), in lower case."""
    while isinstance(text := bare(text), exp.Concat | exp.DPipe):
        text = list(text.iter_expressions())[end]
    value = text.name if text.is_string else constant(text)
    return known_pieces(value)[end].lower() if isinstance(value, str) else ""
