"""Puts proofs into words: reasons with their near misses, routes, and assumptions."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain

from policycore.datalog.program import Predicate, Program, Row
from policycore.datalog.proofs import Fact, Failure, Prover, Route, Step
from policycore.errors import Origin
from policycore.explain.explanation import Ground, Missing, Reason
from policycore.explain.wording import Wording
from policycore.metastore import names, values
from policycore.metastore.estate import Estate
from policycore.suggestions import nearest
from policycore.unknowns import split_dots

_MOST_NOTES = 3  # of one sort; the rest are counted
_NEAR = re.compile(r"{(\w+):(\w+)}")
_SORTS = {"who": "principal", "object": "securable", "workspace": "workspace"}


class Narrator:
    """Explains goals. It remembers proofs, so make a new one after a change."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self.wording = Wording(estate)
        self._prover = Prover(estate.instances, self._cost)
        self._grounds_by_step: dict[Step, Ground] = {}

    def _cost(self, failure: Failure) -> float:
        """Three missing grants cost less than any other fix, and having no fix costs most."""
        if self.wording.has(failure.fact, "needs"):
            return 1
        return 3.5 if self.wording.has(failure.fact, "fix") else 100

    def failures(self, goal: Fact) -> list[Failure]:
        """Why the goal does not hold."""
        return self._distinct(self._prover.failures(goal))

    def obstacles(self, fault: Fact) -> list[Failure]:
        """Why a fact that blocks a request, such as a clash of masks, holds."""
        return self._distinct(self._prover.failures(fault, blocks=True))

    def _distinct(self, found: list[Failure]) -> list[Failure]:
        unknown = [each for each in found if self.is_unknown_name(each)]
        distinct: dict[object, Failure] = {}
        for each in unknown or found:  # a clash of two policies is found once from each side
            row = frozenset(each.fact.row) if each.blocks else each.fact.row
            distinct.setdefault((each.fact.predicate, row), each)
        return list(distinct.values())

    def is_unknown_name(self, failure: Failure) -> bool:
        return self.wording.has(failure.fact, "near")

    def reason(self, failure: Failure, hints: bool = True) -> Reason:
        fact, say = failure.fact, self.wording.say
        missing, near_misses = None, self._near_name(fact)
        if self.wording.has(fact, "needs"):
            columns = self.wording.columns(fact)
            who, securable = values.caller_name(columns["Principal"]), columns["Securable"]
            missing = Missing(who, columns["Privilege"], names.plain(securable))
            near_misses = tuple(self.notes("hint", columns)) if hints else ()
        text = say(fact, "blocks" if failure.blocks else "unmet")
        because = tuple(say(each, "because") for each in failure.because)
        return Reason(fact.predicate, text, because, near_misses, self.error(failure), missing)

    def error(self, failure: Failure) -> str:
        worded = (self.wording.say(each, "error") for each in (*failure.because, failure.fact))
        return next(filter(None, worded), "")

    def routes(self, goal: Fact) -> list[tuple[Ground, ...]]:
        return [self._grounds(route) for route in self._prover.routes(goal) if route]

    def supports(self, goal: Fact) -> Iterator[Fact]:
        """The stated facts on any route to the goal."""
        return (each for each in self._on_routes(goal) if self._estate.facts.origin(*each))

    def noted(self, goal: Fact, note: str) -> Iterator[Fact]:
        """The facts on any route to the goal that have this note."""
        return (each for each in self._on_routes(goal) if self.wording.has(each, note))

    def _on_routes(self, goal: Fact) -> Iterator[Fact]:
        pending = [step for route in self._prover.routes(goal) for step in route]
        while pending:
            step = pending.pop()
            pending += [inner for route in step.routes for inner in route]
            yield step.fact

    def notes(self, note: str, columns: Mapping[str, str]) -> Iterator[str]:
        """The sentences of each predicate that has this note, for the rows that fit `columns`."""
        answers_to = self._estate.evaluator.answers
        for predicate in _with_note(self._estate.program, note):
            pattern = list(map(columns.get, predicate.columns))
            if not (answers := answers_to(predicate.name, *pattern)):
                continue
            answers = sorted(answers) if None in pattern else [()]
            cites_origins = "{at[" in predicate.wording[note]
            facts = [Fact(predicate.name, _filled(pattern, e)) for e in answers[:_MOST_NOTES]]
            texts = [
                self.wording.say(fact, note, self._origins(fact) if cites_origins else None)
                for fact in facts
            ]
            if others := len(answers) - len(texts):
                texts[-1] += f" (and {others:,} more)"
            yield from texts

    def origin_of(self, fact: Fact) -> Origin:
        """The origin of the first stated fact that a conclusion rests on."""
        return next(iter(self._origins(fact).values()))

    def _origins(self, fact: Fact) -> dict[str, Origin]:
        """Those of the stated facts that a conclusion directly rests on, by their predicates."""
        body, origin = self._prover.derivations(fact, holds=True)[0], self._estate.facts.origin
        return {each[0]: at for each, _ in body if (at := origin(*each))}

    def _grounds(self, route: Route) -> tuple[Ground, ...]:
        # From the person, through their groups, to what was granted.
        return tuple(map(self._ground, sorted(route, key=self._is_about_an_object)))

    def _is_about_an_object(self, step: Step) -> bool:
        return ":object" in self.wording.template(step.fact, "met")

    def _ground(self, step: Step) -> Ground:
        if (ground := self._grounds_by_step.get(step)) is None:  # routes have many in common
            origin = self._estate.facts.origin(*step.fact)
            routes = tuple(map(self._grounds, step.routes))
            ground = Ground(self.wording.say(step.fact, "met"), origin, routes)
            self._grounds_by_step[step] = ground
        return ground

    def _near_name(self, fact: Fact) -> tuple[str, ...]:
        if not (near := _NEAR.fullmatch(self.wording.template(fact, "near"))):
            return ()
        name, sort = self.wording.columns(fact)[near[1]], _SORTS[near[2]]
        if not (found := suggest(self._estate, sort, name)):
            return ()
        return (f"did you mean {names.plain(found) if sort == 'securable' else found}?",)


def _filled(pattern: list[str | None], answer: str | Row) -> Row:
    """The whole row, from an evaluator's answer for the open columns."""
    found = iter([answer] if isinstance(answer, str) else answer)
    return tuple([next(found) if each is None else each for each in pattern])


def suggest(estate: Estate, sort: str, name: str) -> str:
    """The nearest known name, or "". The typo may be in the name of a container."""
    if sort == "principal" and "@" not in name:  # `ana` for `ana@co.com`
        emails = (each for each in estate.facts.peers(sort, name) if "@" in each)
        if same := [each for each in emails if each.partition("@")[0] == name.lower()]:
            return min(same)
    if sort != "securable":
        return _by_slip(estate, sort, name)
    parts = split_dots(names.plain(name))
    short = _ending_in(estate, parts) if len(parts) < 3 else ""
    elsewhere = (_ending_in(estate, parts[start:]) for start in range(1, len(parts)))
    return short or _by_slip(estate, sort, name) or next(filter(None, elsewhere), "")


def _ending_in(estate: Estate, parts: list[str]) -> str:
    """`prod.sales.orders`, for `orders` or `sales.orders`."""
    children = estate.facts.children
    catalogs = sorted(name for name in children(None) if " " not in name)
    schemas = (each for catalog in catalogs for each in sorted(children(catalog)))
    for container in chain(catalogs, schemas if len(parts) == 1 else ()):
        for prefix in ("", "VOLUME ", "FUNCTION "):
            if estate.kind_of(full := f"{prefix}{container}.{'.'.join(parts)}"):
                return full
    return ""


def _by_slip(estate: Estate, sort: str, name: str) -> str:
    container = names.parent_of(name) if sort == "securable" else None
    if container and not estate.kind_of(container):
        if not (better := _by_slip(estate, sort, container)):
            return ""
        name = name.replace(f"{container}.", f"{better}.", 1)
        if estate.kind_of(name):
            return name
    return nearest(name, estate.facts.peers(sort, name)) or ""


@cache
def _with_note(program: Program, note: str) -> list[Predicate]:
    return [each for each in program.predicates.values() if note in each.wording]
