"""A fix as an asset bundle's YAML."""

from policycore.explain.edits.fix_step import FixStep, api_spelling, json_quoted, removal
from policycore.explain.explanation import Edit
from policycore.language import statements as s

FORMAT = "bundle YAML"


def edit(step: FixStep) -> Edit | None:
    statement = step.statement
    if isinstance(statement, s.Revoke):
        return Edit(FORMAT, step.home, removal(statement, api_spelling(statement.privileges)), "")
    # A bundle grants only on what it deploys, and has no way to write `${` as text.
    if not (isinstance(statement, s.Grant) and step.is_declared_at_home) or "${" in step.sql:
        return None
    privileges = ", ".join(api_spelling(statement.privileges))
    if any(each.grantee == statement.grantee for each in step.grants):
        advice = f"add {privileges} to the privileges of {statement.grantee}"
        return Edit(FORMAT, step.home, advice, "")
    text = f"- principal: {json_quoted(statement.grantee)}\n  privileges: [{privileges}]"
    return Edit(FORMAT, step.home, "add under grants", text)
