"""The reference evaluator: pyDatalog runs the rule files unchanged, over the same store.

Importing pyDatalog patches SQLAlchemy, so this module is imported only when it is asked for.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

from policycore.datalog.evaluator import Evaluator, Query, Slot
from policycore.datalog.program import Predicate, Program, Row, matches
from policycore.datalog.store import Store
from policycore.locks import fork_safe_lock

with warnings.catch_warnings(action="ignore"):  # newer Pythons warn of escapes in its source
    from pyDatalog import pyDatalog, pyEngine
    from pyDatalog.Logic import Logic

# pyDatalog's resolvers belong to the process, so one query runs at a time.
_LOCK = fork_safe_lock()


class ReferenceEvaluator(Evaluator):
    def __init__(self, store: Store, program: Program | None = None) -> None:
        """`program` may add rules to the store's own."""
        super().__init__()
        self._store = store
        self._program = program or store.program
        self._resolvers = {
            f"{name}/{len(predicate.columns)}": partial(self._resolve, predicate)
            for name, predicate in self._program.predicates.items()
            if predicate.role != "rule"
        }

    def prepare(self, query: Query) -> Callable[..., Any]:
        return partial(self._run, query)

    def _run(self, query: Query, *arguments: str) -> Any:
        given = iter(arguments)
        terms = [
            pyEngine.Var(f"X{n}")
            if slot is Slot.OPEN
            else pyEngine.Const(next(given) if slot is Slot.GIVEN else slot)
            for n, slot in enumerate(query.slots)
        ]
        with self._selected():
            rows = pyEngine.Literal(query.predicate, terms).ask()
        wanted = [n for n, slot in enumerate(query.slots) if slot is Slot.OPEN]
        if not wanted:
            return bool(rows)
        answers = {tuple(row[n] for n in wanted) for row in rows or ()}
        return answers if len(wanted) > 1 else {answer[0] for answer in answers}

    @contextmanager
    def _selected(self) -> Iterator[None]:
        """Select our rules and facts, and then give the thread its own knowledge base back."""
        with _LOCK:
            theirs, their_resolvers = Logic(True), dict(pyEngine.Python_resolvers)
            try:
                Logic(_knowledge_base(self._program))
                pyEngine.Python_resolvers.clear()
                pyEngine.Python_resolvers.update(self._resolvers)
                yield
            finally:
                pyEngine.Python_resolvers.clear()
                pyEngine.Python_resolvers.update(their_resolvers)
                Logic(theirs)

    def _resolve(self, predicate: Predicate, *terms: Any) -> Iterator[list[Any]]:
        pattern = tuple(term.id if term.is_const() else None for term in terms)
        rows: Iterable[Row] = predicate.rows
        if predicate.compute:
            rows = predicate.compute(*pattern)
        elif predicate.role == "fact":
            rows = self._store.match(predicate.name, *pattern)
        for row in rows:
            if matches(pattern, row):
                # pyDatalog matches a repeated variable by identity, so equal values share a term.
                constants = {value: pyEngine.Const(value) for value in row}
                yield [constants[value] for value in row]


@lru_cache(maxsize=8)
def _knowledge_base(program: Program) -> Any:
    Logic()
    # In one call, since each inspects the whole stack, which is slow in a large program.
    pyDatalog.load("\n".join(program.texts.values()))
    return Logic(True)
