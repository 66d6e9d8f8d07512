"""A way back to the facts of an earlier revision, which costs nothing until it is taken.

A denial holds its moment, so that it can be explained later. Each moment leads on to the next, and
none leads back, so those that nobody holds are freed at once.
"""

from policycore.datalog.store import Change
from policycore.metastore.estate import Estate


class Moment:
    __slots__ = ("changes", "facts", "next")

    def __init__(self) -> None:
        self.changes: list[Change] = []  # from here to the next
        self.next: Moment | None = None
        self.facts: Estate | None = None  # a copy, if the way ends here and not at the present

    def followed_by(self, changes: list[Change]) -> "Moment":
        self.changes, self.next = changes, Moment()
        return self.next

    def changes_since(self) -> tuple[list[Change], "Moment"]:
        """The changes since this moment, and the moment to which they lead."""
        changes, moment = list[Change](), self
        while moment.next is not None:
            changes += moment.changes
            moment = moment.next
        return changes, moment


def undo(estate: Estate, changes: list[Change]) -> None:
    for change in reversed(changes):
        estate.store.apply(change._replace(added=not change.added))
    estate.store.commit()
