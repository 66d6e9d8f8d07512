"""What is copied into a table: by CREATE TABLE AS, a clone, INSERT, UPDATE or MERGE."""

from contextlib import suppress
from zlib import crc32

from policycore.datalog.evaluator import Evaluator
from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.language.quoting import quote_name
from policycore.metastore import names, paths, values
from policycore.metastore.effects import definitions
from policycore.metastore.session import Session
from policycore.sql.mentions import mentions
from policycore.sql.model import Body, UnreadableBody
from policycore.unknowns import DEFAULT_CATALOG, split_dots

UNNAMED = ""  # the Name in `copies` of a source that was reached through a view or by its path


def write(session: Session, statement: s.Write) -> None:
    """Notes what a write copies. It is never refused: one that may not run is left out."""
    body = definitions.body_of(session, s.Code("write", statement.text), ())
    if statement.only_calls and not any(
        len(parts) > 1 or session.kind_of(f"FUNCTION {session.place_of(parts[0].lower())}")
        for parts in statement.only_calls
    ):
        return  # it only calls built-in functions
    if session.is_temporary(statement.target):
        _write_temporary(session, statement.target.parts[0].lower(), body)
        return
    with suppress(Refusal):
        context = body.catalog or DEFAULT_CATALOG, body.schema or "default"
        table = names.identify("TABLE", statement.target.parts, *context)
        session.require("MODIFY", table)
        if session.principal is not None:
            definitions.require_sources(session, definitions.prepare_body(session, body)[1])
        body = definitions.with_temporaries(session, body)
        session.add("written", table, values.encode_body(body))
        note_sources(session, table, body)


def clone(session: Session, table: str, original: str) -> None:
    text = f"INSERT INTO {quote_name(table)} BY NAME SELECT * FROM {quote_name(original)}"
    session.add("written", table, values.encode_body(Body("write", text, None, None)))
    for source in (table, original):
        session.add("copies", table, source, source)


def record_query(session: Session, table: str, body: Body) -> None:
    """CREATE TABLE AS. Once the rows are copied, what the query read needs no privilege."""
    session.add("definition", table, values.encode_body(body))
    note_sources(session, table, body)


def note_sources(session: Session, table: str, body: Body) -> None:
    for source in _named(session, body):
        session.add("copies", table, source, source)
    for source in _by_path(session, body):
        session.add("copies", table, source, UNNAMED)


def before_replacing(session: Session, table: str, code: s.Code | None) -> None:
    """Forgets what the table copied, unless it is replaced by a query that reads its own rows."""
    store = session.store
    if not (definition := store.value("definition", table)) or session.is_a(table, "refreshed"):
        return
    earlier = values.decode_body(definition)
    if code and table in _named(session, definitions.body_of(session, code, ())):
        text = f"INSERT INTO {quote_name(table)} BY NAME {earlier.text}"
        body = earlier._replace(language="write", text=text)
        session.add("written", table, values.encode_body(body))
        session.add("copies", table, table, table)
        return
    still_named = {
        name
        for (written,) in (row[1:] for row in store.with_value("written", 0, table))
        for name in _named(session, values.decode_body(written))
    }
    for row in store.with_value("copies", 0, table):
        if row[2] not in still_named and (row[2] != UNNAMED or not still_named):
            store.remove("copies", row)


def before_dropping(session: Session, securable: str) -> None:
    """A table that was filled through this view or function still holds what that read."""
    store = session.store
    for table, _ in list(store.bucket("copies", 1, securable)):
        if table != securable:
            for _, source in store.bucket("uses", 0, securable):
                session.add("copies", table, source, UNNAMED)


def _write_temporary(session: Session, name: str, write: Body) -> None:
    """We do not trace columns here, so each may hold anything that the write reads."""
    known = session.temporary[name]
    read = _named(session, definitions.with_temporaries(session, write))
    if tables := sorted(each for each in read if " " not in each and session.kind_of(each)):
        digest = crc32(" ".join(write.text.split()).encode())  # so that `diff` sees a change
        anything = f"SELECT struct({digest}, *) AS r FROM {', '.join(map(quote_name, tables))}"
        text = f"({known.body.text}\n) UNION ALL SELECT r.* FROM ({anything})"
        session.temporary[name] = known._replace(body=known.body._replace(text=text))


def _named(session: Session, body: Body) -> set[str]:
    from policycore.sql.references import references  # sqlglot is slow to import

    try:
        found = references(body)
    except UnreadableBody:
        return _with_temporaries(session, mentions(body))
    called = (f"FUNCTION {each}" for each in (*found.calls, *found.maybe_calls))
    return {*found.reads, *found.writes, *called}


def _with_temporaries(session: Session, named: set[str]) -> set[str]:
    """Adds what each temporary view among these names mentions, to any depth."""
    pending = list(named)
    while pending:
        if view := session.temporary.get(split_dots(pending.pop())[-1]):
            new = mentions(view.body) - named
            named |= new
            pending += new
    return named


def tables_at(evaluator: Evaluator, path: str) -> list[str]:
    """The tables whose files lie at a path, as a body writes it."""
    try:
        governors = evaluator.answers("governs", paths.in_source(path), None)
    except Refusal:
        return []
    return sorted(each for each in governors if " " not in each)


def _by_path(session: Session, body: Body) -> set[str]:
    with suppress(Refusal):
        read = definitions.references_of(body).paths if "/" in body.text else ()
        return {table for path in read for table in tables_at(session.evaluator, path)}
    return set()
