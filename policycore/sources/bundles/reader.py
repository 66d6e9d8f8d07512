"""The securables that a bundle deploys, and the grants on them."""

import re
from pathlib import Path
from typing import Any

from policycore.errors import Origin, Refusal
from policycore.language import statements as s
from policycore.sources import rest
from policycore.sources.bundles.configuration import Configuration
from policycore.sources.inventory import Inventory
from policycore.sources.records import Record

_KINDS = {
    "external_locations": "EXTERNAL LOCATION",
    "catalogs": "CATALOG",
    "schemas": "SCHEMA",
    "volumes": "VOLUME",
    "registered_models": "MODEL",
}
# A reference in any other field, such as a comment, need not have a value.
_FIELDS = (
    *("name", "catalog_name", "schema_name", "owner", "grants", "url", "credential_name"),
    *("storage_root", "storage_location", "volume_type", "connection_name", "provider_name"),
    "read_only",
)
_DEVELOPMENT_PREFIX = "[dev ${workspace.current_user.short_name}] "


def read_bundle(inventory: Inventory, text: str, path: Path) -> None:
    bundle = Configuration(text, path, inventory.variables)
    root = bundle.root
    if root.value("python") or root.record("experimental").value("python"):
        advice = "Load an export of what it deploys."
        raise Refusal(
            "this bundle makes resources in Python, which is never run", advice, "unsupported"
        )
    resources = [
        (sort, Record(fields, _origin(fields, root.origin, f"resources.{sort}.{key}")))
        for sort in root.record("resources").fields
        for key, fields in root.record("resources").record(sort).fields.items()
        if isinstance(fields, dict) or sort in _KINDS
    ]
    _add_prefixes(inventory, bundle, resources)
    for sort, resource in resources:
        with inventory.reading(resource.origin):
            if sort in _KINDS:
                _read(inventory, _KINDS[sort], _resolved(bundle, resource))
            elif resource.value("grants"):
                raise Refusal(f"cannot read the grants on {sort}", kind="unsupported")


def _origin(fields: Any, otherwise: Origin, address: str) -> Origin:
    origin: Origin = getattr(fields, "origin", otherwise)
    return origin._replace(address=address)


def _resolved(bundle: Configuration, resource: Record) -> Record:
    fields = {key: bundle.resolve(resource.fields.get(key)) for key in _FIELDS}
    return Record(fields, resource.origin)


def _read(inventory: Inventory, kind: str, resource: Record) -> None:
    target = rest.read_object(kind, inventory, resource)
    if resource.value("grants") is not None:
        grants = rest.granted(resource.records("grants"))
        inventory.add(s.ReplaceGrants(target, grants), resource.origin)


def _add_prefixes(
    inventory: Inventory, bundle: Configuration, resources: list[tuple[str, Record]]
) -> None:
    """Rename schemas and models as a deployment would. What lies in such a schema follows it."""
    is_development = bundle.target.optional("mode") == "development"
    written = bundle.root.record("presets").optional("name_prefix")
    written = written or (_DEVELOPMENT_PREFIX if is_development else "")
    skips = bundle.root.record("experimental").optional("skip_name_prefix_for_schema") == "true"
    named = [
        (sort, r)
        for sort, r in resources
        if sort == "registered_models" or (sort == "schemas" and not skips)
    ]
    if not (written and named):
        return
    prefix, renamed = _normalized(str(bundle.resolve(written))), {}
    for sort, resource in named:
        name = resource.text("name")
        resource.fields["name"] = prefix + name
        if sort == "schemas":
            with inventory.reading(resource.origin):
                renamed[_place(bundle, resource, name)] = prefix + name
    for _, resource in (each for each in resources if each[0] in ("volumes", "registered_models")):
        with inventory.reading(resource.origin):
            schema = resource.text("schema_name")
            resource.fields["schema_name"] = renamed.get(_place(bundle, resource, schema), schema)


def _place(bundle: Configuration, resource: Record, schema: str) -> str:
    return f"{bundle.resolve(resource.text('catalog_name'))}.{bundle.resolve(schema)}"


def _normalized(prefix: str) -> str:
    """`[dev ana] ` gives `dev_ana_`."""
    joiner = "_" if prefix.strip().endswith("]") else ""
    return re.sub(r"[\W_]+", "_", prefix.lower()).strip("_") + joiner
