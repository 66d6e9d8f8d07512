"""A statement of SHOW, DESCRIBE or USE, once it has been read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from policycore.decision.reader import EstateReader
from policycore.decision.requests import Request
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.rewriting import constant_rows
from policycore.rewriting.dialects import Dialect
from policycore.rewriting.results import Namespace
from policycore.rewriting.system_tables import INFORMATION_SCHEMA, Visible
from policycore.sql.model import TypedName
from policycore.unknowns import split_dots

Rows = Iterable[tuple[object, ...]]

_BOOLEANS = ("isTemporary", "isMaterialized", "isMetric", "directGroup")


@dataclass(frozen=True)
class BrowsingCommand:
    """`rows` is called only once the action is allowed on the securable."""

    action: str
    securable: str
    headings: str | Callable[[Visible], str]  # separated by blanks
    rows: Callable[[Visible, EstateReader], Rows]
    namespace: Namespace | None = None

    def requests(self, asker: Request) -> tuple[Request, ...]:
        """What the rules must allow."""
        if system_table := _system_table_for(self.securable):
            return (asker._replace(action="SELECT", securable=system_table),)
        return (asker._replace(action=self.action, securable=self.securable),)

    def pieces(
        self, estate: Estate, asker: Request, reader: EstateReader, dialect: Dialect
    ) -> list[str]:
        """The pieces of a `Rewritten` that yields the answer."""
        visible = Visible(estate, asker)
        headings = (self.headings(visible) if callable(self.headings) else self.headings).split()
        columns = [
            TypedName(each, "BOOLEAN" if each in _BOOLEANS else "STRING") for each in headings
        ]
        found = self.rows(visible, reader)
        rows = (dict(zip(headings, row, strict=True)) for row in found)
        return dialect.finish(constant_rows.select("The answer", columns, rows, dialect), 0)


def _system_table_for(securable: str) -> str | None:
    """The system table whose SELECT lets one browse this, if it is built in and in no source."""
    if names.system_view_rows(securable, None, None):
        return securable
    is_container = securable == "system" or split_dots(securable)[1:] == [INFORMATION_SCHEMA]
    table = f"{split_dots(securable)[0]}.{INFORMATION_SCHEMA}.schemata"
    return table if is_container and names.describes(table) else None
