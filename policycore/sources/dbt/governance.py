"""A node's grants, tags, masks and row filter, as dbt-databricks applies them."""

from collections.abc import Iterator
from typing import Any

from policycore.errors import Origin, Problem, Refusal
from policycore.language import statements as s
from policycore.language.parser import Item, parse
from policycore.language.quoting import split_name
from policycore.language.variables import Variables
from policycore.metastore.names import LEGACY_CATALOG
from policycore.sources.dbt.build import Build
from policycore.sources.dbt.configs import listed
from policycore.sources.dbt.nodes import DbtNode, NodeColumn
from policycore.sources.records import spelled

_TABLES = ("table", "incremental")
_MASKABLE = (*_TABLES, "streaming_table")
_FILTERABLE = (*_MASKABLE, "materialized_view", "snapshot")
_UNTAGGED = ("seed", "function", "source")
_FLAG_ADVICE = "Set `use_materialization_v2: true` under `flags:` in dbt_project.yml."


def grants(node: DbtNode) -> Iterator[Item]:
    """Once a node has any `grants`, dbt revokes all that they do not list, of every privilege."""
    if not node.config.grants or node.resource_type == "source":
        return
    listed_ = set()
    for written, grantees in node.config.grants.items():
        privilege = {"ALL": "ALL PRIVILEGES"}.get(spelled(written), spelled(written))
        for name, place in grantees.items():
            grantee = name[1:-1] if name[:1] == "`" == name[-1:] else name
            listed_.add((privilege, grantee))
            yield s.Grant(node.target, (privilege,), grantee, origin=node.origin(place))
    origin = node.origin(node.config.places["grants"])
    yield s.ReplaceGrants(node.target, frozenset(listed_), origin=origin)


def tags(node: DbtNode, build: Build) -> Iterator[Item]:
    """dbt only ever sets tags: one that it no longer lists stays."""
    own = node.config.values.get("databricks_tags"), node.config.places.get("databricks_tags"), None
    of_columns = [
        (each.properties.get("databricks_tags"), each.place.then("databricks_tags"), each.name)
        for each in node.columns
        if "databricks_tags" in each.properties
    ]
    for written, place, column in (each for each in (own, *of_columns) if each[0]):
        origin = node.origin(place)
        if node.resource_type in _UNTAGGED or (column and node.kind == "METRIC VIEW"):
            sort = f"the columns of a {node.materialized}" if column else f"a {node.materialized}"
            build.values.notice(origin, f"dbt-databricks sets no tags on {sort}")
        elif isinstance(written, dict):
            pairs = tuple((str(k), "" if v is None else str(v)) for k, v in written.items())
            yield s.SetTags(node.target, pairs, column, origin=origin)
        else:
            yield Problem(origin, "syntax", "databricks_tags must be a mapping")


def protections(node: DbtNode, build: Build) -> Iterator[Item]:
    for column in node.columns:
        config = column.properties.get("config")
        for key in ("column_mask", "databricks_tags") if isinstance(config, dict) else ():
            if key in config:  # type: ignore[operator]
                message = f"dbt-databricks ignores {key} under a column's `config:`"
                origin = node.origin(column.place.then(key))
                yield Problem(origin, "refused", message, "Put it beside the column's name.")
        if column.properties.get("column_mask"):
            origin = node.origin(column.place.then("column_mask"))
            try:
                yield _mask(node, column, origin, build)
            except Refusal as refusal:
                yield refusal.at(origin)
    origin = node.origin(node.config.places.get("row_filter"))
    if (node.config.values.get("row_filter") or {}).get("function"):
        try:
            yield _row_filter(node, origin, build)
        except Refusal as refusal:
            yield refusal.at(origin)
    elif node.materialized in _TABLES and node.language == "sql" and not _is_legacy(node):
        yield s.SetRowFilter(node.target, None, origin=origin)  # dbt drops one that it did not set


def _is_legacy(node: DbtNode) -> bool:
    return node.database.lower() == LEGACY_CATALOG


def _mask(node: DbtNode, column: NodeColumn, origin: Origin, build: Build) -> s.Statement:
    written = column.properties["column_mask"]
    if not (isinstance(written, dict) and written.get("function")):
        raise Refusal("column_mask must be a mapping with a function", kind="syntax")
    if node.materialized not in _MASKABLE:
        advice = "It masks tables, incremental models and streaming tables. Use a post-hook."
        raise Refusal(f"dbt-databricks sets no column_mask on a {node.materialized}", advice)
    function = _function(node, written["function"], build.values.renderer.target["database"])
    use = s.FunctionUse(function, _arguments(written.get("using_columns")))
    mask = s.SetMask(node.target, use, column.name, origin=origin)
    return _under_flag(mask, "column_mask", node, build) if node.materialized in _TABLES else mask


def _row_filter(node: DbtNode, origin: Origin, build: Build) -> s.Statement:
    written = node.config.values["row_filter"]
    if node.materialized not in _FILTERABLE:
        raise Refusal(f"dbt-databricks sets no row_filter on a {node.materialized}")
    if not (columns := listed(written.get("columns"))):
        raise Refusal("row_filter needs its columns", kind="syntax")
    arguments = tuple(s.Argument("column", str(each).strip("`")) for each in columns)
    use = s.FunctionUse(_function(node, written["function"], None), arguments)
    filter_ = s.SetRowFilter(node.target, use, origin=origin)
    is_python = node.language == "python"
    return (
        _under_flag(filter_, "a Python model's row_filter", node, build) if is_python else filter_
    )


def _under_flag(statement: s.Statement, what: str, node: DbtNode, build: Build) -> s.Statement:
    is_on = node.config.flag("use_materialization_v2", build.uses_materialization_v2)
    if is_on is None:
        doubt = "a manifest does not tell whether use_materialization_v2 is on"
        advice = "Load the project, or leave the manifest in its target folder."
        return s.Perhaps(statement, doubt, advice, origin=statement.origin)
    if not is_on:
        raise Refusal(f"dbt-databricks ignores {what} without use_materialization_v2", _FLAG_ADVICE)
    return statement


def _function(node: DbtNode, written: Any, catalog: str | None) -> s.Ref:
    """A bare name lies beside the node. `catalog` completes a name of two parts."""
    parts = split_name(str(written).strip()) or ()
    if len(parts) == 1:
        parts = (node.database, node.schema, *parts)
    elif len(parts) == 2 and catalog:
        parts = (catalog, *parts)
    if len(parts) != 3:
        advice = "Write its name alone, or with both its catalog and its schema."
        raise Refusal(f"dbt-databricks cannot use the function {str(written)[:80]}", advice)
    return s.Ref("FUNCTION", parts)


def _arguments(written: Any) -> tuple[s.Argument, ...]:
    """`using_columns` is SQL: columns and constants, with commas between them."""
    if not written:
        return ()
    frame = f"ALTER TABLE t ALTER COLUMN c SET MASK f USING COLUMNS ({written})"
    match list(parse(frame, "", Variables({}))):
        case [s.SetMask(use=s.FunctionUse(arguments=arguments))]:
            return arguments
    raise Refusal("using_columns must be text that lists columns and constants", kind="syntax")
