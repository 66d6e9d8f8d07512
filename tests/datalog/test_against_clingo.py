"""Random programs that have nothing to do with Unity Catalog, with clingo as the judge."""

import itertools
import random

import clingo
import pytest

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.loader import load_program
from policycore.datalog.program import EQUAL, Var
from policycore.datalog.reference import ReferenceEvaluator
from policycore.datalog.store import Store

VALUES = ["a", "b", "c", ""]
FACTS = """
#: fact mark(A)
#: fact edge(A, B)
#:   index: A
#:   index: B
#: fact link(A, B)
#:   one per: A
#: fact triple(A, B, C)
#:   index: A, B
#: fact pair(A, B, C)
#:   one per: A
#: constant fixed(A, B)
+ fixed('a', 'b')
+ fixed('a', 'c')
+ fixed('c', 'c')
"""
STORED = {"mark": 1, "edge": 2, "link": 2, "triple": 3, "pair": 3}


def random_rule(rng, name, arity, callable_, recursive):
    def term(choices):
        return (
            repr(rng.choice(VALUES)) if not choices or rng.random() < 0.1 else rng.choice(choices)
        )

    def call(choices):
        predicate = rng.choice(list(callable_))
        terms = [term(choices) for _ in range(callable_[predicate])]
        return f"{predicate}({', '.join(terms)})", terms

    prefix = [term(rng.choice([["P"], ["Q"], ["P", "X"]])) for _ in range(arity - 1)]
    calls = [(f"{name}({', '.join([*prefix, 'Y'])})", [*prefix, "Y"])] if recursive else []
    calls += [call(["X", "Y", "Z"]) for _ in range(rng.randint(1, 3))]
    bound = sorted({each for _, terms in calls for each in terms if each.isupper()})
    body = [text for text, _ in calls]
    if rng.random() < 0.4:
        body.append("~" + call(bound)[0])
    if bound and rng.random() < 0.2:
        body.append(f"({rng.choice(bound)} {rng.choice(['==', '!='])} {term(bound)})")
    head = [*prefix, term(bound)] if recursive else [term(bound) for _ in range(arity)]
    return f"{name}({', '.join(head)}) <= ({' & '.join(body)})"


def random_program(rng):
    lines, callable_ = [FACTS], {**STORED, "fixed": 2}
    for name in ("p", "q", "r", "s"):
        arity = rng.randint(1, 3)
        lines.append(f"#: rule {name}({', '.join('ABC'[:arity])})")
        if rng.random() < 0.4:
            lines.append(f"#:   tabled: {', '.join('ABC'[: rng.randint(1, arity)])}")
        for number in range(rng.randint(1, 3)):
            recursive = number > 0 and rng.random() < 0.5
            lines.append(random_rule(rng, name, arity, callable_, recursive))
        callable_[name] = arity
    return load_program({"random.dl": "\n".join(lines)})


def change_facts(rng, store):
    for _ in range(rng.randint(1, 25)):
        relation = rng.choice(list(STORED))
        row = tuple(rng.choices(VALUES, k=STORED[relation]))
        if not store.remove(relation, row):
            store.add(relation, row, "origin")


def clingo_model(store):
    def atom(predicate, terms, negated=False):
        texts = [term.name if isinstance(term, Var) else f'"{term}"' for term in terms]
        if predicate == EQUAL:
            return (" != " if negated else " = ").join(texts)
        return f"{'not ' * negated}{predicate}({','.join(texts)})"

    lines = []
    for name, predicate in store.program.predicates.items():
        rows = store.origins(name) if predicate.role == "fact" else predicate.rows
        lines += [f"{atom(name, row)}." for row in rows]
        for head, body, _ in predicate.rules:
            lines.append(f"{atom(*head)} :- {', '.join(atom(*each) for each in body)}.")
    control = clingo.Control(["--warn=none"])
    control.add("\n".join(lines))
    control.ground()
    with control.solve(yield_=True) as models:
        symbols = next(iter(models)).symbols(atoms=True)
        return {(each.name, tuple(a.string for a in each.arguments)) for each in symbols}


def assert_agrees(rng, store, evaluator):
    model = clingo_model(store)
    for name in ("p", "q", "r", "s"):
        arity = len(store.program.predicates[name].columns)
        for opened in itertools.product([True, False], repeat=arity):
            pattern = [None if is_open else rng.choice(VALUES) for is_open in opened]
            expected = sorted(
                row
                for predicate, row in model
                if predicate == name
                and all(want in (None, got) for want, got in zip(pattern, row, strict=True))
            )
            assert evaluator.ask(name, *pattern) == expected, store.program.texts

            slots = [Slot.OPEN if v is None else rng.choice([v, Slot.GIVEN]) for v in pattern]
            given = [v for v, slot in zip(pattern, slots, strict=True) if slot is Slot.GIVEN]
            optimized = evaluator.prepare(Query(name, tuple(slots)))(*given)
            answers = {tuple(itertools.compress(row, opened)) for row in expected}
            if any(opened):
                optimized = {a if isinstance(a, tuple) else (a,) for a in optimized}
                assert optimized == answers, store.program.texts
            else:
                assert bool(optimized) == bool(expected), store.program.texts


@pytest.mark.parametrize("batch", range(5))
def test_compiled_answers_equal_clingo_as_facts_change_and_fork(batch):
    for seed in range(batch * 40, batch * 40 + 40):
        rng = random.Random(seed)
        store = Store(random_program(rng))
        engines = [(store, CompiledEvaluator(store))]
        for _ in range(4):
            changed, _ = rng.choice(engines)
            change_facts(rng, changed)
            for each in engines:
                assert_agrees(rng, *each)
            if rng.random() < 0.4:
                fork = changed.fork()
                engines.append((fork, CompiledEvaluator(fork)))


def test_pydatalog_answers_equal_clingo():
    for seed in range(60):
        rng = random.Random(seed)
        store = Store(random_program(rng))
        change_facts(rng, store)
        assert_agrees(rng, store, ReferenceEvaluator(store))
