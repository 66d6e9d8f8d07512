"""The facts in which two estates differ, and the securables on which that could show."""

from collections.abc import Sequence
from typing import NamedTuple

from policycore.analysis.callers import GROUP_TESTS
from policycore.datalog.program import Row
from policycore.lineage.dependencies import Dependencies
from policycore.metastore import influence, names
from policycore.metastore.estate import Estate

_BODIES = ("definition", "flow", "written", "trusted")  # they say where data goes


class Difference(NamedTuple):
    side: int  # the estate that has the fact: 0 before, 1 after
    relation: str
    row: Row


class Delta:
    def __init__(self, estates: Sequence[Estate]) -> None:
        self._estates = estates
        self._program = estates[0].program
        self._of_identity = self._program.needed_by(["in_account_group", "active"])
        self._facts: dict[str, set[Row]] = {}
        self.about_people: list[Difference] = []
        self.by_securable: dict[str, list[Difference]] = {}
        differing = influence.differing_facts(estates[0], estates[1], (*_BODIES, *GROUP_TESTS))
        for relation, sides in differing.items():
            for side, rows in enumerate(sides):
                for row in sorted(rows):
                    self._file(Difference(side, relation, row))

    def affected(self) -> set[str]:
        """Every securable on which some answer could differ, and perhaps a few more."""
        backwards = influence.from_facts_to_securables(self._estates)
        remade = self._remade()
        # No rule reads what a mask's function does, so its tables are found from the call.
        calls: set[Row] = {
            (protection, function)
            for estate in self._estates
            for function in remade
            for protection in estate.facts.protections_calling(function)
        }
        found = (
            remade | backwards.subjects_of(self._facts) | backwards.subjects_of({"calls": calls})
        )
        return {each for each in found if any(estate.kind_of(each) for estate in self._estates)}

    def changed_groups(self) -> set[str]:
        """Those that someone has joined or left, and the groups above them."""
        groups = {each.row[1] for each in self.about_people if each.relation == "member"}
        asks = (each.evaluator.answers for each in self._estates)
        return groups.union(*(ask("acts_as", each, None) for ask in asks for each in groups))

    def _remade(self) -> set[str]:
        """What may show other data: all that is made from something which has changed."""
        changed = set(self.by_securable)
        if any(each.name in self._facts for each in self._program.needed_by(GROUP_TESTS)):
            changed.update(*(each.facts.caller_testing_bodies() for each in self._estates))
        return changed.union(*(Dependencies(each).all_readers(changed) for each in self._estates))

    def _file(self, difference: Difference) -> None:
        """Under the securable that it is about. The metastore takes what is about no single one."""
        side, relation, row = difference
        self._facts.setdefault(relation, set()).add(row)
        predicate = self._program.predicates[relation]
        if (sort := predicate.sorts.get(0)) == "principal" and predicate in self._of_identity:
            self.about_people.append(difference)
            return
        if sort == "protection":
            subject = self._estates[side].facts.protection(row[0]).securable
        elif predicate.on_removal.get(1) == "ends with" and predicate.columns[1] == "Securable":
            subject = row[1]  # such as a table that is put in a share
        else:
            subject = row[0] if sort == "securable" else names.METASTORE
        self.by_securable.setdefault(subject, []).append(difference)
