"""What a format's writer is asked to say."""

import json
from typing import NamedTuple

from policycore.errors import Origin
from policycore.language import statements as s
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Grant


class FixStep(NamedTuple):
    estate: Estate
    statement: s.Statement
    sql: str
    securable: str  # its stored name, or "" if the statement is about a group
    home: Origin  # where the source keeps such things

    @property
    def is_declared_at_home(self) -> bool:
        """The resource or model at home is the securable itself, and does not merely lie in it."""
        found = self.estate.facts.securable(self.securable)
        return bool(found and not found.is_assumed and found.origin.address == self.home.address)

    @property
    def grants(self) -> list[Grant]:
        """Those that the securable has already."""
        return self.estate.facts.grants_on(self.securable)


def quoted(value: str | list[str]) -> str:
    """JSON's way is also that of HCL, YAML and Jinja."""
    return json.dumps(value, ensure_ascii=False)


def api_spelling(privileges: tuple[str, ...]) -> list[str]:
    return [each.replace(" ", "_") for each in privileges]


def removal(statement: s.Revoke, spelt: list[str]) -> str:
    return f"take {', '.join(spelt)} from {statement.grantee}"
