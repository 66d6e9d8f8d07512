"""Credential vending. rules/topics/serving.dl says who gets which."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

from policycore.decision import requests
from policycore.decision.decisions import DENIED
from policycore.decision.requests import Request
from policycore.errors import PermissionDenied
from policycore.explain import messages
from policycore.metastore import paths
from policycore.server.calls import Call, Calling, View
from policycore.server.catalog import finding, ids
from policycore.server.refusals import Refused, unsupported
from policycore.server.s3 import Folder

router = APIRouter()


class OfTable(BaseModel):
    table_id: str
    operation: Literal["READ", "READ_WRITE"]


class OfVolume(BaseModel):
    volume_id: str
    operation: Literal["READ_VOLUME", "WRITE_VOLUME"]


class OfPath(BaseModel):
    url: str
    operation: Literal["PATH_READ", "PATH_READ_WRITE", "PATH_CREATE_TABLE"]


@router.post("/temporary-table-credentials")
def vend_for_table(body: OfTable, call: Calling) -> dict[str, Any]:
    return _vend_for_securable(call, "TABLE", body.table_id, body.operation)


@router.post("/temporary-volume-credentials")
def vend_for_volume(body: OfVolume, call: Calling) -> dict[str, Any]:
    return _vend_for_securable(call, "VOLUME", body.volume_id, body.operation)


@router.post("/temporary-path-credentials")
def vend_for_path(body: OfPath, call: Calling) -> dict[str, Any]:
    if not paths.looks_like_path(body.url):
        raise Refused(400, "the url is not a storage URL")
    with call.viewing("vend", operation=body.operation) as view:
        path = requests.resolve_resource(view.estate, "READ FILES", body.url)
        Folder.at(path)  # a URL that is refused here may hold a signature, so it is not logged
        view.audited.arguments = {**view.audited.arguments, "path": path}
        if body.operation != "PATH_CREATE_TABLE":
            _require(view, body.operation, path)
        elif not view.holds("may_stage_table", path):
            raise PermissionDenied(f"User cannot create an external table at '{path}'.")
        folder = _whole_folder(view, path)
        writes = view.rules.holds("credential_writes", body.operation)
    return _vend(call, path, folder, writes)


def _vend_for_securable(call: Call, kind: str, given_id: str, operation: str) -> dict[str, Any]:
    """The name, the decision and the location are all of one revision."""
    with call.viewing("vend", operation=operation, id=given_id[:40]) as view:
        securable = ids.find(view.estate, given_id, kind)
        if securable is None or not finding.is_visible(view, securable):
            raise finding.missing(kind, given_id)
        _require(view, operation, securable)
        if (path := view.facts.location(securable)) is None:
            raise unsupported(f"credentials for a managed {kind.lower()} are not supported")
        folder = _whole_folder(view, path)
        writes = view.rules.holds("credential_writes", operation)
    return _vend(call, path, folder, writes)


def _require(view: View, operation: str, securable: str) -> None:
    actions = view.rules.answers("credential_takes", operation, None)
    assert actions
    for action in sorted(actions, reverse=True):
        request = Request(view.principal, action, securable, view.workspace, "external")
        decision = view.decider.decide(request)
        view.audited.decisions.append((request, decision or DENIED))
        if not decision:
            why = messages.denial_message(view.estate, request, securable, decision.allowed)
            raise PermissionDenied(why)


def _whole_folder(view: View, path: str) -> Folder:
    """The folder at a path, if a credential for all of it would open nothing else."""
    if reasons := view.rules.answers("no_credential_for", path, None):
        raise PermissionDenied(f"No credential is given for '{path}': {min(reasons)}.")
    return Folder.at(path)


def _vend(call: Call, path: str, folder: Folder, writes: bool) -> dict[str, Any]:
    *secrets, expires = call.storage.keys(folder, writes, call.caller.principal)
    fields = "access_key_id", "secret_access_key", "session_token"
    return {
        "aws_temp_credentials": dict(zip(fields, secrets, strict=True)),
        "expiration_time": int(expires.timestamp() * 1000),
        "url": path,
    }
