"""Findings about grants and owners."""

from collections.abc import Iterator
from functools import cache

from policycore.analysis.census import IT, WHERE, WHO, Census
from policycore.analysis.lint.findings import NOT_IN_THESE_FILES, Finding
from policycore.datalog.program import Row
from policycore.datalog.proofs import Fact
from policycore.explain.reasons import Narrator
from policycore.language.quoting import quote
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Grant
from policycore.metastore.privileges import ALL, KINDS, PRIVILEGES
from policycore.unknowns import split_dots

_HARMLESS_FOR_ALL = {"USE CATALOG", "USE SCHEMA", "USAGE", "BROWSE", "USE MARKETPLACE ASSETS"}
_HARMLESS_FOR_ALL |= {"EXECUTE", "READ METADATA"}
# What a REVOKE leaves standing, by the stored fact that a proof of the privilege rests on.
_HELD_THROUGH = {
    "owner": ("does not end ownership", "Give it another owner, or remove the statement."),
    "granted": ("cuts no hole in a wider grant", "Revoke the wider grant, and grant lower down."),
    "policy": ("does not lift a GRANT policy", "Narrow the policy with EXCEPT."),
}
_MOST_GROUNDS = 3


def live_grants(estate: Estate) -> Iterator[Grant]:
    """All but those on dropped objects, and those that come with a workspace."""
    for grant in estate.facts.grants():
        if not (grant.securable.startswith("DROPPED ") or grant.grantee.startswith("_workspace_")):
            yield grant


def revoke_statement(estate: Estate, securable: str, privilege: str, grantee: str) -> str:
    return f"REVOKE {privilege} ON {estate.as_sql(securable)} FROM {quote(grantee)};"


class _Gates:
    """Who gets into each catalog and schema, from any workspace."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._census = Census([estate], ["", *sorted(estate.facts.workspaces_with_catalogs())])
        self._passing = {
            rule: cache(self._census.those_with((rule, (WHO, IT, WHERE))))
            for rule in ("passes_gates", "legacy_gate")
        }
        self.advice = cache(self._advice)

    def admit_a_member(self, container: str, grantee: str) -> bool:
        is_legacy = names.in_catalog(container, names.LEGACY_CATALOG)
        passing = self._passing["legacy_gate" if is_legacy else "passes_gates"](container)
        return bool(passing & self._census.members(grantee))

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
        if any(estate.facts.is_assumed(where) for _, where in gates):
            lacking += NOT_IN_THESE_FILES
        grants = (f"GRANT {g} ON {estate.as_sql(where)} TO {quote(grantee)};" for g, where in gates)
        return lacking, " ".join(grants)


def behind_a_closed_gate(estate: Estate) -> Iterator[Finding]:
    """No member of the grantee, through any of their groups, gets past the gates."""
    gates = _Gates(estate)
    need_no_gate = {"USE CATALOG", *estate.evaluator.answers("ungated", None)}
    for securable, privilege, grantee, origin in live_grants(estate):
        level = KINDS[estate.kind_of(securable)].level
        if level == "top" or privilege in need_no_gate or grantee in names.WORKSPACE_GROUPS:
            continue
        container = (level == "leaf" and estate.facts.container(securable)) or securable
        if not gates.admit_a_member(container, grantee):
            lacking, fix = gates.advice(container, grantee)
            what = f"{privilege} on {names.plain(securable)}"
            yield Finding(origin, "PC101", f"{grantee} cannot use {what} without {lacking}", fix)


def stopped_by_a_binding(estate: Estate) -> Iterator[Finding]:
    facts, holds = estate.facts, estate.evaluator.holds
    limited = {*facts.isolated_securables(), *facts.mounted_catalogs()}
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
    facts = estate.facts
    is_unbound = facts.is_isolated(root) and not facts.bound_workspaces(root)
    fault = "is bound to no workspace" if is_unbound else "is read-only from every workspace"
    doubt = " (not in these files)" if facts.is_assumed(root) else ""
    return f"{estate.describe(root)} {fault}{doubt}"


def revokes_without_effect(estate: Estate) -> Iterator[Finding]:
    facts, narrator = estate.facts, Narrator(estate)
    revoked = {each.grant[:3]: each.origin for each in facts.lost_grants() if each.how == "revoked"}
    idle = {each[:3]: each.origin for each in facts.idle_revokes()}
    for row, origin in (idle | revoked).items():
        securable, privilege, grantee = row
        if not estate.kind_of(securable):
            continue
        # Revoking and then granting is how a script makes itself repeatable.
        regranted = [ALL, *PRIVILEGES] if privilege == ALL else [privilege]
        if any(facts.grant(securable, each, grantee) for each in regranted):
            continue
        what = f"{privilege} on {names.plain(securable)}"
        if estate.evaluator.holds("has_privilege", grantee, privilege, securable, ""):
            why, fix = _why_still_held(estate, narrator, (grantee, privilege, securable, ""))
            yield Finding(origin, "PC103", f"{grantee} still has {what}: {why}", fix)
        elif row not in revoked:
            message = f"{grantee} was never granted {what}"
            if facts.is_assumed(securable):
                message += NOT_IN_THESE_FILES
            yield Finding(origin, "PC103", message, "Check the names, or remove the statement.")


def _why_still_held(estate: Estate, narrator: Narrator, held: Row) -> tuple[str, str]:
    """Each way in which a revoked privilege is still held, and what would end it."""
    found = []
    for fact in sorted(set(narrator.supports(Fact("has_privilege", held)))):
        if fact.predicate in _HELD_THROUGH:
            cause, fix = _HELD_THROUGH[fact.predicate]
            at = estate.facts.origin(*fact)
            found.append((cause, f"{narrator.wording.say(fact, 'met')} ({at})", fix))
    found.sort()
    causes = dict.fromkeys(cause for cause, _, _ in found)
    grounds = "; ".join(ground for _, ground, _ in found[:_MOST_GROUNDS])
    fixes = dict.fromkeys(fix for _, _, fix in found)
    return f"a REVOKE {' and '.join(causes)}: {grounds}", " ".join(fixes)


def redundant(estate: Estate) -> Iterator[Finding]:
    found = set()
    for row in estate.evaluator.ask("redundant_grant", *[None] * 6):
        grant, wider = estate.facts.grant(*row[:3]), estate.facts.grant(*row[3:])
        if grant and wider and grant not in found and not grant.securable.startswith("DROPPED "):
            found.add(grant)
            message = f"{_worded(grant)} adds nothing to {_worded(wider)} ({wider.origin})"
            yield Finding(grant.origin, "PC104", message, "Remove it.")


def _worded(grant: Grant) -> str:
    return f"{grant.privilege} on {names.plain(grant.securable)} to {grant.grantee}"


def to_individuals(estate: Estate) -> Iterator[Finding]:
    for securable, privilege, grantee, origin in live_grants(estate):
        if estate.kind_of_principal(grantee) == "USER":
            message = f"{privilege} on {names.plain(securable)} is granted to the user {grantee}"
            yield Finding(origin, "PC201", message, "Grant it to a group that the user is in.")
    for securable, origin in estate.facts.owned_securables().items():
        owner = estate.facts.owner(securable)
        if estate.kind_of_principal(owner) == "USER" and not securable.startswith("DROPPED "):
            message = f"the user {owner} owns {estate.describe(securable)}"
            yield Finding(origin, "PC202", message, _hand_over(estate, securable))


def to_everyone(estate: Estate) -> Iterator[Finding]:
    for securable, privilege, everyone, origin in estate.facts.grants_to(names.EVERYONE):
        if privilege not in _HARMLESS_FOR_ALL and not securable.startswith("DROPPED "):
            message = f"everyone in the account has {privilege} on {estate.describe(securable)}"
            revoke = revoke_statement(estate, securable, privilege, everyone)
            yield Finding(origin, "PC203", message, revoke)
    for securable, origin in estate.facts.owned_securables().items():
        if estate.facts.owner(securable) == names.EVERYONE:
            message = f"everyone in the account owns {estate.describe(securable)}"
            yield Finding(origin, "PC204", message, _hand_over(estate, securable))


def _hand_over(estate: Estate, securable: str) -> str:
    return f"Hand it to a small group, with ALTER {estate.as_sql(securable)} OWNER TO."
