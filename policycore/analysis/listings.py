"""Who can, and what can: the rules, asked backwards."""

from policycore.analysis.census import Census
from policycore.datalog.evaluator import Query, Slot
from policycore.decision import requests, sight
from policycore.decision.decider import Decider
from policycore.decision.estate import Estate
from policycore.decision.requests import Context, Recipient, Request
from policycore.metastore import names


def who_can(estate: Estate, action: str, resource: str, context: Context) -> list[str]:
    return allowed_principals(
        estate, requests.resolve(estate, names.EVERYONE, action, resource, context)
    )


def allowed_principals(estate: Estate, request: Request) -> list[str]:
    """Everyone who would be allowed the request, were it theirs."""
    _, action, securable, workspace, compute = request
    kind = estate.kind_of(securable)
    slots = Slot.OPEN, action, Slot.GIVEN, Slot.GIVEN, compute
    query = Query(request.goal.predicate, slots, (("kind", 2, kind),) if kind else ())
    found = estate.evaluator.prepare(query)(securable, workspace)
    return sorted([*found, *recipients(estate, action, securable)])


def recipients(estate: Estate, action: str, securable: str) -> list[Recipient]:
    return sorted(map(Recipient, estate.evaluator.answers("receives", None, action, securable)))


def what_can(estate: Estate, principal: str, action: str, context: Context) -> list[str]:
    action = requests.resolve_action(action)
    principal = requests.resolve_principal(estate, principal, context.groups)
    workspace, compute = requests.resolve_place(context)
    if principal.startswith(names.RECIPIENT):
        found = estate.evaluator.answers("receives", principal, action, None)
    else:
        query = Query("may", (Slot.GIVEN, action, Slot.OPEN, Slot.GIVEN, compute))
        found = estate.evaluator.prepare(query)(principal, workspace)
    return sorted([requests.public_name(estate, action, each) for each in found])


def who_sees(estate: Estate, resource: str, context: Context) -> list[str]:
    table, column = sight.resolve_column(estate, resource)
    request = requests.resolve(estate, names.EVERYONE, "SELECT", table, context)
    decider = Decider(estate)

    def is_exposed(principal: str, _securable: str = table) -> bool:
        asked = request._replace(principal=principal)
        return sight.sight(estate, decider, asked, column) in sight.EXPOSED

    census = Census([estate], request.compute)
    exposed = census.names_in(census.survey(is_exposed)(table).get(True, 0))
    return sorted([*exposed, *filter(is_exposed, recipients(estate, "SELECT", table))])
