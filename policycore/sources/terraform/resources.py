"""What each resource of the Databricks provider says. Only the attributes named here are read."""

import re
from collections.abc import Callable
from functools import partial

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.privileges import LEFT_OUT
from policycore.sources import rest
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record, kind_of, named
from policycore.sources.terraform import identities
from policycore.sources.terraform.documents import APP_PRINCIPAL, Resource
from policycore.unknowns import unknown

Reader = Callable[[Inventory, Record], object]

# What marks a resource with no reader as one that bears on access.
# An NCC binding is about networks.
_GOVERNING_TYPE = re.compile(r"(?:^|_)(?:grants?|(?<!ncc_)bindings?|masks?|row_filters?)(?:_|$)")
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
SECURABLES = {
    name: name.replace("foreign_", "")
    for name in (
        *("metastore", "catalog", "schema", "table", "volume", "function", "model", "share"),
        *("external_location", "storage_credential", "credential", "foreign_connection"),
        *("recipient", "mcp_service", "model_service", "model_provider_service"),
    )
}
SECURABLES |= {"view": "view", "materialized_view": "materialized view"}  # in older providers
# What other products register in Unity Catalog: its kind, and the attribute with its full name.
_REGISTERED = {
    "database_database_catalog": ("CATALOG", "name"),
    "postgres_catalog": ("CATALOG", "catalog_id"),
    "database_synced_database_table": ("", "name"),
    "postgres_synced_table": ("", "synced_table_id"),
    "online_table": ("", "name"),
    "vector_search_index": ("", "name"),
    "ai_search_index": ("", "index_id"),
    "feature_engineering_feature": ("FEATURE", "full_name"),
}
_TAG_ROLES = {"roles/tagPolicy.assigner": "ASSIGN", "roles/tagPolicy.manager": "MANAGE"}


def read_resource(inventory: Inventory, resource: Resource) -> None:
    attributes = resource.attributes
    with inventory.reading(attributes.origin):
        if resource.is_data:
            _look_up(inventory, resource)
        elif resource.type in ("grant", "grants") and attributes.fields.get("pipeline"):
            message = f"passed over: {LEFT_OUT['kinds']['PIPELINE']}"
            inventory.report(Notice(attributes.origin, message, verbose=True))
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
    for key, kind in SECURABLES.items():
        if attributes.fields.get(key):
            # A new metastore's ID is unknown, and not needed. A connection's ID starts with it.
            name = "" if key == "metastore" else attributes.text(key)
            return named(kind_of(kind), name.rpartition("|")[2] if kind == "connection" else name)
    raise Refusal("the grant names no securable, or one of no known kind", kind="unsupported")


def _grants(inventory: Inventory, attributes: Record) -> None:
    target = _securable(attributes)
    held: dict[str, frozenset[tuple[str, str]]] = {}
    for block in attributes.records("grant"):
        try:
            grantee, grants = block.text("principal"), rest.granted([block])
        except Refusal as refusal:  # the other blocks still count
            inventory.report(refusal.at(attributes.origin))
            continue
        if held.setdefault(grantee, grants) != grants:
            message = f"two grant blocks name {grantee}, and the provider keeps only one of them"
            advice = "Put all that principal's privileges in one block."
            inventory.report(Problem(attributes.origin, "refused", message, advice))
            held[grantee] &= grants  # what it has whichever is kept
    grants = frozenset().union(*held.values())
    inventory.add(s.ReplaceGrants(target, grants), attributes.origin)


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


def _object(kind: str, inventory: Inventory, attributes: Record) -> None:
    target = rest.read_object(kind, inventory, attributes)

    def bind(inventory: Inventory, origin: Origin) -> None:
        """The provider binds what it isolates to its own workspace, so that it can read it back."""
        if id_ := identities.own_workspace(inventory, attributes):
            binding = s.Bind(target, inventory.workspace(id_, origin))
            if not inventory.has_settled(binding):
                inventory.add(binding, origin)

    is_isolated = attributes.optional("isolation_mode").upper().endswith("ISOLATED")
    if is_isolated and attributes.fields.get("api") != "account":
        inventory.last(attributes.origin, bind)  # after the bindings that are written


def _registered(kind: str, key: str, inventory: Inventory, attributes: Record) -> None:
    target = named(kind, attributes.text(key))
    inventory.declare(target, attributes.origin)
    inventory.describe(target, attributes)


def _app(inventory: Inventory, attributes: Record) -> None:
    if any(each.record("uc_securable").fields for each in attributes.records("resources")):
        made = unknown(attributes.origin.address)  # the principal is made with the app
        rest.read_app(inventory, attributes, attributes.optional(APP_PRINCIPAL) or made)


def _legacy_access(inventory: Inventory, attributes: Record) -> None:
    if attributes.record("disable_legacy_access").flag("value"):
        message = f"this closes {names.LEGACY_CATALOG} in one workspace, which answers do not show"
        advice = "Accept this if nobody asks about its tables from there."
        inventory.report(Problem(attributes.origin, "unsupported", message, advice))


def _service(kind: str, inventory: Inventory, attributes: Record) -> None:
    schema = named("SCHEMA", attributes.text("parent").removeprefix("schemas/"))
    name = attributes.text(f"{identities.attribute_name(kind)}_id")
    target = s.Ref(kind, (*schema.parts, name))
    inventory.declare(target, attributes.origin, attributes.optional("owner", "effective_owner"))
    inventory.describe(target, attributes)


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


def _look_up(inventory: Inventory, resource: Resource) -> None:
    """A data source declares nothing, but gives the name that goes with an ID."""
    fields = resource.attributes.fields
    if resource.type == "mws_workspaces" and isinstance(ids := fields.get("ids"), dict):
        for name, id_ in ids.items():
            inventory.aliases.setdefault(("workspace", str(id_)), name)
    elif resource.type == "tag_policy" and isinstance(key := fields.get("tag_key"), str):
        inventory.aliases.setdefault(("tag", str(fields.get("id"))), key)
    else:
        identities.look_up_principals(inventory, resource)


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
    if any(
        rule.text("role") == "roles/group.assumer" for rule in attributes.records("grant_rules")
    ):
        advice = "To see what they reach that way, make them members of the group in SQL."
        raise Refusal("those who may assume a group are not modelled", advice, "unsupported")


READERS: dict[str, Reader] = {
    **{name: partial(_object, kind) for name, kind in _OBJECTS.items()},
    **{name: partial(_registered, *where) for name, where in _REGISTERED.items()},
    **{
        f"ai_gateway_{name}": partial(_service, kind_of(name))
        for name in ("mcp_service", "model_service", "model_provider_service")
    },
    **{
        form.format(identities.attribute_name(kind)): partial(identities.read_principal, kind)
        for kind in identities.NAME_KEYS
        for form in ("{}", "account_iam_{}_v2", "workspace_iam_{}_v2")
    },
    "system_schema": _system_schema,
    "grants": _grants,
    "grant": _grant,
    "sql_permissions": _legacy_grants,
    "workspace_binding": _binding,
    "catalog_workspace_binding": _binding,
    "mws_workspaces": _workspace,
    "group_member": identities.read_membership,
    "account_iam_direct_group_member_v2": identities.read_membership,
    "workspace_iam_direct_group_member_v2": identities.read_membership,
    "user_role": identities.read_role,
    "group_role": identities.read_role,
    "service_principal_role": identities.read_role,
    "mws_permission_assignment": identities.read_assignment,
    "permission_assignment": identities.read_assignment,
    "account_iam_workspace_assignment_v2": identities.read_assignment,
    "workspace_iam_workspace_assignment_v2": identities.read_assignment,
    "workspace_iam_workspace_identity_detail_v2": identities.read_workspace_status,
    "app": _app,
    "app_space": _app,
    "disable_legacy_access_setting": _legacy_access,
    "tag_policy": rest.read_tag_policy,
    "entity_tag_assignment": rest.read_tag,
    "policy_info": rest.read_policy,
    "access_control_rule_set": _rule_set,
}
