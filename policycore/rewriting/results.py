"""What enforcing a query gives. Cheap to import: no sqlglot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from policycore.decision.requests import Request
from policycore.delimited import backticked, double_quoted
from policycore.errors import PermissionDenied, PolicyError, RequestError, printable
from policycore.explain.explanation import Explanation, Missing
from policycore.unknowns import split_dots

# From a table's full name in the estate to the parts of its name in the engine.
Locator = Callable[[str], Sequence[str]]
# From a table's full name to its columns in the engine, each a name and a type of Databricks SQL
# ("" if there is none like it). None if the engine has no such table.
ColumnsOf = Callable[[str], Sequence[tuple[str, str]] | None]


class Namespace(NamedTuple):
    """The catalog and schema that complete short names."""

    catalog: str | None
    schema: str | None


class QueryRefused(PermissionDenied, RequestError):
    """The query is not understood well enough to be made safe. No grant would change that.

    The message is safe to show to the principal. `detail` may name what lies inside a view, mask
    or function, and is not.
    """

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class QueryFailed(PolicyError):
    """The engine could not run a rewritten statement.

    The message is safe to show to the principal. The engine's own error, in `__cause__`, may quote
    the SQL of views, masks and filters, and is not.
    """


class QueryMistaken(QueryRefused, QueryFailed):
    """The statement names a column that is not there, say. An engine would fail on it too."""


@dataclass(frozen=True)
class Rewritten:
    """A statement that is safe to run for one principal, and the requests that it was allowed."""

    dialect: str
    requests: tuple[Request, ...]
    pieces: tuple[str, ...] = field(repr=False)  # SQL and the full names of tables, by turns
    namespace: Namespace | None = None  # set by USE, for the statements that follow
    # What the engine's session must be set to while it plans the SQL.
    settings: Mapping[str, str] = field(default_factory=dict, hash=False)
    sql: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sql", self.located(None))

    @property
    def tables(self) -> list[str]:
        """The stored tables that the SQL names, those beneath views and filters included."""
        return sorted(set(self.pieces[1::2]))

    def located(self, locate: Locator | None) -> str:
        """The SQL for an engine that keeps the tables under other names."""
        pieces = list(self.pieces)
        pieces[1::2] = [located(table, locate, self.dialect) for table in pieces[1::2]]
        return "".join(pieces)

    def __str__(self) -> str:
        return self.sql


@dataclass(frozen=True)
class QueryExplanation:
    """Each request that a query makes, explained. `refusal` says why it could not run anyway."""

    requests: tuple[Explanation, ...]
    refusal: str | None = None

    @property
    def allowed(self) -> bool:
        return self.refusal is None and all(each.allowed for each in self.requests)

    @property
    def missing(self) -> list[Missing]:
        """Every privilege that is lacking. For a new principal, the least that the query needs."""
        return list(dict.fromkeys(lack for each in self.requests for lack in each.missing))

    @property
    def fix(self) -> list[str]:
        """The statements that give what is lacking."""
        return list(dict.fromkeys(line for each in self.requests for line in each.fix))

    def to_dict(self) -> dict[str, Any]:
        return {
            "allowed": self.allowed,
            "refusal": self.refusal,
            "missing": [each._asdict() for each in self.missing],
            "fix": self.fix,
            "requests": [each.to_dict() for each in self.requests],
        }

    def to_json(self) -> str:
        return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode()

    def __bool__(self) -> bool:
        return self.allowed

    def __str__(self) -> str:
        lines = []
        for each in self.requests:
            verdict = "allowed" if each.allowed else "DENIED "
            lines.append(f"{verdict}  {each.action} on {each.resource}")
            lines += [f"           {reason.text}" for reason in each.reasons]
            lines += [
                f"           {column} is masked by {mask.function}"
                for column, mask in each.decision.masks.items()
            ]
            lines += [
                f"           rows of {row_filter.table} are filtered by {row_filter.function}"
                for row_filter in each.decision.row_filters
            ]
        lines += [f"REFUSED  {self.refusal}"] if self.refusal else []
        lines += ["", "Fix:", *(f"  {line}" for line in self.fix)] if self.fix else []
        return "\n".join(map(printable, lines or ["allowed  the query reads nothing"]))


def quoted_for(name: str, dialect: str) -> str:
    """One part of a name, as the engine reads it."""
    if "\0" in name or (dialect == "spark" and "${" in name):  # Spark fills in ${...} anywhere
        raise QueryRefused("A name holds a NUL or '${', which cannot be written safely.", name)
    return double_quoted(name) if dialect == "duckdb" else backticked(name)


def located(table: str, locate: Locator | None, dialect: str) -> str:
    """A stored table's name, as the engine reads it."""
    parts = locate(table) if locate else split_dots(table)
    return ".".join(quoted_for(part, dialect) for part in parts)
