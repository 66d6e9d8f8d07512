"""The attributes that a provider works out from those that are written."""

import re
from collections.abc import Callable
from typing import Any

from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.secrets import Secrets
from policycore.sources.terraform.plans import CHOSEN_NAMES, NAMED_BY_ID
from policycore.unknowns import looked_up_by, part_of, split_dots

Get = Callable[[str], Any]  # gives the other attributes

_NAMED_BY_ID = {*NAMED_BY_ID, "table", "online_table", "vector_search_index"}
_IN_A_SCHEMA = ("sql_table", "table", "volume", "registered_model")
_CONTAINERS = {"schema": ["catalog_name"]}
_CONTAINERS |= {type_: ["catalog_name", "schema_name"] for type_ in _IN_A_SCHEMA}
_IN_A_METASTORE = ("connection", "metastore_data_access")  # their IDs are `metastore|name`
_ACCESS_RULE_NAMES = {
    "user": ("users", "user_name"),
    "group": ("groups", "display_name"),
    "service_principal": ("servicePrincipals", "application_id"),
}
# Of other providers: an attribute, and the one that it repeats.
COPIES = {("terraform_data", "output"): "input", ("aws_s3_bucket", "id"): "bucket"}
_SHORT_AND_PLAIN = re.compile(r"[a-z0-9_-]{1,40}")


def from_names(type_: str, is_data: bool, attribute: str, get: Get) -> str | None:
    """An attribute that is only the resource's name in another form."""
    if attribute in ("id", "full_name") and type_ in _NAMED_BY_ID:
        containers = [] if is_data else _CONTAINERS.get(type_, [])  # a look-up is by the full name
        return ".".join(v.text_of(get(key)) for key in (*containers, "name"))
    if attribute == "id" and type_ in _IN_A_METASTORE:
        return f"{v.text_of(get('metastore_id'))}|{v.text_of(get('name'))}"
    if attribute == "full_name" and type_ == "connection":
        return v.text_of(get("name"))
    if attribute == "full_name" and type_ == "system_schema":
        return f"system.{v.text_of(get('schema'))}"
    if attribute == "acl_principal_id" and type_ in _ACCESS_RULE_NAMES:
        folder, key = _ACCESS_RULE_NAMES[type_]
        return f"{folder}/{v.text_of(get(key))}"
    return None


def is_description(type_: str, attribute: str) -> bool:
    """Such as `schema_info`, in which a data source gives the object that it looked up."""
    return type_ in _NAMED_BY_ID and attribute == f"{type_.removeprefix('registered_')}_info"


def description(whole: v.Unresolved, full_name: str) -> list[v.Lazy]:
    *containers, name = split_dots(full_name)
    known = dict(zip(("catalog_name", "schema_name"), containers, strict=False))
    known |= {"name": name, "full_name": full_name}
    return [v.Lazy(whole.name, lambda key: known.get(key) or v.part_of(whole, key))]


def chosen_at_apply(resource: str, attribute: str) -> v.Unresolved:
    """A new principal goes by the name of its resource: `<databricks_service_principal.etl>`."""
    is_its_name = attribute in (*CHOSEN_NAMES, "user_name") and "databricks_" in resource
    return v.Unresolved(resource if is_its_name else part_of(resource, attribute))


def look_up_name(data_source: str, arguments: dict[str, Any], secrets: Secrets) -> str:
    """A name for a data source's answer. It changes with the question, so `diff` sees that."""
    if not arguments:
        return data_source
    first, *others = arguments.values()
    is_plain = not others and isinstance(first, str) and _SHORT_AND_PLAIN.fullmatch(first)
    is_shown = is_plain and not secrets.are_in(first)
    return looked_up_by(data_source, first if is_shown else v.fingerprint(arguments)[:8])
