"""The turns that `count`, `for_each` and `dynamic` take.

A loop over an unknown collection takes one turn that stands for all of them.
"""

from typing import Any, NamedTuple

from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.expressions import (
    Bound,
    HclEvaluator,
    StepBudget,
    position_in,
)


class Turn(NamedTuple):
    key: str | int | None  # None for a block that does not repeat
    bound: Bound
    is_open: bool = False  # the loop may take other turns than those that are known
    doubt: str = ""  # the unknown value that decides whether this turn is taken at all


def turns_of(block: x.Block, evaluator: HclEvaluator, budget: StepBudget) -> list[Turn]:
    if "count" in block.attributes:
        return _counted(evaluator.value(block.attributes["count"], {}), budget)
    if "for_each" not in block.attributes:
        return [Turn(None, {})]
    collection = evaluator.value(block.attributes["for_each"], {})
    known = collection.sample if isinstance(collection, v.Unresolved) else collection
    if isinstance(known, list) and not isinstance(known, v.Set):
        if known and known is collection:
            raise v.Fault("for_each takes a map or a set, and not a list")
        collection = v.set_of(known) if known is collection else _as_set(collection)
    turns = turns_over(collection, "each", {})
    return [each._replace(key=v.text_of(each.key)) for each in turns]


def _as_set(collection: v.Unresolved) -> v.Unresolved:
    return v.Unresolved(collection.name, v.set_of(collection.sample), collection.is_doubtful)


def turns_over(collection: Any, iterator: str, bound: Bound) -> list[Turn]:
    if not isinstance(collection, v.Unresolved):
        return [
            Turn(key, {**bound, iterator: {"key": key, "value": value}})
            for key, value in v.pairs_of(collection)
        ]
    turns = []
    for key, value in v.pairs_of(v.sample_of(collection)):
        seen_as = position_in(collection, key) if isinstance(key, int) else key
        inner = {**bound, iterator: {"key": seen_as, "value": value}}
        turns.append(Turn(key, inner, True, collection.name if collection.is_doubtful else ""))
    return turns


def _counted(count: Any, budget: StepBudget) -> list[Turn]:
    if name := v.unknown_in(count):
        count = count if isinstance(count, v.Unresolved) else v.Unresolved(name)
        is_sampled = type(count.sample) is int
        doubt = count.name if count.is_doubtful or not is_sampled else ""
        budget.spend(number := count.sample if is_sampled else 1)
        return [
            Turn(
                each, {"count": {"index": each if doubt else position_in(count, each)}}, True, doubt
            )
            for each in range(number)
        ]
    if (number := v.whole_number_of(count)) < 0:
        raise v.Fault("count is negative")
    budget.spend(number)
    return [Turn(each, {"count": {"index": each}}) for each in range(number)]
