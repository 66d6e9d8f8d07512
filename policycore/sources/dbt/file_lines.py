"""The line of a file on which something was written, also for SQL that a template rendered."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from policycore.errors import Origin

_NEARBY = 200  # lines
_START = re.compile(r"""(?i)(?:^|['"};])\s*(GRANT|REVOKE|DENY|ALTER|CREATE|DROP|(?:UN)?SET)\s""")
_EXPRESSION = re.compile(r"\{\{.*?\}\}")
_LINES_OF_A_STATEMENT = 4  # that are compared
_CHARACTERS_OF_A_STATEMENT = 400


class FileLine(NamedTuple):
    """A line of a file. A manifest has no lines to speak of."""

    file: str
    lines: Sequence[str] = ()
    line: int = 0

    @classmethod
    def start_of(cls, file: str, text: str) -> "FileLine":
        return cls(file, text.split("\n"), 1)

    def at(self, line: int) -> "FileLine":
        return FileLine(self.file, self.lines, line)

    def then(self, text: str) -> "FileLine":
        """The next line, from this one on, that holds the text as whole words. Else this one."""
        first = text.strip().partition("\n")[0][:60]
        for number in range(self.line, min(len(self.lines) + 1, self.line + _NEARBY)):
            if first and number and first in (line := self.lines[number - 1]):
                before, _, after = line.partition(first)
                is_cut = len(first) < 60 and re.search(r"\w", before[-1:] + after[:1])
                if not (is_cut or before.lstrip().startswith(("#", "--"))):
                    return self.at(number)
        return self

    def origin(self, address: str = "") -> Origin:
        return Origin(self.file, self.line, 0, address)


def line_of(sql: str, templates: Iterable[tuple[str, FileLine]]) -> FileLine | None:
    words = _words(sql)
    best, most = None, float("-inf")
    for text, start in templates if words else ():
        for number, own in _statements(text).get(words[0], ()) if start.line else ():
            # A word of its own counts a little against a line, as it may be Jinja's.
            shared = len(own.intersection(words))
            if (score := shared - (len(own) - shared) / 10) > most:
                best, most = start.at(start.line + number), score
    return best


@lru_cache(maxsize=1024)
def _statements(template: str) -> dict[str, list[tuple[int, frozenset[str]]]]:
    """By their first word, each with its line in the template and its words."""
    lines = [
        _EXPRESSION.sub("} ", line[: 4 * _CHARACTERS_OF_A_STATEMENT])
        for line in template.split("\n")
    ]
    found: dict[str, list[tuple[int, frozenset[str]]]] = {}
    for number, line in enumerate(lines):
        if start := _START.search(line):
            written = [line[start.start(1) :]]
            for following in lines[number + 1 : number + _LINES_OF_A_STATEMENT]:
                if ";" in written[-1] or "%}" in written[-1] or _START.search(following):
                    break
                written.append(following)
            words = _words(" ".join(written))
            found.setdefault(words[0], []).append((number, frozenset(words)))
    return found


def _words(sql: str) -> list[str]:
    return re.findall(r"\w+", sql[:_CHARACTERS_OF_A_STATEMENT].lower())
