"""Which column a name in a query means.

sqlglot's qualifier needs every table's columns, and an estate often declares none.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from .model import UnreadableBody
from .names import USER_FUNCTIONS, Parts
from .relations import UNTRACED, Relation, Trace, ambiguous, derived_from, one_of, side_by_side
from .syntax import cited, to_sql


@dataclass(frozen=True)
class Sources:
    """What a FROM clause brings in: the columns of *, and each source under its name."""

    relation: Relation = field(default_factory=Relation)
    named: tuple[tuple[Parts, Relation], ...] = ()

    def called(self, qualifier: Parts) -> Relation | None:
        """The source that t, schema.t or catalog.schema.t means."""
        matches = (source for name, source in self.named if name[-len(qualifier) :] == qualifier)
        return next(matches, None)

    def joined(self, other: "Sources", keys: list[str], side: str) -> "Sources":
        """Both, with the columns of USING first and once. `side` is as in LEFT JOIN."""
        left, right = self.relation, other.relation
        givers = {"LEFT": [left], "RIGHT": [right]}.get(side, [left, right])
        shared = tuple(
            (key, one_of([giver.get(key.lower()) or UNTRACED for giver in givers])) for key in keys
        )
        dropped = {key.lower() for key in keys}
        parts = [Relation(shared), left.without(dropped), right.without(dropped)]
        return Sources(side_by_side(parts), self.named + other.named)


@dataclass(frozen=True)
class TraceScope:
    """All that a name can mean at one place in a query."""

    ctes: Mapping[str, Relation] = field(default_factory=dict)
    sources: Sources = field(default_factory=Sources)
    aliases: Mapping[str, Trace] = field(default_factory=dict)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    outer: "TraceScope | None" = None

    def inside(self, sources: Sources) -> "TraceScope":
        """The scope of a query that stands here and reads these sources."""
        return TraceScope(self.ctes, sources, outer=self)

    def with_cte(self, name: str, relation: Relation) -> "TraceScope":
        """This scope after the definition of a CTE."""
        return replace(self, ctes={**self.ctes, name.lower(): relation})

    def column(self, column: exp.Column) -> Trace:
        """The value of a column, or of a field of one."""
        parts = _parts(column)
        candidates = []
        for value, is_certain in self._meanings(parts):
            candidates.append(value)
            if is_certain:
                break
        if candidates:
            return ambiguous(candidates)
        return UNTRACED._replace(personal=".".join(parts) in USER_FUNCTIONS)

    def star(self, node: exp.Expr) -> Relation:
        """The columns of *, t.* or struct.*, less those after EXCEPT."""
        star, relation = node, self.sources.relation
        if isinstance(node, exp.Column):
            star, qualifier = node.this, _parts(node)[:-1]
            if (source := self.sources.called(qualifier)) is None:
                fields = derived_from(
                    [value for value, _ in self._meanings(qualifier)] or [UNTRACED]
                )
                source = Relation((), lambda _name: fields)
            relation = source
        if any(value for key, value in star.args.items() if key != "except_"):
            raise UnreadableBody(f"cannot read {cited(to_sql(node))}")
        excepted = [_parts(column) for column in star.args.get("except_") or ()]
        # EXCEPT (t.c) drops a column, but EXCEPT (c.field) keeps what is left of one.
        dropped = {parts[0] for parts in excepted if len(parts) == 1}
        for parts in excepted:
            if len(parts) > 1:
                if len(self.sources.named) > 1 or not self.sources.called(parts[:-1]):
                    return relation.blurred()
                dropped.add(parts[-1])
        return relation.without(dropped)

    def _meanings(self, parts: Parts) -> Iterator[tuple[Trace, bool]]:
        """What a name may mean, best first, and whether that column is known to exist."""
        for split in range(len(parts) - 1, 0, -1):
            source = self.sources.called(parts[:split])
            if source and (value := source.get(parts[split])):
                yield _field(value, parts[split + 1 :]), True
        if value := self.sources.relation.get(parts[0]):
            yield _field(value, parts[1:]), parts[0] in self.sources.relation.listed
        if value := self.aliases.get(parts[0]):
            yield _field(value, parts[1:]), True
        if self.outer:
            yield from self.outer._meanings(parts)


def _parts(column: exp.Expr) -> Parts:
    if not isinstance(column, exp.Column):
        raise UnreadableBody(f"expected a column, not {cited(to_sql(column))}")
    return tuple(part.name.lower() for part in column.parts)


def _field(value: Trace, fields: Parts) -> Trace:
    return derived_from([value]) if fields else value
