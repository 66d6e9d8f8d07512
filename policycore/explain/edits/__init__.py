"""A fix in the format in which the user keeps that part of the estate."""

import re
from collections.abc import Iterable, Iterator

from policycore.errors import Origin
from policycore.explain.edits import bundles, dbt, terraform
from policycore.explain.edits.fix_step import FixStep
from policycore.explain.explanation import Edit
from policycore.language import statements as s
from policycore.language.parser import parse
from policycore.language.variables import Variables
from policycore.metastore import names
from policycore.metastore.estate import Estate

SQL = "SQL"

# The address in an origin, such as `databricks_grant.x`, tells which format the source has.
_WRITERS = (
    (re.compile(r"(?:^|\.)databricks_\w+\."), terraform.edit),
    (re.compile(r"^resources\.(?!jobs|pipelines|apps)"), bundles.edit),
    (re.compile(r"^(?:model|seed|snapshot)\."), dbt.edit),
)


def is_sql(origin: Origin) -> bool:
    return not any(pattern.search(origin.address) for pattern, _ in _WRITERS)


def edits_for(estate: Estate, statements: Iterable[str]) -> list[Edit]:
    """One for each statement, which stays SQL where the format cannot say it."""
    return [_edit(estate, sql) or Edit(SQL, None, "", sql) for sql in statements]


def _edit(estate: Estate, sql: str) -> Edit | None:
    match [*parse(sql, "<fix>", Variables({}))]:
        case [s.Grant(to_recipient=False) | s.Revoke(to_recipient=False) | s.Bind() as statement]:
            kind = names.default_kind(statement.target.kind)
            securable = names.identify(kind, statement.target.parts)
            home = next(_homes(estate, securable, statement), None)
        case [s.AlterGroup(add=True) as statement]:
            securable, group = "", estate.facts.principal(statement.group)
            home = group.origin if group and group.kind == "GROUP" else None
        case _:
            return None
    if home is None:
        return None
    write = next((each for pattern, each in _WRITERS if pattern.search(home.address)), None)
    return write(FixStep(estate, statement, sql, securable, home)) if write else None


def _homes(estate: Estate, securable: str, statement: s.Statement) -> Iterator[Origin]:
    """The places where a new grant could go, best first: by the grantee's, anyone's, the object."""
    grants = sorted(estate.facts.grants_on(securable), key=lambda each: each.origin)
    if isinstance(statement, s.Grant | s.Revoke):
        own = [each for each in grants if each.grantee == statement.grantee]
        yield from (
            e.origin for wanted in statement.privileges for e in own if e.privilege == wanted
        )
        yield from (each.origin for each in own)
    yield from (each.origin for each in grants)
    if estate.kind_of(securable):
        yield estate.facts.created_at(securable)
