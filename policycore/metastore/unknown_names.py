"""Finds the variables with no value that could change an answer.

`<var.catalog>` is treated as a catalog like any other. But if the sources also name `prod`, the two
may be the same catalog, and then what is said of one holds for the other.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Container, Hashable, Iterator
from itertools import product
from typing import NamedTuple

from policycore import unknowns
from policycore.errors import Notice, Origin, Problem
from policycore.metastore import names
from policycore.metastore.facts import Facts

_MOST_LISTED = 3
_PEOPLE = {"USER", "SERVICE PRINCIPAL"}
# What the name of an unknown principal tells of its kind.
_KINDS_BY_NAME = (
    (
        re.compile(r"(?i)service_principal|(?<![a-z])spn?(?![a-z])|client_id|app(lication)?_id"),
        {"SERVICE PRINCIPAL"},
    ),
    (re.compile(r"current_user"), _PEOPLE),
)


class _Name(NamedTuple):
    sort: str  # as a message calls it
    text: str  # for a securable, the last part of its name
    among: frozenset[Hashable]  # two names can be the same only if these overlap
    origin: Origin
    is_created: bool
    shown: str
    is_governed: bool = True  # if neither is governed, it is harmless that two may be the same


def missing_values(facts: Facts) -> dict[str, Origin]:
    """Each value that `--var` or `--catalog` has yet to give, and where it is first needed."""
    found: dict[str, Origin] = {}
    for name in _names(facts, lambda text: "<" in text, ()):
        for each in _open_in(name.text):
            is_catalog = each == unknowns.DEFAULT_CATALOG
            found.setdefault(each if is_catalog else unknowns.variable_of(each), name.origin)
    return found


def findings(facts: Facts) -> Iterator[Problem | Notice]:
    if not missing_values(facts):
        return
    governed = _governed(facts)
    opened = [e for e in _names(facts, lambda text: "<" in text, governed) if _open_in(e.text)]
    known = _Index(_names(facts, lambda _: True, governed))
    reported: set[str] = set()
    for name in opened:
        value = _open_in(name.text)[0]
        # One problem for each value to give, however many names are made from it.
        if unknowns.variable_of(value) not in reported and (same := known.could_be(name)):
            reported.add(unknowns.variable_of(value))
            other = f"`{same.shown}`" if " " in same.shown else same.shown
            message = f"the {name.sort} {name.shown} has no value, and could be {other}"
            advice = f"Give it one, with {unknowns.how_to_give(value)}."
            yield Problem(name.origin, "unsupported", message, advice)
    values = {value for name in opened for value in _open_in(name.text)}
    values = {each for each in values if unknowns.variable_of(each) not in reported}
    # The shortest are the plainest: variables, and not what is worked out from them.
    if quiet := sorted(values, key=lambda each: (len(each), each)):
        more = f" and {len(quiet) - _MOST_LISTED:,} more" * (len(quiet) > _MOST_LISTED)
        listed = ", ".join(quiet[:_MOST_LISTED]) + more
        origin = next(name.origin for name in opened if quiet[0] in name.text)
        message = f"what is unknown offline goes by a name of its own: {listed}"
        yield Notice(origin, f"{message}. To give one: {unknowns.how_to_give(quiet[0])}")


def _open_in(text: str) -> list[str]:
    """The unknown values in it, but for the mark that keeps projects apart, reported elsewhere."""
    return [each for each in unknowns.unknowns_in(text) if not unknowns.is_apart_mark(each)]


def _governed(facts: Facts) -> set[str]:
    """The governed securables, and the schemas and catalogs that hold them."""
    found = facts.governed_securables()
    parents = {*filter(None, map(names.parent_of, found))}
    return {*found, *parents, *filter(None, map(names.parent_of, parents))}


def _names(
    facts: Facts, wanted: Callable[[str], bool], governed: Container[str]
) -> Iterator[_Name]:
    for securable in filter(wanted, facts.securable_names()):
        if securable not in (names.METASTORE, *names.BUILT_IN_CATALOGS):
            namespace, plain = names.split(securable)
            last = plain if namespace == "GOVERNED TAG" else unknowns.split_dots(plain)[-1]
            # An object that is named after its deployer can be no one else's.
            among = [] if "current_user" in last else [(names.parent_of(securable), namespace)]
            is_created, is_governed = not facts.is_assumed(securable), securable in governed
            sort, origin = str(facts.kind(securable)).lower(), facts.created_at(securable)
            yield _Name(sort, last, frozenset(among), origin, is_created, plain, is_governed)
    for who in map(facts.principal, filter(wanted, facts.principal_names())):
        if who and who.name != names.EVERYONE and not who.local_workspace:
            kinds = frozenset(_kinds(who.name, who.kind))
            yield _Name("principal", who.name, kinds, who.origin, not who.is_assumed, who.name)
    restricted, assumed = facts.restricted_workspaces(), facts.assumed_workspaces()
    for name, origin in facts.workspaces().items():
        # Terraform binds what it isolates to its own workspace. With no name, that opens nothing.
        if wanted(name) and (name != unknowns.OWN_WORKSPACE or name in restricted):
            is_created = name not in assumed and not name.isdigit()
            is_created &= name != unknowns.OWN_WORKSPACE
            yield _Name("workspace", name, frozenset(["workspace"]), origin, is_created, name)


def _kinds(name: str, kind: str) -> set[str]:
    if kind != "PRINCIPAL":
        return {kind}
    if "<" not in name:  # it has neither the look of a user nor that of a service principal
        return {"GROUP"}
    told = (kinds for pattern, kinds in _KINDS_BY_NAME if pattern.search(name))
    return next(told, {"GROUP", *_PEOPLE})


def _is_terraforms(name: _Name) -> bool:
    """Two objects that Terraform creates must differ, since it cannot create a name twice."""
    return name.is_created and "databricks_" in name.origin.address


class _Index:
    """Known names by how they start and end, so that each unknown one is compared with few."""

    def __init__(self, known: Iterator[_Name]) -> None:
        self._sorted: dict[Hashable, list[tuple[str, _Name]]] = {}
        self._groups: dict[Hashable, list[_Name]] = {}
        for name in known:
            for group in name.among if "<" not in name.text else ():
                key = group, _is_terraforms(name), name.is_governed
                self._groups.setdefault(key, []).append(name)

    def could_be(self, name: _Name) -> _Name | None:
        first, *_, last = unknowns.known_pieces(name.text)
        step, affix = (1, first) if len(first) >= len(last) else (-1, last[::-1])
        makers = (False,) if _is_terraforms(name) else (False, True)
        governed = (True, False) if name.is_governed else (True,)
        for group in product(sorted(name.among, key=str), makers, governed):
            entries = self._entries(group, step)
            for at in range(bisect_left(entries, affix, key=lambda each: each[0]), len(entries)):
                text, other = entries[at]
                if not text.startswith(affix):
                    break
                if unknowns.could_be(name.text, other.text):
                    return other
        return None

    def _entries(self, group: Hashable, step: int) -> list[tuple[str, _Name]]:
        if (group, step) not in self._sorted:
            entries = ((each.text[::step], each) for each in self._groups.get(group, ()))
            self._sorted[group, step] = sorted(entries, key=lambda each: each[0])
        return self._sorted[group, step]
