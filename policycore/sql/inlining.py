"""Replaces calls of scalar SQL functions by their bodies."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count

from sqlglot import exp

from policycore.unknowns import split_dots

from . import builtins, names, verbatim
from .model import Body, TypedName, UnreadableBody
from .qualifying import called_function, qualified
from .syntax import Fragment, cited, to_sql
from .trees import enclosed, implicit_cast, table_alias, transformed, vouched_for

# Functions that each call the next twice grow exponentially.
_MOST_NODES = 20_000

_NAMING = (
    exp.Column,
    exp.Table,
    exp.TableAlias,
    exp.ColumnDef,
    exp.Anonymous,
    exp.Join,
    exp.JSONPath,
)
_RESULT, _FOUND = f"{names.RESERVED}result", f"{names.RESERVED}found"

_Arguments = dict[str, exp.Expr]


class Inliner:
    """Inlines functions to any depth. It caches their bodies, so make a new one after a change.

    Databricks evaluates a function's arguments before its body. Once inlined, an argument that
    fails might be reached only for certain rows of a table that the caller cannot read, and so
    reveal them. With `arguments_first`, a function that reads a table evaluates them first.
    """

    def __init__(
        self,
        function: Callable[[str], Body | None],
        columns: Callable[[str], tuple[TypedName, ...] | None] = lambda _table: None,
        is_verbatim: bool = False,
        arguments_first: bool = False,
    ) -> None:
        self._is_verbatim, self._arguments_first = is_verbatim, arguments_first
        self._function = function
        self._columns = columns
        self._variables = count(1)
        self._expanded: dict[str, exp.Expr] = {}
        self._expanding: set[str] = set()
        self._nodes_left = _MOST_NODES

    def inline(self, tree: exp.Expr) -> exp.Expr:
        """A copy of a qualified tree. Calls of Python, table and missing functions are left."""
        self._nodes_left = _MOST_NODES
        return transformed(tree, self._inline_call)

    def _inline_call(self, site: exp.Expr) -> exp.Expr:
        call = site.expression if isinstance(site, exp.Dot) else site
        name = called_function(call)
        if name is None or not _is_scalar_call(site):
            return site
        body = self._function(name)
        if body is None or body.language != "function" or returns_rows(body):
            return vouched_for(site) if body and body.is_trusted else site
        arguments = self._bind(name, body, call.expressions)
        template = self._expand(name, body)
        result = _typed(self._substitute(template, split_dots(name)[-1], arguments), body.returns)
        if wait := self._waiting(template, arguments):
            result = exp.Case(ifs=[exp.If(this=wait, true=result)])
        return vouched_for(result) if body.is_trusted else result

    def rows(self, name: str, body: Body, given: list[exp.Expr]) -> exp.Expr:
        """A call of a SQL table function as a query, with the scalar calls in it inlined."""
        self._nodes_left = _MOST_NODES
        arguments = self._bind(name, body, given)
        query = transformed(qualified(body, self._is_verbatim), self._inline_call)
        if not isinstance(query, exp.Query | exp.Values):
            raise UnreadableBody(f"the body of {cited(name)} is no query")
        declared = result_columns(body)
        rows = _aliased(query, _RESULT, [each.name for each in declared])
        outputs = [
            exp.alias_(_typed(exp.column(each.name, _RESULT), each.type), each.name, quoted=True)
            for each in declared
        ]
        select = exp.Select(expressions=outputs or [exp.Star()], from_=exp.From(this=rows))
        if not arguments:
            return select
        # Like a column, a parameter is found by SQL's own scoping.
        everything = exp.Column(this=exp.Star(), table=exp.to_identifier(_RESULT))
        source = self._row_of(split_dots(name)[-1], arguments)
        joined = exp.Select(expressions=[everything], from_=exp.From(this=source))
        lateral = exp.Lateral(this=exp.Subquery(this=select), alias=table_alias(_RESULT))
        named: _Arguments = {key: exp.column(key, source.alias, quoted=True) for key in arguments}
        if (wait := self._waiting(query, named)) is None:
            return joined.join(exp.Join(this=lateral, kind="CROSS"), copy=False)
        # An outer join gives a row whatever the body finds, so the arguments are always reached.
        select.append("expressions", exp.alias_(exp.true(), _FOUND))
        everything.this.set("except_", [exp.column(_FOUND)])
        joined.append("joins", exp.Join(this=lateral, side="LEFT", on=exp.true()))
        return joined.where(exp.Case(ifs=[exp.If(this=wait, true=exp.column(_FOUND))]), copy=False)

    def _waiting(self, body: exp.Expr, arguments: _Arguments) -> exp.Expr | None:
        """A condition that evaluates the arguments and is true, if they must come first."""
        if not (self._arguments_first and arguments and body.find(exp.Table)):
            return None
        return verbatim.call(names.EVALUATED, *map(self._copy, arguments.values()))

    def _expand(self, name: str, body: Body) -> exp.Expr:
        """A function's expression, with the calls in it inlined and its parameters still free."""
        if name not in self._expanded:
            if name in self._expanding:
                raise UnreadableBody(f"function {cited(name)} calls itself")
            self._expanding.add(name)
            try:
                tree = _as_scalar(qualified(body, self._is_verbatim))
                self._expanded[name] = transformed(tree, self._inline_call)
            finally:
                self._expanding.remove(name)
        return self._expanded[name]

    def _bind(self, name: str, body: Body, given: list[exp.Expr]) -> _Arguments:
        """The value of each parameter, cast to its type."""
        if any(_is_random(node) for value in given for node in value.walk()):
            # Inlined, the body could test one value and use another.
            raise UnreadableBody(f"{cited(name)} cannot be given a random argument")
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
            raise UnreadableBody(f"the arguments of {cited(name)} do not fit its parameters")
        return {
            parameter: _typed(self._copy(values[parameter]), declared.type)
            for parameter, declared in zip(parameters, body.parameters, strict=True)
        }

    def _substitute(self, template: exp.Expr, function: str, arguments: _Arguments) -> exp.Expr:
        """Put arguments in place of parameters, such that no name changes its meaning."""
        holder = exp.Paren(this=self._copy(template))
        self._rename_lambda_variables(holder)
        pending = [holder.this]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Column):
                path = _parameter_path(node, function, arguments)
                if not path:
                    raise UnreadableBody(f"{cited(node.name)} is no parameter of {cited(function)}")
                self._put_argument(node, path, arguments)
            elif not (query := _query_of(node)):
                pending += node.iter_expressions()
            elif (uses := self._parameters_in(query, function, arguments)) is None:
                node.replace(self._beside_arguments(node, function, arguments))
            else:
                pending += [node.this] if isinstance(node, exp.In) else []
                for column, path in uses:
                    self._put_argument(column, path, arguments)
        result: exp.Expr = holder.this.pop()
        return result

    def _put_argument(self, column: exp.Expr, path: list[exp.Expr], arguments: _Arguments) -> None:
        value = self._copy(arguments[path[0].name.lower()])
        column.replace(exp.Dot.build([value, *path[1:]]) if path[1:] else value)

    def _rename_lambda_variables(self, tree: exp.Expr) -> None:
        """Gives them unique names, so that none captures a column of an argument."""
        for function in reversed(list(tree.find_all(exp.Lambda))):  # the innermost first
            fresh = {
                variable.name.lower(): f"{names.RESERVED}v{next(self._variables)}"
                for variable in function.expressions
            }
            for use in lambda_variables(function):
                use.set("this", fresh.get(use.name.lower(), use.name))

    def _parameters_in(
        self, query: exp.Expr, function: str, arguments: _Arguments
    ) -> list[tuple[exp.Expr, list[exp.Expr]]] | None:
        """Where a subquery uses parameters. None unless arguments can safely be put right there."""
        columns = list(query.find_all(exp.Column))
        uses = [(each, _parameter_path(each, function, arguments)) for each in columns]
        own = self._names_in(query)
        for column, path in uses:
            if own is not None and not path and not _is_among(column, own):
                # Left as it is, it would be looked up in the caller's query.
                raise UnreadableBody(f"{cited(function)} reads no column {cited(column.name)}")
        doubtful = [(column, path) for column, path in uses if path]
        if not doubtful:
            return []
        is_plain = own is not None and len(list(query.find_all(exp.Select))) == 1
        if not is_plain or query.find(exp.Group, exp.Order):  # where a constant is a position
            return None
        aliases = {each.alias_or_name.lower() for each in query.find_all(exp.Alias, exp.Table)}
        if any(column.parts[0].name.lower() in aliases for column, _ in doubtful):
            return None
        found: list[tuple[exp.Expr, list[exp.Expr]]] = [
            (column, path)
            for column, path in doubtful
            if column.parts[0].name.lower() not in (own or ())
        ]
        safe = (_cannot_be_captured(arguments[path[0].name.lower()]) for _, path in found)
        return found if all(safe) and not query.find(exp.AggFunc) else None

    def _names_in(self, query: exp.Expr) -> set[str] | None:
        """Every column and alias that a subquery has of its own, if they are all known."""
        found = set()
        for node in query.walk():
            if isinstance(node, exp.Values | exp.Lateral | exp.Explode | exp.Pivot):
                return None
            if verbatim.calls_one_of(node, builtins.GENERATOR):
                return None
            if isinstance(node, exp.Table) and not names.is_cte(node):
                name = ".".join(part.name for part in node.parts)
                if (columns := self._columns(name)) is None:
                    return None
                found |= {column.name.lower() for column in columns}
            elif isinstance(node, exp.TableAlias):
                found |= {column.name.lower() for column in node.columns}
            elif isinstance(node, exp.Alias):
                found.add(node.alias.lower())
        return found

    def _beside_arguments(self, node: exp.Expr, function: str, arguments: _Arguments) -> exp.Expr:
        """(SELECT node FROM (SELECT argument, ...) AS function(parameter, ...)).

        In a subquery, a column hides a parameter of the same name, and could capture a name in an
        argument too. We may not know the columns, so we leave this to SQL's own scoping.
        """
        if any(map(_is_over_rows, arguments.values())):
            raise UnreadableBody(
                f"{cited(function)} has a subquery, and cannot be given an aggregate or a window"
            )
        row = self._row_of(function, arguments)
        return exp.Subquery(this=exp.Select(expressions=[node.copy()], from_=exp.From(this=row)))

    def _row_of(self, function: str, arguments: _Arguments) -> exp.Expr:
        # Named from outside, since in `b AS a, a AS b` the second a would mean the first.
        outputs = [
            exp.alias_(self._copy(value), f"{names.RESERVED}a{number}", copy=False)
            for number, value in enumerate(arguments.values())
        ]
        row = _aliased(exp.Select(expressions=outputs), function, list(arguments))
        row.meta[names.ARGUMENTS] = True
        return row

    def _copy(self, node: exp.Expr) -> exp.Expr:
        self._nodes_left -= sum(1 for _ in node.walk())
        if self._nodes_left < 0:
            raise UnreadableBody("the functions that the body calls expand to too much SQL")
        return node.copy()


def lambda_variables(function: exp.Lambda) -> list[exp.Identifier]:
    """The uses of lambda variables within a lambda. sqlglot parses them as bare identifiers."""
    return [
        name
        for name in function.find_all(exp.Identifier)
        if not isinstance(name.parent, _NAMING)
        and not (isinstance(name.parent, exp.Dot) and name.arg_key == "expression")
        and not (isinstance(name.parent, exp.PropertyEQ) and name.arg_key == "this")
        and name.arg_key != "alias"
    ]


def returns_rows(body: Body) -> bool:
    return body.returns.upper().partition("(")[0].strip() == "TABLE"


def result_columns(body: Body) -> list[TypedName]:
    """The columns of a table function, if it declares them."""
    listed = body.returns.partition("(")[2].rpartition(")")[0]
    fields = data_type(f"STRUCT<{listed}>") if listed else None
    if listed and not (fields and all(each.args.get("kind") for each in fields.expressions)):
        raise UnreadableBody(f"cannot read the columns in {cited(body.returns)}")
    return (
        [TypedName(each.name, to_sql(each.args["kind"])) for each in fields.expressions]
        if fields
        else []
    )


def _aliased(query: exp.Expr, name: str, columns: Sequence[str]) -> exp.Expr:
    listed = [exp.to_identifier(each, quoted=True) for each in columns]
    alias = exp.TableAlias(this=exp.to_identifier(name), columns=listed)
    return exp.Subquery(this=query, alias=alias)


def _is_random(node: exp.Expr) -> bool:
    return isinstance(node, exp.Rand | exp.Uuid) or verbatim.calls_one_of(node, builtins.RANDOM)


def _is_among(column: exp.Column, own: set[str]) -> bool:
    words = [part.name.lower() for part in column.parts]
    return column.is_star or any(word in own or word in names.USER_FUNCTIONS for word in words)


def _cannot_be_captured(argument: exp.Expr) -> bool:
    """Whether it has only constants, and columns of a table that no body can name."""
    return not argument.find(exp.Query, exp.AggFunc, exp.Window) and all(
        isinstance(name.parent, exp.Column) and name.parent.table.startswith(names.RESERVED)
        for name in argument.find_all(exp.Identifier)
    )


def _is_over_rows(argument: exp.Expr) -> bool:
    nodes = argument.walk(prune=lambda node: isinstance(node, exp.Query))
    return any(isinstance(node, exp.AggFunc | exp.Window) for node in nodes)


def _is_scalar_call(site: exp.Expr) -> bool:
    if isinstance(site.parent, exp.Dot) and site.arg_key == "expression":
        return False  # only the last part of the call
    return not names.is_in_from(site)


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
    to = data_type(declared)
    if to is None or to.is_type("interval") or isinstance(to.this, exp.Interval):
        return enclosed(value)  # engines do not agree on the types of intervals
    return implicit_cast(value, to.copy())


@lru_cache(maxsize=256)
def data_type(text: str) -> exp.DataType | None:
    """A declared type, if it can be read. The tree is shared: copy it before you use it."""
    try:
        found = Fragment.of(text).data_type()
    except UnreadableBody:
        return None
    return found if isinstance(found, exp.DataType) else None
