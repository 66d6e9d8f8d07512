"""Why a request gets no answer, and how each protocol says so."""

import logging
import re
import traceback
from collections.abc import Sequence
from typing import Any

import orjson

from policycore.errors import PermissionDenied, RequestError, printable
from policycore.persistence.errors import AuditError, StorageError
from policycore.persistence.redaction import storable

_log = logging.getLogger("policycore")
_LONGEST_MESSAGE = 2000
_WITH_SECRET = re.compile(r"\A[^/]*://[^/:@]*:[^@]*@|\?[\w-]{1,64}=")
_CODES = {
    400: "INVALID_PARAMETER_VALUE",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "ENDPOINT_NOT_FOUND",
    405: "BAD_REQUEST",
    413: "REQUEST_TOO_LARGE",
    503: "TEMPORARILY_UNAVAILABLE",
}


class Refused(Exception):
    """Its message is safe to show to the caller. `code` is an error code of Unity Catalog's."""

    def __init__(self, status: int, message: str, code: str = "") -> None:
        self.status, self.message = status, storable(message[:_LONGEST_MESSAGE])
        self.code = code or _CODES.get(status, "INTERNAL_ERROR")
        self.headers = {"www-authenticate": "Bearer"} if status == 401 else {}

    def body(self, path: str) -> bytes:
        if path.startswith("/access/"):  # AuthZEN has only a string
            return orjson.dumps(self.message)
        key = "errorCode" if path.startswith("/delta-sharing/") else "error_code"
        return orjson.dumps({key: self.code, "message": self.message})


def unsupported(message: str) -> Refused:
    return Refused(400, message, "NOT_IMPLEMENTED")


def refusal_for(error: Exception) -> Refused:
    """Whatever is not the caller's fault is a 5xx, whose cause only the operator is told."""
    match error:
        case Refused():
            return error
        case RequestError():
            return Refused(400, str(error))
        case PermissionDenied():
            return Refused(403, str(error))
        case AuditError():
            _log.error("%s", printable(str(error)))
            return Refused(500, "the audit log cannot be written, so there is no answer")
        case StorageError():  # the engine has logged its cause
            return Refused(503, "the metastore cannot be reached, so its facts may be out of date")
    # Its text could quote a secret, so only its type and its place are logged.
    place = traceback.extract_tb(error.__traceback__)[-1]
    _log.error("%s at %s:%s", type(error).__name__, place.filename, place.lineno)
    return Refused(500, "the server failed; its log says where")


def malformed(faults: Sequence[Any]) -> Refused:
    """From pydantic's list of what is wrong. The values themselves are not quoted."""
    named = [
        f"{'.'.join(str(part) for part in each['loc'] if part != 'body') or 'body'}: {each['msg']}"
        for each in faults[:5]
    ]
    return Refused(400, "; ".join(named))


def refuse_secret_in(url: str) -> None:
    """A path goes into the audit log, and a password or a signature must not."""
    if _WITH_SECRET.search(url):
        raise Refused(400, "a storage URL cannot hold a password or a query")
