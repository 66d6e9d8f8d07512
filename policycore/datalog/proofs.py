"""Why a fact holds, and why it does not, read off the rules.

A predicate's wording says where a proof stops. `met` marks what is worth showing of a derivation.
`unmet` marks a fact whose absence is a reason, and `blocks` one whose presence is. A literal that
leads to no such wording only selects: when it fails, its rule does not apply.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

from policycore.datalog.instances import Asked, Instances, wording_below
from policycore.datalog.program import Row

_MOST_ROUTES = 64  # more than this, as diamonds of groups can give, are merged into one


class Fact(NamedTuple):
    predicate: str
    row: Row


_Pair = tuple[str, Row]  # equal to a Fact, and quicker to make


@dataclass(slots=True, eq=False)
class Step:
    """A fact that holds, and for a derived one each independent way in which it does.

    A prover makes one step for each fact, so steps compare by identity, however deep they go.
    """

    fact: Fact
    routes: tuple[tuple["Step", ...], ...]


Route = tuple[Step, ...]


class Failure(NamedTuple):
    fact: Fact
    blocks: bool  # it holds and should not; otherwise it is missing
    because: tuple[Fact, ...] = ()  # the facts above it that have a `because` wording


class Prover:
    """Answers for the facts as they are now. Make a new one after a change."""

    def __init__(self, instances: Instances, cost: Callable[[Failure], float]) -> None:
        """Of the rules that could have derived a fact, the one that costs least is reported."""
        self._predicates = instances.program.predicates
        self._instances, self._cost = instances, cost
        self._asked = Asked()
        self._routes: dict[_Pair, list[Route]] = {}
        self._failures: dict[tuple[_Pair, bool], list[Failure]] = {}

    def derivations(self, fact: _Pair, holds: bool = False) -> list[list[tuple[_Pair, bool]]]:
        """The body of each rule instance that derives the fact, with whether each is negated.

        A caller who knows that the fact holds saves some work by saying so.
        """
        return self._instances.bodies[fact[0]](self._asked, holds, *fact[1])  # type: ignore[no-any-return]

    def routes(self, fact: _Pair, holds: bool = False) -> list[Route]:
        """Each independent derivation of a fact that holds, reduced to its `met` steps."""
        if (routes := self._routes.get(fact)) is not None:
            return routes
        self._routes[fact] = []  # a cycle in the data adds no route
        name, row = fact
        predicate = self._predicates[name]
        bodies = self._instances.shown[name](self._asked, holds, *row) if predicate.rules else [[]]
        if len(bodies) == 1:
            routes = self._routes_through(bodies[0])
        else:
            routes = list(dict.fromkeys(chain(*[self._routes_through(each) for each in bodies])))
        if len(routes) > _MOST_ROUTES and predicate.recursive:
            routes = [_joined(routes)]
        if "met" in predicate.wording:
            routes = [(Step(Fact(name, row), tuple(filter(None, routes))),)]
        self._routes[fact] = routes
        return routes

    def _routes_through(self, body: list[_Pair]) -> list[Route]:
        if len(body) < 2:
            return self.routes(body[0], True) if body else [()]
        choices = product(*[self.routes(each, True) for each in body])
        return list(dict.fromkeys(map(_joined, choices)))

    def failures(self, fact: _Pair, blocks: bool = False) -> list[Failure]:
        """Every reason why the fact is missing or, with `blocks`, why it holds."""
        if (found := self._failures.get(key := (fact, blocks))) is not None:
            return found
        self._failures[key] = []
        wording = self._predicates[fact[0]].wording
        if ("blocks" if blocks else "unmet") in wording:
            found = [Failure(Fact(*fact), blocks)]
        else:
            found = self._causes(fact) if blocks else self._cheapest_attempt(fact)
        if "because" in wording:
            found = [each._replace(because=(Fact(*fact), *each.because)) for each in found]
        found = self._failures[key] = list(dict.fromkeys(found)) if len(found) > 1 else found
        return found

    def _causes(self, fact: _Pair) -> list[Failure]:
        """To undo a fact, each of its derivations must lose a literal."""
        found, leads_to = [], wording_below(self._instances.program)
        for body in self.derivations(fact):
            for each, negated in reversed(body):
                blamed = leads_to(each[0], "unmet" if negated else "blocks")
                if blamed and (failures := self.failures(each, not negated)):
                    found += failures
                    break
        return found

    def _cheapest_attempt(self, fact: _Pair) -> list[Failure]:
        read = self._instances.attempts[fact[0]]
        attempts: list[list[Failure]] = [*filter(None, read(self._asked, self.failures, *fact[1]))]
        if len(attempts) == 1:
            return attempts[0]
        return min(attempts, key=lambda each: sum(map(self._cost, each)), default=[])


def _joined(routes: Sequence[Route]) -> Route:
    return tuple(dict.fromkeys(chain(*routes)))
