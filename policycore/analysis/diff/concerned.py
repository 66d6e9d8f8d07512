"""A shortcut: a change of grants and people alone is compared only for those whom it concerns.

This rests on what today's rules mean, and cannot be read off their form. So like every shortcut it
is taken only while the rules have the fingerprint in rules/tuning/shortcuts.dl.
"""

from collections.abc import Sequence
from functools import cache

from policycore.analysis.census import Among
from policycore.analysis.diff.delta import Delta
from policycore.datalog.shortcuts import shortcuts_fit
from policycore.metastore import names
from policycore.metastore.estate import Estate

_FEW_PEOPLE = 100  # to more, nearly every identity matters
_WHOSE = {"granted": 2, "member": 0, "principal": 0, "deactivated": 0}  # the column that says


def concerned_by(delta: Delta, estates: Sequence[Estate]) -> Among | None:
    """None means everyone. It does not hold where everyone is supposed to hold what anyone does."""
    differences = [*delta.about_people, *(d for ds in delta.by_securable.values() for d in ds)]
    if not shortcuts_fit(estates[0].program) or any(d.relation not in _WHOSE for d in differences):
        return None
    holders = {row[_WHOSE[relation]] for _, relation, row in differences}
    asks = [each.evaluator.answers for each in estates]

    def has_unlisted_members(identity: str) -> bool:
        """Who counts as one of these rests on the workspace, or on what the sources leave open."""
        tests = (ask(test, identity) for ask in asks for test in ("is_role_group", "in_doubt"))
        return identity in names.WORKSPACE_GROUPS or any(tests)

    joined = {row[1] for _, relation, row in differences if relation == "member"}
    if names.EVERYONE in holders or any(map(has_unlisted_members, holders | joined)):
        return None
    people = set[str]().union(*(ask("acts_as", None, each) for ask in asks for each in holders))
    # A body runs with its owner's rights, for whoever uses it.
    if any(e.facts.owner(body) in people for e in estates for body in e.facts.defined_securables()):
        return None
    if len(people) > _FEW_PEOPLE:
        return Among(people)
    identities = set[str]().union(*(ask("acts_as", each, None) for ask in asks for each in people))
    return Among(people, cache(lambda each: each in identities or has_unlisted_members(each)))
