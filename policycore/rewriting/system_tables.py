"""`information_schema` and the lineage tables of `system.access`, as the asker may see them.

The rows come from the facts, and are written into the rewritten SQL. What the facts do not hold,
such as times, is NULL. rules/topics/system_tables.dl says who sees which row.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from policycore.decision.requests import Request
from policycore.lineage import governed
from policycore.lineage.graph import Graph
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.rewriting import constant_rows
from policycore.rewriting.constant_rows import Row
from policycore.rewriting.dialects import Dialect
from policycore.sql.metric_yaml import MetricColumn
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import cited
from policycore.unknowns import split_dots

INFORMATION_SCHEMA = "information_schema"

_AUDIT = "created created_by last_altered last_altered_by"
_TABLE = "table_catalog table_schema table_name"
_TYPES = {
    "ordinal_position": "INT",
    "partition_index": "INT",
    "event_date": "DATE",
    **dict.fromkeys(("created", "last_altered", "event_time"), "TIMESTAMP"),
}
_LINEAGE_END = "table_full_name table_catalog table_schema table_name path type"


class _View(NamedTuple):
    columns: list[str]
    rows: Callable[["Visible"], Iterable[Row]]
    about: Callable[["Visible", str], Iterable[Row]] = lambda *_: ()  # those of one securable


class Visible:
    """What one asker sees of one catalog, or of all if that is `system`."""

    def __init__(self, estate: Estate, asker: Request, catalog: str = "system") -> None:
        self.estate, self.facts = estate, estate.facts
        self.asker, self._catalog = asker, catalog
        self.metrics = estate.facts.metrics

    def holds(self, rule: str, *subject: str) -> bool:
        asker = self.asker
        return self.estate.evaluator.holds(rule, asker.principal, *subject, asker.workspace)

    def securables(self, namespace: str) -> Iterator[str]:
        level = self.facts.children(None) if self._catalog == "system" else [self._catalog]
        for _ in range(names.depth(names.default_kind(namespace)) - 1):
            level = [child for each in level for child in self.facts.children(each)]
        for securable in sorted(level):
            if names.split(securable)[0] == namespace and self.holds("sees_record", securable):
                yield securable

    def definition(self, securable: str) -> str | None:
        body = self.facts.body(securable)
        return body.text.strip() if body and self.holds("sees_definition", securable) else None

    def metric_column(self, table: str, column: str) -> MetricColumn | None:
        details = self.metrics(table)
        return details.columns.get(column.lower()) if details else None

    def comment(self, securable: str, column: str = "") -> str | None:
        """The one that a statement set, or else the one in a metric view's YAML."""
        described = self.metric_column(securable, column) if column else self.metrics(securable)
        return self.facts.comment(securable, column) or (described.comment if described else None)

    def records(self, view: str, securable: str) -> Iterable[Row]:
        """The rows of a view of information_schema about something that the asker may DESCRIBE."""
        return VIEWS[view].about(self, securable)

    def record(self, view: str, securable: str) -> Row:
        """As `records`, of a view that has one row for each."""
        (row,) = self.records(view, securable)
        return row


def _named(columns: str, securable: str) -> dict[str, object]:
    return dict(zip(columns.split(), split_dots(names.plain(securable)), strict=False))


def _objects(
    namespace: str, name: str, others: str, details: Callable[[Visible, str], Iterable[Row]]
) -> _View:
    """Some rows for each securable of a namespace. A column called ..._owner holds its owner."""
    owners = [column for column in others.split() if column.endswith("_owner")]

    def about(visible: Visible, each: str) -> Iterator[Row]:
        shared = _named(name, each) | dict.fromkeys(owners, visible.facts.owner(each))
        shared["comment"] = visible.comment(each)
        return ({**shared, **row} for row in details(visible, each))

    def rows(visible: Visible) -> Iterator[Row]:
        return (row for each in visible.securables(namespace) for row in about(visible, each))

    return _View(f"{name} {others}".split(), rows, about)


def _one(_visible: Visible, _securable: str) -> list[Row]:
    return [{}]


def _table(visible: Visible, table: str) -> Iterator[Row]:
    kind, path = names.written_kind(visible.estate.kind_of(table)), visible.facts.location(table)
    spelled = {"TABLE": "EXTERNAL" if path else "MANAGED", "FOREIGN TABLE": "FOREIGN"}
    yield {
        "table_type": spelled.get(kind, kind.replace(" ", "_")),
        "is_insertable_into": "YES" if kind == "TABLE" else "NO",
        "commit_action": "PRESERVE",
        "storage_path": path,
    }


def _view(visible: Visible, view: str) -> Iterator[Row]:
    if visible.estate.kind_of(view).endswith("VIEW"):
        fixed = {"check_option": "NONE", "is_updatable": "NO", "is_insertable_into": "NO"}
        yield {**fixed, "view_definition": visible.definition(view)}


def _columns(visible: Visible, table: str) -> Iterator[Row]:
    columns = visible.facts.layout(table) or {}
    for position, (name, declared) in enumerate(columns.values()):
        yield {
            "column_name": name,
            "ordinal_position": position,
            "full_data_type": declared.lower() or None,
            "data_type": declared.replace("<", "(").partition("(")[0].strip().upper() or None,
            "comment": visible.comment(table, name),
        }
    # Where no source lists a table's columns, those that have a comment are still known.
    described = {} if columns else visible.facts.comments(table)
    yield from ({"column_name": name, "comment": text} for name, text in described.items() if name)


def _volume(visible: Visible, volume: str) -> Iterator[Row]:
    path = visible.facts.location(volume)
    yield {"volume_type": "EXTERNAL" if path else "MANAGED", "storage_location": path}


def _routine(visible: Visible, routine: str) -> Iterator[Row]:
    if (kind := visible.estate.kind_of(routine)) != "MODEL":
        yield _named("routine_catalog routine_schema routine_name", routine) | {
            "routine_type": kind,
            "routine_definition": visible.definition(routine),
            "security_type": "INVOKER" if visible.facts.runs_as_invoker(routine) else "DEFINER",
        }


def _location(visible: Visible, location: str) -> Iterator[Row]:
    credential = visible.facts.credential(location)
    yield {
        "url": visible.facts.location(location),
        "storage_credential_name": credential and names.plain(credential),
    }


def _privileges(namespace: str, name: str) -> _View:
    def grants(visible: Visible, securable: str) -> Iterator[Row]:
        rows = visible.estate.evaluator.ask("listed_grant", securable, None, None, None)
        for _, scope, privilege, grantee in rows:
            if visible.holds("sees_privilege_record", securable, grantee):
                yield {
                    "grantee": grantee,
                    "privilege_type": privilege.replace(" ", "_"),
                    "is_grantable": "NO",
                    "inherited_from": "NONE" if scope == securable else names.plain(scope),
                }

    view = _objects(namespace, name, "privilege_type is_grantable inherited_from", grants)
    return view._replace(columns=["grantor", "grantee", *view.columns])


def _tags(visible: Visible, securable: str) -> Iterator[Row]:
    for key, value in visible.facts.tags(securable).items():
        yield {"tag_name": key, "tag_value": value}


def _column_tags(visible: Visible, table: str) -> Iterator[Row]:
    for column, tags in visible.facts.column_tags(table).items():
        for key, value in tags.items():
            yield {"column_name": column, "tag_name": key, "tag_value": value}


def _protections(word: str) -> Callable[[Visible, str], Iterator[Row]]:
    """Those set on the table itself. Databricks does not list a policy's here either."""

    def rows(visible: Visible, table: str) -> Iterator[Row]:
        for each in visible.facts.direct_protections(table):
            if each.is_mask == (word == "mask") and visible.holds("sees_definition", table):
                yield _named(f"{word}_catalog {word}_schema {word}_name", each.function) | {
                    "column_name": each.column,
                    f"{word}_col_usage": ", ".join(a.value for a in each.arguments) or None,
                }

    return rows


def _lineage(of_columns: bool) -> _View:
    end = [*_LINEAGE_END.split(), *(["column_name"] if of_columns else [])]

    def side(visible: Visible, prefix: str, table: str, column: str) -> dict[str, object]:
        if not visible.holds("sees_lineage", table):
            return {}
        kind = visible.estate.kind_of(table).removeprefix("LEGACY ").replace(" ", "_")
        known = _named(_TABLE, table) | {"table_full_name": table, "type": kind}
        known["column_name"] = column
        return {f"{prefix}_{name}": value for name, value in known.items()}

    def rows(visible: Visible) -> list[Row]:
        writes = governed.writes(visible.estate)
        graph, found = Graph(visible.estate, writes), []
        for flow in (flow for target in graph.targets() for flow in graph.into(target)):
            if bool(flow.target_column) == of_columns:
                target = side(visible, "target", *flow[2:])
                row = side(visible, "source", *flow[:2]) | target
                if target and (written := writes.get(flow)):
                    row["created_by"] = written.principal
                    row["event_time"] = written.time.isoformat(" ")
                    row["event_date"] = written.time.date()
                found += [row] if row else []
        return sorted(found, key=str)  # the order must not hint at a hidden name

    before = "account_id metastore_id workspace_id entity_type entity_id entity_run_id"
    after = "created_by event_time event_date record_id event_id statement_id entity_metadata"
    ends = [f"{prefix}_{name}" for prefix in ("source", "target") for name in end]
    return _View([*before.split(), *ends, *after.split()], rows)


_NAMES = "catalog_name schema_name table_name"
_VOLUME = "volume_catalog volume_schema volume_name"
_ROUTINE = "specific_catalog specific_schema specific_name"
_TAG = "tag_name tag_value"
VIEWS = {
    "catalogs": _objects("CATALOG", "catalog_name", f"catalog_owner comment {_AUDIT}", _one),
    "schemata": _objects(
        "SCHEMA", "catalog_name schema_name", f"schema_owner comment {_AUDIT}", _one
    ),
    "tables": _objects(
        "TABLE",
        _TABLE,
        f"table_type is_insertable_into commit_action table_owner comment {_AUDIT}"
        " data_source_format storage_path storage_sub_directory",
        _table,
    ),
    "views": _objects(
        "TABLE",
        _TABLE,
        "view_definition check_option is_updatable is_insertable_into sql_path",
        _view,
    ),
    "columns": _objects(
        "TABLE",
        _TABLE,
        "column_name ordinal_position column_default is_nullable full_data_type data_type"
        " partition_index comment",
        _columns,
    ),
    "volumes": _objects(
        "VOLUME", _VOLUME, f"volume_type volume_owner comment storage_location {_AUDIT}", _volume
    ),
    "routines": _objects(
        "FUNCTION",
        _ROUTINE,
        "routine_catalog routine_schema routine_name routine_owner routine_type data_type"
        f" routine_definition security_type comment {_AUDIT}",
        _routine,
    ),
    "external_locations": _objects(
        "EXTERNAL LOCATION",
        "external_location_name",
        f"url storage_credential_name external_location_owner read_only comment {_AUDIT}",
        _location,
    ),
    **{
        f"{noun}s": _objects(noun.upper(), f"{noun}_name", f"{noun}_owner comment {_AUDIT}", _one)
        for noun in ("credential", "connection", "share", "recipient", "provider")
    },
    "catalog_privileges": _privileges("CATALOG", "catalog_name"),
    "schema_privileges": _privileges("SCHEMA", "catalog_name schema_name"),
    "table_privileges": _privileges("TABLE", _TABLE),
    "volume_privileges": _privileges("VOLUME", _VOLUME),
    "routine_privileges": _privileges("FUNCTION", _ROUTINE),
    "external_location_privileges": _privileges("EXTERNAL LOCATION", "external_location_name"),
    "catalog_tags": _objects("CATALOG", "catalog_name", _TAG, _tags),
    "schema_tags": _objects("SCHEMA", "catalog_name schema_name", _TAG, _tags),
    "table_tags": _objects("TABLE", _NAMES, _TAG, _tags),
    "volume_tags": _objects("VOLUME", "catalog_name schema_name volume_name", _TAG, _tags),
    "column_tags": _objects("TABLE", _NAMES, f"column_name {_TAG}", _column_tags),
    "row_filters": _objects(
        "TABLE",
        _NAMES,
        "filter_catalog filter_schema filter_name filter_col_usage",
        _protections("filter"),
    ),
    "column_masks": _objects(
        "TABLE",
        _NAMES,
        "column_name mask_catalog mask_schema mask_name mask_col_usage",
        _protections("mask"),
    ),
}
_LINEAGE = {
    "system.access.table_lineage": _lineage(of_columns=False),
    "system.access.column_lineage": _lineage(of_columns=True),
}


class SystemTables:
    """Writes system tables for one statement."""

    def __init__(self, estate: Estate, asker: Request, dialect: Dialect) -> None:
        self._estate, self._asker, self._dialect = estate, asker, dialect
        self.shows_writes = False  # they change when the facts do not

    def query(self, table: str) -> str | None:
        """The SQL that yields the rows of a system table. None for any other table."""
        if (view := _view_called(table)) is None:
            return None
        self.shows_writes |= table in _LINEAGE
        rows = view.rows(Visible(self._estate, self._asker, split_dots(table)[0]))
        return constant_rows.select(table, columns_of(table), rows, self._dialect)


def columns_of(table: str) -> tuple[TypedName, ...]:
    """The names and types of a system table's columns. Empty for any other table."""
    columns = view.columns if (view := _view_called(table)) else ()
    return tuple(TypedName(name, _TYPES.get(name, "STRING")) for name in columns)


def _view_called(table: str) -> _View | None:
    if not names.system_view_rows(table, None, None):
        return None
    name = split_dots(table)[-1]
    if (view := _LINEAGE.get(table) or VIEWS.get(name)) is None:
        raise UnreadableBody(f"information_schema has no {cited(name)} here")
    return view
