"""The front door: one `Engine` is one metastore."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from policycore.datalog.store import Change
from policycore.decision import requests, show, sight
from policycore.decision.cache import DEFAULT_SIZE, CacheInfo, DecisionCache
from policycore.decision.decider import Decider
from policycore.decision.decisions import Decision
from policycore.decision.requests import Context
from policycore.decision.show import GrantRow, TableRow
from policycore.engine.execution import Command, Outcome, run_command
from policycore.errors import Notice, PermissionDenied, Problem, RequestError
from policycore.explain import explainer, messages
from policycore.explain.explanation import Explanation
from policycore.locks import fork_safe_lock
from policycore.metastore.estate import Estate
from policycore.rewriting.results import ColumnsOf, Namespace

if TYPE_CHECKING:
    from policycore.analysis.lint import Finding
    from policycore.rewriting.enforcer import Enforcer, Lineage, QueryExplanation, Rewritten

# Late imports stand inside the lock, so that `os.fork` never copies one that is half done.

TRUSTED: Any = object()  # no principal was named


class Engine:
    """Answers questions about one metastore. Get one from `load` or `loads`.

    Every method is safe under threads. Questions take their context as keywords: `workspace`,
    `compute`, and `groups` for a caller that vouches for the principal's groups.
    """

    def __init__(self, estate: Estate, cache_size: int = DEFAULT_SIZE) -> None:
        if not isinstance(cache_size, int) or cache_size < 0:
            raise RequestError(f"cache_size is 0 or more, not {cache_size!r}")
        # INVARIANT: every question but a cached check takes this lock, which is where a shared
        # engine refuses to answer on old facts.
        self._lock: AbstractContextManager[object] = fork_safe_lock()
        self._cache_size = cache_size
        self._hits = self._misses = 0
        self._adopt(estate)
        self.revision = 0
        """Goes up by one with each `execute` that changes something."""

    @property
    def problems(self) -> list[Problem]:
        """What `keep_going` passed over."""
        return self._estate.problems.copy()

    @property
    def accepted(self) -> list[Problem]:
        """The problems that `accept` names."""
        return self._estate.accepted.copy()

    @property
    def notices(self) -> list[Notice]:
        """What the sources held that is worth knowing, and is no problem."""
        return self._estate.notices.copy()

    def check(
        self,
        principal: str,
        action: str,
        resource: str,
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> Decision:
        """May the principal do this, here? The decision carries any masks and row filter."""
        try:
            if groups is not None:
                with self._lock:
                    context = Context(workspace, compute, groups)
                    return self._decider.check_in(principal, action, resource, context)
            if (cache := self._cache) is None:
                with self._lock:
                    return self._decider.check(principal, action, resource, workspace, compute)
            key = principal, action, resource, workspace, compute
            if (decision := cache[key]) is not None:
                self._hits += 1
                return decision
            with self._lock:
                self._misses += 1
                # After a write in between, `cache` is no longer in use, and this entry is harmless.
                decision = cache[key] = self._decider.check(*key)
                return decision
        except TypeError:  # a list or the like, which resolving will name
            self._request(principal, action, resource, Context(workspace, compute))
            raise

    def check_many(
        self,
        requests: Iterable[tuple[str, str, str]],
        *,
        workspace: str | None = None,
        compute: str = "serverless",
        groups: Iterable[str] | None = None,
    ) -> list[Decision]:
        """One decision for each (principal, action, resource), all from the same revision."""
        asked = list(requests)
        groups = groups if groups is None or isinstance(groups, str) else list(groups)
        with self._lock:
            try:
                if groups is None and self._cache is None:
                    check = self._decider.check
                    return [check(p, a, r, workspace, compute) for p, a, r in asked]
                return [
                    Engine.check(self, p, a, r, workspace=workspace, compute=compute, groups=groups)
                    for p, a, r in asked
                ]
            except (TypeError, ValueError) as error:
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
    ) -> Decision:
        """As `check`, but raises `PermissionDenied` unless the decision is true.

        Pass `applies_masks=True` only if you will apply the decision's masks and row filter.
        """
        groups = groups if groups is None or isinstance(groups, str) else list(groups)
        decision = self.check(
            principal, action, resource, workspace=workspace, compute=compute, groups=groups
        )
        if decision or (applies_masks and decision.allowed):
            return decision
        with self._lock:
            request = self._request(
                principal, action, resource, Context(workspace, compute, groups)
            )
            why = explainer.explain(self._estate, request, self._decider.decide(request))
            if why.decision or (applies_masks and why.allowed):  # a write came in between
                return why.decision
            as_written = requests.interpretations(self._estate, request.action, resource)[0]
            message = messages.denial_message(self._estate, request, as_written, why.allowed)
        raise PermissionDenied(message, why)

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
        with self._lock:
            request = self._request(
                principal, action, resource, Context(workspace, compute, groups)
            )
            return explainer.explain(self._estate, request, self._decider.decide(request))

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
        with self._lock:
            from policycore.analysis import selection

            table, column = sight.resolve_column(self._estate, resource)
            request = self._request(principal, "SELECT", table, Context(workspace, compute, groups))
            selection.check_names(self._estate, request, column)
            return sight.sight(self._estate, self._decider, request, column)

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
        with self._lock:
            from policycore.analysis import listings

            return listings.who_can(self._estate, action, resource, Context(workspace, compute))

    def who_sees(
        self, resource: str, *, workspace: str | None = None, compute: str = "serverless"
    ) -> list[str]:
        """Everyone who may see a column unmasked, or a table unfiltered. "depends" counts."""
        with self._lock:
            from policycore.analysis import listings

            return listings.who_sees(self._estate, resource, Context(workspace, compute))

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
        with self._lock:
            from policycore.analysis import listings

            context = Context(workspace, compute, groups)
            return listings.what_can(self._estate, principal, action, context)

    def show_grants(
        self, resource: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[GrantRow]:
        """The rows of SHOW GRANTS, inherited ones too. With a principal, those it may see."""
        with self._lock:
            return show.grants(self._estate, resource, self._asker(principal), workspace or "")

    def show_catalogs(self, *, principal: str = TRUSTED, workspace: str | None = None) -> list[str]:
        """The catalogs. With a principal, those it may see from the workspace."""
        with self._lock:
            return show.children(self._estate, None, self._asker(principal), workspace or "")

    def show_schemas(
        self, catalog: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[str]:
        """A catalog's schemas, by their own names. With a principal, those it may see."""
        with self._lock:
            return show.schemas(self._estate, catalog, self._asker(principal), workspace or "")

    def show_tables(
        self, schema: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> list[TableRow]:
        """A schema's tables and views. With a principal, those it may see."""
        with self._lock:
            return show.tables(self._estate, schema, self._asker(principal), workspace or "")

    def storage_location(self, name: str) -> str | None:
        """Where an external table or volume lies, or else where managed data there lands."""
        with self._lock:
            return show.storage_location(self._estate, name)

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
    ) -> "Rewritten":
        """Authorize a query, and return it with views expanded and masks and filters applied.

        `catalog` and `schema` complete short names, in place of the load's. `columns_of` is asked
        for the names and types of a stored table's columns, where the sources lack them.
        """
        with self._lock:
            context, namespace = Context(workspace, compute, groups), Namespace(catalog, schema)
            return self._enforcer().rewrite(principal, sql, dialect, context, namespace, columns_of)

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
    ) -> "QueryExplanation":
        """Everything that a query takes and the principal lacks."""
        with self._lock:
            context, namespace = Context(workspace, compute, groups), Namespace(catalog, schema)
            return self._enforcer().explain(principal, sql, context, namespace)

    def lineage(
        self, name: str, *, principal: str = TRUSTED, workspace: str | None = None
    ) -> "Lineage":
        """What a table or column is made from, and what is made from it."""
        with self._lock:
            return self._enforcer().lineage(name, self._asker(principal), workspace or "")

    def lint(self) -> "list[Finding]":
        """Likely mistakes, each with a stable code, a place and a fix."""
        with self._lock:
            from policycore.analysis.lint import lint

            return lint(self._estate)

    def query(self, datalog: str) -> list[dict[str, str]]:
        """Answer ad-hoc Datalog over the facts and the predicates of `rules/`."""
        with self._lock:
            from policycore.datalog.queries import run_query

            return run_query(self._estate.store, datalog)

    def execute(
        self,
        sql: str,
        *,
        principal: str = TRUSTED,
        workspace: str | None = None,
        parameters: Mapping[str, str] | None = None,
    ) -> None:
        """Apply statements, all or nothing. With a principal, each is checked against the rules.

        `parameters` are bound to `:name`, as in `IDENTIFIER(:table)`, and never read as SQL.
        """
        if not isinstance(sql, str):
            raise RequestError(f"the statements must be a string, not {type(sql).__name__}")
        with self._lock:
            command = Command(sql, self._asker(principal), workspace, parameters)
        self._execute(command)

    def fork(self) -> "Engine":
        """A cheap copy. What either does later does not show in the other."""
        with self._lock:
            fork = Engine(self._estate.fork(), self._cache_size)
            fork.revision = self.revision
        return fork

    def save(self, path: str | PathLike[str]) -> None:
        """Write a snapshot, which `load` opens."""
        from policycore.persistence.snapshots import save

        save(self.fork()._estate, path)

    @contextmanager
    def estate(self) -> Iterator[Estate]:
        """The facts, held still, for policycore's own modules. Not part of the public interface."""
        with self._lock:
            yield self._estate

    def cache_info(self) -> CacheInfo:
        """Hits and misses of the decision cache since the engine was made."""
        return CacheInfo(self._hits, self._misses, self._cache_size, len(self._cache or ()))

    def __copy__(self) -> Self:
        """A second object over the same facts would miss the changes made through the first."""
        return self

    def __deepcopy__(self, _memo: object) -> "Engine":
        self._refuse_copy()
        return self.fork()

    def __reduce__(self) -> tuple[Any, ...]:
        from policycore.persistence.snapshots import Pickled

        self._refuse_copy()
        fork = self.fork()
        return Engine, (Pickled(fork._estate), self._cache_size), {"revision": fork.revision}

    def _refuse_copy(self) -> None:
        """Raise if a copy in memory would not be an engine of this sort."""

    def _execute(self, command: Command) -> None:
        with self._lock:
            self._publish(self._apply(command).changes)

    def _apply(self, command: Command) -> Outcome:
        """Change the facts, or raise. The caller holds the lock, and must publish or revert."""
        return run_command(self._estate, command)

    def _adopt(self, estate: Estate) -> None:
        """Answer from these facts from now on. The caller holds the lock."""
        self._estate = estate
        self._decider = Decider(estate)
        self._query_enforcer: Enforcer | None = None
        self._cache = DecisionCache(self._cache_size) if self._cache_size else None

    def _publish(self, changes: list[Change]) -> None:
        """Start a new revision. The caller holds the lock."""
        if changes:
            self.revision += 1
            self._decider.forget()
            if self._query_enforcer is not None:
                self._query_enforcer.forget()
            if self._cache is not None:
                self._cache = DecisionCache(self._cache_size)

    def _enforcer(self) -> "Enforcer":
        if self._query_enforcer is None:
            from policycore.rewriting.enforcer import Enforcer  # sqlglot is slow to import

            self._query_enforcer = Enforcer(self._estate, self._decider)
        return self._query_enforcer

    def _request(
        self, principal: str, action: str, resource: str, context: Context
    ) -> requests.Request:
        with self._lock:
            return requests.resolve(self._estate, principal, action, resource, context)

    def _asker(self, principal: str) -> str | None:
        if principal is None:
            raise RequestError("principal=None is not trust: name someone, or leave it out")
        return None if principal is TRUSTED else requests.resolve_principal(self._estate, principal)
