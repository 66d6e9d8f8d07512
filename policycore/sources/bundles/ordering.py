"""Orders a target's jobs. They really run in any order, so one job may not undo another's work."""

from collections import defaultdict
from collections.abc import Iterator

from policycore.errors import Notice, Problem
from policycore.language import statements as s
from policycore.sources.bundles.subjects import (
    Said,
    inner,
    only_describes,
    privileges_of,
    with_containers,
)

_RESOURCES = "resources"
_DEPLOYED = (s.Declare, s.ListedGrant, s.SetComment)


def in_order(resources: list[Said], jobs: dict[str, list[Said]]) -> Iterator[Said]:
    """All that a target says. `jobs` holds what each job or pipeline says, by its address."""
    parts = _Parts({_RESOURCES: resources, **jobs})
    yield from resources
    # A job that drops and recreates goes before the jobs that build on what it creates.
    rebuilding = {job: said for job, said in jobs.items() if any(map(_is_drop, said))}
    kept = [each for job, said in rebuilding.items() for each in parts.without_undoing(job, said)]
    yield from kept
    if any(_RESOURCES in parts.users[each[1]] for each in kept if _is_drop(each)):
        # The next deployment restores these.
        yield from (each for each in resources if isinstance(each[0], _DEPLOYED))
    for job, said in jobs.items():
        if job not in rebuilding:
            yield from parts.without_undoing(job, said)


class _Parts:
    def __init__(self, parts: dict[str, list[Said]]) -> None:
        self.users: dict[str, set[str]] = defaultdict(set)  # of a securable, or of what it holds
        # By securable and grantee, and then by privilege.
        self._granters: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(dict)
        for part, said in parts.items():
            for item, subject in said:
                statement = inner(item)
                if isinstance(statement, s.Targeted) and not (
                    isinstance(statement, s.Drop) or only_describes(item)
                ):
                    for each in with_containers(subject):
                        self.users[each].add(part)
                if isinstance(statement, s.Grant | s.ListedGrant):
                    granters = self._granters[subject, statement.grantee]
                    for privilege in privileges_of(statement):
                        granters.setdefault(privilege, set()).add(part)

    def without_undoing(self, job: str, said: list[Said]) -> Iterator[Said]:
        last_made = {
            each: position
            for position, (item, subject) in enumerate(said)
            if isinstance(inner(item), s.Create)
            for each in with_containers(subject)
        }
        for position, (item, subject) in enumerate(said):
            statement = inner(item)
            is_final = isinstance(statement, s.Drop) and last_made.get(subject, -1) < position
            if is_final and self.users[subject] - {job}:
                message = "passed over this DROP: the rest of the bundle uses what it drops"
                yield Notice(item.origin, message), ""
                continue
            if isinstance(statement, s.Revoke) and self._is_contested(statement, subject, job):
                message = "this revokes what another part of the bundle grants, in no known order"
                advice = "Remove the grant, or run both from one job."
                yield Problem(item.origin, "unsupported", message, advice), ""
            yield item, subject

    def _is_contested(self, revoke: s.Revoke, subject: str, job: str) -> bool:
        """Whether another part grants it, and this job does not."""
        granters = self._granters[subject, revoke.grantee]
        privileges = granters if "ALL PRIVILEGES" in revoke.privileges else revoke.privileges
        return any(each in granters and job not in granters[each] for each in privileges)


def _is_drop(said: Said) -> bool:
    item, subject = said
    return bool(subject) and isinstance(inner(item), s.Drop)
