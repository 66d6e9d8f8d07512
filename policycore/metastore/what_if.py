"""Changes that no statement makes. Analyses make them in a fork or a trial, to see what follows."""

from collections.abc import Iterable

from policycore.errors import Origin
from policycore.metastore import names
from policycore.metastore.effects import by_name, masks
from policycore.metastore.estate import Estate
from policycore.metastore.objects import Binding, DirectProtection, Grant, Policy

Removable = Grant | Binding | DirectProtection | Policy

_SUPPOSED = Origin("<supposed>")


def fork_supposing(
    estate: Estate, what: Iterable[str], excused: Iterable[str], users: Iterable[str]
) -> Estate:
    """A fork with more `users`, in which the rules suppose `what` of all but the `excused`."""
    fork = estate.fork()
    for each in what:
        fork.store.add("supposing", (each,), _SUPPOSED)
    for group in excused:
        fork.store.add("excused", (group,), _SUPPOSED)
    for user in users:
        fork.store.add("principal", (user, "USER"), _SUPPOSED)
    fork.store.commit()
    return fork


def fork_without_grants(estate: Estate) -> Estate:
    fork = estate.fork()
    fork.store.remove_all("granted", None, None, None)
    fork.store.commit()
    return fork


def restore(estate: Estate, grant: Grant) -> None:
    estate.store.add("granted", grant[:3], grant.origin)


def withdraw(estate: Estate, stated: Removable) -> None:
    """Make it as if the statement had never been written. Unlike REVOKE, it leaves no trace."""
    store = estate.store
    match stated:
        case Grant(share, _, recipient) if recipient.startswith(names.RECIPIENT):
            store.remove("share_granted", (share, recipient))
        case Grant():
            store.remove("granted", stated[:3])
        case Binding(securable, workspace):
            store.remove("bound", (securable, workspace))
            store.remove("bound_read_only", (securable, workspace))
            brought_isolation = store.origin("isolated", securable) == stated.origin
            if brought_isolation and not estate.facts.bound_workspaces(securable):
                store.remove("isolated", (securable,))
        case DirectProtection():
            masks.detach(estate.session(), stated.securable, stated.column)
        case Policy():
            by_name.forget(estate.session(), "protection", stated.id)


def forget_drop(estate: Estate, securable: str) -> None:
    """Make it as if nothing had ever had this name."""
    estate.store.remove("dropped", (securable,))
