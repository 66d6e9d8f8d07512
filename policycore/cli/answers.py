"""Prints a command's answer, marked INCOMPLETE in every format if the sources had problems."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from policycore.cli import output
from policycore.errors import INCOMPLETE, PermissionDenied, Problem, printable

_MOST_LISTED = 200  # problems in JSON, unless it is verbose


@dataclass
class Answer:
    """Every load of one command adds its problems here."""

    problems: list[Problem] = field(default_factory=list)
    accepted: list[Problem] = field(default_factory=list)
    verbose: bool = False
    form: str = "table"  # or "csv" or "json"

    @property
    def warning(self) -> str:
        """Empty if the answer is complete."""
        text = f"the sources have {len(self.problems):,} problem(s), so this answer may be wrong"
        return f"{INCOMPLETE}: {text}" if self.problems else ""

    def start_text(self) -> None:
        if self.problems:
            output.write_styled([[(self.warning, "bold yellow")]])

    def write_text(self, text: str) -> None:
        self.start_text()
        output.write(text)

    def write_denial(self, denial: PermissionDenied) -> None:
        """A denial is an answer, and not bad input."""
        if self.form == "json":
            self.write_json({"error": str(denial)})
        else:
            self.start_text()
            print(printable(str(denial)), file=sys.stderr)

    def listing(self, problems: Sequence[Problem]) -> dict[str, Any]:
        """The problems, as the keys of a JSON answer."""
        listed = problems if self.verbose else problems[:_MOST_LISTED]
        rest = len(problems) - len(listed)
        more = {"more_problems": rest} if rest else {}
        return {"problems": [each.to_dict() for each in listed], **more}

    def write_json(self, value: Mapping[str, Any] | Sequence[Any]) -> None:
        """Only an object can be marked incomplete, so an incomplete list goes under `rows`."""
        if self.problems:
            value = {
                "error": self.warning,  # as when the command fails
                "incomplete": self.warning,
                **(value if isinstance(value, Mapping) else {"rows": value}),
                **self.listing(self.problems),
            }
        if self.accepted and isinstance(value, Mapping):
            value = {**value, "accepted": [each.to_dict() for each in self.accepted]}
        output.write_json(value)

    def write_rows(self, titles: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
        """In CSV the mark is a column, so that it stays with each row that is copied."""
        if self.form == "json":
            self.write_json(rows)
        elif self.form == "table":
            self.start_text()
            output.write_table(titles, output.cells(titles, rows))
        else:
            if self.problems:
                rows = [{**row, "answer": INCOMPLETE} for row in rows or [dict.fromkeys(titles)]]
                titles = [*titles, "answer"]
            output.write_csv(titles, output.cells(titles, rows))
