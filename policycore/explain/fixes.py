"""Ways to get a request allowed: the smallest fix, and groups to join instead.

A fix is found by trying it: its statements are applied, checked and undone.
"""

from collections.abc import Iterable
from typing import NamedTuple

from policycore.datalog.proofs import Fact, Failure
from policycore.decision.requests import Request
from policycore.explain.explanation import GroupOffer, Remedy
from policycore.explain.groups import count_members, groups_with, holdings_by_identity, widest_gifts
from policycore.explain.reasons import Narrator
from policycore.explain.wording import Wording, as_member
from policycore.language.quoting import quote
from policycore.metastore import names, values
from policycore.metastore.apply import try_sql
from policycore.metastore.estate import Estate, until_changed
from policycore.metastore.session import Session, Settings

_MOST_ROUNDS = 4  # one fix can uncover the need for another
_MOST_OFFERS = 2
_MOST_GIFTS = 3


class _Rehearsal(Session):
    """A trusted session that records the authority that each statement would need."""

    def __init__(self, estate: Estate, workspace: str) -> None:
        super().__init__(estate, Settings({}))
        self.workspace = workspace
        self.demands: list[Fact] = []

    def require(self, action: str, securable: str) -> None:
        self.require_that("may", action, securable, self.workspace, "serverless")

    def require_that(self, predicate: str, *arguments: str) -> None:
        self.demands.append(Fact(predicate, arguments))


class _Tried(NamedTuple):
    mark: int  # to undo to, for the facts as they were before the statement
    demands: list[Fact]  # the authority that it needs


def smallest_fix(estate: Estate, request: Request, failures: list[Failure]) -> list[Remedy]:
    with estate.trial():
        tried = _sufficient(estate, request, failures)
        statements = _necessary(estate, request, tried)
    remedies = []
    for group in _by_target(statements):
        needed = tuple(dict.fromkeys(demand for sql in group for demand in tried[sql].demands))
        remedies.append(Remedy(f"{_merged(group)};", _runners(estate, needed, request.workspace)))
    return remedies


def through_a_group(
    estate: Estate, request: Request, fix: list[str]
) -> tuple[str, list[str]] | None:
    """One of the principal's groups, and the fix with its grants made to that group instead.

    A grant to one person outlives their job. The smallest group is chosen, from those that already
    hold something on the securable or its containers if there are any.
    """
    facts, name = estate.facts, values.caller_name(request.principal)
    own = f" TO {quote(name)};"
    if estate.kind_of_principal(name) != "USER" or not any(sql.endswith(own) for sql in fix):
        return None
    way = names.with_containers(request.securable)
    # To give back what a group has lost would undo someone's decision.
    have_lost = {lost.grant.grantee for each in way for lost in facts.lost_grants(each)}
    fit = {g for g in facts.groups_of(name) if not (g in have_lost or facts.local_workspace(g))}
    if not fit:
        return None
    near = {grantee for each in way for _, grantee in facts.privileges_granted_on(each)}
    group = min(fit & near or fit, key=lambda each: (count_members(estate, each), each))
    changed = [f"{s.removesuffix(own)} TO {quote(group)};" if s.endswith(own) else s for s in fix]
    with estate.trial():
        return (group, changed) if _gets_allowed(estate, request, changed) else None


def _sufficient(estate: Estate, request: Request, failures: list[Failure]) -> dict[str, _Tried]:
    """Applies statements that get the request allowed, and gives them. Maybe none."""
    session, wording = _Rehearsal(estate, request.workspace), Wording(estate)
    tried: dict[str, _Tried] = {}
    for _ in range(_MOST_ROUNDS):
        for sql in dict.fromkeys(wording.say(each.fact, "fix") for each in failures):
            session.demands = []
            tried[sql] = _Tried(tried[sql].mark if sql in tried else estate.mark(), session.demands)
            if not sql or not try_sql(session, sql):
                return {}
        if estate.proves(request.goal):
            return tried
        failures = Narrator(estate).failures(request.goal)
    return {}


def _necessary(estate: Estate, request: Request, tried: dict[str, _Tried]) -> list[str]:
    """The statements, less those that the fix works without. It undoes them from the last."""
    if len(tried) < 2:
        return list(tried)
    later: list[str] = []
    for sql in reversed(tried):
        estate.undo_to(tried[sql].mark)
        if not _gets_allowed(estate, request, later):
            later.insert(0, sql)
    return later


def _gets_allowed(estate: Estate, request: Request, statements: list[str]) -> bool:
    """Call it in a trial."""
    session = _Rehearsal(estate, request.workspace)
    return all(try_sql(session, each) for each in statements) and estate.proves(request.goal)


def _by_target(statements: list[str]) -> Iterable[list[str]]:
    """Groups the grants on one securable to one principal. Other statements stand alone."""
    groups: dict[str, list[str]] = {}
    for sql in statements:
        target = sql.partition(" ON ")[2] if sql.startswith("GRANT ") else sql
        groups.setdefault(target, []).append(sql)
    return groups.values()


def _merged(group: list[str]) -> str:
    if len(group) == 1:
        return group[0]
    privileges = [sql.partition(" ON ")[0].removeprefix("GRANT ") for sql in group]
    return f"GRANT {', '.join(privileges)} ON {group[0].partition(' ON ')[2]}"


@until_changed
def _runners(estate: Estate, demands: tuple[Fact, ...], workspace: str) -> tuple[str, ...]:
    """Who has all this authority, in this workspace or one that the securable is bound to."""
    ask, holds = estate.evaluator.answers, estate.evaluator.holds
    subject = next((row[1] for name, row in demands if name == "may"), names.METASTORE)
    workspaces = {workspace: None}
    for root in ask("root", subject, None):
        workspaces |= dict.fromkeys(estate.facts.bound_workspaces(root))

    def meets(who: str, demand: Fact, place: str) -> bool:
        if demand.predicate != "may":
            return holds(demand.predicate, who, *demand.row)
        action, securable, _, compute = demand.row
        return holds("may", who, action, securable, place, compute)

    def may_run(who: str) -> bool:
        return any(all(meets(who, each, place) for each in demands) for place in workspaces)

    return tuple(filter(may_run, sorted(ask("worth_asking", subject, workspace, None))))


def group_offers(estate: Estate, request: Request, failures: list[Failure]) -> list[GroupOffer]:
    """The groups whose membership is enough, starting with those that give the least besides."""
    evaluator, wording = estate.evaluator, Wording(estate)
    needs = [wording.columns(each.fact) for each in failures if wording.has(each.fact, "needs")]
    if len(needs) < len(failures) or {each["Principal"] for each in needs} != {request.principal}:
        return []
    wanted = {(each["Securable"], each["Privilege"]) for each in needs}
    candidates = set.intersection(*[groups_with(estate, *each) for each in wanted])
    name = values.caller_name(request.principal)
    held = evaluator.answers("acts_as", request.principal, None)
    ranked = []
    for group in candidates:
        holdings = holdings_by_identity(estate, group)
        gained = holdings.keys() - held
        ranked.append((sum(map(holdings.__getitem__, gained)), group, gained))
    offers: list[GroupOffer] = []
    for weight, group, gained in sorted(ranked):
        joined = request._replace(principal=values.vouch(name, [*held, group])).goal
        is_cycle = name in holdings_by_identity(estate, group)
        if is_cycle or not estate.proves(joined):
            continue
        statement = f"ALTER GROUP {quote(group)} ADD {as_member(estate, name)};"
        asked_for = sum(bool(estate.facts.grant(*each, to)) for each in wanted for to in gained)
        widest = widest_gifts(estate, gained, wanted, _MOST_GIFTS)
        gifts = tuple(f"{what} on {names.plain(where)}" for where, what in widest)
        offers.append(GroupOffer(group, statement, gifts, weight - asked_for))
        if len(offers) == _MOST_OFFERS:
            break
    return offers
