"""Tags, governed tags and policies, for reading. Without them an import would lose every mask."""

from typing import Any

from fastapi import APIRouter

from policycore.language.conditions import ALWAYS
from policycore.language.printing import condition_sql
from policycore.metastore import names
from policycore.metastore.objects import Policy
from policycore.server import ordered
from policycore.server.calls import Calling
from policycore.server.catalog import finding, ids
from policycore.server.catalog.infos import Info, argument
from policycore.server.catalog.pages import Paging, page
from policycore.server.refusals import Refused
from policycore.unknowns import split_dots

_POLICY_TYPES = {"mask": "column_mask", "filter": "row_filter", "grant": "grant", "deny": "deny"}

router = APIRouter()
elsewhere = APIRouter()  # what is not under /unity-catalog


@router.get("/entity-tag-assignments/{entity_type}/{entity_name:path}/tags")
def list_tags(entity_type: str, entity_name: str, call: Calling, pager: Paging) -> dict[str, Any]:
    with call.viewing("describe", name=entity_name) as view:
        if entity_type == "columns":
            parts = split_dots(entity_name)
            table = finding.find(view, "TABLE", ".".join(parts[:3]))
            tags = view.facts.column_tags(table).get(".".join(parts[3:]).lower(), {})
        else:
            kind = finding.kind_named(entity_type.removesuffix("s"))
            tags = view.facts.tags(finding.find(view, kind, entity_name))
    entity = {"entity_type": entity_type, "entity_name": entity_name}
    return page(
        pager,
        "tag_assignments",
        pager.rest_of(list(tags)),
        lambda key: entity | {"tag_key": key, "tag_value": tags[key]},
    )


@elsewhere.get("/api/2.1/tag-policies")
def list_governed_tags(call: Calling, pager: Paging) -> dict[str, Any]:
    with call.viewing("list", kind="GOVERNED TAG") as view:

        def described(tag: str) -> Info:
            values = sorted(filter(None, view.facts.allowed_values(tag)))
            return {
                "id": ids.of(view.estate, tag),
                "tag_key": names.plain(tag),
                "description": view.comment(tag),
                "values": [{"name": each} for each in values],
            }

        tags = pager.rest_of(ordered.children(view.estate, None, "GOVERNED TAG"))
        seen = (each for each in tags if finding.is_visible(view, each))
        return page(pager, "tag_policies", seen, described)


@router.get("/policies/{securable_type}/{full_name}")
def list_policies(
    securable_type: str, full_name: str, call: Calling, pager: Paging
) -> dict[str, Any]:
    """Those that were created on the securable itself."""
    with call.viewing("show_policies", resource=full_name) as view:
        scope = finding.find(view, finding.kind_named(securable_type), full_name)
        if not view.holds("sees_policies", scope):
            raise Refused(403, f"User cannot read the policies of {view.estate.describe(scope)}")
        # A policy does nothing once everyone that it was for has been dropped.
        named = {each.name: each for each in view.facts.policies(scope) if each.to}
        kind = view.estate.kind_of(scope)
    return page(pager, "policies", pager.rest_of(sorted(named)), lambda n: _policy(named[n], kind))


def _policy(policy: Policy, scope_kind: str) -> Info:
    options: Info = {"privileges": list(map(finding.as_enum, policy.privileges))}
    if policy.function:
        using = [argument(each, "alias") for each in policy.arguments]
        options = {"function_name": names.plain(policy.function), "using": using}
        options |= {"on_column": policy.on_column} if policy.is_mask else {}
    policy_type = _POLICY_TYPES[policy.effect]
    return {
        "name": policy.name,
        "on_securable_type": finding.as_enum(scope_kind),
        "on_securable_fullname": names.plain(policy.securable),
        "for_securable_type": finding.as_enum(policy.for_kind),
        "policy_type": f"POLICY_TYPE_{policy_type.upper()}",
        "to_principals": policy.to,
        "except_principals": policy.exempt,
        "when_condition": None if policy.when == ALWAYS else condition_sql(policy.when),
        "match_columns": [
            {"condition": condition_sql(condition), "alias": alias or None}
            for condition, alias in policy.matches
        ],
        policy_type: options,
    }
