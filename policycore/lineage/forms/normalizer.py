"""One of sqlglot's queries as a `QueryForm`, with all that it selects from merged into it."""

from collections.abc import Callable, Mapping
from typing import Protocol

from sqlglot import exp

from policycore.lineage.forms.frames import NamedOutputs, Outputs, QueryFrame
from policycore.lineage.forms.term_builder import NameResolver, TermBuilder
from policycore.lineage.forms.terms import (
    NO_TABLE,
    NULL,
    TRUE,
    Input,
    Key,
    QueryForm,
    Summary,
    Term,
    by_position,
    closed,
    connected,
    opaque,
    renamed_by_position,
    unordered,
    with_keys,
)
from policycore.sql import names
from policycore.sql.model import UnreadableBody
from policycore.sql.qualifying import called_function

RENAMED = "renamed"  # in the meta of a table: the name that it has since been given

_CLAUSES = frozenset(
    {"with_", "expressions", "from_", "joins", "laterals", "windows", "where", "having", "qualify"}
    | {"distinct", "group", "order", "sort", "cluster", "distribute", "limit", "offset", "hint"}
)
_PARTS_OF_A_SOURCE = frozenset({"this", "db", "catalog", "alias", "hints"})
_GENERATORS = (exp.Explode, exp.Inline, exp.Stack)

_Ctes = Mapping[str, Callable[[Mapping[str, int]], QueryForm]]  # given the keys that are taken


class FormSource(Protocol):
    def relation(self, name: str) -> QueryForm:
        """A table or a view."""

    def files(self, path: str) -> Term:
        """What lies at a path."""

    def called(self, name: str, is_one_word: bool) -> Term | None:
        """A function that was not inlined, or None for a built-in."""


class Normalizer:
    """Normalizes the queries in one scope. Raises `UnreadableBody` for what it cannot."""

    def __init__(
        self, forms: FormSource, frame: QueryFrame | None, ctes: _Ctes | None = None
    ) -> None:
        self._forms = forms
        self._frame = frame
        self._ctes = ctes or {}

    def query(self, node: exp.Expr, used: Mapping[str, int] | None = None) -> QueryForm:
        """The form of a query in this scope, with keys other than those that are `used`."""
        used = used or (self._frame.used if self._frame else {})
        here = self._after_ctes(node)
        if isinstance(node, exp.SetOperation):
            return here._set_operation(node, used)
        if isinstance(node, exp.Subquery) and _says_only(node, {"this", "with_"}):
            return here.query(node.this, used)
        if not isinstance(node, exp.Select):
            node = exp.Select(expressions=[exp.Star()], from_=exp.From(this=node.copy()))
        if not _says_only(node, _CLAUSES):
            raise UnreadableBody("the query has a clause that is not understood")
        return _Select(self._forms, QueryFrame(self._frame, used), here._ctes).of(node)

    def _after_ctes(self, node: exp.Expr) -> "Normalizer":
        here, clause = self, node.args.get("with_")
        for cte in clause.expressions if clause else ():
            tables = (each for each in cte.this.find_all(exp.Table) if not each.db)
            if clause and clause.recursive and any(names.cte_of(each) is cte for each in tables):
                raise UnreadableBody("the query is recursive")
            ctes = {**here._ctes, cte.alias.lower(): here._cte(cte)}
            here = Normalizer(self._forms, self._frame, ctes)
        return here

    def _cte(self, cte: exp.CTE) -> Callable[[Mapping[str, int]], QueryForm]:
        def translated(used: Mapping[str, int] | None = None) -> QueryForm:
            query = self.query(cte.this, used)
            return renamed_by_position(query, cte.alias_column_names, used)

        if self._frame is not None:  # it may refer to the enclosing query
            return translated
        once = translated()
        return lambda used: _avoiding(once, used)

    def _set_operation(self, node: exp.SetOperation, used: Mapping[str, int]) -> QueryForm:
        operands, last = [node.expression], node
        while _continues(last.this, node):  # a loop, since hundreds of tables may be united
            last = last.this
            operands.append(last.expression)
        queries = [self.query(each, used) for each in (last.this, *reversed(operands))]
        if node.args.get("limit") or node.args.get("offset"):
            raise UnreadableBody("the first rows of a union are not followed")
        is_by_name, is_distinct = bool(node.args.get("by_name")), bool(node.args.get("distinct"))
        is_aligned = is_by_name or len({len(each.outputs) for each in queries}) == 1
        if not (isinstance(node, exp.Union) and is_aligned and all(q.is_listed for q in queries)):
            is_by_position = queries[0].is_listed and not is_by_name
            content = queries if is_by_position else [each.named() for each in queries]
            listed = [name for name, _ in queries[0].outputs] if is_by_position else []
            return opaque(node.key, is_by_name, is_distinct, *content, names=listed, used=used)
        frame = QueryFrame(self._frame, used)
        stacked = [frame.nest(each)[1] for each in queries]
        if is_by_name:
            by_name = [dict(each) for each in stacked]
            listed = list({name: None for each in stacked for name, _ in each})
            stacked = [[(name, each.get(name, NULL)) for name in listed] for each in by_name]
        outputs = [
            (cells[0][0], unordered("each", (term for _, term in cells)))
            for cells in zip(*stacked, strict=True)
        ]
        groups = unordered("set", (term for _, term in outputs)) if is_distinct else None
        return QueryForm(frame.inputs, outputs, summary=Summary(groups), is_union=True)


class _Select:
    """One SELECT. It is also the `NameResolver` of the expressions in it."""

    def __init__(self, forms: FormSource, frame: QueryFrame, ctes: _Ctes) -> None:
        self._forms = forms
        self._frame = frame
        self._ctes = ctes
        self._expressions = TermBuilder(self)

    def of(self, select: exp.Select) -> QueryForm:
        frame, joins = self._frame, select.args.get("joins") or []
        # Around these joins, neither the order of the inputs nor a condition may be moved.
        is_rigid = any(join.side in ("RIGHT", "FULL") for join in joins)
        if source := select.args.get("from_"):
            frame.columns = NamedOutputs(self._source(source.this, "FIRST" * is_rigid)[1])
        for position, join in enumerate(joins):
            self._join(join, f"{position} " * is_rigid)
        for view in select.args.get("laterals") or ():
            frame.columns = NamedOutputs([*frame.columns.outputs, *self._source(view, "")[1]])
        frame.windows = {each.name.lower(): each for each in select.args.get("windows") or ()}
        frame.where.append(self._clause(select, "where"))
        outputs = [each for output in select.expressions for each in self._output(output)]
        plain, summary = frame.query(outputs), self._summary(select, outputs)
        if summary == Summary():
            return _hoisted(plain, frame.used) or plain
        return QueryForm(plain.inputs, outputs, plain.where, plain.filters, summary)

    def _clause(self, select: exp.Select, key: str) -> Term:
        clause = select.args.get(key)
        return self._expressions.condition(clause and clause.this)

    def _output(self, output: exp.Expr) -> Outputs:
        if isinstance(output, exp.Star | exp.Column) and output.is_star:
            return self.star(output)
        is_named = isinstance(output, exp.Alias | exp.Aliases)
        expression = output.this if is_named else output
        listed = [each.lower() for each in names.output_names(output)]
        if isinstance(expression, _GENERATORS):
            return self._generated(self._expressions.term(expression), listed * is_named, "")[1]
        term = self._expressions.term(expression)
        if window := output.meta.get("window"):  # of a metric view's measure
            term = Term("window", term, window)
        if is_named:
            self._frame.aliases[listed[0]] = term
        return [(name, term if len(listed) == 1 else Term("part", term, name)) for name in listed]

    def _summary(self, select: exp.Select, outputs: Outputs) -> Summary:
        def key(node: exp.Expr) -> Term:
            if node.is_int and 0 < int(node.name) <= len(outputs):
                return outputs[int(node.name) - 1][1]
            return self._expressions.term(node)

        kept = connected("and", [self._clause(select, "having"), self._clause(select, "qualify")])
        own = select.walk(prune=lambda node: isinstance(node, exp.Query) and node is not select)
        spanning = [node for node in own if isinstance(node, exp.AggFunc | exp.Window)]
        keys = [term for _, term in outputs] if select.args.get("distinct") else None
        if group := select.args.get("group"):
            keys = [*(keys or ()), *map(key, group.expressions)]
            if group.args.get("all"):
                keys += (t for _, t in outputs if all(each.op != "over rows" for each in t.walk()))
            if not _says_only(group, {"expressions", "all"}):
                keys.append(self._expressions.term(group))
        elif any(not node.find_ancestor(exp.Window) for node in spanning if node.key != "window"):
            keys = keys or []
        first = None
        if select.args.get("limit") or select.args.get("offset"):
            order = select.args.get("order") or select.args.get("sort")
            sorting = [
                Term("by", key(each.this), *map(bool, map(each.args.get, ("desc", "nulls_first"))))
                for each in (order.expressions if order else ())
            ]
            named = order.find_all(exp.Column) if order else ()
            by_alias = [self._frame.aliases.get(each.name.lower()) for each in named]
            limit, offset = (
                bound and self._expressions.term(bound.expression or bound)
                for bound in map(select.args.get, ("limit", "offset"))
            )
            first = Term("first", Term("list", *sorting, *by_alias), offset, limit)
        groups = None if keys is None else unordered("set", keys)
        return Summary(groups, bool(spanning), kept, first)

    def _join(self, join: exp.Join, position: str) -> None:
        frame, left = self._frame, self._frame.columns
        kind = join.kind if join.kind in ("SEMI", "ANTI") else join.side
        key, outputs = self._source(join.this, position + kind)
        right = NamedOutputs(outputs)
        shared = [each.name.lower() for each in join.args.get("using") or ()]
        if join.method == "NATURAL":
            if any(term.op == "others" for _, term in [*left.outputs, *outputs]):
                raise UnreadableBody("cannot tell which columns a natural join compares")
            shared = [name for name, _ in left.outputs if right.meanings(name)[1]]
        pairs = [(left.get(name), right.get(name)) for name in shared]
        merged = [
            (name, Term("either", *pair) if kind in ("RIGHT", "FULL") else pair[0])
            for name, pair in zip(shared, pairs, strict=True)
        ]
        frame.columns = NamedOutputs(
            [*merged, *left.without(set(shared)), *right.without(set(shared))]
        )
        tests = [unordered("eq", pair) for pair in pairs]
        on = connected("and", [*tests, self._expressions.condition(join.args.get("on"))])
        if key and (position or kind):
            frame.inputs[key] = frame.inputs[key]._replace(on=on)
        else:
            frame.where.append(on)
        if kind in ("SEMI", "ANTI"):
            frame.columns = left

    def _source(self, node: exp.Expr, join: str) -> tuple[Key | None, Outputs]:
        """Add one item of FROM. Its key is None if its own inputs were merged into this query."""
        frame, name = self._frame, names.Parts()
        alias = node.args.get("alias")
        listed = [each.lower() for each in node.alias_column_names]
        while isinstance(node, exp.Stream):
            node = node.this
        if isinstance(node, exp.Table) and not names.table_function(node):
            name = names.table_parts(node)
        key: Key | None = None
        if (query := self._relation(node)) is None:
            key, outputs = self._generated(self._produced(node), listed, join)
        elif frame.can_merge(query := renamed_by_position(query, listed, frame.used)) and not join:
            outputs = frame.merge(query)
        else:
            key, outputs = frame.nest(query, join)
        written = (alias.name if alias else node.alias).lower()
        frame.named.append(((written,) if written else name, NamedOutputs(outputs)))
        return key, outputs

    def _relation(self, node: exp.Expr) -> QueryForm | None:
        """A table, a view, a CTE or a subquery."""
        used = self._frame.used
        if isinstance(node, exp.Query | exp.Table) and not isinstance(node, exp.Select):
            is_plain = isinstance(node, exp.SetOperation) or _says_only(node, _PARTS_OF_A_SOURCE)
            if not is_plain:
                raise UnreadableBody(
                    "a pivot, a sample, a version or a nested join is not followed"
                )
        if isinstance(node, exp.Query):
            inner = node.this if isinstance(node, exp.Subquery) else node
            return Normalizer(self._forms, self._frame.outer, self._ctes).query(inner, used)
        if not isinstance(node, exp.Table) or names.table_function(node) or names.table_path(node):
            return None
        if node.db:
            name = node.meta.get(RENAMED) or ".".join(names.table_parts(node))
            return _avoiding(self._forms.relation(name), used)
        if node.name.lower() not in self._ctes:
            raise UnreadableBody("cannot tell which table is meant")
        return self._ctes[node.name.lower()](used)

    def _produced(self, node: exp.Expr) -> Term:
        """VALUES, files, a table function or a lateral subquery."""
        if isinstance(node, exp.Values):
            return unordered("set", map(self._expressions.term, node.expressions))
        call = node.this if isinstance(node, exp.Table | exp.Lateral) else node
        if isinstance(node, exp.Table) and (path := names.table_path(node)):
            return Term("files", node.db.lower(), self._forms.files(path))
        if names.builtin_name(call) in names.FILE_FUNCTIONS:
            path = names.constant_argument(call, "path")
            return Term("files", self._expressions.term(call), self._forms.files(path))
        if names.builtin_name(call) == names.CHANGES_FUNCTION:
            table = self._forms.relation(".".join(names.changed_table(call)))
            return Term("changes", self._expressions.term(call), closed(table.named()))
        if isinstance(call, exp.Query):
            return Normalizer(self._forms, self._frame, self._ctes).query(call).named()
        if isinstance(node, exp.Table) and node.db and (name := called_function(call)):
            arguments = map(self._expressions.term, call.expressions)
            return Term("call", self._forms.called(name, False), *arguments)
        return Term("produced", self._expressions.term(call), bool(node.args.get("outer")))

    def _generated(self, source: Term, listed: list[str], join: str) -> tuple[Key, Outputs]:
        key = self._frame.add(NO_TABLE, Input(source, join))
        return key, by_position(key, listed)

    # What `TermBuilder` asks

    def column(self, parts: names.Parts) -> Term:
        return self._frame.column(parts)

    def star(self, node: exp.Expr) -> Outputs:
        star, source = node, self._frame.columns
        if isinstance(node, exp.Column):
            star, qualifier = node.this, tuple(each.name.lower() for each in node.parts[:-1])
            if (found := self._frame.called(qualifier)) is None:
                raise UnreadableBody("the fields of a struct are not followed")
            source = found
        excepted = star.args.get("except_") or ()
        if not _says_only(star, {"except_"}) or any(each.table for each in excepted):
            raise UnreadableBody("only whole columns can be left out of *")
        return source.without({each.name.lower() for each in excepted})

    def subquery(self, query: exp.Expr, keeps_outputs: bool) -> Term:
        found = Normalizer(self._forms, self._frame, self._ctes).query(query)
        is_expression = found.rows == QueryForm({}).rows and len(found.outputs) == 1
        if keeps_outputs and is_expression and query.arg_key != "query":
            return found.outputs[0][1]
        return found if keeps_outputs else found.showing(())

    def window(self, name: str) -> exp.Expr | None:
        return self._frame.windows.get(name)

    def function(self, name: str, is_one_word: bool) -> Term | None:
        return self._forms.called(name, is_one_word)


def names_in(forms: FormSource, frame: QueryFrame) -> NameResolver:
    """For an expression that stands in no query."""
    return _Select(forms, frame, {})


def _avoiding(query: QueryForm, used: Mapping[str, int]) -> QueryForm:
    """The query with its keys renumbered, so that none clashes with those that are `used`."""
    if not any(used.values()):
        return query
    return with_keys(query, lambda key: Key(key.label, key.occurrence + used.get(key.label, 0)))


def _says_only(node: exp.Expr, keys: set[str] | frozenset[str]) -> bool:
    return all(key in keys for key, value in node.args.items() if value)


def _continues(operand: exp.Expr, union: exp.SetOperation) -> bool:
    """Whether the left operand is a union of the same sort, whose own operands may join ours."""
    is_alike = all(
        bool(operand.args.get(key)) == bool(union.args.get(key)) for key in ("distinct", "by_name")
    )
    is_bare = _says_only(operand, {"this", "expression", "distinct", "by_name"})
    return type(operand) is type(union) is exp.Union and is_alike and is_bare


def _hoisted(query: QueryForm, used: Mapping[str, int]) -> QueryForm | None:
    """The nested query itself, if this one only picks among its columns."""
    if len(query.inputs) != 1 or (query.where, query.filters) != (TRUE, TRUE):
        return None
    ((key, (inner, join, _)),) = query.inputs.items()
    picks = all(term.op == "column" and term.args[0] == key for _, term in query.outputs)
    if not (isinstance(inner, QueryForm) and picks) or join or sum(used.values()) > 1:
        return None
    return inner.showing((name, term.args[1]) for name, term in query.outputs)
