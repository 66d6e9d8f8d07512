"""The patterns of SHOW ... LIKE.

Databricks reads them as regular expressions, with `*` for any text. Only the part that is matched
in linear time is taken, since the pattern is the asker's.
"""

import fnmatch
import re
from collections.abc import Callable

from policycore.sql.model import UnreadableBody
from policycore.sql.syntax import cited

MOST_CHARACTERS = 1000

_SIMPLE = re.compile(r"(\[\^?[\w-]+\]|[^\[\]\\^$+?(){}])*")


def matcher(pattern: str) -> Callable[[str], object]:
    """Tells whether a whole name fits the pattern, in any letter case."""
    if len(pattern) > MOST_CHARACTERS:
        raise UnreadableBody(f"a pattern may have {MOST_CHARACTERS:,} characters")
    if not _SIMPLE.fullmatch(pattern):
        raise UnreadableBody(f"a pattern may use *, |, . and [a-z], and {cited(pattern)} has more")
    wildcards = pattern.strip().replace(".", "?").replace("[^", "[!").split("|")
    return re.compile("|".join(map(fnmatch.translate, wildcards)), re.IGNORECASE).match
