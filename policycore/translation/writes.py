"""INSERT, UPDATE, DELETE and MERGE.

The user's expressions never meet the stored table. They make up a query of the target as its reader
sees it, which gives the id of each row to change and the new values. A MERGE then stores those.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from policycore.delimited import double_quoted
from policycore.translation import casts, choices, comparisons, projections, sources, types, values
from policycore.translation.definitions import ROW, StoredTable
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.expressions import Translator
from policycore.translation.joins import From
from policycore.translation.names import ROW_ID
from policycore.translation.queries import QueryTranslator
from policycore.translation.rows import Item
from policycore.translation.scopes import FromScope
from policycore.translation.seals import MARK, SqlQuery
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value

_TWICE = (
    "CASE WHEN {id} IS NOT NULL AND {count} > 1 THEN fail('[MERGE_CARDINALITY_VIOLATION] More than"
    " one row of the source would change the same row of the target.') ELSE {action} END"
)


class _Action(NamedTuple):
    verb: str  # UPDATE, DELETE or INSERT
    condition: Value
    assigned: Sequence[tuple[str, Value]]


def statement(tree: exp.Expr, table: StoredTable, queries: QueryTranslator) -> str:
    """In the tree, the target has the name of the definition `table`."""
    stored = f"{MARK}{table.name}{MARK}"
    if isinstance(tree, exp.Insert):
        return _insert(tree, table, stored, queries)
    actions: list[_Action] = []
    changes = queries.after_ctes(tree, None, lambda: _changes(tree, table, queries, actions))
    clauses, position = [], 2
    for number, action in enumerate(actions):
        columns = [double_quoted(name) for name, _ in action.assigned]
        cells = [f"changes.c{position + each}" for each in range(len(columns))]
        position += len(columns)
        pairs = ", ".join(map(" = ".join, zip(columns, cells, strict=True)))
        then = {
            "UPDATE": f"UPDATE SET {pairs}",
            "DELETE": "DELETE",
            "INSERT": f"INSERT ({', '.join(columns)}) VALUES ({', '.join(cells)})",
        }[action.verb]
        when = "NOT MATCHED" if action.verb == "INSERT" else "MATCHED"
        clauses.append(f"WHEN {when} AND changes.c1 = {number} THEN {then}")
    listed = ", ".join(f"c{each}" for each in range(position))
    # The last clause makes DuckDB evaluate the changes even if the stored table is empty.
    source = f"({queries.outermost(changes).sql}) AS changes({listed})"
    return (
        f"MERGE INTO {stored} AS {ROW} USING {source}"
        f" ON {ROW}.rowid = changes.c0 {' '.join(clauses)} WHEN NOT MATCHED THEN DO NOTHING"
    )


def _insert(tree: exp.Expr, table: StoredTable, stored: str, queries: QueryTranslator) -> str:
    if tree.args.get("overwrite"):
        raise Untranslatable("INSERT OVERWRITE; DELETE and then INSERT")
    named = (
        [each.name for each in tree.this.expressions] if isinstance(tree.this, exp.Schema) else []
    )
    by_name, query = tree.args.get("by_name"), tree.expression
    named = named or [each.name for each in table.declared or ()]

    def rows() -> SqlQuery:
        if isinstance(query, exp.Values) and named and not by_name:
            return sources.listed(query, queries.context, [_type_of(table, each) for each in named])
        relation = queries.query(query)
        if relation.columns is None:
            if table.declared:
                raise NeedsTypes("INSERT of a *")
            return relation
        names = [each.name for each in relation.columns] if by_name or not named else named
        if len(names) != len(relation.columns):
            raise Mistake(f"INSERT gives {len(relation.columns)} values for {len(names)} columns")
        wanted = [_type_of(table, each) for each in names]
        return projections.converted(relation, wanted, queries.context.namer)

    relation = queries.outermost(queries.after_ctes(tree, None, rows))
    listed = f"({', '.join(map(double_quoted, named))})" if named else ""
    return f"INSERT INTO {stored} {'BY NAME' if by_name else listed} ({relation.sql})"


def _changes(
    tree: exp.Expr, table: StoredTable, queries: QueryTranslator, actions: list[_Action]
) -> SqlQuery:
    """The id of each row, the number of the action that it gets, and what each action sets."""
    joined = From(queries.context, queries.source, tree.this)
    (target,) = joined.scope.sources
    row_id, where = target.named(ROW_ID)[0].value, []
    if isinstance(tree, exp.Merge):
        actions += _merge(tree, table, joined, row_id)
    else:
        translator = Translator(joined.context)
        where = translator.conjuncts(tree.args.get("where"))
        actions.append(_action(tree, values.boolean(True), table, translator))
    numbers = [*map(values.integer, range(len(actions))), values.NULL]
    chosen = choices.first_that_holds([each.condition for each in actions], numbers)
    namer = queries.context.namer
    action, count = Value(namer.column(), types.INT), Value(namer.column(), types.BIGINT)
    cells = [
        values.fill(
            "CASE WHEN {action} = {n} THEN {v} END", value.type, action=action, n=n, v=value
        )
        for n, each in enumerate(actions)
        for _, value in each.assigned
    ]
    later = [row_id, action, *cells]
    rows = joined.rows(where, [chosen, *later], is_correlated=False)
    rows.extend({action.sql: chosen}, later)
    rows.filter([comparisons.negated(comparisons.is_null(action))], later)
    if isinstance(tree, exp.Merge) and _may_change_a_row_twice(actions):
        window = values.fill("count(*) OVER (PARTITION BY {id})", types.BIGINT, id=row_id)
        rows.extend({count.sql: window}, later)
        rows.is_shuffled = True
        action = values.fill(_TWICE, types.INT, Risk.ANY, id=row_id, count=count, action=action)
    return rows.finish([Item("cell", each) for each in (row_id, action, *cells)])


def _merge(tree: exp.Expr, table: StoredTable, joined: From, row_id: Value) -> list[_Action]:
    whens = tree.args["whens"].expressions
    inserts = any(not each.args.get("matched") and not each.args.get("source") for each in whens)
    sweeps = any(each.args.get("source") for each in whens)
    side = "FULL" if inserts and sweeps else "RIGHT" if inserts else "LEFT" if sweeps else ""
    joined.join(exp.Join(this=tree.args["using"].copy(), on=tree.args["on"].copy(), side=side))
    target, *others = joined.scope.sources
    has_target = comparisons.negated(comparisons.is_null(row_id))
    has_source = comparisons.negated(comparisons.is_null(others[0].add("TRUE", types.BOOLEAN)))
    actions = []
    for when in whens:
        if when.args.get("matched"):
            scope, conditions = joined.scope, [has_target, has_source]
        elif when.args.get("source"):
            scope, conditions = FromScope(None, [target]), [comparisons.negated(has_source)]
        else:
            scope, conditions = FromScope(None, others), [comparisons.negated(has_target)]
        translator = Translator(replace(joined.context, scope=scope))
        conditions += translator.conjuncts(when.args.get("condition"))
        actions.append(
            _action(when.args["then"], comparisons.connect("AND", conditions), table, translator)
        )
    return actions


def _action(
    node: exp.Expr, condition: Value, table: StoredTable, translator: Translator
) -> _Action:
    if isinstance(node, exp.Update):
        pairs = [(each.this.name, each.expression) for each in node.expressions]
    elif isinstance(node, exp.Insert):
        names = [
            each.name for each in (node.this.expressions if node.this else table.declared or ())
        ]
        cells = node.expression.expressions if node.expression else []
        if not names or len(names) != len(cells):
            raise Mistake("INSERT needs its columns listed, and one value for each")
        pairs = list(zip(names, cells, strict=True))
    else:
        return _Action("DELETE", condition, ())
    assigned = [
        (name, casts.cast(translator.value(each), _type_of(table, name))) for name, each in pairs
    ]
    return _Action(node.key.upper(), condition, assigned)


def _may_change_a_row_twice(actions: Sequence[_Action]) -> bool:
    """To delete a row twice is no fault, if nothing else is done to matched rows."""
    verbs = [each.verb for each in actions if each.verb != "INSERT"]
    return verbs not in ([], ["DELETE"])


def _type_of(table: StoredTable, name: str) -> Type:
    for column in table.declared or ():
        if column.name.lower() == name.lower():
            type_ = types.declared(column.type)
            return types.STRING if type_ == types.COLLATED else type_
    return types.UNKNOWN
