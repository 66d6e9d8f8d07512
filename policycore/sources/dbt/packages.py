"""A project's folder: its settings, the files of each role, and the packages that it uses."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from policycore.errors import Origin, Problem, Refusal
from policycore.language.statements import IgnoreFindings
from policycore.sources import disk, files
from policycore.sources.dbt.configs import listed
from policycore.sources.dbt.file_lines import FileLine
from policycore.sources.directives import suppressions
from policycore.sources.reading import Reading
from policycore.yaml_documents import Located, parse_yaml

PROJECT_FILES = ("dbt_project.yml", "dbt_project.yaml")
YAML = (".yml", ".yaml")
# The settings that name each role's folders, their default, and the suffixes of its own files.
_ROLES = {
    "model": (("model-paths", "source-paths"), "models", (".sql", ".py")),
    "seed": (("seed-paths", "data-paths"), "seeds", (".csv",)),
    "snapshot": (("snapshot-paths",), "snapshots", (".sql",)),
    "function": (("function-paths",), "functions", (".sql", ".py")),
    "macro": (("macro-paths",), "macros", (".sql",)),
    "analysis": (("analysis-paths",), "analyses", (".sql",)),
    "test": (("test-paths",), "tests", (".sql",)),
    "docs": (("docs-paths",), None, ()),
}
_LISTS_OF_PACKAGES = ("packages.yml", "dependencies.yml")
_OTHER_SETTINGS = ("profiles.yml", "package-lock.yml", "selectors.yml", "vars.yml", "catalogs.yml")
# These hold macros that write queries and tests, and no model, hook or grant.
WITHOUT_GOVERNANCE = frozenset(
    "dbt_utils dbt_expectations dbt_date codegen dbt_codegen audit_helper dbt_audit_helper"  # noqa: SIM905
    " spark_utils dbt_external_tables dbt_unit_testing dbt_meta_testing dbt_profiler".split()
)


class Package:
    """A package, or the root project. Its faults wait in `problems` until it is read."""

    def __init__(self, path: Path, reading: Reading, render: Callable[[str], str]) -> None:
        self.path, self.folder = path, path.parent
        self.real_folder = disk.resolved(self.folder)
        self.problems: list[Problem] = []
        self.ignored_findings: list[IgnoreFindings] = []
        self.has_excluded_files = False
        self._reading, self._render = reading, render
        self.settings, self.place = self.read_yaml(path)
        self.name = render(str(self.settings.get("name") or ""))

    def read_text(self, path: Path) -> str | None:
        try:
            if not self.may_read(path):
                raise Refusal("this file lies outside the repository, and is not read")
            text = files.read_text(path)
            self.ignored_findings += suppressions(text, str(path))
            return text
        except Refusal as refusal:
            self.problems.append(refusal.at(Origin(str(path))))
            return None

    def read_yaml(self, path: Path) -> tuple[Located, FileLine]:
        text, file = self.read_text(path) or "", str(path)
        try:
            document = parse_yaml(text, file, typed=True)
            if not isinstance(document, Located | None):
                raise Refusal("dbt expects a mapping in this file", kind="syntax")
        except Refusal as refusal:
            self.problems.append(refusal.at(Origin(file, 1)))
            document = None
        return document or Located(Origin(file, 1)), FileLine.start_of(file, text)

    def place_of(self, key: str) -> FileLine:
        return self.place.at(self.settings.origin_of(key).line)

    def may_read(self, path: Path) -> bool:
        inside = os.path.join(self._reading.repository, "")
        return os.path.join(disk.real_name(path), "").startswith(inside)

    def folders(self, keys: tuple[str, ...], default: str | None) -> list[Path]:
        written = next((self.settings[key] for key in keys if key in self.settings), default)
        names = (self._render(str(each)) for each in listed(written))
        return [Path(os.path.normpath(self.folder / name)) for name in names if "\0" not in name]

    @cached_property
    def generated(self) -> list[Path]:
        """The folders that dbt itself fills."""
        return [*self._installed, *self.folders(("target-path",), "target"), self.folder / "logs"]

    @cached_property
    def _installed(self) -> list[Path]:
        return self.folders(("packages-install-path", "modules-path"), "dbt_packages")

    @cached_property
    def files(self) -> dict[str, dict[Path, str]]:
        """Its files by role, each with its path below that role's folder."""
        found: dict[str, dict[Path, str]] = {role: {} for role in (*_ROLES, "properties")}
        ignored = self.folder / ".dbtignore"
        patterns = (self.read_text(ignored) or "") if disk.is_file(ignored) else ""
        ignoring = files.Exclusions(patterns.splitlines(), self.folder)
        for role, (keys, default, suffixes) in _ROLES.items():
            for path, below in self._walk(keys, default):
                suffix = path.suffix.lower()
                sort = "properties" if suffix in YAML else "docs" if suffix == ".md" else role
                if self._reading.exclusions.covers(path):
                    self.has_excluded_files = True
                elif files.is_test_file(path):  # one of ours, which may lie among dbt's tests
                    continue
                elif (sort != role or suffix in (*suffixes, ".md")) and not ignoring.covers(path):
                    found[sort][path] = below
        return found

    def _walk(self, keys: tuple[str, ...], default: str | None) -> Iterator[tuple[Path, str]]:
        for folder in filter(disk.is_folder, self.folders(keys, default)):
            try:
                if not self.may_read(folder):
                    raise Refusal("this folder lies outside the repository, and is not read")
                inner = [each for each in self.generated if each.is_relative_to(folder)]
                for path in files.walk(folder):
                    if not any(map(path.is_relative_to, inner)):
                        yield path, "/".join(path.parts[len(folder.parts) :])
            except Refusal as refusal:
                self.problems.append(refusal.at(self.place_of(keys[0]).origin()))

    def own_files(self) -> Iterator[Path]:
        yield self.path
        yield from (self.folder / name for name in (*_LISTS_OF_PACKAGES, *_OTHER_SETTINGS))
        for paths in self.files.values():
            yield from paths

    @cached_property
    def dependencies(self) -> tuple[list["Package"], dict[str, FileLine]]:
        """Every package that is here, and where each one that is not was asked for."""
        found = {self.real_folder: self}
        wanted: dict[str, FileLine] = {}
        installed = (each for folder in self._installed for each in disk.matching(folder, "*"))
        pending = [*self._local(wanted), *installed]
        for folder in pending:  # which grows
            path, real = project_file(folder), disk.resolved(folder)
            if path and real not in found and self.may_read(path):
                found[real] = Package(path, self._reading, self._render)
                pending += found[real]._local(wanted)
        by_name = {each.name: each for each in reversed(found.values())}
        here = {_bare(name) for each in found.values() for name in (each.name, each.folder.name)}
        missing = {name: place for name, place in wanted.items() if _bare(name) not in here}
        return [each for each in reversed(by_name.values()) if each is not self], missing

    def _local(self, wanted: dict[str, FileLine]) -> list[Path]:
        """The folders of the packages that it names by path. All that it names go into `wanted`."""
        folders = []
        for path in filter(disk.is_file, (self.folder / name for name in _LISTS_OF_PACKAGES)):
            document, start = self.read_yaml(path)
            for entry in listed(document.get("packages")):
                if isinstance(entry, Located):
                    wanted.setdefault(_name_of(entry), start.at(entry.origin.line))
                    local = self._render(str(entry.get("local", ""))).replace("\0", "")
                    folders += [Path(os.path.normpath(self.folder / local))] if local else []
                    if local and project_file(folders[-1]) and self.may_read(folders[-1]):
                        del wanted[_name_of(entry)]
        return folders


def project_file(folder: Path) -> Path | None:
    return next(filter(disk.is_file, (folder / name for name in PROJECT_FILES)), None)


def _name_of(entry: dict[str, Any]) -> str:
    """Only the end of an address, since its start may hold a token."""
    keys = ("name", "subdirectory", "package", "git", "private", "local", "tarball")
    written = str(next((entry[key] for key in keys if entry.get(key)), ""))
    return written.rstrip("/").rpartition("/")[2].removesuffix(".git").replace("-", "_")


def _bare(name: str) -> str:
    """A repository such as dbt-codegen holds the package codegen."""
    return re.sub(r"^dbt_|_dbt$", "", name.lower().replace("-", "_"))
