"""Keeps users' text from steering a terminal or a CI log, without changing what it means."""

import re
from collections.abc import Iterator

from policycore.language.quoting import quote_string
from policycore.language.tokens import Token, split_statements

# All control characters but the tab and the line feed, and those that reorder what is displayed.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ESCAPE_OR_CONTROL = re.compile(rf"\\?({_CONTROL.pattern})|\\.", re.DOTALL)
_DUCKDB_QUOTED = re.compile(r""""[^"]*+"|\b[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'""", re.DOTALL)


def as_text(text: str) -> str:
    """With `\\u001b` for an escape character, which JSON, YAML and Python read back."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_sql(sql: str, dialect: str) -> str:
    """The same statements, with each control character spelt as the dialect spells it."""
    if not _CONTROL.search(sql):
        return sql
    if dialect == "duckdb":
        return as_text(_DUCKDB_QUOTED.sub(_for_duckdb, sql))
    return as_text("".join(_pieces(sql)))


def _pieces(sql: str) -> Iterator[str]:
    end = 0
    for tokens in split_statements(sql):
        for token in tokens if isinstance(tokens, list) else ():
            yield from (_CONTROL.sub(" ", sql[end : token.start]), _escapable(token))
            end = token.end
    yield sql[end:]


def _escapable(token: Token) -> str:
    """The token in a form that takes escapes: a plain string, with no `\\` before a control."""
    if token.form not in ("name", "string") or not _CONTROL.search(token.text):
        return token.text
    if token.form == "name":
        return f"IDENTIFIER({quote_string(token.text)})"
    if token.text[0] in "rR":
        return quote_string(token.string())
    return _ESCAPE_OR_CONTROL.sub(lambda found: found[1] or found[0], token.text)


def _for_duckdb(quoted: re.Match[str]) -> str:
    text = quoted[0]
    if text[0] == '"' or not _CONTROL.search(text):  # a name has no escapes
        return text
    if text[0] == "'":
        text = "e" + text.replace("\\", "\\\\")
    return _CONTROL.sub(lambda found: "".join(f"\\x{n:02x}" for n in found[0].encode()), text)
