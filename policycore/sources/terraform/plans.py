"""The two sides of a plan, with the values filled in that its references settle."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from policycore.errors import Origin, Refusal
from policycore.sources.records import Record, Withheld
from policycore.sources.terraform.documents import (
    APP_PRINCIPAL,
    SENSITIVE,
    Resource,
    is_databricks,
    marked,
    resource_of,
    shown_resources,
)
from policycore.unknowns import unknown

UNKNOWN = Withheld(
    "is not known until apply",
    "Refer to a name instead of an ID, or apply the resource that it depends on first.",
)
NEW = "the ID of "  # and an address: it stands for the ID that a planned resource will get

# What the provider fills in when the configuration leaves it out.
_DEFAULTED = (
    *("owner", "effective_owner", "isolation_mode", "storage_root", "storage_location", "column"),
    *("external_access_enabled", "display_name", "user_name", "group_name"),
    *("securable_type", "securable_name", "binding_type", "principal_id", "purpose", "read_only"),
    *("provider_config", "workspace_id", "entitlements", "workspace_identity_status", "resources"),
    "service_principal_name",
)
# Beside `id`, the attributes in which a new resource gets its ID.
_OWN_IDS = re.compile(r"(?:\w+_iam_|mws_)(user|group|service_principal|workspace)(?:_v2|s)")
# The names of new principals, which Databricks chooses.
CHOSEN_NAMES = ("application_id", APP_PRINCIPAL)
_PRINCIPAL_KEYS = ("principal", "owner", "service_principal_name")
_LONGEST_CHAIN = 4  # of IDs: a grant on a volume in a schema in a catalog
_INDEX = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]')
NAMED_BY_ID = {"catalog", "schema", "sql_table", "volume", "registered_model", "external_location"}
NAMED_BY_ID |= {"storage_credential", "credential", "share", "recipient", "provider"}


class PlanSides(NamedTuple):
    before: list[Resource]
    after: list[Resource]
    changed: set[Origin]  # of those that are updated or destroyed
    destroyed: set[Origin]


def read_plan(plan: Record) -> PlanSides:
    if plan.value("errored") or plan.value("deferred_changes"):
        raise Refusal("this plan is incomplete: it ended in an error, or defers changes")
    before = _by_address(shown_resources(plan.record("prior_state").record("values")))
    after = _by_address(shown_resources(plan.record("planned_values")))
    changed: set[Origin] = set()
    destroyed: set[Origin] = set()
    expressions, unsettled = _expressions(plan), []
    for entry in filter(is_databricks, plan.records("resource_changes")):
        address, change = entry.text("address"), entry.record("change")
        actions = change.texts("actions")
        if entry.value("deposed") or actions == ("forget",):
            continue
        if change.value("before") is not None:
            old = marked(change.value("before"), change.value("before_sensitive"), SENSITIVE)
            before[address] = resource_of(entry, address, old)
            if {"update", "delete"} & {*actions}:
                changed.add(before[address].attributes.origin)
            if "delete" in actions:
                destroyed.add(before[address].attributes.origin)
        if actions == ("delete",):
            continue
        new = marked(change.record("after").fields, change.value("after_sensitive"), SENSITIVE)
        new = marked(new, change.value("after_unknown"), UNKNOWN)
        after[address] = resource = resource_of(entry, address, new)
        if change.value("after_unknown"):
            unsettled.append((resource, expressions.get(_INDEX.sub("", address), {})))
    _settle(unsettled, after)
    # Data sources that were read while planning are in the prior state alone.
    kept = [each for address, each in before.items() if each.is_data and address not in after]
    return PlanSides([*before.values()], [*after.values(), *kept], changed, destroyed)


def _expressions(plan: Record) -> dict[str, dict[str, Any]]:
    """How each resource's attributes are written, by its address without indexes."""
    found = {}
    modules = [("", plan.record("configuration").record("root_module"))]
    for prefix, module in modules:
        calls = module.record("module_calls")
        modules += [
            (f"{prefix}module.{n}.", calls.record(n).record("module")) for n in calls.fields
        ]
        for entry in module.records("resources"):
            found[prefix + entry.text("address")] = entry.record("expressions").fields
    return found


def _settle(unsettled: list[tuple[Resource, dict[str, Any]]], planned: dict[str, Resource]) -> None:
    """Fill in what can be known of each resource, from how its attributes are written."""
    for resource, expressions in unsettled:
        _fill_defaults(resource, expressions)
    for _ in range(_LONGEST_CHAIN):
        for resource, expressions in unsettled:
            _follow_references(resource, expressions, planned)
            _fill_id(resource)


def _fill_defaults(resource: Resource, expressions: dict[str, Any]) -> None:
    fields = resource.attributes.fields
    for key in _DEFAULTED:
        if fields.get(key) is UNKNOWN and key not in expressions and key != _own_id(resource):
            del fields[key]
    for key in CHOSEN_NAMES:
        if fields.get(key) is UNKNOWN and key not in expressions:
            fields[key] = unknown(resource.attributes.origin.address)


def _own_id(resource: Resource) -> str:
    return f"{kind[1]}_id" if (kind := _OWN_IDS.fullmatch(resource.type)) else ""


def _fill_id(resource: Resource) -> None:
    fields = resource.attributes.fields
    if fields.get(key := _own_id(resource)) is UNKNOWN:
        fields[key] = NEW + resource.attributes.origin.address
    if fields.get("id") is UNKNOWN:
        parts = [fields[key] for key in ("catalog_name", "schema_name", "name") if key in fields]
        if resource.type not in NAMED_BY_ID:
            fields["id"] = NEW + resource.attributes.origin.address
        elif parts and all(isinstance(each, str) for each in parts):
            fields["id"] = ".".join(parts)


def _follow_references(
    resource: Resource, expressions: dict[str, Any], planned: dict[str, Resource]
) -> None:
    """Fill in an unknown attribute that is written as the ID of one other resource."""
    address, fields = resource.attributes.origin.address, resource.attributes.fields
    module = address[
        : _INDEX.sub(lambda m: " " * len(m[0]), address).rfind(f"databricks_{resource.type}.")
    ]

    def follow(key: str, written: object) -> Any:
        name, _, attribute = _only_reference(written).rpartition(".")
        if not (other := planned.get(module + name)):
            return UNKNOWN
        is_id = attribute in ("id", _own_id(other)) and _fits(key, other.type)
        is_principal = attribute in CHOSEN_NAMES and key in _PRINCIPAL_KEYS
        return other.attributes.fields.get(attribute, UNKNOWN) if is_id or is_principal else UNKNOWN

    for key in [key for key, value in fields.items() if value is UNKNOWN]:
        fields[key] = follow(key, expressions.get(key))
    blocks, written = _dicts(fields.get("grant")), _dicts(expressions.get("grant"))
    if len(blocks) != len(written):  # a plan leaves out how dynamic blocks are written
        return
    for block in [each for each in blocks if each.get("principal") is UNKNOWN]:
        alike = filter(partial(_has_privileges, block.get("privileges")), written)
        taken = [each.get("principal") for each in blocks]
        found = (follow("principal", each.get("principal")) for each in alike)
        block["principal"] = next((each for each in found if each not in taken), UNKNOWN)


def _dicts(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _has_privileges(planned: object, written: dict[str, Any]) -> bool:
    """Blocks are a set, in an order of its own, so their privileges must tell them apart."""
    privileges = written.get("privileges")
    listed = privileges.get("constant_value") if isinstance(privileges, dict) else None
    if not (isinstance(listed, list) and isinstance(planned, list)):
        return False
    return {*map(str, listed)} == {*map(str, planned)}


def _only_reference(written: object) -> str:
    references = written.get("references") if isinstance(written, dict) else None
    if not (isinstance(references, list) and references):
        return ""
    # Terraform lists each reference with its prefixes, so any other entry is a second one.
    first = str(references[0])
    return first if all(first.startswith(str(each)) for each in references) else ""


def _fits(key: str, referred_type: str) -> bool:
    """Whether the attribute takes a bare ID. A plan does not show text around a reference."""
    wanted = (
        key.removesuffix("_name")
        .replace("securable", referred_type)
        .replace("entity", referred_type)
    )
    return key.endswith("_id") or referred_type.endswith(wanted)


def _by_address(resources: Iterator[Resource]) -> dict[str, Resource]:
    return {each.attributes.origin.address: each for each in resources}
