"""The writes that `rewrite` has allowed. They are no policy, so they are kept beside the facts."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import FIFOCache

from policycore.lineage.graph import Flow, Graph
from policycore.lineage.places import LineageStep
from policycore.locks import fork_safe_lock
from policycore.metastore import values
from policycore.metastore.estate import Estate

if TYPE_CHECKING:
    from sqlglot import exp


class Written(NamedTuple):
    """Who was first given a write that makes a flow, and when."""

    principal: str
    time: datetime


_WRITES: WeakKeyDictionary[Estate, FIFOCache[Flow, Written]] = WeakKeyDictionary()
_LOCK = fork_safe_lock()  # the copies of one engine are used by several threads at once
_MOST_WRITES = 100_000  # a writer can name any column of a table that declares none


def flows_of(estate: Estate, target: str, statement: "exp.Expr") -> set[Flow]:
    """The flows that a write to this table would make."""
    graph = Graph(estate)
    return graph.flows(target, *step_of(graph, target, statement))


def step_of(graph: Graph, target: str, statement: "exp.Expr") -> tuple[set[str], LineageStep]:
    """The tables that a write reads, and where each column that it stores comes from."""
    from sqlglot import exp

    from policycore.lineage.step_tracer import StepTracer
    from policycore.sql.names import table_parts
    from policycore.sql.qualifying import called_function

    tables = (each for each in statement.find_all(exp.Table) if each.catalog)
    sources = {".".join(table_parts(t)) for t in tables if isinstance(t.this, exp.Identifier)}
    for function in filter(None, map(called_function, statement.find_all(exp.Anonymous))):
        sources |= graph.dependencies.sources(f"FUNCTION {function}")
    return sources, StepTracer(graph, target).of_statement(statement, sources)


def record(estate: Estate, flows: Iterable[Flow], principal: str) -> None:
    for flow in flows:
        written = Written(values.caller_name(principal), datetime.now(UTC))
        with _LOCK:
            known = _WRITES.setdefault(estate.original or estate, FIFOCache(_MOST_WRITES))
            known.setdefault(flow, written)


def writes(estate: Estate) -> dict[Flow, Written]:
    """The flows of governed writes, between tables that are still there."""
    with _LOCK:
        known = list(_WRITES.get(estate.original or estate, {}).items())
    return {
        flow: written
        for flow, written in known
        if estate.kind_of(flow.source) and estate.kind_of(flow.target)
    }
