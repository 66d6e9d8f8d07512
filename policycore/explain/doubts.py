"""Which masks are not proved to hide their columns.

Judging a mask's body is slow, and most readers of most tables get the same verdict on it. So a
verdict is kept with all that was asked to reach it, and serves any reader who answers the same.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from operator import attrgetter, methodcaller
from typing import Any, NamedTuple, cast

from policycore.decision.reader import EstateReader
from policycore.decision.unproven_masks import doubts_by_column
from policycore.metastore.estate import Estate, until_changed
from policycore.sql.model import Attached, Reader

_MOST_VERDICTS = 8  # for one mask. A body that tests the caller's name has one for each caller.
_NO_TABLE = ""

_Question = Callable[[Reader], object]


class _Verdict(NamedTuple):
    given: list[tuple[_Question, object]]
    doubt: str  # or ""


def doubts_for(
    estate: Estate, reader: EstateReader, table: str, columns: Collection[str]
) -> dict[str, str]:
    """As `doubts_by_column`."""
    if not columns or reader.view(table):
        return doubts_by_column(reader, table, columns)
    masks, found = reader.masks(table), {}
    for column in columns:
        if mask := masks.get(column.lower()):
            # The column's name matters only where an argument may be that same column.
            found[column] = _doubt(estate, reader, column.lower() if mask.arguments else "", mask)
    return {column: doubt for column, doubt in found.items() if doubt}


def _doubt(estate: Estate, reader: Reader, column: str, mask: Attached) -> str:
    verdicts = _verdicts(estate, column, mask)
    for given, doubt in verdicts:
        if all(ask(reader) == answer for ask, answer in given):
            return doubt
    noting = _NotingReader(reader, {column: mask})
    doubt = doubts_by_column(cast(Reader, noting), _NO_TABLE, [column]).get(column, "")
    verdicts.appendleft(_Verdict(noting.given, doubt))
    return doubt


@until_changed
def _verdicts(_estate: Estate, _column: str, _mask: Attached) -> deque[_Verdict]:
    return deque(maxlen=_MOST_VERDICTS)


class _NotingReader:
    """Shows one more table, with these masks. Other questions go to the reader, and are noted."""

    def __init__(self, reader: Reader, masks: Mapping[str, Attached]) -> None:
        self._reader, self._masks = reader, masks
        self.given: list[tuple[_Question, object]] = []

    @property
    def name(self) -> Any:
        return self._ask(attrgetter("name"))

    def masks(self, table: str) -> Any:
        return self._masks if table == _NO_TABLE else self._ask(methodcaller("masks", table))

    def __getattr__(self, method: str) -> Callable[..., object]:
        return lambda *arguments: self._ask(methodcaller(method, *arguments))

    def _ask(self, question: _Question) -> object:
        answer = question(self._reader)
        self.given.append((question, answer))
        return answer
