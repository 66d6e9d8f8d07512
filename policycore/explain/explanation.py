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
    """Something that holds: a stated fact with its origin, or a conclusion with its routes."""

    text: str
    origin: Origin | None = None
    routes: tuple[tuple["Ground", ...], ...] = ()


class Remedy(NamedTuple):
    """One statement of the fix, and who has the authority to run it."""

    statement: str
    runners: tuple[str, ...]


class GroupOffer(NamedTuple):
    """A group whose membership would do instead of the fix."""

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

    @property
    def allowed(self) -> bool:
        return self.decision.allowed

    @property
    def missing(self) -> list[Missing]:
        """Every privilege that is lacking, outermost first."""
        return list(dict.fromkeys(each.missing for each in self.reasons if each.missing))

    @property
    def fix(self) -> list[str]:
        """The fewest, narrowest statements that turn the answer. Empty if none can."""
        return [remedy.statement for remedy in self.remedies]

    def request_dict(self) -> dict[str, Any]:
        fields = ("principal", "action", "resource", "kind", "workspace", "compute")
        return {name: getattr(self, name) for name in fields}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.request_dict(),
            **self.decision.to_dict(),
            "missing": _plain(self.missing),
            "fix": self.fix,
            **{name: _plain(getattr(self, name)) for name in ("reasons", "routes", "remedies")},
            "groups": _plain(self.groups),
            "assumptions": self.assumptions,
        }

    def to_json(self) -> str:
        return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode()

    def __bool__(self) -> bool:
        return bool(self.decision)

    def __str__(self) -> str:
        from policycore.explain.tree import lines  # which draws this class

        return "\n".join("".join(text for text, _ in line) for line in lines(self))


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _plain(item) for name, item in value._asdict().items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
