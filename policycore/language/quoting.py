"""Names and strings as Databricks SQL writes them, in both directions."""

import re
from collections.abc import Sequence

from policycore.delimited import backticked
from policycore.unknowns import PATTERN, split_dots

STRING = r"""'(?:[^'\\]|\\.|'')*+'|"(?:[^"\\]|\\.)*+\""""  # the pattern of a literal

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PART = re.compile(rf"`((?:[^`]|``)*+)`|((?:{PATTERN}|[^.`])*+)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)|''", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "0": "\0", "%": "\\%", "_": "\\_"}

# Words that would be read as part of the statement, were they written bare as a name.
_AMBIGUOUS = re.compile(
    r"(?i)to|from|on|as|if|in|with|using|user|group|service|recipient|only|nobody|everybody"
    r"|fails|admin|column|workspace|except|grant|deny|for|owner|set|rename|add|drop|alter"
)


def quote(name: str) -> str:
    """One identifier, in backticks if it needs them."""
    if _PLAIN.fullmatch(name) and not _AMBIGUOUS.fullmatch(name):
        return name
    quoted = backticked(name)
    # Backticks do not stop a `${variable}` from being filled in; an escaped string does.
    return f"IDENTIFIER({quote_string(quoted)})" if "{" in name else quoted


def quote_name(name: str) -> str:
    """A dotted name whose parts hold no dots."""
    return quote_parts(split_dots(name))


def quote_parts(parts: Sequence[str]) -> str:
    if "{" in "".join(parts):
        quoted = ".".join(map(backticked, parts))
        return f"IDENTIFIER({quote_string(quoted)})"
    return ".".join(map(quote, parts))


def quote_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("{", "\\{")
    return "'" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "'"


def split_name(text: str) -> tuple[str, ...] | None:
    """The unquoted parts of a dotted name, or None if its backticks do not pair."""
    if "`" not in text:
        return tuple(split_dots(text))
    parts, position = [], 0
    while (part := _PART.match(text, position)) and text[part.end() : part.end() + 1] in ("", "."):
        parts.append(part[2] if part[1] is None else part[1].replace("``", "`"))
        if part.end() == len(text):
            return tuple(parts)
        position = part.end() + 1
    return None


def unquote_string(literal: str) -> str:
    if literal[0] in "rR":
        return literal[2:-1]

    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        if code is None:
            return "'" if literal[0] == "'" else "''"
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    # Escapes give UTF-16 code units, so a pair of them may be one character.
    units = _ESCAPE.sub(unescape, literal[1:-1]).encode("utf-16", "surrogatepass")
    return units.decode("utf-16", "replace")


def trust_comment(function: str) -> str:
    """The line with which an author vouches for a function."""
    return f"-- policycore: trust {quote_name(function)}"
