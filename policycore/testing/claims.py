"""Judges an assertion about one principal and one resource."""

from policycore.analysis import selection
from policycore.analysis.open_questions import doubts_about, worded
from policycore.decision import requests, sight
from policycore.decision.decider import Decider
from policycore.decision.requests import Context, Recipient, Request
from policycore.decision.suppositions import ever_wider, has_unknown_members, supposing
from policycore.explain.explainer import explain
from policycore.explain.reasons import Narrator
from policycore.language.assertions import AssertAccess, AssertSees, Claim
from policycore.language.statements import Ref
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates, only_inherited

UNPROVEN = "the sources do not prove it"


def judge_access(estate: Estate, claim: AssertAccess) -> str | None:
    """What is wrong, or None if the assertion holds."""
    assert isinstance(claim.target, Ref | str)
    request = request_of(estate, claim, claim.action, claim.target)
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


def judge_sight(estate: Estate, claim: AssertSees) -> str | None:
    assert isinstance(claim.target, Ref)
    parts = claim.target.parts
    table = Ref("", parts[:-1]) if claim.is_of_columns else claim.target
    column = parts[-1] if claim.is_of_columns else None
    request, decider = request_of(estate, claim, "SELECT", table), Decider(estate)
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


def request_of(estate: Estate, claim: Claim, action: str, resource: Ref | str) -> Request:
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
