"""Refuses a write that would put what a mask shows over real values that its writer cannot see."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.lineage import governed
from policycore.lineage.dependencies import is_routine
from policycore.lineage.graph import Graph, Place
from policycore.metastore.estate import Estate
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import quote


def refuse_stored_masks(
    estate: Estate,
    reader: EstateReader,
    tree: exp.Expr,
    table: str,
    hides: Callable[[str, str], bool],
) -> None:
    """`hides` tells whether a table's column is really masked for the reader."""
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
                    f"setting {quote(column)} from a masked column would store the mask over the"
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
