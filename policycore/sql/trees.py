"""Small operations on sqlglot's trees that the passes share."""

from collections.abc import Callable, Iterator

from sqlglot import exp

_IMPLICIT = "implicit"
_VOUCHED_FOR = "vouched for"


def transformed(tree: exp.Expr, change: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    """A copy of a tree with `change` applied to each node, children before their parent."""
    holder = exp.Paren(this=tree.copy())
    for node in reversed(list(holder.this.bfs())):
        # `change` may move the node under its result, so note first where it stood.
        parent, key, index = node.parent, node.arg_key, node.index
        if (changed := change(node)) is not node:
            parent.set(key, changed, index)
    result: exp.Expr = holder.this.pop()
    return result


def enclosed(node: exp.Expr) -> exp.Expr:
    """The node in a form that can stand as the operand of any operator."""
    if isinstance(node, exp.Binary | exp.Predicate | exp.Not | exp.Neg):
        return exp.Paren(this=node)
    return node


def implicit_cast(node: exp.Expr, to: exp.DataType) -> exp.Expr:
    """A cast that Databricks makes and nobody wrote, which `bare` looks through."""
    cast = exp.Cast(this=node, to=to)
    cast.meta[_IMPLICIT] = True
    return cast


def is_implicit_cast(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and _IMPLICIT in node.meta


def vouched_for(call: exp.Expr) -> exp.Expr:
    """Marks what stands for a call of a trusted function."""
    marked = exp.Paren(this=call)
    marked.meta[_VOUCHED_FOR] = True
    return marked


def is_vouched_for(node: exp.Expr) -> bool:
    return bool(node.meta_get(_VOUCHED_FOR))


def bare(node: exp.Expr) -> exp.Expr:
    """What stands inside any parentheses and implicit casts."""
    while isinstance(node, exp.Paren) or is_implicit_cast(node):
        node = node.this
    return node


def branches(node: exp.Expr) -> list[tuple[exp.Expr | None, exp.Expr]]:
    """The (condition, result) pairs of IF or CASE; the last has no condition. Else empty."""
    if isinstance(node, exp.Case):
        whens, otherwise = node.args["ifs"], node.args.get("default")
    elif isinstance(node, exp.If) and node.arg_key != "ifs":
        whens, otherwise = [node], node.args.get("false")
    else:
        return []
    return [*((when.this, when.args["true"]) for when in whens), (None, otherwise or exp.Null())]


def unparenthesized(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def conjuncts(
    condition: exp.Expr, opened: Callable[[exp.Expr], exp.Expr] = unparenthesized
) -> Iterator[exp.Expr]:
    """The conditions that AND joins, from left to right. `opened` takes off what wraps each."""
    pending = [condition]
    while pending:
        if isinstance(node := opened(pending.pop()), exp.And):
            pending += node.iter_expressions(reverse=True)
        else:
            yield node


def is_star(node: exp.Expr) -> bool:
    """Whether the node is `*` or `table.*`."""
    return isinstance(node.this if isinstance(node, exp.Column) else node, exp.Star)


def select_all(source: exp.Expr, **clauses: object) -> exp.Select:
    """`SELECT * FROM source`."""
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=source), **clauses)


def table_alias(name: str) -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(name))
