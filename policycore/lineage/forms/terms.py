"""Normalized expressions and queries. Two are equal if their digests are."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from policycore.lineage.places import ANY, Place

NO_TABLE = "?"  # the label of an input that is no stored table


class Term:
    """An operator and its arguments, which are terms or plain values."""

    def __init__(self, op: str, *args: Any) -> None:
        self.op = op
        self.args = args
        content = repr((op, [each.digest if isinstance(each, Term) else each for each in args]))
        self.digest: bytes = blake2b(content.encode(errors="replace"), digest_size=16).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})"

    @property
    def terms(self) -> list["Term"]:
        return [each for each in self.args if isinstance(each, Term)]

    def walk(self) -> Iterator["Term"]:
        """Each distinct term in it, itself included."""
        pending, seen = [self], {self}
        while pending:
            yield (term := pending.pop())
            new = set(term.terms) - seen
            seen |= new
            pending += new

    def results(self) -> Iterator["Term"]:
        """The values that it may return: the branches of each IF, without the conditions."""
        pending = [self]
        while pending:
            if (each := pending.pop()).op == "if":
                pending += each.args[1:]
            else:
                yield each

    @cached_property
    def columns(self) -> frozenset[Place]:
        """The stored columns that it reads."""
        named = (each.args for each in self.walk() if each.op == "column")
        return frozenset(Place(key.label, name) for key, name in named if isinstance(name, str))

    @cached_property
    def tables(self) -> frozenset[str]:
        return frozenset(each.args[0] for each in self.walk() if each.op == "table")


class Key(NamedTuple):
    """Names an input of a query by the table that it leads to, so that no alias matters."""

    label: str
    occurrence: int


def unordered(op: str, terms: Iterable[Term]) -> Term:
    return Term(op, *sorted(set(terms), key=lambda term: term.digest))


def connected(op: str, terms: Iterable[Term]) -> Term:
    """AND or OR."""
    flat = {part for term in terms for part in (term.args if term.op == op else [term])}
    flat.discard(TRUE if op == "and" else FALSE)
    return flat.pop() if len(flat) == 1 else unordered(op, flat)


TRUE, FALSE, NULL = Term("and"), Term("or"), Term("null")
UNORDERED = frozenset({"and", "or", "eq", "neq", "each", "set"})


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return condition.args if condition.op == "and" else (condition,)


def column(key: Key, what: str | Term) -> Term:
    """A column of an input: a table's by its name, and a nested query's by its expression."""
    return Term("column", key, what)


def others(key: Key) -> Term:
    """The columns of an input that no source lists."""
    return Term("others", column(key, ANY))


def one_of_others(rest: Term, name: str) -> Term | None:
    def named(term: Term) -> Term:
        key, what = term.args
        return column(key, name if isinstance(what, str) else named(what))

    return None if name in rest.args[1:] else named(rest.args[0])


class Input(NamedTuple):
    """One item of FROM: a table, a nested query or something opaque. `on` is for outer joins."""

    source: Term
    join: str = ""
    on: Term = TRUE


class Summary(NamedTuple):
    """What a query does to its rows once it has chosen them."""

    groups: Term | None = None  # the set of keys, for DISTINCT too
    spans_rows: bool = False  # it has an aggregate or a window
    kept: Term = TRUE  # HAVING and QUALIFY
    first: Term | None = None  # the order, the limit and the offset


class QueryForm(Term):
    """A join, or with `is_union` the rows of each input. `filters` are row filters' conditions."""

    def __init__(
        self,
        inputs: Mapping[Key, Input],
        outputs: Iterable[tuple[str, Term]] = (),
        where: Term = TRUE,
        filters: Term = TRUE,
        summary: Summary = Summary(),  # noqa: B008 (it cannot be changed)
        is_union: bool = False,
    ) -> None:
        self.inputs = dict(inputs)
        self.outputs = tuple(outputs)
        self.where, self.filters, self.summary, self.is_union = where, filters, summary, is_union
        listed = (Term("input", key, *each) for key, each in sorted(inputs.items()))
        self.rows = Term("rows", is_union, where, filters, Term("summary", *summary), *listed)
        super().__init__("query", self.rows, *(term for _, term in self.outputs))

    def showing(self, outputs: Iterable[tuple[str, Term]]) -> "QueryForm":
        return QueryForm(
            self.inputs, outputs, self.where, self.filters, self.summary, self.is_union
        )

    @property
    def is_plain(self) -> bool:
        """Each of its rows is one row of the join."""
        return self.summary == Summary() and not self.is_union

    @property
    def is_listed(self) -> bool:
        return all(term.op != "others" for _, term in self.outputs)

    @property
    def label(self) -> str:
        return min((key.label for key in self.inputs), default=NO_TABLE)

    def named(self) -> Term:
        """The query together with its outputs' names, for a use in which the names matter."""
        return Term("named", self, *(name for name, _ in self.outputs))


def with_keys(query: QueryForm, rename: Callable[[Key], Key]) -> QueryForm:
    """The query with its keys renamed. Nested queries have their own keys, which are kept."""
    done: dict[int, Any] = {}  # by identity, since equal queries may name their outputs apart

    def renamed(term: Any) -> Any:
        if not isinstance(term, Term):
            return term
        if id(term) not in done:
            done[id(term)] = rebuilt(term)
        return done[id(term)]

    def rebuilt(term: Term) -> Term:
        if isinstance(term, QueryForm):
            inputs = {
                rename(key): Input(
                    source if isinstance(source, QueryForm) else renamed(source), join, renamed(on)
                )
                for key, (source, join, on) in term.inputs.items()
            }
            outputs = [(name, renamed(each)) for name, each in term.outputs]
            where, filters = renamed(term.where), renamed(term.filters)
            summary = Summary(*map(renamed, term.summary))
            return QueryForm(inputs, outputs, where, filters, summary, term.is_union)
        if term.op == "column":
            return column(rename(term.args[0]), term.args[1])
        if term.op == "closed":
            return term
        args = list(map(renamed, term.args))
        return unordered(term.op, args) if term.op in UNORDERED else Term(term.op, *args)

    result: QueryForm = renamed(query)
    return result


def opaque(
    *content: Any, names: Iterable[str] = (), used: Mapping[str, int] | None = None
) -> QueryForm:
    """A query that is not understood. It can only be compared, by its `content`, for equality."""
    key = Key(NO_TABLE, (used or {}).get(NO_TABLE, 0))
    return QueryForm({key: Input(Term("opaque", *content))}, by_position(key, names))


def by_position(key: Key, names: Iterable[str]) -> list[tuple[str, Term]]:
    """The columns of an input that is no table, under these names if there are any."""
    outputs = [(name, column(key, str(number))) for number, name in enumerate(names)]
    return outputs or [(ANY, others(key))]


def closed(*content: Any) -> Term:
    """A term that refers to no enclosing query."""
    return Term("closed", *content)


def renamed_by_position(
    query: QueryForm, names: Iterable[str], used: Mapping[str, int] | None = None
) -> QueryForm:
    if not (lowered := [each.lower() for each in names]):
        return query
    if not query.is_listed or len(lowered) != len(query.outputs):
        return opaque(query.named(), names=lowered, used=used)
    return query.showing(zip(lowered, (term for _, term in query.outputs), strict=True))
