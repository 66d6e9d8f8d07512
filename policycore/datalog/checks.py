"""Refuses programs that have no meaning, or that pyDatalog would evaluate wrongly."""

import builtins
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from policycore.datalog.program import EQUAL, Literal, Predicate, Rule, RuleError, Var

# pyDatalog resolves these names itself, and then crashes or hangs.
_RESERVED = {*dir(builtins), "ask", "concat", "rank", "running_sum"}


def check_program(predicates: Mapping[str, Predicate]) -> None:
    for predicate in predicates.values():
        _check_name(predicate.name, predicate.where)
        if predicate.role == "rule" and not predicate.rules:
            raise RuleError(predicate.where, f"{predicate.name} has no rule")
        if predicate.role == "computed" and predicate.compute is None:
            raise RuleError(predicate.where, f"nothing computes {predicate.name}")
        for rule in predicate.rules:
            _check_literals(predicates, rule)
            _check_safety(predicates, rule)
            if rule.recursive:
                _check_left_linear(predicate, rule)
    _check_no_mutual_recursion(predicates)


def first_unbound(
    predicates: Mapping[str, Predicate], body: Iterable[Literal], bound: set[Var]
) -> Var | None:
    """The first variable that the body needs before it is bound. Extends `bound` as it reads."""
    for literal in body:
        if literal.negated or literal.predicate == EQUAL:
            needed = literal.terms
        else:
            needed = tuple(literal.terms[n] for n in predicates[literal.predicate].inputs)
        for term in needed:
            if isinstance(term, Var) and term not in bound:
                return term
        bound |= literal.variables
    return None


def _check_name(name: str, where: str) -> None:
    if name in _RESERVED or "_" in (name[0], name[-1]) or not name.isascii():
        raise RuleError(where, f"pyDatalog cannot use the name {name}")


def _check_literals(predicates: Mapping[str, Predicate], rule: Rule) -> None:
    for literal in (rule.head, *rule.body):
        for variable in literal.variables:
            _check_name(variable.name, rule.where)
        if literal.predicate == EQUAL:
            continue
        if literal.predicate not in predicates:
            raise RuleError(rule.where, f"{literal.predicate} is not declared")
        columns = predicates[literal.predicate].columns
        if len(literal.terms) != len(columns):
            raise RuleError(rule.where, f"{literal.predicate} takes ({', '.join(columns)})")


def _check_safety(predicates: Mapping[str, Predicate], rule: Rule) -> None:
    inputs = (rule.head.terms[n] for n in predicates[rule.head.predicate].inputs)
    bound = {term for term in inputs if isinstance(term, Var)}
    unbound = first_unbound(predicates, [*rule.body, rule.head._replace(negated=True)], bound)
    if unbound is not None:
        raise RuleError(rule.where, f"unsafe rule: bind {unbound.name} before it is needed")


def _check_left_linear(predicate: Predicate, rule: Rule) -> None:
    first, *rest = rule.body
    if any(literal.negated and literal.predicate == predicate.name for literal in rule.body):
        raise RuleError(rule.where, f"unstratified: {predicate.name} depends on its own negation")
    if (
        first.predicate != predicate.name
        or first.terms[:-1] != rule.head.terms[:-1]
        or any(literal.predicate == predicate.name for literal in rest)
        or len(predicate.columns) - 1 in predicate.inputs
    ):
        raise RuleError(
            rule.where,
            "recursion must be left-linear: one call to itself, first in the body, that differs"
            " only in its last argument",
        )


def _check_no_mutual_recursion(predicates: Mapping[str, Predicate]) -> None:
    calls = {
        name: {literal.predicate for rule in predicate.rules for literal in rule.body} - {name}
        for name, predicate in predicates.items()
    }
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        cycle = error.args[1]
        steps = [
            (rule, literal)
            for name in cycle
            for rule in predicates[name].rules
            for literal in rule.body
            if literal.predicate in cycle and literal.predicate != name
        ]
        rule, literal = max(steps, key=lambda step: step[1].negated)
        fault = "unstratified negation" if literal.negated else "mutual recursion"
        raise RuleError(rule.where, f"{fault} through {', '.join(cycle[1:])}") from None
