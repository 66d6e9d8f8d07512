"""What is worked out from a program's rules, against brute force on random programs."""

import itertools
import random

import pytest
from test_against_clingo import STORED, VALUES, change_facts, random_program

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.crowds import Axis, Crowd
from policycore.datalog.dependence import Mark
from policycore.datalog.reach import Backwards
from policycore.datalog.store import Store

MORE_VALUES = [*VALUES, "x", "y", "z"]  # the rules never mention the last three


def cases(batch):
    for seed in range(batch * 100, batch * 100 + 100):
        rng = random.Random(seed)
        store = Store(random_program(rng))
        change_facts(rng, store)
        for _ in range(rng.randint(0, 6)):
            store.add(*random_fact(rng), "origin")
        for name in "pqrs":
            yield rng, store, name, len(store.program.predicates[name].columns)


def random_fact(rng):
    relation = rng.choice(list(STORED))
    return relation, tuple(rng.choices(MORE_VALUES, k=STORED[relation]))


def about(store, name, arity, position):
    """For each value, the answers that have it in one column."""
    found = {value: set() for value in MORE_VALUES}
    for row in CompiledEvaluator(store).ask(name, *[None] * arity):
        found[row[position]].add(row)
    return found


def goal(name, arity, position, others):
    return name, tuple(Mark.SUBJECT if n == position else others for n in range(arity))


@pytest.mark.parametrize("batch", range(3))
@pytest.mark.parametrize("crowded", [False, True])
def test_a_crowd_answers_as_each_of_its_pairs_does(batch, crowded):
    people, places = MORE_VALUES + [str(n) for n in range(20 * crowded)], ["a", "", "x"]
    for rng, store, name, arity in cases(batch):
        evaluator = CompiledEvaluator(store)
        crowd = Crowd(store.program, evaluator, people, places)
        pattern = rng.choices([Axis.PERSON, Axis.PLACE, None, rng.choice(MORE_VALUES)], k=arity)
        expected = {}
        for person, place in itertools.product(people, places):
            filled = [{Axis.PERSON: person, Axis.PLACE: place}.get(e, e) for e in pattern]
            for row in evaluator.ask(name, *filled):
                answer = tuple(row[n] for n in range(arity) if pattern[n] is None)
                expected[answer] = expected.get(answer, 0) | crowd.bits([person], place)
        assert crowd.ask("a", name, pattern) == expected


@pytest.mark.parametrize("batch", range(4))
def test_a_change_is_traced_to_every_subject_whose_answers_it_changes(batch):
    narrowed = 0
    for rng, store, name, arity in cases(batch):
        position, changed, (relation, row) = rng.randrange(arity), store.fork(), random_fact(rng)
        if rng.random() < 0.5 and store.origins(relation):
            changed.remove(relation, rng.choice(sorted(store.origins(relation))))
        else:
            changed.add(relation, row, "origin")
        old, new = (about(each, name, arity, position) for each in (store, changed))
        goals = (goal(name, arity, position, rng.choice([Mark.ANY, Mark.ANSWER])),)
        facts = {relation: {*itertools.chain(*store.differences(changed, relation))}}
        found = Backwards([store, changed], goals, lambda: {*MORE_VALUES}).subjects_of(facts)
        assert found >= {each for each in MORE_VALUES if old[each] != new[each]}
        narrowed += old != new and len(found) < len(MORE_VALUES)
    assert narrowed


@pytest.mark.parametrize("batch", range(4))
def test_subjects_with_one_signature_have_the_same_answers(batch):
    shared = 0
    for rng, store, name, arity in cases(batch):
        for relation in STORED:  # so that x and y are often alike, but for the facts about them
            for row in store.with_value(relation, 0, "x"):
                store.add(relation, ("y", *row[1:]), "origin")
        position = rng.randrange(arity)
        sign = CompiledEvaluator(store).signature(
            frozenset([goal(name, arity, position, Mark.ANSWER)])
        )
        answers = about(store, name, arity, position)
        for one, other in itertools.permutations(MORE_VALUES, 2):
            if sign(one) == sign(other):
                shared += bool(answers[one])
                # A column holds either the subject, whichever that is, or the very same value.
                assert all(
                    any(
                        all(
                            a == b or (a, b) == (one, other) for a, b in zip(row, twin, strict=True)
                        )
                        for twin in answers[other]
                    )
                    for row in answers[one]
                )
    assert shared
