"""Typed statements: what every source yields, and what the metastore applies."""

from dataclasses import dataclass, field, fields, replace
from typing import Literal, NamedTuple, TypeVar, dataclass_transform

from policycore.errors import Origin
from policycore.language.conditions import ALWAYS, Condition


class Ref(NamedTuple):
    """A securable as it was written. A short name is completed by USE when it is applied."""

    kind: str  # a value of kinds.KINDS, or "" if it was left out
    parts: tuple[str, ...] = ()

    @property
    def path(self) -> str | None:
        """The path in delta.`s3://...`, which names files and no securable."""
        is_path = self.kind == "TABLE" and len(self.parts) == 2 and "/" in self.parts[1]
        return self.parts[1] if is_path else None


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
    comment: str = ""


class Code(NamedTuple):
    """A body. `language` is as in `sql.model.Body`."""

    language: str
    text: str
    returns: str = ""  # a SQL function's type, or TABLE with any columns


_Class = TypeVar("_Class")
_Statement = TypeVar("_Statement", bound="Statement")


@dataclass_transform(field_specifiers=(field,))
def statement(cls: type[_Class]) -> type[_Class]:
    """A dataclass that inherits `__eq__` and `__repr__`: generating each slows every start."""
    return dataclass(slots=True, eq=False, repr=False)(cls)


@statement
class Statement:
    """Two statements with the same content are equal, whatever their origins."""

    origin: Origin = field(default=Origin("<unknown>"), kw_only=True)

    def _content(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)[1:]}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._content() == other._content()

    def __repr__(self) -> str:
        content = ", ".join(f"{name}={value!r}" for name, value in self._content().items())
        return f"{type(self).__name__}({content})"


@statement
class Targeted(Statement):
    target: Ref


@statement
class Several(Statement):
    """What one statement of SQL does, in steps. Only ASSERT FAILS keeps them together."""

    statements: tuple[Statement, ...]


# Privileges


@statement
class Grant(Targeted):
    privileges: tuple[str, ...]  # upper case, with spaces
    grantee: str
    to_recipient: bool = False


@statement
class Revoke(Targeted):
    privileges: tuple[str, ...]
    grantee: str
    to_recipient: bool = False


@statement
class Deny(Targeted):
    privileges: tuple[str, ...]
    grantee: str
    to_recipient: bool = False


@statement
class SetOwner(Targeted):
    owner: str


# Objects


@statement
class Create(Targeted):
    on_existing: Literal["fail", "keep", "replace", "refresh"] = "fail"
    temporary: bool = False
    columns: tuple[ColumnDefinition, ...] | None = None  # a routine's parameters
    body: Code | None = None
    location: str | None = None  # LOCATION, MANAGED LOCATION or URL
    row_filter: FunctionUse | None = None
    source: Ref | None = None  # its credential, connection or provider, or the table it copies
    clones: Literal["", "deep", "shallow"] = ""
    as_invoker: bool = False
    values: tuple[str, ...] = ()  # those that a governed tag allows
    comment: str = ""
    in_pipeline: bool = False  # a temporary dataset that only a pipeline can have
    collation: str = ""  # DEFAULT COLLATION
    file_format: str = ""  # USING, in upper case


@statement
class Drop(Targeted):
    if_exists: bool = False
    cascade: bool = False  # or FORCE
    temporary: bool = False


@statement
class Undrop(Targeted):
    pass


@statement
class Rename(Targeted):
    parts: tuple[str, ...]


@statement
class RenameContainer(Targeted):
    """Databricks renames a catalog or a schema only through its API."""

    name: str


@statement
class AlterQuery(Targeted):
    body: str
    is_yaml: bool = False


@statement
class AddFlow(Targeted):
    """A query with which a pipeline fills a streaming table."""

    name: str
    query: str


@statement
class Write(Targeted):
    """An INSERT, UPDATE or MERGE that may store what it reads."""

    text: str
    only_calls: tuple[tuple[str, ...], ...] | None = None  # if all else that it stores is constant


@statement
class Sync(Targeted):
    """A table of hive_metastore, or each of a schema there, gets a twin on the same files."""

    source: Ref
    owner: str | None = None


@statement
class ConvertTable(Targeted):
    """A foreign or external table becomes a managed one, or a foreign one external."""

    to_managed: bool


@statement
class ReplaceColumns(Targeted):
    columns: tuple[ColumnDefinition, ...]


@statement
class SetColumnType(Targeted):
    type: str
    column: str = ""
    field: tuple[str, ...] = ()  # the path to a part of the column


@statement
class SetDefaultCollation(Targeted):
    collation: str


@statement
class AddColumns(Targeted):
    columns: tuple[ColumnDefinition, ...]


@statement
class DropColumns(Targeted):
    columns: tuple[str, ...]
    if_exists: bool = False


@statement
class RenameColumn(Targeted):
    column: str
    new_name: str


@statement
class OtherChange(Targeted):
    """A change that gives and takes no access, but needs the authority of `action`."""

    action: str
    column: str | None = None


@statement
class SetComment(Targeted):
    text: str  # "" removes it
    column: str | None = None
    if_exists: bool = False  # if set, it assumes no object and is never refused


@statement
class SetLocation(Targeted):
    url: str
    force: bool = False  # managed storage may then share its root with other managed storage


@statement
class SetCredential(Targeted):
    credential: Ref


@statement
class SetReadOnly(Targeted):
    read_only: bool


@statement
class AlterShare(Targeted):
    add: bool
    content: Ref
    alias: str = ""  # the `schema.table` that recipients see
    is_partial: bool = False  # only some partitions are shared


# Tags and protections


@statement
class SetTags(Targeted):
    tags: tuple[tuple[str, str], ...]
    column: str | None = None
    overwrite: bool = True


@statement
class UnsetTags(Targeted):
    keys: tuple[str, ...]
    column: str | None = None
    if_exists: bool = True


@statement
class SetTagValues(Targeted):
    values: tuple[str, ...]


@statement
class SetMask(Targeted):
    use: FunctionUse | None  # None drops it
    column: str = ""


@statement
class SetRowFilter(Targeted):
    use: FunctionUse | None


@statement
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


@statement
class DropPolicy(Targeted):
    name: str
    if_exists: bool = False


# Principals and workspaces


@statement
class CreatePrincipal(Statement):
    kind: str
    name: str
    if_not_exists: bool = False
    display_name: str | None = None
    workspace: str | None = None  # makes a local group
    members: tuple[Member, ...] = ()
    is_empty: bool = False  # WITH NO MEMBERS; otherwise a group with none has unknown ones


@statement
class DropPrincipal(Statement):
    kind: str
    name: str
    if_exists: bool = False


@statement
class RenamePrincipal(Statement):
    """The principal keeps its grants, memberships, and all else that is attached to it."""

    kind: str  # as in Member
    name: str
    new_name: str


@statement
class SetActive(Statement):
    kind: str  # as in Member
    name: str
    active: bool


@statement
class AlterGroup(Statement):
    group: str
    add: bool
    members: tuple[Member, ...]


@statement
class AlterAccount(Statement):
    add: bool
    admins: tuple[Member, ...]


@statement
class CreateWorkspace(Statement):
    name: str
    if_not_exists: bool = False
    with_catalog: bool = False


@statement
class DropWorkspace(Statement):
    name: str
    if_exists: bool = False


@statement
class AlterWorkspace(Statement):
    name: str
    add: bool
    members: tuple[Member, ...]
    as_admins: bool = False


@statement
class Bind(Targeted):
    workspace: str
    read_only: bool = False


@statement
class Unbind(Targeted):
    workspace: str


@statement
class SetIsolation(Targeted):
    isolated: bool


@statement
class SetExternalAccess(Targeted):
    enabled: bool


# What Terraform, bundles and exports say, and SQL has no statement for


@statement
class Declare(Targeted):
    """Says that an object exists. It may be repeated, and keeps the details that it omits."""

    columns: tuple[ColumnDefinition, ...] | None = None  # a routine's parameters
    body: Code | None = None
    context: tuple[str, ...] = ()  # the catalog and schema of the body's short names
    location: str | None = None
    source: Ref | None = None  # its credential, connection or provider
    as_invoker: bool = False
    values: tuple[str, ...] | None = None
    collation: str = ""  # its default
    file_format: str = ""  # in upper case
    has_final_types: bool = False  # Databricks reported them, with any collation


@statement
class ListedGrant(Targeted):
    """A grant that Databricks has accepted, so its privilege may be newer than our table."""

    privilege: str
    grantee: str  # a recipient, if the target is a share


@statement
class ReplaceGrants(Targeted):
    """These are all the grants on the target, or all that `grantee` has there."""

    grants: frozenset[tuple[str, str]]  # privilege and grantee
    grantee: str | None = None


@statement
class ForgetBinding(Targeted):
    """UNBIND, for a securable that may be open and so make no use of the binding."""

    workspace: str


# The session


@statement
class Use(Targeted):
    pass


@statement
class SetAuthorization(Statement):
    principal: str | None = None  # None resets it
    workspace: str | None = None


@statement
class Call(Targeted):
    pass


@statement
class Perhaps(Statement):
    """A statement that may not run, such as one under a condition that only a run would tell."""

    statement: Statement
    doubt: str  # ends the sentence "this SQL may bear on access, and ..."
    advice: str = ""


@statement
class IgnoreFindings(Statement):
    """A `policycore: ignore` comment. Its origin is the line that it speaks of, or line 0."""

    codes: tuple[str, ...]


@statement
class TrustFunction(Statement):
    """A `policycore: trust` comment."""

    function: Ref


@statement
class EndOfFile(Statement):
    """USE and the session principal last until here."""


def without_comments(each: _Statement) -> _Statement:
    """For comparing two definitions, since comments make no difference to access."""
    if not isinstance(each, Create):
        return each
    columns = each.columns and tuple(column._replace(comment="") for column in each.columns)
    return replace(each, comment="", columns=columns)


def bears_on_access(each: Statement) -> bool:
    if isinstance(each, Create | Drop):
        return not each.temporary
    return not isinstance(each, OtherChange | SetComment | SetColumnType | SetDefaultCollation)
