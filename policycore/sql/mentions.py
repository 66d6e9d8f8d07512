"""Guesses from its text the names that a body may read, for when it cannot be parsed."""

import re

from policycore.delimited import unbackticked
from policycore.unknowns import DEFAULT_CATALOG, PATTERN

from .model import Body

_PART = rf"`(?:[^`]|``)++`|(?:{PATTERN}|\w)++"
_NAME = re.compile(
    rf"(?P<lead>\b(?:from|join|using|table|stream)\b\s*+|[,(:]\s*+['\"]?)?"
    rf"(?!(?:from|join|using|table|stream)\b)(?P<name>(?:{_PART})(?:\.(?:{_PART}))*+)(?=(?P<call>\s*+\()?)"
)
_PARTS = re.compile(_PART)


def mentions(body: Body) -> set[str]:
    """Full names of tables, and of functions with FUNCTION before them. Many do not exist."""
    context = body.catalog or DEFAULT_CATALOG, body.schema or "default"
    found = set()
    for match in _NAME.finditer(body.text.lower()):
        parts = list(map(unbackticked, _PARTS.findall(match["name"])))
        if len(parts) == 2 and parts[0] == "live":
            del parts[0]
        if len(parts) > 1 or match["lead"] or match["call"]:
            name = ".".join([*context[: max(0, 3 - len(parts))], *parts[:3]]).lower()
            found.update([f"FUNCTION {name}"] if match["call"] else [])
            found.update([name] if len(parts) > 1 or match["lead"] else [])
    return found
