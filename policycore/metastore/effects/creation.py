"""CREATE, for every kind of securable."""

from contextlib import suppress

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names, values
from policycore.metastore.collations import default_of
from policycore.metastore.effects import (
    collations,
    columns,
    copies,
    definitions,
    masks,
    namesakes,
    pipelines,
    removal,
    storage,
    tags,
)
from policycore.metastore.effects.assumptions import can_adopt, check_earlier
from policycore.metastore.effects.column_lists import known_columns, set_columns
from policycore.metastore.privileges import KINDS
from policycore.metastore.session import Session
from policycore.sql.model import Body, References, TypedName

_ROUTINES = ("FUNCTION", "PROCEDURE")
_SAME_TYPE = {"INTEGER": "INT", "LONG": "BIGINT", "SHORT": "SMALLINT", "REAL": "FLOAT"}
_NOTHING = References((), (), (), (), (), False, None)


def create(session: Session, statement: s.Create) -> None:
    kind = names.default_kind(statement.target.kind)
    if statement.temporary:
        pipelines.create_temporary(session, statement)
        return
    if kind == names.METASTORE:
        raise Refusal("an engine is one metastore, and it already exists")
    securable = session.identify(statement.target)
    if statement.on_existing == "refresh" and names.in_catalog(securable, names.LEGACY_CATALOG):
        kind = "TABLE"  # in hive_metastore, a pipeline publishes plain tables
    if namesakes.may_be_another(session, securable):
        namesakes.make_way(session, securable, statement)
    if not session.kind_of(securable):
        _create_new(session, securable, kind, statement)
        if session.principal is not None:
            masks.require_callers(session, securable)
    elif can_adopt(session, securable):
        _adopt(session, securable, kind, statement)
    elif statement.on_existing in ("replace", "refresh"):
        _replace(session, securable, kind, statement)
    else:
        require_creation(session, securable, kind)
        if statement.on_existing == "fail" and not _is_repeat(session, securable):
            advice = "Write IF NOT EXISTS or OR REPLACE, or drop it first."
            raise Refusal(f"{session.describe(securable)} already exists", advice)


def _is_repeat(session: Session, securable: str) -> bool:
    """A notebook that several others `%run` repeats its statements from the same place."""
    created_at = session.store.origin("kind", securable, session.kind_of(securable))
    return bool(created_at == session.origin) and session.origin.file[:1] != "<"


def require_creation(session: Session, securable: str, kind: str) -> None:
    if session.principal is not None:
        container = names.parent_of(securable) or names.METASTORE
        container_kind = "SCHEMA" if names.parent_of(container) else "CATALOG"
        session.reach(container, container_kind, KINDS[kind].created_by)


def _create_new(session: Session, securable: str, kind: str, statement: s.Create) -> None:
    require_creation(session, securable, kind)
    if session.principal is not None and securable in names.BUILT_IN_CATALOGS:
        raise Refusal(f"catalog {securable} is built in, and no one can create it")
    if kind == "GOVERNED TAG":
        tags.check_key(names.plain(securable))
        if names.plain(securable).startswith(tags.SYSTEM_PREFIXES):
            raise Refusal(f"the prefix of {names.plain(securable)} is reserved")
    session.place(securable, kind)
    if session.principal is not None:
        session.add("owner", securable, _creator(session, session.principal))
    _fill_in(session, securable, kind, statement)
    if KINDS[kind].namespace == "FUNCTION":
        masks.check_callers(session, securable)


def _creator(session: Session, principal: str) -> str:
    """Someone whom the caller vouches for need be in no source, but an owner must be."""
    if not session.kind_of_principal(name := values.caller_name(principal)):
        advice = "An account admin can add them with CREATE USER."
        raise Refusal(f"the metastore has no user {name}, who would own this", advice)
    return name


def _adopt(session: Session, securable: str, kind: str, statement: s.Create) -> None:
    """Creates a securable that was only assumed. What earlier sources said of it stays."""
    store = session.store
    store.remove("assumed", (securable,))
    store.remove_all("kind", securable, None)
    session.place(securable, kind)
    session.clear_suspicion(securable)
    _fill_in(session, securable, kind, statement)
    check_earlier(session, securable)


def _replace(session: Session, securable: str, kind: str, statement: s.Create) -> None:
    session.require("REPLACE", securable)
    if session.kind_of(securable) != names.stored_kind(kind, securable):
        raise Refusal(f"{session.describe(securable)} cannot be replaced by a {kind.lower()}")
    if kind.endswith("TABLE") or kind == "MATERIALIZED VIEW":
        _replace_in_place(session, securable, kind, statement)
        return
    if not session.evaluator.holds("made_by_body", kind):
        raise Refusal(f"a {kind.lower()} cannot be replaced", "Drop it first.")
    if kind in _ROUTINES and (definition := session.store.value("definition", securable)):
        before = _types(values.decode_body(definition).parameters)
        if before != _types(statement.columns or ()):
            message = f"{session.describe(securable)} takes ({', '.join(before)})"
            raise Refusal(f"{message}, and a replacement must take the same", "Drop it first.")
    removal.purge(session, securable, "replaced")
    _create_new(session, securable, kind, statement)


def _replace_in_place(session: Session, table: str, kind: str, statement: s.Create) -> None:
    """Grants, the owner and the row filter stay, as do the masks and tags of kept columns."""
    store = session.store
    is_shallow = statement.clones == "shallow" and not session.is_a(table, "legacy")
    if is_shallow and not _is_repeat(session, table):
        message = f"a shallow clone cannot replace {session.describe(table)}"
        raise Refusal(message, "Drop it first.")
    store.remove_all("columns", table, None)
    store.remove_all("feeds_generated", table, None)
    store.remove_all("file_format", table, None)
    store.remove_all("comment", table, None, None)
    copies.before_replacing(session, table, statement.body)
    store.remove_all("definition", table, None)
    definitions.depend(session, table)
    _fill_in(session, table, kind, statement)
    if (remaining := known_columns(session, table)) is not None:
        for column in sorted(columns.masked_or_tagged(session, table).difference(remaining)):
            columns.forget_column(session, table, column)


def _fill_in(session: Session, securable: str, kind: str, statement: s.Create) -> None:
    listed = statement.columns
    collations.begin(session, securable, statement.collation)
    if listed and kind not in _ROUTINES:
        set_columns(session, securable, collations.new_columns(session, securable, listed))
    if statement.body:
        _set_body(session, securable, kind, statement, statement.body)
    elif session.evaluator.holds("made_by_body", kind):
        raise Refusal(f"the {kind.lower()} has no body", kind="syntax")
    if statement.source:
        _set_source(session, securable, kind, statement, statement.source)
    if statement.comment:
        session.add("comment", securable, "", statement.comment)
    if listed and kind not in _ROUTINES:
        columns.apply_options(session, securable, listed)
    if statement.row_filter:
        masks.attach(session, securable, masks.ROW_FILTER, statement.row_filter)
    if statement.location is not None:
        storage.locate(session, securable, statement.location)
    if statement.file_format:
        storage.set_format(session, securable, statement.file_format)
    if statement.as_invoker:
        session.add("invoker", securable)
    if kind == "GOVERNED TAG":
        tags.allow_values(session, securable, statement.values)
    if kind == "EXTERNAL LOCATION" and not (statement.location and statement.source):
        advice = "Write URL '...' WITH (STORAGE CREDENTIAL name)."
        raise Refusal("an external location needs a URL and a credential", advice, "syntax")


def _set_body(
    session: Session, securable: str, kind: str, statement: s.Create, code: s.Code
) -> None:
    body = definitions.body_of(
        session, code, (statement.columns or ()) if kind in _ROUTINES else ()
    )
    if kind == "PROCEDURE" and statement.as_invoker:
        # It runs with its caller's rights, so an unreadable body is a problem only on CALL.
        body, found = _prepare_if_readable(session, body)
        session.add("definition", securable, values.encode_body(body))
        definitions.depend(session, securable, found)
    elif session.evaluator.holds("made_by_body", kind) or kind == "STREAMING TABLE":
        found = definitions.record_body(session, securable, body)
    elif kind != "TABLE":
        raise Refusal(f"a {kind.lower()} has no body", kind="syntax")
    else:
        # Once the rows are copied, what the query read bears on no one's access.
        body, found = _prepare_if_readable(session, body)
        copies.record_query(session, securable, body)
        if session.principal is not None:
            definitions.require_sources(session, found)
    if found.columns and not statement.columns and kind not in _ROUTINES:
        set_columns(session, securable, [TypedName(name, "") for name in found.columns])


def _prepare_if_readable(session: Session, body: Body) -> tuple[Body, References]:
    with suppress(*([Refusal] if session.principal is None else [])):
        return definitions.prepare_body(session, body)
    return body, _NOTHING


def _set_source(
    session: Session, securable: str, kind: str, statement: s.Create, source: s.Ref
) -> None:
    answers = session.evaluator.answers
    if kind == "EXTERNAL LOCATION" and source.kind == "STORAGE CREDENTIAL":
        storage.use_credential(session, securable, source)
    elif kind == "CATALOG" and (actions := answers("action_to_mount", source.kind, None)):
        session.add("mounted", securable, session.target(source, min(actions)))
    elif kind == "TABLE" and source.kind == "TABLE":
        if source.path:
            definitions.require_sources(session, _NOTHING._replace(paths=(source.path,)))
            return
        original = session.target(source, "CLONE" if statement.clones else "DESCRIBE")
        if statement.clones:
            copies.clone(session, securable, original)
        if not statement.collation and (default := default_of(session.facts, original)):
            collations.begin(session, securable, default)
        if (copied := known_columns(session, original)) is not None:
            set_columns(session, securable, copied.values())
    elif source.kind != "STORAGE CREDENTIAL":
        raise Refusal(f"a {kind.lower()} is not made from a {source.kind.lower()}", kind="syntax")


def _types(parameters: tuple[TypedName, ...] | tuple[s.ColumnDefinition, ...]) -> list[str]:
    written = (each.type.upper().replace(" ", "") for each in parameters)
    return [_SAME_TYPE.get(each, each) for each in written]
