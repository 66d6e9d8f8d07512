"""The inputs of one query as they are gathered, and what its names mean."""

from collections import Counter
from collections.abc import Iterable, Mapping

from sqlglot import exp

from policycore.lineage.forms.term_builder import field
from policycore.lineage.forms.terms import (
    TRUE,
    Input,
    Key,
    QueryForm,
    Term,
    column,
    connected,
    one_of_others,
    unordered,
)
from policycore.sql.model import UnreadableBody
from policycore.sql.names import Parts

Outputs = list[tuple[str, Term]]

_MOST_INPUTS = 64  # views that each join the one below to itself would double at every level


class NamedOutputs:
    """Outputs, by name."""

    def __init__(self, outputs: Iterable[tuple[str, Term]] = ()) -> None:
        self.outputs = list(outputs)
        self._listed = dict(each for each in reversed(self.outputs) if each[1].op != "others")
        self._others = [term for _, term in self.outputs if term.op == "others"]

    def meanings(self, name: str) -> tuple[list[Term], bool]:
        """What a name may mean, and whether that column is known to exist."""
        if name in self._listed:
            return [self._listed[name]], True
        return list(filter(None, (one_of_others(each, name) for each in self._others))), False

    def get(self, name: str) -> Term:
        return either(self.meanings(name)[0], name)

    def without(self, names: set[str]) -> Outputs:
        return [
            (name, Term("others", term.args[0], *sorted(names.union(term.args[1:]))))
            if term.op == "others"
            else (name, term)
            for name, term in self.outputs
            if name not in names
        ]


def either(candidates: list[Term], name: str) -> Term:
    if not candidates:
        return Term("unresolved", name)
    return candidates[0] if len(set(candidates)) == 1 else unordered("set", candidates)


class QueryFrame:
    """The scope of one query. `used` counts the keys taken for each label, here or further out."""

    def __init__(
        self, outer: "QueryFrame | None" = None, used: Mapping[str, int] | None = None
    ) -> None:
        self.outer = outer
        self.used = Counter(used or {})
        self.inputs: dict[Key, Input] = {}
        self.where: list[Term] = []
        self.filters: list[Term] = []
        self.columns = NamedOutputs()
        self.named: list[tuple[Parts, NamedOutputs]] = []
        self.aliases: dict[str, Term] = {}
        self.windows: dict[str, exp.Expr] = {}

    def query(self, outputs: Outputs) -> QueryForm:
        where, filters = connected("and", self.where), connected("and", self.filters)
        return QueryForm(self.inputs, outputs, where, filters)

    def can_merge(self, query: QueryForm) -> bool:
        is_simple = all(each.join in ("", "LEFT") for each in query.inputs.values())
        return query.is_plain and is_simple and len(self.inputs) + len(query.inputs) <= _MOST_INPUTS

    def merge(self, query: QueryForm) -> Outputs:
        """Add a query's inputs and conditions to this one's. Its keys must be unused here."""
        self.inputs |= query.inputs
        for label, occurrence in query.inputs:
            self.used[label] = max(self.used[label], occurrence + 1)
        self.where.append(query.where)
        self.filters.append(query.filters)
        return list(query.outputs)

    def nest(self, query: QueryForm, join: str = "") -> tuple[Key, Outputs]:
        if self._is_reached_by(query):
            raise UnreadableBody("a nested query refers to an enclosing one")
        key = self.add(query.label, Input(query.showing(()), join, TRUE))
        return key, [
            (name, Term("others", column(key, term.args[0]), *term.args[1:]))
            if term.op == "others"
            else (name, column(key, term))
            for name, term in query.outputs
        ]

    def add(self, label: str, source: Input) -> Key:
        key = Key(label, self.used[label])
        self.used[label] += 1
        self.inputs[key] = source
        return key

    def called(self, qualifier: Parts) -> NamedOutputs | None:
        return next(
            (each for name, each in self.named if name[-len(qualifier) :] == qualifier), None
        )

    def column(self, parts: Parts) -> Term:
        candidates: list[Term] = []
        frame: QueryFrame | None = self
        while frame:
            for split in range(len(parts) - 1, 0, -1):
                if source := frame.called(parts[:split]):
                    return field(source.get(parts[split]), list(parts[split + 1 :]))
            found, is_certain = frame.columns.meanings(parts[0])
            if not is_certain and parts[0] in frame.aliases:
                found, is_certain = [*found, frame.aliases[parts[0]]], True
            candidates += found
            frame = None if is_certain else frame.outer
        return field(either(candidates, parts[0]), list(parts[1:]))

    def _is_reached_by(self, query: QueryForm) -> bool:
        if self.outer is None:
            return False
        terms = list(query.walk())
        own = {each.args[0] for each in terms if each.op == "input"}
        return any(each.op == "column" and each.args[0] not in own for each in terms)
