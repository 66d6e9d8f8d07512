"""Reads one project or manifest. This module and all that it imports need Jinja.

The production target is always read. Another is read too if it grants more or protects less.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from policycore.errors import Notice, Origin, Problem
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.sources.dbt.build import Build
from policycore.sources.dbt.building import Builder
from policycore.sources.dbt.config_values import Values
from policycore.sources.dbt.manifests import read_manifest
from policycore.sources.dbt.packages import Package
from policycore.sources.dbt.rendering import Renderer
from policycore.sources.dbt.unbuilt import read_project
from policycore.sources.reading import Reading

_Said = dict[tuple[object, ...], Origin]


def rendered_setting(reading: Reading, text: str) -> str:
    """A name or a path of dbt_project.yml, which is needed before the project is read."""
    run = Renderer(reading.scripts.variables.given).render(text).results[0]
    return text if run.failure else str(run.output)


def project_items(reading: Reading, root: Package) -> Iterator[Item]:
    def read(target: str | None) -> Build:
        values = Values(Renderer(reading.scripts.variables.given, root.name))
        return read_project(root, values, reading, target)

    yield from items_of_targets(read, reading)
    yield from root.ignored_findings


def manifest_items(reading: Reading, path: Path, project: Package | None) -> Iterator[Item]:
    values = Values(Renderer(reading.scripts.variables.given))
    return items_of(read_manifest(path, project, values, reading), reading)


class _Governance:
    """What a build says, without the names of securables, which differ from target to target."""

    def __init__(self) -> None:
        self.opens: _Said = {}
        self.protects: _Said = {}

    def note(self, item: Item) -> Item:
        match item:
            case s.Perhaps():
                self.note(item.statement)
            case s.Grant():
                for each in item.privileges:
                    self.opens[item.origin.address, each, item.grantee] = item.origin
            case s.SetOwner():
                self.opens[item.origin.address, item.owner] = item.origin
            case s.SetMask(use=s.FunctionUse()) | s.SetRowFilter(use=s.FunctionUse()):
                self.protects[item.origin.address, getattr(item, "column", "")] = item.origin
        return item

    def wider_than(self, other: "_Governance") -> Origin | None:
        extra = (origin for key, origin in self.opens.items() if key not in other.opens)
        lacking = (origin for key, origin in other.protects.items() if key not in self.protects)
        return next(extra, None) or next(lacking, None)


def items_of(build: Build, reading: Reading) -> Iterator[Item]:
    yield from Builder(build, reading).items()
    yield from build.values.reports


def items_of_targets(read: Callable[[str | None], Build], reading: Reading) -> Iterator[Item]:
    """`read` gives the build of a target, or of the one that counts most."""
    first, said = read(None), _Governance()
    yield from map(said.note, items_of(first, reading))
    taken, chosen = _names(first), first.values.renderer.target.get("name")
    for name in first.other_targets if first.values.governs_by_target else ():
        build, own = read(name), _Governance()
        items = [own.note(each) for each in items_of(build, reading)]
        if (origin := own.wider_than(said)) is None:
            continue
        if taken.isdisjoint(_names(build)):
            taken |= _names(build)
            yield Notice(origin, f"dbt's target {name} is read too: it is more open than {chosen}")
            yield from (each for each in items if not isinstance(each, Notice))
        else:
            message = f"the target {name} is more open than {chosen}, and builds under names in use"
            advice = f"Check it alone, with --var dbt.target={name}."
            yield Problem(origin, "unsupported", message, advice)


def _names(build: Build) -> set[str]:
    return {".".join(node.target.parts).lower() for node in build.nodes if node.kind}
