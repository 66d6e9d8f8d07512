"""Run queries as a principal, on DuckDB, with masks and row filters applied.

policycore sql -f examples/shop --as ana "SELECT * FROM shop.sales.orders"
policycore sql -f examples/shop --as ana < report.sql
policycore sql -f examples/shop --as ana                   (a shell)

A table's rows lie in a folder given with -f or --data: at its LOCATION, or else under the name
catalog.schema.table or catalog/schema/table. They may be CSV, JSON, Parquet, a folder of such
files or a Delta table. With --show, the rewritten SQL is printed and nothing is run.
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from policycore.cli import options
from policycore.cli.sql import script
from policycore.cli.sql.sql_session import SqlSession
from policycore.errors import PermissionDenied, PolicyError, Refusal, RequestError


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sql", nargs="?", help="one statement of Databricks SQL; default: standard input")
    add("--as", dest="principal", required=True, help="a user, service principal or group")
    add("--data", action="append", metavar="FOLDER", help="where to look first; may be repeated")
    add("--show", choices=("duckdb", "spark"), help="print the SQL for this engine instead")
    options.add_sources(parser)
    options.add_context(parser)
    options.add_table_format(parser)


def run(arguments: Namespace) -> int:
    with closing(SqlSession(options.whole_engine(arguments), arguments)) as session:
        try:
            if arguments.sql not in (None, "-"):
                session.run(arguments.sql)
            elif arguments.sql is None and sys.stdin and sys.stdin.isatty():
                _run_shell(session)
            else:
                _run_script(session, script.read_standard_input())
        except PermissionDenied as denial:
            arguments.answer.write_denial(denial)
            return 1
    return 0


def _run_shell(session: SqlSession) -> None:
    try:
        from policycore.cli.sql.shell import Shell
    except ImportError:
        raise RequestError("the shell needs this: pip install 'policycore[duckdb]'") from None
    Shell(session).run()


def _run_script(session: SqlSession, text: str) -> None:
    """It stops at the first statement that fails."""
    if not text.strip():
        raise RequestError("give a statement, as an argument or on standard input")
    for line, statement in script.statements(text):
        place = f"{script.STANDARD_INPUT}:{line}"
        if isinstance(statement, Refusal):
            raise RequestError(f"{place}: {statement.message}")
        try:
            session.run(statement)
        except PermissionDenied as denial:
            raise PermissionDenied(f"{place}: {denial}") from None
        except PolicyError as error:
            raise RequestError(f"{place}: {error}") from None
