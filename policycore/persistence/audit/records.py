"""What a line of the log holds, and where it goes. docs/production.md describes the fields."""

import inspect
import json
import os
import random
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

import orjson

from policycore.decision.decisions import Decision
from policycore.decision.requests import Request
from policycore.errors import RequestError
from policycore.metastore import names, values
from policycore.persistence.errors import AuditError
from policycore.persistence.redaction import storable

SERVICE = "policycore"
START = b'{"version":"2.0",'  # of every line, and of nothing within one
OK, REFUSED, DENIED, FAILED = 200, 400, 403, 500
Record = dict[str, Any]
Sink = str | os.PathLike[str] | Callable[[Record], object]
Writer = Callable[[list[Record], bool], None]  # the records, and whether to force them to disk

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


_ids = random.Random()  # of its own, so that no program's `random.seed` can repeat an ID
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


def _new_id() -> str:
    return _ids.randbytes(12).hex()


@lru_cache(maxsize=1)
def _to_the_second(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S")


class Recorder:
    """Makes the records of one call. They share a time, a revision and a `request_id`."""

    def __init__(self, name: str, revision: int) -> None:
        self._name = name
        self.revision = revision
        seconds, microseconds = divmod(time.time_ns() // 1000, 1_000_000)
        self._time = f"{_to_the_second(seconds)}.{microseconds:06}+00:00"
        self._id = _new_id()
        self._records = 0

    def record(
        self,
        principal: str | None,
        workspace: str | None,
        parameters: Mapping[str, str],
        status: int,
        result: str | None = None,
        error: str | None = None,
    ) -> Record:
        """`principal` is None for a trusted caller."""
        self._records += 1
        who = _text(principal and values.caller_name(principal))
        stated = {name: _text(value) for name, value in parameters.items()}
        if principal and (groups := [g for _, g in values.vouched_group_rows(principal, None)]):
            stated["groups"] = _text(as_json(groups))
        return {
            "version": "2.0",
            "event_time": self._time,
            "event_date": self._time[:10],
            "account_id": None,
            "workspace_id": _text(workspace) or "0",
            "source_ip_address": None,
            "user_agent": None,
            "session_id": None,
            "user_identity": {"email": who, "subject_name": None},
            "service_name": SERVICE,
            "action_name": self._name,
            "request_id": self._id,
            "request_params": stated | {"revision": str(self.revision)},
            "response": {"status_code": status, "error_message": _text(error), "result": result},
            "audit_level": "WORKSPACE_LEVEL" if workspace else "ACCOUNT_LEVEL",
            "event_id": f"{self._id}-{self._records}",
            "identity_metadata": {"run_by": who, "run_as": who},
        }

    def decision(
        self, request: Request, decision: Decision, more: Mapping[str, str] = {}
    ) -> Record:
        securable = request.securable
        parameters = {
            "action": request.action,
            "full_name_arg": securable if request.is_for_path else names.plain(securable),
            "securable": securable,
            "workspace": request.workspace,
            "compute": request.compute,
            **more,
        }
        if decision.allowed and not decision:
            functions = {column: mask.function for column, mask in decision.masks.items()}
            parameters["masks"] = as_json(functions)
            parameters["row_filters"] = as_json([each.function for each in decision.row_filters])
        result = "allowed" if decision else "protected" if decision.allowed else "denied"
        status = OK if decision.allowed else DENIED
        return self.record(request.principal, request.workspace, parameters, status, result)


def _text(value: str | None) -> str | None:
    return value if value is None or value.isascii() else storable(value)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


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
