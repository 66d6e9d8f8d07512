"""Makes a body's tree mean the same wherever it is put, by completing its short names."""

from functools import lru_cache

from sqlglot import exp

from policycore.delimited import backticked
from policycore.unknowns import split_dots

from . import names
from .model import Body
from .parsing import parse

_FUNCTION = "function"
_CACHED_TREES = 2048

# Databricks' built-ins that sqlglot has no node for. Any other such call may be the user's own.
_BUILTINS = (
    names.IDENTITY_FUNCTIONS
    | names.FILE_FUNCTIONS
    | {names.CHANGES_FUNCTION, "measure", "range", "window", "current_metastore"}
    | {"current_catalog", "current_schema", "current_database"}
    | {"mask", "hash", "xxhash64", "crc32", "aes_encrypt", "luhn_check", "url_decode"}
    | {"isnull", "isnotnull", "zeroifnull", "nullifzero", "raise_error", "assert_true"}
    | {"pmod", "bround", "conv", "bin", "positive", "mean", "std", "some", "every", "try_sum"}
    | {"try_avg", "decimal", "tinyint", "smallint", "binary", "try_to_number", "try_to_date"}
    | {"try_to_timestamp", "date_part", "datepart", "weekday", "make_date", "timestamp_millis"}
    | {"format_number", "printf", "btrim", "octet_length", "arrays_overlap", "forall"}
    | {"inline_outer", "json_tuple", "variant_explode", "monotonically_increasing_id"}
)


@lru_cache(maxsize=_CACHED_TREES)
def qualified(body: Body, verbatim: bool = False) -> exp.Expr:
    """The tree of a view or SQL function, in which only CTEs have one-part table names.

    Calls are annotated for `called_function`. The tree is shared: copy it before you change it.
    """
    return qualify_names(parse(body.language, body.text, verbatim).copy(), body)


def qualify_names(tree: exp.Expr, body: Body) -> exp.Expr:
    """As `qualified`, in place, for a tree that was parsed from the body's text."""
    for node in list(tree.walk()):
        if isinstance(node, exp.Anonymous):
            _qualify_call(node, body)
        elif isinstance(node, exp.Table) and names.is_in_catalog(node):
            parts = split_dots(names.full_table_name(names.table_parts(node), body))
            for key, part in zip(("catalog", "db", "this"), parts, strict=True):
                node.set(key, exp.to_identifier(part))
    return tree


def call_of(function: str, arguments: list[exp.Expr]) -> exp.Expr:
    """A call of the function with this full name, as `qualified` would leave it."""
    *qualifiers, name = map(exp.to_identifier, split_dots(function))
    call = exp.Anonymous(this=name, expressions=arguments)
    call.meta[_FUNCTION] = function
    return exp.Dot.build([*qualifiers, call])


def called_function(node: exp.Expr) -> str | None:
    """The full name of the user's function that a node of a qualified tree calls, or may call."""
    return node.meta.get(_FUNCTION) if isinstance(node, exp.Anonymous) else None


def is_unknown_call(node: exp.Expr) -> bool:
    """Whether a node calls something other than a known built-in."""
    is_named = isinstance(node, exp.Anonymous) and not node.meta_get(names.BUILTIN)
    return is_named and names.builtin_name(node) not in _BUILTINS


def _qualify_call(call: exp.Anonymous, body: Body) -> None:
    parts = names.call_parts(call)
    if parts == (names.CHANGES_FUNCTION,):
        table = names.full_table_name(names.changed_table(call), body)
        spelled = ".".join(map(backticked, split_dots(table)))
        call.set("expressions", [exp.Literal.string(spelled), *call.expressions[1:]])
    elif is_unknown_call(call) and (len(parts) > 1 or (body.catalog and body.schema)):
        call.meta[_FUNCTION] = names.full_name(parts, body)
