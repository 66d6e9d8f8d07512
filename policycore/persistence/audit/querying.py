"""A log as the table `system.access.audit`, on DuckDB."""

import tempfile
from pathlib import Path
from typing import Any

import orjson

from policycore.errors import RequestError
from policycore.persistence.audit.reading import AuditLog
from policycore.persistence.errors import StorageError

COLUMNS = {
    "version": "VARCHAR",
    "event_time": "TIMESTAMP",  # in UTC
    "event_date": "DATE",
    "account_id": "VARCHAR",
    "workspace_id": "VARCHAR",
    "source_ip_address": "VARCHAR",
    "user_agent": "VARCHAR",
    "session_id": "VARCHAR",
    "user_identity": "STRUCT(email VARCHAR, subject_name VARCHAR)",
    "service_name": "VARCHAR",
    "action_name": "VARCHAR",
    "request_id": "VARCHAR",
    "request_params": "MAP(VARCHAR, VARCHAR)",
    "response": "STRUCT(status_code INTEGER, error_message VARCHAR, result VARCHAR)",
    "audit_level": "VARCHAR",
    "event_id": "VARCHAR",
    "identity_metadata": "STRUCT(run_by VARCHAR, run_as VARCHAR)",
}
_TABLE = "audit_log"  # DuckDB keeps the catalog `system` for itself


def query(log: AuditLog, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of the columns and the rows, for one query in Databricks SQL."""
    try:
        import duckdb
    except ImportError:
        raise StorageError("querying a log needs: pip install 'policycore[duckdb]'") from None
    translated = _translate(sql)
    with tempfile.TemporaryDirectory() as folder:
        whole, longest = Path(folder, "records.jsonl"), 1 << 24
        with whole.open("wb") as file:
            for _, record in log:
                size = file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
                longest = max(longest, size)
        try:
            # On disk, so that a log may be larger than memory.
            with duckdb.connect(Path(folder, "log.duckdb")) as database:
                database.execute("SET TimeZone = 'UTC'")
                database.execute(
                    f"CREATE TABLE {_TABLE} AS FROM read_json("
                    "?, format = 'newline_delimited', columns = ?, maximum_object_size = ?)",
                    [str(whole), COLUMNS, longest],
                )
                database.execute("SET enable_external_access = false")
                result = database.sql(translated)
                return result.columns, result.select(*_as_plain_values(result)).fetchall()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(whole), "the log")
            raise RequestError(f"cannot query the log: {cause}") from None


def _as_plain_values(result: Any) -> list[Any]:
    """To fetch a time with a zone, DuckDB would need pytz."""
    from duckdb import SQLExpression

    has_zone = [str(each) == "TIMESTAMP WITH TIME ZONE" for each in result.types]
    return [SQLExpression(f"#{n}" + "::TIMESTAMP" * cast) for n, cast in enumerate(has_zone, 1)]


def _translate(sql: str) -> str:
    import sqlglot
    from sqlglot import exp

    try:
        statements = [each for each in sqlglot.parse(sql, "databricks") if each]
        if len(statements) != 1 or not isinstance(tree := statements[0], exp.Query):
            raise RequestError("give one query, such as: SELECT * FROM system.access.audit")
        for table in list(tree.find_all(exp.Table)):
            if [part.name.lower() for part in table.parts] == ["system", "access", "audit"]:
                table.replace(exp.table_(_TABLE, alias=table.alias or "audit"))
        return tree.sql("duckdb")
    except sqlglot.errors.SqlglotError as error:
        raise RequestError(f"cannot read the query: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise RequestError("the query is nested too deeply") from None
