"""Storage that now lies elsewhere: the same privileges reach other files."""

from collections.abc import Iterator
from functools import partial

from policycore.analysis.census import Census
from policycore.analysis.diff.comparison import (
    Lines,
    Shifted,
    action_questions,
    allowed_actions,
    as_shifted,
    gathered,
)
from policycore.analysis.diff.report import Direction
from policycore.metastore.paths import prefixes


def moved_shifts(census: Census, securables: list[str]) -> Lines:
    estates, questions = census.estates, action_questions(census.estates)
    on_data = estates[0].evaluator.answers("touches_data", None)

    def shifted(old: str, new: str, *asked: str) -> Shifted | None:
        kept = sorted(on_data.intersection(*(allowed_actions(each, *asked) for each in estates)))
        return as_shifted(
            (way, [f"{each} at {at}" for each in kept]) for way, at in _ways(old, new)
        )

    tallies = []
    for securable in securables:
        old, new = (each.facts.location(securable) for each in estates)
        if old and new and old != new:
            survey = census.survey(partial(shifted, old, new), questions)
            tallies.append((securable, survey(securable)))
    return gathered(census, tallies)


def _ways(old: str, new: str) -> Iterator[tuple[Direction, str]]:
    """A move to a folder inside the old one only loses, and one to a folder above only gains."""
    if old not in prefixes(new):
        yield "gain", new
    if new not in prefixes(old):
        yield "loss", old
