"""Runs statements against an estate, and words the ones that are denied."""

from collections.abc import Iterable, Mapping

from policycore.datalog.proofs import Fact
from policycore.datalog.store import Change
from policycore.decision.decisions import DENIED
from policycore.decision.estate import Estate
from policycore.decision.requests import Request
from policycore.errors import LoadError, Problem, Refusal, RequestError, StatementDenied
from policycore.explain import explainer, messages
from policycore.explain.explanation import Explanation
from policycore.explain.reasons import Narrator
from policycore.language.parser import Item
from policycore.metastore.apply import apply_all
from policycore.metastore.session import Session, Settings, Unauthorized
from policycore.sources.loader import Loader


class Run:
    """Statements in one session. `denials` holds the explanation of each that lacked authority."""

    def __init__(self, estate: Estate, settings: Settings) -> None:
        self._estate = estate
        self.session: Session = estate.session(settings)
        self.denials: list[Explanation | None] = []

    def apply(self, items: Iterable[Item], undoable: bool = True) -> list[Problem]:
        return apply_all(self.session, items, self._word, undoable)

    def _word(self, denial: Unauthorized) -> Refusal:
        estate, why = self._estate, None
        narrator = Narrator(estate)
        reasons = [
            narrator.reason(f) for f in narrator.failures(Fact(denial.predicate, denial.row))
        ]
        if denial.predicate in ("may", "may_reach"):
            request = Request(*denial.row)
            message = messages.denial_message(estate, request, request.securable)
            if not self.denials:
                why = explainer.explain(estate, request, DENIED)
        else:
            message = f"PERMISSION_DENIED: {'; '.join(each.text for each in reasons)}"
        self.denials.append(why)
        # Whoever wrote SET SESSION AUTHORIZATION is trusted with the whole reason.
        is_outsider = self.session.settings.principal is not None
        return Refusal(message, "" if is_outsider else "\n".join(each.text for each in reasons))

    def error(self, problems: list[Problem]) -> LoadError:
        return StatementDenied(problems, self.denials[0]) if self.denials else LoadError(problems)


def execute_items(
    estate: Estate, settings: Settings, loader: Loader, items: Iterable[Item]
) -> list[Change]:
    """Apply everything and return the changes, or apply nothing and raise."""
    run = Run(estate, settings)
    with estate.trial():
        if problems := run.apply(items):
            raise run.error(loader.with_excerpts(problems))
        return estate.store.commit()


def statement_settings(
    estate: Estate,
    principal: str | None,
    workspace: str | None,
    parameters: Mapping[str, str] | None,
) -> Settings:
    settings = estate.settings
    if parameters is not None:
        settings = settings._replace(variables={**settings.variables, **checked(parameters)})
    if principal is None and workspace is None:
        return settings
    return settings._replace(principal=principal, workspace=workspace)


def checked(variables: Mapping[str, object]) -> dict[str, str]:
    """Variables or parameters as text."""
    if not isinstance(variables, Mapping):
        raise RequestError("variables and parameters are a mapping of names to strings")
    for name, value in variables.items():
        if not isinstance(value, str | int):
            raise RequestError(f"the value of {name} must be a string, not {type(value).__name__}")
    return {name: str(value) for name, value in variables.items()}
