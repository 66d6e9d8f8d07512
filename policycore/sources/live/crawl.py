"""Reads a whole metastore. What cannot be read is a problem, and is never taken as empty."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from policycore.errors import Notice, Origin, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.metastore.privileges import KINDS
from policycore.sources import gaps, rest, scim
from policycore.sources.inventory import Inventory, identity
from policycore.sources.live.workspace import UNITY_CATALOG, SwitchedOff, Workspace, escaped
from policycore.sources.records import Record

_ACCOUNT = "/api/2.0/account/scim/v2"  # the account's principals, as a workspace serves them
_PAGED = {"max_results": 0}  # asks for pages of the server's own length
_BROWSED = {"include_browse": True}  # so that what we may not read is reported, and not missed
_UNBOUND = {"include_unbound": True}


class _List(NamedTuple):
    kind: str
    path: str
    key: str
    query: Mapping[str, object] = {}
    is_optional: bool = False  # a workspace may lack the feature, and then has no such objects
    takes_parent: bool = False  # the schema is given as schemas/a.b


def _by_parent(kind: str) -> _List:
    """One of the API's newer lists, which take their schema as `parent`."""
    key = f"{kind.lower().replace(' ', '_')}s"
    path = f"{UNITY_CATALOG}/{key.replace('_', '-')}"
    return _List(kind, path, key, is_optional=True, takes_parent=True)


def _listed(kind: str, key: str, query: Mapping[str, object]) -> _List:
    path = key.removeprefix("registered_").replace("_", "-")
    return _List(kind, f"{UNITY_CATALOG}/{path}", key, query)


_LISTS = (
    _listed("CREDENTIAL", "credentials", _UNBOUND),
    _listed("EXTERNAL LOCATION", "external_locations", _PAGED | _BROWSED | _UNBOUND),
    _listed("CONNECTION", "connections", _PAGED),
    _listed("PROVIDER", "providers", _PAGED),
    _listed("RECIPIENT", "recipients", _PAGED),
    _listed("SHARE", "shares", _PAGED),
    _listed("CATALOG", "catalogs", _PAGED | _BROWSED | _UNBOUND),
    _listed("SCHEMA", "schemas", _PAGED | _BROWSED),
    _listed("TABLE", "tables", _PAGED | _BROWSED),
    _listed("VOLUME", "volumes", _BROWSED),
    _listed("FUNCTION", "functions", _PAGED | _BROWSED),
    _listed("MODEL", "registered_models", _BROWSED),
    _List("CLEAN ROOM", "/api/2.0/clean-rooms", "clean_rooms", is_optional=True),
    _List(
        "EXTERNAL METADATA",
        "/api/2.0/lineage-tracking/external-metadata",
        "external_metadata",
        is_optional=True,
    ),
    _List("SECRET", f"{UNITY_CATALOG}/secrets", "secrets", is_optional=True),
    _List("FEATURE", "/api/2.0/feature-engineering/features", "features", is_optional=True),
    _by_parent("CONNECTION")._replace(kind="SCHEMA CONNECTION", query=_PAGED),
    *map(_by_parent, ("MODEL SERVICE", "MODEL PROVIDER SERVICE", "MCP SERVICE", "SKILL")),
)
# The API does not say how to ask for the tags of these, and no policy reads them.
_TAGS_UNLISTED = ("FUNCTION", "PROCEDURE", "EXTERNAL METADATA")
_LEVELS = {"METASTORE": ("top", "catalog"), "CATALOG": ("schema",), "SCHEMA": ("leaf",)}


class _Request(NamedTuple):
    """`fetch` runs on a worker thread, and `read` on the caller's, for each record in order."""

    about: str
    fetch: Callable[[], Sequence[Record]]
    read: Callable[[Record], object]


def read_workspace(workspace: Workspace, variables: Mapping[str, str]) -> Iterator[Item]:
    return _Crawl(workspace, Inventory({}, variables)).run()


class _Crawl:
    def __init__(self, workspace: Workspace, inventory: Inventory) -> None:
        self.workspace, self.inventory = workspace, inventory
        self.pending: list[_Request] = []
        self.met: set[tuple[str, ...]] = set()  # two lists may hold one connection
        self.switched_off: set[str] = set()  # kinds
        inventory.has_catalog_list = True

    def run(self) -> Iterator[Item]:
        workspace, inventory = self.workspace, self.inventory
        read_principal = partial(scim.read_principal, inventory)
        for sort in ("Users", "ServicePrincipals"):
            self._ask(sort, partial(workspace.scim, f"{_ACCOUNT}/{sort}"), read_principal)
        self._ask("Groups", partial(workspace.scim, f"{_ACCOUNT}/Groups"), self._group)
        self._list(
            "governed tags",
            "/api/2.1/tag-policies",
            "tag_policies",
            partial(rest.read_tag_policy, inventory),
        )
        self._ask(
            "the metastore", lambda: [workspace.metastore], partial(self._object, "METASTORE")
        )
        self._one("the caller", "/api/2.0/preview/scim/v2/Me", self._caller)
        while self.pending:
            requests, self.pending = self.pending, []
            results = workspace.each("reading the workspace", lambda each: each.fetch(), requests)
            for request, result in zip(requests, results, strict=True):
                origin = workspace.origin._replace(address=request.about)
                if isinstance(result, Refusal):
                    inventory.report(result.at(origin))
                    continue
                for record in result:
                    with inventory.reading(origin):
                        request.read(record.at(request.about))
        for kind in sorted(self.switched_off):
            message = f"this workspace has no {kind.lower()} feature, so none was read"
            inventory.report(Notice(workspace.origin, message))
        return inventory.items()

    def _ask(
        self, about: str, fetch: Callable[[], Sequence[Record]], read: Callable[[Record], object]
    ) -> None:
        self.pending.append(_Request(about, fetch, read))

    def _list(
        self, about: str, path: str, key: str, read: Callable[[Record], object], **query: object
    ) -> None:
        self._ask(about, partial(self.workspace.listed, path, key, **query), read)

    def _one(
        self, about: str, path: str, read: Callable[[Record], object], **query: object
    ) -> None:
        self._ask(about, lambda: [self.workspace.get(path, **query)], read)

    def _group(self, listed: Record) -> None:
        """The account's list of groups leaves out their members."""
        path = f"{_ACCOUNT}/Groups/{escaped(listed.text('id'))}"
        self._one(
            f"group {listed.text('displayName')}",
            path,
            partial(scim.read_principal, self.inventory),
        )

    def _caller(self, me: Record) -> None:
        """To anyone but the metastore admin, Databricks shows less without saying so."""

        def check(_inventory: Inventory, _origin: Origin) -> None:
            identities = {me.text("userName").lower(), names.EVERYONE}
            groups: dict[str, list[str]] = {}
            for each in self.inventory.statements[s.AlterGroup]:
                assert isinstance(each, s.AlterGroup)
                groups.setdefault(each.members[0].name.lower(), []).append(each.group.lower())
            pending = list(identities)
            while pending:
                found = set(groups.get(pending.pop(), ())) - identities
                identities |= found
                pending += found
            if self.workspace.metastore.optional("owner").lower() not in identities:
                advice = "Use a profile of the metastore admin, or accept that with --keep-going."
                message = (
                    "the caller is not the metastore admin, so lists and grants may be partial"
                )
                raise Refusal(message, advice)

        self.inventory.last(me.origin, check)

    def _object(self, kind: str, info: Record) -> None:
        target = rest.reference("STORAGE CREDENTIAL" if kind == "CREDENTIAL" else kind, info)
        about = f"{kind.lower()} {'.'.join(target.parts)}".strip()
        info, path = (
            info.at(about),
            f"{UNITY_CATALOG}/{kind.lower()}s/{escaped('.'.join(target.parts))}",
        )
        if kind == "SCHEMA":
            gaps.note_schema(self.inventory, target, info.origin)
        if identity(target) in self.met or target.parts[1:] == ("information_schema",):
            return
        self.met.add(identity(target))
        if kind == "CATALOG" and target.parts[0] in (names.LEGACY_CATALOG, "samples"):
            return
        if kind == "CATALOG" and target.parts == ("system",):
            self.inventory.last(info.origin, gaps.note_system_grants)
        with self.inventory.reading(info.origin):
            if info.value("browse_only"):
                raise Refusal("the caller may only browse this, and cannot read its grants")
            if kind == "FUNCTION":  # a list need not hold the parameters
                self._one(about, path, self._function)
            elif kind == "SHARE":
                self._one(about, path, self._share, include_shared_data=True)
            else:
                self._details(rest.read_object(kind, self.inventory, info), info)

    def _function(self, info: Record) -> None:
        self._details(rest.read_function(self.inventory, info), info)

    def _share(self, info: Record) -> None:
        share = rest.read_object("SHARE", self.inventory, info)
        self._grants(
            share, f"{UNITY_CATALOG}/shares/{escaped(share.parts[0])}/permissions", info.origin
        )

    def _details(self, target: s.Ref, info: Record) -> None:
        workspace, inventory, about = self.workspace, self.inventory, info.origin.address
        kind = KINDS[target.kind]
        if "sharing" not in kind.classes:
            self._grants(target, workspace.path("permissions", target), info.origin)
        if info.optional("isolation_mode").endswith("ISOLATED"):
            read = partial(rest.read_binding, inventory, target)
            self._list(about, workspace.path("bindings", target), "bindings", read, **_PAGED)
        if "policy scope" in kind.classes:
            self._list(
                about,
                workspace.path("policies", target),
                "policies",
                partial(rest.read_policy, inventory),
            )
        if "taggable" in kind.classes and kind.name not in _TAGS_UNLISTED:
            name, sort = ".".join(target.parts), "MODEL" if kind.name == "MODEL" else kind.namespace
            self._tags(about, f"{sort.lower().replace(' ', '-')}s", name)
            for column in info.records("columns"):
                self._tags(about, "columns", f"{name}.{column.text('name')}")
        for listing in _LISTS:
            if KINDS[names.default_kind(listing.kind)].level in _LEVELS.get(kind.name, ()):
                read_child = partial(self._object, names.written_kind(listing.kind))
                self._ask(about, partial(self._children, listing, target), read_child)

    def _children(self, listing: _List, container: s.Ref) -> list[Record]:
        where = dict(zip(("catalog_name", "schema_name"), container.parts, strict=False))
        if listing.takes_parent:
            where = {"parent": f"schemas/{'.'.join(container.parts)}"}
        if listing.kind in self.switched_off:
            return []
        try:
            return self.workspace.listed(listing.path, listing.key, **where, **listing.query)
        except SwitchedOff:
            if not listing.is_optional:
                raise
            self.switched_off.add(listing.kind)
            return []

    def _grants(self, target: s.Ref, path: str, origin: Origin) -> None:
        def read(page: Record) -> None:
            for grant in rest.listed_grants(target, page):
                self.inventory.add(grant, origin)

        self._ask(origin.address, lambda: list(self.workspace.pages(path, **_PAGED)), read)

    def _tags(self, about: str, entity_type: str, name: str) -> None:
        def read(tag: Record) -> None:
            entity = {"entity_type": entity_type, "entity_name": name}
            rest.read_tag(self.inventory, Record(tag.fields | entity, tag.origin))

        path = f"{UNITY_CATALOG}/entity-tag-assignments/{entity_type}/{escaped(name)}/tags"
        self._list(about, path, "tag_assignments", read)
