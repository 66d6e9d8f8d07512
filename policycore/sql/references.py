"""What a body reads, writes and calls."""

from sqlglot import exp

from policycore.unknowns import split_dots

from . import names
from .model import Body, References
from .parsing import parse, steps
from .procedures import Creation, ProcedureCall, ProcedureStep, Removal
from .syntax import Fragment, guarded


def references(body: Body) -> References:
    """The dependencies of a body. Raises UnreadableBody if they cannot all be told."""
    with guarded():
        found = _Collector(body)
        for step in steps(body):
            found.add(step)
        is_view = body.language in ("query", "metrics")
        return References(
            reads=tuple(sorted(found.reads)),
            writes=tuple(sorted(found.writes)),
            calls=tuple(sorted(found.calls)),
            maybe_calls=tuple(sorted(found.maybe_calls)),
            paths=tuple(sorted(found.paths)),
            tests_caller=found.tests_caller,
            columns=_columns(parse(body.language, body.text)) if is_view else None,
        )


class _Collector:
    def __init__(self, body: Body) -> None:
        self._body = body
        # What the body has created so far. Temporary objects have one-part names.
        self._own_tables: set[str] = set()
        self._own_functions: set[str] = set()
        self._beneath: dict[str, set[str]] = {}  # the tables that its own views stand for
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.calls: set[str] = set()
        self.maybe_calls: set[str] = set()
        self.paths: set[str] = set()
        self.tests_caller = False

    def add(self, step: ProcedureStep) -> None:
        if isinstance(step, ProcedureCall):
            self.calls.add(names.full_name(step.name, self._body))
        elif isinstance(step, Creation):
            self._add_creation(step)
        elif isinstance(step, Removal):
            for own in (self._own_tables, self._own_functions):
                own -= {name for name in own if split_dots(name)[-1] == step.name[-1]}
        else:
            self.tests_caller |= names.tests_caller(step)
            for node in step.walk():
                if isinstance(node, exp.Anonymous):
                    self._add_call(node)
                elif isinstance(node, exp.Table) and not names.table_function(node):
                    self._add_table(node)

    def _add_creation(self, step: Creation) -> None:
        name = step.name[-1] if step.is_temporary else names.full_name(step.name, self._body)
        beneath: set[str] = set()
        for table in (each for source in step.sources for each in source.find_all(exp.Table)):
            if names.is_in_catalog(table):
                self._add_name(names.table_parts(table), beneath)
        self._beneath.setdefault(name, set()).update(beneath)
        if step.is_certain:
            (self._own_functions if step.is_function else self._own_tables).add(name)

    def _add_table(self, table: exp.Table) -> None:
        if path := names.table_path(table):
            self.paths.add(path)
        elif _is_written(table):
            self._add_name(names.table_parts(table), self.writes)
        elif not names.is_cte(table):
            self._add_name(names.table_parts(table), self.reads)

    def _add_name(self, parts: names.Parts, into: set[str]) -> None:
        written = ".".join(parts)
        into.update(self._beneath.get(written, ()))
        if written in self._own_tables:
            return
        name = names.full_table_name(parts, self._body)
        into.update(self._beneath.get(name, ()), {name} - self._own_tables)

    def _add_call(self, call: exp.Anonymous) -> None:
        parts = names.call_parts(call)
        written = ".".join(parts)
        if written in names.FILE_FUNCTIONS:
            self.paths.add(names.constant_argument(call, "path"))
        elif written == names.CHANGES_FUNCTION:
            self._add_name(names.changed_table(call), self.reads)
        elif written == names.SEARCH_FUNCTION:
            self._add_name(Fragment.of(names.constant_argument(call, "index")).name(), self.reads)
        elif written in names.IDENTITY_FUNCTIONS or written in self._own_functions:
            return
        elif len(parts) > 1 or (self._body.catalog and self._body.schema):
            name = names.full_name(parts, self._body)
            if name not in self._own_functions:
                (self.calls if len(parts) > 1 else self.maybe_calls).add(name)


def _is_written(table: exp.Table) -> bool:
    target = table.parent if isinstance(table.parent, exp.Schema) else table
    return isinstance(target.parent, exp.TruncateTable) or (
        isinstance(target.parent, exp.DML) and target.arg_key == "this"
    )


def _columns(query: exp.Expr) -> tuple[str, ...] | None:
    while isinstance(query, exp.Subquery | exp.SetOperation):
        query = query.this
    if not isinstance(query, exp.Select):
        return tuple(query.alias_column_names) or None
    if any(output.is_star and not isinstance(output, exp.Query) for output in query.expressions):
        return None
    return tuple(name for output in query.expressions for name in names.output_names(output))
