"""What a recipient may list and read. rules/topics/serving.dl says which tables those are."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel

from policycore.decision import requests
from policycore.decision.decisions import ALLOWED, DENIED
from policycore.errors import PermissionDenied
from policycore.metastore import names
from policycore.server.calls import Call, Calling, View
from policycore.server.catalog import finding, ids
from policycore.server.paging import Pager, Size
from policycore.server.refusals import Refused, unsupported
from policycore.server.s3 import Folder
from policycore.server.sharing.delta_log import SharedTable
from policycore.unknowns import split_dots

_TABLE = "/shares/{share}/schemas/{schema}/tables/{table}"
# An older version may hold rows that were deleted so that recipients would not get them.
_NO_HISTORY = "only a table's latest version is shared: its history and changes are not supported"

router = APIRouter(prefix="/delta-sharing")


class _Lines(Response):
    media_type = "application/x-ndjson"


class TableQuery(BaseModel):
    """Hints for predicates and limits are passed over, as the protocol allows."""

    version: int | None = None
    timestamp: str | None = None
    startingVersion: int | None = None
    endingVersion: int | None = None


async def _pager(
    request: Request,
    size: Annotated[Size, Query(alias="maxResults")] = 0,
    token: Annotated[str, Query(alias="pageToken")] = "",
) -> Pager:
    return Pager(request.url.path, size, token)


Paging = Annotated[Pager, Depends(_pager)]


@router.get("/shares")
def list_shares(call: Calling, pager: Paging) -> dict[str, Any]:
    with call.viewing("list", kind="SHARE") as view:
        granted = filter(lambda s: _has(view, s), view.facts.shares_granted_to(view.principal))
        return _page(pager, granted, lambda share: _share(view, share))


@router.get("/shares/{share}")
def get_share(share: str, call: Calling) -> dict[str, Any]:
    with call.viewing("describe", name=share) as view:
        return {"share": _share(view, _find_share(view, share))}


@router.get("/shares/{share}/schemas")
def list_schemas(share: str, call: Calling, pager: Paging) -> dict[str, Any]:
    with call.viewing("list", kind="SCHEMA", share=share) as view:
        schemas = {split_dots(name)[0] for name in _tables(view, _find_share(view, share))}
    return _page(pager, schemas, lambda schema: {"name": schema, "share": share.lower()})


@router.get("/shares/{share}/all-tables")
def list_all_tables(share: str, call: Calling, pager: Paging) -> dict[str, Any]:
    return _list_tables(call, share, None, pager)


@router.get("/shares/{share}/schemas/{schema}/tables")
def list_tables(share: str, schema: str, call: Calling, pager: Paging) -> dict[str, Any]:
    return _list_tables(call, share, schema.lower(), pager)


@router.get(f"{_TABLE}/version", response_class=Response)
def get_version(
    share: str,
    schema: str,
    table: str,
    call: Calling,
    since: Annotated[str, Query(alias="startingTimestamp")] = "",
) -> Response:
    """It is in the header Delta-Table-Version."""
    if since:
        raise unsupported(_NO_HISTORY)
    return Response(headers=_headers(_open(call, share, schema, table)))


@router.get(f"{_TABLE}/metadata", response_class=_Lines)
def get_metadata(share: str, schema: str, table: str, call: Calling) -> Response:
    shared = _open(call, share, schema, table)
    return _as_lines(shared, shared.metadata())


@router.post(f"{_TABLE}/query", response_class=_Lines)
def query_table(
    share: str, schema: str, table: str, call: Calling, body: TableQuery | None = None
) -> Response:
    """The metadata, and then a presigned URL for each file."""
    if body and body.model_dump(exclude_none=True):
        raise unsupported(_NO_HISTORY)
    shared = _open(call, share, schema, table)
    return _as_lines(shared, [*shared.metadata(), *shared.files()])


@router.get(f"{_TABLE}/changes", include_in_schema=False)
def get_changes(_call: Calling) -> None:
    raise unsupported(_NO_HISTORY)


def _has(view: View, share: str) -> bool:
    return view.rules.holds("receives", view.principal, "SELECT", share)


def _find_share(view: View, name: str) -> str:
    if not _has(view, share := finding.stored_name("SHARE", name)):
        raise finding.missing("SHARE", name)
    return share


def _share(view: View, share: str) -> dict[str, Any]:
    return {"name": names.plain(share), "id": ids.of(view.estate, share)}


def _tables(view: View, share: str) -> dict[str, list[str]]:
    """By the `schema.table` that the recipient sees. Tables of two catalogs may have the same."""
    found = defaultdict(list)
    for table in view.rules.answers("share_lists", view.principal, share, None):
        _, schema, name = split_dots(table)
        schema = view.facts.alias_in(share, view.facts.container(table) or "") or schema
        alias = split_dots(view.facts.alias_in(share, table) or name)  # it may lack its schema
        found[".".join([schema, *alias][-2:])].append(table)
    return found


def _list_tables(call: Call, share: str, schema: str | None, pager: Pager) -> dict[str, Any]:
    with call.viewing("list", kind="TABLE", share=share, schema=schema) as view:
        found = _find_share(view, share)
        tables = _tables(view, found)
        listed = [name for name in tables if schema in (None, split_dots(name)[0])]
        if schema and not listed:
            raise finding.missing("SCHEMA", schema)

        def described(name: str) -> dict[str, Any]:
            place = dict(zip(("schema", "name"), split_dots(name), strict=True))
            of_share = {"share": names.plain(found), "shareId": ids.of(view.estate, found)}
            return place | of_share | {"id": ids.of(view.estate, min(tables[name]))}

        return _page(pager, listed, described)


def _open(call: Call, share: str, schema: str, name: str) -> SharedTable:
    """No refusal names the table's own catalog or place, which a recipient is not told."""
    shown = f"{schema}.{name}".lower()
    with call.viewing("share", share=share, table=shown) as view:
        found = _find_share(view, share)
        table, *namesakes = _tables(view, found).get(shown) or [""]
        if not table:
            raise finding.missing("TABLE", shown)
        if namesakes:
            raise Refused(409, f"the share holds several tables named {shown}", "ABORTED")
        is_delivered = view.rules.holds("share_delivers", view.principal, found, table)
        request = requests.Request(view.principal, "SELECT", table, "", "serverless")
        view.audited.decisions.append((request, ALLOWED if is_delivered else DENIED))
        if not is_delivered:
            raise PermissionDenied(f"The share's owner cannot deliver {shown} whole and unmasked.")
        path = view.facts.location(table)
        reasons = [*view.rules.answers("files_are_not_shared", found, table, None)]
        reasons += view.rules.answers("no_credential_for", path, None) if path else ()
        if reasons:
            raise PermissionDenied(f"The files of {shown} are not handed out: {min(reasons)}.")
        if path is None or view.facts.file_format(table):
            raise unsupported("sharing is not supported for this table: it takes external Delta")
        folder = Folder.at(path)
    return SharedTable(call.storage, folder, call.caller.principal)


def _page(pager: Pager, items: Iterable[str], describe: Callable[[str], object]) -> dict[str, Any]:
    shown, token = pager.cut(pager.rest_of(sorted(items)))
    return {"items": list(map(describe, shown))} | ({"nextPageToken": token} if token else {})


def _headers(shared: SharedTable) -> dict[str, str]:
    version = {"delta-table-version": str(shared.version)}
    return version | {"delta-sharing-capabilities": "responseformat=parquet"}


def _as_lines(shared: SharedTable, lines: list[dict[str, Any]]) -> Response:
    return _Lines(b"".join(orjson.dumps(each) + b"\n" for each in lines), headers=_headers(shared))
