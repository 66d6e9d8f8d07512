"""Typed statements: what every source yields, and what the metastore applies."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from policycore.errors import Origin
from policycore.language.conditions import ALWAYS, Condition


class Ref(NamedTuple):
    """A securable as it was written. A short name is completed by USE when it is applied."""

    kind: str  # a value of kinds.KINDS, or "" if it was left out
    parts: tuple[str, ...] = ()


class Member(NamedTuple):
    kind: str  # "USER", "GROUP", "SERVICE PRINCIPAL", or "" if the source does not say
    name: str


class Argument(NamedTuple):
    """What a mask or filter is passed.

    `value` is the column or alias, a constant's SQL text, or the tag's key. `alias` is the column
    whose tag is read, for get_column_tag_value.
    """

    form: Literal["column", "constant", "tag"]
    value: str
    alias: str = ""


class FunctionUse(NamedTuple):
    function: Ref
    arguments: tuple[Argument, ...] = ()


class ColumnDefinition(NamedTuple):
    name: str
    type: str = ""
    mask: FunctionUse | None = None
    default: str | None = None  # of a routine's parameter
    generated_from: tuple[str, ...] = ()


class Code(NamedTuple):
    """A body. `language` is as in `bodies.model.Body`."""

    language: str
    text: str
    returns: str = ""  # a SQL function's type, or TABLE


@dataclass(slots=True)
class Statement:
    origin: Origin = field(default=Origin("<unknown>"), kw_only=True, compare=False)


@dataclass(slots=True)
class Targeted(Statement):
    target: Ref


# Privileges


@dataclass(slots=True)
class Grant(Targeted):
    privileges: tuple[str, ...]  # upper case, with spaces
    grantee: str
    to_recipient: bool = False


@dataclass(slots=True)
class Revoke(Targeted):
    privileges: tuple[str, ...]
    grantee: str
    to_recipient: bool = False


@dataclass(slots=True)
class Deny(Targeted):
    privileges: tuple[str, ...]
    grantee: str
    to_recipient: bool = False


@dataclass(slots=True)
class SetOwner(Targeted):
    owner: str


# Objects


@dataclass(slots=True)
class Create(Targeted):
    on_existing: Literal["fail", "keep", "replace", "refresh"] = "fail"
    temporary: bool = False
    columns: tuple[ColumnDefinition, ...] | None = None  # a routine's parameters
    body: Code | None = None
    location: str | None = None  # LOCATION, MANAGED LOCATION or URL
    row_filter: FunctionUse | None = None
    source: Ref | None = None  # its credential, connection or provider, or the table it copies
    clones: bool = False
    as_invoker: bool = False
    values: tuple[str, ...] = ()  # those that a governed tag allows


@dataclass(slots=True)
class Drop(Targeted):
    if_exists: bool = False
    cascade: bool = False  # or FORCE
    temporary: bool = False


@dataclass(slots=True)
class Undrop(Targeted):
    pass


@dataclass(slots=True)
class Rename(Targeted):
    parts: tuple[str, ...]


@dataclass(slots=True)
class AlterQuery(Targeted):
    body: str


@dataclass(slots=True)
class AddColumns(Targeted):
    columns: tuple[ColumnDefinition, ...]


@dataclass(slots=True)
class DropColumns(Targeted):
    columns: tuple[str, ...]
    if_exists: bool = False


@dataclass(slots=True)
class RenameColumn(Targeted):
    column: str
    new_name: str


@dataclass(slots=True)
class OtherChange(Targeted):
    """A change that gives and takes no access, but needs the authority of `action`."""

    action: str
    column: str | None = None


@dataclass(slots=True)
class SetLocation(Targeted):
    url: str


@dataclass(slots=True)
class SetCredential(Targeted):
    credential: Ref


@dataclass(slots=True)
class AlterShare(Targeted):
    add: bool
    content: Ref


# Tags and protections


@dataclass(slots=True)
class SetTags(Targeted):
    tags: tuple[tuple[str, str], ...]
    column: str | None = None
    overwrite: bool = True


@dataclass(slots=True)
class UnsetTags(Targeted):
    keys: tuple[str, ...]
    column: str | None = None
    if_exists: bool = True


@dataclass(slots=True)
class SetTagValues(Targeted):
    values: tuple[str, ...]


@dataclass(slots=True)
class SetMask(Targeted):
    use: FunctionUse | None  # None drops it
    column: str = ""


@dataclass(slots=True)
class SetRowFilter(Targeted):
    use: FunctionUse | None


@dataclass(slots=True)
class CreatePolicy(Targeted):
    effect: Literal["filter", "mask", "grant", "deny"]
    to: tuple[str, ...]
    exempt: tuple[str, ...] = ()
    for_kind: str = "TABLE"
    when: Condition = ALWAYS
    use: FunctionUse | None = None
    matches: tuple[tuple[Condition, str], ...] = ()  # each with its alias, or ""
    on_column: str = ""
    privileges: tuple[str, ...] = ()
    name: str = ""
    replace: bool = False


@dataclass(slots=True)
class DropPolicy(Targeted):
    name: str
    if_exists: bool = False


# Principals and workspaces


@dataclass(slots=True)
class CreatePrincipal(Statement):
    kind: str
    name: str
    if_not_exists: bool = False
    display_name: str | None = None
    workspace: str | None = None  # makes a local group
    members: tuple[Member, ...] = ()


@dataclass(slots=True)
class DropPrincipal(Statement):
    kind: str
    name: str
    if_exists: bool = False


@dataclass(slots=True)
class AlterGroup(Statement):
    group: str
    add: bool
    members: tuple[Member, ...]


@dataclass(slots=True)
class AlterAccount(Statement):
    add: bool
    admins: tuple[Member, ...]


@dataclass(slots=True)
class CreateWorkspace(Statement):
    name: str
    if_not_exists: bool = False
    with_catalog: bool = False


@dataclass(slots=True)
class DropWorkspace(Statement):
    name: str
    if_exists: bool = False


@dataclass(slots=True)
class AlterWorkspace(Statement):
    name: str
    add: bool
    members: tuple[Member, ...]
    as_admins: bool = False


@dataclass(slots=True)
class Bind(Targeted):
    workspace: str
    read_only: bool = False


@dataclass(slots=True)
class Unbind(Targeted):
    workspace: str


@dataclass(slots=True)
class SetIsolation(Targeted):
    isolated: bool


@dataclass(slots=True)
class SetExternalAccess(Targeted):
    enabled: bool


# What Terraform, bundles and exports say, and SQL has no statement for


@dataclass(slots=True)
class Declare(Targeted):
    """The object exists. Unlike CREATE it may be said twice, and keeps what it does not state."""

    columns: tuple[ColumnDefinition, ...] | None = None  # a routine's parameters
    body: Code | None = None
    context: tuple[str, ...] = ()  # the catalog and schema of the body's short names
    location: str | None = None
    source: Ref | None = None  # its credential, connection or provider
    as_invoker: bool = False
    values: tuple[str, ...] | None = None


@dataclass(slots=True)
class ListedGrant(Targeted):
    """A grant that Databricks has accepted, so its privilege may be newer than our table."""

    privilege: str
    grantee: str  # a recipient, if the target is a share


@dataclass(slots=True)
class ReplaceGrants(Targeted):
    """These are all the grants on the target, or all that `grantee` has there."""

    grants: frozenset[tuple[str, str]]  # privilege and grantee
    grantee: str | None = None


@dataclass(slots=True)
class ForgetBinding(Targeted):
    """UNBIND, for a securable that may be open and so make no use of the binding."""

    workspace: str


# The session


@dataclass(slots=True)
class Use(Targeted):
    pass


@dataclass(slots=True)
class SetAuthorization(Statement):
    principal: str | None = None  # None resets it
    workspace: str | None = None


@dataclass(slots=True)
class Call(Targeted):
    pass


@dataclass(slots=True)
class IgnoreFindings(Statement):
    """A `policycore: ignore` comment. Its origin is the line that it speaks of, or line 0."""

    codes: tuple[str, ...]


@dataclass(slots=True)
class EndOfFile(Statement):
    """USE and the session principal last until here."""
