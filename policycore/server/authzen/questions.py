"""From AuthZEN's subject, resource and context to the engine's arguments, if the caller may ask."""

import re
from functools import lru_cache
from typing import Any

from policycore.decision.decisions import Decision
from policycore.decision.requests import Recipient
from policycore.engine.engine import Engine
from policycore.language.kinds import KINDS as SPELLINGS
from policycore.metastore import names, paths
from policycore.metastore.model import kinds_by_action
from policycore.metastore.privileges import KINDS
from policycore.server.authzen.messages import Context, Resource, Subject
from policycore.server.callers import Caller
from policycore.server.refusals import Refused, refuse_secret_in
from policycore.suggestions import did_you_mean

# The kinds of principal that each type of subject can be. No source says what a PRINCIPAL is.
_SUBJECT_KINDS = {
    "user": ("USER", "PRINCIPAL"),
    "service_principal": ("SERVICE PRINCIPAL", "PRINCIPAL"),
    "group": ("GROUP", "PRINCIPAL"),
    "recipient": (),
}
# Many gateways have only "user" for whoever signs in.
_ALSO_ASKED_AS = {"user": ("SERVICE PRINCIPAL",)}
_has_blank = re.compile(r"\s").search
_is_plain_leaf = re.compile(rf"(?ai)(?!{names.LEGACY_CATALOG})[\w-]+\.[\w-]+\.[\w-]+").fullmatch
_GATEWAY = "That takes a token made with --gateway."

Arguments = tuple[str, str | None, str, Any]  # principal, workspace, compute, groups


class WrongType(Refused):
    """The subject's name is known, and as another type's."""


def subject_kinds(subject_type: str) -> tuple[str, ...]:
    if (kinds := _SUBJECT_KINDS.get(subject_type)) is None:
        raise Refused(400, f"a subject's type is one of {', '.join(_SUBJECT_KINDS)}")
    return kinds


def who_and_where(engine: Engine, caller: Caller, subject: Subject, context: Context) -> Arguments:
    name, groups = subject["id"], context.get("groups")
    if (properties := subject.get("properties")) and (own := properties.get("groups")) is not None:
        groups = own + (groups or [])
    workspace, compute = where(caller, context)
    if caller.is_gateway:
        return _principal(engine, subject["type"], name), workspace, compute, groups
    if name != caller.principal and _folded(name) != _folded(caller.principal):
        raise Refused(403, f"this token cannot ask about anyone but {caller.principal}. {_GATEWAY}")
    if groups is not None:
        raise Refused(403, f"this token cannot vouch for groups. {_GATEWAY}")
    return _principal(engine, subject["type"], caller.principal), workspace, compute, caller.groups


def where(caller: Caller, context: Context) -> tuple[str | None, str]:
    """The workspace and the compute mode."""
    workspace = context.get("workspace") or caller.workspace
    if workspace != caller.workspace and not caller.is_gateway:
        raise Refused(403, f"this token cannot choose its workspace. {_GATEWAY}")
    return workspace, context.get("compute") or "serverless"


def require_gateway(caller: Caller, what: str) -> None:
    if not caller.is_gateway:
        raise Refused(403, f"this token cannot {what}. {_GATEWAY}")


def _principal(engine: Engine, subject_type: str, name: str) -> str:
    """A login that is spelled like a group or a recipient must not get that one's access."""
    kinds = subject_kinds(subject_type)
    if subject_type == "recipient":
        return Recipient(name)
    if name.startswith(("`", names.RECIPIENT)):
        raise Refused(400, "a subject's id is a bare name, with no backticks and no keyword")
    kind = engine.kind_of_principal(name) or engine.kind_of_principal(_folded(name))
    if kind and kind not in kinds and kind not in _ALSO_ASKED_AS.get(subject_type, ()):
        raise WrongType(400, f"the subject is a {kind.lower()}, and not a {subject_type}")
    return name


def _folded(name: str) -> str:
    """An email address or an application ID in lower case, and any other name as it is."""
    return names.guess_principal(name)[1]


@lru_cache(maxsize=256)
def kind_named(resource_type: str) -> str:
    spelled = resource_type.upper().replace("_", " ")
    if spelled not in SPELLINGS:
        advice = did_you_mean(resource_type, [k.lower().replace(" ", "_") for k in SPELLINGS])
        raise Refused(400, f"a resource's type is a kind of securable, or path. {advice}".strip())
    return SPELLINGS[spelled]


def resource_name(resource: Resource, action: str = "") -> str:
    """With its kind, or a volume could answer for a missing table of the same name."""
    name = resource["id"]
    if resource["type"] == "path":
        if not paths.looks_like_path(name):
            raise Refused(400, "the id of a path is a storage URL, or starts with /Volumes/")
        refuse_secret_in(name)
        return name
    if (kind := kind_named(resource["type"])) == names.METASTORE:
        return kind
    if not name or (_has_blank(name) and kind != "GOVERNED TAG"):
        raise Refused(400, "a resource's id is its full name, with no keyword and no blank")
    if kind == "TABLE" and _is_for_tables(action) and _is_plain_leaf(name):
        return name  # the engine is quickest with a bare name
    return f"{kind} {name}"


@lru_cache(maxsize=256)
def _is_for_tables(action: str) -> bool:
    """Whether nothing else in a schema takes it, outside hive_metastore."""
    kinds = (KINDS[each] for each in kinds_by_action().get(action, ()))
    leaves = (each for each in kinds if each.level == "leaf" and "legacy" not in each.classes)
    return {each.namespace for each in leaves} == {"TABLE"}


def why_not_true(decision: Decision, caller: Caller, context: Context, table: str) -> str:
    """Why an allowed request is false all the same, or "" if it is true."""
    if decision:
        return ""
    if decision.unknown_views:
        return "no source gives the query of a view, so its masks are not known"
    if not context.get("applies_masks"):
        return "masks or a row filter apply, and the context does not say `applies_masks`"
    protections = (*decision.masks.values(), *decision.row_filters)
    if not caller.is_gateway and any(each.table != table for each in protections):
        return "the masks and row filters below a view are given only to a gateway"
    return ""
