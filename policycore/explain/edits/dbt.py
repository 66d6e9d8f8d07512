"""A fix as dbt's configuration."""

import re

from policycore.explain.edits.fix_step import FixStep, json_quoted, removal
from policycore.explain.explanation import Edit
from policycore.language import statements as s
from policycore.metastore import names

FORMAT = "dbt"

_JINJA = re.compile(r"\{[{%#]")  # dbt would run it, in any string of its YAML


def edit(step: FixStep) -> Edit | None:
    statement = step.statement
    if isinstance(statement, s.Revoke):
        spelt = [each.lower() for each in statement.privileges]
        return Edit(FORMAT, step.home, removal(statement, spelt), "")
    if not isinstance(statement, s.Grant) or _JINJA.search(step.sql):
        return None
    if names.split(step.securable)[0] != "TABLE" or not step.is_declared_at_home:
        text = f"on-run-end:\n  - {json_quoted(step.sql.removesuffix(';'))}"
        return Edit(FORMAT, None, "add to dbt_project.yml", text)
    # With `+` the grantee joins those of the project's and the folder's configuration.
    grants = [
        (json_quoted(f"+{e.lower()}"), json_quoted([statement.grantee]))
        for e in statement.privileges
    ]
    model = step.estate.facts.created_at(step.securable)
    if model.file.endswith(".sql"):
        listed = ", ".join(f"{privilege}: {grantees}" for privilege, grantees in grants)
        return Edit(FORMAT, model, "add at the end", f"{{{{ config(grants={{{listed}}}) }}}}")
    lines = (f"    {privilege}: {grantees}" for privilege, grantees in grants)
    return Edit(FORMAT, model, "add to its properties", "\n".join(["config:", "  grants:", *lines]))
