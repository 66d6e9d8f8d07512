"""Keeps the projects of one folder apart where they conflict.

Two Terraform roots or two bundles may each set all the grants on a catalog called `main`, in
different metastores or at different times. Applied in order, the second would hide the first. So
the second's goes by a name of its own: `main<in.envs:prod>`. Where they agree, they share it.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

from policycore.errors import Notice, Origin, Problem
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.sources.inventory import identity, subject_of
from policycore.unknowns import apart_in, unknowns_in

Key = tuple[str, ...]  # a namespace, and the parts of a full name

_ADVICE = "If only one of them is in force here, load that one, or --exclude the other."
_CONTAINERS = ("CATALOG", "SCHEMA")
_DETAILS = ("columns", "body", "location", "source")


class GivenGrants:
    def __init__(self) -> None:
        # By securable, grantee and privilege.
        self._origins: dict[tuple[str, ...], dict[str, dict[str, Origin]]] = {}

    def note(self, statement: s.Statement) -> None:
        """Record a statement's grants. Statements must have full names, and come in order."""
        match statement:
            case s.ReplaceGrants():
                for privilege, grantee in statement.grants:
                    self._of(statement.target, grantee).setdefault(privilege, statement.origin)
            case s.Grant():
                given = dict.fromkeys(statement.privileges, statement.origin)
                self._of(statement.target, statement.grantee).update(given)
            case s.Revoke():
                for privilege in statement.privileges:
                    self._of(statement.target, statement.grantee).pop(privilege, None)

    def wiped_by(self, statement: s.Statement) -> Origin | None:
        """The origin of an earlier grant that this statement would take away, if there is one."""
        if not isinstance(statement, s.ReplaceGrants):
            return None
        held = self._origins.get(identity(statement.target), {})
        kept = {(privilege, _folded(grantee)) for privilege, grantee in statement.grants}
        wiped = (
            origin
            for grantee in ([_folded(statement.grantee)] if statement.grantee else held)
            for privilege, origin in held.get(grantee, {}).items()
            if (privilege, grantee) not in kept
        )
        return min(wiped, default=None)

    def _of(self, target: s.Ref, grantee: str) -> dict[str, Origin]:
        return self._origins.setdefault(identity(target), {}).setdefault(_folded(grantee), {})


class Rivals:
    def __init__(self) -> None:
        self._claims: dict[Hashable, tuple[object, Origin]] = {}
        self._labels: dict[Origin, str] = {}  # of the project that first made each statement
        self._grants = GivenGrants()
        self._scripts_grants = GivenGrants()

    def beside(self, items: Iterable[Item]) -> Iterator[Item]:
        """Note the grants of a script beside the projects, and pass its items on unchanged."""
        items = list(items)
        for statement in _in_full(items):
            if isinstance(statement, s.Grant | s.Revoke):
                self._scripts_grants.note(statement)
        yield from items

    def apart(self, label: str, items: Iterable[Item]) -> Iterator[Item]:
        """The items of one more project, with other names for what an earlier one claims."""
        items = list(items)
        conflicts: dict[Key, tuple[s.Targeted, Origin]] = {}
        for statement in _in_full(items):
            if earlier := self._contradicted(statement):
                conflicts.setdefault(_unit(statement.target), (statement, earlier))
        for key, (statement, earlier) in conflicts.items():
            if not any(each in conflicts for each in _containers(key)):
                yield _report(
                    key,
                    statement.origin,
                    label,
                    f"{self._labels[earlier]}, at {earlier._replace(address='')}",
                )
        if conflicts:
            items = [*_renamed(items, conflicts, label)]
        for statement in _in_full(items):
            for subject, content in _claims(statement):
                self._claims.setdefault(subject, (content, statement.origin))
            self._labels.setdefault(statement.origin, label)
            if isinstance(statement, s.ReplaceGrants):
                self._grants.note(statement)
                yield from self._undone_in_a_script(statement)
        yield from items

    def _contradicted(self, statement: s.Targeted) -> Origin | None:
        for subject, content in _claims(statement):
            earlier, origin = self._claims.get(subject, (content, None))
            if earlier != content:
                return origin
        return self._grants.wiped_by(statement)

    def _undone_in_a_script(self, statement: s.ReplaceGrants) -> Iterator[Problem]:
        """Terraform and the script are run apart, so neither has the last word."""
        is_terraforms = "databricks_" in statement.origin.address
        if is_terraforms and (grant := self._scripts_grants.wiped_by(statement)):
            message = "Terraform takes this grant away whenever it is applied"
            yield Problem(grant, "refused", message, f"Move it to {statement.origin}.")


def _claims(statement: s.Targeted) -> Iterator[tuple[Hashable, object]]:
    """What a statement settles, so that a later one would overwrite it, and how."""
    if isinstance(statement, s.Declare | s.Create):
        key = identity(statement.target)
        if isinstance(statement, s.Create) and statement.temporary:
            return
        if isinstance(statement, s.Create) and statement.on_existing == "fail":
            yield (key, "made"), object()  # it equals no other
        if not (isinstance(statement, s.Create) and statement.on_existing == "keep"):
            plain = s.without_comments(statement)
            details = ((name, getattr(plain, name)) for name in _DETAILS)
            yield from (((key, name), value) for name, value in details if value is not None)
    elif (subject := subject_of(statement)) is not None:
        yield subject, replace(statement, target=s.Ref(""))


def _in_full(items: list[Item]) -> Iterator[s.Targeted]:
    """The statements about a securable, with short names completed as USE would."""
    for item, in_use in _with_use(items):
        if isinstance(item, s.Targeted):
            full = _completed(item.target, in_use)
            yield item if full is item.target else replace(item, target=full)


def _with_use(items: list[Item]) -> Iterator[tuple[Item, tuple[str, ...]]]:
    in_use: tuple[str, ...] = ()
    for item in items:
        yield item, in_use
        if isinstance(item, s.Use):
            in_use = _completed(item.target, in_use).parts
        elif isinstance(item, s.EndOfFile):
            in_use = ()


def _completed(ref: s.Ref, in_use: tuple[str, ...]) -> s.Ref:
    missing = names.depth(names.default_kind(ref.kind)) - len(ref.parts)
    if missing <= 0 or not in_use or ref.kind == "GOVERNED TAG":
        return ref
    return ref._replace(parts=(*(*in_use, "default")[:missing], *ref.parts))


def _containers(key: Key) -> list[Key]:
    return [(kind, *key[1 : depth + 2]) for depth, kind in enumerate(_CONTAINERS[: len(key) - 2])]


def _unit(target: s.Ref) -> Key:
    """What to rename in a conflict: the object, or a container of it whose name is unknown."""
    key = identity(target)
    return next((each for each in _containers(key) if unknowns_in(each[-1])), key)


def _report(key: Key, origin: Origin, label: str, earlier: str) -> Problem | Notice:
    if key == (names.METASTORE,):
        message = "two projects set up the metastore differently, and an engine holds one"
        advice = (
            f"This is {label}, and the other is {earlier}. The grants of both count.\n{_ADVICE}"
        )
        return Problem(origin, "unsupported", message, advice)
    name = ".".join(key[1:])
    kept = f"this one goes by {name}{apart_in(label).lower()}"
    if unknowns_in(name):
        return Notice(origin, f"{earlier}, also sets up {name}, so {kept}", verbose=True)
    message = f"two projects set up the {key[0].lower()} {name} differently"
    return Problem(origin, "refused", message, f"The other is {earlier}, and {kept}.\n{_ADVICE}")


def _renamed(items: list[Item], conflicts: Container[Key], label: str) -> Iterator[Item]:
    for item, in_use in _with_use(items):
        is_on_metastore = isinstance(item, s.Targeted) and item.target.kind == names.METASTORE
        if not isinstance(item, s.Statement):
            yield item
        elif is_on_metastore and (names.METASTORE,) in conflicts:
            yield from _shared(item)
        else:
            yield _with_refs(item, partial(_own, conflicts, label, in_use))


def _own(conflicts: Container[Key], label: str, in_use: tuple[str, ...], written: s.Ref) -> s.Ref:
    full = _completed(written, in_use)
    key = identity(full)
    for each in (*_containers(key), key):
        if each in conflicts and len(each) > 1:
            parts = [*full.parts]
            parts[len(each) - 2] += apart_in(label)
            return full._replace(parts=tuple(parts))
    return written


def _with_refs(value: Any, change: Callable[[s.Ref], s.Ref]) -> Any:
    """A copy of a statement, or of a part of one, with each reference to a securable changed."""
    if isinstance(value, s.Ref):
        return change(value)
    if isinstance(value, s.Statement):
        named = (each.name for each in fields(value) if each.name != "origin")
        return replace(value, **{n: _with_refs(getattr(value, n), change) for n in named})
    if isinstance(value, tuple):
        parts = [_with_refs(each, change) for each in value]
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    return value


def _shared(statement: s.Statement) -> Iterator[Item]:
    """There is one metastore. It keeps what the first project said, and the grants of both."""
    if isinstance(statement, s.ReplaceGrants):
        for privilege, grantee in sorted(statement.grants):
            yield s.ListedGrant(statement.target, privilege, grantee, origin=statement.origin)
    elif not isinstance(statement, s.Declare | s.SetOwner):
        yield statement


def _folded(grantee: str) -> str:
    return names.guess_principal(grantee)[1]
