"""Where the records go: to a file, or to a function."""

import inspect
import os
import weakref
from collections.abc import Callable
from functools import partial

import orjson

from policycore.errors import RequestError
from policycore.persistence.audit.records import Record
from policycore.persistence.errors import AuditError

Sink = str | os.PathLike[str] | Callable[[Record], object]
Writer = Callable[[list[Record], bool], None]  # the records, and whether to force them to disk

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_STAYS_OPEN = os.name == "posix"  # Windows cannot rename an open file, and so could not rotate it


def writer_for(sink: Sink) -> Writer:
    """A function that returns only once its records are taken, and else raises `AuditError`."""
    if callable(sink):
        return partial(_call, sink)
    if not isinstance(sink, str | os.PathLike):
        raise RequestError(f"audit is a path or a function, not {type(sink).__name__}")
    write = _Log(os.path.abspath(sink)).append
    write([], False)  # a log that cannot be opened should stop the start, not the first request
    return write


def _call(function: Callable[[Record], object], records: list[Record], _durable: bool) -> None:
    try:
        for record in records:
            if inspect.iscoroutine(result := function(record)):
                result.close()
                raise TypeError("it is async, and nothing would await it")
    except Exception as error:
        raise AuditError(f"the audit sink failed: {error!r}") from error


class _OpenFile:
    """It is closed when the last thread has let go of it."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, _APPEND, 0o640)
        weakref.finalize(self, os.close, self.descriptor).atexit = False  # a last call may come
        self.identity = os.fstat(self.descriptor)[1:3]  # its inode and device


class _Log:
    def __init__(self, path: str) -> None:
        self._path = path
        self._file: _OpenFile | None = None

    def append(self, records: list[Record], durable: bool) -> None:
        """One unbuffered write, so that no two processes mix their lines and a kill loses none."""
        lines = b"".join([orjson.dumps(each, None, orjson.OPT_APPEND_NEWLINE) for each in records])
        try:
            file = self._current_file()
            if os.write(file.descriptor, lines) < len(lines):
                raise OSError("only part of a record was written; the disk may be full")
            if durable and os.path.isfile(self._path):  # /dev/stdout may be a pipe
                os.fsync(file.descriptor)
        except OSError as error:
            self._file = None
            cause = error.strerror or error
            raise AuditError(f"cannot write the audit log {self._path}: {cause}") from error

    def _current_file(self) -> _OpenFile:
        """The path is looked up each time, which follows the log when it is rotated or deleted."""
        try:
            if (file := self._file) and os.stat(self._path)[1:3] == file.identity:
                return file
        except FileNotFoundError:
            pass
        file = _OpenFile(self._path)
        self._file = file if _STAYS_OPEN else None
        return file
