"""Small readings of rendered SQL that need no parser."""

import re

from policycore.delimited import backticked
from policycore.unknowns import PATTERN

_TEXT = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|--[^\n]*+|/\*.*?(?:\*/|\Z)"""
_QUOTED_NAME = r"`[^`]*+`?"
_TEXT_OR_NAME = re.compile(rf"({_QUOTED_NAME})|{_TEXT}", re.DOTALL)
_WORD = re.compile(rf"{_QUOTED_NAME}|{_TEXT}|((?:\w++|{PATTERN})++)", re.DOTALL)
_PART = r"(?:`[^`\s.]++`|\w++)"
_TABLE = re.compile(rf"(?i)\b(?:FROM|JOIN)\s++({_PART}(?:\.{_PART}){{2}})(?![\w.(])")
_LEADING_WITH = re.compile(r"(?is)(?:\s++|--[^\n]*+|/\*.*?\*/)*+WITH\s++(?:RECURSIVE\s++)?")


def code_of(sql: str) -> str:
    """The SQL without its strings and comments."""
    return _TEXT_OR_NAME.sub(lambda found: found[1] or " ", sql)


def one_statement(sql: str) -> str | None:
    """The SQL without final comments and semicolons. None unless it is one whole statement."""
    blanked = _TEXT_OR_NAME.sub(_blanked, f"{sql}\n ")
    end = len(blanked.rstrip(" \t\n;"))
    return None if end > len(sql) or ";" in blanked[:end] else sql[:end].lstrip()


def _blanked(found: re.Match[str]) -> str:
    is_comment = found[0].startswith("--") or (found[0][0] == "/" and found[0].endswith("*/"))
    return (" " if is_comment else "x") * len(found[0])


def with_unknowns_quoted(sql: str) -> str:
    """`<var.env>_raw.orders` is SQL only with backticks."""
    if not re.search(PATTERN, sql):
        return sql
    return _WORD.sub(lambda word: backticked(word[0]) if "<" in (word[1] or "") else word[0], sql)


def full_names_in(sql: str) -> list[str]:
    return _TABLE.findall(code_of(sql))


def with_ctes(sql: str, ctes: dict[str, str]) -> str:
    if not ctes:
        return sql
    added = ", ".join(f"{backticked(name)} AS (\n{query}\n)" for name, query in ctes.items())
    if own := _LEADING_WITH.match(sql):
        return f"{own[0]}{added}, {sql[own.end() :]}"
    return f"WITH {added}\n{sql}"
