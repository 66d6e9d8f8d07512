"""Near names, for "did you mean" and for catching typos."""

from collections.abc import Iterable
from functools import cached_property

_MOST_SCANS = 32  # about as many as it takes to build an index


def nearest(name: str, known: Iterable[str], slips: int = 2) -> str | None:
    """The closest other name within `slips` one-letter edits, ignoring case."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    others = [each for each in known if each != name]
    within = min(slips, max(1, len(name) // 3))
    close = process.extract(
        name, others, scorer=OSA.distance, processor=str.lower, score_cutoff=within, limit=None
    )
    return min(close, key=lambda found: (found[1], found[0]))[0] if close and name else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    near = nearest(name, known)
    return f"Did you mean {near}?" if near else ""


class Speller:
    """Finds the known name that is one edit from another. After a few calls it builds an index."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(known)
        self._asked = 0

    def one_slip_from(self, name: str) -> str | None:
        if not self.known:  # which spares importing the library
            return None
        self._asked += 1
        if self._asked <= _MOST_SCANS:
            return nearest(name, self.known, slips=1)
        candidates = {each for key in _shortenings(name) for each in self._index.get(key, ())}
        return nearest(name, candidates, slips=1) if candidates else None

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self.known:
            for key in _shortenings(name):
                index.setdefault(key, []).append(name)
        return index


def _shortenings(name: str) -> set[str]:
    """The name, whole and with each letter removed. Names one edit apart share one of these."""
    name = name.lower()
    return {name[:at] + name[at + 1 :] for at in range(len(name) + 1)}
