"""Calls in Python that bear on access by other means than `spark.sql`."""

import ast
import re

from policycore.language.governance import mentions_governance
from policycore.sources.python_text import Reader, dotted

# Of the Databricks SDK, as in `w.grants.update(...)`.
_CHANGES_ACCESS = re.compile(
    r"\.(grants\.update|workspace_bindings\.update\w*|shares\.update\w*"
    r"|(policies|entity_tag_assignments|(account_)?groups(_v2)?)\.(create|update|patch|delete)\w*)$"
)
_SETS_OBJECT = re.compile(
    r"\.(catalogs|schemas|tables|volumes|functions|registered_models|external_locations"
    r"|(storage_)?credentials|connections|metastores)\.(create|update)\w*$"
)
_ACCESS_KEYWORDS = {"owner", "isolation_mode", "read_only"}
_ACCESS_PATH = re.compile(r"/unity-catalog/(permissions|(workspace-)?bindings|policies)\b")
_WRITING_METHODS = {"PATCH", "PUT", "POST", "DELETE"}
# The keywords by which a pipeline's table is given a filter or masks.
_PROTECTIONS = {"row_filter": r"(?i)\bROW\s+FILTER\s", "schema": r"(?i)\w\)?\s+MASK\s+[\w`\ue000$]"}


def unreadable_effect(call: ast.Call, reader: Reader) -> str:
    """What the call does that cannot be taken as a statement, or ""."""
    function = dotted(call.func)
    keywords = {each.arg: reader.text(each.value) for each in call.keywords}
    texts = [*map(reader.text, call.args), *keywords.values()]
    is_write = not _WRITING_METHODS.isdisjoint([function.rpartition(".")[2].upper(), *texts])
    if (
        _CHANGES_ACCESS.search(function)
        or (_SETS_OBJECT.search(function) and not _ACCESS_KEYWORDS.isdisjoint(keywords))
        or (is_write and any(map(_ACCESS_PATH.search, texts)))
    ):
        return "changes access through the API"
    if any(re.search(clause, keywords.get(key, "")) for key, clause in _PROTECTIONS.items()):
        return "gives a table a row filter or a mask"
    if function in ("exec", "eval") and any(map(mentions_governance, texts)):
        return "runs code that bears on access"
    return ""
