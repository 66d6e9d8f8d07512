"""The catalog and schema that complete a statement's short names."""

from sqlglot import exp

from policycore.errors import Refusal, RequestError
from policycore.metastore.names import identify
from policycore.metastore.session import Settings
from policycore.rewriting.results import Namespace
from policycore.sql import names

DEFAULT_SCHEMA = "default"

_PART_GIVEN_BY = {
    "current_catalog": "catalog",
    "current_schema": "schema",
    "current_database": "schema",
}


def current(settings: Settings, catalog: str | None, schema: str | None) -> Namespace:
    """The caller's catalog and schema, or else the load's. A new catalog resets the schema."""
    if catalog is None:
        catalog, loaded_schema = settings.catalog, settings.schema
    else:
        catalog, loaded_schema = _checked(catalog, "catalog"), None
    schema = loaded_schema if schema is None else _checked(schema, "schema")
    return Namespace(catalog, schema or (catalog and DEFAULT_SCHEMA))


def _checked(name: object, noun: str) -> str:
    if not isinstance(name, str):
        raise RequestError(f"the {noun} must be a string, not {type(name).__name__}")
    try:
        return identify("CATALOG", (name,))
    except Refusal as refusal:
        raise RequestError(f"{refusal.message}. {refusal.advice}".strip()) from None


def answer(call: exp.Expr, namespace: Namespace) -> exp.Expr | None:
    """The value of current_catalog() or one of its kin. None for any other call."""
    if call.expressions or (part := _PART_GIVEN_BY.get(names.builtin_name(call) or "")) is None:
        return None
    value = getattr(namespace, part)
    constant = exp.Null() if value is None else exp.Literal.string(value)
    return exp.Cast(this=constant, to=exp.DataType.build("text"))
