"""What a principal really sees of a column or a table, with function and view bodies resolved."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from policycore.decision.decider import Decider
from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request, parse_resource, resolve_resource
from policycore.decision.suppositions import has_unknown_members, supposing
from policycore.decision.unproven_masks import doubts_by_column
from policycore.errors import RequestError
from policycore.language.statements import Ref
from policycore.metastore.estate import Estate

Sight = Literal["clear", "masked", "depends", "hidden", "unfiltered", "filtered"]
Look = Callable[[EstateReader], Sight]

EXPOSED = ("clear", "depends", "unfiltered")  # what counts as seen, wherever we report it


def resolve_column(estate: Estate, resource: str | Ref) -> tuple[str, str | None]:
    """A table and, if the name goes on to one, its column."""
    if not isinstance(resource, str | Ref):
        raise RequestError(f"the resource must be a string, not {type(resource).__name__}")
    ref = resource if isinstance(resource, Ref) else parse_resource(resource)
    if len(ref.parts) < 4:
        whole = resolve_resource(estate, "SELECT", ref)
        if estate.kind_of(whole) or len(ref.parts) == 1 or estate.settings.catalog is None:
            return whole, None
    return resolve_resource(estate, "SELECT", ref._replace(parts=ref.parts[:-1])), ref.parts[-1]


def sight(estate: Estate, decider: Decider, request: Request, column: str | None) -> Sight:
    if not decider.decide(request).allowed:
        return "hidden"
    look = partial(sight_of_reader, table=request.securable, column=column)
    return assured(estate, request.principal, request.workspace, look)


def assured(estate: Estate, principal: str, workspace: str, look: Look) -> Sight:
    """What `look` finds, or "depends" if a group's unknown members could undo the hiding."""
    seen = look(EstateReader(estate, principal, workspace))
    if seen not in ("masked", "filtered") or not has_unknown_members(estate):
        return seen
    reader = EstateReader(supposing(estate, "members"), principal, workspace)
    return seen if look(reader) == seen else "depends"


def doubt_about(estate: Estate, principal: str, workspace: str, table: str, column: str) -> str:
    """Why the hiding of a column is not proved, and the line that vouches for it. Or else ""."""
    reader = EstateReader(estate, principal, workspace)
    return doubts_by_column(reader, table, [column]).get(column, "")


def sight_of_reader(reader: EstateReader, table: str, column: str | None) -> Sight:
    """What the reader sees of a column, or with None of the rows, once they may read the table."""
    from policycore.sql import exposure  # sqlglot is slow to import

    if column is None:
        return "filtered" if exposure.rows_filtered(reader, table) else "unfiltered"
    try:
        return exposure.column_exposure(reader, table, column)
    except KeyError:
        return "hidden"
