"""Reads a whole metastore. What cannot be read is a problem, and is never taken as empty."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from policycore.errors import Origin, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.metastore.privileges import KINDS
from policycore.sources import rest, scim
from policycore.sources.inventory import Inventory
from policycore.sources.live.workspace import UNITY_CATALOG, Workspace, escaped
from policycore.sources.records import Record

_ACCOUNT = "/api/2.0/account/scim/v2"  # the account's principals, as a workspace serves them
_PAGED = {"max_results": 0}  # asks for pages of the server's own length
_BROWSED = {"include_browse": True}  # so that what we may not read is reported, and not missed
_UNBOUND = {"include_unbound": True}

# Each kind with its path, the key of its list, and what to ask for.
_LISTS: dict[str, tuple[str, str, Mapping[str, object]]] = {
    "CREDENTIAL": ("credentials", "credentials", _UNBOUND),
    "EXTERNAL LOCATION": ("external-locations", "external_locations", _PAGED | _BROWSED | _UNBOUND),
    "CONNECTION": ("connections", "connections", _PAGED),
    "PROVIDER": ("providers", "providers", _PAGED),
    "RECIPIENT": ("recipients", "recipients", _PAGED),
    "SHARE": ("shares", "shares", _PAGED),
    "CATALOG": ("catalogs", "catalogs", _PAGED | _BROWSED | _UNBOUND),
    "SCHEMA": ("schemas", "schemas", _PAGED | _BROWSED),
    "TABLE": ("tables", "tables", _PAGED | _BROWSED),
    "VOLUME": ("volumes", "volumes", _BROWSED),
    "FUNCTION": ("functions", "functions", _PAGED | _BROWSED),
    "MODEL": ("models", "registered_models", _BROWSED),
}
_LEVELS = {"METASTORE": ("top", "catalog"), "CATALOG": ("schema",), "SCHEMA": ("leaf",)}
_TAGGED = ("CATALOG", "SCHEMA", "TABLE", "VOLUME")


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

        def check() -> None:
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

        # Twice deferred, so that it comes after the memberships, which are deferred themselves.
        self.inventory.later(me.origin, partial(self.inventory.later, me.origin, check))

    def _object(self, kind: str, info: Record) -> None:
        target = rest.reference("STORAGE CREDENTIAL" if kind == "CREDENTIAL" else kind, info)
        about = f"{kind.lower()} {'.'.join(target.parts)}".strip()
        info, path = (
            info.at(about),
            f"{UNITY_CATALOG}/{kind.lower()}s/{escaped('.'.join(target.parts))}",
        )
        if kind == "SCHEMA" and target.parts[1] == "information_schema":
            return
        if kind == "CATALOG" and target.parts[0] in (names.LEGACY_CATALOG, "samples"):
            return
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
        if "policy scope" in kind.classes and kind.namespace != "FUNCTION":
            self._list(
                about,
                workspace.path("policies", target),
                "policies",
                partial(rest.read_policy, inventory),
            )
        if kind.namespace in _TAGGED:
            name = ".".join(target.parts)
            self._tags(about, f"{kind.namespace.lower()}s", name)
            for column in info.records("columns"):
                self._tags(about, "columns", f"{name}.{column.text('name')}")
        containers = dict(zip(("catalog_name", "schema_name"), target.parts, strict=False))
        for child, (path, key, query) in _LISTS.items():
            if KINDS[names.default_kind(child)].level in _LEVELS.get(kind.name, ()):
                read_child = partial(self._object, child)
                self._list(about, f"{UNITY_CATALOG}/{path}", key, read_child, **containers, **query)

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
