"""Gives each problem an ID by which a user can accept it.

The ID is made from the file's path in its repository, the cause, and the statement itself. So it
stays the same when lines are added elsewhere or the checkout moves, and changes with the statement.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from hashlib import blake2b
from pathlib import Path

from policycore.errors import Problem, Refusal
from policycore.sources import disk
from policycore.sources.files import read_text, repository_of

_PLACES = re.compile(r"[^\s`(]*[/\\]|:\d+\b|\bcell \d+")  # folders, lines and a notebook's cells
_LONGEST_STATEMENT = 200  # lines


def identified(
    problems: Iterable[Problem], lines_of: Callable[[str], list[str]]
) -> Iterator[Problem]:
    seen: Counter[str] = Counter()
    path_of, terraform_lines = cache(_path_in_repository), cache(_terraform_lines)

    @cache  # one line may hold thousands of statements
    def statement_at(file: str, line: int) -> bytes:
        lines = (lines_of(file) or terraform_lines(file)) if line else []
        return blake2b(ascii(_statement_at(lines, line)).encode(), digest_size=16).digest()

    for each in problems:
        place = path_of(each.file), _PLACES.sub("", each.origin.address)
        statement = statement_at(each.file, each.line)
        key = ascii((*place, each.kind, _PLACES.sub("", each.message), statement))
        seen[key] += 1  # of two that are alike, accepting one does not accept the other
        yield each._replace(id=blake2b(f"{key}{seen[key]}".encode(), digest_size=5).hexdigest())


def _path_in_repository(file: str) -> str:
    return Path(os.path.relpath(disk.real_name(file), repository_of(Path(file)))).as_posix()


def _terraform_lines(file: str) -> list[str]:
    """The lines of a `.tf` file. They are never quoted, so the loader has not kept them."""
    try:
        return read_text(Path(file)).split("\n") if file.endswith((".tf", ".tofu")) else []
    except Refusal:
        return []


def _statement_at(lines: list[str], line: int) -> list[str]:
    """The words of the line, and of those that go on inside its brackets or are indented below."""
    words: list[str] = []
    depth = 0
    following = lines[line - 1 : line - 1 + _LONGEST_STATEMENT]
    for text in following:
        if (
            words
            and depth <= 0
            and (words[-1][-1] in ";:" or _indent(text) <= _indent(following[0]))
        ):
            break
        words += text.split()
        depth += sum(map(text.count, "({")) - sum(map(text.count, ")}"))
    return words


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
