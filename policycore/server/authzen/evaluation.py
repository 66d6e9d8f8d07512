"""One decision."""

from typing import Any

import orjson
from fastapi import APIRouter
from pydantic import TypeAdapter, ValidationError

from policycore.decision.decisions import ALLOWED, Decision, Protection
from policycore.engine.engine import Engine
from policycore.server import metrics
from policycore.server.authzen import questions
from policycore.server.authzen.messages import (
    Evaluation,
    Verdict,
)
from policycore.server.callers import Caller
from policycore.server.calls import Calling
from policycore.server.refusals import malformed

PATH = "/access/v1/evaluation"

# The principal, action and resource; and then the workspace, compute mode, groups and columns.
Question = tuple[tuple[str, str, str], tuple[str | None, str, Any, Any]]

_read_evaluation = TypeAdapter(Evaluation).validator.validate_json
router = APIRouter()


def answer(engine: Engine, caller: Caller, body: bytes) -> bytes:
    """`evaluate_one`, from bytes to bytes. The front calls this in its place."""
    try:
        asked = _read_evaluation(body)
    except ValidationError as error:
        raise malformed(error.errors()) from None
    return orjson.dumps(evaluate(engine, caller, asked))


@router.post(PATH)
def evaluate_one(asked: Evaluation, call: Calling) -> Verdict:
    """True only if it is allowed, and any masks and row filter will be applied."""
    return evaluate(call.engine, call.caller, asked)


def evaluate(engine: Engine, caller: Caller, asked: Evaluation) -> Verdict:
    try:
        request, (workspace, compute, groups, columns) = question_of(engine, caller, asked)
    except questions.WrongType as refused:  # there is no such subject, so it is denied
        return {"decision": False, "context": {"reason": refused.message}}
    decision = engine.check(
        *request, workspace=workspace, compute=compute, groups=groups, columns=columns
    )
    return verdict_of(decision, caller, asked)


def question_of(engine: Engine, caller: Caller, asked: Evaluation) -> Question:
    action, resource = asked["action"]["name"], asked["resource"]
    who, workspace, compute, groups = questions.who_and_where(
        engine, caller, asked["subject"], asked.get("context") or {}
    )
    properties = resource.get("properties")
    columns = properties.get("columns") if properties else None
    request = who, action, questions.resource_name(resource, action)
    return request, (workspace, compute, groups, columns)


def verdict_of(decision: Decision, caller: Caller, asked: Evaluation) -> Verdict:
    verdict: Verdict
    if decision is ALLOWED or not decision.allowed or decision:
        verdict = {"decision": decision.allowed}
    else:
        verdict = _of_protected(decision, caller, asked)
    metrics.DECISIONS[verdict["decision"]].inc()
    return verdict


def _of_protected(decision: Decision, caller: Caller, asked: Evaluation) -> Verdict:
    table = asked["resource"]["id"].lower().replace("`", "")
    if reason := questions.why_not_true(decision, caller, asked.get("context") or {}, table):
        return {"decision": False, "context": {"reason": reason}}
    masks, filters = decision.masks, decision.row_filters
    shown = {column: _described(mask) for column, mask in masks.items()}
    protections = {"masks": shown, "row_filters": list(map(_described, filters))}
    return {"decision": True, "context": protections}


def _described(protection: Protection) -> dict[str, Any]:
    function, arguments, table, column, *_ = protection
    return {"function": function, "arguments": arguments, "table": table, "column": column}
