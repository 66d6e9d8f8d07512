"""What the names in a tree stand for: tables, CTEs, paths, functions and output columns."""

from sqlglot import exp

from policycore.unknowns import is_unknown, split_dots, unknown

from .model import Body, UnreadableBody
from .syntax import Fragment, cited, to_sql

Parts = tuple[str, ...]

ACCOUNT_MEMBERSHIP = "is_account_group_member"
WORKSPACE_MEMBERSHIP = "is_member"
USER_FUNCTIONS = frozenset({"current_user", "session_user", "user"})
IDENTITY_FUNCTIONS = USER_FUNCTIONS | {ACCOUNT_MEMBERSHIP, WORKSPACE_MEMBERSHIP}
FILE_FUNCTIONS = frozenset({"read_files", "cloud_files"})
CHANGES_FUNCTION = "table_changes"
_FORMATS = ("delta", "parquet", "json", "csv", "text", "avro", "orc", "xml", "binaryfile")
SEARCH_FUNCTION = "vector_search"
BUILTIN = "built-in"  # in the meta of a call that verbatim.py knows to be one
TYPED_CONSTANT = "typed constant"  # in the meta of the cast that stands for 1L
RESERVED = "__pc_"  # starts each name that we make up. An enforced query may not use it.
POSITIONAL = f"{RESERVED}p"  # the nth `?` becomes the parameter of this name and n
EVALUATED = f"{RESERVED}evaluated"  # our own function: it works out its arguments, and is true
FUNCTION_ROWS = "function rows"  # in the meta of the query that stands for a table function
ARGUMENTS = "arguments"  # in the meta of the subquery that holds a function's arguments


def full_name(parts: Parts, body: Body) -> str:
    """A name completed with the body's default catalog and schema."""
    written = cited(".".join(parts))
    if len(parts) > 3 or any(not part or len(split_dots(part)) > 1 for part in parts):
        raise UnreadableBody(f"{written} is not a name of the form catalog.schema.object")
    defaults = (body.catalog, body.schema)[: 3 - len(parts)]
    if not all(defaults):
        needed = [
            kind for kind, name in zip(("CATALOG", "SCHEMA"), defaults, strict=False) if not name
        ]
        raise UnreadableBody(
            f"{written} is not a full name; write catalog.schema.{cited(parts[-1])[1:-1]},"
            f" or add USE {' and USE '.join(needed)} before it"
        )
    return ".".join((*filter(None, defaults), *parts)).lower()


def full_table_name(parts: Parts, body: Body) -> str:
    """As `full_name`, where LIVE.t is a pipeline's way to name a table of its own schema."""
    is_live = len(parts) == 2 and parts[0] == "live" and body.language != "statement"
    return full_name(parts[1:] if is_live else parts, body)


def table_parts(table: exp.Table) -> Parts:
    """The lower-case parts of a table's name."""
    if not table.this or not all(isinstance(part, exp.Identifier) for part in table.parts):
        raise UnreadableBody(f"cannot tell which table {cited(to_sql(table))} is")
    return tuple(part.name.lower() for part in table.parts)


def table_function(table: exp.Table) -> exp.Expr | None:
    """The call, if this stands for a table-valued function."""
    call = table.this
    if not isinstance(call, exp.Func):
        return None
    if table.db and not isinstance(call, exp.Anonymous):
        raise UnreadableBody(f"cannot tell which function {cited(to_sql(table))} calls")
    return call


def table_path(table: exp.Table) -> str | None:
    """The path in format.`path`."""
    is_path = table.db and not table.catalog and isinstance(table.this, exp.Identifier)
    is_unknown_path = table.db.lower() in _FORMATS and is_unknown(table.name)
    return table.name if is_path and ("/" in table.name or is_unknown_path) else None


def is_in_catalog(table: exp.Table) -> bool:
    """Whether this names a table or view, and not VALUES, a function, a path or a CTE."""
    is_values = isinstance(table.this, exp.Values)
    return not (is_values or table_function(table) or table_path(table) or is_cte(table))


def is_cte(table: exp.Table) -> bool:
    """Whether a table's name means a CTE at the place where it is written."""
    return cte_of(table) is not None


def cte_of(table: exp.Table) -> exp.Expr | None:
    """The CTE that a table's name means at the place where it is written."""
    if table.db:
        return None
    child: exp.Expr = table
    while (parent := child.parent) is not None:
        visible: list[exp.Expr] = []
        if isinstance(parent, exp.With) and child.index is not None:
            visible = parent.expressions[: child.index + bool(parent.args.get("recursive"))]
        elif (clause := parent.args.get("with_")) and clause is not child:
            visible = clause.expressions
        for cte in reversed(visible):
            if cte.alias.lower() == table.name.lower():
                return cte
        child = parent
    return None


def call_parts(call: exp.Anonymous) -> Parts:
    """The lower-case parts of the name by which a function is called."""
    site = call_site(call)
    qualifiers: list[exp.Expr] = []
    if isinstance(site, exp.Dot):
        qualifiers = list(site.this.flatten()) if isinstance(site.this, exp.Dot) else [site.this]
    elif isinstance(call.parent, exp.Table) and call.arg_key == "this":
        qualifiers = list(call.parent.parts[:-1])
    if not all(isinstance(part, exp.Identifier) for part in qualifiers):
        raise UnreadableBody(f"cannot tell which function {cited(to_sql(site))} calls")
    return tuple(part.name.lower() for part in (*qualifiers, call))


def call_site(call: exp.Anonymous) -> exp.Expr:
    """The whole of a call, with the catalog and schema that stand before it."""
    site: exp.Expr = call
    # sqlglot hangs OVER and FILTER on the last part of the name.
    while isinstance(site.parent, exp.Window | exp.Filter) and site.arg_key == "this":
        site = site.parent
    if isinstance(site.parent, exp.Dot) and site.arg_key == "expression":
        return site.parent
    return call


def is_in_from(site: exp.Expr) -> bool:
    """Whether a call, as `call_site` gives it, is that of a table function."""
    return isinstance(site.parent, exp.Table | exp.Lateral) and site.arg_key == "this"


def builtin_name(node: exp.Expr) -> str | None:
    """The name of a one-part call for which sqlglot has no node of its own."""
    if isinstance(node, exp.Anonymous) and len(parts := call_parts(node)) == 1:
        return parts[0]
    return None


def is_user(node: exp.Expr) -> bool:
    """Whether this gives the caller's name."""
    return isinstance(node, exp.CurrentUser | exp.SessionUser) or (
        builtin_name(node) in USER_FUNCTIONS
    )


def tests_caller(tree: exp.Expr) -> bool:
    """Whether a tree asks who the caller is, or what groups they are in."""
    return any(is_user(node) or builtin_name(node) in IDENTITY_FUNCTIONS for node in tree.walk())


def constant_argument(call: exp.Expr, keyword: str) -> str:
    """The text of a call's first argument, which may be passed by name."""
    for position, argument in enumerate(call.expressions):
        named = isinstance(argument, exp.Kwarg)
        is_it = argument.this.name.lower() == keyword if named else position == 0
        if is_it and (text := _text(argument.expression if named else argument)) is not None:
            return text
    raise UnreadableBody(f"what {cited(to_sql(call))} reads is not known until the body runs")


def _text(node: exp.Expr) -> str | None:
    """The text of strings and parameters that are joined. A parameter gives its placeholder."""
    if node.is_string or isinstance(node, exp.RawString):
        return str(node.name)
    if isinstance(node, exp.Placeholder) and node.this:
        return unknown(f"var.{node.name}")
    if isinstance(node, exp.DPipe | exp.Concat | exp.Paren):
        pieces = [_text(each) for each in node.iter_expressions()]
        return None if None in pieces else "".join(filter(None, pieces))
    return None


def changed_table(call: exp.Expr) -> Parts:
    """The table in table_changes('name', ...)."""
    return Fragment.of(constant_argument(call, "table_str")).name()


def output_names(output: exp.Expr) -> list[str]:
    """The names that an item of a select list gives its columns."""
    if isinstance(output, exp.Aliases):
        return [alias.name for alias in output.aliases]
    return [output.output_name or to_sql(output)]
