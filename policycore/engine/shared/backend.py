"""An engine whose facts are a copy, in memory, of those in a database."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Self

from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Change
from policycore.decision.decisions import Decision
from policycore.engine.engine import Engine
from policycore.engine.execution import Command
from policycore.engine.loading import Options, loads, settings_from
from policycore.engine.shared.fitness import settled
from policycore.engine.shared.lease import Lease
from policycore.engine.shared.plans import Plan
from policycore.errors import CopyRefused, RequestError
from policycore.metastore.estate import Estate
from policycore.persistence import snapshots
from policycore.persistence.errors import StorageError
from policycore.persistence.ledger.database import Database
from policycore.persistence.ledger.ledger import Ledger, Position
from policycore.persistence.ledger.restoring import replay, restore
from policycore.persistence.ledger.revisions import APPLY, Restatement, Revision
from policycore.persistence.redaction import redacted

# A checkpoint is due after this many changes, or after one for every 20 facts if that is more.
# Replaying them then takes about as long as opening the checkpoint.
CHECKPOINT_FROM = 500
_FACTS_FOR_A_CHANGE = 20

_log = logging.getLogger("policycore")
_check = Engine.check

_Edit = tuple[list[Change], Restatement | None]


class SharedEngine(Engine):
    """What `connect` returns. `execute` is durable, and reaches every other process."""

    # INVARIANT: locks are taken in the order _writing, _reading, the lease's. The last is never
    # held while waiting for the database, and the facts in memory are always committed ones.

    def __init__(
        self,
        database: Database,
        estate: Estate,
        position: Position,
        options: Options,
        max_staleness: float,
    ) -> None:
        self._options = options
        super().__init__(estate, options["cache_size"])
        self._database = database
        self._position, self.revision = position, position.revision
        self._lock = self._lease = Lease(max_staleness)
        self._writing, self._reading = threading.Lock(), threading.Lock()
        self.closed = False

    def check(
        self,
        principal: str,
        action: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> Decision:
        """As `Engine.check`. Like every question, it raises `StaleError` on unconfirmed facts."""
        if monotonic() > self._lease.ends:  # a cached check takes no lock
            self._lease.await_renewal()
        return _check(
            self, principal, action, resource, workspace=workspace, compute=compute, groups=groups
        )

    def plan(self, sources: Engine) -> Plan:
        """What `apply` would do to the latest revision. Nothing is changed."""
        sources = settled(sources)
        self.sync()
        return self._plan(sources)

    def apply(self, sources: Engine | Plan) -> Plan:
        """Make the metastore equal the sources, in one revision, and return what that took.

        Given a plan, it does exactly that, or refuses if the metastore has changed since.
        """
        wanted = sources if isinstance(sources, Plan) else settled(sources)
        plan: Plan

        def edit() -> _Edit:
            nonlocal plan
            plan = self._still_fitting(wanted) if isinstance(wanted, Plan) else self._plan(wanted)
            self._will_apply(plan)
            return plan.changes, plan.restatement if plan else None

        with collector_paused():
            self._commit(None, APPLY, edit)
        return plan

    def sync(self) -> int:
        """Take in every change that was committed before this call, and return the revision."""
        with self._reading, self._ledger() as ledger:
            self._catch_up(ledger)
        return self.revision

    def history(self, *, after: int | None = None, limit: int = 100) -> list[Revision]:
        """Up to `limit` revisions, oldest first: those that follow `after`, or else the latest."""
        if not all(type(each) is int and each >= 0 for each in (after or 0, limit)):
            raise RequestError("after and limit are whole numbers, 0 or more")
        with self._reading, self._ledger() as ledger:
            latest = self._latest(ledger).revision
            after = max(0, latest - limit) if after is None else after
            return [each for _, each in ledger.revisions(after, min(latest, after + limit))]

    def close(self) -> None:
        """Stop polling and disconnect. The engine answers nothing more."""
        with self._at_rest():
            self.closed = True
            self._lease.end("the engine is closed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _refuse_copy(self) -> None:
        advice = "Call connect() in each process, or fork() for a copy that is not kept current."
        raise CopyRefused(f"an engine on a shared metastore cannot be copied or pickled. {advice}")

    def _execute(self, command: Command) -> None:
        def edit() -> _Edit:
            with self._lease.lock:
                changes = self._apply(command).changes
                self._estate.store.revert(changes)
            return changes, None

        self._commit(command.principal, redacted(command.sql), edit)

    def _plan(self, sources: Engine) -> Plan:
        position, estate = self._as_saved()
        with collector_paused():
            return Plan(Engine(estate), sources, position)

    def _still_fitting(self, plan: Plan) -> Plan:
        if plan.position is None:  # it was made for a metastore that was not there yet
            has_moved = self.revision > 0 or bool(self._plan(loads("")))
        else:
            has_moved = plan.position != self._position
        if has_moved:
            now = f"it is now at revision {self.revision}"
            raise RequestError(f"nothing is applied: the metastore changed after the diff, {now}")
        return plan

    def _will_apply(self, plan: Plan) -> None:
        """The last moment at which to refuse. An audited engine writes its record here."""

    def _commit(self, principal: str | None, statements: str, edit: Callable[[], _Edit]) -> None:
        """`edit` is called while no one else can write, and leaves the facts as they are."""
        with self._writing:
            with self._ledger(writing=True) as ledger:
                self._catch_up(ledger)  # so that authority is that of the latest revision
                with self._lease.lock:
                    before, store = self._position, self._estate.store
                    facts = sum(map(store.count, store.layout))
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
        return ledger.head()

    def _advance(
        self,
        before: Position,
        after: Position,
        changes: list[Change],
        restatement: Restatement | None,
    ) -> None:
        with self._lease.lock:
            if self._position == before:  # or else another thread has done it
                replay(self._estate, after.revision, changes, restatement)
                if restatement:
                    self._adopt(self._estate)
                self._publish(changes)
                self._position, self.revision = after, after.revision

    def _start_again(self, ledger: Ledger, lost: Position, latest: Position) -> Position:
        """The database was restored or replaced, and our revision is no part of its history."""
        self._lease.end()
        self._database.refuse_if_swapped()
        estate, position = restore(ledger, latest.revision, self._estate.evaluator_name)
        with self._lease.lock:
            if self._position == lost:
                self._adopt(estate)
                self._position, self.revision = position, position.revision
        return position

    def _adopt(self, estate: Estate) -> None:
        self._saved_settings = estate.settings
        estate.settings = settings_from(self._options, estate.settings)
        super()._adopt(estate)

    def _as_saved(self) -> tuple[Position, Estate]:
        with self._lease.lock:
            estate = self._estate.fork()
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

    def _poll(self) -> bool:
        try:
            self.sync()
        except Exception as error:  # whatever it is, polling must go on, or nothing recovers
            if not self._lease.fault:
                _log.warning("cannot confirm the metastore's revision: %s", error)
            self._lease.fault = str(error) or repr(error)
            if self._database.is_swapped:
                self._lease.end(self._lease.fault)
            return False
        return True

    @contextmanager
    def _at_rest(self) -> Iterator[None]:
        with self._writing, self._reading, self._lease.lock:
            self._database.disconnect()
            yield


class PastEngine(SharedEngine):
    """The metastore as of one revision. The past does not change, so it is never stale."""

    def _latest(self, ledger: Ledger) -> Position:
        return self._position

    def _poll(self) -> bool:
        return True

    def _commit(self, principal: str | None, statements: str, edit: Callable[[], _Edit]) -> None:
        advice = "Connect without as_of to change the metastore, or fork() to try something."
        raise RequestError(f"revision {self.revision} is read-only. {advice}")
