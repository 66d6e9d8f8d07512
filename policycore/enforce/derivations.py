"""Reads from a definition or a write which columns of which tables feed its target."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlglot import exp

from policycore.bodies.inlining import Inliner
from policycore.bodies.model import Body, UnreadableBody
from policycore.bodies.qualifying import qualified
from policycore.bodies.queries import QueryTracer
from policycore.bodies.relations import OPAQUE, Relation, Traced, Value
from policycore.bodies.scopes import Scope
from policycore.bodies.syntax import guarded
from policycore.bodies.tracing import Tracer
from policycore.decision.estate import Estate
from policycore.decision.reader import EstateReader
from policycore.enforce.statements import full_name, target_of

_Flow = tuple[str, str, str, str]  # as `flows.Flow`


class Derivations:
    """A `bodies.queries.Estate` in which views are not looked into, so each step shows."""

    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._reader = EstateReader(estate, "", "")
        self._inliner = Inliner(self._reader.function)

    def of_body(self, target: str, body: Body) -> set[_Flow]:
        with guarded():
            query = qualified(body)
            return {
                *self._tables(query, target),
                *self._columns(query, target, self._names(target)),
            }

    def of_write(self, statement: exp.Expr) -> set[_Flow]:
        if (table := target_of(statement)) is None:
            return set()
        target = full_name(table)
        found = set(self._tables(statement, target))
        for query, columns in self._as_queries(statement, table):
            if clause := statement.args.get("with_"):
                query = exp.Select(
                    expressions=[exp.Star()],
                    from_=exp.From(this=exp.Subquery(this=query)),
                    with_=clause.copy(),
                )
            found.update(self._columns(query, target, columns))
        return {flow for flow in found if flow[:2] != flow[2:]}

    def _as_queries(
        self, statement: exp.Expr, table: exp.Table
    ) -> Iterator[tuple[exp.Expr, Sequence[str]]]:
        """Each query whose outputs a write stores, with their columns if not by name."""
        declared = self._names(full_name(table))
        if isinstance(statement, exp.Insert):
            listed = [each.name for each in statement.this.expressions]
            by_name = statement.args.get("by_name")
            if statement.expression and (by_name or listed or declared):
                yield statement.expression.copy(), () if by_name else listed or declared
            return
        source = statement.args.get("using")
        columns: list[str]
        for action in statement.find_all(exp.Update, exp.Insert):
            sources = [source] if isinstance(action, exp.Insert) else [table, source]
            if isinstance(action.this, exp.Star) or any(
                each.is_star for each in action.expressions
            ):
                columns, outputs, sources = [], [exp.Star()], [source]
            elif isinstance(action, exp.Insert):
                columns = (
                    [each.name for each in action.this.expressions] if action.this else declared
                )
                outputs = action.expression.expressions if action.expression else []
            else:
                pairs = [each for each in action.expressions if isinstance(each, exp.EQ)]
                columns, outputs = (
                    [each.this.name for each in pairs],
                    [each.expression for each in pairs],
                )
            if outputs and (copies := [each.copy() for each in sources if each]):
                joins = [exp.Join(this=each) for each in copies[1:]]
                expressions = [each.copy() for each in outputs]
                yield (
                    exp.Select(
                        expressions=expressions, from_=exp.From(this=copies[0]), joins=joins
                    ),
                    columns,
                )

    def _tables(self, tree: exp.Expr, target: str) -> Iterator[_Flow]:
        for source in self._read_by(tree):
            if source != target:
                yield source, "", target, ""

    def _read_by(self, tree: exp.Expr) -> set[str]:
        if tree.find(exp.Anonymous):
            with suppress(UnreadableBody):
                tree = self.inline(tree)
        tables = tree.find_all(exp.Table)
        return {
            full_name(each)
            for each in tables
            if each.catalog and isinstance(each.this, exp.Identifier)
        }

    def _columns(self, query: exp.Expr, target: str, renamed: Sequence[str]) -> Iterator[_Flow]:
        try:
            relation = QueryTracer(self).query(query, Scope())
        except UnreadableBody:
            return
        if relation.unlisted:
            # SELECT * of a table with no list of columns. Those that have tags are known to exist.
            tagged = (
                row[1]
                for source in self._read_by(query)
                for each in {
                    source,
                    *self._estate.evaluator.answers("depends_on", source, "SELECT", None),
                }
                for row in self._estate.store.with_value("column_tag", 0, each)
            )
            candidates = () if renamed else {*relation.listed, *tagged}
            outputs = [(name, relation.get(name)) for name in candidates]
        else:
            outputs = list(relation.renamed(renamed).columns)
        for name, value in outputs:
            for source, column in (value and value.sources) or ():
                yield source, column, target, name.lower()

    def _names(self, table: str) -> list[str]:
        return [column.name for column in self._reader.columns(table) or ()]

    def relation(self, name: str) -> Traced:
        def value(column: str) -> Value:
            return Value("clear", frozenset({(name, column)}))

        columns = self._names(name) or self._implied_names(name)
        listed = tuple((column, value(column.lower())) for column in columns)
        return Relation(listed, None if listed else value), False

    def _implied_names(self, name: str) -> list[str]:
        """The columns of a view or a copy that was made with SELECT *."""
        tracer = Tracer(_Definitions(self._estate, "", ""), every_branch=True)
        relation, _ = tracer.relation(name)
        return [] if relation.unlisted else [column for column, _ in relation.columns]

    def table_function(self, name: str) -> Traced:
        return OPAQUE, False

    def function(self, name: str) -> Body | None:
        return self._reader.function(name)

    def inline(self, tree: exp.Expr) -> exp.Expr:
        return self._inliner.inline(tree)

    def resolve(self, tree: exp.Expr) -> exp.Expr:
        return tree


class _Definitions(EstateReader):
    """Takes whatever has a query for a view."""

    def view(self, name: str) -> Body | None:
        return None if self.columns(name) else self._definition(name)
