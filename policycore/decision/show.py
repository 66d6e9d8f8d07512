"""SHOW GRANTS, CATALOGS, SCHEMAS and TABLES. If `asker` is None, every row is shown."""

from typing import NamedTuple

from policycore.decision.requests import parse_resource, resolve_resource
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.unknowns import split_dots


class GrantRow(NamedTuple):
    """An inherited row names the catalog or schema on which it was granted."""

    principal: str
    actionType: str
    objectType: str
    objectKey: str


class TableRow(NamedTuple):
    database: str
    tableName: str
    isTemporary: bool = False


def grants(estate: Estate, resource: str, asker: str | None, workspace: str) -> list[GrantRow]:
    return grants_on(estate, resolve_resource(estate, "SHOW GRANTS", resource), asker, workspace)


def grants_on(estate: Estate, securable: str, asker: str | None, workspace: str) -> list[GrantRow]:
    facts = estate.facts
    rows = [row[1:] for row in estate.evaluator.ask("listed_grant", securable, None, None, None)]
    rows += [each[:3] for each in facts.share_grants(securable) + facts.unknown_grants(securable)]
    rows += [(on, f"DENIED_{what}", who) for on, what, who, _ in facts.denials_on(securable)]
    return sorted(
        GrantRow(grantee.removeprefix(names.RECIPIENT), privilege, *names.split(scope))
        for scope, privilege, grantee in rows
        if asker is None
        or estate.evaluator.holds("sees_grant", asker, securable, grantee, workspace)
    )


def children(estate: Estate, container: str | None, asker: str | None, workspace: str) -> list[str]:
    """The catalogs, schemas or tables in a container that the asker may describe."""
    namespace = ("CATALOG", "SCHEMA", "TABLE")[len(split_dots(container)) if container else 0]
    found = described(estate, container, namespace, asker, workspace)
    return [split_dots(name)[-1] for name in found]


def described(
    estate: Estate, container: str | None, namespace: str, asker: str | None, workspace: str
) -> list[str]:
    """The securables of one namespace in a container that the asker may describe, sorted."""
    return sorted(
        name
        for name in estate.facts.children(container)
        if names.split(name)[0] == namespace and may_describe(estate, name, asker, workspace)
    )


def may_describe(estate: Estate, securable: str, asker: str | None, workspace: str) -> bool:
    """Whether it exists, and the asker may see its name, columns, comments and tags."""
    if estate.kind_of(securable) in (None, "DROPPED TABLE"):
        return False
    holds = estate.evaluator.holds
    return asker is None or holds("may", asker, "DESCRIBE", securable, workspace, "serverless")


def schemas(estate: Estate, catalog: str, asker: str | None, workspace: str) -> list[str]:
    return children(estate, _container(estate, "CATALOG", catalog), asker, workspace)


def tables(estate: Estate, schema: str, asker: str | None, workspace: str) -> list[TableRow]:
    container = _container(estate, "SCHEMA", schema)
    database = split_dots(container)[-1]
    return [TableRow(database, name) for name in children(estate, container, asker, workspace)]


def storage_location(estate: Estate, name: str) -> str | None:
    securable = resolve_resource(estate, "DESCRIBE", name)
    if own := estate.facts.location(securable):
        return own
    found = estate.evaluator.answers("lands_in", securable, None)
    return min(found, default=None) if estate.kind_of(securable) else None


def _container(estate: Estate, kind: str, name: str) -> str:
    return resolve_resource(estate, "DESCRIBE", parse_resource(name)._replace(kind=kind))
