"""The names by which a view or function may tell its callers apart, read from its text."""

import re
from collections.abc import Collection

from policycore.metastore.estate import Estate
from policycore.unknowns import known_pieces

# What `EstateReader` asks the rules about a principal and a group, when a body tests that group.
GROUP_TESTS = (
    "in_account_group",
    "in_workspace_group",
    "acts_as",
    "only_supposed",
    "counts_against",
)

_QUOTED = re.compile(r"""['"]([^'"]+)(?=['"])""")


def quoted_pieces(estate: Estate, used: Collection[str]) -> frozenset[str] | None:
    """The strings in these securables' bodies, in lower case. None if none asks who is calling.

    A body may name a principal, or build a name from pieces. Arguments count too, since a mask may
    be passed the name of the group that it tests.
    """
    facts = estate.facts
    if not any(map(facts.tests_caller, used)):
        return None
    texts = [f"{body.text} {body.defaults}" for body in filter(None, map(facts.body, used))]
    for function in used:
        for protection in map(facts.protection, facts.protections_calling(function)):
            texts += (each.value for each in protection.arguments)
    strings = {string for text in texts for string in _QUOTED.findall(text)}
    pieces = (piece.lower().strip("%") for each in strings for piece in known_pieces(each) if piece)
    return frozenset(pieces)
