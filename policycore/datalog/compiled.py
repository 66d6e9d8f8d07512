"""The default evaluator: links compiled functions to one store."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache, partial
from operator import itemgetter
from typing import Any

from policycore.datalog.compiler import Link, compiler_for
from policycore.datalog.dependence import Goal
from policycore.datalog.evaluator import Evaluator, Matters, Query, Slot
from policycore.datalog.likeness import StandIns
from policycore.datalog.maps import SCAN
from policycore.datalog.program import Predicate
from policycore.datalog.store import Store
from policycore.datalog.tables import Groups, Table, Tables


class _WatchedTable:
    """Lets a fill write `table[key]`, as other compiled code does."""

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self._read = read

    def __getitem__(self, key: object) -> Any:
        return self._read(key)


class CompiledEvaluator(Evaluator):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self.compiler = compiler_for(store.program)
        self.tables = Tables(store)
        self._stand_ins = cache(partial(StandIns, store, self.tables))
        self._functions: dict[tuple[Query, bool], Callable[..., Any]] = {}

    def prepare(self, query: Query, watch: bool = False) -> Callable[..., Any]:
        """With `watch`, the function is for filling a table, and notes what it reads."""
        function = self._functions.get((query, watch))
        if function is None:
            unit = self.compiler.compile(query)
            names: dict[str, Any] = {}
            for name, link in unit.links.items():
                if link.kind == "call":
                    names[name] = partial(self.link_on_first_call, names, name, link.target, watch)
                else:
                    names[name] = self._resolve(link, watch)
            exec(unit.code, names)
            function = self._functions[query, watch] = names["run"]
        return function

    def stand_in(self) -> Callable[[str], str]:
        return found.find if (found := self.shared_stand_ins()) else str

    def shared_stand_ins(self) -> StandIns | None:
        alike = self.compiler.likeness(None)
        return self._stand_ins(alike) if alike else None

    def signature(
        self, goals: frozenset[Goal] | None = None, matters: Matters | None = None
    ) -> Callable[[str], Hashable]:
        alike = self.compiler.likeness(goals)
        return self._stand_ins(alike).signer(matters) if alike else str

    def link_on_first_call(
        self, names: dict[str, Any], name: str, query: Any, watch: bool, *arguments: str
    ) -> Any:
        # Most of the model is never reached by a given estate, and so never compiled.
        function = names[name] = self.prepare(query, watch)
        return function(*arguments)

    def _resolve(self, link: Link, watch: bool) -> object:
        target: Any = link.target
        predicates = self.compiler.predicates
        if link.kind == "constant":
            return _constant_index(predicates[target[0]], target[1]).get
        if link.kind == "compute":
            return predicates[target].compute
        if link.kind == "alike":
            return str if watch else self.stand_in()
        if link.kind == "table":
            table = self.table(*target)
            return _WatchedTable(self.tables.watched(table, table.__getitem__)) if watch else table
        source = self.store.maps[target]
        if link.kind == "get":
            return self.tables.watched(source, source.get) if watch else source.get
        if watch:
            return partial(self.tables.watched(source, lambda _: source.snapshot()), SCAN)
        return source.snapshot

    def table(self, query: Query, grouped_by: tuple[int, ...]) -> Table:
        tables, name = self.tables.by_name, repr((query[:2], grouped_by))
        if name not in tables:
            is_recursive = self.compiler.predicates[query.predicate].recursive
            fill = self._closure(query) if is_recursive else self._answers(query)
            takes_one = query.slots.count(Slot.GIVEN) == 1
            keep = partial(Groups, grouped_by) if grouped_by else frozenset
            self.tables.table(name, fill if takes_one else lambda key: fill(*key), keep)
        return tables[name]

    def _answers(self, query: Query) -> Callable[..., Iterable[Any]]:
        run = cache(partial(self.prepare, query, True))  # compiled on the first fill
        if Slot.OPEN in query.slots:
            return lambda *key: run()(*key)
        return lambda *key: [()] if run()(*key) else []

    def _closure(self, query: Query) -> Callable[..., Iterable[Any]]:
        name, prefix = query.predicate, query.slots[:-1]
        start = self.prepare(Query(f"{name}.base", query.slots, (), False), True)
        step = self.prepare(
            Query(f"{name}.step", (*prefix, Slot.GIVEN, Slot.OPEN), (), False), True
        )

        def closure(*key: str) -> set[str]:
            found: set[str] = start(*key)
            frontier, successors = found, partial(step, *key)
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
