"""Writes an expanded statement for DuckDB, which takes a translation."""

import re

from policycore.decision.requests import Request
from policycore.rewriting.definitions import Expanded, inside_definition
from policycore.rewriting.dialects import DUCKDB
from policycore.rewriting.results import Rewritten
from policycore.sql.model import UnreadableBody
from policycore.translation import projections, writes
from policycore.translation.queries import QueryTranslator
from policycore.translation.values import QUOTED

MOST_LAMBDAS = 14

_LANDMARK = re.compile(rf"{QUOTED}|[()]|\blambda\b")


def rewritten(expanded: Expanded, asked: tuple[Request, ...]) -> Rewritten:
    queries = QueryTranslator(expanded.definitions, inside_definition)
    if expanded.target:
        sql = writes.statement(expanded.tree, expanded.target, queries)
    else:
        relation = projections.for_a_client(queries.query(expanded.tree), queries.context.namer)
        sql = queries.outermost(relation).sql
    _refuse_deep_lambdas(sql := queries.with_definitions(sql))
    return Rewritten(DUCKDB.name, asked, tuple(DUCKDB.finish(sql, expanded.positional)))


def _refuse_deep_lambdas(sql: str) -> None:
    """DuckDB takes twice as long to bind a statement for each lambda that lies within another."""
    if sql.count("lambda") <= MOST_LAMBDAS:
        return
    depths = [0]  # of lambdas, within each open parenthesis
    for found in _LANDMARK.findall(sql):
        if found == "(":
            depths.append(depths[-1])
        elif found == ")":
            depths.pop()
        elif found == "lambda":
            depths[-1] = depths[-2] + 1
            if depths[-1] > MOST_LAMBDAS:
                raise UnreadableBody("its expressions are nested too deeply for DuckDB")
