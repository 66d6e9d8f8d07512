"""A Delta table's latest version, in the protocol's words.

Its log is read, and its URLs are signed, with a credential for its own folder alone. So whoever can
write the log cannot make us hand out any other file.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from policycore.server import s3
from policycore.server.refusals import Refused, unsupported

# A reader of plain Parquet files would get deleted rows back under deletion vectors, and dropped
# columns under column mapping. So a table may have only features that leave its files as they read.
_HARMLESS_FEATURES = {"v2Checkpoint", "vacuumProtocolCheck"}

_log = logging.getLogger("policycore")


class SharedTable:
    def __init__(self, storage: s3.Storage, folder: s3.Folder, recipient: str) -> None:
        from deltalake import DeltaTable  # it is large, and many servers share nothing

        self._folder, self._keys = folder, storage.keys(folder, False, recipient)
        self._s3 = storage.s3_client(self._keys)
        self._url = f"s3://{folder.bucket}/{folder.prefix}"
        with self._reading():
            self._table = DeltaTable(self._url, storage_options=self._options(), skip_stats=True)
        self.version: int = self._table.version()
        protocol = self._table.protocol()
        features = set(protocol.reader_features or ()) - _HARMLESS_FEATURES
        features |= {"columnMapping"} if protocol.min_reader_version == 2 else set()
        if features:
            raise unsupported(
                f"sharing a table with {', '.join(sorted(features))} is not supported"
            )

    def metadata(self) -> list[dict[str, Any]]:
        stated = self._table.metadata()
        described = {
            "id": stated.id,
            "format": {"provider": "parquet"},
            "schemaString": self._table.schema().to_json(),
            "partitionColumns": stated.partition_columns,
        }
        return [{"protocol": {"minReaderVersion": 1}}, {"metaData": described}]

    def files(self) -> Iterator[dict[str, Any]]:
        with self._reading():
            added = self._table.get_add_actions(flatten=False)
        paths, sizes = (added.column(name).to_pylist() for name in ("path", "size_bytes"))
        partitions: Any = [{}] * len(paths)
        if self._table.metadata().partition_columns:
            partitions = added.column("partition").to_pylist()
        for path, size, partition in zip(paths, sizes, partitions, strict=True):
            file = {
                "url": self._signed(path),
                "id": hashlib.sha256(path.encode()).hexdigest()[:32],
                "partitionValues": {name: _as_text(value) for name, value in partition.items()},
                "size": size,
                "expirationTimestamp": int(self._keys.expires.timestamp() * 1000),
            }
            yield {"file": file}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from deltalake.exceptions import DeltaError

        try:
            yield
        except (DeltaError, OSError) as error:
            _log.error("cannot read the Delta log of %a: %s", self._url, type(error).__name__)
            raise Refused(502, "the table's Delta log cannot be read") from None

    def _signed(self, path: str) -> str:
        """The log writes a path as a URI, which a shallow clone makes absolute."""
        key = unquote(path)
        if ":/" in path or key.startswith("/") or ".." in key.split("/"):
            raise unsupported("sharing a table whose files lie outside its folder is not supported")
        where = {"Bucket": self._folder.bucket, "Key": self._folder.prefix + key}
        url: str = self._s3.generate_presigned_url("get_object", where, ExpiresIn=s3.SECONDS)
        return url

    def _options(self) -> dict[str, str]:
        keys, endpoint = self._keys, self._s3.meta.endpoint_url
        return {
            "AWS_ACCESS_KEY_ID": keys.access_key_id,
            "AWS_SECRET_ACCESS_KEY": keys.secret_access_key,
            "AWS_SESSION_TOKEN": keys.session_token,
            "AWS_REGION": self._s3.meta.region_name,
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ALLOW_HTTP": str(endpoint.startswith("http:")).lower(),
        }


def _as_text(value: object) -> str | None:
    """As the protocol writes a partition's value."""
    match value:
        case None:
            return None
        case bool():
            return str(value).lower()
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S.%f}"
        case bytes():
            return value.decode("latin-1")
    return str(value)
