"""Near names, for "did you mean" and for catching typos."""

from collections.abc import Iterable


def nearest(name: str, known: Iterable[str], slips: int = 2) -> str | None:
    """The closest other name within this many slips of a letter, ignoring case."""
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
