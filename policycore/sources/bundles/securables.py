"""The securables that a target deploys, and the grants on them."""

from collections.abc import Iterator

from policycore.errors import Origin, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.language.quoting import quote_parts
from policycore.metastore.names import WORKSPACE_GROUPS
from policycore.sources import rest
from policycore.sources.bundles.targets import Target
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record, named
from policycore.unknowns import how_to_give, unknowns_in

_KINDS = {
    "external_locations": "EXTERNAL LOCATION",
    "catalogs": "CATALOG",
    "schemas": "SCHEMA",
    "volumes": "VOLUME",
    "registered_models": "MODEL",
    "secrets": "SECRET",
}
# Those whose full name is one field: the kind, that field, and the way to the table it copies.
_NAMED_IN_FULL = {
    "database_catalogs": ("CATALOG", "name", ()),
    "postgres_catalogs": ("CATALOG", "catalog_id", ()),
    "vector_search_indexes": ("TABLE", "name", ("delta_sync_index_spec", "source_table")),
    "synced_database_tables": ("TABLE", "name", ("spec", "source_table_full_name")),
    "postgres_synced_tables": ("TABLE", "synced_table_id", ("source_table_full_name",)),
}


class Securables:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._inventory = Inventory({}, target.given)
        self._copies: list[Item] = []
        self._grants: list[Item] = []
        self._apps = Inventory({}, target.given)  # their grants come after the lists that replace

    def items(self) -> Iterator[Item]:
        for sort in self._target.sorts():
            for resource in self._target.resources(sort).values():
                with self._inventory.reading(resource.origin):
                    self._read(sort, resource)
        yield from self._inventory.items()
        yield from (*self._copies, *self._grants, *self._apps.items())

    def _read(self, sort: str, resource: Record) -> None:
        if sort in _KINDS:
            self._read_grants(rest.read_object(_KINDS[sort], self._inventory, resource), resource)
        elif sort in _NAMED_IN_FULL:
            self._read_grants(self._read_named(resource, *_NAMED_IN_FULL[sort]), resource)
        elif resource.value("grants"):
            raise Refusal(f"cannot read the grants on {sort}", kind="unsupported")
        elif sort == "apps":
            self._read_app(resource)

    def _read_named(self, resource: Record, kind: str, key: str, way: tuple[str, ...]) -> s.Ref:
        target, holder = named(kind, resource.text(key)), resource
        for step in way[:-1]:
            holder = holder.record(step)
        if source := holder.optional(*way[-1:]):
            query = s.Code("query", f"SELECT * FROM {quote_parts(named(kind, source).parts)}")
            self._copies.append(s.Create(target, "keep", body=query, origin=resource.origin))
        else:
            self._inventory.declare(target, resource.origin)
        return target

    def _read_grants(self, target: s.Ref, resource: Record) -> None:
        """Add each grant at its own line, then replace all others. An empty list does nothing."""
        everything: set[tuple[str, str]] = set()
        for entry in _entries(resource, "grants"):
            with self._inventory.reading(entry.origin):
                _require_known(entry, "privileges")
                grants = sorted(rest.granted([entry]))
                # A grant to a workspace's own group is refused as it is listed, and only there.
                everything.update(each for each in grants if each[1] not in WORKSPACE_GROUPS)
                self._grants += [s.ListedGrant(target, *g, origin=entry.origin) for g in grants]
        if resource.value("grants"):
            self._grants.append(
                s.ReplaceGrants(target, frozenset(everything), origin=resource.origin)
            )

    def _read_app(self, app: Record) -> None:
        field = "service_principal_client_id"
        principal = self._target.given.get(f"{app.origin.address}.{field}", app.text(field))
        # A target's entry replaces the one of the same name.
        entries = _entries(app, "resources")
        for entry in {each.optional("name") or id(each): each for each in entries}.values():
            with self._apps.reading(entry.origin):
                if (securable := entry.record("uc_securable")).fields:
                    _require_known(securable, "permission")
                    alone = Record({"resources": [entry.fields]}, entry.origin)
                    rest.read_app(self._apps, alone, principal)


def _entries(resource: Record, key: str) -> list[Record]:
    """The mappings of a list, each at its own line and with its resource's address."""
    if isinstance(resource.value(key), str):
        _require_known(resource, key)
    return [
        Record(each.fields, _place(each.fields, resource.origin)) for each in resource.records(key)
    ]


def _place(fields: object, resource: Origin) -> Origin:
    origin: Origin = getattr(fields, "origin", resource)
    return origin._replace(address=resource.address)


def _require_known(holder: Record, key: str) -> None:
    """Refuse an unknown privilege or list. Unlike an unknown name, it cannot be analysed."""
    value = holder.value(key)
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, str) and (found := unknowns_in(each)):
            advice = f"Give it a value, with {how_to_give(found[0])}."
            raise Refusal(f"what is granted here depends on {found[0]}", advice, "unsupported")
