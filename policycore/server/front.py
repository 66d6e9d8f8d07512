"""What every request passes: who calls, the limits, current facts, the audit log and the metrics.

The whole reply is held back until its record is written, so that none is sent unrecorded.
"""

import re
from time import perf_counter
from typing import NamedTuple

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from policycore import limits
from policycore.metastore import names
from policycore.persistence.audit.records import VISIT, Recorder, Visit
from policycore.persistence.audit.sinks import writer_for
from policycore.server import metrics, tokens
from policycore.server.authzen import evaluation
from policycore.server.callers import Caller, TokenFile, accepted, bearer_token
from policycore.server.calls import SCOPE_KEY, Call
from policycore.server.oidc import Provider
from policycore.server.refusals import Refused, refusal_for
from policycore.server.reloading import Reloading
from policycore.server.s3 import Storage
from policycore.server.settings import Settings
from policycore.server.syncing import Syncing

PROBES = frozenset(("/health", "/ready"))  # asked every few seconds, and so not audited
OPEN = PROBES | {"/openapi.json", "/.well-known/authzen-configuration"}  # these tell no fact
_SHARING = "/delta-sharing/"
_OUR_PREFIX = tokens.PREFIX.encode()
_JSON = b"content-type", b"application/json"
# A reply may hold a credential, and a decision is true only for now.
_NO_STORE = b"cache-control", b"no-store"
_TAKEN_FOR_JSON = re.compile(rb"(?i)$|[^;]*json|application/x-www-form-urlencoded")  # as curl -d
_LONGEST_LOGGED = 256  # characters of a header or a path

Headers = dict[bytes, bytes]


class Reply(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes
    error: str | None = None


class Front:
    def __init__(self, routes: ASGIApp, facts: Reloading | Syncing, settings: Settings) -> None:
        self._routes, self._facts = routes, facts
        self._tokens = TokenFile(settings.tokens, settings.workspace) if settings.tokens else None
        self._provider = Provider(settings.issuer, settings.workspace) if settings.issuer else None
        self._storage, self._audit = Storage(settings.role_arn), writer_for(settings.audit)

    def close(self) -> None:
        self._facts.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._routes(scope, receive, send)
        started, path, headers = perf_counter(), scope["path"], dict(scope["headers"])
        request_id = headers.get(b"x-request-id", b"")
        visit = Visit(
            scope["client"][0] if scope["client"] else "",
            headers.get(b"user-agent", b"")[:_LONGEST_LOGGED].decode("latin-1"),
            request_id[:_LONGEST_LOGGED].decode("latin-1"),
        )
        VISIT.set(visit)
        try:
            reply = await self._answer(scope, receive, headers, visit)
        except Exception as error:
            reply = _refusal(error, path)
        # The engine's record of a single decision says all that ours would.
        is_recorded = path == evaluation.PATH and reply.status == 200 and visit.id
        if not is_recorded and path not in PROBES:
            reply = self._recorded(reply, scope, visit)
        status, fields, body, _ = reply
        fields.append((b"content-length", b"%d" % len(body)))
        if request_id:
            fields.append((b"x-request-id", request_id))
        await send({"type": "http.response.start", "status": status, "headers": fields})
        await send({"type": "http.response.body", "body": body})
        route = path if path == evaluation.PATH else getattr(scope.get("route"), "path", "none")
        metrics.seconds_of(route, status).observe(perf_counter() - started)
        return None

    async def _answer(
        self, scope: Scope, receive: Receive, headers: Headers, visit: Visit
    ) -> Reply:
        path, facts = scope["path"], self._facts
        if path in OPEN:
            if path == "/ready":
                await self._confirm_readiness()
            return await self._route(scope, b"")
        secret = bearer_token(headers.get(b"authorization", b""))
        if self._provider and not secret.startswith(_OUR_PREFIX):
            caller = accepted(await self._provider.caller(secret))
        else:
            caller = accepted(self._tokens.caller(secret) if self._tokens else None)
        visit.caller, visit.token_id = caller.principal, caller.token_id
        if caller.principal.startswith(names.RECIPIENT) != path.startswith(_SHARING):
            raise Refused(403, f"{_SHARING} takes a recipient's token, and nothing else does")
        body = await _body(receive, headers)
        if isinstance(facts, Syncing):
            await facts.catch_up()
        if path == evaluation.PATH and scope["method"] == "POST":
            # The framework's routing would take several times as long as the decision.
            return Reply(200, [_JSON], evaluation.answer(facts.engine, caller, body))
        _check_json(body)
        caller = _in_named_workspace(caller, headers)
        scope[SCOPE_KEY] = Call(facts.engine, caller, self._storage, facts.is_shared)
        return await self._route(scope, body)

    async def _confirm_readiness(self) -> None:
        if self._tokens:
            self._tokens.current()
        if isinstance(self._facts, Syncing):
            await self._facts.catch_up()

    async def _route(self, scope: Scope, body: bytes) -> Reply:
        sent: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def keep(message: Message) -> None:
            sent.append(message)

        scope["headers"] = [_JSON, *(each for each in scope["headers"] if each[0] != _JSON[0])]
        await self._routes(scope, receive, keep)
        start, *parts = sent
        fields = [each for each in start["headers"] if each[0] != b"content-length"]
        return Reply(start["status"], [*fields, _NO_STORE], b"".join(e["body"] for e in parts))

    def _recorded(self, reply: Reply, scope: Scope, visit: Visit) -> Reply:
        """Neither the query nor the body is recorded: either could hold a secret."""
        recorder = Recorder("request", self._facts.engine.revision)
        asked = {"method": scope["method"], "path": scope["path"][:_LONGEST_LOGGED]}
        record = recorder.record(visit.caller or None, None, asked, reply.status, None, reply.error)
        try:
            self._audit.write([record], to_disk=False)
        except Exception as error:
            return _refusal(error, scope["path"])
        return reply


def _refusal(error: Exception, path: str) -> Reply:
    refused = refusal_for(error)
    fields = [_JSON, *((name.encode(), text.encode()) for name, text in refused.headers.items())]
    # A message about a body may quote it.
    logged = refused.message if refused.status in (401, 403) else refused.code
    return Reply(refused.status, fields, refused.body(path), logged)


async def _body(receive: Receive, headers: Headers) -> bytes:
    body, size, has_more = b"", int(headers.get(b"content-length", 0)), True
    while has_more and max(size, len(body)) <= limits.REQUEST_BYTES:
        message = await receive()
        if message["type"] != "http.request":
            raise Refused(400, "the caller hung up")
        body, has_more = body + message["body"], message["more_body"]
    if max(size, len(body)) > limits.REQUEST_BYTES:
        raise Refused(413, f"a request may hold {limits.REQUEST_BYTES:,} bytes")
    content_type = headers.get(_JSON[0], b"")
    if body and content_type != _JSON[1] and not _TAKEN_FOR_JSON.match(content_type):
        raise Refused(400, "the body must be application/json")
    return body


def _check_json(body: bytes) -> None:
    """The framework's parser would let through half a surrogate pair, which cannot be stored."""
    try:
        orjson.loads(body or b"{}")
    except orjson.JSONDecodeError as error:
        raise Refused(400, f"the body is not JSON: {error}") from None


def _in_named_workspace(caller: Caller, headers: Headers) -> Caller:
    """Databricks' SDK may send this header for anyone, so for others it is passed over."""
    named = headers.get(b"x-databricks-workspace-id")
    if named and caller.is_gateway:
        return caller._replace(workspace=named.decode(errors="replace"))
    return caller
