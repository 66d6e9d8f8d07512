"""GRANT, REVOKE, DENY and OWNER TO."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import sharing, tags
from policycore.metastore.effects.assumptions import can_adopt
from policycore.metastore.model import kinds_by_action
from policycore.metastore.privileges import (
    ALL,
    GRANTABLE,
    IMPLIED_BY_ALL,
    KINDS,
    OLD_SPELLINGS,
    PRIVILEGES,
)
from policycore.metastore.session import Session
from policycore.suggestions import did_you_mean

DEFAULT_GRANT = "system", "USE CATALOG", names.EVERYONE


def grant(session: Session, statement: s.Grant) -> None:
    if statement.to_recipient or statement.target.kind == "SHARE":
        sharing.grant_share(session, statement)
        return
    securable, privileges, grantee = _resolve(session, statement, restricts=False)
    for privilege in privileges:
        session.add("granted", securable, privilege, grantee)


def revoke(session: Session, statement: s.Revoke) -> None:
    if statement.to_recipient or statement.target.kind == "SHARE":
        sharing.grant_share(session, statement)
        return
    securable, privileges, grantee = _resolve(session, statement, restricts=True)
    for privilege in privileges:
        rows = [(securable, privilege, grantee)]
        if privilege == ALL:
            grantable = GRANTABLE[session.kind_of(securable)]
            implied = grantable if session.is_a(securable, "legacy") else grantable & IMPLIED_BY_ALL
            rows += [(securable, each, grantee) for each in implied]
        removed = [lose(session, *row, "revoked") for row in rows]
        removed += [session.store.remove("denied", row) for row in rows]
        removed += [lose_default(session, *row) for row in rows]
        if not any(removed):
            session.add("idle_revoke", securable, privilege, grantee)


def lose(session: Session, securable: str, privilege: str, grantee: str, how: str) -> bool:
    """Remove a grant, and keep where it was made and lost for explanations."""
    row, store = (securable, privilege, grantee), session.store
    if (granted_at := store.origin("granted", *row)) is None:
        return False
    store.remove("granted", row)
    store.remove("once_granted", row)
    store.remove_all("lost", *row, None)
    store.add("once_granted", row, granted_at)
    session.add("lost", *row, how)
    return True


def lose_default(session: Session, securable: str, privilege: str, grantee: str) -> bool:
    """Revokes DEFAULT_GRANT, which everyone has without any source stating it."""
    if is_default := (securable, privilege, grantee) == DEFAULT_GRANT:
        session.add("default_revoked", securable)
    return is_default


def deny(session: Session, statement: s.Deny) -> None:
    if not names.in_catalog(session.identify(statement.target), names.LEGACY_CATALOG):
        raise Refusal(
            "Unity Catalog has no DENY: it works only in hive_metastore",
            "Privileges only add up. Grant lower down, or use a mask or row filter.",
        )
    securable, privileges, grantee = _resolve(session, statement, restricts=True)
    for privilege in privileges:
        session.add("denied", securable, privilege, grantee)


def set_owner(session: Session, statement: s.SetOwner) -> None:
    securable = session.target(statement.target, "TRANSFER OWNERSHIP")
    owner = session.grantee(statement.owner, securable)
    session.require_that("may_hand_over", securable, owner)
    session.add("owner", securable, owner)
    session.store.remove("orphaned", (securable,))


def _resolve(
    session: Session, statement: s.Grant | s.Revoke | s.Deny, restricts: bool
) -> tuple[str, tuple[str, ...], str]:
    securable = session.identify(statement.target)
    privileges = statement.privileges
    if statement.target.kind == "GOVERNED TAG":
        tags.find_system_tag(session, names.plain(securable))
    for action in {_granting(privilege) for privilege in privileges}:
        session.reach(securable, names.default_kind(statement.target.kind), action, restricts)
    if not GRANTABLE[session.kind_of(securable)].issuperset(privileges):
        privileges = _fitted(session, securable, privileges)
    return securable, privileges, session.grantee(statement.grantee, securable, restricts)


def _granting(privilege: str) -> str:
    """The action that granting this privilege takes. A few privileges have one of their own."""
    return f"GRANT {privilege}" if f"GRANT {privilege}" in kinds_by_action() else "GRANT"


def possible_kinds(assumed: str) -> list[str]:
    """What a securable may turn out to be: one that was assumed to be a table may be a view."""
    return [
        each.name
        for each in KINDS.values()
        if each.namespace == KINDS[assumed].namespace == assumed.split()[-1]
        and "any" in each.classes
    ]


def _fitted(session: Session, securable: str, written: tuple[str, ...]) -> tuple[str, ...]:
    """The privileges in today's spelling. An assumed securable takes a kind that they fit."""
    kind = session.kind_of(securable)
    spellings = OLD_SPELLINGS.get(kind, {})
    privileges = tuple(each for name in written for each in spellings.get(name, [name]))
    candidates = [kind]
    if can_adopt(session, securable) and not session.is_a(securable, "legacy"):
        candidates += possible_kinds(kind)
    for candidate in candidates:
        if GRANTABLE[candidate].issuperset(privileges):
            session.add("kind", securable, candidate)
            return privileges
    misfit = next(each for each in privileges if each not in GRANTABLE[kind])
    noun = kind.lower()
    advice = f"A {noun} takes {', '.join(sorted(GRANTABLE[kind])) or 'no privilege'}."
    if misfit in PRIVILEGES:
        raise Refusal(f"{misfit} is not applicable to {session.describe(securable)}", advice)
    near = did_you_mean(misfit, GRANTABLE[kind])
    raise Refusal(f"there is no privilege {misfit}", f"{near} {advice}".strip())
