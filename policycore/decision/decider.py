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
from policycore.decision.requests import Request
from policycore.language.quoting import quote
from policycore.metastore.estate import Estate
from policycore.sql.model import UnreadableBody

_MOST_DESCRIBED = 65_536

# Whether it is allowed, whether a protection could apply, which do, and which views cannot be read.
_Questions = tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any], Callable[..., Any]]
_Describe = Callable[[tuple[str, frozenset[tuple[str, str]]]], Decision]


class Decider:
    def __init__(self, estate: Estate, describe_view: _Describe | None = None) -> None:
        """`describe_view` is for one who can remember descriptions across writes."""
        self._estate, self._describe_view = estate, describe_view
        self._kind_of = estate.kind_of
        self._stand_in = cache(estate.evaluator.stand_in)  # worked out when it is first needed
        self._questions = cache(self._prepare)
        self._described: dict[tuple[str, frozenset[object]], Decision] = {}
        self._described_at = estate.version

    def decide(self, request: Request) -> Decision:
        principal, action, securable, workspace, compute = request
        goal, kind, evaluator = request.goal, self._kind_of(securable), self._estate.evaluator
        if goal.predicate == "may_reach":
            slots = Slot.GIVEN, action, Slot.GIVEN, Slot.GIVEN, compute
            reaches = evaluator.prepare(Query(goal.predicate, slots))
            return ALLOWED if reaches(principal, securable, workspace) else DENIED
        if goal.predicate != "may" or kind is None:
            return ALLOWED if evaluator.holds(goal.predicate, *goal.row) else DENIED
        if not self._questions(action, kind, compute)[0](principal, securable, workspace):
            return DENIED
        return self.once_allowed(principal, action, securable, compute)

    def once_allowed(self, principal: str, action: str, securable: str, compute: str) -> Decision:
        """The decision, with its masks and filters, on a request that `may` allows."""
        questions = self._questions(action, self._kind_of(securable), compute)
        _, meets_protections, protections, unknown_views = questions
        if not meets_protections(securable):
            return ALLOWED
        decision = self._with_protections(securable, protections(principal, securable))
        return decision.through(views) if (views := unknown_views(securable)) else decision

    def _prepare(self, action: str, kind: str, compute: str) -> _Questions:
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
        if self._described_at != self._estate.version or len(self._described) >= _MOST_DESCRIBED:
            self._described, self._described_at = {}, self._estate.version
        # A table is described once for all that are like it. A view is like no other.
        own = frozenset([protection for table, protection in found if table == securable])
        if self._describe_view and not own:
            return self._describe_view((securable, frozenset(found)))
        key = (self._stand_in()(securable), own) if own else (securable, frozenset(found))
        if (decision := self._described.get(key)) is None:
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
