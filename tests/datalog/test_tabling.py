import gc
import random

import pytest

from policycore.datalog import tables
from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.instances import Instances
from policycore.datalog.loader import load_program
from policycore.datalog.proofs import Fact, Failure, Prover
from policycore.datalog.store import Store

PROGRAM = load_program(
    {
        "roads.dl": """
#: fact road(From, To)
#:   index: From
#:   index: To
#:   met: road
#: fact closed(Town)
#:   blocks: closed
#: fact fuelled(Town)
#:   unmet: no fuel
#: rule reaches(From, To)
reaches(From, To) <= road(From, To)
reaches(From, To) <= reaches(From, Via) & road(Via, To)
#: rule next_to_closed(Town)
#:   tabled: Town
#:   shared: between like towns
next_to_closed(Town) <= road(Town, Other) & closed(Other)
#: fact region(Town, Region)
#:   one per: Town
#:   links: regions need only be alike
#: rule region_cut_off(Town)
#:   tabled: Town
#:   shared: between like towns
region_cut_off(Town) <= region(Town, Region) & road(Region, Other) & closed(Other)
#: rule trip(From, To)
trip(From, To) <= reaches(From, To) & fuelled(From) & fuelled(To) & ~closed(To)
"""
    }
)


def estate(*roads):
    store = Store(PROGRAM)
    for road in roads:
        store.add("road", tuple(road), "origin")
    return store, CompiledEvaluator(store)


def test_a_long_chain_needs_no_deep_recursion():
    _, evaluator = estate(*((str(n), str(n + 1)) for n in range(5000)))
    assert len(evaluator.ask("reaches", "0", None)) == 5000
    assert len(evaluator.ask("reaches", None, "5000")) == 5000


def test_tables_stay_bounded_and_right_under_endless_keys(monkeypatch):
    monkeypatch.setattr(tables, "MOST_ENTRIES", 50)
    store, evaluator = estate("ab", "bc")
    for number in range(500):
        assert not evaluator.holds("reaches", str(number), "c")
        assert evaluator.holds("reaches", "a", "c")
    assert sum(len(each.readers) for each in store.maps) <= 100
    store.remove("road", ("b", "c"))
    assert not evaluator.holds("reaches", "a", "c")


def test_a_stand_in_is_replaced_when_its_own_facts_change():
    store, evaluator = estate("ax", "bx")
    store.add("closed", ("x",), "origin")
    assert evaluator.holds("next_to_closed", "a")
    assert evaluator.holds("next_to_closed", "b")
    store.remove("road", ("a", "x"))
    assert evaluator.holds("next_to_closed", "b")
    assert not evaluator.holds("next_to_closed", "a")


@pytest.mark.parametrize("room", [3, 4, 1000])
def test_stand_ins_of_containers_follow_every_change(monkeypatch, room):
    monkeypatch.setattr(tables, "MOST_ENTRIES", room)
    rng, (store, evaluator) = random.Random(1), estate()
    store.add("closed", ("x",), "origin")
    for _ in range(400):
        change = rng.choice(
            [
                ("region", (rng.choice("abcd"), rng.choice("NSE"))),
                ("road", (rng.choice("NSE"), "x")),
            ]
        )
        if not store.remove(*change):
            store.add(*change, "origin")
        for town in rng.sample("abcd", 2):
            expected = store.has("road", store.value("region", town), "x")
            assert evaluator.holds("region_cut_off", town) == expected


def test_a_fork_keeps_a_large_bucket_that_the_original_changes():
    store, _ = estate(*(("hub", str(n)) for n in range(20)))
    fork = store.fork()
    grandchild = fork.fork()
    store.remove("road", ("hub", "0"))
    fork.add("road", ("hub", "new"), "origin")
    sizes = [len(each.match("road", "hub", None)) for each in (store, fork, grandchild)]
    assert sizes == [19, 21, 20]
    del fork, grandchild
    gc.collect()
    store.remove("road", ("hub", "1"))
    assert len(store.match("road", "hub", None)) == 18


def prover(evaluator):
    return Prover(Instances(PROGRAM, evaluator), lambda _: 1)


def test_a_proof_of_failure_has_every_failed_leaf():
    store, evaluator = estate("ab")
    store.add("closed", ("b",), "origin")
    assert prover(evaluator).failures(Fact("trip", ("a", "b"))) == [
        Failure(Fact("fuelled", ("a",)), blocks=False),
        Failure(Fact("fuelled", ("b",)), blocks=False),
        Failure(Fact("closed", ("b",)), blocks=True),
    ]


def test_a_proof_has_each_independent_route_even_through_a_cycle():
    _, evaluator = estate("ab", "bd", "ac", "cd", "da")
    routes = prover(evaluator).routes(Fact("reaches", ("a", "d")))
    found = {tuple("".join(step.fact.row) for step in route) for route in routes}
    assert found == {("ab", "bd"), ("ac", "cd")}
