"""Finds the grants, bindings, masks and policies whose removal, alone, would fail no test.

Each item is removed in turn, and a test is played again. To keep that linear, a first run notes the
items that each step of the test could depend on. A replay then judges only the assertions that the
removal could affect, and only for the securables that it could affect. Before that, one pass over
each invariant rules out most grants together (see `spare_grants.py`).
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from policycore.analysis import selection
from policycore.datalog.collector import collector_paused
from policycore.decision import requests
from policycore.engine.execution import Run
from policycore.errors import LoadError, Origin
from policycore.language.assertions import AssertAccess, AssertFails, Assertion, AssertSees
from policycore.language.statements import Ref, Statement
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.influence import grants_only_allow, surroundings
from policycore.metastore.objects import Binding, Grant, Policy
from policycore.metastore.session import Session, Settings
from policycore.metastore.what_if import Removable, withdraw
from policycore.testing.escalation import Undecided
from policycore.testing.invariants import Invariant
from policycore.testing.judging import judge, take_defaults
from policycore.testing.runner import Case, Suite
from policycore.testing.spare_grants import spare_together

_Identity = tuple[object, ...]


class Untested(NamedTuple):
    origin: Origin
    kind: str  # "grant", "binding", "mask", "row filter" or "policy"
    text: str


class Coverage:
    """Give it each test that passes, then read `untested`."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate.fork()
        self._settings = estate.settings
        self._pending: dict[_Identity, list[Removable]] = {}
        self.total = 0
        with collector_paused():
            for item in _stated_on(estate, None, with_grants=True):
                if not item.securable.startswith(names.DROPPED):
                    self._pending.setdefault(_identity(item), []).append(item)
                    self.total += 1

    def add(self, suite: Suite, case: Case) -> None:
        test = _Test(self._estate, self._settings, suite.with_set_up(case))
        for identity, focus in test.dependencies().items():
            if items := self._pending.get(identity):
                self._pending[identity] = [each for each in items if test.survives(each, focus)]

    def untested(self) -> list[Untested]:
        items = (item for each in self._pending.values() for item in each)
        describe = lru_cache(1)(self._estate.describe)  # a securable's items tend to be neighbours
        return sorted(Untested(item.origin, *_described(describe, item)) for item in items)


# The assertions that could notice a removal, by position, each with the securables that could.
_Focus = dict[int, list[str]]
# The items that could sway a claim, each with the securables on which it could.
_Swayed = dict[Removable, list[str]]


class _NotingSession(Session):
    """Notes the items that could decide whether a statement is accepted."""

    def __init__(self, estate: Estate, settings: Settings) -> None:
        super().__init__(estate, settings)
        self._estate = estate
        self.noted: set[_Identity] = set()

    def identify(self, ref: Ref) -> str:
        securable = super().identify(ref)
        self._note(securable, with_grants=False)
        return securable

    def require_that(self, predicate: str, *arguments: str) -> None:
        if self.principal is not None:
            for near in (each for one in arguments for each in surroundings(self._estate, one)):
                self._note(near, with_grants=True)
        super().require_that(predicate, *arguments)

    def _note(self, securable: str, with_grants: bool) -> None:
        self.noted.update(map(_identity, _stated_on(self._estate, securable, with_grants)))


class _Test:
    def __init__(self, estate: Estate, settings: Settings, statements: list[Statement]) -> None:
        self._estate = estate
        self._settings = settings
        self._steps: list[list[Statement]] = []  # one assertion, or a run of other statements
        for is_assertion, group in groupby(statements, lambda each: isinstance(each, Assertion)):
            alike = list(group)
            self._steps += [[each] for each in alike] if is_assertion else [alike]
        self._claims = {
            position: step[0]
            for position, step in enumerate(self._steps)
            if isinstance(step[0], AssertAccess | AssertSees)
        }
        self._always = [each for each in range(len(self._steps)) if each not in self._claims]
        self._invariants: dict[int, Invariant] = {}

    def dependencies(self) -> dict[_Identity, _Focus]:
        found: dict[_Identity, _Focus] = {}
        run = Run(self._estate, self._settings)
        run.session = session = _NotingSession(self._estate, self._settings)
        with self._estate.trial():
            for position in range(len(self._steps)):
                if position not in self._claims:
                    self._passes(run, position, [])
                    continue
                take_defaults(self._estate, run)
                swayed = self._swayed(position)
                spare = self._spare(position, swayed)
                for item, targets in swayed.items():
                    focus = found.setdefault(_identity(item), {})
                    if item not in spare:
                        focus.setdefault(position, []).extend(targets)
        return {identity: {} for identity in session.noted} | found

    def survives(self, item: Removable, focus: _Focus) -> bool:
        if not (positions := sorted([*self._always, *focus])):
            return True
        run = Run(self._estate, self._settings)
        with self._estate.trial():
            withdraw(self._estate, item)
            try:
                return all(self._passes(run, each, focus.get(each, [])) for each in positions)
            except (LoadError, Undecided):
                return False

    def _passes(self, run: Run, position: int, securables: list[str]) -> bool:
        step = self._steps[position]
        if position in self._invariants:
            return self._invariants[position].holds_for(securables)
        if position in self._claims or isinstance(step[0], AssertFails):
            return judge(self._estate, run, step[0]) is None
        return not run.apply(step)

    def _spare(self, position: int, swayed: _Swayed) -> set[Grant]:
        invariant = self._invariants.get(position)
        if invariant is None or invariant.obtains or not grants_only_allow(self._estate.program):
            return set()
        grants = {
            item: targets
            for item, targets in swayed.items()
            if isinstance(item, Grant) and not item.grantee.startswith(names.RECIPIENT)
        }
        return spare_together(self._estate, invariant, grants) if grants else set()

    def _swayed(self, position: int) -> _Swayed:
        estate, claim = self._estate, self._claims[position]
        invariant = None
        if claim.is_single:
            targets, people = [_single_target(estate, claim)], None
        else:
            invariant = self._invariants[position] = Invariant(estate, claim)
            targets, people = list(invariant.targets), invariant.population
        # A grant never takes access away, so what is forbidden stays so without it.
        needs_grants = not claim.forbids or getattr(claim, "missing", None) is not None
        if people is None:
            people = [requests.resolve_principal(estate, claim.subject.names[0])]
        identities = _identities(estate, people) if needs_grants else set()
        # Many targets have the same containers, whose items are then looked at only once.
        targets_near = defaultdict[tuple[str, frozenset[str]], list[str]](list)
        obtains = invariant is not None and invariant.obtains
        lends_rights = cache(partial(_lends_rights, estate))
        for target in targets:
            around = (
                _within_reach(estate, invariant, target)
                if invariant and obtains
                else surroundings(estate, target)
            )
            # Views, functions and shares use their owners' grants.
            lenders = () if obtains else filter(lends_rights, around)
            owners = frozenset(filter(None, map(estate.facts.owner, lenders)))
            for near in around:
                targets_near[near, owners].append(target)
        holders = cache(lambda owners: identities | _identities(estate, owners))
        swayed: _Swayed = defaultdict(list)
        for (near, owners), nearby in targets_near.items():
            for item in _stated_on(estate, near, needs_grants):
                if obtains or _could_serve(estate, item, holders(owners)):
                    swayed[item] += nearby
        return swayed


def _single_target(estate: Estate, claim: AssertAccess | AssertSees) -> str:
    assert isinstance(claim.target, Ref | str)
    if isinstance(claim, AssertAccess):
        action = requests.resolve_action(claim.action)
        return requests.resolve_resource(estate, action, claim.target)
    if isinstance(claim.target, Ref) and claim.is_of_columns:
        return min(selection.named_column(estate, claim.target))
    return requests.resolve_resource(estate, "SELECT", claim.target)


def _within_reach(estate: Estate, invariant: Invariant, target: str) -> list[str]:
    """The securables that an OBTAIN search could touch. It may move a table to another schema."""
    around = invariant.prize(target).around
    catalogs = [each for each in around if estate.kind_of(each) == "CATALOG"]
    schemas = [schema for each in catalogs for schema in estate.facts.children(each)]
    return list({*around, *(near for each in schemas for near in surroundings(estate, each))})


def _lends_rights(estate: Estate, securable: str) -> bool:
    return estate.kind_of(securable) == "SHARE" or estate.facts.has_body(securable)


def _identities(estate: Estate, principals: Iterable[str]) -> set[str]:
    return set[str]().union(*(estate.evaluator.answers("acts_as", p, None) for p in principals))


def _could_serve(estate: Estate, item: Removable, identities: set[str]) -> bool:
    """False for a grant that can be of no use to any of these identities."""
    if not isinstance(item, Grant) or item.grantee in identities:
        return True
    is_workspaces = item.grantee in names.WORKSPACE_GROUPS
    is_recipient = item.grantee.startswith(names.RECIPIENT)
    return is_workspaces or is_recipient or estate.facts.is_role_group(item.grantee)


def _stated_on(estate: Estate, securable: str | None, with_grants: bool) -> list[Removable]:
    """What can be removed from one securable, or with None from any."""
    facts, found = estate.facts, list[Removable]()
    if with_grants:
        found += facts.grants() if securable is None else facts.grants_on(securable)
        found += facts.share_grants(securable)
    found += facts.bindings(securable)
    return [*found, *facts.direct_protections(securable), *facts.policies(securable)]


def _identity(item: Removable) -> _Identity:
    """What stays the same when a test renames the item's table or column."""
    if isinstance(item, Grant):
        return item.origin, item.privilege, item.grantee
    return item.origin, type(item), item.workspace if isinstance(item, Binding) else item.id


def _described(describe: Callable[[str], str], item: Removable) -> tuple[str, str]:
    securable = describe(item.securable)
    if isinstance(item, Grant):
        is_shared = item.grantee.startswith(names.RECIPIENT)
        grantee = describe(item.grantee) if is_shared else item.grantee
        return "grant", f"{item.privilege} on {securable} to {grantee}"
    if isinstance(item, Binding):
        return "binding", f"{securable} to workspace {item.workspace}"
    if isinstance(item, Policy):
        return "policy", f"{item.name} on {securable}"
    if item.is_mask:
        return "mask", f"on {item.securable}.{item.column}"
    return "row filter", f"on {securable}"
