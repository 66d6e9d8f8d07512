"""Answers `sees` without analysing a body again, for all who answer its questions alike.

What someone sees of a column follows from its masks, and from what their bodies ask about the
caller. The analysis is slow, so it notes each such question with its answer. The next person is
asked the same questions, and if the answers are the same, so is the sight.
"""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple, cast

from cachetools import FIFOCache

from policycore.datalog.evaluator import Query, Slot
from policycore.decision.checker import Checker, Who
from policycore.decision.columns import Narrower
from policycore.decision.decisions import ALLOWED, Decision
from policycore.decision.reader import VIEW_KINDS, EstateReader
from policycore.decision.requests import Request
from policycore.decision.sight import Sight, assured, sight_of_reader
from policycore.decision.suppositions import supposing
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action
from policycore.sql.model import Attached

_MOST_KEPT = 65_536
_FULL_NAME = re.compile(r"([\w-]++\.[\w-]++\.[\w-]++)(?:\.(\w++))?")  # a table, and any column
_READABLE = frozenset(kinds_by_action()["SELECT"])


class Question(NamedTuple):
    supposes_members: bool  # it is asked where unknown members are supposed: see `assured`
    method: str  # of `EstateReader`, or "protections" for its masks and row filter
    argument: str | None  # a group or a table. None if there is none, or it is the subject.


Trail = list[tuple[Question, Hashable]]  # each question in turn, with its answer


class Lesson(NamedTuple):
    subject: Hashable
    trail: Trail
    seen: Sight


def study(
    estate: Estate, request: Request, column: str | None, decision: Decision
) -> tuple[Sight, Lesson | None]:
    """The slow way. The lesson is for `Seer.keep`, at the same revision."""
    if not decision.allowed:
        return "hidden", None
    trail: Trail = []
    worlds, table = iter((False, True)), request.securable

    def look(reader: EstateReader) -> Sight:
        return sight_of_reader(_NotingReader(reader, next(worlds), table, trail), table, column)

    seen = assured(estate, request.principal, request.workspace, look)
    subject = _subject(estate.kind_of(table), table, column and column.lower(), decision)
    return seen, Lesson(subject, trail, seen)


class Seer:
    """The caller holds the engine's lock."""

    def __init__(self, estate: Estate, checker: Checker) -> None:
        self._estate, self._checker, self._kind_of = estate, checker, estate.kind_of
        self._known, self._workspace_known = (
            estate.evaluator.prepare(Query(each, (Slot.GIVEN,)))
            for each in ("known", "workspace_known")
        )
        self._lacks_column = Narrower(estate).lacks_column
        self._version = estate.version
        # From a subject and the answers so far, to the next question or else the sight.
        self._next: FIFOCache[Hashable, Question | Sight] = FIFOCache(_MOST_KEPT)

    def recall(self, who: Who, resource: str, workspace: str | None, compute: str) -> Sight | None:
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
        path, readers = _subject(kind, table, column, decision), dict[bool, EstateReader]()
        while type(step := self._next.get(path)) is Question:
            if (reader := readers.get(supposes := step.supposes_members)) is None:
                world = supposing(self._estate, "members") if supposes else self._estate
                principal = self._checker.principal(who)
                reader = readers[supposes] = EstateReader(world, principal, workspace or "")
            path = path, _answer(reader, step, table)
        return cast("Sight | None", step)

    def keep(self, lesson: Lesson) -> None:
        if self._version != self._estate.version:
            self._version, self._next = self._estate.version, FIFOCache(_MOST_KEPT)
        path = lesson.subject
        for question, answer in lesson.trail:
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


class _NotingReader:
    """A `sql.model.Reader`. What does not depend on who reads goes straight to the other."""

    def __init__(
        self, reader: EstateReader, supposes_members: bool, table: str, trail: Trail
    ) -> None:
        self._reader, self._supposes_members = reader, supposes_members
        self._table, self._trail = table, trail
        self._asked: set[Question] = set()
        self.function, self.view, self.columns = reader.function, reader.view, reader.columns

    @property
    def name(self) -> str | None:
        self._note("name", None)
        return self._reader.name

    def in_account_group(self, group: str) -> bool | None:
        self._note("in_account_group", group)
        return self._reader.in_account_group(group)

    def in_workspace_group(self, group: str) -> bool | None:
        self._note("in_workspace_group", group)
        return self._reader.in_workspace_group(group)

    def account_groups(self) -> Any:
        self._note("account_groups", None)
        return self._reader.account_groups()

    def masks(self, table: str) -> Mapping[str, Attached]:
        self._note_protections(table)
        return self._reader.masks(table)

    def row_filter(self, table: str) -> Attached | None:
        self._note_protections(table)
        return self._reader.row_filter(table)

    def _note_protections(self, table: str) -> None:
        if self._supposes_members:  # otherwise the decision gives them, and is in the subject's key
            self._note("protections", None if table == self._table else table)

    def _note(self, method: str, argument: str | None) -> None:
        if (question := Question(self._supposes_members, method, argument)) not in self._asked:
            self._asked.add(question)
            self._trail.append((question, _answer(self._reader, question, self._table)))


def _answer(reader: EstateReader, question: Question, table: str) -> Hashable:
    _, method, argument = question
    if method == "protections":
        table = argument or table
        return tuple(reader.masks(table).items()), reader.row_filter(table)
    if method == "name":
        return reader.name
    if method == "account_groups":
        return tuple(reader.account_groups() or ())
    is_in: bool | None = getattr(reader, method)(argument)
    return is_in
