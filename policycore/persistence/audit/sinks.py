"""Where records go: to the end of a file, or to a function."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from policycore.errors import RequestError
from policycore.persistence.errors import AuditError

Record = dict[str, Any]
Sink = str | os.PathLike[str] | Callable[[Record], object]
Writer = Callable[[list[Record], bool], None]  # the records, and whether to force them to disk

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def writer_for(sink: Sink) -> Writer:
    """A function that returns only once its records are taken, and else raises `AuditError`."""
    if callable(sink):
        return partial(_call, sink)
    if not isinstance(sink, str | os.PathLike):
        raise RequestError(f"audit is a path or a function, not {type(sink).__name__}")
    write = partial(_append, os.path.abspath(sink))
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


def _append(path: str, records: list[Record], durable: bool) -> None:
    """One unbuffered write, so that lines from many processes do not mix and a kill loses none.

    The file is opened anew each time, which follows it when it is rotated or deleted.
    """
    lines = b"".join([orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in records])
    try:
        file = os.open(path, _APPEND, 0o640)
        try:
            if os.write(file, lines) < len(lines):
                raise OSError("only part of a record was written; the disk may be full")
            if durable and os.path.isfile(path):  # /dev/stdout may be a pipe
                os.fsync(file)
        finally:
            os.close(file)
    except OSError as error:
        raise AuditError(f"cannot write the audit log {path}: {error.strerror or error}") from error
