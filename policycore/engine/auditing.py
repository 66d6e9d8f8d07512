"""An engine that gives no answer, and makes no change, that it has not recorded."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from policycore.decision import sight
from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.requests import Context, Request, resolve, resolve_place, resolve_principal
from policycore.engine.engine import TRUSTED, Engine
from policycore.engine.execution import Command, Outcome
from policycore.errors import CopyRefused, LoadError, PermissionDenied, PolicyError, RequestError
from policycore.explain.explanation import Explanation
from policycore.metastore import names
from policycore.persistence.audit.records import DENIED, FAILED, OK, REFUSED, Call, as_json
from policycore.persistence.audit.sinks import Record, Sink, writer_for
from policycore.persistence.errors import AuditError
from policycore.persistence.redaction import redacted
from policycore.rewriting.results import QueryRefused
from policycore.unknowns import split_dots

if TYPE_CHECKING:
    from policycore.rewriting.enforcer import QueryExplanation, Rewritten

Method = TypeVar("Method", bound=Callable[..., Any])


def _listing(method: Method) -> Method:
    """The same method, with one record of what was asked."""
    signature = inspect.signature(method)

    @wraps(method)
    def recorded(self: "AuditedEngine", /, *arguments: Any, **keywords: Any) -> Any:
        asked = signature.bind(self, *arguments, **_with_listed_groups(keywords))
        given = {k: v for k, v in list(asked.arguments.items())[1:] if v not in (None, TRUSTED)}
        principal = given.pop("principal", None)

        def write(status: int, result: str | None = None, error: str | None = None) -> None:
            stated = {k: v if isinstance(v, str) else as_json(v) for k, v in given.items()}
            workspace = given.get("workspace")
            self._write([call.record(principal, workspace, stated, status, result, error)], False)

        try:
            with self._lock:
                call = self._call(method.__name__)
                answer = method(*asked.args, **asked.kwargs)
        except PermissionDenied as denial:
            write(DENIED, "denied", str(denial))
            raise
        write(OK)
        return answer

    return cast(Method, recorded)


class AuditedEngine(Engine):
    """What `audit=` gives. A fork of it is for trying things, and is not audited."""

    # Each answer is worked out under the lock, so that the revision in its record is its own.

    def recording_to(self, sink: Sink) -> Self:
        self._write = writer_for(sink)
        self._executing = threading.local()  # `call`, once this thread has recorded its change
        return self

    def check(self, principal: str, action: str, resource: str, **context: Any) -> Decision:
        context = _with_listed_groups(context)
        with self._lock:
            call = self._call("check")
            decision = super().check(principal, action, resource, **context)
            request = resolve(self._estate, principal, action, resource, Context(**context))
        self._write([call.decision(request, decision)], False)
        return decision

    def check_many(
        self, requests: Iterable[tuple[str, str, str]], **context: Any
    ) -> list[Decision]:
        asked, context = list(requests), _with_listed_groups(context)
        with self._lock:
            call, decisions = self._call("check"), super().check_many(asked, **context)
            resolved = [resolve(self._estate, *each, Context(**context)) for each in asked]
        self._write(list(map(call.decision, resolved, decisions)), False)
        return decisions

    def require(self, principal: str, action: str, resource: str, **options: Any) -> Decision:
        with self._lock:  # or it could decide again, on a later revision than the recorded one
            return super().require(principal, action, resource, **options)

    def explain(self, principal: str, action: str, resource: str, **context: Any) -> Explanation:
        context = _with_listed_groups(context)
        with self._lock:
            call = self._call("explain")
            why = super().explain(principal, action, resource, **context)
            request = resolve(self._estate, principal, action, resource, Context(**context))
        self._write([call.decision(request, why.decision)], False)
        return why

    def sees(self, principal: str, resource: str, **context: Any) -> sight.Sight:
        context = _with_listed_groups(context)
        with self._lock:
            call, seen = self._call("sees"), super().sees(principal, resource, **context)
            table, column = sight.resolve_column(self._estate, resource)
            request = resolve(self._estate, principal, "SELECT", table, Context(**context))
            decision = self._decider.decide(request)
        stated = {"sight": seen} | ({"column": column} if column else {})
        self._write([call.decision(request, decision, stated)], False)
        return seen

    def rewrite(
        self, principal: str, sql: str, dialect: str = "duckdb", **context: Any
    ) -> "Rewritten":
        context = _with_listed_groups(context)
        with self._lock:
            call = self._call("rewrite")
            try:
                rewritten = super().rewrite(principal, sql, dialect, **context)
            except PermissionDenied as denial:
                explained = [] if denial.explanation is None else [denial.explanation]
                asker = self._asker_of_query(principal, context)
                records = _explained(call, asker, explained)
                # The reason for a refusal quotes the statement, literals and all.
                reason = "the statement is refused" if isinstance(denial, QueryRefused) else denial
                self._write([*records, _query(call, asker, sql, str(reason))], False)
                raise
            records = [call.decision(r, self._decider.decide(r)) for r in rewritten.requests]
            asker = self._asker_of_query(principal, context)
        self._write([*records, _query(call, asker, sql, None)], False)
        return rewritten

    def explain_query(self, principal: str, sql: str, **context: Any) -> "QueryExplanation":
        context = _with_listed_groups(context)
        with self._lock:
            call = self._call("explain_query")
            why = super().explain_query(principal, sql, **context)
            asker = self._asker_of_query(principal, context)
            records = _explained(call, asker, why.requests)
        denial = None if why.allowed else "the query would be refused"
        self._write([*records, _query(call, asker, sql, denial)], False)
        return why

    who_can = _listing(Engine.who_can)
    who_sees = _listing(Engine.who_sees)
    what_can = _listing(Engine.what_can)
    show_grants = _listing(Engine.show_grants)
    show_catalogs = _listing(Engine.show_catalogs)
    show_schemas = _listing(Engine.show_schemas)
    show_tables = _listing(Engine.show_tables)
    lineage = _listing(Engine.lineage)

    def _refuse_copy(self) -> None:
        super()._refuse_copy()
        advice = "Call load() with audit= in each process, or fork() for a copy with no log."
        raise CopyRefused(f"an audited engine cannot be copied or pickled. {advice}")

    def _execute(self, command: Command) -> None:
        with self._failure_recorded("execute", command):
            super()._execute(command)

    @contextmanager
    def _failure_recorded(self, name: str, command: Command) -> Iterator[None]:
        self._executing.call = None
        try:
            yield
        except AuditError:
            raise
        except PolicyError as error:
            # A commit that failed follows a record of its change, and must be matched with it.
            call = self._executing.call or self._call(name)
            self._write([_failure(call, command, error)], True)
            raise

    def _apply(self, command: Command) -> Outcome:
        """The record comes first, so that not even a kill leaves a change without one."""
        outcome = super()._apply(command)
        try:
            self._record_change("execute", command, outcome)
        except BaseException:
            self._estate.store.revert(outcome.changes)
            raise
        return outcome

    def _record_change(
        self, name: str, command: Command, outcome: Outcome, settings: Mapping[str, object] = {}
    ) -> None:
        call, is_change = self._call(name), bool(outcome.changes or settings)
        records = [call.decision(each, ALLOWED) for each in dict.fromkeys(outcome.authorized)]
        call.revision += is_change
        stated = {"statements": redacted(command.sql)}
        for key, added in (("added", True), ("removed", False)):
            facts = [(c.relation, *c.row) for c in outcome.changes if c.added is added]
            stated[key] = as_json(facts)
        stated |= {"settings": as_json(settings)} if settings else {}
        result = "changed" if is_change else "unchanged"
        records.append(call.record(command.principal, command.workspace, stated, OK, result))
        self._write(records, True)
        self._executing.call = call

    def _call(self, name: str) -> Call:
        return Call(name, self.revision)

    def _asker_of_query(self, principal: str, context: dict[str, Any]) -> Request:
        """Who asks and from where, in stored names."""
        name = resolve_principal(self._estate, principal, context.get("groups"))
        place = Context(**{key: context[key] for key in Context._fields if key in context})
        return Request(name, "", "", *resolve_place(place))


def _explained(call: Call, asker: Request, whys: Iterable[Explanation]) -> list[Record]:
    return [
        call.decision(asker._replace(action=why.action, securable=_securable(why)), why.decision)
        for why in whys
    ]


def _securable(why: Explanation) -> str:
    if why.kind is None:
        return why.resource
    return names.identify(why.kind, tuple(split_dots(why.resource))[: names.depth(why.kind)])


def _query(call: Call, asker: Request, sql: str, denial: str | None) -> Record:
    stated = {"statements": redacted(sql), "workspace": asker.workspace, "compute": asker.compute}
    status, result = (OK, "allowed") if denial is None else (DENIED, "denied")
    return call.record(asker.principal, asker.workspace, stated, status, result, denial)


def _failure(call: Call, command: Command, error: PolicyError) -> Record:
    status, result = FAILED, "failed"
    if isinstance(error, PermissionDenied):
        status, result = DENIED, "denied"
    elif isinstance(error, LoadError | RequestError):
        status, result = REFUSED, "refused"
    message = str(error)
    if isinstance(error, LoadError):  # not its excerpt, or a token that a syntax error quotes
        first = error.problems[0]
        message = (
            f"line {first.line}: {'syntax error' if first.kind == 'syntax' else first.message}"
        )
    stated = {"statements": redacted(command.sql)}
    return call.record(command.principal, command.workspace, stated, status, result, message)


def _with_listed_groups(keywords: dict[str, Any]) -> dict[str, Any]:
    """The groups are read twice, and may have been given as an iterator."""
    groups = keywords.get("groups")
    if groups is None or isinstance(groups, str) or not isinstance(groups, Iterable):
        return keywords
    return keywords | {"groups": list(groups)}
