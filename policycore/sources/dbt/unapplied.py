"""Governance in a project that no build runs, or that changes how a build applies it."""

import re
from collections.abc import Iterator

from policycore.errors import Origin, Problem
from policycore.sources.dbt.build import Build
from policycore.sources.dbt.configs import GOVERNING
from policycore.sources.dbt.macros import JinjaBlock, Macros, governs, plain_name
from policycore.sources.dbt.nodes import KINDS, DbtNode

# Macros of dbt and dbt-databricks. One of the project's own by such a name takes its place.
_APPLIES_GOVERNANCE = re.compile(
    r"apply_(grants|tags|column_tags|column_masks|row_filter)|get_(grant|revoke|show_grant)_sql"
    r"|(get_dcl_statement_list|call_dcl_statements|should_revoke|copy_grants|run_hooks)"
    r"|alter_set_(tags|column_tags|column_mask|row_filter)|get_create_row_filter_clause"
)
_FOR_ANOTHER_WAREHOUSE = re.compile(
    r"(athena|bigquery|clickhouse|dremio|duckdb|fabric|oracle|postgres|redshift|snowflake"
    r"|sqlserver|synapse|trino)__"
)


def unapplied(build: Build) -> Iterator[Problem]:
    macros, nodes = build.values.renderer.macros, [*build.nodes, *build.disabled]
    templates = {node.code for node in nodes if node.language == "sql"}
    templates |= {hook.sql for n in nodes for hooks in n.config.hooks.values() for hook in hooks}
    templates |= {each.hook.sql for each in build.operations}
    own = [
        block
        for name, block in macros.by_package.get(macros.root, {}).items()
        if not _FOR_ANOTHER_WAREHOUSE.match(name)
    ]
    overriding = [each for each in own if _APPLIES_GOVERNANCE.fullmatch(plain_name(each))]
    governing = [each for each in own if each not in overriding and macros.may_govern(each.body)]
    if governing or overriding:
        templates |= {each.body for each in macros.called.values()}
        called = {*macros.called, *(block.source for block in macros.reachable(templates))}
        idle = [each for each in governing if each.source not in called]
        helpers = {b.source for e in idle for b in macros.reachable([e.body]) if b.name != e.name}
        yield from map(_never_called, [e for e in idle if e.source not in helpers] or idle)
        # One that the project itself calls is a helper, and only happens to have that name.
        yield from (_overrides(each) for each in overriding if each.source not in called)
    yield from dict.fromkeys(filter(None, (_custom(node, macros) for node in build.nodes)))
    for text, place in build.never_run:
        if governs(text):
            message = "this file holds SQL that bears on access, and dbt never runs it"
            advice = "Move it to a hook, or to a folder that is not dbt's."
            yield Problem(place.origin(), "unsupported", message, advice)


def _origin(block: JinjaBlock) -> Origin:
    return block.place.origin(f"macro.{block.package}.{block.name}")


def _overrides(block: JinjaBlock) -> Problem:
    message = f"the macro {block.name} replaces how dbt applies governance"
    return Problem(_origin(block), "unsupported", message, "dbt's own way is assumed.")


def _never_called(block: JinjaBlock) -> Problem:
    message = f"the macro {block.name} bears on access, and no model or hook calls it"
    advice = f"If it is run with `dbt run-operation`, give --var dbt.operations={block.name}."
    return Problem(_origin(block), "unsupported", message, advice)


def _custom(node: DbtNode, macros: Macros) -> Problem | None:
    name, block = node.materialized, macros.materializations.get(node.materialized)
    if block and name in KINDS and block.package != macros.root:
        return None  # a package cannot replace one of dbt's own
    if node.resource_type == "source" or (name in KINDS and not block):
        return None
    is_governed = any(key in node.config.places for key in GOVERNING if _is_set(node, key))
    if not (is_governed or (block and macros.may_govern(block.body))):
        return None
    message = f"cannot tell what governance the custom materialization {name} applies"
    origin = block.place.origin() if block else node.origin()
    return Problem(
        origin, "unsupported", message, f"It is taken to act as dbt's {node.kind.lower()}."
    )


def _is_set(node: DbtNode, key: str) -> bool:
    config = node.config
    return bool(config.grants if key == "grants" else config.values.get(key))
