"""Notices a SQLite file that was replaced or written over behind SQLite's back.

SQLite keeps its latest commits in a log beside the file, and lays them over whatever file has that
name. So the log is kept empty between writes, and a file that changes while its log does not was
changed by something else.
"""

import os
import threading
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from policycore.persistence.errors import Unreadable

_SWAPPED = (
    "another file was moved or copied over it while it was in use. Restart every process that uses"
    " it. To restore a backup while they run, use `.restore` in sqlite3."
)


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


class Watch:
    def __init__(self, path: str, pool: sa.Engine) -> None:
        self._path, self._log_path = path, f"{os.path.realpath(path)}-wal"
        self._pool = pool
        self._lock = threading.Lock()
        self._file: _Stamp | None = None
        self._log: _Stamp | None = None
        self._is_suspect = self.is_swapped = False

    def look(self) -> bool:
        """Call it before each use. It says whether commits are lying idle in the log."""
        with self._lock:
            if self.is_swapped:
                raise Unreadable(_SWAPPED)
            if self._file is None and not os.path.exists(self._path):  # it is yet to be made
                return False
            file, log = _stamp(self._path), None
            with suppress(FileNotFoundError):
                log = _stamp(self._log_path)
            is_idle = log is not None and log == self._log
            self._is_suspect = is_idle and (self._is_suspect or file != self._file)
            has_idle_commits = is_idle and log is not None and log.size > 0
            if self._file and file.inode != self._file.inode:
                self._pool.dispose()  # an open connection would go on reading the old file
                if has_idle_commits:
                    self.refuse_if_swapped()
            self._file, self._log = file, log
            return has_idle_commits

    def look_again(self) -> None:
        """The file may have been written over between the last look and the read that followed.

        With commits in the log, another process could be moving those into the file just now.
        """
        if self._log is not None and self._log.size == 0:
            self.look()

    def refuse_if_swapped(self) -> None:
        """Call it when the history is not the one that was read before. A refusal is for good."""
        if self._is_suspect:
            self.is_swapped = True
            self._pool.dispose()
            raise Unreadable(_SWAPPED)

    def empty_log(self, connection: sa.Connection) -> None:
        """It waits for no one, and may fail: the log is durable, and the next poll tries again."""
        run = connection.exec_driver_sql
        with suppress(DBAPIError, OSError, Unreadable):
            patience = run("PRAGMA busy_timeout").scalar()
            try:
                run("PRAGMA busy_timeout = 0").all()
                run("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                run(f"PRAGMA busy_timeout = {patience}").all()
            self.look()


def _stamp(path: str) -> _Stamp:
    status = os.stat(path)
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)
