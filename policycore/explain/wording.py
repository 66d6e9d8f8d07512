"""Fills in the wording that the rules give each predicate.

`{Securable:object}` takes the column Securable and shows it in the style `object`.
`{at[granted]}` is the origin of the `granted` fact that the conclusion rests on.
"""

from collections.abc import Mapping
from string import Formatter
from typing import Any

from policycore.datalog.proofs import Fact
from policycore.language.quoting import quote
from policycore.metastore import names, values
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Policy

_LOST = {"revoked": "revoked", "replaced": "lost when it was replaced"}
_LOST |= {"dropped": "lost when it was dropped"}


class Wording(Formatter):
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._predicates = estate.program.predicates

    def has(self, fact: Fact, note: str) -> bool:
        return note in self._predicates[fact.predicate].wording

    def template(self, fact: Fact, note: str) -> str:
        return self._predicates[fact.predicate].wording.get(note, "")

    def columns(self, fact: Fact) -> dict[str, str]:
        return dict(zip(self._predicates[fact.predicate].columns, fact.row, strict=True))

    def say(self, fact: Fact, note: str, origins: Mapping[str, object] | None = None) -> str:
        """The sentence, or "" if the predicate has no such note."""
        return self.vformat(self.template(fact, note), (), {**self.columns(fact), "at": origins})

    def format_field(self, value: Any, format_spec: str) -> str:
        return getattr(self, f"_as_{format_spec}")(value) if format_spec else str(value)

    def _as_who(self, principal: str) -> str:
        return values.caller_name(principal)

    def _as_name(self, name: str) -> str:
        return quote(values.caller_name(name))

    def _as_member(self, principal: str) -> str:
        kind = self._estate.kind_of_principal(values.caller_name(principal))
        return f"{'USER' if kind in (None, 'PRINCIPAL') else kind} {self._as_name(principal)}"

    def _as_object(self, securable: str) -> str:
        return self._estate.describe(securable)

    def _as_plain(self, securable: str) -> str:
        return names.plain(securable)

    def _as_sql(self, securable: str) -> str:
        return self._estate.as_sql(securable)

    def _as_error(self, securable: str) -> str:
        namespace, name = names.split(securable)  # not the kind, which would tell that it exists
        return f"{namespace.title()} '{name}'" if name else "Metastore"

    def _as_unbound(self, workspace: str) -> str:
        return f"not bound to workspace {workspace}" if workspace else "no workspace was given"

    def _as_read_only(self, securable: str) -> str:
        return " READ ONLY" if self._estate.kind_of(securable) == "CATALOG" else ""

    def _as_lost(self, how: str) -> str:
        return _LOST[how]

    def _as_aside(self, origin: object) -> str:
        return f" ({origin})"

    def _as_protection_name(self, identity: str) -> str:
        protection = self._estate.facts.protection(identity)
        if isinstance(protection, Policy):
            return f"policy {protection.name}"
        return f"the mask on {protection.column}" if protection.is_mask else "the row filter"

    def _as_protection(self, identity: str) -> str:
        origin = self._estate.facts.protection(identity).origin
        return f"{self._as_protection_name(identity)} ({origin})"
