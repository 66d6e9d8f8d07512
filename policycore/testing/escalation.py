"""Searches for statements, within a principal's own authority, that give it more access.

A "gain" is a move that can only help, such as a grant. A "gamble" may also harm, such as a change
of tags. All gains are made first. Then every combination of a few gambles is tried, each followed
by the gains again.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from policycore.analysis import selection
from policycore.analysis.selection import UNTOLD
from policycore.decision import sight
from policycore.decision.decider import Decider
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.errors import PolicyError
from policycore.lineage.graph import Graph, Place
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.influence import surroundings
from policycore.testing.attempts import Change, attempt, without_the_needless
from policycore.testing.moves import Move, Moves

DEPTH = 3  # gambles in one script
MOST_POSITIONS = 2000  # combinations of gambles, for one principal and one securable


class Undecided(PolicyError):
    """The search is too large to finish, so nothing is promised."""


class Approach(NamedTuple):
    """A request that wins the prize if it is allowed and shows one column of each group."""

    action: str
    securable: str
    columns: tuple[tuple[str, ...], ...] = ()
    is_whole: bool = True  # no mask or filter may be left


class Escalation(NamedTuple):
    changes: list[Change]  # none, if the access is there already
    request: Request  # what is then allowed


class Prize:
    """What a search is after: an action on a securable, or seeing any of some of its columns."""

    def __init__(
        self, estate: Estate, action: str, securable: str, columns: tuple[str, ...]
    ) -> None:
        self._estate = estate
        self.ways = [Approach(action, securable, (columns,) if columns else (), not columns)]
        if action == "SELECT" and not columns:
            self.ways += self._views_of_everything(securable)
        if path := estate.facts.location(securable):
            for file_action, _, privilege in estate.evaluator.ask(
                "file_privilege", None, estate.kind_of(securable), action
            ):
                self.ways += [Approach(file_action, path)] if privilege != file_action else []
        near = (surroundings(estate, way.securable) for way in self.ways)
        self.around = list(dict.fromkeys(each for found in near for each in found))

    def _views_of_everything(self, table: str) -> Iterator[Approach]:
        graph = Graph(self._estate)
        columns = sorted(self._estate.evaluator.answers("column", table, None))
        reached = [graph.reached_from([Place(table, each)]) for each in columns]
        for view in sorted(graph.dependencies.all_readers([table]) - {table}):
            shown = tuple(tuple(p.column for p in each if p.securable == view) for each in reached)
            if shown and all(shown) and " " not in view:
                yield Approach("SELECT", view, shown)


class Search:
    """One principal's search for prizes. To win in any of the `workspaces` counts."""

    def __init__(self, estate: Estate, principal: str, workspaces: list[str], compute: str) -> None:
        self._estate = estate
        self._principal = principal
        self._workspaces = workspaces
        self._compute = compute
        places = list(dict.fromkeys([*workspaces, *selection.workspaces(estate)]))
        self._moves = Moves(estate, principal, principal, places)

    def run(self, prize: Prize) -> Escalation | None:
        """The estate is left as it was."""
        self._home = prize.ways[0]
        self._ways = list(prize.ways)  # these two grow when a move renames the table
        self._around = list(prize.around)
        self._visited: set[frozenset[Move]] = set()
        if request := self._won():
            return Escalation([], request)
        if self._principal.startswith(names.RECIPIENT):  # who runs no statements
            return None
        if not (changes := self._one_gamble() or self._explore(frozenset())):
            return None
        changes = without_the_needless(changes, lambda fewer: self._replay(fewer) is not None)
        request = self._replay(changes)
        assert request is not None
        return Escalation(changes, request)

    def _one_gamble(self) -> list[Change] | None:
        """A single gamble that wins. It is tried first, since it makes the shortest script."""
        for move in list(self._moves.gambles(self._around)):
            with self._estate.trial():
                if (made := self._make(move)) and self._won():
                    return made
        return None

    def _explore(self, gambles: frozenset[Move]) -> list[Change] | None:
        with self._estate.trial():
            made, is_won = self._take_gains()
            if is_won:
                return made
            for move in list(self._moves.gambles(self._around)) if len(gambles) < DEPTH else ():
                if move in gambles or (position := gambles | {move}) in self._visited:
                    continue
                with self._estate.trial():
                    if gamble := self._make(move):
                        self._visit(position)
                        if (rest := [] if self._won() else self._explore(position)) is not None:
                            return [*made, *gamble, *rest]
        return None

    def _visit(self, position: frozenset[Move]) -> None:
        self._visited.add(position)
        if len(self._visited) > MOST_POSITIONS:
            raise Undecided(
                f"{self._principal} can change too much around {names.plain(self._home.securable)}"
                f" to rule it out: the search stops after {MOST_POSITIONS:,} combinations"
            )

    def _take_gains(self) -> tuple[list[Change], bool]:
        made: list[Change] = []
        before = -1
        while len(made) > before:
            before = len(made)
            for move in self._moves.gains(self._around):
                made += (gained := self._make(move))
                if gained and self._won():
                    return made, True
        return made, False

    def _make(self, move: Move) -> list[Change]:
        """Run its statements, and return those that were accepted and changed something."""
        made, estate = [], self._estate
        for sql in move.statements:
            change, mark = Change(f"{sql};", self._principal, move.workspace or None), estate.mark()
            if attempt(estate, change) and estate.mark() > mark:
                made.append(change)
        if made and move.moved_to and move.moved_to not in self._around:
            self._follow(move.moved_to)
        return made

    def _follow(self, table: str) -> None:
        home = self._home.securable
        if self._estate.kind_of(table) and not self._estate.kind_of(home):
            self._ways.append(self._home._replace(securable=table))
            self._around += [e for e in surroundings(self._estate, table) if e not in self._around]

    def _replay(self, changes: list[Change]) -> Request | None:
        with self._estate.trial():
            return self._won() if all(map(partial(attempt, self._estate), changes)) else None

    def _won(self) -> Request | None:
        for way in self._ways:
            for workspace in self._workspaces:
                request = Request(self._principal, *way[:2], workspace, self._compute)
                if self._estate.proves(request.goal) and self._is_bare(way, request):
                    return request
        return None

    def _is_bare(self, way: Approach, request: Request) -> bool:
        reader = EstateReader(self._estate, request.principal, request.workspace)

        def is_exposed(table: str, column: str | None) -> bool:
            return column == UNTOLD or sight.sight_of_reader(reader, table, column) in sight.EXPOSED

        if not all(
            any(is_exposed(way.securable, each) for each in any_of) for any_of in way.columns
        ):
            return False
        if not way.is_whole:
            return True
        if way.columns and not is_exposed(way.securable, None):  # a view of some rows only
            return False
        decision = Decider(self._estate).decide(request)
        protections = [*decision.masks.values(), *decision.row_filters]
        return all(is_exposed(each.table, each.column) for each in protections)
