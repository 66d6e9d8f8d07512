"""Assembles an explanation."""

from policycore.decision.decisions import Decision
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.explain.doubts import doubts_for
from policycore.explain.edits import SQL, edits_for, is_kept_in_sql
from policycore.explain.explanation import Explanation, Reason
from policycore.explain.fixes import group_offers, smallest_fix, through_a_group
from policycore.explain.groups import count_members
from policycore.explain.reasons import Narrator
from policycore.metastore import names, values
from policycore.metastore.estate import Estate


def outline(estate: Estate, request: Request, decision: Decision) -> Explanation:
    """The request and its answer, with no reasons yet."""
    principal, action, securable, workspace, compute = request
    resource = securable if request.is_for_path else names.plain(securable)
    caller, kind = values.caller_name(principal), estate.kind_of(securable)
    return Explanation(caller, action, resource, kind, workspace or None, compute, decision)


def explain(estate: Estate, request: Request, decision: Decision) -> Explanation:
    why, narrator = outline(estate, request, decision), Narrator(estate)
    if not request.is_for_path:
        asked = ("Principal", "Action", "Securable", "Workspace")
        why.assumptions += narrator.notes("assumes", dict(zip(asked, request, strict=False)))
    if count := len(estate.problems):
        first = estate.problems[0].origin
        why.assumptions.append(
            f"{count:,} problem(s) in the sources were passed over, the first at {first},"
            " so this answer may allow too much"
        )
    if decision.allowed:
        why.routes = narrator.routes(request.goal)
        reader = EstateReader(estate, request.principal, request.workspace)
        why.doubts = doubts_for(estate, reader, request.securable, decision.masks)
        return why
    failures = narrator.failures(request.goal)
    why.reasons = [narrator.reason(each) for each in failures]
    why.reasons = why.reasons or [Reason(request.goal.predicate, "no rule allows this")]
    why.unknown = any(map(narrator.is_unknown_name, failures))
    if failures and not why.unknown:
        why.remedies = smallest_fix(estate, request, failures)
        why.groups = group_offers(estate, request, failures)
        _add_edits(estate, request, why)
    return why


def _add_edits(estate: Estate, request: Request, why: Explanation) -> None:
    group, statements = through_a_group(estate, request, why.fix) or ("", why.fix)
    edits = edits_for(estate, statements)
    if group or any(each.format != SQL for each in edits):
        why.edits, why.grantee = edits, group or why.principal
        why.grantee_members = count_members(estate, group) if group else 0
    offers = [each for each in why.groups if not is_kept_in_sql(estate, each.group)]
    joining = zip(offers, edits_for(estate, [each.statement for each in offers]), strict=True)
    why.group_edits = {offer.group: edit for offer, edit in joining if edit.format != SQL}
