"""The groups that the principal could join instead of the fix, and what else each would give."""

from collections.abc import Collection
from heapq import nsmallest
from itertools import repeat

from policycore.datalog.proofs import Failure
from policycore.decision.requests import Request
from policycore.explain.explanation import GroupOffer
from policycore.explain.wording import Wording, as_member
from policycore.language.quoting import quote
from policycore.metastore import names, values
from policycore.metastore.estate import Estate
from policycore.unknowns import split_dots

Gift = tuple[str, str]  # a securable, and a privilege on it or "ownership"

_MOST_OFFERS = 2
_MOST_GIFTS = 3


def group_offers(estate: Estate, request: Request, failures: list[Failure]) -> list[GroupOffer]:
    """The groups whose membership is enough, starting with those that give the least besides."""
    evaluator, wording = estate.evaluator, Wording(estate)
    needs = [wording.columns(each.fact) for each in failures if wording.has(each.fact, "needs")]
    if len(needs) < len(failures) or {each["Principal"] for each in needs} != {request.principal}:
        return []
    wanted = {(each["Securable"], each["Privilege"]) for each in needs}
    holders = (
        evaluator.answers("group_with_privilege", what, where, None) for where, what in wanted
    )
    candidates = set.intersection(*holders)
    name = values.caller_name(request.principal)
    held = evaluator.answers("acts_as", request.principal, None)
    gained = {group: evaluator.answers("acts_as", group, None) - held for group in candidates}
    weights = {group: _count_holdings(estate, gained[group]) for group in candidates}
    offers: list[GroupOffer] = []
    for group in sorted(candidates, key=lambda each: (weights[each], each)):
        joined = request._replace(principal=values.vouch(name, [*held, group])).goal
        is_cycle = evaluator.holds("acts_as", group, name)
        if is_cycle or not estate.proves(joined):
            continue
        statement = f"ALTER GROUP {quote(group)} ADD {as_member(estate, name)};"
        asked_for = sum(bool(estate.facts.grant(*n, g)) for n in wanted for g in gained[group])
        widest = _widest_gifts(estate, gained[group], wanted)
        gifts = tuple(f"{what} on {names.plain(where)}" for where, what in widest)
        offers.append(GroupOffer(group, statement, gifts, weights[group] - asked_for))
        if len(offers) == _MOST_OFFERS:
            break
    return offers


def _count_holdings(estate: Estate, groups: set[str]) -> int:
    facts = estate.facts
    return sum(
        len(facts.privileges_granted_to(each)) + len(facts.owned_by(each)) for each in groups
    )


def _widest_gifts(estate: Estate, groups: set[str], wanted: Collection[Gift]) -> list[Gift]:
    """A few of the other things that the groups hold: catalogs, then schemas, then the rest."""
    gifts: list[Gift] = []
    for group in groups:
        gifts += estate.facts.privileges_granted_to(group)
        gifts += zip(estate.facts.owned_by(group), repeat("ownership"))
    containers = {gift for gift in gifts if len(split_dots(gift[0])) < 3}
    widest = sorted(
        containers.difference(wanted), key=lambda gift: (len(split_dots(gift[0])), gift)
    )
    if len(widest) < _MOST_GIFTS:
        widest += nsmallest(_MOST_GIFTS, set(gifts).difference(containers, wanted))
    return widest[:_MOST_GIFTS]
