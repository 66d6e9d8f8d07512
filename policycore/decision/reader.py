"""The estate as one principal sees it, in the form that the analysis of SQL bodies asks for."""

from collections.abc import Collection, Mapping

from policycore.decision.masks_and_filters import describe_all
from policycore.delimited import backticked
from policycore.metastore import values
from policycore.metastore.estate import Estate
from policycore.metastore.privileges import KINDS
from policycore.sql.model import WITHHELD, Attached, Body, TypedName

VIEW_KINDS = {name for name, kind in KINDS.items() if kind.classes & {"view", "LEGACY VIEW"}}


class EstateReader:
    """A `sql.model.Reader`. It remembers answers, so make a new one after a change."""

    def __init__(self, estate: Estate, principal: str, workspace: str) -> None:
        self._estate = estate
        self._principal = principal
        self._workspace = workspace
        self.groups_in_doubt: set[str] = set()  # those that a body tested, and got no answer for
        self._protections: dict[str, dict[str | None, Attached]] = {}

    @property
    def name(self) -> str | None:
        name = values.caller_name(self._principal)
        is_group = self._estate.kind_of_principal(name) in ("GROUP", "PRINCIPAL")
        return None if is_group and name == self._principal else name

    def in_account_group(self, group: str) -> bool | None:
        is_in = self._estate.evaluator.holds("in_account_group", self._principal, group)
        return is_in and self._unless_supposed(group)

    def in_workspace_group(self, group: str) -> bool | None:
        evaluator = self._estate.evaluator
        if evaluator.holds("in_workspace_group", self._principal, group, self._workspace):
            return self._unless_supposed(group)
        could_be = group == "admins" or evaluator.holds("acts_as", self._principal, group)
        return None if could_be and not self._workspace else False

    def may_be_in(self, group: str) -> bool:
        """Whether the principal counts as a member for restrictions, though not known to be one."""
        holds = self._estate.evaluator.holds
        return holds("counts_against", self._principal, group) and not holds(
            "acts_as", self._principal, group
        )

    def account_groups(self) -> Collection[str] | None:
        return sorted(self._estate.evaluator.answers("in_account_group", self._principal, None))

    def workspace_groups(self) -> Collection[str]:
        """Every group of which is_member() may be true."""
        return [
            "admins",
            "users",
            *self._estate.evaluator.answers("acts_as", self._principal, None),
        ]

    def function(self, name: str) -> Body | None:
        facts, function = self._estate.facts, f"FUNCTION {name}"
        body = facts.body(function)
        return body._replace(is_trusted=True) if body and facts.is_trusted(function) else body

    def view(self, name: str) -> Body | None:
        if self._estate.kind_of(name) not in VIEW_KINDS:
            return None
        is_withheld = self._estate.evaluator.holds("body_withheld", name)
        return WITHHELD if is_withheld else self._estate.facts.body(name)

    def is_stored(self, name: str) -> bool:
        """Whether the name is that of rows kept somewhere, and not of a query."""
        holds = self._estate.evaluator.holds
        return holds("is_a", name, "stored") or holds("is_a", name, "LEGACY TABLE")

    def columns(self, name: str) -> tuple[TypedName, ...] | None:
        layout = self._estate.facts.layout(name)
        return None if layout is None else tuple(layout.values())

    def masks(self, table: str) -> Mapping[str, Attached]:
        return {column: each for column, each in self._on(table).items() if column is not None}

    def row_filter(self, table: str) -> Attached | None:
        return self._on(table).get(None)

    def _unless_supposed(self, group: str) -> bool | None:
        if not self._estate.evaluator.holds("only_supposed", self._principal, group):
            return True
        self.groups_in_doubt.add(group)
        return None

    def _on(self, table: str) -> dict[str | None, Attached]:
        if table not in self._protections:
            ids = self._estate.evaluator.answers(
                "protection", self._principal, "SELECT", table, table, None
            )
            masks, filters = describe_all(self._estate, [(table, each) for each in ids], backticked)
            self._protections[table] = {
                each.column and each.column.lower(): Attached(each.function, each.arguments)
                for each in [*masks, *filters]
            }
        return self._protections[table]
