"""Builds the normal form of each table, view and function of an estate."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from sqlglot import exp

from policycore.decision.reader import EstateReader
from policycore.delimited import unbackticked
from policycore.lineage.dependencies import is_routine
from policycore.lineage.forms.frames import NamedOutputs, QueryFrame
from policycore.lineage.forms.normalizer import RENAMED, Normalizer, names_in
from policycore.lineage.forms.term_builder import TermBuilder
from policycore.lineage.forms.terms import (
    TRUE,
    Input,
    Key,
    QueryForm,
    Term,
    closed,
    column,
    opaque,
    others,
    renamed_by_position,
)
from policycore.lineage.graph import Graph
from policycore.lineage.places import ANY
from policycore.lineage.step_tracer import placed, queries_of
from policycore.metastore.effects.copies import UNNAMED
from policycore.sql.identity import resolve_identity
from policycore.sql.inlining import Inliner
from policycore.sql.model import Attached, Body, Reader, UnreadableBody
from policycore.sql.names import RESERVED
from policycore.sql.parsing import parse
from policycore.sql.qualifying import call_of, qualified
from policycore.sql.simplifying import fold
from policycore.sql.syntax import Fragment, guarded
from policycore.sql.trees import transformed
from policycore.sql.verdicts import ProtectionJudge
from policycore.sql.writes import Stored
from policycore.unknowns import split_dots

_INPUT = f"{RESERVED}input"
_NAMED_GROUP = re.compile(r"""(?i)_member\s*\(\s*(['"])(.*?)\1""")
_COMPUTED_GROUP = re.compile(r"""_member\s*\((?!\s*('[^']*'|"[^"]*")\s*\))""")


class Forms:
    """The forms for one reader. With none, no mask or filter applies and any caller is possible.

    It remembers its answers, so make a new one after a change.
    """

    def __init__(self, graph: Graph, reader: Reader | None = None) -> None:
        self._graph = graph
        self._reader = reader
        self._view = EstateReader(graph.estate, "", "").view
        self._inliner = Inliner(graph.function)
        self._protections = ProtectionJudge(reader, self._inliner) if reader else None
        self._forms: dict[str, QueryForm] = {}
        self._call = cache(self._resolved_call)
        self._scan = cache(self._find_scan)
        self._columns_of = cache(lambda table: NamedOutputs(self._scan(table).outputs))
        self.feeds = cache(self._find_feeds)

    def relation(self, name: str) -> QueryForm:
        """What SELECT * gives of a table or a view, or a call of a routine."""
        # Sources first and without recursion, so that views may be stacked to any depth.
        pending = [(name, False)]
        while pending:
            current, is_ready = pending.pop()
            if is_ready:
                self._forms[current] = self._form(current)
            elif current not in self._forms:
                self._forms[current] = self._scan(current)  # so that a cycle ends here
                pending.append((current, True))
                if self._view(current) or is_routine(current):
                    sources = sorted(self._graph.dependencies.sources(current))
                    pending += [(each, False) for each in sources if not is_routine(each)]
        return self._forms[name]

    def files(self, path: str) -> Term:
        tables = self._graph.dependencies.tables_at(path)
        return closed(path, *(self._scan(each).named() for each in tables))

    def called(self, name: str, is_one_word: bool) -> Term | None:
        if not self._graph.function(name):
            is_builtin = is_one_word and not self._graph.estate.kind_of(f"FUNCTION {name}")
            return None if is_builtin else Term("unknown", name)
        return closed(self.relation(f"FUNCTION {name}").named())

    def protection(self, table: str, attached: Attached, masked: str | None) -> Term:
        """The result of a mask on one column, or the condition of a row filter."""
        columns, frame = self._columns_of(table), QueryFrame(used={table: 1})
        passed = [columns.get(masked)] if masked else []
        frame.columns = columns
        frame.named = [((_INPUT,), NamedOutputs(zip([_INPUT], passed, strict=False)))]
        expressions = TermBuilder(names_in(self, frame))
        try:
            with guarded():
                call = self._call(attached, masked is not None)
                return expressions.term(call) if masked else expressions.condition(call)
        except UnreadableBody:
            function = f"FUNCTION {attached.function}"
            for text in attached.arguments:
                is_column = text.startswith("`")
                name = unbackticked(text).lower()
                passed.append(columns.get(name) if is_column else Term("sql", text))
            return Term("call", self._unread(function, [function]), *passed)

    def _form(self, name: str) -> QueryForm:
        dependencies = self._graph.dependencies
        body = (
            self._graph.function(name.partition(" ")[2]) if is_routine(name) else self._view(name)
        )
        if body is None:
            return self._protected(name)
        try:
            with guarded():
                if is_routine(name):
                    return self._routine(name, body)
                query = Normalizer(self, None).query(self._prepared(qualified(body)))
                return renamed_by_position(query, self._graph.declared(name))
        except UnreadableBody:
            unread = self._unread(name, [name])
            is_blind = is_routine(name) and not dependencies.sources(name)
            return QueryForm({}, [(ANY, unread)]) if is_blind else opaque(unread)

    def _routine(self, name: str, body: Body) -> QueryForm:
        frame = QueryFrame()
        defaults = (*body.defaults, *[None] * len(body.parameters))
        frame.columns = NamedOutputs(
            (each.name.lower(), Term("parameter", number, each.type.lower(), defaults[number]))
            for number, each in enumerate(body.parameters)
        )
        frame.named = [((split_dots(name)[-1],), frame.columns)]
        tree = self._prepared(qualified(body))
        is_query = isinstance(tree, exp.Query | exp.Values)
        return Normalizer(self, frame).query(tree if is_query else exp.Select(expressions=[tree]))

    def _find_scan(self, table: str) -> QueryForm:
        key, listed = Key(table, 0), self._graph.columns(table)
        outputs = [(name, column(key, name)) for name in listed or ()]
        is_withheld = self._graph.dependencies.lacks_body(table)
        source = Term("table", table, *["may show anything"] * is_withheld)
        return QueryForm({key: Input(source)}, outputs or [(ANY, others(key))])

    def _protected(self, table: str) -> QueryForm:
        scan = self._scan(table)
        if self._reader is None or self._protections is None:
            return scan
        columns, masked = self._columns_of(table), {}
        for name, mask in self._reader.masks(table).items():
            if self._protections.exposure(name, mask) != "clear":
                masked[name] = Term("mask", columns.get(name), self.protection(table, mask, name))
        outputs = [(name, masked.get(name, term)) for name, term in scan.outputs]
        if not scan.is_listed:
            outputs = [*sorted(masked.items()), *columns.without(set(masked))]
        row_filter = self._reader.row_filter(table)
        filters = self.protection(table, row_filter, None) if row_filter else TRUE
        return QueryForm(scan.inputs, outputs, filters=filters)

    def _resolved_call(self, attached: Attached, is_mask: bool) -> exp.Expr:
        arguments = [parse("function", text).copy() for text in attached.arguments]
        own: list[exp.Expr] = [exp.column(_INPUT, _INPUT)] if is_mask else []
        return self._prepared(call_of(attached.function, [*own, *arguments]))

    def _prepared(self, tree: exp.Expr) -> exp.Expr:
        inlined = self._inliner.inline(tree) if tree.find(exp.Anonymous) else tree
        return (
            resolve_identity(inlined, self._reader) if self._reader else transformed(inlined, fold)
        )

    def _find_feeds(self, table: str) -> list[QueryForm]:
        """The queries that fill a stored table, with their outputs under its columns' names."""
        dependencies, found = self._graph.dependencies, []
        for body in () if self._view(table) else dependencies.bodies(table):
            try:
                with guarded():
                    found += [self._feed(table, each, body) for each in queries_of(body)]
            except UnreadableBody:
                found.append(opaque(self._unread(table, [], [body])))
        found += (opaque(self._unread(each, [each])) for each in dependencies.writers(table))
        unnamed = dependencies.meant_by(table).get(UNNAMED, ())
        return found + [opaque(self._scan(each)) for each in unnamed]

    def _feed(self, table: str, stored: Stored, body: Body) -> QueryForm:
        tree = self._prepared(stored.query)
        meant = self._graph.dependencies.meant_by(table)
        for source in tree.find_all(exp.Table) if meant else ():
            if now := meant.get(".".join(part.name for part in source.parts)):
                source.meta[RENAMED] = now[0]
        query = Normalizer(self, None).query(tree)
        is_definition = body.language != "write"
        columns = stored.columns or self._graph.declared(table)
        if stored.columns is None or (is_definition and not columns):
            return query
        targets = list(placed([name for name, _ in query.outputs], columns, is_definition))
        if not query.is_listed or ANY in targets:
            return opaque(query.named(), *columns)
        return renamed_by_position(query, targets)

    def _unread(self, name: str, owners: Iterable[str], bodies: Iterable[Body] = ()) -> Term:
        """A term for bodies that cannot be normalized: their words, and all that they may read."""
        dependencies = self._graph.dependencies
        sources = sorted(dependencies.sources(name) - {name})
        routines = [*owners, *filter(is_routine, sources)]
        texts = [*bodies, *(body for each in routines for body in dependencies.bodies(each))]
        read = [self.relation(each).named() for each in sources if not is_routine(each)]
        answers = [self._answers(each) for each in texts]
        return closed(*map(_words, texts), *read, *answers)

    def _answers(self, body: Body) -> tuple[object, ...]:
        """The reader's answer to each membership test that the body may make."""
        text = body.text.lower()
        if self._reader is None or "_member" not in text:
            return ()
        reader = self._reader
        tested = [each[2] for each in _NAMED_GROUP.finditer(body.text)]
        if _COMPUTED_GROUP.search(text):
            tested += reader.account_groups() or ()
        return tuple((g, reader.in_account_group(g), reader.in_workspace_group(g)) for g in tested)


def _words(body: Body) -> tuple[object, ...]:
    """A body without its layout, comments and letter case, if it is SQL."""
    words: object = body.text
    if body.language not in ("python", "metrics"):
        with suppress(UnreadableBody):
            words = [
                f"'{each.text}" if "STRING" in each.token_type.name else each.text.lower()
                for each in Fragment.of(body.text).tokens
            ]
    context = (body.catalog, body.schema) if body.language != "python" else ()
    # Older snapshots keep only the first word of some return types.
    return words, context, body.parameters, body.defaults, body.returns.partition(" ")[0]
