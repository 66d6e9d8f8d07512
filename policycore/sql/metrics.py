"""A metric view's YAML as the query that reads the same tables and yields the same columns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from policycore.delimited import backticked
from policycore.unknowns import split_dots, unknowns_in

from .metric_yaml import Entry, column_entries, entries, load
from .model import UnreadableBody
from .syntax import Fragment, cited
from .trees import table_alias

SOURCE = "source"  # the alias of the table whose rows are measured

_Path = tuple[str, ...]  # the names of a join's parents, and its own


class Extras(NamedTuple):
    """What the measures of a metric view depend on, and its query does not show."""

    fragment: type[Fragment]  # it was parsed with this, and so must be whatever is added to it
    parameters: frozenset[str]
    one_to_many: frozenset[str]  # the aliases of such joins


def metric_query(text: str, fragment: type[Fragment] = Fragment) -> exp.Select:
    """Dimensions and then measures, ungrouped, from the source and its joins."""
    view = load(text)
    outputs = [_output(entry, measure, fragment) for entry, measure in column_entries(view)]
    if not outputs:
        raise UnreadableBody("the metric view has no dimensions or measures")
    listed = dict(_join_entries(view, ()))
    query = exp.Select(
        expressions=outputs,
        from_=exp.From(this=_source(view, SOURCE, fragment)),
        joins=[_join(entry, path, fragment) for path, entry in listed.items()],
    )
    if view.get("filter") is not None:
        query.set("where", exp.Where(this=_expression(view, "filter", fragment)))
    for column in list(query.find_all(exp.Column)):
        _shorten(column, listed)
    if listed:
        _prefer_source(query)
    query.meta["extras"] = Extras(
        fragment,
        frozenset(str(each.get("name")).lower() for each in entries(view, "parameters")),
        frozenset(
            ".".join(path)
            for path, entry in listed.items()
            if str(entry.get("cardinality")).lower() == "one_to_many"
        ),
    )
    return query


def is_metric_query(query: exp.Expr) -> bool:
    """Whether `metric_query` made it."""
    return "extras" in query.meta


def extras(query: exp.Expr) -> Extras:
    """The `Extras` of a query that `metric_query` made."""
    found: Extras = query.meta["extras"]
    return found


def is_measure(output: exp.Expr) -> bool:
    """Whether an output of `metric_query` is a measure, and not a dimension."""
    return bool(output.meta["is_measure"])


def windows_of(output: exp.Expr) -> object:
    """A measure's `window` as the YAML has it, which its expression does not show."""
    return output.meta["windows"]


def _output(entry: Entry, measure: bool, fragment: type[Fragment]) -> exp.Expr:
    output = _expression(entry, "expr", fragment)
    if not (output.is_star and isinstance(output, exp.Column | exp.Star)):  # these have no name
        output = exp.Alias(this=output, alias=exp.to_identifier(_text(entry, "name"), quoted=True))
    windows = entry.get("window")
    output.meta.update(is_measure=measure, windows=windows, window=str(windows or ""))
    return output


def _text(entry: Entry, key: str) -> str:
    value = entry.get(key)
    if value is None or isinstance(value, list | dict):
        owner = cited(entry["name"]) if isinstance(entry.get("name"), str) else "the metric view"
        raise UnreadableBody(f"{owner} needs '{key}', as text")
    return str(value)


def _expression(entry: Entry, key: str, fragment: type[Fragment]) -> exp.Expr:
    return fragment.of(_text(entry, key)).expression()


def _source(entry: Entry, alias: str, fragment: type[Fragment]) -> exp.Expr:
    written = _text(entry, "source")
    if unknowns_in(written) and re.fullmatch(r"[^\s`]+", written):  # it needs backticks
        written = ".".join(map(backticked, split_dots(written)))
    text = fragment.of(written)
    source = exp.Subquery(this=text.query()) if text.starts_query() else text.table()
    source.set("alias", table_alias(alias))
    return source


def _join_entries(parent: Entry, above: _Path) -> Iterator[tuple[_Path, Entry]]:
    paths = set()
    for entry in entries(parent, "joins"):
        path = (*above, _text(entry, "name").lower())
        if path in paths:
            raise UnreadableBody(f"the metric view has two joins named {cited(path[-1])}")
        paths.add(path)
        yield path, entry
        yield from _join_entries(entry, path)


def _join(entry: Entry, path: _Path, fragment: type[Fragment]) -> exp.Join:
    """The join's alias is its whole path, since nested joins may have the same name."""
    alias, parent = ".".join(path), ".".join(path[:-1]) or SOURCE
    join = exp.Join(this=_source(entry, alias, fragment), side="LEFT")
    if isinstance(using := entry.get("using"), list) and using:
        # SQL's USING would look in every earlier table, and not in the parent alone.
        keys = (exp.column(str(key), parent).eq(exp.column(str(key), alias)) for key in using)
        join.set("on", exp.and_(*keys))
        return join
    join.set("on", condition := _expression(entry, "on", fragment))
    for column in condition.find_all(exp.Column):
        # A nested join's condition calls it and its parents by their own names.
        if not column.db and (name := column.table.lower()) in path:
            column.set("table", exp.to_identifier(".".join(path[: path.index(name) + 1])))
    for test in condition.find_all(exp.EQ):
        # In `source.id = id`, the bare name is the joined table's.
        for bare, other in ((test.left, test.right), (test.right, test.left)):
            is_bare = isinstance(bare, exp.Column) and not bare.table and not bare.parent_select
            if is_bare and isinstance(other, exp.Column) and other.table.lower() == parent:
                bare.set("table", exp.to_identifier(alias))
    return join


def _shorten(column: exp.Column, joins: dict[_Path, Entry]) -> None:
    """Point customer.nation.name at the nested join that it goes through."""
    path = tuple(part.name.lower() for part in column.parts[:-1])
    if len(path) > 1 and path in joins:
        column.set("table", exp.to_identifier(".".join(path)))
        column.set("db", None)
        column.set("catalog", None)


def _prefer_source(query: exp.Select) -> None:
    """A bare name means the source's column, even if a joined table has one too.

    Failing that it means an earlier output. The source's columns are not known here, so such a name
    is left to SQL's own rule, unless the view shows that the source has it.
    """

    def bare_columns(node: exp.Expr) -> list[exp.Column]:
        own = (each for each in node.find_all(exp.Column) if each.parent_select is query)
        return [each for each in own if not each.table and each.arg_key != "except_"]

    named = (each for each in query.find_all(exp.Column) if each.table.lower() == SOURCE)
    in_source, earlier = {each.name.lower() for each in named}, set[str]()
    for output in query.expressions:
        in_source |= {column.name.lower() for column in bare_columns(output)} - earlier
        earlier.add(output.alias.lower())
    for clause in (*query.expressions, *filter(None, [query.args.get("where")])):
        for column in bare_columns(clause):
            if column.name.lower() in in_source:
                column.set("table", exp.to_identifier(SOURCE))
