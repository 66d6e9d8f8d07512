"""What a format's writer is asked to say."""

import json
from typing import NamedTuple

from policycore.errors import Origin
from policycore.language import statements as s
from policycore.metastore.estate import Estate


class Change(NamedTuple):
    estate: Estate
    statement: s.Statement
    sql: str
    securable: str  # its stored name, or "" if the statement is about a group
    home: Origin  # where the source keeps such things

    @property
    def is_declared_at_home(self) -> bool:
        """The resource or model at home is the securable itself, and does not merely lie in it."""
        store = self.estate.store
        origin = store.origin("kind", self.securable, self.estate.kind_of(self.securable) or "")
        is_created = not store.has("assumed", self.securable)
        return is_created and origin is not None and origin.address == self.home.address


def quoted(value: str | list[str]) -> str:
    """JSON's way is also that of HCL, YAML and Jinja."""
    return json.dumps(value, ensure_ascii=False)


def api_spelling(privileges: tuple[str, ...]) -> list[str]:
    return [each.replace(" ", "_") for each in privileges]


def removal(statement: s.Revoke, spelt: list[str]) -> str:
    return f"take {', '.join(spelt)} from {statement.grantee}"
