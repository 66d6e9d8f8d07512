"""What views, routines and copies are made from. A name is kept when what it named is dropped."""

from collections.abc import Collection, Hashable

from policycore.metastore import values
from policycore.metastore.facts.lookups import Topic, flag, listing, related
from policycore.sql.model import Body

_WRITE = "MODIFY"


class BodyFacts(Topic):
    defined_securables = listing("definition")  # those that have a body
    tests_caller = flag("tests_caller")  # its body asks who is calling, as a dynamic view does
    caller_testing_bodies = listing("tests_caller")
    runs_as_invoker = flag("invoker")
    is_trusted = flag("trusted")  # its author vouches that it hides what it is given
    trusted_functions = listing("trusted")
    maybe_calls = related("maybe_calls")  # one-part names, which may mean built-ins instead
    maybe_called_by = related("maybe_calls", 1)
    paths_read_by = related("reads_path")
    path_readers = listing("reads_path")

    def has_body(self, securable: str) -> bool:
        return self._store.value("definition", securable) is not None

    def data_shape(self, table: str) -> Hashable:
        """Equal for tables with the same columns and tags. None if it is made from something."""
        value, bucket = self._store.value, self._store.bucket
        is_filled = bucket("flow", 0, table) or bucket("written", 0, table)
        if is_filled or self.has_body(table) or self.copied_from(table) or self.writers_of(table):
            return None
        tags = frozenset(bucket("column_tag", 0, table))
        return value("kind", table), value("columns", table), tags

    def read_by(self, body: str) -> list[str]:
        """The tables and views that a body reads, and the routines that it calls."""
        return [each for use, each in self._store.bucket("uses", 0, body) if use != _WRITE]

    def written_by(self, body: str) -> list[str]:
        return [each for use, each in self._store.bucket("uses", 0, body) if use == _WRITE]

    def readers_of(self, source: str) -> list[str]:
        return [each for each, use in self._store.bucket("uses", 2, source) if use != _WRITE]

    def writers_of(self, table: str) -> list[str]:
        return [each for each, use in self._store.bucket("uses", 2, table) if use == _WRITE]

    def copied_from(self, table: str) -> Collection[tuple[str, str]]:
        """Each source of a copy: the name that it has now, and its name in the copy's body."""
        return self._store.bucket("copies", 0, table)

    def copies_of(self, source: str) -> set[str]:
        """The tables that copy it, under either of those names."""
        return {row[0] for column in (1, 2) for row in self._store.bucket("copies", column, source)}

    def flows(self, table: str) -> dict[str, Body]:
        """By name, the queries with which a pipeline fills a streaming table."""
        rows = sorted(self._store.bucket("flow", 0, table))
        return {name: values.decode_body(text) for name, text in rows}

    def writes(self, table: str) -> list[Body]:
        """Each INSERT, UPDATE, MERGE or clone in the sources that fills it."""
        return list(map(values.decode_body, sorted(self._store.bucket("written", 0, table))))

    def filled_tables(self) -> set[str]:
        """Those that have `flows`, `writes`, or a procedure that writes to them."""
        origins = self._store.origins
        filled = {row[0] for relation in ("flow", "written") for row in origins(relation)}
        return filled | {table for _, use, table in origins("uses") if use == _WRITE}
