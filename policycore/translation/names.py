"""Gives every column of a statement a unique name, so that no name needs a qualifier.

An expression then means the same inside a seal and outside it.
"""

import re
from collections.abc import Iterable
from itertools import count

from policycore.sql.names import RESERVED
from policycore.translation.values import Value

ROW_ID = f"{RESERVED}rowid"  # of the table that a statement writes. No * shows it.

_COLUMN = re.compile(rf"{RESERVED}c\d+\w*", re.ASCII)


class Namer:
    def __init__(self) -> None:
        self._numbers = count(1)
        self.has_loose_names = False  # some column has been left for DuckDB to find by its own name

    def column(self, hint: str = "") -> str:
        is_plain = hint.isascii() and hint.isidentifier() and not hint.startswith(RESERVED)
        return f"{RESERVED}c{next(self._numbers)}" + f"_{hint[:30].lower()}" * is_plain

    def table(self) -> str:
        return f"{RESERVED}t{next(self._numbers)}"


def used_by(expressions: Iterable[Value]) -> set[str]:
    """The columns that some expressions name."""
    return {name for each in expressions for name in _COLUMN.findall(each.sql)}
