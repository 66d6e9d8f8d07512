"""The default evaluator: links compiled functions to one store."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import itemgetter
from typing import Any

from policycore.datalog.compiler import Link, compiler_for, table_key
from policycore.datalog.evaluator import Evaluator, Query, Slot
from policycore.datalog.maps import SCAN
from policycore.datalog.program import Predicate
from policycore.datalog.store import Store
from policycore.datalog.tables import Table, Tables


class _WatchedTable:
    """Lets a fill write `table[key]`, as other compiled code does."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self._read = read

    def __getitem__(self, key: object) -> Any:
        return self._read(key)


class CompiledEvaluator(Evaluator):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._compiler = compiler_for(store.program)
        self._tables = Tables(store)
        self._functions: dict[tuple[Query, bool], Callable[..., Any]] = {}

    def prepare(self, query: Query, watch: bool = False) -> Callable[..., Any]:
        """With `watch`, the function is for filling a table, and notes what it reads."""
        function = self._functions.get((query, watch))
        if function is None:
            unit = self._compiler.compile(query)
            names: dict[str, Any] = {}
            for name, link in unit.links.items():
                if link.kind == "call":
                    names[name] = partial(self._link_on_first_call, names, name, link.target, watch)
                else:
                    names[name] = self._resolve(link, watch)
            exec(unit.code, names)
            function = self._functions[query, watch] = names["run"]
        return function

    def _link_on_first_call(
        self, names: dict[str, Any], name: str, query: Any, watch: bool, *arguments: str
    ) -> Any:
        # Most of the model is never reached by a given estate, and so never compiled.
        function = names[name] = self.prepare(query, watch)
        return function(*arguments)

    def _resolve(self, link: Link, watch: bool) -> object:
        target: Any = link.target
        predicates = self._compiler.predicates
        if link.kind == "constant":
            return _constant_index(predicates[target[0]], target[1]).get
        if link.kind == "compute":
            return predicates[target].compute
        if link.kind == "table":
            table = self._table(predicates[target])
            return _WatchedTable(self._tables.watched(table, table.__getitem__)) if watch else table
        source = self._store.maps[target]
        if link.kind == "get":
            return self._tables.watched(source, source.get) if watch else source.get
        if watch:
            return partial(self._tables.watched(source, lambda _: source.snapshot()), SCAN)
        return source.snapshot

    def _table(self, predicate: Predicate) -> Table:
        tables = self._tables.by_name
        if predicate.name not in tables:
            fill = self._closure if predicate.recursive else self._answers
            tables[predicate.name] = Table(self._tables, predicate.name, fill(predicate))
        return tables[predicate.name]

    def _answers(self, predicate: Predicate) -> Callable[[Any], Iterable[Any]]:
        key, arity = table_key(predicate), len(predicate.columns)
        slots = tuple(Slot.GIVEN if n in key else Slot.OPEN for n in range(arity))
        query = Query(predicate.name, slots, (), False)

        def answers(values: Any) -> Iterable[Any]:
            found = self.prepare(query, True)(*([values] if len(key) == 1 else values))
            return found if len(key) < arity else [()] * bool(found)

        return answers

    def _closure(self, predicate: Predicate) -> Callable[[Any], Iterable[Any]]:
        given = (Slot.GIVEN,) * (len(predicate.columns) - 1)
        start = Query(f"{predicate.name}.base", (*given, Slot.OPEN), (), False)
        step = Query(f"{predicate.name}.step", (*given, Slot.GIVEN, Slot.OPEN), (), False)

        def closure(key: Any) -> set[str]:
            prefix = (key,) if len(given) == 1 else key
            found: set[str] = self.prepare(start, True)(*prefix)
            successors = partial(self.prepare(step, True), *prefix)
            frontier = found
            while frontier := set().union(*map(successors, frontier)) - found:
                found |= frontier
            return found

        return closure


@cache
def _constant_index(predicate: Predicate, key: tuple[int, ...]) -> dict[Any, set[Any]]:
    rest = [n for n in range(len(predicate.columns)) if n not in key]
    index: dict[Any, set[Any]] = {}
    for row in predicate.rows:
        index.setdefault(itemgetter(*key)(row), set()).add(itemgetter(*rest or key)(row))
    return index
