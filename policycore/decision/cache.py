"""The decision cache.

First in, first out: a hit then changes nothing, and so needs no lock. Each revision of the facts
gets a new cache, so an old entry cannot answer a new question.
"""

from collections.abc import Hashable
from typing import NamedTuple

from cachetools import FIFOCache

from policycore.decision.decisions import Decision

DEFAULT_SIZE = 65_536


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    maxsize: int
    currsize: int


class DecisionCache(FIFOCache[Hashable, Decision]):
    """cachetools decides what is kept. A plain dict mirrors it, which is quicker to read."""

    def __init__(self, maxsize: int) -> None:
        super().__init__(maxsize)
        self._mirror: dict[Hashable, Decision] = {}
        self.recall = self._mirror.get

    def keep(self, key: Hashable, decision: Decision) -> Decision:
        if len(self._mirror) >= self.maxsize:
            del self._mirror[self.popitem()[0]]
        self[key] = self._mirror[key] = decision
        return decision
