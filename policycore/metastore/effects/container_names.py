"""SET NEW_NAME: a catalog or schema takes another name, and so does all that it holds."""

from collections.abc import Iterator

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import first_names, names
from policycore.metastore.effects import creation, masks, removal
from policycore.metastore.effects.definitions import refuse_cycle
from policycore.metastore.session import Session
from policycore.unknowns import split_dots


def rename_container(session: Session, statement: s.RenameContainer) -> None:
    old = session.target(statement.target, "ALTER")
    session.expect(old, "container", "takes RENAME TO, and not SET NEW_NAME")
    kind = session.kind_of(old)
    new = names.identify(kind, (*split_dots(old)[:-1], statement.name))
    creation.require_creation(session, new, kind)
    if built_in := [each for each in (old, new) if split_dots(each)[0] in names.BUILT_IN_CATALOGS]:
        raise Refusal(f"{built_in[0]} is built in")
    if session.kind_of(new):
        raise Refusal(f"{session.describe(new)} already exists")
    renames = {each: _renamed(each, old, new) for each in _with_contents(session, old)}
    for before, after in renames.items():
        _rename(session, before, after)
    for after in renames.values():
        refuse_cycle(session, after)


def _with_contents(session: Session, securable: str) -> Iterator[str]:
    yield securable
    for child in sorted(session.facts.children(securable)):
        yield from _with_contents(session, child)


def _renamed(securable: str, old: str, new: str) -> str:
    name = names.plain(securable)
    return securable.removesuffix(name) + new + name.removeprefix(old)


def _rename(session: Session, old: str, new: str) -> None:
    store, kind = session.store, session.kind_of(old)
    first_names.keep_first_name(store, old, session.origin)
    removal.move(session, old, new)
    if old.startswith(names.DROPPED):
        session.add("parent", new, names.parent_of(new) or "")
        session.add("dropped", new.removeprefix(names.DROPPED))
        return
    session.place(new, kind)
    session.add("dropped", old)
    if kind == "FUNCTION":
        masks.require_callers(session, new)  # a mask may still call a dropped one of this name
        masks.check_callers(session, new)
        for row in store.match("calls", None, old):  # masks and filters keep their function
            store.replace("calls", row, 1, new)
