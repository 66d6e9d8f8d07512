"""Whether one form shows no row and no value that another does not. False means not proved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, lru_cache

from policycore.lineage.forms.implication import Implication
from policycore.lineage.forms.terms import (
    TRUE,
    UNORDERED,
    Input,
    Key,
    QueryForm,
    Term,
    conjuncts,
    connected,
    one_of_others,
)

_EXCERPTS = ("left()", "right()")
_NOT_COMPUTED = frozenset({"column", "others", "query", "unknown", "unresolved"})


class Leeway(IntEnum):
    """Which rows may be missing from the narrower of two queries."""

    NONE = 0  # with fewer rows it could show others, as under LIMIT or NOT EXISTS
    FILTERED = 1  # only those that a row filter hides: a total over chosen rows could tell more
    ANY = 2


class Shown:
    """Terms that a reader sees. `determines` says whether another can be worked out from them."""

    def __init__(self, terms: Iterable[Term], is_row_by_row: bool = False) -> None:
        self._is_row_by_row = is_row_by_row  # so totals can be worked out too
        self._terms = {part for term in terms for part in _recoverable(term)}
        self._others = [term for term in self._terms if term.op == "others"]
        self._excerpts = [term for term in self._terms if term.op in _EXCERPTS]
        nested: dict[Key, list[Term]] = defaultdict(list)
        for key, what in (term.args for term in self._terms if term.op == "column"):
            nested[key] += [what] if isinstance(what, Term) else []
        self._nested = {key: frozenset(terms) for key, terms in nested.items()}
        self.determines = cache(self._determines)

    def _determines(self, term: Term) -> bool:
        if term in self._terms or any(_is_shorter(term, each) for each in self._excerpts):
            return True
        if term.op == "others":
            return any(self._has_all(term, each) for each in self._others)
        if term.op == "column":
            key, what = term.args
            if any(one_of_others(each, _name(term)) == term for each in self._others):
                return True
            return isinstance(what, Term) and _shown(self._nested.get(key)).determines(what)
        if term.op == "mask":
            return self.determines(term.args[1])
        if term.op == "closed":
            return not term.tables
        if term.op == "over rows" and not self._is_row_by_row:
            return not term.columns and term.args[0].op != "count()"  # as max() of a constant mask
        return term.op not in _NOT_COMPUTED and all(map(self.determines, term.terms))

    def _has_all(self, rest: Term, shown: Term) -> bool:
        withheld = filter(None, (one_of_others(rest, name) for name in shown.args[1:]))
        return rest.args[0] == shown.args[0] and all(map(self.determines, withheld))


@lru_cache(maxsize=1024)  # or a stack of diamond-shaped views would be walked once for each path
def _shown(terms: frozenset[Term] | None) -> Shown:
    return Shown(terms or ())


class Narrowing:
    """It remembers its answers, which rest on the terms alone."""

    def __init__(self) -> None:
        self.implies = Implication(self.has_no_other_rows).holds
        self._within = cache(self._find_within)
        self.narrows = cache(self._narrows)
        self._is_masked = cache(self._find_is_masked)

    # Rows

    def has_no_other_rows(self, new: QueryForm, old: QueryForm) -> bool:
        return self._within(new.showing(()), old.showing(()), Leeway.ANY, False)

    def _find_within(self, new: QueryForm, old: QueryForm, leeway: Leeway, is_tested: bool) -> bool:
        """`is_tested` says that an enclosing query chooses rows by this one's values."""
        if new == old:
            return True
        if new.is_union != old.is_union or not self._summarizes_no_less(new, old, leeway):
            return False
        if old.summary.first or old.summary.kept != TRUE:
            leeway = Leeway.NONE
        elif old.summary.spans_rows and new.summary.spans_rows:
            leeway = min(leeway, Leeway.FILTERED)
        return self._chooses_no_more(new, old, leeway) and self._joins_no_more(
            new, old, leeway, is_tested
        )

    def _summarizes_no_less(self, new: QueryForm, old: QueryForm, leeway: Leeway) -> bool:
        now, was = new.summary, old.summary
        if now == was:
            return True
        if leeway < Leeway.ANY:
            is_alike = now._replace(groups=None) == was._replace(groups=None)
            groups = now.groups and was.groups and self._is_masked(now.groups, was.groups)
            return is_alike and bool(groups) and leeway == Leeway.FILTERED
        if was.first:
            is_alike = now._replace(first=None) == was._replace(first=None)
            return is_alike and now.first is not None and _is_shorter(now.first, was.first)
        if was.kept != TRUE:
            return now.groups == was.groups and self.implies(now.kept, was.kept)
        if was.groups is None or now.groups is None:
            return was.groups is None
        keys = Shown(was.groups.args)
        return all(
            keys.determines(key) or any(self._is_masked(key, each) for each in was.groups.args)
            for key in now.groups.args
        )

    def _chooses_no_more(self, new: QueryForm, old: QueryForm, leeway: Leeway) -> bool:
        now, was = (connected("and", [each.where, each.filters]) for each in (new, old))
        if not self.implies(now, was):
            return False
        if leeway == Leeway.NONE:
            return self.implies(was, now)
        # To leave out whole groups changes no total.
        keys = Shown(old.summary.groups.args if old.summary.groups else ())
        return leeway == Leeway.ANY or all(
            self.implies(was, each) or keys.determines(each) for each in conjuncts(new.where)
        )

    def _joins_no_more(
        self, new: QueryForm, old: QueryForm, leeway: Leeway, is_tested: bool
    ) -> bool:
        added, dropped = (a.inputs.keys() - b.inputs.keys() for a, b in ((new, old), (old, new)))
        if (added or dropped) and leeway < Leeway.ANY:
            return False
        if new.is_union and added:
            return False
        if not new.is_union and (
            any(old.inputs[key].join != "LEFT" for key in dropped)
            or any(new.inputs[key].join not in ("", "LEFT", "SEMI", "ANTI") for key in added)
        ):
            return False
        tested = _keys_in(new.where, new.summary.kept, *(each.on for each in new.inputs.values()))
        chosen_by = _keys_in(new.where, new.summary.kept)
        return all(
            self._input_within(
                new.inputs[key],
                old.inputs[key],
                leeway,
                is_tested or key in (chosen_by if new.inputs[key].join else tested),
            )
            for key in new.inputs.keys() & old.inputs.keys()
        )

    def _input_within(self, new: Input, old: Input, leeway: Leeway, is_tested: bool) -> bool:
        if new == old:
            return True
        if new.join != old.join:
            return False
        # A row that loses its partner in an outer join gets NULLs, which a test may let through.
        if new.join not in ("", "SEMI") and (new.join != "LEFT" or is_tested):
            leeway = Leeway.NONE
        if not self.implies(new.on, old.on):
            return False
        if leeway < Leeway.ANY and not self.implies(old.on, new.on):
            return False
        if isinstance(new.source, QueryForm) and isinstance(old.source, QueryForm):
            return self._within(new.source, old.source, leeway, is_tested)
        return new.source == old.source

    # Values

    def new_columns(self, new: QueryForm, old: QueryForm) -> list[tuple[str, Term]]:
        """The outputs of `new` that may tell what those of `old` did not."""
        shown = Shown((term for _, term in old.outputs), old.is_plain)
        by_name, kept = dict(old.outputs), {term for _, term in new.outputs}
        gone = [term for _, term in old.outputs if term not in kept]
        return [
            (name, term)
            for name, term in new.outputs
            if not shown.determines(term)
            and not (name in by_name and self.narrows(term, by_name[name]))
            and not (term.op == "mask" and self._is_masked_from(term, shown))
            and not (name not in by_name and any(self._is_masked(term, each) for each in gone))
        ]

    def _is_masked_from(self, mask: Term, shown: Shown) -> bool:
        return shown.determines(mask.args[0]) and self.narrows(mask, mask.args[0])

    def _narrows(self, new: Term, old: Term) -> bool:
        """Whether one expression, put in place of another, tells no more."""
        if Shown([old]).determines(new):
            return True
        if new.op == "mask":
            value, result = new.args
            if old.op == "mask":
                return value == old.args[0] and self.narrows(result, old.args[1])
            return value == old and all(each.columns <= old.columns for each in result.results())
        if new.op == old.op == "column" and new.args[0] == old.args[0]:
            inner = [each.args[1] for each in (new, old) if isinstance(each.args[1], Term)]
            return len(inner) == 2 and self.narrows(*inner)
        if new.op == "if" and any(each.columns for each in new.results()):
            return self._chooses_less(new, old)
        return self._is_masked(new, old)

    def _chooses_less(self, new: Term, old: Term) -> bool:
        test, then, otherwise = new.args
        if self.narrows(then, old) and self.narrows(otherwise, old):
            return True
        if old.op != "if" or not (self.narrows(then, old.args[1])):
            return False
        if not (self.implies(test, old.args[0]) and self.narrows(otherwise, old.args[2])):
            return False
        return self.implies(old.args[0], test) or self.narrows(otherwise, old.args[1])

    def _find_is_masked(self, new: Term, old: Term) -> bool:
        """The same expression, but for more masks and row filters on what it reads."""
        if new == old or new.op == "mask":
            return new == old or self.narrows(new, old)
        if new.op != old.op or len(new.args) != len(old.args):
            return False
        pairs: Iterable[tuple[object, object]] = zip(new.args, old.args, strict=True)
        if isinstance(new, QueryForm) and isinstance(old, QueryForm):
            if not self._within(new.showing(()), old.showing(()), Leeway.FILTERED, False):
                return False
            pairs = list(pairs)[1:]
        elif new.op in UNORDERED:
            gone = set(old.args) - set(new.args)
            changed = set(new.args) - set(old.args)
            return all(any(self._is_masked(a, b) for b in gone) for a in changed)
        return all(
            self._is_masked(a, b) if isinstance(a, Term) and isinstance(b, Term) else a == b
            for a, b in pairs
        )


def _recoverable(term: Term) -> Iterator[Term]:
    """A term, and the parts of it that can be read off."""
    yield term
    varying = [each for each in term.terms if each.op != "text"]
    if term.op == "mask":
        yield from _recoverable(term.args[1])
    elif term.op == "each" or (term.op == "concat" and len(varying) == 1):
        yield from (part for each in varying for part in _recoverable(each))


def _is_shorter(new: Term, old: Term) -> bool:
    """The same but for a smaller number at the end, as in right(v, 2) or LIMIT 5."""
    if new.op != old.op or new.op not in (*_EXCERPTS, "first"):
        return False
    length, was = (each.args[2 if new.op == "first" else 1] for each in (new, old))
    is_alike = [a for a in new.args if a is not length] == [a for a in old.args if a is not was]
    if not (is_alike and length and was and length.op == was.op == "number"):
        return False
    return 0 <= float(length.args[0]) <= float(was.args[0])


def _name(term: Term) -> str:
    what = term.args[1] if term.op == "column" else ""
    return _name(what) if isinstance(what, Term) else str(what)


def _keys_in(*terms: Term) -> set[Key]:
    return {each.args[0] for term in terms for each in term.walk() if each.op == "column"}
