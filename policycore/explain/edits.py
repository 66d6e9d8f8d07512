"""A fix in the format in which the user keeps that part of the estate."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from policycore.errors import Origin
from policycore.explain.explanation import Edit
from policycore.language import statements as s
from policycore.metastore import names
from policycore.metastore.apply import parse_proposal
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Grant

SQL = "SQL"

_TERRAFORM, _BUNDLE, _DBT = "Terraform", "bundle YAML", "dbt"

# The address in an origin, such as `databricks_grant.x`, tells which format the source has.
_ADDRESSES = {
    _TERRAFORM: re.compile(r"(?:^|\.)databricks_\w+\."),
    _BUNDLE: re.compile(r"^resources\.(?!jobs|pipelines|apps)"),
    _DBT: re.compile(r"^(?:model|seed|snapshot)\."),
}
_JINJA = re.compile(r"\{[{%#]")  # dbt would run it, in any string of its YAML
_TYPE = re.compile(r"(?:^|\.)databricks_(\w+)\.")
# The attribute by which a grant names each namespace, where that is not its name in lower case.
_ATTRIBUTES = {"CONNECTION": "foreign_connection", "SERVICE CREDENTIAL": "credential"}
_VARIABLE = re.compile(r"<(var\.[\w-]+)>")
_NEW_PRINCIPAL = re.compile(r"<((?:data\.)?databricks_service_principal\.[\w-]+)(?:\([\w-]*\))?>")


class _FixStep(NamedTuple):
    """One statement of a fix, as it is handed to the writer of a format."""

    estate: Estate
    statement: s.Statement
    sql: str
    securable: str  # its stored name, or "" if the statement is about a group
    home: Origin  # the place in the source where the statement belongs

    @property
    def is_declared_at_home(self) -> bool:
        """Whether the resource or model at `home` is what creates the securable."""
        found = self.estate.facts.securable(self.securable)
        return bool(found and not found.is_assumed and found.origin.address == self.home.address)

    @property
    def grants(self) -> list[Grant]:
        """Those that the securable has already."""
        return self.estate.facts.grants_on(self.securable)


def format_at(origin: Origin) -> str:
    if not origin.address:
        return SQL
    return next((name for name, each in _ADDRESSES.items() if each.search(origin.address)), SQL)


def is_kept_in_sql(estate: Estate, principal: str) -> bool:
    found = estate.facts.principal(principal)
    return found is None or format_at(found.origin) == SQL


def edits_for(estate: Estate, statements: Iterable[str]) -> list[Edit]:
    """One for each statement, which stays SQL where the format cannot say it."""
    return [_edit(estate, sql) or Edit(SQL, None, "", sql) for sql in statements]


def _edit(estate: Estate, sql: str) -> Edit | None:
    match parse_proposal(sql):
        case [s.Grant(to_recipient=False) | s.Revoke(to_recipient=False) | s.Bind() as statement]:
            kind = names.default_kind(statement.target.kind)
            securable = names.identify(kind, statement.target.parts)
            home = _home(estate, securable, statement)
        case [s.AlterGroup(add=True) as statement]:
            securable, group = "", estate.facts.principal(statement.group)
            home = group.origin if group and group.kind == "GROUP" else None
        case _:
            return None
    if home is None or (form := format_at(home)) == SQL:
        return None
    if isinstance(statement, s.Revoke):
        privileges = statement.privileges
        spelt = map(str.lower, privileges) if form == _DBT else _api_spelling(privileges)
        return Edit(form, home, f"take {', '.join(spelt)} from {statement.grantee}", "")
    write = {_TERRAFORM: _for_terraform, _BUNDLE: _for_bundle, _DBT: _for_dbt}[form]
    return write(_FixStep(estate, statement, sql, securable, home))


def _home(estate: Estate, securable: str, statement: s.Statement) -> Origin | None:
    """The best place for a new grant: by the grantee's, or else anyone's, or else the object."""
    if isinstance(statement, s.Grant | s.Revoke):
        granted = estate.facts.privileges_granted_on(securable)
        own = [privilege for privilege, grantee in granted if grantee == statement.grantee]
        if privileges := [each for each in statement.privileges if each in own][:1] or own:
            grants = (estate.facts.grant(securable, e, statement.grantee) for e in privileges)
            return min(each.origin for each in grants if each)
    if first := estate.facts.first_grant_at(securable):
        return first
    return estate.facts.created_at(securable) if estate.kind_of(securable) else None


def _for_bundle(step: _FixStep) -> Edit | None:
    statement = step.statement
    # A bundle grants only on what it deploys, and has no way to write `${` as text.
    if not (isinstance(statement, s.Grant) and step.is_declared_at_home) or "${" in step.sql:
        return None
    privileges = ", ".join(_api_spelling(statement.privileges))
    if any(each.grantee == statement.grantee for each in step.grants):
        advice = f"add {privileges} to the privileges of {statement.grantee}"
        return Edit(_BUNDLE, step.home, advice, "")
    text = f"- principal: {_json_quoted(statement.grantee)}\n  privileges: [{privileges}]"
    return Edit(_BUNDLE, step.home, "add under grants", text)


def _for_dbt(step: _FixStep) -> Edit | None:
    statement = step.statement
    if not isinstance(statement, s.Grant) or _JINJA.search(step.sql):
        return None
    if names.split(step.securable)[0] != "TABLE" or not step.is_declared_at_home:
        text = f"on-run-end:\n  - {_json_quoted(step.sql.removesuffix(';'))}"
        return Edit(_DBT, None, "add to dbt_project.yml", text)
    # With `+` the grantee joins those of the project's and the folder's configuration.
    grantees = _json_quoted([statement.grantee])
    grants = [f"{_json_quoted(f'+{each.lower()}')}: {grantees}" for each in statement.privileges]
    model = step.estate.facts.created_at(step.securable)
    if model.file.endswith(".sql"):
        text = f"{{{{ config(grants={{{', '.join(grants)}}}) }}}}"
        return Edit(_DBT, model, "add at the end", text)
    lines = ["config:", "  grants:", *(f"    {each}" for each in grants)]
    return Edit(_DBT, model, "add to its properties", "\n".join(lines))


def _for_terraform(step: _FixStep) -> Edit | None:
    match step.statement:
        case s.Grant() as grant:
            return _terraform_grant(step, grant)
        case s.Bind() as bind if bind.workspace.isdigit():
            mode = "BINDING_TYPE_READ_ONLY" if bind.read_only else "BINDING_TYPE_READ_WRITE"
            return _terraform_binding(step, bind.workspace, mode)
        case s.AlterGroup() as join:
            return _terraform_membership(step, join)
    return None


def _terraform_grant(step: _FixStep, grant: s.Grant) -> Edit | None:
    securable, existing = step.securable, step.grants
    privileges = _api_spelling(grant.privileges)
    attributes = {"principal": _hcl_string(grant.grantee), "privileges": _json_quoted(privileges)}
    is_kept_here = any(each.origin == step.home for each in existing)
    if is_kept_here and any(each.grantee == grant.grantee for each in existing):
        advice = f"add {', '.join(privileges)} to the privileges of {grant.grantee}"
        return Edit(_TERRAFORM, step.home, advice + _caution(step), "")
    # `databricks_grants` takes away what it does not list, so a resource beside it would not last.
    if is_kept_here and _TYPE.findall(step.home.address)[-1] == "grants":
        return Edit(_TERRAFORM, step.home, f"add{_caution(step)}", _hcl_block("grant", attributes))
    if securable == names.METASTORE:  # it is named by an ID that we do not keep
        return None
    kind = step.estate.kind_of(securable)
    if kind not in ("MODEL", *_ATTRIBUTES, "STORAGE CREDENTIAL"):
        kind = names.split(securable)[0]
    key = _ATTRIBUTES.get(kind, kind.lower().replace(" ", "_"))
    attributes = {key: _hcl_string(names.plain(securable)), **attributes}
    return _resource(step, "grant", [names.plain(securable), grant.grantee], attributes)


def _caution(step: _FixStep) -> str:
    is_shared = step.home.address.startswith("module.") or "[" in step.home.address
    return ", through the values that this loop or module is given" if is_shared else ""


def _terraform_binding(step: _FixStep, workspace: str, mode: str) -> Edit:
    for binding in step.estate.facts.bindings(step.securable):
        if binding.workspace == workspace:
            return Edit(_TERRAFORM, binding.origin, f"set binding_type = {_json_quoted(mode)}", "")
    name, kind = names.plain(step.securable), step.estate.kind_of(step.securable)
    attributes = {
        "securable_name": _hcl_string(name),
        "securable_type": _json_quoted(_ATTRIBUTES.get(kind, kind.lower().replace(" ", "_"))),
        "workspace_id": workspace,
        "binding_type": _json_quoted(mode),
    }
    return _resource(step, "workspace_binding", [name, workspace], attributes)


def _terraform_membership(step: _FixStep, join: s.AlterGroup) -> Edit | None:
    ((_, member),) = join.members
    known = step.estate.facts.principal(member)
    addresses = step.home.address, known.origin.address if known else ""
    if not all(re.match(r"databricks_(group|user|service_principal)\.", e) for e in addresses):
        return None
    group_id, member_id = (f"{_hcl_escaped(each)}.id" for each in addresses)
    attributes = {"group_id": group_id, "member_id": member_id}
    return _resource(step, "group_member", [join.group, member], attributes)


def _resource(step: _FixStep, type_: str, about: list[str], attributes: dict[str, str]) -> Edit:
    label = re.sub(r"^(?=\d)|[^a-z0-9]+", "_", "_".join(about).lower())
    text = _hcl_block(f'resource "databricks_{type_}" "{label}"', attributes)
    is_in_module = step.home.address.startswith("module.")
    advice = "add, in the root module that calls this one" if is_in_module else "add beside it"
    return Edit(_TERRAFORM, step.home, advice, text)


def _hcl_block(heading: str, attributes: dict[str, str]) -> str:
    width = max(map(len, attributes))
    lines = (f"  {name:<{width}} = {value}" for name, value in attributes.items())
    return "\n".join([f"{heading} {{", *lines, "}"])


def _hcl_string(text: str) -> str:
    """An unknown value is written as the reference that it stands for."""
    text = _VARIABLE.sub(r"${\1}", _hcl_escaped(_json_quoted(text)))
    return _NEW_PRINCIPAL.sub(r"${\1.application_id}", text)


def _hcl_escaped(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def _json_quoted(value: str | list[str]) -> str:
    """HCL, YAML and Jinja all accept JSON's quoting."""
    return json.dumps(value, ensure_ascii=False)


def _api_spelling(privileges: tuple[str, ...]) -> list[str]:
    return [each.replace(" ", "_") for each in privileges]
