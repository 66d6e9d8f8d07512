"""The name that Spark gives a column which has no alias."""

from sqlglot import exp

from policycore.sql import names
from policycore.sql.syntax import to_sql
from policycore.sql.verbatim import builtin_call, calls_one_of

# How Spark writes each operator.
ARITHMETIC: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.IntDiv: "div",
}
BITWISE: dict[type[exp.Expr], str] = {exp.BitwiseAnd: "&", exp.BitwiseOr: "|", exp.BitwiseXor: "^"}
COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_SIGNS = ARITHMETIC | BITWISE | COMPARISONS | {exp.NullSafeEQ: "<=>", exp.And: "AND", exp.Or: "OR"}
_CASTS = frozenset(
    {"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal"}
    | {"string", "binary", "date", "time", "timestamp"}
)
_TYPED_CONSTANTS = ("date", "timestamptz", "timestampntz", "time")


def heading(node: exp.Expr) -> str:
    if isinstance(node, exp.Alias):
        return node.alias
    return label(node) or _shown(node)


def label(node: exp.Expr) -> str | None:
    """The name of a column or field that is passed on, perhaps under a cast."""
    while isinstance(node, exp.Paren | exp.Cast) or (
        calls_one_of(node, _CASTS) and node.expressions
    ):
        node = node.expressions[0] if node.expressions else node.this
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return str(node.expression.name)
    if isinstance(node, exp.JSONExtract):
        keys = [step.name for step in node.expression.expressions if not step.is_number]
        return keys[-1] if keys else None
    return node.alias_or_name if isinstance(node, exp.Column | exp.Identifier | exp.Alias) else None


def field_name(node: exp.Expr) -> str | None:
    """The name that a field of a struct takes from its value."""
    return None if isinstance(node, exp.Cast) or calls_one_of(node, _CASTS) else label(node)


def _shown(node: exp.Expr) -> str:
    if call := builtin_call(node):
        arguments = ", ".join("1" if each.is_star else _shown(each) for each in call.arguments)
        return f"(IF({arguments}))" if call.name == "if" else f"{call.name}({arguments})"
    if sign := _SIGNS.get(type(node)):
        return f"({_shown(node.this)} {sign} {_shown(node.expression)})"
    listed = ", ".join(map(_shown, node.expressions))
    match node:
        case exp.Column() | exp.Identifier() | exp.Literal() | exp.RawString():
            return str(node.name)
        case exp.Placeholder():
            return "?" if node.name.startswith(names.RESERVED) else f":{node.name}"
        case exp.CurrentUser() | exp.SessionUser():
            return f"{node.sql_name().lower()}()"
        case exp.Boolean():
            return str(node.this).lower()
        case exp.Paren():
            return _shown(node.this)
        case exp.Anonymous():
            return f"{node.name}({listed})"
        case exp.Dot():
            return f"{_shown(node.this)}.{_shown(node.expression)}"
        case exp.Bracket():
            return f"{_shown(node.this)}[{listed}]"
        case exp.Distinct():
            return f"DISTINCT {listed}"
        case exp.Neg():
            return f"-{node.this.name}" if node.this.is_number else f"(- {_shown(node.this)})"
        case exp.NEQ():
            return f"(NOT ({_shown(node.this)} = {_shown(node.expression)}))"
        case exp.Not() if isinstance(node.this, exp.Is):
            return f"({_shown(node.this.this)} IS NOT {to_sql(node.this.expression)})"
        case exp.Not():
            return f"(NOT {_shown(node.this)})"
        case exp.Is():
            return f"({_shown(node.this)} IS {to_sql(node.expression)})"
        case exp.In():
            return f"({_shown(node.this)} IN ({listed or 'listquery()'}))"
        case exp.DPipe():
            return f"concat({_shown(node.this)}, {_shown(node.expression)})"
        case exp.Like():
            return f"{_shown(node.this)} LIKE {_shown(node.expression)}"
        case exp.Cast() if node.this.is_string and node.to.is_type(*_TYPED_CONSTANTS):
            return f"{to_sql(node.to)} '{node.this.name}'"
        case exp.Cast():
            word = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
            return f"{word}({_shown(node.this)} AS {to_sql(node.to).replace(', ', ',')})"
        case exp.Filter():
            return f"{_shown(node.this)} FILTER (WHERE {_shown(node.expression.this)})"
        case exp.Case() if not node.this:
            whens = (
                f"WHEN {_shown(w.this)} THEN {_shown(w.args['true'])} " for w in node.args["ifs"]
            )
            otherwise = f"ELSE {_shown(default)} " if (default := node.args.get("default")) else ""
            return f"CASE {''.join(whens)}{otherwise}END"
        case exp.Subquery():
            return "scalarsubquery()"
        case exp.Exists():
            return "exists()"
    return to_sql(node)
