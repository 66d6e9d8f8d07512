"""Finds the grants, bindings, masks and policies whose removal, alone, would fail no test.

Each verdict comes from removing the thing and playing a test again. To keep that linear, a first
run notes what each step of the test could depend on. A replay then judges only the assertions that
could notice the removal, and of an invariant only the securables that could.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from policycore.analysis import selection
from policycore.decision import requests
from policycore.engine.execution import Run
from policycore.errors import LoadError, Origin
from policycore.language.assertions import AssertAccess, AssertFails, Assertion, AssertSees
from policycore.language.statements import Ref, Statement
from policycore.metastore import names
from policycore.metastore.effects import protections
from policycore.metastore.estate import Estate
from policycore.metastore.session import Session, Settings
from policycore.testing.escalation import Undecided
from policycore.testing.invariants import Invariant
from policycore.testing.judging import judge, take_defaults
from policycore.testing.runner import Case, Suite
from policycore.testing.surroundings import surroundings

_GRANTS = ("granted", "share_granted")
_RELATIONS = (*_GRANTS, "bound", "attached", "policy")


class Item(NamedTuple):
    """One fact whose removal can be tried."""

    origin: Origin
    relation: str
    row: tuple[str, ...]

    @property
    def identity(self) -> tuple[object, ...]:
        """What stays the same when a test renames its table or column."""
        kept = self.row[1:] if self.relation == "granted" else self.row[-1:]
        return self.origin, self.relation, *kept


class Untested(NamedTuple):
    origin: Origin
    kind: str  # "grant", "binding", "mask", "row filter" or "policy"
    text: str


class Coverage:
    """Give it each test that passes, then read `untested`."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate.fork()
        self._settings = estate.settings
        self._pending: dict[tuple[object, ...], list[Item]] = {}
        self.total = 0
        for relation in _RELATIONS:
            for row, origin in estate.store.origins(relation).items():
                if estate.kind_of(row[0]) != "DROPPED TABLE":
                    item = Item(origin, relation, row)
                    self._pending.setdefault(item.identity, []).append(item)
                    self.total += 1

    def add(self, suite: Suite, case: Case) -> None:
        before = [] if case is suite.set_up else suite.set_up.statements
        statements = [each for each in before if not isinstance(each, Assertion)]
        test = _Test(self._estate, self._settings, [*statements, *case.statements])
        for identity, focus in test.dependencies().items():
            if items := self._pending.get(identity):
                self._pending[identity] = [each for each in items if test.survives(each, focus)]

    def untested(self) -> list[Untested]:
        items = sorted(item for each in self._pending.values() for item in each)
        return [Untested(item.origin, *_described(self._estate, item)) for item in items]


# The assertions that could notice a removal, by position, each with the securables that could.
_Focus = dict[int, list[str]]


class _NotingSession(Session):
    """Notes the items that the fate of a statement could rest on."""

    def __init__(self, estate: Estate, settings: Settings) -> None:
        super().__init__(estate, settings)
        self._estate = estate
        self.noted: set[tuple[object, ...]] = set()

    def identify(self, ref: Ref) -> str:
        securable = super().identify(ref)
        self._note([securable], _RELATIONS[len(_GRANTS) :])
        return securable

    def require_that(self, predicate: str, *arguments: str) -> None:
        if self.principal is not None:
            for argument in arguments:
                self._note(surroundings(self._estate, argument), _RELATIONS)
        super().require_that(predicate, *arguments)

    def _note(self, securables: list[str], relations: tuple[str, ...]) -> None:
        self.noted.update(item.identity for item in _items(self._estate, securables, relations))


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

    def dependencies(self) -> dict[tuple[object, ...], _Focus]:
        found: dict[tuple[object, ...], _Focus] = {}
        run = Run(self._estate, self._settings)
        run.session = session = _NotingSession(self._estate, self._settings)
        with self._estate.trial():
            for position in range(len(self._steps)):
                if position not in self._claims:
                    self._passes(run, position, [])
                    continue
                take_defaults(self._estate, run)
                for target, items in self._in_sight(position):
                    for item in items:
                        found.setdefault(item.identity, {}).setdefault(position, []).append(target)
        return {identity: {} for identity in session.noted} | found

    def survives(self, item: Item, focus: _Focus) -> bool:
        run = Run(self._estate, self._settings)
        with self._estate.trial():
            _remove(run.session, item)
            positions = sorted([*self._always, *focus])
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

    def _in_sight(self, position: int) -> Iterator[tuple[str, Iterable[Item]]]:
        """Each securable that a claim is about, with the items that could sway it there."""
        estate, claim = self._estate, self._claims[position]
        invariant = None
        if claim.is_single:
            targets, people = [_single_target(estate, claim)], None
        else:
            invariant = self._invariants[position] = Invariant(estate, claim)
            targets, people = list(invariant.targets), invariant.population
        # A grant never takes access away, so what is forbidden stays so without it.
        needs_grants = not claim.forbids or getattr(claim, "missing", None) is not None
        relations = _RELATIONS if needs_grants else _RELATIONS[len(_GRANTS) :]
        if people is None:
            people = [requests.resolve_principal(estate, claim.subject.names[0])]
        identities = _identities(estate, people) if needs_grants else set()
        for target in targets:
            if invariant and invariant.obtains:
                yield target, _items(estate, _within_reach(estate, invariant, target), relations)
                continue
            around = surroundings(estate, target)
            # Views, functions and shares use their owners' grants.
            lenders = [each for each in around if _lends_rights(estate, each)]
            owners = filter(None, (estate.store.value("owner", each) for each in lenders))
            holders = identities | _identities(estate, owners) if lenders else identities
            items = _items(estate, around, relations)
            yield target, (each for each in items if _could_serve(estate, each, holders))


def _single_target(estate: Estate, claim: AssertAccess | AssertSees) -> str:
    assert isinstance(claim.target, Ref | str)
    if isinstance(claim, AssertAccess):
        action = requests.resolve_action(claim.action)
        return requests.resolve_resource(estate, action, claim.target)
    if isinstance(claim.target, Ref) and claim.is_of_columns:
        return min(selection.named_column(estate, claim.target))
    return requests.resolve_resource(estate, "SELECT", claim.target)


def _within_reach(estate: Estate, invariant: Invariant, target: str) -> list[str]:
    """A search may also take a table to any schema of its catalog."""
    around = invariant.prize(target).around
    catalogs = [each for each in around if estate.kind_of(each) == "CATALOG"]
    schemas = [schema for each in catalogs for schema in estate.store.bucket("parent", 1, each)]
    return list({*around, *(near for each in schemas for near in surroundings(estate, each))})


def _lends_rights(estate: Estate, securable: str) -> bool:
    return estate.kind_of(securable) == "SHARE" or bool(estate.store.value("definition", securable))


def _identities(estate: Estate, principals: Iterable[str]) -> set[str]:
    return set[str]().union(*(estate.evaluator.answers("acts_as", p, None) for p in principals))


def _could_serve(estate: Estate, item: Item, identities: set[str]) -> bool:
    grantee = item.row[-1]
    if item.relation != "granted" or grantee in identities or grantee in names.WORKSPACE_GROUPS:
        return True
    return bool(estate.store.bucket("role_group", 2, grantee))


def _items(estate: Estate, securables: list[str], relations: tuple[str, ...]) -> Iterator[Item]:
    for securable in securables:
        for relation in relations:
            for row in estate.store.with_value(relation, 0, securable):
                yield Item(estate.store.origin(relation, *row), relation, row)


def _remove(session: Session, item: Item) -> None:
    store, securable = session.store, item.row[0]
    store.remove(item.relation, item.row)
    if item.relation in ("attached", "policy"):
        protections.forget(session, item.row[-1])
    elif item.relation == "bound":
        store.remove("bound_read_only", item.row)
        brought_isolation = store.origin("isolated", securable) == item.origin
        if brought_isolation and not store.bucket("bound", 0, securable):
            store.remove("isolated", (securable,))


def _described(estate: Estate, item: Item) -> tuple[str, str]:
    securable, detail, last = estate.describe(item.row[0]), item.row[1], item.row[-1]
    if item.relation == "granted":
        return "grant", f"{detail} on {securable} to {last}"
    if item.relation == "share_granted":
        return "grant", f"SELECT on {securable} to {estate.describe(last)}"
    if item.relation == "bound":
        return "binding", f"{securable} to workspace {last}"
    if item.relation == "policy":
        return "policy", f"{detail} on {securable}"
    return ("mask", f"on {item.row[0]}.{detail}") if detail else ("row filter", f"on {securable}")
