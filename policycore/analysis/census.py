"""Asks a question about everyone and everything, without asking it of each pair.

The rules never mention a principal's or a table's name. So two principals who stand in the same
facts about two like securables get the same answer, and one of them can be asked for all. Sets of
principals are integers, with a bit for each. Property tests hold this equal to brute force.
"""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Generic, TypeVar

from policycore.decision.suppositions import has_unknown_members
from policycore.metastore import names, values
from policycore.metastore.estate import Estate
from policycore.unknowns import known_pieces, split_dots

Answer = TypeVar("Answer", bound=Hashable)
People = int
Roles = dict[Hashable, People]  # who stands in each fact, whatever its identity is called
Cohorts = list[tuple[frozenset[Hashable], People]]  # everyone, split by their roles

_FEW_PEOPLE = 100  # to more, so few securables are alike that it does not pay to look
_QUOTED = re.compile(r"""['"]([^'"]+)(?=['"])""")
_ONE_OF_A_KIND = (
    "attached",
    "policy",
    "flow",
    "written",
)  # with these or a body, a securable is like no other


class Census:
    """The principals of one estate, or of two that are to be compared."""

    def __init__(self, estates: Sequence[Estate], compute: str = "serverless") -> None:
        self._estates = estates
        self._compute = compute
        known = [[name for name, _ in each.store.origins("principal")] for each in estates]
        self.names = sorted(set().union(*known))
        self._number = {name: number for number, name in enumerate(self.names)}
        self.everyone: People = (1 << len(self.names)) - 1
        self.member_names = cache(self._find_members)
        self._has_doubts = [has_unknown_members(each) for each in estates]
        self._supposes_held = any("held" in e for (e,) in estates[0].store.origins("supposing"))
        self._masks: dict[tuple[int, str], People] = {}
        self._quoted = cache(self._find_quoted)
        self.cohorts = cache(self._find_cohorts)
        self._shape_of_container = cache(self.shape)
        self._stands_for_anyone = cache(self._find_stands_for_anyone)

    def over(self, estates: Sequence[Estate]) -> "Census":
        """One of copies that have the same principals and memberships."""
        other = Census(estates, self._compute)
        other.member_names, other._masks = self.member_names, self._masks
        return other

    def among(self, principals: Iterable[str]) -> "Census":
        """One whose surveys ask only about these. It numbers people in the same way."""
        narrow = self.over(self._estates)
        narrow.everyone = self.people(principals)
        return narrow

    def forget(self) -> None:
        """Call this after a change to anything but principals and their memberships."""
        for remembered in (self._quoted, self.cohorts, self._shape_of_container):
            remembered.cache_clear()

    def members(self, identity: str, side: int = 0) -> People:
        """Those who act as this identity, itself included."""
        if (side, identity) not in self._masks:
            self._masks[side, identity] = self.people(self.member_names(identity, side))
        return self._masks[side, identity]

    def people(self, principals: Iterable[str]) -> People:
        bits = bytearray(len(self.names) // 8 + 1)
        for number in map(self._number.__getitem__, principals):
            bits[number >> 3] |= 1 << (number & 7)
        return int.from_bytes(bits, "little")

    def names_in(self, people: People) -> list[str]:
        return [self.names[bit.start()] for bit in re.finditer("1", f"{people:b}"[::-1])]

    def first(self, people: People) -> str:
        return self.names[(people & -people).bit_length() - 1]

    def survey(
        self, ask: Callable[[str, str], Answer | None]
    ) -> Callable[[str], dict[Answer, People]]:
        """Turns a question about a principal and a securable into one about a securable alone.

        The answer must not hold either one's name. Those whose answer is None are left out.
        """
        return _Survey(self, ask).answers

    def alike(self, securables: Iterable[str]) -> list[list[str]]:
        """In groups, within which every survey has the same answers."""
        if self.everyone.bit_count() > _FEW_PEOPLE:
            return [[each] for each in securables]
        groups: dict[Hashable, list[str]] = {}
        for each in securables:
            roles = frozenset(self.roles(each).items())
            groups.setdefault((names.parent_of(each), self.shape(each), roles), []).append(each)
        return list(groups.values())

    def roles(self, securable: str) -> Roles:
        """The roles on the securable itself, and in what its use runs."""
        roles: Roles = {}
        for side, estate in enumerate(self._estates):
            self._add_holders(roles, side, securable, len(split_dots(securable)) - 1)
            self._add_audiences(roles, side, securable)
            store = estate.store
            if store.value("definition", securable) or store.bucket("attached", 0, securable):
                self._add_from_bodies(roles, side, securable)
        return roles

    def _find_members(self, identity: str, side: int = 0) -> Collection[str]:
        """Asked for each identity that turns up, so that a small question stays small."""
        members: set[str] = self._estates[side].evaluator.answers("acts_as", None, identity)
        return members

    def shape(self, securable: str) -> Hashable:
        """Equal for securables that differ only in their names and in who holds what on them."""
        container = names.parent_of(securable)
        shape: list[Hashable] = [container and self._shape_of_container(container)]
        for estate in self._estates:
            store = estate.store
            is_unique = store.value("definition", securable) or container is None
            is_unique = is_unique or names.describes(securable)
            is_unique = is_unique or any(
                u == "MODIFY" for _, u in store.bucket("uses", 2, securable)
            )
            if is_unique or any(store.bucket(each, 0, securable) for each in _ONE_OF_A_KIND):
                return securable
            shape += [estate.kind_of(securable), store.value("columns", securable)]
            shape.append(frozenset(store.bucket("tag", 0, securable)))
            if estate.kind_of(securable) == "SCHEMA":  # its gate may be open
                shape.append(store.has("assumed", securable))
            shape.append(frozenset(store.bucket("column_tag", 0, securable)))
            if store.origins("read_only_storage"):
                shape.append(bool(estate.evaluator.answers("limited_by", securable, None)))
        return tuple(shape)

    def _find_cohorts(self, container: str | None) -> Cohorts:
        if container is not None:
            return split(self.cohorts(names.parent_of(container)), self.roles(container))
        roles = self.roles(names.METASTORE)
        for side, estate in enumerate(self._estates):
            self._add(roles, side, "known", names.EVERYONE)
            if self._has_doubts[side]:  # doubt about a group concerns persons alone
                roles[side, "person"] = self.people(estate.evaluator.answers("is_person", None))
            for (identity,) in estate.store.origins("account_admin"):
                self._add(roles, side, "account admin", identity)
            for (identity,) in estate.store.origins("deactivated"):
                self._add(roles, side, "deactivated", identity)
            for identity, role, workspace in estate.store.origins("assigned"):
                self._add(roles, side, f"{role} {workspace}", identity)
        # Marked, so that a grant on the metastore is not taken for one on a catalog.
        marked: Roles = {("metastore", role): people for role, people in roles.items()}
        return split([(frozenset(), self.everyone)], marked)

    def _add(self, roles: Roles, side: int, role: Hashable, identity: str) -> None:
        if not self._stands_for_anyone(side, identity):
            return
        people = self.members(identity, side)
        if self._rests_on_workspace(side, identity):  # so its name matters
            roles[side, role, identity, "is named"] = self.everyone
            role = role, identity
        if self._is_in_doubt(side, identity):  # what it holds may be supposed of everyone
            roles[side, role, "is in doubt"] = self.everyone
        if self._supposes_held:
            roles[side, role, "is held"] = self.everyone
        roles[side, role] = roles.get((side, role), 0) | people

    def _find_stands_for_anyone(self, side: int, identity: str) -> bool:
        return bool(
            self._supposes_held
            or self._rests_on_workspace(side, identity)
            or self._is_in_doubt(side, identity)
            or self.members(identity, side) & self.everyone
        )

    def _rests_on_workspace(self, side: int, identity: str) -> bool:
        """Whether who counts as one of these differs between workspaces."""
        return (
            identity in names.WORKSPACE_GROUPS
            or bool(self._estates[side].store.value("local_group", identity))
            or identity.startswith("_workspace_")
        )

    def _is_in_doubt(self, side: int, identity: str) -> bool:
        estate = self._estates[side]
        return self._has_doubts[side] and estate.evaluator.holds("in_doubt", identity)

    def _add_holders(self, roles: Roles, side: int, securable: str, place: Hashable) -> None:
        store = self._estates[side].store
        for relation in ("granted", "denied"):
            for privilege, identity in store.bucket(relation, 0, securable):
                self._add(roles, side, (place, relation, privilege), identity)
        if owner := store.value("owner", securable):
            self._add(roles, side, (place, "owner"), owner)

    def _add_audiences(self, roles: Roles, side: int, scope: str) -> None:
        store = self._estates[side].store
        for policy in self._estates[side].evaluator.answers("bearing_policy", scope, None):
            for relation in ("policy_to", "policy_except"):
                for identity in store.bucket(relation, 0, policy):
                    self._add(roles, side, (policy, relation), identity)
            self._add_quoted(roles, side, store.value("calls", policy))

    def _add_from_bodies(self, roles: Roles, side: int, securable: str) -> None:
        estate = self._estates[side]
        sources = {row[2] for row in estate.evaluator.ask("depends_on", securable, None, None)}
        reader_needs_sources = self._compute == "dedicated_legacy" or any(
            estate.kind_of(each) == "LEGACY VIEW" or estate.store.has("invoker", each)
            for each in (securable, *sources)
        )
        if reader_needs_sources:
            for body in [securable, *sources]:
                sources.update(_governors(estate, body))
        self._add_quoted(roles, side, securable)
        for source in (securable, *sources):
            for _, protection in estate.store.bucket("attached", 0, source):
                self._add_quoted(roles, side, estate.store.value("calls", protection))
            for scope in estate.evaluator.answers("at_or_within", source, None):
                self._add_audiences(roles, side, scope)
                if reader_needs_sources:
                    self._add_holders(roles, side, scope, scope)

    def _add_quoted(self, roles: Roles, side: int, body: str | None) -> None:
        if body:
            roles.update(self._quoted(side, body))

    def _find_quoted(self, side: int, body: str) -> Roles:
        """A body that asks who is calling may name a principal, or build a name from pieces."""
        estate, roles = self._estates[side], Roles()
        if (strings := _strings(estate, body)) is None:
            return roles
        pieces = {p.lower().strip("%") for each in strings for p in known_pieces(each) if p}
        is_group = {n: estate.kind_of_principal(n) in ("GROUP", "PRINCIPAL") for n in self.names}
        roles[side, "has no user name"] = self.people(filter(is_group.get, self.names))
        for name in self.names:
            if matched := frozenset(piece for piece in pieces if piece in name.lower()):
                is_exact = is_group[name] or name.lower() in pieces
                self._add(roles, side, (body, name if is_exact else matched), name)
        return roles


def _strings(estate: Estate, body: str) -> set[str] | None:
    """The strings in a body and in those that it runs, if any of them asks who is calling.

    Arguments count too, since a mask may be passed the name of the group that it tests.
    """
    store = estate.store
    bodies = estate.evaluator.answers("runs_within", body, None)
    if not any(store.has("tests_caller", each) for each in bodies):
        return None
    definitions = filter(None, (store.value("definition", each) for each in bodies))
    texts = [f"{b.text} {b.defaults}" for b in map(values.decode_body, definitions)]
    texts += [
        row[2] for p in store.bucket("calls", 1, body) for row in store.bucket("passes", 0, p)
    ]
    return {name for text in texts for name in _QUOTED.findall(text)}


def _governors(estate: Estate, body: str) -> Iterator[str]:
    """The securables that govern the paths that a body reads."""
    for path in estate.store.bucket("reads_path", 0, body):
        yield from estate.evaluator.answers("lies_in", path, None)


def split(cohorts: Cohorts, roles: Roles) -> Cohorts:
    """Each cohort, cut into those who hold each role and those who do not."""
    for role, holders in roles.items():
        finer: Cohorts = []
        for held, people in cohorts:
            inside = people & holders
            if inside:
                finer.append((held | {role}, inside))
            if inside != people:
                finer.append((held, people ^ inside))
        cohorts = finer
    return cohorts


class _Tally(Generic[Answer]):
    """The answers so far for one container, one shape in it, and one set of roles on that."""

    def __init__(self, everyone: People) -> None:
        self.unasked = everyone
        self.found: dict[Answer, People] = {}


class _Survey(Generic[Answer]):
    def __init__(self, census: Census, ask: Callable[[str, str], Answer | None]) -> None:
        self._census = census
        self._ask = ask
        self._known: dict[Hashable, Answer | None] = {}
        self._tallies: dict[Hashable, _Tally[Answer]] = {}

    def answers(self, securable: str) -> dict[Answer, People]:
        census, found = self._census, dict[Answer, People]()
        container, shape = names.parent_of(securable), census.shape(securable)
        for own, people in split([(frozenset(), census.everyone)], census.roles(securable)):
            if (tally := self._tallies.get((container, shape, own))) is None:
                tally = self._tallies[container, shape, own] = _Tally(census.everyone)
            if people & tally.unasked:
                self._extend(tally, securable, (shape, own), people)
            for answer, sharing in tally.found.items():
                if both := sharing & people:
                    found[answer] = found.get(answer, 0) | both
        return found

    def _extend(
        self, tally: _Tally[Answer], securable: str, case: Hashable, people: People
    ) -> None:
        """Ask one of these people for each cohort of the container, unless its like was asked."""
        for inherited, cohort in self._census.cohorts(names.parent_of(securable)):
            if (key := (case, inherited)) not in self._known:
                if not cohort & people:
                    continue
                self._known[key] = self._ask(self._census.first(cohort & people), securable)
            if cohort & tally.unasked:
                tally.unasked ^= cohort
                if (answer := self._known[key]) is not None:
                    tally.found[answer] = tally.found.get(answer, 0) | cohort
