"""Applies `-- policycore: trust`, by which an author vouches that a function hides its input.

Only the branches that try to hide are trusted. One that plainly returns the value still shows it.
"""

from collections.abc import Iterator

from sqlglot import exp

from . import names
from .guards import INPUT, conditions, reads_input
from .trees import bare, branches, is_vouched_for

# These show what they are given, and no one could take them for a way of hiding it.
_SHOWING = (
    *(exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Initcap, exp.Trim, exp.Reverse),
    *(exp.Concat, exp.ConcatWs, exp.DPipe, exp.Coalesce, exp.Nullif, exp.Nvl2),
    *(exp.ToBase64, exp.Hex, exp.Encode),
)


def mixes_caller_and_value(inlined: exp.Expr) -> bool:
    """Whether one condition tests both the caller and the value. Ask before resolving it."""
    return any(
        names.tests_caller(condition) and condition.find(exp.Placeholder, exp.Column)
        for node in inlined.find_all(exp.Case, exp.If)
        for condition in conditions(node)
    )


def as_vouched(result: exp.Expr, is_mixed: bool) -> exp.Expr:
    """The expression, with '***' in place of each branch by which a trusted function hides."""
    if not any(map(is_vouched_for, result.walk())):
        return result
    holder = exp.Paren(this=result.copy())
    for function in reversed([*filter(is_vouched_for, holder.walk())]):
        for outcome, is_hiding in list(outcomes(function.this, is_mixed)):
            if is_hiding:
                outcome.replace(exp.Literal.string("***"))
    return holder


def hiding_alone(result: exp.Expr, is_mixed: bool) -> exp.Expr:
    """A copy, with NULL in place of each branch that shows the value on purpose."""
    holder = exp.Paren(this=result.copy())
    for outcome, is_hiding in list(outcomes(holder.this, is_mixed)):
        if not is_hiding:
            outcome.replace(exp.Null())
    return holder


def outcomes(result: exp.Expr, is_mixed: bool) -> Iterator[tuple[exp.Expr, bool]]:
    """Each expression that may be the result, and whether it is meant to hide the value."""
    choice = bare(result)
    if not branches(choice):
        yield result, not _shows(result)
        return
    found = [each for _, branch in branches(choice) for each in outcomes(branch, is_mixed)]
    # As in IF(v LIKE '%@%', hide(v), v): the value comes back only where the hiding does not fit.
    is_fallback = (
        not is_mixed
        and all(map(_is_about_the_value, conditions(choice)))
        and any(is_hiding and reads_input(outcome) for outcome, is_hiding in found)
        and not any(branches(bare(branch)) for _, branch in branches(choice))
    )
    yield from ((outcome, is_hiding or is_fallback) for outcome, is_hiding in found)


def _shows(node: exp.Expr) -> bool:
    if choices := branches(node):
        return any(_shows(result) for _, result in choices)
    return (
        any(map(_shows, node.iter_expressions())) if isinstance(node, _SHOWING) else node == INPUT
    )


def _is_about_the_value(condition: exp.Expr) -> bool:
    is_open = condition.find(exp.Column, exp.Query) or names.tests_caller(condition)
    return reads_input(condition) and not is_open
