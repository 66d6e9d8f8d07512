"""Cuts text into words, and judges how well a known word fits one that was typed."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

# How well a word fits, out of 100.
_SAME, _PREFIX, _TYPO, _INSIDE = 100, 70, 65, 40
_SHORTEST_INSIDE = 3
_LETTERS_PER_TYPO = 4
_MOST_TYPOS = 2

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_TAKES_ES = ("s", "x", "z", "ch", "sh", "o")


@lru_cache(maxsize=65_536)
def words_in(text: str) -> tuple[str, ...]:
    """In lower case and without accents. `customerID` and `customer_id` each have two."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return tuple(_WORD.findall(_HUMP.sub(" ", text).casefold()))


class WordFits(NamedTuple):
    """The known words that fit one typed word, each with how well."""

    anywhere: dict[str, int]
    # Names are stored in lower case, so `CustomerOrders` is one word, with `orders` inside it.
    in_names: dict[str, int]

    def in_field(self, field: str) -> dict[str, int]:
        return self.in_names if field == "name" else self.anywhere

    def best(self, field: str, words: Iterable[str]) -> int:
        fits = self.in_field(field)
        return max((fits.get(word, 0) for word in words), default=0)


def likeness(term: str, vocabularies: list[list[str]], forgives_typos: bool) -> WordFits:
    """Each vocabulary is sorted. A word's fit does not depend on which other words are known."""
    inside: dict[str, int] = {}
    found: dict[str, int] = {}
    forms = _plural_forms(term)
    for known in vocabularies:
        if len(term) >= _SHORTEST_INSIDE or not term.isascii():
            inside |= {word: _INSIDE for word in known if term in word}
        if forgives_typos and term.isalpha():
            found |= dict.fromkeys(_typos(term, forms, known), _TYPO)
    for known in vocabularies:
        start, end = bisect_left(known, term), bisect_left(known, term + "\U0010ffff")
        found |= dict.fromkeys(known[start:end], _PREFIX)
    found |= dict.fromkeys((term, *forms), _SAME)
    # Some scripts put no blanks between words.
    return WordFits(found if term.isascii() else inside | found, inside | found)


def _plural_forms(term: str) -> set[str]:
    """Its plural and its singular, by the regular rules of English."""
    forms = {f"{term}es" if term.endswith(_TAKES_ES) else "", f"{term}s"}
    forms.add(f"{term[:-1]}ies" if term.endswith("y") else "")
    if term.endswith("s") and not term.endswith("ss"):
        forms.add(term[:-1])
        forms.add(f"{term[:-3]}y" if term.endswith("ies") else "")
        forms.add(term[:-2] if term.endswith("es") and term[:-2].endswith(_TAKES_ES) else "")
    return {each for each in forms if len(each) > 1}


def _typos(term: str, forms: set[str], known: list[str]) -> Iterator[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    allowed = min(len(term) // _LETTERS_PER_TYPO, _MOST_TYPOS)
    for form in (term, *forms) if allowed else ():
        slips = allowed if form == term else 1
        close = process.extract(form, known, scorer=OSA.distance, score_cutoff=slips, limit=None)
        yield from (word for word, _, _ in close)
