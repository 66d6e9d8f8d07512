"""Users, service principals and groups, for reading, as SCIM lists them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from policycore.metastore import names
from policycore.server import ordered
from policycore.server.calls import Calling, View
from policycore.server.paging import USUAL_SIZE, Size
from policycore.server.refusals import Refused, unsupported

# A name that no source declares is taken for a group, as `policycore import` does everywhere.
_KINDS = {"Users": ("USER",), "ServicePrincipals": ("SERVICE PRINCIPAL",)}
_KINDS |= {"Groups": ("GROUP", "PRINCIPAL")}  # type: ignore[dict-item]
_ACCOUNT = "/api/2.0/account/scim/v2"

Sort = Literal["Users", "ServicePrincipals", "Groups"]
router = APIRouter()


@router.get("/api/2.0/preview/scim/v2/Me")
async def get_caller(call: Calling) -> dict[str, Any]:
    return {"id": _id(call.caller.principal), "userName": call.caller.principal}


@router.get(f"{_ACCOUNT}/{{sort}}")
def list_principals(
    sort: Sort,
    call: Calling,
    start: Annotated[int, Query(alias="startIndex", ge=1)] = 1,
    count: Size = USUAL_SIZE,
    condition: Annotated[str, Query(alias="filter")] = "",
) -> dict[str, Any]:
    if condition:
        raise unsupported("a filter is not supported")
    with call.viewing("list", kind=sort) as view:
        _require_admin(view)
        everyone = ordered.principals(view.estate, _KINDS[sort])
        admins = view.facts.account_admins()
        shown = [_resource(view, each, each in admins) for each in everyone[start - 1 :][:count]]
    return {"totalResults": len(everyone), "startIndex": start, "Resources": shown}


@router.get(f"{_ACCOUNT}/Groups/{{group_id}}")
def get_group(group_id: str, call: Calling) -> dict[str, Any]:
    try:
        group = bytes.fromhex(group_id).decode()
    except ValueError:
        group = ""
    with call.viewing("describe", name=group) as view:
        _require_admin(view)
        if view.estate.kind_of_principal(group) not in _KINDS["Groups"]:
            raise Refused(404, "Group does not exist.", "RESOURCE_DOES_NOT_EXIST")
        members = [{"value": _id(m), "display": m} for m in sorted(view.facts.members_of(group))]
        return _resource(view, group, group in view.facts.account_admins()) | {"members": members}


def _require_admin(view: View) -> None:
    if not view.rules.holds("sees_directory", view.principal):
        raise Refused(403, "only an account admin or the metastore admin may list principals")


def _id(name: str) -> str:
    return name.encode().hex()


def _resource(view: View, name: str, is_admin: bool) -> dict[str, Any]:
    principal = view.facts.principal(name)
    assert principal is not None
    described = {"id": _id(name), "roles": [{"value": "account_admin"}] if is_admin else []}
    if principal.kind in _KINDS["Groups"]:
        is_local = principal.local_workspace or name in names.WORKSPACE_GROUPS
        sort = "WorkspaceGroup" if is_local else "Group"
        return described | {"displayName": name, "meta": {"resourceType": sort}}
    key = "userName" if principal.kind == "USER" else "applicationId"
    return described | {
        key: name,
        "displayName": principal.display_name,
        "active": principal.is_active,
    }
