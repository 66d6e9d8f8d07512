"""Whether one condition holds only where another does. False means that it was not proved."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from policycore.lineage.forms.terms import FALSE, NULL, QueryForm, Term

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_STRICT = frozenset({"eq", "neq", "lt", "lte", "like", "ilike"})  # never true of NULL


class _Bound(NamedTuple):
    subject: Term
    value: Decimal | str
    sides: str  # where the subject lies: some of "<", "=" and ">"


class Implication:
    """`within` says whether a subquery finds only rows that another finds."""

    def __init__(self, within: Callable[[QueryForm, QueryForm], bool]) -> None:
        self._within = within
        self.holds = cache(self._holds)

    def _holds(self, given: Term, wanted: Term) -> bool:
        if given in (wanted, FALSE):
            return True
        if wanted.op == "and":
            known = set(given.args) if given.op == "and" else set()
            return all(each in known or self.holds(given, each) for each in wanted.args)
        if given.op == "or":
            allowed = set(wanted.args) if wanted.op == "or" else set()
            return all(each in allowed or self.holds(each, wanted) for each in given.args)
        if given.op == "and" and any(self.holds(each, wanted) for each in given.args):
            return True
        if wanted.op == "or":
            return given in wanted.args or any(self.holds(given, each) for each in wanted.args)
        return self._of_subqueries(given, wanted) or _of_values(given, wanted)

    def _of_subqueries(self, given: Term, wanted: Term) -> bool:
        if given.op != wanted.op:
            return False
        if given.op == "not" and given.args[0].op == wanted.args[0].op == "exists":
            return self.holds(wanted.args[0], given.args[0])
        if given.op == "if":
            branches = zip(given.args[1:], wanted.args[1:], strict=True)
            return given.args[0] == wanted.args[0] and all(self.holds(*each) for each in branches)
        if given.op not in ("exists", "in"):
            return False
        *subject, query = given.args
        *other_subject, other = wanted.args
        is_alike = subject == other_subject and query.args[1:] == other.args[1:]
        is_row_by_row = not (query.summary.spans_rows or other.summary.spans_rows)
        return is_alike and is_row_by_row and self._within(query, other)


def _of_values(given: Term, wanted: Term) -> bool:
    if wanted.op == "not" and (test := wanted.args[0]).op == "is" and test.args[1] == NULL:
        return given.op in _STRICT and test.args[0] in given.args
    if wanted.op == "like" and (prefix := _prefix(wanted)) is not None:
        texts = [each.args[0] for each in given.terms if each.op == "text"]
        is_about_it = (
            given.op in ("eq", "like") and wanted.args[0] in given.args[: 1 + (given.op == "eq")]
        )
        return is_about_it and len(texts) == 1 and texts[0].startswith(prefix)
    tight, loose = _bound(given), _bound(wanted)
    if not (tight and loose) or tight.subject != loose.subject:
        return False
    if type(tight.value) is not type(loose.value):
        return False
    if tight.value == loose.value:
        return set(tight.sides) <= set(loose.sides)
    side, away = "<>" if tight.value < loose.value else "><"  # type: ignore[operator]
    return side in loose.sides and away not in tight.sides


def _prefix(like: Term) -> str | None:
    pattern = like.args[1]
    found = re.fullmatch(r"([^%_\\]*)%", pattern.args[0]) if pattern.op == "text" else None
    return found[1] if found else None


def _bound(test: Term) -> _Bound | None:
    sides = {"eq": ("=", "="), "neq": ("<>", "<>"), "lt": ("<", ">"), "lte": ("<=", ">=")}
    if test.op in sides and len(test.args) == 2:
        for position in (0, 1):
            if (value := _ordered_value(test.args[1 - position])) is not None:
                return _Bound(test.args[position], value, sides[test.op][position])
    return None


def _ordered_value(term: Term) -> Decimal | str | None:
    """Numbers and dates. How other text sorts rests on a collation."""
    if term.op == "cast()" and term.args[1] == Term("type", "date"):
        term = term.args[0]
    if term.op == "number":
        return Decimal(term.args[0])
    return str(term.args[0]) if term.op == "text" and _DATE.fullmatch(term.args[0]) else None
