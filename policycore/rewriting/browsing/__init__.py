"""SHOW, DESCRIBE and USE, which are answered from the facts and read no table."""

from policycore.rewriting.browsing import describe, show, use
from policycore.rewriting.browsing.command import BrowsingCommand
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.results import Namespace
from policycore.sql.syntax import Fragment

__all__ = ["BrowsingCommand", "read"]

_READERS = {
    "SHOW": show.read,
    "DESCRIBE": describe.read,
    "DESC": describe.read,
    "SET CATALOG": use.catalog,
    "USE CATALOG": use.catalog,
    "USE": use.schema,
}


def read(statement: Fragment, namespace: Namespace) -> BrowsingCommand | None:
    """What the statement asks for. None if it is of another kind, such as a query."""
    words = Words(statement, namespace)
    if (opening := words.take(*_READERS)) is None:
        return None
    command = _READERS[opening](words)
    words.end()
    return command
