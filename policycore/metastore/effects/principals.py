"""Users, groups, service principals and the account's admins."""

from policycore import limits
from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import by_name
from policycore.metastore.names import tombstone
from policycore.metastore.session import Session

# Where a workspace's local group cannot stand.
_ACCOUNT_ONLY = (("member", 0), ("account_admin", 0), ("policy_to", 1), ("policy_except", 1))


def create_principal(session: Session, statement: s.CreatePrincipal) -> None:
    store, kind = session.store, statement.kind
    name = statement.name if kind == "GROUP" else session.stored_name(statement.name)
    session.require_that("may_create_principal", statement.workspace or "")
    is_adopted = session.principal is None and store.has("assumed_principal", name)
    if (existing := session.kind_of_principal(name)) and not is_adopted:
        if not statement.if_not_exists:
            raise Refusal(f"the {existing.lower()} {name} already exists")
        session.find_principal(name, kind)
        _note_if_empty(session, [name] * statement.is_empty)
        return
    session.check_new_principal(name)
    if is_adopted:
        if kind != "GROUP" and store.match("member", None, name):
            raise Refusal(f"{name} was given members earlier, so it is a group")
        store.remove("assumed_principal", (name,))
        session.suspects.named_again(("principal", name), s.CreatePrincipal)
    store.remove_all("principal", name, None)
    store.remove("dropped", (tombstone("principal", name),))
    session.add("principal", name, kind)
    if kind == "GROUP":
        _declare_group(session, name, statement.workspace)
    if statement.display_name is not None:
        _set_display_name(session, name, statement.display_name)
    _add_members(session, name, statement.members)
    _note_if_empty(session, [name] * statement.is_empty)


def drop_principal(session: Session, statement: s.DropPrincipal) -> None:
    name = session.stored_name(statement.name)
    session.require_that("may_change_principal", name)
    if statement.if_exists and not session.kind_of_principal(name):
        return
    if name == names.EVERYONE:
        raise Refusal(f"{name} cannot be dropped")
    remove_principal(session, session.find_principal(name, statement.kind, restricts=True))


def remove_principal(session: Session, name: str) -> None:
    store = session.store
    for securable, _ in store.remove_all("owner", None, name):
        session.add("orphaned", securable)
    groups = list(store.bucket("member", 0, name))
    by_name.forget(session, "principal", name)
    _note_if_empty(session, groups)
    session.add("dropped", tombstone("principal", name))


def rename_principal(session: Session, statement: s.RenamePrincipal) -> None:
    """The principal also gets what earlier sources gave the new name. SQL bodies keep the old."""
    store, kind = session.store, statement.kind
    old = session.stored_name(statement.name)
    new = statement.new_name if kind == "GROUP" else session.stored_name(statement.new_name)
    session.require_that("may_change_principal", old)
    if old == names.EVERYONE or store.match("role_group", None, None, old):
        raise Refusal(f"{old} cannot be renamed")
    if old == new or (
        session.may_assume and session.kind_of_principal(new) and not session.kind_of_principal(old)
    ):
        return  # the earlier sources already use the new name
    kind = session.kind_of_principal(session.find_principal(old, kind))
    if existing := session.kind_of_principal(new):
        if session.principal is not None or not store.has("assumed_principal", new):
            raise Refusal(f"the {existing.lower()} {new} already exists")
        session.find_principal(new, "" if kind == "PRINCIPAL" else kind)
        store.remove("assumed_principal", (new,))
    was_folded = store.remove("folded", (old.lower(), old))
    session.check_new_principal(new)
    by_name.rename(session, "principal", old, new)
    if was_folded:
        session.add("folded", new.lower(), new)
    for _, group in store.match("member", new, None):
        _check_nesting(session, new, group)
    store.remove("dropped", (tombstone("principal", new),))
    session.add("dropped", tombstone("principal", old))


def set_active(session: Session, statement: s.SetActive) -> None:
    session.require_that("may_run_account")
    if statement.kind == "GROUP":
        raise Refusal("only a user or a service principal is active or inactive")
    name = session.find_principal(statement.name, statement.kind, restricts=not statement.active)
    session.set("deactivated", (name,), not statement.active)


def alter_group(session: Session, statement: s.AlterGroup) -> None:
    session.require_that("may_change_principal", statement.group)
    if statement.group == names.EVERYONE:
        raise Refusal(f"everyone is in {names.EVERYONE}, and its members cannot be changed")
    group = _find_group(session, statement.group, restricts=not statement.add)
    if statement.add:
        _add_members(session, group, statement.members)
        return
    for member in find_members(session, statement.members, restricts=True):
        if session.store.remove("member", (member, group)):
            session.store.remove("former_member", (member, group))
            session.add("former_member", member, group)
            _note_if_empty(session, [group])


def alter_account(session: Session, statement: s.AlterAccount) -> None:
    session.require_that("may_run_account")
    for admin in find_members(session, statement.admins, restricts=not statement.add):
        if session.store.value("local_group", admin):
            raise Refusal(f"{admin} is local to a workspace, and cannot be an account admin")
        session.set("account_admin", (admin,), statement.add)


def find_members(session: Session, members: tuple[s.Member, ...], restricts: bool) -> list[str]:
    return [session.find_principal(name, kind, restricts) for kind, name in members]


def _find_group(session: Session, name: str, restricts: bool) -> str:
    was_group = session.kind_of_principal(name) == "GROUP"
    group = session.find_principal(name, "GROUP", restricts)
    if not was_group:
        _refuse_case_twins(session, group)
    return group


def _refuse_case_twins(session: Session, group: str) -> None:
    for _, other in session.store.match("folded", group.lower(), None):
        if other != group:
            at = session.store.origin("folded", group.lower(), other)
            message = f"{other}, named at {at}, differs only in case from the group {group}"
            raise Refusal(message, "Group names are case-sensitive.")


def _declare_group(session: Session, group: str, workspace: str | None) -> None:
    _refuse_case_twins(session, group)
    session.add("folded", group.lower(), group)
    if workspace is None:
        return
    store = session.store
    held = store.with_value("granted", 2, group) + store.with_value("owner", 1, group)
    in_account = any(store.with_value(*place, group) for place in _ACCOUNT_ONLY)
    if in_account or any(not session.is_a(row[0], "legacy") for row in held):
        raise Refusal(f"{group} was used as an account group earlier, so it cannot be a local one")
    session.add("local_group", group, session.find_workspace(workspace))


def _set_display_name(session: Session, principal: str, display_name: str) -> None:
    if session.kind_of_principal(principal) != "SERVICE PRINCIPAL":
        raise Refusal("only a service principal has a display name")
    if display_name != principal and (
        at := session.store.origin("assumed_principal", display_name)
    ):
        advice = f"Use its application ID there: `{principal}`."
        raise Refusal(f"{at} names this service principal by its display name", advice)
    if display_name != principal:
        session.add("display_name", principal, display_name)


def _add_members(session: Session, group: str, members: tuple[s.Member, ...]) -> None:
    store = session.store
    for member in find_members(session, members, restricts=False):
        if store.value("local_group", member) not in (None, store.value("local_group", group)):
            raise Refusal(f"{member} is local to a workspace, and cannot join {group}")
        if session.kind_of_principal(member) in ("GROUP", "PRINCIPAL"):
            _check_nesting(session, member, group)
        session.add("member", member, group)
        store.remove("emptied", (group,))


def _note_if_empty(session: Session, groups: list[str]) -> None:
    for group in groups:
        if not session.store.bucket("member", 1, group):
            session.add("emptied", group)


def _check_nesting(session: Session, member: str, group: str) -> None:
    depth = 0
    for start, side, forbidden in ((group, 0, member), (member, 1, group)):
        level = {start}
        while level:
            if forbidden in level:
                raise Refusal(f"{group} would be a member of itself")
            if (depth := depth + 1) > limits.GROUP_DEPTH:
                raise Refusal(f"groups may nest {limits.GROUP_DEPTH} deep", kind="unsupported")
            rows = [row for each in level for row in session.store.with_value("member", side, each)]
            level = {row[1 - side] for row in rows}
            level = {each for each in level if session.kind_of_principal(each) == "GROUP"}
