"""Loads a metric view's YAML, and tells what it says of its columns. No sqlglot."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from policycore import limits

from .model import UnreadableBody

_CACHED_VIEWS = 2048

Entry = dict[str, Any]


class MetricColumn(NamedTuple):
    """A dimension or a measure, with what people and their tools are told of it."""

    name: str
    is_measure: bool
    comment: str | None
    display_name: str | None
    synonyms: tuple[str, ...]
    format: Mapping[str, object] | None


class MetricDetails(NamedTuple):
    """What a metric view says of itself. Columns that a wildcard brings in are not listed."""

    comment: str | None
    columns: Mapping[str, MetricColumn]  # by lower-case name, in order


@lru_cache(maxsize=_CACHED_VIEWS)
def metric_details(text: str) -> MetricDetails:
    """The comments, display names, synonyms and formats in the body of a metric view."""
    view = load(text)
    columns = (_column(*each) for each in column_entries(view) if each[0].get("name") is not None)
    return MetricDetails(_label(view.get("comment")), {c.name.lower(): c for c in columns})


def _column(entry: Entry, is_measure: bool) -> MetricColumn:
    listed, shown_as = entry.get("synonyms"), entry.get("format")
    synonyms = map(_label, listed if isinstance(listed, list) else [listed])
    return MetricColumn(
        str(entry["name"]),
        is_measure,
        _label(entry.get("comment")),
        _label(entry.get("display_name")),
        tuple(filter(None, synonyms)),
        shown_as if isinstance(shown_as, dict) else None,
    )


def _label(value: object) -> str | None:
    return None if value is None or isinstance(value, list | dict) else str(value).strip()


def column_entries(view: Entry) -> Iterator[tuple[Entry, bool]]:
    """Dimensions and then measures, each with whether it is a measure."""
    for key in ("dimensions", "fields", "measures"):
        yield from ((entry, key == "measures") for entry in entries(view, key))


def entries(parent: Entry, key: str) -> list[Entry]:
    """The list of mappings under a key, which may be absent."""
    listed = parent.get(key) or []
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise UnreadableBody(f"'{key}' in a metric view must be a list of mappings")
    return listed


def load(text: str) -> Entry:
    """The mapping that the YAML holds."""
    from policycore.yaml_documents import BadYaml, parse_yaml  # YAML is slow to import

    try:
        view = parse_yaml(text, "", typed=True, most_values=limits.METRIC_VIEW_VALUES)
    except BadYaml as error:
        if error.kind == "unsupported":
            raise UnreadableBody(f"the metric view is too large: its {error.message}") from None
        where = f" at its line {error.origin.line}"
        raise UnreadableBody(f"the metric view's YAML is not valid{where}") from None
    if not isinstance(view, dict):
        raise UnreadableBody("the metric view's YAML must be a mapping with a 'source'")
    return view
