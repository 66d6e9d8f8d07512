"""Make, list or revoke the tokens that `policycore serve` accepts.

  policycore token --tokens tokens.jsonl ana@acme.com --workspace bi
  policycore token --tokens tokens.jsonl api-gateway --gateway --expires 7d
  policycore token --tokens tokens.jsonl 'RECIPIENT globex' --profile globex.share --url https://...
  policycore token --tokens tokens.jsonl --revoke 3f9c2a71b0de

A new token is printed once. The file keeps only its hash, and a running server follows it at once.
"""

import re
import sys
from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path
from typing import Any

import orjson

from policycore.cli import output
from policycore.decision.requests import Recipient
from policycore.errors import Refusal, RequestError, printable
from policycore.metastore import names
from policycore.server import tokens
from policycore.server.addresses import is_private_url
from policycore.server.tokens import Token

_LIFETIME = re.compile(r"([1-9][0-9]{0,5})([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_SHOWN = "id", "principal", "workspace", "gateway", "expires"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("principal", nargs="?", help="a user or service principal, or 'RECIPIENT name'")
    add("--tokens", required=True, metavar="FILE", help="the file of hashes; made if missing")
    add("--expires", default="30d", metavar="TIME", help="such as 90s, 15m, 12h or %(default)s")
    add("-w", "--workspace", help="the one that its requests come from; default: the server's")
    add("--gateway", action="store_true", help="it may ask about anyone, from any workspace")
    add("--profile", metavar="FILE", help="write a recipient's Delta Sharing profile there")
    add("--url", help="the server's address, for the profile")
    add("--list", action="store_true", help="list the tokens that are not revoked")
    add("--revoke", metavar="ID", help="revoke a token by its ID, or all those of a principal")


def run(arguments: Namespace) -> int:
    if sum(map(bool, (arguments.principal, arguments.list, arguments.revoke))) != 1:
        raise RequestError("give one of a principal, --list and --revoke")
    path = Path(arguments.tokens)
    if arguments.principal:
        _issue(path, arguments)
    elif arguments.list:
        _show(tokens.read(path), arguments)
    else:
        _revoke(path, arguments)
    return 0


def _issue(path: Path, arguments: Namespace) -> None:
    if not (lifetime := _LIFETIME.fullmatch(arguments.expires)):
        raise RequestError("--expires takes a number with s, m, h or d, such as 30d")
    principal = _principal(arguments.principal)
    workspace = arguments.workspace and _checked(arguments.workspace, "workspace")
    if principal.startswith(names.RECIPIENT) and (arguments.gateway or workspace):
        raise RequestError("a recipient is no gateway, and is in no workspace")
    if arguments.profile or arguments.url:
        _check_profile(principal, arguments)
    span = timedelta(**{_UNITS[lifetime[2]]: int(lifetime[1])})
    token, secret = tokens.issue(path, principal, span, workspace, arguments.gateway)
    if arguments.profile:
        _write_profile(arguments.profile, arguments.url, token, secret)
    shown = {"profile": arguments.profile} if arguments.profile else {"token": secret}
    if arguments.json:
        output.write_json(_described(token) | shown)
        return
    until = f"expires on {token.expires:%Y-%m-%d at %H:%M} UTC"
    print(printable(f"The token {token.id} of {principal} {until}."), file=sys.stderr)
    output.write(printable(f"Send {arguments.profile} to them.") if arguments.profile else secret)


def _principal(written: str) -> str:
    name = _checked(written[1:-1] if written[:1] == written[-1:] == "`" else written, "principal")
    if name.upper().startswith(names.RECIPIENT):
        return str(Recipient(name[len(names.RECIPIENT) :].strip("` ")))
    return names.guess_principal(name)[1]


def _checked(name: str, noun: str) -> str:
    try:
        return names.label(name, noun)
    except Refusal as refusal:
        raise RequestError(f"{refusal.message}. {refusal.advice}") from None


def _check_profile(principal: str, arguments: Namespace) -> None:
    if not (arguments.profile and arguments.url and principal.startswith(names.RECIPIENT)):
        raise RequestError("a profile takes --profile, --url and a principal like 'RECIPIENT name'")
    if not is_private_url(arguments.url):
        raise RequestError("--url is an https:// URL, or http:// on this machine")
    if (profile := Path(arguments.profile)).exists() or not profile.parent.is_dir():
        raise RequestError(f"{profile} must be a new file, in a folder that exists")


def _write_profile(path: str, url: str, token: Token, secret: str) -> None:
    profile = {
        "shareCredentialsVersion": 1,
        "endpoint": f"{url.rstrip('/').removesuffix('/delta-sharing')}/delta-sharing",
        "bearerToken": secret,
        "expirationTime": f"{token.expires:%Y-%m-%dT%H:%M:%S}.0Z",
    }
    with open(path, "xb", opener=tokens.for_owner_only) as file:
        file.write(orjson.dumps(profile, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _revoke(path: Path, arguments: Namespace) -> None:
    meant = {arguments.revoke, _principal(arguments.revoke)}
    hashed = tokens.digest(arguments.revoke.encode())  # one that has leaked is known by its secret
    found = [t for t in tokens.read(path) if meant & {t.id, t.principal} or t.sha256 == hashed]
    if not found:  # what was given is not quoted, as it may be a secret
        raise RequestError(f"no token in {path} has this ID or principal: --list shows them")
    tokens.revoke(path, found)
    print(f"{len(found):,} token(s) revoked.", file=sys.stderr)
    _show(found, arguments)


def _described(token: Token) -> dict[str, Any]:
    return {key: getattr(token, key) for key in _SHOWN} | {"expires": token.expires.isoformat()}


def _show(listed: list[Token], arguments: Namespace) -> None:
    rows = [_described(each) for each in listed]
    if arguments.json:
        output.write_json(rows)
    else:
        output.write_table(_SHOWN, output.cells(_SHOWN, rows))
