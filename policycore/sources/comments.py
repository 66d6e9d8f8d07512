"""Comments that silence lint: `-- policycore: ignore PC201`, or `ignore-file`."""

import re
from collections.abc import Iterator

from policycore.errors import Origin
from policycore.language.statements import IgnoreFindings

_IGNORE = re.compile(r"(?i)(?:--|#|/\*)\s*policycore:\s*ignore(-file)?\b(.*)")
_NO_CODE = re.compile(r"\s*(?:(?:--|#) MAGIC)?\s*(?:--(?! MAGIC)|#(?! MAGIC)|/\*|$)")


def suppressions(text: str, file: str) -> Iterator[IgnoreFindings]:
    """One on a line of its own speaks of the next statement; any other, of its own line."""
    lines = text.split("\n") if "policycore:" in text else []
    for number, line in enumerate(lines):
        if comment := _IGNORE.search(line):
            code = (n for n in range(number, len(lines)) if not _NO_CODE.match(lines[n]))
            origin = Origin(file, 0 if comment[1] else next(code, number) + 1)
            yield IgnoreFindings(tuple(re.findall(r"PC\d+", comment[2].upper())), origin=origin)
