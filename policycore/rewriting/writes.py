"""What is done to INSERT, UPDATE, DELETE and MERGE before they are expanded, for either engine."""

from collections.abc import Iterator, Mapping

from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.lineage import governed
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import Graph, Place
from policycore.metastore.estate import Estate
from policycore.rewriting.dialects import SPARK
from policycore.rewriting.expansion import Expander
from policycore.rewriting.spark import target_columns
from policycore.rewriting.statements import full_name
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import cited, to_sql
from policycore.translation.errors import Mistake


def prepare(estate: Estate, tree: exp.Expr, target: exp.Table, expander: Expander) -> None:
    table, reader = expander.stored(full_name(target)), expander.reader
    columns = {each.name.lower(): each for each in reader.columns(table) or ()}
    if target.alias_column_names:
        raise UnreadableBody("the columns of a write's target cannot be renamed")
    is_protected = bool(reader.masks(table) or reader.row_filter(table))
    if isinstance(tree, exp.Insert):
        written = []
    elif is_protected and not columns:
        raise UnreadableBody(f"{cited(table)} is protected, and no source lists its columns")
    else:
        actions = list(tree.find_all(exp.Update, exp.Insert))
        written = [name for each in actions for name in _spelled_out(tree, each, target, columns)]
    for name in written:
        if columns and name.name.lower() not in columns:
            raise Mistake(f"there is no column {cited(name.name)} to write")
    _refuse_stored_masks(estate, tree, table, expander)
    if columns and expander.dialect is SPARK and not isinstance(tree, exp.Insert):
        expander.inline(tree)  # a function's body must not reach the raw row either
        target_columns.mark(tree, target, reader, is_protected)


def _spelled_out(
    tree: exp.Expr, action: exp.Expr, target: exp.Table, columns: Mapping[str, TypedName]
) -> Iterator[exp.Expr]:
    """The columns that an action sets, once * is replaced by names and each is left bare."""
    if isinstance(action, exp.Insert):
        if isinstance(action.this, exp.Star):
            names, values = zip(*_from_source(tree, columns), strict=True)
            action.set("this", exp.Tuple(expressions=list(names)))
            action.set("expression", exp.Tuple(expressions=list(values)))
        written = action.this.expressions if action.this else []
    else:
        if any(isinstance(each, exp.Star) for each in action.expressions):
            pairs = _from_source(tree, columns)
            action.set("expressions", [exp.EQ(this=n, expression=v) for n, v in pairs])
        has_own_where = action is not tree and action.args.get("where")
        if has_own_where or not all(type(each) is exp.EQ for each in action.expressions):
            raise UnreadableBody("SET takes column = value")
        written = [each.this for each in action.expressions]
    for column in list(written):
        is_column = isinstance(column, exp.Column) and not column.db and not column.is_star
        if not is_column or column.table.lower() not in ("", target.alias_or_name.lower()):
            raise UnreadableBody(f"only a whole column can be set, not {cited(to_sql(column))}")
        column.set("table", None)
        yield column


def _from_source(
    tree: exp.Expr, columns: Mapping[str, TypedName]
) -> list[tuple[exp.Expr, exp.Expr]]:
    """SET * and INSERT * go by name in Databricks."""
    source = tree.args.get("using")
    excepts = any(each.args.get("except_") for each in tree.find_all(exp.Star))
    if excepts or not (columns and source and source.alias_or_name):
        raise UnreadableBody("this * cannot be expanded; list the columns")
    return [
        (exp.column(each.name), exp.column(each.name, source.alias_or_name))
        for each in columns.values()
    ]


def _refuse_stored_masks(estate: Estate, tree: exp.Expr, table: str, expander: Expander) -> None:
    """Refuses a write that would store a mask's result over values that its writer cannot see."""
    reader, hides = expander.reader, expander.hides
    is_replacing = isinstance(tree, exp.Insert) and tree.args.get("overwrite")
    assigned = {
        each.this.name.lower()
        for update in tree.find_all(exp.Update)
        for each in update.expressions
    }
    at_stake = [
        column
        for column in reader.masks(table)
        if (is_replacing or column in assigned) and hides(table, column)
    ]
    if not at_stake:
        return
    overwriting = tree.copy()
    for when in list(overwriting.find_all(exp.When)):
        if not isinstance(when.args["then"], exp.Update):  # a new row takes the place of none
            when.pop()
    graph = Graph(estate)
    step = governed.step_of(graph, table, overwriting)[1]
    for column in at_stake:
        starts = [link.source for link in step.links(column)]
        for source, name in _stored_columns(graph, reader, starts):
            known = {each.name.lower() for each in reader.columns(source) or ()}
            # A name that is no column of the table may be its alias, and stand for the whole row.
            meant = [each for each in reader.masks(source) if name == each or name not in known]
            if any(hides(source, each) for each in meant):
                raise UnreadableBody(
                    f"setting {cited(column)} from a masked column would store the mask over the"
                    " real values"
                )


def _stored_columns(graph: Graph, reader: EstateReader, starts: list[Place]) -> Iterator[Place]:
    """Those that some columns show, through views and functions."""
    pending, seen = list(starts), set(starts)
    while pending:
        place = pending.pop()
        if is_routine(place.securable) or reader.view(place.securable):
            links = graph.step(place.securable, reader).links(place.column)
            pending += {link.source for link in links} - seen
            seen.update(pending)
        else:
            yield place
