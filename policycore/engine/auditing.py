"""The listener behind `audit=`. docs/production.md describes the records."""

from collections.abc import Iterator, Mapping

from policycore.decision.decisions import ALLOWED
from policycore.decision.requests import Asker, Request
from policycore.engine.execution import Outcome
from policycore.engine.listening import EngineCall, OpenFacts
from policycore.errors import LoadError, PermissionDenied, PolicyError, RequestError
from policycore.explain.explanation import Explanation
from policycore.metastore import names
from policycore.persistence.audit.records import (
    DENIED,
    FAILED,
    OK,
    REFUSED,
    Record,
    Recorder,
    as_json,
    verdict_of,
)
from policycore.persistence.audit.sinks import Sink, writer_for
from policycore.persistence.redaction import redacted
from policycore.rewriting.results import QueryRefused
from policycore.unknowns import split_dots

_CHANGING = ("execute", "apply")
_OF_QUERIES = ("rewrite", "explain_query")
_OF_DECISIONS = ("check", "explain", "sees")


class Auditor:
    follows_forks = False  # a fork is for trying things
    copy_advice = (
        "an audited engine cannot be copied or pickled."
        " Call load() with audit= in each process, or fork() for a copy with no log."
    )

    def __init__(self, sink: Sink) -> None:
        self._writer = writer_for(sink)

    def hear(self, call: EngineCall, facts: OpenFacts) -> None:
        if call.method in _OF_DECISIONS:
            more = tuple(_as_text(call.arguments).items()) if call.arguments else ()
            self._writer.write_decisions(Recorder(call.method, call.revision), call.decisions, more)
            return
        # A commit that fails follows the record of its change, and shares that record's ID.
        recorder = call.kept = call.kept or Recorder(call.method, call.revision)
        if call.method in _OF_QUERIES:
            records = list(_of_query(recorder, call))
        elif call.method not in _CHANGING:
            records = [recorder.decision(asked, verdict_of(d)) for asked, d in call.decisions]
            records.append(_of_question(recorder, call))
        elif call.error:
            records = [_of_failure(recorder, call, call.error)]
        else:
            records = _of_change(recorder, call, call.change or Outcome([], []))
        self._writer.write(records, to_disk=call.method in _CHANGING)


def _of_question(recorder: Recorder, call: EngineCall) -> Record:
    """Any method that has no record of its own gets this one: what was asked, and any denial."""
    _, workspace, compute = call.asker
    compute_given = None if compute == Asker().compute else compute
    given = {"workspace": workspace or None, "compute": compute_given, **call.arguments}
    response = (DENIED, "denied", str(call.error)) if call.error else (OK, None, None)
    return recorder.record(*call.asker[:2], _as_text(given), *response)


def _as_text(given: Mapping[str, object]) -> dict[str, str]:
    return {k: v if isinstance(v, str) else as_json(v) for k, v in given.items() if v is not None}


def _of_query(recorder: Recorder, call: EngineCall) -> Iterator[Record]:
    principal, workspace, compute = call.asker
    explained: tuple[Explanation, ...] = ()
    denial = None
    if isinstance(call.error, PermissionDenied):
        explained = () if call.error.explanation is None else (call.error.explanation,)
        # The reason for a refusal quotes the statement, literals and all.
        is_refused = isinstance(call.error, QueryRefused)
        denial = "the statement is refused" if is_refused else str(call.error)
    elif call.explained is not None:
        explained = call.explained.requests
        denial = None if call.explained.allowed else "the query would be refused"
    yield from (recorder.decision(asked, verdict_of(each)) for asked, each in call.decisions)
    for why in explained:
        request = Request(principal or "", why.action, _securable(why), workspace, compute)
        yield recorder.decision(request, verdict_of(why.decision))
    stated = {"statements": redacted(call.arguments["sql"])}
    stated |= {"workspace": workspace, "compute": compute}
    status, result = (OK, "allowed") if denial is None else (DENIED, "denied")
    yield recorder.record(principal, workspace, stated, status, result, denial)


def _securable(why: Explanation) -> str:
    if why.kind is None:
        return why.resource
    return names.identify(why.kind, tuple(split_dots(why.resource))[: names.depth(why.kind)])


def _of_change(recorder: Recorder, call: EngineCall, change: Outcome) -> list[Record]:
    allowed = verdict_of(ALLOWED)
    records = [recorder.decision(each, allowed) for each in dict.fromkeys(change.authorized)]
    is_change = bool(change.changes or change.settings)
    recorder.revision += is_change
    stated = {"statements": redacted(call.arguments["sql"])}
    for key, added in (("added", True), ("removed", False)):
        stated[key] = as_json([(c.relation, *c.row) for c in change.changes if c.added is added])
    stated |= {"settings": as_json(change.settings)} if change.settings else {}
    result = "changed" if is_change else "unchanged"
    return [*records, recorder.record(*call.asker[:2], stated, OK, result)]


def _of_failure(recorder: Recorder, call: EngineCall, error: PolicyError) -> Record:
    status, result = FAILED, "failed"
    if isinstance(error, PermissionDenied):
        status, result = DENIED, "denied"
    elif isinstance(error, LoadError | RequestError):
        status, result = REFUSED, "refused"
    message = str(error)
    if isinstance(error, LoadError):  # not its excerpt, or a token that a syntax error quotes
        first = error.problems[0]
        cause = "syntax error" if first.kind == "syntax" else first.message
        message = f"line {first.line}: {cause}"
    stated = {"statements": redacted(call.arguments["sql"])}
    return recorder.record(*call.asker[:2], stated, status, result, message)
