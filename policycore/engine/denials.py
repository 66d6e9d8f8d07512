"""What `require` raises. Its message and its explanation wait until someone reads them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from policycore.decision import requests
from policycore.decision.checker import Who, name_and_groups
from policycore.decision.columns import Narrower, stored_names
from policycore.decision.decisions import Decision
from policycore.decision.requests import Context, Request
from policycore.engine.backend import Backend
from policycore.engine.moments import Moment
from policycore.errors import PermissionDenied
from policycore.explain import explainer, messages
from policycore.explain.explanation import Explanation, Reason
from policycore.explain.wording import as_in_errors
from policycore.metastore.estate import Estate


def denial(*grounds: Any) -> PermissionDenied:
    """The arguments are the fields of `_Grounds`."""
    error = PermissionDenied.__new__(PermissionDenied)
    error.grounds = tuple.__new__(_Grounds, grounds)
    return error


class _Grounds(NamedTuple):
    """A request as it was written, and the moment when it was denied."""

    backend: Backend
    moment: Moment
    decision: Decision
    who: Who
    action: str
    resource: str
    workspace: str | None
    compute: str
    columns: tuple[str, ...] | None

    def message(self) -> str:
        with self.backend.reading_at(self.moment) as at:
            estate, request = at.estate, self._request(at.estate)
            if lacking := self._lacking(estate, request, at.decider.decide):
                return f"NOT_FOUND: {as_in_errors(request.securable)} has no column {lacking[0]!r}."
            as_written = requests.interpretations(estate, request.action, self.resource)[0]
            return messages.denial_message(estate, request, as_written, self.decision.allowed)

    def explanation(self) -> Explanation:
        with self.backend.reading_at(self.moment) as at:
            estate, request = at.estate, self._request(at.estate)
            if not (lacking := self._lacking(estate, request, at.decider.decide)):
                return explainer.explain(estate, request, self.decision)
            why, table = explainer.outline(estate, request, self.decision), request.securable
            why.unknown = True
            why.reasons = [
                Reason("lacks_column", f"{estate.describe(table)} has no column {column}")
                for column in lacking
            ]
            return why

    def _request(self, estate: Estate) -> Request:
        name, groups = name_and_groups(self.who)
        context = Context(self.workspace, self.compute, groups)
        return requests.resolve(estate, name, self.action, self.resource, context)

    def _lacking(
        self, estate: Estate, request: Request, decide: Callable[[Request], Decision]
    ) -> list[str]:
        """The unknown columns, if nothing else stood in the way. Others may not learn of them."""
        if self.columns is None or self.decision.allowed or not decide(request).allowed:
            return []
        lacks = Narrower(estate).lacks_column
        return [
            each for each in sorted(stored_names(self.columns)) if lacks(request.securable, each)
        ]
