"""Statements together with who runs them, and from where."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from policycore.engine.engine import TRUSTED, Engine
from policycore.language.quoting import quote
from policycore.metastore.apply import try_sql
from policycore.metastore.estate import Estate
from policycore.metastore.session import Settings

T = TypeVar("T")


class Change(NamedTuple):
    """SQL that changes an estate. With no principal, it is trusted."""

    sql: str
    principal: str | None = None
    workspace: str | None = None

    def apply(self, engine: Engine) -> None:
        """Run it through `engine.execute`."""
        engine.execute(self.sql, principal=self.principal or TRUSTED, workspace=self.workspace)

    def __str__(self) -> str:
        return script([self])


def attempt(estate: Estate, change: Change) -> bool:
    """Apply the change if it is accepted, with the checks that `execute` makes."""
    settings = Settings({}, principal=change.principal, workspace=change.workspace)
    return try_sql(estate.session(settings), change.sql)


def script(changes: Iterable[Change]) -> str:
    """One text that a trusted `execute`, or a test file, replays."""
    lines = []
    for (principal, workspace), run in groupby(changes, lambda each: each[1:]):
        statements = [each.sql for each in run]
        if principal is None:
            lines += statements
        else:
            place = f" IN WORKSPACE {quote(workspace)}" if workspace else ""
            lines += [f"SET SESSION AUTHORIZATION {quote(principal)}{place};", *statements]
            lines += ["RESET SESSION AUTHORIZATION;"]
    return "\n".join(lines)


def without_the_needless(steps: Sequence[T], suffices: Callable[[list[T]], bool]) -> list[T]:
    """Leaves steps out, the last first, until no single one can be spared."""
    kept, before = list(steps), None
    while len(kept) != before:
        before = len(kept)
        for position in reversed(range(before)):
            if suffices(fewer := kept[:position] + kept[position + 1 :]):
                kept = fewer
    return kept
