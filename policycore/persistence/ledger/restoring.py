"""From checkpoints and revisions to facts in memory."""

from policycore.datalog.collector import collector_paused
from policycore.datalog.store import Change
from policycore.metastore.estate import Estate
from policycore.persistence import snapshots
from policycore.persistence.errors import Unreadable
from policycore.persistence.ledger.ledger import Ledger, Position
from policycore.persistence.ledger.revisions import Restatement


def restore(ledger: Ledger, up_to: int, evaluator: str) -> tuple[Estate, Position]:
    """The facts as of a revision: a checkpoint, and the few revisions that followed it."""
    with collector_paused():
        position, snapshot = ledger.checkpoint(up_to)
        try:
            estate = snapshots.decode(snapshot, evaluator)
        except Unreadable as error:
            raise Unreadable(f"the checkpoint of revision {position.revision}: {error}") from None
        for reached, revision in ledger.revisions(position.revision, up_to):
            replay(estate, revision.number, revision.changes, ledger.restatement(revision))
            position = reached
    return estate, position


def replay(
    estate: Estate, revision: int, changes: list[Change], restatement: Restatement | None
) -> None:
    """Apply a revision whole, or raise and leave the facts as they were."""
    store = estate.store
    with estate.trial():
        for change in changes:
            if store.has(change.relation, *change.row) == change.added:
                raise Unreadable(f"revision {revision} does not fit the facts before it")
            store.apply(change)
        if restatement:
            snapshots.take_about(estate, restatement.about)
            for _, relation, row, origin in restatement.moved:
                store.move(relation, row, origin)
        store.commit()
