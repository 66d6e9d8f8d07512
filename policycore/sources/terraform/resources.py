"""What each resource of the Databricks provider says. Only the attributes named here are read."""

import re
from collections.abc import Callable
from functools import partial

from policycore.errors import Notice, Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.sources import rest
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record, kind_of, named
from policycore.sources.terraform.documents import Resource

Reader = Callable[[Inventory, Record], object]

# What marks a resource with no reader as one that bears on access.
_GOVERNING_TYPE = re.compile(r"(?:^|_)(?:grants?|bindings?|masks?|row_filters?)(?:_|$)")
_GOVERNING_KEYS = (
    *("privileges", "privilege_assignments", "grant", "grants", "binding_type", "isolation_mode"),
    *("row_filter", "column_mask", "to_principals"),
)
_OBJECTS = {
    "metastore": "METASTORE",
    "catalog": "CATALOG",
    "schema": "SCHEMA",
    "sql_table": "TABLE",
    "table": "TABLE",
    "volume": "VOLUME",
    "registered_model": "MODEL",
    "secret_uc": "SECRET",
    "external_location": "EXTERNAL LOCATION",
    "storage_credential": "STORAGE CREDENTIAL",
    "metastore_data_access": "STORAGE CREDENTIAL",
    "credential": "CREDENTIAL",
    "connection": "CONNECTION",
    "external_metadata": "EXTERNAL METADATA",
    "share": "SHARE",
    "recipient": "RECIPIENT",
    "provider": "PROVIDER",
}
# The attributes by which a grant names its securable.
_SECURABLES = {
    name: name.replace("foreign_", "")
    for name in (
        *("metastore", "catalog", "schema", "table", "volume", "function", "model", "share"),
        *("external_location", "storage_credential", "credential", "foreign_connection"),
        *("recipient", "pipeline", "mcp_service", "model_service", "model_provider_service"),
    )
}
_NAME_KEYS = {
    "USER": ("user_name", "username"),
    "GROUP": ("display_name", "group_name"),
    "SERVICE PRINCIPAL": ("application_id",),
}
_TAG_ROLES = {"roles/tagPolicy.assigner": "ASSIGN", "roles/tagPolicy.manager": "MANAGE"}
_ROLE_HOLDERS = ("user_id", "group_id", "service_principal_id")


def read_resource(inventory: Inventory, resource: Resource) -> None:
    attributes = resource.attributes
    with inventory.reading(attributes.origin):
        if resource.is_data:
            _look_up(inventory, resource)
        elif reader := READERS.get(resource.type):
            reader(inventory, attributes)
        else:
            _pass_over(inventory, resource)


def _pass_over(inventory: Inventory, resource: Resource) -> None:
    """The provider keeps adding resources, and one that restricts access must not be dropped."""
    attributes, name = resource.attributes, f"databricks_{resource.type}"
    if _GOVERNING_TYPE.search(resource.type) or any(map(attributes.fields.get, _GOVERNING_KEYS)):
        advice = "Write what it does as SQL, and leave it out of this file."
        raise Refusal(f"{name} may bear on access, and is not read", advice, "unsupported")
    inventory.report(Notice(attributes.origin, f"passed over: {name} is not read", verbose=True))


def _securable(attributes: Record) -> s.Ref:
    for key, kind in _SECURABLES.items():
        if attributes.fields.get(key):
            # A new metastore's ID is unknown, and not needed. A connection's ID starts with it.
            name = "" if key == "metastore" else attributes.text(key)
            return named(kind_of(kind), name.rpartition("|")[2] if kind == "connection" else name)
    raise Refusal("the grant names no known kind of securable", kind="unsupported")


def _grants(inventory: Inventory, attributes: Record) -> None:
    grants = rest.granted(attributes.records("grant"))
    inventory.add(s.ReplaceGrants(_securable(attributes), grants), attributes.origin)


def _grant(inventory: Inventory, attributes: Record) -> None:
    grants, grantee = rest.granted([attributes]), attributes.text("principal")
    inventory.add(s.ReplaceGrants(_securable(attributes), grants, grantee), attributes.origin)


def _legacy_grants(inventory: Inventory, attributes: Record) -> None:
    """`databricks_sql_permissions` is authoritative too, in `hive_metastore`."""
    if attributes.value("any_file") or attributes.value("anonymous_function"):
        raise Refusal("ANY FILE and ANONYMOUS FUNCTION are not modelled", kind="unsupported")
    schema = (names.LEGACY_CATALOG, attributes.optional("database") or "default")
    target = (
        s.Ref("CATALOG", schema[:1]) if attributes.value("catalog") else s.Ref("SCHEMA", schema)
    )
    for kind in ("table", "view"):
        if name := attributes.optional(kind):
            target = s.Ref(kind.upper(), (*schema, name))
    grants = rest.granted(attributes.records("privilege_assignments"))
    inventory.add(s.ReplaceGrants(target, grants), attributes.origin)


def _service(kind: str, inventory: Inventory, attributes: Record) -> None:
    schema = named("SCHEMA", attributes.text("parent").removeprefix("schemas/"))
    name = attributes.text(f"{kind.lower().replace(' ', '_')}_id")
    owner = attributes.optional("owner", "effective_owner")
    inventory.declare(s.Ref(kind, (*schema.parts, name)), attributes.origin, owner)


def _system_schema(inventory: Inventory, attributes: Record) -> None:
    inventory.declare(s.Ref("CATALOG", ("system",)), attributes.origin)
    inventory.declare(s.Ref("SCHEMA", ("system", attributes.text("schema"))), attributes.origin)


def _binding(inventory: Inventory, attributes: Record) -> None:
    kind = kind_of(attributes.optional("securable_type") or "catalog")
    target = named(kind, attributes.text("securable_name", "catalog_name"))
    rest.read_binding(inventory, target, attributes)


def _workspace(inventory: Inventory, attributes: Record) -> None:
    # The resource's own ID is the account's, a slash, and the workspace's.
    known = attributes.fields.get("workspace_id")
    id_ = str(known) if isinstance(known, str | int) else attributes.text("id")
    inventory.aliases["workspace", id_] = attributes.text("workspace_name")
    inventory.workspace(id_, attributes.origin)


def _principal(kind: str, inventory: Inventory, attributes: Record) -> None:
    name = attributes.text(*_NAME_KEYS[kind])
    id_ = attributes.optional("id", f"{kind.lower().replace(' ', '_')}_id")
    if kind == "GROUP" and attributes.fields.get("api") == "workspace":
        inventory.pass_over_group(name, id_, attributes.origin)
        return
    display_name = attributes.optional("display_name") if kind == "SERVICE PRINCIPAL" else ""
    inventory.declare_principal(s.Member(kind, name), id_, attributes.origin, display_name)
    if attributes.fields.get("active") is False:
        inventory.report(
            Notice(attributes.origin, "is deactivated, and Unity Catalog keeps its access")
        )


def _look_up(inventory: Inventory, resource: Resource) -> None:
    """A data source declares nothing, but gives the name that goes with an ID."""
    kind = {"current_user": "USER"}.get(resource.type, resource.type.upper().replace("_", " "))
    fields = resource.attributes.fields
    name = fields.get(_NAME_KEYS[kind][0]) if kind in _NAME_KEYS else None
    if isinstance(name, str) and name and isinstance(id_ := fields.get("id"), str):
        is_local = kind == "GROUP" and name in names.WORKSPACE_GROUPS
        member = s.Member("" if resource.type == "current_user" else kind, name)
        inventory.directory.setdefault(id_, None if is_local else member)


def _membership(inventory: Inventory, attributes: Record) -> None:
    group, member = attributes.text("group_id"), attributes.text("member_id", "principal_id")

    def join() -> None:
        inventory.join(inventory.principal(group), inventory.principal(member), attributes.origin)

    inventory.later(attributes.origin, join)


def _role(inventory: Inventory, attributes: Record) -> None:
    def appoint() -> None:
        if admin := inventory.principal(attributes.text(*_ROLE_HOLDERS)):
            inventory.add(s.AlterAccount(True, (admin,)), attributes.origin)

    if attributes.fields.get("role") == "account_admin":
        inventory.later(attributes.origin, appoint)


def _assignment(inventory: Inventory, attributes: Record) -> None:
    origin = attributes.origin

    def assign() -> None:
        id_ = attributes.optional("workspace_id")
        id_ = id_ or attributes.record("provider_config").optional("workspace_id")
        if not (id_ := id_ or inventory.variables.get("terraform.workspace_id", "")):
            advice = "Give it, with --var terraform.workspace_id=ID."
            raise Refusal("the state does not say which workspace this is about", advice)
        name = attributes.optional("user_name", "group_name", "service_principal_name")
        member = (
            s.Member("", name) if name else inventory.principal(attributes.text("principal_id"))
        )
        workspace = inventory.workspace(id_, origin)
        is_admin = "ADMIN" in map(str.upper, attributes.texts("permissions"))
        for as_admins in (False, True)[: 1 + is_admin]:
            if member:
                inventory.add(s.AlterWorkspace(workspace, True, (member,), as_admins), origin)

    inventory.later(origin, assign)


def _rule_set(inventory: Inventory, attributes: Record) -> None:
    """Of all rule sets, only the roles on governed tags are Unity Catalog privileges."""
    grants = frozenset(
        (_TAG_ROLES[rule.text("role")], principal.partition("/")[2])
        for rule in attributes.records("grant_rules")
        if rule.text("role") in _TAG_ROLES
        for principal in rule.texts("principals")
    )

    def replace() -> None:
        tag = re.search(r"/tagPolicies/([^/]+)/", attributes.text("name"))
        if not (key := inventory.aliases.get(("tag", tag[1])) if tag else None):
            message = "these roles are on all governed tags, or on one that this state lacks"
            raise Refusal(message, kind="unsupported")
        inventory.add(s.ReplaceGrants(s.Ref("GOVERNED TAG", (key,)), grants), attributes.origin)

    if grants:
        inventory.later(attributes.origin, replace)


READERS: dict[str, Reader] = {
    **{name: partial(rest.read_object, kind) for name, kind in _OBJECTS.items()},
    **{
        f"ai_gateway_{name}": partial(_service, kind_of(name))
        for name in ("mcp_service", "model_service", "model_provider_service")
    },
    **{
        form.format(kind.lower().replace(" ", "_")): partial(_principal, kind)
        for kind in _NAME_KEYS
        for form in ("{}", "account_iam_{}_v2", "workspace_iam_{}_v2")
    },
    "system_schema": _system_schema,
    "grants": _grants,
    "grant": _grant,
    "sql_permissions": _legacy_grants,
    "workspace_binding": _binding,
    "catalog_workspace_binding": _binding,
    "mws_workspaces": _workspace,
    "group_member": _membership,
    "account_iam_direct_group_member_v2": _membership,
    "workspace_iam_direct_group_member_v2": _membership,
    "user_role": _role,
    "group_role": _role,
    "service_principal_role": _role,
    "mws_permission_assignment": _assignment,
    "permission_assignment": _assignment,
    "account_iam_workspace_assignment_v2": _assignment,
    "workspace_iam_workspace_assignment_v2": _assignment,
    "tag_policy": rest.read_tag_policy,
    "entity_tag_assignment": rest.read_tag,
    "policy_info": rest.read_policy,
    "access_control_rule_set": _rule_set,
}
