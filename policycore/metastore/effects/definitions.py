"""The bodies of views and routines, and what they depend on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from policycore import limits
from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.governance import mentions_governance
from policycore.metastore import names, paths, values
from policycore.metastore.effects.assumptions import can_adopt, check_earlier
from policycore.metastore.session import Session, Temporary
from policycore.sql.model import Body, References, TypedName, UnreadableBody
from policycore.unknowns import DEFAULT_CATALOG, split_dots

_DEPENDENCIES = ("uses", "maybe_calls", "reads_path", "tests_caller", "reads_system")


def body_of(session: Session, code: s.Code, parameters: tuple[s.ColumnDefinition, ...]) -> Body:
    schema = session.schema or ("default" if session.catalog else None)
    columns = tuple(TypedName(each.name, each.type) for each in parameters)
    defaults = tuple(each.default for each in parameters)
    return Body(code.language, code.text, session.catalog, schema, columns, defaults, code.returns)


def references_of(body: Body) -> References:
    from policycore.sql.references import references  # sqlglot is slow to import

    with _unsupported_if_unreadable():
        return references(body)


@contextmanager
def _unsupported_if_unreadable() -> Iterator[None]:
    try:
        yield
    except UnreadableBody as error:
        raise Refusal(f"cannot tell what the body reads: {error}", kind="unsupported") from None


def temporary(session: Session, name: str, in_pipeline: bool) -> Temporary | None:
    """A pipeline's datasets also see the temporary ones of its other files."""
    if name in session.temporary or not in_pipeline:
        return session.temporary.get(name)
    place = session.place_of(name)
    found = session.of_earlier_files.get(place)
    is_near = found and found.folder in (None, os.path.dirname(session.origin.file))
    return found if is_near and (session.is_assumed(place) or not session.kind_of(place)) else None


def with_temporaries(session: Session, body: Body) -> Body:
    """The body with its temporary views written into it, or unchanged if it cannot be read."""
    with suppress(Refusal):
        return prepare_body(session, body)[0]
    return body


def prepare_body(
    session: Session, body: Body, in_pipeline: bool = False
) -> tuple[Body, References]:
    """The body to store, with its temporary views written into it, and what it depends on."""
    from policycore.sql.temporaries import self_contained

    def view(name: str) -> Body | None:
        found = temporary(session, name, in_pipeline)
        return found.body if found else None

    whole = body
    if body.language in ("query", "write") and (session.of_earlier_files or session.temporary):
        with _unsupported_if_unreadable():
            whole = self_contained(body, view)
    try:
        found = references_of(whole)
    except Refusal:
        if body.catalog or not session.settings.keeps_unknowns:
            raise
        return prepare_body(
            session, body._replace(catalog=DEFAULT_CATALOG, schema="default"), in_pipeline
        )
    if whole is not body:
        found = found._replace(
            columns=references_of(body._replace(catalog="any", schema="any")).columns
        )
    return whole, found


def record_body(session: Session, securable: str, body: Body) -> References:
    """Record the body of a view or routine, with its dependencies."""
    body, found = prepare_body(session, body, session.is_a(securable, "refreshed"))
    session.add("definition", securable, values.encode_body(body))
    depend(session, securable, found)
    return found


def depend(session: Session, securable: str, of_definition: References | None = None) -> None:
    """Record anew what the securable's body and flows read, write and call."""
    store = session.store
    bodies = [row[2] for row in sorted(store.match("flow", securable, None, None))]
    if not of_definition and session.is_a(securable, "refreshed"):
        bodies += filter(None, [store.value("definition", securable)])
    for relation in _DEPENDENCIES:
        for row in store.with_value(relation, 0, securable):
            store.remove(relation, row)
    for found in filter(
        None, [of_definition, *(references_of(values.decode_body(b)) for b in bodies)]
    ):
        for privilege, source in require_sources(session, found):
            session.add("uses", securable, privilege, source)
        for function in found.maybe_calls:
            session.add("maybe_calls", securable, f"FUNCTION {function}")
        for path in found.paths:
            session.add("reads_path", securable, paths.in_source(path))
        if "system" in map(names.describes, found.reads):
            session.add("reads_system", securable)
        if found.tests_caller:
            session.add("tests_caller", securable)
    refuse_cycle(session, securable)


def require_sources(session: Session, found: References) -> list[tuple[str, str]]:
    """Each source with its privilege. Whoever writes a body must be able to use them all."""
    needs = [("SELECT", "TABLE", name) for name in found.reads if not names.describes(name)]
    described = {names.describes(name) for name in found.reads} - {"", "system"}
    needs += [("USE CATALOG", "CATALOG", catalog) for catalog in sorted(described)]
    needs += [("MODIFY", "TABLE", name) for name in found.writes]
    needs += [("EXECUTE", "FUNCTION", name) for name in found.calls]
    needs += [
        ("EXECUTE", "FUNCTION", name)
        for name in found.maybe_calls
        if session.kind_of(f"FUNCTION {name}")
    ]
    for name in found.reads:
        if names.describes(name) == "system":  # open to all by default, so `uses` gets no row
            session.require("SELECT", name)
    for path in found.paths:
        arguments = paths.in_source(path), session.workspace, "serverless"
        session.require_that("may_reach", "READ FILES", *arguments)
    return [
        (privilege, session.target(s.Ref(kind, tuple(split_dots(name))), privilege))
        for privilege, kind, name in needs
    ]


def refuse_cycle(session: Session, securable: str) -> None:
    """Also refuses views that nest too deep, counting those above and below this one."""
    store = session.store

    def below(each: str) -> list[str]:
        rows = store.match("uses", each, None, None) + store.match("maybe_calls", each, None)
        return [row[-1] for row in rows if row[1] != "MODIFY"]

    def above(each: str) -> list[str]:
        return [row[0] for row in store.match("uses", None, None, each) if row[1] != "MODIFY"]

    depth = 0
    for step in (below, above):
        level = {securable}
        while level := {other for each in level for other in step(each)}:
            depth += 1
            if securable in level:
                raise Refusal(f"{session.describe(securable)} would depend on itself")
            if depth > limits.VIEW_DEPTH:
                message = f"views and functions may nest {limits.VIEW_DEPTH} deep"
                raise Refusal(message, kind="unsupported")


def alter_query(session: Session, statement: s.AlterQuery) -> None:
    if session.is_temporary(statement.target):
        name, code = statement.target.parts[0].lower(), s.Code("query", statement.body)
        session.temporary[name] = session.temporary[name]._replace(body=body_of(session, code, ()))
        return
    view = session.target(statement.target, "ALTER")
    if can_adopt(session, view) and (statement.is_yaml or session.kind_of(view).endswith("TABLE")):
        kind = "METRIC VIEW" if statement.is_yaml else "VIEW"
        session.add("kind", view, names.stored_kind(kind, view))
        check_earlier(session, view)
    if not session.kind_of(view).endswith("VIEW"):
        raise Refusal(f"{session.describe(view)} has no query to alter")
    language = "metrics" if session.kind_of(view) == "METRIC VIEW" else "query"
    session.store.remove_all("columns", view, None)
    record_body(session, view, body_of(session, s.Code(language, statement.body), ()))


def call(session: Session, statement: s.Call) -> None:
    """CALL is passed over only if every procedure that it runs is known to change no access."""
    procedure = session.identify(statement.target)
    if procedure.startswith("FUNCTION system."):
        return
    session.require("EXECUTE", procedure)
    pending, seen = [procedure], {procedure}
    while pending:
        each = pending.pop()
        definition = session.store.value("definition", each)
        body = values.decode_body(definition) if definition else None
        if body is None or (body.language != "function" and mentions_governance(body.text)):
            fault = "changes access" if body else "is in none of the sources"
            message = f"cannot tell what this CALL does: {names.plain(each)} {fault}"
            advice = "Write the statements that bear on access outside the procedure."
            raise Refusal(message, advice, "unsupported")
        references_of(body)  # an INVOKER procedure is created even if it cannot be read
        called = {row[2] for row in session.store.match("uses", each, "EXECUTE", None)} - seen
        seen |= called
        pending += sorted(called)
