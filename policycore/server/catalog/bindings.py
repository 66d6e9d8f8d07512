"""Which workspaces a catalog, a location or a credential is bound to."""

import hashlib
import re
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import StrictInt

from policycore.metastore.objects import Binding
from policycore.server.calls import Call, Calling, View
from policycore.server.catalog import finding
from policycore.server.catalog.bodies import Body
from policycore.server.catalog.pages import Paging, page
from policycore.server.catalog.scripts import Script
from policycore.server.paging import Pager
from policycore.server.refusals import Refused

WorkspaceId = StrictInt | str  # its ID, or its name

router = APIRouter()


class WorkspaceBinding(Body):
    workspace_id: WorkspaceId
    binding_type: Literal["BINDING_TYPE_READ_WRITE", "BINDING_TYPE_READ_ONLY"] | None = None


class BindingChanges(Body):
    add: list[WorkspaceBinding] | None = None
    remove: list[WorkspaceBinding] | None = None


class Assignments(Body):
    assign_workspaces: list[WorkspaceId] | None = None
    unassign_workspaces: list[WorkspaceId] | None = None


@router.get("/bindings/{securable_type}/{name}")
def get_bindings(securable_type: str, name: str, call: Calling, pager: Paging) -> dict[str, Any]:
    with call.viewing("show_bindings", resource=name) as view:
        return _listed(view, _find(view, finding.kind_named(securable_type), name), pager)


@router.patch("/bindings/{securable_type}/{name}")
def update_bindings(
    securable_type: str, name: str, body: BindingChanges, call: Calling
) -> dict[str, Any]:
    """As BIND does, adding one also isolates the securable."""
    return _change(call, finding.kind_named(securable_type), name, body)


@router.get("/workspace-bindings/catalogs/{name}")
def get_workspaces(name: str, call: Calling) -> dict[str, Any]:
    with call.viewing("show_bindings", resource=name) as view:
        return _workspaces(_listed(view, _find(view, "CATALOG", name), None))


@router.patch("/workspace-bindings/catalogs/{name}")
def update_workspaces(name: str, body: Assignments, call: Calling) -> dict[str, Any]:
    add, remove = (
        [WorkspaceBinding(workspace_id=each) for each in listed or ()]
        for listed in (body.assign_workspaces, body.unassign_workspaces)
    )
    return _workspaces(_change(call, "CATALOG", name, BindingChanges(add=add, remove=remove)))


def _find(view: View, kind: str, name: str) -> str:
    """A manager may edit bindings from a workspace where the securable is hidden."""
    if view.holds("sees_bindings", securable := finding.stored_name(kind, name)):
        return securable
    described = view.estate.describe(finding.find(view, kind, name))
    raise Refused(403, f"User cannot read the bindings of {described}")


def _change(call: Call, kind: str, name: str, body: BindingChanges) -> dict[str, Any]:
    with call.viewing("show_bindings", resource=name) as view:
        securable = _find(view, kind, name)
        names = {_id_of(each): each for each in view.facts.workspaces()}

    def named(binding: WorkspaceBinding) -> str:
        given = binding.workspace_id
        return script.name(names.get(given, str(given)) if isinstance(given, int) else given)

    script = Script()
    target = script.target(securable, kind)
    for each in body.remove or ():
        script.add("UNBIND", target, "FROM WORKSPACE", named(each))
    for each in body.add or ():
        access = "READ ONLY" if each.binding_type == "BINDING_TYPE_READ_ONLY" else ""
        script.add("BIND", target, "TO WORKSPACE", named(each), access)
    script.run(call)
    with call.viewing("show_bindings", resource=name) as view:
        return _listed(view, securable, None)


def _listed(view: View, securable: str, pager: Pager | None) -> dict[str, Any]:
    bound = {each.workspace: each for each in view.facts.bindings(securable)}
    pager = pager or Pager(None, len(bound), None)
    return page(pager, "bindings", pager.rest_of(sorted(bound)), lambda w: _described(bound[w]))


def _described(binding: Binding) -> dict[str, Any]:
    return {
        "workspace_id": _id_of(binding.workspace),
        "workspace_name": binding.workspace,
        "binding_type": f"BINDING_TYPE_READ_{'ONLY' if binding.is_read_only else 'WRITE'}",
    }


def _id_of(workspace: str) -> int:
    """Clients need a number. A workspace that is not named by one gets one made from its name."""
    if re.fullmatch("[1-9][0-9]{0,17}", workspace):
        return int(workspace)
    return int.from_bytes(hashlib.sha256(workspace.encode()).digest()[:6])


def _workspaces(listed: dict[str, Any]) -> dict[str, Any]:
    return {"workspaces": [each["workspace_id"] for each in listed["bindings"]]}
