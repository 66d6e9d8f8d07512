"""What one line of the log holds. docs/production.md describes the fields."""

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime

from policycore.decision.decisions import Decision
from policycore.decision.requests import Request
from policycore.metastore import names, values
from policycore.persistence.audit.sinks import Record
from policycore.persistence.redaction import storable

SERVICE = "policycore"
START = b'{"version":"2.0",'  # of every line, and of nothing within one
OK, REFUSED, DENIED, FAILED = 200, 400, 403, 500


class Recorder:
    """Makes the records of one call. They share a time, a revision and a `request_id`."""

    def __init__(self, name: str, revision: int) -> None:
        self._name = name
        self.revision = revision
        self._time = datetime.now(UTC).isoformat(timespec="microseconds")
        self._id = os.urandom(12).hex()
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
