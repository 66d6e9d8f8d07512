"""CASE, `if` and `coalesce`, which work out only the branch that they take."""

from collections.abc import Iterator, Sequence

from policycore.translation import casts, values
from policycore.translation.values import Risk, Value, made_of


def first_that_holds(conditions: Sequence[Value], results: Sequence[Value]) -> Value:
    """CASE. `results` has one more item than `conditions`: the ELSE."""
    results = casts.to_alike(results, "CASE or if")
    type_ = casts.type_of(results)
    *tried, last = reachable(conditions)
    branches, otherwise = [(conditions[each], results[each]) for each in tried], results[last]
    if not branches:
        return values.worked_out(otherwise)
    whens = " ".join(f"WHEN {condition.sql} THEN {result.sql}" for condition, result in branches)
    operands = [otherwise, *(each for branch in branches for each in branch)]
    is_by_row = any(each.risk for each in operands) and not any(c.risk for c, _ in branches)
    risk = Risk.ON_ROW if is_by_row else Risk.NONE
    return made_of(f"CASE {whens} ELSE {otherwise.sql} END", type_, operands, risk)


def first_not_null(options: Sequence[Value]) -> Value:
    options = casts.to_alike(options, "coalesce")
    type_ = casts.type_of(options)
    kept = []
    for each in options:
        if each.constant is not None:
            kept.append(each)
            if each.is_constant:
                break
    if len(kept) < 2:
        return values.worked_out(kept[0] if kept else options[0])
    return made_of(f"coalesce({', '.join(each.sql for each in kept)})", type_, kept)


def reachable(conditions: Sequence[Value]) -> Iterator[int]:
    """The positions of the results that can be chosen, in order."""
    for position, condition in enumerate(conditions):
        if condition.constant is True or not condition.is_constant:
            yield position
        if condition.constant is True:
            return
    yield len(conditions)
