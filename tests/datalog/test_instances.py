"""The instances of rules that proofs are made of, against brute force on random programs."""

import itertools

import pytest
from test_derived_from_rules import MORE_VALUES, cases, random_fact

from policycore.datalog import instances
from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.instances import Asked, Instances
from policycore.datalog.program import EQUAL, substitute
from policycore.datalog.reach import only_adds_to
from policycore.metastore.model import empty_store


def true_bodies(program, evaluator, name):
    """By head, found by trying every value of every variable."""
    found = {}
    for rule in program.predicates[name].rules:
        variables = sorted(set().union(*(each.variables for each in rule.body)))
        for chosen in itertools.product(MORE_VALUES, repeat=len(variables)):
            values = dict(zip(variables, chosen, strict=True))
            body = [((e.predicate, substitute(e.terms, values)), e.negated) for e in rule.body]
            if all(holds(evaluator, *fact) != negated for fact, negated in body):
                found.setdefault(substitute(rule.head.terms, values), []).append(body)
    return found


def holds(evaluator, name, row):
    return row[0] == row[1] if name == EQUAL else evaluator.holds(name, *row)


@pytest.mark.parametrize("few", [0, 64])  # with 0, each literal counts as having many answers
def test_every_true_body_is_found_once(few, monkeypatch):
    monkeypatch.setattr(instances, "_FEW_ANSWERS", few)
    derived = 0
    for rng, store, name, arity in itertools.islice(cases(0), 160):
        evaluator = CompiledEvaluator(store)
        find = Instances(store.program, evaluator).bodies[name]
        expected = true_bodies(store.program, evaluator, name)
        for row in [*expected, tuple(rng.choices(MORE_VALUES, k=arity))]:
            found = find(Asked(), False, *row)
            assert sorted(found) == sorted(expected.get(row, []))
            assert find(Asked(), row in expected, *row) == found
        derived += len(expected)
    assert derived > 100


def test_with_no_facts_each_of_our_rules_derives_what_the_evaluator_says():
    store = empty_store()
    evaluator = CompiledEvaluator(store)
    found = Instances(store.program, evaluator)
    for name, predicate in store.program.predicates.items():
        if predicate.rules:
            row = ["[]"] * len(predicate.columns)  # which also reads as an encoded value
            expected = evaluator.holds(name, *row)
            assert bool(found.shown[name](Asked(), False, *row)) == expected
            assert ([] in found.attempts[name](Asked(), lambda *_: ["failed"], *row)) == expected


def test_a_relation_that_only_adds_takes_no_answer_away():
    shrunk = vouched_for = 0
    for rng, store, name, arity in itertools.chain(*map(cases, range(4))):
        changed, (relation, row) = store.fork(), random_fact(rng)
        changed.add(relation, row, "origin")
        if any(store.differences(changed, relation)[0]):  # it replaced a row
            continue
        old, new = (CompiledEvaluator(e).ask(name, *[None] * arity) for e in (store, changed))
        if only_adds_to(store.program, relation, [name]):
            assert set(old) <= set(new)
            vouched_for += old != new
        shrunk += not set(old) <= set(new)
    assert shrunk and vouched_for
