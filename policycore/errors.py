"""What can go wrong, as users meet it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from policycore.explain.explanation import Explanation

ProblemKind = Literal["syntax", "refused", "unsupported"]

INCOMPLETE = "INCOMPLETE"  # marks an answer from sources with problems

_EXCERPT_WIDTH = 120
_MOST_SHOWN = 50  # problems in the text of an error


class Origin(NamedTuple):
    """Where a source states something. A format without lines has line 0, and an `address`."""

    file: str
    line: int = 0
    column: int = 0
    address: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place} ({self.address})" if self.address else place


class Problem(NamedTuple):
    """One thing in a source that could not be applied."""

    origin: Origin
    kind: ProblemKind
    message: str
    advice: str = ""
    excerpt: str = ""  # the line itself
    id: str = ""  # by which the settings can accept it; only those of a load have one

    @property
    def file(self) -> str:
        return self.origin.file

    @property
    def line(self) -> int:
        return self.origin.line

    @property
    def column(self) -> int:
        return self.origin.column

    def to_dict(self) -> dict[str, Any]:
        fields = {"kind": self.kind, "message": self.message, "advice": self.advice, "id": self.id}
        return self.origin._asdict() | fields

    def __str__(self) -> str:
        column = f":{self.column}" if self.column and not self.origin.address else ""
        lines = [f"{self.origin}{column}: {self.kind}: {self.message}"]
        if self.excerpt:
            cut = max(0, self.column - _EXCERPT_WIDTH + 40)
            shown = self.excerpt[cut : cut + _EXCERPT_WIDTH].expandtabs(1)
            indent = len(printable(shown[: max(0, self.column - 1 - cut)]))
            lines += [f"    {shown}", f"    {' ' * indent}^"]
        lines += [f"  {line}" for line in self.advice.splitlines()]
        return "\n".join(map(printable, lines))


class Notice(NamedTuple):
    """Something in a source that is worth knowing, and is no problem."""

    origin: Origin
    message: str
    verbose: bool = False  # the command shows it only with --verbose

    def __str__(self) -> str:
        return printable(f"{self.origin}: note: {self.message}")


class PolicyError(Exception):
    """The root of every error that policycore raises."""


class LoadError(PolicyError):
    """Sources or statements had problems, and nothing was changed."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        Exception.__init__(self, self.problems)

    def __str__(self) -> str:
        lines = [str(each) for each in self.problems[:_MOST_SHOWN]]
        if rest := len(self.problems) - len(lines):
            lines.append(f"...and {rest:,} more, which `.problems` lists")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class RequestError(PolicyError):
    """A question that cannot be asked: an unknown action, or a malformed name or setting."""


class CopyRefused(RequestError, TypeError):
    """`deepcopy` or `pickle` would lose what ties an engine to its database or its audit log."""


class Grounds(Protocol):
    """Why a request was denied. To work that out takes far longer than to deny it."""

    def message(self) -> str: ...
    def explanation(self) -> "Explanation": ...


_ARGS: Any = vars(BaseException)["args"]


class PermissionDenied(PolicyError):
    """A denial. The message is safe to show to the principal; `explanation` is not."""

    grounds: "Grounds | None" = None  # if set, each of the two is worked out when it is first read

    def __init__(self, message: str, explanation: "Explanation | None" = None) -> None:
        super().__init__(message)
        self.explanation = explanation

    @cached_property
    def explanation(self) -> "Explanation | None":
        return self.grounds.explanation() if self.grounds else None

    @property
    def args(self) -> tuple[Any, ...]:
        if self.grounds and not _ARGS.__get__(self):
            self.args = (self.grounds.message(),)
        return tuple(_ARGS.__get__(self))

    @args.setter
    def args(self, value: tuple[Any, ...]) -> None:
        _ARGS.__set__(self, value)

    def __str__(self) -> str:
        return str(Exception(*self.args))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.args))})"

    def __reduce__(self) -> tuple[Any, ...]:
        state = {**vars(self), "explanation": self.explanation, "grounds": None}
        return type(self), self.args, state


class StatementDenied(LoadError, PermissionDenied):
    """A statement was refused because its principal lacks the authority to run it."""

    def __init__(
        self, problems: Iterable[Problem], explanation: "Explanation | None" = None
    ) -> None:
        LoadError.__init__(self, problems)
        self.explanation = explanation


class Refusal(Exception):
    """Stops one statement. The caller that knows its file and line turns this into a `Problem`."""

    def __init__(
        self,
        message: str,
        advice: str = "",
        kind: ProblemKind = "refused",
        offset: int | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.advice = advice
        self.kind: ProblemKind = kind
        self.offset = offset  # into the text that is being parsed

    def at(self, origin: Origin) -> Problem:
        return Problem(origin, self.kind, self.message, self.advice)


class PlacedRefusal(Refusal):
    """A refusal with its own origin, which the problem keeps whoever catches it."""

    def __init__(self, origin: Origin, message: str, kind: ProblemKind = "syntax") -> None:
        super().__init__(message, kind=kind)
        self.origin = origin

    def at(self, origin: Origin) -> Problem:
        return super().at(self.origin)


def printable(text: str) -> str:
    """One line of users' text, with control characters escaped so that a terminal shows them."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def first_few(texts: Sequence[str], most: int) -> list[str]:
    """The first of them, and then a text that counts the others, if there are any."""
    return [*texts[:most], f"and {len(texts) - most:,} more"] if len(texts) > most else [*texts]
