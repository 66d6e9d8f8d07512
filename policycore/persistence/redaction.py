"""Keeps secrets out of messages, the history and the audit log."""

import re

from policycore.language.tokens import Token, split_statements

_MOST_CHARACTERS = 20_000
_SERVER = re.compile(r"(?i)(?:jdbc:)?postgres(?:ql)?[+\w]*:/")
# It also finds the password in an address that is mistyped.
_PASSWORD = re.compile(r"(?is)(\b[a-z][\w+]+:/+[^:/@\s]*:)(?:.*(?=@)|\S*)|(\bpassword\s*=).*")


def redacted(sql: str) -> str:
    """Without comments and literals, since that is where passwords and personal data stand."""
    kept, room = [], _MOST_CHARACTERS
    for tokens in split_statements(sql):
        kept.append(_statement(tokens) if isinstance(tokens, list) else "?")
        if (room := room - len(kept[-1])) < 0:
            return storable("; ".join(kept)[:_MOST_CHARACTERS] + " ...")
    return storable("; ".join(kept))


def storable(text: str) -> str:
    """JSON and databases take no lone surrogate, and PostgreSQL no NUL."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def _statement(tokens: list[Token]) -> str:
    if tokens[0].word in ("SET", "DECLARE") and any(each.word == "=" for each in tokens):
        tokens = tokens[: [each.word for each in tokens].index("=") + 2]
        return " ".join([*map(_shown, tokens[:-1]), "?"])  # a setting's value needs no quotes
    pieces, end = [], tokens[0].start
    for token in tokens:
        pieces += [" " * (token.start > end), _shown(token)]
        end = token.end
    return "".join(pieces)


def _shown(token: Token) -> str:
    return "?" if token.form in ("string", "code") or token.text[0].isdigit() else token.text


def is_server(address: str) -> bool:
    return _SERVER.match(address) is not None


def holds_password(address: str) -> bool:
    return _PASSWORD.search(address) is not None


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)
