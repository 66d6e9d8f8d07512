"""PIVOT and UNPIVOT."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from policycore.translation import casts, comparisons, headings, projections, types, values
from policycore.translation.context import SqlContext, fields_of
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.expressions import Translator
from policycore.translation.grouping import Grouping
from policycore.translation.rows import Item
from policycore.translation.scopes import Field, FromItem
from policycore.translation.seals import SqlQuery
from policycore.translation.values import Value


def pivoted(source: FromItem, pivot: exp.Expr, context: SqlContext) -> SqlQuery:
    if source.is_open:
        raise NeedsTypes("PIVOT or UNPIVOT")
    choices = pivot.args.get("fields") or []
    if len(choices) != 1 or not isinstance(choices[0], exp.In) or not choices[0].expressions:
        raise Mistake("PIVOT and UNPIVOT take one FOR, with a list after IN")
    context = context.reading(source)
    turn = _unpivot if pivot.args.get("unpivot") else _pivot
    return turn(source, pivot, choices[0], context)


def _pivot(source: FromItem, pivot: exp.Expr, choices: exp.Expr, context: SqlContext) -> SqlQuery:
    grouping = Grouping(context.namer)
    plain, grouped = Translator(context), Translator(replace(context, grouping=grouping))
    columns = _listed(choices.this)
    others = _others(source, [*columns, *pivot.expressions])
    items = [Item(each.name, grouping.add_key(each.value)) for each in others]
    trial = Translator(replace(context, grouping=Grouping(context.namer)))
    kinds = [trial.value(each.unalias()).type for each in pivot.expressions]
    # Spark then aggregates first and turns the results, so even a count of no rows is NULL.
    is_turned_after = all(each.is_number or each == types.BOOLEAN for each in kinds)
    are_bare = all(isinstance(each.unalias(), exp.AggFunc) for each in pivot.expressions)
    if types.UNKNOWN in kinds and not (are_bare and len(set(kinds)) == 1):
        raise NeedsTypes("what this PIVOT gives for no rows")
    for choice in choices.expressions:
        wanted = _listed(choice.this if isinstance(choice, exp.Alias) else choice)
        if len(wanted) != len(columns) or any(each.find(exp.Column) for each in wanted):
            raise Mistake("each value of a PIVOT has one constant for each of its columns")
        tests = [
            exp.NullSafeEQ(this=column.copy(), expression=_as_type_of(column, each, plain))
            for column, each in zip(columns, wanted, strict=True)
        ]
        condition = exp.and_(*tests, copy=False)
        for aggregate in pivot.expressions:
            value = grouped.value(_only_where(aggregate.unalias(), condition))
            if is_turned_after:
                found = grouping.aggregates.set_aside(
                    values.fill("bool_or({v})", types.BOOLEAN, v=plain.value(condition))
                )
                value = values.fill(
                    "CASE WHEN {found} THEN {v} END", value.type, found=found, v=value
                )
            suffix = f"_{headings.heading(aggregate)}" * (len(pivot.expressions) > 1)
            items.append(Item((choice.alias or _name(wanted, plain)) + suffix, value))
    rows = projections.rows_of(source, context.namer)
    grouping.apply(rows, [each.value for each in items])
    return rows.finish(items)


def _as_type_of(column: exp.Expr, constant: exp.Expr, translator: Translator) -> exp.Expr:
    type_ = translator.value(column).type
    if type_ == types.UNKNOWN:
        return constant.copy()
    if type_.parts:
        raise Untranslatable(f"PIVOT on a column of the type {type_.shown}")
    return exp.Cast(this=constant.copy(), to=exp.DataType.build(str(type_), dialect="databricks"))


def _only_where(aggregate: exp.Expr, condition: exp.Expr) -> exp.Expr:
    holder = exp.Paren(this=aggregate.copy())
    if holder.find(exp.Filter, exp.WithinGroup, exp.IgnoreNulls):
        raise Untranslatable("an aggregate with a clause of its own in a PIVOT")
    for call in list(holder.find_all(exp.AggFunc)):
        call.replace(filtered := exp.Filter(expression=exp.Where(this=condition.copy())))
        filtered.set("this", call)
    return holder


def _name(constants: Sequence[exp.Expr], translator: Translator) -> str:
    shown = [
        "null"
        if translator.value(each).constant is None
        else headings.heading(each.this if isinstance(each, exp.Cast) else each)
        for each in constants
    ]
    return shown[0] if len(shown) == 1 else "{" + ", ".join(shown) + "}"


def _unpivot(source: FromItem, pivot: exp.Expr, choices: exp.Expr, context: SqlContext) -> SqlQuery:
    translator = Translator(context)
    names = [each.name for written in pivot.expressions for each in _listed(written)]
    groups = [
        _listed(each.this if isinstance(each, exp.Alias) else each) for each in choices.expressions
    ]
    if any(len(each) != len(names) for each in groups):
        raise Mistake("each group of an UNPIVOT has one column for each of its values")
    labels = [
        values.text(choice.alias or "_".join(each.name for each in group))
        for choice, group in zip(choices.expressions, groups, strict=True)
    ]
    columns = [
        casts.to_common(list(map(translator.value, each)), "UNPIVOT", strings_too=False)
        for each in zip(*groups, strict=True)
    ]
    fields = zip(names, (each[0].type for each in columns), strict=True)
    row_type = types.struct([(choices.this.name, types.STRING), *fields])
    structs = [
        values.typed("row({cells})", row_type, cells=each)
        for each in zip(labels, *columns, strict=True)
    ]
    row = Value(context.namer.column(), row_type)
    turned = [Item(label, fields_of(row, [label])) for label in row_type.labels]
    others = _others(source, [each for group in groups for each in group])
    items = [*projections.items(others), *turned]
    rows, later = projections.rows_of(source, context.namer), [each.value for each in items]
    rows.extend({row.sql: values.fill("unnest([{structs}])", row_type, structs=structs)}, later)
    rows.is_single = False
    if not pivot.args.get("include_nulls"):
        nulls = [comparisons.is_null(each.value) for each in turned[1:]]
        rows.filter([comparisons.negated(comparisons.connect("AND", nulls))], later)
    return rows.finish(items)


def _others(source: FromItem, nodes: Sequence[exp.Expr]) -> list[Field]:
    """The columns that none of these expressions names."""
    named = {
        part.name.lower()
        for node in nodes
        for column in node.find_all(exp.Column)
        for part in column.parts[column.table.lower() == source.alias != "" :][:1]
    }
    return [each for each in source.fields if each.name.lower() not in named]


def _listed(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
