"""Workspaces, who may enter them, and what is bound to them."""

import re

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import by_name
from policycore.metastore.effects.creation import create
from policycore.metastore.effects.principals import find_members, remove_principal
from policycore.metastore.names import tombstone
from policycore.metastore.privileges import WORKSPACE_CATALOG
from policycore.metastore.session import Session


def create_workspace(session: Session, statement: s.CreateWorkspace) -> None:
    name, store = names.label(statement.name, "workspace"), session.store
    session.require_that("may_run_account")
    is_adopted = session.principal is None and store.remove("assumed_workspace", (name,))
    if store.has("workspace", name) and not is_adopted:
        if statement.if_not_exists:
            return
        raise Refusal(f"the workspace {name} already exists")
    session.check_new_workspace(name)
    session.suspects.named_again(("workspace", name), s.CreateWorkspace)
    if store.remove("dropped", (tombstone("workspace", name),)):
        store.remove("restricted", (name,))
    session.add("workspace", name)
    if statement.with_catalog:
        _create_catalog(session, name)


def _create_catalog(session: Session, workspace: str) -> None:
    """The catalog of an automatically enabled workspace, which Databricks itself creates."""
    catalog = re.sub(r"\W", "_", workspace).lower()
    schema = f"{catalog}.default"
    if session.principal is not None and session.kind_of(catalog):
        raise Refusal(f"catalog {catalog} already exists")
    principal, session.principal = session.principal, None
    try:
        create(session, s.Create(s.Ref("CATALOG", (catalog,))))
        create(session, s.Create(s.Ref("SCHEMA", (catalog, "default"))))
    finally:
        session.principal = principal
    users, admins = (f"_workspace_{role}_{workspace}" for role in ("users", "admins"))
    for role, group in (("user", users), ("admin", admins)):
        if session.store.value("local_group", group):
            raise Refusal(f"a local group has taken the name {group}", "Drop it first.")
        session.add("principal", group, "GROUP")
        session.add("role_group", workspace, role, group)
    for securable, grantee, key in (
        (catalog, users, "users_on_catalog"),
        (schema, users, "users_on_default_schema"),
        (names.METASTORE, admins, "admins_on_metastore"),
    ):
        for privilege in WORKSPACE_CATALOG[key]:
            session.add("granted", securable, privilege, grantee)
    session.add("owner", catalog, admins)
    session.add("owner", schema, admins)
    session.add("isolated", catalog)
    session.add("bound", catalog, workspace)


def drop_workspace(session: Session, statement: s.DropWorkspace) -> None:
    session.require_that("may_run_account")
    store = session.store
    if statement.if_exists and not store.has("workspace", statement.name):
        return
    name = session.find_workspace(statement.name, restricts=True)
    groups = [row[2] for row in store.match("role_group", name, None, None)]
    for group in groups + [row[0] for row in store.match("local_group", None, name)]:
        remove_principal(session, group)
    by_name.forget(session, "workspace", name)
    session.add("restricted", name)  # to nobody, so that a request which names it is denied
    session.add("dropped", tombstone("workspace", name))


def alter_workspace(session: Session, statement: s.AlterWorkspace) -> None:
    session.require_that("may_run_workspace", statement.name)
    workspace = session.find_workspace(statement.name, restricts=not statement.add)
    role = "admin" if statement.as_admins else "user"
    if role == "user" and not statement.add and not session.store.has("restricted", workspace):
        advice = "Assign those who may enter it, with ALTER WORKSPACE ... ADD."
        raise Refusal(f"workspace {workspace} is open to all, so no one can be removed", advice)
    for member in find_members(session, statement.members, restricts=not statement.add):
        if session.store.value("local_group", member) not in (None, workspace):
            raise Refusal(f"{member} is local to another workspace")
        session.set("assigned", (member, role, workspace), statement.add)
    if role == "user":
        session.add("restricted", workspace)


def bind(session: Session, statement: s.Bind) -> None:
    securable = _bindable(session, statement)
    workspace = session.find_workspace(statement.workspace, restricts=True)
    if statement.read_only:
        session.expect(securable, "CATALOG", "cannot be bound READ ONLY: only a catalog can")
    others = {each for _, each in session.store.match("bound", securable, None)} - {workspace}
    if others and securable == names.LEGACY_CATALOG:
        raise Refusal(f"{securable} is local to one workspace, and that is {min(others)}")
    session.add("isolated", securable)
    session.add("bound", securable, workspace)
    session.set("bound_read_only", (securable, workspace), statement.read_only)


def unbind(session: Session, statement: s.Unbind) -> None:
    securable = _bindable(session, statement)
    workspace = session.find_workspace(statement.workspace, restricts=True)
    if session.is_assumed(securable):  # an unloaded source bound it, and so isolated it
        session.add("isolated", securable)
    if not session.store.has("isolated", securable):
        advice = "BIND it to the workspaces that should reach it."
        raise Refusal(f"{session.describe(securable)} is open to every workspace", advice)
    session.store.remove("bound", (securable, workspace))
    session.store.remove("bound_read_only", (securable, workspace))


def set_isolation(session: Session, statement: s.SetIsolation) -> None:
    session.set("isolated", (_bindable(session, statement),), statement.isolated)


def _bindable(session: Session, statement: s.Targeted) -> str:
    securable = session.target(statement.target, "BIND", restricts=True)
    if not session.evaluator.holds("action_applies", "BIND", securable):
        raise Refusal(f"{session.describe(securable)} cannot be bound to a workspace")
    return securable
