"""Findings about grants and owners."""

from collections.abc import Iterator
from functools import cache

from policycore.analysis.census import Census, People
from policycore.analysis.lint.findings import NOT_IN_THESE_FILES, Finding
from policycore.datalog.evaluator import Query, Slot
from policycore.decision.estate import Estate
from policycore.errors import Origin
from policycore.language.quoting import quote
from policycore.metastore import names
from policycore.metastore.privileges import ALL, KINDS

_NEED_NO_GATE = {"BROWSE", "MANAGE", "READ METADATA", "USE CATALOG"}
_HARMLESS_FOR_ALL = {"USE CATALOG", "USE SCHEMA", "USAGE", "BROWSE", "USE MARKETPLACE ASSETS"}
_HARMLESS_FOR_ALL |= {"EXECUTE", "READ METADATA"}


def _grants(estate: Estate) -> Iterator[tuple[str, str, str, Origin]]:
    for (securable, privilege, grantee), origin in estate.store.origins("granted").items():
        if not securable.startswith("DROPPED ") and not grantee.startswith("_workspace_"):
            yield securable, privilege, grantee, origin


def _revoke(estate: Estate, securable: str, privilege: str, grantee: str) -> str:
    return f"REVOKE {privilege} ON {estate.as_sql(securable)} FROM {quote(grantee)};"


def behind_a_closed_gate(estate: Estate) -> Iterator[Finding]:
    """No member of the grantee, through any of their groups, gets past the gates."""
    census, store = Census([estate]), estate.store
    workspaces = ["", *sorted({row[0] for row in store.origins("role_group")})]

    def passes(principal: str, container: str) -> bool | None:
        rule = "legacy_gate" if container.startswith(names.LEGACY_CATALOG) else "passes_gates"
        return (
            any(estate.evaluator.holds(rule, principal, container, w) for w in workspaces) or None
        )

    survey = census.survey(passes)

    @cache
    def entrants(container: str) -> People:
        return survey(container).get(True, 0)

    @cache
    def advice(container: str, grantee: str) -> tuple[str, str]:
        catalog = container.partition(".")[0]
        gates = [] if entrants(catalog) & census.members(grantee) else [("USE CATALOG", catalog)]
        if container != catalog and not estate.evaluator.holds(
            "has", grantee, "USE SCHEMA", container, ""
        ):
            gates.append(("USAGE" if catalog == names.LEGACY_CATALOG else "USE SCHEMA", container))
        gates = gates or [("USE CATALOG", catalog)]
        lacking = " and ".join(f"{gate} on {where}" for gate, where in gates)
        elsewhere = any(store.has("assumed", where) for _, where in gates)
        grants = (f"GRANT {g} ON {estate.as_sql(where)} TO {quote(grantee)};" for g, where in gates)
        return lacking + NOT_IN_THESE_FILES * elsewhere, " ".join(grants)

    for securable, privilege, grantee, origin in _grants(estate):
        level = KINDS[estate.kind_of(securable)].level
        container = store.value("parent", securable) if level == "leaf" else securable
        if level == "top" or privilege in _NEED_NO_GATE or grantee in names.WORKSPACE_GROUPS:
            continue
        if not entrants(container) & census.members(grantee):
            lacking, fix = advice(container, grantee)
            message = (
                f"{grantee} cannot use {privilege} on {names.plain(securable)} without {lacking}"
            )
            yield Finding(origin, "PC101", message, fix)


def stopped_by_a_binding(estate: Estate) -> Iterator[Finding]:
    store = estate.store
    roots = {row[0] for relation in ("isolated", "mounted") for row in store.origins(relation)}
    roots = {
        each
        for each in roots
        if not estate.evaluator.holds("usable_somewhere", "CREATE SCHEMA", each)
    }
    for securable, privilege, grantee, origin in _grants(estate) if roots else ():
        root = securable if securable in roots else names.plain(securable).partition(".")[0]
        action = "SELECT" if privilege == ALL else privilege
        if root not in roots or privilege == "MANAGE":
            continue
        if not estate.evaluator.holds("usable_somewhere", action, securable):
            is_unbound = store.has("isolated", root) and not store.bucket("bound", 0, root)
            fault = (
                "is bound to no workspace" if is_unbound else "is read-only from every workspace"
            )
            fault += " (not in these files)" * store.has("assumed", root)
            what = f"{privilege} on {names.plain(securable)}"
            message = f"{what} is useless: {estate.describe(root)} {fault}"
            fix = f"Bind it to a workspace, or {_revoke(estate, securable, privilege, grantee)}"
            yield Finding(origin, "PC102", message, fix)


def revokes_without_effect(estate: Estate) -> Iterator[Finding]:
    store = estate.store
    revoked = {row[:3]: at for row, at in store.origins("lost").items() if row[3] == "revoked"}
    idle = store.origins("idle_revoke")
    for row, origin in (idle | revoked).items():
        securable, privilege, grantee = row
        direct = {each for each, who in store.bucket("granted", 0, securable) if who == grantee}
        # Revoking and then granting is how a script makes itself repeatable.
        if privilege in direct or (privilege == ALL and direct) or not estate.kind_of(securable):
            continue
        what = f"{privilege} on {names.plain(securable)}"
        if estate.evaluator.holds("has", grantee, privilege, securable, ""):
            message = f"{grantee} still has {what}: a REVOKE cuts no hole in a wider grant"
            fix = "Revoke the wider grant, which `policycore explain` shows, and grant lower down."
            yield Finding(origin, "PC103", message, fix)
        elif row not in revoked:
            message = f"{grantee} was never granted {what}"
            message += NOT_IN_THESE_FILES * store.has("assumed", securable)
            yield Finding(origin, "PC103", message, "Check the names, or remove the statement.")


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
    for securable, privilege, grantee, origin in _grants(estate):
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
            yield Finding(origin, "PC203", message, _revoke(estate, securable, privilege, everyone))
    for securable in store.bucket("owner", 1, everyone):
        message = f"everyone in the account owns {estate.describe(securable)}"
        origin = store.origin("owner", securable, everyone)
        yield Finding(origin, "PC204", message, _hand_over(estate, securable))


def _hand_over(estate: Estate, securable: str) -> str:
    return f"Hand it to a small group, with ALTER {estate.as_sql(securable)} OWNER TO."
