"""What `apply` would do: the facts that it changes, and whose access changes with them."""

from collections import Counter
from functools import cached_property
from typing import Any

from policycore.analysis.diff.passes import compare
from policycore.analysis.diff.report import Diff
from policycore.datalog.program import Row
from policycore.datalog.store import Change, Store
from policycore.errors import Origin, printable
from policycore.metastore import first_names
from policycore.metastore.estate import Estate
from policycore.metastore.model import empty_store
from policycore.metastore.session import Settings
from policycore.persistence import snapshots
from policycore.persistence.ledger.ledger import Position
from policycore.persistence.ledger.revisions import Restatement

MOST_MOVED = 10_000  # or a line added atop a huge file would make a revision of all its facts
_MOST_LISTED = 20
_LONGEST_VALUE = 100


class Plan:
    """What makes one revision of a metastore equal some sources. It is true if anything does."""

    def __init__(self, before: Estate, after: Estate, position: Position | None) -> None:
        """Both estates are the plan's own. `position` is None if there is no metastore yet."""
        self.position = position
        self.revision = position.revision if position else 0
        """The one that it starts from."""
        self._estates = before, after
        first_names.carry_over(before.store, after.store)
        self.changes, moved = _changes_between(before.store, after.store)
        """Each fact that is removed, and then each that is added."""
        old, new = _settings(before), _settings(after)
        self.settings = {key: (old[key], new[key]) for key in new if old[key] != new[key]}
        """What else changes, with its value before and after."""
        changes_settings = bool(self.settings.keys() & Settings._fields)
        self.restatement = Restatement(snapshots.about(after), moved, changes_settings)

    @cached_property
    def diff(self) -> Diff:
        """Who gains and who loses what."""
        return compare(*self._estates)

    @cached_property
    def unshown(self) -> list[Change]:
        """The changes whose statements `diff` does not name as a cause."""
        causes = [cause for each in self.diff.changes for cause in each.causes]
        causes += (each.cause for each in self.diff.dormant)
        named = {(each.origin, each.in_before) for each in causes}
        shown = {each for each in self.changes if (each.origin, not each.added) in named}
        # A REVOKE removes a grant, and adds facts that remember it, in the same row or a wider one.
        rows = {row for each in shown for row in (each.row, each.row[:-1]) if len(row) > 1}
        return [each for each in self.changes if each not in shown and each.row not in rows]

    def lines(self, verbose: bool = False) -> list[str]:
        """What follows the diff. With `verbose`, no fact is left out."""
        if not self:
            return ["The metastore equals the sources."]
        added = sum(each.added for each in self.changes)
        lines = [f"{added:,} fact(s) to add, {len(self.changes) - added:,} to remove."]
        if self.unshown:
            lines[0] += f" The diff does not show {len(self.unshown):,} of them:"
        listed = self.unshown if verbose else self.unshown[:_MOST_LISTED]
        lines += (_line(each, verbose) for each in listed)
        if others := len(self.unshown) - len(listed):
            lines.append(f"  and {others:,} more")
        lines += (f"{key} goes from {a} to {b}." for key, (a, b) in self.settings.items())
        return list(map(printable, lines))

    def to_dict(self) -> dict[str, Any]:
        unshown = set(self.unshown)
        facts = [
            each._asdict() | {"origin": each.origin._asdict(), "in_diff": each not in unshown}
            for each in self.changes
        ]
        settings = {key: {"before": a, "after": b} for key, (a, b) in self.settings.items()}
        return self.diff.to_dict() | {"facts": facts, "settings": settings}

    def __bool__(self) -> bool:
        return bool(self.changes or self.settings)

    def __str__(self) -> str:
        return "\n".join([str(self.diff), *self.lines()])


def empty_estate() -> Estate:
    return Estate(empty_store(), Settings({}))


def _changes_between(before: Store, after: Store) -> tuple[list[Change], list[Change]]:
    """The facts that go or come, and those that stay but are now stated somewhere else."""
    removed: list[Change] = []
    added: list[Change] = []
    moved: list[tuple[str, Row, Origin]] = []
    for relation in sorted(before.layout):
        old, new = before.origins(relation), after.origins(relation)
        for row, origin in new.items():
            if (was := old.pop(row, None)) is None:
                added.append(Change(True, relation, row, origin))
            elif was != origin:
                moved.append((relation, row, origin))
        removed += (Change(False, relation, *each) for each in old.items())
    return sorted(removed) + sorted(added), _of_the_smallest_files(moved)


def _of_the_smallest_files(moved: list[tuple[str, Row, Origin]]) -> list[Change]:
    files, room = set(), MOST_MOVED
    for file, count in reversed(Counter(each[2].file for each in moved).most_common()):
        if (room := room - count) >= 0:
            files.add(file)
    return [Change(True, *each) for each in moved if each[2].file in files]


def _settings(estate: Estate) -> dict[str, object]:
    return {
        "catalog": estate.settings.catalog,
        "schema": estate.settings.schema,
        "strict": bool(estate.settings.strict),
        "problems": len(estate.problems),
        "accepted": sorted(each.id for each in estate.accepted),
    }


def _line(change: Change, in_full: bool) -> str:
    values = (
        each if in_full or len(each) <= _LONGEST_VALUE else f"{each[:_LONGEST_VALUE]}..."
        for each in change.row
    )
    sign = "+" if change.added else "-"
    return f"  {sign} {change.relation}({', '.join(values)}) ({change.origin})"
