"""Writes an expanded statement for DuckDB, which takes a translation."""

from policycore.decision.requests import Request
from policycore.rewriting.definitions import Expanded, inside_definition
from policycore.rewriting.dialects import DUCKDB
from policycore.rewriting.results import Rewritten
from policycore.translation import projections, writes
from policycore.translation.nesting import refuse_deep_lambdas
from policycore.translation.queries import Queries


def rewritten(expanded: Expanded, asked: tuple[Request, ...]) -> Rewritten:
    queries = Queries(expanded.definitions, inside_definition)
    if expanded.target:
        sql = writes.statement(expanded.tree, expanded.target, queries)
    else:
        relation = projections.for_a_client(queries.query(expanded.tree), queries.context.namer)
        sql = queries.outermost(relation).sql
    refuse_deep_lambdas(sql := queries.with_definitions(sql))
    return Rewritten(DUCKDB.name, asked, tuple(DUCKDB.finish(sql, expanded.positional)))
