"""A Datalog program as data: terms, literals, rules and declared predicates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Var(NamedTuple):
    name: str


Term = Var | str
Row = tuple[str, ...]
Pattern = tuple[str | None, ...]  # a row with None for each open position
Computation = Callable[..., Iterable[Row]]  # called with a pattern's items

EQUAL = "=="


class Literal(NamedTuple):
    predicate: str
    terms: tuple[Term, ...]
    negated: bool = False

    @property
    def variables(self) -> set[Var]:
        return {term for term in self.terms if isinstance(term, Var)}

    def substitute(self, values: Mapping[Var, Term]) -> "Literal":
        return Literal(self.predicate, substitute(self.terms, values), self.negated)


class Rule(NamedTuple):
    head: Literal
    body: tuple[Literal, ...]
    where: str = ""  # file and line

    @property
    def recursive(self) -> bool:
        return any(literal.predicate == self.head.predicate for literal in self.body)


class Predicate:
    """A declaration, with its rules, rows or computation.

    `role` is "fact" (stored), "constant" (fixed with the program), "computed" (a pure function
    of its arguments) or "rule". `inputs` are the positions that every caller must bind.
    """

    def __init__(
        self, role: str, name: str, columns: tuple[str, ...], inputs: tuple[int, ...] = ()
    ) -> None:
        self.role = role
        self.name = name
        self.columns = columns
        self.inputs = inputs
        self.where = ""
        self.description = ""
        self.rules: list[Rule] = []
        self.rows: list[Row] = []
        self.compute: Computation | None = None
        self.unique_key: tuple[int, ...] | None = None  # these columns determine the others
        self.indexes: list[tuple[int, ...]] = []
        self.table_key: tuple[int, ...] | None = None  # answers are remembered by these columns
        self.table_when: tuple[int, frozenset[str]] | None = None  # ...only for these constants
        # Values of the first column that agree in all of these relations share one table entry.
        self.alike_by: tuple[str, ...] = ()
        self.is_rare = False  # seldom reached, so called and not inlined
        self.wording: dict[str, str] = {}

    @property
    def signature(self) -> str:
        columns = ("+" * (n in self.inputs) + column for n, column in enumerate(self.columns))
        return f"{self.name}({', '.join(columns)})"

    @property
    def recursive(self) -> bool:
        return any(rule.recursive for rule in self.rules)


@dataclass(frozen=True, eq=False)
class Program:
    """Checked predicates by name, and what they were loaded from."""

    predicates: dict[str, Predicate]
    texts: Mapping[str, str]
    constants: Mapping[str, Sequence[Row]]
    computations: Mapping[str, Computation]


class RuleError(Exception):
    """A rule or declaration that the loader refuses."""

    def __init__(self, where: str, message: str) -> None:
        super().__init__(f"{where}: {message}")


def substitute(terms: Iterable[Term], values: Mapping[Var, Term]) -> tuple[Term, ...]:
    return tuple([values.get(term, term) if isinstance(term, Var) else term for term in terms])


def matches(pattern: Pattern, row: Row) -> bool:
    return all(want is None or want == got for want, got in zip(pattern, row, strict=True))
