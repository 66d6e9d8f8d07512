"""Grants that no request in an audit log made use of."""

from collections.abc import Iterable, Iterator
from itertools import starmap

from cachetools import LRUCache

from policycore.analysis.lint.findings import Finding
from policycore.analysis.lint.grants import live_grants, revoke_statement
from policycore.datalog.proofs import Fact
from policycore.decision.requests import Request
from policycore.errors import RequestError
from policycore.explain.reasons import Narrator
from policycore.metastore import names, what_if
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Grant

_REMEMBERED = 100_000  # distinct requests; one that comes again later is only worked out again
_PROOFS_KEPT = 5000  # requests


def unused_grants(estate: Estate, uses: Iterable[Request]) -> Iterator[Finding]:
    """Revoking all of them at once denies no request of the log that the estate allows now."""
    usage, seen = _Usage(estate), LRUCache[Request, None](_REMEMBERED)
    for request in uses:
        if request not in seen:
            seen[request] = None
            usage.add(request)
    if not seen:
        raise RequestError("the audit log holds no allowed request, so every grant looks unused")
    for securable, privilege, grantee, origin in live_grants(estate):
        if not usage.lean.facts.grant(securable, privilege, grantee):
            grant = f"{privilege} on {names.plain(securable)} by {grantee}"
            fix = revoke_statement(estate, securable, privilege, grantee)
            yield Finding(origin, "PC105", f"the log shows no use of {grant}", fix)


class _Usage:
    """Collects the grants that requests used. `lean` is the estate with only those grants."""

    def __init__(self, estate: Estate) -> None:
        self._estate, self.lean = estate, what_if.fork_without_grants(estate)
        self._narrator, self._proofs = Narrator(estate), 0

    def add(self, request: Request) -> None:
        if self._proofs >= _PROOFS_KEPT:
            self._narrator, self._proofs = Narrator(self._estate), 0
        self._proofs += 1
        goal = request.goal
        if not self._estate.proves(goal):
            self._keep(self._once_reaching(request))
            return
        self._keep(self._on_a_route(goal))
        # A proof does not show every grant that is needed, such as those of a view's owner.
        while not self.lean.proves(goal):
            lacking = [each.fact for each in Narrator(self.lean).failures(goal) if not each.blocks]
            if not self._keep(each for fact in lacking for each in self._on_a_route(fact)):
                self._keep(self._needed_for(goal))
                return

    def _on_a_route(self, goal: Fact) -> Iterator[Grant]:
        rows = (row for relation, row in self._narrator.supports(goal) if relation == "granted")
        return filter(None, starmap(self._estate.facts.grant, rows))

    def _once_reaching(self, request: Request) -> Iterator[Grant]:
        """For a request that is denied now: the grants, on it or above, that it may have used."""
        identities = self._estate.evaluator.answers("acts_as", request.principal, None)
        for scope in () if request.is_for_path else names.with_containers(request.securable):
            yield from (e for e in self._estate.facts.grants_on(scope) if e.grantee in identities)

    def _needed_for(self, goal: Fact) -> list[Grant]:
        """Where proofs name no grant, find enough of them by leaving out ever smaller parts."""
        needed = []
        with self.lean.trial():
            parts = [sorted(self._keep(self._estate.facts.grants()))]
            while parts:
                part = parts.pop()
                for grant in part:
                    what_if.withdraw(self.lean, grant)
                if self.lean.proves(goal):
                    continue
                self._keep(part)
                if half := len(part) // 2:
                    parts += [part[:half], part[half:]]
                else:
                    needed += part
        return needed

    def _keep(self, grants: Iterable[Grant]) -> list[Grant]:
        """Put them into `lean`, and return those that it lacked."""
        new = [each for each in grants if not self.lean.facts.grant(*each[:3])]
        for grant in new:
            what_if.restore(self.lean, grant)
        return new
