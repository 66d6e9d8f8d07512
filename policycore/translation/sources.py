"""What may stand in FROM besides tables and subqueries: VALUES, and generators."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from policycore.sql.verbatim import builtin_call
from policycore.translation import call_sites, casts, seals, types, values
from policycore.translation.context import SqlContext, fields_of
from policycore.translation.errors import Mistake, NeedsTypes
from policycore.translation.expressions import Translator
from policycore.translation.rows import Item, Rows
from policycore.translation.scopes import FromScope, Outer
from policycore.translation.seals import Output, SqlQuery
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value


def listed(node: exp.Expr, context: SqlContext, wanted: Sequence[Type] = ()) -> SqlQuery:
    """VALUES. With types that are `wanted`, each cell is cast by itself."""
    outer = context.scope.outer and context.scope.outer.anew()
    translator = Translator(replace(context, scope=FromScope(outer)))
    cells = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    if len({len(wanted or cells[0]), *map(len, cells)}) > 1:
        raise Mistake("each row of VALUES must have one value for each column")
    columns = [
        [translator.value(each.unalias()) for each in column] for column in zip(*cells, strict=True)
    ]
    if wanted:
        columns = [
            [casts.cast(each, to) for each in column]
            for column, to in zip(columns, wanted, strict=True)
        ]
    else:
        columns = [_of_one_type(column) for column in columns]
    rows = ", ".join(
        f"({', '.join(each.sql for each in row)})" for row in zip(*columns, strict=True)
    )
    outputs = tuple(Output(f"col{n}", casts.type_of(each)) for n, each in enumerate(columns, 1))
    listed = ", ".join(each.name for each in outputs)
    return seals.settled(
        SqlQuery(
            f"SELECT * FROM (VALUES {rows}) AS listed({listed})",
            outputs,
            is_risky=any(each.risk for column in columns for each in column),
            is_correlated=bool(outer and outer.is_used),
            is_single=len(cells) == 1,
        )
    )


def _of_one_type(column: list[Value]) -> list[Value]:
    if any(each.type == types.UNKNOWN for each in column):
        return casts.to_alike(column, "VALUES") if len(column) > 1 else column
    return casts.to_common(column, "VALUES", strings_too=False)


def generated(node: exp.Expr, context: SqlContext, outer: Outer, keeps_empty: bool) -> SqlQuery:
    """The rows of a generator in FROM, which may refer to the sources before it."""
    translator = Translator(replace(context, scope=FromScope(outer)))
    call = builtin_call(node)
    if call and call.name == "range":
        return _range([translator.value(each) for each in call.arguments], outer)
    name = context.namer.column()
    unpacked, items = unpack(translator, node, name, keeps_empty)
    rows = Rows(context.namer, "", [], is_correlated=outer.is_used)
    rows.extend({name: unpacked}, ())
    return rows.finish(items)


def unpack(
    translator: Translator, node: exp.Expr, name: str, keeps_empty: bool = False
) -> tuple[Value, list[Item]]:
    """An expression that gives a generator's rows as the column `name`, and the outputs from it."""
    array = call_sites.value(translator, node, is_generating=True)
    if array.type.name != "array" or array.type.element.name != "struct":
        if array.type.holds("unknown"):
            raise NeedsTypes(node.name)
        raise Mistake(f"{node.name} gives no rows")
    if keeps_empty or node.name.endswith("_outer"):
        array = values.fill("CASE WHEN len({v}) > 0 THEN {v} ELSE [NULL] END", array.type, v=array)
    row = Value(name, array.type.element)
    items = [Item(label, fields_of(row, [label])) for label in row.type.labels]
    return values.made_of(f"unnest({array.sql})", row.type, [array]), items


def _range(arguments: Sequence[Value], outer: Outer) -> SqlQuery:
    """A fourth argument is the number of partitions."""
    if not 1 <= len(arguments) <= 4 or outer.is_used or any(each.has_query for each in arguments):
        raise Mistake("range takes a start, an end and a step, which are constants")
    bounds = [casts.cast(each, types.BIGINT) for each in arguments[:3]]
    is_steady = all(isinstance(each.constant, int) for each in bounds)
    risk = Risk.NONE if is_steady and (len(bounds) < 3 or bounds[2].constant) else Risk.ANY
    sql = f"SELECT * FROM range({', '.join(each.sql for each in bounds)}) AS numbers(id)"
    return SqlQuery(sql, (Output("id", types.BIGINT),), is_risky=bool(risk))
