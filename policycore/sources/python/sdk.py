"""Calls of Databricks' SDK and REST API that change access or set a comment."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from policycore.errors import Refusal
from policycore.language import statements as s
from policycore.sources.python import hints, inputs
from policycore.sources.python.containers import is_definite
from policycore.sources.python.sql import SqlRunner
from policycore.sources.python.values import Arguments, Text, Unknown, is_open, is_text, sketch
from policycore.sources.records import kind_of, named, spelled

_CHANGES_ACCESS = re.compile(
    r"\.(grants\.update|workspace_bindings\.update\w*|shares\.update\w*"
    r"|(policies|entity_tag_assignments|(account_)?groups(_v2)?)\.(create|update|patch|delete)\w*)$"
)
_SETS_OBJECT = re.compile(
    r"\.(catalogs|schemas|tables|volumes|functions|registered_models|external_locations"
    r"|(storage_)?credentials|connections|metastores)\.(create|update)\w*$"
)
_SETS_COMMENT = re.compile(
    r"\.(catalog|schema|volume|registered_model|external_location|(?:storage_)?credential"
    r"|connection|share|recipient|provider)s\.(?:create|update)\w*$"
)
_ACCESS_KEYWORDS = {"owner", "isolation_mode", "read_only"}
# The first parameters of `create`, in the SDK's order.
_NAMED_BY = dict.fromkeys(("VOLUME", "MODEL"), ("catalog_name", "schema_name", "name")) | {
    "SCHEMA": ("name", "catalog_name")
}
_ACCESS_PATH = re.compile(
    r"unity-catalog/(permissions|(workspace-)?bindings|policies)\b|/scim/v2/Groups\b"
)
_WRITING_METHODS = {"PATCH", "PUT", "POST", "DELETE"}
_CONSTANT = re.compile(r"(?:Privilege|SecurableType)(?:\.([A-Z_]+)(?:\.value|\.name)?|\[\]|\(\))$")


class _NotKnown(Exception):
    pass


def changes_access(path: str, arguments: Arguments) -> bool:
    if _CHANGES_ACCESS.search(path):
        return True
    if _SETS_OBJECT.search(path):
        return any(arguments.keywords.get(each) is not None for each in _ACCESS_KEYWORDS)
    values = [
        one
        for each in arguments.values()
        for one in (each[:9] if isinstance(each, list) else [each])
    ]
    texts = [sketch(each) for each in values if isinstance(each, str | Text)]
    if path.startswith(("subprocess.", "os.")):
        return hints.runs_the_cli(" ".join(texts))
    if not any(map(_ACCESS_PATH.search, texts)):
        return False
    return not _WRITING_METHODS.isdisjoint(map(str.upper, [path.rpartition(".")[2], *texts]))


def follow(runner: SqlRunner, path: str, arguments: Arguments) -> None:
    """Apply `grants.update` if its changes are known. Any other change of access is a problem."""
    try:
        if runner.is_probing or not path.endswith(".grants.update"):
            raise _NotKnown
        statements = list(_grants(runner, arguments))
    except (_NotKnown, Refusal):
        advice = "Write it as SQL, or load an export of the result."
        runner.report("this call changes access through the API", advice)
    else:
        runner.note_progress(repr(statements))
        names = sketch(arguments.get(1, "full_name")) + repr(statements)
        runner.emit(statements, runner.origin_of(names))


def keep_comment(runner: SqlRunner, path: str, arguments: Arguments) -> None:
    """Keep the comment of a call such as `schemas.create(name, catalog_name, comment=...)`."""
    text, found = arguments.keywords.get("comment"), _SETS_COMMENT.search(path)
    if not (found and is_text(text)) or runner.is_probing:
        return
    with suppress(_NotKnown, Refusal):
        kind = kind_of(found[1])
        keys = _NAMED_BY.get(kind, ("name",)) if ".create" in found[0] else ("full_name",)
        given = {key: arguments.get(position, key) for position, key in enumerate(keys)}
        parts = [given[key] for key in ("catalog_name", "schema_name") if key in given]
        parts.append(given.get("name") or given.get("full_name") or arguments.keywords.get("name"))
        target = named(kind, ".".join(_name(runner, each) for each in parts))
        origin = runner.frames[-1].origin
        comment = s.SetComment(target, _name(runner, text).strip(), if_exists=True, origin=origin)
        runner.api_comments.append(comment)


def _grants(runner: SqlRunner, arguments: Arguments) -> Iterator[s.Statement]:
    kind = kind_of(_word(arguments.get(0, "securable_type")))
    target = named(kind, _name(runner, arguments.get(1, "full_name")))
    for change in _definite(arguments.keywords.get("changes")):
        if not (type(change) is Unknown and change.path.endswith("PermissionsChange()")):
            raise _NotKnown
        assert change.arguments is not None
        principal = _name(runner, change.arguments.get(1, "principal"))
        for position, keyword, statement in ((0, "add", s.Grant), (2, "remove", s.Revoke)):
            for each in _definite(change.arguments.get(position, keyword) or []):
                yield statement(target, (_word(each),), principal)


def _definite(items: Any) -> Any:
    if not (isinstance(items, list | tuple) and is_definite(items)):
        raise _NotKnown
    return items


def _name(runner: SqlRunner, value: Any) -> str:
    if not (isinstance(value, str) or is_open(value)):
        raise _NotKnown
    return inputs.as_variable(runner.variables, value)


def _word(value: Any) -> str:
    """The keyword in `"schema"`, `Privilege.USE_SCHEMA` or `Privilege["USE_SCHEMA"]`."""
    if type(value) is Unknown and (constant := _CONSTANT.search(value.path)):
        value = constant[1] or (value.arguments and value.arguments.get(0))
    if not isinstance(value, str):
        raise _NotKnown
    return spelled(value)
