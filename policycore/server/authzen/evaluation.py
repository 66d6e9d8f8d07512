"""Decisions, one at a time and in batches."""

from typing import Any, cast

import orjson
from fastapi import APIRouter, Response
from pydantic import TypeAdapter, ValidationError

from policycore.decision.decisions import ALLOWED, Decision, Protection
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.server import metrics
from policycore.server.authzen import questions
from policycore.server.authzen.messages import (
    Batch,
    Context,
    Evaluation,
    PartOfEvaluation,
    Verdict,
    Verdicts,
)
from policycore.server.callers import Caller
from policycore.server.calls import Call, Calling
from policycore.server.refusals import Refused, malformed, refusal_for

PATH = "/access/v1/evaluation"
_STOPS_AT = {"deny_on_first_deny": False, "permit_on_first_permit": True}
_PARTS = "subject", "action", "resource"
_NOT_APPLIED = "masks or a row filter apply, and the context does not say `applies_masks`"
_NOT_SHOWN = "the masks and row filters below a view are given only to a gateway"
_NOT_KNOWN = "no source gives the query of a view, so its masks are not known"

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


@router.post("/access/v1/evaluations", response_model=Verdicts | Verdict)
def evaluate_many(batch: Batch, call: Calling) -> Response:
    reply: Verdict | Verdicts
    if items := batch.get("evaluations"):
        stops_at = _STOPS_AT.get(batch.get("options", {}).get("evaluations_semantic", ""))
        reply = {"evaluations": []}
        for item in items:
            reply["evaluations"].append(verdict := _of_item(call, {**batch, **item}))
            if verdict["decision"] is stops_at:
                break
    else:
        reply = evaluate(call.engine, call.caller, _whole(batch))
    return Response(orjson.dumps(reply), media_type="application/json")


def evaluate(engine: Engine, caller: Caller, asked: Evaluation) -> Verdict:
    context, resource = asked.get("context") or {}, asked["resource"]
    try:
        who, workspace, compute, groups = questions.who_and_where(
            engine, caller, asked["subject"], context
        )
    except questions.WrongType as refused:  # there is no such subject, so it is denied
        return {"decision": False, "context": {"reason": refused.message}}
    properties = resource.get("properties")
    decision = engine.check(
        who,
        asked["action"]["name"],
        questions.resource_name(resource),
        workspace=workspace,
        compute=compute,
        groups=groups,
        columns=properties.get("columns") if properties else None,
    )
    verdict = verdict_of(decision, caller, context, resource["id"])
    metrics.DECISIONS[verdict["decision"]].inc()
    return verdict


def verdict_of(decision: Decision, caller: Caller, context: Context, table: str) -> Verdict:
    if decision is ALLOWED or not decision.allowed or decision:
        return {"decision": decision.allowed}
    if not questions.counts_as_true(decision, context):
        reason = _NOT_KNOWN if decision.unknown_views else _NOT_APPLIED
        return {"decision": False, "context": {"reason": reason}}
    masks, filters = dict(decision.masks), decision.row_filters
    if not caller.is_gateway and {p.table for p in (*masks.values(), *filters)} != {table.lower()}:
        return {"decision": False, "context": {"reason": _NOT_SHOWN}}
    shown = {column: _described(mask) for column, mask in masks.items()}
    protections = {"masks": shown, "row_filters": list(map(_described, filters))}
    return {"decision": True, "context": protections}


def _described(protection: Protection) -> dict[str, Any]:
    return {key: getattr(protection, key) for key in ("function", "arguments", "table", "column")}


def _whole(given: PartOfEvaluation) -> Evaluation:
    if lacking := [part for part in _PARTS if part not in given]:
        raise Refused(400, f"the evaluation has no {' and no '.join(lacking)}")
    return cast(Evaluation, given)


def _of_item(call: Call, item: Any) -> Verdict:
    """A fault of one item denies that item. A failure of ours fails the whole batch."""
    try:
        return evaluate(call.engine, call.caller, _whole(item))
    except (Refused, RequestError) as error:
        refused = refusal_for(error)
        fault = {"status": refused.status, "message": refused.message}
        return {"decision": False, "context": {"error": fault}}
