"""The user's predicates that cannot fail, and so may be tested beside the row filter."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import islice

from sqlglot import exp

from policycore.sql.inlining import data_type
from policycore.sql.syntax import to_sql
from policycore.sql.trees import conjuncts

_TypeOf = Callable[[exp.Column], str | None]

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
# With more digits than these, an engine may widen a column past its widest decimal, and fail.
_SHORT_NUMBER = re.compile(r"\d{1,18}|\d{0,8}\.\d{0,6}")
_WIDEST_DECIMAL = 24
_MOST_MOVED = 64  # or each table would go through the whole of a long WHERE
_INTEGERS = ("tinyint", "smallint", "int", "bigint")
_TIMES = [exp.DataType.Type[name] for name in ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMPNTZ")]
_WHOLE_DAYS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY")


@lru_cache(maxsize=1024)
def family(declared: str) -> str | None:
    """A name for the types that can be compared with this one with no cast that can fail."""
    if (type_ := data_type(declared)) is None:
        return None
    if type_.is_type("decimal"):
        digits = type_.expressions[0].name if type_.expressions else "10"
        return f"number {type_}" if digits.isdigit() and int(digits) <= _WIDEST_DECIMAL else None
    if type_.is_type(*_INTEGERS, "float", "double"):
        return "number" if type_.is_type(*_INTEGERS) else "number with a fraction"
    if type_.is_type("text", "varchar", "char"):
        return "text"
    if type_.this in _TIMES:
        return f"time {type_}"
    return "boolean" if type_.is_type("boolean") else None


def take(
    table: exp.Table, families: Mapping[str, str | None], rivals: set[str] | None
) -> list[exp.Expr]:
    """Takes from WHERE the tests on this table alone that cannot fail, to run them in its scan.

    `rivals` are the columns of what the table is joined with, if they are known.
    """
    place = table.parent
    select = place and place.parent
    if not isinstance(select, exp.Select) or not (where := select.args.get("where")):
        return []
    is_reshaped = table.alias_column_names or select.find(exp.Pivot)
    if is_reshaped or (isinstance(place, exp.Join) and place.kind in ("SEMI", "ANTI")):
        return []
    joins = select.args.get("joins") or []
    shares_names = any(join.method or join.args.get("using") for join in joins)
    qualifiers = (table.alias_or_name.lower(), *(() if shares_names else ("",)))

    def family_of(column: exp.Column) -> str | None:
        is_ours = not column.db and column.table.lower() in qualifiers
        return families.get(column.name.lower()) if is_ours else None

    is_outer = bool(table.args.get("joins")) or any(join.side for join in joins)

    def is_movable(test: exp.Expr) -> bool:
        # An outer join adds rows of NULLs. So the test must drop those, and also stay in WHERE.
        if is_outer and test.find(exp.Is, exp.Boolean):
            return False
        return not isinstance(test, exp.Boolean) and _cannot_fail(test, family_of)

    taken = []
    for test in list(islice(conjuncts(where.this), _MOST_MOVED)):
        if is_movable(test):
            bare = (each.name.lower() for each in test.find_all(exp.Column) if not each.table)
            # If the engine may find a name ambiguous, it must get the chance to.
            must_stay = is_outer or rivals is None or not rivals.isdisjoint(bare)
            taken.append(test.copy() if must_stay else test)
            if not must_stay:
                test.replace(exp.true())
        elif isinstance(test, exp.Or):  # (ours AND theirs) OR (ours AND theirs)
            choices = [list(filter(is_movable, conjuncts(each))) for each in test.flatten()]
            if all(choices):
                taken.append(exp.or_(*(exp.and_(*each) for each in choices), copy=False))
    return taken


def _is_constant_date(value: exp.Expr) -> bool:
    """Whether this is a DATE literal, perhaps moved by whole days, months or years."""
    if isinstance(value, exp.Add | exp.Sub):
        step = value.expression
        is_step = isinstance(step, exp.Interval) and isinstance(step.this, exp.Literal)
        is_whole = is_step and step.text("unit").upper().removesuffix("S") in _WHOLE_DAYS
        return is_whole and _is_constant_date(value.this)
    is_date = isinstance(value, exp.Cast) and value.to.is_type("date")
    return is_date and (value.this.is_string or _is_constant_date(value.this))


def _cannot_fail(test: exp.Expr, family_of: _TypeOf) -> bool:
    if isinstance(test, exp.And | exp.Or):
        return all(_cannot_fail(each, family_of) for each in test.flatten(unnest=False))
    if isinstance(test, exp.Paren | exp.Not):
        return _cannot_fail(test.this, family_of)
    if isinstance(test, exp.Boolean):
        return True
    if not isinstance(test, (*_COMPARISONS, exp.Between, exp.In, exp.Like, exp.Is)):
        return False
    operands = list(test.iter_expressions())
    column = test.this if isinstance(test.this, exp.Column) else operands[-1]
    if not isinstance(column, exp.Column) or (kind := family_of(column)) is None:
        return False
    if isinstance(test, exp.Is):
        return column is test.this and isinstance(test.expression, exp.Null)
    if isinstance(test, exp.Like):
        is_plain = test.expression.is_string and "\\" not in test.expression.name
        return kind == "text" and column is test.this and is_plain
    if not isinstance(test, _COMPARISONS):
        return column is test.this and all(
            _fits(each, kind) for each in operands if each is not column
        )
    other = test.expression if column is test.this else test.this
    return family_of(other) == kind if isinstance(other, exp.Column) else _fits(other, kind)


def _is_number(kind: str | None) -> bool:
    return (kind or "").startswith("number")


def _fits(value: exp.Expr, kind: str) -> bool:
    """Whether this is a constant that a column of the family is compared with as it is."""
    is_time = kind.startswith("time")
    if isinstance(value, exp.Literal):
        if value.is_string:
            return kind == "text" or is_time
        return _is_number(kind) and bool(_SHORT_NUMBER.fullmatch(value.name))
    # A column that had to be cast to the constant's type could hold a time that does not fit.
    if kind == "time DATE":
        return _is_constant_date(value)
    if isinstance(value, exp.Cast):
        return is_time and value.this.is_string and family(to_sql(value.to)) in (kind, "time DATE")
    if isinstance(value, exp.Add | exp.Sub) and is_time:
        step = value.expression
        is_step = isinstance(step, exp.Interval) and isinstance(step.this, exp.Literal)
        return is_step and _fits(value.this, kind)
    if isinstance(value, exp.Add | exp.Sub | exp.Neg | exp.Paren):
        return _is_number(kind) and all(_fits(each, kind) for each in value.iter_expressions())
    return isinstance(value, exp.Boolean) and kind == "boolean"
