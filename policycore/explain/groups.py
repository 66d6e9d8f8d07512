"""What a fix needs to know of a group: its size, and what it holds.

Many denials are about the same few groups, so each answer is kept until the facts change.
"""

from collections.abc import Collection, Iterable
from heapq import nsmallest
from itertools import chain, repeat

from policycore.metastore.estate import Estate, until_changed
from policycore.unknowns import split_dots

Gift = tuple[str, str]  # a securable, and a privilege on it or "ownership"


@until_changed
def count_members(estate: Estate, group: str) -> int:
    """At any depth."""
    return len(estate.evaluator.answers("acts_as", None, group) - {group})


@until_changed
def groups_with(estate: Estate, securable: str, privilege: str) -> set[str]:
    found: set[str] = estate.evaluator.answers("group_with_privilege", privilege, securable, None)
    return found


@until_changed
def holdings_by_identity(estate: Estate, group: str) -> dict[str, int]:
    """Each identity that comes with the group, and how many grants and ownerships it has."""
    facts = estate.facts
    return {
        each: len(facts.privileges_granted_to(each)) + len(facts.owned_by(each))
        for each in estate.evaluator.answers("acts_as", group, None)
    }


def widest_gifts(
    estate: Estate, groups: Collection[str], wanted: Collection[Gift], most: int
) -> list[Gift]:
    """A few of the other things that the groups hold: catalogs, then schemas, then the rest."""
    enough = most + len(wanted)
    ranked = set(chain(*[_widest_of(estate, each)[:enough] for each in groups]))
    widest = [gift for _, gift in sorted(ranked) if gift not in wanted]
    if len(widest) < most:
        others = set(chain(*[_gifts_of(estate, each) for each in groups]))
        widest += nsmallest(most, others.difference(widest, wanted))
    return widest[:most]


@until_changed
def _widest_of(estate: Estate, group: str) -> list[tuple[int, Gift]]:
    """What it holds on securables that lie in no schema, each after the depth of its name."""
    # Counting periods rules out most names quickly, but an unknown value has one of its own.
    shallow = [e for e in _gifts_of(estate, group) if e[0].count(".") < 2 or "<" in e[0]]
    return sorted([(depth, e) for e in shallow if (depth := len(split_dots(e[0]))) < 3])


def _gifts_of(estate: Estate, group: str) -> Iterable[Gift]:
    owned = zip(estate.facts.owned_by(group), repeat("ownership"))
    return chain(estate.facts.privileges_granted_to(group), owned)
