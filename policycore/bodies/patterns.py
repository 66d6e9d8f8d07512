"""Whether a regular expression hides part of a value, or may only tidy or reformat it."""

import re
from collections.abc import Collection

_TOKEN = re.compile(
    r"\\p\{\w+\}|\\.|\[(?:\\.|[^\]\\\[])+\]|\(\?[a-z]+\)|\((?:\?(?:<?[=!]|[a-z]*:))?|\{[\d,]+\}|.",
    re.DOTALL,
)
_REFERENCE = re.compile(r"\$(\d)")
_RANGE = r"(?:\w-\w|\\[dwp])"
# Such as . \d [a-z] and [^@]. Not [^0-9], which is there to drop the punctuation.
_LETTERS_OR_DIGITS = re.compile(
    rf"\.|\\[dwS]|\\p\{{[LN]\w?\}}|\[(?!\^).*{_RANGE}.*|\[\^(?!.*{_RANGE}).*"
)
_CHARACTER = re.compile(r"[^\^$|*+?{(\\\s]|\\[^AbBGsZz]|[\[\\].{2,}", re.DOTALL)
_COUNT = re.compile(r"\{(?:\d+,)?(\d{1,3})\}")


def replacing_hides(pattern: str, replacement: str) -> bool:
    """Whether letters or digits are covered up, and not put back by a $1."""
    _, dropped = _split(pattern, set(map(int, _REFERENCE.findall(replacement))))
    return bool(_REFERENCE.sub("", replacement)) and any(map(_LETTERS_OR_DIGITS.fullmatch, dropped))


def extracting_hides(pattern: str, group: int, longest: int) -> bool:
    """Whether the group is a short excerpt, or a match must hold something besides it."""
    kept, dropped = _split(pattern, {group})
    if "|" in kept + dropped:
        return False
    match [token for token in kept if token not in ("^", "$")]:
        case [_, repeat] if count := _COUNT.fullmatch(repeat):
            if int(count[1]) <= longest:
                return True
    return any(
        _CHARACTER.fullmatch(token) and following not in ("*", "?")
        for token, following in zip(dropped, [*dropped[1:], ""], strict=False)
    )


def _split(pattern: str, groups: Collection[int]) -> tuple[list[str], list[str]]:
    """The tokens within these groups and the others, without brackets and lookarounds."""
    kept: list[str] = []
    dropped: list[str] = []
    places, number = [kept if 0 in groups else dropped], 0
    for token in _TOKEN.findall(pattern):
        if token == "(":
            number += 1
            places.append(kept if number in groups else places[-1])
        elif token == ")":
            places = places[:-1] or places
        elif token.startswith("(") and not token.endswith(")"):
            places.append(places[-1] if token.endswith(":") else [])
        elif not token.startswith("("):
            places[-1].append(token)
    return kept, dropped
