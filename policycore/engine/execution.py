"""Runs statements against an estate, and words the ones that are denied."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from policycore.datalog.proofs import Fact
from policycore.datalog.store import Change
from policycore.decision.decisions import DENIED
from policycore.decision.requests import Request
from policycore.errors import LoadError, Problem, Refusal, RequestError, StatementDenied
from policycore.explain import explainer, messages
from policycore.explain.explanation import Explanation
from policycore.explain.reasons import Narrator
from policycore.language.parser import Item
from policycore.language.variables import Variables
from policycore.metastore.apply import apply_all
from policycore.metastore.estate import Estate
from policycore.metastore.session import Impossible, Session, Settings, Unauthorized
from policycore.sources.loader import Loader

_REQUEST_GOALS = ("may", "may_reach")  # the predicates whose rows are a `Request`


class Command(NamedTuple):
    """One call of `execute`. With no principal it is trusted."""

    sql: str
    principal: str | None
    workspace: str | None
    parameters: Mapping[str, str] | None


class Outcome(NamedTuple):
    changes: list[Change]
    authorized: list[Request]  # what the rules were asked, and allowed, along the way
    settings: Mapping[str, object] = {}  # what `apply` changes besides the facts


class _WitnessedSession(Session):
    def __init__(self, estate: Estate, settings: Settings) -> None:
        super().__init__(estate, settings)
        self.suspects.is_final = True
        self.authorized: list[Request] = []

    def require_that(self, predicate: str, *arguments: str) -> None:
        super().require_that(predicate, *arguments)
        if self.principal is not None and predicate in _REQUEST_GOALS:
            self.authorized.append(Request(self.principal, *arguments))


class Run:
    """Statements in one session. `denials` holds the explanation of each that lacked authority."""

    def __init__(self, estate: Estate, settings: Settings, session: Session | None = None) -> None:
        self._estate = estate
        self.session = session or estate.session(settings)
        self.denials: list[Explanation | None] = []

    def apply(self, items: Iterable[Item], undoable: bool = True) -> list[Problem]:
        return apply_all(self.session, items, self._word, undoable)

    def _word(self, denial: Unauthorized) -> Refusal:
        estate, why = self._estate, None
        narrator = Narrator(estate)
        if isinstance(denial, Impossible):
            obstacle, *_ = narrator.obstacles(Fact(denial.predicate, denial.row))
            return Refusal(narrator.reason(obstacle).text)
        reasons = [
            narrator.reason(f) for f in narrator.failures(Fact(denial.predicate, denial.row))
        ]
        if denial.predicate in _REQUEST_GOALS:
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


def run_command(estate: Estate, command: Command) -> Outcome:
    """Apply everything, or apply nothing and raise."""
    settings = _settings_for(command, estate.settings)
    loader = Loader(Variables(settings.variables, settings.defaults))
    session = _WitnessedSession(estate, settings)
    run = Run(estate, settings, session)
    with estate.trial():
        if problems := run.apply(loader.read_sql(command.sql, "<sql>")):
            raise run.error(loader.with_excerpts(problems))
        return Outcome(estate.store.commit(), session.authorized)


def _settings_for(command: Command, settings: Settings) -> Settings:
    if command.parameters is not None:
        variables = {**settings.variables, **checked(command.parameters)}
        settings = settings._replace(variables=variables)
    if command.principal is None and command.workspace is None:
        return settings
    return settings._replace(principal=command.principal, workspace=command.workspace)


def checked(variables: Mapping[str, object]) -> dict[str, str]:
    """Variables or parameters as text."""
    if not isinstance(variables, Mapping):
        raise RequestError("variables and parameters are a mapping of names to strings")
    for name, value in variables.items():
        if not isinstance(value, str | int):
            raise RequestError(f"the value of {name} must be a string, not {type(value).__name__}")
    return {name: str(value) for name, value in variables.items()}
