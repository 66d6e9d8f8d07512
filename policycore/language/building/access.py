"""Grants, principals, workspaces and the session."""

from typing import Any

from policycore.language import statements as s
from policycore.language.building.common import Alteration, mistake, ref, single
from policycore.language.quoting import split_name
from policycore.language.tokens import Token


class AccessRules:
    def privileges(self, phrases: list[Token]) -> tuple[str, ...]:
        return tuple([phrase.text for phrase in phrases])

    def grantee(self, items: list[Token]) -> tuple[str, bool]:
        return single(items[0]), False

    def recipient(self, items: list[Token]) -> tuple[str, bool]:
        return single(items[0]), True

    def grant(self, items: list[Any]) -> s.Grant:
        return s.Grant(items[1], items[0], *items[2])

    def revoke(self, items: list[Any]) -> s.Revoke:
        return s.Revoke(items[1], items[0], *items[2])

    def deny(self, items: list[Any]) -> s.Deny:
        return s.Deny(items[1], items[0], *items[2])

    def set_owner(self, items: list[Token]) -> Alteration:
        return lambda target: s.SetOwner(target, single(items[0]))

    def display_name(self, items: list[Token]) -> str:
        return items[0].string()

    def local(self, items: list[Token]) -> str:
        return single(items[0])

    def members(self, items: list[Any]) -> tuple[s.Member, ...]:
        lists = zip(items[::2], items[1::2], strict=True)
        return tuple([s.Member(kind, name) for kind, names in lists for name in names])

    def create_principal(self, items: list[Any]) -> s.CreatePrincipal:
        kind, if_not_exists, name, display_name, workspace, members = items
        if kind != "GROUP" and (workspace or members is not None):
            raise mistake(name, "only a group has members or belongs to one workspace")
        described = kind, single(name), bool(if_not_exists), display_name, workspace
        return s.CreatePrincipal(*described, members or (), is_empty=members == ())

    def no_members(self, _items: list[Any]) -> tuple[s.Member, ...]:
        return ()

    def drop_principal(self, items: list[Any]) -> s.DropPrincipal:
        kind, if_exists, name = items
        return s.DropPrincipal(kind, single(name), bool(if_exists))

    def alter_group(self, items: list[Any]) -> s.AlterGroup:
        kind, name, change, members = items
        if kind != "GROUP":
            raise mistake(name, "only a group has members")
        return s.AlterGroup(single(name), change == "ADD", members)

    def rename_principal(self, items: list[Any]) -> s.RenamePrincipal:
        kind, name, new_name = items
        return s.RenamePrincipal(kind, single(name), single(new_name))

    def set_active(self, items: list[Any]) -> s.SetActive:
        kind, name, activity = items
        return s.SetActive(kind, single(name), activity == "ACTIVE")

    def alter_account(self, items: list[Any]) -> s.AlterAccount:
        change, names = items
        return s.AlterAccount(change == "ADD", tuple(s.Member("", name) for name in names))

    def create_workspace(self, items: list[Any]) -> s.CreateWorkspace:
        if_not_exists, name, with_catalog = items
        return s.CreateWorkspace(single(name), bool(if_not_exists), bool(with_catalog))

    def drop_workspace(self, items: list[Any]) -> s.DropWorkspace:
        return s.DropWorkspace(single(items[1]), bool(items[0]))

    def assign(self, items: list[Any]) -> s.AlterWorkspace:
        name, change, members = items
        return s.AlterWorkspace(single(name), change == "ADD", members)

    def assign_admins(self, items: list[Any]) -> s.AlterWorkspace:
        name, change, names = items
        admins = tuple(s.Member("", each) for each in names)
        return s.AlterWorkspace(single(name), change == "ADD", admins, as_admins=True)

    def bind(self, items: list[Any]) -> s.Bind:
        kind, name, workspace, access = items
        return s.Bind(ref(kind, name), single(workspace), access == "READ ONLY")

    def unbind(self, items: list[Any]) -> s.Unbind:
        kind, name, workspace = items
        return s.Unbind(ref(kind, name), single(workspace))

    def set_isolation(self, items: list[str]) -> Alteration:
        return lambda target: s.SetIsolation(target, items[0] in ("ISOLATED", "ON"))

    def set_read_only(self, items: list[str]) -> Alteration:
        return lambda target: s.SetReadOnly(target, items[0] == "READ ONLY")

    def set_external_access(self, items: list[str]) -> Alteration:
        return lambda target: s.SetExternalAccess(target, items[0] in ("ON", "OPEN"))

    def use(self, items: list[Any]) -> s.Use:
        kind, name = items
        if kind and kind.text not in ("CATALOG", "SCHEMA"):
            raise mistake(kind, "USE takes a catalog or a schema")
        return s.Use(s.Ref(kind.text if kind else "SCHEMA", _name_or_string(name)))

    def set_catalog(self, items: list[Token]) -> s.Use:
        return s.Use(s.Ref("CATALOG", _name_or_string(items[0])))

    def set_authorization(self, items: list[Any]) -> s.SetAuthorization:
        return s.SetAuthorization(single(items[0]), items[1]) if items else s.SetAuthorization()

    def call(self, items: list[Token]) -> s.Call:
        return s.Call(s.Ref("PROCEDURE", items[0].name()))


def _name_or_string(token: Token) -> tuple[str, ...]:
    if token.form == "string":
        return split_name(token.place()) or (token.place(),)
    return token.name()
