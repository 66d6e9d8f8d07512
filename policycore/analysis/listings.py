"""Who can, and what can: the rules, asked backwards."""

from collections.abc import Collection
from typing import NamedTuple

from policycore.analysis.audiences import Question
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.proofs import Fact
from policycore.decision import requests
from policycore.decision.requests import Asker, Context
from policycore.errors import Origin
from policycore.explain.reasons import Narrator
from policycore.metastore import names
from policycore.metastore.estate import Estate


class Holding(NamedTuple):
    securable: str
    privilege: str  # or "OWNER", or a role
    through: str  # the principal itself, or a group
    origin: Origin


def who_can(estate: Estate, action: str, resource: str, context: Context) -> list[str]:
    return list(Question(estate, requests.resolve_action(action), resource, context).audience())


def who_sees(estate: Estate, resource: str, context: Context) -> list[str]:
    return list(Question(estate, None, resource, context).audience())


def what_can(estate: Estate, asker: Asker, action: str) -> list[str]:
    action = requests.resolve_action(action)
    found = allowed_securables(estate, asker, action)
    return sorted([requests.public_name(estate, action, each) for each in found])


def allowed_securables(estate: Estate, asker: Asker, action: str) -> Collection[str]:
    """By their stored names, in no particular order."""
    principal, workspace, compute = asker
    if principal and principal.startswith(names.RECIPIENT):
        return list(estate.evaluator.answers("receives", principal, action, None))
    query = Query("may", (Slot.GIVEN, action, Slot.OPEN, Slot.GIVEN, compute))
    return list(estate.evaluator.prepare(query)(principal, workspace))


def holdings(estate: Estate, principal: str) -> list[Holding]:
    """All that a principal holds, where it was given, whether or not it can be used."""
    narrator, found = Narrator(estate), []
    for row in sorted(estate.evaluator.ask("given_to_principal", principal, None, None, None)):
        _, securable, privilege, identity = row
        origin = narrator.origin_of(Fact("given_to_principal", row))
        name = securable if privilege.startswith("WORKSPACE ") else estate.as_sql(securable)
        found.append(Holding(name, privilege, identity, origin))
    return found
