"""The statements of the test language."""

from typing import Literal, NamedTuple

from policycore.language.statements import Ref, Statement, statement


class Subject(NamedTuple):
    """Whom an assertion is about."""

    form: Literal["principal", "recipient", "only", "nobody", "everybody"]
    names: tuple[str, ...] = ()  # the principal, or those listed after ONLY or EXCEPT
    group: str | None = None  # NOBODY IN group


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
    target: Ref | Selector | str  # a string is a path
    workspace: str | None
    compute: str


@statement
class AssertAccess(Claim):
    action: str
    allowed: bool
    obtain: bool = False
    missing: tuple[tuple[str, Ref], ...] | None = None
    because_unknown: bool = False


@statement
class AssertSees(Claim):
    sight: str  # "masked", "clear", "filtered" or "unfiltered"
    function: Ref | None = None
