"""A stored table as its reader sees it: filtered, masked, and with the types that are declared."""

from dataclasses import replace

from sqlglot import exp

from policycore.delimited import double_quoted
from policycore.sql.model import TypedName
from policycore.translation import casts, projections, types, untyped, values
from policycore.translation.context import SqlContext
from policycore.translation.definitions import ROW, StoredTable
from policycore.translation.expressions import Translator
from policycore.translation.names import ROW_ID
from policycore.translation.rows import Item
from policycore.translation.scopes import FromItem
from policycore.translation.seals import MARK, Output, SqlQuery
from policycore.translation.values import Risk, Value

# A stored column of that name would take the place of DuckDB's own number for a row.
_ROW_ID = untyped.only_if(
    f"""NOT regexp_matches(typeof({ROW}), '[( ]"?rowid"? ', 'i')""",
    f"{ROW}.rowid",
    "[NOT_ON_DUCKDB] A table with a column called rowid cannot be changed.",
)


def protected(table: StoredTable, context: SqlContext) -> SqlQuery:
    hides = bool(table.masks or table.row_filter or table.is_private)
    stored = _stored(table, hides)._replace(is_exposed=hides)
    if not (table.masks or table.row_filter):
        return stored
    source = FromItem(stored, ROW, (), context.namer)
    translator = Translator(context.reading(source))
    conditions = [_closed(translator.condition(table.row_filter))] if table.row_filter else []
    masks = {name: translator.value(mask) for name, mask in table.masks.items()}
    if source.whole_row:
        replaced = ", ".join(f"{double_quoted(name)} := {each.sql}" for name, each in masks.items())
        row = source.whole_row.value
        name = context.namer.column()
        updated = values.made_of(f"struct_update({row.sql}, {replaced})", row.type, masks.values())
        rows = projections.rows_of(source, context.namer)
        rows.filter(conditions, [row, *masks.values()])
        rows.extend({name: updated if masks else row}, ())
        return rows.finish([Item(None, Value(name, row.type))])
    shown = {each.name.lower() for each in table.shown} | {ROW_ID}
    items = [
        Item(
            field.name, casts.cast(masks[name], field.value.type) if name in masks else field.value
        )
        for field in source.fields
        if (name := field.name.lower()) in shown
    ]
    items = items or [Item(ROW, values.boolean(True))]
    # DuckDB would evaluate the masks after a join, once for each joined row, unless it thinks that
    # a column beside them can fail. So we add such a column, which nothing reads.
    raw = (each.value for each in source.fields[:1] if masks)
    anchors = [Item(ROW, values.typed("CAST({v} IS NULL AS BIGINT)", types.INT, v=v)) for v in raw]
    rows = projections.rows_of(source, context.namer)
    rows.filter(conditions, [each.value for each in (*items, *anchors)])
    relation = rows.finish([*items, *anchors], defers=True)
    return relation._replace(columns=(relation.columns or ())[: len(items)])


def filter_is_risky(table: StoredTable, context: SqlContext) -> bool:
    assert table.row_filter
    source, checks = FromItem(_stored(table), ROW, (), context.namer), list[Value]()
    translator = Translator(replace(context.reading(source), check=checks.append))
    return bool(translator.condition(table.row_filter).risk or checks)


def _closed(row_filter: Value) -> Value:
    """A filter that hides a row on which it fails. An error would reveal that the row exists."""
    if row_filter.risk and row_filter.can_be_tried:
        return replace(row_filter, sql=values.tried(row_filter.sql), risk=Risk.NONE)
    return row_filter


def _stored(table: StoredTable, hides: bool = False) -> SqlQuery:
    row_id = [f"{_ROW_ID} AS {ROW_ID}"] * table.is_target
    source = f"{MARK}{table.name}{MARK} AS {ROW}"
    if table.declared is None:
        return SqlQuery(f"SELECT {', '.join(['*', *row_id])} FROM {source}", None)
    used = {each.name.lower() for each in table.shown}
    for tree in filter(None, [table.row_filter, *table.masks.values()]):
        used |= {part.name.lower() for each in tree.find_all(exp.Column) for part in each.parts}
    columns = [each for each in table.declared if each.name.lower() in used]
    outputs = [Output(each.name, types.declared(each.type)) for each in columns]
    outputs += [Output(ROW_ID, types.BIGINT)] * table.is_target
    listed = ", ".join([*(_read(each, hides, table.is_target) for each in columns), *row_id])
    sql = f"SELECT {listed or 'TRUE'} FROM {source}"
    return SqlQuery(sql, tuple(outputs or [Output(ROW, types.BOOLEAN)]))


def _read(column: TypedName, hides: bool, is_written: bool) -> str:
    """A stored column, cast to its declared type. DuckDB drops a cast that changes nothing.

    A hidden value must not make the cast fail, so it becomes NULL. But not in a write's target,
    where that NULL would be stored.
    """
    type_, sql = types.declared(column.type), f"{ROW}.{double_quoted(column.name)}"
    if type_.padded_to:
        return f"rpad(CAST({sql} AS VARCHAR), {type_.padded_to}, ' ')"
    is_left_alone = type_.holds("unknown", "collated") or type_ == types.TIMESTAMP
    if not is_left_alone:
        sql = f"{'TRY_' * (hides and not is_written)}CAST({sql} AS {type_.sql})"
    if hides and type_ in (types.FLOAT, types.DOUBLE):
        # Parquet's statistics leave NaN out. By them, a hidden maximum would decide a visible NaN.
        return f"nextafter({sql}, {sql})"  # the same number, with no statistics
    return sql
