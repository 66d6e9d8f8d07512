"""Many decisions in one request. An item's fault denies that item. Ours fails them all."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

import orjson
from fastapi import APIRouter, Response

from policycore.errors import RequestError
from policycore.server.authzen.evaluation import evaluate, question_of, verdict_of
from policycore.server.authzen.messages import Batch, Evaluation, Verdict, Verdicts
from policycore.server.calls import Call, Calling
from policycore.server.refusals import Refused, refusal_for

_STOPS_AT = {"deny_on_first_deny": False, "permit_on_first_permit": True}
_PARTS = frozenset(("subject", "action", "resource"))

router = APIRouter()


@router.post("/access/v1/evaluations", response_model=Verdicts | Verdict)
def evaluate_many(batch: Batch, call: Calling) -> Response:
    items = [{**batch, **each} for each in batch.get("evaluations", ())]
    stops_at = _STOPS_AT.get(batch.get("options", {}).get("evaluations_semantic", ""))
    reply: Verdict | Verdicts
    if not items:
        reply = evaluate(call.engine, call.caller, _whole(batch))
    elif stops_at is None:
        reply = {"evaluations": _all(call, items)}
    else:
        reply = {"evaluations": list(_until(stops_at, call, items))}
    return Response(orjson.dumps(reply), media_type="application/json")


def _all(call: Call, items: list[Any]) -> list[Verdict]:
    """Those that share a context are asked together, which takes one write to the audit log."""
    alike = defaultdict[tuple[Any, ...], dict[int, tuple[str, str, str]]](dict)
    for number, item in enumerate(items):
        with suppress(Refused):
            request, (*place, groups, columns) = question_of(call.engine, call.caller, _whole(item))
            if columns is None:
                alike[*place, groups if groups is None else tuple(groups)][number] = request
    verdicts: dict[int, Verdict] = {}
    for (workspace, compute, groups), asked in alike.items():
        with suppress(RequestError):  # to ask them one by one then finds which is at fault
            decisions = call.engine.check_many(
                asked.values(), workspace=workspace, compute=compute, groups=groups
            )
            for number, decision in zip(asked, decisions, strict=True):
                verdicts[number] = verdict_of(decision, call.caller, items[number])
    return [verdicts.get(number) or _one(call, item) for number, item in enumerate(items)]


def _until(stops_at: bool, call: Call, items: list[Any]) -> Iterator[Verdict]:
    for item in items:
        yield (verdict := _one(call, item))
        if verdict["decision"] is stops_at:
            return


def _one(call: Call, item: Any) -> Verdict:
    try:
        return evaluate(call.engine, call.caller, _whole(item))
    except (Refused, RequestError) as error:
        refused = refusal_for(error)
        fault = {"status": refused.status, "message": refused.message}
        return {"decision": False, "context": {"error": fault}}


def _whole(given: Any) -> Evaluation:
    if not given.keys() >= _PARTS:
        raise Refused(400, f"the evaluation has no {' and no '.join(sorted(_PARTS - {*given}))}")
    return cast(Evaluation, given)
