"""What `*`, `table.*` and `struct.*` stand for, less what EXCEPT takes away."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from policycore.sql import trees
from policycore.sql.syntax import cited, to_sql
from policycore.translation import types
from policycore.translation.context import SqlContext, TranslatorLike, fields_of, struct_of
from policycore.translation.errors import Mistake, NeedsTypes, Untranslatable
from policycore.translation.names import ROW_ID
from policycore.translation.scopes import Field, FromItem, FromScope, WholeRow
from policycore.translation.values import Value

Columns = list[Field | WholeRow]


def is_star(node: exp.Expr) -> bool:
    return trees.is_star(node.expression if isinstance(node, exp.Dot) else node)


def expanded(translator: TranslatorLike, node: exp.Expr) -> Columns:
    star = node.expression if isinstance(node, exp.Dot) else node
    star = star.this if isinstance(star, exp.Column) else star
    found = _every(translator, node)
    for column in star.args.get("except_") or ():
        found = _without(found, _path(column), translator.context.scope)
    for assigned in star.args.get("replace") or ():  # the pipe operator SET
        if (field := _named(found, assigned.alias)) is None:
            raise _missing(found, [assigned.alias])
        found[found.index(field)] = Field(assigned.alias, translator.value(assigned.this))
    if not found:
        raise Untranslatable("a * that stands for no columns")
    return found


def _every(translator: TranslatorLike, node: exp.Expr) -> Columns:
    context = translator.context
    path = [each.name for each in node.parts[:-1]] if isinstance(node, exp.Column) else []
    table = _table(context.scope, path[0]) if len(path) == 1 else None
    if isinstance(node, exp.Star) or table:
        found = table.star() if table else context.scope.visible
        return [replace(each, value=context.grouped(each.value, "*")) for each in found]
    if len(path) == 1 and not context.find(path, False) and (outer := _outer(context, path[0])):
        return outer
    whole = context.column(path) if path else translator.value(node.this)
    if whole.type == types.UNKNOWN:
        raise NeedsTypes(cited(to_sql(node)))
    if whole.type.name != "struct":
        raise Mistake(f"{cited(to_sql(node))} names neither a table nor a struct")
    return _fields(whole)


def _table(scope: FromScope, alias: str) -> FromItem | None:
    return next((each for each in scope.sources if each.alias == alias.lower()), None)


def _outer(context: SqlContext, alias: str) -> Columns:
    """The columns of a table of the query round this one."""
    outer = context.scope.outer
    if outer is None or (table := _table(outer.scope, alias)) is None:
        return []
    if table.is_open:
        raise NeedsTypes(cited(f"{alias}.*"))
    if any(each.name == ROW_ID for each in table.fields):
        raise Mistake("a whole row of a write's target cannot be read")
    names = [each.name for each in table.star() if isinstance(each, Field)]
    return [Field(name, context.column([alias, name])) for name in names]


def _fields(struct: Value) -> Columns:
    return [Field(label, fields_of(struct, [label])) for label in struct.type.labels]


def _path(column: exp.Expr) -> list[str]:
    if not isinstance(column, exp.Column | exp.Dot):
        raise Mistake(f"EXCEPT takes names, and not {cited(to_sql(column))}")
    return [part.name for part in column.parts]


def _without(found: Columns, path: Sequence[str], scope: FromScope | None = None) -> Columns:
    """A path may begin with the alias of a table in the scope, and go on into a struct."""
    among = found
    if scope and len(path) > 1 and (table := _table(scope, path[0])):
        own = [each.value for each in table.star()]
        among, path = [each for each in found if each.value in own], path[1:]
    name, rest = path[0].lower(), path[1:]
    dropped = [each for each in among if isinstance(each, Field) and each.name.lower() == name]
    rows = [each for each in among if isinstance(each, WholeRow)]
    if dropped and not rest:
        return [each for each in found if each not in dropped]
    if field := _named(among, name):
        smaller = Field(field.name, _struct_without(field.value, rest))
        return [smaller if each is field else each for each in found]
    if len(rows) != 1 or rest:
        raise _missing(among, path)
    rows[0].without += (name,)
    return found


def _struct_without(struct: Value, path: Sequence[str]) -> Value:
    if struct.type.name != "struct":
        raise Mistake(f"{struct.type.shown} has no field {cited(path[0])}")
    kept = [each for each in _without(_fields(struct), path) if isinstance(each, Field)]
    if not kept:
        raise Untranslatable("a struct with no fields")
    return struct_of(kept)


def _named(found: Columns, name: str) -> Field | None:
    fields = [f for f in found if isinstance(f, Field) and f.name.lower() == name.lower()]
    if len(fields) > 1:
        raise Mistake(f"the column {cited(name)} is ambiguous")
    return fields[0] if fields else None


def _missing(found: Columns, path: Sequence[str]) -> Exception:
    name = cited(".".join(path))
    if any(isinstance(each, WholeRow) for each in found):
        return NeedsTypes(f"where {name} is")
    return Mistake(f"there is no column {name}")
