"""One of sqlglot's expressions as a term."""

from collections.abc import Mapping
from typing import Any, Protocol

from sqlglot import exp

from policycore.lineage.forms.terms import FALSE, NULL, TRUE, Term, connected, unordered
from policycore.sql import names
from policycore.sql.constants import UNKNOWN, constant
from policycore.sql.qualifying import called_function
from policycore.sql.syntax import to_sql
from policycore.sql.trees import branches, is_implicit_cast

# Any other node may hold text whose case matters, such as a key in a JSON path.
_CASELESS = (exp.Identifier, exp.Var, exp.Anonymous, exp.Window, exp.WindowSpec, exp.Trim)
_ORDERINGS: dict[type, str] = {exp.LT: "lt", exp.LTE: "lte", exp.GT: "lt", exp.GTE: "lte"}
_OPPOSITES = {"eq": "neq", "neq": "eq", "lt": "lte", "lte": "lt", "and": "or", "or": "and"}


class NameResolver(Protocol):
    """What the names in an expression mean where it stands."""

    def column(self, parts: names.Parts) -> Term: ...
    def star(self, node: exp.Expr) -> list[tuple[str, Term]]: ...
    def subquery(self, query: exp.Expr, keeps_outputs: bool) -> Term: ...
    def window(self, name: str) -> exp.Expr | None: ...
    def function(self, name: str, is_one_word: bool) -> Term | None: ...


class TermBuilder:
    def __init__(self, scope: NameResolver, variables: Mapping[str, Term] | None = None) -> None:
        self._scope = scope
        self._variables = variables or {}  # of the enclosing lambdas

    def condition(self, node: exp.Expr | None) -> Term:
        """The term for a condition, in which FALSE and NULL are alike."""
        return TRUE if node is None else _as_condition(self.term(node))

    def term(self, node: exp.Expr) -> Term:
        while isinstance(node, exp.Paren) or _changes_nothing(node):
            node = node.this
        if (value := constant(node)) is not UNKNOWN:
            if value is None or isinstance(value, bool):
                return {None: NULL, True: TRUE, False: FALSE}[value]
            return Term("text" if isinstance(value, str) else "number", str(value))
        return self._name(node) or self._predicate(node) or self._call(node) or self._other(node)

    def _name(self, node: exp.Expr) -> Term | None:
        if isinstance(node, exp.Star) and isinstance(node.parent, exp.Count):
            return Term("number", "1")
        if isinstance(node, exp.Star | exp.Column) and node.is_star:
            return Term("list", *(term for _, term in self._scope.star(node)))
        if isinstance(node, exp.Column):
            first, *fields = parts = tuple(part.name.lower() for part in node.parts)
            if first in self._variables:
                return field(self._variables[first], fields)
            return self._scope.column(parts)
        if isinstance(node, exp.Identifier):
            return self._variables.get(node.name.lower())
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            return field(self.term(node.this), [node.expression.name.lower()])
        if isinstance(node, exp.Lambda):
            fresh = enumerate(node.expressions, len(self._variables))
            variables = {each.name.lower(): Term("variable", number) for number, each in fresh}
            inside = TermBuilder(self._scope, {**self._variables, **variables})
            return Term("lambda", *variables.values(), inside.term(node.this))
        return None

    def _predicate(self, node: exp.Expr) -> Term | None:
        if isinstance(node, exp.And | exp.Or):
            return connected(node.key, map(self.term, node.flatten(unnest=False)))
        if isinstance(node, exp.Not):
            return negated(self.term(node.this))
        if isinstance(node, exp.Exists):
            return Term("exists", self._scope.subquery(node.this, False))
        if isinstance(node, exp.Is | exp.Like | exp.ILike):
            test = Term(node.key, self.term(node.this), self.term(node.expression))
            return negated(test) if node.args.get("negate") else test
        if isinstance(node, exp.In) and (query := node.args.get("query")):
            return Term("in", self.term(node.this), self._scope.subquery(query, True))
        if isinstance(node, exp.In) and node.expressions:
            subject = self.term(node.this)
            options = (unordered("eq", [subject, self.term(each)]) for each in node.expressions)
            return connected("or", options)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low, subject, high = (self.term(node.args[key]) for key in ("low", "this", "high"))
            return connected("and", [Term("lte", low, subject), Term("lte", subject, high)])
        if type(node) in (exp.EQ, exp.NEQ, *_ORDERINGS) and not node.find(exp.Any, exp.All):
            sides = [self.term(node.this), self.term(node.expression)]
            if isinstance(node, exp.EQ | exp.NEQ):
                return unordered(node.key, sides)
            is_reversed = isinstance(node, exp.GT | exp.GTE)
            return Term(_ORDERINGS[type(node)], *(reversed(sides) if is_reversed else sides))
        return None

    def _call(self, node: exp.Expr) -> Term | None:
        if isinstance(node, exp.Query):
            return self._scope.subquery(node, True)
        if names.is_user(node):
            return Term("user")
        if choices := branches(node):
            return self._choice(node, choices)
        if isinstance(node, exp.Concat | exp.DPipe):
            pieces = map(self.term, node.iter_expressions())
            flat = (each for p in pieces for each in (p.args if p.op == "concat" else [p]))
            return Term("concat", *flat)
        if isinstance(node, exp.Window) and (named := self._scope.window(node.alias.lower())):
            whole = named.copy()
            for key, value in node.copy().args.items():
                if value and key != "alias":
                    whole.set(key, value)
            return self.term(whole) if whole.alias.lower() != node.alias.lower() else None
        call = node.expression if isinstance(node, exp.Dot) else node
        if name := called_function(call):
            function = self._scope.function(name, call is node and not call.find_ancestor(exp.Dot))
            return function and Term("call", function, *map(self.term, call.expressions))
        return None

    def _choice(self, node: exp.Expr, choices: list[tuple[exp.Expr | None, exp.Expr]]) -> Term:
        """IF and CASE, as if(condition, then, otherwise)."""
        operand = self.term(node.this) if isinstance(node, exp.Case) and node.this else None
        result = self.term(choices[-1][1])
        for test, value in reversed(choices[:-1]):
            condition = self.condition(test)
            if operand and test:
                condition = unordered("eq", [operand, self.term(test)])
            result = Term("if", condition, self.term(value), result)
        return result

    def _other(self, node: exp.Expr) -> Term:
        if isinstance(node, exp.DataType):
            return Term("type", to_sql(node).lower())

        def argument(value: Any) -> Any:
            if isinstance(value, exp.Expr):
                return self.term(value)
            if isinstance(value, list):
                return Term("list", *map(argument, value)) if value else None
            if isinstance(value, str) and isinstance(node, _CASELESS):
                return value.lower()
            return None if value is False or value is None else str(value)

        keys = [key for key in node.arg_types if key not in ("quoted", "over")]
        if isinstance(node, exp.Anonymous):
            return Term("builtin", node.name.lower(), *map(self.term, node.expressions))
        term = Term(f"{node.key}()", *(argument(node.args.get(key)) for key in keys))
        return Term("over rows", term) if isinstance(node, exp.AggFunc | exp.Window) else term


def field(value: Term, path: list[str]) -> Term:
    for name in path:
        value = Term("field", value, name)
    return value


def negated(term: Term) -> Term:
    """NOT, pushed inward by only those laws that also hold for NULL."""
    if term.op in ("and", "or"):
        return connected(_OPPOSITES[term.op], map(negated, term.args))
    if term.op in ("eq", "neq"):
        return Term(_OPPOSITES[term.op], *term.args)
    if term.op in ("lt", "lte"):
        return Term(_OPPOSITES[term.op], *reversed(term.args))
    result: Term = term.args[0] if term.op == "not" else Term("not", term)
    return result


def _as_condition(term: Term) -> Term:
    if term.op in ("and", "or"):
        return connected(term.op, map(_as_condition, term.args))
    if term.op != "if":
        return FALSE if term == NULL else term
    test, then, otherwise = term.args[0], *map(_as_condition, term.args[1:])
    if then == TRUE:
        return connected("or", [test, otherwise])
    return (
        connected("and", [test, then]) if otherwise == FALSE else Term("if", test, then, otherwise)
    )


def _changes_nothing(node: exp.Expr) -> bool:
    """Whether it is a cast to a parameter's or a result's type that loses no value."""
    return is_implicit_cast(node) and node.args["to"].is_type("text", "boolean")
