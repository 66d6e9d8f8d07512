"""Join order: which literal of a body to evaluate next."""

from collections.abc import Mapping, Sequence, Set
from functools import cache

from policycore.datalog.program import EQUAL, Literal, Predicate, Term, Var
from policycore.datalog.store import Index, best_index

# From cheapest to dearest. Among equals, the order in which the rule was written wins.
_ALIAS, _AT_MOST_ONE, _FEW, _NARROWED, _SCAN, _MANY_CONSTANTS, _NOT_YET = range(7)
_FEW_ROWS = 8


class Planner:
    def __init__(self, predicates: Mapping[str, Predicate], layout: Mapping[str, list[Index]]):
        self._predicates = predicates
        self._layout = layout
        self._scans = cache(self._needs_a_scan)

    def choose(self, goals: Sequence[Literal], bound: Set[Var]) -> int:
        return self._cheapest(goals, bound)[1]

    def _cheapest(self, goals: Sequence[Literal], bound: Set[Var]) -> tuple[int, int]:
        """The lowest cost, and the position of the goal that has it."""
        return min([(self._cost(goal, bound), position) for position, goal in enumerate(goals)])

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
            return _FEW if known or len(predicate.rows) <= _FEW_ROWS else _MANY_CONSTANTS
        if predicate.role == "fact":
            index = best_index(self._layout[goal.predicate], known)
            return _SCAN if index is None else _AT_MOST_ONE if index.unique else _NARROWED
        # A variable that is known narrows a derived predicate; a constant or an input may not.
        if any(goal.terms[n] in bound for n in known.difference(predicate.inputs)):
            return _NARROWED
        return _SCAN if self._scans(goal.predicate, frozenset(known)) else _NARROWED

    def _needs_a_scan(self, name: str, known: frozenset[int]) -> bool:
        predicate = self._predicates[name]
        if predicate.role == "computed" or predicate.recursive:
            return not known.issuperset(predicate.inputs or range(len(predicate.columns) - 1))
        for rule in predicate.rules:
            goals = list(rule.body)
            bound = Literal(name, tuple(rule.head.terms[n] for n in known)).variables
            while goals:
                cost, position = self._cheapest(goals, bound)
                if cost >= _SCAN:
                    return True
                bound |= goals.pop(position).variables
        return False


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
