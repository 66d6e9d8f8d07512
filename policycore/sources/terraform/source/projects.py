"""Sorts Terraform's files into deployments: each a root module, its values and its state."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.parser import Item
from policycore.sources import disk
from policycore.sources.files import read_text
from policycore.sources.reading import Project, Reading
from policycore.sources.records import parse_json
from policycore.sources.terraform.hcl.values import Fault
from policycore.sources.terraform.reader import read_terraform
from policycore.sources.terraform.source import deployments, states
from policycore.sources.terraform.source.checkout import Checkout
from policycore.sources.terraform.source.deployments import Deployment, ValuesFile
from policycore.sources.terraform.source.modules import Module, Modules
from policycore.sources.terraform.source.reader import read_deployment
from policycore.sources.terraform.source.roots import CONFIGURATION, FORMAT, UNIT, VALUES
from policycore.sources.terraform.source.terragrunt import TerragruntUnit

_NOT_NEAR = "no file of Terraform's here speaks of Databricks"


def projects_among(
    reading: Reading, paths: list[Path], anchor: Path, claimed: frozenset[Path], is_near: bool
) -> Iterator[Project]:
    """`anchor` is the first of Terraform's files, and `claimed` all of them.

    `is_near`: one of them speaks of Databricks.
    """
    modules = Modules(Checkout(reading.repository), reading.exclusions)
    remarks: list[Item] = []
    roots = _roots(modules, paths, remarks)
    unread: list[Item] = []
    units = [*_units(reading, modules, paths, unread)]
    if is_near or units:
        remarks += unread
    else:
        remarks += (Notice(each.origin, f"passed over: {_NOT_NEAR}", True) for each in unread)
    for _, module, _ in units:
        roots.pop(module, None)
    taken = {file.path for _, _, deployment in units for file in deployment.files}
    values = _values(modules.checkout, [e for e in paths if e not in taken], [*roots], remarks)
    choice = reading.scripts.variables.given.get(deployments.CHOICE, "")
    remarks += _unmatched(choice, [each for listed in values.values() for each in listed], anchor)
    records = (each for each in paths if each.suffix in (".json", ".tfstate"))
    records = (each for each in records if roots and disk.resolved(each) not in claimed)
    recorded = [*filter(None, map(states.read_recorded, records))]
    owners = [states.root_of(each, [*roots]) for each in recorded]
    # The states of other roots go first, so that none wipes a grant that the files make.
    strays = [each.path for each, owner in zip(recorded, owners, strict=True) if owner is None]
    strays = [each for each in strays if paths.index(each) > paths.index(anchor)]
    claimed |= {disk.resolved(each) for each in strays}
    yield Project("", anchor, claimed, partial(_read_first, reading, remarks, strays))
    for path, module, each in units:
        read = partial(read_deployment, reading, modules, module, each, [], False)
        yield Project(FORMAT, path, frozenset(), read)
    for root, first_file in roots.items():
        if not modules.may_govern(root):
            continue
        own = [each for each, owner in zip(recorded, owners, strict=True) if owner is root]
        found = deployments.deployments_of(root, values.get(root, []), choice)
        for each in found:
            read = partial(read_deployment, reading, modules, root, each, own, len(found) == 1)
            files = frozenset(disk.resolved(state.path) for state in own)
            yield Project(FORMAT, first_file, files, read, each.label)


def _read_first(reading: Reading, remarks: list[Item], strays: list[Path]) -> Iterator[Item]:
    yield from remarks
    for path in strays:
        document, given = parse_json(read_text(path)), reading.scripts.variables.given
        yield from read_terraform(document, str(path), reading.directory, given)


def _roots(modules: Modules, paths: list[Path], remarks: list[Item]) -> dict[Module, Path]:
    """The modules that no other calls, each with its first file."""
    found: dict[Module, Path] = {}
    for path in paths:
        try:
            if CONFIGURATION.fullmatch(path.name):
                found.setdefault(modules.at(path.parent), path)
        except Refusal as refusal:
            remarks.append(refusal.at(Origin(str(path))))
    roots = dict(found)
    for module in found:
        if module in roots:  # of modules that call one another in a ring, one stays
            for called in modules.below(module):
                roots.pop(called, None)
    return roots


def _units(
    reading: Reading, modules: Modules, paths: list[Path], remarks: list[Item]
) -> Iterator[tuple[Path, Module, Deployment]]:
    """Terragrunt's units. The module of an unreadable one stays a root, with unknown variables."""
    checkout = modules.checkout
    for path in (each for each in paths if each.name == UNIT):
        try:
            unit = TerragruntUnit(checkout, path, reading.scripts.variables.given)
            folder = unit.module_folder()
            if not (folder and modules.may_govern(module := modules.at(folder))):
                continue
            inputs = unit.inputs()
        except (Fault, Refusal, RecursionError) as failure:
            remarks.append(_unread_unit(path, failure))
            continue
        # Terragrunt copies the unit's files over the module's.
        beside = {e.name: e for at in (folder, path.parent) for e in disk.matching(at, "*.tfvars*")}
        automatic = filter(deployments.is_automatic, beside.values())
        files = deployments.in_order([deployments.read_values(checkout, e) for e in automatic])
        yield path, module, Deployment(checkout.place_of(path.parent), files, inputs)


def _unread_unit(path: Path, failure: Exception) -> Problem:
    origin = Origin(str(path))
    origin = failure.at(origin).origin if isinstance(failure, Refusal) else origin
    cause = "a value depends on itself" if isinstance(failure, RecursionError) else failure
    advice = "Put its inputs in a .tfvars file, or load what `terragrunt show -json` prints."
    return Problem(origin, "unsupported", f"a unit of Terragrunt is not read: {cause}", advice)


def _values(
    checkout: Checkout, paths: list[Path], roots: list[Module], remarks: list[Item]
) -> dict[Module, list[ValuesFile]]:
    """A file belongs to the nearest root above it, or else to those that declare its variables."""
    found: dict[Module, list[ValuesFile]] = {}
    by_folder = {each.folder: each for each in roots}
    module_folders = {each.parent for each in paths if CONFIGURATION.fullmatch(each.name)}
    for path in (each for each in paths if VALUES.fullmatch(each.name)):
        nearest = next((each for each in path.parents if each in module_folders), None)
        if deployments.is_specimen(path) or (nearest and nearest not in by_folder):
            remarks.append(Notice(Origin(str(path)), "passed over: no root module uses it", True))
            continue
        file = deployments.read_values(checkout, path)
        near = [by_folder[nearest]] if nearest else roots
        declared = {root: len(root.named("variable").keys() & file.values) for root in near}
        for root, count in declared.items():
            if file.problem or 0 < count == max(declared.values()):
                found.setdefault(root, []).append(file)
    return found


def _unmatched(choice: str, files: list[ValuesFile], anchor: Path) -> Iterator[Problem]:
    for name in filter(None, choice.split(",")):
        if not any(deployments.is_chosen(each, name) for each in files):
            message = f"{deployments.CHOICE} names {name}, and no root module has that file"
            yield Problem(Origin(str(anchor)), "refused", message)
