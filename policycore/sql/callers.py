"""How bodies can tell one caller from another by name, read from their syntax trees."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from sqlglot import exp

from . import names
from .constants import constant
from .model import Body, UnreadableBody
from .parsing import parse
from .simplifying import fold
from .syntax import guarded
from .trees import transformed

_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.ArrayContains)
_NOT_CONSTANT = (exp.Column, exp.Query, exp.Anonymous, exp.Placeholder)


class NameTests(NamedTuple):
    strings: frozenset[str]  # the constants in the bodies, with escapes read and pieces joined
    # Expressions of current_user() and constants, such as `current_user() LIKE 'svc-%@acme.com'`.
    # None if the name is used in some way that could tell any two callers apart.
    expressions: frozenset[exp.Expr] | None


def name_tests(bodies: Iterable[Body]) -> NameTests:
    strings, expressions, is_bounded = set[str](), set[exp.Expr](), True
    for body in bodies:
        users: list[exp.Expr] | None = None
        with suppress(UnreadableBody), guarded():
            if body.language in ("query", "function", "metrics"):
                tree = transformed(parse(body.language, body.text), fold)
                strings.update(v for v in map(constant, tree.walk()) if isinstance(v, str))
                users = list(filter(names.is_user, tree.walk()))
        is_bounded &= users is not None or "user" not in body.text.lower()
        for node in users or ():
            while isinstance(node.parent, exp.Lower | exp.Upper | exp.Paren):
                node = node.parent
            if isinstance(node.parent, _EQUALITIES):  # it counts only if it is one of the strings
                continue
            while node.parent and _is_of_constants(node.parent):
                node = node.parent
            is_bounded &= isinstance(node.parent, _EQUALITIES) or _is_condition(node)
            expressions.add(node)
    return NameTests(frozenset(strings), frozenset(expressions) if is_bounded else None)


def outcome(expression: exp.Expr, user: str, is_named: Callable[[str], bool]) -> Hashable:
    """Equal for two users if the expression cannot tell them apart."""
    value = constant(_for_user(expression, user))
    if isinstance(value, str):  # which is then compared with a column, or with a named string
        return is_named(value) and value
    return value


def _for_user(expression: exp.Expr, user: str) -> exp.Expr:
    name = exp.Literal.string(user)
    return transformed(expression, lambda node: name.copy() if names.is_user(node) else fold(node))


def _is_of_constants(node: exp.Expr) -> bool:
    return all(names.is_user(each) or not isinstance(each, _NOT_CONSTANT) for each in node.walk())


def _is_condition(node: exp.Expr) -> bool:
    return isinstance(constant(_for_user(node, "someone@example.com")), bool)
