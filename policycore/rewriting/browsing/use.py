"""USE CATALOG and USE SCHEMA. Whoever runs the statements keeps the namespace that they give."""

from policycore.metastore.model import program
from policycore.metastore.names import stored_kind
from policycore.rewriting.browsing.command import BrowsingCommand
from policycore.rewriting.browsing.words import Words
from policycore.rewriting.namespaces import DEFAULT_SCHEMA
from policycore.rewriting.results import Namespace
from policycore.unknowns import split_dots


def catalog(words: Words) -> BrowsingCommand:
    """USE CATALOG c, where the name may be a string."""
    text = words.string()
    name = words.securable("CATALOG", words.name() if text is None else (text,))
    kind, actions = stored_kind("CATALOG", name), program().predicates["action_to_use"].rows
    (action,) = (row[1] for row in actions if row[0] == kind)
    return BrowsingCommand(action, name, "result", lambda *_: (), Namespace(name, DEFAULT_SCHEMA))


def schema(words: Words) -> BrowsingCommand:
    """USE [SCHEMA | DATABASE] [c.]s"""
    words.take("SCHEMA", "DATABASE", "NAMESPACE")
    name = words.securable("SCHEMA", words.name())
    return BrowsingCommand(
        "USE SCHEMA", name, "result", lambda *_: (), Namespace(*split_dots(name))
    )
