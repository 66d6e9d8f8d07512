"""Connections to SQLite and PostgreSQL. All that differs between the two is here."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from policycore.errors import RequestError
from policycore.persistence.errors import StorageError, Unreadable
from policycore.persistence.ledger.swaps import Watch
from policycore.persistence.redaction import holds_password

_WAIT_SECONDS = 30  # for another writer
# Without these, a connection to a machine that has vanished hangs for many minutes.
_NETWORK_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "keepalives_count": "5",
    "tcp_user_timeout": "10000",
}
_SECOND_AT = re.compile(r"://[^:/]*:[^@]*@[^=]*@")
_LIMIT_WAITING = sa.select(
    sa.func.set_config("lock_timeout", f"{_WAIT_SECONDS}s", True),
    # A writer that freezes must not keep everyone else from revoking.
    sa.func.set_config("idle_in_transaction_session_timeout", "10min", True),
)


class Database:
    def __init__(self, address: str, create: bool) -> None:
        url = _url(address)
        self.name = url.set(query={}).render_as_string(hide_password=True)
        self._file = url.database if url.get_backend_name() == "sqlite" else None
        self.is_file = self._file is not None
        self._watch: Watch | None = None
        if self._file is None:
            self._pool = _postgres(url)
            return
        if not create and self.is_missing:
            raise StorageError(f"{self.name}: there is no such file")
        self._pool = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS})
        sa.event.listen(self._pool, "connect", _make_durable)
        self._watch = Watch(self._file, self._pool)

    @property
    def is_missing(self) -> bool:
        return self._file is not None and not os.path.exists(self._file)

    @property
    def is_swapped(self) -> bool:
        return self._watch is not None and self._watch.is_swapped

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            has_idle_commits = self._watch is not None and self._watch.look()
            with self._pool.connect() as connection:
                if self._watch:  # pages in memory may be those of a file that was written over
                    connection.exec_driver_sql("PRAGMA shrink_memory")
                    if has_idle_commits:
                        self._watch.empty_log(connection)
                yield connection
        except (SQLAlchemyError, Unreadable, OSError) as error:
            # SQLAlchemy's own message quotes the statement with all its values.
            cause = str(error.orig if isinstance(error, DBAPIError) else error)
            raise StorageError(f"{self.name}: {' '.join(cause.split())}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, which is committed if nothing is raised."""
        with self.reading() as connection:
            if self._file is None:
                connection.execute(_LIMIT_WAITING)
            yield connection
            connection.commit()
            if self._watch:
                self._watch.empty_log(connection)

    def refuse_if_swapped(self) -> None:
        """The history has changed. That is a restore, unless it was done to the bare file."""
        if self._watch:
            self._watch.look_again()
            self._watch.refuse_if_swapped()

    def disconnect(self) -> None:
        """Close every idle connection. The next use opens a new one."""
        self._pool.dispose()


def _url(address: str) -> sa.URL:
    try:
        is_path = "://" not in address
        if is_path and holds_password(address):  # it would become the name of a new file
            raise ValueError
        url = sa.URL.create("sqlite", database=address) if is_path else sa.make_url(address)
    except (ArgumentError, ValueError):  # the address is not quoted, as it may hold a password
        raise RequestError("this is not the URL of a database") from None
    if _SECOND_AT.search(address):  # the rest of the password would be taken, and shown, as a host
        raise RequestError("in a URL, write the @ of a password as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise RequestError(f"a metastore is kept in sqlite or postgresql, not {url.drivername}")
    if url.host or url.query or url.database in (None, "", ":memory:"):
        raise RequestError("a metastore in SQLite is a file: give its path, or sqlite:///PATH")
    return sa.URL.create("sqlite", database=os.path.abspath(str(url.database)))


def _postgres(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(
            url.set(query={**_NETWORK_TIMEOUTS, **url.query}),
            isolation_level="READ COMMITTED",  # a writer must see what came while it waited
            pool_pre_ping=True,
        )
    except ImportError:
        raise StorageError("PostgreSQL needs: pip install 'policycore[postgres]'") from None


def _make_durable(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")  # readers then never wait for a writer
    connection.execute("PRAGMA synchronous = FULL")
