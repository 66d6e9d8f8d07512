"""A state as statements. A plan is its prior state, and then what applying it would do."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.sources.inventory import Directory, Inventory, identity
from policycore.sources.records import Record
from policycore.sources.terraform import documents
from policycore.sources.terraform.documents import Plan, Resource
from policycore.sources.terraform.resources import read_resource

PLAN_SIDE = "terraform.plan"  # a variable: `before` reads a plan's prior state alone

_PERMANENT = (s.Ref(names.METASTORE), s.Ref("CATALOG", ("system",)))


def read_terraform(
    document: Any, file: str, directory: Directory, variables: Mapping[str, str]
) -> Iterator[Item]:
    record = Record(document, Origin(file))
    if not documents.is_plan(document):
        yield from _gather(documents.read_state(record), directory, variables).items()
        return
    if (side := variables.get(PLAN_SIDE, "after")) not in ("before", "after"):
        raise Refusal(f"the variable {PLAN_SIDE} is before or after")
    plan = documents.read_plan(record)
    before = _gather(plan.before, directory, variables)
    yield from before.items()
    if side == "after":
        yield from _apply(plan, before, _gather(plan.after, directory, variables))


def _gather(
    resources: list[Resource], directory: Directory, variables: Mapping[str, str]
) -> Inventory:
    inventory = Inventory(directory, variables)
    for resource in resources:
        read_resource(inventory, resource)
    metastores = [r for r in resources if r.type == "metastore" and not r.is_data]
    for extra in metastores[1:]:
        message = "this is a second metastore, and an engine holds one"
        inventory.report(Problem(extra.attributes.origin, "unsupported", message))
    inventory.settle()
    return inventory


def _apply(plan: Plan, before: Inventory, after: Inventory) -> Iterator[Item]:
    changed, destroyed = _origins(plan.changed), _origins(plan.destroyed)
    stated = [each for listed in before.statements.values() for each in listed]
    for item in stated:
        if item.origin in changed and (undoing := _undoing(item)):
            undoing.origin = item.origin
            yield undoing
    # What is made again loses all that other sources put on it, so it is dropped first. The rest
    # is dropped last, because resources that stay may still name it.
    kept = {*after.objects, *(_principal(each) for each in after.statements[s.CreatePrincipal])}
    removals = list(_removals(before, changed))
    yield from (drop for key, drop in removals if key in kept and drop.origin in destroyed)
    yield from after.items()
    yield from (drop for key, drop in removals if key not in kept)
    owned = {each.origin for each in after.statements[s.SetOwner]}
    for key, declared in after.objects.items():
        is_new = key not in before.objects or declared.origin in destroyed
        if is_new and declared.origin not in owned and declared.target.kind != "GOVERNED TAG":
            yield Notice(declared.origin, "its owner is not known until apply")


def _origins(resources: Iterable[Resource]) -> set[Origin]:
    return {each.attributes.origin for each in resources}


def _undoing(item: Item) -> s.Statement | None:
    match item:
        case s.ReplaceGrants():
            return replace(item, grants=frozenset())
        case s.AlterGroup() | s.AlterAccount() | s.AlterWorkspace() | s.AlterShare():
            return replace(item, add=False)
        case s.SetTags():
            return s.UnsetTags(item.target, tuple(key for key, _ in item.tags), item.column)
        case s.CreatePolicy():
            return s.DropPolicy(item.target, item.name, if_exists=True)
        case s.SetReadOnly():
            return replace(item, read_only=False)
        case s.Bind():
            return s.ForgetBinding(item.target, item.workspace)
    return None


def _removals(before: Inventory, changed: set[Origin]) -> Iterator[tuple[object, s.Statement]]:
    """A DROP for each object and principal that a changed resource declared."""
    for each in before.objects.values():
        if each.origin in changed and each.target not in _PERMANENT:
            drop = s.Drop(each.target, if_exists=True, cascade=True, origin=each.origin)
            yield identity(each.target), drop
    for item in before.statements[s.CreatePrincipal]:
        if item.origin in changed and isinstance(item, s.CreatePrincipal):
            yield _principal(item), s.DropPrincipal(item.kind, item.name, True, origin=item.origin)


def _principal(item: Item) -> object:
    assert isinstance(item, s.CreatePrincipal)
    return item.name if item.kind == "GROUP" else item.name.lower()
