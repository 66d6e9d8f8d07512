"""The decision cache. A hit only reads a dict, and so needs no lock.

Each decision's key is filed where a write that could change the decision will find it: see
`datalog/staging/stage.py`. One that cannot be filed is kept only until the next write.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from policycore.decision.decisions import Decision

DEFAULT_SIZE = 65_536

Key = tuple[Any, ...]  # the principal, the action, the resource, and then the rest, as written
_RESOURCE = 2


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    maxsize: int
    currsize: int


class DecisionCache:
    """When it is full it starts again, since to evict one by one costs more than to decide."""

    def __init__(self, size: int) -> None:
        self.decisions: dict[Key, Decision] = {}
        self.size = size
        self.room = size  # a dropped key gives no room back, since it may stay in another list
        self.until_next_write: list[Key] = []
        self.key_lists: Callable[[], Iterable[list[Key]]] = tuple  # every other list of keys

    def keep_until_next_write(self, key: Key, decision: Decision) -> None:
        if not self.room:
            self.clear()
        self.room -= 1
        self.decisions[key] = decision
        self.until_next_write.append(key)

    def drop(self, keys: list[Key]) -> None:
        forget = self.decisions.pop
        for key in keys:
            forget(key, None)
        keys.clear()

    def drop_about(self, resource: str, keys: list[Key]) -> None:
        self.drop([key for key in keys if key[_RESOURCE] == resource])

    def clear(self) -> None:
        if self.room < self.size:
            self.decisions.clear()
            self.until_next_write.clear()
            for keys in self.key_lists():
                keys.clear()
            self.room = self.size
