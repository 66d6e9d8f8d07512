"""What a check returns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from policycore.errors import Origin


class Protection(NamedTuple):
    """A function that stands between a reader and a table.

    `arguments` are SQL text: columns of `table`, or constants. A mask is passed its own column
    first, and that is not among them. `policy` is None for one that is set on the table itself.
    """

    function: str
    arguments: tuple[str, ...]
    table: str
    column: str | None
    policy: str | None
    origin: Origin

    @property
    def source(self) -> str:
        """The statement or policy that it comes from, in words."""
        return f"policy {self.policy}, {self.origin}" if self.policy else f"set at {self.origin}"

    def on(self, table: str) -> Self:
        function, arguments, _, *rest = self
        return tuple.__new__(type(self), (function, arguments, table, *rest))

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"origin": self.origin._asdict()}


class Mask(Protection):
    """A column mask."""

    __slots__ = ()


class RowFilter(Protection):
    """A row filter. Its `column` is None."""

    __slots__ = ()


class Masks(Mapping[str, Mask]):
    """Masks by column. As in SQL, a column is found in any letter case.

    Tables with the same masks share one mapping, and `table` says which table this one is for.
    """

    __slots__ = ("_masks", "_table")

    def __init__(self, masks: Mapping[str, tuple[str, Mask]], table: str | None = None) -> None:
        self._masks = masks  # by the column in lower case
        self._table = table

    @classmethod
    def of(cls, masks: Mapping[str, Mask]) -> "Masks":
        return cls({column.lower(): (column, mask) for column, mask in masks.items()})

    def on(self, table: str) -> "Masks":
        return Masks(self._masks, table)

    def are_on(self, table: str) -> bool:
        if self._table is not None:
            return self._table == table
        return all(mask.table == table for _, mask in self._masks.values())

    def only(self, columns: Iterable[str]) -> "Masks":
        """Those on these columns, which are in lower case."""
        masks = self._masks
        return Masks({c: masks[c] for c in sorted(columns) if c in masks}, self._table)

    def functions(self) -> tuple[tuple[str, str], ...]:
        """Each column, with the name of the function that masks it."""
        return tuple([(column, mask.function) for column, mask in self._masks.values()])

    def __getitem__(self, column: str) -> Mask:
        mask = self._masks[column.lower()][1]
        return mask if self._table is None else mask.on(self._table)

    def __iter__(self) -> Iterator[str]:
        return (column for column, _ in self._masks.values())

    def __len__(self) -> int:
        return len(self._masks)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True, slots=True)
class Decision:
    """The answer of a check. It is true only if allowed with no mask or filter to apply.

    So `if check(...)` cannot leak protected data. For a view, `masks` and `row_filters` are those
    of the tables below it. A mask is listed under each column of the view that derives from it, or
    else under its own column's full name.
    """

    allowed: bool
    masks: Masks = field(default_factory=lambda: Masks({}))
    row_filters: tuple[RowFilter, ...] = ()
    # Views on the way whose queries no source gives.
    unknown_views: tuple[str, ...] = field(default=(), repr=False)

    @property
    def row_filter(self) -> RowFilter | None:
        """A table has at most one. Below a view, this is the first of `row_filters`."""
        return self.row_filters[0] if self.row_filters else None

    def on(self, table: str) -> "Decision":
        """This decision, for another table that has the same masks and row filter."""
        filters = self.row_filters and tuple([each.on(table) for each in self.row_filters])
        other = object.__new__(Decision)  # a frozen class's own `__init__` takes as long as a check
        _set_allowed(other, self.allowed)
        _set_masks(other, self.masks.on(table))
        _set_row_filters(other, filters)
        _set_unknown_views(other, ())
        return other

    def through(self, unknown_views: Iterable[str]) -> "Decision":
        return Decision(self.allowed, self.masks, self.row_filters, tuple(sorted(unknown_views)))

    def __bool__(self) -> bool:
        return self is ALLOWED or (
            self.allowed and not (self.masks or self.row_filters or self.unknown_views)
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "allowed": self.allowed,
            "masks": {column: mask.to_dict() for column, mask in self.masks.items()},
            "row_filter": self.row_filter and self.row_filter.to_dict(),
            "row_filters": [each.to_dict() for each in self.row_filters],
            **({"unknown_views": list(self.unknown_views)} if self.unknown_views else {}),
        }


_set_allowed, _set_masks, _set_row_filters, _set_unknown_views = (
    vars(Decision)[each.name].__set__ for each in fields(Decision)
)
ALLOWED = Decision(True)
DENIED = Decision(False)
