"""From a question as people write it to the fact that the rules must derive."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from policycore.datalog.proofs import Fact
from policycore.decision import vouching
from policycore.errors import Refusal, RequestError
from policycore.language.kinds import KINDS as SPELLINGS
from policycore.language.quoting import split_name
from policycore.language.statements import Ref
from policycore.language.tokens import SURROGATE
from policycore.metastore import names, paths, values
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action, program
from policycore.metastore.privileges import KINDS
from policycore.suggestions import did_you_mean

FILE_ACTIONS = ("READ FILES", "WRITE FILES")

_ALIASES = {
    "REVOKE": "GRANT",
    "UNBIND": "BIND",
    "SET OWNER": "TRANSFER OWNERSHIP",
    "CREATE OR REPLACE": "REPLACE",
    "INSERT REPLACE": "INSERT OVERWRITE",
    "ADD COLUMN": "ALTER COLUMN",
    "DROP COLUMN": "ALTER COLUMN",
    "RENAME COLUMN": "ALTER COLUMN",
    "SET TBLPROPERTIES": "SET PROPERTIES",
    "DROP MASK": "SET MASK",
    "DROP ROW FILTER": "SET ROW FILTER",
    "DROP POLICY": "CREATE POLICY",
}
_KEYWORD = "|".join(each.replace(" ", r"[\s_]+") for each in sorted(SPELLINGS, key=len)[::-1])
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WELL_QUOTED = re.compile(r"(?:`[^`.]++`|[^`.]++)(?:\.(?:`[^`.]++`|[^`.]++))*+")
_WITH_KIND = re.compile(rf"(?is)({_KEYWORD})\s+(.+)")


class Recipient(str):
    """A recipient of shares, as the principal of a question: `Recipient("globex")`."""

    __slots__ = ()

    def __new__(cls, name: str) -> "Recipient":
        return super().__new__(cls, names.RECIPIENT + name.removeprefix(names.RECIPIENT).lower())

    @property
    def name(self) -> str:
        return self.removeprefix(names.RECIPIENT)


class Context(NamedTuple):
    """Where a question is asked from, as the caller gave it."""

    workspace: str | None = None
    compute: str = "serverless"
    groups: Iterable[str] | None = None


class Asker(NamedTuple):
    """Who asks and from where, in stored names. A trusted caller has None for a principal."""

    principal: str | None = None
    workspace: str = ""
    compute: str = "serverless"

    def request(self, estate: Estate, action: str, resource: str | Ref) -> "Request":
        assert self.principal is not None  # a trusted caller needs no decision
        action = resolve_action(action)
        securable = resolve_resource(estate, action, resource)
        return Request(self.principal, action, securable, self.workspace, self.compute)


class Request(NamedTuple):
    """A question in stored names."""

    principal: str
    action: str
    securable: str  # or a path
    workspace: str
    compute: str

    @property
    def is_for_path(self) -> bool:
        return self.action in FILE_ACTIONS and "/" in self.securable

    @property
    def goal(self) -> Fact:
        if self.principal.startswith(names.RECIPIENT):
            return Fact("receives", self[:3])
        return Fact("may_reach" if self.is_for_path else "may", tuple(self))


def resolve(
    estate: Estate, principal: str, action: str, resource: str | Ref, context: Context
) -> Request:
    action = resolve_action(action)
    return Request(
        resolve_principal(estate, principal, context.groups),
        action,
        resolve_resource(estate, action, resource),
        *resolve_place(context),
    )


def resolve_place(context: Context) -> tuple[str, str]:
    """The workspace and the compute mode."""
    workspace = "" if context.workspace is None else _text(context.workspace, "workspace")
    if context.compute == "serverless":  # the default
        return workspace, "serverless"
    compute = _text(context.compute, "compute mode").lower()
    if (compute,) not in (modes := program().predicates["compute_mode"].rows):
        known = ", ".join(mode for (mode,) in modes)
        raise RequestError(f"there is no compute mode {compute!r}. It is one of {known}.")
    return workspace, compute


def resolve_action(written: str) -> str:
    if type(written) is str and written in kinds_by_action():
        return written
    return _action_meant(_text(written, "action"))


@lru_cache(maxsize=1024)
def _action_meant(written: str) -> str:
    action = " ".join(written.upper().replace("_", " ").split())
    action = _ALIASES.get(action, action)
    if action not in kinds_by_action():
        advice = did_you_mean(action, kinds_by_action())
        raise RequestError(f"there is no action {written!r}. {advice}".strip())
    return action


def resolve_principal(estate: Estate, name: str, groups: Iterable[str] | None = None) -> str:
    if not estate.kind_of_principal(_text(name, "principal")):
        name = _label(name[1:-1] if name[:1] == name[-1:] == "`" else name)
        if name.startswith(names.RECIPIENT) and groups is None:
            return str(Recipient(name))
        name = name if estate.kind_of_principal(name) else names.guess_principal(name)[1]
    if groups is None or estate.store.has("dropped", names.tombstone("principal", name)):
        return name
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise RequestError(f"groups is a list of names, not {groups!r}")
    listed = [_label(_text(group, "group")) for group in groups]
    vouching.check_login(estate.facts, name)
    for group in listed:
        vouching.check_group(estate.facts, group)
    return values.vouch(name, listed)


def resolve_resource(estate: Estate, action: str, resource: str | Ref) -> str:
    """Of the securables that the name could mean, the first that exists and takes the action."""
    if isinstance(resource, str) and estate.kind_of(resource) in kinds_by_action()[action]:
        return resource
    candidates = interpretations(estate, action, resource)
    kinds = {each: kind for each in candidates if (kind := estate.kind_of(each))}
    fitting = (each for each, kind in kinds.items() if kind in kinds_by_action()[action])
    return next(fitting, None) or next(iter(kinds), candidates[0])


class PlainNames:
    """`resolve_resource`, quicker where a name needs only its case, backticks or start mended."""

    def __init__(self, estate: Estate) -> None:
        self._estate, self._kind_of, self._kinds = estate, estate.kind_of, kinds_by_action()

    def resolve(self, action: str, resource: str) -> str:
        if type(resource) is str and "<" not in resource:  # an unknown value has dots of its own
            name, kinds, settings = resource.lower(), self._kinds[action], self._estate.settings
            if "`" in name:
                name = name.replace("`", "") if _WELL_QUOTED.fullmatch(name) else ""
            # A name that is not well formed is in no fact, and so goes the long way.
            for start in _starts(action, name.count("."), settings.catalog, settings.schema):
                if name == "metastore" or (start and self._kind_of(resource)):
                    break
                if self._kind_of(securable := start + name) in kinds:
                    return securable
        return resolve_resource(self._estate, action, resource)


@lru_cache(maxsize=4096)
def _starts(action: str, dots: int, catalog: str | None, schema: str | None) -> tuple[str, ...]:
    """What stands before a plain name in each of its interpretations, as far as that is all."""
    sample = ".".join("X" * min(dots + 1, 4))
    try:
        meant = _interpretations(action, sample, catalog, schema)
    except Refusal:
        return ()
    regular = takewhile(lambda each: each.endswith(sample.lower()), meant)
    return tuple(each.removesuffix(sample.lower()) for each in regular)


def interpretations(estate: Estate, action: str, resource: str | Ref) -> tuple[str, ...]:
    """Every stored name that the resource could mean, likeliest first, whatever exists."""
    if not isinstance(resource, Ref):
        _text(resource, "resource")
    try:
        return _interpretations(action, resource, estate.settings.catalog, estate.settings.schema)
    except Refusal as refusal:
        raise RequestError(f"{refusal.message}. {refusal.advice}".strip()) from None


@lru_cache(maxsize=4096)
def _interpretations(
    action: str, resource: str | Ref, catalog: str | None, schema: str | None
) -> tuple[str, ...]:
    if isinstance(resource, str) and paths.looks_like_path(resource):
        if action not in FILE_ACTIONS:
            raise Refusal(f"a path takes {' or '.join(FILE_ACTIONS)}, not {action}")
        return (paths.canonical(resource),)
    kind, parts = resource if isinstance(resource, Ref) else parse_resource(resource)
    if kind:
        named = names.identify(names.default_kind(kind), parts, catalog, schema)
        is_dropped = action == "UNDROP" and names.split(named)[0] == "TABLE"
        return (f"DROPPED TABLE {named}",) if is_dropped else (named,)
    found = []
    for each in _likely_kinds(action, len(parts)):
        with suppress(Refusal):
            found.append(names.identify(each, parts, catalog, schema))
    if [part.upper() for part in parts] == [names.METASTORE]:
        found.insert(0, names.METASTORE)
    if not found:
        names.identify("TABLE", parts, "catalog")  # raises with what is wrong with the name
    return tuple(dict.fromkeys(found))


def _likely_kinds(action: str, depth: int) -> Iterator[str]:
    taking = [kind for kind in kinds_by_action()[action] if kind != "GOVERNED TAG"]
    yield from (kind for kind in taking if names.depth(kind) == depth)
    yield from ["GOVERNED TAG"] if action == "ASSIGN" else []
    yield from (kind for kind in taking if names.depth(kind) > depth)
    others = (kind for kind in KINDS if kind not in ("GOVERNED TAG", "DROPPED TABLE"))
    yield from (kind for kind in others if names.depth(kind) == depth)


def parse_resource(text: str) -> Ref:
    text = text.strip()
    kind = ""
    if match := _WITH_KIND.fullmatch(text):
        kind, text = SPELLINGS[" ".join(match[1].upper().replace("_", " ").split())], match[2]
    if (parts := split_name(text)) is None:
        raise RequestError(f"the backticks in {text!r} do not pair")
    return Ref(kind, parts)


def public_name(estate: Estate, action: str, securable: str) -> str:
    """The shortest name under which a question about this action finds the securable."""
    name = names.plain(securable)
    if name == securable or interpretations(estate, action, name)[0] == securable:
        return name
    return estate.as_sql(securable)


def _text(value: object, noun: str) -> str:
    if not isinstance(value, str):
        raise RequestError(f"the {noun} must be a string, not {type(value).__name__}")
    if not value.isascii() and SURROGATE.search(value):
        raise RequestError(f"the {noun} {value!a} is not Unicode text")
    return value


def _label(name: str) -> str:
    if not name or _CONTROL.search(name):
        raise RequestError(f"{name[:80]!r} is not the name of a principal")
    return name
