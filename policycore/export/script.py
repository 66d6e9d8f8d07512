"""The whole estate, section by section, in an order in which it can be applied."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter

from policycore.datalog.store import Store
from policycore.errors import PolicyError, Refusal, printable
from policycore.export import objects
from policycore.export.objects import BURIED, Facts
from policycore.language import statements as s
from policycore.language import writes
from policycore.language.printing import to_sql
from policycore.language.quoting import trust_comment
from policycore.metastore import names, values
from policycore.metastore.effects.grants import DEFAULT_GRANT
from policycore.metastore.effects.tags import SYSTEM_PREFIXES
from policycore.metastore.privileges import WORKSPACE_CATALOG
from policycore.unknowns import split_dots

Section = tuple[str, list[str]]  # a heading, and statements or comments

_FORMER_OWNER = "dropped owner"
_NAMING = {"uses": 2, "calls": 1, "policy_tag": 1, "credential": 1, "mounted": 1}  # which column


def sections(store: Store) -> list[Section]:
    script = _Script(Facts(store))
    try:
        found = [(heading, [*map(to_sql, statements)]) for heading, statements in script.parts()]
    except Refusal as refusal:
        raise PolicyError(refusal.message) from None
    unknown = [
        comment(f"{privilege} on {names.describe(securable, None)} to {grantee}")
        for securable, privilege, grantee in sorted(store.origins("unknown_grant"))
    ]
    trusted = [trust_comment(names.plain(each)) for (each,) in sorted(store.origins("trusted"))]
    found.append(("Functions that their authors vouch for", trusted))
    found.append(("Privileges that are not known, and give nothing", unknown))
    return [(heading, lines) for heading, lines in found if lines]


def comment(text: str) -> str:
    """A backslash at its end would carry a comment on to the next line, so a period follows."""
    return f"-- {printable(text)}."


class _Script:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.store = facts, facts.store
        everything = sorted(facts.grouped("kind"), key=lambda each: names.split(each)[::-1])
        self.buried = [each for each in everything if each.startswith(BURIED)]
        self.live = [each for each in everything if not each.startswith(BURIED)]
        self.own_catalogs = {
            workspace: re.sub(r"\W", "_", workspace).lower()
            for workspace in facts.grouped("role_group")
        }
        self.context: tuple[str | None, str | None] = (None, None)
        named = {row[at] for name, at in _NAMING.items() for row in self.store.origins(name)}
        self.gone = {each for each in named if not self.store.value("kind", each)}
        self.stale_values = _stale_values(self.store)

    def parts(self) -> Iterator[tuple[str, Iterable[s.Statement]]]:
        leaves = [
            each
            for each in self.live
            if len(split_dots(names.plain(each))) == 3 and not _is_tag(each)
        ]
        outer = sorted(set(self.live) - set(leaves), key=_outer_order)
        yield "Workspaces and principals", self._principals()
        yield "Memberships", self._memberships()
        yield "Catalogs, schemas and what lies outside them", self._created(outer)
        yield "Dropped tables that UNDROP can bring back", self._buried()
        yield "Tables, views, volumes and functions", self._created(self._sources_first(leaves))
        yield "Flows", self._flows()
        yield "Named by the sources, and created by none", self._assumed()
        yield "Owners, bindings, tags, protections and grants", self._settings()
        yield "What was changed or dropped after something came to name it", self._aftermath()
        yield (
            "Default collations",
            (each for name in self.live for each in objects.default_collation(self.facts, name)),
        )
        yield (
            "Comments",
            (each for name in self.live for each in objects.comments(self.facts, name)),
        )

    def _principals(self) -> Iterator[s.Statement]:
        facts, value = self.facts, self.store.value
        for workspace in facts.grouped("workspace"):
            yield s.CreateWorkspace(workspace, with_catalog=workspace in self.own_catalogs)
        built_in = {names.EVERYONE, *(row[2] for row in self.store.origins("role_group"))}
        granted = {row[2] for row in self.store.origins("granted")}
        granted |= {row[1] for row in self.store.origins("owner")}
        for kind, name in sorted(map(self._member, facts.grouped("principal").keys() - built_in)):
            # One whose kind no source gave is left to be assumed again, where that will happen.
            if value("principal", name) != "PRINCIPAL" or name not in granted:
                yield s.CreatePrincipal(
                    kind, name, False, value("display_name", name), value("local_group", name)
                )
        for name in facts.grouped("deactivated"):
            yield s.SetActive(*self._member(name), active=False)

    def _member(self, name: str) -> s.Member:
        kind = self.store.value("principal", name)
        return s.Member("GROUP" if kind == "PRINCIPAL" else kind, name)

    def _memberships(self) -> Iterator[s.Statement]:
        store = self.store
        for group, member in sorted(row[::-1] for row in store.origins("member")):
            yield s.AlterGroup(group, True, (self._member(member),))
        for group in self.facts.grouped("emptied"):
            yield s.CreatePrincipal("GROUP", group, if_not_exists=True, is_empty=True)
        for admin in self.facts.grouped("account_admin"):
            yield s.AlterAccount(True, (self._member(admin),))
        for workspace, role, member in sorted(row[::-1] for row in store.origins("assigned")):
            yield s.AlterWorkspace(workspace, True, (self._member(member),), role == "admin")
        for workspace in self.facts.grouped("restricted"):
            if not store.has("workspace", workspace):  # it was dropped, and stays closed
                yield from (s.CreateWorkspace(workspace), s.DropWorkspace(workspace))
            elif not store.match("assigned", None, "user", workspace):  # it is closed to all
                everyone = (self._member(names.EVERYONE),)
                yield from (s.AlterWorkspace(workspace, add, everyone) for add in (True, False))

    def _is_created(self, securable: str) -> bool:
        """Whether CREATE can, and must, be written for it."""
        value = self.store.value
        if securable.startswith("EXTERNAL LOCATION ") and not (
            value("located", securable) and value("credential", securable)
        ):
            return False
        catalog, schema = [*split_dots(securable), ""][:2]
        comes_with_workspace = catalog in self.own_catalogs.values() and schema in ("", "default")
        is_system_tag = _is_tag(securable) and names.plain(securable).startswith(SYSTEM_PREFIXES)
        return not (
            securable == names.METASTORE
            or comes_with_workspace
            or is_system_tag
            or self.store.has("assumed", securable)
        )

    def _created(self, securables: Iterable[str]) -> Iterator[s.Statement]:
        for securable in securables:
            create = objects.creation(self.facts, securable)
            if vanished := objects.vanished_columns(self.facts, securable):
                create.columns = (*(create.columns or ()), *vanished)
            create.values += tuple(sorted(self.stale_values.get(securable, ())))
            yield from self._use(self.store.value("definition", securable))
            location, shares_root = create.location, objects.shares_root(self.facts, securable)
            if self._is_created(securable) or (
                create.body and self.store.has("assumed", securable)
            ):
                create.location, location = (None, location) if shares_root else (location, None)
                yield create
            elif create.source and create.target.kind == "EXTERNAL LOCATION":
                yield s.SetCredential(create.target, create.source)
            if location:
                yield s.SetLocation(create.target, location, shares_root)

    def _flows(self) -> Iterator[s.Statement]:
        for table in self.live:
            for name, definition in self.facts.rows("flow", table):
                yield from self._use(definition)
                yield s.AddFlow(self.facts.ref(table), name, values.decode_body(definition).text)
        for table, written in sorted(self.store.origins("written")):
            if " " not in table:
                yield from self._use(written)
                yield writes.into(tuple(split_dots(table)), values.decode_body(written).text)

    def _use(self, definition: str | None) -> Iterator[s.Use]:
        """The catalog and schema in which a body's short names were written."""
        if definition:
            body = values.decode_body(definition)
            if body.catalog and body.schema and (body.catalog, body.schema) != self.context:
                self.context = body.catalog, body.schema
                yield s.Use(s.Ref("CATALOG", (body.catalog,)))
                if body.schema != "default":
                    yield s.Use(s.Ref("SCHEMA", (body.schema,)))

    def _sources_first(self, leaves: list[str]) -> Iterator[str]:
        bodies = self.facts.grouped("definition")
        yield from (each for each in leaves if each not in bodies)
        graph = {
            each: [row[1] for row in self.facts.rows("uses", each) if row[0] != "MODIFY"]
            + [*self.facts.each("maybe_calls", each)]
            for each in leaves
            if each in bodies
        }
        yield from (each for each in TopologicalSorter(graph).static_order() if each in graph)

    def _buried(self) -> Iterator[s.Statement]:
        for table in self.buried:
            create = objects.creation(self.facts, table)
            # What it read has no bearing on UNDROP, and may be gone.
            yield replace(create, body=None)
            yield from objects.settings(self.facts, table)
            yield from objects.default_collation(self.facts, table)
            yield from objects.comments(self.facts, table)
            if table.removeprefix(BURIED) not in self.gone:  # or a view must name it first
                yield s.Drop(self.facts.named(table))

    def _assumed(self) -> Iterator[s.Statement]:
        """A statement that changes nothing keeps an assumed name known, and no longer suspect."""
        parents = {row[1] for row in self.store.origins("parent")}
        for securable in self.live:
            is_named = (
                securable in parents
                or self.facts.rows("granted", securable)
                or self.facts.rows("owner", securable)
            )
            if not is_named and (
                self.store.has("assumed", securable)
                or (securable.startswith("EXTERNAL LOCATION ") and not self._is_created(securable))
            ):
                yield s.OtherChange(self.facts.ref(securable), "SET PROPERTIES")

    def _settings(self) -> Iterator[s.Statement]:
        catalog, privilege, everyone = DEFAULT_GRANT
        if self.store.has("default_revoked", catalog):  # any grant that was made again follows
            yield s.Revoke(self.facts.ref(catalog), (privilege,), everyone)
        for securable in self.live:
            yield from objects.settings(self.facts, securable)

    def _aftermath(self) -> Iterator[s.Statement]:
        store, facts = self.store, self.facts
        for tag in filter(_is_tag, self.live):
            allowed = facts.each("allowed_value", tag)
            if allowed and (tag in self.stale_values or not self._is_created(tag)):
                yield s.SetTagValues(facts.ref(tag), tuple(filter(None, allowed)))
        for workspace, catalog in self.own_catalogs.items():
            yield from self._lost_defaults(workspace, catalog)
        for table in facts.grouped("attached"):
            if table not in self.buried and objects.vanished_columns(facts, table):
                yield from self._use(store.value("definition", table))
                yield replace(objects.creation(facts, table), on_existing="replace")
        for securable in sorted({_outermost_missing(store, each) for each in self.gone}):
            ref = facts.ref(securable)
            if ref.kind == "TABLE" and not store.value("kind", BURIED + securable):
                ref = ref._replace(kind="VIEW")  # unlike a table, it leaves nothing to UNDROP
                yield s.Create(ref)
            yield s.Drop(ref, cascade=True)
        if orphans := [each for each in facts.grouped("orphaned") if each not in self.buried]:
            yield s.CreatePrincipal("GROUP", _FORMER_OWNER)
            yield from (s.SetOwner(facts.named(each), _FORMER_OWNER) for each in orphans)
            yield s.DropPrincipal("GROUP", _FORMER_OWNER)

    def _lost_defaults(self, workspace: str, catalog: str) -> Iterator[s.Statement]:
        """What CREATE WORKSPACE ... WITH CATALOG gives, and has since been taken away."""
        store, schema = self.store, f"{catalog}.default"
        groups = {row[0]: row[1] for row in self.facts.rows("role_group", workspace)}
        for securable, role, key in (
            (names.METASTORE, "admin", "admins_on_metastore"),
            (catalog, "user", "users_on_catalog"),
            (schema, "user", "users_on_default_schema"),
        ):
            target = self.facts.ref(securable)
            if not store.value("kind", securable):
                yield s.Drop(target, cascade=True)
                return
            lost = [
                p
                for p in WORKSPACE_CATALOG[key]
                if not store.has("granted", securable, p, groups[role])
            ]
            if lost:
                yield s.Revoke(target, tuple(lost), groups[role])
            if securable == catalog and not store.has("bound", catalog, workspace):
                yield from (s.SetIsolation(target, True), s.Unbind(target, workspace))
                yield s.SetIsolation(target, store.has("isolated", catalog))


def _stale_values(store: Store) -> dict[str, set[str]]:
    """The values in use that a governed tag no longer allows. It must, while they are set."""
    used = [row[-2:] for relation in ("tag", "column_tag") for row in store.origins(relation)]
    conditions = [
        row[-1] for each in ("policy_when", "policy_match") for row in store.origins(each)
    ]
    tests = (t for each in conditions for term in values.decode_condition(each) for t in term)
    found: dict[str, set[str]] = {}
    for key, value in {*used, *((test.key, test.value or "") for test in tests)}:
        tag = f"GOVERNED TAG {key}"
        if (
            value
            and store.match("allowed_value", tag, None)
            and not store.has("allowed_value", tag, value)
        ):
            found.setdefault(tag, set()).add(value)
    return found


def _is_tag(securable: str) -> bool:
    return securable.startswith("GOVERNED TAG ")


def _outer_order(securable: str) -> tuple[int, str]:
    """Credentials, connections and providers stand before what is made from them."""
    later = ("EXTERNAL LOCATION", "CATALOG", "SCHEMA")
    namespace = names.split(securable)[0]
    return later.index(namespace) if namespace in later else -1, securable


def _outermost_missing(store: Store, securable: str) -> str:
    container = names.parent_of(securable)
    is_missing = container is not None and not store.value("kind", container)
    return _outermost_missing(store, container) if container and is_missing else securable
