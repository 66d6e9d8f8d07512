"""The current version of a Delta table."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb
from duckdb import DuckDBPyConnection

from policycore.enforce.data import parquet_files
from policycore.enforce.data.folders import DELTA_LOG, Folders, local_path, real
from policycore.enforce.data.model import FILE, ROW, FileRows, file_list, name
from policycore.errors import RequestError

# With no other feature, the files that the log lists are ordinary Parquet.
_HARMLESS = {"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint"}
_BARE_NAME = re.compile(r"[\w.-]+\.parquet")
_UNSUPPORTED = re.compile(
    r"Unsupported table features[\w ]*: \[[^\]]*\]|Feature '[\w-]+' is not supported"
)
_UUID_CHARACTERS = 20  # at the end of a deletion vector's path; what comes before is a folder


class DeltaTable:
    """Opening one makes sure that all the files that it would read lie within the folders."""

    def __init__(self, connection: DuckDBPyConnection, folder: Path, folders: Folders) -> None:
        try:
            import deltalake
        except ImportError:
            message = f"{folder} is a Delta table, which needs: pip install 'policycore[delta]'"
            raise RequestError(message) from None
        self._connection, self._folder, self._folders = connection, folder, folders
        self._confine_log()
        try:
            self._table = deltalake.DeltaTable(real(folder).as_uri())
            self._actions = connection.from_arrow(self._table.get_add_actions())
        except Exception as error:  # its Rust half raises many kinds
            raise self._unreadable(error) from None
        self.paths = [self._confined(each) for (each,) in self._actions.select("path").fetchall()]
        self._has_deletions = self._confine_deletion_vectors()

    def read(self, helper: str) -> FileRows:
        """`helper` names a table that this may create, and that the rows' query then reads."""
        try:
            scan = self._connection.from_arrow(self._table.scan())
        except Exception as error:
            raise self._unreadable(error) from None
        is_mapped = self._table.metadata().configuration.get("delta.columnMapping.mode", "none")
        features = set(self._table.protocol().reader_features or ())
        if self.paths and is_mapped == "none" and features <= _HARMLESS and not self._has_deletions:
            return self._in_place(dict(zip(scan.columns, scan.types, strict=True)), helper)
        try:
            scan.query("scan", f"CREATE OR REPLACE TABLE {helper} AS FROM scan")
        except duckdb.Error:  # its message may quote a value
            raise RequestError(f"{self._folder}: a file of this Delta table is damaged") from None
        return FileRows(
            f"SELECT *, 0 AS {FILE}, 0 AS {ROW} FROM {helper}", lambda *_: str(self._folder)
        )

    def _in_place(self, schema: dict[str, Any], helper: str) -> FileRows:
        """The rows without a copy. The log has the partitions' values, and the latest columns."""
        rows = parquet_files.read(self._connection, self.paths)
        stored = self._connection.sql(rows.sql).columns
        sources = {column.lower(): name(column) for column in stored}
        joined = ""
        if partitions := self._table.metadata().partition_columns:
            numbered = f"SELECT row_number() OVER () - 1 AS {FILE}, partition AS __pc_partition"
            self._actions.query("adds", f"CREATE OR REPLACE TABLE {helper} AS {numbered} FROM adds")
            sources |= {each.lower(): f"__pc_partition.{name(each)}" for each in partitions}
            joined = f"JOIN {helper} USING ({FILE})"
        columns = ", ".join(
            f"CAST({sources.get(column.lower(), 'NULL')} AS {kind}) AS {name(column)}"
            for column, kind in schema.items()
        )
        return rows._replace(sql=f"SELECT {columns}, {FILE}, {ROW} FROM ({rows.sql}) {joined}")

    def _confine_log(self) -> None:
        log = self._folders.confined(self._folder / DELTA_LOG)
        for parent, folders, files in os.walk(log):
            for path in (Path(parent, each) for each in (*folders, *files)):
                if path.is_symlink() and path.is_dir():
                    raise RequestError(f"{path}: a Delta log may not hold a link to a folder")
                self._folders.confined(path)
        for checkpoint in log.glob("*.checkpoint.*"):
            if not all(map(_BARE_NAME.fullmatch, self._sidecars(checkpoint))):
                raise RequestError(f"{checkpoint} names a file outside {log / '_sidecars'}")

    def _sidecars(self, checkpoint: Path) -> list[str]:
        """The further files in which a checkpoint goes on, which opening the table would read."""
        if checkpoint.name.startswith(".") or checkpoint.suffix not in (".json", ".parquet"):
            return []
        reader = f"read_parquet({file_list([checkpoint])})"
        if checkpoint.suffix == ".json":
            shape = "{sidecar: 'STRUCT(path TEXT)'}"
            reader = f"read_ndjson({file_list([checkpoint])}, columns = {shape})"
        try:
            actions = self._connection.sql(f"FROM {reader}")
            if "sidecar" not in actions.columns:
                return []
            return [each for (each,) in actions.select("sidecar.path").fetchall() if each]
        except duckdb.Error:
            raise RequestError(f"{checkpoint}: this checkpoint is damaged") from None

    def _confine_deletion_vectors(self) -> bool:
        """Returns whether there are any."""
        if "deletion_vector" not in self._actions.columns:
            return False
        vectors = [each for (each,) in self._actions.select("deletion_vector").fetchall() if each]
        kept = {(each["storageType"], each["pathOrInlineDv"]) for each in vectors}
        for path in (path for storage, path in kept if storage == "p"):
            self._confined(path)
        for prefix in {path[:-_UUID_CHARACTERS] for storage, path in kept if storage == "u"}:
            for path in self._confined(prefix).glob("deletion_vector_*.bin"):
                self._folders.confined(path)
        return bool(vectors)

    def _confined(self, written: str) -> Path:
        """A log gives a file as a URL, which is mostly relative to the table."""
        path = self._folder / unquote(written)
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", written):
            if not (local := local_path(re.sub("^file:/+", "file://", unquote(written)))):
                raise RequestError(f"{self._folder}: its log names a file that is not local")
            path = local
        # A URL's `..` is taken out before any link is followed, and a path's is not.
        self._folders.confined(path := Path(os.path.normpath(path)))
        return path

    def _unreadable(self, error: Exception) -> RequestError:
        """A log holds the least and greatest values of columns, which an error may quote."""
        known = _UNSUPPORTED.search(str(error))
        cause = known[0] if known else "its log is damaged or incomplete"
        return RequestError(f"{self._folder}: cannot read this Delta table: {cause}")
