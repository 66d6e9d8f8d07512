"""DESCRIBE of a catalog, schema, volume or function, with Databricks' columns."""

from collections.abc import Callable, Iterator
from itertools import zip_longest

from policycore.decision.reader import EstateReader
from policycore.language.kinds import KINDS
from policycore.metastore import names
from policycore.rewriting.browsing import describe_table
from policycore.rewriting.browsing.command import BrowsingCommand, Rows
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.system_tables import Visible, record
from policycore.sql.inlining import returns_rows
from policycore.sql.model import UnreadableBody
from policycore.unknowns import split_dots

_ALLOWED = "only a table, view, column, CATALOG, SCHEMA, VOLUME or FUNCTION may follow DESCRIBE"
_OTHER_SUBJECTS = ("HISTORY", "DETAIL", "QUERY", "POLICY", "SELECT", "WITH", "VALUES", "FROM")
_CATALOG_TYPES = {"PROVIDER": "Delta Sharing", "CONNECTION": "Foreign"}


def read(words: Words) -> BrowsingCommand:
    """What follows DESCRIBE."""
    subject = words.take_before_name(*KINDS, *_OTHER_SUBJECTS) or "TABLE"
    kind = KINDS.get(subject)
    is_extended = bool(words.take_before_name("EXTENDED", "FORMATTED"))
    if kind == "TABLE":
        return describe_table.read(words, is_extended)
    if kind is None or kind not in _KINDS:
        raise UnreadableBody(_ALLOWED)
    headings, rows_about = _KINDS[kind]
    securable = words.securable(kind, words.name())

    def rows(visible: Visible, _reader: EstateReader) -> Rows:
        return rows_about(visible, securable, is_extended)

    return BrowsingCommand("DESCRIBE", securable, headings, rows)


def _catalog(visible: Visible, catalog: str, _is_extended: bool) -> Rows:
    about, source = record(visible, "catalogs", catalog), visible.facts.mounted_from(catalog)
    return [
        ("Catalog Name", catalog),
        ("Comment", about["comment"]),
        ("Owner", about["catalog_owner"]),
        ("Catalog Type", _CATALOG_TYPES.get(names.split(source)[0] if source else "", "Regular")),
    ]


def _schema(visible: Visible, schema: str, _is_extended: bool) -> Rows:
    about = record(visible, "schemata", schema)
    return [
        ("Catalog Name", about["catalog_name"]),
        ("Namespace Name", about["schema_name"]),
        ("Comment", about["comment"]),
        ("Owner", about["schema_owner"]),
    ]


def _volume(visible: Visible, volume: str, _is_extended: bool) -> Rows:
    catalog, schema, name = split_dots(names.plain(volume))
    about = record(visible, "volumes", volume)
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


_KINDS: dict[str, tuple[str, Callable[[Visible, str, bool], Rows]]] = {
    "CATALOG": ("info_name info_value", _catalog),
    "SCHEMA": ("database_description_item database_description_value", _schema),
    "VOLUME": ("name catalog database owner storage_location volume_type comment", _volume),
    "FUNCTION": ("function_desc", _function),
}
