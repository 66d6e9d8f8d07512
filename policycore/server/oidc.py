"""Tokens that an OpenID Connect provider has signed."""

import logging
from functools import cached_property
from typing import Any
from urllib.request import urlopen

import jwt
import orjson
from cachetools import TTLCache
from starlette.concurrency import run_in_threadpool

from policycore.errors import RequestError, printable
from policycore.metastore import names
from policycore.server import tokens
from policycore.server.addresses import is_private_url
from policycore.server.callers import Caller
from policycore.server.refusals import Refused
from policycore.server.settings import Issuer

# Never HS256 and its like, with which whoever knows the public key could sign.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ALGORITHMS += ["EdDSA"]
_CLOCKS_DIFFER_BY = 30  # seconds; it is allowed for a token's start, and not for its end
_REMEMBERED_SECONDS = 60
_WAIT_SECONDS = 5

_log = logging.getLogger("policycore")


class Provider:
    def __init__(self, issuer: Issuer, workspace: str | None) -> None:
        if not is_private_url(issuer.url):
            raise RequestError("an OIDC issuer is an https:// URL, or http:// on this machine")
        self._issuer, self._workspace = issuer, workspace
        # To verify a signature takes far longer than to decide.
        self._verified: TTLCache[str, Caller] = TTLCache(10_000, _REMEMBERED_SECONDS)

    async def caller(self, secret: bytes) -> Caller:
        if (caller := self._verified.get(hashed := tokens.digest(secret))) is None:
            caller = self._verified[hashed] = await run_in_threadpool(self._verify, secret)
        return caller

    def _verify(self, secret: bytes) -> Caller:
        issuer = self._issuer
        try:
            jwt.get_unverified_header(secret)  # what is no JWT costs the provider no request
            claims = jwt.decode(
                secret,
                self._keys.get_signing_key_from_jwt(secret),
                _ALGORITHMS,
                {"require": ["exp", "iss", "aud"]},
                issuer=issuer.url,
                audience=issuer.audience,
                leeway=_CLOCKS_DIFFER_BY,
            )
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError) as error:
            _log.error("cannot get the keys of %s: %s", issuer.url, printable(str(error)))
            raise Refused(503, "the identity provider's keys cannot be fetched") from None
        except jwt.PyJWTError as error:  # its text could quote a part of the token
            raise Refused(401, f"the token is not valid ({type(error).__name__})") from None
        principal, groups = self._principal(claims), self._groups(claims)
        return Caller(principal, groups, self._workspace, False, "oidc", float(claims["exp"]))

    def _principal(self, claims: dict[str, Any]) -> str:
        claim = self._issuer.principal_claim
        if not (isinstance(name := claims.get(claim), str) and name.isprintable() and name):
            raise Refused(401, f"the token has no name in its claim `{claim}`")
        if claim == "email" and claims.get("email_verified", True) not in (True, "true"):
            raise Refused(401, "the token's email address is not verified")
        if name.startswith((names.RECIPIENT, "`")):
            raise Refused(401, "the token's name is not that of a user or service principal")
        return name

    def _groups(self, claims: dict[str, Any]) -> tuple[str, ...]:
        claim = self._issuer.groups_claim
        # Microsoft Entra leaves out a long list. Without it, a policy on a group would not apply.
        left_out = claims.get("_claim_names") or {}
        if not isinstance(left_out, dict) or claim in left_out or claims.get("hasgroups"):
            raise Refused(401, "the token leaves its groups out, as it has too many")
        groups = claims.get(claim, [])
        groups = [groups] if isinstance(groups, str) else groups
        if not (isinstance(groups, list) and all(isinstance(each, str) for each in groups)):
            raise Refused(401, f"the token's claim `{claim}` is not a list of names")
        return tuple(groups)

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        address = f"{self._issuer.url.rstrip('/')}/.well-known/openid-configuration"
        with urlopen(address, timeout=_WAIT_SECONDS) as reply:
            content = reply.read()
        try:
            described = orjson.loads(content)
            if described["issuer"] == self._issuer.url and is_private_url(described["jwks_uri"]):
                return jwt.PyJWKClient(described["jwks_uri"], timeout=_WAIT_SECONDS)
        except (ValueError, LookupError, TypeError):
            pass
        raise OSError(f"{address} does not name this issuer, and keys at an https:// URL")
