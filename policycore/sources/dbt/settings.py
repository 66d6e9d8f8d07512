"""What dbt_project.yml says: variables, flags, hooks of the run, and configs by folder."""

from collections.abc import Iterator
from typing import Any

from policycore.sources import disk
from policycore.sources.dbt.build import RunHook
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.configs import GOVERNING, Level, config_key, hooks_in, listed
from policycore.sources.dbt.functions import plain
from policycore.sources.dbt.packages import Package
from policycore.sources.dbt.properties import SECTIONS, level_of
from policycore.yaml_documents import Located

_Path = tuple[str, ...]  # a resource type, and the start of a node's fully qualified name


class FolderConfigs:
    def __init__(self, package: Package, values: Values) -> None:
        self._levels: dict[_Path, Level] = {}
        self._package, self._values = package, values
        for section, resource_type in SECTIONS.items():
            if isinstance(written := package.settings.get(section), Located):
                self._read((resource_type,), written)

    def levels(self, resource_type: str, fqn: list[str]) -> list[Level]:
        paths = ((resource_type, *fqn[:length]) for length in range(len(fqn) + 1))
        return [self._levels[path] for path in paths if path in self._levels]

    def _read(self, path: _Path, written: Located) -> None:
        """A key is a config if it starts with `+` or holds no mapping, and otherwise a folder."""
        own, package = Located(written.origin), self._package
        own.key_origins = written.key_origins
        for key, value in written.items():
            if key.startswith("+") or not isinstance(value, Located):
                own[key] = value
            elif config_key(key) in GOVERNING:
                origin = package.place.at(written.origin_of(key).line).origin()
                self._values.notice(origin, f"dbt takes {key} for a folder here: write +{key}")
            if isinstance(value, Located) and key not in own:
                self._read((*path, key), value)
        self._levels[path] = level_of(own, package.place, package.name, self._values)


def read_shared_variables(root: Package, values: Values) -> None:
    """Read vars.yml. dbt_project.yml may use these variables, though it may not use its own."""
    if disk.is_file(path := root.folder / "vars.yml"):
        declared = _mapping(root.read_yaml(path)[0].get("vars"))
        values.renderer.variables.declared[root.name] = declared


def read_variables(packages: list[Package], values: Values) -> None:
    """The root project comes first."""
    renderer = values.renderer
    for package in packages:
        declared = renderer.variables.declared.setdefault(package.name, {})
        declared |= _mapping(package.settings.get("vars"))
    for rule in map(_mapping, listed(packages[0].settings.get("dispatch"))):
        order = [str(each) for each in listed(rule.get("search_order"))]
        renderer.macros.search_order[str(rule.get("macro_namespace"))] = order


def catalogs(root: Package, values: Values) -> dict[str, str]:
    """The catalog that each `catalog_name` of catalogs.yml stands for."""
    if not disk.is_file(path := root.folder / "catalogs.yml"):
        return {}
    document, start = root.read_yaml(path)
    found = {}
    for each in map(_mapping, listed(values.rendered(document, start, root.name).get("catalogs"))):
        routed = _mapping(_mapping(each.get("config")).get("databricks")).get("catalog_database")
        name = str(each.get("name"))
        found[name] = str(routed or each.get("active_write_integration") or name)
    return found


def uses_materialization_v2(root: Package) -> bool:
    flags = _mapping(root.settings.get("flags"))
    return str(flags.get("use_materialization_v2")).lower() == "true"


def operations(package: Package) -> Iterator[RunHook]:
    for when in ("on-run-start", "on-run-end"):
        hooks = hooks_in(plain(package.settings.get(when)), package.place_of(when))
        for index, hook in enumerate(hooks):
            unique_id = f"operation.{package.name}.{package.name}-{when}-{index}"
            yield RunHook(when, hook, package.name, unique_id)


def _mapping(value: Any) -> dict[str, Any]:
    return plain(value) if isinstance(value, dict) else {}
