"""Values whose types are not known until DuckDB binds the statement.

They are parameters, and the columns of tables that no source describes. The SQL then checks the
type itself. It does so while it is bound, so the outcome rests on no row, and TRY cannot hide it.
Each function here gives part of a template, in which `name` is a slot.
"""

from policycore.translation import types
from policycore.translation.types import Type
from policycore.translation.values import Risk, Value, fill, typed

RECOGNIZED = {
    types.STRING: "VARCHAR",
    types.BIGINT: "(TINY|SMALL|BIG)INT|INTEGER",
    types.DOUBLE: "DOUBLE",
    types.FLOAT: "FLOAT",
    types.BOOLEAN: "BOOLEAN",
    types.DATE: "DATE",
    types.TIMESTAMP: "TIMESTAMP( WITH TIME ZONE)?",
    types.BINARY: "BLOB",
}
_DECIMAL = r"DECIMAL[^\]]*"
_NULL = '"NULL"'
_WRONG_TYPE = (
    "[DATATYPE_MISMATCH] A parameter, or a column that no source describes, has a type that cannot"
    " be used here. CAST it, or declare the column."
)


def only_if(test: str, result: str, otherwise: str = _WRONG_TYPE) -> str:
    """`result`, if a test of types holds. The test picks a field's name, so it runs at binding."""
    field = f"CASE WHEN {test} THEN 'ok' ELSE '{otherwise}' END"
    return f"CASE WHEN struct_extract({{'ok': TRUE}}, {field}) THEN {result} END"


def either(test: str, result: str, otherwise: str) -> str:
    """As CASE, on a test of types, but each of the two results keeps a type of its own."""
    first, second = f"WHEN {test} THEN {result}", f"WHEN NOT ({test}) THEN {otherwise}"
    both = f"'true': CASE {first} END, 'false': CASE {second} END"
    return f"struct_extract({{{both}}}, CAST({test} AS VARCHAR))"


def has_type(name: str, type_: Type) -> str:
    if pattern := RECOGNIZED.get(types.BIGINT if type_.is_integer else type_):
        return _matches(name, pattern)
    return f"typeof({{{name}}}) IN (typeof(CAST(NULL AS {type_.sql})), '{_NULL}')"


def is_number(name: str) -> str:
    return _matches(name, f"{RECOGNIZED[types.BIGINT]}|FLOAT|DOUBLE|{_DECIMAL}")


def is_decimal(name: str) -> str:
    return _matches(name, _DECIMAL)


def insisting(value: Value, on: Type) -> Value:
    """The value, with a check at binding that it has this type."""
    return typed(only_if(has_type("v", on), "{v}"), on, Risk.ANY, v=value)


def like(value: Value, model: Value) -> Value:
    """The value, with a check at binding that it mixes with `model` in DuckDB as in Spark."""
    moments = [_matches(name, "DATE|TIMESTAMP.*") for name in ("v", "model")]
    test = (
        f"typeof({{v}}) IN (typeof({{model}}), '{_NULL}') OR typeof({{model}}) = '{_NULL}'"
        f" OR {is_number('v')} AND {is_number('model')} OR {' AND '.join(moments)}"
    )
    return fill(only_if(test, "{v}"), types.UNKNOWN, Risk.ANY, v=value, model=model)


def _matches(name: str, pattern: str) -> str:
    return f"regexp_full_match(typeof({{{name}}}), '{pattern}|{_NULL}')"
