"""Hands each kind of assertion to its judge."""

import copy

from policycore.decision.estate import Estate
from policycore.errors import LoadError, Problem, RequestError
from policycore.execution import Run
from policycore.language.assertions import AssertAccess, AssertFails, AssertSees
from policycore.language.statements import Statement
from policycore.testing.claims import judge_access, judge_sight
from policycore.testing.escalation import Undecided
from policycore.testing.invariants import Invariant
from policycore.testing.selection import NothingSelected


def judge(estate: Estate, run: Run, assertion: Statement) -> str | None:
    """What is wrong, or None if it holds. Raises `LoadError` if the test itself is broken."""
    take_defaults(estate, run)
    if isinstance(assertion, AssertFails):
        return _judge_refusal(estate, run, assertion)
    assert isinstance(assertion, AssertAccess | AssertSees)
    try:
        if not assertion.is_single:
            return Invariant(estate, assertion).fault()
        if isinstance(assertion, AssertAccess):
            return judge_access(estate, assertion)
        return judge_sight(estate, assertion)
    except (NothingSelected, Undecided) as error:
        return str(error)
    except RequestError as error:
        raise LoadError([Problem(assertion.origin, "syntax", str(error))]) from None


def take_defaults(estate: Estate, run: Run) -> None:
    """Short names in assertions follow the session's USE."""
    session = run.session
    estate.settings = estate.settings._replace(catalog=session.catalog, schema=session.schema)


def _judge_refusal(estate: Estate, run: Run, assertion: AssertFails) -> str | None:
    before = copy.copy(run.session)
    before.temporary = before.temporary.copy()
    with estate.trial():
        problems = run.apply([assertion.statement])
    run.session.continue_from(before)
    if broken := [each for each in problems if each.kind != "refused"]:
        raise LoadError(broken)
    return None if problems else "expected it to be refused, and it was accepted"
