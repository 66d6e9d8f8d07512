"""A securable as the API describes it: the reverse of sources/rest.py.

The facts hold no times, so those are 0. A definition, a mask or a row filter is shown only to
those whom the rules show it to.
"""

from collections.abc import Callable
from typing import Any

import orjson

from policycore.analysis.describing import listed_columns
from policycore.language.statements import Argument
from policycore.metastore import names
from policycore.metastore.objects import DirectProtection
from policycore.metastore.privileges import KINDS
from policycore.server.calls import View
from policycore.server.catalog import columns, ids
from policycore.server.catalog.finding import as_enum
from policycore.sources.rest import BODY_CONTEXT
from policycore.sql.model import Body
from policycore.unknowns import split_dots

Info = dict[str, Any]

_ID_KEYS = {"SCHEMA": "schema_id", "TABLE": "table_id", "VOLUME": "volume_id"}
_ID_KEYS |= {"FUNCTION": "function_id"}


def info_of(view: View, securable: str) -> Info:
    facts, kind = view.facts, KINDS[view.estate.kind_of(securable)]
    full_name = names.plain(securable)
    *containers, name = split_dots(full_name)
    info = {
        "name": name,
        **dict(zip(("catalog_name", "schema_name"), containers, strict=False)),
        "full_name": full_name,
        _ID_KEYS.get(kind.namespace, "id"): ids.of(view.estate, securable),
        "metastore_id": ids.METASTORE,
        "owner": facts.owner(securable),
        "comment": view.comment(securable),
        "created_at": 0,
        "updated_at": 0,
    }
    if "bindable" in kind.classes:
        prefix = "" if kind.name == "CATALOG" else "ISOLATION_MODE_"
        info["isolation_mode"] = prefix + ("ISOLATED" if facts.is_isolated(securable) else "OPEN")
    details = _DETAILS.get(kind.namespace)
    return info | details(view, securable) if details else info


def argument(passed: Argument, column_key: str) -> Info:
    """What a mask or a row filter is passed. A policy calls a column an `alias`."""
    if passed.form != "tag":
        return {column_key if passed.form == "column" else "constant": passed.value}
    tag = {"tag_key": passed.value, "column_alias": passed.alias or None}
    introspection = {"column_tag_value" if passed.alias else "tag_value": tag}
    return {"function_arg_expression": {"tag_introspection": introspection}}


def _container(view: View, securable: str) -> Info:
    return {"storage_root": view.facts.managed_storage(securable)}


def _catalog(view: View, catalog: str) -> Info:
    info = _container(view, catalog) | {"catalog_type": "MANAGED_CATALOG"}
    if source := view.facts.mounted_from(catalog):
        made_from = names.split(source)[0]
        info["catalog_type"] = f"{'DELTASHARING' if made_from == 'PROVIDER' else 'FOREIGN'}_CATALOG"
        info[f"{made_from.lower()}_name"] = names.plain(source)
    return info


def _table(view: View, table: str) -> Info:
    facts, record = view.facts, view.record("tables", table)
    is_stored = view.rules.holds("is_a", table, "stored")
    info: Info = {
        "table_type": record["table_type"],
        "data_source_format": (facts.file_format(table) or "DELTA") if is_stored else None,
        "storage_location": facts.location_as_written(table),
        "properties": {},
    }
    sees_definition = view.holds("sees_definition", table)
    protections = {p.column: p for p in facts.direct_protections(table) if sees_definition}
    listed = (
        tuple((facts.layout(table) or {}).values()) if is_stored else listed_columns(view, table)
    )
    # Where no source lists the columns, those with a mask or a tag are still known.
    known = sorted({*protections, *facts.column_tags(table), *facts.comments(table)} - {""})
    info["columns"] = [
        columns.typed(name, declared, position)
        | {"nullable": True, "comment": view.comment(table, name), "partition_index": None}
        | _protection("mask", protections.get(name.lower()))
        for position, (name, declared) in enumerate(listed or [(each, "") for each in known])
    ]
    # A table keeps the query that filled it only for lineage. Databricks does not show it.
    if view.estate.kind_of(table) != "TABLE" and sees_definition and (body := facts.body(table)):
        info |= {"view_definition": body.text, "properties": _context(body)}
    return info | _protection("row_filter", protections.get(""))


def _protection(key: str, protection: DirectProtection | None) -> Info:
    if protection is None:
        return {}
    word = "using" if protection.is_mask else "input"
    passed = protection.arguments
    described = {
        "function_name": names.plain(protection.function),
        f"{word}_column_names": [each.value for each in passed if each.form == "column"],
        f"{word}_arguments": [argument(each, "column") for each in passed],
    }
    return {key: described}


def _context(body: Body) -> dict[str, str]:
    """The catalog and schema that complete the body's short names."""
    parts = (body.catalog, body.schema or "default") if body.catalog else ()
    return dict(zip(BODY_CONTEXT, parts, strict=False))


def _volume(view: View, volume: str) -> Info:
    path = view.facts.location_as_written(volume)
    return {"volume_type": "EXTERNAL" if path else "MANAGED", "storage_location": path}


def _function(view: View, function: str) -> Info:
    if (body := view.facts.body(function)) is None:
        return {}
    is_shown = view.holds("sees_definition", function)
    parameters = [
        columns.typed(*parameter, position) | {"parameter_default": default if is_shown else None}
        for position, (parameter, default) in enumerate(
            zip(body.parameters, body.defaults, strict=True)
        )
    ]
    is_table = body.returns.startswith("TABLE")
    return {
        "input_params": {"parameters": parameters},
        "data_type": "TABLE_TYPE" if is_table else columns.type_name(body.returns),
        "full_data_type": body.returns,
        "routine_body": "EXTERNAL" if body.language == "python" else "SQL",
        "external_language": "PYTHON" if body.language == "python" else None,
        "routine_definition": body.text if is_shown else None,
        "security_type": "INVOKER" if view.facts.runs_as_invoker(function) else "DEFINER",
        "properties": orjson.dumps(_context(body)).decode() if is_shown else None,
    }


def _location(view: View, location: str) -> Info:
    credential = view.facts.credential(location)
    return {
        "url": view.facts.location_as_written(location),
        "credential_name": credential and names.plain(credential),
        "read_only": view.facts.is_read_only_storage(location),
    }


def _credential(view: View, credential: str) -> Info:
    purpose = view.estate.kind_of(credential).split()[0]
    return {"purpose": purpose, "read_only": view.facts.is_read_only_storage(credential)}


def _share(view: View, share: str) -> Info:
    def content(securable: str) -> Info:
        is_partial = view.facts.is_partial(share, securable)
        return {
            "name": names.plain(securable),
            "data_object_type": as_enum(view.estate.kind_of(securable)),
            "shared_as": view.facts.alias_in(share, securable),
            "partitions": [{"values": []}] if is_partial else [],  # which ones is not kept
        }

    return {"objects": list(map(content, sorted(view.facts.shared_in(share))))}


_DETAILS: dict[str, Callable[[View, str], Info]] = {
    "CATALOG": _catalog,
    "SCHEMA": _container,
    "TABLE": _table,
    "VOLUME": _volume,
    "FUNCTION": _function,
    "EXTERNAL LOCATION": _location,
    "CREDENTIAL": _credential,
    "SHARE": _share,
}
