"""A policy's boolean condition, multiplied out so that rules can match it without recursion."""

from functools import reduce
from typing import NamedTuple

from policycore import limits
from policycore.errors import Refusal


class TagTest(NamedTuple):
    key: str
    value: str | None  # None: any value
    wanted: bool = True


Condition = frozenset[frozenset[TagTest]]  # holds if every test of any one term does

ALWAYS: Condition = frozenset([frozenset()])


def has_tag(key: str, value: str | None = None) -> Condition:
    return frozenset([frozenset([TagTest(key, value)])])


def either(left: Condition, right: Condition) -> Condition:
    _check_size(len(left) + len(right))
    return left | right


def both(left: Condition, right: Condition) -> Condition:
    _check_size(len(left) * len(right))
    product = frozenset(one | other for one in left for other in right)
    _check_size(max(map(len, product), default=0))
    return product


def negate(condition: Condition) -> Condition:
    negated_terms = (
        frozenset(frozenset([test._replace(wanted=not test.wanted)]) for test in term)
        for term in condition
    )
    return reduce(both, negated_terms, ALWAYS)


def _check_size(terms: int) -> None:
    if terms > limits.CONDITION_TERMS:
        message = f"the condition has more than {limits.CONDITION_TERMS} terms once multiplied out"
        raise Refusal(message, "Split it over several policies.", "unsupported")
