"""The Databricks resources in a state file, or in `terraform show -json` of a state or plan."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import orjson

from policycore.errors import Origin, Refusal
from policycore.sources import limits
from policycore.sources.records import Record, Withheld

UNKNOWN = Withheld(
    "is not known until apply",
    "Refer to a name instead of an ID, or apply the resource that it depends on first.",
)
SENSITIVE = Withheld(
    "is marked sensitive, and would appear in our output",
    "If it is no secret, wrap it in nonsensitive().",
)
NEW = "the ID of "  # and an address: it stands for the ID that a planned resource will get

# What the provider fills in when the configuration leaves it out.
_DEFAULTED = (
    *("owner", "effective_owner", "isolation_mode", "storage_root", "storage_location", "column"),
    *(
        "external_access_enabled",
        "display_name",
        "user_name",
        "group_name",
        "service_principal_name",
    ),
    *("securable_type", "securable_name", "binding_type", "principal_id", "purpose", "read_only"),
)
_LONGEST_CHAIN = 4  # of IDs: a grant on a volume in a schema in a catalog
_INDEX = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]')
_NAMED_BY_ID = {"catalog", "schema", "sql_table", "volume", "registered_model", "external_location"}
_NAMED_BY_ID |= {"storage_credential", "credential", "share", "recipient", "provider"}


class Resource(NamedTuple):
    type: str  # without `databricks_`
    is_data: bool
    attributes: Record


class Plan(NamedTuple):
    before: list[Resource]
    after: list[Resource]
    changed: list[Resource]  # as they were, those that are updated or destroyed
    destroyed: list[Resource]


def is_terraform(document: Any) -> bool:
    return isinstance(document, dict) and (
        is_plan(document)
        or "terraform_version" in document
        or {"lineage", "serial"} <= document.keys()
        or document.keys() in ({"format_version"}, {"format_version", "values"})
        or "encrypted_data" in document
    )


def is_plan(document: Any) -> bool:
    return isinstance(document, dict) and not {"planned_values", "resource_changes"}.isdisjoint(
        document
    )


def read_state(state: Record) -> list[Resource]:
    if "format_version" in state.fields:
        return list(_shown(state.record("values")))
    if state.value("version") != 4:
        advice = "Load the output of `terraform show -json` instead."
        raise Refusal("this state is encrypted, or not of version 4", advice, "unsupported")
    return [each for entry in state.records("resources") for each in _instances(entry)]


def _instances(entry: Record) -> Iterator[Resource]:
    if not _is_databricks(entry):
        return
    mode = "data" if entry.optional("mode") == "data" else ""
    parts = entry.optional("module"), mode, entry.text("type"), entry.text("name")
    for instance in entry.records("instances"):
        key = instance.value("index_key")
        index = "" if key is None else f"[{orjson.dumps(key).decode()}]"
        attributes = dict(instance.record("attributes").fields)
        for path in instance.items("sensitive_attributes"):
            _withhold(attributes, path)
        if not instance.value("deposed"):
            yield _resource(entry, ".".join(filter(None, parts)) + index, attributes)


def _withhold(attributes: dict[str, Any], path: Any) -> None:
    """The whole attribute that the path leads into."""
    first = path[0] if isinstance(path, list) and path else None
    if isinstance(first, dict) and isinstance(first.get("value"), str):
        attributes[first["value"]] = SENSITIVE


def _shown(values: Record) -> Iterator[Resource]:
    modules = values.records("root_module")
    for module in modules:
        modules += module.records("child_modules")
        for entry in filter(_is_databricks, module.records("resources")):
            if not entry.value("deposed_key"):
                marks = entry.value("sensitive_values")
                attributes = _marked(entry.record("values").fields, marks, SENSITIVE)
                yield _resource(entry, entry.text("address"), attributes)


def read_plan(plan: Record) -> Plan:
    if plan.value("errored") or plan.value("deferred_changes"):
        raise Refusal("this plan is incomplete: it ended in an error, or defers changes")
    before = _by_address(_shown(plan.record("prior_state").record("values")))
    after = _by_address(_shown(plan.record("planned_values")))
    changed, destroyed, expressions = [], [], _expressions(plan)
    for entry in filter(_is_databricks, plan.records("resource_changes")):
        address, change = entry.text("address"), entry.record("change")
        actions = change.texts("actions")
        if entry.value("deposed") or actions == ("forget",):
            continue
        if change.value("before") is not None:
            old = _marked(change.value("before"), change.value("before_sensitive"), SENSITIVE)
            before[address] = _resource(entry, address, old)
            changed += [before[address]] if {"update", "delete"} & {*actions} else []
            destroyed += [before[address]] if "delete" in actions else []
        if actions == ("delete",):
            continue
        new = _marked(change.record("after").fields, change.value("after_sensitive"), SENSITIVE)
        new = _marked(new, change.value("after_unknown"), UNKNOWN)
        after[address] = resource = _resource(entry, address, new)
        _fill_defaults(resource, expressions.get(_INDEX.sub("", address), {}))
    for _ in range(_LONGEST_CHAIN):
        for address, resource in after.items():
            if UNKNOWN in resource.attributes.fields.values():
                _follow_references(resource, expressions.get(_INDEX.sub("", address), {}), after)
                _fill_id(resource)
    # Data sources that were read while planning are in the prior state alone.
    kept = [each for address, each in before.items() if each.is_data and address not in after]
    return Plan([*before.values()], [*after.values(), *kept], changed, destroyed)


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


def _fill_defaults(resource: Resource, expressions: dict[str, Any]) -> None:
    fields = resource.attributes.fields
    for key in _DEFAULTED:
        if fields.get(key) is UNKNOWN and key not in expressions:
            del fields[key]


def _fill_id(resource: Resource) -> None:
    fields = resource.attributes.fields
    if fields.get("id") is UNKNOWN:
        parts = [fields[key] for key in ("catalog_name", "schema_name", "name") if key in fields]
        if resource.type not in _NAMED_BY_ID:
            fields["id"] = NEW + resource.attributes.origin.address
        elif parts and all(isinstance(each, str) for each in parts):
            fields["id"] = ".".join(parts)


def _follow_references(
    resource: Resource, expressions: dict[str, Any], planned: dict[str, Resource]
) -> None:
    """Fill in an unknown attribute that is written as the `id` of one other resource."""
    address, fields = resource.attributes.origin.address, resource.attributes.fields
    module = address[
        : _INDEX.sub(lambda m: " " * len(m[0]), address).rfind(f"databricks_{resource.type}.")
    ]
    for key in [key for key, value in fields.items() if value is UNKNOWN]:
        written = expressions.get(key)
        references = written.get("references") if isinstance(written, dict) else None
        if not (isinstance(references, list) and references and isinstance(references[0], str)):
            continue
        first = references[0]
        # Terraform lists each reference with its prefixes, so any other entry is a second one.
        if first.endswith(".id") and all(first.startswith(str(each)) for each in references):
            other = planned.get(module + first.removesuffix(".id"))
            if other and _fits(key, other.type):
                fields[key] = other.attributes.fields.get("id", UNKNOWN)


def _fits(key: str, referred_type: str) -> bool:
    """A plan omits text round a reference. Where the ID itself is wanted, there can be none."""
    wanted = (
        key.removesuffix("_name")
        .replace("securable", referred_type)
        .replace("entity", referred_type)
    )
    return key.endswith("_id") or referred_type.endswith(wanted)


def _marked(value: Any, marks: Any, mark: Withheld, depth: int = 0) -> Any:
    """A copy of the value, with `mark` wherever the tree of `marks` holds true."""
    if depth > limits.NESTING:
        raise Refusal(f"a resource may nest {limits.NESTING} deep", kind="unsupported")
    if marks is True:
        return mark
    if isinstance(marks, dict) and isinstance(value, dict):
        return value | {k: _marked(value.get(k), m, mark, depth + 1) for k, m in marks.items()}
    if isinstance(marks, list) and isinstance(value, list):
        return [_marked(v, m, mark, depth + 1) for v, m in zip_longest(value, marks)]
    return value


def _is_databricks(entry: Record) -> bool:
    return entry.text("type").startswith("databricks_")


def _resource(entry: Record, address: str, attributes: Any) -> Resource:
    record = Record(attributes, Origin(entry.origin.file, address=address))
    is_data = entry.optional("mode") == "data"
    return Resource(entry.text("type").removeprefix("databricks_"), is_data, record)


def _by_address(resources: Iterator[Resource]) -> dict[str, Resource]:
    return {each.attributes.origin.address: each for each in resources}
