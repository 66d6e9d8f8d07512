"""A bundle's files, merged as the Databricks command line merges them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from policycore import limits
from policycore.errors import Origin, Problem, Refusal
from policycore.sources import disk, files
from policycore.sources.reading import Reading
from policycore.sources.records import Record, Withheld
from policycore.yaml_documents import BadYaml, Located, parse_yaml

_WILDCARD = re.compile(r"[*?[]")
# A target's variable with exactly these keys is a definition. Any other mapping is its value.
_DEFINITIONS = (
    {"default"},
    {"default", "type"},
    {"default", "description"},
    {"default", "type", "description"},
    {"lookup"},
    {"lookup", "description"},
)
_MISMATCH = Withheld("is of one type in one place, and of another where it is overridden")


class Configuration:
    """The root file with those that it includes. One that cannot be read is among `problems`."""

    def __init__(self, reading: Reading, path: Path) -> None:
        self.path, self.folder = path, path.parent
        self.problems: list[Problem] = []
        self.files = {disk.resolved(path)}
        self._reading = reading
        root = self._read(path, is_named=True)
        self.document: Located = merged([root, *map(self._read, self._included(root))])

    def overrides(self, target: str) -> Located:
        """The values of variables that someone saved for a target."""
        path = self.folder / ".databricks" / "bundle" / target / "variable-overrides.json"
        return self._read(path) if disk.is_file(path) else Located(self.document.origin)

    def _included(self, root: Located) -> list[Path]:
        origin, found = root.origin_of("include"), []
        for pattern in Record(root, origin).texts("include"):
            matches = matching(self.folder, pattern)
            if not (matches or _WILDCARD.search(pattern)):
                message = f"the included file {pattern} does not exist"
                self.problems.append(Problem(origin, "refused", message))
            for path in filter(disk.is_file, matches):
                if (real := disk.resolved(path)) not in self.files:
                    self.files.add(real)
                    found.append(path)
            if len(found) > limits.BUNDLE_FILES:
                message = f"a bundle may include {limits.BUNDLE_FILES:,} files"
                raise Refusal(message, kind="unsupported")
        return [path for path in found if not self._reading.exclusions.covers(path)]

    def _read(self, path: Path, is_named: bool = False) -> Located:
        origin = Origin(str(path))
        try:
            if not is_named:
                require_inside(self._reading, path)
            document = parse_yaml(files.read_text(path), origin.file, last_merge_wins=True)
            if is_named and document is None:
                raise Refusal("this file is empty")
            if not isinstance(document, Located | None):
                raise Refusal("expected an object with named fields here", kind="syntax")
            return _with_definitions(document or Located(origin))
        except Refusal as refusal:
            self.problems.append(refusal.at(origin))
            return Located(origin)


def require_inside(reading: Reading, path: Path) -> None:
    if not files.lies_in(path, reading.repository):
        advice = "Load a folder that holds both, or leave this file out with --exclude."
        raise Refusal("a bundle uses this file, which lies outside the repository", advice)


def matching(folder: Path, pattern: str) -> list[Path]:
    """As Go's `filepath.Glob`: hidden files match, and `**` is no more than `*`."""
    if "\0" in pattern:
        return []
    found = disk.names_matching(folder, pattern.replace("[^", "[!"))
    return [Path(os.path.normpath(folder / each)) for each in found]


def section(parent: Located, key: str) -> Located:
    """The mapping under a key, which is empty if the key is not set."""
    value = parent.get(key)
    if isinstance(value, Withheld):
        raise BadYaml(parent.origin_of(key), f"{key} {value.why}", "refused")
    if not isinstance(value, Located | None):
        raise BadYaml(parent.origin_of(key), f"{key} must be a mapping")
    return Located(parent.origin_of(key)) if value is None else value


def merged(layers: Iterable[Any]) -> Any:
    """Mappings merge and lists join, and otherwise the last wins. No layer is changed."""
    values = [each for each in layers if each is not None]
    if len(values) < 2:
        return values[0] if values else None
    if all(isinstance(each, str) for each in values):
        return values[-1]
    if all(isinstance(each, list) for each in values):
        return [entry for each in values for entry in each]
    if not all(isinstance(each, Located) for each in values):
        return _MISMATCH
    result, by_key = Located(values[0].origin), defaultdict(list)
    for each in values:
        for key, value in each.items():
            by_key[key].append(value)
            # A mapping stands where it is first defined, and text where it is last set.
            if isinstance(value, str) or key not in result.key_origins:
                result.key_origins[key] = each.origin_of(key)
    result.update({key: merged(each) for key, each in by_key.items()})
    return result


def _with_definitions(document: Located) -> Located:
    """A target's `name: value` is short for `name: {default: value}`."""
    if "environments" in document:  # the old name
        document["targets"] = merged([document.pop("environments"), document.get("targets")])
    targets = section(document, "targets")
    for target in targets:
        variables = section(section(targets, target), "variables")
        for name, entry in variables.items():
            if not (isinstance(entry, dict) and set(entry) in _DEFINITIONS):
                variables[name] = Located(variables.origin_of(name), {"default": entry})
    return document
