"""The nodes of a `manifest.json`, whose configs and names dbt has already worked out."""

from pathlib import Path
from typing import Any

from policycore.errors import Origin, Refusal
from policycore.sources import files
from policycore.sources.dbt import settings
from policycore.sources.dbt.build import Build, RunHook
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.configs import Hook, Level
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.macros import BUILT_IN
from policycore.sources.dbt.nodes import DbtNode, NodeColumn
from policycore.sources.dbt.packages import Package
from policycore.sources.dbt.profiles import ADAPTERS, default_target, read_target
from policycore.sources.reading import Reading
from policycore.sources.records import Record, parse_json

_RESOURCE_TYPES = ("model", "seed", "snapshot", "function", "source")
_OF_DBT_ITSELF = (BUILT_IN, "dbt_spark", "dbt_databricks")


def read_manifest(path: Path, project: Package | None, values: Values, reading: Reading) -> Build:
    """`project` is the one that made it, which has the variables and flags that it leaves out."""
    manifest = Record(parse_json(files.read_text(path)), Origin(str(path)))
    metadata, build, place = manifest.record("metadata"), Build(values), FileLine(str(path))
    if (adapter := metadata.optional("adapter_type") or ADAPTERS[0]) not in ADAPTERS:
        values.notice(place.origin(), f"passed over: dbt made it for {adapter}, not for Databricks")
        return build
    if "nodes" not in manifest.fields:
        raise Refusal("this manifest has no nodes", "Make it again with `dbt parse`.", "syntax")
    renderer = values.renderer
    records = [
        each for key in ("nodes", "sources", "functions") for each in _section(manifest, key)
    ]
    oldest = records[0].optional("package_name") if records else ""  # before dbt 1.6 named it
    renderer.macros.root = renderer.variables.root = metadata.optional("project_name") or oldest
    renderer.sandbox.budget.nodes = len(records)
    for macro in _section(manifest, "macros"):
        if (package := macro.optional("package_name")) not in _OF_DBT_ITSELF:
            renderer.macros.add(macro.optional("macro_sql"), place, package)
    for record in records:
        try:
            _read_node(record, place, build)
        except Refusal as refusal:
            values.reports.append(refusal.at(record.origin))
    build.operations.sort(key=lambda each: (each.package == renderer.macros.root, each.package))
    for versions in manifest.record("disabled").fields.values():
        codes = (
            [Record(each, manifest.origin) for each in versions] if type(versions) is list else []
        )
        build.disabled += [DbtNode("model", "", "", place, code=_code(each)) for each in codes]
    renderer.target = default_target(values, reading)
    renderer.variables.are_all_here = False
    if project and project.name == renderer.macros.root:
        _read_settings(project, build, reading)
    return build


def _read_settings(project: Package, build: Build, reading: Reading) -> None:
    values, renderer = build.values, build.values.renderer
    settings.read_shared_variables(project, values)
    # A manifest does not name its target. Only the names of its nodes may tell.
    first, others = read_target(project, Values(renderer), reading)
    targets = [first, *(read_target(project, Values(renderer), reading, n)[0] for n in others)]
    fitting = [each for each in targets if each and any(_lies_in(n, each) for n in build.nodes)]
    if len(fitting) == 1 or (first and not others):
        renderer.target = (fitting or [first or {}])[0]
    settings.read_variables([project, *project.dependencies[0]], values)
    renderer.variables.are_all_here = True
    build.uses_materialization_v2 = settings.uses_materialization_v2(project)


def _lies_in(node: DbtNode, target: dict[str, Any]) -> bool:
    is_near = node.config.values.get("schema") or node.schema == target["schema"]
    return bool(node.kind and node.database == target["database"] and is_near)


def _section(manifest: Record, key: str) -> list[Record]:
    found = manifest.record(key).fields.items()
    return [Record(fields, manifest.origin._replace(address=id_)) for id_, fields in found]


def _code(record: Record) -> str:
    return record.optional("raw_code", "raw_sql")


def _read_node(record: Record, place: FileLine, build: Build) -> None:
    resource_type, package = record.text("resource_type"), record.text("package_name")
    if resource_type == "operation":
        when = "on-run-start" if "on-run-start" in record.texts("tags") else "on-run-end"
        hook = Hook(_code(record), place)
        build.operations.append(RunHook(when, hook, package, record.origin.address))
    elif resource_type == "analysis" and package == build.values.renderer.macros.root:
        build.never_run.append((_code(record), place))
    elif resource_type in _RESOURCE_TYPES:
        build.nodes.append(_node(record, place))


def _node(record: Record, place: FileLine) -> DbtNode:
    node = DbtNode(
        record.text("resource_type"), record.text("package_name"), record.text("name"), place
    )
    node.fqn, node.path = list(record.texts("fqn")), record.optional("original_file_path")
    node.code, node.language = _code(record), record.optional("language") or "sql"
    node.source_name = record.optional("source_name")
    if record.value("version") is not None:
        node.version, node.latest_version = (
            str(record.value(key)) for key in ("version", "latest_version")
        )
    node.config.apply(Level(record.record("config").fields, lambda _: place))
    node.properties = {key: record.value(key) for key in ("description", "arguments", "returns")}
    node.columns = [
        NodeColumn(column.fields | {"name": column.text("name")}, place)
        for column in _section(record, "columns")
    ]
    node.database = record.optional("database").strip("`") or "hive_metastore"
    node.schema = record.text("schema").strip("`")
    node.alias = record.text("identifier", "alias", "name").strip("`")
    node.depends_on = list(record.record("depends_on").texts("nodes"))
    if node.language == "sql" and (
        record.flag("extra_ctes_injected") or not record.items("extra_ctes")
    ):
        node.compiled = record.optional("compiled_code", "compiled_sql") or None
    return node
