"""All that a worker process needs to know to build the server."""

from dataclasses import dataclass

from policycore.engine.loading import Options


@dataclass(frozen=True)
class Issuer:
    """An OpenID Connect provider whose tokens are accepted."""

    url: str
    audience: str
    principal_claim: str
    groups_claim: str


@dataclass(frozen=True)
class Settings:
    sources: tuple[str, ...]  # none if there is a shared metastore
    metastore: str | None
    options: Options
    audit: str
    tokens: str | None
    issuer: Issuer | None
    workspace: str | None  # for a token that names none
    role_arn: str | None


@dataclass(frozen=True)
class Listening:
    host: str
    port: int
    workers: int
    certificate: str | None
    key: str | None
    proxies: str | None  # the addresses whose X-Forwarded-* headers are believed
