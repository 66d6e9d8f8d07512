"""The query of each node, which gives its lineage and, for a view, what it shows."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from policycore import limits
from policycore.errors import Problem, Refusal
from policycore.language.statements import Code
from policycore.sources.dbt import sql_text
from policycore.sources.dbt.branching import Ways, is_opaque
from policycore.sources.dbt.build import Build
from policycore.sources.dbt.config_values import unrendered
from policycore.sources.dbt.graph import NodeGraph
from policycore.sources.dbt.macros import governs
from policycore.sources.dbt.nodes import DbtNode
from policycore.sources.dbt.outcomes import Rendered
from policycore.sources.dbt.python_models import read_python
from policycore.sources.dbt.relations import DbtRelation, cte_name
from policycore.sql.model import Body, UnreadableBody

# YAML reserves the backtick, so dbt-databricks puts the source of a metric view in quotes.
_METRIC_SOURCE = re.compile(r"(?m)^([ \t-]*source[ \t]*:[ \t]*)(`[^\n#\"]*`)")
_LANGUAGES = {"METRIC VIEW": "metrics", "FUNCTION": "function"}


class _Rendered(NamedTuple):
    sql: str | None  # None if it cannot be told
    reads: dict[DbtRelation, DbtNode | None]
    full_names: list[str]  # that are written out, if `sql` is None
    ways: Ways[Rendered]


class NodeQueries:
    def __init__(self, build: Build, graph: NodeGraph) -> None:
        self._build, self._graph = build, graph
        self._renderer = build.values.renderer
        self._rendered = {node: self._render(node) for node in graph.nodes}
        self._ctes: dict[DbtNode, dict[str, str]] = {}
        self._tables: dict[DbtNode, set[str]] = {}
        for node, rendered in self._rendered.items():
            node.depends_on = [each.unique_id for each in rendered.reads.values() if each]
            node.described["depends_on"]["nodes"] = list(node.depends_on)

    def ways(self, node: DbtNode) -> Ways[Rendered]:
        return self._rendered[node].ways

    def in_order(self) -> Iterator[DbtNode]:
        """Each node after those that it reads."""
        entered: set[DbtNode] = set()
        pending = [(node, False) for node in reversed(self._graph.nodes)]
        while pending:
            node, is_ready = pending.pop()
            if is_ready:
                yield node
            elif node not in entered:
                entered.add(node)
                before = filter(None, self._rendered[node].reads.values())
                pending += [(node, True), *((each, False) for each in before)]

    def body(self, node: DbtNode) -> Code | None:
        """A node's query. Ask in order, since an ephemeral node becomes part of its readers."""
        if node.resource_type in ("source", "seed"):
            return None
        rendered, language = self._rendered[node], _LANGUAGES.get(node.kind, "query")
        if language == "function" and node.language == "python":
            return Code("python", node.code)
        ctes: dict[str, str] = {}
        tables = set(rendered.full_names)
        for relation, other in rendered.reads.items():
            if other and relation.type == "cte":
                ctes |= {} if node.compiled else self._ctes.get(other, {})
                tables |= self._tables.get(other, set())
            elif other is not node:
                tables.add(str(relation))
        sql = rendered.sql
        if sql is not None and sum(map(len, ctes.values())) > limits.DBT_CHARACTERS:
            sql = None
        if node.materialized == "ephemeral":
            self._tables[node] = tables.union(sql_text.full_names_in(sql or ""))
            self._ctes[node] = ctes | {cte_name(node): sql or _stand_in(node, tables)}
            return None
        if sql == "":  # a model that is yet to be written
            return None
        if sql is not None:
            code = Code(language, sql_text.with_ctes(sql, ctes))
            # No decision rests on a table's query, so it is parsed only when lineage is asked for.
            if node.kind == "TABLE" or _is_readable(code):
                return code
            tables.update(sql_text.full_names_in(sql))
        self._report_stand_in(node, bool(tables))
        if language == "metrics":
            view = {"source": _stand_in(node, tables), "measures": [{"name": "m", "expr": "m(*)"}]}
            return Code(language, json.dumps(view))
        return None if language == "function" else Code(language, _stand_in(node, tables))

    def columns(self, code: Code) -> tuple[str, ...] | None:
        from policycore.sql.references import references  # sqlglot is slow to import

        target = self._renderer.target
        with suppress(UnreadableBody):
            return references(Body(*code[:2], target["database"], target["schema"])).columns
        return None

    def _render(self, node: DbtNode) -> _Rendered:
        ways = self._renderer.render(_template(node), node)
        runs = list(ways.results)
        if node.materialized == "incremental" and any(run.asked_if_incremental for run in runs):
            runs += self._renderer.render(node.code, node, is_incremental=True).results
        reads = {relation: other for run in runs for relation, other in run.reads.items()}
        is_whole = ways.is_complete and node.language == "sql" and runs[0].reads == reads
        texts = {None if run.failure else run.output for run in ways.results}
        sql = node.compiled or (texts.pop() if is_whole and len(texts) == 1 else None)
        for other in filter(None, map(self._graph.by_id.get, node.depends_on)):
            reads.setdefault(DbtRelation.of(other), other)
        self._report(node, ways, runs)
        if sql is not None and node.kind == "METRIC VIEW":
            sql = _METRIC_SOURCE.sub(r'\1"\2"', sql).strip()
        elif sql is not None:
            sql = sql_text.one_statement(sql_text.with_unknowns_quoted(sql))
        if sql is None or (is_opaque(sql) and is_opaque(sql_text.code_of(sql))):
            outputs = (run.output or node.code for run in runs)
            written = [name for each in outputs for name in sql_text.full_names_in(each)]
            return _Rendered(None, reads, written, ways)
        return _Rendered(sql, reads, [], ways)

    def _report(self, node: DbtNode, ways: Ways[Rendered], runs: list[Rendered]) -> None:
        reports = self._build.values.reports
        failure = next((run.failure for run in runs if run.failure), None)
        if failure and not node.compiled and (failure.is_syntax or failure.is_past_a_limit):
            reports.append(unrendered(failure, node.origin(failure.where(node.place))))
        for call in runs[0].unresolved if self._build.has_every_node and not ways.unknowns else ():
            if call.startswith("source") or "," not in call:  # else it is another project's
                origin = node.origin(node.place.then(call.split("'")[-2] if "'" in call else call))
                reports.append(Problem(origin, "refused", f"{call} names nothing that is enabled"))
        output = runs[0].output
        if node.kind != "METRIC VIEW" and ";" in output and governs(sql_text.code_of(output)):
            message = "this model's query holds a statement that bears on access"
            reports.append(
                Problem(node.origin(), "unsupported", message, "Move it to a post-hook.")
            )

    def _report_stand_in(self, node: DbtNode, has_sources: bool) -> None:
        values = self._build.values
        if node.kind == "TABLE":
            message = "where a table's query cannot be told, its lineage is by ref and source alone"
            values.notice(node.origin(), message, verbose=True)
        elif has_sources and node.kind != "FUNCTION":
            message = "a view whose query cannot be told is taken to show all that it reads"
            values.notice(node.origin(), message)
        else:
            message = f"cannot tell what this {node.kind.lower()} reads"
            advice = "Run `dbt compile`, and load the manifest.json that it writes."
            values.reports.append(Problem(node.origin(), "unsupported", message, advice))


def _template(node: DbtNode) -> str:
    if node.language == "sql":
        return node.code
    with suppress(Refusal):  # it was reported with the model's config
        return read_python(node.code).template if node.resource_type == "model" else ""
    return ""


def _is_readable(code: Code) -> bool:
    from policycore.sql.parsing import parse  # it keeps the tree for whoever asks next
    from policycore.sql.syntax import guarded

    with suppress(UnreadableBody), guarded():
        return parse(code.language, code.text) is not None
    return False


def _stand_in(node: DbtNode, tables: set[str]) -> str:
    """A query that shows these tables and unknown columns too, and changes with the node's code."""
    digest = sha256(node.code.encode(errors="replace")).hexdigest()[:16]
    return "SELECT * FROM " + ", ".join([*sorted(tables), f"dbt_model('{digest}')"])
