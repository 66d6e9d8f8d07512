"""The whole estate, section by section, in an order in which it can be applied."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from graphlib import TopologicalSorter

from policycore.errors import PolicyError, Refusal, printable
from policycore.export import securables
from policycore.export.securables import ref, target
from policycore.language import statements as s
from policycore.language import writes
from policycore.language.printing import to_sql
from policycore.language.quoting import trust_comment
from policycore.metastore import names
from policycore.metastore.effects.grants import DEFAULT_GRANT
from policycore.metastore.effects.tags import SYSTEM_PREFIXES
from policycore.metastore.facts import Facts
from policycore.metastore.privileges import WORKSPACE_CATALOG
from policycore.sql.model import Body
from policycore.unknowns import split_dots

Section = tuple[str, list[str]]  # a heading, and statements or comments
_Statements = Iterator[s.Statement]

_FORMER_OWNER = "dropped owner"


def sections(facts: Facts) -> list[Section]:
    try:
        found = [(heading, [*map(to_sql, part)]) for heading, part in _Script(facts).parts()]
    except Refusal as refusal:
        raise PolicyError(refusal.message) from None
    unknown = [
        comment(f"{privilege} on {names.describe(securable, None)} to {grantee}")
        for securable, privilege, grantee, _ in facts.unknown_grants()
    ]
    trusted = [trust_comment(names.plain(each)) for each in sorted(facts.trusted_functions())]
    found.append(("Functions that their authors vouch for", trusted))
    found.append(("Privileges that are not known, and give nothing", unknown))
    return [(heading, lines) for heading, lines in found if lines]


def comment(text: str) -> str:
    """A backslash at its end would carry a comment on to the next line, so a period follows."""
    return f"-- {printable(text)}."


class _Script:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        everything = sorted(facts.securable_names(), key=lambda each: names.split(each)[::-1])
        self.dropped = [each for each in everything if each.startswith(names.DROPPED)]
        self.live = [each for each in everything if not each.startswith(names.DROPPED)]
        self.own_catalogs = {
            workspace: re.sub(r"\W", "_", workspace).lower()
            for workspace in sorted(facts.workspaces_with_catalogs())
        }
        self.context: tuple[str | None, str | None] = (None, None)  # as the last USE set it
        self.gone = facts.dangling_names()
        self.stale_values = _stale_values(facts)

    def parts(self) -> Iterator[tuple[str, Iterable[s.Statement]]]:
        leaves = [e for e in self.live if len(split_dots(names.plain(e))) == 3 and not _is_tag(e)]
        outer = sorted(set(self.live) - set(leaves), key=_outer_order)
        yield "Workspaces and principals", self._principals()
        yield "Memberships", self._memberships()
        yield "Catalogs, schemas and what lies outside them", self._created(outer)
        yield "Dropped tables that UNDROP can bring back", self._dropped()
        yield "Tables, views, volumes and functions", self._created(self._sources_first(leaves))
        yield "Flows", self._flows()
        yield "Named by the sources, and created by none", self._assumed()
        yield "Owners, bindings, tags, protections and grants", self._settings()
        yield "What was changed or dropped after something came to name it", self._aftermath()
        yield "Default collations", self._of_each(securables.default_collation)
        yield "Comments", self._of_each(securables.comments)

    def _of_each(self, write: Callable[[Facts, str], _Statements]) -> _Statements:
        return (statement for each in self.live for statement in write(self.facts, each))

    def _principals(self) -> _Statements:
        facts = self.facts
        for workspace in sorted(facts.workspaces()):
            yield s.CreateWorkspace(workspace, with_catalog=workspace in self.own_catalogs)
        principals = [*filter(None, map(facts.principal, sorted(facts.principal_names())))]
        for each in sorted(principals, key=lambda each: self._member(each.name)):
            kind, name = self._member(each.name)
            is_built_in = name == names.EVERYONE or facts.is_role_group(name)
            # CREATE would settle a kind that no source gave. A GRANT or OWNER TO assumes it again.
            holds_something = facts.privileges_granted_to(name) or facts.owned_by(name)
            if not (is_built_in or (each.kind == "PRINCIPAL" and holds_something)):
                yield s.CreatePrincipal(kind, name, False, each.display_name, each.local_workspace)
        for each in principals:
            if not each.is_active:
                yield s.SetActive(*self._member(each.name), active=False)

    def _member(self, name: str) -> s.Member:
        kind = self.facts.principal_kind(name)
        return s.Member(kind if kind and kind != "PRINCIPAL" else "GROUP", name)

    def _memberships(self) -> _Statements:
        facts = self.facts
        for group in sorted(facts.principal_names()):
            for member in sorted(facts.members_of(group)):
                yield s.AlterGroup(group, True, (self._member(member),))
        for group in sorted(facts.emptied_groups()):
            yield s.CreatePrincipal("GROUP", group, if_not_exists=True, is_empty=True)
        for admin in sorted(facts.account_admins()):
            yield s.AlterAccount(True, (self._member(admin),))
        assignments = sorted(facts.assignments(), key=lambda each: each[::-1])
        for member, role, workspace in assignments:
            yield s.AlterWorkspace(workspace, True, (self._member(member),), role == "admin")
        with_users = {each.workspace for each in assignments if each.role == "user"}
        for workspace in sorted(facts.restricted_workspaces()):
            if not facts.is_workspace(workspace):  # it was dropped, and stays closed
                yield from (s.CreateWorkspace(workspace), s.DropWorkspace(workspace))
            elif workspace not in with_users:  # it is closed to all
                everyone = (self._member(names.EVERYONE),)
                yield from (s.AlterWorkspace(workspace, add, everyone) for add in (True, False))

    def _is_created(self, securable: str) -> bool:
        """Whether CREATE can, and must, be written for it."""
        facts = self.facts
        if _is_location(securable) and not (
            facts.location(securable) and facts.credential(securable)
        ):
            return False
        catalog, schema = [*split_dots(securable), ""][:2]
        comes_with_workspace = catalog in self.own_catalogs.values() and schema in ("", "default")
        is_system_tag = _is_tag(securable) and names.plain(securable).startswith(SYSTEM_PREFIXES)
        is_built_in = securable == names.METASTORE or comes_with_workspace or is_system_tag
        return not (is_built_in or facts.is_assumed(securable))

    def _created(self, listed: Iterable[str]) -> _Statements:
        facts = self.facts
        for securable in listed:
            create = securables.creation(facts, securable)
            if vanished := securables.vanished_columns(facts, securable):
                create.columns = (*(create.columns or ()), *vanished)
            create.values += tuple(sorted(self.stale_values.get(securable, ())))
            yield from self._use(facts.body(securable))
            location, shares_root = create.location, securables.shares_root(facts, securable)
            if self._is_created(securable) or (create.body and facts.is_assumed(securable)):
                create.location, location = (None, location) if shares_root else (location, None)
                yield create
            elif create.source and _is_location(securable):
                yield s.SetCredential(create.target, create.source)
            if location:
                yield s.SetLocation(create.target, location, shares_root)

    def _flows(self) -> _Statements:
        facts = self.facts
        filled = sorted(each for each in facts.filled_tables() if " " not in each)
        for table in filled:
            for name, body in facts.flows(table).items():
                yield from self._use(body)
                yield s.AddFlow(ref(facts, table), name, body.text)
        for table in filled:
            for body in facts.writes(table):
                yield from self._use(body)
                yield writes.into(tuple(split_dots(table)), body.text)

    def _use(self, body: Body | None) -> Iterator[s.Use]:
        """Go to the catalog and schema in which a body's short names were written."""
        if body and body.catalog and body.schema and (body.catalog, body.schema) != self.context:
            self.context = body.catalog, body.schema
            yield s.Use(s.Ref("CATALOG", (body.catalog,)))
            if body.schema != "default":
                yield s.Use(s.Ref("SCHEMA", (body.schema,)))

    def _sources_first(self, leaves: list[str]) -> Iterator[str]:
        facts = self.facts
        graph = {
            each: [*sorted(facts.read_by(each)), *sorted(facts.maybe_calls(each))]
            for each in filter(facts.has_body, leaves)
        }
        yield from (each for each in leaves if each not in graph)
        yield from (each for each in TopologicalSorter(graph).static_order() if each in graph)

    def _dropped(self) -> _Statements:
        facts = self.facts
        for table in self.dropped:
            # What it read has no bearing on UNDROP, and may be gone.
            yield replace(securables.creation(facts, table), body=None)
            yield from securables.settings(facts, table)
            yield from securables.default_collation(facts, table)
            yield from securables.comments(facts, table)
            # One that a view still names is dropped later, once the view has been created.
            if table.removeprefix(names.DROPPED) not in self.gone:
                yield s.Drop(target(facts, table))

    def _assumed(self) -> _Statements:
        """A harmless statement names each, so that it exists and is not taken for a typo."""
        facts = self.facts
        for each in self.live:
            is_assumed = facts.is_assumed(each) or (
                _is_location(each) and not self._is_created(each)
            )
            if is_assumed and not (
                facts.children(each) or facts.grants_on(each) or facts.owner(each)
            ):
                yield s.OtherChange(ref(facts, each), "SET PROPERTIES")

    def _settings(self) -> _Statements:
        catalog, privilege, everyone = DEFAULT_GRANT
        if self.facts.lacks_default_grant(catalog):  # if it was granted again, that follows
            yield s.Revoke(ref(self.facts, catalog), (privilege,), everyone)
        yield from self._of_each(securables.settings)

    def _aftermath(self) -> _Statements:
        facts = self.facts
        for tag in filter(_is_tag, self.live):
            allowed = sorted(facts.allowed_values(tag))
            if allowed and (tag in self.stale_values or not self._is_created(tag)):
                yield s.SetTagValues(ref(facts, tag), tuple(filter(None, allowed)))
        for workspace, catalog in self.own_catalogs.items():
            yield from self._lost_defaults(workspace, catalog)
        for table in self.live:
            if securables.vanished_columns(facts, table):
                yield from self._use(facts.body(table))
                yield replace(securables.creation(facts, table), on_existing="replace")
        for securable in sorted({_outermost_missing(facts, each) for each in self.gone}):
            missing = ref(facts, securable)
            if missing.kind == "TABLE" and not facts.kind(names.DROPPED + securable):
                missing = missing._replace(kind="VIEW")  # which leaves nothing to UNDROP
                yield s.Create(missing)
            yield s.Drop(missing, cascade=True)
        if orphans := sorted(facts.orphans().keys() - self.dropped):
            yield s.CreatePrincipal("GROUP", _FORMER_OWNER)
            yield from (s.SetOwner(target(facts, each), _FORMER_OWNER) for each in orphans)
            yield s.DropPrincipal("GROUP", _FORMER_OWNER)

    def _lost_defaults(self, workspace: str, catalog: str) -> _Statements:
        """What CREATE WORKSPACE ... WITH CATALOG gives, and has since been taken away."""
        facts, groups = self.facts, self.facts.role_groups(workspace)
        for securable, role, key in (
            (names.METASTORE, "admin", "admins_on_metastore"),
            (catalog, "user", "users_on_catalog"),
            (f"{catalog}.default", "user", "users_on_default_schema"),
        ):
            on, group = ref(facts, securable), groups[role]
            if not facts.kind(securable):
                yield s.Drop(on, cascade=True)
                return
            if lost := [p for p in WORKSPACE_CATALOG[key] if not facts.grant(securable, p, group)]:
                yield s.Revoke(on, tuple(lost), group)
            if securable == catalog and workspace not in facts.bound_workspaces(catalog):
                yield from (s.SetIsolation(on, True), s.Unbind(on, workspace))
                yield s.SetIsolation(on, facts.is_isolated(catalog))


def _stale_values(facts: Facts) -> dict[str, set[str]]:
    """The values in use that a governed tag no longer allows. Setting them needs them allowed."""
    used = {(tag.key, tag.value) for tag in (*facts.all_tags(), *facts.all_column_tags())}
    used |= {(test.key, test.value or "") for each in facts.policies() for test in each.tag_tests}
    found: dict[str, set[str]] = {}
    for key, value in used:
        allowed = facts.allowed_values(tag := f"GOVERNED TAG {key}")
        if value and allowed and value not in allowed:
            found.setdefault(tag, set()).add(value)
    return found


def _is_tag(securable: str) -> bool:
    return securable.startswith("GOVERNED TAG ")


def _is_location(securable: str) -> bool:
    return securable.startswith("EXTERNAL LOCATION ")


def _outer_order(securable: str) -> tuple[int, str]:
    """Credentials, connections and providers stand before what is made from them."""
    later = ("EXTERNAL LOCATION", "CATALOG", "SCHEMA")
    namespace = names.split(securable)[0]
    return later.index(namespace) if namespace in later else -1, securable


def _outermost_missing(facts: Facts, securable: str) -> str:
    container = names.parent_of(securable)
    if container and not facts.kind(container):
        return _outermost_missing(facts, container)
    return securable
