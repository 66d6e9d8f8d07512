"""What the names in one SELECT stand for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from policycore.delimited import double_quoted
from policycore.sql.syntax import cited
from policycore.translation import types, values
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.names import ROW_ID, Namer
from policycore.translation.seals import Output, SqlQuery
from policycore.translation.values import Risk, Value

_FAILED = (
    "fail('[EVALUATION_FAILED] A value does not fit what a mask or a view does with it."
    " The value may be hidden, so it is not shown.')"
)


@dataclass(eq=False)
class Field:
    name: str
    value: Value


@dataclass(eq=False)
class WholeRow:
    """The * of a source whose columns are not known."""

    value: Value
    without: tuple[str, ...] = ()


class FromItem:
    """One table or subquery in FROM."""

    def __init__(
        self, relation: SqlQuery, alias: str, renames: Sequence[str], namer: Namer
    ) -> None:
        self.relation, self.alias, self.namer = relation, alias.lower(), namer
        self.is_optional = False  # an outer join may put NULLs in its place
        self.shows_own_names = False  # for names that only DuckDB can resolve
        self.leading: list[Field] = []  # the columns of USING, which come first in `table.*`
        self._table = namer.table()
        if renames and relation.columns is None:
            raise NeedsTypes("renaming columns by position")
        outputs = list(relation.columns or ())
        if len(renames) > len(outputs):
            raise Mistake(f"{cited(alias)} has {len(outputs)} columns, and not {len(renames)}")
        outputs[: len(renames)] = [
            o._replace(name=n) for o, n in zip(outputs, renames, strict=False)
        ]
        self._columns = [namer.column(each.name) for each in outputs]
        self._added: dict[str, str] = {}
        self.fields = [
            Field(o.name, _read(c, o)) for c, o in zip(self._columns, outputs, strict=True)
        ]
        self._by_name: dict[str, list[Field]] = {}
        for field in self.fields:
            self._by_name.setdefault(field.name.lower(), []).append(field)
        self.whole_row = WholeRow(self.add(self._table, types.UNKNOWN)) if self.is_open else None

    @property
    def is_open(self) -> bool:
        """Whether its columns are not known, so that it may have any."""
        return self.relation.columns is None

    @property
    def names(self) -> list[str]:
        return [*self._columns, *self._added]

    def add(self, sql: str, type_: types.Type, hint: str = "") -> Value:
        """One more column, which is worked out before any join."""
        self._added[name := self.namer.column(hint)] = sql
        return Value(name, type_)

    def named(self, name: str, guess: bool = True) -> list[Field]:
        if self.is_open and guess and name.lower() not in self._by_name:
            value = self.add(f"{self._table}.{double_quoted(name)}", types.UNKNOWN, name)
            self._by_name[name.lower()] = [Field(name, value)]
        return self._by_name.get(name.lower(), []) if guess or not self.is_open else []

    def star(self) -> list[Field | WholeRow]:
        if self.whole_row:
            without = (*self.whole_row.without, *(each.name.lower() for each in self.leading))
            return [*self.leading, replace(self.whole_row, without=without)]
        return [
            *self.leading,
            *(f for f in self.fields if f.name != ROW_ID and f not in self.leading),
        ]

    def lead_with(self, columns: Sequence[Value]) -> None:
        """Moves to the front of `table.*` those of these columns that belong to this item."""
        own = {field.value: field for fields in self._by_name.values() for field in fields}
        self.leading = list(dict.fromkeys([*(own[c] for c in columns if c in own), *self.leading]))

    def sql(self, used: set[str], conditions: Sequence[Value], with_marks: bool) -> str:
        """The SQL for FROM. `with_marks` lets it be sealed by itself, with its conditions."""
        relation = self.relation
        listed = f"({', '.join(self._columns)})" if self._columns else ""
        lateral = "LATERAL " * relation.is_correlated
        sql = f"({relation.sql}) AS {self._table}{listed}"
        outputs = [name for name in self._columns if name in used]
        added = [f"{each} AS {name}" for name, each in self._added.items() if name in used]
        if self.shows_own_names:
            added += [f"{self._table}.*"] * self.is_open
            added += [f"{each.value.sql} AS {double_quoted(each.name)}" for each in self.fields]
        is_marked = with_marks and relation.is_exposed
        if not (added or conditions or is_marked or self.is_open):
            return lateral + sql
        where = " WHERE " + " AND ".join(each.sql for each in conditions) if conditions else ""
        query = f"SELECT {', '.join([*outputs, *added]) or 'TRUE'} FROM {sql}{where}"
        query = relation._replace(sql=query).marked if is_marked else query
        return f"{lateral}({query}) AS {self.namer.table()}"


def deferred(value: Value) -> Value:
    """A value that fails only where it is used, and then without showing what it was made of."""
    attempt = values.tried(f"{{'failed': FALSE, 'value': {value.sql}}}")
    return Value(f"coalesce({attempt}, {{'failed': TRUE, 'value': NULL}})", value.type)


def _read(name: str, output: Output) -> Value:
    if not output.is_deferred:
        return Value(name, output.type, grows_to=output.grows_to)
    template = f"CASE WHEN {name}['failed'] THEN {_FAILED} ELSE {name}['value'] END"
    return values.fill(template, output.type, Risk.ON_ROW)


class Outer:
    """The query that encloses a subquery. It notes whether the subquery refers to it."""

    def __init__(
        self, find: Callable[[Sequence[str], bool], Value | None], scope: "FromScope"
    ) -> None:
        self._find, self.scope, self.is_used = find, scope, False

    def find(self, parts: Sequence[str], guess: bool) -> Value | None:
        value = self._find(parts, guess)
        self.is_used |= value is not None and not value.is_constant
        return value

    def anew(self) -> "Outer":
        return Outer(self.find, self.scope)


class FromScope:
    def __init__(self, outer: Outer | None, sources: Sequence[FromItem] = ()) -> None:
        self.outer, self.sources = outer, list(sources)
        self.visible = [each for source in sources for each in source.star()]  # what * gives
        self.merged: list[Field] = []  # the columns of USING, which hide those of either side
        self.guessed: set[str] = set()  # names that have been taken for columns of open sources

    def find(self, parts: Sequence[str], guess: bool) -> tuple[Value, Sequence[str]] | None:
        """The column with which a dotted name begins, and the fields that follow.

        With `guess`, a source whose columns are not known is taken to have the name.
        """
        if len(parts) > 1:
            tables = [each for each in self.sources if each.alias == parts[0].lower()]
            if found := [field for each in tables for field in each.named(parts[1])]:
                self.guessed.add(parts[1].lower())
                return _only(found, parts).value, parts[2:]
        name = parts[0].lower()
        found = [each for each in self.merged if each.name.lower() == name]
        found = found or [f for each in self.sources for f in each.named(name, guess=False)]
        if found:
            return _only(found, parts).value, parts[1:]
        is_open = any(each.is_open for each in self.sources)
        is_qualified = len(parts) > 1 and any(s.alias == name for s in self._sources_round())
        return (
            (self._guess(parts[0]), parts[1:]) if guess and is_open and not is_qualified else None
        )

    def known_names(self) -> list[str]:
        sources = list(self._sources_round())
        unread = [name for source in sources for name in source.relation.unread]
        return [field.name for source in sources for field in source.fields] + unread

    def _guess(self, name: str) -> Value:
        self.guessed.add(name.lower())
        holders = [s for s in self._sources_round() if s.is_open or s.named(name, guess=False)]
        if len(holders) == 1:
            return holders[0].named(name)[0].value
        if name.startswith("_"):  # as the variables of our lambdas do
            raise NeedsTypes(f"which table has {cited(name)}")
        for source in holders:
            source.shows_own_names = source.namer.has_loose_names = True
        scope = self
        while scope.outer:
            scope.outer.is_used, scope = True, scope.outer.scope
        return Value(double_quoted(name), types.UNKNOWN, Risk.ANY)  # so that it is never moved

    def _sources_round(self) -> Iterator[FromItem]:
        yield from self.sources
        if self.outer:
            yield from self.outer.scope._sources_round()


def _only(found: Sequence[Field], parts: Sequence[str]) -> Field:
    if len(found) > 1:
        raise Mistake(f"the column {cited('.'.join(parts))} is ambiguous")
    return found[0]
