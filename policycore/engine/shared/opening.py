"""Finds or makes the metastore in a database, and builds its engine."""

import random
import time
from datetime import datetime

from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Change
from policycore.engine.backend import Backend
from policycore.engine.engine import Engine
from policycore.engine.loading import Options, listeners_for, loads, settings_from
from policycore.engine.shared import polling
from policycore.engine.shared.backend import SharedBackend
from policycore.engine.shared.fitness import refuse_unknown_values, settled
from policycore.engine.shared.plans import Plan, empty_estate
from policycore.errors import RequestError
from policycore.metastore import values
from policycore.metastore.estate import Estate
from policycore.persistence import snapshots
from policycore.persistence.errors import StorageError, Unreadable
from policycore.persistence.ledger.database import Database
from policycore.persistence.ledger.ledger import Ledger, restore

_ATTEMPTS = 8
_OTHER_SOURCES = (
    "holds a metastore from other sources than `initial`, which only fills an empty database."
    " To make it equal these, use `policycore apply`, or connect(url).apply(sources)."
)


def first_plan(sources: Engine) -> Plan:
    """For a database that holds no metastore yet."""
    with sources.estate() as stated:
        return Plan(empty_estate(), settled(stated.fork()), None)


def holds_metastore(address: str) -> bool:
    """Unlike `connect`, this makes none."""
    database = Database(address, create=True)
    if database.is_missing:
        return False
    try:
        with database.reading() as connection:
            return Ledger(connection).exists()
    finally:
        database.disconnect()


def copy_of_latest(address: str, evaluator: str, options: Options) -> Engine:
    """The latest revision in memory, with no connection left open."""
    database = Database(address, create=False)
    try:
        with database.reading() as connection:
            if not (ledger := Ledger(connection)).exists():
                raise Unreadable("it holds no metastore; `policycore apply` makes one")
            estate, _ = restore(ledger, ledger.head().revision, evaluator)
    finally:
        database.disconnect()
    estate.settings = settings_from(options, estate.settings)
    return Engine(Backend(estate))


def open_engine(
    address: str,
    initial: Engine | None,
    as_of: int | datetime | None,
    max_staleness: float,
    options: Options,
) -> Engine:
    database = Database(address, create=as_of is None)
    try:
        is_new = as_of is None and _ensure_metastore(database, initial)
        with database.reading() as connection:
            ledger = Ledger(connection)
            estate, position = restore(ledger, _revision(ledger, as_of), options["evaluator"])
            if initial and as_of is None and not (is_new or _holds(ledger, estate, initial)):
                raise RequestError(f"{database.name} {_OTHER_SOURCES}")
        listeners, is_past = listeners_for(options), as_of is not None
        backend = SharedBackend(database, estate, position, options, max_staleness, is_past)
        backend.sync()
    finally:
        database.disconnect()  # from here on, connections are opened where a fork waits for them
    polling.keep_current(backend)
    return Engine(backend, listeners)


def _holds(ledger: Ledger, latest: Estate, initial: Engine) -> bool:
    """Whether these sources have reached the metastore. `execute` may have changed it since."""
    with collector_paused():
        return _states(latest, initial) or _states(
            restore(ledger, ledger.last_applied(), "compiled")[0], initial
        )


def _states(estate: Estate, sources: Engine) -> bool:
    with sources.estate() as stated:
        plan = Plan(estate.fork(), stated.fork(), None)
    # An upgrade may find more comments, or new sorts of fact, in the same sources. That matters
    # only if access changes.
    changes = _beyond_return_types(plan.changes)
    relations = {
        each.relation for each in changes if (each.added, each.relation) != (True, "comment")
    }
    return not (plan.changes and (any(map(estate.store.count, relations)) or plan.diff))


def _beyond_return_types(changes: list[Change]) -> list[Change]:
    """Without the bodies whose return type was stored as its first word, and is now whole."""

    def as_once_stored(change: Change) -> tuple[str, str]:
        body = values.decode_body(change.row[1])
        cut = body._replace(returns=body.returns.partition(" ")[0])
        return change.row[0], values.encode_body(cut)

    bodies = [each for each in changes if each.relation == "definition"]
    now = {as_once_stored(each): each for each in bodies if each.added}
    old = [each for each in bodies if not each.added and each.row in now]
    same = {*old, *(now[each.row[0], each.row[1]] for each in old)}
    return [each for each in changes if each not in same]


def _ensure_metastore(database: Database, initial: Engine | None) -> bool:
    """Whether it was made by this call."""
    snapshot = None
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with database.reading() as connection:
                if Ledger(connection).exists():
                    break
            if snapshot is None:
                with (initial or loads("")).estate() as estate:
                    refuse_unknown_values(estate)
                    snapshot = snapshots.encode(estate)
            with database.writing() as connection:
                Ledger(connection).create(snapshot)
            return True
        except StorageError:
            # Workers start together, and all but one lose the race to make the tables.
            if attempt == _ATTEMPTS or (snapshot is None and not database.is_file):
                raise
            time.sleep(random.uniform(0, 0.02 * attempt))
    return False


def _revision(ledger: Ledger, as_of: int | datetime | None) -> int:
    if as_of is not None and not ledger.exists():
        raise RequestError("this database holds no metastore, and so has no past")
    latest = ledger.head().revision
    if as_of is None:
        return latest
    if not isinstance(as_of, datetime):
        if not 0 <= as_of <= latest:
            raise RequestError(f"there is no revision {as_of}: they run from 0 to {latest}")
        return as_of
    if (revision := ledger.revision_at(as_of)) is None:
        raise RequestError(f"the metastore did not exist yet at {as_of.isoformat()}")
    return revision
