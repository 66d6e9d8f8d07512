"""Finds the dbt projects and manifests among the files of a load."""

import os
import re
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from policycore.errors import Refusal
from policycore.language.parser import Item
from policycore.sources import disk, files
from policycore.sources.dbt.packages import PROJECT_FILES, Package, project_file
from policycore.sources.reading import Project, Reading

_MANIFEST = re.compile(r'"dbt_schema_version"\s*:\s*"[^"]*/manifest/')
_PROJECT_NAME = re.compile(r'"project_name"\s*:\s*"([^"]*)"')
_METADATA_CHARACTERS = 1 << 14  # from the version to the name, which dbt writes close together


def find_projects(reading: Reading, paths: list[Path]) -> Iterator[Project]:
    roots = _roots([_package(reading, path) for path in paths if path.name in PROJECT_FILES])
    generated = [(root, _inside(paths, root.generated)) for root in roots]
    elsewhere = set(paths).difference(*(inside for _, inside in generated))
    manifests = {
        path: name
        for path in paths
        if path in elsewhere and path.match("*manifest*.json")
        if (name := _project_of(path)) is not None
    }
    for root, inside in generated:
        # A project's files come before its manifest, which shows them only as they were when dbt
        # last ran.
        stale = [path for path, name in manifests.items() if name in (root.name, "")]
        packages = [root, *root.dependencies[0]]
        own = {*inside, *stale, *(path for each in packages for path in each.own_files())}
        yield Project("dbt", root.path, _resolved(own), partial(_read_project, reading, root))
    for path, name in manifests.items():
        if not any(name in (root.name, "") for root in roots):
            # What dbt wrote beside it: its compiled SQL, and the results of the run.
            beside = _inside(paths, [path.parent / each for each in ("compiled", "run")])
            own = {path, *beside, *(path.parent / f"{n}.json" for n in ("run_results", "catalog"))}
            yield Project("dbt", path, _resolved(own), partial(_read_manifest, reading, path))


def _roots(projects: list[Package]) -> list[Package]:
    """A package is read as a part of the project that uses it, unless that is its own test."""
    outer = [
        each
        for each in projects
        if not any(_inside([each.path], other.generated) for other in projects)
    ]
    uses = {each: {used.real_folder for used in each.dependencies[0]} for each in outer}
    return [
        each
        for each in outer
        if not any(
            each.real_folder in uses[user]
            and user.real_folder not in uses[each]
            and not user.real_folder.is_relative_to(each.real_folder)
            for user in outer
        )
    ]


def _package(reading: Reading, path: Path) -> Package:
    def render(text: str) -> str:
        try:
            return str(_reader().rendered_setting(reading, text)) if "{" in text else text
        except Refusal:  # reported when the project is read
            return text

    return Package(path, reading, render)


def _inside(paths: list[Path], folders: list[Path]) -> list[Path]:
    starts = tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)
    return [path for path in paths if os.path.abspath(path).startswith(starts)]


def _resolved(paths: set[Path]) -> frozenset[Path]:
    return frozenset(disk.resolved(path) for path in paths)


def _project_of(path: Path) -> str | None:
    """The name in a dbt manifest, "" in an old one, and None for any other file."""
    try:
        text = files.read_text(path)
    except Refusal:  # reported when it is read as any other file
        return None
    if not (version := _MANIFEST.search(text)):
        return None
    start = max(0, version.start() - _METADATA_CHARACTERS)
    name = _PROJECT_NAME.search(text, start, version.end() + _METADATA_CHARACTERS)
    return name[1] if name else ""


def _read_project(reading: Reading, root: Package) -> Iterator[Item]:
    yield from _reader().project_items(reading, root)


def _read_manifest(reading: Reading, path: Path) -> Iterator[Item]:
    above = project_file(Path(os.path.normpath(path.parent / "..")))
    is_inside = above and files.lies_in(above, reading.repository)
    project = _package(reading, above) if above and is_inside else None
    yield from _reader().manifest_items(reading, path, project)


def _reader() -> Any:
    try:
        return import_module("policycore.sources.dbt.reader")
    except ImportError:
        advice = "Install it: pip install 'policycore[dbt]'"
        raise Refusal("reading dbt needs Jinja", advice, "unsupported") from None
