"""The columns of views that show what some other columns hold."""

from policycore.bodies.model import Body, UnreadableBody
from policycore.decision.estate import Estate
from policycore.decision.reader import EstateReader
from policycore.metastore import values
from policycore.testing.selection import UNTOLD, Targets

_Sources = frozenset[tuple[str, str]]


class _ThroughStoredViews(EstateReader):
    """A materialized view or streaming table is followed like any view."""

    def view(self, name: str) -> Body | None:
        if self._estate.evaluator.holds("is_a", name, "refreshed"):
            definition = self._estate.store.value("definition", name)
            return definition and values.decode_body(definition)
        return super().view(name)


class Derivation:
    """Answers for the facts as they are now."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._reader = _ThroughStoredViews(estate, "", "")
        self._traced: dict[str, dict[str, _Sources] | None] = {}

    def views_over(self, table: str) -> list[str]:
        """Every view that reads the table, to any depth."""
        found, pending = set[str](), [table]
        while pending:
            users = {each for each, _ in self._estate.store.bucket("uses", 2, pending.pop())}
            pending += users - found
            found |= users
        return sorted(filter(self._reader.view, found))

    def shown_by(self, view: str, table: str, column: str) -> tuple[str, ...]:
        """The view's columns that derive from this one. When in doubt, all of them."""
        origins = {(table, column)}
        if self._reader.view(table):  # sources are traced down to tables
            if (own := self._sources(table)) is None:
                return (UNTOLD,)
            origins = set(own.get(column, ()))
        if column == UNTOLD or (traced := self._sources(view)) is None:
            return (UNTOLD,)
        return tuple(name for name, sources in traced.items() if sources & origins)

    def extended(self, targets: Targets) -> Targets:
        """These columns, and then all that derive from them."""
        found = dict(targets)
        for table, columns in targets.items():
            for view in self.views_over(table):
                if shown := {name for each in columns for name in self.shown_by(view, table, each)}:
                    found[view] = tuple(sorted({*found.get(view, ()), *shown}))
        return found

    def _sources(self, view: str) -> dict[str, _Sources] | None:
        from policycore.bodies.exposure import column_sources  # sqlglot is slow to import

        if view not in self._traced:
            try:
                traced = column_sources(self._reader, view)
                self._traced[view] = {name.lower(): each for name, each in traced.items()}
            except UnreadableBody:
                self._traced[view] = None
        return self._traced[view]
