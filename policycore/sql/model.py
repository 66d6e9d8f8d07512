"""What goes into the analysis of a body, and what comes out. Cheap to import: no sqlglot."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple, Protocol

Exposure = Literal["clear", "masked", "depends"]


class UnreadableBody(Exception):
    """A body cannot be analysed. The message is one line, for the person who wrote the body."""


class TypedName(NamedTuple):
    """A column or a parameter. `type` is SQL text, or "" if it is not known."""

    name: str
    type: str


class Body(NamedTuple):
    """The text of a view or routine, and the catalog and schema that complete its short names.

    `language` is "query", "function", "procedure", "metrics", "python", "write" for an INSERT,
    UPDATE or MERGE in the sources, or "statement" for one that an application is about to run.
    `defaults` holds the DEFAULT expression of each parameter.
    """

    language: str
    text: str
    catalog: str | None
    schema: str | None
    parameters: tuple[TypedName, ...] = ()
    defaults: tuple[str | None, ...] = ()
    returns: str = ""  # a function's declared type, or TABLE
    is_trusted: bool = False  # its author vouches that it hides what it is given


WITHHELD = Body("withheld", "", None, None)  # of a view that a source lists without its query


class References(NamedTuple):
    """What a body depends on. Names are full, lower case, unquoted and sorted.

    `maybe_calls` are one-part function names, each either a built-in or a function of the default
    schema. `columns` are a query's output names, or None if they cannot be told from its text.
    """

    reads: tuple[str, ...]
    writes: tuple[str, ...]
    calls: tuple[str, ...]
    maybe_calls: tuple[str, ...]
    paths: tuple[str, ...]
    tests_caller: bool
    columns: tuple[str, ...] | None


class Attached(NamedTuple):
    """A mask or row filter. Each argument is SQL text: a backticked column, or a constant.

    A mask receives its own column first, and that is not among `arguments`.
    """

    function: str
    arguments: tuple[str, ...]


class Witness(NamedTuple):
    """A value that a mask fails to hide, and the mask's result, which equals or contains it."""

    value: object
    result: object


class Doubt(NamedTuple):
    """Why a function, or a view's column, is not proved to hide what it is given."""

    subject: str
    witness: Witness | None
    function: str | None  # the function whose author could vouch for it
    is_meant: bool = False  # the value is shown on purpose, by a branch that does not try to hide


class Reader(Protocol):
    """The estate as one principal sees it. Names of objects are full and lower case."""

    @property
    def name(self) -> str | None:
        """What current_user() returns, or None for an unnamed member of a group."""

    def in_account_group(self, group: str) -> bool | None:
        """What is_account_group_member(group) returns, or None if that is not known."""

    def in_workspace_group(self, group: str) -> bool | None:
        """What is_member(group) returns, or None if that is not known."""

    def account_groups(self) -> Collection[str] | None:
        """Every account group that the principal is or may be in. None if it may be in any."""

    def function(self, name: str) -> Body | None:
        """A function's body, or None if there is no such function."""

    def view(self, name: str) -> Body | None:
        """The body of a plain or metric view, or None for a table."""

    def columns(self, name: str) -> tuple[TypedName, ...] | None:
        """A table's columns, or the list that renames a view's outputs. None if not known."""

    def masks(self, table: str) -> Mapping[str, Attached]:
        """The masks that apply to the principal, by lower-case column."""

    def row_filter(self, table: str) -> Attached | None:
        """The row filter that applies to the principal."""
