"""What the answers about one value depend on, worked out from the rules alone.

The rules are walked with no facts at hand. Each variable holds not a value, but the places that its
value can come from: the subject of the question, a constant, or a column of some fact. Every fact
that a rule can read is noted on the way. The result may hold too much, and never too little.

`likeness.py` uses it to find values that get the same answers, and `reach.py` to follow the facts
from a subject, or back to the subjects that a change can affect.
"""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from policycore.datalog.program import EQUAL, Literal, Predicate, Rule, Term, Var


class Mark(Enum):
    SUBJECT = "the value that the question is about"
    ANY = "a value that is not followed, such as the principal who asks"
    ANSWER = "no value yet: the rules are to find it"
    __hash__ = object.__hash__  # an Enum's own is slow


class Cell(NamedTuple):
    """A column of a stored or computed relation."""

    relation: str
    position: int


Provenance = Mark | Cell | str  # where a value comes from. A string is a constant.
Goal = tuple[str, tuple[Mark, ...]]  # a predicate, with a mark for each column
_Values = frozenset[Provenance]
_Arguments = tuple[_Values, ...]

_OPEN: _Values = frozenset()
_ANY: _Values = frozenset([Mark.ANY])
_ABOUT_THE_SUBJECT, _FOLLOWED, _UNRELATED, _NOT_YET = range(4)


class Dependence:
    """With `everything`, it follows all that the goals read, and not only what names the subject.

    A value that is found through one of the `links`, such as a container, counts as a subject too.
    """

    def __init__(
        self,
        predicates: Mapping[str, Predicate],
        goals: Iterable[Goal],
        everything: bool = False,
        links: Iterable[str] = (),
    ) -> None:
        self.keys: dict[Cell, set[Provenance]] = {}  # the values that each cell is looked up by
        self.scanned: set[str] = set()  # the relations of which any row may be read
        self.subject_cells: set[Cell] = set()  # where the subject is looked for
        self.compared_with: set[Provenance] = set()  # the values that the subject may have to equal
        self.answers_with_subject = False
        self._predicates, self._everything, self._links = predicates, everything, set(links)
        self._calls: dict[str, dict[_Arguments, _Arguments | None]] = {}
        for name, marks in goals:
            given = tuple(_OPEN if each is Mark.ANSWER else frozenset([each]) for each in marks)
            for mark, values in zip(marks, self._ask(name, given) or (), strict=False):
                self.answers_with_subject |= mark is Mark.ANSWER and Mark.SUBJECT in values

    def _ask(self, name: str, given: _Arguments) -> _Arguments | None:
        """What each column can hold in an answer, or None if there can be no answer."""
        predicate = self._predicates[name]
        if predicate.role in ("fact", "computed"):
            return self._look_up(predicate, given)
        for position, values in enumerate(given):
            if Mark.SUBJECT in values:
                self.compared_with.update(row[position] for row in predicate.rows)
        if predicate.role == "rule" and (self._everything or Mark.SUBJECT in _OPEN.union(*given)):
            return self._call(predicate, given)
        return tuple(values or _ANY for values in given)

    def _look_up(self, predicate: Predicate, given: _Arguments) -> _Arguments:
        name = predicate.name
        with_subject = [Cell(name, n) for n, values in enumerate(given) if Mark.SUBJECT in values]
        self.subject_cells.update(with_subject)
        if len(with_subject) > 1:
            self.compared_with.update(with_subject)
        key = min(
            range(len(given)), key=lambda n: (not _is_followed(given[n]), n not in predicate.sorts)
        )
        is_keyed = _is_followed(given[key])
        if predicate.role == "computed" and not (is_keyed and {key, *predicate.inputs} == {0}):
            return tuple(values or _ANY for values in given)
        if is_keyed:
            self.keys.setdefault(Cell(name, key), set()).update(given[key])
        else:
            self.scanned.add(name)
        found = [values or frozenset([Cell(name, n)]) for n, values in enumerate(given)]
        if name in self._links and Mark.SUBJECT in given[0]:
            if given[1]:
                self._compare(frozenset([Mark.SUBJECT]), given[1])
            else:
                others = found[1] if len(given[0]) > 1 else _OPEN
                found[1] = others | {Mark.SUBJECT}
        return tuple(found)

    def _call(self, predicate: Predicate, given: _Arguments) -> _Arguments | None:
        calls = self._calls.setdefault(predicate.name, {})
        if given not in calls:
            calls[given], is_recursive, before = None, predicate.recursive, None
            while before != calls:  # a recursive rule may find more with what it has found
                before = calls.copy() if is_recursive else calls
                for each in list(calls) if is_recursive else [given]:
                    by_rule = [self._apply(rule, each) for rule in predicate.rules]
                    if found := [answer for answer in (*by_rule, calls[each]) if answer]:
                        calls[each] = tuple(_OPEN.union(*c) for c in zip(*found, strict=True))
        return calls[given]

    def _apply(self, rule: Rule, given: _Arguments) -> _Arguments | None:
        bound: dict[Var, _Values] = {}

        def values_of(terms: Iterable[Term]) -> _Arguments:
            return tuple(
                [frozenset([t]) if isinstance(t, str) else bound.get(t, _OPEN) for t in terms]
            )

        def bind(term: Term, values: _Values) -> None:
            (earlier,) = values_of([term])
            self._compare(earlier, values)
            if isinstance(term, Var):
                is_better = not earlier or (_is_followed(values) and _is_constant(earlier))
                bound[term] = values if is_better or not _is_followed(earlier) else earlier

        for term, values in zip(rule.head.terms, given, strict=True):
            if isinstance(term, str) and _is_constant(values) and term not in values:
                return None
            if values:
                bind(term, values)
        pending = list(rule.body)
        while pending:
            literal = min(pending, key=lambda each: self._turn(each, values_of(each.terms)))
            pending.remove(literal)
            passed = values_of(literal.terms)
            if literal.predicate == EQUAL:
                self._compare(*passed)
            elif answer := self._ask(literal.predicate, passed):
                for term, before, after in zip(literal.terms, passed, answer, strict=True):
                    if not before:
                        bind(term, after)
            elif not literal.negated:
                return None
        return values_of(rule.head.terms)

    def _turn(self, literal: Literal, given: _Arguments) -> int:
        """Any order is right. One that starts from the values which we follow says the most."""
        predicate = self._predicates.get(literal.predicate)
        if predicate is None or literal.negated:
            return _FOLLOWED if all(given) else _NOT_YET
        if not all(given[position] for position in predicate.inputs):
            return _NOT_YET
        if Mark.SUBJECT in _OPEN.union(*given):
            return _ABOUT_THE_SUBJECT
        if not given[-1] and predicate.recursive:  # a walk with no known end can lead anywhere
            return _UNRELATED
        # A privilege or a kind stands in too many facts to start from. A name does not.
        variables = (n for n, term in enumerate(literal.terms) if isinstance(term, Var))
        telling = predicate.sorts if predicate.role == "fact" else variables
        return _FOLLOWED if any(_is_followed(given[n]) for n in telling) else _UNRELATED

    def _compare(self, one: _Values, other: _Values) -> None:
        if Mark.SUBJECT in one:
            self.compared_with |= other
        if Mark.SUBJECT in other:
            self.compared_with |= one


def _is_followed(values: _Values) -> bool:
    return bool(values) and Mark.ANY not in values


def _is_constant(values: _Values) -> bool:
    return bool(values) and all(isinstance(each, str) for each in values)
