"""Where the records go: to a file, or to a function."""

import inspect
import os
from collections.abc import Callable
from typing import Protocol

from policycore.decision.decisions import Decision
from policycore.decision.requests import Request
from policycore.errors import RequestError
from policycore.persistence.audit.records import Arguments, Record, Recorder, as_line, verdict_of
from policycore.persistence.audit.stencils import line_of
from policycore.persistence.errors import AuditError

Sink = str | os.PathLike[str] | Callable[[Record], object]
Decided = list[tuple[Request, Decision]]

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class Writer(Protocol):
    """Each method returns only once its records are taken, and else raises `AuditError`."""

    def write(self, records: list[Record], *, to_disk: bool) -> None: ...
    def write_decisions(self, recorder: Recorder, decided: Decided, more: Arguments) -> None: ...


def writer_for(sink: Sink) -> Writer:
    if callable(sink):
        return _Function(sink)
    if not isinstance(sink, str | os.PathLike):
        raise RequestError(f"audit is a path or a function, not {type(sink).__name__}")
    log = _Log(os.path.abspath(sink))
    log.write([], to_disk=False)  # a bad path should stop the start, and not the first request
    return log


class _Function:
    def __init__(self, function: Callable[[Record], object]) -> None:
        self._function = function

    def write(self, records: list[Record], *, to_disk: bool) -> None:
        try:
            for record in records:
                if inspect.iscoroutine(result := self._function(record)):
                    result.close()
                    raise TypeError("it is async, and nothing would await it")
        except Exception as error:
            raise AuditError(f"the audit sink failed: {error!r}") from error

    def write_decisions(self, recorder: Recorder, decided: Decided, more: Arguments) -> None:
        records = [recorder.decision(asked, verdict_of(each), more) for asked, each in decided]
        self.write(records, to_disk=False)


class _Log:
    def __init__(self, path: str) -> None:
        self._path = path

    def write(self, records: list[Record], *, to_disk: bool) -> None:
        self._append(b"".join(map(as_line, records)), to_disk)

    def write_decisions(self, recorder: Recorder, decided: Decided, more: Arguments) -> None:
        lines = bytearray()
        for request, decision in decided:
            lines += line_of(recorder, request, verdict_of(decision), more)
        self._append(lines, False)

    def _append(self, lines: bytes | bytearray, to_disk: bool) -> None:
        """One unbuffered write, so that no two processes mix their lines and a kill loses none.

        The file is opened each time, which follows the log when it is rotated or deleted.
        """
        try:
            descriptor = os.open(self._path, _APPEND, 0o640)
            try:
                if os.write(descriptor, lines) < len(lines):
                    raise OSError("only part of a record was written; the disk may be full")
                if to_disk and os.path.isfile(self._path):  # /dev/stdout may be a pipe
                    os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            cause = error.strerror or error
            raise AuditError(f"cannot write the audit log {self._path}: {cause}") from error
