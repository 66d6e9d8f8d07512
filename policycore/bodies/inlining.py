"""Replaces calls of scalar SQL functions by their bodies."""

from collections.abc import Callable
from functools import lru_cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from .model import Body, UnreadableBody
from .qualifying import called_function, qualified
from .syntax import DIALECT, quote
from .trees import enclosed, implicit_cast, rewrite

# Functions that each call the next twice grow exponentially.
_MOST_NODES = 20_000

_Arguments = dict[str, exp.Expr]


class Inliner:
    """Inlines functions to any depth. It keeps their bodies, so it must not outlive a change."""

    def __init__(self, function: Callable[[str], Body | None]) -> None:
        self._function = function
        self._expanded: dict[str, exp.Expr] = {}
        self._expanding: set[str] = set()
        self._nodes_left = _MOST_NODES

    def inline(self, tree: exp.Expr) -> exp.Expr:
        """A copy of a qualified tree. Calls of Python, table and missing functions are left."""
        self._nodes_left = _MOST_NODES
        return rewrite(tree, self._inline_call)

    def _inline_call(self, site: exp.Expr) -> exp.Expr:
        call = site.expression if isinstance(site, exp.Dot) else site
        name = called_function(call)
        if name is None or not _is_scalar_call(site):
            return site
        body = self._function(name)
        if body is None or body.language != "function":
            return site
        arguments = self._bind(name, body, call.expressions)
        template = self._expand(name, body)
        return enclosed(self._substitute(template, name.rpartition(".")[2], arguments))

    def _expand(self, name: str, body: Body) -> exp.Expr:
        """A function's expression, with the calls in it inlined and its parameters still free."""
        if name not in self._expanded:
            if name in self._expanding:
                raise UnreadableBody(f"function {quote(name)} calls itself")
            self._expanding.add(name)
            try:
                self._expanded[name] = rewrite(_as_scalar(qualified(body)), self._inline_call)
            finally:
                self._expanding.remove(name)
        return self._expanded[name]

    def _bind(self, name: str, body: Body, given: list[exp.Expr]) -> _Arguments:
        """The value of each parameter, cast to its type."""
        parameters = [parameter.name.lower() for parameter in body.parameters]
        positional = [value for value in given if not isinstance(value, exp.Kwarg)]
        values = dict(zip(parameters, positional, strict=False))
        values |= {
            named.this.name.lower(): named.expression
            for named in given
            if isinstance(named, exp.Kwarg)
        }
        fits = len(values) == len(given)
        for parameter, default in zip(parameters, body.defaults, strict=False):
            if default and parameter not in values:
                values[parameter] = self._expand(
                    f"{name}({parameter})", body._replace(text=default)
                )
        if not fits or values.keys() != set(parameters):
            raise UnreadableBody(f"the arguments of {quote(name)} do not fit its parameters")
        return {
            parameter: _typed(self._copy(values[parameter]), declared.type)
            for parameter, declared in zip(parameters, body.parameters, strict=True)
        }

    def _substitute(self, template: exp.Expr, function: str, arguments: _Arguments) -> exp.Expr:
        """Put arguments in place of parameters, such that no name changes its meaning."""
        holder = exp.Paren(this=self._copy(template))
        pending = [holder.this]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Column):
                path = _parameter_path(node, function, arguments)
                if not path:
                    raise UnreadableBody(f"{quote(node.name)} is no parameter of {quote(function)}")
                value = self._copy(arguments[path[0].name.lower()])
                node.replace(exp.Dot.build([value, *path[1:]]) if path[1:] else value)
            elif (query := _query_of(node)) and any(
                _parameter_path(column, function, arguments)
                for column in query.find_all(exp.Column)
            ):
                node.replace(self._beside_arguments(node, function, arguments))
            elif not isinstance(node, exp.Query):
                pending += node.iter_expressions()
        result: exp.Expr = holder.this.pop()
        return result

    def _beside_arguments(self, node: exp.Expr, function: str, arguments: _Arguments) -> exp.Expr:
        """(SELECT node FROM (SELECT argument AS parameter, ...) AS function).

        In a subquery a column wins over a parameter of the same name, and would capture an
        argument too. We may not know the columns, so SQL's own scoping is left to tell them apart.
        """
        outputs = [
            exp.alias_(self._copy(value), name, quoted=True, copy=False)
            for name, value in arguments.items()
        ]
        row = exp.Select(expressions=outputs).subquery(exp.to_identifier(function), copy=False)
        return exp.Subquery(this=exp.Select(expressions=[node.copy()], from_=exp.From(this=row)))

    def _copy(self, node: exp.Expr) -> exp.Expr:
        self._nodes_left -= sum(1 for _ in node.walk())
        if self._nodes_left < 0:
            raise UnreadableBody("the functions that the body calls expand to too much SQL")
        return node.copy()


def _is_scalar_call(site: exp.Expr) -> bool:
    if isinstance(site.parent, exp.Dot) and site.arg_key == "expression":
        return False  # only the last part of the call
    return not (isinstance(site.parent, exp.Table | exp.Lateral) and site.arg_key == "this")


def _as_scalar(tree: exp.Expr) -> exp.Expr:
    """A function's body as an expression, so that RETURN SELECT x is simply x."""
    query = tree.unnest()
    if not isinstance(query, exp.Query):
        return tree
    clauses = [key for key, value in query.args.items() if value]
    if clauses == ["expressions"] and len(query.selects) == 1 and not query.find(exp.AggFunc):
        return _as_scalar(query.selects[0].unalias())
    return exp.Subquery(this=query.copy())


def _query_of(node: exp.Expr) -> exp.Expr | None:
    """The query that an expression evaluates, if it is a subquery, EXISTS or IN."""
    query = node.this if isinstance(node, exp.Exists) else node.args.get("query", node)
    return query if isinstance(query, exp.Query) else None


def _parameter_path(column: exp.Column, function: str, arguments: _Arguments) -> list[exp.Expr]:
    """The parameter that a name may mean, and then any fields. Empty if it can mean none."""
    path: list[exp.Expr] = list(column.parts)
    if len(path) > 1 and path[0].name.lower() == function and path[1].name.lower() in arguments:
        return path[1:]
    return path if path[0].name.lower() in arguments else []


def _typed(value: exp.Expr, declared: str) -> exp.Expr:
    to = _data_type(declared) if declared else None
    return implicit_cast(value, to.copy()) if to else enclosed(value)


@lru_cache(maxsize=256)
def _data_type(text: str) -> exp.DataType | None:
    try:
        return exp.DataType.build(text, dialect=DIALECT)
    except SqlglotError:
        return None
