"""Join order: which literal of a body to evaluate next."""

from collections.abc import Mapping, Sequence, Set

from policycore.datalog.program import EQUAL, Literal, Predicate, Term, Var
from policycore.datalog.store import Index, best_index

# From cheapest to dearest. Among equals, the order in which the rule was written wins.
_ALIAS, _AT_MOST_ONE, _FEW, _NARROWED, _SCAN, _NOT_YET = range(6)


class Planner:
    def __init__(self, predicates: Mapping[str, Predicate], layout: Mapping[str, list[Index]]):
        self._predicates = predicates
        self._layout = layout

    def choose(self, goals: Sequence[Literal], bound: Set[Var]) -> int:
        costs = [self._cost(goal, bound) for goal in goals]
        return costs.index(min(costs))

    def _cost(self, goal: Literal, bound: Set[Var]) -> int:
        known = known_positions(goal.terms, bound)
        if goal.predicate == EQUAL and not goal.negated:
            return _ALIAS if known else _NOT_YET
        if len(known) == len(goal.terms):
            return _AT_MOST_ONE
        if goal.negated:
            return _NOT_YET
        predicate = self._predicates[goal.predicate]
        if not known.issuperset(predicate.inputs):
            return _NOT_YET
        if predicate.role == "constant":
            return _FEW
        if predicate.role == "fact":
            index = best_index(self._layout[goal.predicate], known)
            return _SCAN if index is None else _AT_MOST_ONE if index.unique else _NARROWED
        # A constant or a passed-along input rarely narrows a derived predicate.
        narrowing = (goal.terms[n] in bound for n in known if n not in predicate.inputs)
        return _NARROWED if any(narrowing) or known == set(predicate.inputs) != set() else _SCAN


def known_positions(terms: Sequence[Term], bound: Set[Var]) -> set[int]:
    return {n for n, term in enumerate(terms) if isinstance(term, str) or term in bound}


def split_connected(
    first: Literal, others: Sequence[Literal], bound: Set[Var]
) -> tuple[set[Var], list[Literal], list[Literal]]:
    """The open variables that hang together with `first`, their literals, and the rest."""
    variables = first.variables - bound
    while True:
        linked = [goal for goal in others if not variables.isdisjoint(goal.terms)]
        grown = variables.union(*(goal.variables - bound for goal in linked))
        if grown == variables:
            return variables, linked, [goal for goal in others if goal not in linked]
        variables = grown
