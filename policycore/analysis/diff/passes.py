"""A diff is an assurance, so it compares again under what the sources leave open."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from policycore.analysis.census import Among, Census, People
from policycore.analysis.diff.causes import Causes
from policycore.analysis.diff.comparison import Lines, as_changes, recipient_changes, shifts_between
from policycore.analysis.diff.concerned import concerned_by
from policycore.analysis.diff.delta import Delta
from policycore.analysis.diff.dormant import dormant_changes
from policycore.analysis.diff.moves import moved_shifts
from policycore.analysis.diff.report import AccessChange, Diff, Direction, Shift
from policycore.analysis.diff.unlisted import unlisted_shifts
from policycore.decision.suppositions import (
    Supposition,
    has_unknown_members,
    leaves_anything_open,
    supposing,
)
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates


class _Pass(NamedTuple):
    supposed: tuple[Supposition, ...]
    condition: str  # under which its lines hold


_GATE = "if a gate that these sources leave open is passed"
_MEMBER = "if someone is also in a group whose members no source gives"
_OPEN_GATES = _Pass(("gates",), _GATE)
# Each of these finds gains that take two things at once, such as a right to read from one group and
# an exemption from another. One gain withholds the assurance, so they stop at the first.
_GATE_BEHIND_A_GATE = _Pass(("catalog gates",), _GATE)
_THROUGH_UNKNOWN_MEMBERS = (
    _Pass(("gates", "members"), _MEMBER),
    _Pass(("gates", "readers"), _MEMBER),
    _Pass(("gates", "readers", "audiences"), _MEMBER),
    _Pass(("gates", "held gates"), _MEMBER),
    _Pass(("gates", "held gates", "held reading"), _MEMBER),
    _Pass(("gates", "held gates", "held reading", "audiences"), _MEMBER),
)


def compare(before: Estate, after: Estate) -> Diff:
    estates = before, after
    delta = Delta(estates)
    result = Diff([], len(before.problems) + len(after.problems), after.accepted)
    if (affected := sorted(delta.affected())) or delta.about_people:
        comparing = _Comparing(estates, delta, affected)
        result.changes = comparing.changes()
        result.dormant = dormant_changes(delta, comparing.census, result.changes)
    result.changes.sort(key=_order)
    return result


def _order(change: AccessChange) -> tuple[object, ...]:
    return change.direction, bool(change.condition), change.securables[0], change.access, change.who


class _Comparing:
    def __init__(self, estates: Sequence[Estate], delta: Delta, affected: list[str]) -> None:
        self._estates, self._delta, self._affected = estates, delta, affected
        self._concerned = concerned_by(delta, estates)
        self._census_under = cache(self._find_census)
        self.census = self._census_under(())
        self._containers = {
            kind: [each for each in affected if any(e.kind_of(each) == kind for e in estates)]
            for kind in gates()
        }
        # Who has been told of already, for each thing that is gained or lost on or in a securable.
        self._told: dict[tuple[Direction, str, str], People] = {}
        self._is_open = any(map(leaves_anything_open, estates))

    def changes(self) -> list[AccessChange]:
        estates, census = self._estates, self.census
        causes = Causes(self._delta, census)
        lines = self._shifts(census)
        found = [*as_changes(census, causes, lines), *recipient_changes(estates, causes)]
        self._tell(lines)
        if self._is_open:
            found += self._supposing(_OPEN_GATES)
        found += self._on_what_is_unlisted(_Pass((), ""))
        if self._is_open:
            found += self._on_what_is_unlisted(_OPEN_GATES)
        further = [_GATE_BEHIND_A_GATE] * self._is_open
        further += _THROUGH_UNKNOWN_MEMBERS * any(map(has_unknown_members, estates))
        for each in further:
            if not any(change.direction == "gain" for change in found):
                found += self._supposing(each) or self._on_what_is_unlisted(each)
        return found

    def _shifts(self, census: Census) -> Lines:
        moved = moved_shifts(census, [*self._delta.by_securable])
        return shifts_between(census, self._affected) | moved

    def _supposing(self, pass_: _Pass) -> list[AccessChange]:
        census = self._census_under(pass_.supposed)
        lines = self._untold(self._shifts(census), pass_)
        return [*as_changes(census, Causes(self._delta, census), lines, pass_.condition)]

    def _on_what_is_unlisted(self, pass_: _Pass) -> list[AccessChange]:
        """Schemas come before catalogs, so that the narrowest place is named."""
        census = self._census_under(pass_.supposed)
        causes, found = Causes(self._delta, census), list[AccessChange]()
        for kind in reversed(gates()):
            lines = self._untold(unlisted_shifts(census, self._containers[kind]), pass_)
            found += as_changes(census, causes, lines, pass_.condition, is_unlisted=True)
        return found

    def _find_census(self, supposed: tuple[Supposition, ...]) -> Census:
        worlds = [supposing(each, *supposed) if supposed else each for each in self._estates]
        among = self._concerned
        if "held gates" in supposed:  # which could be so only of the members of these groups
            unknown = (each.evaluator.answers("members_unknown", None) for each in self._estates)
            groups = set[str]().union(*unknown)
            is_about_people = not self._delta.by_securable
            among = Among(
                groups.intersection(among.principals) if among and is_about_people else groups
            )
        workspaces = set[str]().union(*(each.facts.workspaces() for each in worlds))
        census = Census(worlds, ["", *sorted(workspaces)], among)
        census.watched_groups = self._delta.changed_groups()
        return census

    def _untold(self, lines: Lines, pass_: _Pass) -> Lines:
        """The part of the lines that is news, which is then told."""
        news: Lines = {}
        for shift, people in lines.items():
            if shift.direction == "loss" and pass_.supposed not in ((), _OPEN_GATES.supposed):
                continue
            for securable, affected in people.items():
                parts: dict[People, list[str]] = {}
                for item in shift.access:
                    # A census with more names numbers them otherwise. It comes only after no gain.
                    left = affected & ~self._told.get((shift[0], item, securable), 0)
                    if left and not self._is_only_supposed(shift, item, securable, pass_):
                        parts.setdefault(left, []).append(item)
                for left, items in parts.items():
                    line = news.setdefault(shift._replace(access=tuple(items)), {})
                    line[securable] = line.get(securable, 0) | left
        self._tell(news)
        return news

    def _is_only_supposed(self, shift: Shift, item: str, securable: str, pass_: _Pass) -> bool:
        """What is supposed of everyone is no one's gain or loss, and nor is declaring a gate."""
        if not pass_.supposed:
            return False
        before, after = (supposing(each, *pass_.supposed).evaluator for each in self._estates)
        if shift.direction == "gain":
            return after.holds("supposed_given", securable, item)
        scopes = before.answers("at_or_within", securable, None)
        return before.holds("supposed_given", securable, item) or any(
            before.holds("supposed_given", scope, gate) > after.holds("supposed_given", scope, gate)
            for scope in scopes
            for gate in gates().values()
        )

    def _tell(self, lines: Lines) -> None:
        for shift, people in lines.items():
            for scope, affected in _with_containers(people, each_securable=self._is_open):
                for item in shift.access:
                    key = shift.direction, item, scope
                    self._told[key] = self._told.get(key, 0) | affected


def _with_containers(
    people: dict[str, People], each_securable: bool
) -> Iterator[tuple[str, People]]:
    if each_securable:
        yield from people.items()
    level = set(people.items())
    while level := {(above, who) for each, who in level if (above := names.parent_of(each))}:
        yield from level
