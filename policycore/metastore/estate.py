"""One metastore's facts, with the evaluator that reads them. Not safe under threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.evaluator import Evaluator
from policycore.datalog.proofs import Fact
from policycore.datalog.store import Store
from policycore.errors import Notice, Problem, RequestError
from policycore.metastore import names
from policycore.metastore.facts import Facts
from policycore.metastore.session import Session, Settings

EVALUATORS = ("compiled", "pydatalog")


class Estate:
    def __init__(self, store: Store, settings: Settings, evaluator_name: str = "compiled") -> None:
        self.store = store
        self.program = store.program  # the rules
        self.settings = settings
        self.evaluator_name = evaluator_name
        self.evaluator = _evaluator(evaluator_name, store)
        self.problems: list[Problem] = []  # in the sources, which `keep_going` let pass
        self.accepted: list[Problem] = []  # those that the user has accepted by their IDs
        self.notices: list[Notice] = []
        self.formats: dict[str, list[str]] = {}  # the files read, by format; not saved
        self.supposed: dict[tuple[Any, ...], Estate] = {}  # kept by `suppositions.supposing`
        self.shared_with_forks: dict[str, Any] = {}  # indexes that check their own freshness
        self.original: Estate | None = None  # of a copy that answers an engine's slow questions
        self.kind_of = store.getter("kind")
        self.kind_of_principal = store.getter("principal")

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.store)

    def fork(self) -> "Estate":
        fork = Estate(self.store.fork(), self.settings, self.evaluator_name)
        fork.problems, fork.accepted, fork.notices = self.problems, self.accepted, self.notices
        fork.shared_with_forks = self.shared_with_forks
        return fork

    def session(self, settings: Settings | None = None) -> Session:
        return Session(self, settings or self.settings)

    @property
    def version(self) -> int:
        """It goes up with each change to the facts, and with each undoing of one."""
        return self.store.writes

    def mark(self) -> int:
        """The number of changes that are not yet committed. `undo_to` goes back to it."""
        return len(self.store.journal)

    def undo_to(self, mark: int) -> None:
        self.store.undo_to(mark)

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Undo, at the end, whatever is changed inside."""
        mark = self.mark()
        try:
            yield
        finally:
            self.undo_to(mark)

    def proves(self, goal: Fact) -> bool:
        return self.evaluator.holds(goal.predicate, *goal.row)

    def describe(self, securable: str) -> str:
        return names.describe(securable, self.kind_of(securable))

    def as_sql(self, securable: str) -> str:
        return names.as_sql(securable, self.kind_of(securable))


def _evaluator(name: str, store: Store) -> Evaluator:
    if name == "compiled":
        return CompiledEvaluator(store)
    if name != "pydatalog":
        raise RequestError(f"the evaluator is {' or '.join(EVALUATORS)}, not {name!r}")
    from policycore.datalog.reference import ReferenceEvaluator

    return ReferenceEvaluator(store)
