"""Runs one statement after another, for a principal and in a namespace that may change."""

import signal
import socket
import sys
import threading
from argparse import Namespace as Arguments
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policycore.cli import options, output
from policycore.enforce import running
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.rewriting.results import Namespace, QueryRefused, Rewritten
from policycore.sql.model import TypedName

if TYPE_CHECKING:
    from policycore.enforce.data.database import FileDatabase

_WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")


class SqlSession:
    def __init__(self, engine: Engine, arguments: Arguments) -> None:
        self.engine, self._arguments = engine, arguments
        self.principal: str = arguments.principal
        self.context = options.context(arguments)
        self.form: str = arguments.answer.form
        with engine.estate() as estate:
            self.namespace = Namespace(estate.settings.catalog, estate.settings.schema)
        if missing := [each for each in arguments.data or () if not Path(each).is_dir()]:
            raise RequestError(f"--data takes a folder, which {missing[0]} is not")

    def close(self) -> None:
        if "_database" in vars(self):
            self._database.close()

    def run(self, sql: str, most_rows: int | None = None) -> int:
        """Prints the answer, and returns the number of its rows."""
        with _cancellable(self._interrupt):
            rewritten = self._rewrite(sql)
            if rewritten.namespace:
                self.namespace = rewritten.namespace
            elif self._arguments.show:
                self._show(rewritten)
            else:
                return self._execute(rewritten, most_rows)
        return 0

    def switch(self, principal: str, **context: Any) -> None:
        """Go on as this principal. Raises if it can run no query, as when it is unknown."""
        context = self.context | context
        for request in self.engine.explain_query(principal, "SELECT 1", **context).requests:
            if not request.allowed:
                reasons = "; ".join(each.text for each in request.reasons)
                raise RequestError(f"{principal} can run no query: {reasons}")
        self.principal, self.context = principal, context

    def _interrupt(self) -> None:
        if "_database" in vars(self):
            self._database.connection.interrupt()

    def _rewrite(self, sql: str) -> Rewritten:
        try:
            return self.engine.rewrite(
                self.principal,
                sql,
                self._arguments.show or "duckdb",
                catalog=self.namespace.catalog,
                schema=self.namespace.schema,
                columns_of=None if self._arguments.show else self.columns_of,
                **self.context,
            )
        except QueryRefused as refusal:  # whoever runs the command holds the sources
            raise RequestError(f"{refusal} {refusal.detail}".strip()) from None

    def columns_of(self, table: str) -> list[TypedName] | None:
        return self._database.columns_of(table)

    @cached_property
    def _database(self) -> "FileDatabase":
        running.import_duckdb()  # names the extra, if it is missing
        from policycore.enforce.data.database import FileDatabase
        from policycore.enforce.data.folders import Folders

        groups = self._arguments.data or (), options.sources_of(self._arguments)
        return FileDatabase(self.engine, Folders(*(list(map(Path, each)) for each in groups)))

    def _execute(self, rewritten: Rewritten, most_rows: int | None) -> int:
        if rewritten.requests[0].action.startswith(_WRITES):
            raise RequestError("this command does not change data files; use --show to see the SQL")
        sql = self._database.prepare(rewritten)
        from policycore.cli.sql import printing

        with running.duckdb_failures():
            query = self._database.connection.sql(sql)
            result = printing.fetch(query if most_rows is None else query.limit(most_rows + 1))
        printing.write(
            result._replace(rows=result.rows[:most_rows]), self.form, self._arguments.answer
        )
        sys.stdout.flush()
        return len(result.rows)

    def _show(self, rewritten: Rewritten) -> None:
        answer, dialect = self._arguments.answer, rewritten.dialect
        if self.form == "json":
            answer.write_json({"dialect": dialect, "sql": rewritten.sql})
            return
        warning = f"-- {answer.warning}\n" if answer.problems else ""
        ending = ";" if self._arguments.sql in (None, "-") else ""  # more may follow
        output.write_sql(warning + rewritten.sql + ending, dialect)


@contextmanager
def _cancellable(interrupt: Callable[[], None]) -> Iterator[None]:
    """Lets Ctrl-C stop DuckDB, which may compute for hours without asking Python about signals.

    Another thread calls `interrupt`, and the block ends in KeyboardInterrupt.
    """
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    ours, pythons = socket.socketpair()
    pythons.setblocking(False)
    pressed = threading.Event()

    def watch() -> None:
        while signals := ours.recv(64):
            if signal.SIGINT in signals:
                pressed.set()
                interrupt()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    previous = signal.set_wakeup_fd(pythons.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        pythons.close()
        watcher.join()
        ours.close()
        if pressed.is_set():  # whichever error DuckDB made of it
            raise KeyboardInterrupt
