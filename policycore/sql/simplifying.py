"""Folds what constants decide, in SQL's three-valued logic.

sqlglot's simplifier also rewrites by laws that hold only where nothing is NULL. Here a wrong TRUE
would call a filtered table unfiltered, so this one does less.
"""

from functools import reduce

from sqlglot import exp

from .constants import UNKNOWN, compare, constant, evaluate
from .trees import branches, enclosed

Truths = frozenset[bool | None]

_ANY: Truths = frozenset({True, False, None})


def fold(node: exp.Expr) -> exp.Expr:
    """The simplest form of a node whose children have been folded. It may reuse the children."""
    if (value := evaluate(node)) is not UNKNOWN:
        return exp.convert(value)
    if isinstance(node, exp.And | exp.Or):
        return _fold_connector(node)
    if isinstance(node, exp.Not | exp.Is) and len(possible := truths(node)) == 1:
        return exp.convert(next(iter(possible)))
    if isinstance(node, exp.Coalesce):
        return _fold_coalesce(node)
    return _fold_choice(node) if branches(node) else node


def is_always_true(condition: exp.Expr) -> bool:
    """Whether a folded condition holds for every row."""
    return truths(condition) == {True}


def truths(condition: exp.Expr) -> Truths:
    """The values that a folded condition may take, or a superset of them. None is NULL."""
    value = constant(condition)
    if value is not UNKNOWN:
        return frozenset({value} if isinstance(value, bool | None) else {True, False})
    if isinstance(condition, exp.Paren) or (
        type(condition) is exp.Cast and condition.to.is_type("boolean")
    ):
        return truths(condition.this)
    if isinstance(condition, exp.Not):
        return frozenset(None if truth is None else not truth for truth in truths(condition.this))
    if isinstance(condition, exp.And | exp.Or):
        decisive = isinstance(condition, exp.Or)
        operands = map(truths, condition.flatten(unnest=False))
        return reduce(lambda left, right: _connect(left, right, decisive), operands)
    if isinstance(condition, exp.Is) and isinstance(condition.expression, exp.Null | exp.Boolean):
        wanted, negated = constant(condition.expression), bool(condition.args.get("negate"))
        return frozenset((truth is wanted) != negated for truth in truths(condition.this))
    if isinstance(condition, exp.Coalesce):
        options = map(truths, condition.iter_expressions())
        return reduce(
            lambda first, rest: first - {None} | rest if None in first else first, options
        )
    return frozenset().union(*(truths(result) for _, result in branches(condition))) or _ANY


def _connect(left: Truths, right: Truths, decisive: bool) -> Truths:
    """OR if `decisive` is True, AND if it is False."""
    return frozenset(
        decisive if decisive in (a, b) else None if None in (a, b) else not decisive
        for a in left
        for b in right
    )


def _fold_connector(node: exp.And | exp.Or) -> exp.Expr:
    decisive = isinstance(node, exp.Or)
    left, right = constant(node.left), constant(node.right)
    if left is decisive or right is decisive:
        return exp.Boolean(this=decisive)
    if left is (not decisive) or (left is None and right is None):
        return node.right
    return node.left if right is (not decisive) else node


def _fold_coalesce(node: exp.Coalesce) -> exp.Expr:
    options = [option for option in node.iter_expressions() if constant(option) is not None]
    if options and (len(options) == 1 or constant(options[0]) is not UNKNOWN):
        return enclosed(options[0])
    return node if options else exp.Null()


def _fold_choice(node: exp.Expr) -> exp.Expr:
    """IF or CASE without the branches that cannot be taken."""
    operand = node.this if isinstance(node, exp.Case) else None
    undecided: list[exp.Expr] = []
    for condition, result in branches(node):
        possible = _chances(operand, condition)
        if possible == {True}:
            break
        if True in possible:
            undecided.append(exp.If(this=condition, true=result))
    return exp.Case(this=operand, ifs=undecided, default=result) if undecided else enclosed(result)


def _chances(operand: exp.Expr | None, condition: exp.Expr | None) -> Truths:
    """Whether a branch that is reached is taken. `operand` is the x of CASE x WHEN."""
    if condition is None:
        return frozenset({True})
    if operand is None:
        return truths(condition)
    same = compare(constant(operand), constant(condition))
    return _ANY if same is UNKNOWN else frozenset({same})
