"""Translates an expression, node by node. A node with no entry here is refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlglot import exp

from policycore.sql import names
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited, to_sql
from policycore.sql.trees import branches, conjuncts
from policycore.sql.verbatim import Verbatim, builtin_call
from policycore.translation import (
    arithmetic,
    call_sites,
    calls,
    casts,
    choices,
    comparisons,
    headings,
    subqueries,
    types,
    values,
)
from policycore.translation.calls import CallSite
from policycore.translation.context import SqlContext, fields_of
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.headings import ARITHMETIC
from policycore.translation.rows import Order
from policycore.translation.scopes import FromScope
from policycore.translation.values import Value, using

_COMPARISONS = headings.COMPARISONS | {
    exp.NEQ: "<>",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
# These operators are in the table of functions, under these names.
_IN_THE_TABLE = headings.BITWISE | {exp.BitwiseNot: "~", exp.DPipe: "concat"}
# Without parentheses, each of these is a call unless a column has its name.
_BARE_CALLS = frozenset({"current_time", "localtime", "localtimestamp", "grouping__id"})


class Translator:
    """Translates the expressions that stand in one place."""

    def __init__(self, context: SqlContext) -> None:
        self.context, self.depth = context, context.depth

    def within(self, context: SqlContext) -> "Translator":
        return Translator(context)

    def value(self, node: exp.Expr) -> Value:
        if self.context.grouping and (key := self._key(node)):
            return key
        if handler := _HANDLERS.get(type(node)):
            return handler(self, node)
        if isinstance(node, call_sites.MODIFIERS) or builtin_call(node):
            return call_sites.value(self, node)
        raise Untranslatable(cited(to_sql(node)))

    def condition(self, node: exp.Expr) -> Value:
        return comparisons.condition(self.value(node))

    def conjuncts(self, node: exp.Expr | None) -> list[Value]:
        """The conditions that AND joins in a WHERE or the like, less those that always hold."""
        node = node.this if isinstance(node, exp.Where | exp.Having | exp.Qualify) else node
        found = map(self.condition, conjuncts(node) if node else ())
        return [each for each in found if each.constant is not True]

    def order(self, ordered: exp.Expr, value: Value | None = None) -> Order:
        direction = "DESC" if ordered.args.get("desc") else "ASC"
        nulls = "FIRST" if ordered.args.get("nulls_first") else "LAST"
        key = comparisons.sort_key(value or self.value(ordered.this))
        return Order(key, f"{direction} NULLS {nulls}")

    def composed(self, sql: str, operands: Mapping[str, Value]) -> Value:
        """See `CallSite.spark`."""
        tree = _parsed(sql)
        used = [column.name for column in tree.find_all(exp.Column)]
        repeated = {name: each for name, each in operands.items() if used.count(name) > 1}

        def body(**bound: Value) -> Value:
            variables = {**operands, **bound}
            context = replace(self.context, scope=FromScope(None), outputs={}, variables=variables)
            return Translator(replace(context, grouping=None)).value(tree)

        return using(body, **repeated)

    def apply(self, name: str, *arguments: Value) -> Value:
        return calls.translate(CallSite(name, self), arguments)

    def _key(self, node: exp.Expr) -> Value | None:
        """The GROUP BY key that this expression equals, if there is one."""
        grouping = self.context.grouping
        assert grouping
        if type(node) not in grouping.shapes:
            return None
        if key := grouping.by_node.get(node):
            return key
        if node.find(exp.AggFunc, exp.Query, exp.Window):
            return None
        try:
            return grouping.by_sql.get(Translator(self.context.before_grouping).value(node).sql)
        except Mistake:
            return None

    def _column(self, node: exp.Expr) -> Value:
        parts = [each.name for each in node.parts] if isinstance(node, exp.Column) else [node.name]
        if len(parts) == 1 and (name := parts[0].lower()) in _BARE_CALLS:
            found = self.context.find(parts, False)
            return found or self.value(_parsed(f"{name.replace('__', '_')}()"))
        return self.context.column(parts)

    def _dot(self, node: exp.Expr) -> Value:
        if not isinstance(node.expression, exp.Identifier):
            raise Untranslatable(cited(to_sql(node)))
        return fields_of(self.value(node.this), [node.expression.name])

    def _subscript(self, node: exp.Expr) -> Value:
        whole, *keys = map(self.value, (node.this, *node.expressions))
        has_fields = whole.type.name in ("struct", "array")
        if has_fields and len(keys) == 1 and isinstance(keys[0].constant, str):
            return fields_of(whole, [keys[0].constant])
        return self.apply("[]", whole, *keys)

    def _path(self, node: exp.Expr) -> Value:
        """`column:path`. The table gets each step as a pair of its kind and its text."""
        kinds = {exp.Identifier: "name", exp.Var: "all"}
        steps = tuple(
            (kinds.get(type(step), "key" if step.is_string else "index"), step.name)
            for step in node.expression.expressions
        )
        return self.apply(":", self.value(node.this), Value("NULL", types.VOID, constant=steps))

    def _literal(self, node: exp.Expr, sign: str = "") -> Value:
        value = values.number(sign + node.name) if node.is_number else values.text(node.name)
        return replace(value, is_literal=True)

    def _negative(self, node: exp.Expr) -> Value:
        if isinstance(node.this, exp.Literal) and node.this.is_number:
            return self._literal(node.this, "-")
        return self.apply("negative", self.value(node.this))

    def _interval(self, node: exp.Expr) -> Value:
        unit = node.args.get("unit")
        units = " to ".join(each.name.lower() for each in unit.find_all(exp.Var)) if unit else ""
        return self.apply("interval", values.text(node.name), values.text(units))

    def _cast(self, node: exp.Expr) -> Value:
        value = self.value(node.this)
        found = casts.cast(value, types.of_node(node.args["to"]), isinstance(node, exp.TryCast))
        return replace(found, is_literal=bool(node.meta_get(names.TYPED_CONSTANT)))

    def _arithmetic(self, node: exp.Expr) -> Value:
        chain: list[exp.Expr] = []
        while type(node) in ARITHMETIC and not (chain and self.context.grouping):
            chain.append(node)  # a long sum leans left, and would exhaust the stack
            node = node.this
        left = self.value(node)
        for step in reversed(chain):
            sign, right = ARITHMETIC[type(step)], self.value(step.expression)
            compute = arithmetic.compute if arithmetic.takes(left, right) else self.apply
            left = compute(sign, left, right)
        return left

    def _comparison(self, node: exp.Expr) -> Value:
        sides = self.value(node.this), self.value(node.expression)
        return comparisons.compare(_COMPARISONS[type(node)], *sides)

    def _connector(self, node: exp.Expr) -> Value:
        """AND or OR. If a constant decides it, the other operands need not be translatable."""
        operands, refusals = self._each_that_can_be(list(node.flatten(unnest=False)))
        found = comparisons.connect(node.key.upper(), [each for each in operands if each])
        if refusals and found.constant is not isinstance(node, exp.Or):
            raise refusals[0]
        return found

    def _not(self, node: exp.Expr) -> Value:
        return comparisons.negated(self.condition(node.this))

    def _is(self, node: exp.Expr) -> Value:
        value, test = self.value(node.this), self.value(node.expression)
        if test.constant is None:
            found = comparisons.is_null(value)
        else:
            found = comparisons.compare("IS NOT DISTINCT FROM", comparisons.condition(value), test)
        return comparisons.negated(found) if node.args.get("negate") else found

    def _between(self, node: exp.Expr) -> Value:
        value, low, high = (self.value(node.args[key]) for key in ("this", "low", "high"))
        return self.composed("v >= low AND v <= high", {"v": value, "low": low, "high": high})

    def _in(self, node: exp.Expr) -> Value:
        if query := node.args.get("query"):
            sought = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
            found = subqueries.contains(self.context, query, list(map(self.value, sought)))
            return _never_null(found, node)
        return comparisons.is_among(self.value(node.this), list(map(self.value, node.expressions)))

    def _like(self, node: exp.Expr) -> Value:
        escape = [self.value(node.expression)] if isinstance(node, exp.Escape) else []
        node = node.this if escape else node
        patterns, is_negated = node.expression, node.args.get("negate")

        def test(subject: Value, pattern: exp.Expr) -> Value:
            found = self.apply(node.key, subject, self.value(pattern), *escape)
            return comparisons.negated(found) if is_negated else found

        if not isinstance(patterns, exp.Any | exp.All):
            return test(self.value(node.this), patterns)
        listed = patterns.this.expressions or [patterns.this]
        word = "OR" if isinstance(patterns, exp.Any) else "AND"
        subject = self.value(node.this)
        return using(lambda v: comparisons.connect(word, [test(v, p) for p in listed]), v=subject)

    def _case(self, node: exp.Expr) -> Value:
        whens = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        results = [result for _, result in branches(node)]

        def chosen(v: Value | None = None) -> Value:
            conditions = [self.value(each.this) for each in whens]
            if v:
                conditions = [comparisons.compare("=", v, each) for each in conditions]
            conditions = list(map(comparisons.condition, conditions))
            found, refusals = self._each_that_can_be(results)
            if refusals and any(found[each] is None for each in choices.reachable(conditions)):
                raise refusals[0]
            return choices.first_that_holds(conditions, [each or values.NULL for each in found])

        has_operand = isinstance(node, exp.Case) and node.this
        return using(chosen, v=self.value(node.this)) if has_operand else chosen()

    def _each_that_can_be(
        self, nodes: Sequence[exp.Expr]
    ) -> tuple[list[Value | None], list[UnreadableBody]]:
        found, refusals = list[Value | None](), list[UnreadableBody]()
        for node in nodes:
            try:
                found.append(self.value(node))
            except (Untranslatable, NeedsTypes) as refusal:
                found.append(None)
                refusals.append(refusal)
        return found, refusals

    def _tuple(self, node: exp.Expr) -> Value:
        labels = list(map(headings.field_name, node.expressions))
        fields = [self.value(each.unalias()) for each in node.expressions]
        return calls.translate(CallSite("struct", self, labels), fields)


def _never_null(found: Value, node: exp.Expr) -> Value:
    """In Spark, neither IN nor NOT IN with a subquery gives NULL: each gives FALSE instead."""
    place, is_negated = node.parent, False
    while isinstance(place, exp.Not | exp.And | exp.Or | exp.Paren):
        place, is_negated = place.parent, is_negated != isinstance(place, exp.Not)
    if isinstance(place, exp.Is) and isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join):
        raise Untranslatable("IS after IN (SELECT ...) in a join")  # Spark's plan decides it
    if isinstance(place, exp.Where | exp.Having | exp.Qualify | exp.Join | None):
        return found  # a condition takes NULL for FALSE, and DuckDB can make a join of this
    sql = f"coalesce({found.sql}, {values.boolean(is_negated).sql})"
    return values.made_of(sql, types.BOOLEAN, [found])


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> exp.Expr:
    return Verbatim.of(sql).expression()


def _parameter(_translator: Translator, node: exp.Expr) -> Value:
    return Value("$" + node.name.removeprefix(names.POSITIONAL), types.UNKNOWN)


def _operator(translator: Translator, node: exp.Expr) -> Value:
    operands = (
        node.flatten(unnest=False) if isinstance(node, exp.DPipe) else node.iter_expressions()
    )
    return translator.apply(_IN_THE_TABLE[type(node)], *map(translator.value, operands))


_HANDLERS: dict[type[exp.Expr], Callable[[Translator, Any], Value]] = {
    **dict.fromkeys(ARITHMETIC, Translator._arithmetic),
    **dict.fromkeys(_COMPARISONS, Translator._comparison),
    **dict.fromkeys(_IN_THE_TABLE, _operator),
    **dict.fromkeys((exp.Column, exp.Identifier), Translator._column),
    **dict.fromkeys((exp.Literal, exp.RawString, exp.Var), Translator._literal),
    **dict.fromkeys((exp.Cast, exp.TryCast), Translator._cast),
    **dict.fromkeys((exp.And, exp.Or), Translator._connector),
    **dict.fromkeys((exp.Like, exp.ILike, exp.Escape), Translator._like),
    **dict.fromkeys((exp.Case, exp.If), Translator._case),
    exp.Between: Translator._between,
    exp.Boolean: lambda _, node: values.boolean(bool(node.this)),
    exp.Bracket: Translator._subscript,
    exp.Dot: Translator._dot,
    exp.Exists: lambda self, node: subqueries.exists(self.context, node.this),
    exp.HexString: lambda _, node: values.binary(node.name),
    exp.In: Translator._in,
    exp.Interval: Translator._interval,
    exp.Is: Translator._is,
    exp.JSONExtract: Translator._path,
    exp.Neg: Translator._negative,
    exp.Not: Translator._not,
    exp.Null: lambda _, _node: values.NULL,
    exp.Paren: lambda self, node: self.value(node.this),
    exp.Placeholder: _parameter,
    exp.Subquery: lambda self, node: subqueries.scalar(self.context, node),
    exp.Tuple: Translator._tuple,
}
