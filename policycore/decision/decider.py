"""Asks the rules, with a function prepared for each action, kind and compute mode."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.shortcuts import shortcuts_fit
from policycore.decision.decisions import ALLOWED, DENIED, Decision, Mask, Masks
from policycore.decision.masks_and_filters import describe_all
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Context, Request, resolve
from policycore.language.quoting import quote
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action
from policycore.sql.model import UnreadableBody

_MOST_PLANS = 4096  # an action has many spellings
_MOST_DESCRIBED = 65_536

# Whether it is allowed, whether a protection could apply, which do, and which views cannot be read.
_Plan = tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any], Callable[..., Any]]


class Decider:
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._kind_of = estate.kind_of
        self._is_principal = estate.kind_of_principal
        self._plans: dict[tuple[str, str, str], _Plan] = {}
        self._stand_in = cache(estate.evaluator.stand_in)  # worked out when it is first needed
        self._plan = cache(self._prepare)
        self._described: dict[tuple[str, frozenset[object]], Decision] = {}

    def forget(self) -> None:
        """Call this when the facts have changed."""
        self._described = {}
        self._estate.supposed.clear()

    def check(
        self, principal: str, action: str, resource: str, workspace: str | None, compute: str
    ) -> Decision:
        """A question as the caller wrote it. One in stored names needs no resolving."""
        plan = self._plans.get((action, self._kind_of(resource), compute))
        place = "" if workspace is None else workspace
        if plan is None or self._is_principal(principal) is None or type(place) is not str:
            return self._check_as_written(principal, action, resource, Context(workspace, compute))
        if not plan[0](principal, resource, place):
            return DENIED
        if not plan[1](resource):
            return ALLOWED
        decision = self._with_protections(resource, plan[2](principal, resource))
        return decision.through(views) if (views := plan[3](resource)) else decision

    def _check_as_written(
        self, principal: str, action: str, resource: str, context: Context
    ) -> Decision:
        request = resolve(self._estate, principal, action, resource, context)
        kind = self._kind_of(request.securable)
        if kind in kinds_by_action()[request.action] and len(self._plans) < _MOST_PLANS:
            self._plans[action, kind, context.compute] = self._plan(
                request.action, kind, request.compute
            )
        return self.decide(request)

    def decide(self, request: Request) -> Decision:
        principal, action, securable, workspace, compute = request
        goal, kind, evaluator = request.goal, self._kind_of(securable), self._estate.evaluator
        if goal.predicate == "may_reach":
            slots = Slot.GIVEN, action, Slot.GIVEN, Slot.GIVEN, compute
            reaches = evaluator.prepare(Query(goal.predicate, slots))
            return ALLOWED if reaches(principal, securable, workspace) else DENIED
        if goal.predicate != "may" or kind is None:
            return ALLOWED if evaluator.holds(goal.predicate, *goal.row) else DENIED
        allowed, meets_protections, protections, unknown_views = self._plan(action, kind, compute)
        if not allowed(principal, securable, workspace):
            return DENIED
        if not meets_protections(securable):
            return ALLOWED
        decision = self._with_protections(securable, protections(principal, securable))
        return decision.through(views) if (views := unknown_views(securable)) else decision

    def _prepare(self, action: str, kind: str, compute: str) -> _Plan:
        prepare, known = self._estate.evaluator.prepare, (("kind", 2, kind),)
        asked = Slot.GIVEN, action, Slot.GIVEN
        quick_test = Query("might_carry_protections", asked[1:], (("kind", 1, kind),))
        return (
            prepare(Query("may", (*asked, Slot.GIVEN, compute), known)),
            prepare(quick_test) if shortcuts_fit(self._estate.program) else lambda _: True,
            prepare(Query("protection", (*asked, Slot.OPEN, Slot.OPEN), known)),
            prepare(Query("reads_withheld_body", (*asked[1:], Slot.OPEN), (("kind", 1, kind),))),
        )

    def _with_protections(self, securable: str, found: set[tuple[str, str]]) -> Decision:
        if not found:
            return ALLOWED
        if self._estate.store.journal:  # in the middle of a change, or of a trial
            return describe_decision(self._estate, securable, found)
        # A table is described once for all that are like it. A view is like no other.
        own = frozenset([protection for table, protection in found if table == securable])
        key = (self._stand_in()(securable), own) if own else (securable, frozenset(found))
        if (decision := self._described.get(key)) is None:
            if len(self._described) >= _MOST_DESCRIBED:
                self.forget()
            decision = self._described[key] = describe_decision(self._estate, securable, found)
            return decision
        return decision.on(securable) if own else decision


def describe_decision(estate: Estate, securable: str, found: set[tuple[str, str]]) -> Decision:
    masks, filters = describe_all(estate, found, quote)
    by_column = {mask.column or "": mask for mask in masks if mask.table == securable}
    if len(by_column) < len(masks):
        by_column = _by_view_column(estate, securable, masks)
    return Decision(True, Masks.of(by_column), tuple(filters))


def _by_view_column(estate: Estate, view: str, masks: list[Mask]) -> dict[str, Mask]:
    from policycore.sql.exposure import column_sources  # sqlglot is slow to import

    reader, placed = EstateReader(estate, "", ""), {}
    by_source = {(mask.table, str(mask.column).lower()): mask for mask in masks}
    with suppress(UnreadableBody):
        for column, sources in column_sources(reader, view).items() if reader.view(view) else ():
            if masked := sorted(sources & by_source.keys()):
                placed[column] = by_source[masked[0]]
    rest = set(masks).difference(placed.values())
    return placed | {f"{mask.table}.{mask.column}": mask for mask in masks if mask in rest}
