"""Where an engine keeps its facts. This backend keeps them in memory, and `shared/` extends it.

Checks and writes use the facts themselves, under one lock. Every other question may be slow, so it
is answered on a copy, which takes constant time to make and holds up nobody.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from policycore.datalog.store import Change
from policycore.decision.cache import DEFAULT_SIZE, DecisionCache
from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision
from policycore.engine.execution import Command, Outcome, run_command
from policycore.errors import RequestError
from policycore.locks import fork_safe_lock
from policycore.metastore.estate import Estate

if TYPE_CHECKING:
    from policycore.rewriting.enforcer import Enforcer

Approve = Callable[[Outcome], None]  # called before a change is made. It raises to prevent it.
Recall = Callable[[Hashable], Decision | None]

_MOST_IDLE_COPIES = 16
_MOST_WRITES_OF_A_COPY = 10_000  # each takes room in the copy, so then a new one is cheaper


class Answerer:
    """The facts at one revision, with what has been worked out from them. For one thread."""

    def __init__(self, estate: Estate, revision: int) -> None:
        self.estate, self.revision = estate, revision
        self.decider = Decider(estate)
        self.missed: list[Change] = []  # what has been published since
        # `os.fork()` waits for this lock, so no child inherits an import that is half done.
        self.lock = fork_safe_lock()

    @cached_property
    def enforcer(self) -> "Enforcer":
        from policycore.rewriting.enforcer import Enforcer  # sqlglot is slow to import

        return Enforcer(self.estate, self.decider)

    def forget(self) -> None:
        """Call this when the facts have changed."""
        self.decider.forget()
        vars(self).pop("enforcer", None)


class Backend:
    is_shared = closed = False
    copy_advice = ""  # why an engine on this backend cannot be copied, if it cannot

    def __init__(self, estate: Estate, cache_size: int = DEFAULT_SIZE, revision: int = 0) -> None:
        if not isinstance(cache_size, int) or cache_size < 0:
            raise RequestError(f"cache_size is 0 or more, not {cache_size!r}")
        self.lock: AbstractContextManager[object] = fork_safe_lock()
        self.cache_size, self.revision = cache_size, revision
        self.has_one_user = False  # then nobody can be held up, and no copy is needed
        self._copies_lock = fork_safe_lock()
        self.adopt(estate)

    def adopt(self, estate: Estate) -> None:
        """Answer from these facts from now on. The caller holds the lock."""
        self.estate = estate
        self._own = Answerer(estate, self.revision)
        self.decider = self._own.decider
        self._drop_copies()
        self._empty_cache()

    def execute(self, command: Command, approve: Approve) -> None:
        with self.lock:
            self.publish(self.run(command, approve))

    def sync(self) -> int:
        return self.revision

    def close(self) -> None:
        """There is nothing to disconnect from."""

    def run(self, command: Command, approve: Approve) -> list[Change]:
        """Change the facts, or raise. The caller holds the lock, and must publish or revert."""
        if self.estate.version - self._copied_at > _MOST_WRITES_OF_A_COPY:
            self._drop_copies()  # statements that fail leave their traces in a copy too
        outcome = run_command(self.estate, command)
        try:
            approve(outcome)
        except BaseException:
            self.estate.store.revert(outcome.changes)
            raise
        return outcome.changes

    def publish(self, changes: list[Change]) -> None:
        """Start a new revision. The caller holds the lock."""
        if not changes:
            return
        self.revision += 1
        self._own.forget()
        self._empty_cache()
        if self.estate.version - self._copied_at > _MOST_WRITES_OF_A_COPY:
            self._drop_copies()
        with self._copies_lock:
            for copy in self._copies:
                copy.missed += changes

    @contextmanager
    def reading(self) -> Iterator[Answerer]:
        """The latest revision, for this thread alone. A write that comes later does not show."""
        with self.lock:
            if self.has_one_user:
                self._own.revision = self.revision
                yield self._own
                return
            copy = self._take_copy()
            missed, copy.missed, copy.revision = copy.missed, [], self.revision
        is_sound = False
        try:
            with copy.lock:
                if missed:  # catching up keeps what the copy has worked out, which a new one lacks
                    for change in missed:
                        copy.estate.store.apply(change)
                    copy.estate.store.commit()
                    copy.forget()
                is_sound = True
                yield copy
        except (KeyboardInterrupt, SystemExit):  # these can strike in the middle of a change
            is_sound = False
            raise
        finally:
            self._give_back(copy, is_sound)

    def _take_copy(self) -> Answerer:
        with self._copies_lock:
            if self._idle:
                return self._idle.pop()
            estate = self.estate.fork()
            estate.original, estate.formats = self.estate, self.estate.formats
            self._copies.add(copy := Answerer(estate, self.revision))
            return copy

    def _give_back(self, copy: Answerer, is_sound: bool) -> None:
        with self._copies_lock:
            if is_sound and copy in self._copies and len(self._idle) < _MOST_IDLE_COPIES:
                self._idle.append(copy)
            else:
                self._copies.discard(copy)

    def _drop_copies(self) -> None:
        with self._copies_lock:
            self._copies: set[Answerer] = set()  # those that are kept current, idle or not
            self._idle: list[Answerer] = []
            self._copied_at = self.estate.version

    def _empty_cache(self) -> None:
        """Each revision has a cache of its own, so an old entry cannot answer a new question."""
        self.cache = DecisionCache(self.cache_size)
        self.recall = self._guarded(self.cache.recall) if self.cache_size else None

    def _guarded(self, recall: Recall) -> Recall:
        """A cached check takes no lock, so a backend that can refuse to answer does it here."""
        return recall
