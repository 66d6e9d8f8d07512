"""Proves that an expression hides a value. docs/api.md defines what `masked` promises."""

from collections.abc import Callable

from sqlglot import exp

from . import names
from .constants import constant
from .guards import (
    ANY_VALUE,
    INPUT,
    Known,
    conditions,
    guarded_branches,
    is_cast_to_text,
    learned,
    reads_input,
)
from .lossy import gives_away, hides, kept
from .model import Exposure
from .qualifying import called_function, is_unknown_call
from .relations import Trace, common_exposure
from .trees import bare, branches, transformed
from .trust import as_vouched, mixes_caller_and_value


def exposure(result: exp.Expr) -> Exposure:
    """What an expression shows of `INPUT`. It must be inlined, and resolved for one reader."""
    return "depends" if any(map(is_unknown_call, result.walk())) else _exposure(result, ANY_VALUE)


def is_meant_as_a_mask(output: exp.Expr) -> bool:
    """Whether it tests the caller or calls a user's function. Other outputs count as exposed."""
    return names.tests_caller(output) or any(map(called_function, output.walk()))


def is_hidden_by_a_view(
    inlined: exp.Expr, resolved: exp.Expr, column: Callable[[exp.Column], Trace]
) -> bool:
    """Whether an expression of a query hides every column that it reads."""
    if resolved.find(exp.Query, exp.Star, exp.AggFunc, exp.Window):
        return False
    is_mixed = mixes_caller_and_value(inlined)
    columns = {each: column(each).exposure for each in resolved.find_all(exp.Column)}
    return bool(columns) and all(
        hides_among_others(as_vouched(with_input(resolved, each), is_mixed), seen)
        for each, seen in columns.items()
    )


def with_input(expression: exp.Expr, column: exp.Expr) -> exp.Expr:
    """A copy of the expression, with `INPUT` in place of one of its columns."""
    return transformed(expression, lambda node: INPUT.copy() if node == column else node)


def hides_among_others(result: exp.Expr, given: Exposure) -> bool:
    """Whether a view's expression hides a column, even if other views show other parts of it.

    A reader could put those parts together. Suffixes add up to no more than the longest of them,
    so a view may keep only a suffix. `given` is what the reader gets of the column itself.
    """
    if given == "masked" or not reads_input(result):
        return not any(map(is_unknown_call, result.walk()))
    tests = [test for node in result.find_all(exp.Case, exp.If) for test in conditions(node)]
    tests += result.find_all(exp.Predicate, exp.Contains)
    return (
        given == "clear"
        and exposure(result) == "masked"
        and not kept(result, ANY_VALUE).has_front
        and all(map(_is_guard, filter(reads_input, tests)))
    )


def _exposure(result: exp.Expr, known: Known) -> Exposure:
    inner, is_converted = result, False
    while isinstance(inner, exp.Paren | exp.Cast):
        is_converted |= isinstance(inner, exp.Cast) and not is_cast_to_text(inner)
        inner = inner.this
    if inner == INPUT:
        return "clear"
    if not branches(inner):
        return "masked" if hides(result, known) else "depends"
    found: list[Exposure] = [
        "masked" if there.is_blank else _exposure(branch, there)
        for branch, there in guarded_branches(inner, known)
        if not (there.is_blank and _passes_blank(branch))
    ]
    verdict = common_exposure(found) if found else "masked"
    # A conversion could turn a part back into the whole, as '2020' into a date.
    is_undone = is_converted and not kept(inner, known).is_nothing
    return "depends" if verdict == "masked" and (is_undone or gives_away(inner)) else verdict


def _passes_blank(branch: exp.Expr) -> bool:
    """WHEN v IS NULL THEN NULL neither hides nor shows anything."""
    return constant(bare(branch)) in (None, "") or bare(branch) == INPUT


def _is_guard(test: exp.Expr) -> bool:
    """Whether a test asks only if the value is blank, how long it is, or if it has a delimiter."""
    if isinstance(test := bare(test), exp.Connector | exp.Not):
        return all(map(_is_guard, filter(reads_input, test.iter_expressions())))
    known = learned(test, True).both(learned(test, False))
    return known != ANY_VALUE and not any(map(str.isalnum, "".join(known.holds)))
