"""Which securables are made from which, as the facts tell it, with no SQL parsed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from policycore.metastore import names, values
from policycore.metastore.effects.copies import UNNAMED, tables_at
from policycore.metastore.estate import Estate
from policycore.sql.mentions import mentions
from policycore.sql.model import Body


def is_routine(securable: str) -> bool:
    return securable.startswith("FUNCTION ")


class Dependencies:
    """It remembers what it finds, so it must not outlive a change."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._store = estate.store

    def bodies(self, target: str) -> list[Body]:
        """Its definition, its flows and the writes to it."""
        rows = (
            row[-1]
            for relation in ("definition", "flow", "written")
            for row in sorted(self._store.with_value(relation, 0, target))
        )
        return list(map(values.decode_body, rows))

    def writers(self, table: str) -> list[str]:
        """The procedures that write to it."""
        return sorted(each for each, use in self._store.bucket("uses", 2, table) if use == "MODIFY")

    def targets(self) -> list[str]:
        """Every table and view that is made from something."""
        relations = ("definition", "flow", "written")
        made = {row[0] for each in relations for row in self._store.origins(each)}
        made |= {row[2] for row in self._store.origins("uses") if row[1] == "MODIFY"}
        return sorted(each for each in made if " " not in each and self._estate.kind_of(each))

    def sources(self, target: str) -> set[str]:
        """The tables and views that it reads, itself or in a routine, and those routines."""
        return self._closure([target], self._named_by)

    def all_sources(self, target: str) -> set[str]:
        """Its sources, at any remove."""
        return self._closure([target], self._named_by, through_tables=True)

    def readers(self, source: str) -> set[str]:
        """All that has this among its `sources`, and perhaps a few more."""
        return self._closure([source], self._naming)

    def all_readers(self, sources: Iterable[str]) -> set[str]:
        """The readers of these, at any remove."""
        return self._closure(list(sources), self._naming, through_tables=True)

    def meant_by(self, target: str) -> dict[str, list[str]]:
        """What a name in a copy's bodies has become, where its source was renamed or dropped."""
        found = defaultdict(list)
        for source, name in sorted(self._store.bucket("copies", 0, target)):
            if source != name:
                found[name].append(source)
        return dict(found)

    def unnamed_sources(self, target: str) -> list[str]:
        """What a table holds though none of its own bodies names it."""
        written = (each for writer in self.writers(target) for each in self.sources(writer))
        gone = self.meant_by(target).get(UNNAMED, [])
        below = (each for routine in filter(is_routine, gone) for each in self.sources(routine))
        return sorted({*written, *gone, *below} - {target})

    def tables_at(self, path: str) -> list[str]:
        """Those whose files lie there."""
        return tables_at(self._estate.evaluator, path)

    def lacks_body(self, securable: str) -> bool:
        """A source lists it as a view or a routine of this metastore, but not what it does."""
        return self._estate.evaluator.holds("body_withheld", securable)

    @cached_property
    def without_body(self) -> list[str]:
        kinds = self._store.keyed_by_first("kind").snapshot()
        defined = self._store.keyed_by_first("definition").get
        with_body = {kind for (kind,) in self._store.program.predicates["made_by_body"].rows}
        bare = [name for name, kind in kinds.items() if kind in with_body and not defined(name)]
        return sorted(filter(self.lacks_body, bare))

    def _closure(
        self, pending: list[str], step: Callable[[str], set[str]], through_tables: bool = False
    ) -> set[str]:
        found: set[str] = set()
        while pending:
            new = step(pending.pop()) - found
            found |= new
            pending += new if through_tables else filter(is_routine, new)
        return found

    def _named_by(self, target: str) -> set[str]:
        bucket = self._store.bucket
        found = {each for use, each in bucket("uses", 0, target) if use in ("SELECT", "EXECUTE")}
        found.update(filter(self._estate.kind_of, bucket("maybe_calls", 0, target)))
        for row in bucket("copies", 0, target):
            found.update(each for each in row if each and each != target)
        for path in bucket("reads_path", 0, target):
            found.update(self.tables_at(path))
        found.update(self.writers(target))
        return found | self._unindexed_sources(target)

    def _naming(self, source: str) -> set[str]:
        bucket = self._store.bucket
        found = {each for each, use in bucket("uses", 2, source) if use != "MODIFY"}
        found.update(bucket("maybe_calls", 1, source))
        found.update(row[0] for column in (1, 2) for row in bucket("copies", column, source))
        found.update(each for use, each in bucket("uses", 0, source) if use == "MODIFY")
        if self._store.value("located", source):
            found.update(self._path_readers.get(source, ()))
        return found.union(self._unindexed_readers.get(source, ()))

    @cached_property
    def _path_readers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for body, path in self._store.origins("reads_path"):
            for table in self.tables_at(path):
                found[table].append(body)
        return found

    def _unindexed_sources(self, table: str) -> set[str]:
        """An older snapshot keeps the query of CREATE TABLE AS, but not what it copies."""
        definition = self._store.value("definition", table)
        is_copy = definition and names.written_kind(self._estate.kind_of(table)) == "TABLE"
        if not is_copy or self._store.bucket("copies", 0, table):
            return set()
        return set(filter(self._estate.kind_of, mentions(values.decode_body(definition))))

    @cached_property
    def _unindexed_readers(self) -> dict[str, list[str]]:
        defined, copying, using = (
            self._store.keyed_by_first(each).snapshot().keys()
            for each in ("definition", "copies", "uses")
        )
        found = defaultdict(list)
        for table in defined - copying - using:
            for source in self._unindexed_sources(table):
                found[source].append(table)
        return found
