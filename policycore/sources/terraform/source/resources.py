"""The Databricks resources below a root module, in the form that the readers of states take."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from policycore import unknowns
from policycore.errors import Notice, Origin, Problem, Refusal
from policycore.language.governance import mentions_governance
from policycore.sources.records import Record, Withheld
from policycore.sources.terraform.documents import SENSITIVE, Resource
from policycore.sources.terraform.hcl import syntax as x
from policycore.sources.terraform.hcl import values as v
from policycore.sources.terraform.hcl.expressions import OutOfSteps
from policycore.sources.terraform.hcl.secrets import Secrets
from policycore.sources.terraform.resources import READERS, SECURABLES
from policycore.sources.terraform.source.modules import Module
from policycore.sources.terraform.source.scopes import (
    BlockInstance,
    ModuleScope,
    failed,
    field_names,
)

# Where an unknown value can stand under its own name. Anywhere else it is a problem, if it is read.
_NAME = re.compile(
    r"(?:.*_)?(?:name|fullname|username|id|owner|principal|url|root|location|parent|comment)"
    rf"|description|database|{'|'.join(SECURABLES)}"
)
_NAMES = re.compile(r"(?:.*_)?principals")
# What the provider fills in, and the readers ask for.
_IDS = {"service_principal": ("application_id",), "mws_workspaces": ("workspace_id",)}
_IDS |= {"user": ("user_name",), "current_user": ("user_name",), "group": ("display_name",)}
_LOOKED_UP = re.compile(
    r"(?:\w+_iam_|current_)?(?:user|group|service_principal)(?:_v2)?|tag_policy"
)
_FROM_A_STATE = ("owner", "isolation_mode", "storage_location", "service_principal_client_id")
_RUNS_COMMANDS = re.compile(r"null_resource|terraform_data|external|shell_script|restapi_object")
_COMMAND_THAT_GOVERNS = re.compile(r"(?:grants|-bindings) update|unity-catalog/\S*(?:permi|bind)")
_CLOUD_ROLE = re.compile(r"(?<![a-z])arn(?![a-z])|instance_profile")  # and so not account_admin
_TOO_DEEP = "its values nest, or refer to one another, too deeply"

Found = Resource | Problem | Notice


class UnderCondition(NamedTuple):
    origin: Origin
    unknown: str  # decides whether the resource, or one of its blocks, is there


class MissingSource(NamedTuple):
    """The resources of a state whose addresses start like this have no source here."""

    address: str


def resources_below(root: ModuleScope) -> Iterator[Found | UnderCondition | MissingSource]:
    """The resources of a module and of all that it calls. Raises `OutOfSteps`."""
    reported: set[Module] = set()
    for scope in (pending := [root]):
        if scope.module not in reported:
            reported.add(scope.module)
            yield from scope.module.problems
        for address, block in scope.module.blocks.items():
            origin = block.origin._replace(address=scope.address_of(address))
            try:
                if block.type == "module":
                    yield from _call(scope, address, origin, pending)
                elif block.type in ("resource", "data"):
                    yield from _resources(scope, address, origin)
            except OutOfSteps:
                raise
            except (v.Fault, Refusal, RecursionError) as failure:
                if block.type != "data":  # one that fails is a problem wherever it is used
                    yield _problem(origin, failure)
                    yield MissingSource(origin.address)


def _problem(origin: Origin, failure: Exception) -> Problem:
    cause = _TOO_DEEP if isinstance(failure, RecursionError) else failure
    message = f"cannot tell how many of these there are: {cause}"
    return Problem(origin, "refused", message, getattr(failure, "advice", ""))


def _call(
    scope: ModuleScope, address: str, origin: Origin, pending: list[ModuleScope]
) -> Iterator[Found | MissingSource]:
    is_near = scope.run.root.uses_databricks
    if not scope.run.modules.call_may_govern(scope.module, scope.module.blocks[address], is_near):
        yield Notice(origin, "passed over: this module makes nothing in Databricks", verbose=True)
        return
    for instance in scope.instances(address):
        try:
            pending.append(scope.called(instance))
        except OutOfSteps:
            raise
        except Refusal as refusal:
            yield refusal.at(origin)
            yield MissingSource(origin.address)
            return


def _resources(
    scope: ModuleScope, address: str, origin: Origin
) -> Iterator[Found | UnderCondition]:
    block = scope.module.blocks[address]
    type_, is_data = block.labels[0].removeprefix("databricks_"), block.type == "data"
    if _runs_governance(block):
        advice = "Write what it does as a resource, or in a SQL file."
        yield Problem(origin, "unsupported", "this runs a command that bears on access", advice)
    if not block.labels[0].startswith("databricks_"):
        return
    if not (_LOOKED_UP.fullmatch(type_) if is_data else type_ in READERS):
        # The reader judges it by the names of its attributes alone.
        yield Resource(type_, is_data, Record(dict.fromkeys(field_names(block), True), origin))
        return
    for instance in scope.instances(address):
        origin = origin._replace(address=instance.address)
        yield Resource(type_, is_data, Record(_fields(scope, instance, type_), origin))
        doubts = [each.turn.doubt for each in (*scope.calls, instance)]
        doubts += [scope.doubt_in(instance, name) for name in field_names(block)]
        if doubt := next(filter(None, doubts), ""):
            yield UnderCondition(origin, doubt)


def _runs_governance(block: x.Block) -> bool:
    commands = [each for each in block.blocks if each.type == "provisioner"]
    commands = [block] if _RUNS_COMMANDS.fullmatch(block.labels[0]) else commands
    text = " ".join(map(x.texts_in, commands))
    return bool(text) and bool(mentions_governance(text) or _COMMAND_THAT_GOVERNS.search(text))


def _fields(scope: ModuleScope, instance: BlockInstance, type_: str) -> dict[str, Any]:
    fields = {}
    iam = re.fullmatch(r"\w+_iam_(user|group|service_principal)_v2", type_)
    filled_in = ("id", *_IDS.get(iam[1] if iam else type_, ()), *([f"{iam[1]}_id"] if iam else ()))
    for name in dict.fromkeys((*field_names(instance.block), *filled_in)):
        try:
            value = (scope.attribute if name in filled_in else scope.written)(instance, name)
            scope.run.budget.spend(v.size_of(value) // 4)
            fields[name] = _plain(name, value, scope.run.secrets)
        except OutOfSteps:
            raise
        except RecursionError:
            fields[name] = failed(Refusal(_TOO_DEEP))
        except (v.Fault, Refusal) as failure:
            fields[name] = failed(failure)
    recorded = scope.recorded(instance) if scope.run.recorded else {}
    return {k: recorded[k] for k in _FROM_A_STATE if k in recorded} | {
        name: value for name, value in fields.items() if value is not None
    }


def _plain(key: str, value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {name: _plain(name, each, secrets) for name, each in value.items()}
    if isinstance(value, v.Unresolved) and _NAMES.fullmatch(key) and not value.is_doubtful:
        value = v.sample_of(value, list)
    if isinstance(value, list):
        return [
            _plain(key.removesuffix("s") if _NAMES.fullmatch(key) else key, e, secrets)
            for e in value
        ]
    if secrets.are_in(value.name if isinstance(value, v.Unresolved) else value):
        return SENSITIVE
    if name := v.unknown_in(value):
        is_cloud_role = key == "role" and _CLOUD_ROLE.search(v.text_of(value))
        if (_NAME.fullmatch(key) or is_cloud_role) and not isinstance(value, v.Lazy):
            return v.text_of(value)
        return Withheld(f"depends on {name}, which has no value", advice_for(name))
    return v.text_of(value) if isinstance(value, float) else value


def advice_for(name: str) -> str:
    return f"Give it with {unknowns.how_to_give(name)}."
