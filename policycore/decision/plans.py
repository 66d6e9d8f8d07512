"""A plan decides one action on one set of sibling securables, for whoever asks from wherever.

It is a tuple, as `Stage.compiled` makes them: the formula of `may`, and then None if no mask or
filter can apply, or else a function that gives the decision with those that do.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, cast

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.dependence import Goal, Mark
from policycore.datalog.program import Literal, Var
from policycore.datalog.staging.formulas import Formula
from policycore.datalog.staging.siblings import Siblings, kinship
from policycore.datalog.staging.stage import AskerRecord, Stage, Staged
from policycore.datalog.staging.steps import ASKER, NAME_SLOT, PLACE, SUBJECT, CannotStage
from policycore.datalog.tables import MOST_ENTRIES
from policycore.datalog.watching import watching
from policycore.decision.cache import DecisionCache
from policycore.decision.decider import Decider, describe_decision
from policycore.decision.decisions import ALLOWED, Decision
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action

# A plan takes as long as some twenty checks. So it waits until the siblings and the checks of
# them add up to this many.
LEAST_WEIGHT = 8

_Protect = Callable[[AskerRecord, str, str], Decision]
_Found = tuple[
    tuple[str | None, str], ...
]  # each a table, or None for the subject, and a protection
_ANY = Mark.ANY
_ASKED: frozenset[Goal] = frozenset(
    [
        ("may", (_ANY, _ANY, Mark.SUBJECT, _ANY, _ANY)),
        ("protection", (_ANY, _ANY, Mark.SUBJECT, Mark.ANSWER, Mark.ANSWER)),
        ("reads_withheld_body", (_ANY, Mark.SUBJECT, Mark.ANSWER)),
    ]
)


class Planner:
    def __init__(self, estate: Estate, cache: DecisionCache) -> None:
        evaluator = cast("CompiledEvaluator", estate.evaluator)
        self.stage = Stage(evaluator, kinship(evaluator.compiler, "kind", "parent", _ASKED), cache)
        self.watched = estate.seen_through(*watching(evaluator))
        self._estate, self._tables = estate, evaluator.tables
        of_views = self._tables.table("masks of views", self._describe_view, lambda kept: kept)
        self._decider = Decider(estate, of_views.__getitem__)

    def plan(self, securable: str, action: str, compute: str, label: Hashable) -> bool:
        """Puts the plan among the securable's siblings, under `label`, if it is worth making."""
        found = self.stage.sorter.find(securable)
        if found is None or found.kind not in kinds_by_action()[action]:
            return False
        if label in found:
            return True
        found.weight += 1
        if found.weight < LEAST_WEIGHT:
            return False
        found[label] = self.stage.for_siblings(found, partial(self._make, action, compute, found))
        return True

    def plan_ahead(self, actions: Iterable[str], compute: str) -> None:
        """For each large set of siblings, while the tables have room to spare."""
        self.stage.works_ahead, seen = True, set()
        for securable in self._estate.facts.securable_names():
            siblings = self.stage.sorter.find(securable)
            if siblings is None or siblings.weight < LEAST_WEIGHT or id(siblings) in seen:
                continue
            if self._tables.fills > MOST_ENTRIES // 2:
                break
            seen.add(id(siblings))
            for action in actions:
                self.plan(securable, action, compute, action)
        self.stage.works_ahead = False

    def _make(self, action: str, compute: str, siblings: Siblings) -> Staged:
        def formula(predicate: str, *terms: str | Var) -> Formula:
            return self.stage.formula(Literal(predicate, terms), siblings)

        allowed = formula("may", ASKER, action, SUBJECT, PLACE, compute)
        by_rules = partial(self._protect_by_rules, action, compute)
        try:
            listing = formula("protection", ASKER, action, SUBJECT, Var("Table"), Var("Protection"))
            unknown_views = formula("reads_withheld_body", action, SUBJECT, Var("View"))
        except CannotStage:
            return self.stage.compiled(allowed, by_rules)
        if unknown_views is not False:
            return self.stage.compiled(allowed, by_rules)
        protect = None if listing is False else self._protector(listing, siblings, by_rules)
        return self.stage.compiled(allowed, protect)

    def _protector(self, listing: Formula, siblings: Siblings, by_rules: _Protect) -> _Protect:
        staged, find = self.stage.compiled(listing), self.stage.twin_finder(siblings)
        describe = self._describe

        def protect(asker: AskerRecord, securable: str, place: str) -> Decision:
            rows: list[tuple[str | None, str]] = []
            try:
                staged[0](staged, asker, securable, place, rows.append)
                if not rows:
                    return ALLOWED
                decision: Decision = find(securable, tuple(rows), describe)
            except CannotStage:
                return by_rules(asker, securable, place)
            return decision.on(securable)

        return protect

    def _describe(self, securable: str, found: _Found) -> Decision:
        if any(table is not None for table, _ in found):  # twins share only their own protections
            raise CannotStage
        return describe_decision(self.watched, securable, {(securable, each) for _, each in found})

    def _describe_view(self, key: tuple[str, frozenset[tuple[str, str]]]) -> Any:
        return describe_decision(self.watched, key[0], set(key[1]))

    def _protect_by_rules(
        self, action: str, compute: str, asker: AskerRecord, securable: str, _place: str
    ) -> Decision:
        self.stage.read_untracked_facts = True
        return self._decider.once_allowed(asker[NAME_SLOT], action, securable, compute)
