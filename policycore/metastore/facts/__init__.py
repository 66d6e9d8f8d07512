"""The typed reader over the store, which other packages reach as `estate.facts`.

It keeps no answers, so it is never stale. Do not change a collection that it returns, or keep one
across a write.
"""

from policycore.datalog.program import Row
from policycore.errors import Origin
from policycore.metastore.facts.access import AccessFacts
from policycore.metastore.facts.bodies import BodyFacts
from policycore.metastore.facts.principals import PrincipalFacts
from policycore.metastore.facts.securables import SecurableFacts


class Facts(SecurableFacts, PrincipalFacts, AccessFacts, BodyFacts):
    """What the sources state. For what follows from it, ask the estate's evaluator."""

    def origin(self, predicate: str, row: Row) -> Origin | None:
        """Where a fact of a proof was stated. None for one that a rule derives."""
        return self._store.origin(predicate, *row) if predicate in self._store.layout else None

    def count(self) -> int:
        """How many facts are stored."""
        return sum(map(self._store.count, self._store.layout))
