"""Keeps the formulas and the askers' records of one store, and tells a cache what a write touches.

A formula's answer rests on what was worked out for the subject's siblings and twins, on the
subject's own facts, on the asker's record, and on the tables of places. A cache files the key of
each answer with the siblings and the asker, and hears from here when one of these changes. A
formula that reads anything else says so, by setting `read_untracked_facts`.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import cycle
from typing import Any, Protocol, TypeVar

from policycore.datalog.compiled import CompiledEvaluator
from policycore.datalog.evaluator import Query, Slot
from policycore.datalog.maps import SCAN
from policycore.datalog.program import Literal, Row, Term
from policycore.datalog.staging import AskAgain
from policycore.datalog.staging.bits import Bits
from policycore.datalog.staging.formulas import Formula, as_code
from policycore.datalog.staging.siblings import Kinship, Siblings, Sorter
from policycore.datalog.staging.steps import CONTAINER, NAME_SLOT, SUBJECT, CannotStage, Step
from policycore.datalog.staging.twins import Find, Twins
from policycore.datalog.staging.unfolding import unfolded
from policycore.datalog.store import Store
from policycore.datalog.tables import Tables

T = TypeVar("T")
# The keys of the asker's cached answers, their name, and then what formulas need to know of them.
AskerRecord = tuple[Any, ...]
# A function of (this tuple, asker, subject, place, add), its user's own item, and the values.
Staged = tuple[Any, ...]

_FIRST_VALUE = 2
_MOST_SHAPES = 4096
# Askers share their lists of cached keys. This many fit in the processor's cache, and are enough
# that a write to one asker drops little of the others'.
_KEY_LISTS = 1024


class AnswerCache(Protocol):
    def drop(self, keys: list[Any]) -> None: ...
    def drop_about(self, subject: str, keys: list[Any]) -> None: ...
    def clear(self) -> None: ...


class Stage:
    def __init__(self, evaluator: CompiledEvaluator, kinship: Kinship, cache: AnswerCache) -> None:
        self.sorter = Sorter(evaluator, kinship)
        self.read_untracked_facts = False
        self.works_ahead = False  # then a formula's twins are worked out with it, and not on demand
        self._evaluator, self._kinship, self._cache = evaluator, kinship, cache
        tables = self._tables = evaluator.tables
        # These two are filled by hand, so `iter` is only a placeholder for their `compute`.
        self.askers = tables.table("askers", iter, _itself)
        self._worked_out = tables.table("siblings", iter, _itself)
        self._never_used = _NeverUsed(evaluator.store, tables, kinship.relations)
        self.askers.on_forget = lambda record: cache.drop(record[0])
        self._worked_out.on_forget = self._forget_siblings
        self._twins = Twins(evaluator, evaluator.store.getter(kinship.kind))
        self._twins.worked_out.on_forget = self._forget_twins
        self._with_twins: dict[int, Siblings] = {}  # those whose formulas read what twins share
        tables.on_clear = self.clear
        self._bits = Bits(tables)
        self._key_lists = [list[Any]() for _ in range(_KEY_LISTS)]
        self._next_key_list = cycle(self._key_lists).__next__
        self._asker_slots: dict[Query, int] = {}
        self._asker_reads: list[Callable[[str], object]] = []
        self._names: dict[Query, str] = {}
        self._globals: dict[str, Any] = {
            "stray": partial(setattr, self, "read_untracked_facts", True)
        }
        self._function = lru_cache(_MOST_SHAPES)(self._compile)
        self.ask = partial(evaluator.prepare, watch=True)
        self.make_room = tables.make_room

    def hear_of(self, row: Row) -> None:
        """Call this for each fact that is added or removed."""
        for value in row:
            if (siblings := self.sorter.siblings_of.pop(value, None)) is not None:
                self._twins.number_of.pop(value, None)
                self._cache.drop_about(value, siblings.keys_of_answers)

    def clear(self) -> None:
        self._cache.clear()
        self.sorter.clear()
        self._twins.clear()
        self._with_twins.clear()
        self.read_untracked_facts = (
            True  # an answer that is being worked out has nowhere to be filed
        )

    def key_lists(self) -> Iterator[list[Any]]:
        """Every list in which the cache files its keys."""
        yield from self._key_lists
        yield from (siblings.keys_of_answers for siblings in self._worked_out.values())

    def add_asker(self, key: Hashable, find_name: Callable[[], str]) -> AskerRecord:
        """`find_name` is called in a fill."""

        def record(_key: Hashable) -> AskerRecord:
            name = find_name()
            return (self._next_key_list(), name, *[read(name) for read in self._asker_reads])

        found: AskerRecord = self.askers.fill(key, record)
        return found

    def for_siblings(self, siblings: Siblings, work: Callable[[], T]) -> T:
        """Does the work in a fill. When something that it read changes, `siblings` is emptied."""
        results = []

        def fill(_key: Hashable) -> Any:
            results.append(work())
            return siblings

        self._worked_out.fill(id(siblings), fill)
        return results[0]

    def formula(self, question: Literal, siblings: Siblings) -> Formula:
        """Call this inside `for_siblings`. It raises `CannotStage` if answers cannot be listed."""
        compiler, empty = self._evaluator.compiler, self._never_used.read()
        step = unfolded(compiler, self._kinship, empty, question, siblings.kind)
        return step(_Run(self, {CONTAINER: siblings.container}, siblings))

    def twin_finder(self, siblings: Siblings) -> Find:
        """Call this inside `for_siblings`."""
        if id(siblings) not in self._with_twins:
            self._with_twins[id(siblings)] = siblings
            for subject in self.sorter.members(siblings):  # cheaper now than one by one
                self._twins.number(subject)
        return self._twins.finder(siblings.container)

    def for_twins(self, siblings: Siblings, step: Step) -> Callable[..., Any]:
        find = self.twin_finder(siblings)

        def work_out(subject: str, _step: Step) -> Staged:
            run = _Run(self, {SUBJECT: self._twins.stand_in(subject)}, siblings)
            return self.compiled(step(run))

        def run_formula(asker: AskerRecord, subject: str, place: str, add: object) -> Any:
            fills = self._tables.fills
            staged = find(subject, step, work_out)
            if fills != self._tables.fills:
                raise AskAgain
            return staged[0](staged, asker, subject, place, add)

        for subject in self.sorter.members(siblings) if self.works_ahead else ():
            with suppress(CannotStage):
                find(subject, step, work_out)
        return run_formula

    def compiled(self, formula: Formula, own_item: object = None) -> Staged:
        _, text, values = as_code(formula, self._bits.for_formula)
        return (self._function(text, len(values)), own_item, *values)

    def asker_slot(self, query: Query) -> int:
        if query not in self._asker_slots:
            self._asker_slots[query] = NAME_SLOT + 1 + len(self._asker_reads)
            if Slot.OPEN in query.slots:
                table = self._evaluator.table(query, ())
                read = self._tables.watched(table, table.__getitem__)
                self._asker_reads += [read, lambda name: self._bits.for_asker(read(name))]
            else:
                self._asker_reads.append(self.ask(query))
            self._cache.clear()
            self.askers.clear()  # their records lack the new slot
        return self._asker_slots[query]

    def table_name(self, query: Query) -> str:
        if query not in self._names:
            table = self._evaluator.table(query, ())
            table.on_forget = lambda _: self._cache.clear()  # seldom: a workspace has changed
            self._globals[self._name(query)] = table
        return self._names[query]

    def function_name(self, query: Query) -> str:
        key = query._replace(fills=True)  # the same part may have a table too
        if key not in self._names:
            name, link = self._name(key), self._evaluator.link_on_first_call
            self._globals[name] = partial(link, self._globals, name, query, False)
        return self._names[key]

    def _name(self, query: Query) -> str:
        return self._names.setdefault(query, f"part_{len(self._names)}")

    def _compile(self, text: str, count: int) -> Callable[..., Any]:
        values = [f"values[{_FIRST_VALUE + n}]" for n in range(count)]
        source = f"lambda values, asker, subject, place, add: {text.format(*values)}"
        function: Callable[..., Any] = eval(compile(source, "<formula>", "eval"), self._globals)
        return function

    def _forget_siblings(self, siblings: Siblings) -> None:
        siblings.clear()
        self._cache.drop(siblings.keys_of_answers)

    def _forget_twins(self, _held: object) -> None:
        for siblings in self._with_twins.values():
            if siblings.keys_of_answers:
                self._cache.drop(siblings.keys_of_answers)


class _NeverUsed:
    """The relations that have no rows. One that has had any never counts again, so that writes
    which fill and empty it in turn do not undo all that was worked out, each time."""

    def __init__(self, store: Store, tables: Tables, relations: frozenset[str]) -> None:
        self._rows = {name: store.maps[store.layout[name][0].number] for name in relations}
        self._tables = tables
        self._each = tables.table("a relation with no rows", self._watch, _itself)
        self._each.on_forget = self._rows.__delitem__
        together = tables.table("the relations with no rows", self._find)
        self.read = partial(tables.watched(together, together.__getitem__), None)

    def _find(self, _key: None) -> list[str]:
        watch = self._tables.watched(self._each, self._each.__getitem__)
        return [watch(name) for name, rows in self._rows.items() if rows.is_unused]

    def _watch(self, name: str) -> str:
        self._tables.watched(self._rows[name], id)(SCAN)
        return name


class _Run:
    """What `steps.Run` asks for."""

    def __init__(self, stage: Stage, fixed: dict[Term, Any], siblings: Siblings) -> None:
        self.fixed, self.has_rows_in = fixed, siblings.has_rows_in
        self.ask, self.asker_slot = stage.ask, stage.asker_slot
        self.table_name, self.function_name = stage.table_name, stage.function_name
        self.for_twins = partial(stage.for_twins, siblings)


def _itself(value: Any) -> Any:
    return value
