"""A fix as an asset bundle's YAML."""

from policycore.explain.edits.change import Change, api_spelling, quoted, removal
from policycore.explain.explanation import Edit
from policycore.language import statements as s

FORMAT = "bundle YAML"


def edit(change: Change) -> Edit | None:
    statement = change.statement
    if isinstance(statement, s.Revoke):
        return Edit(FORMAT, change.home, removal(statement, api_spelling(statement.privileges)), "")
    # A bundle grants only on what it deploys, and has no way to write `${` as text.
    if not (isinstance(statement, s.Grant) and change.is_declared_at_home) or "${" in change.sql:
        return None
    privileges = ", ".join(api_spelling(statement.privileges))
    if any(each.grantee == statement.grantee for each in change.grants):
        advice = f"add {privileges} to the privileges of {statement.grantee}"
        return Edit(FORMAT, change.home, advice, "")
    text = f"- principal: {quoted(statement.grantee)}\n  privileges: [{privileges}]"
    return Edit(FORMAT, change.home, "add under grants", text)
