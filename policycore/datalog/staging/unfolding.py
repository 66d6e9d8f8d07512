"""Unfolds the rules of a question into steps, each of which needs only one part of the question.

Conditions are taken in the compiler's order. Those on fixed values alone are answered when the
steps run. Those on the asker alone go into the asker's record, and those on the place into a table.
A rule that needs a relation with no rows is left out, and most estates use few of the relations.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import count, groupby
from typing import NamedTuple

from policycore.datalog.compiler import Compiler
from policycore.datalog.dependence import Cell
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.planner import known_positions, split_connected
from policycore.datalog.program import EQUAL, Literal, Predicate, Term, Var, matches, substitute
from policycore.datalog.staging import steps
from policycore.datalog.staging.siblings import Kinship
from policycore.datalog.staging.steps import ASKER, CONTAINER, PLACE, SUBJECT, Part, Step
from policycore.datalog.unfolding import equations, is_tabled, table_key, unfold

_ASKED = frozenset([ASKER, SUBJECT, PLACE])
_MOST_UNFOLDED = 5000  # rules in one question; past this they are left to the compiler


class _Scope(NamedTuple):
    fixed: frozenset[Var]
    answer: tuple[Term, ...]  # empty if only existence matters
    is_for_twins: bool = False  # and not for siblings, so there is no one container

    @property
    def bound(self) -> frozenset[Var]:
        return self.fixed | _ASKED


@lru_cache(maxsize=4096)
def unfolded(
    compiler: Compiler, kinship: Kinship, empty: frozenset[str], question: Literal, kind: str
) -> Step:
    """For subjects of one kind. Variables other than those of `steps` are the answer's columns."""
    answer = tuple(t for t in question.terms if isinstance(t, Var) and t not in _ASKED)
    scope = _Scope(frozenset([CONTAINER]), answer)
    return _Unfolding(compiler, kinship, _impossible(compiler, empty), kind).solve(
        [question], scope
    )


@lru_cache(maxsize=256)
def _impossible(compiler: Compiler, empty: frozenset[str]) -> frozenset[str]:
    """The predicates that hold of nothing while these relations have no rows."""

    @cache
    def is_impossible(name: str) -> bool:
        if (predicate := compiler.written.get(name)) is None or predicate.role != "rule":
            return name in empty
        starts = (rule for rule in predicate.rules if not rule.recursive)
        return all(
            any(not g.negated and is_impossible(g.predicate) for g in r.body) for r in starts
        )

    return frozenset(filter(is_impossible, compiler.written))


class _Unfolding:
    def __init__(
        self, compiler: Compiler, kinship: Kinship, impossible: frozenset[str], kind: str
    ) -> None:
        self._compiler, self._kinship, self._kind = compiler, kinship, kind
        self._impossible = impossible
        self._numbers = count()
        self._budget = _MOST_UNFOLDED

    def solve(self, goals: Sequence[Literal], scope: _Scope) -> Step:
        if any(each.predicate in self._impossible and not each.negated for each in goals):
            return steps.false
        if not (goals := [each for each in goals if each.predicate not in self._impossible]):
            return steps.answer(scope.answer) if scope.answer else steps.true
        rest = list(goals)
        goal = rest.pop(self._compiler.planner.choose(goals, scope.bound))
        variables, linked, apart = split_connected(goal, rest, scope.bound)
        if (apart or scope.answer) and variables.isdisjoint(scope.answer):
            first = self._join(goal, linked, scope._replace(answer=()))
            if first is steps.false:
                return first
            return steps.each_of([first, self.solve(apart, scope)])
        return self._join(goal, rest, scope)

    def _join(self, goal: Literal, rest: list[Literal], scope: _Scope) -> Step:
        """Unless there is an answer to find, the goals hang together by their open variables."""
        if goal.negated:
            return steps.opposite(self._join(goal._replace(negated=False), rest, scope))
        if goal.predicate == EQUAL:
            return self._equation(goal, rest, scope)
        predicate = self._compiler.predicates[goal.predicate]
        if predicate.role == "constant" and goal.variables.isdisjoint(scope.bound):
            pattern = tuple(term if isinstance(term, str) else None for term in goal.terms)
            rows = (row for row in predicate.rows if matches(pattern, row))
            return self._one_of((equations(goal.terms, row) for row in rows), rest, scope)
        if goal.terms[0] == SUBJECT and goal.predicate == self._kinship.kind:
            return self.solve([*equations(goal.terms[1:], [self._kind]), *rest], scope)
        is_of_sibling = goal.terms[0] == SUBJECT and not scope.is_for_twins
        if is_of_sibling and goal.predicate == self._kinship.link:
            then = self.solve([*equations(goal.terms[1:], [CONTAINER]), *rest], scope)
            return steps.each_of([steps.has_container, then])
        goals = [goal, *rest]
        if self._is_fixed(goal, scope):
            return self._by_twins(goals, scope) if is_of_sibling else self._from_fixed(goals, scope)
        if not scope.answer and (step := self._on_asker_or_place(goals, scope)):
            return step
        if self._can_unfold(predicate, goal, scope):
            self._budget -= len(predicate.rules)
            bodies = (unfold(rule, goal, self._fresh) for rule in predicate.rules)
            return self._one_of(bodies, rest, scope)
        return self._left_over(goals, scope)

    def _equation(self, goal: Literal, rest: list[Literal], scope: _Scope) -> Step:
        value, other = sorted(goal.terms, key=lambda term: term in goal.variables - scope.bound)
        if isinstance(other, Var) and other not in scope.bound:
            scope = scope._replace(answer=substitute(scope.answer, {other: value}))
            return self.solve([each.substitute({other: value}) for each in rest], scope)
        if value == other or not goal.variables:
            return steps.true if value == other else steps.false
        return steps.equal(value, other)

    def _one_of(self, bodies: Iterable[list[Literal]], rest: list[Literal], scope: _Scope) -> Step:
        solved = [self.solve([*body, *rest], scope) for body in bodies]
        possible, merged = (each for each in solved if each is not steps.false), list[Step]()
        for is_own, group in groupby(possible, lambda each: isinstance(each, steps.OwnFactsTest)):
            if is_own:  # one call for them all
                own = [each for each in group if isinstance(each, steps.OwnFactsTest)]
                merged.append(self._own_facts([b for each in own for b in each.bodies], scope))
            else:
                merged += group
        return steps.one_of(merged)

    def _is_fixed(self, goal: Literal, scope: _Scope) -> bool:
        """Whether all siblings, or all twins, get the same answers, for any asker and place."""
        predicate = self._compiler.predicates.get(goal.predicate)
        is_shared = (
            predicate is not None
            and predicate.is_shared
            and goal.terms[0] == SUBJECT
            and known_positions(goal.terms, scope.bound).issuperset(table_key(predicate))
        )
        return _ASKED.isdisjoint(goal.terms[1:] if is_shared else goal.terms)

    def _by_twins(self, goals: list[Literal], scope: _Scope) -> Step:
        if not scope.fixed.isdisjoint([*_variables(goals), *scope.answer]):
            return self._by_rules(goals, scope)
        step = self._from_fixed(goals, _Scope(frozenset(), scope.answer, is_for_twins=True))
        return steps.by_twins(step, bool(scope.answer))

    def _from_fixed(self, goals: list[Literal], scope: _Scope) -> Step:
        goal, *rest = goals
        if not scope.answer and all(_ASKED.isdisjoint(each.terms) for each in rest):
            part = self._part([goals], scope)
            verdict = None if part.given else self._compiler.compile(part.query).verdict
            return {True: steps.true, False: steps.false, None: steps.fixed_test(part)}[verdict]
        opened = _in_order([goal], goal.variables - scope.bound)
        part = self._part([[goal]], scope, opened)
        if not scope.answer and (query := self._meeting(opened, rest)):
            return steps.asker_meets_fixed(query, part)
        inner = scope._replace(fixed=scope.fixed.union(opened))
        body = cache(lambda: self.solve(rest, inner))  # many are never reached
        return steps.for_each(part, opened, body, self._by_rules(goals, scope))

    def _on_asker_or_place(self, goals: list[Literal], scope: _Scope) -> Step | None:
        goal, *rest = goals
        used = _variables(goals) & scope.bound
        if not rest and (query := self._asker_set(goal)) and self._is_known(goal.terms[1], scope):
            return steps.asker_has(query, goal.terms[1])
        if used == {ASKER}:
            return steps.asker_test(self._part([goals], scope).query)
        predicate = self._compiler.predicates[goal.predicate]
        if used != {PLACE} and self._can_unfold(predicate, goal, scope):
            return None  # some of it may be fixed
        if used & _ASKED == {PLACE}:
            return steps.place_test(self._part([goals], scope))
        opened = _in_order([goal], goal.variables - scope.bound)
        if goal.variables & _ASKED == {PLACE} and (query := self._meeting(opened, rest)):
            part = self._part([[goal]], scope, opened)
            return steps.asker_meets_place(query, part)
        return None

    def _left_over(self, goals: list[Literal], scope: _Scope) -> Step:
        """What must wait for the request, after any quick test that can rule it out."""
        goal, guards = goals[0], list[Step]()
        cells = (Cell(goal.predicate, n) for n, term in enumerate(goal.terms) if term == SUBJECT)
        if not scope.is_for_twins:
            guards += [steps.has_rows_in(cell) for cell in cells if cell in self._kinship.cells]
        is_mere_existence = len(goal.variables - scope.bound) == len(goal.terms) - 1
        if guards and is_mere_existence and len(goals) == 1 and not scope.answer:
            return guards[0]
        if not scope.answer and all(map(self._reads_own_facts, goals)):
            return steps.each_of([*guards, self._own_facts([tuple(goals)], scope)])
        if goal.variables & _ASKED == {PLACE}:
            guards.append(steps.place_test(self._part([[goal]], scope)))
        return steps.each_of([*guards, self._by_rules(goals, scope)])

    def _by_rules(self, goals: list[Literal], scope: _Scope) -> Step:
        if scope.answer:
            return steps.unlisted_answers
        return steps.rules_test(self._part([goals], scope))

    def _own_facts(self, bodies: list[tuple[Literal, ...]], scope: _Scope) -> Step:
        sets = {query for body in bodies for each in body if (query := self._asker_set(each))}
        return steps.OwnFactsTest(tuple(bodies), self._part(bodies, scope), tuple(sets))

    def _reads_own_facts(self, goal: Literal) -> bool:
        if goal.predicate == EQUAL or self._asker_set(goal):
            return True
        role = self._compiler.predicates[goal.predicate].role
        return SUBJECT in goal.terms if role == "fact" else role != "rule"

    def _asker_set(self, goal: Literal) -> Query | None:
        """The query for a tabled set of the asker's, if the goal is a test of that."""
        predicate = self._compiler.predicates.get(goal.predicate)
        if predicate is None or goal.negated or goal.terms[:1] != (ASKER,) or len(goal.terms) != 2:
            return None
        query = Query(goal.predicate, (Slot.GIVEN, Slot.OPEN), (), False, fills=True)
        return query if table_key(predicate) == (0,) and not predicate.table_when else None

    def _meeting(self, opened: Sequence[Var], rest: list[Literal]) -> Query | None:
        """The same, if all that remains is that such a set holds the one open variable."""
        is_last = len(opened) == len(rest) == 1 and rest[0].terms[1:] == tuple(opened)
        return self._asker_set(rest[0]) if is_last else None

    def _can_unfold(self, predicate: Predicate, goal: Literal, scope: _Scope) -> bool:
        if predicate.role != "rule" or predicate.is_rare or predicate.recursive:
            return False
        known = known_positions(goal.terms, scope.bound)
        return self._budget > 0 and not is_tabled(predicate, goal, known)

    @staticmethod
    def _is_known(term: Term, scope: _Scope) -> bool:
        return isinstance(term, str) or term in scope.fixed

    def _part(
        self, bodies: Sequence[Sequence[Literal]], scope: _Scope, opened: Sequence[Var] = ()
    ) -> Part:
        goals = [goal for body in bodies for goal in body]
        given = _in_order(goals, scope.bound)
        # Variables are named by their order, so that equal parts of many questions are one.
        order = dict.fromkeys([*given, *opened, *_in_order(goals, _variables(goals))])
        names = {variable: Var(f"V{number}") for number, variable in enumerate(order)}
        name = self._compiler.define(
            tuple(names[each] for each in (*given, *opened)),
            tuple(tuple(goal.substitute(names) for goal in body) for body in bodies),
        )
        slots = (Slot.GIVEN,) * len(given) + (Slot.OPEN,) * len(opened)
        known = [(self._kinship.kind, given.index(SUBJECT), self._kind)] if SUBJECT in given else []
        return Part(Query(name, slots, tuple(known)), given)

    def _fresh(self, hint: str) -> Var:
        return Var(f"{hint}_{next(self._numbers)}")


def _variables(goals: Iterable[Literal]) -> set[Var]:
    return {variable for goal in goals for variable in goal.variables}


def _in_order(goals: Iterable[Literal], wanted: Iterable[Var]) -> tuple[Var, ...]:
    terms = (term for goal in goals for term in goal.terms)
    return tuple(dict.fromkeys(t for t in terms if isinstance(t, Var) and t in wanted))
