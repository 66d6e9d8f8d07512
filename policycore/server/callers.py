"""Who is calling: from a bearer token to a principal."""

import logging
import os
import time
from pathlib import Path
from typing import NamedTuple

from policycore.errors import LoadError
from policycore.server import tokens
from policycore.server.refusals import Refused

_log = logging.getLogger("policycore")


class Caller(NamedTuple):
    principal: str
    groups: tuple[str, ...] | None  # those that an identity provider vouches for
    workspace: str | None
    is_gateway: bool  # it may ask about others, and from any workspace
    token_id: str
    expires: float


class TokenFile:
    """It looks at the file for each request, so that a revoked token never works once more."""

    def __init__(self, path: str, workspace: str | None) -> None:
        self._path, self._workspace = os.path.abspath(path), workspace
        self._version = self._version_on_disk()
        self._callers: dict[str, Caller] | None = self._read()  # None while the file is bad

    def caller(self, secret: bytes) -> Caller | None:
        return self.current().get(tokens.digest(secret))

    def current(self) -> dict[str, Caller]:
        """The callers, by the hashes of their tokens."""
        if (version := self._version_on_disk()) != self._version:
            self._version, self._callers = version, None
            try:
                self._callers = self._read()
            except (LoadError, OSError) as error:
                _log.error("no token is accepted: %s", error)
        if self._callers is None:
            raise Refused(503, "the file of tokens cannot be read; the server's log says why")
        return self._callers

    def _version_on_disk(self) -> tuple[int, ...]:
        try:
            status = os.stat(self._path)
        except OSError:
            return ()
        return status.st_size, status.st_ctime_ns, status.st_ino

    def _read(self) -> dict[str, Caller]:
        return {
            each.sha256: Caller(
                each.principal,
                None,
                each.workspace or self._workspace,
                each.gateway,
                each.id,
                each.expires.timestamp(),
            )
            for each in tokens.read(Path(self._path))
        }


def bearer_token(authorization: bytes) -> bytes:
    scheme, _, secret = authorization.partition(b" ")
    if scheme.lower() != b"bearer":
        raise Refused(401, "send a token, in the header `Authorization: Bearer ...`")
    return secret.strip()


def accepted(caller: Caller | None) -> Caller:
    if caller is None:
        raise Refused(401, "the token is not known, or was revoked")
    if caller.expires <= time.time():
        raise Refused(401, "the token has expired")
    return caller
