"""Joins a bundle's targets into one estate.

Targets mostly deploy under different names, and then stand side by side. Two that use the same name
may mean two metastores. Adding up their grants would be true of neither, and would hide that
production gains what development already had. So the target nearest to production decides.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from policycore.errors import Notice, Origin, Problem
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.sources.bundles.subjects import Said, claims, inner, only_describes, with_containers
from policycore.sources.bundles.targets import Target

TARGET = "bundle.target"  # the variable that chooses some

_PRODUCTION, _NOT_QUITE = {"prod", "production", "prd", "live"}, {"pre", "non"}
_DEVELOPMENT = {"dev", "development", "local", "sandbox"}
_DEFINITIONS = (s.Create, s.Declare)


class _Holder(NamedTuple):
    """The first target to speak of a securable, and what it said."""

    target: Target
    said: set[object]


def weight(target: Target) -> int:
    return rank_of(target.name, target.mode)


def rank_of(name: str, mode: str = "") -> int:
    words = set(re.findall("[a-z]+", name.lower()))
    if mode == "development":
        return 0
    if words & _PRODUCTION and not words & _NOT_QUITE:
        return 4
    return 1 if words & _DEVELOPMENT else 3 if mode == "production" else 2


class Joiner:
    """Takes the targets one at a time, the one nearest to production first."""

    def __init__(self) -> None:
        self._holders: dict[str, _Holder] = {}
        self._describers: dict[str, Target] = {}  # the first to comment on each securable
        self._defined: set[str] = set()
        self._first_inside: dict[str, Target] = {}  # to speak of anything in each container
        self._reports: set[Item] = set()

    def add(self, target: Target, items: Iterable[Said]) -> Iterator[Item]:
        """What the target adds to the earlier ones."""
        shared: dict[str, dict[object, Origin]] = defaultdict(dict)
        for item, subject in items:
            if isinstance(item, Problem | Notice):
                yield from self._once(item)
                continue
            # Each target's app has a principal of its own.
            if not subject or item.origin.address.startswith("resources.apps."):
                yield item
                continue
            if only_describes(item):
                if self._describers.setdefault(subject, target) is target:
                    yield item
                continue
            first = self._first_inside.get(subject, target)
            holder = self._holders.setdefault(subject, _Holder(target, set()))
            if isinstance(inner(item), s.Drop) and holder.target is target and first is not target:
                # The DROP would also remove what the earlier target put in this container.
                holder = self._holders[subject] = _Holder(first, set())
            is_definition = isinstance(inner(item), _DEFINITIONS)
            if holder.target is target or (is_definition and subject not in self._defined):
                holder.said.update(claims(item))
                if is_definition:
                    self._defined.add(subject)
                for each in with_containers(subject) if isinstance(inner(item), s.Targeted) else ():
                    self._first_inside.setdefault(each, target)
                yield item
            elif not (is_definition and weight(target) < weight(holder.target)):
                shared[subject] |= dict.fromkeys(claims(item), item.origin)
        for subject, said in shared.items():
            yield from self._differences(target, subject, said)

    def _differences(
        self, target: Target, subject: str, said: dict[object, Origin]
    ) -> Iterator[Item]:
        holder = self._holders[subject]
        origins = [origin for claim, origin in said.items() if claim not in holder.said]
        if not origins and weight(target) == weight(holder.target) and holder.said - said.keys():
            origins = list(said.values())
        if origins:
            first, second = holder.target.name, target.name
            message = (
                f"the targets {first} and {second} differ on {names.describe(subject, None)},"
                f" and only what {first} says of it is applied"
            )
            advice = f"Check one target at a time, with --var {TARGET}=NAME."
            yield Problem(origins[0], "refused", message, advice)

    def _once(self, report: Problem | Notice) -> Iterator[Item]:
        if report not in self._reports:
            self._reports.add(report)
            yield report


def holds_nothing(items: list[Item]) -> bool:
    """Whether the items only make empty containers of their own, and grant on those."""
    statements = [each for each in items if not isinstance(each, Notice | s.Use | s.EndOfFile)]
    made = {
        each.target
        for each in statements
        if isinstance(each, s.Declare) and not (each.location or each.source)
    }
    return all(isinstance(each, s.Targeted) and each.target in made for each in statements)
