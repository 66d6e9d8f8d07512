"""Changes that give and take nothing today, and would once something else changes."""

from collections import defaultdict
from functools import cache

from policycore.analysis.census import Census, People
from policycore.analysis.diff.causes import Causes
from policycore.analysis.diff.delta import Delta, Difference
from policycore.analysis.diff.report import AccessChange, Cause, Dormant
from policycore.datalog.proofs import Fact
from policycore.explain.wording import Wording
from policycore.metastore import names
from policycore.metastore.estate import Estate


def dormant_changes(delta: Delta, census: Census, changes: list[AccessChange]) -> list[Dormant]:
    """The differences in facts with the note `dormant` that no line of the diff tells of."""
    estates, causes, told = census.estates, Causes(delta, census), _Told(census, changes)
    differences = [("", each) for each in delta.about_people]
    differences += [(at, each) for at, listed in delta.by_securable.items() for each in listed]
    found: dict[Cause, Dormant] = {}
    for subject, difference in sorted(differences):
        side, relation, row = difference
        wording, fact = Wording(estates[side]), Fact(relation, row)
        if wording.has(fact, "dormant") and not told.tells_of(subject, difference):
            cause = causes.cause(difference)
            if cause not in told.cited:
                found.setdefault(cause, Dormant(cause, wording.say(fact, "dormant")))
    return list(found.values())


class _Told:
    def __init__(self, census: Census, changes: list[AccessChange]) -> None:
        self._estates, self._census = census.estates, census
        self.cited = {cause for each in changes for cause in each.causes}
        self._named = {name for each in changes for name in each.principals}
        self._within: dict[str, list[tuple[AccessChange, People]]] = defaultdict(list)
        for change in changes:
            people, scopes = census.people(change.principals), set[str]()
            level = set(change.securables)
            while level:
                scopes |= level
                level = {*filter(None, map(names.parent_of, level))}
            for scope in (*scopes, names.METASTORE):
                self._within[scope].append((change, people))
        self._given_by = cache(self._find_given_by)

    def tells_of(self, subject: str, difference: Difference) -> bool:
        side, relation, row = difference
        if not subject:
            return row[0] in self._named
        before, after = (each.kind_of(subject) for each in self._estates)
        if relation != "granted":
            # What comes or goes with its object is no change to that object. A tag matters to more
            # than access, so a line about something else does not speak for it.
            is_tag = "Key" in self._estates[side].program.predicates[relation].columns
            return not (before and after) or (subject in self._within and not is_tag)
        direction, members = ("loss", "gain")[side], self._census.members(row[2], side)
        if not after or self._is_held_anyway(self._estates[1 - side], *row):
            return True
        return any(
            change.direction == direction
            and people & members
            and not self._given_by(row[1]).isdisjoint(change.access)
            for change, people in self._within.get(subject, ())
        )

    def _is_held_anyway(self, other: Estate, securable: str, privilege: str, grantee: str) -> bool:
        """As when a grant moves from a person to their group."""
        return other.evaluator.holds("has_privilege", grantee, privilege, securable, "")

    def _find_given_by(self, privilege: str) -> set[str]:
        return {privilege, *self._estates[0].evaluator.answers("includes", privilege, None)}
