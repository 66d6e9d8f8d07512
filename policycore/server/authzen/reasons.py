"""`explain` and `rewrite`. Only a gateway gets from them what a principal may not know."""

from typing import Any

from fastapi import APIRouter

from policycore.errors import PermissionDenied
from policycore.server.authzen import questions
from policycore.server.authzen.evaluation import verdict_of
from policycore.server.authzen.messages import Evaluation, Query, Subject, Verdict
from policycore.server.calls import Call, Calling

router = APIRouter(prefix="/access/v1")


@router.post("/explain")
def explain(asked: Evaluation, call: Calling) -> Verdict:
    """The decision, and why. A gateway gets the explanation, and others a denial's message."""
    context, resource = asked.get("context") or {}, asked["resource"]
    who, place = _who_and_where(call, asked["subject"], asked)
    question = who, asked["action"]["name"], questions.resource_name(resource)
    columns = (resource.get("properties") or {}).get("columns")
    why: dict[str, Any] = {}
    try:
        applies = bool(context.get("applies_masks"))
        decision = call.engine.require(*question, applies_masks=applies, columns=columns, **place)
        verdict = verdict_of(decision, call.caller, asked)
        explanation = call.engine.explain(*question, **place) if call.caller.is_gateway else None
    except PermissionDenied as denial:
        verdict, why = {"decision": False}, {"message": str(denial)}
        explanation = denial.explanation if call.caller.is_gateway else None
    if explanation is not None:
        why |= {"explanation": explanation.to_dict(), "text": str(explanation)}
    return {"decision": verdict["decision"], "context": verdict.get("context", {}) | why}


@router.post("/rewrite")
def rewrite(asked: Query, call: Calling) -> Verdict:
    """The query with its views expanded and its masks and row filters applied."""
    questions.require_gateway(call.caller, "have queries rewritten")
    who, place = _who_and_where(call, asked["subject"], asked)
    place |= {"catalog": asked.get("catalog"), "schema": asked.get("schema")}
    try:
        safe = call.engine.rewrite(who, asked["sql"], asked.get("dialect", "duckdb"), **place)
    except PermissionDenied as denial:
        return {"decision": False, "context": {"message": str(denial)}}
    given = {"sql": safe.sql, "tables": safe.tables, "settings": dict(safe.settings)}
    return {"decision": True, "context": given}


def _who_and_where(
    call: Call, subject: Subject, asked: Evaluation | Query
) -> tuple[str, dict[str, Any]]:
    context = asked.get("context") or {}
    who, *place = questions.who_and_where(call.engine, call.caller, subject, context)
    return who, dict(zip(("workspace", "compute", "groups"), place, strict=True))
