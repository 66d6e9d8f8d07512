"""The statements behind a line of a diff."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, reduce
from operator import or_

from policycore.analysis.census import Census, People
from policycore.analysis.diff.delta import Delta, Difference
from policycore.analysis.diff.report import Cause, Shift
from policycore.datalog.proofs import Fact
from policycore.explain.reasons import Narrator
from policycore.explain.wording import Wording
from policycore.lineage.dependencies import Dependencies
from policycore.metastore import names
from policycore.metastore.model import kinds_by_action

_MOST_PROOFS = 10  # for one line


class Causes:
    def __init__(self, delta: Delta, census: Census) -> None:
        self._estates = census.estates
        self._delta = delta
        self._census = census
        self._narrators = [Narrator(each) for each in census.estates]
        self._key_of_container = cache(self._changed_scope)

    def key(self, securable: str) -> Hashable:
        """Securables with one key change for the same reasons, and may share a line."""
        return names.split(securable)[0], self._changed_scope(securable)

    def of(self, shift: Shift, people: dict[str, People], who: Sequence[str]) -> list[Cause]:
        """The differences that the proofs rest on, or else those that could bear on the line."""
        securable, everyone = next(iter(people)), reduce(or_, people.values())
        near = [*self._on(self._scopes([securable])), *self._delta.about_people]
        near = [each for each in near if self._concerns(each, everyone) and _reaches(each, shift)]
        if len(near) == 1 and len(self._delta.by_securable) <= 1:
            return self._worded(near)
        if proved := self._in_proofs(shift, people, who):
            return self._worded(proved)
        # What changed is an obstacle or a mask, to which the reader's own grants make no odds.
        used = [each for each in self._used_by(securable) if each != securable]
        beyond = self._on(self._scopes(used)) if used else []
        beyond = [each for each in beyond if _reaches(each, shift)]
        found = [each for each in near + beyond if each.relation != "granted"]
        if any(each.facts.has_body(securable) for each in self._estates):
            found += beyond  # its owner's grants do
        return self._worded(found or near or self._on(self._delta.by_securable))

    def _in_proofs(
        self, shift: Shift, people: dict[str, People], who: Sequence[str]
    ) -> list[Difference]:
        side = int(shift.direction == "gain")
        workspace = shift.workspaces[0] if shift.workspaces else ""
        actions = [each for each in shift.access if each in kinds_by_action()]
        found: dict[Difference, None] = {}
        for principal in who[:_MOST_PROOFS] if actions else ():
            person = self._census.people([principal])
            securable = next(name for name, affected in people.items() if affected & person)
            for action in actions:
                goal = Fact("may", (principal, action, securable, workspace, "serverless"))
                for relation, row in self._narrators[side].supports(goal):
                    if self._estates[1 - side].facts.origin(relation, row) is None:
                        found[Difference(side, relation, row)] = None
        return list(found)

    def of_sharing(self, recipient: str, securable: str) -> list[Cause]:
        shares = {s for e in self._estates for s in e.facts.shares_granted_to(recipient)}
        found = self._on(self._scopes([securable, *sorted(shares), *self._used_by(securable)]))
        return self._worded(found or self._delta.about_people)

    def _changed_scope(self, securable: str) -> str | None:
        """The innermost securable with a difference of its own. New and dropped ones roll up."""
        is_in_both = all(each.kind_of(securable) for each in self._estates)
        container = names.parent_of(securable)
        if container is None or (is_in_both and securable in self._delta.by_securable):
            return securable
        return self._key_of_container(container)

    def _scopes(self, securables: Iterable[str]) -> Iterator[str]:
        for securable in securables:
            scope: str | None = securable
            while scope:
                yield scope
                scope = names.parent_of(scope)
        yield names.METASTORE

    def _used_by(self, securable: str) -> list[str]:
        found = set()
        for estate in self._estates:
            ask = estate.evaluator.answers
            read = {securable, *filter(estate.kind_of, Dependencies(estate).all_sources(securable))}
            protections = {each for table in read for each in ask("protects", table, None)}
            called = set(filter(None, map(estate.facts.function_of, protections)))
            bodies = {body for each in called for body in Dependencies(estate).all_sources(each)}
            found |= read | called | bodies
        return sorted(found)

    def _on(self, securables: Iterable[str]) -> list[Difference]:
        return [
            d for each in dict.fromkeys(securables) for d in self._delta.by_securable.get(each, ())
        ]

    def _concerns(self, difference: Difference, people: People) -> bool:
        side, relation, row = difference
        # A fact about a group as such, or about no principal, may concern anyone.
        predicate = self._estates[side].program.predicates[relation]
        whom = [n for n, sort in predicate.sorts.items() if sort == "principal"]
        whom = [n for n in whom if predicate.columns[n] != "Group"]
        members = self._census.members(row[whom[0]], side) if whom else 0
        return not members or bool(members & people)

    def _worded(self, differences: list[Difference]) -> list[Cause]:
        """One cause for each statement. Facts with no wording are named only as a last resort."""
        found: dict[object, Cause] = {}
        worded = [each for each in differences if self._text(each)]
        replaced = {self._text(each) for each in worded if each.side == 1}  # as a body is
        worded = [each for each in worded if each.side == 1 or self._text(each) not in replaced]
        for difference in sorted(worded or differences, key=self._rank):
            cause = self.cause(difference)
            place = cause.origin, cause.in_before
            if difference.relation == "granted" or place not in found:
                found[(*place, cause.text) if place in found else place] = cause
        return list(found.values())

    def _rank(self, difference: Difference) -> tuple[int, bool, bool]:
        return -difference.side, difference.relation != "kind", difference.relation == "columns"

    def _text(self, difference: Difference) -> str:
        wording, fact = Wording(self._estates[difference.side]), Fact(*difference[1:])
        return wording.say(fact, "changed") or wording.say(fact, "met")

    def cause(self, difference: Difference) -> Cause:
        side, relation, row = difference
        text = self._text(difference) or f"{relation.replace('_', ' ')}: {', '.join(row)}"
        origin = self._estates[side].facts.origin(relation, row)
        assert origin is not None
        if side == 1:
            return Cause(text, origin)
        removed_at = self._estates[1].facts.removed_at(relation, row)
        return Cause(f"no longer: {text}", removed_at or origin, in_before=removed_at is None)


def _reaches(difference: Difference, shift: Shift) -> bool:
    """A binding to one workspace changes nothing in another."""
    if difference.relation not in ("bound", "bound_read_only") or shift.workspaces is None:
        return True
    return difference.row[1] in shift.workspaces
