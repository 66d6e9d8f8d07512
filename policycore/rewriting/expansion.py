"""Puts a definition in the place of each table, view and table function that a statement names.

Each becomes a CTE at the very front of the statement, under a reserved name. There no alias or CTE
of the user's is in scope, so none can stand in for a column or table that a view or filter names.
The user's own SQL names no stored table at all, and so reaches nothing but what these yield.
"""

from collections.abc import Mapping
from itertools import count

from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.rewriting import allowed, doubtful_groups, namespaces
from policycore.rewriting.columns import (
    Names,
    names_used,
    read_whole,
    refuse_bare_user,
    rival_names,
    shorten_columns,
)
from policycore.rewriting.definitions import Expanded, TableUse, inside
from policycore.rewriting.dialects import TOO_MUCH, Dialect
from policycore.rewriting.measures import MetricView
from policycore.rewriting.protection_cache import ProtectionCache
from policycore.rewriting.results import Namespace, QueryRefused
from policycore.rewriting.statements import full_name, is_replaced, name_outputs, target_of
from policycore.rewriting.system_tables import SystemTables, columns_of
from policycore.sql import names
from policycore.sql.identity import resolve_identity
from policycore.sql.inlining import Inliner, returns_rows
from policycore.sql.model import WITHHELD, Attached, Body, TypedName, UnreadableBody
from policycore.sql.qualifying import called_function, qualified
from policycore.sql.syntax import cited
from policycore.sql.trees import table_alias
from policycore.translation.definitions import Definition, GivenRows, StoredTable, ViewQuery
from policycore.unknowns import how_to_give, split_dots, unknowns_in

_MOST_DEFINITIONS = 2000
_MOST_INLINED_NODES = 50_000
_PRIVATE = "private"  # in the meta of a table that a view or function reads
_NO_NAME = "This needs current_user(), and a group has no such name. Ask as one of its members."
_NO_ANSWER = "is_member() needs a workspace, and a constant name of a group."


class Expander:
    """Expands one statement for one reader, who has been allowed all that it names."""

    def __init__(
        self,
        reader: EstateReader,
        dialect: Dialect,
        system: SystemTables,
        protections: ProtectionCache,
        namespace: Namespace,
    ) -> None:
        self.reader, self.dialect = reader, dialect
        self._system, self._protections, self._namespace = system, protections, namespace
        self._inliner = Inliner(
            self._function, reader.columns, is_verbatim=True, arguments_first=True
        )
        self._protection_inliner = Inliner(self._function, reader.columns, is_verbatim=True)
        self._numbers = count(1)
        self._definitions: dict[str, Definition] = {}
        self._places: dict[str, TableUse] = {}
        self._views: dict[str, str] = {}
        self._inlined_nodes = 0
        self._statement: exp.Expr | None = None

    def statement(self, tree: exp.Expr) -> Expanded:
        """The tree is changed, and is part of the result."""
        marks = {mark.name for mark in tree.find_all(exp.Placeholder)}
        positional = sum(name.startswith(names.POSITIONAL) for name in marks)
        if 0 < positional < len(marks):
            raise UnreadableBody("a statement has either ? or :name parameters, and not both")
        self._statement, target = tree, target_of(tree)
        self._expand(tree, target)
        written = target and self._definitions[target.name]
        assert written is None or isinstance(written, StoredTable)
        return Expanded(tree, self._definitions, self._places, written, positional)

    def stored(self, table: str) -> str:
        """Returns the table's name, or raises if the engine may not be asked for it."""
        if self.dialect.is_own_table(table) or split_dots(table)[1] == "information_schema":
            raise UnreadableBody(f"{cited(table)} would name the engine's own catalog")
        if not self.reader.is_stored(table):
            raise UnreadableBody(f"no source gives the definition of {cited(table)}")
        return table

    def hides(self, table: str, column: str) -> bool:
        """Whether a column's mask gives the reader something other than its value."""
        declared = (
            each for each in self.reader.columns(table) or () if each.name.lower() == column
        )
        masked, attached = next(declared, TypedName(column, "")), self.reader.masks(table)[column]
        try:
            inliner = self._protection_inliner
            return bool(self._protections.resolved(self.reader, inliner, table, attached, masked))
        except UnreadableBody:
            return True

    def _expand(self, tree: exp.Expr, target: exp.Table | None = None) -> exp.Expr:
        """Replaces, in place, each user's function, test of the caller and table in a tree."""
        self.inline(tree)  # first, so that no function's body gets round the checks on measures
        metric_views = {}
        for table in _named_tables(tree):
            body = table.catalog and self.reader.view(name := full_name(table))
            if body and body.language == "metrics":
                with inside(f"The view {name}"):
                    view = MetricView(self._checked(body))
                    view.expand(table)
                    self.inline(tree)
                metric_views[id(table)] = view
        if tree is not self._statement:
            doubtful_groups.settle(tree, self.reader)
        self._answer_calls(tree)
        self._replace_tables(tree, target, metric_views)
        return tree

    def inline(self, tree: exp.Expr) -> None:
        """Replace each call of a SQL function by its body."""
        name_outputs(tree)
        for call in reversed(list(tree.find_all(exp.Anonymous))):  # arguments first
            if (function := called_function(call)) is None:
                continue
            site = names.call_site(call)
            with inside(f"The function {function}"):
                if names.is_in_from(site) and (place := site.parent):
                    site, inlined = place, self._rows(function, call, place)
                else:
                    inlined = self._inliner.inline(site)
                self._inlined_nodes += sum(1 for _ in inlined.walk())
                if self._inlined_nodes > _MOST_INLINED_NODES:
                    raise QueryRefused(TOO_MUCH)
                allowed.check_inlined(inlined)
                if tree is self._statement:  # within a definition, `_expand` settles the whole
                    inlined = doubtful_groups.settle(inlined, self.reader)
                _mark_private(inlined)
                site.replace(inlined)
                if any(map(called_function, inlined.walk())):  # table functions, within
                    self.inline(inlined)

    def _rows(self, function: str, call: exp.Expr, place: exp.Expr) -> exp.Expr:
        """What stands in FROM for a call of a table function."""
        body = self._function(function)
        if body is None or body.language != "function" or not returns_rows(body):
            raise UnreadableBody(f"{cited(function)} is no SQL table function")
        if place.args.get("view"):
            raise UnreadableBody("a table function goes after LATERAL, and not LATERAL VIEW")
        rows = exp.Subquery(this=self._inliner.rows(function, body, call.expressions))
        rows.this.meta[names.FUNCTION_ROWS] = True
        source = exp.Lateral(this=rows) if isinstance(place, exp.Lateral) else rows
        for key in ("alias", "joins", "pivots"):
            source.set(key, place.args.get(key))
        if not source.alias:
            source.set("alias", table_alias(call.name))
        return source

    def _function(self, name: str) -> Body | None:
        body = self.reader.function(name)
        if body and body.language == "function":
            self._checked(body)
        return body

    def _checked(self, body: Body) -> exp.Expr:
        tree = qualified(body, verbatim=True)
        allowed.check(tree)
        if tree.find(exp.Placeholder):
            raise UnreadableBody("a definition cannot have parameters")
        for literal in tree.find_all(exp.Literal, exp.RawString):
            for name in unknowns_in(literal.name):
                raise UnreadableBody(f"{name} has no value; give it one, with {how_to_give(name)}")
        return tree

    def _answer_calls(self, tree: exp.Expr) -> None:
        """Replaces the calls that ask who is calling, or for the current catalog or schema."""
        for node in reversed(list(filter(is_replaced, tree.walk()))):
            if names.builtin_name(node) == allowed.MEASURE:
                raise UnreadableBody("MEASURE belongs in the SELECT that reads a metric view")
            answer = namespaces.answer(node, self._namespace) or resolve_identity(node, self.reader)
            if names.tests_caller(answer):
                if self.reader.name is None and any(map(names.is_user, answer.walk())):
                    raise QueryRefused(_NO_NAME)
                raise QueryRefused(
                    doubtful_groups.NO_MEMBERS if self.reader.groups_in_doubt else _NO_ANSWER
                )
            if is_replaced(answer):
                raise UnreadableBody(f"{cited(node.name)} takes no arguments")
            is_key = isinstance(node.parent, exp.Ordered | exp.Group)  # takes no bare constant
            node.replace(exp.Coalesce(this=answer, expressions=[exp.Null()]) if is_key else answer)

    def _replace_tables(
        self, tree: exp.Expr, target: exp.Table | None, metric_views: Mapping[int, MetricView]
    ) -> None:
        tables = _named_tables(tree)
        refuse_bare_user(self.reader, tree, tables)
        shorten_columns(tree, tables)
        named, whole = names_used(tree), read_whole(tree, tables)
        ctes = [names.cte_of(table) for table in tables]
        rivals = {id(table): rival_names(self.reader, table) for table in tables}
        # Were an engine to see a CTE's scope otherwise than we do, it must find no stored table.
        renamed = {id(cte): self._fresh(cte.alias) for cte in tree.find_all(exp.CTE)}
        for table, cte in zip(tables, ctes, strict=True):
            used = None if id(table) in whole else named
            if cte is not None:
                name = renamed[id(cte)]
            elif view := metric_views.get(id(table)):
                name = self._view(full_name(table), view.query, ())
            elif table is target:
                is_read = not isinstance(tree, exp.Insert)
                written = self._table(full_name(table), used if is_read else set(), is_read)
                name = self._add(written.name, written._replace(is_target=True))
            else:
                name = self._relation(table, used)
                self._places[name] = TableUse(table, rivals[id(table)])
            alias = table.args.get("alias") or exp.TableAlias()
            alias.set("this", alias.this or table.this)
            for key, value in {"this": exp.to_identifier(name), "alias": alias}.items():
                table.set(key, value)
            table.set("db", None)
            table.set("catalog", None)
        for cte in tree.find_all(exp.CTE):
            cte.args["alias"].set("this", exp.to_identifier(renamed[id(cte)]))

    def _relation(self, table: exp.Table, used: Names) -> str:
        name = full_name(table)
        if (rows := self._system.query(name)) is not None:
            return self._add(name, GivenRows(rows, columns_of(name)))
        if (body := self.reader.view(name)) is None or body is WITHHELD:
            is_private = bool(table.meta_get(_PRIVATE))
            return self._add(name, self._table(name, used)._replace(is_private=is_private))
        assert body.language == "query", "a metric view is reached only through its measures"
        if name not in self._views:
            with inside(f"The view {name}"):
                query = self._checked(body).copy()
            declared = tuple(column.name for column in self.reader.columns(name) or ())
            self._views[name] = self._view(name, query, declared)
        return self._views[name]

    def _view(self, name: str, query: exp.Expr, declared: tuple[str, ...]) -> str:
        if not isinstance(query, exp.Select | exp.SetOperation):
            query = exp.select("*").from_(query, copy=False)
        if [each.lower() for each in declared] == [each.lower() for each in query.named_selects]:
            declared = ()
        with inside(f"The view {name}"):
            return self._add(name, ViewQuery(name, self._expand(_mark_private(query)), declared))

    def _table(self, table: str, used: Names, is_read: bool = True) -> StoredTable:
        declared, masks = self.reader.columns(self.stored(table)), self.reader.masks(table)
        shown = tuple(each for each in declared or () if used is None or each.name.lower() in used)
        masked = {}
        for column in shown if declared or not is_read else [TypedName(each, "") for each in masks]:
            if attached := masks.get(column.name.lower()):
                with inside(f"A mask of {table}"):
                    masked[column.name.lower()] = self._protection(table, attached, column)
        row_filter = None
        if is_read and (attached := self.reader.row_filter(table)):
            with inside(f"The row filter of {table}"):
                row_filter = self._protection(table, attached, None)
        masks_in_force = {name: each for name, each in masked.items() if each is not None}
        return StoredTable(table, declared, shown, masks_in_force, row_filter)

    def _protection(
        self, table: str, attached: Attached, column: TypedName | None
    ) -> exp.Expr | None:
        """A mask or row filter as an expression. None if it hides nothing from the reader."""
        inliner = self._protection_inliner
        holder = self._protections.resolved(self.reader, inliner, table, attached, column)
        if holder is None:
            return None
        if holder.find(exp.Table) or any(map(is_replaced, holder.walk())):
            self._expand(holder)
        result: exp.Expr = holder.this.pop()
        return result

    def _add(self, table: str, definition: Definition) -> str:
        if len(self._definitions) >= _MOST_DEFINITIONS:
            raise QueryRefused(TOO_MUCH)
        self._definitions[name := self._fresh(split_dots(table)[-1])] = definition
        return name

    def _fresh(self, hint: str) -> str:
        suffix = f"_{hint[:40]}" if hint.isascii() and hint.isidentifier() else ""
        return f"{names.RESERVED}{next(self._numbers)}{suffix}"


def _mark_private(body: exp.Expr) -> exp.Expr:
    for table in body.find_all(exp.Table):
        table.meta[_PRIVATE] = True
    return body


def _named_tables(tree: exp.Expr) -> list[exp.Table]:
    """The tables and CTEs that a tree names, without the calls that stand in FROM."""
    return [each for each in tree.find_all(exp.Table) if isinstance(each.this, exp.Identifier)]
