"""Two files that create one short name. With no catalog in use, they may mean different objects."""

from functools import cache

from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.effects import removal
from policycore.metastore.effects.collations import new_columns
from policycore.metastore.effects.column_lists import known_columns, set_columns
from policycore.metastore.effects.conditional import DESCRIPTIVE, PART_OF_AN_OBJECT
from policycore.metastore.model import program
from policycore.metastore.privileges import KINDS
from policycore.metastore.session import Session
from policycore.unknowns import DEFAULT_CATALOG


def may_be_another(session: Session, securable: str) -> bool:
    if session.principal is not None or not names.in_catalog(securable, DEFAULT_CATALOG):
        return False
    kind = session.kind_of(securable)
    if kind is None or KINDS[kind].level != "leaf" or session.is_assumed(securable):
        return False
    return bool(session.store.origin("kind", securable, kind).file != session.origin.file)


def make_way(session: Session, securable: str, statement: s.Create) -> None:
    """Lets the second CREATE through, unless mixing up the two could change someone's access."""
    if statement.on_existing == "keep":
        if statement.columns and (known := known_columns(session, securable)):
            listed = {
                each.name.lower(): each
                for each in new_columns(session, securable, statement.columns)
            }
            set_columns(session, securable, (known | listed | known).values())
    elif not _bears_on_access(session, securable):
        removal.purge(session, securable, "replaced")


@cache
def _places_of_access() -> list[tuple[str, int]]:
    read = {each.name for each in program().needed_by(["may", "receives"])}
    read -= DESCRIPTIVE | PART_OF_AN_OBJECT
    return [each for each in program().columns_holding("securable") if each[0] in read]


def _bears_on_access(session: Session, securable: str) -> bool:
    """Whether a grant, owner, tag or the like names the securable or one of its containers."""
    scope: str | None = securable
    while scope and not any(session.store.with_value(*at, scope) for at in _places_of_access()):
        scope = names.parent_of(scope)
    return scope is not None
