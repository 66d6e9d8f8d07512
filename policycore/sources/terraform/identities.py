"""What the provider's resources say of principals, their groups, and who may enter a workspace."""

import re
from collections.abc import Iterator

from policycore.errors import Notice, Origin, Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record
from policycore.sources.terraform.documents import Resource
from policycore.unknowns import unknowns_in

# The newer key comes first: in source, the older one is filled in as unknown when it is not set.
NAME_KEYS = {
    "USER": ("username", "user_name"),
    "GROUP": ("group_name", "display_name"),
    "SERVICE PRINCIPAL": ("application_id",),
}
_LOOKUP = re.compile(r"(?:\w+_iam_|current_)?(user|group|service_principal)(s?)(?:_v2)?")
_ROLE_HOLDERS = ("user_id", "group_id", "service_principal_id")
_STATUS_KEYS = ("account_user_status", "account_sp_status")


def attribute_name(kind: str) -> str:
    return kind.lower().replace(" ", "_")


def read_principal(kind: str, inventory: Inventory, attributes: Record) -> None:
    name = attributes.text(*NAME_KEYS[kind])
    id_ = attributes.optional("id", f"{attribute_name(kind)}_id")
    if kind == "GROUP" and attributes.fields.get("api") == "workspace":
        inventory.pass_over_group(name, id_, attributes.origin)
        return
    display_name = attributes.optional("display_name") if kind == "SERVICE PRINCIPAL" else ""
    inventory.declare_principal(s.Member(kind, name), id_, attributes.origin, display_name)
    if kind != "GROUP" and (active := _is_active(attributes, name)) is not None:
        inventory.add(s.SetActive(kind, name, active), attributes.origin)


def _is_active(attributes: Record, name: str) -> bool | None:
    """Whether the principal is active. None if the resource does not say."""
    try:
        status = attributes.optional(*_STATUS_KEYS)
        return {"ACTIVE": True, "INACTIVE": False}.get(status, attributes.flag("active"))
    except Refusal:
        if unknowns_in(name):  # only assurances speak of such a name, and they take it as active
            return None
        raise


def look_up_principals(inventory: Inventory, resource: Resource) -> None:
    """A data source declares nothing, but gives the name that goes with an ID."""
    if not (lookup := _LOOKUP.fullmatch(resource.type)):
        return
    noun, is_list = lookup.groups()
    kind = noun.upper().replace("_", " ")
    found = resource.attributes.fields.get(f"{noun}s") if is_list else [resource.attributes.fields]
    for fields in found if isinstance(found, list) else ():
        name = next(_texts(fields, *NAME_KEYS[kind]), "")
        if name and (id_ := next(_texts(fields, "id", f"{noun}_id"), "")):
            if kind == "GROUP" and name in names.WORKSPACE_GROUPS:
                inventory.directory.setdefault(id_, None)
                inventory.aliases["local group", id_] = name
            else:  # the current user may be a service principal
                known_kind = "" if resource.type == "current_user" else kind
                inventory.directory.setdefault(id_, s.Member(known_kind, name))


def _texts(fields: object, *keys: str) -> Iterator[str]:
    values = map(fields.get, keys) if isinstance(fields, dict) else ()
    return (each for each in values if isinstance(each, str) and each)


def read_membership(inventory: Inventory, attributes: Record) -> None:
    group, member = attributes.text("group_id"), attributes.text("member_id", "principal_id")
    origin = attributes.origin

    def join() -> None:
        joined, joining = inventory.principal(group), inventory.principal(member)
        if inventory.aliases.get(("local group", group)) != "admins":
            inventory.join(joined, joining, origin)
        elif not (workspace := own_workspace(inventory, attributes)):
            message = "passed over an admin of a workspace that is not named"
            inventory.report(Notice(origin, f"{message}: give --var terraform.workspace_id=ID"))
        elif joining:
            name = inventory.workspace(workspace, origin)
            inventory.add(s.AlterWorkspace(name, True, (joining,), as_admins=True), origin)

    inventory.later(origin, join)


def read_role(inventory: Inventory, attributes: Record) -> None:
    def appoint() -> None:
        if admin := inventory.principal(attributes.text(*_ROLE_HOLDERS)):
            inventory.add(s.AlterAccount(True, (admin,)), attributes.origin)

    if attributes.optional("role") == "account_admin":
        inventory.later(attributes.origin, appoint)


def own_workspace(inventory: Inventory, attributes: Record) -> str:
    """The ID of the workspace through which the provider manages a resource, or ""."""
    written = attributes.record("provider_config").optional("workspace_id")
    return written or inventory.variables.get("terraform.workspace_id", "")


def read_assignment(inventory: Inventory, attributes: Record) -> None:
    origin = attributes.origin

    def assign() -> None:
        if not (id_ := attributes.optional("workspace_id") or own_workspace(inventory, attributes)):
            advice = "Give it, with --var terraform.workspace_id=ID."
            raise Refusal("nothing says which workspace this is about", advice)
        name = attributes.optional("user_name", "group_name", "service_principal_name")
        member = (
            s.Member("", name) if name else inventory.principal(attributes.text("principal_id"))
        )
        roles = {
            *map(str.upper, attributes.texts("permissions") + attributes.texts("entitlements"))
        }
        _admit(inventory, id_, member, not roles.isdisjoint(("ADMIN", "WORKSPACE_ADMIN")), origin)

    inventory.later(origin, assign)


def _admit(
    inventory: Inventory, id_: str, member: s.Member | None, is_admin: bool, origin: Origin
) -> None:
    workspace = inventory.workspace(id_, origin)
    if member:
        inventory.add(s.AlterWorkspace(workspace, True, (member,)), origin)
    if member and is_admin:
        inventory.add(s.AlterWorkspace(workspace, True, (member,), as_admins=True), origin)


def read_workspace_status(_inventory: Inventory, attributes: Record) -> None:
    if attributes.optional("workspace_identity_status") == "INACTIVE":
        advice = "Write who may enter the workspace as SQL, with ALTER WORKSPACE."
        message = "a principal that is deactivated in one workspace is not modelled"
        raise Refusal(message, advice, "unsupported")
