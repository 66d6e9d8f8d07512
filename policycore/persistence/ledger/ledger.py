"""The tables of a shared metastore: its revisions, checkpoints of its facts, and its head."""

import getpass
import os
import socket
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Change
from policycore.metastore.estate import Estate
from policycore.persistence import schema, snapshots
from policycore.persistence.errors import Unreadable
from policycore.persistence.ledger.revisions import (
    APPLY,
    Restatement,
    Revision,
    decode_changes,
    decode_restatement,
    encode_changes,
)
from policycore.persistence.redaction import storable

_PAGE = 256  # revisions in one query

_tables = sa.MetaData()
_head = sa.Table(  # one row, which writers lock and readers poll
    "policycore_head",
    _tables,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("token", sa.Text, nullable=False),
    sa.Column("backlog", sa.BigInteger, nullable=False),  # changes since a checkpoint was due
)
_revisions = sa.Table(
    "policycore_revisions",
    _tables,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("token", sa.Text, nullable=False),
    sa.Column("made_at", sa.DateTime, nullable=False, index=True),  # in UTC
    sa.Column("principal", sa.Text),
    sa.Column("process", sa.Text, nullable=False),
    sa.Column("statements", sa.Text, nullable=False),
    sa.Column("changes", sa.LargeBinary, nullable=False),
)
_checkpoints = sa.Table(
    "policycore_checkpoints",
    _tables,
    sa.Column("token", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    sa.Column("snapshot", sa.LargeBinary, nullable=False),
)
_READ_HEAD = sa.select(_head.c.version, _head.c.revision, _head.c.token)


class Position(NamedTuple):
    """A place in the history. After a restore from backup, a number can come round again."""

    revision: int
    token: str


class Ledger:
    """The queries, on one connection."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def exists(self) -> bool:
        if not sa.inspect(self._connection).has_table(_head.name):
            return False
        return self._run(_READ_HEAD).first() is not None

    def create(self, snapshot: bytes) -> None:
        """Revision 0. Of several processes that try at once, all but one fail."""
        _tables.create_all(self._connection)
        first = Position(0, uuid.uuid4().hex)
        self._run(_head.insert().values(id=1, version=schema.VERSION, backlog=0, **first._asdict()))
        self._insert(first, _now(), None, "", encode_changes([]))
        self.add_checkpoint(first, snapshot)

    def head(self) -> Position:
        version, revision, token = self._run(_READ_HEAD).one()
        schema.check_version(version)
        return Position(revision, token)

    def lock(self) -> None:
        """Wait for other writers, and keep them out until the transaction ends.

        It must be the first statement: SQLite does not wait to turn a reader into a writer.
        """
        self._run(_head.update().values(revision=_head.c.revision))

    def append(
        self,
        after: Position,
        principal: str | None,
        statements: str,
        changes: list[Change],
        restatement: Restatement | None,
    ) -> Position:
        position = Position(after.revision + 1, uuid.uuid4().hex)
        previous = sa.select(_revisions.c.made_at).where(_revisions.c.revision == after.revision)
        time = max(_now(), self._run(previous).scalar_one())  # writers' clocks may disagree
        self._insert(position, time, principal, statements, encode_changes(changes, restatement))
        backlog = _head.c.backlog + len(changes) + len(restatement.moved if restatement else ())
        self._run(_head.update().values(backlog=backlog, **position._asdict()))
        return position

    def claim_checkpoint(self, every: int) -> bool:
        """Whether this writer is the one to add a checkpoint, once it has committed."""
        claim = _head.update().where(_head.c.backlog >= every).values(backlog=0)
        return self._run(claim).rowcount == 1

    def add_checkpoint(self, position: Position, snapshot: bytes) -> None:
        self._run(_checkpoints.insert().values(snapshot=snapshot, **position._asdict()))

    def checkpoint(self, up_to: int) -> tuple[Position, bytes]:
        """The latest one that is not past this revision."""
        columns = _checkpoints.c
        query = sa.select(columns.revision, columns.token, columns.snapshot)
        query = query.join(_revisions, _revisions.c.revision == columns.revision)
        query = query.where(columns.revision <= up_to, _revisions.c.token == columns.token)
        if (row := self._run(query.order_by(columns.revision.desc()).limit(1)).first()) is None:
            raise Unreadable("it is damaged: it has no checkpoint")
        return Position(row.revision, row.token), row.snapshot

    def holds(self, position: Position) -> bool:
        query = sa.select(_revisions.c.token).where(_revisions.c.revision == position.revision)
        return self._run(query).scalar() == position.token

    def revision_at(self, time: datetime) -> int | None:
        made_at, revision = _revisions.c.made_at, _revisions.c.revision
        query = sa.select(revision).where(made_at <= time.astimezone(UTC).replace(tzinfo=None))
        return self._run(query.order_by(made_at.desc(), revision.desc()).limit(1)).scalar()

    def last_applied(self) -> int:
        """The latest revision that came from sources: that of `apply`, or else of `initial`."""
        query = sa.select(_revisions.c.revision).where(_revisions.c.statements == APPLY)
        return self._run(query.order_by(_revisions.c.revision.desc()).limit(1)).scalar() or 0

    def restatement(self, revision: Revision) -> Restatement | None:
        if revision.statements != APPLY:
            return None
        query = sa.select(_revisions.c.changes).where(_revisions.c.revision == revision.number)
        return decode_restatement(self._run(query).scalar_one())

    def revisions(self, after: int, up_to: int) -> Iterator[tuple[Position, Revision]]:
        for first in range(after + 1, up_to + 1, _PAGE):
            last, column = min(first + _PAGE - 1, up_to), _revisions.c.revision
            query = _revisions.select().where(column.between(first, last)).order_by(column)
            rows = self._run(query).all()
            if len(rows) != last - first + 1:
                raise Unreadable(f"it is damaged: a revision from {first} to {last} is missing")
            for number, token, time, principal, process, statements, content in rows:
                try:
                    changes = decode_changes(content)
                except Unreadable as error:
                    raise Unreadable(f"revision {number}: {error}") from None
                time = time.replace(tzinfo=UTC)
                revision = Revision(number, time, principal, process, statements, changes)
                yield Position(number, token), revision

    def _insert(
        self, position: Position, time: datetime, who: str | None, statements: str, changes: bytes
    ) -> None:
        row = {"made_at": time, "principal": who and storable(who)}
        row |= {"process": _process(), "statements": statements}
        self._run(_revisions.insert(), row | position._asdict() | {"changes": changes})


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def _process() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # containers often run under a number that has no name
        user = "unknown"
    return storable(f"{user}@{socket.gethostname()}:{os.getpid()}")


def replay(
    estate: Estate, revision: int, changes: list[Change], restatement: Restatement | None
) -> None:
    """Apply a revision whole, or raise and leave the facts as they were."""
    store = estate.store
    with estate.trial():
        for change in changes:
            if store.has(change.relation, *change.row) == change.added:
                raise Unreadable(f"revision {revision} does not fit the facts before it")
            store.apply(change)
        if restatement:
            snapshots.take_about(estate, restatement.about)
            for _, relation, row, origin in restatement.moved:
                store.move(relation, row, origin)
        store.commit()


def restore(ledger: Ledger, up_to: int, evaluator: str) -> tuple[Estate, Position]:
    """The facts as of a revision: a checkpoint, and the few revisions that followed it."""
    with collector_paused():
        position, snapshot = ledger.checkpoint(up_to)
        try:
            estate = snapshots.decode(snapshot, evaluator)
        except Unreadable as error:
            raise Unreadable(f"the checkpoint of revision {position.revision}: {error}") from None
        for reached, revision in ledger.revisions(position.revision, up_to):
            replay(estate, revision.number, revision.changes, ledger.restatement(revision))
            position = reached
    return estate, position
