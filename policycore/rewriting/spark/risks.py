"""Tells whether Spark could fail on a statement or a filter, and hides what a failure shows."""

from contextlib import nullcontext

from sqlglot import exp

from policycore.rewriting.definitions import Expanded
from policycore.rewriting.spark.target_columns import expressions_of
from policycore.rewriting.spark.text import DISCREET
from policycore.sql.model import UnreadableBody
from policycore.sql.names import RESERVED
from policycore.sql.trees import bare
from policycore.sql.verbatim import call
from policycore.translation import tables
from policycore.translation.definitions import StoredTable
from policycore.translation.queries import QueryTranslator


class Risks:
    """Asks the translation for DuckDB, and counts what it cannot translate as risky.

    Use it before any tree is changed.
    """

    def __init__(self, expanded: Expanded) -> None:
        self._expanded = expanded
        self._queries = QueryTranslator(expanded.definitions, lambda _definition: nullcontext())

    def of_statement(self) -> bool:
        tree = self._expanded.tree
        if isinstance(tree, exp.Insert):
            return True  # Spark casts the values as it stores them
        if self._expanded.target is None:
            return self._of_query(tree)
        parts = [each.node for each in expressions_of(tree)]
        return any(map(self.of_part, parts or [exp.Null()]))

    def of_part(self, expression: exp.Expr) -> bool:
        """Whether one expression of an UPDATE, DELETE or MERGE can fail."""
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

    def of_filter(self, table: StoredTable) -> bool:
        try:
            return tables.filter_is_risky(table, self._queries.context)
        except UnreadableBody:
            return True


def discreet(mask: exp.Expr) -> exp.Expr:
    """Marks the casts that must fail with our message, since Spark's would quote the value."""
    for cast in mask.find_all(exp.Cast):
        if type(cast) is exp.Cast and not cast.to.is_type("text") and bare(cast).find(exp.Column):
            cast.meta[DISCREET] = True
    return mask


def false_if_failing(row_filter: exp.Expr) -> exp.Expr:
    """A filter that hides a row on which it fails. An error would reveal that the row exists.

    Spark has no TRY. But `try_to_binary` gives NULL for a failure anywhere in its argument. The
    lambda keeps Spark from evaluating a repeated part beforehand, where nothing would catch it.
    """
    test = exp.Lambda(this=row_filter, expressions=[exp.to_identifier(f"{RESERVED}unused")])
    word = exp.If(
        this=call("exists", call("array", exp.true()), test),
        true=exp.Literal.string("y"),
        false=exp.Literal.string(""),
    )
    attempt = call("try_to_binary", word, exp.Literal.string("utf-8"))
    return exp.Paren(this=exp.EQ(this=attempt, expression=exp.HexString(this=b"y".hex())))
