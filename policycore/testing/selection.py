"""Whom, what and where a test speaks of. Whatever would leave it checking nothing is an error."""

from collections.abc import Iterator

from policycore.decision import requests
from policycore.decision.estate import Estate
from policycore.decision.requests import Recipient
from policycore.errors import PolicyError
from policycore.explain.reasons import suggest
from policycore.language.assertions import Selector, Subject
from policycore.language.statements import Ref
from policycore.metastore import names
from policycore.metastore.privileges import KINDS

# Securables, each with the columns that are meant. With none, the securable itself is.
Targets = dict[str, tuple[str, ...]]

UNTOLD = "*"  # stands for columns that no source lists, or whose view cannot be followed

_CLASSES = {
    "TABLE": {"relation", "LEGACY TABLE", "LEGACY VIEW"},  # views too, as in SHOW TABLES
    "VIEW": {"view", "MATERIALIZED VIEW", "LEGACY VIEW"},
    "CREDENTIAL": {"STORAGE CREDENTIAL", "SERVICE CREDENTIAL"},
}


class NothingSelected(PolicyError):
    """A name is unknown or a filter matches nothing, so a test would pass by accident."""


def unknown(estate: Estate, sort: str, name: str) -> NothingSelected:
    near = suggest(estate, sort, name)
    described = f"{sort} {name}"
    if sort == "securable":
        described, near = estate.describe(name), near and names.plain(near)
    return NothingSelected(f"there is no {described}" + f". Did you mean {near}?" * bool(near))


def principal(estate: Estate, name: str) -> str:
    stored = requests.resolve_principal(estate, name)
    if stored.startswith(names.RECIPIENT):
        return securable(estate, stored)
    if not estate.kind_of_principal(stored):
        raise unknown(estate, "principal", stored)
    return stored


def securable(estate: Estate, stored: str) -> str:
    if not estate.kind_of(stored):
        raise unknown(estate, "securable", stored)
    return stored


def workspaces(estate: Estate, name: str | None = None) -> list[str]:
    """The one that is named, or else none ("") and each that there is."""
    if name is None:
        return ["", *sorted(each for (each,) in estate.store.origins("workspace"))]
    if not estate.store.has("workspace", name):
        raise unknown(estate, "workspace", name)
    return [name]


def members(estate: Estate, name: str) -> set[str]:
    """Those who act as this principal, itself included."""
    return set(estate.evaluator.answers("acts_as", None, principal(estate, name)))


def population(estate: Estate, subject: Subject, with_recipients: bool) -> list[str]:
    """Those on whom an assertion puts its demand, sorted."""
    if subject.is_one:
        name = subject.names[0]
        return [principal(estate, Recipient(name) if subject.form == "recipient" else name)]
    found = members(estate, subject.group or names.EVERYONE)
    if with_recipients and subject.group is None:
        top_level = estate.store.origins("top_level")
        found |= {each for (each,) in top_level if each.startswith(names.RECIPIENT)}
    for name in subject.names:
        found -= members(estate, name)
    found -= {principal(estate, Recipient(name)) for name in subject.recipients}
    if not found and subject.form != "only":
        raise NothingSelected("EXCEPT leaves no one to check")
    return sorted(found)


def select(estate: Estate, selector: Selector) -> Targets:
    """What the selector matches, in order of name. It may be empty."""
    kind, within, key, value = selector
    is_of_columns = kind == "COLUMN"
    classes = _CLASSES.get("TABLE" if is_of_columns else kind, {kind, f"LEGACY {kind}"})
    kinds = {each.name for each in KINDS.values() if each.classes & classes}
    if within:
        everything = list(_contents(estate, _scope(estate, within)))
    else:
        everything = [name for name, _ in estate.store.origins("kind")]
    found = sorted(each for each in everything if estate.kind_of(each) in kinds)
    if is_of_columns:
        listed = ((table, _columns(estate, table, key, value)) for table in found)
        return {table: columns for table, columns in listed if columns}
    if key is not None:
        found = [
            each for each in found if estate.evaluator.holds("carries", each, key, value or "*")
        ]
    return dict.fromkeys(found, ())


def describe(selector: Selector) -> str:
    kind, within, key, value = selector
    tagged = f" tagged {key}{f'={value}' if value else ''}" if key is not None else ""
    return f"{kind.lower()}{tagged}{' in ' * bool(within)}{'.'.join(within)}"


def named_column(estate: Estate, ref: Ref) -> Targets:
    *parts, column = ref.parts
    table = requests.resolve_resource(estate, "SELECT", Ref("TABLE", tuple(parts)))
    known = estate.evaluator.answers("column", securable(estate, table), None)
    if known and column.lower() not in known:
        raise NothingSelected(f"{estate.describe(table)} has no column {column}")
    return {table: (column.lower(),)}


def _columns(estate: Estate, table: str, key: str | None, value: str | None) -> tuple[str, ...]:
    tags = estate.store.bucket("column_tag", 0, table)
    if key is None:
        declared = estate.evaluator.answers("column", table, None) or [UNTOLD]
        return tuple(sorted({*declared, *(row[0] for row in tags)}))
    return tuple(sorted(c for c, k, v in tags if k == key and (not value or v == value)))


def _scope(estate: Estate, parts: tuple[str, ...]) -> str:
    """A full name comes before a short one."""
    kinds = ("CATALOG", "SCHEMA", "TABLE")[min(len(parts), 3) - 1 :]
    if estate.settings.catalog is None:
        kinds = kinds[:1]
    meant = [requests.resolve_resource(estate, "DESCRIBE", Ref(kind, parts)) for kind in kinds]
    return securable(estate, next(filter(estate.kind_of, meant), meant[0]))


def _contents(estate: Estate, scope: str) -> Iterator[str]:
    yield scope
    for child in estate.store.bucket("parent", 1, scope):
        yield from _contents(estate, child)
