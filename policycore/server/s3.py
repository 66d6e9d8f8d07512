"""Short-lived S3 credentials for one folder, from STS. The server's own keys never leave boto3."""

import logging
import os
import re
from datetime import datetime
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import orjson

from policycore.errors import printable
from policycore.server.refusals import Refused, unsupported

# A credential cannot be taken back after a REVOKE, so it gets the shortest life that STS allows.
SECONDS = 900
_URL = re.compile(r"s3://([a-z0-9][a-z0-9._-]{1,61}[a-z0-9])(?:/(.+))?", re.DOTALL)
# A policy reads * and ? as wildcards, and ${...} as a variable. <...> is an unknown value.
_NOT_LITERAL = re.compile(r"[*?$<>]")
_LONGEST_POLICY = 2048
_READ = ["s3:GetObject"]
_WRITE = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
_WRITE += ["s3:ListMultipartUploadParts"]
_ANY_ROLE = "arn:aws:iam::000000000000:role/unused"  # MinIO has no roles, but the call needs one

_log = logging.getLogger("policycore")


class Folder(NamedTuple):
    bucket: str
    prefix: str  # "" for the whole bucket, and else with a slash at its end

    @classmethod
    def at(cls, path: str) -> "Folder":
        """`path` is in its standard spelling: see `metastore.paths`."""
        if not path.startswith("s3://"):
            store = path.partition(":")[0] if ":" in path else "this path"
            raise unsupported(f"credentials for {store} are not supported: only S3 is")
        if not (url := _URL.fullmatch(path)) or _NOT_LITERAL.search(path):
            rule = "It needs a valid bucket, and none of * ? $ < >"
            raise Refused(400, f"a credential cannot be limited to this path. {rule}")
        return cls(url[1], f"{url[2]}/" if url[2] else "")


class Keys(NamedTuple):
    access_key_id: str
    secret_access_key: str
    session_token: str
    expires: datetime

    def __repr__(self) -> str:
        return "Keys(...)"


def session_policy(folder: Folder, writes: bool, partition: str = "aws") -> str:
    """The prefix ends in a slash, or `sales` would open `sales_private` too."""
    bucket = f"arn:{partition}:s3:::{folder.bucket}"
    objects = [f"{bucket}/{folder.prefix}*"]
    if folder.prefix:  # a location may be a single file
        objects.append(f"{bucket}/{folder.prefix[:-1]}")
    listing = {"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket]}
    within = {"Condition": {"StringLike": {"s3:prefix": [f"{folder.prefix}*"]}}}
    statements = [
        {"Effect": "Allow", "Action": _READ + _WRITE * writes, "Resource": objects},
        listing | within if folder.prefix else listing,
    ]
    text = orjson.dumps({"Version": "2012-10-17", "Statement": statements}).decode()
    # STS takes only Latin-1, and JSON can spell the rest.
    return re.sub(r"[^ -~]+", lambda run: _escaped(run[0]), text)


def _escaped(text: str) -> str:
    return "".join(f"\\u{unit}" for unit in text.encode("utf-16-be").hex(" ", 2).split())


class Storage:
    def __init__(self, role_arn: str | None) -> None:
        self._role = role_arn
        self._making_a_client = Lock()  # a boto3 session is not safe under threads; a client is

    def keys(self, folder: Folder, writes: bool, principal: str) -> Keys:
        from botocore.exceptions import BotoCoreError, ClientError

        if not (self._role or os.getenv("AWS_ENDPOINT_URL") or os.getenv("AWS_ENDPOINT_URL_STS")):
            raise unsupported("this server vends no credentials: it was given no --role-arn")
        role = self._role or _ANY_ROLE
        if len(policy := session_policy(folder, writes, role.split(":")[1])) > _LONGEST_POLICY:
            raise Refused(400, "the path is too long for a session policy")
        name = re.sub(r"[^\w+=,.@-]", "_", f"pc-{principal}", flags=re.ASCII)[:64]  # for CloudTrail
        try:
            given = self._sts.assume_role(
                RoleArn=role, RoleSessionName=name, Policy=policy, DurationSeconds=SECONDS
            )["Credentials"]
        except (BotoCoreError, ClientError) as error:
            # An error of STS can quote the request, so only its code is logged.
            code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
            _log.error("STS gave no credential: %s", printable(code or type(error).__name__))
            raise Refused(502, "the cloud gave no credential; the server's log says why") from None
        fields = "AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"
        return Keys(*(given[each] for each in fields))

    def s3_client(self, keys: Keys) -> Any:
        """It can reach only what these keys can."""
        return self._client(
            "s3",
            signature="s3v4",
            aws_access_key_id=keys.access_key_id,
            aws_secret_access_key=keys.secret_access_key,
            aws_session_token=keys.session_token,
        )

    @cached_property
    def _sts(self) -> Any:
        return self._client("sts")

    @cached_property
    def _session(self) -> Any:
        import boto3  # a server that vends nothing does without it

        return boto3.Session()

    def _client(self, service: str, signature: str | None = None, **keys: str) -> Any:
        from botocore.config import Config

        config = Config(
            signature_version=signature,
            connect_timeout=5,
            read_timeout=10,
            retries={"total_max_attempts": 2},
        )
        with self._making_a_client:
            region = self._session.region_name or os.getenv("AWS_REGION") or "us-east-1"
            return self._session.client(service, region, config=config, **keys)
