"""Follows values and rows through the clauses of one query."""

from dataclasses import replace
from typing import Protocol

from sqlglot import exp

from policycore.unknowns import is_unknown

from . import names
from .hiding import is_hidden_by_a_view, is_meant_as_a_mask
from .metrics import is_metric_query
from .model import Body, UnreadableBody
from .qualifying import called_function, is_unknown_call
from .relations import (
    COMPUTED,
    CONSTANT,
    OPAQUE,
    UNTRACED,
    Relation,
    Trace,
    Traced,
    derived_from,
    one_of,
    side_by_side,
)
from .scopes import Sources, TraceScope
from .simplifying import is_always_true
from .syntax import cited, to_sql
from .trees import bare, conjuncts, is_star

_PREDICATE_CLAUSES = ("where", "having", "qualify")
_ARRANGING_CLAUSES = ("distinct", "group", "order", "sort", "cluster", "distribute")
_UNDERSTOOD_CLAUSES = frozenset(
    {"with_", "expressions", "from_", "joins", "laterals", "windows", "limit", "offset", "hint"}
    | {*_PREDICATE_CLAUSES, *_ARRANGING_CLAUSES}
)


class OutsideQuery(Protocol):
    """Resolves the tables and functions that a query names, and its tests of the caller."""

    def relation(self, name: str) -> Traced:
        """A table or a view."""

    def table_function(self, name: str) -> Traced:
        """The result of a table-valued function."""

    def function(self, name: str) -> Body | None:
        """A function's body."""

    def inline(self, tree: exp.Expr) -> exp.Expr:
        """A copy of an expression with its SQL functions inlined."""

    def resolve(self, tree: exp.Expr) -> exp.Expr:
        """An expression with its tests of the caller answered."""


class QueryTracer:
    """Traces a qualified query. Afterwards `filtered` says whether it may withhold rows.

    `equated` then holds the pairs of values that a condition on its rows tests for equality.
    `arranges` says whether a value may bear on the rows in a way that is not traced: the query
    groups, sorts, samples or removes duplicates, or some of its columns are not known.
    """

    def __init__(self, outside: OutsideQuery) -> None:
        self._outside = outside
        self.filtered = self.arranges = False
        self.equated: list[tuple[Trace, Trace]] = []
        self._subqueries: dict[int, Trace] = {}  # or nested ones would be traced exponentially

    def query(self, node: exp.Expr, scope: TraceScope) -> Relation:
        """The relation that a query yields."""
        if isinstance(node, exp.Select):
            relation = self._select(node, self._after_ctes(node, scope))
        elif isinstance(node, exp.SetOperation):
            relation = self._set_operation(node, self._after_ctes(node, scope))
        else:
            relation = self._sources(node, scope, scope).relation
        self.arranges |= bool(relation.unlisted) or is_metric_query(node)
        return relation

    def _after_ctes(self, node: exp.Expr, scope: TraceScope) -> TraceScope:
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else ():
            if clause and clause.recursive and isinstance(cte.this, exp.Union):
                relation = self._recursive_cte(cte, scope)
            else:
                relation = self.query(cte.this, scope).renamed(cte.alias_column_names)
            scope = scope.with_cte(cte.alias, relation)
        return scope

    def _recursive_cte(self, cte: exp.CTE, scope: TraceScope) -> Relation:
        """Begin with the non-recursive part, and feed the result back until it stops changing."""
        known = self.query(cte.this.this, scope).renamed(cte.alias_column_names)
        while True:
            grown = known.stacked_on(self.query(cte.this, scope.with_cte(cte.alias, known)))
            if grown.unlisted or grown == known:
                return grown
            known = grown

    def _set_operation(self, node: exp.SetOperation, scope: TraceScope) -> Relation:
        chain = [node]  # a loop, since generated views may unite hundreds of tables
        while isinstance(first := chain[-1].this, exp.SetOperation) and not first.ctes:
            chain.append(first)
        result = self.query(first, scope)
        for operation in reversed(chain):
            other = self.query(operation.expression, scope)
            self.arranges |= bool(operation.args.get("distinct") or operation.args.get("by_name"))
            if not isinstance(operation, exp.Union):  # it compares every column
                self.filtered |= any(each.personal for each in result.values() + other.values())
            if isinstance(operation, exp.Except):
                self.filtered |= other.personal
            elif operation.args.get("by_name"):
                result = side_by_side([result, other]).blurred()
            else:
                result = result.stacked_on(other)
        self._keep_first(node, TraceScope().inside(_single("", result)), result)
        return result

    def _select(self, select: exp.Select, outer: TraceScope) -> Relation:
        if any(value and key not in _UNDERSTOOD_CLAUSES for key, value in select.args.items()):
            raise UnreadableBody(f"cannot follow the columns of {cited(to_sql(select))}")
        source = select.args.get("from_")
        sources = self._sources(source.this, outer, outer) if source else Sources()
        sources = self._after_joins(select, sources, outer)
        aliases: dict[str, Trace] = {}  # filled as we go: an output may use the ones before it
        windows = {window.name.lower(): window for window in select.args.get("windows") or ()}
        scope = replace(outer.inside(sources), aliases=aliases, windows=windows)
        outputs = []
        for output in select.expressions:
            outputs.append(self._output(output, scope))
            if isinstance(output, exp.Alias | exp.Aliases):
                aliases.update(outputs[-1].listed)
        conditions = [clause.this for key in _PREDICATE_CLAUSES if (clause := select.args.get(key))]
        tested = [self._keep_rows(condition, scope) for condition in conditions]
        result = side_by_side(outputs).made_personal(sources.relation.personal or any(tested))
        self._keep_first(select, scope, result)
        return result

    def _keep_first(self, query: exp.Expr, scope: TraceScope, result: Relation) -> None:
        """Under LIMIT or OFFSET, an order that rests on the caller decides which rows there are."""
        self.arranges |= any(map(query.args.get, _ARRANGING_CLAUSES))
        bounds = [bound for key in ("limit", "offset") if (bound := query.args.get(key))]
        if not bounds:
            return
        self.filtered |= any(self._value(bound, scope).personal for bound in bounds)
        self.filtered |= result.personal  # rows that the caller gains push others out
        for key in order.expressions if (order := query.args.get("order")) else ():
            values = [self._value(key.this, scope)]
            if isinstance(key.this, exp.Literal | exp.Var | exp.Column):  # may mean any output
                by_name = result.get(key.this.name.lower())
                is_any = by_name is None and (key.this.is_int or key.this.name.upper() == "ALL")
                values += result.values() if is_any else filter(None, [by_name])
            self.filtered |= any(value.personal for value in values)

    def _output(self, output: exp.Expr, scope: TraceScope) -> Relation:
        if is_star(output):
            return scope.star(output)
        if _is_placeholder(output):
            return OPAQUE
        expression = output.this if isinstance(output, exp.Alias | exp.Aliases) else output
        value = self._value(expression, scope)
        if _generates_rows(bare(expression)):
            self.filtered |= value.personal
            if expression is output:
                return Relation((), lambda _name: value)
        return Relation(tuple((name, value) for name in names.output_names(output)))

    def _sources(self, node: exp.Expr, outer: TraceScope, lateral: TraceScope) -> Sources:
        """One item of FROM. `lateral` is the scope that includes the items before it."""
        name: names.Parts = ()
        if isinstance(node, exp.Subquery):
            sources = self._sources(node.this, self._after_ctes(node, outer), lateral)
            self._keep_first(node, outer.inside(sources), sources.relation)
        elif isinstance(node, exp.Select | exp.SetOperation):
            return _single("", self.query(node, outer))
        elif isinstance(node, exp.Stream):
            sources = self._sources(node.this, outer, lateral)
        else:
            if isinstance(node, exp.Table) and not names.table_function(node):
                name = names.table_parts(node)
            relation = self._source(node, outer, lateral)
            sources = Sources(relation, ((name, relation),))
        if node.alias:
            sources = _single(node.alias, sources.relation.renamed(node.alias_column_names))
        for pivot in node.args.get("pivots") or ():
            self.filtered |= self._value(pivot, outer.inside(sources)).personal
            sources = _single(pivot.alias, sources.relation.blurred())
        self.arranges |= bool(sources.relation.unlisted or node.args.get("sample"))
        return self._after_joins(node, sources, outer)

    def _source(self, node: exp.Expr, outer: TraceScope, lateral: TraceScope) -> Relation:
        if isinstance(node, exp.Values):
            return self._values(node, lateral)
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return self.query(node.this, lateral)
        if isinstance(node, exp.Lateral) or (
            isinstance(node, exp.Table) and names.table_function(node)
        ):
            call = node.this.expression if isinstance(node.this, exp.Dot) else node.this
            return self._table_function(call, node.alias_column_names, lateral)
        if not isinstance(node, exp.Table):
            raise UnreadableBody(f"cannot follow the columns of {cited(to_sql(node))}")
        if names.table_path(node):
            return OPAQUE
        if node.db:
            return self._read(self._outside.relation(".".join(names.table_parts(node))))
        return outer.ctes.get(node.name.lower(), OPAQUE)

    def _read(self, traced: Traced) -> Relation:
        relation, filtered = traced
        self.filtered |= filtered
        return relation

    def _values(self, node: exp.Values, scope: TraceScope) -> Relation:
        rows = [[self._value(cell, scope) for cell in row.expressions] for row in node.expressions]
        columns = enumerate(zip(*rows, strict=False), start=1)
        return Relation(tuple((f"col{number}", one_of(cells)) for number, cells in columns))

    def _table_function(self, call: exp.Expr, columns: list[str], scope: TraceScope) -> Relation:
        arguments = [self._value(argument, scope) for argument in call.iter_expressions()]
        value = derived_from(arguments if _generates_rows(call) else [COMPUTED, *arguments])
        self.filtered |= value.personal
        if function := called_function(call):
            result = self._read(self._outside.table_function(function))
            is_fed = any(each.sources != frozenset() for each in arguments)
            return side_by_side([result, Relation((("", value),))]).blurred() if is_fed else result
        if names.builtin_name(call) == names.CHANGES_FUNCTION:
            return self._read(self._outside.relation(".".join(names.changed_table(call)))).blurred()
        if is_unknown_call(call) or names.builtin_name(call) in names.FILE_FUNCTIONS:
            self.filtered |= is_unknown_call(call)
            return OPAQUE
        if columns:
            return Relation(tuple((column, value) for column in columns))
        return Relation((), lambda _name: value)

    def _after_joins(self, node: exp.Expr, sources: Sources, outer: TraceScope) -> Sources:
        for join in node.args.get("joins") or ():
            other = self._sources(join.this, outer, outer.inside(sources))
            joined = _joined(sources, other, join)
            condition = join.args.get("on")
            personal = bool(condition) and self._keep_rows(condition, outer.inside(joined))
            # USING compares its columns just as ON would.
            for key in _join_keys(sources, other, join):
                ours, theirs = (s.relation.get(key.lower()) or UNTRACED for s in (sources, other))
                self.filtered |= ours.personal or theirs.personal
                self.equated.append((ours, theirs))
            if join.kind == "ANTI":
                self.filtered |= personal or other.relation.personal
            if join.side and (personal or other.relation.personal or sources.relation.personal):
                # A later IS NULL turns an outer join into an anti join.
                left = sources if join.side == "LEFT" else _with_personal_values(sources)
                right = other if join.side == "RIGHT" else _with_personal_values(other)
                joined = _joined(left, right, join)
            if join.kind not in ("SEMI", "ANTI"):
                sources = joined
            personal |= other.relation.personal
            sources = replace(sources, relation=sources.relation.made_personal(personal))
        for view in node.args.get("laterals") or ():
            sources = sources.joined(self._sources(view, outer, outer.inside(sources)), [], "")
        return sources

    def _keep_rows(self, condition: exp.Expr, scope: TraceScope) -> bool:
        """Note whether a condition may withhold rows, and return whether it tests the caller."""
        try:
            inlined = self._outside.inline(condition)
        except UnreadableBody:
            self.filtered = True
            return True
        personal = False
        for conjunct in conjuncts(inlined, bare):
            resolved = self._outside.resolve(conjunct)
            if self._derivation(resolved, scope).personal or names.tests_caller(conjunct):
                personal = True
                self.filtered |= not is_always_true(resolved)
            self._note_equalities(resolved, scope)
        return personal

    def _note_equalities(self, condition: exp.Expr, scope: TraceScope) -> None:
        for node in condition.walk(prune=lambda node: isinstance(node, exp.Query)):
            if isinstance(node, exp.EQ | exp.NullSafeEQ | exp.In) and node.this.find(exp.Column):
                operands = [self._operand(each, scope) for each in node.iter_expressions()]
                self.equated += [(operands[0], each) for each in operands[1:] if each != CONSTANT]

    def _operand(self, node: exp.Expr, scope: TraceScope) -> Trace:
        """current_user() counts as a constant: it shows no column, and no reader can vary it."""
        if names.is_user(bare(node)):
            return CONSTANT
        is_query = isinstance(node, exp.Query) and id(node) in self._subqueries
        return self._subqueries[id(node)] if is_query else self._derivation(node, scope)

    def _value(self, expression: exp.Expr, scope: TraceScope) -> Trace:
        if isinstance(expression, exp.Column):
            return self._derivation(expression, scope)
        try:
            inlined = self._outside.inline(expression)
        except UnreadableBody:
            return UNTRACED._replace(personal=True)
        value = self._derivation(resolved := self._outside.resolve(inlined), scope)
        is_mask = value.exposure == "depends" and is_meant_as_a_mask(expression)
        if is_mask and is_hidden_by_a_view(inlined, resolved, scope.column):
            value = value._replace(exposure="masked")
        return value._replace(personal=value.personal or names.tests_caller(inlined))

    def _derivation(self, tree: exp.Expr, scope: TraceScope) -> Trace:
        """The value of an expression that has been inlined and resolved."""
        tree = bare(tree)
        if isinstance(tree, exp.Column) and not is_star(tree):
            return scope.column(tree)
        nodes = tree.walk(prune=lambda node: isinstance(node, exp.Column | exp.Star | exp.Query))
        return derived_from([value for node in nodes for value in self._inputs(node, scope)])

    def _inputs(self, node: exp.Expr, scope: TraceScope) -> list[Trace]:
        """What one node brings to an expression, apart from what its children do."""
        if is_star(node):
            counts_rows = isinstance(node.parent, exp.Count) and isinstance(node, exp.Star)
            return [COMPUTED] if counts_rows else scope.star(node).values()
        if isinstance(node, exp.Column):
            return [scope.column(node)]
        if isinstance(node, exp.Query):
            self._subqueries[id(node)] = self._subquery(node, scope)
            return [self._subqueries[id(node)]]
        if _is_placeholder(node):
            return [UNTRACED]
        if is_unknown_call(node):
            return [self._unknown_call(node)]
        if isinstance(node, exp.Window) and (named := scope.windows.get(node.alias.lower())):
            return [self._value(named, scope)]
        if isinstance(node, exp.Func) and not isinstance(node, exp.Array):
            is_over_rows = isinstance(node, exp.AggFunc) and not node.find(exp.Column)
            if is_over_rows or next(node.iter_expressions(), None) is None:
                return [COMPUTED]
        return []

    def _subquery(self, query: exp.Expr, scope: TraceScope) -> Trace:
        relation = self.query(query, scope)
        value = derived_from([] if isinstance(query.parent, exp.Exists) else relation.values())
        if not value.sources:
            value = one_of([value, COMPUTED])  # even a constant tells whether a row was found
        return value._replace(personal=value.personal or relation.personal)

    def _unknown_call(self, call: exp.Expr) -> Trace:
        """A Python function or a built-in sees only its arguments. A missing one could see more."""
        name = called_function(call)
        is_missing = name and not names.builtin_name(call) and not self._outside.function(name)
        return (UNTRACED if is_missing else COMPUTED)._replace(personal=True)


def _single(alias: str, relation: Relation) -> Sources:
    return Sources(relation, (((alias.lower(),), relation),))


def _with_personal_values(sources: Sources) -> Sources:
    named = tuple((name, relation.with_personal_values()) for name, relation in sources.named)
    return Sources(sources.relation.with_personal_values(), named)


def _generates_rows(node: exp.Expr) -> bool:
    is_known_to_sqlglot = isinstance(node, exp.Explode | exp.Inline | exp.Stack)
    return is_known_to_sqlglot or names.builtin_name(node) == "inline_outer"


def _is_placeholder(node: exp.Expr) -> bool:
    """A ${name} that was given no value may stand for any SQL, even several columns."""
    return isinstance(node, exp.Parameter) or (
        isinstance(node, exp.Column) and is_unknown(node.name)
    )


def _join_keys(left: Sources, right: Sources, join: exp.Join) -> list[str]:
    if join.method == "NATURAL":
        return [name for name, _ in left.relation.columns if name.lower() in right.relation.listed]
    return [key.name for key in join.args.get("using") or ()]


def _joined(left: Sources, right: Sources, join: exp.Join) -> Sources:
    joined = left.joined(right, _join_keys(left, right, join), join.side)
    if join.method == "NATURAL" and joined.relation.unlisted:
        return replace(joined, relation=joined.relation.blurred())  # which columns are shared?
    return joined
