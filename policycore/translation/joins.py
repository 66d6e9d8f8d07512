"""The FROM clause: its sources, how they are joined, and the conditions that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from policycore.sql.syntax import cited
from policycore.translation import choices, comparisons, names, types
from policycore.translation.context import SqlContext
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.expressions import Translator
from policycore.translation.rows import Rows
from policycore.translation.scopes import Field, FromItem, FromScope, WholeRow
from policycore.translation.values import Value

# Translates one table, subquery or generator. The context has the sources to its left.
ReadSource = Callable[[exp.Expr, SqlContext], FromItem]


class From:
    """`scope` grows as sources are joined."""

    def __init__(self, context: SqlContext, read: ReadSource, first: exp.Expr | None) -> None:
        self._context, self._read = context, read
        self.scope = FromScope(context.scope.outer)
        self._sources: list[FromItem] = []  # also those that a semi join keeps out of scope
        self._pieces: list[str | FromItem] = []
        self._conditions: list[Value] = []
        if first is not None:
            self._start(first)

    @property
    def context(self) -> SqlContext:
        return replace(self._context, scope=self.scope)

    def _start(self, node: exp.Expr) -> None:
        is_parenthesized = isinstance(node, exp.Subquery) and not node.alias
        if is_parenthesized and is_join(node.this) and not node.args.get("pivots"):
            self._start(node.this)
        else:
            source = self._read(node, self._context)
            self.scope = FromScope(self.scope.outer, [source])
            self._sources, self._pieces = [source], [source]
        for join in node.args.get("joins") or ():
            self.join(join)

    def join(self, join: exp.Expr) -> None:
        if join.args.get("pivots"):
            raise Untranslatable("PIVOT after a join; put the join in a subquery")
        side, kind = join.text("side").upper(), join.text("kind").upper()
        is_filter = kind in ("SEMI", "ANTI")
        side = "" if is_filter else side
        left, right = self.scope, From(self.context, self._read, join.this)
        both = self.scope = FromScope(left.outer, [*left.sources, *right.scope.sources])
        both.visible = [*left.visible, *right.scope.visible]
        both.merged = [*left.merged, *right.scope.merged]
        keys = [each.name for each in join.args.get("using") or ()]
        if join.text("method"):
            keys = _names_in_common(left, right.scope)
        conditions = self._merge(keys, left, right.scope, side)
        if is_filter and keys:  # the columns of USING come first here too
            left.visible = _keys_first(both.merged[: len(keys)], left.visible)
        conditions += Translator(self.context).conjuncts(join.args.get("on"))
        for source in self._sources if side in ("RIGHT", "FULL") else ():
            source.is_optional = True
        for source in right._sources if side in ("LEFT", "FULL") else ():
            source.is_optional = True
        words = f" {kind if is_filter else side} JOIN "
        on = " ON " + (" AND ".join(each.sql for each in conditions) or "TRUE")
        if not (conditions or side or is_filter):
            words, on = " CROSS JOIN ", ""
        nested = ["(", *right._pieces, ")"] if len(right._pieces) > 1 else right._pieces
        self._pieces += [words, *nested, on]
        self._sources += right._sources
        self._conditions += [*right._conditions, *conditions]
        self.scope = left if is_filter else both

    def _merge(
        self, keys: Sequence[str], left: FromScope, right: FromScope, side: str
    ) -> list[Value]:
        """The conditions of USING. Its columns come once, and before the others."""
        conditions, merged, columns, scope = [], [], [], self.scope
        for key in keys:
            ours, theirs = (each.find([key], True) for each in (left, right))
            if not (ours and theirs):
                raise Mistake(f"{cited(key)} is not on both sides of the join")
            pair = [ours[0], theirs[0]]
            columns += pair
            conditions.append(comparisons.compare("=", *pair))
            value = choices.first_not_null(pair) if side == "FULL" else pair[side == "RIGHT"]
            name = next((f.name for f in _fields(left) if f.value is pair[0]), key)
            merged.append(Field(name, value))
        for source in scope.sources if keys else ():
            source.lead_with(columns)
        taken = {key.lower() for key in keys}
        scope.merged = [*merged, *(each for each in scope.merged if each.name.lower() not in taken)]
        scope.visible = _keys_first(merged, scope.visible)
        return conditions

    def rows(self, where: Sequence[Value], later: Sequence[Value], is_correlated: bool) -> Rows:
        """Call it once every expression of the SELECT has been translated."""
        sources = self._sources
        owners = {name: source for source in sources for name in source.names}
        reach = {each: {owners.get(name) for name in names.used_by([each])} for each in where}
        # Sealing after a join is best, but not if a risky condition is what makes it a join.
        keys = [
            each for each in where if each.risk and each.equates and len(reach[each] - {None}) > 1
        ]
        is_risky = any(each.risk for each in [*self._conditions, *keys])
        is_risky |= any(each.relation.is_risky for each in sources)
        is_risky |= any(each.risk for each in [*where, *later]) and self._is_a_product(
            where, owners
        )
        with_marks = is_risky or is_correlated
        own: dict[FromItem | None, list[Value]] = {}
        rest = []
        for each in where:
            source = next(iter(reach[each])) if len(reach[each]) == 1 else None
            if with_marks and source and not (each.risk or each.has_query or source.is_optional):
                own.setdefault(source, []).append(each)
            elif each not in keys:
                rest.append(each)
        used = names.used_by([*self._conditions, *keys, *rest, *later])
        lateral = [each.relation.sql for each in sources if each.relation.is_correlated]
        used |= names.used_by(Value(sql, types.UNKNOWN) for sql in lateral)
        sql = "".join(
            each if isinstance(each, str) else each.sql(used, own.get(each, ()), with_marks)
            for each in self._pieces
        )
        rows = Rows(
            self._context.namer,
            sql.removeprefix("LATERAL "),
            None if any(each.shows_own_names for each in sources) else list(owners),
            is_exposed=not with_marks and any(each.relation.is_exposed for each in sources),
            is_risky=is_risky,
            is_shuffled=len(sources) > 1 or any(each.relation.is_shuffled for each in sources),
            is_correlated=is_correlated,
            is_single=all(each.relation.is_single for each in sources) and len(sources) < 2,
            conditions=keys,
        )
        rows.filter(rest, later)
        return rows

    def _is_a_product(self, where: Sequence[Value], owners: dict[str, FromItem]) -> bool:
        """Whether a risky condition would come after all pairs of rows of some two sources."""
        if not any(each.risk for each in where):
            return False
        many = (each for each in self._sources if not each.relation.is_single)
        groups = [{each} for each in many if not each.relation.is_correlated]
        for condition in [*self._conditions, *(each for each in where if not each.risk)]:
            joined = {owners[name] for name in names.used_by([condition]) if name in owners}
            if touched := [each for each in groups if each & joined]:
                groups = [*(each for each in groups if each not in touched), set().union(*touched)]
        return len(groups) > 1


def is_join(node: exp.Expr) -> bool:
    """Whether this, in parentheses, is some tables and no query."""
    if isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        return is_join(node.this)
    return isinstance(node, exp.Table | exp.Subquery)


def _keys_first(keys: list[Field], columns: list[Field | WholeRow]) -> list[Field | WholeRow]:
    taken = {key.name.lower() for key in keys}
    others = (
        replace(each, without=tuple(sorted({*each.without, *taken})))
        if isinstance(each, WholeRow)
        else each
        for each in columns
        if isinstance(each, WholeRow) or each.name.lower() not in taken
    )
    return [*keys, *others]


def _fields(scope: FromScope) -> list[Field]:
    return [each for each in scope.visible if isinstance(each, Field)]


def _names_in_common(left: FromScope, right: FromScope) -> list[str]:
    if any(each.is_open for each in (*left.sources, *right.sources)):
        raise NeedsTypes("NATURAL JOIN")
    theirs = {each.name.lower() for each in _fields(right)}
    return [each.name for each in _fields(left) if each.name.lower() in theirs]
