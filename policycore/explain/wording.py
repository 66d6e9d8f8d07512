"""Fills in the wording that the rules give each predicate.

`{Securable:object}` takes the column Securable and shows it in the style `object`.
`{at[granted]}` is the origin of the `granted` fact that the conclusion rests on.
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from string import Formatter
from typing import Any

from policycore.datalog.program import Predicate
from policycore.datalog.proofs import Fact
from policycore.language.quoting import quote
from policycore.metastore import names, values
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Policy

_Style = Callable[[Estate, Any], str]


class Wording:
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
        name, row = fact
        frame, fields = _parsed(self._predicates[name], note)
        estate, cited, shown = self._estate, origins or {}, []
        for source, style in fields:
            shown.append(style(estate, row[source] if isinstance(source, int) else cited[source]))
        return frame % tuple(shown)


@cache
def _parsed(predicate: Predicate, note: str) -> tuple[str, list[tuple[int | str, _Style]]]:
    """A `%` format and its fields. Each is a column's position, or the relation of an origin."""
    frame, fields = "", list[tuple[int | str, _Style]]()
    for text, field, style, _ in Formatter().parse(predicate.wording.get(note, "")):
        frame += text.replace("%", "%%")
        if field:
            is_origin = field.startswith("at[")
            source = field[3:-1] if is_origin else predicate.columns.index(field)
            frame += "%s"
            fields.append((source, _STYLES[style or ""]))
    return frame, fields


def as_member(estate: Estate, principal: str) -> str:
    """As it stands after ADD in ALTER GROUP."""
    kind = estate.kind_of_principal(name := values.caller_name(principal))
    return f"{'USER' if kind in (None, 'PRINCIPAL') else kind} {quote(name)}"


def as_in_errors(securable: str) -> str:
    namespace, name = names.split(securable)  # not the kind, which would tell that it exists
    return f"{namespace.title()} '{name}'" if name else "Metastore"


def _protection(estate: Estate, identity: str, with_origin: bool = False) -> str:
    protection = estate.facts.protection(identity)
    place = f" ({protection.origin})" * with_origin
    if isinstance(protection, Policy):
        return f"policy {protection.name}{place}"
    return (f"the mask on {protection.column}" if protection.is_mask else "the row filter") + place


_STYLES: dict[str, _Style] = {
    "": lambda _, value: str(value),
    "who": lambda _, principal: values.caller_name(principal),
    "name": lambda _, name: quote(values.caller_name(name)),
    "member": as_member,
    "object": Estate.describe,
    "plain": lambda _, securable: names.plain(securable),
    "sql": Estate.as_sql,
    "error": lambda _, securable: as_in_errors(securable),
    "unbound": lambda _, at: f"not bound to workspace {at}" if at else "no workspace was given",
    "read_only": lambda estate, name: " READ ONLY" if estate.kind_of(name) == "CATALOG" else "",
    "lost": lambda _, how: "revoked" if how == "revoked" else f"lost when it was {how}",
    "aside": lambda _, origin: f" ({origin})",
    "protection_name": _protection,
    "protection": partial(_protection, with_origin=True),
}
