"""The front door: one `Engine` is one metastore."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from policycore.decision import requests, show, sight
from policycore.decision.cache import CacheInfo, Key
from policycore.decision.checker import Who, raise_for_wrong_type, vouched
from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.requests import Asker, Context
from policycore.decision.show import GrantRow, TableRow
from policycore.engine.backend import Answerer, Approve, Backend
from policycore.engine.denials import denial
from policycore.engine.execution import Command, Outcome
from policycore.engine.listening import EngineCall, Listener
from policycore.engine.moments import Moment
from policycore.errors import (
    CopyRefused,
    Notice,
    PermissionDenied,
    PolicyError,
    Problem,
    RequestError,
)
from policycore.explain import explainer
from policycore.explain.explanation import Explanation
from policycore.metastore.estate import Estate
from policycore.persistence.errors import AuditError
from policycore.rewriting.results import ColumnsOf, Namespace, QueryExplanation, Rewritten

if TYPE_CHECKING:
    from policycore.analysis.describing import Description
    from policycore.analysis.lint import Finding
    from policycore.analysis.searching import Match
    from policycore.engine.shared.backend import SharedBackend
    from policycore.engine.shared.plans import Plan
    from policycore.persistence.ledger.revisions import Revision
    from policycore.rewriting.lineage import Lineage

T = TypeVar("T")
TRUSTED: Any = object()  # no principal was named
_NOWHERE, _NOBODY = Context(), Asker()


class Engine:
    """Answers questions about one metastore. Get one from `load`, `loads` or `connect`.

    Every method is safe under threads. Questions take their context as keywords: `workspace`,
    `compute`, and `groups` for a caller that vouches for the principal's groups.
    """

    # INVARIANT: a method reaches the facts only through `asking` or `_changing`, which tell the
    # listeners. Checks alone have a shorter way, which they take when there is no listener.
    # Slow imports stand inside `asking`, which `os.fork()` waits for.

    def __init__(self, backend: Backend, listeners: Sequence[Listener] = ()) -> None:
        self._backend = backend
        self._listeners = tuple(listeners)
        self._hits = self._misses = 0

    @property
    def revision(self) -> int:
        """Goes up by one with each `execute` or `apply` that changes something."""
        return self._backend.revision

    @property
    def problems(self) -> list[Problem]:
        """What `keep_going` passed over."""
        return self._backend.estate.problems.copy()

    @property
    def accepted(self) -> list[Problem]:
        """The problems that `accept` names."""
        return self._backend.estate.accepted.copy()

    @property
    def notices(self) -> list[Notice]:
        """What the sources held that is worth knowing, and is no problem."""
        return self._backend.estate.notices.copy()

    # Checks

    def check(
        self,
        principal: str,
        action: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
        columns: Iterable[str] | None = None,
    ) -> Decision:
        """May the principal do this, here? The decision carries any masks and row filter.

        With `columns`, it carries only the masks that bear on those.
        """
        backend = self._backend
        try:
            if groups is None and columns is None and not self._listeners:
                if (recall := backend.recall) is None:
                    key = None
                elif (
                    decision := recall(key := (principal, action, resource, workspace, compute))
                ) is not None:
                    self._hits += 1
                    return decision
                with backend.lock:
                    self._misses += 1
                    return backend.checker.check(
                        principal, action, resource, workspace, compute, key
                    )
        except TypeError:  # a list or the like, which the longer way will name
            pass
        who = principal if groups is None else vouched(principal, _names(groups, "groups"))
        listed = columns if columns is None else _names(columns, "columns")
        if self._listeners:
            return self._decide_and_tell([(who, action, resource)], workspace, compute, listed)[0][
                0
            ]
        return self._decide(who, action, resource, workspace, compute, listed)

    def check_many(
        self,
        requests: Iterable[tuple[str, str, str]],
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> list[Decision]:
        """One decision for each (principal, action, resource), all from the same revision."""
        asked, backend = list(requests), self._backend
        groups = groups if groups is None else _names(groups, "groups")
        try:
            if groups is not None:
                asked = [(vouched(p, groups), a, r) for p, a, r in asked]
            if self._listeners:
                return self._decide_and_tell(asked, workspace, compute, None)[0]
            with backend.lock:
                checker, decisions, misses = backend.checker, list[Decision](), 0
                check, recall = checker.check, checker.cache.decisions.get
                if backend.recall is None:
                    return [check(p, a, r, workspace, compute, None) for p, a, r in asked]
                for p, a, r in asked:
                    if (decision := recall(key := (p, a, r, workspace, compute))) is None:
                        decision, misses = check(p, a, r, workspace, compute, key), misses + 1
                    decisions.append(decision)
                self._hits, self._misses = self._hits + len(asked) - misses, self._misses + misses
                return decisions
        except (TypeError, ValueError) as error:
            context = Context(workspace, compute, groups)
            with backend.lock:  # this raises if the fault is in the context
                _resolve(backend.estate, "anyone", context)
            message = f"each request is a (principal, action, resource) of strings: {error}"
            raise RequestError(message) from error

    def require(
        self,
        principal: str,
        action: str,
        resource: str,
        *,
        applies_masks: bool = False,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
        columns: Iterable[str] | None = None,
    ) -> Decision:
        """As `check`, but raises `PermissionDenied` unless the decision is true.

        Pass `applies_masks=True` only if you will apply the decision's masks and row filter.
        """
        backend = self._backend
        who = principal if groups is None else vouched(principal, _names(groups, "groups"))
        listed = columns if columns is None else _names(columns, "columns")
        if self._listeners:
            asked = [(who, action, resource)]
            (decision,), moment = self._decide_and_tell(asked, workspace, compute, listed)
        else:
            moment = backend.moment
            decision = self._decide(who, action, resource, workspace, compute, listed)
            if moment is not backend.moment:  # a write came in between
                with backend.lock:
                    moment = backend.moment
                    decision = self._decide(who, action, resource, workspace, compute, listed)
        if decision is ALLOWED or (decision.allowed and (applies_masks or decision)):
            return decision
        raise denial(backend, moment, decision, who, action, resource, workspace, compute, listed)

    def cache_info(self) -> CacheInfo:
        """Hits and misses of the decision cache since the engine was made."""
        cache = self._backend.checker.cache
        misses = self._misses if cache.size else 0
        return CacheInfo(self._hits, misses, cache.size, len(cache.decisions))

    # Questions about one principal

    def explain(
        self,
        principal: str,
        action: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> Explanation:
        """Every reason for a denial with the smallest fix, or every route to an allow."""
        with self.asking("explain", principal, Context(workspace, compute, groups)) as (at, call):
            request = call.asker.request(at.estate, action, resource)
            call.decisions = [(request, at.decider.decide(request))]
            return explainer.explain(at.estate, *call.decisions[0])

    def sees(
        self,
        principal: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> sight.Sight:
        """For a column "clear", "masked" or "depends"; for a table "unfiltered" or "filtered".

        Either is "hidden" if the principal cannot read the table. An unknown name is an error.
        """
        backend = self._backend
        groups = groups if groups is None else _names(groups, "groups")
        if not self._listeners and principal is not None:
            who = principal if groups is None else vouched(principal, groups)
            if seen := backend.recall_sight(who, resource, workspace, compute):
                return seen
        moment = backend.moment
        with self.asking("sees", principal, Context(workspace, compute, groups)) as (at, call):
            from policycore.analysis import selection
            from policycore.decision.seer import Look, study

            table, column = sight.resolve_column(at.estate, resource)
            request = call.asker.request(at.estate, "SELECT", table)
            selection.check_names(at.estate, request, column)
            decision = at.decider.decide(request)
            look = Look(request.principal, request.workspace, table, column and column.lower())
            lesson = study(at.estate, look, decision) if decision.allowed else None
            seen = lesson.seen if lesson else "hidden"
            call.decisions = [(request, decision)]
            call.arguments = {"sight": seen} | ({"column": column} if column else {})
        with backend.facts_lock:
            if lesson and backend.moment is moment:
                backend.seer.keep(lesson)
        return seen

    def what_can(
        self,
        principal: str,
        action: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> list[str]:
        """Every securable on which the action is allowed, named as `check` takes it, sorted."""
        context = Context(workspace, compute, groups)
        with self.asking("what_can", principal, context, action=action) as (at, call):
            from policycore.analysis import listings

            return listings.what_can(at.estate, call.asker, action)

    # Questions about everyone

    def who_can(
        self,
        action: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
    ) -> list[str]:
        """Every user, service principal, group and `Recipient` that is allowed, sorted.

        With no workspace it covers all. The resource may be a selector, such as `TABLES IN prod`.
        """
        context = Context(workspace, compute)
        with self.asking("who_can", TRUSTED, context, action=action, resource=resource) as (at, _):
            from policycore.analysis import listings

            return listings.who_can(at.estate, action, resource, context)

    def who_sees(
        self, resource: str, *, workspace: str | None = None, compute: str = "serverless"
    ) -> list[str]:
        """Everyone who may see a column unmasked, or a table unfiltered. "depends" counts."""
        context = Context(workspace, compute)
        with self.asking("who_sees", TRUSTED, context, resource=resource) as (at, _):
            from policycore.analysis import listings

            return listings.who_sees(at.estate, resource, context)

    def lint(self) -> "list[Finding]":
        """Likely mistakes, each with a stable code, a place and a fix."""
        with self.asking("lint") as (at, _):
            from policycore.analysis.lint import lint

            return lint(at.estate)

    def query(self, datalog: str) -> list[dict[str, str]]:
        """Answer ad-hoc Datalog over the facts and the predicates of `rules/`."""
        with self.asking("query", datalog=datalog) as (at, _):
            from policycore.datalog.queries import run_query

            return run_query(at.estate.store, datalog)

    # Browsing. With a principal, each gives only what that principal may see from the workspace.

    def describe(
        self, name: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> "Description":
        """A securable's kind, owner, comment, columns, tags and definition.

        To a principal, one that is hidden and one that is missing give the same error.
        """
        with self.asking("describe", principal, Context(workspace), name=name) as (at, call):
            from policycore.analysis.describing import describe

            return describe(at.estate, name, *call.asker[:2])

    def search(
        self, text: str, *, principal: str = TRUSTED, workspace: str | None = None, limit: int = 20
    ) -> "list[Match]":
        """Securables by their names, synonyms, columns, tags and comments, the best first."""
        with self.asking("search", principal, Context(workspace), text=text) as (at, call):
            from policycore.analysis.searching import search

            return search(at.estate, text, *call.asker[:2], limit)

    def show_grants(
        self, resource: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[GrantRow]:
        """The rows of SHOW GRANTS, inherited ones too. With a principal, those it may see."""
        return self._browse("show_grants", show.grants, principal, workspace, resource=resource)

    def show_catalogs(self, *, principal: str = TRUSTED, workspace: str | None = None) -> list[str]:
        """The catalogs. With a principal, those it may see from the workspace."""
        return self._browse("show_catalogs", show.children, principal, workspace, container=None)

    def show_schemas(
        self, catalog: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[str]:
        """A catalog's schemas, by their own names. With a principal, those it may see."""
        return self._browse("show_schemas", show.schemas, principal, workspace, catalog=catalog)

    def show_tables(
        self, schema: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[TableRow]:
        """A schema's tables and views. With a principal, those it may see."""
        return self._browse("show_tables", show.tables, principal, workspace, schema=schema)

    def lineage(
        self, name: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> "Lineage":
        """What a table or column is made from, and what is made from it."""
        with self.asking("lineage", principal, Context(workspace), name=name) as (at, call):
            from policycore.rewriting.lineage import trace

            return trace(at.estate, name, *call.asker[:2])

    def storage_location(self, name: str) -> str | None:
        """Where an external table or volume lies, or else where managed data there lands."""
        with self.asking("storage_location", name=name) as (at, _):
            return show.storage_location(at.estate, name)

    # Queries

    def rewrite(
        self,
        principal: str,
        sql: str,
        dialect: str = "duckdb",
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
        catalog: str | None = None,
        schema: str | None = None,
        columns_of: ColumnsOf | None = None,
    ) -> Rewritten:
        """Authorize a query, and return it with views expanded and masks and filters applied.

        `catalog` and `schema` complete short names, in place of the load's. `columns_of` is asked
        for the names and types of a stored table's columns, where the sources lack them.
        """
        context, namespace = Context(workspace, compute, groups), Namespace(catalog, schema)
        with self.asking("rewrite", principal, context, sql=sql) as (at, call):
            rewritten = at.enforcer.rewrite(call.asker, sql, dialect, namespace, columns_of)
            if self._listeners:
                call.decisions = [(each, at.decider.decide(each)) for each in rewritten.requests]
            return rewritten

    def explain_query(
        self,
        principal: str,
        sql: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
        catalog: str | None = None,
        schema: str | None = None,
    ) -> QueryExplanation:
        """Everything that a query takes and the principal lacks."""
        context, namespace = Context(workspace, compute, groups), Namespace(catalog, schema)
        with self.asking("explain_query", principal, context, sql=sql) as (at, call):
            why = call.explained = at.enforcer.explain(call.asker, sql, namespace)
            return why

    # Changes and copies

    def execute(
        self,
        sql: str,
        *,
        principal: str = TRUSTED,
        workspace: str | None = None,
        groups: Iterable[str] | None = None,
        parameters: Mapping[str, str] | None = None,
    ) -> None:
        """Apply statements, all or nothing. With a principal, each is checked against the rules.

        `parameters` are bound to `:name`, as in `IDENTIFIER(:table)`, and never read as SQL.
        """
        if not isinstance(sql, str):
            raise RequestError(f"the statements must be a string, not {type(sql).__name__}")
        with self._backend.lock:
            asker = _resolve(self._backend.estate, principal, Context(workspace, groups=groups))
        with self._changing("execute", asker, sql) as approve:
            self._backend.execute(Command(sql, asker.principal, workspace, parameters), approve)

    def fork(self) -> "Engine":
        """A cheap copy in memory. What either does later does not show in the other."""
        backend = self._backend
        with backend.lock:
            copy = Backend(backend.estate.fork(), backend.cache_size, backend.revision)
        return Engine(copy, [each for each in self._listeners if each.follows_forks])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot, which `load` opens."""
        with self.asking("save", path=fspath(path)) as (at, _):
            from policycore.persistence import snapshots

            content = snapshots.encode(at.estate)
        snapshots.write(content, path)

    def __copy__(self) -> Self:
        """A second object over the same facts would miss the changes made through the first."""
        return self

    def __deepcopy__(self, _memo: object) -> "Engine":
        self._refuse_copy()
        return self.fork()

    def __reduce__(self) -> tuple[Any, ...]:
        from policycore.persistence.snapshots import Pickled

        self._refuse_copy()
        copy = self.fork()._backend
        return _in_memory, (Pickled(copy.estate), copy.cache_size, copy.revision)

    # A shared metastore, from `connect`

    def plan(self, sources: "Engine") -> "Plan":
        """What `apply` would do to the latest revision. Nothing is changed."""
        self._shared("plan").sync()
        with self.asking("plan"):
            return self._shared("plan").plan(_estate_of(sources))

    def apply(self, sources: "Engine | Plan") -> "Plan":
        """Make the metastore equal the sources, in one revision, and return what that took.

        Given a plan, it does exactly that, or refuses if the metastore has changed since.
        """
        shared = self._shared("apply")
        from policycore.engine.shared.plans import Plan

        with self._changing("apply", _NOBODY, "APPLY") as approve:
            return shared.apply(
                sources if isinstance(sources, Plan) else _estate_of(sources), approve
            )

    def history(self, *, after: int | None = None, limit: int = 100) -> "list[Revision]":
        """Up to `limit` revisions, oldest first: those that follow `after`, or else the latest."""
        revisions = self._shared("history").history(after, limit)
        self._tell(EngineCall("history", _NOBODY, self.revision, {"after": after, "limit": limit}))
        return revisions

    def sync(self) -> int:
        """Take in every change that was committed before this call, and return the revision."""
        return self._backend.sync()

    def close(self) -> None:
        """Stop polling and disconnect. An engine on a shared metastore then answers no more."""
        self._backend.close()

    @property
    def closed(self) -> bool:
        """Whether `close` has disconnected it."""
        return self._backend.closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # For policycore's own modules. These are no part of the public interface.

    @contextmanager
    def estate(self, method: str = "") -> Iterator[Estate]:
        """The facts, held still. Listeners hear of it if it is for a public `method`."""
        with self._backend.reading() as reading:
            yield reading.estate
            if method:
                self._tell(EngineCall(method, _NOBODY, reading.revision))

    @contextmanager
    def asking(
        self, method: str, principal: str = TRUSTED, context: Context = _NOWHERE, **arguments: Any
    ) -> Iterator[tuple[Answerer, EngineCall]]:
        """Around a question: it resolves who asks, and tells the listeners of how it ended."""
        with self._backend.reading() as reading:
            asker = _resolve(reading.estate, principal, context)
            call = EngineCall(method, asker, reading.revision, arguments)
            try:
                yield reading, call
            except PermissionDenied as error:
                call.error = error
                self._tell(call)
                raise
        self._tell(call)

    def kind_of_principal(self, name: str) -> str | None:
        """Such as "USER" or "GROUP", for a name as it is stored."""
        kind: str | None = self._backend.estate.kind_of_principal(name)
        return kind

    def plan_ahead(self) -> None:
        """Do now the work that the first checks would wait for."""
        with self._backend.lock:
            self._backend.checker.plan_ahead()

    def heard_by(self, listener: Listener) -> "Engine":
        """A fork with one more listener."""
        fork = self.fork()
        return Engine(fork._backend, [*fork._listeners, listener])

    def for_one_thread(self) -> Self:
        """A command has its engine to itself, so its slow questions need no copy of the facts."""
        self._backend.has_one_user = True
        return self

    def _decide(
        self,
        who: Who,
        action: str,
        resource: str,
        workspace: str | None,
        compute: str,
        columns: tuple[str, ...] | None,
    ) -> Decision:
        """A check of any form, of which no listener hears."""
        backend = self._backend
        key: Key | None = None
        try:
            if recall := backend.recall:
                key = who, action, resource, workspace, compute
                if (
                    decision := recall(key := key if columns is None else (*key, columns))
                ) is not None:
                    self._hits += 1
                    return decision
            with backend.lock:
                self._misses += 1
                if columns is None:
                    return backend.checker.check(who, action, resource, workspace, compute, key)
                return backend.checker.check_columns(
                    who, action, resource, workspace, compute, columns, key
                )
        except TypeError:  # a list or the like, which resolving will name
            with backend.lock:
                raise_for_wrong_type(
                    backend.estate, who, action, resource, workspace, compute, columns
                )
            raise

    def _decide_and_tell(
        self,
        asked: list[tuple[Who, str, str]],
        workspace: str | None,
        compute: str,
        columns: tuple[str, ...] | None,
    ) -> tuple[list[Decision], Moment]:
        """Checks of one revision, of which the listeners hear."""
        backend, decisions, decided = self._backend, [], []
        with backend.lock:
            for who, action, resource in asked:
                decision = self._decide(who, action, resource, workspace, compute, columns)
                decisions.append(decision)
                request = backend.checker.resolve(who, action, resource, workspace, compute)
                decided.append((request, decision))
            moment, revision = backend.moment, backend.revision
        arguments = {} if columns is None else {"columns": columns}
        self._tell(EngineCall("check", _NOBODY, revision, arguments, decided))
        return decisions, moment

    def _browse(
        self,
        method: str,
        answer: Callable[[Estate, Any, str | None, str], T],
        principal: str,
        workspace: str | None,
        **subject: str | None,
    ) -> T:
        with self.asking(method, principal, Context(workspace), **subject) as (at, call):
            (name,) = subject.values()
            return answer(at.estate, name, *call.asker[:2])

    @contextmanager
    def _changing(self, method: str, asker: Asker, sql: str) -> Iterator[Approve]:
        """The listeners hear of a change before it is made, so that not even a kill hides one."""
        call = EngineCall(method, asker, self.revision, {"sql": sql})

        def approve(change: Outcome) -> None:
            call.revision, call.change = self.revision, change
            self._tell(call)

        try:
            yield approve
        except AuditError:
            raise
        except PolicyError as error:
            call.revision, call.error = self.revision, error
            self._tell(call)
            raise

    def _tell(self, call: EngineCall) -> None:
        for listener in self._listeners:
            listener.hear(call, self.estate)

    def _shared(self, method: str) -> "SharedBackend":
        if not self._backend.is_shared:
            raise RequestError(f"{method} is for a shared metastore: open one with connect()")
        return cast("SharedBackend", self._backend)

    def _refuse_copy(self) -> None:
        for advice in (self._backend.copy_advice, *(each.copy_advice for each in self._listeners)):
            if advice:
                raise CopyRefused(advice)


def _resolve(estate: Estate, principal: str, context: Context) -> Asker:
    if principal is None:
        raise RequestError("principal=None is not trust: name someone, or leave it out")
    place = requests.resolve_place(context)
    if principal is TRUSTED:
        if context.groups is not None:
            raise RequestError("groups= needs the principal whose groups they are")
        return Asker(None, *place)
    return Asker(requests.resolve_principal(estate, principal, context.groups), *place)


def _names(given: Any, noun: str) -> tuple[str, ...]:
    """A copy, since they are read more than once and the caller may change them."""
    if type(given) is not list and (isinstance(given, str) or not isinstance(given, Iterable)):
        raise RequestError(f"{noun} is a list of names, not {given!r}")
    return tuple(given)


def _estate_of(sources: Engine) -> Estate:
    if not isinstance(sources, Engine):
        raise RequestError("the sources are an engine, such as policycore.load('governance/')")
    return sources.fork()._backend.estate


def _in_memory(estate: Estate, cache_size: int, revision: int) -> Engine:
    return Engine(Backend(estate, cache_size, revision))
