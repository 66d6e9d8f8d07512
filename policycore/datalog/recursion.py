"""Rewrites left-linear recursion so that the compiler needs only a forward closure.

`r(X, Z) <= r(X, Y) & ...` becomes `r.base(X, Y)`, where a walk starts, and `r.step(X, Y, Z)`.
With X known, the answers are the closure of the steps from the base. With X open, `r.search`
applies instead; and `r.reverse` if Z is known and the steps can be walked backwards from it.
"""

from collections.abc import Iterator, Mapping

from policycore.datalog.checks import first_unbound
from policycore.datalog.program import Literal, Predicate, Rule, Var

_FROM, _TO = Var("From"), Var("To")


def expand_recursion(predicates: Mapping[str, Predicate]) -> dict[str, Predicate]:
    expanded = dict(predicates)
    for predicate in predicates.values():
        if predicate.recursive:
            expanded |= {part.name: part for part in _parts(predicate, predicates)}
    return expanded


def _parts(predicate: Predicate, predicates: Mapping[str, Predicate]) -> Iterator[Predicate]:
    name, inputs = predicate.name, predicate.inputs
    prefix = tuple(Var(f"X{n}") for n in range(len(predicate.columns) - 1))
    steps = [rule for rule in predicate.rules if rule.recursive]
    starts = [rule for rule in predicate.rules if not rule.recursive]
    yield _define(f"{name}.base", len(prefix) + 1, inputs, [(r.head, r.body) for r in starts])
    yield _define(
        f"{name}.step",
        len(prefix) + 2,
        (),
        [(Literal("", (*r.body[0].terms, r.head.terms[-1])), r.body[1:]) for r in steps],
    )
    head, start = Literal(name, (*prefix, _TO)), Literal(f"{name}.base", (*prefix, _FROM))
    forward = Literal(f"{name}.walk", (*prefix, _TO))
    yield _define(forward.predicate, len(prefix) + 1, (*range(len(prefix)),), [(head, (head,))])
    yield _define(f"{name}.search", len(prefix) + 1, inputs, [(head, (start, forward))])
    if all(_is_reversible(rule, predicates) for rule in steps):
        back = f"{name}.back"
        yield _define(f"{back}.base", 2, (0,), [(Literal("", (_TO, _TO)), ())])
        yield _define(
            f"{back}.step",
            3,
            (),
            [
                (Literal("", (Var("_"), r.head.terms[-1], r.body[0].terms[-1])), r.body[1:])
                for r in steps
            ],
        )
        walk_back = Literal(back, (_TO, _FROM))
        yield _define(back, 2, (0,), [(walk_back, (walk_back,))])
        yield _define(f"{name}.reverse", len(prefix) + 1, inputs, [(head, (walk_back, start))])


def _is_reversible(step: Rule, predicates: Mapping[str, Predicate]) -> bool:
    """Whether the step ignores the walk's start, and can find where it came from."""
    call, *rest = step.body
    prefix, source, target = call.terms[:-1], call.terms[-1], step.head.terms[-1]
    used = {source, target}.union(*(literal.variables for literal in rest))
    bound = {target} if isinstance(target, Var) else set()
    return (
        len(set(prefix)) == len(prefix)
        and all(isinstance(term, Var) and term not in used for term in prefix)
        and first_unbound(predicates, rest, bound) is None
        and (isinstance(source, str) or source in bound)
    )


def _define(
    name: str,
    arity: int,
    inputs: tuple[int, ...],
    rules: list[tuple[Literal, tuple[Literal, ...]]],
) -> Predicate:
    predicate = Predicate("rule", name, tuple(f"C{n}" for n in range(arity)), inputs)
    predicate.rules = [Rule(Literal(name, head.terms), body) for head, body in rules]
    return predicate
