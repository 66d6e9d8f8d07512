"""Thin wrappers that run a principal's statements on DuckDB or Spark.

They guard the statements that go through them. Whoever holds the connection reads everything.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from policycore.enforce.results import Locator, QueryFailed
from policycore.engine import Engine
from policycore.errors import RequestError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Parameters = Sequence[Any] | Mapping[str, Any] | None


class GovernedDuckDB:
    """`locate` maps a table's full name to the parts of its name in DuckDB, if they differ."""

    def __init__(
        self, engine: Engine, connection: "DuckDBPyConnection", *, locate: Locator | None = None
    ) -> None:
        self._engine, self._connection, self._locate = engine, connection, locate

    def sql(
        self, principal: str, sql: str, parameters: Parameters = None, **context: Any
    ) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The names of the result's columns, and its rows. For a write, the count of rows."""
        rewritten = self._engine.rewrite(principal, sql, "duckdb", **context)
        try:
            result = self._connection.execute(rewritten.located(self._locate), parameters)
            return [column[0] for column in result.description], result.fetchall()
        except import_duckdb().Error as error:
            raise QueryFailed(f"The statement failed in DuckDB: {type(error).__name__}.") from error


class GovernedSpark:
    """`locate` maps a table's full name to the parts of its name in Spark, if they differ."""

    def __init__(self, engine: Engine, session: Any, *, locate: Locator | None = None) -> None:
        self._engine, self._session, self._locate = engine, session, locate

    def sql(self, principal: str, sql: str, parameters: Parameters = None, **context: Any) -> Any:
        """A DataFrame. Hand users its rows, and not itself or the errors that it raises."""
        rewritten = self._engine.rewrite(principal, sql, "spark", **context)
        if self._session.conf.get("spark.sql.parser.escapedStringLiterals").lower() != "false":
            raise RequestError(
                "spark.sql.parser.escapedStringLiterals must be false, or strings are misread"
            )
        bound = list(parameters) if isinstance(parameters, Sequence) else parameters
        try:
            return self._session.sql(rewritten.located(self._locate), args=bound)
        except import_module("pyspark.errors").PySparkException as error:
            raise QueryFailed(f"The statement failed in Spark: {type(error).__name__}.") from error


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
