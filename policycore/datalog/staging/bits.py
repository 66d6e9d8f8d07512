"""Sets as the bits of an integer. One `&` reads far less memory than comparing two sets does."""

from collections.abc import Collection, Iterable

from policycore.datalog.tables import Tables

MOST_BITS = 3600  # a wider integer is no quicker than a set


class Bits:
    """A value gets a bit when a formula first tests for it."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._bits = tables.table("bits", iter)  # so that it is emptied with the other tables
        self._wait_for = tables.watched(self._bits, id)

    def for_formula(self, values: Collection[str]) -> int | None:
        """None if the bits have run out."""
        new = [value for value in values if value not in self._bits]
        if len(self._bits) + len(new) > MOST_BITS:
            return None
        for value in new:
            self._bits[value] = 1 << len(self._bits)
            self._tables.forget(self._bits.readers.pop(value, ()))
        return sum(map(self._bits.__getitem__, values))

    def for_asker(self, values: Iterable[str]) -> int:
        """Call this in a fill. The entry is forgotten when one more of the values gets a bit."""
        found = 0
        for value in values:
            if (bit := self._bits.get(value)) is None:
                self._wait_for(value)
            else:
                found |= bit
        return found
