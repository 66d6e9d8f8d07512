"""Grants: those on a securable, those that it inherits too, and GRANT and REVOKE."""

from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header

from policycore.decision import show
from policycore.decision.show import GrantRow
from policycore.metastore import names
from policycore.metastore.privileges import OLD_SPELLINGS, PRIVILEGES
from policycore.server.calls import Call, Calling, View
from policycore.server.catalog import finding
from policycore.server.catalog.bodies import Body
from policycore.server.catalog.changing import found
from policycore.server.catalog.pages import Paging, page
from policycore.server.catalog.scripts import Script
from policycore.server.paging import Pager
from policycore.server.refusals import Refused
from policycore.sources.records import spelled

_KNOWN = {*PRIVILEGES, *(old for of_kind in OLD_SPELLINGS.values() for old in of_kind)}
# The client of the open-source Unity Catalog reads USE CATALOG, and fails on USE_CATALOG.
_SPELLS_WITH_SPACES = "OpenAPI-Generator/"

UserAgent = Annotated[str, Header(include_in_schema=False)]
router = APIRouter()


class Change(Body):
    principal: str
    add: list[str] | None = None
    remove: list[str] | None = None


class Changes(Body):
    changes: list[Change] | None = None


@router.get("/permissions/{securable_type}/{full_name}")
def get_permissions(
    securable_type: str,
    full_name: str,
    call: Calling,
    pager: Paging,
    principal: str = "",
    user_agent: UserAgent = "",
) -> dict[str, Any]:
    """The grants on the securable itself. Who may not see them all sees their own."""
    with call.viewing("show_grants", resource=full_name) as view:
        securable = finding.find(view, finding.kind_named(securable_type), full_name)
        finding.require_reach(view, securable)
        return _direct(view, securable, principal, pager, user_agent)


@router.get("/shares/{name}/permissions")
def get_share_permissions(name: str, call: Calling, pager: Paging) -> dict[str, Any]:
    return get_permissions("share", name, call, pager)


@router.get("/effective-permissions/{securable_type}/{full_name}")
def get_effective_permissions(
    securable_type: str, full_name: str, call: Calling, pager: Paging, principal: str = ""
) -> dict[str, Any]:
    """With those that are inherited. For one principal, also those of its groups."""
    with call.viewing("show_grants", resource=full_name) as view:
        securable = finding.find(view, finding.kind_named(securable_type), full_name)
        finding.require_reach(view, securable)

        def effective(row: GrantRow) -> dict[str, str]:
            privilege = {"privilege": finding.as_enum(row.actionType)}
            if (row.objectType, row.objectKey) == names.split(securable):
                return privilege
            source = {"inherited_from_type": row.objectType, "inherited_from_name": row.objectKey}
            return privilege | source

        rows = show.grants_on(view.estate, securable, view.principal, view.workspace)
        if principal:
            asked = _stored(view, principal)
            rows = [
                r for r in rows if view.holds("sees_grant_reach", securable, r.principal, asked)
            ]
        return _assignments(rows, pager, effective)


@router.patch("/permissions/{securable_type}/{full_name}")
def update_permissions(
    securable_type: str, full_name: str, body: Changes, call: Calling, user_agent: UserAgent = ""
) -> dict[str, Any]:
    """All the changes are made, or none."""
    securable = _change(call, finding.kind_named(securable_type), full_name, body.changes or [])
    with call.viewing("show_grants", resource=full_name) as view:
        return _direct(view, securable, "", None, user_agent)


@router.patch("/shares/{name}/permissions")
def update_share_permissions(name: str, body: Changes, call: Calling) -> dict[str, Any]:
    return update_permissions("share", name, body, call)


def _change(call: Call, kind: str, full_name: str, changes: list[Change]) -> str:
    securable, exact_kind = found(call, kind, full_name)
    script = Script()
    target = script.target(securable, exact_kind)
    for change in changes:
        grantee = f"{'RECIPIENT ' * (kind == 'SHARE')}{script.name(change.principal)}"
        added, removed = _privileges(change.add), _privileges(change.remove)
        if set(added) & set(removed):
            raise Refused(400, "one change cannot both add and remove a privilege")
        if removed:  # first, since revoking ALL PRIVILEGES takes the others with it
            script.add("REVOKE", ", ".join(removed), "ON", target, "FROM", grantee)
        if added:
            script.add("GRANT", ", ".join(added), "ON", target, "TO", grantee)
    script.run(call)
    return securable


def _privileges(written: list[str] | None) -> list[str]:
    """A privilege cannot be a parameter, so only our own spelling of it reaches the statement."""
    privileges = list(map(spelled, written or ()))
    if unknown := [each for each in privileges if each not in _KNOWN]:
        raise Refused(400, f"there is no privilege {unknown[0][:80]}")
    return privileges


def _direct(
    view: View, securable: str, principal: str, pager: Pager | None, user_agent: str
) -> dict[str, Any]:
    rows = [
        row
        for row in show.grants_on(view.estate, securable, view.principal, view.workspace)
        if (row.objectType, row.objectKey) == names.split(securable)
        and (not principal or row.principal == _stored(view, principal))
    ]
    spell = str if user_agent.startswith(_SPELLS_WITH_SPACES) else finding.as_enum
    whole = Pager(None, len(rows), None)
    return _assignments(rows, pager or whole, lambda row: spell(row.actionType))


def _stored(view: View, principal: str) -> str:
    is_known = view.estate.kind_of_principal(principal)
    return principal if is_known else names.guess_principal(principal)[1]


def _assignments(
    rows: list[GrantRow], pager: Pager, describe: Callable[[GrantRow], object]
) -> dict[str, Any]:
    held = defaultdict(list)
    for row in rows:
        held[row.principal].append(describe(row))
    return page(
        pager,
        "privilege_assignments",
        pager.rest_of(sorted(held)),
        lambda grantee: {"principal": grantee, "privileges": held[grantee]},
    )
