"""Reads Java's date patterns, such as "yyyy-MM-dd[ HH:mm]", for formatting and for parsing."""

import re
from typing import NamedTuple

from policycore.sql.syntax import cited
from policycore.translation.errors import Mistake, Untranslatable

DEFAULT = "'yyyy-MM-dd HH:mm:ss'"
# The letters that Spark takes, each with the most times that it may be repeated.
_MOST = {
    **dict.fromkeys("aF", 1),
    **dict.fromkeys("dhHkKmsV", 2),
    "D": 3,
    **dict.fromkeys("EGLMOQqz", 4),
    **dict.fromkeys("xXZ", 5),
    "y": 6,
    "S": 9,
}
_NEVER = ("V", "OO", "OOO")
_LONGEST = 500  # characters
_TOKEN = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|.", re.S)


class Letters(NamedTuple):
    letter: str
    width: int

    def __str__(self) -> str:
        return self.letter * self.width

    def refusal(self) -> Untranslatable:
        return Untranslatable(f"{cited(str(self))} at this place in a date pattern")


# A string stands for itself, and a list is an optional section.
PatternPart = Letters | str | list["PatternPart"]


def read(pattern: str) -> list[PatternPart]:
    if len(pattern) > _LONGEST:
        raise Untranslatable(f"a date pattern of more than {_LONGEST} characters")
    open_sections: list[list[PatternPart]] = [[]]
    for found in _TOKEN.finditer(pattern):
        token, letter, items = found[0], found[1], open_sections[-1]
        if letter and len(token) <= _MOST.get(letter, 0) and token not in _NEVER:
            items.append(Letters(letter, len(token)))
        elif token == "[":
            open_sections.append([])
            items.append(open_sections[-1])
        elif token == "]" and len(open_sections) > 1:
            open_sections.pop()
        elif letter or token in "]'{}#":
            raise Mistake(f"a date pattern cannot have {cited(token)}")
        else:
            items.append((token[1:-1].replace("''", "'") or "'") if token[0] == "'" else token)
    return open_sections[0]


def flattened(items: list[PatternPart]) -> list[Letters | str]:
    return [
        one for each in items for one in (flattened(each) if isinstance(each, list) else [each])
    ]
