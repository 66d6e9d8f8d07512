"""The statements of the test language."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from policycore.language.statements import Ref, Statement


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


@dataclass(slots=True)
class BeginTest(Statement):
    name: str


@dataclass(slots=True)
class Assertion(Statement):
    pass


@dataclass(slots=True)
class AssertFails(Assertion):
    statement: Statement


@dataclass(slots=True)
class Claim(Assertion):
    subject: Subject
    target: Ref | Selector | str  # a string is a path
    workspace: str | None
    compute: str


@dataclass(slots=True)
class AssertAccess(Claim):
    action: str
    allowed: bool
    obtain: bool = False
    missing: tuple[tuple[str, Ref], ...] | None = None
    because_unknown: bool = False


@dataclass(slots=True)
class AssertSees(Claim):
    sight: str  # "masked", "clear", "filtered" or "unfiltered"
    function: Ref | None = None
