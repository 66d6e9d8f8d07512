"""A call as it is written: its arguments, and the clauses round it, such as FILTER and OVER."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from policycore.sql import builtins
from policycore.sql.syntax import cited, to_sql
from policycore.sql.verbatim import builtin_call
from policycore.translation import calls, headings, stars, types, values, windows
from policycore.translation.calls import CallSite
from policycore.translation.context import TranslatorLike
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.scopes import WholeRow
from policycore.translation.signatures import Argument, Lambda
from policycore.translation.values import Value

MODIFIERS = (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
# With these, WITHIN GROUP names what is aggregated, and not only its order.
_ORDERED_SETS = frozenset({"percentile_cont", "percentile_disc", "mode"})


def value(translator: TranslatorLike, node: exp.Expr, is_generating: bool = False) -> Value:
    """Translates a call. With `is_generating`, a generator's rows are an array of structs."""
    modifiers: dict[type[exp.Expr], exp.Expr] = {}
    while isinstance(node, MODIFIERS):
        modifiers[type(node)], node = node, node.this
    if (found := builtin_call(node)) is None:
        raise Untranslatable(cited(to_sql(node)))
    name, nodes = found.name, list(found.arguments)
    if nodes and isinstance(nodes[-1], exp.IgnoreNulls | exp.RespectNulls):
        modifiers[type(nodes[-1])], nodes[-1] = nodes[-1], nodes[-1].this
    if name in builtins.GENERATOR and not is_generating:
        raise Mistake(f"{name} must be a whole item of the select list, or stand in FROM")
    if name in ("grouping", "grouping_id"):
        return _grouping(translator, name, nodes)
    call = CallSite(name.removesuffix("_outer") if is_generating else name, translator)
    inner = _prepare(translator, call, modifiers)
    if nodes and isinstance(nodes[0], exp.Distinct):
        call.is_distinct, nodes = True, nodes[0].expressions
    positional, named = _arguments(inner, call, nodes)
    if exp.IgnoreNulls in modifiers or exp.RespectNulls in modifiers:
        named["ignore_nulls"] = values.boolean(exp.IgnoreNulls in modifiers)
    if within := modifiers.get(exp.WithinGroup):
        keys = within.expression.expressions
        if name in _ORDERED_SETS and len(keys) == 1:
            named["by"] = inner.value(keys[0].this)
            named["is_descending"] = values.boolean(bool(keys[0].args.get("desc")))
        else:
            call.order = [windows.spelled(inner.order(each)) for each in keys]
    if call.is_distinct and not call.set_aside:
        raise Mistake(f"{name} takes no DISTINCT")
    return calls.translate(call, positional, named)


def _prepare(
    translator: TranslatorLike, call: CallSite, modifiers: Mapping[type[exp.Expr], exp.Expr]
) -> TranslatorLike:
    """Sets up FILTER and OVER on the call. Returns the translator for its arguments."""
    context, name, over = translator.context, call.name, modifiers.get(exp.Window)
    is_over_rows = name in builtins.AGGREGATE or name in builtins.WINDOW
    if not is_over_rows and not modifiers:
        return translator
    step = context.windows if over else context.grouping and context.grouping.aggregates
    if not (is_over_rows and step) or (name in builtins.WINDOW and not over):
        raise Mistake(f"{name} cannot stand here, or takes other clauses")
    inner = translator.within(replace(context, windows=None) if over else context.before_grouping)
    call.set_aside = step.set_aside
    if over:
        has_frame = name not in builtins.WINDOW or name == "nth_value"
        call.over = windows.specification(inner, over, context.named_windows, has_frame)
    if condition := modifiers.get(exp.Filter):
        call.condition = inner.condition(condition.expression.this)
    return inner


def _arguments(
    translator: TranslatorLike, call: CallSite, nodes: Sequence[exp.Expr]
) -> tuple[list[Argument], dict[str, Value]]:
    positional, named, labels = list[Argument](), dict[str, Value](), list[str | None]()
    for node in nodes:
        if isinstance(node, exp.Kwarg):
            named[node.this.name] = translator.value(node.expression)
        elif isinstance(node, exp.Lambda):
            positional.append(Lambda(len(node.expressions), partial(_lambda, translator, node)))
        elif isinstance(node, exp.Star) and call.name == "count" and not call.is_distinct:
            positional.append(values.integer(1))
        elif stars.is_star(node):
            for each in stars.expanded(translator, node):
                if isinstance(each, WholeRow):
                    raise NeedsTypes(f"{call.name}(*)")
                positional.append(each.value)
                labels.append(each.name)
        else:
            positional.append(translator.value(node.unalias()))
            labels.append(headings.field_name(node))
    call.labels = labels
    return positional, named


def _lambda(translator: TranslatorLike, node: exp.Expr, *arguments: Value) -> Value:
    variables = dict(zip((each.name.lower() for each in node.expressions), arguments, strict=True))
    variables = {**translator.context.variables, **variables}
    context = replace(translator.context, variables=variables, depth=translator.depth + 1)
    return translator.within(context).value(node.this)


def _grouping(translator: TranslatorLike, name: str, nodes: Sequence[exp.Expr]) -> Value:
    grouping = translator.context.grouping
    keys = list(map(translator.value, nodes))
    if not grouping or grouping.sets is None or any(k not in grouping.keys for k in keys):
        raise Mistake(f"{name} takes the keys of ROLLUP, CUBE or GROUPING SETS")
    type_ = types.TINYINT if name == "grouping" else types.BIGINT
    bits = values.typed("GROUPING({keys})", type_, keys=keys or grouping.keys)
    return grouping.aggregates.set_aside(bits)
