"""What a line of the log holds. docs/production.md describes the fields."""

import json
import os
import random
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.requests import Request
from policycore.metastore import names, values
from policycore.persistence.redaction import storable

SERVICE = "policycore"
START = b'{"version":"2.0",'  # of every line, and of nothing within one
OK, REFUSED, DENIED, FAILED = 200, 400, 403, 500
Record = dict[str, Any]

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


_ids = random.Random()  # of its own, so that no program's `random.seed` can repeat an ID
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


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
        self._id = _ids.randbytes(12).hex()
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
        who, stated = principal, {**parameters}
        if principal and (who := values.caller_name(principal)) != principal:
            groups = [group for _, group in values.vouched_group_rows(principal, None)]
            stated |= {"groups": as_json(groups)} if groups else {}
        if not f"{who}{workspace}{error}{''.join(stated.values())}".isascii():
            who, workspace, error = map(_text, (who, workspace, error))
            stated = {name: storable(value) for name, value in stated.items()}
        stated["revision"] = str(self.revision)
        return {
            "version": "2.0",
            "event_time": self._time,
            "event_date": self._time[:10],
            "account_id": None,
            "workspace_id": workspace or "0",
            "source_ip_address": None,
            "user_agent": None,
            "session_id": None,
            "user_identity": {"email": who, "subject_name": None},
            "service_name": SERVICE,
            "action_name": self._name,
            "request_id": self._id,
            "request_params": stated,
            "response": {"status_code": status, "error_message": error, "result": result},
            "audit_level": "WORKSPACE_LEVEL" if workspace else "ACCOUNT_LEVEL",
            "event_id": f"{self._id}-{self._records}",
            "identity_metadata": {"run_by": who, "run_as": who},
        }

    def decision(
        self, request: Request, decision: Decision, more: Mapping[str, str] = {}
    ) -> Record:
        principal, action, securable, workspace, compute = request
        is_plain = " " not in securable or request.is_for_path
        parameters = {
            "action": action,
            "full_name_arg": securable if is_plain else names.plain(securable),
            "securable": securable,
            "workspace": workspace,
            "compute": compute,
            **more,
        }
        if not decision.allowed:
            return self.record(principal, workspace, parameters, DENIED, "denied")
        if decision is ALLOWED or decision:
            return self.record(principal, workspace, parameters, OK, "allowed")
        parameters["masks"] = as_json({column: m.function for column, m in decision.masks.items()})
        parameters["row_filters"] = as_json([each.function for each in decision.row_filters])
        return self.record(principal, workspace, parameters, OK, "protected")


def _text(value: str | None) -> str | None:
    return value and storable(value)


def as_json(value: object) -> str:
    return _ENCODER.encode(value)
