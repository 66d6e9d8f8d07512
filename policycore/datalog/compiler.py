"""Compiles a query into one Python function over the store's indexes.

A rule body becomes a boolean expression: `and` joins its literals, `or` its alternatives. To
list answers, the expression ends in `add(answer)`, which is falsy and so forces every
alternative to be tried. The optimizations hold for any rule:

- constants, and relations that are constant, are folded at compile time;
- rules are inlined outside loops;
- literals that share no open variable are solved apart;
- a look-up with at most one result needs no loop, and no test or look-up is repeated;
- values that stand in the same facts share their tabled answers;
- tabled answers that are read by some of their other columns are grouped by those;
- two sets that meet in one variable are intersected, or tested with `isdisjoint`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import count
from types import CodeType
from typing import NamedTuple

from policycore.datalog.dependence import Goal
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.expressions import FALSE, TRUE, both, either, negate, term_code, tuple_code
from policycore.datalog.likeness import Likeness, likeness, shared_likeness
from policycore.datalog.planner import Planner, known_positions, split_connected
from policycore.datalog.program import (
    EQUAL,
    Literal,
    Predicate,
    Program,
    Rule,
    Term,
    Var,
    substitute,
)
from policycore.datalog.recursion import expand_recursion
from policycore.datalog.shortcuts import with_shortcuts
from policycore.datalog.store import best_index, layout
from policycore.datalog.unfolding import equations, is_tabled, table_key, unfold

_FEW_RULES = 2
_MOST_INLINED = 400  # rules in one function; past this they are called instead


class Link(NamedTuple):
    """Something outside a compiled function, which its evaluator supplies."""

    kind: str  # "get", "scan", "table", "alike", "call", "compute" or "constant"
    target: object


class Unit(NamedTuple):
    """Code that defines `run`, and the names that it expects."""

    source: str
    code: CodeType
    links: Mapping[str, Link]
    verdict: bool | None  # the answer, if it is the same whatever the facts


class _Scope(NamedTuple):
    bound: frozenset[Var]
    known: Mapping[tuple[str, Term], Term]  # results of `one per` look-ups
    answer: tuple[Term, ...] | None  # None: only existence matters
    in_loop: bool = False
    proved: frozenset[Literal] = frozenset()  # tests that have passed on the way here

    def bind(self, variables: Iterable[Var]) -> "_Scope":
        return self._replace(bound=self.bound.union(variables))


class _Source(NamedTuple):
    """An expression for the values of `terms`: one value or None, or else a collection."""

    code: str
    terms: tuple[Term, ...]
    shape: str  # "one", "bucket" (a collection or None) or "set"


class Compiler:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.written = with_shortcuts(program)
        self.predicates = expand_recursion(self.written)
        self.layout = layout(program)
        self.planner = Planner(self.predicates, self.layout)
        self.compile = cache(lambda query: _Function(self, query).unit())
        self.likeness = cache(self._find_likeness)
        self.define = cache(self._define)
        self._numbers = count()

    def _define(self, head: tuple[Var, ...], bodies: tuple[tuple[Literal, ...], ...]) -> str:
        """Adds a predicate with these rules, to be compiled like any other. Gives its name."""
        name = f"part.{next(self._numbers)}"
        predicate = Predicate("rule", name, tuple(each.name for each in head))
        predicate.rules = [Rule(Literal(name, head), body) for body in bodies]
        self.predicates[name] = predicate
        return name

    def _find_likeness(self, goals: frozenset[Goal] | None) -> Likeness | None:
        return shared_likeness(self.written) if goals is None else likeness(self.written, goals)


compiler_for = cache(Compiler)


class _Function:
    def __init__(self, compiler: Compiler, query: Query) -> None:
        self._compiler = compiler
        self._query = query
        self._links: dict[Link, str] = {}
        self._loops: list[str] = []
        self._locals: dict[str, str] = {}  # by the expression that each one holds
        self._reused: set[str] = set()
        self._numbers = count()
        self._budget = _MOST_INLINED if query.optimize else 0

    def unit(self) -> Unit:
        name, slots, vouched, _, fills = self._query
        terms = tuple(s if isinstance(s, str) else self._fresh("arg") for s in slots)
        given, answer = (
            [t for t, s in zip(terms, slots, strict=True) if s is slot and isinstance(t, Var)]
            for slot in (Slot.GIVEN, Slot.OPEN)
        )
        known = {(relation, terms[slot]): value for relation, slot, value in vouched}
        scope = _Scope(frozenset(given), known, tuple(answer) or None)
        goal, predicate = Literal(name, terms), self._compiler.predicates[name]
        has_table = is_tabled(predicate, goal, known_positions(terms, scope.bound))
        if predicate.role == "rule" and not predicate.recursive and (fills or not has_table):
            body = self._inline(goal, [], scope)
        else:
            body = self._solve([goal], scope)
        lines = [f"{local} = None" for local in sorted(self._reused)]
        if answer:
            lines += ["found = set()", "add = found.add", body, "return found"]
        else:
            lines += [f"return {body}"]
        header = f"def run({', '.join(variable.name for variable in given)}):"
        source = "\n".join([*self._loops, "\n    ".join([header, *lines])])
        links = {local: link for link, local in self._links.items() if local in source}
        verdict = {TRUE: True, FALSE: False}.get(body)
        return Unit(source, compile(source, f"<rule {name}>", "exec"), links, verdict)

    def _solve(self, goals: Sequence[Literal], scope: _Scope) -> str:
        if not goals:
            return TRUE if scope.answer is None else f"add({tuple_code(scope.answer)})"
        rest = list(goals)
        goal = rest.pop(self._compiler.planner.choose(goals, scope.bound))
        if goal.variables <= scope.bound:
            after = scope._replace(proved=scope.proved | {goal})
            return both(self._test(goal, scope), lambda: self._solve(rest, after))
        if goal.predicate == EQUAL:
            return self._join(goal, rest, scope)
        variables, linked, apart = split_connected(goal, rest, scope.bound)
        if (apart or scope.answer) and variables.isdisjoint(scope.answer or ()):
            exists = self._join(goal, linked, scope._replace(answer=None))
            return both(exists, lambda: self._solve(apart, scope))
        return self._join(goal, rest, scope)

    def _test(self, goal: Literal, scope: _Scope) -> str:
        if goal in scope.proved:
            return TRUE
        if goal.negated:
            return negate(self._test(goal._replace(negated=False), scope))
        if goal.predicate != EQUAL:
            return self._join(goal, [], scope._replace(answer=None))
        left, right = goal.terms
        if left == right or not goal.variables:
            return str(left == right)
        return f"{term_code(left)} == {term_code(right)}"

    def _join(self, goal: Literal, rest: list[Literal], scope: _Scope) -> str:
        """Find the values of the goal's open variables, and solve the rest for each."""
        if goal.predicate == EQUAL:
            value, variable = sorted(goal.terms, key=lambda t: t in goal.variables - scope.bound)
            assert isinstance(variable, Var)
            return self._solve_with({variable: value}, rest, scope)
        predicate = self._compiler.predicates[goal.predicate]
        known = known_positions(goal.terms, scope.bound)
        if predicate.role == "constant" and goal.variables.isdisjoint(scope.bound):
            return either(
                self._solve([*equations(goal.terms, row), *rest], scope)
                for row in predicate.rows
                if all(goal.terms[n] == row[n] for n in known)
            )
        if predicate.unique_key == (0,) and (goal.predicate, goal.terms[0]) in scope.known:
            value = scope.known[goal.predicate, goal.terms[0]]
            return self._solve([Literal(EQUAL, (goal.terms[1], value)), *rest], scope)
        if predicate.recursive and not is_tabled(predicate, goal, known):
            backwards = f"{goal.predicate}.reverse"
            reversible = len(goal.terms) - 1 in known and backwards in self._compiler.predicates
            way = backwards if reversible else f"{goal.predicate}.search"
            return self._join(Literal(way, goal.terms), rest, scope)
        if self._should_inline(predicate, goal, known, scope):
            return self._inline(goal, rest, scope)
        source = self._source(goal, scope)
        if all(isinstance(term, str) or term in scope.bound for term in source.terms):
            return both(self._contains(source, scope), lambda: self._solve(rest, scope))
        if source.shape == "one" and len(source.terms) == 1:
            return self._bind_one(goal, source, rest, scope)
        return self._semi_join(source, rest, scope) or self._loop(source, rest, scope)

    def _solve_with(self, values: Mapping[Var, Term], goals: list[Literal], scope: _Scope) -> str:
        answer = scope.answer and substitute(scope.answer, values)
        return self._solve([g.substitute(values) for g in goals], scope._replace(answer=answer))

    def _should_inline(
        self, predicate: Predicate, goal: Literal, known: set[int], scope: _Scope
    ) -> bool:
        if predicate.role != "rule" or predicate.is_rare or is_tabled(predicate, goal, known):
            return False
        # A listing calls a generator that has many rules: the set it returns has no duplicates.
        is_generator = scope.answer is not None and len(predicate.rules) > _FEW_RULES
        return self._budget > 0 and not scope.in_loop and not is_generator

    def _inline(self, goal: Literal, rest: list[Literal], scope: _Scope) -> str:
        rules = self._compiler.predicates[goal.predicate].rules
        self._budget -= len(rules)
        return either(self._solve([*unfold(r, goal, self._fresh), *rest], scope) for r in rules)

    def _source(self, goal: Literal, scope: _Scope) -> _Source:
        predicate = self._compiler.predicates[goal.predicate]
        terms, known = goal.terms, known_positions(goal.terms, scope.bound)

        def keyed(template: str, key: Sequence[int], shape: str) -> _Source:
            others = tuple(term for n, term in enumerate(terms) if n not in key)
            return _Source(template.format(tuple_code([terms[n] for n in key])), others, shape)

        if predicate.role == "fact":
            indexes = self._compiler.layout[goal.predicate]
            if index := best_index(indexes, known):
                shape = "one" if index.unique else "bucket"
                return keyed(self._link("get", index.number) + "({})", index.key, shape)
            return _Source(self._link("scan", indexes[0].number) + "()", terms, "bucket")
        if predicate.role == "constant":
            key = tuple(sorted(known))
            return keyed(self._link("constant", (goal.predicate, key)) + "({})", key, "bucket")
        if predicate.role == "computed":
            pattern = ", ".join(term_code(t) if n in known else "None" for n, t in enumerate(terms))
            return _Source(f"{self._link('compute', goal.predicate)}({pattern})", terms, "bucket")
        if is_tabled(predicate, goal, known):
            return self._table(predicate, terms, scope)
        slots = tuple(
            term if isinstance(term, str) else Slot.GIVEN if n in known else Slot.OPEN
            for n, term in enumerate(terms)
        )
        function = self._link("call", Query(goal.predicate, slots, (), self._query.optimize))
        given = ", ".join(t.name for t in terms if isinstance(t, Var) and t in scope.bound)
        others = tuple(term for n, term in enumerate(terms) if n not in known)
        return _Source(f"{function}({given})", others, "set")

    def _table(self, predicate: Predicate, terms: tuple[Term, ...], scope: _Scope) -> _Source:
        """Each combination of constants has a table of its own, keyed by the variables alone."""
        key = table_key(predicate)
        slots = tuple(
            Slot.OPEN if n not in key else term if isinstance(term, str) else Slot.GIVEN
            for n, term in enumerate(terms)
        )
        given = [term for term, slot in zip(terms, slots, strict=True) if slot is Slot.GIVEN]
        if predicate.is_shared and slots[0] is Slot.GIVEN:
            stand_in = f"{self._link('alike', None)}({term_code(given[0])})"
            given[0] = Var(self._once(stand_in, scope)[1])
        query = Query(predicate.name, slots, (), False, fills=True)
        others = tuple(term for n, term in enumerate(terms) if n not in key)
        known = sorted(known_positions(others, scope.bound))
        if len(known) in (0, len(others)):
            return _Source(
                f"{self._link('table', (query, ()))}[{tuple_code(given)}]", others, "set"
            )
        table, group = self._link("table", (query, tuple(known))), [others[n] for n in known]
        opened = tuple(term for n, term in enumerate(others) if n not in known)
        return _Source(f"{table}[{tuple_code(given)}][{tuple_code(group)}]", opened, "set")

    def _contains(self, source: _Source, scope: _Scope) -> str:
        if not source.terms:
            return f"{source.code} is not None" if source.shape == "one" else source.code
        wanted = tuple_code(source.terms)
        if source.shape == "one":
            return f"{self._once(source.code, scope)[1]} == {wanted}"
        if source.shape == "set":
            return f"{wanted} in {self._once(source.code, scope)[1]}"
        return f"{wanted} in ({source.code} or ())"

    def _bind_one(self, goal: Literal, source: _Source, rest: list[Literal], scope: _Scope) -> str:
        local, assignment = self._once(source.code, scope)
        found, variable = Var(local), source.terms[0]
        assert isinstance(variable, Var)
        if len(goal.terms) == 2 and goal.terms[1] == variable:
            scope = scope._replace(known={**scope.known, (goal.predicate, goal.terms[0]): found})
        then = self._solve_with({variable: found}, rest, scope.bind([found]))
        return both(f"{assignment} is not None", lambda: then)

    def _semi_join(self, source: _Source, rest: list[Literal], scope: _Scope) -> str | None:
        """If a table is to hold the source's one open variable too, meet the two as sets."""
        for other in rest if len(source.terms) == 1 else ():
            predicate = self._compiler.predicates.get(other.predicate)
            known = known_positions(other.terms, scope.bound)
            if other.negated or predicate is None or not is_tabled(predicate, other, known):
                continue
            if tuple(t for n, t in enumerate(other.terms) if n not in known) != source.terms:
                continue
            members = self._once(self._table(predicate, other.terms, scope).code, scope)[1]
            others = [goal for goal in rest if goal is not other]
            if others or scope.answer:
                met = f"{members}.intersection({source.code} or ())"
                return self._loop(_Source(met, source.terms, "set"), others, scope)
            if source.shape == "set":
                return f"not {members}.isdisjoint({source.code})"
            return f"((rows := {source.code}) and not {members}.isdisjoint(rows))"
        return None

    def _loop(self, source: _Source, rest: list[Literal], scope: _Scope) -> str:
        if not rest and scope.answer is None and _all_open(source.terms, scope):
            return source.code
        targets = [self._fresh("each") for _ in source.terms]
        goals = [*equations(source.terms, targets), *rest]
        used = set(scope.answer or ()).union(*(goal.variables for goal in goals))
        passed = sorted(variable.name for variable in scope.bound & used)
        passed += ["add"] if scope.answer else []
        constants = {key: value for key, value in scope.known.items() if isinstance(value, str)}
        body = self._solve(goals, scope._replace(known=constants, in_loop=True).bind(targets))
        if body == FALSE:
            return FALSE
        name = self._fresh("loop").name
        self._loops.append(
            f"def {name}({', '.join(['rows', *passed])}):\n"
            f"    for {tuple_code(targets)} in rows:\n"
            f"        if {body}:\n"
            f"            return True"
        )
        rows = "(rows,)" if source.shape == "one" else "rows"
        return f"((rows := {source.code}) and {name}({', '.join([rows, *passed])}))"

    def _once(self, code: str, scope: _Scope) -> tuple[str, str]:
        """A local for the value of `code`, and an expression that sets it if it is not set."""
        seen = code in self._locals
        local = self._locals.setdefault(code, self._fresh("value").name)
        if not seen or scope.in_loop:
            return local, f"({local} := {code})"
        self._reused.add(local)
        return local, f"({local} or ({local} := {code}))"

    def _link(self, kind: str, target: object) -> str:
        return self._links.setdefault(Link(kind, target), f"{kind}_{len(self._links)}_")

    def _fresh(self, hint: str) -> Var:
        return Var(f"{hint}_{next(self._numbers)}")


def _all_open(terms: Sequence[Term], scope: _Scope) -> bool:
    return len(set(terms)) == len(terms) and not known_positions(terms, scope.bound)
