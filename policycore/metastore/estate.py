"""One metastore's facts, with the evaluator that reads them. Not safe under threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.evaluator import Evaluator
from policycore.datalog.instances import Instances
from policycore.datalog.proofs import Fact
from policycore.datalog.store import Store
from policycore.errors import Notice, Problem, RequestError
from policycore.metastore import names
from policycore.metastore.facts import Facts
from policycore.metastore.session import Session, Settings

EVALUATORS = ("compiled", "pydatalog")

_MOST_REMEMBERED = 50_000  # results of functions that are marked `until_changed`

P = ParamSpec("P")
T = TypeVar("T")


class Estate:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        evaluator_name: str = "compiled",
        evaluator: Evaluator | None = None,
    ) -> None:
        self.store = store
        self.program = store.program  # the rules
        self.settings = settings
        self.evaluator_name = evaluator_name
        self.evaluator = evaluator or _evaluator(evaluator_name, store)
        self.problems: list[Problem] = []  # in the sources, which `keep_going` let pass
        self.accepted: list[Problem] = []  # those that the user has accepted by their IDs
        self.notices: list[Notice] = []
        self.formats: dict[str, list[str]] = {}  # the files read, by format; not saved
        self.took_sides = False  # whether `errs_to_alarm` bore on the load; not saved
        self.supposed: dict[tuple[Any, ...], Estate] = {}  # kept by `suppositions.supposing`
        self.shared_with_forks: dict[str, Any] = {}  # indexes that check their own freshness
        self.original: Estate | None = None  # of a copy that answers an engine's slow questions
        self.kind_of = store.getter("kind")
        self.kind_of_principal = store.getter("principal")
        self._remembered: dict[tuple[Any, ...], Any] = {}
        self._remembered_at = -1  # the version for which it holds

    @cached_property
    def facts(self) -> Facts:
        return Facts(self.store)

    @cached_property
    def instances(self) -> Instances:
        return Instances(self.program, self.evaluator)

    def fork(self) -> "Estate":
        fork = Estate(self.store.fork(), self.settings, self.evaluator_name)
        fork.problems, fork.accepted, fork.notices = self.problems, self.accepted, self.notices
        fork.shared_with_forks = self.shared_with_forks
        return fork

    def seen_through(self, store: Store, evaluator: Evaluator) -> "Estate":
        """These same facts, read through views of the store and the evaluator."""
        return Estate(store, self.settings, self.evaluator_name, evaluator)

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
        mark, remembered = self.mark(), self.remembered()
        try:
            yield
        finally:
            self.undo_to(mark)
            self._remembered, self._remembered_at = remembered, self.version

    def remembered(self) -> dict[tuple[Any, ...], Any]:
        """What `until_changed` has kept for the facts as they are. A trial only sets it aside."""
        if self._remembered_at != self.store.writes or len(self._remembered) > _MOST_REMEMBERED:
            self._remembered, self._remembered_at = {}, self.store.writes
        return self._remembered

    def proves(self, goal: Fact) -> bool:
        return self.evaluator.holds(goal.predicate, *goal.row)

    def describe(self, securable: str) -> str:
        return names.describe(securable, self.kind_of(securable))

    def as_sql(self, securable: str) -> str:
        return names.as_sql(securable, self.kind_of(securable))


def until_changed(
    work_out: Callable[Concatenate[Estate, P], T],
) -> Callable[Concatenate[Estate, P], T]:
    """Remembers a function of the facts, but not of their origins. Its callers share a result."""

    @wraps(work_out)
    def recall(estate: Estate, /, *arguments: Any) -> Any:
        remembered, key = estate.remembered(), (work_out, *arguments)
        if (found := remembered.get(key)) is None:
            found = remembered[key] = work_out(estate, *arguments)  # type: ignore[call-arg]
        return found

    return recall  # type: ignore[return-value]


def _evaluator(name: str, store: Store) -> Evaluator:
    if name == "compiled":
        return CompiledEvaluator(store)
    if name != "pydatalog":
        raise RequestError(f"the evaluator is {' or '.join(EVALUATORS)}, not {name!r}")
    from policycore.datalog.reference import ReferenceEvaluator

    return ReferenceEvaluator(store)
