"""An explanation, as data."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from policycore.decision.decisions import Decision
from policycore.errors import Origin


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
    edits: list[Edit] = field(
        default_factory=list
    )  # the fix for a group, or in the source's format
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
        from policycore.explain.tree import verdict_lines

        return "\n".join("".join(text for text, _ in line) for line in verdict_lines(self))

    def __bool__(self) -> bool:
        return bool(self.decision)

    def __str__(self) -> str:
        from policycore.explain.tree import lines  # which draws this class

        return "\n".join("".join(text for text, _ in line) for line in lines(self))


def plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: plain(item) for name, item in value._asdict().items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value
