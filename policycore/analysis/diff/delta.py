"""The facts in which two estates differ, and the securables on which that could show."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from policycore.datalog.program import Program, Row
from policycore.metastore import names
from policycore.metastore.estate import Estate

_ABOUT_PEOPLE = ("member", "principal", "local_group", "emptied", "deactivated")
_ANSWERS = ("may", "may_reach", "receives", "protection")
_BODIES = ("definition", "flow", "written", "trusted")


class Difference(NamedTuple):
    side: int  # the estate that has the fact: 0 before, 1 after
    relation: str
    row: Row


class Delta:
    def __init__(self, estates: Sequence[Estate]) -> None:
        self._estates = estates
        before, after = (each.store for each in estates)
        self.about_people: list[Difference] = []
        self.by_securable: dict[str, list[Difference]] = {}
        for relation in _deciding_relations(before.program):
            for side, rows in enumerate(before.differences(after, relation)):
                for row in sorted(rows):
                    self._file(Difference(side, relation, row))

    def affected(self) -> set[str]:
        """Every securable on which some answer could differ, and perhaps a few more."""
        pending = [*self.by_securable, *self._touched_by_people()]
        found: set[str] = set()
        while pending:
            if (securable := pending.pop()) == names.METASTORE:
                return {name for each in self._estates for name, _ in each.store.origins("kind")}
            if securable not in found:
                found.add(securable)
                pending += (other for e in self._estates for other in _dependents(e, securable))
        return found

    def concerned(self) -> set[str] | None:
        """Those whose answers could differ, even with open gates passed. None for everyone.

        A change of grants and memberships alone concerns those who hold them, as a rule.
        """
        differences = [*self.about_people, *(d for ds in self.by_securable.values() for d in ds)]
        if any(each.relation not in ("granted", "member") for each in differences):
            return None
        holders = {row[2] if relation == "granted" else row[0] for _, relation, row in differences}
        groups = holders | {row[1] for _, _, row in self.about_people}
        people: set[str] = set()
        for estate in self._estates:
            store, evaluator = estate.store, estate.evaluator
            # Who counts as one of these rests on the workspace, or on what the sources leave open.
            if any(
                not estate.kind_of_principal(each)
                or evaluator.holds("is_role_group", each)
                or evaluator.holds("in_doubt", each)
                for each in groups
            ):
                return None
            people.update(p for each in holders for p in evaluator.answers("acts_as", None, each))
        # A body runs with its owner's rights, for whoever uses it.
        for store in (each.store for each in self._estates):
            if any(store.value("owner", body) in people for body, _ in store.origins("definition")):
                return None
        return people

    def _file(self, difference: Difference) -> None:
        side, relation, row = difference
        if relation in _ABOUT_PEOPLE:
            self.about_people.append(difference)
        else:
            subject = _subject(self._estates[side], relation, row)
            self.by_securable.setdefault(subject, []).append(difference)

    def _touched_by_people(self) -> Iterator[str]:
        changed = {row[-1] if name == "member" else row[0] for _, name, row in self.about_people}
        has_newcomers = any(d.relation in ("principal", "deactivated") for d in self.about_people)
        if not changed:
            return
        for estate in self._estates:
            store, ask = estate.store, estate.evaluator.answers
            identities = {each for name in changed for each in ask("acts_as", name, None)}
            if has_newcomers:  # a newcomer is among the users of every open workspace
                identities.add("users")
                identities.update(row[2] for row in store.origins("role_group") if row[1] == "user")
            else:
                identities.discard(names.EVERYONE)
            yield from (body for (body,) in store.origins("tests_caller"))
            for identity in identities:
                yield from _naming(estate, identity)


def _naming(estate: Estate, identity: str) -> Iterator[str]:
    """The securables whose facts name this identity."""
    store = estate.store
    if store.bucket("assigned", 0, identity) or store.has("account_admin", identity):
        yield names.METASTORE
    yield from store.bucket("owner", 1, identity)
    for relation in ("granted", "denied"):
        yield from (securable for securable, _ in store.bucket(relation, 2, identity))
    for relation in ("policy_to", "policy_except"):
        yield from (_holder(estate, each) for each in store.bucket(relation, 1, identity))


def _subject(estate: Estate, relation: str, row: Row) -> str:
    """The securable that a fact is about. The metastore stands for "it could be any"."""
    column = estate.store.program.predicates[relation].columns[0]
    if column in ("Policy", "Protection"):
        return _holder(estate, row[0])
    if relation in ("encloses", "shared"):
        return row[1]
    return names.METASTORE if column in ("Workspace", "Principal") else row[0]


def _holder(estate: Estate, protection: str) -> str:
    store = estate.store
    return str((store.value("policy", protection) or store.value("attached", protection))[0])


def _dependents(estate: Estate, securable: str) -> Iterator[str]:
    store = estate.store
    yield from store.bucket("parent", 1, securable)
    yield from (body for body, _ in store.bucket("uses", 2, securable))
    yield from (table for use, table in store.bucket("uses", 0, securable) if use == "MODIFY")
    yield from (row[0] for column in (1, 2) for row in store.bucket("copies", column, securable))
    if " " in securable:
        yield from store.bucket("maybe_calls", 1, securable)
        for relation in ("calls", "policy_tag"):
            yield from (_holder(estate, each) for each in store.bucket(relation, 1, securable))
        yield from store.bucket("credential", 1, securable)
    if securable.startswith("EXTERNAL LOCATION ") and (path := store.value("located", securable)):
        # What lies in a location cannot be written while it is read-only.
        yield from (row[1] for row in store.match("encloses", path, None, None))
        for relation in ("located", "managed_storage"):
            yield from (row[0] for row in store.match(relation, None, path))
    has_path = store.value("located", securable) or store.value("managed_storage", securable)
    if has_path or securable.startswith("VOLUME "):
        yield from (body for body, _ in store.origins("reads_path"))


@cache
def _deciding_relations(program: Program) -> list[str]:
    """The stored relations that the answers read, and the bodies that say where data goes."""
    pending, found = [*_ANSWERS, *_BODIES], set()
    while pending:
        if (name := pending.pop()) not in found and name in program.predicates:
            found.add(name)
            rules = program.predicates[name].rules
            pending += (literal.predicate for rule in rules for literal in rule.body)
    return sorted(name for name in found if program.predicates[name].role == "fact")
