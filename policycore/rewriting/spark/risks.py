"""Whether Spark could fail on a statement or a filter. The translation for DuckDB knows."""

from contextlib import nullcontext

from sqlglot import exp

from policycore.rewriting.definitions import Expanded
from policycore.rewriting.spark.target_columns import expressions_of
from policycore.sql.model import UnreadableBody
from policycore.translation import tables
from policycore.translation.definitions import Table
from policycore.translation.queries import Queries


class Risks:
    """What has no translation counts as risky. Ask before any tree is changed."""

    def __init__(self, expanded: Expanded) -> None:
        self._expanded = expanded
        self._queries = Queries(expanded.definitions, lambda _definition: nullcontext())

    def of_statement(self) -> bool:
        tree = self._expanded.tree
        if isinstance(tree, exp.Insert):
            return True  # Spark casts the values as it stores them
        if self._expanded.target is None:
            return self._of_query(tree)
        parts = [each.node for each in expressions_of(tree)]
        return any(map(self.of_part, parts or [exp.Null()]))

    def of_part(self, expression: exp.Expr) -> bool:
        """One expression of an UPDATE, DELETE or MERGE, with all that it can name."""
        tree = self._expanded.tree
        select = exp.Select(expressions=[expression.copy()], from_=exp.From(this=tree.this.copy()))
        select.set("with_", (ctes := tree.args.get("with_")) and ctes.copy())
        if isinstance(tree, exp.Merge):
            select.append("joins", exp.Join(this=tree.args["using"].copy()))
        return self._of_query(select)

    def _of_query(self, query: exp.Expr) -> bool:
        try:
            return self._queries.query(query).is_risky
        except UnreadableBody:
            return True

    def of_filter(self, table: Table) -> bool:
        try:
            return tables.filter_is_risky(table, self._queries.context)
        except UnreadableBody:
            return True
