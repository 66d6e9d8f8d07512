"""Thin wrappers that run a principal's statements on DuckDB or Spark.

They guard the statements that go through them. Whoever holds the connection reads everything.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from policycore.delimited import backticked
from policycore.enforce import failures, session_settings
from policycore.enforce.duckdb_types import databricks_columns
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.rewriting.results import Locator, Namespace, QueryFailed, Rewritten, located

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Parameters = Sequence[Any] | Mapping[str, Any] | None

_PARTITIONS = "spark.sql.shuffle.partitions"


class _Governed(ABC):
    """Rewrites for one engine, and remembers where each principal's last USE led."""

    _dialect: ClassVar[str]

    def __init__(self, engine: Engine, locate: Locator | None) -> None:
        self._engine, self._locate = engine, locate
        self._namespaces: dict[str, Namespace] = {}

    def _rewrite(self, principal: str, sql: str, context: dict[str, Any]) -> Rewritten:
        """A catalog that the caller names comes before the remembered namespace."""
        used = self._namespaces.get(principal) if isinstance(principal, str) else None
        if used and context.get("catalog") is None:
            context |= {"catalog": used.catalog, "schema": context.get("schema") or used.schema}
        context.setdefault("columns_of", self._columns_of)
        rewritten = self._engine.rewrite(principal, sql, self._dialect, **context)
        if rewritten.namespace:
            self._namespaces[principal] = rewritten.namespace
        return rewritten

    @abstractmethod
    def _columns_of(self, table: str) -> list[tuple[str, str]] | None:
        """None if the engine cannot tell. Running the statement will then say why."""


class GovernedDuckDB(_Governed):
    """`locate` maps a table's full name to the parts of its name in DuckDB, if they differ."""

    _dialect = "duckdb"

    def __init__(
        self, engine: Engine, connection: "DuckDBPyConnection", *, locate: Locator | None = None
    ) -> None:
        super().__init__(engine, locate)
        self._connection = connection

    def sql(
        self, principal: str, sql: str, parameters: Parameters = None, **context: Any
    ) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The names of the result's columns, and its rows. For a write, the count of rows."""
        rewritten = self._rewrite(principal, sql, context)
        with duckdb_failures():
            result = self._connection.execute(rewritten.located(self._locate), parameters)
            return [column[0] for column in result.description], result.fetchall()

    def _columns_of(self, table: str) -> list[tuple[str, str]] | None:
        try:  # this binds the query, and does not run it
            rows = self._connection.sql(f"FROM {located(table, self._locate, self._dialect)}")
            return databricks_columns(rows)
        except import_duckdb().Error:
            return None


class GovernedSpark(_Governed):
    """`locate` maps a table's full name to the parts of its name in Spark, if they differ."""

    _dialect = "spark"

    def __init__(self, engine: Engine, session: Any, *, locate: Locator | None = None) -> None:
        super().__init__(engine, locate)
        self._session = session

    def sql(self, principal: str, sql: str, parameters: Parameters = None, **context: Any) -> Any:
        """A DataFrame. Hand users its rows, and not itself or the errors that it raises."""
        rewritten = self._rewrite(principal, sql, context)
        if self._session.conf.get("spark.sql.parser.escapedStringLiterals").lower() != "false":
            raise RequestError(
                "spark.sql.parser.escapedStringLiterals must be false, or strings are misread"
            )
        bound = list(parameters) if isinstance(parameters, Sequence) else parameters
        text = rewritten.located(self._locate)
        try:
            with session_settings.holding(self._session, self._settings(rewritten)):
                rows = self._session.sql(text, args=bound)
                # Spark plans a query when it is first used. This makes it plan now.
                return rows.localCheckpoint(eager=False) if rewritten.settings else rows
        except Exception as error:  # PySpark passes on, raw, the Java errors that it does not know
            raise QueryFailed(failures.in_spark(error)) from error

    def _settings(self, rewritten: Rewritten) -> Mapping[str, str]:
        """Only adaptive execution merges Spark's 200 partitions, so ask for one a core."""
        cluster = getattr(self._session, "sparkContext", None)  # Spark Connect has none
        if rewritten.settings and cluster and self._session.conf.get(_PARTITIONS, None) is None:
            return {**rewritten.settings, _PARTITIONS: str(cluster.defaultParallelism)}
        return rewritten.settings

    def _columns_of(self, table: str) -> list[tuple[str, str]] | None:
        name = located(table, self._locate, self._dialect)
        try:
            fields = self._session.table(name).schema
        except Exception:  # its text may name a table that a view hides
            return None
        return [(field.name, _spark_type(field.dataType)) for field in fields]


def _spark_type(data_type: Any) -> str:
    """As `simpleString`, which leaves the names of a struct's fields unquoted."""
    match data_type.typeName():
        case "struct":
            fields = (f"{backticked(f.name)}: {_spark_type(f.dataType)}" for f in data_type)
            return f"STRUCT<{', '.join(fields)}>"
        case "array":
            return f"ARRAY<{_spark_type(data_type.elementType)}>"
        case "map":
            return f"MAP<{_spark_type(data_type.keyType)}, {_spark_type(data_type.valueType)}>"
    return str(data_type.simpleString().upper())


@contextmanager
def duckdb_failures() -> Iterator[None]:
    """Around the running of a rewritten statement: DuckDB's errors become safe to show."""
    try:
        yield
    except import_duckdb().Error as error:
        raise QueryFailed(failures.in_duckdb(error)) from error


def import_duckdb() -> Any:
    try:
        return import_module("duckdb")
    except ImportError:
        raise RequestError("this needs DuckDB: pip install 'policycore[duckdb]'") from None


def connect_duckdb(database: str = ":memory:") -> "DuckDBPyConnection":
    """A connection that never installs an extension, and sees no Python variable as a table."""
    off = (
        "autoinstall_known_extensions",
        "autoload_known_extensions",
        "python_enable_replacements",
    )
    connection: DuckDBPyConnection = import_duckdb().connect(
        database, config=dict.fromkeys(off, False)
    )
    return connection
