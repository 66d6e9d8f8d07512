"""Authorizes a statement and rewrites it."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import NamedTuple

from cachetools import LRUCache
from sqlglot import exp

from policycore.decision.decider import Decider
from policycore.decision.requests import Asker, Request
from policycore.errors import PermissionDenied, RequestError
from policycore.explain import explainer, messages
from policycore.lineage import governed
from policycore.lineage.graph import Flow
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.rewriting import (
    browsing,
    duckdb_sql,
    namespaces,
    spark,
    statements,
    system_tables,
    writes,
)
from policycore.rewriting.dialects import DIALECTS, Dialect
from policycore.rewriting.expansion import Expander
from policycore.rewriting.protection_cache import ProtectionCache
from policycore.rewriting.results import (
    ColumnsOf,
    Namespace,
    QueryExplanation,
    QueryMistaken,
    QueryRefused,
    Rewritten,
)
from policycore.rewriting.stored_columns import Answers, StoredColumnsReader, still_hold
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited, guarded
from policycore.translation.errors import Mistake

_CACHED_CHARACTERS = 32 << 20
_ENTRY_CHARACTERS = 1024  # what an entry costs beside its text

_WRITERS = {"duckdb": duckdb_sql.rewritten, "spark": spark.rewritten}

_Statement = exp.Expr | browsing.BrowsingCommand


class _Entry(NamedTuple):
    rewritten: Rewritten
    size: int
    answers: Answers


class Enforcer:
    """It remembers what it has rewritten, so it must not outlive a change."""

    def __init__(self, estate: Estate, decider: Decider) -> None:
        self._estate = estate
        self._decider = decider
        self._cache: LRUCache[Hashable, _Entry] = LRUCache(
            _CACHED_CHARACTERS, getsizeof=lambda entry: entry.size
        )
        self._protections = ProtectionCache()

    def rewrite(
        self,
        who: Asker,
        sql: str,
        dialect: str,
        given: Namespace,
        columns_of: ColumnsOf | None,
    ) -> Rewritten:
        if not isinstance(dialect, str) or dialect not in DIALECTS:
            raise RequestError(f"the dialect is {' or '.join(DIALECTS)}, not {dialect!r}")
        if columns_of is not None and not callable(columns_of):
            raise RequestError(f"columns_of must be a function, not {type(columns_of).__name__}")
        asker = _first_request(who, sql)
        namespace = namespaces.current(self._estate.settings, *given)
        entry = self._cache.get(key := (asker, sql, dialect, namespace, columns_of is None))
        if entry and still_hold(entry.answers, columns_of):
            return entry.rewritten
        reader = StoredColumnsReader(self._estate, asker, columns_of)
        with _refusing():
            tree = self._read(sql, namespace)
            asked = self._requests(asker, tree, is_for_asker=True)
            for request in asked:
                self._require(request)
            written = self._flows(tree)
            rewritten, is_steady = self._rewritten(
                asker, tree, DIALECTS[dialect], asked, reader, namespace
            )
        governed.record(self._estate, written, asker.principal)
        size = 2 * len(rewritten.sql) + len(sql) + _ENTRY_CHARACTERS
        if is_steady and size <= _CACHED_CHARACTERS:
            self._cache[key] = _Entry(rewritten, size, reader.answers)
        return rewritten

    def explain(self, who: Asker, sql: str, given: Namespace) -> QueryExplanation:
        asker, estate = _first_request(who, sql), self._estate
        namespace = namespaces.current(estate.settings, *given)
        explained = []
        try:
            with _refusing():
                tree = self._read(sql, namespace)
                asked = self._requests(asker, tree, is_for_asker=False)
                explained = [
                    explainer.explain(estate, each, self._decider.decide(each)) for each in asked
                ]
                if all(each.allowed for each in explained):
                    self._rewrite_for_any_engine(asker, tree, namespace)
        except QueryRefused as refusal:
            return QueryExplanation(tuple(explained), f"{refusal} {refusal.detail}".strip())
        return QueryExplanation(tuple(explained))

    def _read(self, sql: str, namespace: Namespace) -> _Statement:
        whole = statements.one_statement(sql)
        return browsing.read(whole, namespace) or statements.read_statement(sql, whole, namespace)

    def _flows(self, tree: _Statement) -> Iterable[Flow]:
        """What a write adds to lineage."""
        if isinstance(tree, browsing.BrowsingCommand) or not (target := statements.target_of(tree)):
            return ()
        return governed.flows_of(self._estate, statements.full_name(target), tree)

    def _requests(
        self, asker: Request, tree: _Statement, is_for_asker: bool
    ) -> tuple[Request, ...]:
        if isinstance(tree, browsing.BrowsingCommand):
            return tree.requests(asker)
        asked = []
        for action, securable, bare_name in statements.needs(tree):
            request = asker._replace(action=action, securable=securable)
            if bare_name and not self._is_known(request, is_for_asker):
                raise UnreadableBody(
                    f"{cited(bare_name)} is neither an allowed built-in nor a function that you see"
                )
            asked.append(request)
        return tuple(dict.fromkeys(asked)) or (asker,)

    def _is_known(self, request: Request, is_for_asker: bool) -> bool:
        if not is_for_asker:
            return self._estate.kind_of(request.securable) is not None
        principal, _, securable, workspace, _ = request
        return self._estate.evaluator.holds("may_know_of", principal, securable, workspace)

    def _require(self, request: Request) -> None:
        if not (decision := self._decider.decide(request)).allowed:
            message = messages.denial_message(self._estate, request, request.securable)
            raise PermissionDenied(message, explainer.explain(self._estate, request, decision))

    def _rewrite_for_any_engine(
        self, asker: Request, tree: _Statement, namespace: Namespace
    ) -> None:
        """Raises what stands in the way on the last engine, if something does on each."""
        reader = StoredColumnsReader(self._estate, asker, None)
        *others, last = DIALECTS.values()
        for dialect in others:
            try:
                self._rewritten(asker, deepcopy(tree), dialect, (), reader, namespace)
            except (QueryRefused, UnreadableBody):
                continue
            return
        self._rewritten(asker, tree, last, (), reader, namespace)

    def _rewritten(
        self,
        asker: Request,
        tree: _Statement,
        dialect: Dialect,
        asked: tuple[Request, ...],
        reader: StoredColumnsReader,
        namespace: Namespace,
    ) -> tuple[Rewritten, bool]:
        """Also whether it stays right for as long as the facts and the reader's answers do."""
        if isinstance(tree, browsing.BrowsingCommand):
            pieces = tree.pieces(self._estate, asker, reader, dialect)
            return Rewritten(dialect.name, asked, tuple(pieces), tree.namespace), True
        system = system_tables.SystemTables(self._estate, asker, dialect)
        expander = Expander(reader, dialect, system, self._protections, namespace)
        try:
            if target := statements.target_of(tree):
                writes.prepare(self._estate, tree, target, expander)
            rewritten = _WRITERS[dialect.name](expander.statement(tree), asked)
        finally:
            if reader.answers:  # what was worked out from the engine's types may not hold next time
                self._protections = ProtectionCache()
        return rewritten, not system.shows_writes


def _first_request(who: Asker, sql: str) -> Request:
    """The request that every statement makes, which stands for who asks and from where."""
    principal, workspace, compute = who
    if not isinstance(sql, str):
        raise RequestError(f"the statement must be a string, not {type(sql).__name__}")
    if principal is None or principal.startswith(names.RECIPIENT):
        raise RequestError("a recipient reads shares, and runs no queries here")
    return Request(principal, "DESCRIBE", names.METASTORE, workspace, compute)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        with guarded():
            yield
    except UnreadableBody as error:
        reason = str(error).replace("the body", "the statement")
        kind = QueryMistaken if isinstance(error, Mistake) else QueryRefused
        raise kind(f"The statement is refused: {reason}.") from None
