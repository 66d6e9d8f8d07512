"""A state as statements. A plan is its prior state, and then what applying it would do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.sources.inventory import Directory, Inventory, identity
from policycore.sources.records import Record
from policycore.sources.terraform import documents
from policycore.sources.terraform.documents import Resource
from policycore.sources.terraform.plans import PlanSides, read_plan
from policycore.sources.terraform.resources import read_resource

PLAN_SIDE = "terraform.plan"  # a variable: `before` reads a plan's prior state alone

_PERMANENT = (s.Ref(names.METASTORE), s.Ref("CATALOG", ("system",)))


def read_terraform(
    document: Any, file: str, directory: Directory, variables: Mapping[str, str]
) -> Iterator[Item]:
    record = Record(document, Origin(file))
    if not documents.is_plan(document):
        yield from gather(documents.read_state(record), directory, variables).items()
        return
    if (side := variables.get(PLAN_SIDE, "after")) not in ("before", "after"):
        raise Refusal(f"the variable {PLAN_SIDE} is before or after")
    plan = read_plan(record)
    before = gather(plan.before, directory, variables)
    yield from before.items()
    if side == "after":
        yield from _apply(plan, before, gather(plan.after, directory, variables))


def gather(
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


def _apply(plan: PlanSides, before: Inventory, after: Inventory) -> Iterator[Item]:
    """Terraform touches only what it creates, updates or destroys."""
    stated = [each for listed in before.statements.values() for each in listed]
    for item in stated:
        if item.origin in plan.changed and (undoing := _undoing(item)):
            undoing.origin = item.origin
            yield undoing
    # A replaced object loses all that was attached to it, so it is dropped first. The rest is
    # dropped last, because resources that stay may still name it.
    kept = {*after.objects, *(_principal(each) for each in after.statements[s.CreatePrincipal])}
    removals = dict(_removals(before, plan.destroyed))
    yield from (drop for key, drop in removals.items() if key in kept)
    untouched = {each.attributes.origin for each in plan.before} - plan.changed
    for item in _renamings(before, after, plan.changed - plan.destroyed):
        if isinstance(item, Problem):
            untouched.add(item.origin)
        yield item
    reported = {*before.statements[Problem], *before.statements[Notice]}
    for item in after.items():
        if isinstance(item, Problem | Notice):
            yield from () if item in reported else (item,)
        elif item.origin not in untouched:
            yield item
        elif type(item) is not s.SetComment and not removals.keys().isdisjoint(_rests_on(item)):
            message = "is lost: the plan destroys what it names, and does not apply it again"
            yield Notice(item.origin, message)
    yield from (drop for key, drop in removals.items() if key not in kept)
    owned = {each.origin for each in after.statements[s.SetOwner]}
    for key, declared in after.objects.items():
        is_new = declared.origin in plan.destroyed or not (
            key in before.objects or declared.origin in plan.changed
        )
        if is_new and declared.origin not in owned and declared.target.kind != "GOVERNED TAG":
            yield Notice(declared.origin, "its owner is not known until apply")


def _rests_on(statement: s.Statement) -> Iterator[object]:
    if isinstance(statement, s.Targeted):
        yield identity(statement.target)
    if isinstance(statement, s.ReplaceGrants):
        yield from (names.guess_principal(grantee)[1] for _, grantee in statement.grants)


def _renamings(before: Inventory, after: Inventory, updated: set[Origin]) -> Iterator[Item]:
    """An update in place keeps all that is attached, also where it gives a new name."""
    earlier = {each.origin: each for each in _declared(before) if each.origin in updated}
    for new in _declared(after):
        old = earlier.get(new.origin)
        if isinstance(old, s.Declare) and isinstance(new, s.Declare):
            yield from _object_renamings(old, new)
        elif isinstance(old, s.CreatePrincipal) and _principal(old) != _principal(new):
            assert isinstance(new, s.CreatePrincipal)
            yield s.RenamePrincipal(old.kind, old.name, new.name, origin=new.origin)


def _declared(inventory: Inventory) -> list[Item]:
    """A system schema is switched on or off, and never renamed."""
    objects = (each for each in inventory.objects.values() if each.target.parts[:1] != ("system",))
    return [*inventory.statements[s.CreatePrincipal], *objects]


def _object_renamings(old: s.Declare, new: s.Declare) -> Iterator[Item]:
    if identity(old.target) == identity(new.target):
        # The provider takes a list of columns of the same length to hold the same columns.
        if old.columns and new.columns and len(old.columns) == len(new.columns):
            for was, now in zip(old.columns, new.columns, strict=True):
                if was.name.lower() != now.name.lower() and old.target.kind == "TABLE":
                    yield s.RenameColumn(old.target, was.name, now.name, origin=new.origin)
    elif new.target.kind == "VOLUME":
        yield s.Rename(old.target, new.target.parts, origin=new.origin)
    else:
        message = f"the provider cannot rename a {new.target.kind.lower()} in place"
        advice = "Rename it in Databricks first, or plan with -replace."
        yield Problem(new.origin, "refused", message, advice)


def _undoing(item: Item) -> s.Statement | None:
    match item:
        case s.ReplaceGrants():
            return replace(item, grants=frozenset())
        case s.ListedGrant():
            return s.Revoke(item.target, (item.privilege,), item.grantee)
        case s.AlterGroup() | s.AlterAccount() | s.AlterWorkspace() | s.AlterShare():
            return replace(item, add=False)
        case s.SetTags():
            return s.UnsetTags(item.target, tuple(key for key, _ in item.tags), item.column)
        case s.CreatePolicy():
            return s.DropPolicy(item.target, item.name, if_exists=True)
        case s.SetReadOnly():
            return replace(item, read_only=False)
        case s.SetComment():
            return replace(item, text="")
        case s.Bind():
            return s.ForgetBinding(item.target, item.workspace)
    return None


def _removals(before: Inventory, destroyed: set[Origin]) -> Iterator[tuple[object, s.Statement]]:
    """A DROP for each object and principal that a destroyed resource declared."""
    for each in before.objects.values():
        if each.origin in destroyed and each.target not in _PERMANENT:
            drop = s.Drop(each.target, if_exists=True, cascade=True, origin=each.origin)
            yield identity(each.target), drop
    for item in before.statements[s.CreatePrincipal]:
        if item.origin in destroyed and isinstance(item, s.CreatePrincipal):
            yield _principal(item), s.DropPrincipal(item.kind, item.name, True, origin=item.origin)


def _principal(item: Item) -> object:
    assert isinstance(item, s.CreatePrincipal)
    return item.name if item.kind == "GROUP" else item.name.lower()
