"""DROP, UNDROP and RENAME: which facts go with a securable, and which stay behind."""

from functools import cache
from operator import itemgetter

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import first_names, names
from policycore.metastore.effects import by_name, copies, sharing, storage
from policycore.metastore.effects.assumptions import can_adopt, check_earlier
from policycore.metastore.effects.definitions import refuse_cycle
from policycore.metastore.effects.grants import lose
from policycore.metastore.model import program
from policycore.metastore.privileges import KINDS
from policycore.metastore.session import Session
from policycore.unknowns import split_dots

_DROPPED = "DROPPED TABLE"


def drop(session: Session, statement: s.Drop) -> None:
    if statement.temporary or session.is_temporary(statement.target):
        name = statement.target.parts[-1].lower()
        if statement.target.kind == "FUNCTION":
            session.temporary_functions -= {name}
        else:
            session.temporary.pop(name, None)
            session.of_earlier_files.pop(session.place_of(name), None)
        return
    securable = session.identify(statement.target)
    if statement.if_exists and not session.kind_of(securable):
        return
    session.target(statement.target, "DROP", restricts=session.suspects.is_final)
    check_kind(session, securable, statement.target.kind)
    if not statement.cascade:
        _refuse_if_in_use(session, securable)
    if session.is_a(securable, "stored"):
        _bury(session, securable)
    else:
        purge(session, securable, "dropped")


def undrop(session: Session, statement: s.Undrop) -> None:
    securable = session.identify(statement.target)
    buried, store = f"{_DROPPED} {securable}", session.store
    session.require("UNDROP", buried)
    if session.kind_of(securable) or not session.kind_of(buried):
        fault = "exists" if session.kind_of(securable) else "is not among the dropped tables"
        raise Refusal(f"table {securable} {fault}")
    move(session, buried, securable)
    store.remove("dropped", (securable,))
    for _, kind in store.remove_all("former_kind", securable, None):
        session.add("kind", securable, kind)
    for _, path in store.remove_all("former_path", securable, None):
        storage.locate(session, securable, path)
    refuse_cycle(session, securable)


def rename(session: Session, statement: s.Rename) -> None:
    old = session.target(statement.target, "RENAME")
    kind = session.kind_of(old)
    containers = split_dots(names.plain(old))[:-1]
    new = names.identify(kind, statement.parts, *containers)
    if containers and split_dots(names.plain(new))[0] != containers[0]:
        raise Refusal(f"{session.describe(old)} cannot move to another catalog")
    if (container := names.parent_of(new)) and container != names.parent_of(old):
        session.reach(container, "SCHEMA", KINDS[kind].created_by)
    if new == old or (session.kind_of(new) and not can_adopt(session, new)):
        raise Refusal(f"{session.describe(new)} already exists")
    is_adopted = session.store.remove("assumed", (new,))
    first_names.keep_first_name(session.store, old, session.origin)
    move(session, old, new)
    session.place(new, kind)
    session.add("dropped", old)
    if is_adopted:
        session.clear_suspicion(new)
        check_earlier(session, new)
    refuse_cycle(session, new)


def check_kind(session: Session, securable: str, written: str) -> None:
    """DROP TABLE does not drop a view, nor DROP VIEW a table."""
    actual = names.written_kind(session.kind_of(securable))
    fits = written.split()[-1] == actual.split()[-1] or written == "FUNCTION"
    fits |= written == "TABLE" and actual == "MATERIALIZED VIEW"
    if not fits and not session.is_assumed(securable):
        raise Refusal(f"{session.describe(securable)} is not a {written.lower()}")


def purge(session: Session, securable: str, how: str) -> None:
    """Remove a securable with all that it holds."""
    store = session.store
    for child, _ in store.match("parent", None, securable):
        purge(session, child, how)
    if how == "dropped":
        copies.before_dropping(session, securable)
    for row in store.match("granted", securable, None, None):
        lose(session, row[0], row[1], row[2], how)
    for relation in ("attached", "policy"):
        for _, _, protection in store.match(relation, securable, None, None):
            by_name.forget(session, "protection", protection)
    for relation, _, row in _facts(session, securable):
        store.remove(relation, row)
    if not securable.startswith(_DROPPED):
        session.add("dropped", securable)


def is_bare(session: Session, securable: str) -> bool:
    """Nothing is said of it but that it exists."""
    said = {relation for relation, _, _ in _facts(session, securable)}
    return said <= {"kind", "parent", "assumed"}


def _bury(session: Session, table: str) -> None:
    """Keep a dropped table's facts under another name, for UNDROP."""
    buried, store, kind = f"{_DROPPED} {table}", session.store, session.kind_of(table)
    purge(session, buried, "dropped")
    path = session.facts.location_as_written(table)
    storage.unlocate(session, table)
    for share, _ in store.match("shared", None, table):
        sharing.unshare(session, share, table)
    first_names.keep_first_name(store, table, session.origin)
    for row in store.match("granted", table, None, None):
        store.add("granted", (buried, *row[1:]), store.origin("granted", *row))
        lose(session, row[0], row[1], row[2], "dropped")
    move(session, table, buried)
    session.add("kind", buried, _DROPPED)
    session.add("former_kind", buried, kind)
    if path:
        session.add("former_path", buried, path)
    session.add("dropped", table)


def move(session: Session, old: str, new: str) -> None:
    """Give the facts of a securable to another name."""
    for relation, position in _places("ends with", "follows"):  # a fact may name it twice
        for row in session.store.with_value(relation, position, old):
            session.store.replace(relation, row, position, new)


@cache
def _places(*notes: str) -> list[tuple[str, int]]:
    """The columns that tie a fact to a securable: its first, and any that has one of these notes.

    `uses` and `calls` have no note on the source that they name, so a rename breaks a view.
    """
    predicates = program().predicates
    return sorted(
        (
            (relation, position)
            for relation, position in program().columns_holding("securable")
            if predicates[relation].on_removal.get(position) in (notes if position else [None])
        ),
        key=itemgetter(1),
    )


def _facts(session: Session, securable: str) -> list[tuple[str, int, tuple[str, ...]]]:
    return [
        (relation, position, row)
        for relation, position in _places("ends with")
        for row in session.store.with_value(relation, position, securable)
    ]


def _refuse_if_in_use(session: Session, securable: str) -> None:
    store = session.store
    held = [child for child, _ in store.match("parent", None, securable)]
    if any(not child.startswith(_DROPPED) for child in held):
        raise Refusal(f"{session.describe(securable)} is not empty", "Add CASCADE to drop it all.")
    users = [location for location, _ in store.match("credential", None, securable)]
    if session.is_a(securable, "EXTERNAL LOCATION") and (path := store.value("located", securable)):
        users += [row[1] for row in store.match("encloses", path, None, None)]
        users += [row[0] for row in store.match("located", None, path) if row[0] != securable]
    if users:
        raise Refusal(f"{session.describe(securable)} is in use", "Add FORCE to drop it anyway.")
