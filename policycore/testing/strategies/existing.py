"""Principals, securables and requests of an estate."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from hypothesis import strategies as st

from policycore.analysis import selection
from policycore.analysis.selection import NothingSelected
from policycore.decision.requests import parse_resource, resolve_action
from policycore.engine.engine import Engine
from policycore.errors import RequestError
from policycore.language.assertions import Selector
from policycore.language.kinds import KINDS, PLURALS
from policycore.language.quoting import quote, quote_name
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action

T = TypeVar("T")
Names = str | Iterable[str]
Tag = str | tuple[str, str]  # a key, or a key and a value

_PRINCIPAL_KINDS = ("USER", "GROUP", "SERVICE PRINCIPAL")


class CheckArguments(NamedTuple):
    """The arguments of `check`: `engine.check(*request)`."""

    principal: str
    action: str
    resource: str


def principals(
    engine: Engine,
    *,
    kind: str | None = None,
    member_of: Names = (),
    excluding: Names = (),
    where: Callable[[str], object] | None = None,
) -> st.SearchStrategy[str]:
    """Principals that are in any of `member_of`, at any depth, and in none of `excluding`."""
    with engine.estate() as estate:
        found = find_principals(estate, kind, member_of, excluding)
    return pick(filter(where, found), "principal")


def securables(
    engine: Engine,
    *,
    kind: str = "TABLE",
    within: str | None = None,
    tagged: Tag | None = None,
    where: Callable[[str], object] | None = None,
) -> st.SearchStrategy[str]:
    """Names as `check` takes them, or with the kind COLUMN as `sees` does."""
    with engine.estate() as estate:
        targets = find_securables(estate, kind, within, tagged)
        found = [
            f"{quote_name(each)}.{quote(column)}" if column else _public(estate, each)
            for each, columns in targets.items()
            for column in columns or ("",)
            if column != selection.UNTOLD
        ]
    return pick(filter(where, found), kind.lower())


def requests(
    engine: Engine,
    *,
    actions: Names = (),
    member_of: Names = (),
    excluding: Names = (),
    kind: str = "TABLE",
    within: str | None = None,
    tagged: Tag | None = None,
) -> st.SearchStrategy[CheckArguments]:
    """Requests whose action applies to their resource. With no `actions`, any that does."""
    wanted = [resolve_action(each) for each in listed(actions)] or sorted(kinds_by_action())
    who = principals(engine, member_of=member_of, excluding=excluding)
    by_kind: dict[str, list[str]] = {}
    with engine.estate() as estate:
        for each in find_securables(estate, kind, within, tagged):
            by_kind.setdefault(estate.kind_of(each), []).append(_public(estate, each))
    choices = [
        st.builds(CheckArguments, who, st.sampled_from(fitting), st.sampled_from(resources))
        for found, resources in by_kind.items()
        if (fitting := [action for action in wanted if found in kinds_by_action()[action]])
    ]
    if not choices:
        raise NothingSelected(f"{', '.join(wanted)} applies to none of the {kind.lower()}s")
    return st.one_of(choices)


def find_principals(
    estate: Estate, kind: str | None = None, member_of: Names = (), excluding: Names = ()
) -> list[str]:
    if kind is not None and kind.upper() not in _PRINCIPAL_KINDS:
        raise RequestError(f"a principal's kind is one of {', '.join(_PRINCIPAL_KINDS)}")
    found: set[str] = set()
    for group in listed(member_of) or [names.EVERYONE]:
        found |= selection.members(estate, group)
    for group in listed(excluding):
        found -= selection.members(estate, group)
    return sorted(p for p in found if kind is None or estate.kind_of_principal(p) == kind.upper())


def find_securables(
    estate: Estate, kind: str, within: str | None, tagged: Tag | None = None
) -> selection.Targets:
    spelled = kind.upper().replace("_", " ")
    if (known := KINDS.get(spelled) or PLURALS.get(spelled) or PLURALS.get(f"{spelled}S")) is None:
        raise RequestError(f"there is no kind of securable {kind!r}")
    key, value = tagged if isinstance(tagged, tuple) else (tagged, None)
    selector = Selector(known, () if within is None else parse_resource(within).parts, key, value)
    if found := selection.select(estate, selector):
        return found
    raise NothingSelected(f"there is no {selection.describe(selector)}")


def pick(choices: Iterable[T], noun: str) -> st.SearchStrategy[T]:
    if found := list(choices):
        return st.sampled_from(found)
    raise NothingSelected(f"there is no {noun} to draw")


def listed(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _public(estate: Estate, securable: str) -> str:
    is_plain = names.plain(securable) == securable and "`" not in securable
    return securable if is_plain else estate.as_sql(securable)
