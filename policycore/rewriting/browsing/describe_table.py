"""DESCRIBE of a table, a view, or one of their columns."""

import json
from collections.abc import Iterator

from policycore.decision.reader import EstateReader
from policycore.metastore import names
from policycore.rewriting.browsing import columns, computed
from policycore.rewriting.browsing.command import BrowsingCommand, Rows
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.constant_rows import Row
from policycore.rewriting.results import QueryRefused
from policycore.rewriting.system_tables import Visible, record, records
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import cited
from policycore.unknowns import split_dots

_BLANK = ("", "", "")


def read(words: Words, is_extended: bool) -> BrowsingCommand:
    """table [column]"""
    table = words.securable("TABLE", words.name())
    if clause := words.take_before_name("AS", "PARTITION"):
        raise UnreadableBody(f"DESCRIBE takes no {clause} here")
    if words:
        return _of_column(table, ".".join(words.name()))

    def rows(visible: Visible, reader: EstateReader) -> Rows:
        listed = columns.known if is_extended else columns.required
        typed = computed.with_types(visible, reader, table, listed(visible.estate, reader, table))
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
        for column in computed.with_types(visible, reader, table, listed):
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
        about = record(visible, "tables", table)
        details |= {
            "Type": about["table_type"],
            "Comment": about["comment"],
            "Location": about["storage_path"],
            "Owner": about["table_owner"],
            "View Text": next((v["view_definition"] for v in records(visible, "views", table)), ""),
            "Language": visible.metrics(table) and "YAML",
        }
    for each in records(visible, "row_filters", table):
        details["Row Filter"] = f"{_function(each, 'filter')} ON ({each['filter_col_usage'] or ''})"
    yield from (_BLANK, ("# Detailed Table Information", "", ""))
    yield from ((label, value, "") for label, value in details.items() if value)
    if masks := list(records(visible, "column_masks", table)):
        yield from (_BLANK, ("# Column Masks", "", ""))
        yield from ((each["column_name"], _function(each, "mask"), "") for each in masks)


def _function(about: Row, word: str) -> str:
    return ".".join(str(about[f"{word}_{part}"]) for part in ("catalog", "schema", "name"))
