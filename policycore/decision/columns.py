"""Narrows a decision to the columns that a caller means to read: `check(..., columns=[...])`."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

from cachetools import FIFOCache

from policycore.datalog.evaluator import Query, Slot
from policycore.decision.decisions import ALLOWED, DENIED, Decision, Mask, Masks
from policycore.decision.reader import VIEW_KINDS, EstateReader
from policycore.errors import RequestError
from policycore.metastore.estate import Estate
from policycore.sql.model import Attached, UnreadableBody

_MOST_VIEWS = 4096

_Source = tuple[str, str]  # a table, and its column in lower case
# The sources of each column of a view, and whether a masked value has a say in which rows it has.
_Derivation = tuple[Mapping[str, frozenset[_Source]] | None, bool]


@lru_cache(maxsize=4096)
def stored_names(columns: tuple[str, ...]) -> frozenset[str]:
    """In lower case, and without backticks."""
    found = set()
    for column in columns:
        if not isinstance(column, str):
            raise RequestError(f"a column's name must be a string, not {type(column).__name__}")
        if len(column) > 1 and column[0] == column[-1] == "`":
            column = column[1:-1].replace("``", "`")
        elif column.strip() == "*":
            raise RequestError("columns takes names, not *. For every column, leave it out.")
        found.add(column.lower())
    return frozenset(found)


class Narrower:
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._views: FIFOCache[object, _Derivation] = FIFOCache(_MOST_VIEWS)
        self._version = estate.version

    @cached_property
    def lacks_column(self) -> Callable[[str, str], object]:
        return self._estate.evaluator.prepare(Query("lacks_column", (Slot.GIVEN, Slot.GIVEN)))

    def narrowed(self, decision: Decision, securable: str, columns: frozenset[str]) -> Decision:
        """An allowed decision, less the masks that cannot change what these columns show."""
        for column in columns:
            if self.lacks_column(securable, column):
                return DENIED
        if decision is ALLOWED or not (masks := decision.masks):
            return decision
        if self._estate.kind_of(securable) in VIEW_KINDS:
            kept = self._on_view(securable, masks, columns)
        elif not all(map(str.isidentifier, columns)) and not self._has_layout(securable):
            return decision  # it may be an expression, or a field of a masked column
        elif not masks.are_on(securable):
            return decision  # they are of the tables that a routine reads
        else:
            kept = masks.only(columns)
        if kept or decision.row_filters or decision.unknown_views:
            return Decision(True, kept, decision.row_filters, decision.unknown_views)
        return ALLOWED

    def _has_layout(self, table: str) -> bool:
        return self._estate.evaluator.holds("columns_known", table)

    def _on_view(self, view: str, masks: Masks, columns: Collection[str]) -> Masks:
        by_source = {key: (m.table, str(m.column).lower()) for key, m in masks.items()}
        sources, masks_choose_rows = self._derivation(view, frozenset(by_source.values()))
        if sources is None or masks_choose_rows or not sources.keys() >= set(columns):
            return masks
        read = frozenset().union(*(sources[each] for each in columns))
        kept = {key: masks[key] for key in masks if key.lower() in columns}
        shown = {by_source[key] for key in kept}
        others: dict[str, Mask] = {k: masks[k] for k in masks if by_source[k] in read - shown}
        return Masks.of(kept | others)

    def _derivation(self, view: str, masked: frozenset[_Source]) -> _Derivation:
        if self._version != self._estate.version:
            self._version, self._views = self._estate.version, FIFOCache(_MOST_VIEWS)
        if (found := self._views.get((view, masked))) is None:
            from policycore.sql import exposure  # sqlglot is slow to import

            reader, found = _MaskedReader(self._estate, masked), (None, True)
            with suppress(UnreadableBody):
                sources = {c.lower(): s for c, s in exposure.column_sources(reader, view).items()}
                found = sources, exposure.masks_may_shape_rows(reader, view)
            self._views[view, masked] = found
        return found


class _MaskedReader(EstateReader):
    """Anyone at all, for whom these columns have some mask, and no table has a row filter."""

    def __init__(self, estate: Estate, masked: frozenset[_Source]) -> None:
        super().__init__(estate, "", "")
        self._masked = masked

    @property
    def name(self) -> None:
        return None

    def in_account_group(self, group: str) -> None:
        return None

    def in_workspace_group(self, group: str) -> None:
        return None

    def account_groups(self) -> None:
        return None

    def masks(self, table: str) -> Mapping[str, Attached]:
        unknown = Attached("no.such.function", ())
        return {column: unknown for owner, column in self._masked if owner == table}

    def row_filter(self, table: str) -> None:
        return None
