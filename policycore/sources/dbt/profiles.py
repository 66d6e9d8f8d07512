"""`target`: where a project builds. Only a profile inside the repository is read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from policycore.errors import Refusal
from policycore.metastore.names import LEGACY_CATALOG
from policycore.sources import disk
from policycore.sources.bundles.joining import rank_of
from policycore.sources.dbt.branching import is_blank
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.dbt.packages import Package
from policycore.sources.reading import Reading
from policycore.suggestions import did_you_mean
from policycore.unknowns import DEFAULT_CATALOG
from policycore.yaml_documents import Located

ADAPTERS = ("databricks", "spark")
_OF_DATABRICKS = re.compile(r"(?m)^[^#\n]*(?:databricks|file_format|\+catalog\b|row_filter)")
_PLACEHOLDER = re.compile(r"<[^<>]*>|\[.*\]|.*\s.*")


def default_target(values: Values, reading: Reading, name: str = "") -> dict[str, Any]:
    named = values.renderer.variables.named
    name = name or named("dbt.target")
    catalog = reading.catalog or DEFAULT_CATALOG
    return {
        **{key: named(f"dbt.{key}") for key in ("host", "http_path", "user", "profile_name")},
        "name": name,
        "target_name": name,
        "type": "databricks",
        "threads": 1,
        "catalog": catalog,
        "database": catalog,
        "schema": reading.schema or named("default.schema"),
    }


def read_target(
    root: Package, values: Values, reading: Reading, name: str | None = None
) -> tuple[dict[str, Any] | None, list[str]]:
    """The target, or None if the project is for another warehouse, and the names of the others."""
    profile, start = _find_profile(root, values, reading)
    written = profile.get("outputs") if profile else None
    if not (profile and isinstance(written, Located)):
        return default_target(values, reading), []

    def setting(output: Located, *keys: str) -> str:
        key = next((key for key in keys if output.get(key) is not None), None)
        place = start.at(output.origin_of(key or "").line)
        return str(values.rendered(output[key], place, root.name, keys[0]) or "") if key else ""

    outputs = {
        name: output
        for name, output in written.items()
        if isinstance(output, Located) and setting(output, "type") in ADAPTERS
    }
    if not outputs:  # a team may commit only the profile of its local tests
        is_for_databricks = reading.catalog or _OF_DATABRICKS.search("\n".join(root.place.lines))
        return default_target(values, reading) if is_for_databricks else None, []
    given = _given(values, list(outputs))
    default = setting(profile, "target")
    name = name or given or max(outputs, key=lambda each: (rank_of(each), each == default))
    others = [] if given else [each for each in outputs if each != name]
    if others:
        message = f"dbt's target {name} is read. For another, give --var dbt.target={others[0]}"
        values.notice(start.at(written.origin_of(name).line).origin(), message)
    target = default_target(values, reading, name)
    # dbt-databricks builds in the legacy metastore when a profile names no catalog.
    catalog = setting(outputs[name], "database", "catalog") or reading.catalog or LEGACY_CATALOG
    schema = setting(outputs[name], "schema")
    target["catalog"] = target["database"] = _usable(catalog, reading.catalog, target["catalog"])
    target["schema"] = _usable(schema, reading.schema, target["schema"])
    return target, others


def _usable(written: str, given: str | None, otherwise: str) -> str:
    if is_blank(written):
        return given or written
    return otherwise if not written or _PLACEHOLDER.fullmatch(written) else written


def _given(values: Values, names: list[str]) -> str | None:
    given = values.renderer.variables.given
    if (name := given("dbt.target")) and name not in names:
        advice = did_you_mean(name, names) or f"It has {', '.join(names)}."
        raise Refusal(f"the profile has no Databricks target {name}", advice)
    return next((each for each in (name, given("bundle.target")) if each in names), None)


def _find_profile(
    root: Package, values: Values, reading: Reading
) -> tuple[Located | None, FileLine]:
    wanted = values.rendered(root.settings.get("profile"), root.place_of("profile"), root.name)
    for path in _profile_files(root, reading):
        document, start = root.read_yaml(path)
        if isinstance(profile := document.get(str(wanted)), Located):
            return profile, start
    return None, root.place


def _profile_files(root: Package, reading: Reading) -> Iterator[Path]:
    """Beside the project, in a folder of it, or likewise above it. Never one's own in ~/.dbt."""
    folder, home = root.folder, disk.resolved(disk.home())
    while root.may_read(folder) and (real := disk.resolved(folder)) != home:
        for path in (folder / "profiles.yml", *disk.matching(folder, "*/profiles.yml")):
            is_anothers = path.parent != folder and disk.exists(path.parent / "dbt_project.yml")
            is_open = root.may_read(path) and not reading.exclusions.covers(path)
            if is_open and disk.is_file(path) and not is_anothers:
                yield path
        if real == reading.repository:
            return
        folder = Path(os.path.normpath(folder / ".."))
