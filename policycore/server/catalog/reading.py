"""Lists securables, and gets one. Every kind has the same two routes."""

from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from fastapi import APIRouter

from policycore.metastore import names
from policycore.metastore.privileges import KINDS
from policycore.server import ordered
from policycore.server.calls import Call, Calling
from policycore.server.catalog import finding, ids
from policycore.server.catalog.infos import Info, info_of
from policycore.server.catalog.pages import Paging, page
from policycore.server.paging import Pager
from policycore.server.refusals import Refused
from policycore.unknowns import split_dots

router = APIRouter()
elsewhere = APIRouter()  # the lists that are not under /unity-catalog


class Collection(NamedTuple):
    path: str
    kinds: tuple[str, ...]  # of one namespace
    key: str = ""  # of its list in a reply, if that is not as in the path


def _all_of(namespace: str) -> tuple[str, ...]:
    return tuple(name for name, kind in KINDS.items() if kind.namespace == namespace)


def _plural(kind: str, prefix: str = "") -> Collection:
    return Collection(f"{prefix}/{kind.lower().replace(' ', '-')}s", (kind,))


COLLECTIONS = (
    *map(_plural, ("CATALOG", "SCHEMA", "VOLUME", "EXTERNAL LOCATION", "STORAGE CREDENTIAL")),
    Collection("/tables", _all_of("TABLE")),
    Collection("/functions", ("FUNCTION", "PROCEDURE")),
    Collection("/models", ("MODEL",), "registered_models"),
    Collection("/credentials", _all_of("CREDENTIAL")),
    Collection("/connections", _all_of("CONNECTION")),
    *map(_plural, ("SHARE", "RECIPIENT", "PROVIDER", "SECRET", "SKILL")),
    *map(_plural, ("MODEL SERVICE", "MODEL PROVIDER SERVICE", "MCP SERVICE")),
)
_ELSEWHERE = (
    _plural("CLEAN ROOM", "/api/2.0"),
    _plural("FEATURE", "/api/2.0/feature-engineering"),
    Collection("/api/2.0/lineage-tracking/external-metadata", ("EXTERNAL METADATA",)),
)


@router.get("/metastore_summary")
def summarize_metastore(call: Calling) -> Info:
    with call.viewing("describe", name=names.METASTORE) as view:
        metastore, facts = names.METASTORE, view.facts
        # It exists even where no source names it, so DESCRIBE on it cannot be the test.
        if not view.holds("may_enter_metastore"):
            raise Refused(403, "the metastore does not know this caller, in this workspace")
        return {
            "metastore_id": ids.METASTORE,
            "name": "policycore",
            "owner": facts.owner(metastore),
            "storage_root": facts.managed_storage(metastore),
            "external_access_enabled": facts.allows_external_access(metastore),
        }


@router.get("/tables/{full_name}/exists")
def table_exists(full_name: str, call: Calling) -> dict[str, bool]:
    with call.viewing("describe", name=full_name) as view:
        return {"table_exists": finding.is_visible(view, finding.stored_name("TABLE", full_name))}


def _get(call: Call, collection: Collection, full_name: str) -> Info:
    with call.viewing("describe", name=full_name) as view:
        securable = finding.find(view, collection.kinds[0], full_name)
        if view.estate.kind_of(securable) not in collection.kinds:
            raise finding.missing(collection.kinds[0], full_name)
        return info_of(view, securable)


def _list(call: Call, collection: Collection, where: list[str], pager: Pager) -> dict[str, Any]:
    """`where` names the container, part by part."""
    first, full_name = collection.kinds[0], ".".join(where)
    if len(where) + 1 not in {names.depth(each) for each in collection.kinds}:
        wanted = " and ".join(("catalog_name", "schema_name")[: names.depth(first) - 1])
        raise Refused(400, f"this list takes {wanted or 'no catalog or schema'}")
    with call.viewing("list", kind=first, container=full_name or None) as view:
        container = None
        if where:
            container = finding.find(view, "SCHEMA" if where[1:] else "CATALOG", full_name)
            finding.require_reach(view, container)
        listed = ordered.children(view.estate, container, KINDS[first].namespace)
        seen = (
            each
            for each in pager.rest_of(listed)
            if view.estate.kind_of(each) in collection.kinds and finding.is_visible(view, each)
        )
        key = collection.key or collection.path.rpartition("/")[2].replace("-", "_")
        return page(pager, key, seen, partial(info_of, view))


def _add_routes(to: APIRouter, collection: Collection) -> None:
    def list_securables(
        call: Calling,
        pager: Paging,
        catalog_name: str = "",
        schema_name: str = "",
        parent: str = "",
    ) -> dict[str, Any]:
        """Those that the caller may see. `parent` is schemas/catalog.schema."""
        where = (
            split_dots(parent.removeprefix("schemas/")) if parent else [catalog_name, schema_name]
        )
        return _list(call, collection, list(takewhile(bool, where)), pager)

    def get_securable(full_name: str, call: Calling) -> Info:
        return _get(call, collection, full_name)

    to.get(collection.path)(list_securables)
    to.get(f"{collection.path}/{{full_name}}")(get_securable)


for _collection in COLLECTIONS:
    _add_routes(router, _collection)
for _collection in _ELSEWHERE:
    _add_routes(elsewhere, _collection)
