"""Reads an application's statement, and lists what it reads, writes and calls."""

from itertools import count
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from policycore.errors import Refusal
from policycore.metastore.names import identify
from policycore.rewriting import allowed
from policycore.rewriting.results import Namespace
from policycore.sql import builtins, names
from policycore.sql.model import Body, UnreadableBody
from policycore.sql.qualifying import called_function, qualify_names
from policycore.sql.syntax import Fragment, cited
from policycore.sql.verbatim import Verbatim, calls_one_of
from policycore.translation.headings import heading
from policycore.unknowns import split_dots

MOST_CHARACTERS = 256 << 10
MOST_TABLES = 500
MOST_CALLS = 500

_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE"}


class Need(NamedTuple):
    """An action on a securable. `bare_name` is set for a function called by a one-part name."""

    action: str
    securable: str
    bare_name: str = ""


def one_statement(sql: str) -> Fragment:
    """The tokens of a text that holds no more than one statement."""
    if len(sql) > MOST_CHARACTERS:
        raise UnreadableBody(f"a statement may have {MOST_CHARACTERS:,} characters")
    whole = Fragment.of(sql)
    if any(token.token_type == TokenType.SEMICOLON for token in whole.tokens):
        raise UnreadableBody("only one statement may be given at a time")
    return whole


def read_statement(sql: str, whole: Fragment, namespace: Namespace) -> exp.Expr:
    """The tree, with full names, of a query or write that holds only what is allowed."""
    if whole and not (whole.starts_query() or whole.word() in _WRITES):
        raise UnreadableBody(
            "only SELECT, INSERT, UPDATE, DELETE, MERGE, SHOW, DESCRIBE and USE are allowed,"
            f" not {cited(whole.word())}"
        )
    tree = Verbatim(sql, _prepared(whole.tokens)).statement()
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this.pop()
    if isinstance(tree, exp.Values):
        tree = exp.select("*").from_(tree, copy=False)
    if not isinstance(tree, exp.Query | exp.Insert | exp.Update | exp.Delete | exp.Merge):
        raise UnreadableBody(f"cannot read {cited(sql)}")
    if len(list(tree.find_all(exp.Table, exp.CTE))) > MOST_TABLES:
        raise UnreadableBody(f"a statement may name {MOST_TABLES} tables and CTEs")
    if sum(map(is_replaced, tree.walk())) > MOST_CALLS:
        raise UnreadableBody(f"a statement may call SQL and identity functions {MOST_CALLS} times")
    qualify_names(tree, Body("statement", sql, *namespace))
    allowed.check(tree)
    return tree


def is_replaced(node: exp.Expr) -> bool:
    """Whether it is a call that the rewriter answers or inlines."""
    is_call = isinstance(node, exp.Anonymous | exp.CurrentUser | exp.SessionUser)
    return is_call and not node.meta_get(names.BUILTIN)


def name_outputs(statement: exp.Expr) -> None:
    """Gives outputs an alias before inlining, or their names would show a function's body."""
    for select in list(statement.find_all(exp.Select)):
        for output in list(select.expressions):
            is_named = isinstance(output, exp.Alias | exp.Aliases) or output.is_star
            gives_rows = calls_one_of(output, builtins.GENERATOR)
            if not (is_named or gives_rows) and any(map(is_replaced, output.walk())):
                name = exp.to_identifier(heading(output).replace("${", "$ {"))
                output.replace(alias := exp.Alias(this=exp.Null(), alias=name))
                alias.set("this", output)


def _prepared(tokens: list[Token]) -> list[Token]:
    """Without hints, and with each `?` numbered, because rewriting may move or repeat it."""
    prepared, numbers, named = [], count(1), False
    for index, token in enumerate(tokens):
        if token.token_type == TokenType.PLACEHOLDER:
            prepared += Fragment.of(f":{names.POSITIONAL}{next(numbers)}").tokens
        elif token.token_type != TokenType.HINT:
            named |= allowed.is_reserved(token.text) and tokens[index - 1].text == ":"
            prepared.append(token)
    if named:
        raise UnreadableBody(f"names that begin with {names.RESERVED} are reserved")
    return prepared


def target_of(tree: exp.Expr) -> exp.Table | None:
    """The table that a statement writes."""
    if isinstance(tree, exp.Query):
        return None
    target = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    if not isinstance(target, exp.Table) or not target.catalog or target.args.get("joins"):
        raise UnreadableBody("only a table can be written to")
    return target


def full_name(table: exp.Table) -> str:
    return f"{table.catalog}.{table.db}.{table.name}"


def needs(tree: exp.Expr) -> list[Need]:
    """The actions that the statement requires. The rules check what views and functions read."""
    found = []
    if target := target_of(tree):
        action = "INSERT OVERWRITE" if tree.args.get("overwrite") else tree.key.upper()
        found.append(Need(action, _stored("TABLE", full_name(target))))
    for node in tree.dfs():
        if isinstance(node, exp.Table):
            is_stored = node.catalog and not names.table_function(node)
            if is_stored and not (node is target and isinstance(tree, exp.Insert)):
                found.append(Need("SELECT", _stored("TABLE", full_name(node))))
        elif function := called_function(node):
            bare_name = names.builtin_name(node) or ""
            found.append(Need("EXECUTE", _stored("FUNCTION", function), bare_name))
    return list(dict.fromkeys(found))


def _stored(kind: str, name: str) -> str:
    try:
        return identify(kind, tuple(split_dots(name)))
    except Refusal as refusal:
        raise UnreadableBody(refusal.message) from None
