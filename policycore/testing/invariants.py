"""Judges an assertion about many principals or many securables, exhaustively."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from policycore.analysis import selection
from policycore.analysis.census import Census, RuleQuestion, may
from policycore.analysis.open_questions import UNPROVEN, doubts_about, worded
from policycore.analysis.selection import UNTOLD, NothingSelected, Targets
from policycore.decision import requests, sight
from policycore.decision.decider import Decider
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Context, Request
from policycore.decision.suppositions import SOMEONE, ever_wider, has_unknown_members, supposing
from policycore.explain.explainer import explain
from policycore.language.assertions import AssertAccess, AssertSees, Selector
from policycore.language.statements import Ref
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import Graph, Place
from policycore.lineage.visibility import Carried, reading_action
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.testing.attempts import attempt
from policycore.testing.escalation import Escalation, Prize, Search, Undecided
from policycore.testing.unlisted import reached_containers

MOST_SEARCHES = 100_000  # pairs of a principal and a securable, in one OBTAIN
_MOST_NAMED = 5


class Breach(NamedTuple):
    """How an invariant fails for one principal and one securable. It names neither."""

    workspace: str
    found: tuple[tuple[str, str], ...] = ()  # columns ("" for the rows), each with its sight


# A breach on a securable, and whom it concerns: a census's set of people, or one name.
_Found = tuple[str, Breach, int | str]


class Counterexample(NamedTuple):
    principal: str
    securable: str
    breach: Breach


class Invariant:
    """Raises `NothingSelected` if it would check nothing.

    `earlier` holds what it selected before some change, which it goes on checking.
    """

    def __init__(
        self, estate: Estate, claim: AssertAccess | AssertSees, earlier: Targets | None = None
    ) -> None:
        self._stated = estate
        self._estate = estate  # or one in which more is supposed: see `_in`
        self.claim = claim
        self._is_access = isinstance(claim, AssertAccess)
        self.obtains = isinstance(claim, AssertAccess) and claim.obtain
        self._action = requests.resolve_action(getattr(claim, "action", "SELECT"))
        _, self._compute = requests.resolve_place(Context(None, claim.compute))
        self.population = selection.population(estate, claim.subject, claim.forbids)
        # What is forbidden is forbidden everywhere, or an isolated catalog would pass by accident.
        self._workspaces = selection.workspaces(estate, claim.workspace)
        if not (claim.forbids or self.obtains):
            del self._workspaces[1:]
        self.selected = self._select(earlier or {})
        self.targets = self.selected
        self._carried: Carried | None = None
        sight_meant = getattr(claim, "sight", "clear" if claim.is_of_columns else "")
        if claim.forbids and sight_meant in ("clear", "unfiltered"):
            self._carried = Carried(Graph(estate), self.selected)
            found = self._carried.targets.items()
            self.targets = {at: each for at, each in found if not (self.obtains and is_routine(at))}
        self._widest_census: Census | None = None  # the last that `judge_anew` used
        self._function = None
        if isinstance(claim, AssertSees) and claim.function:
            function = requests.resolve_resource(estate, "EXECUTE", claim.function)
            self._function = names.plain(selection.securable(estate, function))

    def fault(self) -> str | None:
        """What is wrong, with one counterexample explained, or None if it holds."""
        *narrower, widest = self._worlds()
        # A prohibition that holds where most is supposed holds in the others.
        last = widest._fault_here()
        if last is None and self.claim.forbids:
            return None
        return next(filter(None, (each._fault_here() for each in narrower)), last)

    def holds_for(self, securables: Iterable[str]) -> bool:
        """Judge part of it again, after a change that left memberships alone."""
        if not self.obtains:
            return all(map(self.judge_anew(), securables))
        securables = list(securables)
        faults = (each._escalation_faults(securables) for each in self._deciding_worlds())
        return next(chain.from_iterable(faults), None) is None

    def judge_anew(self) -> Callable[[str], bool]:
        """As `holds_for`, for one securable at a time until the next change. Not for OBTAIN."""
        worlds = self._deciding_worlds()
        if "_census" in vars(self):
            self._census.forget()
        if (widest := worlds[-1]) is not self and widest._is_counted:  # a change makes a new fork
            if self._widest_census:
                widest._census.carry_on_from(self._widest_census)
            self._widest_census = widest._census
        finders = [each._breach_finder() for each in worlds]
        return lambda securable: all(next(find(securable), None) is None for find in finders)

    def _deciding_worlds(self) -> list["Invariant"]:
        """As in `fault`, the widest alone decides whether a prohibition holds."""
        return self._worlds()[-1:] if self.claim.forbids else self._worlds()

    def _worlds(self) -> list["Invariant"]:
        """The same claim on the estate as stated and, for an assurance, on what is left open."""
        estate, claim = self._stated, self.claim
        excused = selection.excused(estate, claim.subject)
        if claim.forbids:
            return [self._in(each) for each in ever_wider(estate, excused)]
        if getattr(claim, "sight", "") in ("masked", "filtered") and has_unknown_members(estate):
            return [self, self._in(supposing(estate, "members", excused=excused))]
        return [self]

    def _in(self, world: Estate) -> "Invariant":
        if world is self._stated:
            return self
        other = copy.copy(self)
        for remembered in ("_census", "_people"):
            vars(other).pop(remembered, None)
        other._estate = world
        subject = self.claim.subject
        is_of_everyone = self.claim.forbids and not (subject.is_one or subject.group)
        if is_of_everyone and world.kind_of_principal(SOMEONE) and self.population:
            other.population = [*self.population, SOMEONE]
        return other

    def _fault_here(self) -> str | None:
        if self.obtains:
            fault = next(self._escalation_faults(self.targets), None)
        else:
            fault = self._report(found) if (found := list(self._breaches(self.targets))) else None
        if fault is None:
            return self._fault_in_unlisted()
        return fault if self._estate is self._stated else f"{UNPROVEN}: {fault}"

    def _fault_in_unlisted(self) -> str | None:
        target = self.claim.target
        if not (self._is_access and self.claim.forbids and isinstance(target, Selector)):
            return None
        people = set(self.population).difference(self._recipients)
        reached = reached_containers(self._estate, target, self._action, people, self._workspaces)
        for container, who in reached:
            return (
                f"{UNPROVEN}: it may not hold for {_some(sorted(who, key=self._persons_first))}\n"
                f"on whatever is in {self._estate.describe(container)}, which no source lists\n"
                f"To settle it, take back {self._action} there, or narrow the scope."
            )
        return None

    def counterexamples(self) -> Iterator[Counterexample]:
        for securable, breach, who in self._breaches(self.targets):
            yield from (Counterexample(each, securable, breach) for each in self._names(who))

    def prize(self, securable: str) -> Prize:
        return Prize(self._estate, self._action, securable, self.targets[securable])

    def _select(self, earlier: Targets) -> Targets:
        estate, target = self._estate, self.claim.target
        if isinstance(target, Selector):
            found = selection.select(estate, target)
            for each in filter(estate.kind_of, earlier):
                found[each] = tuple(sorted({*found.get(each, ()), *earlier[each]}))
            if not found:
                raise NothingSelected(f"there is no {selection.describe(target)}")
        elif isinstance(target, Ref) and self.claim.is_of_columns:
            found = selection.named_column(estate, target)
        else:
            name = requests.resolve_resource(estate, self._action, target)
            if self._request("", name, "").is_for_path:
                if not estate.evaluator.holds("governed", name):
                    raise NothingSelected(f"no external location or volume governs {name}")
                return {name: ()}
            found = {selection.securable(estate, name): ()}
        return selection.fitting(estate, self._action, found)

    def _request(self, principal: str, securable: str, workspace: str) -> Request:
        action = self._action if self._is_access else reading_action(self._estate, securable)
        return Request(principal, action, securable, workspace, self._compute)

    # Asking everyone

    @cached_property
    def _census(self) -> Census:
        return Census([self._estate], self._workspaces)

    @property
    def _is_counted(self) -> bool:
        return len(self.population) > 1 and not isinstance(self.claim.target, str)

    @cached_property
    def _recipients(self) -> list[str]:
        return [each for each in self.population if each.startswith(names.RECIPIENT)]

    @cached_property
    def _people(self) -> int:
        return self._census.people(set(self.population).difference(self._recipients))

    def _breaches(self, securables: Iterable[str]) -> Iterator[_Found]:
        return chain.from_iterable(map(self._breach_finder(), securables))

    def _breach_finder(self) -> Callable[[str], Iterator[_Found]]:
        of_data = None if self._is_access else lambda at: (self.targets[at], at in self.selected)
        survey = (
            self._census.survey(self._wrong, self._questions, of_data) if self._is_counted else None
        )

        def breaches_on(securable: str) -> Iterator[_Found]:
            for answers, people in survey(securable).items() if survey else ():
                if concerned := people & self._people:
                    yield securable, Breach(*answers[0]), concerned
            for principal in self._recipients if survey else self.population:
                for workspace in self._workspaces:
                    if (found := self._wrong(principal, securable, workspace)) is not None:
                        yield securable, Breach(workspace, found), principal
                        break

        return breaches_on

    def _names(self, who: int | str) -> list[str]:
        return [who] if isinstance(who, str) else self._census.names_in(who)

    def _questions(self, securable: str) -> tuple[RuleQuestion, ...]:
        return (may(self._request("", securable, "").action, self._compute),)

    def _wrong(
        self, principal: str, securable: str, workspace: str
    ) -> tuple[tuple[str, str], ...] | None:
        """None if the claim holds here. Otherwise any columns that are wrong, as in `Breach`."""
        request = self._request(principal, securable, workspace)
        is_allowed = self._estate.proves(request.goal)
        if self._is_access:
            return () if is_allowed == self.claim.forbids else None
        return tuple(self._wrong_sights(request, is_allowed)) or None

    def _wrong_sights(self, request: Request, is_allowed: bool) -> Iterator[tuple[str, str]]:
        assert isinstance(self.claim, AssertSees)
        reader = EstateReader(self._estate, request.principal, request.workspace)
        for column in self.targets[request.securable] or ("",):
            seen: str = "depends" if is_allowed else "hidden"
            if is_allowed and self._carried:
                seen = self._carried.sight(Place(request.securable, column), reader)
            elif is_allowed and column != UNTOLD:
                seen = sight.sight_of_reader(reader, request.securable, column or None)
            if self.claim.forbids:
                if seen in (self.claim.sight, "depends"):
                    yield column, seen
            elif seen != self.claim.sight:
                yield column, seen
            elif self._function and not self._is_by_function(request, column):
                yield column, f"{seen}, but not by {self._function}"

    def _is_by_function(self, request: Request, column: str) -> bool:
        decision = Decider(self._estate).decide(request)
        applied = [decision.masks.get(column)] if column else list(decision.row_filters)
        return self._function in [each.function for each in applied if each]

    def _report(self, found: list[_Found]) -> str:
        people = 0
        for _, _, who in found:
            people |= who if isinstance(who, int) else 0
        everyone = {who for _, _, who in found if isinstance(who, str)}
        everyone.update(self._names(people) if people else ())
        places = dict.fromkeys(
            name for securable, breach, _ in found for name in _shown(securable, breach)
        )
        securable, breach, who = found[0]
        principal = min(self._names(who), key=self._persons_first)
        request = self._request(principal, securable, breach.workspace)
        verb = "does" if self._estate is self._stated else "may"
        lines = [
            f"it {verb} not hold for {_some(sorted(everyone, key=self._persons_first))}",
            f"on {_some(places)}",
        ]
        if breach.found:
            sight_found = breach.found[0][1].replace("depends", "depends (it may be clear)")
            lines.append(f"for {principal}, {_shown(securable, breach)[0]} is: {sight_found}")
            lines += self._how_it_shows(request, breach.found[0][0])
        return "\n".join([*lines, self._explained(request, *(c for c, _ in breach.found[:1]))])

    def _how_it_shows(self, request: Request, column: str) -> Iterator[str]:
        principal, _, securable, workspace, _ = request
        place = Place(securable, column)
        if self._carried and (sources := [e for e in self._carried.sources[place] if e != place]):
            yield f"it comes from {_some(['.'.join(filter(None, each)) for each in sources])}"
        if column not in ("", UNTOLD) and not is_routine(securable):
            yield from filter(None, [sight.doubt_about(self._estate, principal, workspace, *place)])

    def _persons_first(self, principal: str) -> tuple[bool, str]:
        return self._stated.kind_of_principal(principal) != "USER", principal

    def _explained(self, request: Request, column: str | None = None) -> str:
        if self._estate is self._stated:
            return str(explain(self._estate, request, Decider(self._estate).decide(request)))
        column = None if column == UNTOLD or is_routine(request.securable) else column
        return "\n".join(worded(self._estate, doubts_about(self._estate, request, column)))

    # OBTAIN

    def _escalation_faults(self, securables: Iterable[str]) -> Iterator[str]:
        if (pairs := len(self.population) * len(self.targets)) > MOST_SEARCHES:
            raise Undecided(
                f"OBTAIN searches up to {MOST_SEARCHES:,} pairs of a principal and a securable,"
                f" and this has {pairs:,}. Name a group, or a narrower scope."
            )
        prizes = cache(self.prize)
        securables = list(securables)
        for principal in sorted(self.population, key=self._persons_first):
            search = Search(self._estate, principal, self._workspaces, self._compute)
            for securable in securables:
                found = search.run(prizes(securable))
                if found and self.claim.forbids:
                    yield self._tell(found)
                elif not (found or self.claim.forbids):
                    request = self._request(principal, securable, self._workspaces[0])
                    yield f"found no way for {principal} to obtain it\n{self._explained(request)}"

    def _tell(self, found: Escalation) -> str:
        principal = found.request.principal
        if not found.changes:
            return f"{principal} has it already\n{self._explained(found.request)}"
        lines = [f"{principal} can obtain it by running:"]
        for sql, _, workspace in found.changes:
            place = f"  -- from workspace {workspace}" if workspace else ""
            lines += [f"  {line}{place}" for line in sql.split("\n")]
        with self._estate.trial():
            for change in found.changes:
                attempt(self._estate, change)
            return "\n".join([*lines, "and then:", self._explained(found.request)])


def _shown(securable: str, breach: Breach) -> list[str]:
    name = securable if "/" in securable else names.plain(securable)
    return [f"{name}.{column}" for column, _ in breach.found if column] or [name]


def _some(found: Collection[str]) -> str:
    more = len(found) - _MOST_NAMED
    return ", ".join(list(found)[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
