"""Temporary views, a pipeline's private datasets, and the flows that fill its tables."""

import os

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import values
from policycore.metastore.effects import definitions, removal
from policycore.metastore.session import Session, Temporary

_NO_ROWS = s.Code("query", "SELECT NULL")


def create_temporary(session: Session, statement: s.Create) -> None:
    """A temporary view is not a securable. A body that reads it depends on the view's sources."""
    name, code = statement.target.parts[-1].lower(), statement.body
    if statement.target.kind == "FUNCTION" or (code and code.language != "query"):
        session.temporary_functions |= {name}
        return
    folder = None if statement.in_pipeline else os.path.dirname(session.origin.file)
    _keep(session, name, Temporary(definitions.body_of(session, code or _NO_ROWS, ()), folder))


def add_flow(session: Session, statement: s.AddFlow) -> None:
    body = definitions.body_of(session, s.Code("query", statement.query), ())
    name = statement.target.parts[-1].lower()
    if len(statement.target.parts) == 1 and (known := definitions.temporary(session, name, True)):
        earlier = (
            "" if known.body.text == _NO_ROWS.text else f"{known.body.text}\nUNION ALL BY NAME "
        )
        body = body._replace(text=f"{earlier}({body.text}\n)")
        _keep(session, name, known._replace(body=body))
        return
    table = session.target(statement.target, "ALTER")
    if not session.kind_of(table).endswith("TABLE"):
        raise Refusal(f"a flow cannot fill {session.describe(table)}")
    body, _ = definitions.prepare_body(session, body, in_pipeline=True)
    session.add("flow", table, statement.name.lower(), values.encode_body(body))
    definitions.depend(session, table)


def _keep(session: Session, name: str, dataset: Temporary) -> None:
    try:
        definitions.references_of(dataset.body._replace(catalog="any", schema="any"))
    except Refusal:
        if dataset.folder is None:  # a pipeline's other datasets depend on it
            raise
        # Forget it. Its readers then depend on an assumed table, which may hold anything.
        session.of_earlier_files.pop(session.place_of(name), None)
        session.temporary.pop(name, None)
        return
    session.temporary[name] = dataset
    session.of_earlier_files[session.place_of(name)] = dataset
    _bind_earlier_readers(session, name, dataset.folder)


def _bind_earlier_readers(session: Session, name: str, folder: str | None) -> None:
    """A pipeline may read a dataset before defining it. Such readers had assumed a table."""
    store, mistaken = session.store, session.place_of(name)
    if session.principal is not None or not session.is_assumed(mistaken):
        return
    for reader, _, _ in store.match("uses", None, None, mistaken):
        origin = store.origin("uses", reader, "SELECT", mistaken)
        is_near = origin and folder in (None, os.path.dirname(origin.file))
        if not (is_near and (session.is_a(reader, "refreshed") or store.bucket("flow", 0, reader))):
            continue
        for relation in ("definition", "flow"):
            for row in store.with_value(relation, 0, reader):
                body, _ = definitions.prepare_body(session, values.decode_body(row[-1]), True)
                store.replace(relation, row, len(row) - 1, values.encode_body(body))
        definitions.depend(session, reader)
    if not store.match("uses", None, None, mistaken) and removal.is_bare(session, mistaken):
        removal.purge(session, mistaken, "dropped")
        store.remove("dropped", (mistaken,))
