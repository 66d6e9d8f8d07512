"""Finds securables by their names, synonyms, columns, tags and comments.

INVARIANT: a securable's score depends on that securable and the query alone. Nothing is counted
across the estate, so what the asker cannot see has no effect on what they find.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from policycore.analysis.searching.index import (
    WEIGHTS,
    SearchedText,
    WordIndex,
    comments_of,
    index_of,
    texts,
)
from policycore.analysis.searching.words import WordFits, words_in
from policycore.datalog.evaluator import Query, Slot
from policycore.decision import requests, show
from policycore.errors import RequestError
from policycore.metastore import names
from policycore.metastore.estate import Estate

_MOST_TERMS = 16
_MOST_REFUSALS = 10_000
_LONGEST_QUERY = 1_000  # characters; the rest is not read
_FILLERS = frozenset("a an and are by for from in is of on or the to with".split())  # noqa: SIM905
_EXACT_NAME = 1_000_000  # more than all the terms of a query can score
# The best that a query can score from containers and kinds. They narrow a search, and find nothing.
_ONLY_CONTEXT = _MOST_TERMS * 100 * WEIGHTS["context"]

Scores = dict[str, int]  # by securable


@dataclass(frozen=True)
class Match:
    """A securable that a search found. `matched` holds the texts that fit, the best first."""

    name: str  # as `check` and `describe` take it
    kind: str
    comment: str | None
    matched: tuple[SearchedText, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same as plain dicts, lists and strings, ready for JSON."""
        return asdict(self) | {"matched": [each._asdict() for each in self.matched]}


def search(
    estate: Estate, text: str, asker: str | None, workspace: str, limit: int = 20
) -> list[Match]:
    """The best matches that the asker may describe. None is the trusted caller, who sees all."""
    if not isinstance(text, str):
        raise RequestError(f"the text to search for must be a string, not {type(text).__name__}")
    if type(limit) is not int or limit < 1:
        raise RequestError(f"the limit must be a whole number from 1 up, not {limit!r}")
    text = text[:_LONGEST_QUERY]
    words = list(dict.fromkeys(words_in(text)))
    terms = ([each for each in words if each not in _FILLERS] or words)[:_MOST_TERMS]
    if not terms:
        return []
    index, sieve = index_of(estate), _Sieve(estate, asker, workspace)
    for likenesses, scores in _attempts(index, terms):
        if found := sieve.best(scores, _named_exactly(index, text), limit):
            return [_match(estate, each, likenesses) for each in found]
    return []


class _Sieve:
    """Keeps what one asker may describe.

    It asks the rules about one match after another, which is quickest for someone who sees much.
    After many refusals it asks them once for all that the asker sees.
    """

    def __init__(self, estate: Estate, asker: str | None, workspace: str) -> None:
        self._estate, self._asker, self._workspace = estate, asker, workspace
        self._refusals = 0

    def best(self, scores: Scores, bonuses: Scores, limit: int) -> list[str]:
        if self._refusals < _MOST_REFUSALS:
            found: list[str] = []
            for name in _ranked(scores, bonuses):
                if show.may_describe(self._estate, name, self._asker, self._workspace):
                    found.append(name)
                else:
                    self._refusals += 1
                if len(found) == limit or self._refusals == _MOST_REFUSALS:
                    break
            if self._refusals < _MOST_REFUSALS:
                return found
        seen = {name: scores[name] for name in scores.keys() & self._visible}
        return list(islice(_ranked(seen, bonuses), min(limit, len(seen))))

    @cached_property
    def _visible(self) -> set[str]:
        query = Query("may", (Slot.GIVEN, "DESCRIBE", Slot.OPEN, Slot.GIVEN, "serverless"))
        return set(self._estate.evaluator.prepare(query)(self._asker, self._workspace))


def _attempts(index: WordIndex, terms: list[str]) -> Iterator[tuple[list[WordFits], Scores]]:
    """Every word as it was typed, then every word with typos forgiven, and then any word."""
    for forgives_typos in (False, True):
        likenesses = [index.likeness(term, forgives_typos) for term in terms]
        by_term = sorted(map(index.scores, likenesses), key=len)
        totals = by_term[0]
        for more in by_term[1:]:
            totals = {name: score + more[name] for name, score in totals.items() if name in more}
        yield likenesses, totals
    if len(terms) > 1:
        totals = defaultdict(int)
        for each in by_term:
            for name, score in each.items():
                totals[name] += score
        yield likenesses, totals


def _named_exactly(index: WordIndex, text: str) -> Scores:
    """A bonus for the securables whose own name was typed, and more if their containers were."""
    written = text.strip().replace("`", "").lower()
    own = "".join(words_in(written.rpartition(".")[2]))
    return {
        name: _EXACT_NAME * (1 + f".{names.plain(name)}".endswith(f".{written}"))
        for name in index.holders(own, "name")
        if "".join(words_in(name.rpartition(".")[2].rpartition(" ")[2])) == own
    }


def _ranked(scores: Scores, bonuses: Scores) -> Iterator[str]:
    """The best first. Among equals the shorter name wins, as more of it was matched."""
    by_score = defaultdict(list)
    for name, score in scores.items():
        if score > _ONLY_CONTEXT:
            by_score[score + bonuses.get(name, 0)].append(name)
    for score in sorted(by_score, reverse=True):
        yield from sorted(sorted(by_score[score]), key=lambda name: len(name) - name.rfind("."))


def _match(estate: Estate, name: str, likenesses: list[WordFits]) -> Match:
    facts = estate.facts

    def score(text: SearchedText) -> int:
        fits = (each.best(text.field, text.words) for each in likenesses)
        return WEIGHTS[text.field] * sum(fits) if text.field != "context" else 0

    return Match(
        name=requests.public_name(estate, "DESCRIBE", name),
        kind=names.written_kind(facts.kind(name) or ""),
        comment=comments_of(facts, name).get(""),
        matched=tuple(sorted(filter(score, texts(facts, name)), key=score, reverse=True)),
    )
