"""The steps of an unfolded question. Running one for a set of siblings gives a formula.

A variable is *fixed* if its value is the same for all the siblings, as their container is.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from policycore.datalog.dependence import Cell
from policycore.datalog.evaluator import Query
from policycore.datalog.program import Term, Var
from policycore.datalog.staging.formulas import (
    Code,
    Cost,
    Formula,
    Meets,
    all_of,
    any_of,
    negation,
)

ASKER, SUBJECT, PLACE = Var("asker"), Var("subject"), Var("place")
CONTAINER = Var("container")  # where the subject's link leads
NAME_SLOT = 1  # of the asker's name, in their record

_AS_CODE = {ASKER: f"asker[{NAME_SLOT}]", SUBJECT: "subject", PLACE: "place"}
_MOST_ROWS = 64  # past this many, a loop is left to the compiled rules


class CannotStage(Exception):
    """The answers of a question cannot be listed ahead."""


class Run(Protocol):
    """One run of the steps, for one set of siblings or of twins."""

    fixed: dict[Term, Any]  # in a run for twins, the subject is here too
    has_rows_in: frozenset[Cell]

    def ask(self, query: Query) -> Callable[..., Any]: ...
    def asker_slot(self, query: Query) -> int: ...
    def table_name(self, query: Query) -> str: ...
    def function_name(self, query: Query) -> str: ...
    def for_twins(self, step: "Step") -> Callable[..., Any]: ...


Step = Callable[[Run], Formula]


class Part(NamedTuple):
    """Some conditions of the rules, as a query of their own, and what it is to be given."""

    query: Query
    given: tuple[Var, ...]

    def answers(self, run: Run) -> Any:
        return run.ask(self.query)(*[run.fixed[each] for each in self.given])


def true(_run: Run) -> Formula:
    return True


def false(_run: Run) -> Formula:
    return False


def each_of(steps: Sequence[Step]) -> Step:
    if false in steps or len(steps := [each for each in steps if each is not true]) < 2:
        return false if false in steps else steps[0] if steps else true

    def each(run: Run) -> Formula:
        formulas = []
        for step in steps:
            if (formula := step(run)) is False:
                return False
            if formula is not True:
                formulas.append(formula)
        return formulas[0] if len(formulas) == 1 else all_of(formulas)

    return each


def one_of(steps: Sequence[Step]) -> Step:
    if true in steps or len(steps := [each for each in steps if each is not false]) < 2:
        return true if true in steps else steps[0] if steps else false
    return lambda run: any_of(step(run) for step in steps)


def opposite(step: Step) -> Step:
    if step in (true, false):
        return true if step is false else false
    return lambda run: negation(step(run))


def has_rows_in(cell: Cell) -> Step:
    return lambda run: cell in run.has_rows_in


def has_container(run: Run) -> Formula:
    return run.fixed[CONTAINER] is not None


def fixed_test(part: Part) -> Step:
    return lambda run: bool(part.answers(run))


def for_each(part: Part, variables: Sequence[Var], body: Callable[[], Step], loop: Step) -> Step:
    """The body for each answer of a fixed part. If it has very many, `loop` does the same later."""

    def with_row(run: Run, row: Any) -> Formula:
        run.fixed.update(zip(variables, row if len(variables) > 1 else [row], strict=True))
        return body()(run)

    def step(run: Run) -> Formula:
        if len(rows := part.answers(run)) > _MOST_ROWS:
            return loop(run)
        return any_of(with_row(run, row) for row in sorted(rows))

    return step


def asker_test(query: Query) -> Step:
    return lambda run: Code(Cost.LOOK_UP, f"asker[{run.asker_slot(query)}]")


def asker_has(query: Query, term: Term) -> Step:
    """One of the asker's sets holds this fixed value."""
    return lambda run: Meets(run.asker_slot(query), frozenset([_value(run, term)]))


def asker_meets_fixed(query: Query, part: Part) -> Step:
    def step(run: Run) -> Formula:
        return bool(values := part.answers(run)) and Meets(run.asker_slot(query), frozenset(values))

    return step


def place_test(part: Part) -> Step:
    return lambda run: _code(run, Cost.LOOK_UP, f"{run.table_name(part.query)}[%s]", part.given)


def asker_meets_place(query: Query, part: Part) -> Step:
    def step(run: Run) -> Formula:
        text = f"not asker[{run.asker_slot(query)}].isdisjoint({run.table_name(part.query)}[%s])"
        return _code(run, Cost.LOOK_UP, text, part.given)

    return step


def equal(left: Term, right: Term) -> Step:
    def step(run: Run) -> Formula:
        if left not in _AS_CODE and right not in _AS_CODE:
            return bool(_value(run, left) == _value(run, right))
        return _code(run, Cost.LOOK_UP, "(%s)", (left, right), " == ")

    return step


@dataclass(frozen=True, eq=False)
class OwnFactsTest:
    """One of the bodies holds. They read only the asker's sets and facts that name the subject."""

    bodies: tuple[Any, ...]
    part: Part
    sets: tuple[Query, ...]

    def __call__(self, run: Run) -> Formula:
        for each in self.sets:  # so that the asker's record is forgotten when one changes
            run.asker_slot(each)
        call = f"{run.function_name(self.part.query)}(%s)"
        return _code(run, Cost.OWN_FACTS, call, self.part.given)


def rules_test(part: Part) -> Step:
    """Left to the compiled rules. `stray` notes that nothing tracks what they read."""

    def step(run: Run) -> Formula:
        call = f"(stray() or {run.function_name(part.query)}(%s))"
        return _code(run, Cost.RULES, call, part.given)

    return step


def by_twins(step: Step, lists_answers: bool) -> Step:
    """The step is run later, once for each set of twins among the siblings."""
    cost = Cost.ANSWER if lists_answers else Cost.OWN_FACTS
    return lambda run: Code(cost, "{}(asker, subject, place, add)", (run.for_twins(step),))


def answer(terms: Sequence[Term]) -> Step:
    """Notes a row, with None for the subject. It is falsy, so every alternative is tried."""

    def step(run: Run) -> Formula:
        if ASKER in terms or PLACE in terms:
            raise CannotStage
        row = tuple(None if term == SUBJECT else _value(run, term) for term in terms)
        return Code(Cost.ANSWER, "add({})", (row,))

    return step


def unlisted_answers(_run: Run) -> Formula:
    raise CannotStage


def _value(run: Run, term: Term) -> Any:
    return term if isinstance(term, str) else run.fixed[term]


def _code(run: Run, cost: Cost, text: str, terms: Sequence[Term], between: str = ", ") -> Code:
    arguments = between.join([_AS_CODE.get(term, "{}") for term in terms])  # type: ignore[arg-type]
    values = tuple([_value(run, term) for term in terms if term not in _AS_CODE])
    return Code(cost, text % arguments, values)
