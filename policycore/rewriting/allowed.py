"""The list of SQL that the rewriter accepts. Whatever is not listed here is refused.

The built-in functions are listed in sql/builtins.toml.
"""

import re
from collections.abc import Callable

from sqlglot import exp

from policycore.sql import builtins, names, pipes, verbatim
from policycore.sql.model import UnreadableBody
from policycore.sql.qualifying import called_function
from policycore.sql.syntax import cited, to_sql

MEASURE = "measure"


def _classes(spelled: str) -> frozenset[type[exp.Expr]]:
    return frozenset(getattr(exp, name) for name in spelled.split())


_OPERATORS = _classes("""
    And Or Not EQ NEQ LT LTE GT GTE NullSafeEQ NullSafeNEQ Is Between Like ILike Escape Exists
    Any All Add Sub Mul Div IntDiv Mod Neg DPipe BitwiseAnd BitwiseOr BitwiseXor BitwiseNot
    Paren Tuple Dot Bracket Kwarg Lambda Interval Null Boolean Literal RawString
    Identifier Var Placeholder Column Alias TableAlias DataType DataTypeParam ColumnDef
    JSONExtract JSONPath IntervalSpan HexString Aliases PivotAlias ColumnConstraint
    NotNullColumnConstraint Case Cast TryCast CurrentUser SessionUser
    From Where Having Qualify Distinct Cube Rollup GroupingSets Order Ordered Offset
    Window WindowSpec Filter WithinGroup IgnoreNulls RespectNulls
""")
_MODIFIERS = "with_ order limit offset"
# Where a class has many optional parts, those that may be present.
_PARTS: dict[type[exp.Expr], frozenset[str]] = {
    getattr(exp, name): frozenset(parts.split())
    for name, parts in {
        "Select": f"expressions from_ joins laterals where group having qualify windows distinct"
        f" {_MODIFIERS}",
        "Union": f"this expression distinct {_MODIFIERS}",
        "Intersect": f"this expression distinct {_MODIFIERS}",
        "Except": f"this expression distinct {_MODIFIERS}",
        "Subquery": f"this alias joins pivots {_MODIFIERS}",
        "With": "expressions recursive",
        "CTE": "this alias",
        "Table": "this db catalog alias joins pivots",
        "Join": "this on side kind using method pivots",
        "Pivot": "expressions fields unpivot include_nulls alias columns pivot_column_naming",
        "Lateral": "this view outer alias",
        "Values": f"expressions alias pivots {_MODIFIERS}",
        "Group": "expressions grouping_sets cube rollup all",
        "Limit": "expression",
        "Star": "except_ replace",
        "In": "this expressions query",
        "Insert": "this expression with_ by_name overwrite",
        "Schema": "this expressions",
        "Update": "this expressions where with_",
        "Delete": "this where with_",
        "Merge": "this using on whens with_",
        "Whens": "expressions",
        "When": "matched source condition then",
    }.items()
}
_ALLOWED = verbatim.CALL_CLASSES | _OPERATORS | _PARTS.keys()
_PART_NAMES = {
    "version": "time travel",
    "when": "time travel",
    "sample": "this TABLESAMPLE",
    "conflict": "ON CONFLICT",
    "from_": "FROM",
    "hint": "a hint",
}
_TYPES = frozenset(
    exp.DataType.Type[name]
    for name in """
        NULL BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE DECIMAL TEXT VARCHAR CHAR BINARY
        VARBINARY DATE TIME TIMESTAMP TIMESTAMPTZ TIMESTAMPNTZ TIMESTAMPLTZ INTERVAL ARRAY MAP
        STRUCT VARIANT
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"\w+", re.ASCII)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_UNITS = frozenset(
    {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}
    | {"MICROSECOND", "DAYOFYEAR"}
)
_WORDS = _UNITS | {f"{unit}S" for unit in _UNITS} | {"ALL", "*"}
_JOIN_WORDS = {"", "INNER", "OUTER", "CROSS", "SEMI", "ANTI", "NATURAL"}


def check(tree: exp.Expr, is_ours: bool = False) -> None:
    """Raises UnreadableBody at the first thing that is not allowed.

    `is_ours` says that the tree has been inlined, and so may hold names that we made up.
    """
    for node in tree.walk():
        kind = type(node)
        if kind not in _ALLOWED:
            noun = "function" if isinstance(node, exp.Func) else "syntax"
            raise UnreadableBody(f"the {noun} in {cited(to_sql(node))} is not allowed")
        if (parts := _PARTS.get(kind)) is not None:
            for key, value in node.args.items():
                if value and key not in parts:
                    part = _PART_NAMES.get(key, key.rstrip("_").upper())
                    raise UnreadableBody(f"{part} is not allowed in {cited(to_sql(node))}")
        if (fault_of := _FAULTS.get(kind)) and (fault := fault_of(node)):
            raise UnreadableBody(f"{fault} is not allowed: {cited(to_sql(node))}")
        if kind is exp.Identifier and not is_ours and is_reserved(node.name):
            raise UnreadableBody(f"names that begin with {names.RESERVED} are reserved")


def check_inlined(tree: exp.Expr) -> None:
    """As `check`, for a tree in which no call of a user's function may be left."""
    for call in tree.find_all(exp.Anonymous):
        if (function := called_function(call)) and not names.is_in_from(names.call_site(call)):
            raise UnreadableBody(f"{cited(function)} is no scalar SQL function or allowed built-in")
    check(tree, is_ours=True)


def is_reserved(name: str) -> bool:
    return name[: len(names.RESERVED)].casefold() == names.RESERVED


def _table_fault(table: exp.Expr) -> str | None:
    assert isinstance(table, exp.Table)
    if isinstance(table.this, exp.Func):
        return None if _gives_rows(table.this) else "this table function"
    if names.table_path(table):
        return "reading files by their path"
    return None if isinstance(table.this, exp.Identifier | exp.Values) else "this kind of table"


def _lateral_fault(lateral: exp.Expr) -> str | None:
    is_known = isinstance(lateral.this, exp.Subquery) or _gives_rows(lateral.this)
    return None if is_known else "this table function"


def _gives_rows(call: exp.Expr) -> bool:
    call = call.expression if isinstance(call, exp.Dot) else call
    return verbatim.calls_one_of(call, builtins.GENERATOR) or bool(called_function(call))


def _call_fault(call: exp.Expr) -> str | None:
    is_answered = names.builtin_name(call) in builtins.ANSWERED | names.IDENTITY_FUNCTIONS
    is_known = call.meta_get(names.BUILTIN) or is_answered or called_function(call)
    return None if is_known else "a function that is not on the list of built-ins"


def _literal_fault(literal: exp.Expr) -> str | None:
    if literal.is_string or isinstance(literal, exp.RawString):
        return "a NUL character" if "\0" in literal.name else None
    return None if _NUMBER.fullmatch(literal.name) else "this number"


def _word_fault(word: exp.Expr) -> str | None:
    """A Var is written out with no quotes."""
    if isinstance(word.parent, exp.Kwarg):
        return None if _WORD.fullmatch(word.name) else "this name for an argument"
    if isinstance(word.parent, exp.When):
        return None if word.name.upper() == "DELETE" else "this action"
    return None if word.name.upper() in _WORDS else "this keyword or unit"


def _type_fault(type_: exp.Expr) -> str | None:
    return None if isinstance(type_.this, exp.Interval) or type_.this in _TYPES else "this type"


def _star_fault(star: exp.Expr) -> str | None:
    place = star.parent if isinstance(star.parent, exp.Column | exp.Dot) else star
    holder = place.parent
    if star.args.get("replace") and not star.meta_get(pipes.ASSIGNS):
        return "REPLACE"
    if isinstance(holder, exp.Distinct):
        holder = holder.parent
    is_placed = isinstance(holder, exp.Select | exp.Update | exp.Insert)
    return None if is_placed or (holder and verbatim.builtin_call(holder)) else "* as an operand"


def _statement_fault(statement: exp.Expr) -> str | None:
    is_placed = statement.parent is None or isinstance(statement.parent, exp.When)
    return None if is_placed else "a write inside a query"


def _join_fault(join: exp.Expr) -> str | None:
    words = {join.text("kind").upper(), join.text("method").upper()}
    return None if words <= _JOIN_WORDS else "this kind of join"


_FAULTS: dict[type[exp.Expr], Callable[[exp.Expr], str | None]] = {
    exp.Table: _table_fault,
    exp.Lateral: _lateral_fault,
    exp.Anonymous: _call_fault,
    exp.Literal: _literal_fault,
    exp.RawString: _literal_fault,
    exp.Identifier: lambda name: "a NUL character" if "\0" in name.name else None,
    exp.Placeholder: lambda mark: None if _WORD.fullmatch(mark.name) else "this parameter",
    exp.Var: _word_fault,
    exp.HexString: lambda digits: None if _WORD.fullmatch(digits.name or "0") else "this constant",
    exp.DataType: _type_fault,
    exp.Star: _star_fault,
    exp.Join: _join_fault,
    exp.Distinct: lambda distinct: "DISTINCT ON" if distinct.args.get("on") else None,
    **dict.fromkeys((exp.Insert, exp.Update, exp.Delete, exp.Merge), _statement_fault),
}
