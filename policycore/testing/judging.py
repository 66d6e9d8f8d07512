"""Judges one assertion. One about many principals or securables is handed to `Invariant`."""

import copy

from policycore.analysis import selection
from policycore.analysis.open_questions import UNPROVEN, doubts_about, worded
from policycore.analysis.selection import NothingSelected as NothingSelected
from policycore.decision import requests, sight
from policycore.decision.decider import Decider
from policycore.decision.requests import Context, Recipient, Request
from policycore.decision.suppositions import ever_wider, has_unknown_members, supposing
from policycore.engine.execution import Run
from policycore.errors import LoadError, Problem, RequestError
from policycore.explain.explainer import explain
from policycore.explain.reasons import Narrator
from policycore.language.assertions import AssertAccess, AssertFails, AssertSees, Claim
from policycore.language.statements import Ref, Statement
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates, only_inherited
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
            return _judge_access(estate, assertion)
        return _judge_sight(estate, assertion)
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


def _judge_access(estate: Estate, claim: AssertAccess) -> str | None:
    """What is wrong, or None if the assertion holds."""
    assert isinstance(claim.target, Ref | str)
    request = _request_of(estate, claim, claim.action, claim.target)
    decision = Decider(estate).decide(request)
    if decision.allowed != claim.allowed:
        fault = f"expected {'CAN' if claim.allowed else 'CANNOT'}"
    else:
        fault = "" if claim.allowed else _wrong_reason(estate, claim, request)
    if fault:
        return f"{fault}\n{explain(estate, request, decision)}"
    if claim.allowed:
        return None
    missing = (requests.resolve_action(each) for each, _ in claim.missing or ())
    rests_on_gate = any(each in gates().values() for each in missing)
    return breach_of(estate, request, "expected CANNOT", claim.workspace is None, rests_on_gate)


def _judge_sight(estate: Estate, claim: AssertSees) -> str | None:
    assert isinstance(claim.target, Ref)
    parts = claim.target.parts
    table = Ref("", parts[:-1]) if claim.is_of_columns else claim.target
    column = parts[-1] if claim.is_of_columns else None
    request, decider = _request_of(estate, claim, "SELECT", table), Decider(estate)
    decision, seen = decider.decide(request), sight.sight(estate, decider, request, column)
    applied = [decision.masks.get(column)] if column else list(decision.row_filters)
    fault = ""
    if seen != claim.sight:
        found = f"there is no column {column}" if decision.allowed and seen == "hidden" else seen
        fault = f"expected {claim.sight}, and found: {found}"
        if seen == "depends" and has_unknown_members(estate):
            supposed = supposing(estate, "members")
            fault = "\n".join([fault, *worded(supposed, doubts_about(supposed, request, column))])
    elif claim.function:
        wanted = names.plain(requests.resolve_resource(estate, "EXECUTE", claim.function))
        if wanted not in [each.function for each in applied if each]:
            fault = f"it is {seen}, but not by {wanted}"
    return f"{fault}\n{explain(estate, request, decision)}" if fault else None


def _request_of(estate: Estate, claim: Claim, action: str, resource: Ref | str) -> Request:
    name = claim.subject.names[0]
    principal = Recipient(name) if claim.subject.form == "recipient" else name
    context = Context(claim.workspace, claim.compute)
    return requests.resolve(estate, principal, action, resource, context)


def _wrong_reason(estate: Estate, claim: AssertAccess, request: Request) -> str:
    """What is wrong with the reason for a denial, which can be right by accident. Or else ""."""
    narrator = Narrator(estate)
    failures = narrator.failures(request.goal)
    unknown = [each.fact.row[0] for each in failures if narrator.is_unknown_name(each)]
    if claim.because_unknown and not unknown:
        return "expected an unknown name, and every name is known"
    if not claim.because_unknown and not all(_was_dropped(estate, each) for each in unknown):
        return "a name is unknown, which may be a typo; if it is meant, add BECAUSE UNKNOWN"
    if fault := only_inherited(request.action, estate.kind_of(request.securable)):
        return fault
    if claim.missing is None:
        return ""
    wanted = {
        (action, names.plain(requests.resolve_resource(estate, action, securable)))
        for privilege, securable in claim.missing
        for action in [requests.resolve_action(privilege)]
    }
    reasons = map(narrator.reason, failures)
    if wanted != {each.missing[1:] for each in reasons if each.missing}:
        listed = ", ".join(map(" ON ".join, sorted(wanted)))
        return f"expected exactly these to be missing: {listed}"
    return ""


def _was_dropped(estate: Estate, name: str) -> bool:
    sorts = ("securable", "principal", "workspace")
    return any(estate.facts.dropped_at(sort, name) for sort in sorts)


def breach_of(
    estate: Estate, request: Request, expected: str, everywhere: bool, as_stated: bool
) -> str | None:
    """None if a denial holds whatever the sources leave open. Or else `expected`, and why not."""
    workspaces = selection.workspaces(estate) if everywhere else [request.workspace]
    asked = [request._replace(workspace=each) for each in workspaces]
    for world in [estate] if as_stated else ever_wider(estate):
        allowed = next((each for each in asked if world.proves(each.goal)), None)
        if allowed is None:
            continue
        why = explain(estate, allowed, Decider(estate).decide(allowed))
        if world is estate:
            return f"{expected}\n{why}"
        lines = worded(world, doubts_about(world, allowed))
        return "\n".join([f"{expected}, and {UNPROVEN}", *lines, why.verdict()])
    return None
