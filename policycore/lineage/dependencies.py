"""Which securables are made from which, as the facts tell it, with no SQL parsed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import filterfalse

from policycore.metastore import names
from policycore.metastore.effects.copies import UNNAMED, tables_at
from policycore.metastore.estate import Estate
from policycore.sql.mentions import mentions
from policycore.sql.model import Body
from policycore.walks import reachable


def is_routine(securable: str) -> bool:
    return securable.startswith("FUNCTION ")


class Dependencies:
    """Finds sources and readers. It remembers them, so make a new one after a change."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._facts = estate.facts

    def bodies(self, target: str) -> list[Body]:
        """Its definition, its flows and the writes to it."""
        facts = self._facts
        own = filter(None, [facts.body(target)])
        return [*own, *facts.flows(target).values(), *facts.writes(target)]

    def writers(self, table: str) -> list[str]:
        """The procedures that write to it."""
        return sorted(self._facts.writers_of(table))

    def targets(self) -> list[str]:
        """Every table and view that is made from something."""
        made = self._facts.filled_tables().union(self._facts.defined_securables())
        return sorted(each for each in made if " " not in each and self._estate.kind_of(each))

    def sources(self, target: str) -> set[str]:
        """The tables and views that it reads, itself or in a routine, and those routines."""
        return _through_routines(target, self._named_by)

    def all_sources(self, target: str) -> set[str]:
        """Its sources, their sources, and so on."""
        return set(reachable(self._named_by(target), self._named_by))

    def readers(self, source: str) -> set[str]:
        """Everything that has this among its `sources`, and perhaps a few more."""
        return _through_routines(source, self._naming)

    def all_readers(self, sources: Iterable[str]) -> set[str]:
        """The readers of these, their readers, and so on."""
        nearest = (each for source in sources for each in self._naming(source))
        return set(reachable(nearest, self._naming))

    def meant_by(self, target: str) -> dict[str, list[str]]:
        """What each name in a copy's bodies now means, if its table was renamed or dropped."""
        found = defaultdict(list)
        for source, name in sorted(self._facts.copied_from(target)):
            if source != name:
                found[name].append(source)
        return dict(found)

    def unnamed_sources(self, target: str) -> list[str]:
        """The sources of a table's data that its own bodies do not name, such as a procedure's."""
        written = (each for writer in self.writers(target) for each in self.sources(writer))
        gone = self.meant_by(target).get(UNNAMED, [])
        below = (each for routine in filter(is_routine, gone) for each in self.sources(routine))
        return sorted({*written, *gone, *below} - {target})

    def tables_at(self, path: str) -> list[str]:
        """The tables whose files lie at this path."""
        return tables_at(self._estate.evaluator, path)

    def lacks_body(self, securable: str) -> bool:
        """Whether a source lists it as a view or routine, but does not give its body."""
        return self._estate.evaluator.holds("body_withheld", securable)

    @cached_property
    def without_body(self) -> list[str]:
        kinds = self._estate.evaluator.answers("made_by_body", None)
        bare = filterfalse(self._facts.has_body, self._facts.securable_names(kinds))
        return sorted(filter(self.lacks_body, bare))

    def _named_by(self, target: str) -> set[str]:
        facts = self._facts
        found = {*facts.read_by(target), *facts.writers_of(target)}
        found.update(filter(facts.kind, facts.maybe_calls(target)))
        for both_names in facts.copied_from(target):
            found.update(each for each in both_names if each and each != target)
        for path in facts.paths_read_by(target):
            found.update(self.tables_at(path))
        return found | self._unindexed_sources(target)

    def _naming(self, source: str) -> set[str]:
        facts = self._facts
        found = {*facts.readers_of(source), *facts.written_by(source)}
        found.update(facts.maybe_called_by(source), facts.copies_of(source))
        if facts.location(source):
            found.update(self._path_readers.get(source, ()))
        return found.union(self._unindexed_readers.get(source, ()))

    @cached_property
    def _path_readers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for body in self._facts.path_readers():
            for path in self._facts.paths_read_by(body):
                for table in self.tables_at(path):
                    found[table].append(body)
        return found

    def _unindexed_sources(self, table: str) -> set[str]:
        """An older snapshot keeps the query of CREATE TABLE AS, but not what it copies."""
        facts = self._facts
        is_table = names.written_kind(self._estate.kind_of(table)) == "TABLE"
        body = facts.body(table) if is_table and not facts.copied_from(table) else None
        return set(filter(facts.kind, mentions(body))) if body else set()

    @cached_property
    def _unindexed_readers(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for table in self._facts.defined_securables():
            for source in self._unindexed_sources(table):
                found[source].append(table)
        return found


def _through_routines(start: str, step: Callable[[str], set[str]]) -> set[str]:
    """What one step leads to, and what further steps lead to from the routines among that."""
    return set(reachable(step(start), lambda each: step(each) if is_routine(each) else ()))
