"""Shows in one pass that most grants are spare for an invariant.

Where a grant can only allow, an invariant that holds without many grants holds without each one of
them. So all are withdrawn at once, and a few are put back wherever the invariant then fails.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from policycore.metastore.estate import Estate
from policycore.metastore.objects import Grant
from policycore.metastore.what_if import restore, withdraw
from policycore.testing.invariants import Invariant


def spare_together(
    estate: Estate, invariant: Invariant, swayed: Mapping[Grant, Sequence[str]]
) -> set[Grant]:
    """Grants that can all go, given the securables that each could sway. More may be spare."""
    # One that is put back must later be tried alone, which takes longer the more it could sway.
    narrowest_first = defaultdict[str, list[Grant]](list)
    for grant in sorted(swayed, key=lambda each: len(swayed[each])):
        for securable in swayed[grant]:
            narrowest_first[securable].append(grant)
    spare = set(swayed)
    with estate.trial():
        for grant in swayed:
            withdraw(estate, grant)
        holds_for = invariant.judge_anew()
        for securable, grants in narrowest_first.items():
            if not holds_for(securable):
                absent = [each for each in grants if each in spare]
                spare.difference_update(_put_back(estate, invariant, securable, absent))
                holds_for = invariant.judge_anew()
    return spare


def _put_back(
    estate: Estate, invariant: Invariant, securable: str, absent: list[Grant]
) -> list[Grant]:
    """Restores those of the grants that it takes for the invariant to hold on one securable."""
    restored = []
    for grant in absent:
        restore(estate, grant)
        restored.append(grant)
        if invariant.holds_for([securable]):
            break
    needed = restored[-1:]
    for grant in reversed(restored[:-1]):
        withdraw(estate, grant)
        if not invariant.holds_for([securable]):
            restore(estate, grant)
            needed.append(grant)
    return needed
