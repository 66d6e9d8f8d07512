"""A fix as Terraform."""

import re

from policycore.explain.edits.fix_step import FixStep, api_spelling, json_quoted, removal
from policycore.explain.explanation import Edit
from policycore.language import statements as s
from policycore.metastore import names

FORMAT = "Terraform"

_TYPE = re.compile(r"(?:^|\.)databricks_(\w+)\.")
# The attribute by which a grant names each namespace, where that is not its name in lower case.
_ATTRIBUTES = {"CONNECTION": "foreign_connection", "SERVICE CREDENTIAL": "credential"}
_VARIABLE = re.compile(r"<(var\.[\w-]+)>")
_NEW_PRINCIPAL = re.compile(r"<((?:data\.)?databricks_service_principal\.[\w-]+)(?:\([\w-]*\))?>")


def edit(step: FixStep) -> Edit | None:
    match step.statement:
        case s.Revoke() as revoke:
            return Edit(FORMAT, step.home, removal(revoke, api_spelling(revoke.privileges)), "")
        case s.Grant() as grant:
            return _grant(step, grant)
        case s.Bind() as bind if bind.workspace.isdigit():
            mode = "BINDING_TYPE_READ_ONLY" if bind.read_only else "BINDING_TYPE_READ_WRITE"
            return _binding(step, bind.workspace, mode)
        case s.AlterGroup() as join:
            return _membership(step, join)
    return None


def _grant(step: FixStep, grant: s.Grant) -> Edit | None:
    securable, existing = step.securable, step.grants
    privileges = api_spelling(grant.privileges)
    attributes = {"principal": _string(grant.grantee), "privileges": json_quoted(privileges)}
    is_kept_here = any(each.origin == step.home for each in existing)
    if is_kept_here and any(each.grantee == grant.grantee for each in existing):
        advice = f"add {', '.join(privileges)} to the privileges of {grant.grantee}"
        return Edit(FORMAT, step.home, advice + _caution(step), "")
    # `databricks_grants` takes away what it does not list, so a resource beside it would not last.
    if is_kept_here and _TYPE.findall(step.home.address)[-1] == "grants":
        return Edit(FORMAT, step.home, f"add{_caution(step)}", _block("grant", attributes))
    if securable == names.METASTORE:  # it is named by an ID that we do not keep
        return None
    kind = step.estate.kind_of(securable)
    kind = (
        kind if kind in ("MODEL", *_ATTRIBUTES, "STORAGE CREDENTIAL") else names.split(securable)[0]
    )
    key = _ATTRIBUTES.get(kind, kind.lower().replace(" ", "_"))
    attributes = {key: _string(names.plain(securable)), **attributes}
    return _resource(step, "grant", [names.plain(securable), grant.grantee], attributes)


def _caution(step: FixStep) -> str:
    is_shared = step.home.address.startswith("module.") or "[" in step.home.address
    return ", through the values that this loop or module is given" if is_shared else ""


def _binding(step: FixStep, workspace: str, mode: str) -> Edit:
    for binding in step.estate.facts.bindings(step.securable):
        if binding.workspace == workspace:
            return Edit(FORMAT, binding.origin, f"set binding_type = {json_quoted(mode)}", "")
    name, kind = names.plain(step.securable), step.estate.kind_of(step.securable)
    attributes = {
        "securable_name": _string(name),
        "securable_type": json_quoted(_ATTRIBUTES.get(kind, kind.lower().replace(" ", "_"))),
        "workspace_id": workspace,
        "binding_type": json_quoted(mode),
    }
    return _resource(step, "workspace_binding", [name, workspace], attributes)


def _membership(step: FixStep, join: s.AlterGroup) -> Edit | None:
    ((_, member),) = join.members
    known = step.estate.facts.principal(member)
    addresses = step.home.address, known.origin.address if known else ""
    if not all(re.match(r"databricks_(group|user|service_principal)\.", e) for e in addresses):
        return None
    group_id, member_id = (f"{_escaped(each)}.id" for each in addresses)
    attributes = {"group_id": group_id, "member_id": member_id}
    return _resource(step, "group_member", [join.group, member], attributes)


def _resource(step: FixStep, type_: str, about: list[str], attributes: dict[str, str]) -> Edit:
    label = re.sub(r"^(?=\d)|[^a-z0-9]+", "_", "_".join(about).lower())
    text = _block(f'resource "databricks_{type_}" "{label}"', attributes)
    is_in_module = step.home.address.startswith("module.")
    advice = "add, in the root module that calls this one" if is_in_module else "add beside it"
    return Edit(FORMAT, step.home, advice, text)


def _block(heading: str, attributes: dict[str, str]) -> str:
    width = max(map(len, attributes))
    lines = (f"  {name:<{width}} = {value}" for name, value in attributes.items())
    return "\n".join([f"{heading} {{", *lines, "}"])


def _string(text: str) -> str:
    """An unknown value is written as the reference that it stands for."""
    text = _VARIABLE.sub(r"${\1}", _escaped(json_quoted(text)))
    return _NEW_PRINCIPAL.sub(r"${\1.application_id}", text)


def _escaped(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")
