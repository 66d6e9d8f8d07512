"""Finds or makes the metastore in a database, and builds its engine."""

import math
import random
import time
from datetime import datetime

from policycore.engine import Engine
from policycore.errors import RequestError
from policycore.loading import Options, loads
from policycore.storage import snapshots
from policycore.storage.audit.engine import AuditedEngine
from policycore.storage.errors import StorageError
from policycore.storage.shared import polling
from policycore.storage.shared.database import Database
from policycore.storage.shared.engine import PastEngine, SharedEngine
from policycore.storage.shared.ledger import Ledger
from policycore.storage.shared.restoring import restore

_ATTEMPTS = 8


class AuditedSharedEngine(AuditedEngine, SharedEngine):
    pass


class AuditedPastEngine(AuditedEngine, PastEngine):
    pass


def open_engine(
    address: str,
    initial: Engine | None,
    as_of: int | datetime | None,
    max_staleness: float,
    options: Options,
) -> SharedEngine:
    database = Database(address, create=as_of is None)
    try:
        if as_of is None:
            _ensure_metastore(database, initial)
        with database.reading() as connection:
            ledger = Ledger(connection)
            estate, position = restore(ledger, _revision(ledger, as_of), options["evaluator"])
        parts = database, estate, position, options, max_staleness if as_of is None else math.inf
        if (audit := options.get("audit")) is None:
            engine = (SharedEngine if as_of is None else PastEngine)(*parts)
        else:
            audited = (AuditedSharedEngine if as_of is None else AuditedPastEngine)(*parts)
            engine = audited.recording_to(audit)
        engine.sync()
    finally:
        database.disconnect()  # from here on, connections are opened where a fork waits for them
    polling.keep_current(engine)
    return engine


def _ensure_metastore(database: Database, initial: Engine | None) -> None:
    snapshot = None
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with database.reading() as connection:
                if Ledger(connection).exists():
                    return
            if snapshot is None:
                with (initial or loads("")).estate() as estate:
                    snapshot = snapshots.encode(estate)
            with database.writing() as connection:
                Ledger(connection).create(snapshot)
            return
        except StorageError:
            # Workers start together, and all but one lose the race to make the tables.
            if attempt == _ATTEMPTS or (snapshot is None and not database.is_file):
                raise
            time.sleep(random.uniform(0, 0.02 * attempt))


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
