"""The SQL that is understood. Whatever is not listed here is refused.

A function belongs here only if it computes from its arguments alone, in both engines, and if
sqlglot writes its string arguments as strings. tests/enforce/test_enforce_allowed.py checks that.
"""

import re
from collections.abc import Callable

from sqlglot import exp

from policycore.bodies import names
from policycore.bodies.model import UnreadableBody
from policycore.bodies.qualifying import called_function
from policycore.bodies.syntax import quote, to_sql

MEASURE = "measure"


def _classes(spelled: str) -> frozenset[type[exp.Expr]]:
    return frozenset(getattr(exp, name) for name in spelled.split())


FUNCTIONS = _classes("""
    Abs Acos Asin Atan Atan2 Cbrt Ceil Cos Degrees Exp Floor Greatest Least Ln Log Pi Pow Radians
    Rand Round Sign Sin Sqrt Tan IsNan SafeDivide
    Ascii Chr Concat ConcatWs Contains EndsWith StartsWith Initcap StrPosition Left Right Length
    Lower Upper Pad Trim MD5 SHA SHA2 RegexpExtract RegexpReplace RegexpLike RegexpSplit Repeat
    Replace Reverse SplitPart Substring Translate Levenshtein Hex Uuid SubstringIndex
    Case If Coalesce Nvl2 Nullif Cast TryCast
    CurrentDate CurrentTimestamp Year Quarter Month Day Hour Minute Second DayOfWeek DayOfMonth
    DayOfYear WeekOfYear TsOrDsToDate TsOrDsAdd TimestampAdd DateDiff TimestampDiff AddMonths
    MonthsBetween LastDay TimestampTrunc DateTrunc TimeToStr TimeStrToTime StrToTime Extract
    Count Sum Avg Min Max CountIf AnyValue First Last ArgMax ArgMin Median Stddev StddevPop
    StddevSamp Variance VariancePop Corr CovarPop CovarSamp LogicalAnd LogicalOr ArrayAgg
    ArrayUniqueAgg ApproxDistinct ApproxQuantile PercentileCont GroupConcat Grouping
    RowNumber Rank DenseRank PercentRank CumeDist Ntile Lag Lead FirstValue LastValue NthValue
    Array ArrayContains ArraySize ArrayToString ArrayDistinct ArraySort ArrayFilter Transform
    Explode Struct VarMap JSONFormat JSONExtractScalar CurrentUser SessionUser
""")
# Those for which sqlglot has no class.
NAMED_FUNCTIONS = frozenset(
    {"mask", "hash", "xxhash64", "crc32", "isnull", "isnotnull", "pmod", "btrim", "make_date"}
    | {"date_part", "raise_error", MEASURE, *names.IDENTITY_FUNCTIONS}
)
_OPERATORS = _classes("""
    And Or Not EQ NEQ LT LTE GT GTE NullSafeEQ NullSafeNEQ Is Between Like ILike Escape Exists
    Any All Add Sub Mul Div IntDiv Mod Neg DPipe BitwiseAnd BitwiseOr BitwiseXor BitwiseNot
    Paren Tuple Dot Bracket PropertyEQ Kwarg Lambda Interval Null Boolean Literal RawString
    Identifier Var Placeholder Column Alias TableAlias DataType DataTypeParam ColumnDef
    JSONPath JSONPathRoot JSONPathKey JSONPathSubscript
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
        "Subquery": f"this alias joins {_MODIFIERS}",
        "With": "expressions recursive",
        "CTE": "this alias",
        "Table": "this db catalog alias joins",
        "Join": "this on side kind using method",
        "Lateral": "this view outer alias",
        "Values": "expressions alias",
        "Group": "expressions grouping_sets cube rollup all",
        "Limit": "expression",
        "Star": "except_",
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
_ALLOWED = FUNCTIONS | _OPERATORS | _PARTS.keys() | {exp.Anonymous}
_PART_NAMES = {
    "version": "time travel",
    "when": "time travel",
    "sample": "TABLESAMPLE",
    "pivots": "PIVOT or UNPIVOT",
    "conflict": "ON CONFLICT",
    "from_": "FROM",
    "hint": "a hint",
}
_TYPES = frozenset(
    exp.DataType.Type[name]
    for name in [
        "BOOLEAN",
        "TINYINT",
        "SMALLINT",
        "INT",
        "BIGINT",
        "FLOAT",
        "DOUBLE",
        "DECIMAL",
        "TEXT",
        "VARCHAR",
        "CHAR",
        "BINARY",
        "VARBINARY",
        "DATE",
        "TIMESTAMP",
        "TIMESTAMPTZ",
        "TIMESTAMPNTZ",
        "TIMESTAMPLTZ",
        "ARRAY",
        "MAP",
        "STRUCT",
    ]
)
_WORD = re.compile(r"\w+", re.ASCII)
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_UNITS = frozenset(
    {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}
    | {"MICROSECOND", "YYYY", "YY", "MM", "MON", "DD", "DOY"}
)
_WORDS = _UNITS | {f"{unit}S" for unit in _UNITS} | {"ALL"}
_JOIN_WORDS = {"", "INNER", "OUTER", "CROSS", "SEMI", "ANTI", "NATURAL"}


def check(tree: exp.Expr, is_ours: bool = False) -> None:
    """Raises UnreadableBody at the first thing that is not allowed.

    `is_ours` says that the tree has been inlined, and so may hold names that we made up.
    """
    for node in tree.walk():
        kind = type(node)
        if kind not in _ALLOWED:
            noun = "function" if isinstance(node, exp.Func) else "syntax"
            raise UnreadableBody(f"the {noun} in {quote(to_sql(node))} is not allowed")
        if (parts := _PARTS.get(kind)) is not None:
            for key, value in node.args.items():
                if value and key not in parts:
                    part = _PART_NAMES.get(key, key.rstrip("_").upper())
                    raise UnreadableBody(f"{part} is not allowed in {quote(to_sql(node))}")
        if (fault_of := _FAULTS.get(kind)) and (fault := fault_of(node)):
            raise UnreadableBody(f"{fault} is not allowed: {quote(to_sql(node))}")
        if kind is exp.Identifier and not is_ours and is_reserved(node.name):
            raise UnreadableBody(f"names that begin with {names.RESERVED} are reserved")


def check_inlined(tree: exp.Expr) -> None:
    """As `check`, for a tree in which no call of a user's function may be left."""
    for call in tree.find_all(exp.Anonymous):
        if function := called_function(call):
            raise UnreadableBody(f"{quote(function)} is no scalar SQL function or allowed built-in")
    check(tree, is_ours=True)


def is_reserved(name: str) -> bool:
    return name[: len(names.RESERVED)].casefold() == names.RESERVED


def _table_fault(table: exp.Expr) -> str | None:
    assert isinstance(table, exp.Table)
    if isinstance(table.this, exp.Func):
        return "a table function"
    if names.table_path(table):
        return "reading files by their path"
    return None if isinstance(table.this, exp.Identifier) else "this kind of table"


def _lateral_fault(lateral: exp.Expr) -> str | None:
    is_explode = isinstance(lateral.this, exp.Explode) and lateral.args.get("view")
    return None if is_explode or isinstance(lateral.this, exp.Subquery) else "a table function"


def _call_fault(call: exp.Expr) -> str | None:
    is_known = names.builtin_name(call) in NAMED_FUNCTIONS or called_function(call)
    return None if is_known else "a function that is not on the list of built-ins"


def _literal_fault(literal: exp.Expr) -> str | None:
    if literal.is_string or isinstance(literal, exp.RawString):
        return "a NUL character" if "\0" in literal.name else None
    return None if _NUMBER.fullmatch(literal.name) else "this number"


def _word_fault(word: exp.Expr) -> str | None:
    """A Var is written out with no quotes."""
    if isinstance(word.parent, exp.Kwarg) and word.parent.parent:
        return None if called_function(word.parent.parent) else "a named argument of a built-in"
    if isinstance(word.parent, exp.When):
        return None if word.name.upper() == "DELETE" else "this action"
    return None if word.name.upper() in _WORDS else "this keyword or unit"


def _path_fault(step: exp.Expr) -> str | None:
    return None if _WORD.fullmatch(str(step.this)) else "a JSON path of more than words and numbers"


def _field_fault(field: exp.Expr) -> str | None:
    is_named = isinstance(field.this, exp.Identifier | exp.Literal)
    return None if is_named and _WORD.fullmatch(field.this.name) else "this name for a field"


def _star_fault(star: exp.Expr) -> str | None:
    place = star.parent if isinstance(star.parent, exp.Column) else star
    holders = exp.Select | exp.Count | exp.Struct | exp.Update | exp.Insert
    return None if isinstance(place.parent, holders) else "* as an argument"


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
    exp.JSONPathKey: _path_fault,
    exp.JSONPathSubscript: _path_fault,
    exp.PropertyEQ: _field_fault,
    exp.DataType: lambda data_type: None if data_type.this in _TYPES else "this type",
    exp.Star: _star_fault,
    exp.Join: _join_fault,
    exp.Distinct: lambda distinct: "DISTINCT ON" if distinct.args.get("on") else None,
    **dict.fromkeys((exp.Insert, exp.Update, exp.Delete, exp.Merge), _statement_fault),
}
