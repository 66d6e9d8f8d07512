"""Who has some access, in every workspace, and who would have it but for what the sources lack."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from policycore.analysis import selection
from policycore.analysis.census import Census, RuleQuestion, may
from policycore.analysis.selection import Targets
from policycore.datalog.evaluator import Query, Slot
from policycore.decision import requests, sight
from policycore.decision.requests import Context, Recipient, Request
from policycore.decision.suppositions import SOMEONE, ever_wider, supposing
from policycore.errors import RequestError
from policycore.lineage.graph import Graph, Place
from policycore.lineage.visibility import Carried, reading_action
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates


class Way(NamedTuple):
    """How someone has the access. It does not name them."""

    securable: str  # for a column, the table, view, copy or function that shows it
    workspaces: tuple[str, ...]  # "" stands for a request that names none
    sight: str = ""  # "clear", "depends" or "unfiltered"
    column: str = ""


class Apart(NamedTuple):
    """Someone who lacks the access as the sources stand, and only just."""

    principal: str
    ways: list[Way]
    lacks: list[str]
    is_open: bool  # the sources do not prove that they lack it


Audience = dict[str, list[Way]]


class Question:
    """An action on some securables or, with no action, the sight of some columns or rows.

    Raises `RequestError` for an unknown name, since an empty answer would read as "nobody".
    """

    def __init__(self, estate: Estate, action: str | None, resource: str, context: Context) -> None:
        self._estate = estate
        self.is_of_sight = action is None
        self.action = requests.resolve_action(action or "SELECT")
        _, self.compute = requests.resolve_place(context)
        self.workspaces = selection.asked_workspaces(estate, context.workspace)
        self.targets = self._select(resource)

    def audience(self, world: Estate | None = None) -> Audience:
        """In the estate as stated, or in one in which more is supposed."""
        found: Audience = {}
        world = world or self._estate
        for principal, way in self._sights(world) if self.is_of_sight else self._accesses(world):
            found.setdefault(principal, []).append(way)
        return dict(sorted(found.items()))

    def apart(self, audience: Audience) -> Iterator[Apart]:
        """Those who are only a gate away, and then what unknown members could add."""
        estate = self._estate
        _, *wider = ever_wider(estate)
        # Whoever is supposed to pass a gate has that gate, and may describe what it leads to.
        is_of_a_gate = self.action in (*gates().values(), "DESCRIBE")
        unproven: Audience = {}
        if wider and self.action not in ("USE CATALOG", "DESCRIBE"):
            unproven = self.audience(
                supposing(estate, "catalog gates") if is_of_a_gate else wider[0]
            )
        near = unproven if is_of_a_gate else self.audience(supposing(estate, "all gates"))
        for principal, ways in near.items():
            had = {each.securable for each in audience.get(principal, ())}
            if ways := [each for each in ways if each.securable not in had]:
                is_open = not had.issuperset(each.securable for each in unproven.get(principal, ()))
                yield Apart(principal, ways, self._lacks(principal, ways[0]), is_open)
        listed = [*audience, *unproven]
        is_said = names.EVERYONE in listed or any(
            estate.evaluator.holds("in_doubt", e) for e in listed
        )
        if (
            wider[1:]
            and not (is_said or is_of_a_gate)
            and (ways := self.audience(wider[1]).get(SOMEONE, []))
        ):
            yield Apart(SOMEONE, ways, ["membership of several groups at once"], True)

    def _lacks(self, principal: str, way: Way) -> list[str]:
        evaluator, kind_of = self._estate.evaluator, self._estate.kind_of
        scopes = sorted(evaluator.answers("at_or_within", way.securable, None), key=len)
        lacking = [
            f"{gate} on {scope}"
            for scope in scopes
            if (gate := gates().get(kind_of(scope)))
            and not evaluator.holds("has_privilege", principal, gate, scope, way.workspaces[0])
        ]
        return lacking or ["a gate on the way to what it reads"]

    def _select(self, resource: str) -> Targets:
        estate = self._estate
        if selector := selection.parse_selector(resource):
            if (selector.kind == "COLUMN") > self.is_of_sight:
                raise RequestError(f"{self.action} does not apply to columns: ask who sees them")
            found = selection.select(estate, selector)
            if not found:
                raise selection.NothingSelected(f"there is no {selection.describe(selector)}")
        elif self.is_of_sight:
            found = selection.named_sight(estate, resource)
        else:
            name = requests.resolve_resource(estate, self.action, resource)
            if Request("", self.action, name, "", "").is_for_path or names.describes(name):
                return {name: ()}
            found = {selection.securable(estate, name): ()}
        return selection.fitting(estate, self.action, found)

    def _accesses(self, world: Estate) -> Iterator[tuple[str, Way]]:
        if len(self.targets) > 1:
            survey = (census := Census([world], self.workspaces)).survey(
                partial(self._is_allowed, world, self.action),
                lambda _: (may(self.action, self.compute),),
            )
        for securable in self.targets:
            if len(self.targets) == 1:
                yield from self._asked_backwards(world, securable)
            else:
                for answers, people in survey(securable).items():
                    way = Way(securable, tuple(dict(answers)))
                    yield from ((each, way) for each in census.names_in(people))
            for each in recipients(world, self.action, securable):
                yield each, Way(securable, ())

    def _asked_backwards(self, world: Estate, securable: str) -> Iterator[tuple[str, Way]]:
        found: dict[str, list[str]] = {}
        for workspace in self.workspaces:
            request = Request("", self.action, securable, workspace, self.compute)
            for principal in allowed_principals(world, request):
                found.setdefault(principal, []).append(workspace)
        return ((each, Way(securable, tuple(places))) for each, places in found.items())

    def _is_allowed(
        self, world: Estate, action: str, principal: str, securable: str, workspace: str
    ) -> bool | None:
        request = Request(principal, action, securable, workspace, self.compute)
        return world.proves(request.goal) or None

    def _sights(self, world: Estate) -> Iterator[tuple[str, Way]]:
        carried, census = Carried(Graph(world), self.targets), Census([world], self.workspaces)

        def questions(securable: str) -> tuple[RuleQuestion, ...]:
            return (may(reading_action(world, securable), self.compute),)

        for securable, column in carried.sources:
            seen = partial(self._sight, world, partial(carried.sight, Place(securable, column)))
            for answers, people in census.survey(seen, questions, lambda _: None)(
                securable
            ).items():
                sights = dict(answers)
                way = Way(securable, tuple(sights), min(sights.values()), column)
                yield from ((each, way) for each in census.names_in(people))
            for each in recipients(world, "SELECT", securable):
                if shown := [*filter(None, (seen(each, securable, w) for w in self.workspaces))]:
                    yield each, Way(securable, (), min(shown), column)

    def _sight(
        self, world: Estate, look: sight.Look, principal: str, securable: str, workspace: str
    ) -> str | None:
        action = reading_action(world, securable)
        if not self._is_allowed(world, action, principal, securable, workspace):
            return None
        seen = sight.assured(world, principal, workspace, look)
        return seen if seen in sight.EXPOSED else None


def allowed_principals(estate: Estate, request: Request) -> list[str]:
    """Every principal that would be allowed the request, were it theirs."""
    _, action, securable, workspace, compute = request
    kind = estate.kind_of(securable)
    slots = Slot.OPEN, action, Slot.GIVEN, Slot.GIVEN, compute
    query = Query(request.goal.predicate, slots, (("kind", 2, kind),) if kind else ())
    return sorted(estate.evaluator.prepare(query)(securable, workspace))


def recipients(estate: Estate, action: str, securable: str) -> list[Recipient]:
    return sorted(map(Recipient, estate.evaluator.answers("receives", None, action, securable)))
