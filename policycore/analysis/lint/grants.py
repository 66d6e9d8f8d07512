"""Findings about grants and owners."""

from collections.abc import Iterator
from functools import cache

from policycore.analysis.census import Census
from policycore.analysis.lint.findings import NOT_IN_THESE_FILES, Finding
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.program import Row
from policycore.datalog.proofs import Fact
from policycore.errors import Origin
from policycore.explain.reasons import Narrator
from policycore.language.quoting import quote
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.privileges import ALL, KINDS, PRIVILEGES
from policycore.unknowns import split_dots

_NEED_NO_GATE = {"BROWSE", "MANAGE", "READ METADATA", "USE CATALOG"}
_HARMLESS_FOR_ALL = {"USE CATALOG", "USE SCHEMA", "USAGE", "BROWSE", "USE MARKETPLACE ASSETS"}
_HARMLESS_FOR_ALL |= {"EXECUTE", "READ METADATA"}
# What a REVOKE leaves standing, by the stored fact that a proof of the privilege rests on.
_HELD_THROUGH = {
    "owner": ("does not end ownership", "Give it another owner, or remove the statement."),
    "granted": ("cuts no hole in a wider grant", "Revoke the wider grant, and grant lower down."),
    "policy": ("does not lift a GRANT policy", "Narrow the policy with EXCEPT."),
}
_MOST_GROUNDS = 3


def live_grants(estate: Estate) -> Iterator[tuple[str, str, str, Origin]]:
    """All but those on dropped objects, and those that come with a workspace."""
    for (securable, privilege, grantee), origin in estate.store.origins("granted").items():
        if not securable.startswith("DROPPED ") and not grantee.startswith("_workspace_"):
            yield securable, privilege, grantee, origin


def revoke_statement(estate: Estate, securable: str, privilege: str, grantee: str) -> str:
    return f"REVOKE {privilege} ON {estate.as_sql(securable)} FROM {quote(grantee)};"


class _Gates:
    """Who gets into each catalog and schema, from any workspace."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._census = Census([estate])
        self._workspaces = ["", *sorted({row[0] for row in estate.store.origins("role_group")})]
        self._survey = cache(self._census.survey(self._passes))
        self.advice = cache(self._advice)

    def admit_a_member(self, container: str, grantee: str) -> bool:
        return bool(self._survey(container).get(True, 0) & self._census.members(grantee))

    def _passes(self, principal: str, container: str) -> bool:
        rule = "legacy_gate" if container.startswith(names.LEGACY_CATALOG) else "passes_gates"
        holds = self._estate.evaluator.holds
        return any(holds(rule, principal, container, each) for each in self._workspaces)

    def _closed(self, container: str, grantee: str) -> list[tuple[str, str]]:
        """Each privilege that is lacking, with its securable."""
        catalog = split_dots(container)[0]
        outer = ("USE CATALOG", catalog)
        holds = self._estate.evaluator.holds
        if container == catalog or holds("has_privilege", grantee, "USE SCHEMA", container, ""):
            return [outer]
        inner = ("USAGE" if catalog == names.LEGACY_CATALOG else "USE SCHEMA", container)
        return [inner] if self.admit_a_member(catalog, grantee) else [outer, inner]

    def _advice(self, container: str, grantee: str) -> tuple[str, str]:
        """What is lacking, and the statements that give it."""
        estate, gates = self._estate, self._closed(container, grantee)
        lacking = " and ".join(f"{gate} on {where}" for gate, where in gates)
        if any(estate.store.has("assumed", where) for _, where in gates):
            lacking += NOT_IN_THESE_FILES
        grants = (f"GRANT {g} ON {estate.as_sql(where)} TO {quote(grantee)};" for g, where in gates)
        return lacking, " ".join(grants)


def behind_a_closed_gate(estate: Estate) -> Iterator[Finding]:
    """No member of the grantee, through any of their groups, gets past the gates."""
    gates = _Gates(estate)
    for securable, privilege, grantee, origin in live_grants(estate):
        level = KINDS[estate.kind_of(securable)].level
        if level == "top" or privilege in _NEED_NO_GATE or grantee in names.WORKSPACE_GROUPS:
            continue
        container = estate.store.value("parent", securable) if level == "leaf" else securable
        if not gates.admit_a_member(container, grantee):
            lacking, fix = gates.advice(container, grantee)
            what = f"{privilege} on {names.plain(securable)}"
            yield Finding(origin, "PC101", f"{grantee} cannot use {what} without {lacking}", fix)


def stopped_by_a_binding(estate: Estate) -> Iterator[Finding]:
    store, holds = estate.store, estate.evaluator.holds
    limited = {row[0] for relation in ("isolated", "mounted") for row in store.origins(relation)}
    unwritable = {each for each in limited if not holds("usable_somewhere", "CREATE SCHEMA", each)}
    if not unwritable:
        return
    for securable, privilege, grantee, origin in live_grants(estate):
        root = securable if securable in unwritable else split_dots(names.plain(securable))[0]
        if root not in unwritable or privilege == "MANAGE":
            continue
        if not holds("usable_somewhere", "SELECT" if privilege == ALL else privilege, securable):
            message = f"{privilege} on {names.plain(securable)} is useless: {_limit(estate, root)}"
            revoke = revoke_statement(estate, securable, privilege, grantee)
            yield Finding(origin, "PC102", message, f"Bind it to a workspace, or {revoke}")


def _limit(estate: Estate, root: str) -> str:
    store = estate.store
    is_unbound = store.has("isolated", root) and not store.bucket("bound", 0, root)
    fault = "is bound to no workspace" if is_unbound else "is read-only from every workspace"
    doubt = " (not in these files)" if store.has("assumed", root) else ""
    return f"{estate.describe(root)} {fault}{doubt}"


def revokes_without_effect(estate: Estate) -> Iterator[Finding]:
    store, narrator = estate.store, Narrator(estate)
    revoked = {row[:3]: at for row, at in store.origins("lost").items() if row[3] == "revoked"}
    idle = store.origins("idle_revoke")
    for row, origin in (idle | revoked).items():
        securable, privilege, grantee = row
        if not estate.kind_of(securable):
            continue
        # Revoking and then granting is how a script makes itself repeatable.
        regranted = [ALL, *PRIVILEGES] if privilege == ALL else [privilege]
        if any(store.has("granted", securable, each, grantee) for each in regranted):
            continue
        what = f"{privilege} on {names.plain(securable)}"
        if estate.evaluator.holds("has_privilege", grantee, privilege, securable, ""):
            why, fix = _why_still_held(estate, narrator, (grantee, privilege, securable, ""))
            yield Finding(origin, "PC103", f"{grantee} still has {what}: {why}", fix)
        elif row not in revoked:
            message = f"{grantee} was never granted {what}"
            if store.has("assumed", securable):
                message += NOT_IN_THESE_FILES
            yield Finding(origin, "PC103", message, "Check the names, or remove the statement.")


def _why_still_held(estate: Estate, narrator: Narrator, held: Row) -> tuple[str, str]:
    """Each way in which a revoked privilege is still held, and what would end it."""
    found = []
    for fact in sorted(set(narrator.supports(Fact("has_privilege", held)))):
        if fact.predicate in _HELD_THROUGH:
            cause, fix = _HELD_THROUGH[fact.predicate]
            at = estate.store.origin(fact.predicate, *fact.row)
            found.append((cause, f"{narrator.wording.say(fact, 'met')} ({at})", fix))
    found.sort()
    causes = dict.fromkeys(cause for cause, _, _ in found)
    grounds = "; ".join(ground for _, ground, _ in found[:_MOST_GROUNDS])
    fixes = dict.fromkeys(fix for _, _, fix in found)
    return f"a REVOKE {' and '.join(causes)}: {grounds}", " ".join(fixes)


def redundant(estate: Estate) -> Iterator[Finding]:
    store, found = estate.store, set()
    for row in sorted(estate.evaluator.prepare(Query("redundant_grant", (Slot.OPEN,) * 6))()):
        (securable, privilege, grantee), (scope, stated, identity) = row[:3], row[3:]
        if row[:3] not in found and not securable.startswith("DROPPED "):
            found.add(row[:3])
            granted_at = store.origin("granted", scope, stated, identity)
            wider = f"{stated} on {names.plain(scope)} to {identity} ({granted_at})"
            message = (
                f"{privilege} on {names.plain(securable)} to {grantee} adds nothing to {wider}"
            )
            yield Finding(store.origin("granted", *row[:3]), "PC104", message, "Remove it.")


def to_individuals(estate: Estate) -> Iterator[Finding]:
    for securable, privilege, grantee, origin in live_grants(estate):
        if estate.kind_of_principal(grantee) == "USER":
            message = f"{privilege} on {names.plain(securable)} is granted to the user {grantee}"
            yield Finding(origin, "PC201", message, "Grant it to a group that the user is in.")
    for (securable, owner), origin in estate.store.origins("owner").items():
        if estate.kind_of_principal(owner) == "USER" and not securable.startswith("DROPPED "):
            message = f"the user {owner} owns {estate.describe(securable)}"
            yield Finding(origin, "PC202", message, _hand_over(estate, securable))


def to_everyone(estate: Estate) -> Iterator[Finding]:
    store, everyone = estate.store, names.EVERYONE
    for securable, privilege in store.bucket("granted", 2, everyone):
        if privilege not in _HARMLESS_FOR_ALL and not securable.startswith("DROPPED "):
            origin = store.origin("granted", securable, privilege, everyone)
            message = f"everyone in the account has {privilege} on {estate.describe(securable)}"
            yield Finding(
                origin, "PC203", message, revoke_statement(estate, securable, privilege, everyone)
            )
    for securable in store.bucket("owner", 1, everyone):
        message = f"everyone in the account owns {estate.describe(securable)}"
        origin = store.origin("owner", securable, everyone)
        yield Finding(origin, "PC204", message, _hand_over(estate, securable))


def _hand_over(estate: Estate, securable: str) -> str:
    return f"Hand it to a small group, with ALTER {estate.as_sql(securable)} OWNER TO."
