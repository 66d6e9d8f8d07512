"""A view of a store and its evaluator that notes each read, as the fill of a table does.

Ordinary Python that reads through it inside a fill is then forgotten when what it read changes.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.evaluator import Evaluator, Query
from policycore.datalog.maps import SCAN, Map
from policycore.datalog.store import Store
from policycore.datalog.tables import Tables


class _WatchedMap:
    """Has only the ways of reading a `Map`, so anything else fails at once."""

    def __init__(self, source: Map, tables: Tables) -> None:
        self.get = tables.watched(source, source.get)
        self.snapshot = partial(tables.watched(source, lambda _: source.snapshot()), SCAN)


class _WatchedEvaluator(Evaluator):
    def __init__(self, evaluator: CompiledEvaluator) -> None:
        super().__init__()
        self._evaluator = evaluator

    def prepare(self, query: Query) -> Callable[..., Any]:
        return self._evaluator.prepare(query, watch=True)


def watching(evaluator: CompiledEvaluator) -> tuple[Store, Evaluator]:
    store = copy.copy(evaluator.store)
    store.maps = [cast("Map", _WatchedMap(each, evaluator.tables)) for each in store.maps]
    return store, _WatchedEvaluator(evaluator)
