"""What a principal who may read a table or view really sees of it."""

from .model import Exposure, Reader, UnreadableBody
from .qualifying import qualified
from .syntax import cited, guarded
from .tracing import Tracer


def column_exposure(reader: Reader, table: str, column: str) -> Exposure:
    """Whether the reader gets a column as stored, certainly not, or perhaps.

    Raises KeyError if the column is known not to exist.
    """
    tracer, name = Tracer(reader), column.lower()
    if reader.view(table) is None:
        declared = reader.columns(table)
        if declared and all(known.name.lower() != name for known in declared):
            raise KeyError(column)
        return tracer.protections.exposure(name, reader.masks(table).get(name))
    if (exposure := tracer.exposure(table, name)) is None:
        raise KeyError(column)
    return exposure


def rows_filtered(reader: Reader, table: str) -> bool:
    """False only when it is certain that no row is withheld from the reader."""
    tracer = Tracer(reader)
    if reader.view(table) is None:
        return tracer.protections.withholds_rows(reader.row_filter(table))
    _, filtered = tracer.relation(table)
    return filtered


def masks_may_shape_rows(reader: Reader, view: str) -> bool:
    """False only when no masked value has a say in which rows a view has, or in their order."""
    tracer = Tracer(reader)
    _, filtered = tracer.relation(view)
    return filtered or tracer.met_arranging


def column_sources(reader: Reader, view: str) -> dict[str, frozenset[tuple[str, str]]]:
    """The (table, column) pairs from which each column of a view derives, for any reader.

    Raises UnreadableBody if some of them cannot be worked out.
    """
    if body := reader.view(view):
        with guarded():
            qualified(body)  # a mistake in the view's own text makes the best message
    relation, _ = Tracer(reader, every_branch=True).relation(view)
    if relation.unlisted:
        raise UnreadableBody(f"cannot tell which columns {cited(view)} has")
    sources = {}
    for name, value in relation.columns:
        if value.sources is None or not value.is_certain:
            raise UnreadableBody(f"cannot tell where {cited(name)} of {cited(view)} comes from")
        sources[name] = value.sources
    return sources
