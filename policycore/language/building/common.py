"""Reading single tokens, and the rules that every topic shares."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from policycore.errors import Refusal
from policycore.language.quoting import unquote_string
from policycore.language.statements import Ref, Statement
from policycore.language.tokens import Token

Alteration = Callable[[Ref], Statement]  # what follows ALTER kind name


def mistake(token: Token, message: str, advice: str = "") -> Refusal:
    return Refusal(message, advice, "syntax", token.start)


def single(token: Token) -> str:
    """A name of one part, such as a principal's or a column's."""
    parts = token.name()
    if len(parts) > 1 and token.parts is None:
        advice = "If the dots belong to it, put the whole name in backticks."
        raise mistake(token, f"{token.text} should be a name of one part", advice)
    return ".".join(parts)


def text(token: Token) -> str:
    """A string, or a name that stands for one."""
    return token.string() if token.form == "string" else ".".join(token.name())


def body_text(rest: Token) -> str:
    if rest.missing:
        raise rest.missing
    return rest.text[2:-2] if rest.text[:2] == rest.text[-2:] == "$$" else rest.text


def prose(items: list[Any]) -> str:
    """The leading strings, joined. A variable with no value stays as it was written."""
    strings = takewhile(lambda item: isinstance(item, Token) and item.form == "string", items)
    return "".join(t.text if t.text[0] == ":" else unquote_string(t.text) for t in strings)


def comment_among(items: list[Any]) -> str:
    for position, item in enumerate(items):
        if isinstance(item, Token) and item.word in ("COMMENT", "DESCRIPTION"):
            return prose(items[position + 1 :])
    return ""


def ref(kind: Token | None, name: Token | None) -> Ref:
    return Ref(kind.text if kind else "", name.name() if name else ())


def column_ref(kind: Token | None, name: Token) -> tuple[Ref, str | None]:
    """A securable, or (with no kind) a table and its column."""
    if kind:
        return ref(kind, name), None
    *table, column = name.name()
    if not table:
        raise mistake(name, "a column is written with its table, as in orders.email")
    return Ref("TABLE", tuple(table)), column


class CommonRules:
    def present(self, _: list[Any]) -> bool:
        return True

    temporary = if_not_exists = if_exists = with_catalog = force = dry_run = present

    def words(self, tokens: list[Token]) -> str:
        return " ".join([token.word for token in tokens])

    drop_mode = switch = principal_kind = activity = add_or_drop = access = verb = words

    def items(self, items: list[Any]) -> list[Any]:
        return items

    clauses = clause = fields = body = subject = qualifier = described = items

    def names(self, tokens: list[Token]) -> tuple[str, ...]:
        return tuple(map(single, tokens))

    def securable(self, items: list[Any]) -> Ref:
        return ref(*items)

    def table(self, items: list[Token]) -> Ref:
        return ref(None, items[0])

    def column_kind(self, _: list[Any]) -> None:
        return None
