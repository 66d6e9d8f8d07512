"""Where an expression stands: what its names mean there, and what may be called."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from sqlglot import exp

from policycore.delimited import double_quoted
from policycore.sql.syntax import cited
from policycore.suggestions import nearest
from policycore.translation import calls, types, values
from policycore.translation.errors import Mistake, Untranslatable
from policycore.translation.grouping import Grouping, Precomputed
from policycore.translation.names import ROW_ID, Namer
from policycore.translation.rows import Order
from policycore.translation.scopes import Field, FromItem, FromScope, Outer
from policycore.translation.seals import SqlQuery
from policycore.translation.values import Value


class Aliases(Enum):
    """When a name means an output of the same SELECT."""

    FIRST = "before a column, as in ORDER BY"
    SECOND = "after a column that is known"
    LAST = "after any column that there may be, as in the select list"


@dataclass(frozen=True)
class SqlContext:
    scope: FromScope
    namer: Namer
    subquery: Callable[[exp.Expr, Outer], SqlQuery]
    check: Callable[[Value], None]  # adds a condition, tested once, that either fails or is false
    grouping: Grouping | None = None  # set after the step that groups
    windows: Precomputed | None = None  # set where window functions may stand
    named_windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    outputs: Mapping[str, Callable[[], Value]] = field(default_factory=dict)
    aliases: Aliases = Aliases.LAST
    variables: Mapping[str, Value] = field(default_factory=dict)
    depth: int = 0  # of lambdas

    @property
    def before_grouping(self) -> "SqlContext":
        return replace(self, grouping=None, windows=None, outputs={})

    def reading(self, *sources: FromItem) -> "SqlContext":
        """A context in which names can mean only the columns of these sources."""
        return replace(self, scope=FromScope(None, sources))

    def as_outer(self) -> Outer:
        return Outer(replace(self, outputs={}).find, self.scope)

    def column(self, parts: Sequence[str]) -> Value:
        if (value := self._whole_row(parts) or self.find(parts, True)) is None:
            near = nearest(parts[-1], [*self.scope.known_names(), *self.outputs])
            advice = f", though there is a {cited(near)}" if near else ""
            raise Mistake(f"there is no column {cited('.'.join(parts))}{advice}")
        return value

    def _whole_row(self, parts: Sequence[str]) -> Value | None:
        """A table's alias, where no column has that name, is a struct of its row."""
        tables = [each for each in self.scope.sources if [each.alias] == [p.lower() for p in parts]]
        if len(tables) != 1 or tables[0].is_open or self.grouping or self.find(parts, False):
            return None
        fields = tables[0].fields
        if any(each.name == ROW_ID for each in fields):
            raise Mistake("a whole row of a write's target cannot be read")
        return struct_of(fields)

    def find(self, parts: Sequence[str], guess: bool) -> Value | None:
        name = parts[0].lower()
        if name in self.variables:
            return fields_of(self.variables[name], parts[1:])
        output = self.outputs.get(name)
        if output and self.aliases == Aliases.FIRST and len(parts) == 1:
            return output()
        may_guess = guess and (
            not output or self.aliases == Aliases.LAST or name in self.scope.guessed
        )
        if found := self.scope.find(parts, may_guess):
            if value := self._if_grouped(*found):
                return value
            if not output:
                raise Mistake(f"{cited('.'.join(parts))} is neither grouped by nor aggregated")
        if output:
            return fields_of(output(), parts[1:])
        return self.scope.outer.find(parts, guess) if self.scope.outer else None

    def _if_grouped(self, value: Value, path: Sequence[str]) -> Value | None:
        """After grouping, only a key or a field of one can be named."""
        if self.grouping is None:
            return fields_of(value, path)
        for taken in range(len(path) + 1):
            if key := self.grouping.by_sql.get(fields_of(value, path[:taken]).sql):
                return fields_of(key, path[taken:])
        return None

    def grouped(self, value: Value, name: str) -> Value:
        if (found := self._if_grouped(value, ())) is None:
            raise Mistake(f"{cited(name)} is neither grouped by nor aggregated")
        return found


class TranslatorLike(calls.Composer, Protocol):
    """`expressions.Translator`, for the modules that it imports."""

    context: SqlContext

    def within(self, context: SqlContext) -> "TranslatorLike": ...

    def value(self, node: exp.Expr) -> Value: ...

    def condition(self, node: exp.Expr) -> Value: ...

    def order(self, ordered: exp.Expr) -> Order: ...


def struct_of(fields: Sequence[Field]) -> Value:
    type_ = types.struct((each.name, each.value.type) for each in fields)
    cells = [
        replace(each.value, sql=f"{double_quoted(each.name)} := {each.value.sql}")
        for each in fields
    ]
    return values.typed("struct_pack({cells})", type_, cells=cells)


def fields_of(value: Value, path: Sequence[str]) -> Value:
    for name in path:
        value = _field(value, name)
    return value


def _field(value: Value, name: str) -> Value:
    type_, key = value.type, values.text(name)
    if type_ == types.UNKNOWN:
        return values.fill("({v}).{name}", type_, v=value, name=double_quoted(name))
    if type_.name == "map" and type_.parts[0] == types.STRING:
        return values.fill("map_extract_value({v}, {key})", type_.parts[1], v=value, key=key)
    if type_.name == "array" and type_.element.name == "struct":
        inner = _field(Value("_e", type_.element), name)
        template = f"list_transform({{v}}, lambda _e: {inner.sql})"
        return values.fill(template, types.array(inner.type), v=value)
    if type_.name == "map":
        raise Untranslatable(f"a field of {type_.shown}")
    labels = [each.lower() for each in type_.labels] if type_.name == "struct" else []
    if name.lower() not in labels:
        raise Mistake(f"{type_.shown} has no field {cited(name)}")
    position = labels.index(name.lower())
    return values.fill(f"struct_extract_at({{v}}, {position + 1})", type_.parts[position], v=value)
