"""What tracing knows about values and the relations that hold them, and how that combines."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from .model import Exposure


class Trace(NamedTuple):
    """What a reader gets of a column or an expression, and where that comes from."""

    exposure: Exposure
    sources: frozenset[tuple[str, str]] | None  # (table, column); None if they cannot be told
    personal: bool = False  # it may depend on who the caller is
    is_certain: bool = True  # if false, it may come from only some of `sources`


CONSTANT = Trace("masked", frozenset())
COMPUTED = Trace("depends", frozenset())  # no constant, yet from no column: count(*), rand()
UNTRACED = Trace("depends", None)


def common_exposure(exposures: Iterable[Exposure]) -> Exposure:
    """The exposure of a value that is sometimes one of these and sometimes another."""
    distinct = set(exposures)
    return distinct.pop() if len(distinct) == 1 else "depends"


def one_of(values: Sequence[Trace]) -> Trace:
    """A value that is each of these in some rows, as in a union."""
    known = [value.sources for value in values if value.sources is not None]
    return Trace(
        common_exposure(value.exposure for value in values),
        frozenset().union(*known) if len(known) == len(values) else None,
        any(value.personal for value in values),
        all(value.is_certain for value in values),
    )


def derived_from(values: Sequence[Trace]) -> Trace:
    """A value computed from these. It is masked if they all are, and is never clear."""
    return one_of([CONSTANT, *values])


def ambiguous(candidates: Sequence[Trace]) -> Trace:
    """A value that is just one of these, though we cannot tell which."""
    value = one_of(candidates)
    agreed = all(candidate.sources == value.sources for candidate in candidates)
    return value if agreed else value._replace(is_certain=False)


@dataclass(frozen=True)
class Relation:
    """The columns of a table or a query.

    If some columns are not known, `unlisted` gives the trace for any other lower-case name, and
    positions mean nothing. `personal` says that the set of rows depends on who the caller is.
    """

    columns: tuple[tuple[str, Trace], ...] = ()
    unlisted: Callable[[str], Trace | None] | None = None
    personal: bool = False

    @cached_property
    def listed(self) -> dict[str, Trace]:
        """The known columns by lower-case name. The first of a name wins."""
        return {name.lower(): value for name, value in reversed(self.columns)}

    def get(self, name: str) -> Trace | None:
        """The column of this lower-case name, or None if there is certainly none."""
        return self.listed.get(name) or (self.unlisted(name) if self.unlisted else None)

    def values(self) -> list[Trace]:
        """Every column's value, with one that stands for all the unlisted."""
        return [value for _, value in self.columns] + ([UNTRACED] if self.unlisted else [])

    def without(self, names: Collection[str]) -> "Relation":
        """All but the columns of these lower-case names."""
        if not names:
            return self
        kept = tuple(column for column in self.columns if column[0].lower() not in names)
        unlisted = self.unlisted and (lambda name: None if name in names else self.get(name))
        return Relation(kept, unlisted, self.personal)

    def renamed(self, names: Sequence[str]) -> "Relation":
        """With new names by position, if any are given."""
        if not names:
            return self
        columns = tuple(zip(names, self._by_position(len(names)), strict=True))
        return Relation(columns, personal=self.personal)

    def blurred(self) -> "Relation":
        """The same rows, after something that we cannot follow has rearranged the columns."""
        value = one_of([COMPUTED, *self.values()])._replace(is_certain=False)
        return Relation((), lambda _name: value, self.personal)

    def stacked_on(self, other: "Relation") -> "Relation":
        """The rows of both, matched by position, under this one's names."""
        if self.unlisted:
            return side_by_side([self, other]).blurred()
        below = other._by_position(len(self.columns))
        columns = tuple(
            (name, one_of([value, under]))
            for (name, value), under in zip(self.columns, below, strict=True)
        )
        return Relation(columns, personal=self.personal or other.personal)

    def made_personal(self, personal: bool) -> "Relation":
        """The same relation, marked as depending on the caller if `personal` is true."""
        return replace(self, personal=True) if personal else self

    def with_personal_values(self) -> "Relation":
        """The same relation, in which the caller decides whether each value is NULL."""

        def unlisted(name: str) -> Trace | None:
            return (value := self.get(name)) and value._replace(personal=True)

        columns = tuple((name, value._replace(personal=True)) for name, value in self.columns)
        return Relation(columns, self.unlisted and unlisted, self.personal)

    def _by_position(self, count: int) -> list[Trace]:
        if self.unlisted or len(self.columns) != count:
            return [one_of([UNTRACED, *self.values()])] * count
        return self.values()


OPAQUE = Relation((), lambda _name: UNTRACED)

# A table or a view, and whether it may withhold rows from the reader.
Traced = tuple[Relation, bool]


def side_by_side(relations: Sequence[Relation]) -> Relation:
    """The columns of each in turn, as in a join or a select list."""
    lookups = [relation.unlisted for relation in relations if relation.unlisted]

    @cache  # or a stack of diamond-shaped views would be walked once for each path through it
    def unlisted(name: str) -> Trace | None:
        candidates = [value for lookup in lookups if (value := lookup(name))]
        return ambiguous(candidates) if candidates else None

    return Relation(
        tuple(column for relation in relations for column in relation.columns),
        unlisted if lookups else None,
        any(relation.personal for relation in relations),
    )
