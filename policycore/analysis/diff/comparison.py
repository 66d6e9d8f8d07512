"""Compares the answers of two estates, and rolls the differences up."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import itemgetter, or_

from policycore.analysis.census import Census, People
from policycore.analysis.diff.causes import Causes
from policycore.analysis.diff.contents import Contents
from policycore.analysis.diff.observer import Observer
from policycore.analysis.diff.report import MOST_PEOPLE, AccessChange, Direction, Shift
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.unknowns import split_dots

Lines = dict[Shift, dict[str, People]]  # who is affected on each securable


def shifts_between(estates: Sequence[Estate], census: Census, alike: list[list[str]]) -> Lines:
    survey = census.survey(_Comparer(estates).shifts)
    answered = ((each, found) for group in alike if (found := survey(group[0])) for each in group)
    return gathered(sorted(answered, key=itemgetter(0)))


def gathered(surveyed: Iterable[tuple[str, dict[tuple[Shift, ...], People]]]) -> Lines:
    lines: Lines = {}
    for securable, answers in surveyed:
        for shifts, people in answers.items():
            for shift in shifts:
                line = lines.setdefault(shift, {})
                line[securable] = line.get(securable, 0) | people
    return lines


def as_changes(
    estates: Sequence[Estate],
    census: Census,
    causes: Causes,
    lines: Lines,
    condition: str = "",
    is_unlisted: bool = False,
) -> Iterator[AccessChange]:
    """One for the securables that change in the same way, for the same reasons."""
    for shift, people in lines.items():
        alike: dict[Hashable, dict[str, People]] = {}
        for securable, affected in people.items():
            alike.setdefault(causes.key(securable), {})[securable] = affected
        for each in alike.values():
            change = _line(estates, census, causes, shift, each)
            change.condition, change.is_unlisted = condition, is_unlisted
            if is_unlisted:
                change.where = f"whatever is in {change.where} that no source names"
            yield change


def workspaces_of(estates: Sequence[Estate]) -> list[str]:
    return ["", *sorted({name for each in estates for (name,) in each.store.origins("workspace")})]


def as_shifts(
    found: dict[tuple[Direction, tuple[str, ...]], list[str]], workspaces: list[str]
) -> tuple[Shift, ...] | None:
    """`found` has the workspaces in which each thing is gained or lost."""
    shifts = (Shift(*key, None if at == workspaces else tuple(at)) for key, at in found.items())
    return tuple(shifts) or None


class _Comparer:
    def __init__(self, estates: Sequence[Estate]) -> None:
        self._observers = [Observer(each) for each in estates]
        self._contents = Contents(estates, self._observers)
        self._workspaces = workspaces_of(estates)

    def shifts(self, principal: str, securable: str) -> tuple[Shift, ...] | None:
        found: dict[tuple[Direction, tuple[str, ...]], list[str]] = {}
        alike: dict[Hashable, list[tuple[Direction, list[str]]]] = {}
        for workspace in self._workspaces:
            sort = tuple(each.sort_of(workspace, securable) for each in self._observers)
            if sort not in alike:
                alike[sort] = list(self._in_workspace(principal, securable, workspace))
            for direction, access in alike[sort]:
                if access:
                    found.setdefault((direction, tuple(access)), []).append(workspace)
        return as_shifts(found, self._workspaces)

    def _in_workspace(self, *asked: str) -> Iterator[tuple[Direction, list[str]]]:
        old, new = (each.actions(*asked) for each in self._observers)
        yield "gain", sorted(new - old)
        yield "loss", sorted(old - new)
        principal, securable, workspace = asked
        yield from self._contents.shifts(principal, securable, workspace, old, new)


def _line(
    estates: Sequence[Estate],
    census: Census,
    causes: Causes,
    shift: Shift,
    people: dict[str, People],
) -> AccessChange:
    side = int(shift.direction == "gain")
    everyone, securables = reduce(or_, people.values()), list(people)
    principals = census.names_in(everyone)
    users = (each for each in principals if estates[side].kind_of_principal(each) == "USER")
    who = _widest(census, side, principals)
    return AccessChange(
        *shift,
        where=_where(estates[side], securables),
        who=who,
        _first_people=[*islice(users, MOST_PEOPLE)],
        principals=principals,
        securables=securables,
        count=sum(each.bit_count() for each in people.values()),
        causes=causes.of(shift, people, who),
        _people=list(people.values()),
        _census=census,
    )


def _widest(census: Census, side: int, principals: list[str]) -> tuple[str, ...]:
    """The few who stand for the most of the others, such as the group that a grant names."""
    found, covered = [], set[str]()
    for name in sorted(principals, key=lambda each: -len(census.member_names(each, side))):
        if name not in covered:
            found.append(name)
            covered.update(census.member_names(name, side))
    return tuple(found)


def _where(estate: Estate, securables: list[str]) -> str:
    if len(securables) == 1:
        return estate.describe(securables[0])
    containers = {names.parent_of(each) or "" for each in securables}
    scope = min(containers) if len(containers) == 1 else split_dots(min(containers))[0]
    holds_all = scope and all(f"{each}.".startswith(f"{scope}.") for each in containers)
    counted = f"{len(securables):,} {names.split(securables[0])[0].lower()}s"
    return f"{counted} in {scope}" if holds_all else counted


def recipient_changes(estates: Sequence[Estate], causes: Causes) -> Iterator[AccessChange]:
    recipients = {name for each in estates for _, name in each.store.origins("share_granted")}
    actions = {row[0] for row in estates[0].store.program.predicates["recipient_action"].rows}
    contents = Contents(estates, [Observer(each) for each in estates])
    for recipient in sorted(recipients):
        lines: dict[Shift, list[str]] = {}
        for action in sorted(actions):
            old, new = (e.evaluator.answers("receives", recipient, action, None) for e in estates)
            for securable in sorted(each for each in old | new if not each.startswith("SHARE ")):
                was, now = ({action} if securable in each else set() for each in (old, new))
                shifts: list[tuple[Direction, list[str]]] = [
                    ("loss", [*was - now]),
                    ("gain", [*now - was]),
                    *contents.shifts(recipient, securable, "", was, now),
                ]
                for direction, access in filter(itemgetter(1), shifts):
                    lines.setdefault(Shift(direction, tuple(access), None), []).append(securable)
        for shift, securables in lines.items():
            yield AccessChange(
                *shift,
                where=_where(estates[shift.direction == "gain"], securables),
                who=(recipient,),
                principals=[recipient],
                securables=securables,
                count=len(securables),
                causes=causes.of_sharing(recipient, securables[0]),
            )
