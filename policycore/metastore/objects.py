"""What a metastore holds, as typed and frozen objects. `estate.facts` reads them from the store.

Securables and principals are referred to by their stored names: see `names`. An `origin` is the
place of the statement that made the object.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policycore.errors import Origin
from policycore.language.conditions import Condition, TagTest
from policycore.language.statements import Argument
from policycore.sql.model import Body


class Column(NamedTuple):
    """A column of a table or view. `type` is SQL text, or "" if no source gives it."""

    name: str
    type: str
    comment: str | None
    tags: Mapping[str, str]


class Securable(NamedTuple):
    """Anything on which a privilege can be granted: a catalog, a table, a function, a share..."""

    name: str
    kind: str  # as privileges.toml spells it
    container: str | None
    owner: str | None
    comment: str | None
    tags: Mapping[str, str]
    columns: tuple[Column, ...] | None  # None if no source lists them
    definition: Body | None
    location: str | None
    is_assumed: bool  # a statement named it, and none created it
    origin: Origin


class AppliedTag(NamedTuple):
    """A tag on a column, or on the securable itself if `column` is "". No value is ""."""

    securable: str
    column: str
    key: str
    value: str
    origin: Origin


class Principal(NamedTuple):
    """A user, group or service principal. Its `kind` is "PRINCIPAL" if no source says which."""

    name: str
    kind: str
    display_name: str | None
    local_workspace: str | None  # of a group that belongs to one workspace
    is_active: bool
    is_assumed: bool
    origin: Origin


class Assignment(NamedTuple):
    """A principal's role in a workspace: "user" or "admin"."""

    principal: str
    role: str
    workspace: str


class Grant(NamedTuple):
    """One privilege of a GRANT, or likewise of a DENY or a REVOKE."""

    securable: str
    privilege: str
    grantee: str
    origin: Origin


class LostGrant(NamedTuple):
    """A grant that is gone. `origin` is the statement that took it away."""

    grant: Grant
    how: Literal["revoked", "replaced", "dropped"]
    origin: Origin


class Binding(NamedTuple):
    """A workspace from which a securable can be reached while it is isolated."""

    securable: str
    workspace: str
    is_read_only: bool
    origin: Origin


class DirectProtection(NamedTuple):
    """A mask, or a row filter if `column` is "", that is set on the table itself."""

    id: str
    securable: str
    column: str
    function: str
    arguments: tuple[Argument, ...]  # a mask is passed its own column first, which is not here
    origin: Origin

    @property
    def is_mask(self) -> bool:
        return bool(self.column)


class Policy(NamedTuple):
    """A mask, row filter, grant or denial for everything in `securable` whose tags match."""

    id: str
    securable: str
    name: str
    effect: Literal["filter", "mask", "grant", "deny"]
    for_kind: str
    to: tuple[str, ...]
    exempt: tuple[str, ...]
    when: Condition
    matches: tuple[tuple[Condition, str], ...]  # MATCH COLUMNS, each with its alias or ""
    on_column: str  # the alias of the column that a mask hides
    function: str | None  # of a mask or row filter
    arguments: tuple[Argument, ...]
    privileges: tuple[str, ...]  # of a grant or denial
    origin: Origin

    @property
    def is_mask(self) -> bool:
        return self.effect == "mask"

    @property
    def tag_tests(self) -> list[TagTest]:
        """Those of WHEN and of MATCH COLUMNS."""
        conditions = (self.when, *(condition for condition, _ in self.matches))
        return [test for condition in conditions for term in condition for test in term]
