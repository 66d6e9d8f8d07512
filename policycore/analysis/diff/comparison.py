"""Compares the answers of two estates, and rolls the differences up."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import islice
from operator import itemgetter, or_

from policycore.analysis.census import Census, People, RuleQuestion, Tally, may
from policycore.analysis.diff.causes import Causes
from policycore.analysis.diff.contents import Contents
from policycore.analysis.diff.report import MOST_PEOPLE, AccessChange, Direction, Shift
from policycore.metastore import names
from policycore.metastore.estate import Estate
from policycore.metastore.model import kinds_by_action
from policycore.metastore.privileges import GRANTABLE, PRIVILEGES
from policycore.unknowns import split_dots

Lines = dict[Shift, dict[str, People]]  # who is affected on each securable
Shifted = tuple[tuple[Direction, tuple[str, ...]], ...]  # all that changes in one workspace


@cache
def compared_actions(kind: str | None) -> list[str]:
    """The privileges that are used on this kind, and GRANT."""
    return [
        action
        for action, kinds in kinds_by_action().items()
        if kind in kinds and (action == "GRANT" or action in PRIVILEGES & GRANTABLE[kind])
    ]


def allowed_actions(estate: Estate, principal: str, securable: str, workspace: str) -> set[str]:
    return {
        action
        for action in compared_actions(estate.kind_of(securable))
        if estate.evaluator.holds("may", principal, action, securable, workspace, "serverless")
    }


def action_questions(estates: Sequence[Estate]) -> Callable[[str], tuple[RuleQuestion, ...]]:
    """What `allowed_actions` asks of the rules, in either estate."""

    @cache
    def of_kinds(*kinds: str | None) -> tuple[RuleQuestion, ...]:
        return tuple(map(may, sorted(set[str]().union(*map(compared_actions, kinds)))))

    return lambda securable: of_kinds(*[each.kind_of(securable) for each in estates])


def shifts_between(census: Census, securables: list[str]) -> Lines:
    estates, contents = census.estates, Contents(census.estates)

    def shifted(principal: str, securable: str, workspace: str) -> Shifted | None:
        old, new = (allowed_actions(each, principal, securable, workspace) for each in estates)
        of_data = contents.shifts(principal, securable, workspace, old, new)
        return as_shifted([("gain", sorted(new - old)), ("loss", sorted(old - new)), *of_data])

    survey = census.survey(shifted, action_questions(estates), of_data=lambda _: None)
    return gathered(census, ((each, survey(each)) for each in securables))


def as_shifted(changes: Iterable[tuple[Direction, Sequence[str]]]) -> Shifted | None:
    return tuple((direction, tuple(access)) for direction, access in changes if access) or None


def gathered(census: Census, tallies: Iterable[tuple[str, Tally[Shifted]]]) -> Lines:
    @cache
    def shifts(answers: tuple[tuple[str, Shifted], ...]) -> list[Shift]:
        places: dict[tuple[Direction, tuple[str, ...]], list[str]] = {}
        for workspace, shifted in answers:
            for each in shifted:
                places.setdefault(each, []).append(workspace)
        everywhere = census.workspaces
        return [
            Shift(*each, None if at == everywhere else tuple(at)) for each, at in places.items()
        ]

    lines: Lines = {}
    for securable, tally in tallies:
        for answers, people in tally.items():
            for shift in shifts(answers):
                line = lines.setdefault(shift, {})
                line[securable] = line[securable] | people if securable in line else people
    return lines


def as_changes(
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
            change = _line(census, causes, shift, each)
            change.condition, change.is_unlisted = condition, is_unlisted
            if is_unlisted:
                change.where = f"whatever is in {change.where} that no source names"
            yield change


def _line(census: Census, causes: Causes, shift: Shift, people: dict[str, People]) -> AccessChange:
    estates, side = census.estates, int(shift.direction == "gain")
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
    recipients = {grant.grantee for each in estates for grant in each.facts.share_grants()}
    actions = {row[0] for row in estates[0].evaluator.answers("recipient_action", None, None)}
    contents = Contents(estates)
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
