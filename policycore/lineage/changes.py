"""Compares the columns and rows that a securable gives in two estates."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass, field
from functools import cache

from policycore.lineage.forms.building import Forms
from policycore.lineage.forms.frames import NamedOutputs
from policycore.lineage.forms.narrowing import Narrowing, Shown
from policycore.lineage.forms.terms import TRUE, QueryForm, Term
from policycore.lineage.graph import Graph
from policycore.lineage.places import ANY, Place
from policycore.sql.model import Reader, UnreadableBody
from policycore.sql.syntax import guarded


@dataclass
class Excess:
    """What a securable may give in one estate and not in the other."""

    columns: set[str] = field(default_factory=set)
    rows: bool = False
    altered: set[str] = field(default_factory=set)  # columns that differ, even if they tell less

    def take(self, other: "Excess") -> bool:
        """Add the other, and say whether that added anything."""
        before = len(self.columns), self.rows, len(self.altered)
        self.columns |= other.columns
        self.rows |= other.rows
        self.altered |= other.altered
        return before != (len(self.columns), self.rows, len(self.altered))


_Both = tuple[Excess, Excess]  # that of the first estate, and that of the second


class Changes:
    """Compares two estates. `refilled` must hold every stored table whose contents could differ."""

    def __init__(self, graphs: Sequence[Graph], refilled: Container[str]) -> None:
        self._graphs = graphs
        self._refilled = refilled
        self._unprotected = [Forms(each) for each in graphs]
        self._narrowing = Narrowing()
        self._blank_columns = cache(self._find_blank_columns)
        self._contents: dict[str, _Both] = {}
        self._compared: dict[tuple[Term, Term, bool], _Both] = {}

    def forms(self, readers: Sequence[Reader] | None) -> list[Forms]:
        """The forms in each estate. Pass None for a securable that gives everyone the same."""
        if readers is None:
            return self._unprotected
        return [Forms(graph, reader) for graph, reader in zip(self._graphs, readers, strict=True)]

    def of(self, securable: str, forms: Sequence[Forms]) -> _Both:
        """What is lost, and what is gained."""
        queries = [each.relation(securable) for each in forms]
        is_edited = self._is_edited(securable)
        key = queries[0].named(), queries[1].named(), is_edited
        if key not in self._compared:
            self._settle(queries[0].tables | queries[1].tables)
            lost, gained = (self._excess(queries, side, is_edited) for side in (0, 1))
            self._compared[key] = lost, gained
        return self._compared[key]

    def _is_edited(self, securable: str) -> bool:
        """Whether its body differs, or one below it."""
        before, after = (each.dependencies for each in self._graphs)
        made = {securable, *after.all_sources(securable)}
        return any(before.bodies(each) != after.bodies(each) for each in made)

    def _excess(self, queries: Sequence[QueryForm], side: int, is_edited: bool) -> Excess:
        query, other = queries[side], queries[1 - side]
        found = self._inherited(query, side)
        if query == other or not (query.tables or query.columns or _calls_unknown(query)):
            return found
        try:
            with guarded():
                found.rows |= not self._narrowing.has_no_other_rows(query, other)
                outputs = self._narrowing.new_columns(query, other)
        except UnreadableBody:
            found.rows, outputs = True, list(query.outputs)
        found.columns.update(
            name for name, term in outputs if is_edited or not self._is_blank(term, side)
        )
        return found

    def _is_blank(self, term: Term, side: int) -> bool:
        """Whether it reads only columns that one side adds, with no tag, mask or known source."""
        return bool(term.columns) and all(
            column in self._blank_columns(table, side) for table, column in term.columns
        )

    def _find_blank_columns(self, table: str, side: int) -> set[str]:
        graph, other = self._graphs[side], self._graphs[1 - side]
        own, others = ({*(each.columns(table) or [ANY])} for each in (graph, other))
        attached = {each.column for each in other.estate.facts.direct_protections(table)}
        if ANY in others or (others - own) & (other.tagged(table) | attached):
            return set()  # a guarded column may have come back under another name
        return {
            each for each in own - others - graph.tagged(table) if not graph.step(table).links(each)
        }

    # What stored tables hold

    def _settle(self, tables: Collection[str]) -> None:
        """Work out how these tables, and those that fill them, differ. They may fill each other."""
        found, pending = [], sorted(tables)
        while pending:
            if (table := pending.pop()) in self._refilled and table not in self._contents:
                found.append(table)
                self._contents[table] = self._of_feeds(table, 0), self._of_feeds(table, 1)
                feeds = (feed for forms in self._unprotected for feed in forms.feeds(table))
                pending += sorted({source for feed in feeds for source in feed.tables})
        is_growing = True
        while is_growing:
            is_growing = False
            for table in reversed(found):
                for side, forms in enumerate(self._unprotected):
                    for feed in forms.feeds(table):
                        is_growing |= self._contents[table][side].take(self._inherited(feed, side))

    def _of_feeds(self, table: str, side: int) -> Excess:
        found, others = Excess(), self._unprotected[1 - side].feeds(table)
        known = {each.named() for each in others}
        for feed in self._unprotected[side].feeds(table):
            if feed.named() not in known:
                try:
                    with guarded():
                        found.take(self._of_feed(table, feed, others))
                except UnreadableBody:
                    found.take(Excess({ANY}, True, {ANY}))
        return found

    def _of_feed(self, table: str, feed: QueryForm, others: list[QueryForm]) -> Excess:
        """What one query that fills the table stores beyond the `others`. Outputs match by name."""
        wider = [each for each in others if self._narrowing.has_no_other_rows(feed, each)]
        candidates = []
        for other in wider or others or [QueryForm({})]:
            was, constants = NamedOutputs(other.outputs), Shown(())
            altered = [(name, term) for name, term in feed.outputs if term != was.get(name)]
            telling = {
                name
                for name, term in altered
                if not constants.determines(term)
                and not self._narrowing.narrows(
                    term, dict(other.outputs).get(name) or was.get(name)
                )
            }
            names = {name for name, term in altered if (name, term) not in other.outputs}
            candidates.append(Excess(telling, not wider and feed.tables != {table}, names))
        return min(candidates, key=lambda each: (len(each.columns), len(each.altered)))

    def _inherited(self, query: QueryForm, side: int) -> Excess:
        """What a query may give beyond the other side's, because the tables that it reads do."""
        found = Excess()
        if not (changed := query.tables & self._contents.keys()):
            return found
        more = {table: self._contents[table][side] for table in changed}
        less = {table: self._contents[table][1 - side] for table in changed}
        altered = {table: more[table].altered | less[table].altered for table in changed}
        with_other_rows = {table for table in changed if more[table].rows or less[table].rows}
        for name, term in query.outputs:
            for table, column in (each for each in term.columns if each.securable in changed):
                found.columns |= _reached(name, column, more[table].columns)
                found.altered |= _reached(name, column, altered[table])
            if term.tables & with_other_rows:
                found.take(Excess({name}, False, {name}))
        found.rows = (
            any(more[table].rows for table in changed & query.rows.tables)
            or not with_other_rows.isdisjoint(_looked_up(query))
            or any(
                _reached(ANY, column, altered[table])
                for table, column in _choosing(query)
                if table in changed
            )
        )
        return found


def _reached(output: str, column: str, changed: set[str]) -> set[str]:
    """The outputs that show a changed column. `SELECT *` passes each under its own name."""
    if column == ANY:
        return changed if output == ANY else {output} if changed else set()
    return {output} if changed & {column, ANY} else set()


def _with_nested(query: QueryForm) -> list[QueryForm]:
    return [query, *(each for each in query.rows.walk() if isinstance(each, QueryForm))]


def _tests(query: QueryForm) -> list[Term]:
    """The conditions that decide which rows it has. GROUP BY is not one of them."""
    tests = [query.where, query.filters, query.summary.kept, query.summary.first or TRUE]
    for source, _, on in query.inputs.values():
        tests += [on] if isinstance(source, QueryForm) or source.op == "table" else [on, source]
    return tests


def _choosing(query: QueryForm) -> set[Place]:
    return {p for each in _with_nested(query) for test in _tests(each) for p in test.columns}


def _looked_up(query: QueryForm) -> set[str]:
    """The tables in which fewer rows could make the query show others."""
    found: set[str] = set()
    for each in _with_nested(query):
        found.update(table for test in _tests(each) for table in test.tables)
        is_picky = each.summary.first or each.summary.kept != TRUE
        for source, join, _ in each.inputs.values():
            found |= source.tables if is_picky or join not in ("", "SEMI") else set()
    return found


def _calls_unknown(query: QueryForm) -> bool:
    return any(each.op == "unknown" for each in query.walk())
