"""Works out from a project's files what `dbt parse` would: each node's config and name."""

import re
from collections.abc import Iterator
from typing import Any

from policycore.errors import Problem, Refusal
from policycore.sources.dbt import settings
from policycore.sources.dbt.branching import Ways
from policycore.sources.dbt.build import Build
from policycore.sources.dbt.config_values import Values, unrendered
from policycore.sources.dbt.configs import GOVERNING, Level, config_key
from policycore.sources.dbt.discovery import Discovery
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.macros import BUILT_IN, blocks, outside_blocks
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.outcomes import Rendered
from policycore.sources.dbt.packages import WITHOUT_GOVERNANCE, Package
from policycore.sources.dbt.profiles import read_target
from policycore.sources.dbt.python_models import read_python
from policycore.sources.reading import Reading

_NOT_RUN_WHOLE = ("analysis", "macro", "snapshot", "test")
_CONFIG_START = re.compile(r"\{\{-?\s*config\s*\(")
_CONFIG_END = re.compile(r"\)\s*-?\}\}")
_MOST_ENDS = 50  # that are tried for one call of config, whose hooks hold ends of their own


def read_project(root: Package, values: Values, reading: Reading, target_name: str | None) -> Build:
    build = Build(values, uses_materialization_v2=settings.uses_materialization_v2(root))
    if not root.name:
        values.reports += root.problems or [
            Problem(root.place.origin(), "syntax", "name is missing")
        ]
        return build
    settings.read_shared_variables(root, values)
    target, build.other_targets = read_target(root, values, reading, target_name)
    if target is None:
        message = "passed over: its profile has no Databricks target. To read it, give --catalog"
        values.notice(root.place_of("profile").origin(), message)
        return build
    values.renderer.target = target
    installed, missing = root.dependencies
    packages = [root, *installed]
    folders = {each.name: settings.FolderConfigs(each, values) for each in packages}
    settings.read_variables(packages, values)
    catalogs, discovery = settings.catalogs(root, values), Discovery(values)
    for package in packages:
        _read_blocks(package, values)
        discovery.read_files(package)
    values.renderer.sandbox.budget.nodes = len(discovery.found)
    for package in packages:
        discovery.read_properties(package)
    for node, described in discovery.found:
        levels = folders[node.package].levels(node.resource_type, node.fqn)
        if node.language == "python":
            levels.append(Level({"materialized": "table"}, node.place.then))
        levels += [*described, *_own_levels(node, values)]
        if node.package != root.name:
            levels += folders[root.name].levels(node.resource_type, node.fqn)
        _settle(node, levels, catalogs, build)
    for package in (*sorted(installed, key=lambda each: each.name), root):
        build.operations += settings.operations(package)
    for path in (path for role in _NOT_RUN_WHOLE for path in root.files[role]):
        text = root.read_text(path) or ""
        build.never_run.append((outside_blocks(text), FileLine.start_of(str(path), text)))
    missing = {name: place for name, place in missing.items() if name not in WITHOUT_GOVERNANCE}
    build.has_every_node = not (missing or root.has_excluded_files)
    values.reports += [problem for each in packages for problem in each.problems]
    values.reports += [_not_installed(name, place) for name, place in missing.items()]
    return build


def _not_installed(name: str, place: FileLine) -> Problem:
    message = f"the dbt package {name} is not installed, so its models and hooks are unknown"
    return Problem(place.origin(), "unsupported", message, "Run `dbt deps` first.")


def _read_blocks(package: Package, values: Values) -> None:
    renderer = values.renderer
    renderer.macros.by_package.setdefault(package.name, {})
    for path in package.files["macro"]:
        text = package.read_text(path) or ""
        renderer.macros.add(text, FileLine.start_of(str(path), text), package.name)
    for path in package.files["docs"]:
        for block in blocks(package.read_text(path) or "", FileLine(str(path)), package.name):
            renderer.docs.setdefault(block.name, block.body.strip())


def _settle(node: DbtNode, levels: list[Level], catalogs: dict[str, str], build: Build) -> None:
    for level in levels:
        node.config.apply(level)
    if not node.config.flag("enabled", True):
        build.disabled.append(node)
        return
    if node.resource_type != "source":
        node.database = catalogs.get(str(node.config.values.get("catalog_name")), node.database)
        for part in ("database", "schema", "alias"):
            setattr(node, part, _generated_name(node, part, build.values))
    if node.resource_type == "snapshot":
        node.database = str(node.config.values.get("target_database") or node.database)
        node.schema = str(node.config.values.get("target_schema") or node.schema)
    node.database, node.schema, node.alias = (part.strip("`") for part in node.target.parts)
    build.nodes.append(node)


def _generated_name(node: DbtNode, part: str, values: Values) -> str:
    renderer, custom = values.renderer, node.config.values.get(part)
    macros, name = renderer.macros, f"generate_{part}_name"
    macro = macros.find(name, node.package, macros.root, BUILT_IN)
    assert macro is not None
    if macro.package == BUILT_IN:
        macro = macros.dispatch(name, BUILT_IN, node.package) or macro
    ways = renderer.call(macro, custom, node.describe())
    origin = node.origin() if macro.package == BUILT_IN else macro.place.origin()
    label = node.name if part == "alias" else str(custom or "default")
    return str(values.output(ways, part, origin, label) or getattr(node, part))


def _own_levels(node: DbtNode, values: Values) -> list[Level]:
    """The config that the calls of `config` in the node's own code set."""
    if node.resource_type == "source":
        return []
    target = values.renderer.target
    # As in dbt, `this` has these names until the config is known.
    node.database, node.schema, node.alias = target["database"], target["schema"], node.name
    if node.language == "python":
        return _python_levels(node, values)
    if "{" not in node.code:
        return []
    ways = values.renderer.render(node.code, node)
    calls = _agreed(ways, node, values)
    if "grant" in node.code or any(config_key(key) in GOVERNING for each in calls for key in each):
        values.governs_by_target |= any(run.asked_target for run in ways.results)
    if failure := ways.results[0].failure:
        calls = calls or list(_salvaged(node, values))
        mentioned = (each.body for each in values.renderer.macros.reachable([node.code]))
        if sum(len(re.findall(r"\bconfig\s*\(", t)) for t in (node.code, *mentioned)) > len(calls):
            values.reports.append(unrendered(failure, node.origin(failure.where(node.place))))
    return [Level(call, node.place.then) for call in calls]


def _python_levels(node: DbtNode, values: Values) -> list[Level]:
    try:
        is_model = node.resource_type == "model"
        return [Level(read_python(node.code).config, node.place.then)] if is_model else []
    except Refusal as refusal:
        values.reports.append(refusal.at(node.origin()))
        return []


def _agreed(ways: Ways[Rendered], node: DbtNode, values: Values) -> list[dict[str, Any]]:
    """The calls of the likeliest way through, with each key settled where the ways differ."""
    calls = ways.results[0].configs
    others = [run.configs for run in ways.results[1:] if not run.failure]
    for key in dict.fromkeys(key for each in (calls, *others) for call in each for key in call):
        said = [[call[key] for call in each if key in call] for each in (calls, *others)]
        if any(each != said[0] for each in said[1:]):
            origin, name = node.origin(node.place.then(key)), config_key(key)
            last = said if name in GOVERNING else [each[-1] if each else None for each in said]
            value = values.settled(last, ways.unknowns, name, origin)
            calls = calls if name in GOVERNING or value is None else [*calls, {key: value}]
    return calls


def _salvaged(node: DbtNode, values: Values) -> Iterator[dict[str, Any]]:
    """The calls of `config` that can be rendered apart from the rest of the template."""
    for start in list(_CONFIG_START.finditer(node.code))[:_MOST_ENDS]:
        for _, end in zip(
            range(_MOST_ENDS), _CONFIG_END.finditer(node.code, start.end()), strict=False
        ):
            ways = values.renderer.render(node.code[start.start() : end.end()], node)
            if not ways.results[0].failure:
                yield from _agreed(ways, node, values)
                break
