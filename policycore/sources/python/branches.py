"""Follows every path that code may take, and merges what the paths leave behind.

A "way" is one such path, given as a function that follows it.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from policycore import limits
from policycore.errors import Refusal
from policycore.sources.python.values import Arguments, Bindings, Maybe, RunDoubt, either

CONDITION = "runs under a condition that is only known at run time"
LOOP = "runs in a loop over values that are only known at run time"
FAILURE = "runs only if other code fails"
CALLBACK = "stands in a function that is handed to a library"
EXIT = "runs under the condition that the notebook has not exited"

_REACH = ("continue", "break", "return", "exit", "raise")  # from the nearest to the farthest
_ITEMS_A_STEP = 64  # copying or comparing this many items costs one step

_Container = TypeVar("_Container")
Way = Callable[[], Any]
# By their IDs, the containers that a way changed, and what each held before, or None if it is new.
Journal = dict[int, tuple[Any, Any]]


class Leave(Exception):
    """Raised for `continue`, `break`, `return`, an exit or `raise`, to leave the current block."""

    def __init__(self, kind: str, error: Any = None) -> None:
        self.kind = kind
        self.error = error  # what is raised


class _End(NamedTuple):
    """How one way ended."""

    value: Any
    leave: Leave | None
    left: list[tuple[str, RunDoubt]]
    journal: Journal


class Branches:
    """INVARIANT: whoever changes a container or `Bindings` calls `changing` first."""

    def __init__(self) -> None:
        self.steps = 0
        self.most_steps = limits.PYTHON_STEPS
        self.progress = 0  # the step at which the code last ran a new statement
        self.risks = 0  # counts the calls that may fail
        self.handlers = 0  # the `try` statements that are open
        self.merges = 0  # counts the known values that a merge has made unknown
        self.doubts: list[RunDoubt] = []  # of the ways that are open
        self.left: list[tuple[str, RunDoubt]] = []  # jumps that may have happened already
        self._journals: list[Journal] = []  # of the ways that are open

    def call(self, function: Any, arguments: Arguments) -> Any:
        raise NotImplementedError

    def apply(self, function: Any, *positional: Any) -> Any:
        return self.call(function, Arguments(list(positional), {}))

    @property
    def doubt(self) -> RunDoubt | None:
        """Why the current code may not run."""
        return self.doubts[0] if self.doubts else self.left[0][1] if self.left else None

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self.most_steps:
            message = f"Python is followed for {limits.PYTHON_STEPS:,} steps in one file"
            raise Refusal(message, "Split the file, or write its grants as SQL.", "unsupported")

    def spend_on(self, items: int) -> None:
        self.spend(items // _ITEMS_A_STEP)

    def is_idle(self, start: int, risks: int, is_hasty: bool = False) -> bool:
        """Whether a loop seems to work on data. Its other rounds are then taken as unknown."""
        steps = self.steps - max(start, self.progress)
        if self.risks > risks:
            steps *= 200 if is_hasty else 20
        return steps > limits.PYTHON_IDLE_STEPS

    def may_fail(self) -> None:
        """Note that an operation on an unknown value may raise, if some `try` could catch it."""
        self.risks += self.handlers > 0

    def fail(self, error: Any) -> None:
        """Raise the error. One that surely ends the run is ignored, as its author would fix it."""
        if self.handlers or self.doubts:
            raise Leave("raise", error)

    def made(self, container: _Container) -> _Container:
        """Record a new container. No other way can see it, so it needs no merging."""
        if self._journals:
            self._journals[-1][id(container)] = (container, None)
        return container

    def changing(self, container: Any) -> None:
        if self._journals and id(container) not in self._journals[-1]:
            self.spend_on(len(container) // 16)
            self._journals[-1][id(container)] = (container, container.copy())

    def perhaps(self, doubt: RunDoubt, way: Way) -> None:
        self.fork(doubt, [way, lambda: None])

    def repeatedly(self, doubt: RunDoubt, way: Way) -> None:
        """Follow a way that may run many times. A second round sees its changes as unknown."""
        merges, start, risks = self.merges, self.steps, self.risks
        self.perhaps(doubt, way)
        if self.merges > merges and not self.is_idle(start, risks, is_hasty=True):
            self.perhaps(doubt, way)

    def aside(self, doubt: RunDoubt, way: Way) -> None:
        """Follow a way to collect its SQL, and then undo its changes to variables."""
        self._rewind(self._follow(way, doubt).journal, {})

    def fork(self, doubt: RunDoubt, ways: Iterable[Way], is_first_sure: bool = False) -> Any:
        """Follow each way from the same state, and merge the results.

        With `is_first_sure` the first way is a `try` body, and the others are its handlers.
        """
        before: Journal = {}
        ends: list[_End] = []
        contents: dict[int, dict[int, Any]] = {}  # what each way left in the containers it changed
        for way in ways:
            if ends:
                contents[id(ends[-1])] = self._rewind(ends[-1].journal, before)
            ends.append(self._follow(way, None if is_first_sure and not ends else doubt))
        if contents:
            contents[id(ends[-1])] = self._rewind(ends[-1].journal, before)
        elif self._journals:  # the changes of the only way stay as they are
            for key, entry in ends[0].journal.items():
                self._journals[-1].setdefault(key, entry)
        if is_first_sure and ends[0].leave is None:
            ends = [each for each in ends if each.leave is None]
        # Ways that end in an error are dropped, since we describe the runs that succeed.
        kept = [each for each in ends if not (each.leave and each.leave.kind == "raise")]
        self.risks += len(kept) < len(ends)
        ends = kept or ends[:1]
        if before:
            self._merge(before, [contents[id(each)] for each in ends], doubt)
        self.left += dict.fromkeys(mark for each in ends for mark in each.left)
        leaves = {each.leave.kind: each.leave for each in ends if each.leave}
        values = [each.value for each in ends if each.leave is None]
        nearest = None if values else leaves.pop(min(leaves, key=_REACH.index))
        self.left += [(kind, _after(kind, doubt)) for kind in leaves]
        if nearest and nearest.kind != "raise":
            raise nearest
        if nearest:
            self.fail(nearest.error)
        return either(values or [None], doubt.needs)

    def until(self, kind: str, way: Way) -> RunDoubt | bool:
        """Follow code up to a jump such as `break`. Gives whether it jumped, or why it may have."""
        start, was_left = len(self.left), False
        try:
            way()
        except Leave as leave:
            was_left = leave.kind == kind
            if not was_left:
                doubt = next((why for how, why in self.left[start:] if how == kind), None)
                if doubt is None:
                    raise
                if leave.kind != "raise":
                    self.left.append((leave.kind, _after(leave.kind, doubt)))
        if len(self.left) == start:
            return was_left
        marks = self.left[start:]
        self.left[start:] = [each for each in marks if each[0] != kind]
        return was_left or next((why for how, why in marks if how == kind), False)

    def _follow(self, way: Way, doubt: RunDoubt | None) -> _End:
        journal: Journal = {}
        start, depth, value, leave = len(self.left), len(self.doubts), None, None
        self._journals.append(journal)
        self.doubts += [doubt] if doubt else []
        try:
            value = way()
        except Leave as found:
            leave = found.with_traceback(None)
        finally:
            self._journals.pop()
            del self.doubts[depth:]
        left, self.left[start:] = self.left[start:], []
        return _End(value, leave, left, journal)

    def _rewind(self, journal: Journal, before: Journal) -> dict[int, Any]:
        """Undo a way's changes. Gives what it had left in each container."""
        contents = {}
        for key, (container, held) in journal.items():
            if held is None:
                self.made(container)
            else:
                self.spend_on(len(container) // 4)
                before[key], contents[key] = (container, held), container.copy()
                _refill(container, held)
        return contents

    def _merge(self, before: Journal, contents: list[dict[int, Any]], doubt: RunDoubt) -> None:
        for key, (container, held) in before.items():
            versions: list[Any] = [each.get(key, held) for each in contents]
            self.spend_on(sum(map(len, versions)))
            self.changing(container)
            if len(versions) == 1:
                _refill(container, versions[0])
            elif isinstance(container, dict):
                _refill(container, self._merged_dict(versions, type(container) is Bindings, doubt))
            else:
                merged = _merged_list if isinstance(container, list) else _merged_set
                _refill(container, merged(versions, doubt))
                self.merges += not held

    def _merged_dict(self, versions: list[Any], is_names: bool, doubt: RunDoubt) -> dict[Any, Any]:
        first, *others = versions
        merged, absent = dict(first), object()
        differing = [k for each in others for k, v in each.items() if first.get(k, absent) is not v]
        differing += [k for each in others for k in first.keys() - each.keys()]
        self.spend(4 * len(differing))
        for key in dict.fromkeys(differing):
            found = [each[key] for each in versions if key in each]
            value = either((v.item if type(v) is Maybe else v for v in found), doubt.needs)
            # Reading an unset variable would fail, so one that any way sets counts as set.
            is_sure = len(found) == len(versions) and Maybe not in map(type, found)
            merged[key] = value if is_names or is_sure else Maybe(value, doubt)
            self.merges += value is not found[0] or merged[key] is not value
        return merged


def _after(kind: str, doubt: RunDoubt) -> RunDoubt:
    return doubt._replace(reason=EXIT) if kind == "exit" else doubt


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


def doubted(items: Iterable[Any], doubt: RunDoubt) -> list[Maybe]:
    return [each if type(each) is Maybe else Maybe(each, doubt) for each in items]


def _merged_list(versions: list[Any], doubt: RunDoubt) -> list[Any]:
    first: list[Any] = versions[0]
    shared = min([*map(operator.is_, first, each), False].index(False) for each in versions[1:])
    return first[:shared] + [item for each in versions for item in doubted(each[shared:], doubt)]


def _merged_set(versions: list[Any], doubt: RunDoubt) -> set[Any]:
    shared = set.intersection(*versions)
    return shared.union(doubted(set.union(*versions) - shared, doubt))
