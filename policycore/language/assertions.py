"""The statements of the test language."""

from typing import Literal, NamedTuple

from policycore.language.statements import Ref, Statement, statement


class Subject(NamedTuple):
    """Whom an assertion is about."""

    form: Literal["principal", "recipient", "only", "nobody", "everybody"]
    names: tuple[str, ...] = ()  # the principal, or those listed after ONLY or EXCEPT
    group: str | None = None  # NOBODY IN group
    recipients: tuple[str, ...] = ()  # those listed after ONLY or EXCEPT

    @property
    def is_one(self) -> bool:
        return self.form in ("principal", "recipient")


class Selector(NamedTuple):
    """Every securable or column of a kind, such as TABLES TAGGED 'pii' IN prod."""

    kind: str
    within: tuple[str, ...] = ()
    tag: str | None = None
    value: str | None = None


@statement
class BeginTest(Statement):
    name: str


@statement
class Assertion(Statement):
    pass


@statement
class AssertFails(Assertion):
    statement: Statement


@statement
class Claim(Assertion):
    subject: Subject
    target: Ref | Selector | str  # a string is a path, and a Ref may be of the kind COLUMN
    workspace: str | None  # "" for IN NO WORKSPACE
    compute: str

    @property
    def is_single(self) -> bool:
        """Whether it asks about one principal and one resource, as they are now."""
        return self.subject.is_one and not isinstance(self.target, Selector)

    @property
    def forbids(self) -> bool:
        """Whether it says what must not happen."""
        return self.subject.form in ("only", "nobody")

    @property
    def is_of_columns(self) -> bool:
        return not isinstance(self.target, str) and self.target.kind == "COLUMN"


@statement
class AssertAccess(Claim):
    action: str
    allowed: bool
    obtain: bool = False
    missing: tuple[tuple[str, Ref], ...] | None = None
    because_unknown: bool = False

    @property
    def is_single(self) -> bool:
        return self.subject.is_one and not (self.obtain or isinstance(self.target, Selector))

    @property
    def forbids(self) -> bool:
        return not self.allowed or self.subject.form in ("only", "nobody")


@statement
class AssertSees(Claim):
    sight: str  # "masked", "clear", "filtered" or "unfiltered"
    function: Ref | None = None

    @property
    def is_of_columns(self) -> bool:
        return self.sight in ("masked", "clear")
