"""One SELECT: its clauses are translated, and then put together in the order that they run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from policycore.sql import builtins
from policycore.sql.syntax import cited
from policycore.sql.trees import unparenthesized
from policycore.sql.verbatim import calls_one_of
from policycore.translation import casts, headings, projections, sources, stars, types, values
from policycore.translation.call_sites import MODIFIERS
from policycore.translation.context import Aliases, SqlContext
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.expressions import Translator
from policycore.translation.grouping import Grouping, Precomputed, grouping_sets
from policycore.translation.joins import From
from policycore.translation.names import used_by
from policycore.translation.rows import Item, Limits, Order
from policycore.translation.scopes import FromScope
from policycore.translation.seals import SqlQuery
from policycore.translation.stars import is_star
from policycore.translation.values import Value

_TIME_WINDOW = frozenset({"window"})
_BEFORE_GROUPING = ("from_", "joins", "with_", "where", "laterals")


class Select:
    def __init__(self, node: exp.Expr, joined: From) -> None:
        self._node, self._from = node, joined
        context = joined.context
        self._plain = Translator(context)
        self._windows, self._generated = Precomputed(context.namer), dict[str, Value]()
        self._items: list[Item] = []
        self._keys_by_name: dict[str, Callable[[], Value]] = {}
        is_grouped = node.args.get("group") or node.args.get("having") or _aggregates(node)
        self._grouping = self._group_by(node.args.get("group")) if is_grouped else None
        named = {each.name.lower(): each for each in node.args.get("windows") or ()}
        self._context = replace(
            context, grouping=self._grouping, windows=self._windows, named_windows=named
        )

    def relation(self, defers: bool) -> SqlQuery:
        node, grouping = self._node, self._grouping
        where = self._plain.conjuncts(node.args.get("where"))
        for output in node.expressions:
            self._items += self._output(output)
        items = self._items
        later = self._after_outputs(Aliases.SECOND)
        having = Translator(replace(later.context, windows=None)).conjuncts(node.args.get("having"))
        qualify = later.conjuncts(node.args.get("qualify"))
        distinct = Grouping(self._context.namer) if node.args.get("distinct") else None
        order = order_by(node, items, self._after_outputs(Aliases.FIRST))
        if distinct:
            items, order = self._distinct(distinct)

        # What each step and those after it need, from the last step to the first.
        at_end = [*(each.value for each in items), *(each.value for each in order)]
        after_qualify = distinct.inputs if distinct else at_end
        after_windows = [*qualify, *after_qualify]
        after_generators = [*self._windows.values.values(), *after_windows]
        after_having = [*self._generated.values(), *after_generators]
        after_grouping = [*having, *after_having]
        outer = self._from.scope.outer
        is_correlated = bool(outer and outer.is_used)

        rows = self._from.rows(
            where, grouping.inputs if grouping else after_grouping, is_correlated
        )
        if grouping:
            grouping.apply(rows, after_grouping)
        rows.filter(having, after_having)
        for name, generated in self._generated.items():  # in turn, or DuckDB would pair them off
            rows.extend({name: generated}, after_having)
        rows.is_single &= not self._generated
        rows.extend(self._windows.values, after_windows)
        rows.is_shuffled |= bool(self._windows.values)
        rows.filter(qualify, after_qualify)
        if distinct:
            was_single = rows.is_single
            distinct.apply(rows, at_end)
            rows.is_single = was_single
        return rows.finish(items, order, limits_of(node, self._context), defers)

    def _output(self, node: exp.Expr) -> list[Item]:
        translator = self._after_outputs(Aliases.LAST)
        if is_star(node):
            return projections.items(stars.expanded(translator, node))
        inner = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if not calls_one_of(inner, builtins.GENERATOR):
            return [Item(headings.heading(node), translator.value(node.unalias()))]
        name = self._context.namer.column()
        self._generated[name], items = sources.unpack(translator, inner, name)
        if used_by([self._generated[name]]) & self._windows.values.keys():
            raise Untranslatable("a window function in a generator; work it out in a subquery")
        if inner is node:
            return items
        aliases = node.aliases if isinstance(node, exp.Aliases) else [node.args["alias"]]
        if len(aliases) != len(items):
            raise Mistake(f"{inner.name} gives {len(items)} columns, and needs as many names")
        return [each._replace(name=alias.name) for each, alias in zip(items, aliases, strict=True)]

    def _after_outputs(self, aliases: Aliases) -> Translator:
        """For a clause that may name the outputs so far."""
        outputs = self._keys_by_name | by_name(self._items, aliases != Aliases.FIRST)
        return Translator(replace(self._context, outputs=outputs, aliases=aliases))

    def _group_by(self, group: exp.Group | None) -> Grouping:
        grouping = Grouping(self._plain.context.namer)
        if group is None:
            return grouping
        if group.args.get("all") and not group.expressions:
            self._group_by_all(grouping)
        elif (sets := grouping_sets(group)) is None:
            for each in group.expressions:
                self._key(grouping, each)
        else:
            for each in group.expressions if group.args.get("grouping_sets") else ():
                self._key(grouping, each)
            grouping.sets = [[self._key(grouping, key) for key in each] for each in sets]
        return grouping

    def _group_by_all(self, grouping: Grouping) -> None:
        earlier: dict[str, Callable[[], Value]] = {}
        aggregated: set[str] = set()
        _refuse_column_all(self._plain.context)
        for output in self._node.expressions:
            named = {each.name.lower() for each in output.find_all(exp.Column)}
            if is_star(output):
                for each in stars.expanded(self._plain, output):
                    grouping.add_key(each.value)
            elif (
                _aggregates(output)
                or output.find(exp.Window)
                or (named & aggregated and not self._is_plain(output))
            ):
                aggregated.add(output.alias.lower())
            else:
                context = replace(self._plain.context, outputs=earlier)
                value = Translator(context).value(output.unalias())
                if value.is_constant:  # it is a key too, so no rows make no group
                    grouping.add_key(values.boolean(True))
                else:
                    grouping.add_key(value, output.unalias())
                earlier[output.alias.lower()] = partial(_same, value)

    def _is_plain(self, output: exp.Expr) -> bool:
        find = self._plain.context.find
        return all(
            find([part.name for part in c.parts], False) for c in output.find_all(exp.Column)
        )

    def _key(self, grouping: Grouping, node: exp.Expr) -> Value:
        """A number or an alias in GROUP BY stands for that output."""
        outputs, node = self._node.expressions, unparenthesized(node)
        if node.is_int and isinstance(node, exp.Literal):
            if any(map(is_star, outputs)) or not 1 <= int(node.name) <= len(outputs):
                raise Mistake(f"GROUP BY {node.name} names no output, or there is a * among them")
            node = outputs[int(node.name) - 1].unalias()
        aliased = {each.alias.lower(): each.this for each in outputs if _renames(each)}
        is_alias = isinstance(node, exp.Column) and not node.table and node.name.lower() in aliased
        if is_alias and not self._plain.context.find([node.name], False):
            node = aliased[node.name.lower()]
        by_alias = {name: partial(self._plain.value, each) for name, each in aliased.items()}
        context = replace(self._plain.context, outputs=by_alias, aliases=Aliases.SECOND)
        key = grouping.add_key(Translator(context).value(node), node)
        if calls_one_of(node, _TIME_WINDOW):  # Spark calls such a key `window`
            self._keys_by_name["window"] = lambda: key
        return key

    def _distinct(self, distinct: Grouping) -> tuple[list[Item], list[Order]]:
        """DISTINCT groups by every output. ORDER BY then sees nothing else."""
        sort = self._after_outputs(Aliases.FIRST)
        items = [each._replace(value=distinct.add_key(each.value)) for each in self._items]

        def over_outputs(node: exp.Expr) -> Value:
            if key := distinct.by_sql.get(sort.value(node).sql):
                return key
            context = replace(self._plain.context, scope=FromScope(None), outputs=by_name(items))
            return Translator(context).value(node)

        return items, order_by(self._node, items, sort, over_outputs)


def order_by(
    node: exp.Expr,
    items: Sequence[Item],
    translator: Translator,
    translate: Callable[[exp.Expr], Value] | None = None,
) -> list[Order]:
    found = []
    for ordered in (node.args.get("order") or exp.Order()).expressions:
        key = unparenthesized(ordered.this)
        if isinstance(key, exp.Var):
            _refuse_column_all(translator.context)
        if (isinstance(key, exp.Literal) and key.is_int) or isinstance(key, exp.Var):  # or ALL
            count = int(key.name) if key.is_int else len(items)
            if any(each.name is None for each in items[:count]):
                raise NeedsTypes(f"ORDER BY {key.name} after a *")
            if not 1 <= count <= len(items):
                raise Mistake(f"ORDER BY {count} names no output")
            chosen = [each.value for each in items[count - 1 if key.is_int else 0 : count]]
        else:
            chosen = [(translate or translator.value)(key)]
        if not translate and any(
            each.is_random and each in (i.value for i in items) for each in chosen
        ):
            raise Untranslatable("ORDER BY a random output; work it out in a subquery")
        found += [translator.order(ordered, each) for each in chosen]
    return found


def limits_of(node: exp.Expr, context: SqlContext) -> Limits:
    def number(clause: exp.Expr | None) -> Value | None:
        if clause is None or isinstance(clause.expression, exp.Var):  # LIMIT ALL
            return None
        outside = replace(context.before_grouping, scope=FromScope(context.scope.outer))
        value = Translator(outside).value(clause.expression)
        is_counted = value.type.is_integer or value.type == types.UNKNOWN
        if used_by([value]) or value.has_query or not is_counted or value.constant is None:
            raise Mistake("LIMIT and OFFSET take a constant integer")
        return value if value.type.is_integer else casts.cast(value, types.BIGINT)

    return Limits(number(node.args.get("limit")), number(node.args.get("offset")))


def by_name(items: Sequence[Item], is_repeating: bool = False) -> dict[str, Callable[[], Value]]:
    """The outputs by name. `is_repeating` says that each use of a name evaluates it again."""

    def the_one(name: str) -> Value:
        first, *others = (each.value for each in items if (each.name or "").lower() == name)
        if any(each.sql != first.sql for each in others):
            raise Mistake(f"the column {cited(name)} is ambiguous")
        if is_repeating and first.is_random:
            raise Untranslatable(f"another use of the random {cited(name)}; put it in a subquery")
        return first

    return {name: partial(the_one, name) for each in items if (name := (each.name or "").lower())}


def _aggregates(node: exp.Expr) -> bool:
    """Whether it has an aggregate of its own that is no window function."""
    nodes = node.walk(
        prune=lambda each: (
            each is not node and (isinstance(each, exp.Query) or each.arg_key in _BEFORE_GROUPING)
        )
    )
    return any(isinstance(each, exp.AggFunc) and not _has_over(each) for each in nodes)


def _has_over(call: exp.Expr) -> bool:
    while call.arg_key == "this" and isinstance(call.parent, MODIFIERS):
        if isinstance(call := call.parent, exp.Window):
            return True
    return False


def _renames(output: exp.Expr) -> bool:
    """Whether it has an alias that its own expression does not use as a column."""
    columns = (each.name.lower() for each in output.find_all(exp.Column) if not each.table)
    return isinstance(output, exp.Alias) and output.alias.lower() not in columns


def _refuse_column_all(context: SqlContext) -> None:
    if "all" in map(str.lower, [*context.scope.known_names(), *context.outputs]):
        raise Untranslatable("BY ALL beside a column called all; list the columns, in backticks")


def _same(value: Value) -> Value:
    return value
