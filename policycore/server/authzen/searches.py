"""Who, on what, and which actions. A result is listed only if its evaluation would be true."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from fastapi import APIRouter

from policycore.analysis import listings
from policycore.decision import requests
from policycore.decision.columns import Narrower, stored_names
from policycore.decision.requests import Asker, Recipient, Request
from policycore.engine.backend import Answerer
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action
from policycore.metastore.privileges import KINDS
from policycore.server import ordered
from policycore.server.authzen import questions
from policycore.server.authzen.messages import (
    ActionSearch,
    Context,
    Found,
    ResourceSearch,
    Search,
    Subject,
    SubjectSearch,
)
from policycore.server.calls import Call, Calling
from policycore.server.paging import Pager

_TRIED_PER_RESULT = 10

router = APIRouter(prefix="/access/v1/search")


@router.post("/subject")
def search_subjects(asked: SubjectSearch, call: Calling) -> Found:
    questions.require_gateway(call.caller, "search for subjects")
    context, sought, pager = asked.get("context") or {}, asked["subject"]["type"], _pager(asked)
    kinds, place = questions.subject_kinds(sought), questions.where(call.caller, context)
    action, resource = asked["action"]["name"], questions.resource_name(asked["resource"])
    with call.viewing("search_subjects", action=action, resource=resource) as view:
        request = requests.resolve(
            view.estate, "anyone", action, resource, requests.Context(*place)
        )
        if sought == "recipient":
            everyone = ordered.children(view.estate, None, "RECIPIENT")
        else:
            everyone = ordered.principals(view.estate, kinds)
        is_true = _test(view.at, call, context, asked["resource"])
        found = (p for p in pager.rest_of(everyone) if is_true(request._replace(principal=p)))
        return _page(pager, found, lambda p: {"type": sought, "id": _bare(p)})


@router.post("/resource")
def search_resources(asked: ResourceSearch, call: Calling) -> Found:
    context, sought, pager = asked.get("context") or {}, asked["resource"]["type"], _pager(asked)
    who, where = _who_and_where(call, asked["subject"], context)
    kind = questions.kind_named(sought)
    action = requests.resolve_action(asked["action"]["name"])
    searching = call.engine.asking("search_resources", who, where, action=action, type=kind)
    with searching as (at, audit):
        principal, workspace, compute = audit.asker
        is_true = _test(at, call, context, {})
        found = (
            each
            for each in _candidates(at.estate, audit.asker, action, kind, pager)
            if _is_of(kind, at.estate.kind_of(each))
            and is_true(Request(principal or "", action, each, workspace, compute))
        )
        return _page(pager, found, lambda each: {"type": sought, "id": names.plain(each)})


@router.post("/action")
def search_actions(asked: ActionSearch, call: Calling) -> Found:
    context, pager = asked.get("context") or {}, _pager(asked)
    who, where = _who_and_where(call, asked["subject"], context)
    resource = questions.resource_name(asked["resource"])
    actions = requests.FILE_ACTIONS if asked["resource"]["type"] == "path" else kinds_by_action()
    with call.engine.asking("search_actions", who, where, resource=resource) as (at, audit):
        is_true = _test(at, call, context, asked["resource"])
        found = (
            action
            for action in pager.rest_of(sorted(actions))
            if is_true(audit.asker.request(at.estate, action, resource))
        )
        return _page(pager, found, lambda action: {"name": action})


def _who_and_where(call: Call, subject: Subject, context: Context) -> tuple[str, requests.Context]:
    arguments = questions.who_and_where(call.engine, call.caller, subject, context)
    return arguments[0], requests.Context(*arguments[1:])


def _candidates(
    estate: Estate, asker: Asker, action: str, kind: str, pager: Pager
) -> Iterator[str]:
    """In order, all that may be allowed, and perhaps more.

    To try each securable in turn is quick for one who may use many. For one who may use few, it is
    quick to have the rules list them all. So the first is tried for a while, and then the second.
    """
    namespace = KINDS[names.default_kind(kind)].namespace
    walk, last = ordered.securables(estate, namespace, pager.after), pager.after
    for last in islice(walk, (pager.size + 1) * _TRIED_PER_RESULT):
        yield last
    if next(walk, None):
        allowed = listings.allowed_securables(estate, asker, action)
        later = (each for each in allowed if ordered.place(each) > ordered.place(last))
        yield from sorted(later, key=ordered.place)


def _is_of(sought: str, kind: str) -> bool:
    """`table` finds views too, as `function` finds models. `view` finds only views."""
    return sought in (KINDS[kind].namespace, names.written_kind(kind))


def _test(
    at: Answerer, call: Call, context: Context, resource: Mapping[str, object]
) -> Callable[[Request], bool]:
    properties = resource.get("properties")
    columns = properties.get("columns") if isinstance(properties, dict) else None
    narrower, wanted = Narrower(at.estate), stored_names(tuple(columns or ()))

    def is_true(request: Request) -> bool:
        decision = at.decider.decide(request)
        if columns is not None and decision.allowed:
            decision = narrower.narrowed(decision, request.securable, wanted)
        return decision.allowed and not questions.why_not_true(
            decision, call.caller, context, request.securable
        )

    return is_true


def _bare(principal: str) -> str:
    return Recipient(principal).name if principal.startswith(names.RECIPIENT) else principal


def _pager(asked: Search) -> Pager:
    page = asked.get("page") or {}
    return Pager({**asked, "page": None}, page.get("limit"), page.get("token"))


def _page(pager: Pager, found: Iterator[str], entity: Callable[[str], dict[str, str]]) -> Found:
    shown, token = pager.cut(found)
    return {"page": {"next_token": token, "count": len(shown)}, "results": [*map(entity, shown)]}
