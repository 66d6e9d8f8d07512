"""The interactive shell."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress

import platformdirs
from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from policycore.cli import output
from policycore.cli.sql import script
from policycore.cli.sql.completion import NameCompleter
from policycore.cli.sql.sql_session import SqlSession
from policycore.errors import PolicyError, Refusal, RequestError, printable

_MOST_ROWS = 1000  # in a table, as in Databricks' editor
_FORMS = ("table", "csv", "json")
_LEAVING = ("\\q", "\\quit", "quit", "exit")
_HELPING = ("\\?", "\\h", "\\help", "help")
_HELP = """\
End a statement with ; and press Enter. Tab completes, Ctrl-R searches the history, and Ctrl-C
cancels. To look around: SHOW CATALOGS; SHOW TABLES IN c.s; DESCRIBE c.s.t; USE c.s;

\\as PRINCIPAL           go on as someone else, without the groups given with --group
\\workspace [NAME]       ask from this workspace, or from none
\\format table|csv|json  print rows in this form
\\help                   show this
\\quit                   leave, as Ctrl-D does"""


class Shell:
    def __init__(self, session: SqlSession) -> None:
        self._session = session
        self._commands: dict[str, Callable[[str], None]] = {
            "\\as": self._become,
            "\\workspace": self._enter,
            "\\format": self._print_as,
        }

    def run(self) -> None:
        self._session.switch(self._session.principal)  # an unknown one is told so at once
        prompt = PromptSession[str](
            history=_history(),
            completer=NameCompleter(self._session, [*self._commands, "\\help", "\\quit"]),
            complete_while_typing=False,
            multiline=Condition(lambda: not _is_ready(get_app().current_buffer.text)),
            prompt_continuation=lambda width, *_: "... ".rjust(width),
        )
        output.write("End a statement with ; and type \\help for more.")
        while True:
            try:
                text = prompt.prompt(self._prompt())
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if _word(text) in _LEAVING:
                return
            try:
                self._answer(text.strip())
            except KeyboardInterrupt:
                print("\nCancelled.", file=sys.stderr)
            except PolicyError as error:
                print(printable(str(error)), file=sys.stderr)

    def _prompt(self) -> str:
        session = self._session
        who = "@".join(filter(None, [session.principal, session.context["workspace"]]))
        return printable(f"{who} {'.'.join(filter(None, session.namespace))}".rstrip()) + "> "

    def _answer(self, text: str) -> None:
        if _word(text) in _HELPING:
            output.write(_HELP)
        elif text.startswith("\\"):
            command, *argument = text.removesuffix(";").split(maxsplit=1)
            if command.lower() not in self._commands:
                raise RequestError(f"There is no command {command}. \\help lists them.")
            self._commands[command.lower()]("".join(argument).strip())
        else:
            for _, statement in script.statements(text):
                if isinstance(statement, Refusal):
                    raise RequestError(statement.message)
                most = _MOST_ROWS if self._session.form == "table" else None
                if self._session.run(statement, most) > (most or sys.maxsize):
                    output.write(f"(the first {most:,} rows; \\format csv prints them all)")

    def _become(self, principal: str) -> None:
        if not principal:
            raise RequestError("Say whom: \\as PRINCIPAL")
        self._session.switch(principal, groups=None)

    def _enter(self, workspace: str) -> None:
        self._session.switch(self._session.principal, workspace=workspace or None)

    def _print_as(self, form: str) -> None:
        if form.lower() not in _FORMS:
            raise RequestError(f"The format is one of {', '.join(_FORMS)}.")
        self._session.form = form.lower()


def _word(text: str) -> str:
    return text.strip().removesuffix(";").lower()


def _is_ready(text: str) -> bool:
    """Whether Enter sends the text, or else starts another line."""
    is_command = text.lstrip().startswith("\\") or _word(text) in (*_LEAVING, *_HELPING)
    return is_command or script.is_finished(text)


def _history() -> History:
    """Statements hold values from tables, so only their user may read the file."""
    with suppress(OSError):  # a home that cannot be written need not stop the shell
        path = platformdirs.user_state_path("policycore", ensure_exists=True) / "sql_history"
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        path.chmod(0o600)
        return FileHistory(path)
    return InMemoryHistory()
