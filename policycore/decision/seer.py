"""Answers `sees` without analysing a body again, for all who answer its questions alike.

What someone sees of a column follows from its masks, and from what their bodies ask about the
caller. The analysis is slow, so it notes each such question with its answer. The next person is
asked the same questions, and if the answers are the same, so is the sight.
"""

import re
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from policycore.datalog.evaluator import Query, Slot
from policycore.decision.checker import Checker, Who
from policycore.decision.decider import Decider
from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.reader import VIEW_KINDS, EstateReader
from policycore.decision.sight import Sight, assured, sight_of_reader
from policycore.decision.suppositions import supposing
from policycore.metastore.estate import Estate, until_changed
from policycore.metastore.model import kinds_by_action

_MOST_KEPT = 65_536
_PART_OF_THE_SUBJECT = ("function", "view", "columns", "masks", "row_filter")  # of a reader
_FULL_NAME = re.compile(r"([\w-]++\.[\w-]++\.[\w-]++)(?:\.(\w++))?")  # a table, and any column
_READABLE = frozenset(kinds_by_action()["SELECT"])


class Question(NamedTuple):
    supposes_members: bool  # it is asked where unknown members are supposed: see `assured`
    method: str  # of `EstateReader`, or "protections" for those that the principal has there
    group: str | None = None


class Lesson(NamedTuple):
    subject: Hashable
    trail: dict[Question, Hashable]  # each question in turn, with its answer
    seen: Sight


class Look(NamedTuple):
    """A question of `sees` in stored names, from someone who may read the table."""

    principal: str
    workspace: str
    table: str
    column: str | None


class Unfinished(NamedTuple):
    """The questions that remain suppose unknown members, which can be slow. See `Seer.finish`."""

    look: Look
    path: Hashable


def study(estate: Estate, look: Look, decision: Decision) -> Lesson:
    """The slow way. `Seer.keep` takes the lesson, at the same revision."""
    trail: dict[Question, Hashable] = {}
    worlds = iter((False, True))

    def sight_of(reader: EstateReader) -> Sight:
        supposes_members = next(worlds)

        def note(method: str, group: str | None = None) -> None:
            if (question := Question(supposes_members, method, group)) not in trail:
                trail[question] = _answer(estate, question, look)

        if supposes_members:  # as the facts stand, the protections are part of the subject
            note("protections")
        noting: Any = _NotingReader(reader, note)
        return sight_of_reader(noting, look.table, look.column)

    seen = assured(estate, look.principal, look.workspace, sight_of)
    return Lesson(_subject(estate.kind_of(look.table), *look[2:], decision), trail, seen)


class Seer:
    """The caller holds the engine's lock, other than for `finish`."""

    def __init__(self, estate: Estate, checker: Checker) -> None:
        self._estate, self._checker, self._kind_of = estate, checker, estate.kind_of
        self._known, self._workspace_known, self._lacks_column = (
            estate.evaluator.prepare(Query(predicate, (Slot.GIVEN,) * arity))
            for predicate, arity in (("known", 1), ("workspace_known", 1), ("lacks_column", 2))
        )
        self._version = estate.version
        # From a subject and the answers so far, to the next question or else the sight.
        self._next: dict[Hashable, Question | Sight] = {}

    def recall(
        self, who: Who, resource: str, workspace: str | None, compute: str
    ) -> Sight | Unfinished | None:
        """None if it takes the slow way, which also tells what is wrong with a question."""
        if not (parts := type(resource) is str and _FULL_NAME.fullmatch(resource.lower())):
            return None
        table, column = parts.groups()
        if (kind := self._kind_of(table)) not in _READABLE or not resource.isascii():
            return None
        try:
            decision = self._checker.check(who, "SELECT", table, workspace, compute, None)
        except TypeError:
            return None
        if column and self._lacks_column(table, column):
            return None
        if not decision.allowed:  # as it is for a name that nobody knows, which is an error here
            principal, place = self._checker.principal(who), workspace or ""
            return "hidden" if self._known(principal) and self._workspace_known(place) else None
        if self._version != self._estate.version:
            return None
        step = self._next.get(path := _subject(kind, table, column, decision))
        if not isinstance(step, Question):
            return step
        look = Look(self._checker.principal(who), workspace or "", table, column)
        while isinstance(step, Question) and not step.supposes_members:
            step = self._next.get(path := (path, _answer(self._estate, step, look)))
        return Unfinished(look, path) if isinstance(step, Question) else step

    def finish(self, unfinished: Unfinished, copy: Estate) -> Sight | None:
        """On a copy of the facts. The answer counts only if no write has come since `recall`."""
        look, path = unfinished
        while isinstance(step := self._next.get(path), Question):
            path = path, _answer(copy, step, look)
        return step

    def keep(self, lesson: Lesson) -> None:
        if self._version != self._estate.version or len(self._next) > _MOST_KEPT:
            self._version, self._next = self._estate.version, {}
        path = lesson.subject
        for question, answer in lesson.trail.items():
            self._next[path] = question
            path = path, answer
        self._next[path] = lesson.seen


def _subject(kind: str | None, table: str, column: str | None, decision: Decision) -> Hashable:
    """Equal for columns, or rows, of which the same answers give the same sight."""
    if kind in VIEW_KINDS:
        return table, column, tuple(decision.masks.values()), decision.row_filters
    if decision is ALLOWED:
        return kind, column is None
    protection = decision.row_filter if column is None else decision.masks.get(column)
    return (kind, column is None) if protection is None else (kind, column, *protection[:2])


def _answer(estate: Estate, question: Question, look: Look) -> Hashable:
    world = supposing(estate, "members") if question.supposes_members else estate
    if question.method == "protections":
        decider = _decider_of(world)
        decision = decider.once_allowed(look.principal, "SELECT", look.table, "serverless")
        return _subject(world.kind_of(look.table), look.table, look.column, decision)
    reader = EstateReader(world, look.principal, look.workspace)
    if question.method == "name":
        return reader.name
    if question.method == "account_groups":
        return tuple(reader.account_groups() or ())
    is_in: bool | None = getattr(reader, question.method)(question.group)
    return is_in


@until_changed
def _decider_of(world: Estate) -> Decider:
    """It is kept, since it remembers how it described masks."""
    return Decider(world)


class _NotingReader:
    """A `sql.model.Reader`, which notes each question about the caller."""

    def __init__(self, reader: EstateReader, note: Callable[..., None]) -> None:
        self._reader, self._note = reader, note

    def __getattr__(self, name: str) -> Any:
        if name == "name":
            self._note(name)
        if name == "name" or name in _PART_OF_THE_SUBJECT:
            return getattr(self._reader, name)

        def noted(*group: str) -> Any:
            self._note(name, *group)
            return getattr(self._reader, name)(*group)

        return noted
