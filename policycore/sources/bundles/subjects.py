"""Which securable each statement speaks of, worked out before any is applied."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.parser import Item
from policycore.metastore import names
from policycore.sources.reading import Reading
from policycore.unknowns import DEFAULT_CATALOG, split_dots

# An item and its subject, which is "" if it changes nothing that outlasts its run.
Said = tuple[Item, str]

# Each grant of a ReplaceGrants is also listed alone.
_MEAN_NO_ACCESS = (
    s.SetComment,
    s.OtherChange,
    s.SetDefaultCollation,
    s.ReplaceGrants,
    s.Write,
)


def with_subjects(items: Iterable[Item], reading: Reading) -> list[Said]:
    said = []
    catalog, schema = start = reading.catalog or DEFAULT_CATALOG, reading.schema
    for item in items:
        subject, statement = "", inner(item)
        if isinstance(statement, s.EndOfFile):
            catalog, schema = start
        elif isinstance(statement, s.Use):
            catalog, *rest = split_dots(_identify(statement.target, catalog, schema))
            schema = rest[0] if rest else None
        elif isinstance(statement, s.Targeted) and not is_temporary(statement):
            subject = _identify(statement.target, catalog, schema)
        elif isinstance(statement, s.CreatePrincipal | s.CreateWorkspace):
            subject = repr(statement)
        said.append((item, subject))
    return said


def with_containers(securable: str | None) -> Iterator[str]:
    while securable:
        yield securable
        securable = names.parent_of(securable)


def inner(item: Item) -> Item:
    return item.statement if isinstance(item, s.Perhaps) else item


def only_describes(item: Item) -> bool:
    """Whether it is a comment that neither makes nor uses its object."""
    return isinstance(statement := inner(item), s.SetComment) and statement.if_exists


def is_temporary(item: Item) -> bool:
    return isinstance(item, s.Create | s.Drop) and item.temporary


def privileges_of(grant: s.Grant | s.ListedGrant) -> tuple[str, ...]:
    return grant.privileges if isinstance(grant, s.Grant) else (grant.privilege,)


def claims(item: Item) -> list[object]:
    """What a statement says of its securable, however it spells the name."""
    statement = inner(item)
    if isinstance(statement, s.Grant | s.ListedGrant):
        return [(each, statement.grantee) for each in privileges_of(statement)]
    if isinstance(statement, _MEAN_NO_ACCESS) or not isinstance(statement, s.Targeted):
        return []
    return [repr(replace(s.without_comments(statement), target=s.Ref("")))]


def _identify(ref: s.Ref, catalog: str, schema: str | None) -> str:
    try:
        return names.identify(names.default_kind(ref.kind), ref.parts, catalog, schema)
    except Refusal:  # it is refused again when it is applied
        return ""
