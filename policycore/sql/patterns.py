"""What can be told of a regular expression, in Java's syntax, without running it."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"\\p\{\w+\}|\\.|\[(?:\\.|[^\]\\\[])+\]|\(\?[a-z]+\)|\((?:\?(?:<?[=!]|[a-z]*:))?|\{[\d,]+\}|.",
    re.DOTALL,
)
_PUNCTUATION = r"(?:[ @.,:;/_+()]|\\[s.\-])"
_EVERY_LETTER_AND_DIGIT = re.compile(
    rf"(?:\(\?[is]+\))?(?:\.|\\S|\[\^-?{_PUNCTUATION}*-?\]|\[\\s\\S\]|\[\\p\{{L\}}\\p\{{N\}}\])[*+]?"
    r"|\(\?s\)\^\.[*+]\$?"
)
_CHARACTER = re.compile(r"[^\^$|*+?{()\\]|\\[^A-Za-z0-9]|\\[dDsSwW]|\[.+\]|\\p.+", re.DOTALL)
_LITERAL = re.compile(r"[^\^$|*+?{}()\[\].\\]|\\\W|\[[^\\^]\]")
_COUNT = re.compile(r"\{(?:\d+,)?(\d{1,3})\}")
_OPTIONAL = re.compile(r"[*?]|\{0.*")
_REPEAT = re.compile(r"[*+?]|\{.+")
# Python reads these otherwise than Java does, or `_TOKEN` does not follow them.
_UNUSUAL = re.compile(r"\\[QEZvcuxbB0-9]|\(\?(?![is]+\)|:|<?[=!])|&&|\[\^?\]|\[[^\]]*\[")
_MOST_REPEATS = 6


class Extract(NamedTuple):
    """What a group can hold of the text that is searched."""

    longest: int | None
    is_at_end: bool
    follows_something: bool  # a match has a character before it
    precedes_something: bool


def matches_every_letter_and_digit(pattern: str) -> bool:
    """In any script, which [a-z] and \\w do not."""
    return bool(_EVERY_LETTER_AND_DIGIT.fullmatch(pattern))


def literal(pattern: str) -> str | None:
    """The one text that the pattern matches, if it is that simple."""
    tokens = _TOKEN.findall(pattern)
    if not all(map(_LITERAL.fullmatch, tokens)):
        return None
    return "".join(token[len(token) > 1] for token in tokens)


def extract(pattern: str, group: int) -> Extract | None:
    """None unless the group is an outermost one, in a pattern with no alternatives around it."""
    items = _outermost(pattern)
    if _UNUSUAL.search(pattern) or ["|"] in items:
        return None
    if group == 0:
        before, inside, after = [], [token for item in items for token in item], []
    else:
        openings = [
            (at, n) for at, item in enumerate(items) for n, t in enumerate(item) if t == "("
        ]
        if not 0 < group <= len(openings) or openings[group - 1][1]:
            return None
        at = openings[group - 1][0]
        before, inside, after = items[:at], items[at][1:-1], items[at + 1 :]
    longest = None
    match [token for token in inside if token not in ("^", "$")]:
        case [one] if _CHARACTER.fullmatch(one):
            longest = 1
        case [one, repeat] if _CHARACTER.fullmatch(one) and (count := _COUNT.fullmatch(repeat)):
            longest = int(count[1])
    is_at_end = after == [["$"]] or (not after and inside[-1:] == ["$"])
    return Extract(longest, is_at_end, _needs_a_character(before), _needs_a_character(after))


def runnable(pattern: str) -> re.Pattern[str] | None:
    """The pattern for Python, if it means the same there and is quick on a short text."""
    tokens = _TOKEN.findall(pattern)
    repeated = [tokens[at - 1] for at, token in enumerate(tokens) if _REPEAT.fullmatch(token)]
    unbounded = sum(token in ("*", "+", "?", "|") or "," in token[1:-1] for token in tokens)
    if _UNUSUAL.search(pattern) or ")" in repeated or unbounded > _MOST_REPEATS:
        return None
    if re.search(r"\[[^\]]*(--|~~|\|\|)|\{\d{4}|\{,", pattern):  # Python would warn, or differ
        return None
    try:
        return re.compile(pattern, re.ASCII)
    except re.error:
        return None


def _outermost(pattern: str) -> list[list[str]]:
    """The tokens of each group, and each token that is in no group."""
    items: list[list[str]] = []
    depth = 0
    for token in _TOKEN.findall(pattern):
        if depth <= 0:
            items.append([])
        items[-1].append(token)
        depth += (token.startswith("(") and not token.endswith(")")) - (token == ")")
    return items


def _needs_a_character(items: list[list[str]]) -> bool:
    for item, following in zip(items, [*items[1:], [""]], strict=False):
        if _OPTIONAL.fullmatch(following[0]):
            continue
        if item[0] in ("(", "(?:"):
            inner = _outermost("".join(item[1:-1]))
            if ["|"] not in inner and _needs_a_character(inner):
                return True
        elif _CHARACTER.fullmatch(item[0]):
            return True
    return False
