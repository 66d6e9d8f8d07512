"""Everything that one principal may do with one securable, in words that hold neither's name."""

from collections.abc import Hashable
from functools import cache

from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision
from policycore.metastore.estate import Estate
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
        self._decider = Decider(estate)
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
        kind = self._estate.kind_of(securable)
        if not (kind and self._estate.kind_of_principal(principal)):
            return set()
        return {
            action
            for action in compared_actions(kind)
            if self._decider.allows(action, kind, "serverless")(principal, securable, workspace)
        }

    def decision(self, principal: str, action: str, securable: str, workspace: str) -> Decision:
        return self._decider.check(principal, action, securable, workspace, "serverless")
