"""What differs between the engines in how names, strings and parameters are written."""

import re
from abc import ABC, abstractmethod

from policycore.delimited import single_quoted
from policycore.rewriting.results import QueryRefused
from policycore.translation.seals import MARK
from policycore.unknowns import split_dots

MOST_CHARACTERS = 16 << 20
TOO_MUCH = "The statement expands to too much SQL."

_NUMBERED = re.compile(rf"{MARK}\?(\d+){MARK}")


class Dialect(ABC):
    name: str

    @abstractmethod
    def string(self, text: str) -> str:
        """A string constant."""

    def is_own_table(self, table: str) -> bool:
        """Whether the engine would take this name for one of its own system tables."""
        return False

    def finish(self, sql: str, positional: int) -> list[str]:
        """Splits SQL into the pieces of a `Rewritten`. `positional` is how many `?` it had.

        In the SQL, the full name of each stored table stands between two MARK characters.
        """
        if len(sql) > MOST_CHARACTERS:
            raise QueryRefused(TOO_MUCH)
        return sql.split(MARK)


class _DuckDB(Dialect):
    name = "duckdb"

    def string(self, text: str) -> str:
        return single_quoted(text.replace(MARK, ""))

    def is_own_table(self, table: str) -> bool:
        catalog, schema, name = split_dots(table)
        is_builtin = schema == "main" and name.startswith(("duckdb_", "sqlite_", "pragma_"))
        return is_builtin or catalog in ("system", "temp") or schema == "pg_catalog"


class _Spark(Dialect):
    name = "spark"

    def string(self, text: str) -> str:
        return "'" + text.replace(MARK, "").replace("\\", "\\\\").replace("'", "\\'") + "'"

    def finish(self, sql: str, positional: int) -> list[str]:
        if list(map(int, _NUMBERED.findall(sql))) != list(range(1, positional + 1)):
            raise QueryRefused(
                "Rewriting moves or repeats a ?, which Spark cannot number. Write :name instead."
            )
        pieces = super().finish(_NUMBERED.sub("?", sql), positional)
        # Spark fills in ${env:NAME} even inside a string. No name holds one: see `quoted`.
        pieces[::2] = [piece.replace("${", "$\\{") for piece in pieces[::2]]
        return pieces


DUCKDB, SPARK = _DuckDB(), _Spark()
DIALECTS: dict[str, Dialect] = {each.name: each for each in (DUCKDB, SPARK)}
