"""The file of tokens. It holds their hashes, one JSON object a line, and is only ever added to.

So two commands that run at once lose nothing, and need no lock.
"""

import hashlib
import os
import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from policycore import limits
from policycore.errors import LoadError, Origin, Problem

PREFIX = "pc_"  # tells our tokens from an identity provider's, and lets a scanner find a leaked one
_LINE = "this is not a line that `policycore token` wrote"


class Token(NamedTuple):
    id: str  # no secret: it stands in listings and in the audit log
    sha256: str
    principal: str
    expires: datetime
    workspace: str | None
    gateway: bool


def digest(secret: bytes) -> str:
    """A token is 256 random bits, so a quick hash with no salt keeps it safe."""
    return hashlib.sha256(secret).hexdigest()


def issue(
    path: Path, principal: str, lifetime: timedelta, workspace: str | None, gateway: bool
) -> tuple[Token, str]:
    """Add a token to the file, and return it with its secret, which is kept nowhere."""
    secret = PREFIX + secrets.token_urlsafe(32)
    expires = datetime.now(UTC).replace(microsecond=0) + lifetime
    hashed = digest(secret.encode())
    token = Token(secrets.token_hex(6), hashed, principal, expires, workspace, gateway)
    _append(path, [token._asdict()])
    return token, secret


def revoke(path: Path, tokens: list[Token]) -> None:
    _append(path, [{"revoked": each.id} for each in tokens])


def read(path: Path) -> list[Token]:
    """Those that are not revoked. A bad line spoils the file, since it may be a revocation."""
    if path.stat().st_size > limits.TOKEN_FILE_BYTES:
        cause = f"a file of tokens may hold {limits.TOKEN_FILE_BYTES >> 20} MB"
        raise LoadError([Problem(Origin(str(path)), "unsupported", cause)])
    tokens, revoked = [], set()
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
        try:
            match orjson.loads(line) if line.strip() else None:
                case None:
                    pass
                case {"revoked": str(token_id)}:
                    revoked.add(token_id)
                case fields:
                    tokens.append(_token(fields))
        except ValueError:  # the line is not quoted, as someone may have pasted a secret
            raise LoadError([Problem(Origin(str(path), number), "syntax", _LINE)]) from None
    return [each for each in tokens if each.id not in revoked]


def _token(fields: Any) -> Token:
    match fields:
        case {
            "id": str(token_id),
            "sha256": str(hashed),
            "principal": str(principal),
            "expires": str(expiry),
            "workspace": str() | None as workspace,
            "gateway": bool(gateway),
            **others,
        } if not others and (expires := datetime.fromisoformat(expiry)).tzinfo:
            return Token(token_id, hashed, principal, expires, workspace, gateway)
    raise ValueError


def _append(path: Path, lines: list[dict[str, Any]]) -> None:
    content = b"".join(orjson.dumps(each) + b"\n" for each in lines)
    if path.exists():
        read(path)  # it raises for a file of another sort
        if path.read_bytes()[-1:] not in (b"", b"\n"):
            content = b"\n" + content
    with open(path, "ab", opener=for_owner_only) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def for_owner_only(path: str, flags: int) -> int:
    """An opener for `open`, with which a new file can be read by nobody else."""
    return os.open(path, flags, 0o600)
