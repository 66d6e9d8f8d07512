"""A DuckDB database in memory, which takes each table from its files when it is first needed."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from policycore.decision.reader import EstateReader
from policycore.delimited import single_quoted
from policycore.enforce.data import csv_files, json_files, parquet_files
from policycore.enforce.data.columns import with_types
from policycore.enforce.data.delta import DeltaTable
from policycore.enforce.data.finding import Finder, NoData
from policycore.enforce.data.folders import DELTA_LOG, Folders, format_of
from policycore.enforce.data.model import FILE, ROW, STAGE, FileRows, Part, name
from policycore.enforce.running import connect_duckdb
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.rewriting.results import Rewritten
from policycore.sql.model import TypedName


class FileDatabase:
    """It reads nothing outside the folders, and changes no file."""

    def __init__(self, engine: Engine, folders: Folders) -> None:
        self._engine, self._folders, self._finder = engine, folders, Finder(engine, folders)
        self._loaded: dict[str, list[TypedName]] = {}
        self._scratch = TemporaryDirectory(prefix="policycore-")
        scratch = Path(self._scratch.name).resolve()
        self.connection = connect_duckdb()
        allowed = ", ".join(single_quoted(str(each)) for each in (*folders.roots, scratch))
        self.connection.execute(f"""
            SET TimeZone = 'UTC';
            SET temp_directory = {single_quoted(str(scratch / "spill"))};
            SET enable_progress_bar = false;
            SET allowed_directories = [{allowed}];
            SET enable_external_access = false;
        """)

    def close(self) -> None:
        self.connection.close()
        self._scratch.cleanup()

    def prepare(self, rewritten: Rewritten) -> str:
        """Loads the statement's tables, and returns the SQL to run on `connection`."""
        for table in rewritten.tables:
            self._columns(table)
        # One name for all three parts, because DuckDB reserves `main` and other catalogs' names.
        return rewritten.located(lambda table: ["memory", "main", table])

    def columns_of(self, table: str) -> list[TypedName] | None:
        """For `Engine.rewrite`."""
        try:
            return self._columns(table)
        except NoData:
            return None

    def _columns(self, table: str) -> list[TypedName]:
        if table not in self._loaded:
            data = self._finder.find(table)
            try:
                with TemporaryDirectory(dir=self._scratch.name) as scratch:
                    self._loaded[table] = self._load(table, data, Path(scratch))
            except duckdb.Error as error:  # its message may quote a row
                raise RequestError(f"{data}: cannot read it: {type(error).__name__}") from error
            except OSError as error:
                raise RequestError(f"{error.filename or data}: {error.strerror}") from None
            finally:
                self.connection.execute(f"DROP TABLE IF EXISTS {STAGE}")
        return self._loaded[table]

    def _load(self, table: str, data: Path, scratch: Path) -> list[TypedName]:
        with self._engine.estate() as estate:
            declared = EstateReader(estate, "", "").columns(table) or ()
        helper = name(f"__pc_parts {table}")
        self._folders.confined(data)
        if (data / DELTA_LOG).exists():
            delta = DeltaTable(self.connection, data, self._folders)
            self._finder.refuse_others(table, delta.paths)
            return self._define(table, data, declared, [delta.read(helper)])
        if data.is_file() and not data.stat().st_size:  # as a failed export leaves it
            raise RequestError(f"{data} is empty")
        parts = self._folders.parts(data)
        self._finder.refuse_others(table, _below(data, parts))
        partitions = list(parts[0].partition) if parts else []
        in_files = [
            each for each in declared if each.name.lower() not in map(str.lower, partitions)
        ]
        sources = [self._read(parts, in_files, scratch)]
        if partitions:
            sources.append(self._partitions(parts, helper))
        return self._define(table, data, declared, sources)

    def _read(self, parts: list[Part], columns: Sequence[TypedName], scratch: Path) -> FileRows:
        paths, wanted = [part.path for part in parts], [each.name for each in columns]
        match format_of(parts) if parts else "CSV":  # a table may have no rows yet
            case "Parquet":
                return parquet_files.read(self.connection, paths)
            case "JSON":
                exact = [each.name for each in columns if "decimal" in each.type.lower()]
                return json_files.read(self.connection, paths, wanted, exact, scratch)
        return csv_files.read(self.connection, paths, wanted, scratch)

    def _partitions(self, parts: list[Part], helper: str) -> FileRows:
        """A row for each file, with the values in the names of its folders."""
        columns = list(parts[0].partition)
        listed = ", ".join(f"unnest(?::TEXT[]) AS {name(each)}" for each in columns)
        self.connection.execute(
            f"CREATE OR REPLACE TABLE {helper} AS"
            f" SELECT unnest(range({len(parts)})) AS {FILE}, 0 AS {ROW}, {listed}",
            [[part.partition[each] for part in parts] for each in columns],
        )
        return FileRows(
            f"FROM {helper}", lambda file, _: str(parts[file].path.parent), is_text=True
        )

    def _define(
        self, table: str, data: Path, declared: Sequence[TypedName], sources: list[FileRows]
    ) -> list[TypedName]:
        columns, query = with_types(self.connection, data, declared, sources)
        kind = "TABLE" if sources[0].is_text else "VIEW"
        self.connection.execute(f"CREATE OR REPLACE {kind} {name(table)} AS {query}")
        return columns


def _below(data: Path, parts: list[Part]) -> list[Path]:
    """The table's files and partitions, without the file or folder that was found."""
    paths = (path for part in parts for path in (part.path, *part.path.parents))
    return [path for path in dict.fromkeys(paths) if data in path.parents]
