"""Asks a question about every principal on many securables, without asking it of each pair.

The rules answer for everyone at once (see `datalog/crowds.py`). Principals who get the same answers
from them form a cohort, and the question is put to one member for all. Securables that the rules
cannot tell apart are asked about once. Property tests hold this equal to asking each pair.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from policycore.analysis.callers import GROUP_TESTS, CallerTests, caller_tests
from policycore.datalog.crowds import Axis, Bits, Crowd
from policycore.datalog.dependence import Mark
from policycore.decision.suppositions import has_unknown_members, supposing
from policycore.lineage.visibility import reading_action
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.walks import reachable

Answer = TypeVar("Answer", bound=Hashable)
People = int  # a set of principals, with a bit for each
# A predicate and its arguments, which are WHO, WHERE, IT, constants, and None for an open column.
RuleQuestion = tuple[str, tuple[Axis | Mark | str | None, ...]]
# Those who get each set of answers. A set has an answer for each workspace that gives one.
Tally = dict[tuple[tuple[str, Answer], ...], People]
_Roles = Iterable[tuple[Hashable, Bits]]  # each thing that can be true, and of whom it is
_Cohorts = list[tuple[tuple[Hashable, ...], Bits]]  # everyone, split by all that is true of them

WHO, WHERE, IT = Axis.PERSON, Axis.PLACE, Mark.SUBJECT  # the principal, workspace and securable
_MOST_SHAPES = 32  # whose cohorts are kept. There can be one for each principal.


def may(action: str, compute: str = "serverless") -> RuleQuestion:
    return "may", (WHO, action, IT, WHERE, compute)


class Among(NamedTuple):
    """The only principals to ask about, and a test of whether an identity can matter to them."""

    principals: Collection[str]
    matters: Callable[[str], bool] | None = None


class Census:
    """The principals of one estate, or of two that are to be compared, in some workspaces."""

    def __init__(
        self, estates: Sequence[Estate], workspaces: Sequence[str], among: Among | None = None
    ) -> None:
        self.estates, self.workspaces, self.among = estates, workspaces, among
        self.names = sorted(set[str]().union(*(each.facts.principal_names() for each in estates)))
        self.everyone: People = (1 << len(self.names)) - 1
        self.watched_groups: Collection[str] = ()  # a body may test these, though it names none
        self._crowds: dict[Estate, Crowd] = {}
        self.crowd = self._crowd_in(estates[0])
        self.member_names = cache(self._find_members)
        self.members = cache(self._find_member_bits)
        self._callers = lru_cache(_MOST_SHAPES)(self._find_callers)

    def survey(
        self,
        ask: Callable[[str, str, str], Answer | None],
        questions: Callable[[str], tuple[RuleQuestion, ...]],
        of_data: Callable[[str], Hashable] | None = None,
    ) -> Callable[[str], Tally[Answer]]:
        """Turns a question about a principal, securable and workspace into one about a securable.

        `questions` gives what `ask` asks of the rules. If `ask` also looks at the data that the
        principal is shown, `of_data` gives whatever else it knows of the securable. An answer
        must hold none of the three names, and None stands for no answer.
        """
        return _Survey(self, ask, questions, of_data).tally

    def those_with(self, question: RuleQuestion) -> Callable[[str], People]:
        """For a securable, those of whom the rules answer yes in any of the workspaces."""
        name, arguments = question

        def ask(*values: str) -> bool | None:
            filled = dict(zip((WHO, IT, WHERE), values, strict=True))
            row = [each if isinstance(each, str) else filled[each] for each in arguments if each]
            return self.estates[0].evaluator.holds(name, *row) or None

        survey = self.survey(ask, lambda _: (question,))
        return lambda securable: sum(survey(securable).values())

    def forget(self) -> None:
        """Call this after a change to facts about securables or protections."""
        self._callers.cache_clear()
        for estate, crowd in self._crowds.items():
            holding = estate.program.columns_holding
            crowd.forget({name for name, _ in holding("securable") + holding("protection")})

    def carry_on_from(self, earlier: "Census") -> None:
        """Take over from a census of an estate that differs only as `forget` allows."""
        earlier.forget()
        self.crowd.learn_from(earlier.crowd)

    def people(self, principals: Iterable[str]) -> People:
        return self.crowd.bits(principals, self.workspaces[0])

    def names_in(self, people: People) -> list[str]:
        return [self.names[bit.start()] for bit in re.finditer("1", f"{people:b}"[::-1])]

    def roles(
        self, worlds: Sequence[Estate], securable: str, questions: Sequence[RuleQuestion]
    ) -> _Roles:
        """Each answer that the rules give, with those who get it."""
        labels: dict[Bits, list[Hashable]] = {}
        for side, crowd in enumerate(map(self._crowd_in, worlds)):
            for question in questions:
                pattern: list[Any] = [securable if each is IT else each for each in question[1]]
                for row, bits in crowd.ask(securable, question[0], pattern).items():
                    nameless = [IT if value == securable else value for value in row]
                    labels.setdefault(bits, []).append((side, question, *nameless))
        return [(frozenset(listed), bits) for bits, listed in labels.items()]

    def cohorts_for_data(self, worlds: Sequence[Estate], securable: str) -> _Cohorts:
        """Split by what else decides the data shown: other protections, and tests of the caller."""
        used = [reachable([securable], partial(_used_by, each)) for each in self.estates]
        tests = frozenset(filter(None, map(caller_tests, self.estates, used)))
        everyone: _Cohorts = [((), self.crowd.everyone)]
        cohorts = self._callers(tuple(worlds), tests) if tests else everyone
        others = sorted(set[str]().union(*used) - {securable})
        questions = [("protection", (WHO, "SELECT", each, each, None)) for each in others]
        return _split(cohorts, self.roles(worlds, securable, questions))

    def _crowd_in(self, world: Estate) -> Crowd:
        if world not in self._crowds:
            axes = self.names, self.workspaces, self.among and self.among.principals
            self._crowds[world] = Crowd(world.program, world.evaluator, *axes)
        return self._crowds[world]

    def _find_members(self, identity: str, side: int = 0) -> Collection[str]:
        """Those who act as this identity, itself included."""
        members: set[str] = self.estates[side].evaluator.answers("acts_as", None, identity)
        return members

    def _find_member_bits(self, identity: str, side: int = 0) -> People:
        return self.people(self.member_names(identity, side))

    def _find_callers(self, worlds: Sequence[Estate], tests: frozenset[CallerTests]) -> _Cohorts:
        """As some bodies can tell callers apart: by name, by their groups or by workspace."""
        groups = {*self.watched_groups, *names.WORKSPACE_GROUPS}
        by_name: dict[Hashable, list[str]] = {}
        for name in self.names:
            kinds = (each.kind_of_principal(name) for each in self.estates)
            is_group = [kind in ("GROUP", "PRINCIPAL") for kind in kinds]
            if any(is_group) and any(each.pieces_in(name) for each in tests):
                groups.add(name)
            if self.among is None or name in self.among.principals:
                labels = () if all(is_group) else tuple(each.label(name) for each in tests)
                by_name.setdefault((labels, *is_group), []).append(name)
        predicates = worlds[0].program.predicates
        questions = [
            (test, (WHO, group, WHERE)[: len(predicates[test].columns)])
            for test, group in product(GROUP_TESTS, sorted(groups))
        ]
        no_workspace = "names no workspace", self.crowd.bits(None, "")
        cohorts: _Cohorts = [
            ((label,), self.crowd.bits(each, None)) for label, each in by_name.items()
        ]
        return _split(cohorts, [no_workspace, *self.roles(worlds, "", questions)])


def _could_suppose_members(estate: Estate) -> bool:
    return has_unknown_members(estate) and not estate.evaluator.holds("supposing", "members")


def _used_by(estate: Estate, securable: str) -> Iterator[str]:
    """What its body reads or calls, and the functions of its masks and filters."""
    ask = estate.evaluator.answers
    yield from (source for _, source in ask("depends_on", securable, None, None))
    yield from filter(None, map(estate.facts.function_of, ask("protects", securable, None)))


def _split(cohorts: _Cohorts, roles: _Roles) -> _Cohorts:
    """Each cohort, cut into those who have each role and those who do not."""
    for role, holders in roles:
        finer: _Cohorts = []
        for held, members in cohorts:
            inside = members & holders
            if inside:
                finer.append(((*held, role), inside))
            if inside != members:
                finer.append((held, members ^ inside if inside else members))
        cohorts = finer
    return cohorts


class _Survey(Generic[Answer]):
    def __init__(
        self,
        census: Census,
        ask: Callable[[str, str, str], Answer | None],
        questions: Callable[[str], tuple[RuleQuestion, ...]],
        of_data: Callable[[str], Hashable] | None,
    ) -> None:
        self._census, self._ask, self._questions, self._of_data = census, ask, questions, of_data
        self._worlds = list(census.estates)
        if of_data and len(self._worlds) == 1 and _could_suppose_members(self._worlds[0]):
            self._worlds.append(supposing(self._worlds[0], "members"))  # as `sight.assured` does
        self._signers = cache(self._find_signers)
        self._protections_of = [each.evaluator.signature() for each in census.estates if of_data]
        self._tallies: dict[Hashable, Tally[Answer]] = {}
        self._answers: dict[Hashable, Answer | None] = {}
        self._data_cohorts = LRUCache[Hashable, _Cohorts](_MOST_SHAPES)

    def tally(self, securable: str) -> Tally[Answer]:
        """Do not change the result."""
        if not self._census.crowd.everyone:
            return {}
        questions = self._questions(securable)
        shape = (self._of_data(securable), self._shape(securable)) if self._of_data else None
        key = questions, shape, *[sign(securable) for sign in self._signers(questions)]
        if (found := self._tallies.get(key)) is None:
            found = self._tallies[key] = self._by_person(self._asked(securable, questions, shape))
        return found

    def _asked(
        self, securable: str, questions: tuple[RuleQuestion, ...], shape: Hashable
    ) -> dict[Answer, Bits]:
        """One of each cohort is asked, unless the like of that cohort has been."""
        census, found = self._census, dict[Answer, Bits]()
        cohorts: _Cohorts = [((), census.crowd.everyone)]
        if self._of_data:
            action = reading_action(self._worlds[0], securable)
            questions += (("protection", (WHO, action, IT, None, None)),)
            if shape not in self._data_cohorts:
                self._data_cohorts[shape] = census.cohorts_for_data(self._worlds, securable)
            cohorts = self._data_cohorts[shape]
        for held, members in _split(cohorts, census.roles(self._worlds, securable, questions)):
            if (key := (questions, shape, held)) not in self._answers:
                principal, workspace = census.crowd.first(members)
                self._answers[key] = self._ask(principal, securable, workspace)
            if (answer := self._answers[key]) is not None:
                found[answer] = found.get(answer, 0) | members
        return found

    def _by_person(self, found: dict[Answer, Bits]) -> Tally[Answer]:
        census = self._census
        by_place = {answer: census.crowd.by_place(bits) for answer, bits in found.items()}
        roles = [
            ((workspace, answer), people[place])
            for place, workspace in enumerate(census.workspaces)
            for answer, people in by_place.items()
        ]
        cohorts: list[Any] = _split([((), census.everyone)], roles)
        return {answers: people for answers, people in cohorts if answers}

    def _find_signers(self, questions: Sequence[RuleQuestion]) -> list[Callable[[str], Hashable]]:
        """For each estate, a function that is equal for securables that get the same answers."""
        marks: dict[object, Mark] = {IT: IT, None: Mark.ANSWER}
        protections = [("protection", (WHO, "", IT, None, None))] if self._of_data else []
        goals = frozenset(
            (name, tuple(marks.get(each, Mark.ANY) for each in arguments))
            for name, arguments in (*questions, *protections)
        )
        # A body's owner matters to whoever uses it, but a body has a shape of its own.
        among = self._census.among if self._of_data else None
        matters = ("principal", among.matters) if among and among.matters else None
        return [each.evaluator.signature(goals, matters) for each in self._census.estates]

    def _shape(self, securable: str) -> Hashable:
        """Equal for securables whose data is laid out and protected in the same way."""
        shape: list[Hashable] = []
        for estate, protections_of in zip(self._census.estates, self._protections_of, strict=True):
            own = estate.facts.data_shape(securable)
            if own is None or estate.evaluator.holds("body_withheld", securable):
                return securable
            shape += own, protections_of(securable)
        return securable if names.describes(securable) else tuple(shape)
