"""Hands each kind of assertion to its judge."""

import copy

from policycore.analysis.selection import NothingSelected as NothingSelected
from policycore.engine.execution import Run
from policycore.errors import LoadError, Problem, RequestError
from policycore.language.assertions import AssertAccess, AssertFails, AssertSees, Claim
from policycore.language.statements import Statement
from policycore.metastore.estate import Estate
from policycore.testing.claims import judge_access, judge_sight
from policycore.testing.escalation import Undecided
from policycore.testing.invariants import Invariant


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


def group_in_doubt(estate: Estate, assertion: Statement) -> str:
    """The group that a prohibition is about, if its members are unknown. Or else "".

    The prohibition is judged by what the group holds, though its members may hold more.
    """
    if not (isinstance(assertion, Claim) and assertion.forbids):
        return ""
    subject = assertion.subject
    name = subject.names[0] if subject.form == "principal" else subject.group or ""
    return name if name and estate.evaluator.holds("in_doubt", name) else ""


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
