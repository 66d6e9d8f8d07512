"""A Datalog program as data: terms, literals, rules and declared predicates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from policycore.walks import reachable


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


class Shortcut(NamedTuple):
    """A condition that only saves work, to be added to each rule that has the one `beside`."""

    condition: Literal
    comes_after: bool
    beside: Literal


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
        self.sorts: dict[int, str] = {}  # the columns that hold names, with what each names
        self.where = ""
        self.description = ""
        self.rules: list[Rule] = []
        self.rows: list[Row] = []
        self.compute: Computation | None = None
        self.unique_key: tuple[int, ...] | None = None  # these columns determine the others
        self.indexes: list[tuple[int, ...]] = []
        self.table_key: tuple[int, ...] | None = None  # answers are remembered by these columns
        self.table_when: tuple[int, frozenset[str]] | None = None  # ...only for these constants
        self.is_shared = False  # values of the first column that are alike share their answers
        self.is_link = False  # the value in its second column need only be alike, for that
        self.shortcuts: list[Shortcut] = []
        # What becomes of a fact when a value in it is dropped or renamed, by column.
        self.on_removal: dict[int, str] = {}
        self.varies = False  # most values of the first column have rows of their own in it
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
    shortcuts_fit: str = ""  # the fingerprint of the rules that the shortcuts were tested with

    def needed_by(self, names: Iterable[str]) -> list[Predicate]:
        """These predicates, and all that their rules call at any depth."""

        def called_by(name: str) -> set[str]:
            rules = self.predicates[name].rules
            return {each.predicate for rule in rules for each in rule.body} - {EQUAL}

        return [self.predicates[name] for name in sorted(reachable(names, called_by))]

    def columns_holding(self, sort: str) -> list[tuple[str, int]]:
        """Each stored relation and position whose column holds values of this sort."""
        return [
            (name, position)
            for name, predicate in self.predicates.items()
            for position, held in predicate.sorts.items()
            if predicate.role == "fact" and held == sort
        ]


class RuleError(Exception):
    """A rule or declaration that the loader refuses."""

    def __init__(self, where: str, message: str) -> None:
        super().__init__(f"{where}: {message}")


def substitute(terms: Iterable[Term], values: Mapping[Var, Term]) -> tuple[Term, ...]:
    return tuple([values.get(term, term) if isinstance(term, Var) else term for term in terms])


def matches(pattern: Pattern, row: Row) -> bool:
    return all(want is None or want == got for want, got in zip(pattern, row, strict=True))
