"""The message of a denial, in Databricks' words, for the eyes of the person who was denied."""

from policycore.datalog.proofs import Fact, Failure
from policycore.decision.requests import Request
from policycore.errors import Refusal
from policycore.explain.reasons import Narrator
from policycore.explain.wording import as_in_errors
from policycore.metastore import names, what_if
from policycore.metastore.estate import Estate
from policycore.metastore.session import Settings
from policycore.unknowns import split_dots

_STAND_IN = "_stand_in_0c5f"


def denial_message(
    estate: Estate, request: Request, as_written: str, protected: bool = False
) -> str:
    """`as_written` is the securable that the request's text suggests, whether or not it exists.

    If the principal may not know of the securable, the message is worked out for a new, empty one
    in its place. So a hidden object and a missing one give the same message.
    """
    principal, action, securable, workspace, _ = request
    if protected:
        return (
            f"PERMISSION_DENIED: {as_in_errors(securable)} has a row filter or column mask,"
            " which this application does not apply."
        )
    if request.is_for_path:
        return f"PERMISSION_DENIED: User does not have {action} on '{securable}'."
    fallback = f"PERMISSION_DENIED: User cannot {action} on {as_in_errors(as_written)}."
    if request.goal.predicate != "may":
        return fallback
    if estate.evaluator.holds("may_know_of", principal, securable, workspace):
        return _first_error(estate, request.goal) or fallback
    if as_written == names.METASTORE:
        return fallback
    stand_in = as_written + _STAND_IN
    with estate.trial():
        for container in names.with_containers(stand_in)[1:]:
            what_if.forget_drop(estate, container)  # or the message would tell that it was dropped
        try:
            kind = names.default_kind(names.split(stand_in)[0])
            estate.session(Settings({})).place(stand_in, kind)
        except Refusal:  # no such kind can stand there
            return fallback
        if estate.proves(goal := request._replace(securable=stand_in).goal):
            return f"NOT_FOUND: {as_in_errors(as_written)} does not exist."
        return _first_error(estate, goal).replace(_STAND_IN, "") or fallback


def _first_error(estate: Estate, goal: Fact) -> str:
    """The error of the outermost failure, so that nothing behind a closed gate is mentioned."""
    narrator = Narrator(estate)

    def rank(failure: Failure) -> int:
        if failure.because:
            return 3
        columns = narrator.wording.columns(failure.fact)
        is_outermost = (
            "Principal" in columns and len(split_dots(columns.get("Securable", "."))) == 1
        )
        return 0 if is_outermost else 1 if failure.fact.predicate == "reachable" else 2

    errors = map(narrator.error, sorted(narrator.failures(goal), key=rank))
    return next(filter(None, errors), "")
