"""Hypothesis strategies that draw from your own estate, as it is when each is made.

One with nothing to draw raises `NothingSelected` at once.
"""

try:
    import hypothesis  # noqa: F401
except ImportError as error:
    raise ImportError("this needs Hypothesis: pip install 'policycore[testing]'") from error

from policycore.testing.strategies.changes import grants, moves, new_members, new_tables, tags
from policycore.testing.strategies.existing import CheckArguments, principals, requests, securables
from policycore.testing.strategies.invented import estate_scripts, estates

__all__ = [
    "CheckArguments",
    "estate_scripts",
    "estates",
    "grants",
    "moves",
    "new_members",
    "new_tables",
    "principals",
    "requests",
    "securables",
    "tags",
]
