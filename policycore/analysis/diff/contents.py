"""What someone who may read a securable gets of it in two estates, by source column and by row.

The words hold no principal's name, nor that of a table which is like others.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from cachetools import LRUCache

from policycore.analysis.diff.report import Direction, sight_through
from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision, Protection
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.lineage.differences import Remade
from policycore.lineage.graph import ANY, Graph, Place
from policycore.lineage.visibility import RANK, Sights, reading_action
from policycore.metastore.estate import Estate
from policycore.sql.model import Exposure

if TYPE_CHECKING:
    from policycore.lineage.changes import Changes
    from policycore.lineage.forms.building import Forms

_DIRECTIONS: tuple[Direction, ...] = ("loss", "gain")  # of what only each estate gives
_MOST_ASKERS = 64


class _Asker:
    """One principal in one workspace, on both sides."""

    def __init__(self, graphs: Sequence[Graph], principal: str, workspace: str) -> None:
        self.readers = [EstateReader(each.estate, principal, workspace) for each in graphs]
        self.sights = [Sights(*each) for each in zip(self.readers, graphs, strict=True)]
        self.forms: list[Forms] = []

    @cached_property
    def is_unchanged(self) -> bool:
        """Whether each test of the caller gets the same answer on both sides."""
        groups = [each.account_groups() for each in self.readers]
        tested = [*(groups[0] or ()), *self.readers[0].workspace_groups()]
        tested += self.readers[1].workspace_groups()
        before, after = (
            [each.name, *((each.in_account_group(g), each.in_workspace_group(g)) for g in tested)]
            for each in self.readers
        )
        return groups[0] == groups[1] and before == after


class Contents:
    def __init__(self, estates: Sequence[Estate]) -> None:
        self._estates = estates
        self._deciders = [Decider(each) for each in estates]
        self._graphs = [Graph(each) for each in estates]
        self._remade = Remade(self._graphs)
        self._askers: LRUCache[tuple[str, str], _Asker] = LRUCache(_MOST_ASKERS)
        self._tests_caller = cache(self._find_tests_caller)
        self._has_tagged_source = cache(self._find_tagged_source)

    def shifts(
        self, principal: str, securable: str, workspace: str, old: set[str], new: set[str]
    ) -> Iterator[tuple[Direction, list[str]]]:
        """`old` and `new` are the actions that the principal may take on it."""
        action = reading_action(self._estates[1], securable)
        if action in old & new:
            request = Request(principal, action, securable, workspace, "serverless")
            decisions = [each.decide(request) for each in self._deciders]
            yield from self._compared(principal, securable, workspace, decisions)
        elif action in new and self._has_tagged_source(securable):
            shown = self._sources(self._asker(principal, workspace), 1, securable, None)
            yield (
                "gain",
                [sight_through(each) for each in sorted(shown) if self._is_tagged(1, each)],
            )

    def _compared(
        self, principal: str, securable: str, workspace: str, decisions: list[Decision]
    ) -> Iterator[tuple[Direction, list[str]]]:
        protections = [each for d in decisions for each in (*d.masks.values(), *d.row_filters)]
        functions = {f"FUNCTION {each.function}" for each in protections}
        is_remade = any(each in self._remade for each in (securable, *functions))
        is_personal = any(map(self._tests_caller, (securable, *functions)))
        if not (is_remade or is_personal or protections):
            return
        asker = self._asker(principal, workspace)
        is_same = not is_remade and _applied(decisions[0]) == _applied(decisions[1])
        looks_up = any(self._looks_up_rows(each) for each in functions)
        if is_same and not looks_up and (not is_personal or asker.is_unchanged):
            return
        if is_personal or protections:
            asker.forms = asker.forms or self._changes.forms(asker.readers)
        forms = asker.forms if is_personal or protections else self._changes.forms(None)
        for side, excess in enumerate(self._changes.of(securable, forms)):
            wording = _Wording(asker, securable, decisions, side)
            own, sources = [], set[Place]()
            lifted = {column: wording.of_lifted_mask(column) for column in sorted(excess.columns)}
            traced = [
                column for column in lifted if securable in self._remade or not lifted[column]
            ]
            risen = self._risen(asker, side, securable, traced)
            for column, words in lifted.items():
                sources |= risen.get(column, set())
                if words or not risen[column]:
                    own.append(words or wording.of_column(column))
            yield _DIRECTIONS[side], own + [wording.of_rows()] * excess.rows
            yield _DIRECTIONS[side], [sight_through(each) for each in sorted(sources)]

    def _risen(
        self, asker: _Asker, side: int, securable: str, columns: list[str]
    ) -> dict[str, set[Place]]:
        """For each column, the sources of which it shows more than any did on the other side."""
        other = self._sources(asker, 1 - side, securable, None) if columns else {}
        return {
            column: {
                source
                for source, exposure in self._sources(asker, side, securable, column).items()
                if RANK[exposure] > RANK[other.get(source, "masked")]
            }
            for column in columns
        }

    def _sources(
        self, asker: _Asker, side: int, securable: str, column: str | None
    ) -> dict[Place, Exposure]:
        """The columns that show in one column or in any: where data begins, and the tagged."""
        graph, found = self._graphs[side], dict[Place, Exposure]()
        step = graph.step(securable)
        if column is not None:
            columns = [ANY if " " in securable else column]
        else:
            columns = [*step.listed, *[ANY] * bool(step.lookups or step.loose)]
        for each in columns:
            for place, exposure in asker.sights[side].shown_at(Place(securable, each)):
                is_named = self._is_tagged(side, place) or not graph.step(place[0]).links(place[1])
                if is_named and place.securable != securable and graph.exists(place):
                    found[place] = max(exposure, found.get(place, exposure), key=RANK.__getitem__)
        return found

    def _is_tagged(self, side: int, place: Place) -> bool:
        return bool(self._graphs[side].tagged(place.securable) & {place.column})

    def _find_tagged_source(self, securable: str) -> bool:
        graph = self._graphs[1]
        return any(map(graph.tagged, graph.dependencies.all_sources(securable) - {securable}))

    def _find_tests_caller(self, securable: str) -> bool:
        return any(
            estate.facts.tests_caller(body)
            for estate in self._estates
            for body in estate.evaluator.answers("runs_within", securable, None)
        )

    def _looks_up_rows(self, function: str) -> bool:
        """The tables that it reads may have protections of their own."""
        sources = (each for g in self._graphs for each in g.dependencies.sources(function))
        return any(" " not in each for each in sources)

    def _asker(self, principal: str, workspace: str) -> _Asker:
        if (principal, workspace) not in self._askers:
            self._askers[principal, workspace] = _Asker(self._graphs, principal, workspace)
        return self._askers[principal, workspace]

    @cached_property
    def _changes(self) -> "Changes":
        from policycore.lineage.changes import Changes  # sqlglot is slow to import

        return Changes(self._graphs, self._remade)


class _Wording:
    """Words for what only one side gives."""

    def __init__(self, asker: _Asker, securable: str, decisions: list[Decision], side: int) -> None:
        self._asker = asker
        self._securable = securable
        self._decisions = decisions
        self._side = side
        self._since = ("now", "no longer")[side]

    def of_lifted_mask(self, column: str) -> str | None:
        own, other = (self._how_masked(side, column) for side in (self._side, 1 - self._side))
        if other is None:
            return None
        if own is None:
            return f"sight of {column} ({self._since} {other})"
        was, now = (other, own) if self._side else (own, other)
        if was == now:
            return (
                f"more of {column} (still {now}, which changed)"
                if self._side
                else (f"some of {column} (still {now}, which changed)")
            )
        return f"sight of {column} (was {was}, now {now})"

    def of_column(self, column: str) -> str:
        if column == ANY or " " in self._securable:
            return "values (what it shows changed)"
        return f"values in {column} (what it holds changed)"

    def of_rows(self) -> str:
        own, other = (self._how_filtered(side) for side in (self._side, 1 - self._side))
        if other and not own:
            return f"rows ({self._since} {other})"
        if own and other and own != other:
            was, now = (other, own) if self._side else (own, other)
            return f"rows (was {was}, now {now})"
        filters = ", ".join(map(_call, self._decisions[self._side].row_filters))
        is_table = not self._asker.readers[self._side].view(self._securable)
        if filters and own and other and is_table:
            return f"rows (the filter {filters}, or what it is applied to, changed)"
        is_copy = is_table and " " not in self._securable and not (own or other)
        return f"rows (what {'fills it' if is_copy else 'chooses them'} changed)"

    def _how_masked(self, side: int, column: str) -> str | None:
        mask = self._decisions[side].masks.get(column)
        seen = self._asker.sights[side].own(Place(self._securable, column), otherwise="clear")
        if seen == "clear" or column == ANY or (seen == "depends" and not mask):
            return None
        return f"{'possibly ' * (seen != 'masked')}masked by {_call(mask) if mask else 'the view'}"

    def _how_filtered(self, side: int) -> str | None:
        if " " in self._securable or not self._asker.sights[side].withholds_rows(self._securable):
            return None
        return (
            f"filtered by {', '.join(map(_call, self._decisions[side].row_filters)) or 'the view'}"
        )


def _applied(decision: Decision) -> Hashable:
    protections = (*decision.masks.values(), *decision.row_filters)
    return frozenset(
        (each.function, each.arguments, each.table, each.column) for each in protections
    )


def _call(protection: Protection) -> str:
    arguments = ", ".join(protection.arguments)
    return f"{protection.function}({arguments})" if arguments else protection.function
