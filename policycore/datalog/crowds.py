"""Answers a question for every person in every place at once.

A rule is run once, with two of its variables standing for all the people and all the places. The
pairs for which a condition holds are the bits of an integer, so `&` joins two conditions and `|`
two rules. A condition that has neither variable is put to the ordinary evaluator.

This assumes nothing of the rules. One that asks about people in a new way is at worst asked once
for each of them.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import Enum
from functools import cache, cached_property, partial
from itertools import product
from typing import Any

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.compiler import compiler_for
from policycore.datalog.evaluator import Evaluator, Query, Slot
from policycore.datalog.program import EQUAL, Literal, Program, Row, Rule, Term, Var, substitute
from policycore.datalog.store import Store
from policycore.walks import reachable

Bits = int  # a bit for each person, and that again for each place
Answers = dict[Row, Bits]  # by the values of the open columns

_MOST_REMEMBERED_BITS = 1 << 30
_FEW_PEOPLE = 16  # to ask about each of them is quicker than to ask backwards
_BITS_OF_AN_ENTRY = 4000  # what a remembered answer takes beside its own bits


class Axis(Enum):
    PERSON = Var("<person>")
    PLACE = Var("<place>")
    __hash__ = object.__hash__  # an Enum's own is slow


Slots = tuple[Slot | Axis | str, ...]  # a string is a constant, for which a rule is planned apart
_Step = Callable[["Crowd", Row, Bits, Answers], None]  # given the values that are bound so far
_AXES: dict[Term, Axis] = {axis.value: axis for axis in Axis}


class _Call:
    """A predicate with a binding pattern. There is one object for each, which is quick to hash."""

    def __init__(self, program: Program, predicate: str, slots: Slots) -> None:
        self.program, self.predicate, self.slots = program, predicate, slots

    @cached_property
    def plans(self) -> list[_Step] | None:
        """None if the ordinary evaluator must be asked, person by person or backwards."""
        predicate = compiler_for(self.program).written.get(self.predicate)
        if predicate is None or predicate.role != "rule" or predicate.recursive:
            return None
        if predicate.table_key is not None and Axis.PERSON not in self.slots:
            return None  # it remembers its answers
        arguments: list[Term] = [Var(f"<{n}>") for n in range(self.slots.count(Slot.GIVEN))]
        rules = [_called(rule, self.slots, arguments) for rule in predicate.rules]
        if any(term in _AXES for _, answer in rules for term in answer):
            return None  # bits cannot say that an answer is the person or the place itself
        return [step for rule in rules for step in _steps(self.program, *rule, arguments)]


_call = cache(_Call)


class Crowd:
    """It remembers what it finds, so call `forget` after a change."""

    def __init__(
        self,
        program: Program,
        evaluator: Evaluator,
        people: Sequence[str],
        places: Sequence[str],
        among: Collection[str] | None = None,
    ) -> None:
        """With `among`, the answers are right only for those of the people."""
        self._asked = people if among is None else list(among)
        self._program, self._evaluator = program, evaluator
        self._people, self._places = people, places
        self._number = {name: number for number, name in enumerate(people)}
        self._width = len(people) // 8 + 1  # in bytes, of one place
        self.everyone = self.bits(among, None)
        self._most = _MOST_REMEMBERED_BITS // (self._width * 8 * len(places) + _BITS_OF_AN_ENTRY)
        self.functions = _Functions(evaluator)
        self._subject = ""
        # What is about the subject is needed only until the next one. The rest serves them all.
        self._of_subject: dict[tuple[_Call, Row], Answers] = {}
        self._of_others: dict[tuple[_Call, Row], Answers] = {}
        self._finders: dict[_Call, Callable[..., Collection[str]]] = {}

    def ask(self, subject: str, predicate: str, pattern: Sequence[Axis | str | None]) -> Answers:
        """The pattern has None for each open column. Do not change the result."""
        if subject != self._subject:
            self._subject, self._of_subject = subject, {}
        constants = _constants(self._program)
        given = tuple([e for e in pattern if isinstance(e, str) and e not in constants])
        slots = [Slot.OPEN if e is None else Slot.GIVEN if e in given else e for e in pattern]
        return self.answers(_call(self._program, predicate, tuple(slots)), given)

    def by_place(self, bits: Bits) -> list[int]:
        """For each place, its people, with a bit for each."""
        width = self._width * 8
        return [bits >> (n * width) & ((1 << width) - 1) for n in range(len(self._places))]

    def first(self, bits: Bits) -> tuple[str, str]:
        """One of these pairs of a person and a place."""
        place, person = divmod((bits & -bits).bit_length() - 1, self._width * 8)
        return self._people[person], self._places[place]

    def forget(self, relations: Collection[str]) -> None:
        """Forget what rests on any of these stored relations."""
        names, self._of_subject = frozenset(relations), {}
        for key in [k for k in self._of_others if _rests_on(k[0], names)]:
            del self._of_others[key]
        self._finders = {c: f for c, f in self._finders.items() if not _rests_on(c, names)}

    def learn_from(self, other: "Crowd") -> None:
        """Remember what another crowd of the same people and places does. It must be true here."""
        self._of_others, self.everyone = other._of_others.copy(), other.everyone

    def answers(self, call: _Call, given: Row) -> Answers:
        remembered = self._of_subject if self._subject in given else self._of_others
        if (found := remembered.get((call, given))) is not None:
            return found
        found = {}
        if (plans := call.plans) is None:
            self._ask_evaluator(call, given, found)
        for step in plans or ():
            step(self, given, self.everyone, found)
        for row in found:  # most conditions hold for all or none, and `&` can then be left out
            if found[row] == self.everyone:
                found[row] = self.everyone
        if len(remembered) > self._most:
            remembered.clear()
        remembered[call, given] = found
        return found

    def _ask_evaluator(self, call: _Call, given: Row, found: Answers) -> None:
        slots, values = call.slots, iter(given)
        pattern = [next(values) if each is Slot.GIVEN else each for each in slots]
        opened = [n for n, each in enumerate(slots) if each is Slot.OPEN]
        at = slots.index(Axis.PERSON) if Axis.PERSON in slots else None
        predicate = self._program.predicates.get(call.predicate)
        is_backwards = (
            predicate is not None
            and slots.count(Axis.PERSON) == 1
            and at not in predicate.inputs
            and len(self._asked) > _FEW_PEOPLE
        )
        if is_backwards and not opened and Axis.PLACE not in slots:  # as for a group's members
            if call not in self._finders:
                self._finders[call] = self._finder(call)
            if answers := self._finders[call](*given):
                found[()] = self.bits(answers, None)
            return
        people: Sequence[str | None] = [None] if at is None or is_backwards else self._asked
        places: Sequence[str | None] = self._places if Axis.PLACE in slots else [None]
        named: dict[tuple[Row, str | None], list[str]] = {}
        for place, person in product(places, people):
            filled = {Axis.PERSON: person, Axis.PLACE: place, Slot.OPEN: None}
            asked: list[Any] = [each if isinstance(each, str) else filled[each] for each in pattern]
            if predicate is None:
                rows = [tuple(asked)] if asked[0] == asked[1] else []
            else:
                rows = self._evaluator.rows(call.predicate, *asked)
            for row in rows:
                listed = named.setdefault((tuple([row[n] for n in opened]), place), [])
                listed += () if at is None else (row[at],)
        for (answer, place), listed in named.items():
            bits = self.bits(None if at is None else listed, place)
            found[answer] = found.get(answer, 0) | bits

    def _finder(self, call: _Call) -> Callable[..., Collection[str]]:
        """From the given values to the people, for a condition with no other open column."""
        name, prepare = call.predicate, self._evaluator.prepare
        slots = tuple(Slot.OPEN if isinstance(each, Axis) else each for each in call.slots)
        is_reversible = f"{name}.reverse" in compiler_for(self._program).predicates
        is_compiled = isinstance(self._evaluator, CompiledEvaluator)
        if not (is_reversible and is_compiled and slots == (Slot.OPEN, Slot.GIVEN)):
            return prepare(Query(name, slots))
        # Walks back from many ends share most of their steps. See `recursion.py` for these parts.
        starts_at = cache(prepare(Query(f"{name}.base", slots)))
        comes_from = cache(prepare(Query(f"{name}.back.step", ("", Slot.GIVEN, Slot.OPEN))))
        return lambda end: set[str]().union(*map(starts_at, reachable([end], comes_from)))

    def bits(self, people: Iterable[str] | None, place: str | None) -> Bits:
        """None stands for all the people, or all the places."""
        if people is None:
            people_bytes = ((1 << len(self._people)) - 1).to_bytes(self._width, "little")
        else:
            marked = bytearray(self._width)
            for number in map(self._number.get, people):
                if number is not None:
                    marked[number >> 3] |= 1 << (number & 7)
            people_bytes = bytes(marked)
        nobody = bytes(self._width)
        parts = (people_bytes if place in (None, each) else nobody for each in self._places)
        return int.from_bytes(b"".join(parts), "little")


class _Functions(dict[_Call, Callable[..., Any]]):
    """The ordinary evaluator's function for each condition that has neither of the variables."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._prepare = evaluator.prepare

    def __missing__(self, call: _Call) -> Callable[..., Any]:
        slots = tuple(each for each in call.slots if not isinstance(each, Axis))
        query = Query(call.predicate, slots, (), False)
        if call.predicate != EQUAL:
            return self.setdefault(call, self._prepare(query))
        constants = (each for each in slots if isinstance(each, str))
        return self.setdefault(call, partial(operator.eq, *constants))


@cache
def _rests_on(call: _Call, relations: frozenset[str]) -> bool:
    needed = () if call.predicate == EQUAL else call.program.needed_by([call.predicate])
    return any(each.name in relations for each in needed)


@cache
def _constants(program: Program) -> frozenset[str]:
    return frozenset(
        value for each in program.predicates.values() for r in each.rows for value in r
    )


@cache
def _without_facts(program: Program) -> Evaluator:
    return CompiledEvaluator(Store(program))


@cache
def _is_fixed(program: Program, predicate: str) -> bool:
    """Whether its answers are the same whatever the facts."""
    return all(each.role in ("rule", "constant") for each in program.needed_by([predicate]))


def _called(rule: Rule, slots: Slots, arguments: list[Term]) -> tuple[list[Literal], list[Term]]:
    """The rule's body and its answer, in the caller's terms."""
    passed, renamed, tests = iter(arguments), dict[Var, Term](), list[Literal]()
    for term, slot in zip(rule.head.terms, slots, strict=True):
        if slot is not Slot.OPEN:
            given = (
                slot
                if isinstance(slot, str)
                else next(passed)
                if slot is Slot.GIVEN
                else slot.value
            )
            if isinstance(term, str) or renamed.setdefault(term, given) != given:
                tests.append(Literal(EQUAL, (given, term)))
    head = zip(substitute(rule.head.terms, renamed), slots, strict=True)
    body = [each.substitute(renamed) for each in (*tests, *rule.body)]
    return body, [term for term, slot in head if slot is Slot.OPEN]


def _steps(
    program: Program, body: list[Literal], answer: list[Term], bound: list[Term]
) -> list[_Step]:
    """The ways to run the rest of a body. `bound` has the variables that have values, in order."""
    if not body:
        return [
            _conclusion([term if isinstance(term, str) else bound.index(term) for term in answer])
        ]
    (name, terms, negated), *rest = body
    slots = tuple(
        t if isinstance(t, str) else _AXES.get(t) or (Slot.GIVEN if t in bound else Slot.OPEN)
        for t in terms
    )
    opened: list[Term] = []
    for term in (term for term, slot in zip(terms, slots, strict=True) if slot is Slot.OPEN):
        if term in opened:  # a variable that stands twice
            opened.append(Var(f"<again {len(rest)} {len(opened)}>"))
            rest.insert(0, Literal(EQUAL, (opened[-1], term)))
        else:
            opened.append(term)
    if (rows := _known_ahead(program, name, slots)) is not None:
        values = [
            dict(zip(opened, row, strict=True)) for row in ([()] * (not rows) if negated else rows)
        ]
        ways = [([e.substitute(v) for e in rest], [*substitute(answer, v)]) for v in values]  # type: ignore[arg-type]
        return [step for way in ways for step in _steps(program, *way, bound)]
    call = _call(program, name, slots)
    given_from = _getter([bound.index(term) for term in terms if term in bound])
    after = _steps(program, rest, answer, [*bound, *opened])
    return [_step(call, given_from, negated, _all_of(after))] if after else []


def _known_ahead(program: Program, name: str, slots: Slots) -> list[Row] | None:
    """The values of the open columns, for a condition on constants alone."""
    if not all(isinstance(each, str) or each is Slot.OPEN for each in slots):
        return None
    if name == EQUAL:
        return [()] * (slots[0] == slots[1])
    if not _is_fixed(program, name):
        return None
    rows = _without_facts(program).ask(name, *[e if isinstance(e, str) else None for e in slots])
    return [
        tuple(v for v, slot in zip(row, slots, strict=True) if slot is Slot.OPEN) for row in rows
    ]


def _conclusion(answer: list[str | int]) -> _Step:
    """Each part of the answer is a constant, or the position of a value."""

    def conclude(_: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        row = tuple([e if isinstance(e, str) else values[e] for e in answer]) if answer else ()
        found[row] = found[row] | bits if row in found else bits

    return conclude


def _all_of(steps: list[_Step]) -> _Step:
    def each_in_turn(crowd: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        for step in steps:
            step(crowd, values, bits, found)

    return steps[0] if len(steps) == 1 else each_in_turn


def _step(call: _Call, given_from: Callable[[Row], Row], negated: bool, then: _Step) -> _Step:
    opened = call.slots.count(Slot.OPEN)

    def test(crowd: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        if bool(crowd.functions[call](*given_from(values))) != negated:
            then(crowd, values, bits, found)

    def search(crowd: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        for each in crowd.functions[call](*given_from(values)):
            then(crowd, values + (each if opened > 1 else (each,)), bits, found)

    def narrow(crowd: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        for row, holders in crowd.answers(call, given_from(values)).items():
            everyone = crowd.everyone
            if (
                left := bits
                if holders is everyone
                else holders
                if bits is everyone
                else bits & holders
            ):
                then(crowd, values + row, left, found)

    def exclude(crowd: Crowd, values: Row, bits: Bits, found: Answers) -> None:
        holders = crowd.answers(call, given_from(values)).get(())
        if left := bits ^ (bits & holders) if holders else bits:
            then(crowd, values, left, found)

    if any(isinstance(slot, Axis) for slot in call.slots):
        return exclude if negated else narrow
    return search if opened else test


def _getter(positions: list[int]) -> Callable[[Row], Row]:
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
