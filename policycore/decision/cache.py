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


class DecisionCache(FIFOCache[Hashable, Decision | None]):
    def __missing__(self, key: Hashable) -> None:
        return None
