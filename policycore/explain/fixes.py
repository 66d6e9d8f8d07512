"""The smallest fix, found by trying it: statements are applied, checked and undone."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, repeat

from policycore.datalog.proofs import Fact, Failure
from policycore.decision.estate import Estate
from policycore.decision.requests import Request
from policycore.explain.explanation import GroupOffer, Remedy
from policycore.explain.reasons import Narrator
from policycore.explain.wording import Wording
from policycore.language.parser import Item, parse
from policycore.language.quoting import quote
from policycore.language.variables import Variables
from policycore.metastore import names, values
from policycore.metastore.apply import apply_all
from policycore.metastore.session import Session, Settings

_MOST_ROUNDS = 4  # one fix can uncover the need for another
_MOST_OFFERS = 2
_MOST_GIFTS = 3
_MANY_GIFTS = 50


class _Rehearsal(Session):
    """A trusted session that notes the authority that a checked one would need."""

    def __init__(self, estate: Estate) -> None:
        super().__init__(estate.store, estate.evaluator, Settings({}))
        self.demands: list[Fact] = []

    def require(self, action: str, securable: str) -> None:
        self.require_that("may", action, securable, self.workspace, "serverless")

    def require_that(self, predicate: str, *arguments: str) -> None:
        self.demands.append(Fact(predicate, arguments))

    def run(self, sql: str) -> bool:
        return not apply_all(self, _parsed(sql), lambda denial: denial)


def smallest_fix(estate: Estate, request: Request, failures: list[Failure]) -> list[Remedy]:
    goal, session = request.goal, _Rehearsal(estate)
    session.workspace = request.workspace
    demands: dict[str, list[Fact]] = {}
    with estate.trial():
        for _ in range(_MOST_ROUNDS):
            statements = [Wording(estate).say(each.fact, "fix") for each in failures]
            for sql in dict.fromkeys(statements):
                session.demands = demands[sql] = []
                if not sql or not session.run(sql):
                    return []
            if estate.evaluator.holds(goal.predicate, *goal.row):
                break
            failures = Narrator(estate).failures(goal)
        else:
            return []
    session.demands = []
    needed = list(demands)
    for sql in reversed(needed) if len(needed) > 1 else ():
        others = [each for each in needed if each != sql]
        with estate.trial():
            if all(map(session.run, others)) and estate.evaluator.holds(goal.predicate, *goal.row):
                needed = others
    return [
        Remedy(f"{sql};", _runners(estate, [d for each in merged for d in demands[each]], request))
        for sql, merged in _merged(needed)
    ]


def _merged(statements: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Grants on one securable to one principal become one statement."""
    groups: dict[str, list[str]] = {}
    for sql in statements:
        groups.setdefault(sql.partition(" ON ")[2] if sql.startswith("GRANT ") else sql, []).append(
            sql
        )
    for rest, group in groups.items():
        privileges = ", ".join(sql.partition(" ON ")[0].removeprefix("GRANT ") for sql in group)
        yield f"GRANT {privileges} ON {rest}" if len(group) > 1 else group[0], group


def _runners(estate: Estate, demands: list[Fact], request: Request) -> tuple[str, ...]:
    """Who could run it, from the request's workspace or from one that the securable is bound to."""
    ask, holds = estate.evaluator.answers, estate.evaluator.holds
    subject = next((row[1] for name, row in demands if name == "may"), names.METASTORE)
    bound = [
        w for root in ask("root", subject, None) for w in estate.store.bucket("bound", 0, root)
    ]

    def may_run(who: str, workspace: str) -> bool:
        moved = ((n, (*row[:2], workspace, *row[3:]) if n == "may" else row) for n, row in demands)
        return all(holds(name, who, *row) for name, row in moved)

    stewards = sorted(ask("steward", subject, request.workspace, None))
    return tuple(s for s in stewards if any(may_run(s, w) for w in [request.workspace, *bound]))


def group_offers(estate: Estate, request: Request, failures: list[Failure]) -> list[GroupOffer]:
    """The groups that would do on their own, those that bring the least with them first."""
    evaluator, wording = estate.evaluator, Wording(estate)
    needs = [wording.columns(each.fact) for each in failures if wording.has(each.fact, "needs")]
    if len(needs) < len(failures) or {each["Principal"] for each in needs} != {request.principal}:
        return []
    candidates = set.intersection(
        *(evaluator.answers("holding_group", n["Privilege"], n["Securable"], None) for n in needs)
    )
    name = values.caller_name(request.principal)
    held = evaluator.answers("acts_as", request.principal, None)
    gained = {group: evaluator.answers("acts_as", group, None) - held for group in candidates}
    offers: list[GroupOffer] = []
    for group in sorted(candidates, key=lambda each: (_weight(estate, gained[each]), each)):
        joined = request._replace(principal=values.vouch(name, [*held, group])).goal
        is_cycle = evaluator.holds("acts_as", group, name)
        if not is_cycle and evaluator.holds(joined.predicate, *joined.row):
            statement = f"ALTER GROUP {quote(group)} ADD {wording.format_field(name, 'member')};"
            offers.append(GroupOffer(group, statement, *_gifts(estate, gained[group], needs)))
        if len(offers) == _MOST_OFFERS:
            break
    return offers


def _weight(estate: Estate, groups: set[str]) -> int:
    store = estate.store
    return sum(
        len(store.bucket("granted", 2, g)) + len(store.bucket("owner", 1, g)) for g in groups
    )


def _gifts(
    estate: Estate, groups: set[str], needs: list[dict[str, str]]
) -> tuple[tuple[str, ...], int]:
    """The widest of the other things that the groups hold, and how many there are."""
    store = estate.store
    granted = [store.bucket("granted", 2, group) for group in groups]
    owned = [store.bucket("owner", 1, group) for group in groups]
    wanted = {(each["Securable"], each["Privilege"]) for each in needs}
    count = sum(map(len, granted + owned)) - sum(
        need in each for need in wanted for each in granted
    )
    gifts = [*chain(*granted), *zip(chain(*owned), repeat("ownership"))]
    if len(gifts) > _MANY_GIFTS:  # too many to sort for a glance, and the widest are on containers
        gifts = [gift for gift in gifts if gift[0].count(".") < 2] or gifts
    widest = sorted(set(gifts) - wanted, key=lambda gift: (gift[0].count("."), gift))[:_MOST_GIFTS]
    return tuple(f"{what} on {names.plain(where)}" for where, what in widest), count


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> list[Item]:
    return list(parse(sql, "<fix>", Variables({})))
