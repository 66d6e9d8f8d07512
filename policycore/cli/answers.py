"""Prints a command's answer, marked INCOMPLETE in every format if the sources had problems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from policycore.cli import output
from policycore.errors import INCOMPLETE, Problem

_MOST_LISTED = 200  # problems in JSON, unless it is verbose


@dataclass
class Answer:
    """Every load of one command adds its problems here."""

    problems: list[Problem] = field(default_factory=list)
    accepted: list[Problem] = field(default_factory=list)
    verbose: bool = False

    @property
    def warning(self) -> str:
        """Empty if the answer is complete."""
        text = f"the sources have {len(self.problems):,} problem(s), so this answer may be wrong"
        return f"{INCOMPLETE}: {text}" if self.problems else ""

    def start_text(self) -> None:
        if self.problems:
            output.write_styled([[(self.warning, "bold yellow")]])

    def listing(self, problems: Sequence[Problem]) -> dict[str, Any]:
        """The problems, as the keys of a JSON answer."""
        listed = problems if self.verbose else problems[:_MOST_LISTED]
        rest = len(problems) - len(listed)
        return {"problems": [each.to_dict() for each in listed]} | (
            {"more_problems": rest} if rest else {}
        )

    def write_json(self, value: Mapping[str, Any] | Sequence[Any]) -> None:
        """Only an object can be marked incomplete, so an incomplete list goes under `rows`."""
        if self.problems:
            value = {
                "incomplete": self.warning,
                **(value if isinstance(value, Mapping) else {"rows": value}),
                **self.listing(self.problems),
            }
            value = {"error": self.warning, **value}  # as when the command fails
        if self.accepted and isinstance(value, Mapping):
            value = {**value, "accepted": [each.to_dict() for each in self.accepted]}
        output.write_json(value)

    def write_rows(
        self, titles: Sequence[str], rows: Sequence[Mapping[str, Any]], form: str
    ) -> None:
        """In CSV the mark is a column, so that it stays with each row that is copied."""
        if form == "json":
            self.write_json(rows)
            return
        if form == "table":
            self.start_text()
        elif self.problems:
            rows = [{**row, "answer": INCOMPLETE} for row in rows or [dict.fromkeys(titles)]]
            titles = [*titles, "answer"]
        output.write_rows(titles, rows, form)
