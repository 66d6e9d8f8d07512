"""The words of every securable, kept from one search to the next.

The index remembers the facts that it was built from. Each search asks which securables have been
described differently since, and indexes only those again. So it is never stale, a GRANT costs it
nothing, and an estate's forks can share it. An index is never changed, so threads can share it too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from policycore.analysis.searching.words import WordFits, likeness, words_in
from policycore.datalog.collector import collector_paused
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.facts import Facts
from policycore.sql.metric_yaml import MetricColumn
from policycore.unknowns import split_dots

Field = Literal["name", "synonym", "column", "tag", "comment", "column comment", "context"]

# "context" is the securable's kind, and the names of its catalog and schema.
WEIGHTS: dict[Field, int] = {
    "name": 1000,
    "synonym": 600,
    "column": 500,
    "tag": 300,
    "comment": 180,
    "column comment": 110,
    "context": 1,
}
_GONE = (None, "DROPPED TABLE")
_MOST_CHANGED = 1_000  # securables; with more, the whole index is built again


class SearchedText(NamedTuple):
    """One searchable text of a securable. `column` is set if the text belongs to one."""

    field: Field
    text: str
    column: str | None = None

    @property
    def words(self) -> tuple[str, ...]:
        """A name also counts as one word, so that `customerorders` finds `customer_orders`."""
        words = words_in(self.text)
        return (*words, "".join(words)) if self.field == "name" and len(words) > 1 else words


def texts(facts: Facts, securable: str) -> Iterator[SearchedText]:
    """Only what BROWSE shows. A definition takes more than that, so it is not searched."""
    namespace, name = names.split(securable)
    *containers, own = [name] if namespace == "GOVERNED TAG" else split_dots(name)
    yield SearchedText("name", own)
    yield SearchedText("context", " ".join([*containers, facts.kind(securable) or ""]))
    for column in _metric_columns(facts, securable):
        labels = filter(None, (column.display_name, *column.synonyms))
        yield from (SearchedText("synonym", label, column.name) for label in labels)
    comments, column_tags = comments_of(facts, securable), facts.column_tags(securable)
    listed = [each.name for each in (facts.layout(securable) or {}).values()]
    for each in listed or sorted({*comments, *column_tags} - {""}):
        yield SearchedText("column", each, each)
    for owner, tags in [(None, facts.tags(securable)), *column_tags.items()]:
        for key, value in tags.items():
            yield SearchedText("tag", f"{key}={value}" if value else key, owner)
    for key, comment in comments.items():
        yield SearchedText("column comment" if key else "comment", comment, key or None)


def comments_of(facts: Facts, securable: str) -> dict[str, str]:
    """By lower-case column, and under "" its own. A statement's replaces a metric view's."""
    if (details := facts.metrics(securable)) is None:
        return facts.comments(securable)
    in_yaml = {"": details.comment} | {key: each.comment for key, each in details.columns.items()}
    return {key: text for key, text in in_yaml.items() if text} | facts.comments(securable)


def _metric_columns(facts: Facts, securable: str) -> Collection[MetricColumn]:
    details = facts.metrics(securable)
    return details.columns.values() if details else ()


class _Postings:
    """For each field and word, the securables that have the word in that field."""

    def __init__(self, facts: Facts, securables: Collection[str]) -> None:
        found: dict[Field, dict[str, list[str]]] = {field: defaultdict(list) for field in WEIGHTS}
        with collector_paused():
            for name in securables:
                for text in texts(facts, name) if facts.kind(name) not in _GONE else ():
                    by_word = found[text.field]
                    for word in text.words:
                        if not (holders := by_word[word]) or holders[-1] is not name:
                            holders.append(name)
        self.fields = found
        self.vocabulary = sorted(set[str]().union(*found.values()))

    def scores(self, fits: WordFits) -> dict[str, int]:
        """Each securable's score is that of its best word."""
        lists = [
            (WEIGHTS[field] * fit, by_word[word])
            for field, by_word in self.fields.items()
            for word, fit in fits.in_field(field).items()
            if word in by_word
        ]
        scores: dict[str, int] = {}
        for score, holders in sorted(lists, key=lambda each: each[0]):
            scores |= dict.fromkeys(holders, score)
        return scores


class WordIndex(NamedTuple):
    facts: Facts  # a fork, which keeps the facts as they were when this was made
    first: _Postings  # of every securable, as it was at the last full build
    changed: frozenset[str]  # since then
    latest: _Postings  # of those

    def likeness(self, term: str, forgives_typos: bool) -> WordFits:
        return likeness(term, [self.first.vocabulary, self.latest.vocabulary], forgives_typos)

    def scores(self, fits: WordFits) -> dict[str, int]:
        scores = self.first.scores(fits)
        for name in self.changed:
            scores.pop(name, None)
        scores |= self.latest.scores(fits)
        return scores

    def holders(self, word: str, field: Field) -> list[str]:
        """The securables that have this word in a field, or had it."""
        return [*self.first.fields[field].get(word, ()), *self.latest.fields[field].get(word, ())]


def index_of(estate: Estate) -> WordIndex:
    facts = estate.facts
    index: WordIndex | None = estate.shared_with_forks.get("search")
    if index and not (recent := facts.redescribed_since(index.facts)):
        return index
    if index and len(changed := index.changed | recent) <= _MOST_CHANGED:
        index = WordIndex(estate.fork().facts, index.first, changed, _Postings(facts, changed))
    else:
        first = _Postings(facts, facts.securable_names())
        index = WordIndex(estate.fork().facts, first, frozenset(), _Postings(facts, ()))
    estate.shared_with_forks["search"] = index
    return index
