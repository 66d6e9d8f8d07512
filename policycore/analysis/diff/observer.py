"""Everything that one principal may do with one securable, in words that hold neither's name."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache

from policycore.bodies.model import UnreadableBody
from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision, Protection
from policycore.decision.estate import Estate
from policycore.decision.reader import EstateReader
from policycore.decision.sight import sight_of_reader
from policycore.metastore.model import kinds_by_action
from policycore.metastore.privileges import GRANTABLE, PRIVILEGES


@cache
def compared_actions(kind: str | None) -> list[str]:
    """The privileges that are used on this kind, and GRANT."""
    return [
        action
        for action, kinds in kinds_by_action().items()
        if kind in kinds and (action == "GRANT" or action in PRIVILEGES & GRANTABLE[kind])
    ]


class Observer:
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._check = Decider(estate).check
        self._is_plain = cache(self._runs_no_telling_body)
        workspace_columns = {"restricted": 0, "role_group": 0, "assigned": 2, "local_group": 1}
        self._with_people = {
            row[column]
            for relation, column in workspace_columns.items()
            for row in estate.store.origins(relation)
        }

    def sort_of(self, workspace: str, securable: str) -> Hashable:
        """Equal for workspaces from which all answers about the securable must be the same."""
        if workspace in self._with_people or not self._is_plain(securable):
            return workspace
        store = self._estate.store
        root = min(self._estate.evaluator.answers("root", securable, None), default="")
        is_known = self._estate.evaluator.holds("workspace_known", workspace)
        return (
            is_known,
            store.has("bound", root, workspace),
            store.has("bound_read_only", root, workspace),
        )

    def _runs_no_telling_body(self, securable: str) -> bool:
        store, evaluator = self._estate.store, self._estate.evaluator
        functions = [
            store.value("calls", each) for each in evaluator.answers("protects", securable, None)
        ]
        return not store.value("definition", securable) and not any(
            store.has("tests_caller", each) or evaluator.answers("references", each, None, None)
            for each in functions
        )

    def actions(self, principal: str, securable: str, workspace: str) -> set[str]:
        if not self._estate.kind_of_principal(principal):
            return set()
        return {
            action
            for action in compared_actions(self._estate.kind_of(securable))
            if self._check(principal, action, securable, workspace, "serverless").allowed
        }

    def restrictions(self, principal: str, securable: str, workspace: str) -> set[tuple[str, str]]:
        """What is hidden from someone who may read it, and how, once bodies are resolved."""
        decision = self._check(principal, "SELECT", securable, workspace, "serverless")
        bodies = self._estate.evaluator.answers("runs_within", securable, None)
        if decision and not any(self._estate.store.has("tests_caller", each) for each in bodies):
            return set()
        reader = EstateReader(self._estate, principal, workspace)
        return set(_restrictions(reader, securable, decision))


def _restrictions(
    reader: EstateReader, table: str, decision: Decision
) -> Iterator[tuple[str, str]]:
    columns = dict.fromkeys(decision.masks)
    if reader.view(table):
        from policycore.bodies.exposure import column_sources  # sqlglot is slow to import

        with suppress(UnreadableBody):
            columns = dict.fromkeys(column_sources(reader, table))
    for column in columns:
        mask = decision.masks.get(column)
        seen = sight_of_reader(reader, table, column)
        if seen != "clear":
            how = _call(mask) if mask else "the view"
            yield f"sight of {column}", f"{'' if seen == 'masked' else 'possibly '}masked by {how}"
    if sight_of_reader(reader, table, None) == "filtered":
        yield "rows", f"filtered by {', '.join(map(_call, decision.row_filters)) or 'the view'}"


def _call(protection: Protection) -> str:
    arguments = ", ".join(protection.arguments)
    return f"{protection.function}({arguments})" if arguments else protection.function
