"""The statements behind a line of a diff."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache

from policycore.analysis.census import Census, People
from policycore.analysis.diff.delta import Delta, Difference
from policycore.analysis.diff.report import Cause
from policycore.datalog.proofs import Fact
from policycore.decision.estate import Estate
from policycore.explain.wording import Wording
from policycore.metastore import names

# The column that names whom a fact concerns. Other facts concern everyone.
_WHOM = {"granted": 2, "denied": 2, "owner": 1, "member": 0, "principal": 0, "assigned": 0}
_WHOM |= {"policy_to": 1, "policy_except": 1}


class Causes:
    def __init__(self, estates: Sequence[Estate], delta: Delta, census: Census) -> None:
        self._estates = estates
        self._delta = delta
        self._census = census
        self._key_of_container = cache(self._changed_scope)

    def key(self, securable: str) -> Hashable:
        """Securables with one key change for the same reasons, and may share a line."""
        return names.split(securable)[0], self._changed_scope(securable)

    def of(self, securable: str, people: People) -> list[Cause]:
        """The nearest differences that concern these people: on it, or else on what it uses."""
        about_people = [each for each in self._delta.about_people if self._concerns(each, people)]
        own = [each for each in self._on(self._scopes([securable])) if self._concerns(each, people)]
        found = own + about_people or self._on(self._scopes(self._used_by(securable)))
        return self._worded(found or self._on(self._delta.by_securable))

    def of_sharing(self, recipient: str, securable: str) -> list[Cause]:
        shares = {s for e in self._estates for s in e.store.bucket("share_granted", 1, recipient)}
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
            read = {securable, *(source for _, source in ask("depends_on", securable, None, None))}
            called = {
                estate.store.value("calls", p) for t in read for p in ask("protects", t, None)
            }
            found |= read | called | {b for f in called for b in ask("runs_within", f, None)}
        return sorted(found)

    def _on(self, securables: Iterable[str]) -> list[Difference]:
        return [
            d for each in dict.fromkeys(securables) for d in self._delta.by_securable.get(each, ())
        ]

    def _concerns(self, difference: Difference, people: People) -> bool:
        side, relation, row = difference
        members = self._census.members(row[_WHOM[relation]], side) if relation in _WHOM else 0
        return not members or bool(members & people)

    def _worded(self, differences: list[Difference]) -> list[Cause]:
        """One cause for each statement."""
        found: dict[object, Cause] = {}
        for difference in sorted(
            differences, key=lambda each: (-each.side, each.relation != "kind")
        ):
            if cause := self._cause(difference):
                is_grant = difference.relation == "granted"
                found.setdefault((cause.origin, cause.in_before, is_grant and cause.text), cause)
        return list(found.values())

    def _cause(self, difference: Difference) -> Cause | None:
        side, relation, row = difference
        wording, fact = Wording(self._estates[side]), Fact(relation, row)
        text = wording.say(fact, "changed") or wording.say(fact, "met")
        origin = self._estates[side].store.origin(relation, *row)
        if not text or side == 1:
            return Cause(text, origin) if text else None
        after, removed_at = self._estates[1].store, None
        if relation == "granted" and (how := after.value("lost", row)):
            removed_at = after.origin("lost", *row, how)
        elif relation in ("member", "kind"):
            record = ("former_member", *row) if relation == "member" else ("dropped", row[0])
            removed_at = after.origin(*record)
        return Cause(f"no longer: {text}", removed_at or origin, in_before=removed_at is None)
