"""Statements that may or may not run. Each is tried, and judged by what it would change."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from policycore.datalog.store import Change
from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore.session import Session
from policycore.unknowns import unknowns_in

Effects = Mapping[type, Callable[[Session, Any], None]]

# Facts that only say what exists and describe it. A fact in neither set counts as access.
DESCRIPTIVE = {
    *("kind", "parent", "top_level", "columns", "feeds_generated", "comment"),
    *("principal", "folded", "display_name", "workspace", "former_kind", "former_path"),
    *("assumed", "assumed_principal", "assumed_workspace", "dropped", "idle_revoke"),
    *("file_format", "first_named", "name_reused"),
    *("written", "copies"),  # a copy that may have been made is taken as made
}
# When one of these is created or dropped along with its object, no other access changes.
PART_OF_AN_OBJECT = {
    *("definition", "flow", "uses", "maybe_calls", "reads_path", "tests_caller", "invoker"),
    *("reads_system", "located_by_pattern"),
    *("located", "managed_storage", "encloses", "credential", "mounted", "allowed_value"),
}
_MAKES_OR_DROPS = (s.Create, s.Declare, s.Drop)


class KeptInDoubt(Refusal):
    """The statement may not run. That is reported as a problem, but its changes are kept."""


def perhaps(session: Session, doubted: s.Perhaps, effects: Effects) -> None:
    statement, store = doubted.statement, session.store
    if (effect := effects.get(type(statement))) is None:
        raise Refusal("TEST and ASSERT cannot stand in a source")
    if isinstance(statement, s.Perhaps | s.EndOfFile | s.IgnoreFindings | s.TrustFunction):
        effect(session, statement)
        return
    mark, suspects = len(store.journal), session.suspects.found
    session.suspects.found = {}  # it must neither raise nor clear the suspicion of a typo
    try:
        effect(session, statement)
    except Refusal as refusal:
        is_unread = refusal.kind == "unsupported" and doubted.doubt
        if is_unread or session.principal is not None or not _may_fail_quietly(statement):
            raise
        store.undo_to(mark)
        return
    finally:
        session.suspects.found = suspects
    changes = _net(store.journal[mark:])
    objects = [each.row[0] for each in changes if each.relation in ("kind", "assumed")]
    is_harmless = _is_harmless(statement, changes, bool(objects))
    if isinstance(statement, s.Drop):
        store.undo_to(mark)
    if isinstance(statement, _MAKES_OR_DROPS) and session.may_assume:
        # The object may or may not exist. It is only assumed, so a later CREATE can adopt it.
        for each in filter(session.kind_of, objects):
            session.add("assumed", each)
    if not is_harmless:
        is_new = isinstance(statement, s.Create) and all(each.added for each in changes)
        is_undone = isinstance(statement, s.Drop)
        stays = is_new or is_undone or _restricts(statement) != session.errs_to_alarm()
        message = f"this SQL may bear on access, and {doubted.doubt}"
        raise (KeptInDoubt if stays else Refusal)(message, doubted.advice, "unsupported")


def _may_fail_quietly(statement: s.Statement) -> bool:
    """Whether a failure can be ignored: the IF around such a statement usually prevents it."""
    masks = any(
        each.mask
        for each in getattr(statement, "columns", ()) or ()
        if type(each) is s.ColumnDefinition
    )
    if masks or getattr(statement, "row_filter", None):
        return False
    is_about_layout = isinstance(statement, s.AddColumns | s.Use)
    return (
        is_about_layout
        or isinstance(statement, _MAKES_OR_DROPS)
        or not s.bears_on_access(statement)
    )


def _net(journal: list[Change]) -> list[Change]:
    """The changes that no later one took back."""
    balance: Counter[object] = Counter()
    for each in journal:
        balance[each.relation, each.row] += 1 if each.added else -1
    return [each for each in journal if balance[each.relation, each.row]]


def _is_harmless(statement: s.Statement, changes: list[Change], with_its_object: bool) -> bool:
    of_access = [each for each in changes if each.relation not in DESCRIPTIVE]
    if isinstance(statement, _MAKES_OR_DROPS):
        is_drop, is_table = isinstance(statement, s.Drop), statement.target.kind == "TABLE"
        return all(
            (with_its_object and each.relation in PART_OF_AN_OBJECT and each.added != is_drop)
            or (is_table and each.relation == "definition")  # its rows are a copy
            for each in of_access
        )
    # A restriction on an unknown name changes nothing here, but the real name may be anyone's.
    is_open = _restricts(statement) and unknowns_in(repr(statement))
    return not (of_access or is_open or isinstance(statement, s.SetAuthorization))


def _restricts(statement: s.Statement) -> bool:
    """Whether it takes access away, judging by the statement alone."""
    match statement:
        case s.SetMask(use=use) | s.SetRowFilter(use=use):
            return use is not None
        case s.CreatePolicy():
            return statement.effect != "grant"
        case s.AlterGroup() | s.AlterAccount() | s.AlterWorkspace() | s.AlterShare():
            return not statement.add
        case s.SetActive():
            return not statement.active
        case s.SetIsolation(isolated=is_on) | s.SetReadOnly(read_only=is_on):
            return is_on
    return isinstance(statement, s.Revoke | s.Deny | s.Unbind | s.DropPrincipal | s.SetTags)
