"""A backend whose facts are a copy, in memory, of those in a database."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Change
from policycore.decision.cache import Key
from policycore.decision.decisions import Decision
from policycore.engine.backend import Approve, Backend, Recall
from policycore.engine.execution import Command, Outcome
from policycore.engine.loading import Options, settings_from
from policycore.engine.shared.fitness import settled
from policycore.engine.shared.lease import Lease
from policycore.engine.shared.plans import Plan, empty_estate
from policycore.errors import RequestError
from policycore.locks import fork_safe_lock
from policycore.metastore import values
from policycore.metastore.estate import Estate
from policycore.persistence import snapshots
from policycore.persistence.errors import StorageError
from policycore.persistence.ledger.database import Database
from policycore.persistence.ledger.ledger import Ledger, Position, replay, restore
from policycore.persistence.ledger.revisions import APPLY, Restatement, Revision
from policycore.persistence.redaction import redacted

# A checkpoint is due after this many changes, or after one for every 20 facts if that is more.
# Replaying them then takes about as long as opening the checkpoint.
CHECKPOINT_FROM = 500
_FACTS_FOR_A_CHANGE = 20

_log = logging.getLogger("policycore")

_Edit = tuple[list[Change], Restatement | None]


class SharedBackend(Backend):
    """A change is durable, and reaches every other process.

    With `is_past` it stays at one revision, which cannot be changed and is never stale.
    """

    # INVARIANT: locks are taken in the order _writing, _reading, the lease's. The last is never
    # held while waiting for the database, and the facts in memory are always committed ones.

    is_shared = True
    copy_advice = (
        "an engine on a shared metastore cannot be copied or pickled."
        " Call connect() in each process, or fork() for a copy that is not kept current."
    )

    def __init__(
        self,
        database: Database,
        estate: Estate,
        position: Position,
        options: Options,
        max_staleness: float,
        is_past: bool,
    ) -> None:
        self._options, self._database, self._position = options, database, position
        self._is_past, self._lease = is_past, Lease(math.inf if is_past else max_staleness)
        self._writing, self._reading = fork_safe_lock(), fork_safe_lock()
        super().__init__(estate, options["cache_size"], position.revision)
        self.facts_lock = self._lease.lock
        self.lock = self._lease  # every question takes it, so none is answered on old facts

    def adopt(self, estate: Estate) -> None:
        self._saved_settings = estate.settings
        estate.settings = settings_from(self._options, estate.settings)
        super().adopt(estate)

    def execute(self, command: Command, approve: Approve) -> None:
        def edit() -> _Edit:
            with self._lease.lock:
                changes = self.run(command, approve)
                self.estate.store.revert(changes)
            return changes, None

        author = command.principal and values.caller_name(command.principal)
        self._commit(author, redacted(command.sql), edit)

    def plan(self, sources: Estate) -> Plan:
        return self._plan(settled(sources))

    def apply(self, sources: Estate | Plan, approve: Approve) -> Plan:
        wanted = sources if isinstance(sources, Plan) else settled(sources)
        plan: Plan

        def edit() -> _Edit:
            nonlocal plan
            plan = self._still_fitting(wanted) if isinstance(wanted, Plan) else self._plan(wanted)
            approve(Outcome(plan.changes, [], plan.settings))
            return plan.changes, plan.restatement if plan else None

        with collector_paused():
            self._commit(None, APPLY, edit)
        return plan

    def sync(self) -> int:
        with self._reading, self._ledger() as ledger:
            self._catch_up(ledger)
        return self.revision

    def history(self, after: int | None, limit: int) -> list[Revision]:
        if not all(type(each) is int and each >= 0 for each in (after or 0, limit)):
            raise RequestError("after and limit are whole numbers, 0 or more")
        with self._reading, self._ledger() as ledger:
            latest = self._latest(ledger).revision
            after = max(0, latest - limit) if after is None else after
            return [each for _, each in ledger.revisions(after, min(latest, after + limit))]

    def close(self) -> None:
        with self._writing, self._reading, self._lease.lock:
            self.disconnect()
            self.closed = True
            self._lease.end("the engine is closed")

    def _guarded(self, recall: Recall) -> Recall:
        lease = self._lease

        def while_current(key: Key) -> Decision | None:
            if monotonic() <= lease.ends:
                return recall(key)
            lease.await_renewal()
            return None  # the facts may have changed during the wait

        return while_current

    def _plan(self, sources: Estate) -> Plan:
        position, estate = self._as_saved()
        with collector_paused():
            return Plan(estate, sources, position)

    def _still_fitting(self, plan: Plan) -> Plan:
        if plan.position is None:  # it was made for a metastore that was not there yet
            has_moved = self.revision > 0 or bool(self._plan(empty_estate()))
        else:
            has_moved = plan.position != self._position
        if has_moved:
            now = f"it is now at revision {self.revision}"
            raise RequestError(f"nothing is applied: the metastore changed after the diff, {now}")
        return plan

    def _commit(self, principal: str | None, statements: str, edit: Callable[[], _Edit]) -> None:
        """`edit` is called while no one else can write, and leaves the facts as they are."""
        if self._is_past:
            advice = "Connect without as_of to change the metastore, or fork() to try something."
            raise RequestError(f"revision {self.revision} is read-only. {advice}")
        with self._writing:
            with self._ledger(writing=True) as ledger:
                self._catch_up(ledger)  # so that authority is that of the latest revision
                with self._lease.lock:
                    before, facts = self._position, self.estate.facts.count()
                changes, restatement = edit()
                if not (changes or restatement):
                    return
                after = ledger.append(before, principal, statements, changes, restatement)
                every = max(CHECKPOINT_FROM, facts // _FACTS_FOR_A_CHANGE)
                owes_checkpoint = ledger.claim_checkpoint(every)
            self._advance(before, after, changes, restatement)
        if owes_checkpoint:
            self._add_checkpoint()

    def _catch_up(self, ledger: Ledger) -> None:
        asked_at, position = monotonic(), self._position
        if (latest := self._latest(ledger)) != position:
            if not ledger.holds(position):
                position = self._start_again(ledger, position, latest)
            for after, revision in ledger.revisions(position.revision, latest.revision):
                self._advance(position, after, revision.changes, ledger.restatement(revision))
                position = after
        self._lease.renew(asked_at)

    def _latest(self, ledger: Ledger) -> Position:
        return self._position if self._is_past else ledger.head()

    def _advance(
        self,
        before: Position,
        after: Position,
        changes: list[Change],
        restatement: Restatement | None,
    ) -> None:
        with self._lease.lock:
            if self._position == before:  # or else another thread has done it
                if restatement:
                    self._before_adopting()
                replay(self.estate, after.revision, changes, restatement)
                if restatement:
                    self.adopt(self.estate)
                self.publish(changes)
                self._position, self.revision = after, after.revision

    def _start_again(self, ledger: Ledger, lost: Position, latest: Position) -> Position:
        """The database was restored or replaced, and our revision is no part of its history."""
        self._lease.end()
        self._database.refuse_if_swapped()
        estate, position = restore(ledger, latest.revision, self.estate.evaluator_name)
        with self._lease.lock:
            if self._position == lost:
                self._before_adopting()
                self.adopt(estate)
                self._position, self.revision = position, position.revision
        return position

    def _before_adopting(self) -> None:
        self.checker.cache.clear()  # a hit takes no lock, and must not meet the next moment
        self.seal()

    def _as_saved(self) -> tuple[Position, Estate]:
        with self._lease.lock:
            estate = self.estate.fork()
            estate.settings = self._saved_settings  # this process's options are not everyone's
            return self._position, estate

    def _add_checkpoint(self) -> None:
        position, estate = self._as_saved()
        try:
            snapshot = snapshots.encode(estate)
            with self._writing, self._ledger(writing=True) as ledger:
                ledger.add_checkpoint(position, snapshot)
        except StorageError as error:  # the change itself is committed, so its caller must not fail
            _log.warning("no checkpoint was made of revision %d: %s", position.revision, error)

    @contextmanager
    def _ledger(self, writing: bool = False) -> Iterator[Ledger]:
        if self.closed:
            raise StorageError("the engine is closed")
        with self._database.writing() if writing else self._database.reading() as connection:
            ledger = Ledger(connection)
            if writing:
                ledger.lock()
            yield ledger

    def poll(self) -> bool:
        try:
            if not self._is_past:
                self.sync()
        except Exception as error:  # whatever it is, polling must go on, or nothing recovers
            if not self._lease.fault:
                _log.warning("cannot confirm the metastore's revision: %s", error)
            self._lease.fault = str(error) or repr(error)
            if self._database.is_swapped:
                self._lease.end(self._lease.fault)
            return False
        return True

    def disconnect(self) -> None:
        self._database.disconnect()
