"""Reads the pipe operator `|>` into plain SELECTs, each step over the rows of the one before.

sqlglot adds a step to the SELECT that it has so far, so a WHERE would run before an earlier LIMIT.
By now DROP and SET have been respelled: see syntax.py.
"""

from typing import Any

from sqlglot import exp
from sqlglot.dialects.databricks import Databricks
from sqlglot.tokenizer_core import TokenType

from .trees import select_all

ASSIGNS = "assigns"  # in the meta of the * that stands for a SET

_SOURCES = frozenset({"from_", "joins", "laterals"})
_FILTERED = _SOURCES | {"where"}
_SORTED = _FILTERED | {"order"}


class PipeParser(Databricks.Parser):  # type: ignore[misc,valid-type]
    def _parse_statement(self) -> Any:
        return self._piped(super()._parse_statement())

    def _parse_wrapped_select(self, table: bool = False) -> Any:
        return self._piped(super()._parse_wrapped_select(table))

    def _parse_select(self, *arguments: Any, consume_pipe: bool = True, **options: Any) -> Any:
        query = super()._parse_select(*arguments, consume_pipe=consume_pipe, **options)
        return self._piped(query) if consume_pipe and not options.get("table") else query

    def _piped(self, query: exp.Expr | None) -> exp.Expr | None:
        """sqlglot looks for no pipe after VALUES, or after a query in parentheses."""
        is_query = isinstance(query, exp.Query | exp.Values)
        return self._parse_pipe_syntax_query(query) if query and is_query else query

    def _parse_pipe_syntax_query(self, query: exp.Expr) -> exp.Expr:
        while self._match(TokenType.PIPE_GT):
            query = self._step(query)
        return query

    def _step(self, query: exp.Expr) -> exp.Expr:
        if self._match(TokenType.SELECT):
            return self._selected(query, [])
        if self._match_text_seq("EXTEND"):
            return self._selected(query, [exp.Star()])
        if self._match_text_seq("AGGREGATE"):
            return self._aggregated(_open(query, _FILTERED))
        if self._match(TokenType.ALIAS):
            return _over(query, self._parse_id_var())
        if where := self._parse_where():
            return _open(query, _FILTERED).where(where.this, copy=False)
        if order := self._parse_order() or self._parse_sort(exp.Order, TokenType.SORT_BY):
            return _with(_open(query, _FILTERED), order=order)
        if limit := self._parse_limit():
            return _with(_open(query, _SORTED), limit=limit, offset=self._parse_offset())
        if offset := self._parse_offset():
            return _with(_open(query, _SORTED), offset=offset)
        if sample := self._parse_table_sample():
            return _over(exp.Subquery(this=_over(query), sample=sample))
        if pivots := self._parse_pivots():
            return _over(exp.Subquery(this=_over(query), pivots=pivots))
        if self._match_set(self.SET_OPERATIONS, advance=False):
            combined: exp.Expr = self.parse_set_operation(
                exp.Subquery(this=_open(query, _FILTERED))
            )
            return combined
        if (join := self._parse_join()) is None:
            self.raise_error("Expected a pipe operator")
        joined = _open(query, _SOURCES - {"laterals"})
        joined.append("joins", join)
        return joined

    def _selected(self, query: exp.Expr, first: list[exp.Expr]) -> exp.Expr:
        self._match(TokenType.ALL)
        distinct = exp.Distinct() if self._match(TokenType.DISTINCT) else None
        outputs = [*first, *self._parse_expressions()]
        if len(outputs) == 1 and (assigned := outputs[0].args.get("replace")):
            for each in assigned:  # each sees what those before it have set
                star = exp.Star(replace=[each])
                star.meta[ASSIGNS] = True
                query = _with(_open(query, _FILTERED), expressions=[star])
            return query
        clauses = {"group": self._parse_group(), "windows": self._parse_window_clause()}
        return _with(_open(query, _FILTERED), expressions=outputs, distinct=distinct, **clauses)

    def _aggregated(self, rows: exp.Select) -> exp.Expr:
        is_bare = self._match(TokenType.GROUP_BY, advance=False)
        aggregates = [] if is_bare else self._parse_expressions()
        keys = self._parse_expressions() if self._match(TokenType.GROUP_BY) else []
        if any(each.unnest().is_int or each.find(exp.Cube, exp.Rollup) for each in keys):
            self.raise_error("Expected a column or an expression")
        positions = [exp.Literal.number(number + 1) for number in range(len(keys))]
        group = exp.Group(expressions=positions) if keys else None
        return _with(rows, expressions=[*keys, *aggregates], group=group)


def _open(query: exp.Expr, clauses: frozenset[str]) -> exp.Select:
    """A `SELECT *` of the same rows that has at most these clauses, so another can follow."""
    while (
        isinstance(query, exp.Subquery) and query.is_wrapper and isinstance(query.this, exp.Query)
    ):
        query = query.this.pop()
    has = {key for key, part in query.args.items() if part and key != "expressions"}
    if not (isinstance(query, exp.Select) and query.expressions == [exp.Star()]):
        return _over(query)
    if has <= clauses:
        return query
    source = query.args["from_"].this if "from_" in has else None
    if source is None or has & {"joins", "laterals"} or source.args.get("joins"):
        return _over(query)
    return _over(query, exp.to_identifier(source.alias_or_name or None))  # its name still holds


def _over(query: exp.Expr, alias: exp.Expr | None = None) -> exp.Select:
    is_source = isinstance(query, exp.Subquery | exp.Values) and not (
        alias or any(map(query.args.get, ("order", "limit", "offset")))
    )
    if not is_source:
        query = exp.Subquery(this=query, alias=alias and exp.TableAlias(this=alias))
    return select_all(query)


def _with(select: exp.Select, **clauses: Any) -> exp.Select:
    for key, clause in clauses.items():
        select.set(key, clause)
    return select
