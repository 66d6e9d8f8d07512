"""The state in which statements run, and how the names in them are resolved."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from policycore.datalog.program import Row
from policycore.errors import Notice, Origin, Refusal
from policycore.language.statements import Ref, Statement
from policycore.metastore import first_names, names
from policycore.metastore.privileges import KINDS
from policycore.metastore.typos import Name, Suspects
from policycore.sql.model import Body
from policycore.suggestions import did_you_mean
from policycore.unknowns import DEFAULT_CATALOG, how_to_give, unknowns_in

if TYPE_CHECKING:
    from policycore.metastore.estate import Estate

_IS_LOCAL = "is local to a workspace, and takes no Unity Catalog grant"
_MOST_SUGGESTIONS = 100  # each one reads every known name


class Settings(NamedTuple):
    """The defaults with which each file, or each call of `execute`, starts."""

    variables: Mapping[str, str]
    catalog: str | None = None
    schema: str | None = None
    strict: bool = False
    principal: str | None = None  # if set, each statement runs with its authority, and no other's
    workspace: str | None = None
    defaults: Mapping[str, str] | None = None  # of the variables, as the sources left them
    keeps_unknowns: bool = False  # a variable with no value gets a name like <var.env>
    errs_to_alarm: bool = False  # if code may or may not run, apply the access that it gives


class Temporary(NamedTuple):
    """A temporary view or table, which is not a securable."""

    body: Body
    folder: str | None  # only the files of a pipeline in this folder share it; None for any


class Unauthorized(Refusal):
    """The rules do not derive this fact, which the session's principal needs."""

    def __init__(self, predicate: str, row: Row) -> None:
        super().__init__("permission denied")
        self.predicate = predicate
        self.row = row


class Impossible(Unauthorized):
    """No one can do this, not even a trusted session."""


class Session:
    def __init__(self, estate: "Estate", settings: Settings) -> None:
        self.store, self.facts, self.evaluator = estate.store, estate.facts, estate.evaluator
        self.settings = settings
        self.suspects = Suspects()
        self.notices: list[Notice] = []
        self.origin = Origin("")
        self.statement_type: type = Statement
        self.kind_of = estate.kind_of
        self.kind_of_principal = estate.kind_of_principal
        self.accented_tags: set[tuple[str, str]] = set()  # to tell their Unicode forms apart
        self.unknown_tags: dict[str, str] = {}  # each key that was set to an unknown value
        self.of_earlier_files: dict[str, Temporary] = {}  # by `place_of`
        self._estate = estate
        self._misses = 0
        self.start_file()

    def start_file(self) -> None:
        self.catalog, self.schema = self.settings.catalog, self.settings.schema
        self.principal, self.workspace = self.settings.principal, self.settings.workspace or ""
        self.temporary: dict[str, Temporary] = {}  # these end with the file
        self.temporary_functions: frozenset[str] = frozenset()

    def continue_from(self, other: "Session") -> None:
        """Go on with the other session's USE, principal and temporary views."""
        self.catalog, self.schema = other.catalog, other.schema
        self.principal, self.workspace = other.principal, other.workspace
        self.temporary = other.temporary.copy()
        self.temporary_functions = other.temporary_functions

    def errs_to_alarm(self) -> bool:
        """Read the setting only here: a load that never asks is cached for both sides."""
        self._estate.took_sides = True
        return self.settings.errs_to_alarm

    def add(self, relation: str, *row: str) -> None:
        # One object for equal strings saves memory, and lets a look-up compare by identity.
        self.store.add(relation, tuple(map(sys.intern, row)), self.origin)

    def set(self, relation: str, row: Row, present: bool) -> None:
        if present:
            self.add(relation, *row)
        else:
            self.store.remove(relation, row)

    # Authority. A trusted session has no principal, and needs none.

    def require(self, action: str, securable: str) -> None:
        if self.principal is not None:
            self.require_that("may", action, securable, self.workspace, "serverless")
        elif self.evaluator.holds("impossible", action, securable):
            raise Impossible("impossible", (action, securable))

    def require_that(self, predicate: str, *arguments: str) -> None:
        if self.principal is not None:
            row = (self.principal, *arguments)
            if not self.evaluator.holds(predicate, *row):
                raise Unauthorized(predicate, row)

    @property
    def may_assume(self) -> bool:
        return self.principal is None and not self.settings.strict

    # Securables

    def identify(self, ref: Ref) -> str:
        kind = names.default_kind(ref.kind)
        is_short = kind != "GOVERNED TAG" and len(ref.parts) < names.depth(kind)
        if is_short and self.catalog is None and self.settings.keeps_unknowns:
            self.catalog = DEFAULT_CATALOG
        return sys.intern(names.identify(kind, ref.parts, self.catalog, self.schema))

    def place_of(self, name: str) -> str:
        """The full name of the table that a one-part name means here."""
        return f"{self.catalog or DEFAULT_CATALOG}.{self.schema or 'default'}.{name}"

    def is_temporary(self, ref: Ref) -> bool:
        among = {"FUNCTION": self.temporary_functions}.get(ref.kind, self.temporary)
        may_be = len(ref.parts) == 1 and ref.kind in ("TABLE", "VIEW", "FUNCTION")
        return may_be and ref.parts[0].lower() in among

    def is_beside_the_point(self, ref: Ref) -> bool:
        """Whether a statement that changes no access may skip a temporary or dropped target."""
        if self.is_temporary(ref):
            return True
        return self.may_assume and self.store.has("dropped", self.identify(ref))

    def target(self, ref: Ref, action: str, restricts: bool = False) -> str:
        """The target's stored name, after checking that the session may do `action` on it."""
        return self.reach(self.identify(ref), names.default_kind(ref.kind), action, restricts)

    def reach(self, securable: str, kind: str, action: str, restricts: bool = False) -> str:
        if self.settings.principal is None or self.kind_of(securable):
            self.find(securable, kind, restricts)
        self.require(action, securable)  # to an outside caller, missing and hidden look alike
        return securable

    def find(self, securable: str, kind: str, restricts: bool = False) -> None:
        """Assume the securable if it is new. `restricts` says that access is being taken away."""
        if self.kind_of(securable) is None:
            self._check_assumable("securable", securable, names.describe(securable, kind))
            self.place(securable, kind, restricts)
            self.add("assumed", securable)
            self._suspect(("securable", securable), restricts)
        elif self.suspects.found:
            self.clear_suspicion(securable)

    def place(self, securable: str, kind: str, restricts: bool = False) -> None:
        """Record that a securable exists, and where."""
        self._check_known(securable)
        if not securable.isascii():
            names.refuse_twin(securable, self.kind_of, names.describe(securable, kind))
        if container := names.parent_of(securable):
            self.find(
                container, "CATALOG" if KINDS[kind].level == "schema" else "SCHEMA", restricts
            )
            self.add("parent", securable, container)
        else:
            self.add("top_level", securable)
        self.add("kind", securable, names.stored_kind(kind, securable))
        if self.store.remove("dropped", (securable,)):
            first_names.count_reuse(self.store, securable, self.origin)

    def clear_suspicion(self, securable: str | None) -> None:
        """A second mention shows that the name, and those of its containers, are no typos."""
        while securable and self.suspects.found:
            self.suspects.named_again(("securable", securable), self.statement_type)
            securable = names.parent_of(securable)

    def is_assumed(self, securable: str) -> bool:
        return self.facts.is_assumed(securable)

    def is_a(self, securable: str, class_: str) -> bool:
        return class_ in KINDS[self.kind_of(securable)].classes

    def expect(self, securable: str, class_: str, otherwise: str) -> None:
        if not self.is_a(securable, class_):
            raise Refusal(f"{self.describe(securable)} {otherwise}")

    def describe(self, securable: str) -> str:
        return names.describe(securable, self.kind_of(securable))

    # Principals and workspaces

    def stored_name(self, name: str) -> str:
        return name if self.kind_of_principal(name) else names.guess_principal(name)[1]

    def find_principal(self, name: str, kind: str = "", restricts: bool = False) -> str:
        """The principal's stored name, assumed if need be. `kind` is what it must be."""
        name = self.stored_name(name)
        known = self.kind_of_principal(name)
        if known is None:
            self.check_new_principal(name)
            self._check_assumable("principal", name, f"principal {name}")
            known = names.guess_principal(name)[0]
            self.add("principal", name, kind or known)
            self.add("assumed_principal", name)
            if known == "PRINCIPAL":
                self.add("folded", name.lower(), name)
            self._suspect(("principal", name), restricts)
            return name
        if self.suspects.found:
            self.suspects.named_again(("principal", name), self.statement_type)
        if kind and kind != known:
            if known != "PRINCIPAL":
                raise Refusal(f"{name} is a {known.lower()}, not a {kind.lower()}")
            self.add("principal", name, kind)
        return name

    def grantee(self, name: str, securable: str, restricts: bool = False) -> str:
        """As `find_principal`, but refusing one that can hold nothing on the securable."""
        is_legacy = self.is_a(securable, "legacy")
        if is_legacy and name in names.WORKSPACE_GROUPS:
            return name
        name = self.find_principal(name, restricts=restricts)
        if not is_legacy and self.store.value("local_group", name):
            raise Refusal(f"{name} {_IS_LOCAL}", "Use an account group.")
        return name

    def check_new_principal(self, name: str) -> None:
        self._check_known(names.label(name, "principal"))
        names.refuse_twin(name, self.kind_of_principal, name)
        if name.lower() in names.WORKSPACE_GROUPS:
            raise Refusal(f"{name} {_IS_LOCAL}", "For everyone, write `account users`.")
        if name.startswith(names.RECIPIENT):
            raise Refusal(f"{name} would be taken for a recipient")
        for application_id in self.facts.displayed_as(name):
            advice = f"Use its application ID: `{application_id}`."
            raise Refusal(f"{name} is the display name of a service principal", advice)
        for group in self.facts.spelled_like(name.lower()):
            if group != name and self.kind_of_principal(group) == "GROUP":
                advice = "Group names are case-sensitive."
                raise Refusal(f"{name} differs only in case from the group {group}", advice)

    def find_workspace(self, name: str, restricts: bool = False) -> str:
        if self.store.has("workspace", name):
            self.suspects.named_again(("workspace", name), self.statement_type)
        else:
            self._check_assumable("workspace", names.label(name, "workspace"), f"workspace {name}")
            self.check_new_workspace(name)
            self.add("workspace", name)
            self.add("assumed_workspace", name)
            self._suspect(("workspace", name), restricts)
        return name

    def check_new_workspace(self, name: str) -> None:
        names.refuse_twin(name, self.facts.is_workspace, f"workspace {name}")

    def _check_assumable(self, sort: str, name: str, described: str) -> None:
        if dropped := self.facts.dropped_at(sort, name):
            raise Refusal(f"{described} was dropped or renamed at {dropped}")
        if not self.may_assume:
            is_outsider = self.settings.principal is not None
            self._misses += 1
            suggests = not is_outsider and self._misses <= _MOST_SUGGESTIONS
            advice = did_you_mean(name, self.facts.peers(sort, name)) if suggests else ""
            raise Refusal(f"{described} does not exist", advice)

    def _check_known(self, name: str) -> None:
        if "<" in name and not self.may_assume and (found := unknowns_in(name)):
            raise Refusal(f"{found[0]} has no value", f"Give it one, with {how_to_give(found[0])}.")

    def _suspect(self, name: Name, restricts: bool) -> None:
        if restricts:
            self.suspects.add(name, self.statement_type, self.origin)
