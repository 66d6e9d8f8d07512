"""Whole queries: CTEs, set operations, and the views and tables beneath them."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace

from sqlglot import exp

from policycore.delimited import double_quoted
from policycore.sql.names import ARGUMENTS, FUNCTION_ROWS, RESERVED
from policycore.sql.syntax import cited, to_sql
from policycore.translation import (
    comparisons,
    pivots,
    projections,
    seals,
    sources,
    tables,
    types,
    values,
)
from policycore.translation.context import Aliases, SqlContext
from policycore.translation.definitions import Definition, GivenRows, StoredTable, ViewQuery
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.expressions import Translator
from policycore.translation.joins import From, is_join
from policycore.translation.names import Namer
from policycore.translation.scopes import FromItem, FromScope, Outer
from policycore.translation.seals import Output, SqlQuery
from policycore.translation.selects import Select, limits_of, order_by
from policycore.translation.values import Value

MOST_LEVELS = 10_000  # of a recursive CTE

_LEVEL = f"{RESERVED}level"
_NEXT_LEVEL = (
    "CASE WHEN max({level}) > {most} THEN fail('[RECURSION_LEVEL_LIMIT_EXCEEDED] A recursive CTE"
    " does not end.') ELSE max({level}) + 1 END"
)
_MODIFIERS = ("order", "limit", "offset")


class QueryTranslator:
    """Translates the queries of one statement, in which each table and CTE has a unique name.

    `inside` wraps the translation of a view or a table's protections, to keep their SQL out of
    error messages.
    """

    def __init__(
        self,
        definitions: Mapping[str, Definition],
        inside: Callable[[Definition], AbstractContextManager[None]],
    ) -> None:
        self._definitions, self._inside = definitions, inside
        self._known: dict[str, SqlQuery] = {}
        self._at_front: list[str] = []
        self._checks: list[list[Value]] = []  # for each query round here that will test some
        self.context = SqlContext(FromScope(None), Namer(), self.query, self._check)

    def with_definitions(self, statement: str) -> str:
        listed = ",\n".join(self._at_front)
        if listed and (own := re.match("WITH (RECURSIVE )?", statement)):
            return f"{own[0]}{listed},\n{statement[own.end() :]}"
        return f"WITH {listed}\n{statement}" if listed else statement

    def outermost(self, relation: SqlQuery) -> SqlQuery:
        """Sorts the final rows if their order could otherwise depend on hidden data."""
        if relation.is_exposed and relation.is_shuffled and not relation.is_single:
            names = ", ".join(
                f"#{n} AS {double_quoted(each.name or ' ')}"
                for n, each in enumerate(relation.columns or (), start=1)
            )
            return relation._replace(
                sql=f"SELECT {names or '*'} FROM ({relation.sql}) ORDER BY ALL"
            )
        return relation

    def query(self, node: exp.Expr, outer: Outer | None = None, defers: bool = False) -> SqlQuery:
        outer = outer and outer.anew()
        context = replace(self.context, scope=FromScope(outer))
        relation = self.after_ctes(node, outer, lambda: self._body(node, context, defers))
        return seals.private(relation) if node.meta_get(FUNCTION_ROWS) else relation

    def after_ctes(
        self, node: exp.Expr, outer: Outer | None, body: Callable[[], SqlQuery]
    ) -> SqlQuery:
        if (clause := node.args.get("with_")) is None:
            return body() if self._checks else self._checked(body)
        defined: list[str] = []

        def with_ctes() -> SqlQuery:
            defined.extend(self._cte(each, outer) for each in clause.expressions)
            return body()

        relation, ctes = self._checked(with_ctes), ", ".join(defined)
        words = "WITH RECURSIVE" if clause.args.get("recursive") else "WITH"
        sql = f"SELECT * FROM ({relation.sql})" if relation.sql.startswith("WITH") else relation.sql
        return relation._replace(sql=f"{words} {ctes} {sql}")

    def _check(self, condition: Value) -> None:
        self._checks[-1].append(condition)

    def _checked(self, body: Callable[[], SqlQuery]) -> SqlQuery:
        """Tests the checks in the outermost query that sees their CTEs, so that less is sealed."""
        self._checks.append(checks := list[Value]())
        try:
            return projections.after_checks(body(), checks)
        finally:
            self._checks.pop()

    def _body(self, node: exp.Expr, context: SqlContext, defers: bool) -> SqlQuery:
        if isinstance(node, exp.Select):
            start = node.args.get("from_")
            joined = From(context, self.source, start and start.this)
            for join in node.args.get("joins") or ():
                joined.join(join)
            for lateral in node.args.get("laterals") or ():
                joined.join(exp.Join(this=lateral.copy()))
            return Select(node, joined).relation(defers)
        if isinstance(node, exp.SetOperation):
            relation = self._set_operation(node, context)
        elif isinstance(node, exp.Values):
            relation = sources.listed(node, context)
            relation = _renamed(relation, node.alias_column_names)
        elif isinstance(node, exp.Subquery | exp.Paren):
            relation = self.query(node.this, context.scope.outer)
        else:
            raise Untranslatable(cited(to_sql(node)))
        is_modified = any(map(node.args.get, _MODIFIERS))
        return self._sorted(relation, node, context) if is_modified else relation

    def _sorted(self, relation: SqlQuery, node: exp.Expr, context: SqlContext) -> SqlQuery:
        source = FromItem(relation, "", (), context.namer)
        items = projections.items(source.star())
        translator = Translator(replace(context.reading(source), aliases=Aliases.FIRST))
        order = order_by(node, items, translator)
        rows = projections.rows_of(source, context.namer)
        return rows.finish(items, order, limits_of(node, context))

    def _set_operation(self, node: exp.Expr, context: SqlContext) -> SqlQuery:
        chain, first = [node], node.this
        while type(first) is type(node) and _is_plain_step(first, node):
            chain.append(first)  # a long UNION leans left, and would exhaust the stack
            first = first.this
        operands = [first, *(each.expression for each in reversed(chain))]
        sides = [self.query(each, context.scope.outer) for each in operands]
        word = node.key.upper() + " ALL" * (not node.args.get("distinct"))
        return self._combined(word, sides)

    def _combined(self, word: str, sides: list[SqlQuery]) -> SqlQuery:
        layouts = [each.columns or () for each in sides]
        if not all(layouts) or any(c.type.holds("unknown") for each in layouts for c in each):
            raise NeedsTypes(word)
        if len(set(map(len, layouts))) > 1:
            raise Mistake(f"the sides of {word} must have as many columns")
        wanted = []
        for column in zip(*layouts, strict=True):
            if (joint := types.common(each.type for each in column)) is None:
                raise Mistake(
                    f"the sides of {word} give {cited(column[0].name)} types that do not mix"
                )
            if word != "UNION ALL":
                comparisons.require_comparable(joint)
            wanted.append(joint)
        sides = [projections.converted(each, wanted, self.context.namer) for each in sides]
        return seals.settled(
            SqlQuery(
                f" {word} ".join(f"({each.marked})" for each in sides),
                sides[0].columns,
                is_risky=any(each.is_risky for each in sides),
                is_shuffled=word != "UNION ALL" or any(each.is_shuffled for each in sides),
                is_correlated=any(each.is_correlated for each in sides),
            )
        )

    def _cte(self, cte: exp.Expr, outer: Outer | None) -> str:
        name, query = cte.alias, cte.this
        if any(each.name == name for each in query.find_all(exp.Table)):
            relation = self._recursive(name, query, cte.alias_column_names, outer)
        else:
            relation = _renamed(self.query(query, outer), cte.alias_column_names)
        is_exposed = relation.is_exposed or seals.has_marks(relation.sql)
        self._known[name] = relation._replace(
            sql=f"FROM {name}", is_exposed=is_exposed, is_correlated=False
        )
        listed = ", ".join(f"c{n}" for n in range(len(relation.columns or ())))
        return f"{name}{listed and f'({listed})'} AS ({seals.opened(relation.sql)})"

    def _recursive(
        self, name: str, query: exp.Expr, columns: list[str], outer: Outer | None
    ) -> SqlQuery:
        """A recursive CTE. It counts as risky, since it may never end."""
        if not isinstance(query, exp.Union) or any(map(query.args.get, (*_MODIFIERS, "with_"))):
            raise Mistake("a recursive CTE is a UNION ALL of a start and a step")
        start = _renamed(self.query(query.this, outer), columns)
        if start.columns is None:
            raise NeedsTypes("a recursive CTE")
        self._known[name] = SqlQuery(f"FROM {name}", start.columns, is_risky=True)
        step = self.query(query.expression, outer)
        if len(step.columns or ()) != len(start.columns):
            raise Mistake("the sides of UNION ALL must have as many columns")
        step = projections.converted(
            step, [each.type for each in start.columns], self.context.namer
        )
        if query.args.get("distinct"):  # then a cycle ends by itself
            sql = f"({start.marked}) UNION ({step.marked})"
        else:
            level = values.fill(_NEXT_LEVEL, types.INT, level=_LEVEL, most=MOST_LEVELS).sql
            sql = (
                f"SELECT *, 0 AS {_LEVEL} FROM ({start.marked}) UNION ALL"
                f" SELECT *, (SELECT {level} FROM {name}) FROM ({step.marked})"
            )
        return SqlQuery(seals.closed(sql), start.columns, is_risky=True)

    def source(self, node: exp.Expr, context: SqlContext) -> FromItem:
        """One item of FROM. `context` holds the items before it, which a lateral one may name."""
        inner = node.this
        if isinstance(listed := inner or node, exp.Values) and not isinstance(node, exp.Subquery):
            relation = self.query(listed, context.scope.outer)
        elif isinstance(inner, exp.Identifier):
            relation = self._named(inner.name)
        elif isinstance(inner, exp.Anonymous):
            keeps_empty = bool(node.args.get("outer"))
            relation = sources.generated(inner, context, context.as_outer(), keeps_empty)
        elif isinstance(node, exp.Lateral):
            relation = self.query(inner, context.as_outer())
        elif isinstance(node, exp.Subquery) and is_join(inner):
            whole = exp.Select(expressions=[exp.Star()])
            outer = context.scope.outer and context.scope.outer.anew()
            joined = From(replace(context, scope=FromScope(outer)), self.source, inner)
            relation = Select(whole, joined).relation(defers=False)
        else:
            relation = self.query(node, context.scope.outer)
        is_wrapper = isinstance(inner, exp.Subquery | exp.Values) and not node.args.get("alias")
        aliased = inner if is_wrapper else node
        source = FromItem(relation, aliased.alias, aliased.alias_column_names, context.namer)
        if node.meta_get(ARGUMENTS):
            self._pass_constants(node.this, source, context)
        for pivot in node.args.get("pivots") or ():
            relation = pivots.pivoted(source, pivot, context)
            source = FromItem(relation, pivot.alias, pivot.alias_column_names, context.namer)
        return source

    def _pass_constants(self, arguments: exp.Expr, source: FromItem, context: SqlContext) -> None:
        """A function's constant argument stays one, so that it can be a pattern or a LIMIT."""
        for output, field in zip(arguments.expressions, source.fields, strict=True):
            if not output.find(exp.Column, exp.Query, exp.AggFunc):
                value = Translator(context).value(output.unalias())
                field.value = value if value.is_constant else field.value

    def _named(self, name: str) -> SqlQuery:
        if name not in self._known:
            if name not in self._definitions:
                raise Mistake("a CTE cannot be read where it is")
            with self._inside(definition := self._definitions[name]):
                relation = self._defined(definition)
            # DuckDB plans a table better where it is read. But in a subquery, a name that we could
            # not resolve might find a column of the reader's own.
            if not isinstance(definition, StoredTable) or self.context.namer.has_loose_names:
                self._at_front.append(f"{name} AS NOT MATERIALIZED ({relation.sql})")
                relation = relation._replace(sql=f"FROM {name}")
            self._known[name] = relation
        return self._known[name]

    def _defined(self, definition: Definition) -> SqlQuery:
        match definition:
            case GivenRows(sql, columns):
                return SqlQuery(sql, tuple(Output(c.name, types.declared(c.type)) for c in columns))
            case StoredTable():
                relation = self._checked(lambda: tables.protected(definition, self.context))
                relation = relation._replace(
                    unread=tuple(c.name for c in definition.declared or ())
                )
            case ViewQuery(_, query, columns):
                relation = _renamed(self._checked(lambda: self.query(query, defers=True)), columns)
                return seals.private(relation)
        return seals.private(relation) if relation.is_risky else relation


def _renamed(relation: SqlQuery, names: list[str] | tuple[str, ...]) -> SqlQuery:
    if not names:
        return relation
    if relation.columns is None:  # then DuckDB renames them, and their types stay unknown
        listed = ", ".join(map(double_quoted, names))
        sql = f"SELECT {listed} FROM ({relation.sql}) AS renamed({listed})"
        return relation._replace(
            sql=sql, columns=tuple(Output(each, types.UNKNOWN) for each in names)
        )
    if len(names) != len(relation.columns):
        raise Mistake(f"{len(names)} names are given to {len(relation.columns)} columns")
    pairs = zip(relation.columns, names, strict=True)
    return relation._replace(columns=tuple(each._replace(name=name) for each, name in pairs))


def _is_plain_step(step: exp.Expr, last: exp.Expr) -> bool:
    is_alike = bool(step.args.get("distinct")) == bool(last.args.get("distinct"))
    return is_alike and not any(map(step.args.get, (*_MODIFIERS, "with_")))
