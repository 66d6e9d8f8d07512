"""The nodes of one package, from its files and its YAML, with their configs still apart."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from policycore.sources.dbt import properties
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.configs import GOVERNING, Level, NodeConfig, config_key
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.macros import blocks
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.packages import Package
from policycore.sources.dbt.properties import YamlEntry, children, folders_of


class Found(NamedTuple):
    node: DbtNode
    levels: list[Level]  # from YAML


class Discovery:
    def __init__(self, values: Values) -> None:
        self._values = values
        self.found: list[Found] = []
        self._by_name: dict[tuple[str, str], list[Found]] = {}

    def read_files(self, package: Package) -> None:
        for role in ("model", "seed", "snapshot", "function"):
            for path, below in package.files[role].items():
                for node in _nodes_in(package, role, path, below):
                    self._add(node)

    def read_properties(self, package: Package) -> None:
        for resource_type, entry in properties.entries(package, self._values):
            name = properties.name_of(entry, self._values)
            if resource_type == "source":
                self._add_source(entry, name)
                continue
            if resource_type == "snapshot" and entry.written.get("relation"):
                code = f"select * from {{{{ {entry.written['relation']} }}}}"
                fqn = [package.name, *folders_of(entry.path), name]
                self._add(
                    DbtNode("snapshot", package.name, name, entry.place, fqn, entry.path, code)
                )
            if entry.written.get("versions"):
                self._describe_versions(entry, name)
            else:
                self._describe(resource_type, entry, name)

    def _add(self, node: DbtNode, *levels: Level) -> None:
        self.found.append(found := Found(node, list(levels)))
        self._by_name.setdefault((node.resource_type, node.name), []).append(found)

    def _named(self, resource_type: str, name: str, package: str) -> list[Found]:
        found = self._by_name.get((resource_type, name), [])
        return [each for each in found if each.node.package == package] or found

    def _describe(self, resource_type: str, entry: YamlEntry, name: str) -> None:
        described = self._named(resource_type, name, entry.package)
        for node, levels in described:
            node.properties = properties.properties_of(entry, self._values)
            node.columns = properties.columns_of(entry, self._values)
            levels += properties.levels_of(entry, self._values)
        if not described and _governs(entry.written):
            message = f"dbt ignores this: the project has no {resource_type} {name}"
            self._values.notice(entry.place.origin(), message)

    def _describe_versions(self, model: YamlEntry, name: str) -> None:
        values = self._values
        versions = {
            str(each.written["v"]): each for each in children(model, "versions", values, "v")
        }
        latest = model.written.get("latest_version")
        latest = max(versions, key=_rank, default="") if latest is None else str(latest)
        for number, version in versions.items():
            file = str(version.written.get("defined_in") or f"{name}_v{number}")
            found = self._named("model", file, model.package)
            found = found or (self._named("model", name, model.package) if number == latest else [])
            for node, levels in found:
                node.name, node.version, node.latest_version = name, number, latest
                node.fqn[-1:] = [name, f"v{number}"]
                node.properties = properties.properties_of(model, values)
                node.properties |= properties.properties_of(version, values)
                node.columns = properties.columns_of_version(model, version, values)
                levels += properties.levels_of(model, values)
                levels[-1:] = _deep_merged(levels[-1], properties.levels_of(version, values)[-1])

    def _add_source(self, source: YamlEntry, source_name: str) -> None:
        values = self._values
        shared = properties.properties_of(source, values)
        shared_levels = properties.levels_of(source, values)
        target = values.renderer.target
        for table in children(source, "tables", values):
            name = properties.name_of(table, values)
            fqn = [source.package, *folders_of(source.path), source_name, name]
            node = DbtNode("source", source.package, name, table.place, fqn, source.path)
            node.source_name, node.properties = source_name, properties.properties_of(table, values)
            node.columns = properties.columns_of(table, values)
            node.database = str(
                shared.get("database") or shared.get("catalog") or target["database"]
            )
            node.schema = str(shared.get("schema") or source_name)
            node.alias = str(node.properties.get("identifier") or name)
            self._add(node, *shared_levels, *properties.levels_of(table, values))


def _nodes_in(package: Package, role: str, path: Path, below: str) -> Iterator[DbtNode]:
    text = "" if role == "seed" else package.read_text(path)
    place, fqn = (
        FileLine.start_of(str(path), text or ""),
        [package.name, *folders_of(below), path.stem],
    )
    from_root = "/".join(path.parts[len(package.folder.parts) :])
    node = DbtNode(role, package.name, path.stem, place, fqn, from_root, text or "")
    if role != "snapshot":
        node.language = "python" if path.suffix.lower() == ".py" else "sql"
        yield node
        return
    for block in (each for each in blocks(node.code, place, package.name) if each.sort == role):
        named = replace(node, name=block.name, fqn=[*fqn, block.name], config=NodeConfig())
        yield replace(named, place=block.place, code=block.body)


def _deep_merged(model: Level, version: Level) -> list[Level]:
    """dbt joins the lists of a version's config to the model's, and lets neither replace."""
    grants, more = model.values.get("grants"), version.values.get("grants")
    if isinstance(grants, dict) and isinstance(more, dict):
        is_joined = {key: key in grants and isinstance(more[key], list) for key in more}
        joined = {"+" * is_joined[key] + key: value for key, value in more.items()}
        version = version._replace(values={**version.values, "grants": joined})
    return [model, version]


def _rank(version: str) -> tuple[float, str]:
    return float(version) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", version) else -1, version


def _governs(written: object) -> bool:
    if isinstance(written, dict):
        return any(config_key(k) in GOVERNING or _governs(v) for k, v in written.items())
    return isinstance(written, list) and any(map(_governs, written))
