"""Reads the estate for one statement, and asks the engine for columns that no source gives."""

from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.language import types
from policycore.metastore import collations, names
from policycore.metastore.estate import Estate
from policycore.rewriting.results import ColumnsOf, QueryRefused
from policycore.sql.model import Body, TypedName

Answers = dict[str, tuple[TypedName, ...] | None]  # what the engine said, by table

_COLLATED = "This rests on a view or function whose default collation is not UTF8_BINARY."


class StoredColumnsReader(EstateReader):
    """Serves one statement, whose rewriting stays valid while the engine's `answers` do."""

    def __init__(self, estate: Estate, asker: Request, columns_of: ColumnsOf | None) -> None:
        super().__init__(estate, asker.principal, asker.workspace)
        self._columns_of = columns_of
        self.answers: Answers = {}

    def columns(self, name: str) -> tuple[TypedName, ...] | None:
        declared = super().columns(name)
        is_complete = declared and all(column.type for column in declared)
        if is_complete or self._columns_of is None or not self.is_stored(name):
            return declared
        if name not in self.answers:
            self.answers[name] = _ask(self._columns_of, name)
        collation = collations.of_untyped_columns(self._estate.facts, name)
        said = self.answers[name] or ()
        stored = tuple(TypedName(each.name, types.collated(each.type, collation)) for each in said)
        if not declared or not stored:
            return declared or stored or None
        # A column that is stored and not declared stays out of reach.
        found = {column.name.lower(): column.type for column in stored}
        return tuple(
            TypedName(column.name, column.type or found.get(column.name.lower(), ""))
            for column in declared
        )

    def view(self, name: str) -> Body | None:
        return self._runnable(name, super().view(name))

    def function(self, name: str) -> Body | None:
        return self._runnable(f"FUNCTION {name}", super().function(name))

    def _runnable(self, securable: str, body: Body | None) -> Body | None:
        """Refuses a body with a default collation, which inlining would lose."""
        collation = collations.default_of(self._estate.facts, securable)
        if body and not types.is_binary(collation):
            raise QueryRefused(_COLLATED, f"That of {names.plain(securable)} is {collation}.")
        return body


def still_hold(answers: Answers, columns_of: ColumnsOf | None) -> bool:
    """Whether the engine says of each table what it said before."""
    return all(columns_of and _ask(columns_of, name) == said for name, said in answers.items())


def _ask(columns_of: ColumnsOf, table: str) -> tuple[TypedName, ...] | None:
    return tuple(TypedName(*each) for each in columns_of(table) or ()) or None
