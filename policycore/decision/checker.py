"""Answers the checks that miss the cache, and fills it. The caller holds the engine's lock.

An engine's first checks go to the `Decider`. Once it has had many, the rules are worked out ahead
for each set of sibling securables (`plans.py`), and a check is then a few look-ups and set tests.
"""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.program import Row
from policycore.datalog.staging import AskAgain
from policycore.decision import requests
from policycore.decision.cache import DecisionCache, Key
from policycore.decision.columns import Narrower, stored_names
from policycore.decision.decider import Decider
from policycore.decision.decisions import ALLOWED, DENIED, Decision
from policycore.decision.requests import Request
from policycore.language.tokens import SURROGATE
from policycore.metastore.estate import Estate

if TYPE_CHECKING:
    from policycore.decision.plans import Planner

PLANS_FROM = 500  # checks. Fewer would not repay the tenth of a second that the first plans take.
_LARGE = 200  # principals
_MOST_ADMITTED_AHEAD = 50_000
_COMMONEST_ACTIONS = ("SELECT", "MODIFY", "DESCRIBE")

Who = Any  # a principal as written, or what `vouched` gives
_PRIVATE_MARK = object()  # in a tuple that is a key, so that no argument of a caller can equal it
_DEFAULT_COMPUTE = "serverless"


def vouched(principal: str, groups: tuple[str, ...]) -> Who:
    return principal, groups, _PRIVATE_MARK


def name_and_groups(who: Who) -> tuple[str, tuple[str, ...] | None]:
    return who[:2] if type(who) is tuple and who[-1:] == (_PRIVATE_MARK,) else (who, None)


def raise_for_wrong_type(
    estate: Estate,
    who: Who,
    action: str,
    resource: str,
    workspace: str | None,
    compute: str,
    columns: tuple[str, ...] | None,
) -> None:
    """Raises `RequestError` for a part that is no string, and so could be no key."""
    name, groups = name_and_groups(who)
    requests.resolve(estate, name, action, resource, requests.Context(workspace, compute, groups))
    stored_names.__wrapped__(columns or ())


def _place(workspace: str | None, compute: str) -> tuple[str, str]:
    """As `requests.resolve_place`, which the usual places can do without."""
    if compute == _DEFAULT_COMPUTE:
        if workspace is None:
            return "", _DEFAULT_COMPUTE
        if type(workspace) is str and workspace.isascii():
            return workspace, _DEFAULT_COMPUTE
    return requests.resolve_place(requests.Context(workspace, compute))


class Checker:
    def __init__(self, estate: Estate, decider: Decider, cache_size: int) -> None:
        self.cache = DecisionCache(cache_size)
        self._estate, self._decider = estate, decider
        self._unplanned = 0
        self._planner: Planner | None = None
        self._stage: Any = None
        self._siblings_of: Callable[[str], Any] = dict[str, Any]().get
        self._asker_of: Callable[[Who], Any] = dict[Who, Any]().get
        self._names = requests.PlainNames(estate)
        self._narrower = Narrower(estate)
        estate.store.on_write = None  # it would slow a load, so the first check sets it

    def check(
        self,
        who: Who,
        action: str,
        resource: str,
        workspace: str | None,
        compute: str,
        key: Key | None,
    ) -> Decision:
        """The decision is cached under `key`, if there is one."""
        siblings, asker = self._siblings_of(resource), self._asker_of(who)
        place = "" if workspace is None else workspace
        if (
            siblings is None
            or asker is None
            or type(place) is not str
            or (not place.isascii() and SURROGATE.search(place))
            or not (
                plan := siblings.get(
                    action if compute == _DEFAULT_COMPUTE else (action, compute, _PRIVATE_MARK)
                )
            )
        ):
            return self._check_as_written(who, action, resource, workspace, compute, key)
        try:  # see `plans.py` for the slots of a plan, and `AskerRecord` for those of an asker
            if not plan[0](plan, asker, resource, place, None):
                decision = DENIED
            elif plan[1] is None:
                decision = ALLOWED
            else:
                decision = plan[1](asker, resource, place)
        except AskAgain:
            return self.check(who, action, resource, workspace, compute, key)
        if key is not None:
            cache = self.cache
            if self._stage.read_untracked_facts or not cache.room:
                self._stage.read_untracked_facts = False
                cache.keep_until_next_write(key, decision)
            else:
                cache.room -= 1
                cache.decisions[key] = decision
                asker[0].append(key)
                siblings.keys_of_answers.append(key)
        return decision

    def check_columns(
        self,
        who: Who,
        action: str,
        resource: str,
        workspace: str | None,
        compute: str,
        columns: tuple[str, ...],
        key: Key | None,
    ) -> Decision:
        wanted = stored_names(columns)
        decision = self.check(who, action, resource, workspace, compute, None)
        if decision.allowed:
            if action not in (self._siblings_of(resource) or ()):
                resource = self._names.resolve(requests.resolve_action(action), resource)
            decision = self._narrower.narrowed(decision, resource, wanted)
        if key is not None:
            self.cache.keep_until_next_write(key, decision)
        return decision

    def resolve(
        self, who: Who, action: str, resource: str, workspace: str | None, compute: str
    ) -> Request:
        """As `requests.resolve`, which it spares where it can."""
        if action not in (self._siblings_of(resource) or ()):  # a plan is kept under stored names
            action = requests.resolve_action(action)
            resource = self._names.resolve(action, resource)
        workspace, compute = _place(workspace, compute)
        return tuple.__new__(Request, (self.principal(who), action, resource, workspace, compute))

    def principal(self, who: Who) -> str:
        """The stored name, with any groups."""
        if asker := self._asker_of(who):
            return asker[1]  # type: ignore[no-any-return]
        return requests.resolve_principal(self._estate, *name_and_groups(who))

    def plan_ahead(self) -> None:
        """Make now the plans that the first checks of a large estate would wait for."""
        principals = self._estate.facts.principal_names()
        if len(principals) >= _LARGE and (planner := self._start_planning()):
            planner.plan_ahead(_COMMONEST_ACTIONS, _DEFAULT_COMPUTE)
            for principal in islice(principals, _MOST_ADMITTED_AHEAD):
                self._admit(principal)

    def _check_as_written(
        self,
        who: Who,
        action: str,
        resource: str,
        workspace: str | None,
        compute: str,
        key: Key | None,
    ) -> Decision:
        """The request needs resolving, or there is no plan or no record of the asker yet."""
        action = requests.resolve_action(action)
        if not self._asker_of(who):
            self._admit(who)
        securable = self._names.resolve(action, resource)
        workspace, compute = _place(workspace, compute)
        label = action if compute == _DEFAULT_COMPUTE else (action, compute, _PRIVATE_MARK)
        has_plan = label in (self._siblings_of(securable) or ())
        if not (
            type(workspace) is str  # and no subclass
            and (has_plan or self._plan(securable, action, compute, label))
            and (self._asker_of(who) or self._admit(who))  # a new plan may need more of a record
        ):
            request = Request(self.principal(who), action, securable, workspace, compute)
            decision = self._decider.decide(request)
        elif securable == resource:
            return self.check(who, action, securable, workspace, compute, key)
        else:  # what the name means may change with any write
            decision = self.check(who, action, securable, workspace, compute, None)
        if key is not None:
            self.cache.keep_until_next_write(key, decision)
        return decision

    def _plan(self, securable: str, action: str, compute: str, label: Hashable) -> bool:
        self._unplanned += 1
        if self._unplanned == PLANS_FROM:
            self._start_planning()
        if self._planner is None:
            return False
        self._planner.stage.make_room()
        asks_may = Request("", action, securable, "", compute).goal.predicate == "may"
        return asks_may and self._planner.plan(securable, action, compute, label)

    def _admit(self, who: Who) -> bool:
        """Makes the asker's record, if plans are in use. Either way it raises for a bad name."""
        self._estate.store.on_write = self._hear_of  # every first check comes this way
        # A record of each name that nobody knows would only crowd out the others.
        planner, is_vouched = self._planner, name_and_groups(who)[1] is not None
        if not (planner and is_vouched):
            is_known = self._estate.kind_of_principal(self.principal(who))
            if not (planner and is_known):
                return False
        planner.stage.make_room()
        planner.stage.add_asker(who, partial(self._asker_name, planner, who))
        return True

    def _asker_name(self, planner: "Planner", who: Who) -> str:
        return requests.resolve_principal(planner.watched, *name_and_groups(who))

    def _start_planning(self) -> "Planner | None":
        if self._planner is None and isinstance(self._estate.evaluator, CompiledEvaluator):
            from policycore.decision.plans import Planner  # a command seldom gets this far

            self._planner = Planner(self._estate, self.cache)
            stage = self._stage = self._planner.stage
            self._siblings_of, self._asker_of = stage.sorter.siblings_of.get, stage.askers.get
            self.cache.key_lists = stage.key_lists
            self._estate.store.on_write = self._hear_of
        return self._planner

    def _hear_of(self, row: Row) -> None:
        if keys := self.cache.until_next_write:
            self.cache.drop(keys)
        if self._stage:
            self._stage.hear_of(row)
