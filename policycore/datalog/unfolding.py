"""Putting a rule's body in place of a call to it, and telling when a table answers instead."""

from collections.abc import Callable, Sequence

from policycore.datalog.program import EQUAL, Literal, Predicate, Rule, Term, Var, substitute


def unfold(rule: Rule, goal: Literal, fresh: Callable[[str], Var]) -> list[Literal]:
    """The rule's body, in the caller's variables. `fresh` names those that only the rule has."""
    values: dict[Var, Term] = {}
    for own, passed in zip(rule.head.terms, goal.terms, strict=True):
        if isinstance(own, Var):
            values.setdefault(own, passed)
    for literal in rule.body:
        for term in literal.terms:
            if isinstance(term, Var) and term not in values:
                values[term] = fresh(term.name)
    head = substitute(rule.head.terms, values)
    return [*equations(head, goal.terms), *(each.substitute(values) for each in rule.body)]


def equations(left: Sequence[Term], right: Sequence[Term]) -> list[Literal]:
    return [Literal(EQUAL, pair) for pair in zip(left, right, strict=True) if pair[0] != pair[1]]


def table_key(predicate: Predicate) -> tuple[int, ...]:
    if predicate.recursive:
        return tuple(range(len(predicate.columns) - 1))
    return predicate.table_key or ()


def is_tabled(predicate: Predicate, goal: Literal, known: set[int]) -> bool:
    if predicate.table_when and goal.terms[predicate.table_when[0]] not in predicate.table_when[1]:
        return False
    tabled = predicate.table_key is not None or predicate.recursive
    return tabled and known.issuperset(table_key(predicate))
