"""Finds the passwords in addresses of databases, also in those that are mistyped."""

import re

_SERVER = re.compile(r"(?i)(?:jdbc:)?postgres(?:ql)?[+\w]*:/")
_PASSWORD = re.compile(r"(?is)(\b[a-z][\w+]+:/+[^:/@\s]*:)(?:.*(?=@)|\S*)|(\bpassword\s*=).*")


def is_server(address: str) -> bool:
    return _SERVER.match(address) is not None


def holds_password(address: str) -> bool:
    return _PASSWORD.search(address) is not None


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)
