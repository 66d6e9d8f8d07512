"""A verbatim tree as Spark SQL."""

from typing import ClassVar

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ErrorLevel, SqlglotError

from policycore.rewriting.dialects import SPARK
from policycore.rewriting.results import quoted_for
from policycore.sql import names
from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import BAD_OPERANDS, cited
from policycore.sql.verbatim import CALL_CLASSES, builtin_call
from policycore.translation.seals import MARK

DISCREET = "discreet"  # in the meta of a cast whose failure must not show the value
FENCED = "fenced"  # in the meta of a SELECT that no predicate may get into

_STORED = "stored"  # in the meta of a name that `Rewritten` fills in
_DIALECT = Spark()
_CAST_FAILED = "'A value does not fit the type that a mask casts it to.'"
_MOST_DISCREET = 8  # within each other. Each writes its operand twice.
# sqlglot would respell these for the sake of older versions of Spark, and not always faithfully.
_AS_WRITTEN = (exp.Select, exp.Join, exp.Pivot, exp.Group, exp.Table, exp.From, *CALL_CLASSES)


class _SparkWriter(Spark.Generator):  # type: ignore[misc,valid-type]
    EXPRESSIONS_WITHOUT_NESTED_CTES: ClassVar[set[type[exp.Expr]]] = set()  # true of Hive alone
    TYPE_MAPPING: ClassVar = Spark.Generator.TYPE_MAPPING | {
        exp.DataType.Type.TIME: "TIME",
        exp.DataType.Type.NULL: "VOID",
    }
    TRANSFORMS: ClassVar = {
        **{
            kind: each
            for kind, each in Spark.Generator.TRANSFORMS.items()
            if kind not in _AS_WRITTEN
        },
        **dict.fromkeys(CALL_CLASSES, lambda self, node: self.call_sql(node)),
        exp.WithinGroup: lambda self, node: self.withingroup_sql(node),
        exp.JSONExtract: lambda self, node: self.path_sql(node),
    }

    def call_sql(self, expression: exp.Expr) -> str:
        call = builtin_call(expression)
        assert call, "every other call has been inlined or answered"
        arguments = ", ".join(self.sql(each) for each in call.arguments)
        if call.name == names.EVALUATED:
            return f"(CAST(struct({arguments}) AS STRING) <> '')"
        if call.name == "extract" and len(call.arguments) == 2:
            return f"date_part({arguments})"
        if call.name == "collate" and len(call.arguments) == 2:
            text, collation = call.arguments
            return f"({self.sql(text)} COLLATE {quoted_for(collation.name, SPARK.name)})"
        if call.name in ("trim", "ltrim", "rtrim") and len(call.arguments) == 2:
            side = {"trim": "BOTH", "ltrim": "LEADING", "rtrim": "TRAILING"}[call.name]
            return f"trim({side} {' FROM '.join(self.sql(each) for each in call.arguments)})"
        return f"{call.name}({arguments})"

    def select_sql(self, expression: exp.Select) -> str:
        """Spark has no `* REPLACE`, so the pipe operator SET is written as it came."""
        assigned = expression.expressions[0].args.pop("replace", None)
        sql = str(super().select_sql(expression))
        for each in assigned or ():
            sql = (
                f"SELECT * FROM ({sql} |> SET {self.sql(each, 'alias')} = {self.sql(each, 'this')})"
            )
        return fenced(sql) if expression.meta_get(FENCED) else sql

    def path_sql(self, expression: exp.Expr) -> str:
        steps = "".join(
            f".{self.sql(step)}" if isinstance(step, exp.Identifier) else f"[{self.sql(step)}]"
            for step in expression.expression.expressions
        )
        return f"({self.sql(expression, 'this')}:{steps.removeprefix('.')})"

    def identifier_sql(self, expression: exp.Identifier) -> str:
        name = expression.name
        return name if expression.meta_get(_STORED) else quoted_for(name, SPARK.name)

    def rawstring_sql(self, expression: exp.RawString) -> str:
        return SPARK.string(expression.name)

    def bracket_sql(self, expression: exp.Bracket) -> str:
        return f"{self.sql(expression, 'this')}[{self.expressions(expression, flat=True)}]"

    def cast_sql(self, expression: exp.Cast, safe_prefix: str | None = None) -> str:
        value, to = str(self.sql(expression, "this")), self.sql(expression, "to")
        if expression.meta_get(names.TYPED_CONSTANT):
            return value + {"TINYINT": "Y", "SMALLINT": "S"}.get(to, "L")
        if not expression.meta_get(DISCREET):
            return f"{safe_prefix or ''}CAST({value} AS {to})"
        if sum(bool(each.meta_get(DISCREET)) for each in _chain(expression)) > _MOST_DISCREET:
            raise UnreadableBody("the statement expands to too much SQL")
        failure = f"CASE WHEN ({value}) IS NOT NULL THEN raise_error({_CAST_FAILED}) END"
        return f"coalesce(TRY_CAST({value} AS {to}), {failure})"

    def placeholder_sql(self, expression: exp.Placeholder) -> str:
        number = expression.name.removeprefix(names.POSITIONAL)
        return f":{number}" if number == expression.name else f"{MARK}?{number}{MARK}"


def write(tree: exp.Expr) -> str:
    """The SQL of a tree, which may be changed."""
    writer = _SparkWriter(dialect=_DIALECT, unsupported_level=ErrorLevel.RAISE)
    try:
        return str(writer.generate(tree, copy=False))
    except (SqlglotError, *BAD_OPERANDS) as error:
        raise UnreadableBody(f"it cannot be written for Spark: {cited(str(error))}") from None


def fenced(query: str) -> str:
    # A predicate on what a generator yields cannot be moved beneath it.
    return f"SELECT INLINE(ARRAY(STRUCT(*))) FROM ({query})"


def stored_table(name: str) -> exp.Identifier:
    """Stands for a table's name in the engine."""
    identifier = exp.Identifier(this=f"{MARK}{name}{MARK}")
    identifier.meta[_STORED] = True
    return identifier


def _chain(node: exp.Expr | None) -> list[exp.Expr]:
    """A node and all that stand round it."""
    found = []
    while node is not None:
        found.append(node)
        node = node.parent
    return found
