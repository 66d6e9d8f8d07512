"""The Databricks resources in a state file, or in `terraform show -json` of a state or plan."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import orjson

from policycore import limits
from policycore.errors import Origin, Refusal
from policycore.sources.records import Record, Withheld

SENSITIVE = Withheld(
    "is marked sensitive, and would appear in our output",
    "If it is no secret, wrap it in nonsensitive().",
)
APP_PRINCIPAL = "service_principal_client_id"


class Resource(NamedTuple):
    type: str  # without `databricks_`
    is_data: bool
    attributes: Record


def is_terraform(document: Any) -> bool:
    return isinstance(document, dict) and (
        is_plan(document)
        or "terraform_version" in document
        or {"lineage", "serial", "version"} <= document.keys()
        or document.keys() in ({"format_version"}, {"format_version", "values"})
        or "encrypted_data" in document
    )


def is_plan(document: Any) -> bool:
    return isinstance(document, dict) and not {"planned_values", "resource_changes"}.isdisjoint(
        document
    )


def read_state(state: Record) -> list[Resource]:
    if "format_version" in state.fields:
        return list(shown_resources(state.record("values")))
    if state.value("version") != 4:
        advice = "Load the output of `terraform show -json` instead."
        raise Refusal("this state is encrypted, or not of version 4", advice, "unsupported")
    return [each for entry in state.records("resources") for each in _instances(entry)]


def _instances(entry: Record) -> Iterator[Resource]:
    if not is_databricks(entry):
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
            yield resource_of(entry, ".".join(filter(None, parts)) + index, attributes)


def _withhold(attributes: dict[str, Any], path: Any) -> None:
    """Mark as sensitive the whole attribute that the path leads into."""
    first = path[0] if isinstance(path, list) and path else None
    if isinstance(first, dict) and isinstance(first.get("value"), str):
        attributes[first["value"]] = SENSITIVE


def shown_resources(values: Record) -> Iterator[Resource]:
    modules = values.records("root_module")
    for module in modules:
        modules += module.records("child_modules")
        for entry in filter(is_databricks, module.records("resources")):
            if not entry.value("deposed_key"):
                marks = entry.value("sensitive_values")
                attributes = marked(entry.record("values").fields, marks, SENSITIVE)
                yield resource_of(entry, entry.text("address"), attributes)


def marked(value: Any, marks: Any, mark: Withheld, depth: int = 0) -> Any:
    """A copy of the value, with `mark` wherever the tree of `marks` holds true."""
    if depth > limits.NESTING:
        raise Refusal(f"a resource may nest {limits.NESTING} deep", kind="unsupported")
    if marks is True:
        return mark
    if isinstance(marks, dict) and isinstance(value, dict):
        return value | {k: marked(value.get(k), m, mark, depth + 1) for k, m in marks.items()}
    if isinstance(marks, list) and isinstance(value, list):
        return [marked(v, m, mark, depth + 1) for v, m in zip_longest(value, marks)]
    return value


def is_databricks(entry: Record) -> bool:
    return entry.text("type").startswith("databricks_")


def resource_of(entry: Record, address: str, attributes: Any) -> Resource:
    record = Record(attributes, Origin(entry.origin.file, address=address))
    is_data = entry.optional("mode") == "data"
    return Resource(entry.text("type").removeprefix("databricks_"), is_data, record)
