"""Builds one SELECT step by step, and adds a seal before the first risky step. See seals.py."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from policycore.delimited import double_quoted
from policycore.translation import comparisons, names, scopes, seals, types, values
from policycore.translation.names import Namer
from policycore.translation.seals import Output, SqlQuery
from policycore.translation.values import Risk, Value


class Item(NamedTuple):
    """One output of a SELECT. With no name, it stands for all the columns of a whole row."""

    name: str | None
    value: Value
    without: tuple[str, ...] = ()


class Order(NamedTuple):
    value: Value
    direction: str


class Limits(NamedTuple):
    most: Value | None = None
    offset: Value | None = None

    @property
    def sql(self) -> str:
        clauses = zip(("LIMIT", "OFFSET"), self, strict=True)
        return "".join(f" {word} {value.sql}" for word, value in clauses if value)


@dataclass
class Rows:
    """A FROM clause and its conditions. Each step is told what `later` steps will need."""

    namer: Namer
    source: str
    columns: list[str] | None  # None if some names are DuckDB's to resolve, so all must be kept
    is_exposed: bool = False
    is_risky: bool = False
    is_shuffled: bool = False
    is_correlated: bool = False
    is_single: bool = False
    conditions: list[Value] = field(default_factory=list)

    def filter(self, conditions: Sequence[Value], later: Sequence[Value]) -> None:
        """Adds conditions. The steady ones go first, so the risky ones see only rows that pass."""
        self.conditions += [each for each in conditions if not each.risk]
        if risky := [each for each in conditions if each.risk]:
            # DuckDB moves no condition past an OFFSET.
            self._nest(self._select(self._kept([*risky, *later])) + " OFFSET 0")
            joined = comparisons.connect("AND", risky)
            if self._needs_seal() and joined.can_be_tried:
                # Only the rows that pass, or fail, have to be gathered.
                attempt = values.tried(f"{joined.sql} IS TRUE")
                self.conditions = [Value(f"coalesce({attempt}, TRUE)", types.BOOLEAN)]
            self._seal_if_exposed([*risky, *later])
            self.conditions = [joined]

    def extend(self, added: Mapping[str, Value], later: Sequence[Value]) -> None:
        if added:
            self._prepare_for(list(added.values()), later)
            outputs = [f"{value.sql} AS {name}" for name, value in added.items()]
            self._nest(self._select([*self._kept(later), *outputs]), list(added))

    def group(
        self,
        keys: Sequence[str],
        grouping: str,
        results: Mapping[str, Value],
        later: Sequence[Value],
    ) -> None:
        """`grouping` is what follows GROUP BY."""
        worst = max((each.risk for each in results.values()), default=Risk.NONE)
        # Under a seal, a sum meets exactly the visible rows whatever the plan. So it may fail on
        # one of them, and only its result has to be gathered.
        is_sealed_after = worst == Risk.ON_ROW and not (self.is_risky or self.is_correlated)
        if not is_sealed_after:
            self._prepare_for(list(results.values()), [Value(key, types.UNKNOWN) for key in keys])
        outputs = [*keys, *(f"{value.sql} AS {name}" for name, value in results.items())]
        sql = self._select(outputs or ["count(*)"]) + (grouping and f" GROUP BY {grouping}")
        self.columns = []
        self._nest(sql, [*keys, *results])
        self.is_single, self.is_shuffled = not grouping, bool(grouping)
        if is_sealed_after:
            self._seal_if_exposed(later)

    def finish(
        self,
        items: Sequence[Item],
        order: Sequence[Order] = (),
        limits: Limits = Limits(),  # noqa: B008
        defers: bool = False,
    ) -> SqlQuery:
        """With `defers`, an output that may fail does so only where it is used."""
        is_open = any(each.name is None for each in items)
        deferrals = [defers and not is_open and _can_wait(each.value) for each in items]
        outputs = [
            scopes.deferred(each.value) if is_deferred else each.value
            for each, is_deferred in zip(items, deferrals, strict=True)
        ]
        order = [each for each in order if not each.value.is_constant]
        keys, was_single = [each.value for each in order], self.is_single
        if limits.sql and any(each.risk for each in outputs) and not any(k.risk for k in keys):
            # The limit goes first, so that only the rows that are asked for can fail.
            kept = self._kept([*outputs, *keys])
            self._nest(self._select(kept) + self._ordering(order, limits, kept))
            was_single, limits = was_single or _is_one(limits), Limits()
        self._prepare_for([*outputs, *keys], ())
        listed = [
            _listed(each._replace(value=value)) for each, value in zip(items, outputs, strict=True)
        ]
        ties = [str(position) for position in range(1, len(items) + 1)]
        ties = [each.sql for each in outputs if not each.is_constant] if is_open else ties
        sql = self._select(listed)
        sql += self._ordering(order, limits, ties, sql)
        columns = tuple(
            Output(each.name or "", each.value.type, is_deferred, each.value.grows_to)
            for each, is_deferred in zip(items, deferrals, strict=True)
        )
        flags = self.is_exposed, self.is_risky, self.is_shuffled, self.is_correlated
        is_single = was_single or _is_one(limits)
        return seals.settled(SqlQuery(sql, None if is_open else columns, *flags, is_single))

    def _ordering(
        self, order: Sequence[Order], limits: Limits, ties: Sequence[str], sql: str = ""
    ) -> str:
        """ORDER BY and LIMIT. Ties are broken by the columns, where the plan would decide them."""
        keys = [f"{each.value.sql} {each.direction}" for each in order]
        is_exposed = self.is_exposed or seals.has_marks(" ".join([sql or self._select([]), *keys]))
        if is_exposed and not self.is_risky and (keys or (limits.sql and self.is_shuffled)):
            keys += ["COLUMNS(*)" if each == "*" else each for each in ties]
        self.is_shuffled &= not keys
        return (f" ORDER BY {', '.join(keys)}" if keys else "") + limits.sql

    def _prepare_for(self, step: Sequence[Value], later: Sequence[Value]) -> None:
        self.is_shuffled |= any(each.has_query for each in step) and not self.is_single
        if any(each.risk for each in step):
            self._seal_if_exposed([*step, *later])

    def _seal_if_exposed(self, later: Sequence[Value]) -> None:
        """Call it before anything risky."""
        if self._needs_seal():
            query = self._select(self._kept(later))
            self._nest(seals.closed(seals.marked(query, self.is_shuffled)))
            self.is_exposed = self.is_shuffled = False
        self.is_risky = True

    def _needs_seal(self) -> bool:
        if self.is_risky or self.is_correlated:
            return False  # each source has its own marks
        return self.is_exposed or seals.has_marks(self._select([]))

    def _kept(self, later: Sequence[Value]) -> list[str]:
        if self.columns is None:
            return ["*"]
        used = names.used_by(later)
        return [name for name in self.columns if name in used]

    def _select(self, outputs: Sequence[str]) -> str:
        self.is_shuffled |= any(each.has_query for each in self.conditions) and not self.is_single
        where = " AND ".join(each.sql for each in self.conditions)
        source = self.source and f" FROM {self.source}"
        return f"SELECT {', '.join(outputs) or 'TRUE'}{source}{where and ' WHERE '}{where}"

    def _nest(self, query: str, added: Sequence[str] = ()) -> None:
        self.source, self.conditions = f"({query}) AS {self.namer.table()}", []
        if self.columns is not None:
            self.columns = [*self.columns, *added]


def _can_wait(value: Value) -> bool:
    return bool(value.risk) and value.can_be_tried and value.type != types.UNKNOWN


def _is_one(limits: Limits) -> bool:
    return limits.most is not None and limits.most.constant in (0, 1)


def _listed(item: Item) -> str:
    if item.name is not None:
        return f"{item.value.sql} AS {double_quoted(item.name or ' ')}"
    without = ", ".join(map(double_quoted, item.without))
    return f"{item.value.sql}.*" + (without and f" EXCLUDE ({without})")
