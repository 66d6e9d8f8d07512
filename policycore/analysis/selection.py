"""Resolves the principals, securables and workspaces that a test or a listing is about.

A selection that is empty, or that has an unknown name, is an error.
"""

import re
from collections.abc import Iterator

from policycore.decision import requests
from policycore.decision.requests import Recipient, Request
from policycore.decision.sight import resolve_column
from policycore.errors import Problem, RequestError
from policycore.explain.reasons import suggest
from policycore.language.assertions import Claim, Selector, Subject
from policycore.language.kinds import PLURALS
from policycore.language.parser import parse
from policycore.language.quoting import quote_name
from policycore.language.statements import Ref
from policycore.language.variables import Variables
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import gates, kinds_by_action, only_inherited
from policycore.metastore.privileges import KINDS
from policycore.suggestions import did_you_mean

# Securables, each with the columns that are meant. With none, the securable itself is.
Targets = dict[str, tuple[str, ...]]

UNTOLD = "*"  # stands for columns that no source lists, or whose view cannot be followed

# A plural alone, in lower case, is more likely the name of a catalog.
_SELECTOR = re.compile(
    rf"\s*(?:(?i:(?:{'|'.join(PLURALS)})\s+(?:IN|TAGGED)\b)|(?:{'|'.join(PLURALS)})\s*$)"
)
_CLASSES = {
    "TABLE": {"relation", "LEGACY TABLE", "LEGACY VIEW"},  # views too, as in SHOW TABLES
    "VIEW": {"view", "MATERIALIZED VIEW", "LEGACY VIEW"},
    "CREDENTIAL": {"STORAGE CREDENTIAL", "SERVICE CREDENTIAL"},
}


class NothingSelected(RequestError):
    """A name is unknown or a filter matches nothing, so a test would pass by accident."""


def unknown(estate: Estate, sort: str, name: str) -> NothingSelected:
    near = suggest(estate, sort, name)
    described = f"{sort} {name}"
    if sort == "securable":
        described, near = estate.describe(name), near and names.plain(near)
    return NothingSelected(f"there is no {described}" + f"; did you mean {near}?" * bool(near))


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
    """The named workspace. With no name: every workspace, and "" for a request that names none."""
    if name is None:
        return ["", *sorted(estate.facts.workspaces())]
    if name and not estate.facts.is_workspace(name):
        raise unknown(estate, "workspace", name)
    return [name]


def asked_workspaces(estate: Estate, name: str | None) -> list[str]:
    """As `workspaces`, for a listing: until the sources declare one, any name will do."""
    is_any = name is not None and estate.evaluator.holds("workspace_known", name)
    return [name or ""] if is_any else workspaces(estate, name)


def members(estate: Estate, name: str) -> set[str]:
    """Those who act as this principal, itself included."""
    return set(estate.evaluator.answers("acts_as", None, principal(estate, name)))


def excused(estate: Estate, subject: Subject) -> set[str]:
    """The principals that ONLY or EXCEPT leaves out of an assertion."""
    listed = () if subject.is_one else subject.names
    return set[str]().union(*(members(estate, name) for name in listed))


def population(estate: Estate, subject: Subject, with_recipients: bool) -> list[str]:
    """The principals that an assertion is checked for, sorted."""
    if subject.is_one:
        name = subject.names[0]
        return [principal(estate, Recipient(name) if subject.form == "recipient" else name)]
    found = members(estate, subject.group or names.EVERYONE)
    if with_recipients and subject.group is None:
        found |= {each for each in estate.facts.children(None) if each.startswith(names.RECIPIENT)}
    found -= excused(estate, subject)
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
    everything = (
        _contents(estate, _scope(estate, within)) if within else estate.facts.securable_names()
    )
    found = sorted(each for each in everything if estate.kind_of(each) in kinds)
    if is_of_columns:
        listed = ((table, _columns(estate, table, key, value)) for table in found)
        return {table: columns for table, columns in listed if columns}
    if key is not None:
        found = [
            each for each in found if estate.evaluator.holds("carries", each, key, value or "*")
        ]
    return dict.fromkeys(found, ())


def with_unlisted(estate: Estate, selector: Selector, action: str) -> list[str]:
    """The containers that may hold more matches for the selector than the sources name."""
    kind, within, key, value = selector
    kinds = {each.name for each in KINDS.values() if each.classes & _CLASSES.get(kind, {kind})}
    held = sorted(estate.evaluator.answers("contents", None, action))
    classes = [each for each in held if any(each in KINDS[one].classes for one in kinds)]
    if not classes:
        return []
    roots = [_scope(estate, within)] if within else estate.facts.children(None)
    catalogs = [each for each in roots if estate.kind_of(each) == "CATALOG"]
    schemas = (child for each in catalogs for child in estate.facts.children(each))
    holds = estate.evaluator.holds
    return sorted(
        each
        for each in (*roots, *schemas)
        if estate.kind_of(each) in gates()
        and holds("unlisted", each, classes[0])
        and (key is None or holds("carries", each, key, value or "*"))  # its contents inherit it
    )


def parse_selector(text: str) -> Selector | None:
    """Reads a selector, such as TABLES TAGGED 'pii' IN prod. None if the text is a plain name."""
    if not (isinstance(text, str) and _SELECTOR.match(text)):
        return None
    match [*parse(f"ASSERT NOBODY CAN OBTAIN SELECT ON {text}", "", Variables({}))]:
        case [Problem() as problem]:
            raise RequestError(f"cannot read {text!r} as a selector: {problem.message}")
        case [Claim(target=Selector() as selector, workspace=None, compute="serverless")]:
            return selector
    raise RequestError("a selector is a kind in the plural, and then IN or TAGGED")


def selector_within(action: str, container: str) -> str:
    """A selector for everything in the container that the action applies to."""
    kind = names.default_kind(kinds_by_action()[action][0])
    plural = next(each for each, meant in PLURALS.items() if meant == kind)
    return f"{plural} IN {quote_name(container)}"


def fitting(estate: Estate, action: str, found: Targets) -> Targets:
    """Those to which the action applies."""
    kinds = set(kinds_by_action()[action])
    if kept := {name: each for name, each in found.items() if estate.kind_of(name) in kinds}:
        return kept
    first = min(found)
    if only_inherited(action, estate.kind_of(first)) and estate.kind_of(first) in gates():
        advice = f": ask about {selector_within(action, first)}"
        raise NothingSelected(f"{action} does not apply to {estate.describe(first)}{advice}")
    raise NothingSelected(f"{action} does not apply to {estate.describe(first)}")


def check_names(estate: Estate, request: Request, column: str | None) -> None:
    """Raises if a name is unknown. A principal whose groups the caller gives counts as known."""
    if not estate.evaluator.holds("known", request.principal):
        principal(estate, request.principal)
    asked_workspaces(estate, request.workspace)
    if not names.describes(request.securable):
        securable(estate, request.securable)
    if column is not None:
        _column(estate, request.securable, column)


def named_sight(estate: Estate, resource: str) -> Targets:
    """A column, or a table for its rows."""
    table, column = resolve_column(estate, resource)
    securable(estate, table)
    return {table: () if column is None else (_column(estate, table, column),)}


def describe(selector: Selector) -> str:
    kind, within, key, value = selector
    tagged = f" tagged {key}{f'={value}' if value else ''}" if key is not None else ""
    return f"{kind.lower()}{tagged}{' in ' * bool(within)}{'.'.join(within)}"


def named_column(estate: Estate, ref: Ref) -> Targets:
    *parts, column = ref.parts
    table = requests.resolve_resource(estate, "SELECT", Ref("TABLE", tuple(parts)))
    return {table: (_column(estate, securable(estate, table), column),)}


def _column(estate: Estate, table: str, column: str) -> str:
    known = estate.evaluator.answers("column", table, None)
    if known and column.lower() not in known:
        message = f"{estate.describe(table)} has no column {column}. {did_you_mean(column, known)}"
        raise NothingSelected(message.removesuffix(". "))
    return column.lower()


def _columns(estate: Estate, table: str, key: str | None, value: str | None) -> tuple[str, ...]:
    tags = estate.facts.column_tags(table)
    if key is None:
        declared = estate.evaluator.answers("column", table, None) or [UNTOLD]
        return tuple(sorted({*declared, *tags}))
    return tuple(c for c, own in tags.items() if key in own and (not value or own[key] == value))


def _scope(estate: Estate, parts: tuple[str, ...]) -> str:
    """The securable after IN. The parts are tried as a full name first, and then as a short one."""
    kinds = ("CATALOG", "SCHEMA", "TABLE")[min(len(parts), 3) - 1 :]
    if estate.settings.catalog is None:
        kinds = kinds[:1]
    meant = [requests.resolve_resource(estate, "DESCRIBE", Ref(kind, parts)) for kind in kinds]
    return securable(estate, next(filter(estate.kind_of, meant), meant[0]))


def _contents(estate: Estate, scope: str) -> Iterator[str]:
    yield scope
    for child in estate.facts.children(scope):
        yield from _contents(estate, child)
