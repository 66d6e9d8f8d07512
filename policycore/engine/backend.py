"""Where an engine keeps its facts. This backend keeps them in memory, and `shared/` extends it.

Checks and writes use the facts themselves, under one lock. Every other question may be slow, so it
is answered on a copy, which takes constant time to make and holds up nobody.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from policycore.datalog.store import Change
from policycore.decision.cache import DEFAULT_SIZE, Key
from policycore.decision.checker import Checker, Who
from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision
from policycore.engine.execution import Command, Outcome, run_command
from policycore.engine.moments import Moment, undo
from policycore.errors import RequestError
from policycore.locks import fork_safe_lock
from policycore.metastore.estate import Estate

if TYPE_CHECKING:
    from policycore.decision.seer import Seer
    from policycore.decision.sight import Sight
    from policycore.rewriting.enforcer import Enforcer

Approve = Callable[[Outcome], None]  # called before a change is made. It raises to prevent it.
Recall = Callable[[Key], Decision | None]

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
        self.estate.supposed.clear()
        vars(self).pop("enforcer", None)


class Backend:
    is_shared = closed = False
    copy_advice = ""  # why an engine on this backend cannot be copied, if it cannot

    def __init__(self, estate: Estate, cache_size: int = DEFAULT_SIZE, revision: int = 0) -> None:
        if not isinstance(cache_size, int) or cache_size < 0:
            raise RequestError(f"cache_size is 0 or more, not {cache_size!r}")
        self.facts_lock = fork_safe_lock()
        self.lock: AbstractContextManager[object] = self.facts_lock  # a subclass may guard it
        self.cache_size, self.revision = cache_size, revision
        self.has_one_user = False  # then nobody can be held up, and no copy is needed
        self._copies_lock = fork_safe_lock()
        self.adopt(estate)

    def adopt(self, estate: Estate) -> None:
        """Answer from these facts from now on. The caller holds the lock."""
        self.estate = estate
        self._own = Answerer(estate, self.revision)
        self.checker = Checker(estate, self._own.decider, self.cache_size)
        self.recall = self._guarded(self.checker.cache.decisions.get) if self.cache_size else None
        self.moment, self._sealed_at = Moment(), estate.version
        vars(self).pop("seer", None)
        self._drop_copies()

    def seal(self) -> None:
        """Give the moments so far a copy of the facts, so that they need no later change.

        The caller holds the lock. It must call this before it changes the facts in any way that
        `publish` will not hear of.
        """
        self.moment.facts = self._fork()
        self.moment, self._sealed_at = Moment(), self.estate.version

    @cached_property
    def seer(self) -> "Seer":
        from policycore.decision.seer import Seer

        return Seer(self.estate, self.checker)

    def recall_sight(
        self, who: Who, resource: str, workspace: str | None, compute: str
    ) -> "Sight | None":
        """What `sees` gives, if that takes no analysis of a body."""
        with self.lock:
            seer, moment = self.seer, self.moment
            if (found := seer.recall(who, resource, workspace, compute)) is None or isinstance(
                found, str
            ):
                return found
        with self.reading() as copy:
            seen = seer.finish(found, copy.estate)
        return seen if moment is self.moment else None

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
        self.moment = self.moment.followed_by(changes)
        if self.estate.version - self._sealed_at > _MOST_WRITES_OF_A_COPY:
            self.seal()  # or a denial that someone keeps would hold every later change
        if self.estate.version - self._copied_at > _MOST_WRITES_OF_A_COPY:
            self._drop_copies()
        with self._copies_lock:
            for copy in self._copies:
                copy.missed += changes

    def reading(self) -> AbstractContextManager[Answerer]:
        """The latest revision, for this thread alone. A write that comes later does not show."""
        return self._reading_under(self.lock)

    @contextmanager
    def reading_at(self, moment: Moment) -> Iterator[Answerer]:
        """The facts as they were then, even if this backend now refuses to answer."""
        with ExitStack() as borrowed:
            with self.facts_lock:
                changes, end = moment.changes_since()
                if moment is self.moment:
                    answerer = borrowed.enter_context(self._reading_under(self.facts_lock))
                else:
                    answerer = Answerer(self._fork(end.facts), self.revision)
            if changes:
                undo(answerer.estate, changes)
            yield answerer

    @contextmanager
    def _reading_under(self, lock: AbstractContextManager[object]) -> Iterator[Answerer]:
        with lock:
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
            estate = self._fork()
            estate.original = self.estate
            self._copies.add(copy := Answerer(estate, self.revision))
            return copy

    def _fork(self, original: Estate | None = None) -> Estate:
        original = original or self.estate
        estate = original.fork()
        estate.formats = original.formats
        return estate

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

    def _guarded(self, recall: Recall) -> Recall:
        """A cached check takes no lock, so a backend that can refuse to answer does it here."""
        return recall
