"""Which securables a question can depend on, and which ones a change of facts can affect.

Both are worked out from the rules that give the answers, so a new rule is followed too.
"""

from collections.abc import Collection, Sequence
from functools import cache

from policycore.datalog.dependence import Goal, Mark
from policycore.datalog.program import Program, Row
from policycore.datalog.reach import Backwards, Forwards, only_adds_to
from policycore.metastore.estate import Estate, until_changed

_IT, _ANY, _ANSWER = Mark.SUBJECT, Mark.ANY, Mark.ANSWER
# What policycore asks the rules about one securable, and about one path.
_OF_A_SECURABLE: tuple[Goal, ...] = (
    ("may", (_ANY, _ANY, _IT, _ANY, _ANY)),
    ("protection", (_ANY, _ANY, _IT, _ANSWER, _ANSWER)),
    ("receives", (_ANSWER, _ANY, _IT)),
)
_OF_A_PATH: tuple[Goal, ...] = (("may_reach", (_ANY, _ANY, _IT, _ANY, _ANY)),)
_COMPARED: tuple[Goal, ...] = (*_OF_A_SECURABLE, ("reaches_unlisted", (_ANY, _ANY, _IT, _ANY)))


def surroundings(estate: Estate, start: str) -> list[str]:
    """The securables on which an answer about a securable or a path can depend, nearest first."""
    if not (estate.kind_of(start) or "/" in start):
        return []
    forwards = _forwards(estate, estate.kind_of(start) is None)
    return list(filter(estate.kind_of, forwards.reached_from(start)))


@until_changed
def _forwards(estate: Estate, is_path: bool) -> Forwards:
    return Forwards(estate.store, _OF_A_PATH if is_path else _OF_A_SECURABLE, "securable")


@cache
def grants_only_allow(program: Program) -> bool:
    """Whether, by these rules, a grant can deny nothing, and can change no mask or filter."""
    if program.predicates["granted"] in program.needed_by(["protection"]):
        return False
    return only_adds_to(program, "granted", [name for name, _ in (*_OF_A_SECURABLE, *_OF_A_PATH)])


def differing_facts(
    before: Estate, after: Estate, also: Collection[str]
) -> dict[str, tuple[list[Row], list[Row]]]:
    """By relation, the facts that only each one has, among those that answers rest on or `also`."""
    needed = before.program.needed_by([*(name for name, _ in (*_COMPARED, *_OF_A_PATH)), *also])
    stored = (each.name for each in needed if each.role == "fact")
    return {name: before.store.differences(after.store, name) for name in stored}


def from_facts_to_securables(estates: Sequence[Estate]) -> Backwards:
    def securables() -> set[str]:
        return set[str]().union(*(each.facts.securable_names() for each in estates))

    return Backwards([each.store for each in estates], _COMPARED, securables)
