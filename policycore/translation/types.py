"""Spark's types, how DuckDB holds each, and which type two of them have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from sqlglot import exp

from policycore.delimited import double_quoted
from policycore.sql.inlining import data_type
from policycore.sql.syntax import cited, to_sql
from policycore.translation.errors import Untranslatable

MOST_DIGITS = 38

_IN_DUCKDB = {
    "void": '"NULL"',
    "string": "VARCHAR",
    "collated": "VARCHAR",
    "binary": "BLOB",
    "timestamp": "TIMESTAMPTZ",
    "timestamp_ntz": "TIMESTAMP",
    "year_month": "INTERVAL",
    "day_time": "INTERVAL",
    "variant": "JSON",
}
# The integers from narrow to wide, each with the digits of the DECIMAL that holds it.
INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 20}
BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
NUMBERS = (*INTEGER_DIGITS, "decimal", "float", "double")
MOMENTS = ("date", "timestamp_ntz", "timestamp")
INTERVAL_UNITS = {"year_month": ("year", "month"), "day_time": ("day", "hour", "minute", "second")}


@dataclass(frozen=True)
class Type:
    """A type. `labels` name a struct's fields, or the first and last unit of an interval.

    Two types are not Spark's. `unknown` is for a parameter, or a column that no source describes.
    `collated` is a string with a collation other than UTF8_BINARY.
    """

    name: str
    precision: int = 0
    scale: int = 0
    parts: tuple["Type", ...] = ()
    labels: tuple[str, ...] = ()
    padded_to: int = field(default=0, compare=False)  # the n of a column declared CHAR(n)

    @property
    def is_integer(self) -> bool:
        return self.name in INTEGER_DIGITS

    @property
    def is_number(self) -> bool:
        return self.name in NUMBERS

    @property
    def has_any_size(self) -> bool:
        return bool(self.parts) or self.name in ("string", "binary", "variant", "unknown")

    @property
    def element(self) -> "Type":
        """The type of an array's elements."""
        return self.parts[0]

    def fits(self, number: int | Decimal) -> bool:
        """Whether a number is within the range of this integer type."""
        half = 1 << (BITS[self.name] - 1)
        return -half <= number < half

    def holds(self, *names: str) -> bool:
        """Whether it is one of these types, or has one within it."""
        return self.name in names or any(part.holds(*names) for part in self.parts)

    @property
    def sql(self) -> str:
        """DuckDB's name for it."""
        match self.name:
            case "decimal":
                return f"DECIMAL({self.precision}, {self.scale})"
            case "array":
                return f"{self.element.sql}[]"
            case "map":
                return f"MAP({self.parts[0].sql}, {self.parts[1].sql})"
            case "struct":
                fields = zip(self.labels, self.parts, strict=True)
                return (
                    f"STRUCT({', '.join(f'{double_quoted(n)} {part.sql}' for n, part in fields)})"
                )
            case "unknown":
                raise AssertionError("nothing is cast to an unknown type")
        return _IN_DUCKDB.get(self.name, self.name.upper())

    @property
    def shown(self) -> str:
        """As a message names it."""
        return str(self).upper()

    def __str__(self) -> str:
        """As Spark's `typeof` gives it."""
        match self.name:
            case "decimal":
                return f"decimal({self.precision},{self.scale})"
            case "time":
                return f"time({self.precision})"
            case "array" | "map":
                return f"{self.name}<{','.join(map(str, self.parts))}>"
            case "struct":
                fields = zip(self.labels, self.parts, strict=True)
                return f"struct<{','.join(f'{name}:{part}' for name, part in fields)}>"
            case "year_month" | "day_time":
                return f"interval {' to '.join(dict.fromkeys(self.labels))}"
        return self.name


VOID, UNKNOWN, COLLATED = Type("void"), Type("unknown"), Type("collated")
BOOLEAN, STRING, BINARY, VARIANT = Type("boolean"), Type("string"), Type("binary"), Type("variant")
TINYINT, SMALLINT, INT, BIGINT = map(Type, INTEGER_DIGITS)
FLOAT, DOUBLE = Type("float"), Type("double")
DATE, TIMESTAMP_NTZ, TIMESTAMP = map(Type, MOMENTS)
TIME = Type("time", 6)
YEAR_MONTH = Type("year_month", labels=("year", "month"))
DAY_TIME = Type("day_time", labels=("day", "second"))
INTERVAL = Type("interval")  # of months, days and time together, as make_interval gives

_PARSED = {
    exp.DataType.Type[name]: type_
    for names, type_ in {
        "NULL": VOID,
        "BOOLEAN": BOOLEAN,
        "TINYINT": TINYINT,
        "SMALLINT": SMALLINT,
        "INT": INT,
        "BIGINT": BIGINT,
        "FLOAT": FLOAT,
        "DOUBLE": DOUBLE,
        "TEXT VARCHAR CHAR": STRING,
        "BINARY VARBINARY": BINARY,
        "DATE": DATE,
        "TIMESTAMP TIMESTAMPTZ TIMESTAMPLTZ": TIMESTAMP,
        "TIMESTAMPNTZ": TIMESTAMP_NTZ,
        "INTERVAL": INTERVAL,
        "VARIANT": VARIANT,
    }.items()
    for name in names.split()
}


def decimal(precision: int, scale: int) -> Type:
    return Type("decimal", precision, scale)


def array(element: Type) -> Type:
    return Type("array", parts=(element,))


def map_of(key: Type, value: Type) -> Type:
    return Type("map", parts=(key, value))


def struct(fields: Iterable[tuple[str, Type]]) -> Type:
    listed = list(fields)
    names = tuple(name for name, _ in listed)
    if not names or "" in names or len({name.lower() for name in names}) < len(names):
        raise Untranslatable("a struct with no field, or with two of one name")
    return Type("struct", parts=tuple(type_ for _, type_ in listed), labels=names)


def interval(first: str, last: str) -> Type:
    """The interval type with these units, such as DAY TO SECOND."""
    span = first.lower().removesuffix("s"), last.lower().removesuffix("s")
    for name, units in INTERVAL_UNITS.items():
        if set(span) <= set(units) and units.index(span[0]) <= units.index(span[1]):
            return Type(name, labels=span)
    raise Untranslatable(f"the type INTERVAL {cited(first)} TO {cited(last)}")


def as_decimal(number: Type) -> Type:
    return decimal(INTEGER_DIGITS[number.name], 0) if number.is_integer else number


def of_node(node: exp.Expr) -> Type:
    """The type that a cast or a declaration names."""
    sizes = [int(each.name) for each in node.expressions if each.name.isdecimal()]
    kind = node.this
    if isinstance(kind, exp.Interval):
        units = [each.name for each in kind.find_all(exp.Var)]
        return interval(units[0], units[-1]) if units else INTERVAL
    if (collation := node.args.get("collate")) and collation.name.upper() != "UTF8_BINARY":
        return COLLATED
    match kind.name, node.expressions:
        case "CHAR", [_] if sizes:
            return Type("string", padded_to=sizes[0])
        case "DECIMAL", _:
            precision, scale = (*sizes, 0)[:2] if sizes else (10, 0)
            if 0 <= scale <= precision <= MOST_DIGITS and precision:
                return decimal(precision, scale)
        case "TIME", _ if not sizes or sizes[0] <= TIME.precision:
            return Type("time", sizes[0]) if sizes else TIME
        case "ARRAY", [element]:
            return array(of_node(element))
        case "MAP", [key, value]:
            return map_of(of_node(key), of_node(value))
        case "STRUCT", fields if all(each.args.get("kind") for each in fields):
            return struct((each.name, _of_field(each)) for each in fields)
        case _ if kind in _PARSED and (not sizes or _PARSED[kind] == STRING):
            return _PARSED[kind]
    raise Untranslatable(f"the type {cited(to_sql(node))}")


def _of_field(field: exp.Expr) -> Type:
    collation = field.find(exp.CollateColumnConstraint)
    is_own = collation and collation.find_ancestor(exp.ColumnDef) is field
    is_collated = collation and is_own and collation.this.name.upper() != "UTF8_BINARY"
    return COLLATED if is_collated else of_node(field.args["kind"])


@lru_cache(maxsize=4096)
def declared(text: str) -> Type:
    """The type of a column. One that we cannot translate is unknown, and can still be selected."""
    node = data_type(text)
    try:
        if node is not None:
            return of_node(node)
    except Untranslatable:
        pass
    return COLLATED if "COLLATE" in text.upper() else UNKNOWN


def common(types: Iterable[Type], strings_too: bool = True) -> Type | None:
    """The type to which Spark brings all of these, if there is one.

    With `strings_too`, a string gives way to the type beside it, as in `n = '1'`.
    """
    found: Type | None = VOID
    # Strings come last, or ('1', 2, 2.5) would be read as integers.
    for each in sorted(types, key=lambda type_: type_ == STRING):
        found = found and _common(found, each, strings_too)
    return found


def _common(left: Type, right: Type, strings_too: bool) -> Type | None:
    if left == right or VOID in (left, right):
        kept = right if left == VOID else left
        return STRING if kept == STRING else kept  # no longer padded
    if left.is_number and right.is_number:
        return _common_number(left, right)
    if left.name in MOMENTS and right.name in MOMENTS:
        return max(left, right, key=lambda each: MOMENTS.index(each.name))
    if STRING in (left, right):
        other = right if left == STRING else left
        if not strings_too or other.parts or other.name in (*INTERVAL_UNITS, "variant"):
            return None
        return BIGINT if other.is_integer else DOUBLE if other.is_number else other
    if left.name != right.name:
        return None
    if left.name == "time":
        return Type("time", max(left.precision, right.precision))
    if units := INTERVAL_UNITS.get(left.name):
        ordered = sorted((*left.labels, *right.labels), key=units.index)
        return interval(ordered[0], ordered[-1])
    if [each.lower() for each in left.labels] != [each.lower() for each in right.labels]:
        return None
    parts = [_common(a, b, strings_too) for a, b in zip(left.parts, right.parts, strict=True)]
    if None in parts:
        return None
    return Type(left.name, parts=tuple(filter(None, parts)), labels=left.labels)


def _common_number(left: Type, right: Type) -> Type:
    wider = max(left, right, key=lambda each: NUMBERS.index(each.name))
    if wider.name != "decimal":
        return DOUBLE if wider == FLOAT else wider
    left, right = as_decimal(left), as_decimal(right)
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MOST_DIGITS - whole)
    return decimal(whole + scale, scale)
