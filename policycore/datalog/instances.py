"""Finds the instances of a predicate's rules that have a given head, for the prover.

An evaluator says only whether a fact holds. A proof needs the bodies too, and always in the same
order: that of the rules, and of each literal's sorted answers. Each rule becomes nested `for` and
`if` statements that ask the evaluator about one literal at a time.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from types import CodeType
from typing import Any, NamedTuple

from policycore.datalog.evaluator import Evaluator, Query, Slot
from policycore.datalog.program import EQUAL, Literal, Program, Rule, Term, Var
from policycore.datalog.store import best_index, layout

_FEW_ANSWERS = 64  # below this, counting the answers of other literals costs more than it saves

_Function = Callable[..., Any]
_Purpose = str  # "bodies", "shown" or "attempts": see `Instances`


class Asked(dict[tuple[Any, ...], Collection[Any]]):
    """Answers, by a function and its arguments. Make a new one after a change."""

    def __missing__(self, call: tuple[Any, ...]) -> Collection[Any]:
        answers: Collection[Any] = call[0](*call[1:])
        self[call] = answers
        return answers


class _Rest(NamedTuple):
    """The literals of a body that are still to be solved."""

    literals: tuple[Literal, ...]
    bound: tuple[Var, ...]
    result: tuple[Literal, ...]  # what to give for each solution
    purpose: _Purpose


class _Unit(NamedTuple):
    code: CodeType
    links: dict[Query | _Rest, str]


class _ByPredicate(dict[str, _Function]):
    def __init__(self, make: Callable[[str], _Function]) -> None:
        self._make = make

    def __missing__(self, name: str) -> _Function:
        return self.setdefault(name, self._make(name))


class Instances:
    """Functions by predicate, linked to one evaluator. They hold no facts.

    Each takes an `Asked`, one more argument, and then the values of the head. A fact is given as
    a plain pair of a predicate and a row.
    """

    def __init__(self, program: Program, evaluator: Evaluator) -> None:
        self.program, self._evaluator = program, evaluator
        # Given whether the head is known to hold: each true body, as (fact, is it negated) pairs.
        self.bodies = _ByPredicate(partial(self._for_predicate, "bodies"))
        # The same, with only the facts that lead to a `met` wording.
        self.shown = _ByPredicate(partial(self._for_predicate, "shown"))
        # Given `failures(fact, blocks)`: for each way to read a body to its end, all that failed.
        self.attempts = _ByPredicate(partial(self._for_predicate, "attempts"))
        self._for_rest = cache(lambda *key: self._link(_compile_rest(program, *key)))

    def _for_predicate(self, purpose: _Purpose, name: str) -> _Function:
        return self._link(_compile_predicate(self.program, purpose, name))

    def _link(self, unit: _Unit) -> _Function:
        names: dict[str, Any] = {}
        for target, name in unit.links.items():
            names[name] = partial(self._link_on_first_call, names, name, target)
        exec(unit.code, names)
        run: _Function = names["run"]
        return run

    def _link_on_first_call(
        self, names: dict[str, Any], name: str, target: Query | _Rest, *arguments: Any
    ) -> Any:
        if isinstance(target, Query):
            names[name] = self._evaluator.prepare(target)
        else:
            names[name] = self._narrowest_first(target)
        return names[name](*arguments)

    def _narrowest_first(self, rest: _Rest) -> _Function:
        """Solves it from the literal that has the fewest answers."""
        counted = []
        for position in _starting_points(self.program, rest):
            query, given = _query(rest.literals[position], rest.bound)
            counted.append(
                (position, self._evaluator.prepare(query), [*map(rest.bound.index, given)])
            )

        def solve(asked: Asked, *values: str) -> Any:
            counts = [
                (len(asked[ask, *[values[n] for n in given]]), position)
                for position, ask, given in counted
            ]
            return self._for_rest(rest, min(counts)[1])(asked, False, *values)

        return solve


@cache
def _compile_predicate(program: Program, purpose: _Purpose, name: str) -> _Unit:
    predicate, leads_to = program.predicates[name], wording_below(program)
    arguments = tuple(Var(f"<{n}>") for n in range(len(predicate.columns)))
    bodies = [_called(rule, arguments) for rule in predicate.rules]
    writer = _Writer(program)
    if purpose == "attempts":
        for tests, body in bodies:
            writer.attempt((*tests, *body), arguments, 1, "[]")
        return writer.unit(name, "failures", arguments, "found")

    def write(tests: tuple[Literal, ...], body: tuple[Literal, ...], sure: str) -> None:
        shown = tuple(e for e in body if not e.negated and leads_to(e.predicate, "met"))
        result = body if purpose == "bodies" else shown
        writer.solve(_Rest((*tests, *body), arguments, result, purpose), 1, sure)

    # The first rule tends to be the usual one. If the head holds and no other rule derives it,
    # then the first must, and its conditions need no testing.
    for each in bodies[1:]:
        write(*each, sure="")
    writer.line(1, "sure, later, found = holds and not found, found, []")
    for each in bodies[:1]:
        write(*each, sure="sure")
    return writer.unit(name, "holds", arguments, "found + later")


@cache
def _compile_rest(program: Program, rest: _Rest, first: int) -> _Unit:
    literals = list(rest.literals)
    literals.insert(0, literals.pop(first))
    writer = _Writer(program)
    writer.solve(rest._replace(literals=tuple(literals)), 1, "", is_chosen=True)
    return writer.unit(literals[0].predicate, "holds", rest.bound, "found")


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._lines: list[str] = []
        self._links: dict[Query | _Rest, str] = {}
        self._locals: dict[Var, str] = {}

    def line(self, depth: int, code: str) -> None:
        self._lines.append("    " * depth + code)

    def unit(self, name: str, extra: str, arguments: Sequence[Var], result: str) -> _Unit:
        header = f"def run(asked, {extra}, {self._codes(arguments)}):"
        source = "\n".join([header, "    found = []", *self._lines, f"    return {result}"])
        return _Unit(compile(source, f"<proof of {name}>", "exec"), self._links)

    def solve(self, rest: _Rest, depth: int, sure: str, is_chosen: bool = False) -> None:
        """`sure` names a variable that is true if a solution is known to lie this way."""
        if not rest.literals:
            show = self._fact if rest.purpose == "shown" else self._signed_fact
            self.line(depth, f"found.append([{', '.join(map(show, rest.result))}])")
            return
        literal, after = rest.literals[0], rest._replace(literals=rest.literals[1:])
        if literal.variables.issubset(rest.bound):
            test = self._test(literal)
            self.line(depth, f"if {sure} or {test}:" if sure else f"if {test}:")
            self.solve(after, depth + 1, sure)
            return
        self.line(depth, f"rows = {self._answers(literal, rest.bound)}")
        if not is_chosen and len(_starting_points(self._program, rest)) > 1:
            self.line(depth, f"if len(rows) > {_FEW_ANSWERS}:")
            self.line(depth + 1, f"found += {self._link(rest)}(asked, {self._codes(rest.bound)})")
            self.line(depth + 1, "rows = ()")
        if sure:
            self.line(depth, f"sure_{depth} = {sure} and len(rows) == 1")
        opened, repeats = self._loop(literal, rest.bound, depth)
        after = rest._replace(literals=(*repeats, *after.literals), bound=(*rest.bound, *opened))
        self.solve(after, depth + 1, sure and f"sure_{depth}")

    def attempt(
        self, literals: tuple[Literal, ...], bound: tuple[Var, ...], depth: int, failed: str
    ) -> None:
        """Read the rest of a body, and go on past each failure that has a reason."""
        if not literals:
            self.line(depth, f"found.append({failed})")
            return
        literal, after = literals[0], literals[1:]
        leads_to = wording_below(self._program)
        if not literal.variables.issubset(bound):
            self.line(depth, f"rows = {self._answers(literal, bound)}")
            opened, repeats = self._loop(literal, bound, depth)
            after, bound = (*repeats, *after), (*bound, *opened)
        elif leads_to(literal.predicate, "blocks" if literal.negated else "unmet"):
            more = f"{failed} + failures({self._fact(literal)}, {literal.negated}) or None"
            self.line(depth, f"failed_{depth} = {failed} if {self._test(literal)} else {more}")
            self.line(depth, f"if failed_{depth} is not None:")
            failed = f"failed_{depth}"
        else:
            self.line(depth, f"if {self._test(literal)}:")
        self.attempt(after, bound, depth + 1, failed)

    def _loop(
        self, literal: Literal, bound: tuple[Var, ...], depth: int
    ) -> tuple[list[Var], list[Literal]]:
        """The variables that it binds, and a test for each that stands twice."""
        opened, repeats = list[Var](), list[Literal]()
        for term in (each for each in literal.terms if isinstance(each, Var) and each not in bound):
            opened.append(Var(f"<again {len(bound)} {len(opened)}>") if term in opened else term)
            repeats += [Literal(EQUAL, (opened[-1], term))] * (opened[-1] != term)
        self.line(depth, f"for {self._codes(opened)} in sorted(rows):")
        return opened, repeats

    def _test(self, literal: Literal) -> str:
        if literal.predicate == EQUAL:
            return (" != " if literal.negated else " == ").join(map(self._code, literal.terms))
        query, given = _query(literal, literal.variables)
        return f"{'not ' * literal.negated}{self._link(query)}({self._codes(given)})"

    def _answers(self, literal: Literal, bound: Collection[Var]) -> str:
        query, given = _query(literal, bound)
        if self._program.predicates[literal.predicate].recursive:  # each step asks it again
            return f"asked[{self._link(query)}, {self._codes(given)}]"
        return f"{self._link(query)}({self._codes(given)})"

    def _signed_fact(self, literal: Literal) -> str:
        return f"({self._fact(literal)}, {literal.negated})"

    def _fact(self, literal: Literal) -> str:
        return f"({literal.predicate!r}, ({self._codes(literal.terms)},))"

    def _codes(self, terms: Sequence[Term]) -> str:
        return ", ".join(map(self._code, terms))

    def _code(self, term: Term) -> str:
        if isinstance(term, str):
            return repr(term)
        return self._locals.setdefault(term, f"value_{len(self._locals)}")

    def _link(self, target: Query | _Rest) -> str:
        return self._links.setdefault(target, f"link_{len(self._links)}")


def _called(
    rule: Rule, arguments: Sequence[Var]
) -> tuple[tuple[Literal, ...], tuple[Literal, ...]]:
    """The tests that the head makes of the arguments, and the body in terms of them."""
    renamed, tests = dict[Var, Term](), list[Literal]()
    for term, argument in zip(rule.head.terms, arguments, strict=True):
        wanted = term if isinstance(term, str) else renamed.setdefault(term, argument)
        tests += [Literal(EQUAL, (argument, wanted))] * (wanted != argument)
    return tuple(tests), tuple(each.substitute(renamed) for each in rule.body)


def _query(literal: Literal, bound: Collection[Var]) -> tuple[Query, list[Var]]:
    """What to ask the evaluator, and the variables to give it."""
    terms = literal.terms
    slots = (t if isinstance(t, str) else Slot.GIVEN if t in bound else Slot.OPEN for t in terms)
    given = [term for term in terms if isinstance(term, Var) and term in bound]
    return Query(literal.predicate, tuple(slots), (), False), given


def _starting_points(program: Program, rest: _Rest) -> list[int]:
    """The first literal, and each other whose answers an index gives."""
    found = [0]
    for position, (name, terms, negated) in enumerate(rest.literals[1:], 1):
        known = {n for n, term in enumerate(terms) if isinstance(term, str) or term in rest.bound}
        indexes = layout(program).get(name, [])
        if len(known) < len(terms) and not negated and best_index(indexes, known):
            found.append(position)
    return found


@cache
def wording_below(program: Program) -> Callable[[str, str], bool]:
    """Whether a proof about a predicate can lead to a wording, such as `met`."""
    opposite = {"unmet": "blocks", "blocks": "unmet"}

    @cache
    def leads_to(name: str, note: str) -> bool:
        predicate = program.predicates.get(name)
        if predicate is None or "silent" in predicate.wording:
            return False
        return note in predicate.wording or any(
            leads_to(literal.predicate, opposite[note] if literal.negated else note)
            for rule in predicate.rules
            for literal in rule.body
            if literal.predicate != name and (note in opposite or not literal.negated)
        )

    return leads_to
