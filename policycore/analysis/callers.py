"""The names by which a view or function may tell its callers apart."""

import re
from collections.abc import Collection, Hashable
from typing import TYPE_CHECKING, NamedTuple

from policycore.metastore.estate import Estate
from policycore.sql.model import Body
from policycore.unknowns import known_pieces

if TYPE_CHECKING:
    from sqlglot import exp

# What `EstateReader` asks the rules about a principal and a group, when a body tests that group.
GROUP_TESTS = (
    "in_account_group",
    "in_workspace_group",
    "acts_as",
    "only_supposed",
    "counts_against",
)

_QUOTED = re.compile(r"""['"]([^'"]+)(?=['"])""")


class CallerTests(NamedTuple):
    """All that some bodies can learn of a caller, beyond the answers to `GROUP_TESTS`."""

    pieces: frozenset[str]  # their strings in lower case. A name may be one, or be built from them.
    expressions: "frozenset[exp.Expr] | None"  # as in `NameTests`

    def pieces_in(self, name: str) -> frozenset[str]:
        return frozenset(piece for piece in self.pieces if piece in name.lower())

    def label(self, user: str) -> Hashable:
        """Equal for two users whom the bodies cannot tell apart by their names."""
        from policycore.sql.callers import outcome

        if self.expressions is None or self._is_named(user):
            return user
        return self.pieces_in(user), *(outcome(e, user, self._is_named) for e in self.expressions)

    def _is_named(self, text: str) -> bool:
        return text.lower() in self.pieces


def caller_tests(estate: Estate, used: Collection[str]) -> CallerTests | None:
    """For the bodies of these securables. None if none of them asks who is calling.

    Arguments and defaults count too, since a mask may be passed the name of the group to test.
    """
    facts = estate.facts
    if not any(map(facts.tests_caller, used)):
        return None
    from policycore.sql.callers import name_tests  # sqlglot is slow to import

    bodies = list(filter(None, map(facts.body, used)))
    protections = (facts.protection(each) for f in used for each in facts.protections_calling(f))
    passed = {a.value for each in protections for a in each.arguments if a.form == "constant"}
    passed.update(default for body in bodies for default in body.defaults if default)
    bodies += (Body("function", each, None, None) for each in passed)
    tests = name_tests(bodies)
    strings = tests.strings.union(*(_QUOTED.findall(body.text) for body in bodies))
    pieces = (piece.lower().strip("%") for each in strings for piece in known_pieces(each) if piece)
    return CallerTests(frozenset(pieces), tests.expressions)
