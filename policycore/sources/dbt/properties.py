"""The YAML files that describe a project's nodes, and declare its sources."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from policycore.errors import Problem
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.configs import GOVERNING, Level, config_key, listed
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.nodes import NodeColumn
from policycore.sources.dbt.packages import Package
from policycore.yaml_documents import Located

SECTIONS = {"models": "model", "seeds": "seed", "snapshots": "snapshot", "functions": "function"}
SECTIONS |= {"sources": "source"}
_NESTED = ("columns", "config", "versions", "tables", "tests", "data_tests", "freshness")


class YamlEntry(NamedTuple):
    """One item of a list such as `models:`, or of `versions:` or `tables:` in one."""

    written: Located
    place: FileLine
    package: str
    path: str  # of its file, below the folder of its role


def entries(package: Package, values: Values) -> Iterator[tuple[str, YamlEntry]]:
    """The entries of a package's YAML files, each with its resource type."""
    for path, below in package.files["properties"].items():
        document, start = package.read_yaml(path)
        file = YamlEntry(document, start, package.name, below)
        for section, resource_type in SECTIONS.items():
            yield from ((resource_type, each) for each in children(file, section, values))


def children(
    parent: YamlEntry, key: str, values: Values, named_by: str = "name"
) -> Iterator[YamlEntry]:
    for each in listed(parent.written.get(key)):
        if isinstance(each, Located) and each.get(named_by) is not None:
            yield parent._replace(written=each, place=parent.place.at(each.origin.line))
        elif not (key == "columns" and isinstance(each, Located) and _is_selection(each)):
            origin = parent.place.at(parent.written.origin_of(key).line).origin()
            values.reports.append(Problem(origin, "syntax", f"each of {key} needs a {named_by}"))


def name_of(entry: YamlEntry, values: Values) -> str:
    return str(values.rendered(entry.written["name"], entry.place, entry.package, "name"))


def properties_of(entry: YamlEntry, values: Values) -> dict[str, Any]:
    written = entry.written
    own = Located(written.origin, {k: v for k, v in written.items() if k not in _NESTED})
    own.key_origins = written.key_origins
    found: dict[str, Any] = values.rendered(own, entry.place, entry.package)
    if "description" in found:
        found["description"] = values.description(found["description"], entry.package)
    return found


def levels_of(entry: YamlEntry, values: Values) -> list[Level]:
    written, place = entry.written, entry.place
    for key in (key for key in written if config_key(key) in GOVERNING):
        origin = place.at(written.origin_of(key).line).origin()
        values.notice(origin, f"dbt ignores {key} here: it belongs under `config:`")
    older = {key: written[key] for key in ("meta", "tags") if key in written}
    levels = [
        Level(values.rendered(Located(written.origin, older), place, entry.package), place.then)
    ]
    if isinstance(config := written.get("config"), Located):
        levels.append(level_of(config, place, entry.package, values))
    elif config is not None:
        values.reports.append(Problem(place.origin(), "syntax", "config must be a mapping"))
    return levels


def level_of(written: Located, start: FileLine, package: str, values: Values) -> Level:
    rendered = values.rendered(written, start, package)
    return Level(rendered, lambda key: start.at(written.origin_of(key).line))


def columns_of(entry: YamlEntry, values: Values) -> list[NodeColumn]:
    columns = []
    for column in children(entry, "columns", values):
        found = properties_of(column, values)
        if isinstance(config := column.written.get("config"), Located):
            found["config"] = values.rendered(config, column.place, entry.package)
        columns.append(NodeColumn(found, column.place))
    return columns


def columns_of_version(model: YamlEntry, version: YamlEntry, values: Values) -> list[NodeColumn]:
    """A version's columns: the model's that `include` and `exclude` keep, and then its own."""
    listing = listed(version.written.get("columns"))
    choice = next((each for each in listing if isinstance(each, dict) and _is_selection(each)), {})
    included = choice.get("include", "all")
    inherited = [
        column
        for column in columns_of(model, values)
        if (included in ("all", "*") or column.name in listed(included))
        and column.name not in listed(choice.get("exclude"))
    ]
    return list({each.name: each for each in (*inherited, *columns_of(version, values))}.values())


def folders_of(path: str) -> list[str]:
    return list(Path(path).parent.parts)


def _is_selection(column: dict[str, Any]) -> bool:
    return "include" in column or "exclude" in column
