"""Comments that speak to policycore: `-- policycore: ignore PC201`, `ignore-file` and `trust`."""

import re
from collections.abc import Iterator

from policycore.errors import Origin, Problem
from policycore.language.parser import Item, parse
from policycore.language.statements import Drop, IgnoreFindings, TrustFunction
from policycore.language.variables import Variables
from policycore.sources.notebooks import NotebookCell

_IGNORE = re.compile(r"(?i)(?:--|#|/\*)\s*policycore:\s*ignore(-file)?\b(.*)")
_TRUST = re.compile(r"(?i)\s*policycore:\s*trust\b(.*)")
# Strings are matched too, so that one which holds the same words vouches for nothing.
_QUOTED = r"'(?:\\.|[^'\\])*+'" + r'|"(?:\\.|[^"\\])*+"'
_COMMENT = {
    "sql": re.compile(rf"--([^\n]*)|/\*(.*?)(?:\*/|\Z)|\$\$.*?\$\$|`[^`]*`|{_QUOTED}", re.DOTALL),
    "python": re.compile(rf"#([^\n]*)|'{{3}}.*?'{{3}}|\"{{3}}.*?\"{{3}}|{_QUOTED}", re.DOTALL),
}
_NO_CODE = re.compile(r"\s*(?:(?:--|#) MAGIC)?\s*(?:--(?! MAGIC)|#(?! MAGIC)|/\*|$)")


def suppressions(text: str, file: str) -> Iterator[IgnoreFindings]:
    """An `ignore` on a line of its own applies to the next statement, and any other to its line."""
    lines = text.split("\n") if "policycore:" in text else []
    for number, line in enumerate(lines):
        if comment := _IGNORE.search(line):
            code = (n for n in range(number, len(lines)) if not _NO_CODE.match(lines[n]))
            origin = Origin(file, 0 if comment[1] else next(code, number) + 1)
            yield IgnoreFindings(tuple(re.findall(r"PC\d+", comment[2].upper())), origin=origin)


def trusts(cells: list[NotebookCell], file: str, variables: Variables) -> Iterator[Item]:
    """The `trust` comments. Apply them last, since replacing a function ends its trust."""
    for cell in cells:
        is_worth_a_look = cell.language in _COMMENT and "policycore:" in cell.text.lower()
        line, counted = cell.first_line, 0
        for found in _COMMENT[cell.language].finditer(cell.text) if is_worth_a_look else ():
            if words := _TRUST.match("".join(found.groups(""))):
                line, counted = line + cell.text.count("\n", counted, found.start()), found.start()
                yield _trust(words[1].strip(), Origin(file, line, 1, cell.address), variables)


def _trust(name: str, origin: Origin, variables: Variables) -> Item:
    # The frame gives the name its backticks and variables, as in any statement.
    match list(parse(f"DROP FUNCTION {name}", origin.file, variables, origin.line)):
        case [Drop(if_exists=False, cascade=False) as frame]:
            return TrustFunction(frame.target, origin=origin)
    advice = "Write `-- policycore: trust catalog.schema.function`, and any reason after `--`."
    return Problem(origin, "syntax", "a trust comment names one function", advice)
