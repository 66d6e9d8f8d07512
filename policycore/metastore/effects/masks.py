"""Masks and row filters that are set on a table."""

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.metastore import names, values
from policycore.metastore.effects import by_name
from policycore.metastore.effects.column_lists import find_column
from policycore.metastore.session import Session, Unauthorized
from policycore.unknowns import how_to_give, unknowns_in

ROW_FILTER = ""  # what `attached` has for the column of a row filter


def set_mask(session: Session, statement: s.SetMask) -> None:
    table = session.target(statement.target, "SET MASK", restricts=statement.use is not None)
    if missing := unknowns_in(statement.column):  # it would be set on no real column
        advice = f"Give it one, with {how_to_give(missing[0])}."
        raise Refusal(f"the column {statement.column} has no value", advice, "unsupported")
    attach(session, table, find_column(session, table, statement.column), statement.use)


def set_row_filter(session: Session, statement: s.SetRowFilter) -> None:
    table = session.target(statement.target, "SET ROW FILTER", restricts=statement.use is not None)
    attach(session, table, ROW_FILTER, statement.use)


def attach(session: Session, table: str, column: str, use: s.FunctionUse | None) -> None:
    """Set the mask of a column or the row filter, in place of any that it had."""
    session.expect(table, "stored", "cannot carry a mask or row filter")
    detach(session, table, column)
    if use is None:
        return
    if session.store.has("feeds_generated", table, column):
        raise Refusal(f"{column} feeds a generated column, and so cannot be masked")
    protection = new_id(session, f"{table}.{column}")
    session.add("attached", table, column, protection)
    set_function(session, protection, use, masks=column != ROW_FILTER)
    for position, (form, value, _) in enumerate(use.arguments):
        if form == "tag":
            raise Refusal("only a policy can pass a tag's value")
        passed = find_column(session, table, value) if form == "column" else value
        session.add("passes", protection, str(position), form, passed, "")


def detach(session: Session, table: str, column: str) -> None:
    for _, _, protection in session.store.match("attached", table, column, None):
        by_name.forget(session, "protection", protection)


def new_id(session: Session, hint: str) -> str:
    """An unused ID for a protection or policy. Nothing reads its text, and a rename keeps it."""
    while session.store.value("attached", hint) or session.store.value("policy", hint):
        hint += "'"
    return hint


def set_function(session: Session, protection: str, use: s.FunctionUse, masks: bool) -> None:
    function = session.target(use.function, "EXECUTE")
    check_function(session, function, len(use.arguments), masks)
    session.add("calls", protection, function)


def check_function(session: Session, function: str, arguments: int, masks: bool) -> None:
    session.expect(function, "FUNCTION", "cannot be a mask or row filter")
    if definition := session.store.value("definition", function):
        body, given = values.decode_body(definition), arguments + masks
        if body.language == "python":
            advice = "Wrap it in a SQL function."
            raise Refusal(f"{session.describe(function)} is not a SQL function", advice)
        if not body.defaults.count(None) <= given <= len(body.parameters):
            counts = f"takes {len(body.parameters)} argument(s), and would be passed {given}"
            advice = "A mask is passed its own column first." if masks else ""
            raise Refusal(f"{session.describe(function)} {counts}", advice)


def check_callers(session: Session, function: str) -> None:
    """The function must fit each mask and filter that already calls it by name."""
    store = session.store
    for protection, _ in store.match("calls", None, function):
        attached = store.value("attached", protection)
        masks = attached[1] != ROW_FILTER if attached else store.value("policy_masks", protection)
        check_function(session, function, len(store.bucket("passes", 0, protection)), bool(masks))


def require_callers(session: Session, function: str) -> None:
    """Creating a function that masks or filters already call takes the right to change them."""
    for _, action, securable in session.evaluator.ask("needed_to_recreate", function, None, None):
        try:
            session.require(action, securable)
        except Unauthorized:  # its message could name a table that is hidden from the principal
            message = f"a mask or row filter still calls {names.plain(function)}"
            raise Refusal(message, "Only someone who manages it may create it again.") from None
