"""The statements of one write. Each name and text is a bound parameter, and never part of the SQL.

Types and bodies are SQL by their nature. Each is checked to be that, and nothing more.
"""

import re
import secrets

from policycore.delimited import backticked
from policycore.errors import LoadError, PermissionDenied, Refusal
from policycore.language import printing
from policycore.language.statements import Code
from policycore.metastore import names
from policycore.server.calls import Call
from policycore.server.refusals import Refused
from policycore.sources.notebooks import notebook_language
from policycore.unknowns import split_dots


class Script:
    def __init__(self) -> None:
        self._statements: list[str] = []
        self._parameters: dict[str, str] = {}
        self._mark = secrets.token_hex(4)  # so that a `:name` in a definition is none of ours

    def text(self, value: str) -> str:
        self._parameters[key := f"p{len(self._parameters)}_{self._mark}"] = value
        return f":{key}"

    def name(self, *parts: str) -> str:
        return f"IDENTIFIER({self.text('.'.join(map(backticked, parts)))})"

    def name_of(self, securable: str) -> str:
        return self.name(*split_dots(names.plain(securable)))

    def target(self, securable: str, kind: str) -> str:
        """As it stands after ALTER, or after the ON of a GRANT."""
        if securable == names.METASTORE:
            return securable
        return f"{names.grant_keyword(kind)} {self.name_of(securable)}"

    def add(self, *words: str) -> None:
        statement = re.sub("\r\n?", "\n", " ".join(filter(None, words)))  # as `execute` reads it
        if notebook_language(statement):  # `execute` would cut it into cells, and run each
            raise Refused(400, "a definition cannot hold a notebook's `-- COMMAND` or `-- MAGIC`")
        if not printing.is_one_statement(statement):
            raise Refused(400, "a definition must be one query or one expression")
        self._statements.append(statement)

    def run(self, call: Call) -> None:
        """All or nothing, with the caller's authority."""
        caller = call.caller
        if not call.takes_writes:
            raise Refused(403, "this server is read-only: it serves files, and not a --metastore")
        try:
            call.engine.execute(
                "\n;".join(self._statements),
                principal=caller.principal,
                workspace=caller.workspace,
                groups=caller.groups,
                parameters=self._parameters,
            )
        except LoadError as error:
            raise _refusal(error) from None


def _refusal(error: LoadError) -> Refused:
    """A problem's advice is for one who writes SQL, so it is left out."""
    problem = error.problems[0]
    if isinstance(error, PermissionDenied):
        return Refused(403, problem.message)
    if problem.kind == "refused" and problem.message.endswith(" already exists"):
        return Refused(409, problem.message, "ALREADY_EXISTS")
    takes_force = problem.message.endswith((" is not empty", " is in use"))
    return Refused(400, problem.message + ". Pass force=true to delete it anyway." * takes_force)


def checked_type(written: str) -> str:
    if not written or printing.type_sql(written) != written.strip():
        raise Refused(400, "a type_text must be one type of SQL, such as decimal(10,2)")
    return written


def checked_body(code: Code) -> str:
    try:
        return printing.body_sql(code)
    except Refusal as refusal:
        raise Refused(400, refusal.message) from None
