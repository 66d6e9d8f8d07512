"""DESCRIBE, with Databricks' columns."""

import json
from collections.abc import Callable, Iterator
from itertools import zip_longest

from policycore.decision.reader import EstateReader
from policycore.language.kinds import KINDS
from policycore.metastore import names
from policycore.rewriting.browsing import columns
from policycore.rewriting.browsing.command import BrowsingCommand, Rows
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.constant_rows import Row
from policycore.rewriting.results import QueryRefused
from policycore.rewriting.system_tables import Visible
from policycore.sql.inlining import returns_rows
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import cited
from policycore.unknowns import split_dots

_ALLOWED = "only a table, view, column, CATALOG, SCHEMA, VOLUME or FUNCTION may follow DESCRIBE"
_OTHER_SUBJECTS = ("HISTORY", "DETAIL", "QUERY", "POLICY", "SELECT", "WITH", "VALUES", "FROM")
_CATALOG_TYPES = {"PROVIDER": "Delta Sharing", "CONNECTION": "Foreign"}
_BLANK = ("", "", "")


def read(words: Words) -> BrowsingCommand:
    """What follows DESCRIBE."""
    subject = words.take_before_name(*KINDS, *_OTHER_SUBJECTS) or "TABLE"
    kind = KINDS.get(subject)
    is_extended = bool(words.take_before_name("EXTENDED", "FORMATTED"))
    if kind == "TABLE":
        return _of_table(words, is_extended)
    if kind is None or kind not in _KINDS:
        raise UnreadableBody(_ALLOWED)
    headings, rows_about = _KINDS[kind]
    securable = words.securable(kind, words.name())

    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        return rows_about(visible, securable, is_extended)

    return BrowsingCommand("DESCRIBE", securable, headings, rows)


def _catalog(visible: Visible, catalog: str, _is_extended: bool) -> Rows:
    about, source = visible.record("catalogs", catalog), visible.facts.mounted_from(catalog)
    return [
        ("Catalog Name", catalog),
        ("Comment", about["comment"]),
        ("Owner", about["catalog_owner"]),
        ("Catalog Type", _CATALOG_TYPES.get(names.split(source)[0] if source else "", "Regular")),
    ]


def _schema(visible: Visible, schema: str, _is_extended: bool) -> Rows:
    about = visible.record("schemata", schema)
    return [
        ("Catalog Name", about["catalog_name"]),
        ("Namespace Name", about["schema_name"]),
        ("Comment", about["comment"]),
        ("Owner", about["schema_owner"]),
    ]


def _volume(visible: Visible, volume: str, _is_extended: bool) -> Rows:
    catalog, schema, name = split_dots(names.plain(volume))
    about = visible.record("volumes", volume)
    rest = ("volume_owner", "storage_location", "volume_type", "comment")
    return [(name, catalog, schema, *(about[each] for each in rest))]


def _function(visible: Visible, function: str, is_extended: bool) -> Rows:
    """One line of text to a row, with the values aligned."""
    lines = [each for each in _function_lines(visible, function, is_extended) if each[1]]
    width = max(len(label) for label, _ in lines) + 1
    return [(f"{label:{width}}{value}",) for label, value in lines]


def _function_lines(
    visible: Visible, function: str, is_extended: bool
) -> Iterator[tuple[str, str | None]]:
    yield "Function:", names.plain(function)
    if body := visible.facts.body(function):
        kind = "TABLE" if returns_rows(body) else "SCALAR"
        yield "Type:", "PROCEDURE" if body.language == "procedure" else kind
        inputs = (f"{name} {type_}" for name, type_ in body.parameters)
        yield from zip_longest(["Input:"], inputs, fillvalue="")
        yield "Returns:", body.returns
    if is_extended:
        yield "Comment:", visible.comment(function)
        yield "Owner:", visible.facts.owner(function)
        yield "Body:", visible.definition(function)


def _of_table(words: Words, is_extended: bool) -> BrowsingCommand:
    """table [column]"""
    table = words.securable("TABLE", words.name())
    if clause := words.take_before_name("AS", "PARTITION"):
        raise UnreadableBody(f"DESCRIBE takes no {clause} here")
    if words:
        return _of_column(table, ".".join(words.name()))

    def rows(visible: Visible, reader: EstateReader) -> Rows:
        listed = columns.known if is_extended else columns.required
        typed = columns.with_types(visible, reader, table, listed(visible.estate, reader, table))
        found = [_row(visible, table, each) for each in typed]
        if is_extended:
            found += [(*row, None) for row in _details(visible, table)]
        return found if visible.metrics(table) else [row[:-1] for row in found]

    def headings(visible: Visible) -> str:
        return "col_name data_type comment" + " metadata" * bool(visible.metrics(table))

    return BrowsingCommand("DESCRIBE", table, headings, rows)


def _of_column(table: str, name: str) -> BrowsingCommand:
    def rows(visible: Visible, reader: EstateReader) -> Rows:
        listed = columns.required(visible.estate, reader, table)
        for column in columns.with_types(visible, reader, table, listed):
            if column.name.lower() == name:
                labels = ("col_name", "data_type", "comment", "metadata")
                found = list(zip(labels, _row(visible, table, column), strict=True))
                return found if visible.metrics(table) else found[:-1]
        raise QueryRefused(f"{table} has no column {cited(name)}.")

    return BrowsingCommand("DESCRIBE", table, "info_name info_value", rows)


def _row(visible: Visible, table: str, column: TypedName) -> tuple[object, ...]:
    """Its name, type, comment and metadata. Only a metric view has the last."""
    data_type, metadata = column.type.lower(), {}
    if metric := visible.metric_column(table, column.name):
        data_type = f"{data_type} measure".strip() if metric.is_measure else data_type
        keys = ("display_name", "format", "synonyms")
        metadata = {key: value for key in keys if (value := getattr(metric, key))}
    written = json.dumps(metadata, default=str, skipkeys=True, ensure_ascii=False)
    comment = visible.comment(table, column.name)
    return column.name, data_type or None, comment, written if metadata else None


def _details(visible: Visible, table: str) -> Iterator[tuple[object, ...]]:
    """What information_schema says of it, which leaves out all that the asker may not see."""
    details: dict[str, object] = dict(
        zip(("Catalog", "Database", "Table"), split_dots(table), strict=True)
    )
    if not names.system_view_rows(table, None, None):
        about = visible.record("tables", table)
        details |= {
            "Type": about["table_type"],
            "Comment": about["comment"],
            "Location": about["storage_path"],
            "Owner": about["table_owner"],
            "View Text": next((v["view_definition"] for v in visible.records("views", table)), ""),
            "Language": visible.metrics(table) and "YAML",
        }
    for each in visible.records("row_filters", table):
        details["Row Filter"] = (
            f"{_function_in(each, 'filter')} ON ({each['filter_col_usage'] or ''})"
        )
    yield from (_BLANK, ("# Detailed Table Information", "", ""))
    yield from ((label, value, "") for label, value in details.items() if value)
    if masks := list(visible.records("column_masks", table)):
        yield from (_BLANK, ("# Column Masks", "", ""))
        yield from ((each["column_name"], _function_in(each, "mask"), "") for each in masks)


def _function_in(about: Row, word: str) -> str:
    return ".".join(str(about[f"{word}_{part}"]) for part in ("catalog", "schema", "name"))


_KINDS: dict[str, tuple[str, Callable[[Visible, str, bool], Rows]]] = {
    "CATALOG": ("info_name info_value", _catalog),
    "SCHEMA": ("database_description_item database_description_value", _schema),
    "VOLUME": ("name catalog database owner storage_location volume_type comment", _volume),
    "FUNCTION": ("function_desc", _function),
}
