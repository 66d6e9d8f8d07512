"""Finds the bundles among the files of a load, and reads each as one project."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from policycore import limits
from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.sources import disk, files
from policycore.sources.bundles.code import CodeReader
from policycore.sources.bundles.configuration import Configuration, section
from policycore.sources.bundles.joining import TARGET, Joiner, holds_nothing, weight
from policycore.sources.bundles.ordering import in_order
from policycore.sources.bundles.references import BundleBudget
from policycore.sources.bundles.runs import Runs, TaskRun
from policycore.sources.bundles.securables import Securables
from policycore.sources.bundles.subjects import Said, with_subjects
from policycore.sources.bundles.targets import Target
from policycore.sources.reading import Project, Reading
from policycore.sources.records import Record

FORMAT = "asset bundle"

_ROOTS = ("databricks.yml", "databricks.yaml")
_SAMPLES = (".tmpl", ".template", ".example", ".sample")
_TEMPLATED = re.compile(r"\{%|\{\{(?! *(job|tasks?|input|secrets)\b)")
_TEMPLATE_MARK = "databricks_template_schema.json"
_TEMPLATE_FOLDERS = ("template", "library")
_BUNDLE_KEY = re.compile(r"""(?m)^["']?bundle["']? *: *($|[#{&])""")


def find_projects(reading: Reading, paths: list[Path]) -> Iterator[Project]:
    templates = [_template(path, paths) for path in paths if path.name == _TEMPLATE_MARK]
    yield from templates
    unrendered = frozenset[Path]().union(*(each.files for each in templates))
    roots = [path for path in paths if _is_root(path) and disk.resolved(path) not in unrendered]
    included: set[Path] = set()
    for path in sorted(roots, key=lambda path: len(path.parts)):
        if disk.resolved(path) not in included:
            bundle = _Bundle(reading, path)
            included |= bundle.files
            yield Project(FORMAT, path, frozenset(bundle.files), bundle.items.copy)


def read_alone(reading: Reading, path: Path) -> list[Item]:
    """A bundle whose root file has a name of its own."""
    bundle = _Bundle(reading, path)
    reading.claimed |= bundle.files
    return bundle.items


def refuse_stray(reading: Reading, path: Path) -> None:
    if disk.resolved(path) not in reading.claimed:
        advice = "Load the databricks.yml that includes it, or leave it out with --exclude."
        message = "this part of a bundle holds grants, and no bundle here includes it"
        raise Refusal(message, advice, "unsupported")


def _is_root(path: Path) -> bool:
    if path.name in _ROOTS:
        return True
    # Other tools use the name bundle.yml too. A sample is what a team copies and adds its host to.
    is_sample = path.stem in _ROOTS and path.suffix in _SAMPLES
    if is_sample and any(disk.exists(path.with_name(each)) for each in _ROOTS):
        return False
    if is_sample or path.name in ("bundle.yml", "bundle.yaml"):
        with suppress(Refusal):
            text = files.read_text(path)
            return bool(_BUNDLE_KEY.search(text)) and not (is_sample and _TEMPLATED.search(text))
    return False


def _template(mark: Path, paths: list[Path]) -> Project:
    """`databricks bundle init` makes a bundle of it. As it stands, nothing in it is deployed."""
    folders = {mark.parent / name for name in _TEMPLATE_FOLDERS}
    held = frozenset(disk.resolved(path) for path in paths if not folders.isdisjoint(path.parents))
    message = "passed over a bundle template: load the bundle that is made from it"
    return Project("", mark, held, lambda: [Notice(Origin(str(mark)), message)])


class _Bundle:
    """A bundle is read as soon as it is found, to learn which notebooks its code runs."""

    def __init__(self, reading: Reading, path: Path) -> None:
        self.files = {disk.resolved(path)}
        self.items: list[Item] = []
        self._reading, self._budget = reading, BundleBudget()
        try:
            self._configuration = Configuration(reading, path)
            self.files |= self._configuration.files
            self._read()
        except Refusal as refusal:
            self.items.append(refusal.at(Origin(str(path))))
        except RecursionError:
            message = f"a bundle's values may nest {limits.NESTING} deep"
            self.items.append(Problem(Origin(str(path)), "unsupported", message))

    def _read(self) -> None:
        configuration, given = self._configuration, self._reading.scripts.variables.given
        written = section(configuration.document, "targets")
        targets = self._targets(list(written) or ["default"])
        defaults = [
            each
            for each in targets
            if str(section(written, each.name).get("default")).lower() == "true"
        ]
        wanted = given[TARGET].split(",") if written and given.get(TARGET) else []
        chosen = [each for each in targets if each.name in wanted] if wanted else targets
        joiner, named, opened = Joiner(), set[Path](), set[Path]()
        for target in sorted(targets, key=lambda t: (-weight(t), t not in defaults, t.name)):
            from_python = self._deploy(target)
            code, runs = CodeReader(self._reading, configuration.folder, target), Runs(target)
            found = runs.all()
            paths = {path for each in runs.code for path in code.files(each)}
            self.files.update(disk.resolved(path) for path in paths - named)
            named |= paths
            if target not in chosen:
                continue
            items = list(joiner.add(target, self._said(target, from_python, code, found)))
            opened |= code.opened
            is_personal = not (wanted or weight(target)) and any(map(weight, defaults))
            if is_personal and holds_nothing(items) and items:
                message = f"passed over the development target {target.name}: it holds no data"
                items = [Notice(written.origin_of(target.name), message, verbose=True)]
            self.items += items
        message = "passed over: only a task or a target that does not run names it"
        self.items += [Notice(Origin(str(path)), message, True) for path in sorted(named - opened)]
        if not chosen:
            advice = f"Choose with --var {TARGET}=NAME: {', '.join(sorted(written))}."
            raise Refusal(f"this bundle has no target {given[TARGET]}", advice)

    def _targets(self, names: list[str]) -> list[Target]:
        if len(names) > limits.BUNDLE_TARGETS:
            raise Refusal(f"a bundle may have {limits.BUNDLE_TARGETS} targets", kind="unsupported")
        given = self._reading.scripts.variables.given
        try:
            return [Target(self._configuration, name, given, self._budget) for name in names]
        finally:  # each target may have read a file of saved values
            self.items += self._configuration.problems

    def _deploy(self, target: Target) -> list[Item]:
        """Complete the target, and give what its Python does besides making resources."""
        document = self._configuration.document
        python = section(document, "python") or section(section(document, "experimental"), "python")
        if not python:
            target.deploy()
            return []
        from policycore.sources.bundles.python_resources import PythonResources  # slow to import

        root, settings = self._configuration.path, Record(python, python.origin)
        made = PythonResources(self._reading, root, target, settings)
        target.deploy(made.load())
        made.mutate()
        self.files |= made.files()
        return made.items

    def _said(
        self,
        target: Target,
        from_python: list[Item],
        code: CodeReader,
        runs: list[TaskRun | Problem | Notice],
    ) -> Iterator[Said]:
        resources = [*from_python, *target.problems, *Securables(target).items()]
        jobs: dict[str, list[Item]] = defaultdict(list)
        for run in runs:
            if isinstance(run, TaskRun):
                jobs[run.started_by] += code.read(run)
            else:
                resources.append(run)
        return in_order(
            with_subjects(resources, self._reading),
            {job: with_subjects(items, self._reading) for job, items in jobs.items()},
        )
