"""Checks that a denial holds in every workspace, and whatever the sources leave open."""

from policycore.analysis import open_questions, selection
from policycore.decision.decider import Decider
from policycore.decision.requests import Request
from policycore.decision.suppositions import ever_wider
from policycore.explain.explainer import explain
from policycore.metastore.estate import Estate

UNPROVEN = "the sources do not prove it"


def breach_of(
    estate: Estate, request: Request, everywhere: bool, as_stated: bool = False
) -> tuple[str, str] | None:
    """None if the denial is proved. Or else a short cause, which may be "", and an explanation."""
    workspaces = selection.workspaces(estate) if everywhere else [request.workspace]
    requests = [request._replace(workspace=each) for each in workspaces]
    for world in [estate] if as_stated else ever_wider(estate):
        allowed = next((each for each in requests if world.proves(each.goal)), None)
        if allowed is None:
            continue
        why = explain(estate, allowed, Decider(estate).decide(allowed))
        if world is estate:
            return "", str(why)
        lines = open_questions.worded(world, open_questions.doubts_about(world, allowed))
        return UNPROVEN, "\n".join([*lines, why.verdict()])
    return None
