"""What a line of the log holds. docs/production.md describes the fields."""

import json
import os
import random
import time
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.requests import Request
from policycore.metastore import names, values
from policycore.persistence.redaction import storable

SERVICE = "policycore"
START = b'{"version":"2.0",'  # of every line, and of nothing within one
OK, REFUSED, DENIED, FAILED = 200, 400, 403, 500
Record = dict[str, Any]
Arguments = tuple[tuple[str, str], ...]  # of a call, besides its request: names with their values

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_PROTECTED = "protected"

_ids = random.Random()  # of its own, so that no program's `random.seed` can repeat an ID
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


class Visit:
    """One request to the server. Every record that is made for it says who called, and whence."""

    __slots__ = ("address", "caller", "id", "token_id", "user_agent", "x_request_id")

    def __init__(self, address: str, user_agent: str, x_request_id: str) -> None:
        self.address, self.user_agent, self.x_request_id = address, user_agent, x_request_id
        self.caller = self.token_id = ""  # until the token is accepted
        self.id = ""  # until the first record


VISIT: ContextVar[Visit | None] = ContextVar("visit", default=None)


class Verdict(NamedTuple):
    """What a record says of a decision."""

    status: int
    result: str
    masks: tuple[tuple[str, str], ...] = ()  # each column with its function
    row_filters: tuple[str, ...] = ()


_ALLOWED, _DENIED = Verdict(OK, "allowed"), Verdict(DENIED, "denied")


def verdict_of(decision: Decision) -> Verdict:
    if not decision.allowed:
        return _DENIED
    if decision is ALLOWED or decision:
        return _ALLOWED
    filters = tuple([each.function for each in decision.row_filters])
    return Verdict(OK, _PROTECTED, decision.masks.functions(), filters)


@lru_cache(maxsize=1)
def _date_and_time(seconds: str) -> tuple[str, str]:
    moment = datetime.fromtimestamp(int(seconds), UTC)
    return f"{moment:%Y-%m-%d}", f"{moment:%Y-%m-%dT%H:%M:%S}"


class Recorder:
    """Makes the records of one call. They share a time, a revision and a `request_id`."""

    __slots__ = ("count", "date", "id", "method", "revision", "time", "visit")

    def __init__(self, method: str, revision: int) -> None:
        self.method, self.revision, self.count = method, revision, 0
        nanoseconds = f"{time.time_ns()}".zfill(10)  # to cut digits is quicker than to format them
        self.date, to_the_second = _date_and_time(nanoseconds[:-9])
        self.time = f"{to_the_second}.{nanoseconds[-9:-3]}+00:00"
        self.id = _ids.getrandbits(96).to_bytes(12).hex()
        self.visit = visit = VISIT.get()
        if visit and not visit.id:
            visit.id = self.id

    def event_id(self, number: int) -> str:
        return f"{self.id}-{number}"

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
        self.count += 1
        who, stated = principal, {**parameters}
        if principal and (who := values.caller_name(principal)) != principal:
            groups = [group for _, group in values.vouched_group_rows(principal, None)]
            stated |= {"groups": as_json(groups)} if groups else {}
        if not f"{who}{workspace}{error}{''.join(stated.values())}".isascii():
            who, workspace, error = map(_text, (who, workspace, error))
            stated = {name: storable(value) for name, value in stated.items()}
        stated["revision"] = str(self.revision)
        record: Record = {
            "version": "2.0",
            "event_time": self.time,
            "event_date": self.date,
            "account_id": None,
            "workspace_id": workspace or "0",
            "source_ip_address": None,
            "user_agent": None,
            "session_id": None,
            "user_identity": {"email": who, "subject_name": None},
            "service_name": SERVICE,
            "action_name": self.method,
            "request_id": self.id,
            "request_params": stated,
            "response": {"status_code": status, "error_message": error, "result": result},
            "audit_level": "WORKSPACE_LEVEL" if workspace else "ACCOUNT_LEVEL",
            "event_id": self.event_id(self.count),
            "identity_metadata": {"run_by": who, "run_as": who},
        }
        if visit := self.visit:
            record["source_ip_address"], record["user_agent"] = visit.address, visit.user_agent
            record["session_id"], record["request_id"] = visit.token_id, visit.id
            record["identity_metadata"]["run_by"] = visit.caller
            stated["x_request_id"] = visit.x_request_id
        return record

    def decision(self, request: Request, verdict: Verdict, more: Arguments = ()) -> Record:
        principal, action, securable, workspace, compute = request
        is_plain = " " not in securable or request.is_for_path
        parameters = {
            "action": action,
            "full_name_arg": securable if is_plain else names.plain(securable),
            "securable": securable,
            "workspace": workspace,
            "compute": compute,
            **dict(more),
        }
        if verdict.result == _PROTECTED:
            parameters["masks"] = as_json(dict(verdict.masks))
            parameters["row_filters"] = as_json(verdict.row_filters)
        return self.record(principal, workspace, parameters, verdict.status, verdict.result)


def as_line(record: Record) -> bytes:
    return orjson.dumps(record, None, orjson.OPT_APPEND_NEWLINE)


def _text(value: str | None) -> str | None:
    return value and storable(value)


def as_json(value: object) -> str:
    return _ENCODER.encode(value)
