"""One statement of a fix, as it is handed to the writer of a format."""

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
    home: Origin  # the place in the source where the statement belongs

    @property
    def is_declared_at_home(self) -> bool:
        """Whether the resource or model at `home` is what creates the securable."""
        found = self.estate.facts.securable(self.securable)
        return bool(found and not found.is_assumed and found.origin.address == self.home.address)

    @property
    def grants(self) -> list[Grant]:
        """Those that the securable has already."""
        return self.estate.facts.grants_on(self.securable)


def json_quoted(value: str | list[str]) -> str:
    """HCL, YAML and Jinja all accept JSON's quoting."""
    return json.dumps(value, ensure_ascii=False)


def api_spelling(privileges: tuple[str, ...]) -> list[str]:
    return [each.replace(" ", "_") for each in privileges]


def removal(statement: s.Revoke, spelt: list[str]) -> str:
    return f"take {', '.join(spelt)} from {statement.grantee}"
