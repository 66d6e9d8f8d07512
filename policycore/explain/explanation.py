"""An explanation: as data, and laid out as a tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from policycore.decision.decisions import Decision
from policycore.errors import Origin
from policycore.explain.tree import SQL_STYLE, Branch, Line, as_text, draw

_ASK_FROM_A_WORKSPACE = "Name a workspace to ask from."
_NO_FIX = "No grant or binding would change this."
_NO_RUNNER = "these sources name no one who may run it"


class Missing(NamedTuple):
    """A privilege that someone lacks. The principal is a view's owner if that is who lacks it."""

    principal: str
    privilege: str
    securable: str


class Reason(NamedTuple):
    """One unmet requirement. `rule` names its predicate in `rules/`."""

    rule: str
    text: str
    because: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()  # near misses
    error: str = ""  # as Databricks words it
    missing: Missing | None = None


class Ground(NamedTuple):
    """One step of a proof: a stated fact with its origin, or a conclusion with its own proofs."""

    text: str
    origin: Origin | None = None
    routes: tuple[tuple["Ground", ...], ...] = ()


class Remedy(NamedTuple):
    """One statement of the fix, and who has the authority to run it."""

    statement: str
    runners: tuple[str, ...]


class Edit(NamedTuple):
    """One step of a fix, in the format of the source that it belongs in."""

    format: str  # "Terraform", "bundle YAML", "dbt" or "SQL"
    origin: Origin | None  # where to make it
    advice: str  # such as "add under grants"
    text: str  # what to add, if the advice is not all

    @property
    def heading(self) -> str:
        place = f", at {self.origin}" if self.origin else ""
        return f"in {self.format}{place}: {self.advice}" if self.advice else ""


class GroupOffer(NamedTuple):
    """A group that the principal could join instead of the fix."""

    group: str
    statement: str
    also_gives: tuple[str, ...]  # the widest few
    also_gives_count: int


@dataclass
class Explanation:
    principal: str
    action: str
    resource: str
    kind: str | None  # None for a path or an unknown name
    workspace: str | None
    compute: str
    decision: Decision
    reasons: list[Reason] = field(default_factory=list)
    routes: list[tuple[Ground, ...]] = field(default_factory=list)
    remedies: list[Remedy] = field(default_factory=list)
    groups: list[GroupOffer] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    unknown: bool = False  # the denial is for a name that no source mentions
    edits: list[Edit] = field(default_factory=list)  # the fix for a group, or in another format
    grantee: str = ""  # whom the edits grant to: one of the principal's groups, if that works
    grantee_members: int = 0
    group_edits: dict[str, Edit] = field(default_factory=dict)  # for `groups`, in other formats
    doubts: dict[str, str] = field(default_factory=dict)  # by column, why its mask proves nothing

    @property
    def allowed(self) -> bool:
        return self.decision.allowed

    @property
    def missing(self) -> list[Missing]:
        """Every privilege that is lacking, outermost first."""
        return list(dict.fromkeys(each.missing for each in self.reasons if each.missing))

    @property
    def fix(self) -> list[str]:
        """The fewest, narrowest statements that get the request allowed. Empty if none can."""
        return [remedy.statement for remedy in self.remedies]

    def request_dict(self) -> dict[str, Any]:
        fields = ("principal", "action", "resource", "kind", "workspace", "compute")
        return {name: getattr(self, name) for name in fields}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.request_dict(),
            **self.decision.to_dict(),
            "missing": plain(self.missing),
            "fix": self.fix,
            **{name: plain(getattr(self, name)) for name in ("reasons", "routes", "remedies")},
            **{name: plain(getattr(self, name)) for name in ("groups", "edits", "grantee")},
            "assumptions": self.assumptions,
            **({"doubts": self.doubts} if self.doubts else {}),
        }

    def to_json(self) -> str:
        return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode()

    def verdict(self) -> str:
        """The answer and its reasons as text, with no fix."""
        return as_text(verdict_lines(self))

    def __bool__(self) -> bool:
        return bool(self.decision)

    def __str__(self) -> str:
        return as_text(lines(self))


def plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def verdict_lines(why: Explanation) -> Iterator[Line]:
    return draw(Branch(_headline(why), (*_verdict(why), *_protections(why.decision))))


def lines(why: Explanation) -> Iterator[Line]:
    yield from verdict_lines(why)
    doubts = _note("Not surely hidden", [f"{name}: {text}" for name, text in why.doubts.items()])
    sections = [doubts, _edits(why), _fix(why), _groups(why), _note("Assumed", why.assumptions)]
    for section in sections:
        if section.children:
            yield from draw(section)
    if not why.allowed and not why.remedies and not why.unknown:
        is_nowhere = not why.workspace and any(each.rule == "reachable" for each in why.reasons)
        yield from draw(Branch([(_ASK_FROM_A_WORKSPACE if is_nowhere else _NO_FIX, "dim")]))


def _headline(why: Explanation) -> Line:
    verb = "can" if why.allowed else "cannot"
    text = f"  {why.principal} {verb} {why.action} on {why.resource}"
    text += f" in workspace {why.workspace}" if why.workspace else ""
    text += f" using {why.compute} compute" if why.compute != "serverless" else ""
    if why.allowed and not why.decision:
        return [("ALLOWED, PROTECTED", "bold yellow"), (text, "")]
    return [("ALLOWED", "bold green") if why.allowed else ("DENIED", "bold red"), (text, "")]


def _protections(decision: Decision) -> Iterator[Branch]:
    masked = [(f"{column} is masked by ", mask) for column, mask in decision.masks.items()]
    filtered = [(f"{each.table} is filtered by ", each) for each in decision.row_filters]
    for label, each in [*masked, *filtered]:
        arguments = ", ".join([*filter(None, [each.column]), *each.arguments])
        text = f"{label}{each.function}({arguments})"
        yield Branch([(text, "yellow"), (f"  {each.source}", "dim")])
    for view in decision.unknown_views:
        text = f"no source gives the query of {view}, so what it shows is not known"
        yield Branch([(text, "yellow")])


def _verdict(why: Explanation) -> Iterator[Branch]:
    yield from _routes(tuple(why.routes))
    groups: dict[tuple[str, ...], list[Branch]] = {}
    for reason in why.reasons:
        groups.setdefault(reason.because, []).append(_reason(reason))
    for because, nodes in groups.items():
        yield from [Branch([("; ".join(because), "")], tuple(nodes))] if because else nodes


def _reason(reason: Reason) -> Branch:
    label = [("✗ ", "red"), (reason.text, "")]
    if reason.error.startswith("[") and not reason.missing:
        label.append((f"  {reason.error.split()[0]}", "dim"))
    return Branch(label, tuple(Branch([(hint, "dim")]) for hint in reason.hints))


def _routes(routes: tuple[tuple[Ground, ...], ...]) -> tuple[Branch, ...]:
    if len(routes) == 1:
        return tuple(map(_ground, routes[0]))
    return tuple(
        Branch([(f"route {number} of {len(routes)}", "blue")], tuple(map(_ground, route)))
        for number, route in enumerate(routes, 1)
    )


def _ground(ground: Ground) -> Branch:
    if ground.origin:
        return Branch([(ground.text, ""), (f"  {ground.origin}", "dim")])
    return Branch([("✓ ", "green"), (ground.text, "")], _routes(ground.routes))


def _fix(why: Explanation) -> Branch:
    statements = []
    for statement, runners in why.remedies:
        who = f"run by {' or '.join(runners)}" if runners else _NO_RUNNER
        statements.append(Branch([(statement, SQL_STYLE), (f"  -- {who}", "dim")]))
    title = "Or fix it for this user alone" if why.grantee_members else "The same fix in SQL"
    return Branch([(title if why.edits else "Fix", "bold")], tuple(statements))


def _edits(why: Explanation) -> Branch:
    whom = f", for the group {why.grantee} and its {why.grantee_members:,} member(s)"
    title = [("Fix", "bold"), (whom if why.grantee_members else "", "")]
    return Branch(title, tuple(map(_edit, why.edits)))


def _edit(edit: Edit) -> Branch:
    if not edit.heading:
        return Branch([(edit.text, SQL_STYLE)])
    return Branch([(edit.heading, "")], code=tuple(edit.text.split("\n") if edit.text else ()))


def _groups(why: Explanation) -> Branch:
    offers = []
    for group, statement, gives, count in why.groups:
        more = f", and {count - len(gives):,} more" if count > len(gives) else ""
        text = f"also gives {', '.join(gives)}{more}" if count else "gives nothing else"
        edits = [_edit(why.group_edits[group])] if group in why.group_edits else []
        offers.append(Branch([(statement, SQL_STYLE)], (Branch([(text, "dim")]), *edits)))
    return Branch([("Or join a group", "bold")], tuple(offers))


def _note(title: str, texts: list[str]) -> Branch:
    return Branch([(title, "bold")], tuple(Branch([(text, "dim")]) for text in texts))
