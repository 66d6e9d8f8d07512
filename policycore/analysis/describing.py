"""Describes one securable, with only what the asker may see of it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from policycore.decision import requests, show
from policycore.decision.reader import EstateReader
from policycore.errors import PermissionDenied, RequestError, printable
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.rewriting.browsing import columns
from policycore.rewriting.system_tables import Visible
from policycore.sql.model import TypedName, UnreadableBody
from policycore.sql.syntax import guarded
from policycore.suggestions import did_you_mean


@dataclass(frozen=True)
class ColumnDescription:
    """A column of a table or view. Only a metric view's have the last three fields."""

    name: str
    type: str | None
    comment: str | None
    tags: Mapping[str, str]
    display_name: str | None = None
    synonyms: tuple[str, ...] = ()
    is_measure: bool = False


@dataclass(frozen=True)
class Description:
    """A securable. A field is None or empty if no source gives it, or the asker may not see it."""

    name: str  # as `check` takes it
    kind: str
    owner: str | None
    comment: str | None
    columns: tuple[ColumnDescription, ...]
    tags: Mapping[str, str]
    definition: str | None  # the text of a view or routine
    location: str | None
    parameters: tuple[TypedName, ...]  # of a routine
    returns: str | None  # of a function

    def to_dict(self) -> dict[str, Any]:
        """The same as plain dicts, lists and strings, ready for JSON."""
        return asdict(self) | {
            "columns": [asdict(each) | {"synonyms": [*each.synonyms]} for each in self.columns],
            "parameters": [each._asdict() for each in self.parameters],
        }


def describe(estate: Estate, name: str, asker: str | None, workspace: str) -> Description:
    """`asker` is None for the trusted caller, who sees everything."""
    found = estate.facts.securable(_resolve(estate, name, asker, workspace))
    assert found is not None
    request = requests.Request(asker or "", "DESCRIBE", found.name, workspace, "serverless")
    visible = Visible(estate, request)
    # A table keeps the query that filled it only for lineage. Databricks does not show it.
    body = None if found.kind.endswith("TABLE") else found.definition
    text = body.text.strip() if body else None
    return Description(
        name=requests.public_name(estate, "DESCRIBE", found.name),
        kind=names.written_kind(found.kind),
        owner=found.owner,
        comment=visible.comment(found.name),
        columns=_columns(visible, found.name),
        tags=found.tags,
        definition=text if asker is None else text and visible.definition(found.name),
        location=found.location,
        parameters=body.parameters if body else (),
        returns=(body and body.returns) or None,
    )


def _resolve(estate: Estate, name: str, asker: str | None, workspace: str) -> str:
    """The first securable that the name can mean and that the asker may see.

    Neither the answer nor the error depends on whether a hidden object has that name.
    """
    if isinstance(name, str) and show.may_describe(estate, name, asker, workspace):
        return name
    meanings = requests.interpretations(estate, "DESCRIBE", name)
    for each in meanings:
        if show.may_describe(estate, each, asker, workspace):
            return each
    container, written = names.parent_of(meanings[0]), names.plain(meanings[0])
    beside = estate.facts.children(container)
    seen = (each for each in beside if show.may_describe(estate, each, asker, workspace))
    advice = did_you_mean(written, map(names.plain, seen))
    if asker is None:
        raise RequestError(printable(f"nothing is named {name}. {advice}".strip()))
    message = f"PERMISSION_DENIED: '{name}' does not exist, or User cannot DESCRIBE it. {advice}"
    raise PermissionDenied(printable(message.strip()))


def _columns(visible: Visible, table: str) -> tuple[ColumnDescription, ...]:
    if names.split(table)[0] != "TABLE":
        return ()
    facts = visible.estate.facts
    tags = facts.column_tags(table)
    # Where no source lists the columns, those with a comment or a tag are still known.
    mentioned = sorted({*facts.comments(table), *tags} - {""})
    described = []
    for name, type_ in listed_columns(visible, table) or [(each, "") for each in mentioned]:
        metric = visible.metric_column(table, name)
        details = (metric.display_name, metric.synonyms, metric.is_measure) if metric else ()
        comment, own_tags = visible.comment(table, name), tags.get(name.lower(), {})
        described.append(
            ColumnDescription(name, type_.lower() or None, comment, own_tags, *details)
        )
    return tuple(described)


def listed_columns(visible: Visible, table: str) -> tuple[TypedName, ...]:
    """As SQL's DESCRIBE gives them, with the types of a view's columns worked out."""
    reader = EstateReader(visible.estate, visible.asker.principal, visible.asker.workspace)
    with suppress(UnreadableBody), guarded():
        listed = columns.known(visible.estate, reader, table)
        return columns.with_types(visible, reader, table, listed)
    return reader.columns(table) or ()
